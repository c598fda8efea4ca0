package dev.longbow.arrow.internal.table;

import dev.longbow.arrow.internal.fetch.Requests;
import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.Groups;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A file that a reader is to load.
 *
 * @param bytes what it counts for in the reader's progress
 * @param isPlain whether opening it ends soon, and at an interrupt
 * @param opener blocks, and names the file in its failures
 */
record FileJob(
    String name,
    long bytes,
    Groups groups,
    Map<String, @Nullable String> partitions,
    boolean isPlain,
    Requests.Request<Contents> opener) {
  FileJob withBytes(long bytes) {
    return new FileJob(name, bytes, groups, partitions, isPlain, opener);
  }
}
