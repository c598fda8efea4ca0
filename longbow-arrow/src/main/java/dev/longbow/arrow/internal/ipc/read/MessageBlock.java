package dev.longbow.arrow.internal.ipc.read;

import dev.longbow.arrow.internal.scan.Failures;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A message that has been found.
 *
 * @param batch the number of a record batch from 0, or {@link #DICTIONARY}
 * @param metadataLength with framing and padding
 * @param flatbuffer the unframed metadata, if finding the message meant reading it
 */
public record MessageBlock(
    long batch, long offset, int metadataLength, long bodyLength, @Nullable ByteBuffer flatbuffer) {
  static final long DICTIONARY = -1;

  public boolean isDictionary() {
    return batch == DICTIONARY;
  }

  public long bodyOffset() {
    return offset + metadataLength;
  }

  public long end() {
    return bodyOffset() + bodyLength;
  }

  /** The failure, with this message's place in front. */
  IOException failed(Throwable cause) {
    String what = isDictionary() ? "dictionary" : "batch " + batch;
    return Failures.at(what + " at byte " + offset, cause);
  }
}
