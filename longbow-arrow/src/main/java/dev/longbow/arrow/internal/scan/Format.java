package dev.longbow.arrow.internal.scan;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.arrow.vector.types.TimeUnit;

/** A kind of file. Those of other modules are found as services. Any thread may call. */
public interface Format {
  record Options(boolean validate, TimeUnit int96Unit) {}

  /** Encrypted or not. It is known even without its module, so that an error can name it. */
  static boolean isParquet(ByteBuffer head) {
    String text = StandardCharsets.ISO_8859_1.decode(head.duplicate()).toString();
    return text.startsWith("PAR1") || text.startsWith("PARE");
  }

  /** Whether a file with these {@linkplain Source#head first bytes} is of this kind. */
  boolean recognizes(ByteBuffer head);

  /**
   * Blocks to read the schema, and takes over the source unless it throws. The caller puts the name
   * in front of a failure.
   */
  Contents open(String name, Source source, Options options) throws IOException;

  /** A tiny file with the usual types, for the warm-up. The caller closes it. */
  InputStream sample();
}
