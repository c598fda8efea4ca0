package dev.longbow.cudf;

import ai.rapids.cudf.DType;
import java.util.List;

/**
 * A column as cuDF lays it out, in bare addresses. Those of absent buffers are 0. It owns nothing.
 *
 * @param offsetWidth the bytes of an offset, if it is a string or a list
 * @param dataSize the bytes of its values, or of its strings' text
 */
record RawColumn(
    DType type,
    long rows,
    long nulls,
    long validity,
    long offsets,
    int offsetWidth,
    long data,
    long dataSize,
    List<RawColumn> children) {}
