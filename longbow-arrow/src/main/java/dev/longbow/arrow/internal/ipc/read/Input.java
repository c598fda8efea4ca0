package dev.longbow.arrow.internal.ipc.read;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.longbow.arrow.input.BadInputException;
import dev.longbow.arrow.internal.ipc.message.FileFooter;
import dev.longbow.arrow.internal.ipc.message.Framing;
import dev.longbow.arrow.internal.ipc.message.Limits;
import dev.longbow.arrow.internal.ipc.message.MessageHeader;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.FileSource;
import dev.longbow.arrow.internal.scan.Format;
import dev.longbow.arrow.internal.scan.Groups;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.arrow.internal.scan.Source;
import dev.longbow.arrow.internal.scan.Wrapper;
import dev.longbow.arrow.schema.BatchSchema;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalLong;

/** An open Arrow file or stream whose schema has been read. */
public abstract sealed class Input implements Closeable permits IpcFile, IpcStream {
  final Source source;

  /** Whether all of the framing and metadata is held to the rules of Arrow C++. */
  final boolean strict;

  private final String name;

  Input(String name, Source source, boolean strict) {
    this.name = name;
    this.source = source;
    this.strict = strict;
  }

  /** Opens a file or a named pipe. */
  public static Input open(Path path, String name, boolean strict) throws IOException {
    try {
      return start(Source.open(path), name, strict);
    } catch (IOException e) {
      throw Failures.at(name, e);
    }
  }

  /** Reads from the channel's position on. The channel is closed with this, or on failure. */
  public static Input open(ReadableByteChannel channel, String name, boolean strict)
      throws IOException {
    try {
      return start(Source.of(channel), name, strict);
    } catch (IOException e) {
      throw Failures.at(name, e);
    }
  }

  private static Input start(Source opened, String name, boolean strict) throws IOException {
    Source source = opened;
    try {
      source = Wrapper.unwrap(source);
      return ofBare(source, name, strict, "");
    } catch (IOException | RuntimeException | Error e) {
      try (Source _ = source) {
        throw e;
      }
    }
  }

  /**
   * Takes over a source without a wrapper, unless it throws.
   *
   * @param others ends the refusal of something else, by naming the other formats that were tried
   */
  static Input ofBare(Source source, String name, boolean strict, String others)
      throws IOException {
    if (!isFileFormat(source.head(), others)) {
      return new IpcStream(name, source, strict);
    }
    // Only the footer, which comes last, says what a file holds.
    FileSource file = source.toFile();
    try {
      return new IpcFile(name, file, strict);
    } catch (IOException | RuntimeException | Error e) {
      try (file) {
        throw e;
      }
    }
  }

  /** True for the file format and false for a stream; anything else is named in an exception. */
  private static boolean isFileFormat(ByteBuffer head, String others) throws IOException {
    String text = ISO_8859_1.decode(head.duplicate()).toString();
    if (text.isEmpty()) {
      throw new BadInputException("it is empty");
    }
    if (text.startsWith(Framing.FILE_MAGIC)) {
      return true;
    }
    Wrapper wrapper = Wrapper.of(head);
    if (wrapper != null) {
      throw wrapper.refusal();
    }
    if (text.startsWith("FEA1")) {
      throw new BadInputException(
          "it is Feather version 1; write it again as version 2, which is Arrow");
    }
    if (Format.isParquet(head)) {
      throw new BadInputException(
          "it is a Parquet file, not an Arrow file or stream; read it with TableReader");
    }
    if (text.length() < Source.HEAD_BYTES
        && (Framing.FILE_MAGIC.startsWith(text) || text.startsWith("\u00ff"))) {
      throw Failures.cutOff(text.length());
    }
    if (text.length() == Source.HEAD_BYTES && startsStream(head.getInt(0), head.getInt(4))) {
      return false;
    }
    boolean printable = text.chars().allMatch(c -> c >= ' ' || Character.isWhitespace(c));
    throw new BadInputException(
        printable
            ? "it begins like a tar archive or text, such as CSV, not an Arrow file or stream"
                + others
            : "it is not an Arrow file or stream" + others);
  }

  /** The old framing has no marker, only a length and then the flatbuffer's offset to its root. */
  private static boolean startsStream(int first, int second) {
    return first == Framing.CONTINUATION
        || (first <= Limits.METADATA_BYTES && second >= 4 && second < first && second % 4 == 0);
  }

  public String name() {
    return name;
  }

  public abstract BatchSchema schema();

  /** Only the file format has one. */
  public Optional<FileFooter> footer() {
    return Optional.empty();
  }

  /**
   * Finds the dictionaries and the chosen record batches, in the order to load them in. They lie
   * within the input, where that size is known. It is called once.
   *
   * @param whole whether all their bytes will be read
   */
  public abstract Scan.Finder<MessageBlock> blocks(Groups groups, boolean whole) throws IOException;

  /** The metadata of a message that has been found. Any thread may call. */
  abstract MessageHeader header(MessageBlock block) throws IOException;

  public OptionalLong size() {
    return source instanceof FileSource file ? OptionalLong.of(file.size()) : OptionalLong.empty();
  }

  /** Checks, after the last wanted message, that the input was whole and of one version. */
  public void checkAtEnd() throws IOException {
    source.checkIntact();
  }

  @Override
  public void close() throws IOException {
    source.close();
  }
}
