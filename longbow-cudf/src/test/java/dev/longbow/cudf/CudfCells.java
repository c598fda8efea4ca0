package dev.longbow.cudf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import ai.rapids.cudf.DType;
import ai.rapids.cudf.HostColumnVectorCore;
import ai.rapids.cudf.HostMemoryBuffer;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.testing.TestGpu;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * A download of a column in cuDF's layout. It gives its rows as {@code DeviceCells} does, and fails
 * for whatever cuDF takes for granted and is not so.
 */
@SuppressWarnings("ArrayRecordComponent")
record CudfCells(
    DType type,
    int rows,
    long nulls,
    byte[] validity,
    byte[] offsets,
    byte[] data,
    List<CudfCells> children) {

  /** From cuDF's own download. */
  static CudfCells of(HostColumnVectorCore column) {
    return new CudfCells(
        column.getType(),
        (int) column.getRowCount(),
        column.getNullCount(),
        bytes(column.getValidity()),
        bytes(column.getOffsets()),
        bytes(column.getData()),
        IntStream.range(0, column.getNumChildren())
            .mapToObj(i -> of(column.getChildColumnView(i)))
            .toList());
  }

  private static byte[] bytes(HostMemoryBuffer buffer) {
    byte[] bytes = new byte[buffer == null ? 0 : (int) buffer.getLength()];
    if (bytes.length > 0) {
      buffer.getBytes(bytes, 0, 0, bytes.length);
    }
    return bytes;
  }

  /** Reads as much as cuDF would. The device must be idle. */
  static CudfCells of(RawColumn column, TestGpu test) {
    int rows = (int) column.rows();
    assertThat(column.validity() % 4).as("the bitmap's misalignment").isZero();
    assertThat(column.data() % Math.max(1, column.type().getSizeInBytes())).isZero();
    return new CudfCells(
        column.type(),
        rows,
        column.nulls(),
        peek(column.validity(), Math.ceilDiv(rows, 512) * 64, test),
        peek(column.offsets(), (rows + 1) * 4, test),
        peek(column.data(), (int) column.dataSize(), test),
        column.children().stream().map(child -> of(child, test)).toList());
  }

  private static byte[] peek(long address, int size, TestGpu test) {
    return address == 0 ? new byte[0] : test.peek(address, size, 0);
  }

  List<Object> as(BatchField field) {
    List<List<Object>> below = new ArrayList<>();
    for (int i = 0; i < field.children().size(); i++) {
      below.add(children.get(i).as(field.children().get(i)));
    }
    if (type.hasOffsets() && rows > 0) {
      assertThat(offset(0)).as("the first offset").isZero();
      assertThat(offset(rows))
          .as("the last offset")
          .isEqualTo(children.isEmpty() ? data.length : children.getFirst().rows);
    }
    BitSet valid = BitSet.valueOf(validity);
    var cells = new ArrayList<Object>();
    for (int row = 0; row < rows; row++) {
      boolean isNull = validity.length > 0 && !valid.get(row);
      if (isNull && type.hasOffsets()) {
        assertThat(offset(row + 1)).as("the end of null row %d", row).isEqualTo(offset(row));
      } else if (isNull && type.equals(DType.STRUCT)) {
        assertThat(across(below, row)).as("null row %d", row).allMatch(Objects::isNull);
      }
      cells.add(isNull ? null : value(row, below));
    }
    assertThat(cells.stream().filter(Objects::isNull).count()).as("the nulls").isEqualTo(nulls);
    return cells;
  }

  private Object value(int row, List<List<Object>> below) {
    int width = type.getSizeInBytes();
    return switch (type.getTypeId()) {
      case BOOL8 -> data[row] != 0;
      case STRING -> text(offset(row), offset(row + 1));
      case STRUCT -> across(below, row);
      case LIST ->
          below.isEmpty()
              ? children.getFirst().text(offset(row), offset(row + 1))
              : below.getFirst().subList(offset(row), offset(row + 1));
      default -> text(row * width, (row + 1) * width);
    };
  }

  private static List<Object> across(List<List<Object>> columns, int row) {
    return columns.stream().map(column -> column.get(row)).toList();
  }

  private int offset(int row) {
    return ByteBuffer.wrap(offsets).order(ByteOrder.LITTLE_ENDIAN).getInt(4 * row);
  }

  private String text(int from, int to) {
    return new String(data, from, to - from, ISO_8859_1);
  }
}
