package dev.longbow.arrow.internal.ipc.read;

import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.Format;
import dev.longbow.arrow.internal.scan.Source;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Arrow's files and streams. An old stream has no magic, so this comes last, and refuses the rest.
 */
public final class IpcFormats implements Format {
  @Override
  public boolean recognizes(ByteBuffer head) {
    return !Format.isParquet(head);
  }

  @Override
  public Contents open(String name, Source source, Options options) throws IOException {
    return new IpcContents(Input.ofBare(source, name, options.validate(), ", nor a Parquet file"));
  }

  @Override
  public InputStream sample() {
    return Objects.requireNonNull(IpcFormats.class.getResourceAsStream("sample.arrow"));
  }
}
