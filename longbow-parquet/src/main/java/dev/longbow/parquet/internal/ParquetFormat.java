package dev.longbow.parquet.internal;

import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.FileSource;
import dev.longbow.arrow.internal.scan.Format;
import dev.longbow.arrow.internal.scan.Source;
import dev.longbow.parquet.internal.metadata.Footer;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/** How the reader of tables finds this module. */
public final class ParquetFormat implements Format {
  /** For the service loader. */
  public ParquetFormat() {}

  @Override
  public boolean recognizes(ByteBuffer head) {
    return Format.isParquet(head);
  }

  @Override
  public Contents open(String name, Source source, Options options) throws IOException {
    // Only the footer, which comes last, says what a file holds.
    FileSource file = source.toFile();
    try {
      Footer footer = Footer.read(file, options.int96Unit());
      return new ParquetContents(
          name, file, footer, footer.columns(), footer.schema(), options.validate());
    } catch (IOException | RuntimeException | Error e) {
      try (file) {
        throw e;
      }
    }
  }

  @Override
  public InputStream sample() {
    return Objects.requireNonNull(ParquetFormat.class.getResourceAsStream("sample.parquet"));
  }
}
