package dev.longbow.arrow.internal.ipc.read;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.longbow.arrow.input.BadInputException;
import dev.longbow.arrow.internal.array.BadDataException;
import dev.longbow.arrow.internal.array.Fields;
import dev.longbow.arrow.internal.ipc.message.FileFooter;
import dev.longbow.arrow.internal.ipc.message.Framing;
import dev.longbow.arrow.internal.ipc.message.Limits;
import dev.longbow.arrow.internal.ipc.message.MessageHeader;
import dev.longbow.arrow.internal.ipc.message.MetadataVerifier;
import dev.longbow.arrow.internal.ipc.message.SchemaCodec;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.FileSource;
import dev.longbow.arrow.internal.scan.Groups;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.arrow.internal.scan.Source;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.PrimitiveIterator;
import java.util.stream.IntStream;

/**
 * The file format: the messages that a footer lists. All dictionaries come first, since they hold
 * for all batches.
 *
 * <p>A file that was written over a longer one keeps that one's footer and last messages. Such a
 * footer is wrong about some message, or else lists one where the new file has its end.
 */
final class IpcFile extends Input {
  private static final String STALE = "; the file is damaged, or was written over a longer one";

  /** The footer's length and the magic. */
  private static final int TAIL_BYTES = 10;

  /** An end marker and some padding, which is less than the marker and any batch. */
  private static final int END_BYTES = 64;

  /** A footer may count a body's padding where the message does not, or the other way round. */
  private static final int MOST_PADDING = 64;

  private final FileSource file;
  private final FileFooter footer;

  /** No body reaches beyond this position. */
  private final long dataEnd;

  private int nextDictionary;

  IpcFile(String name, FileSource file, boolean strict) throws IOException {
    super(name, file, strict);
    this.file = file;
    int length = footerLength();
    dataEnd = file.size() - TAIL_BYTES - length;
    try {
      ByteBuffer bytes = file.read(dataEnd, Limits.checkMetadataSize(length));
      footer = FileFooter.decode(bytes);
      if (strict) {
        MetadataVerifier.footer(bytes);
      }
      checkComplete();
      // A new file overwrites these first, and a reader of later batches would not come by them.
      checkSchema();
      checkFirstBatch();
    } catch (IOException | BadDataException e) {
      throw Failures.at("footer", e);
    }
  }

  private int footerLength() throws IOException {
    long room = file.size() - TAIL_BYTES - Source.HEAD_BYTES;
    ByteBuffer tail = room < 0 ? null : file.read(file.size() - TAIL_BYTES, TAIL_BYTES);
    if (tail == null || !tail.slice(4, 6).equals(US_ASCII.encode(Framing.FILE_MAGIC))) {
      throw new BadInputException(
          "it is cut off: it starts as an Arrow file, but its %d bytes do not end in a footer"
              .formatted(file.size()));
    }
    int length = tail.getInt(0);
    if (length <= 0 || length > room) {
      throw new BadInputException(
          "its footer claims %d bytes, in a file of %d".formatted(length, file.size()));
    }
    return length;
  }

  /**
   * Checks that the listed messages reach the footer. They do not if the list has lost its end, or
   * if this is the footer of the second of two joined files.
   */
  private void checkComplete() throws IOException {
    long end = 0;
    for (var entries : List.of(footer.batches(), footer.dictionaries())) {
      for (int i = entries.size() - 1; i >= 0 && end < dataEnd - END_BYTES; i--) {
        end = Math.max(end, entries.get(i).end());
      }
    }
    if (end == 0) {
      end = schemaEnd();
    }
    if (end < dataEnd - END_BYTES && !isPadding(end)) {
      throw new BadInputException(
          "it lists nothing from byte %d to %d, so the file is damaged or several are joined"
              .formatted(end, dataEnd));
    }
  }

  /** Not every writer frames the schema at the head of a file; then nothing can be told. */
  private long schemaEnd() throws IOException {
    ByteBuffer prefix = file.read(Source.HEAD_BYTES, 8);
    return prefix.getInt(0) == Framing.CONTINUATION
        ? Source.HEAD_BYTES + 8 + Integer.toUnsignedLong(prefix.getInt(4))
        : dataEnd;
  }

  private boolean isPadding(long from) throws IOException {
    int length = (int) Math.min(StreamEnd.LOOK_AHEAD, dataEnd - from - StreamEnd.MARKER_BYTES);
    return file.read(from + StreamEnd.MARKER_BYTES, length).equals(ByteBuffer.allocate(length));
  }

  private void checkSchema() throws IOException {
    // The footer holds a schema too, so one read of about its size will do.
    long most = Math.min(2 * (file.size() - dataEnd), dataEnd - Source.HEAD_BYTES);
    try {
      ByteBuffer framed = file.read(Source.HEAD_BYTES, (int) most);
      if (!agree(SchemaCodec.decode(Framing.unframe(framed)).fields(), footer.schema().fields())) {
        throw new BadInputException("its columns are not those at the start of the file" + STALE);
      }
    } catch (BadDataException _) {
      // Not every writer frames a schema there.
    }
  }

  private static boolean agree(List<BatchField> a, List<BatchField> b) {
    return a.size() == b.size()
        && IntStream.range(0, a.size())
            .allMatch(i ->
                a.get(i).name().equals(b.get(i).name()) && Fields.sameType(a.get(i), b.get(i)));
  }

  private void checkFirstBatch() throws IOException {
    if (footer.batches().isEmpty()) {
      return;
    }
    MessageBlock first = block(0, footer.batches().getFirst());
    try {
      int length = Limits.checkMetadataSize(first.metadataLength());
      if (first.offset() >= Source.HEAD_BYTES && first.offset() <= dataEnd - length) {
        checkBody(MessageHeader.outline(Framing.unframe(framed(first))).bodyLength(), first, false);
      }
    } catch (BadDataException _) {
      // Other damage is reported when that batch is read.
    } catch (IOException e) {
      throw first.failed(e);
    }
  }

  @Override
  public BatchSchema schema() {
    return footer.schema();
  }

  @Override
  public Optional<FileFooter> footer() {
    return Optional.of(footer);
  }

  @Override
  public Scan.Finder<MessageBlock> blocks(Groups groups, boolean whole) throws IOException {
    try {
      List<FileFooter.Entry> batches = footer.batches();
      PrimitiveIterator.OfInt numbers = groups.of(batches.size(), i -> batches.get(i).bodyLength());
      return () -> numbers.hasNext() ? next(numbers) : null;
    } catch (BadDataException e) {
      throw Failures.at("footer", e);
    }
  }

  private MessageBlock next(PrimitiveIterator.OfInt numbers) throws IOException {
    try {
      if (nextDictionary < footer.dictionaries().size()) {
        return checked(block(MessageBlock.DICTIONARY, footer.dictionaries().get(nextDictionary++)));
      }
      int number = numbers.nextInt();
      return checked(block(number, footer.batches().get(number)));
    } catch (BadDataException e) {
      throw Failures.at("footer", e);
    }
  }

  private static MessageBlock block(long batch, FileFooter.Entry entry) {
    return new MessageBlock(
        batch, entry.offset(), entry.metadataLength(), entry.bodyLength(), null);
  }

  private MessageBlock checked(MessageBlock block) throws IOException {
    try {
      Limits.checkMetadataSize(block.metadataLength());
      if (block.offset() < Source.HEAD_BYTES
          || block.offset() > dataEnd
          || block.bodyLength() < 0
          || block.bodyLength() > dataEnd - block.bodyOffset()) {
        throw new BadDataException(
            "the footer puts it outside the file's " + dataEnd + " bytes of data");
      }
      return block;
    } catch (BadDataException e) {
      throw block.failed(e);
    }
  }

  @Override
  MessageHeader header(MessageBlock block) throws IOException {
    MessageHeader header = MessageHeader.parse(flatbuffer(block), strict);
    if (header.isDictionary() != block.isDictionary()) {
      throw new BadInputException("the footer lists it as another kind of message than it is");
    }
    if (header.bodyLength() > dataEnd - block.bodyOffset()) {
      throw new BadInputException(
          "its body of " + header.bodyLength() + " bytes ends outside the file");
    }
    checkBody(header.bodyLength(), block, strict);
    return header;
  }

  private ByteBuffer flatbuffer(MessageBlock block) throws IOException {
    if (strict
        && (block.offset() | block.metadataLength() | block.bodyLength()) % Framing.ALIGNMENT
            != 0) {
      throw new BadInputException(
          "the footer gives it a place or a size that is not a multiple of 8");
    }
    ByteBuffer framed = framed(block);
    ByteBuffer flatbuffer = Framing.unframe(framed);
    int length = Framing.prefixLength(framed) + flatbuffer.remaining();
    // The body starts after the metadata, so with the wrong length every value would be shifted.
    if (block.metadataLength() != length
        && (strict || block.metadataLength() != Framing.padded(length))) {
      throw new BadInputException(
          "its metadata has %d bytes, but the footer says %d"
              .formatted(length, block.metadataLength()));
    }
    return flatbuffer;
  }

  /** Reads a message's metadata, which must not be an end marker. */
  private ByteBuffer framed(MessageBlock block) throws IOException {
    ByteBuffer framed = file.read(block.offset(), block.metadataLength());
    if (framed.remaining() >= StreamEnd.MARKER_BYTES
        && framed.getInt(0) == Framing.CONTINUATION
        && framed.getInt(4) == 0) {
      throw new BadInputException("the messages end here, but the footer lists more" + STALE);
    }
    return framed;
  }

  /** Compares a message's body with the footer's entry. */
  private static void checkBody(long length, MessageBlock block, boolean exactly)
      throws IOException {
    long listed = block.bodyLength();
    if (exactly
        ? length != listed
        : Math.ceilDiv(length, MOST_PADDING) != Math.ceilDiv(listed, MOST_PADDING)) {
      throw new BadInputException(
          "its body has %d bytes, but the footer says %d%s".formatted(length, listed, STALE));
    }
  }
}
