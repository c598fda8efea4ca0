package dev.longbow.arrow.internal.table;

import dev.longbow.arrow.input.BadInputException;
import dev.longbow.arrow.internal.array.BadDataException;
import dev.longbow.arrow.internal.fetch.Requests;
import dev.longbow.arrow.internal.ipc.read.IpcFormats;
import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.Format;
import dev.longbow.arrow.internal.scan.Source;
import dev.longbow.arrow.internal.scan.Wrapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.ServiceLoader;
import java.util.stream.Stream;

/** Opens an input as the format that its first bytes show. */
public final class Formats {
  static final List<Format> ALL =
      Stream.concat(
              ServiceLoader.load(Format.class, Format.class.getClassLoader()).stream()
                  .map(ServiceLoader.Provider::get),
              Stream.of(new IpcFormats()))
          .toList();

  private Formats() {}

  /**
   * Blocks. The caller closes the result, and a failure names the input.
   *
   * @param mayBePipe whether a pipe or a wrapped input may be read as it comes, if its format
   *     allows that. Otherwise it is copied to a temporary file.
   */
  public static Contents open(
      String name, Requests.Request<Source> opener, Format.Options options, boolean mayBePipe)
      throws IOException {
    try {
      Source source = opener.run();
      try {
        source = Wrapper.unwrap(source);
        Format format = of(source.head());
        source = mayBePipe ? source : source.toFile();
        return format.open(name, source, options);
      } catch (IOException | RuntimeException | Error e) {
        try (Source _ = source) {
          throw e;
        }
      }
    } catch (IOException | BadDataException e) {
      throw Failures.at(name, e);
    }
  }

  private static Format of(ByteBuffer head) throws IOException {
    for (Format format : ALL) {
      if (format.recognizes(head.duplicate())) {
        return format;
      }
    }
    throw new BadInputException(
        "it is a Parquet file; add the artifact dev.longbow:longbow-parquet to read it");
  }
}
