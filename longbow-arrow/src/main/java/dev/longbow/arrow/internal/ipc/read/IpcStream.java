package dev.longbow.arrow.internal.ipc.read;

import dev.longbow.arrow.input.BadInputException;
import dev.longbow.arrow.internal.array.BadDataException;
import dev.longbow.arrow.internal.ipc.message.Framing;
import dev.longbow.arrow.internal.ipc.message.Limits;
import dev.longbow.arrow.internal.ipc.message.MessageHeader;
import dev.longbow.arrow.internal.ipc.message.MetadataVerifier;
import dev.longbow.arrow.internal.ipc.message.SchemaCodec;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.FileSource;
import dev.longbow.arrow.internal.scan.Groups;
import dev.longbow.arrow.internal.scan.PipeSource;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.arrow.internal.scan.Source;
import dev.longbow.arrow.schema.BatchSchema;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The stream format, which is walked from one message's metadata to the next, past the bodies. */
final class IpcStream extends Input {
  private static final int TINY_MESSAGE = 2 << 10;
  private static final int WINDOW = 64 << 10;

  /** Reading over a body of this size is quicker than waiting for one request after another. */
  private static final int SMALL_BODY = 256 << 10;

  /** So many requests are soon made, and read nothing that is not wanted. */
  private static final int FEW_BATCHES = 16;

  /** Beyond any GPU, and far from where sums of sizes overflow. */
  private static final long LONGEST_BODY = 1L << 56;

  private final BatchSchema schema;
  private long nextBatch;
  private long position;
  private int framedLength;
  private boolean ended;
  private boolean usesContinuation;

  /** The batches since the last dictionary, which may be shuffled among themselves. */
  private final List<MessageBlock> run = new ArrayList<>();

  private final Deque<MessageBlock> shuffled = new ArrayDeque<>();

  /** Of a file, one read takes a message's metadata, or that of many where they are tiny. */
  private ByteBuffer window = ByteBuffer.allocate(0);

  private long windowStart;
  private long previous = -WINDOW;
  private int guess = 8;

  /** Reads the first message. */
  IpcStream(String name, Source source, boolean strict) throws IOException {
    super(name, source, strict);
    try {
      ByteBuffer flatbuffer = flatbuffer();
      if (flatbuffer == null) {
        throw new BadInputException("the stream ends without one");
      }
      position += framedLength;
      schema = SchemaCodec.decode(flatbuffer);
      if (strict) {
        MetadataVerifier.message(flatbuffer);
      }
    } catch (IOException | BadDataException e) {
      throw Failures.at("schema", e);
    }
  }

  @Override
  public BatchSchema schema() {
    return schema;
  }

  @Override
  MessageHeader header(MessageBlock block) {
    return MessageHeader.parse(Objects.requireNonNull(block.flatbuffer()), strict);
  }

  @Override
  public Scan.Finder<MessageBlock> blocks(Groups groups, boolean whole) {
    return groups.seed() == null ? () -> next(groups, whole) : () -> nextShuffled(groups);
  }

  private @Nullable MessageBlock nextShuffled(Groups groups) throws IOException {
    while (shuffled.isEmpty()) {
      MessageBlock block = next(groups, false);
      if (block != null && !block.isDictionary()) {
        run.add(block);
        continue;
      }
      groups.order(run, nextBatch);
      shuffled.addAll(run);
      run.clear();
      if (block == null) {
        break;
      }
      shuffled.add(block);
    }
    return shuffled.poll();
  }

  private @Nullable MessageBlock next(Groups groups, boolean whole) throws IOException {
    while (!ended && !groups.endBefore(nextBatch)) {
      MessageBlock block = find();
      if (block == null) {
        ended = true;
        groups.checkCount(nextBatch);
        break;
      }
      double middle = (block.offset() + block.end()) / 2.0 / size().orElse(Long.MAX_VALUE);
      boolean wanted = block.isDictionary() || (groups.has(block.batch()) && groups.covers(middle));
      ended = middle >= groups.to() && groups.to() < 1;
      if (source instanceof FileSource file
          && !groups.endBefore(nextBatch)
          && ((wanted && whole) || (nextBatch > FEW_BATCHES && block.bodyLength() <= SMALL_BODY))) {
        file.readAhead(block.end(), block.end() - block.offset());
      }
      if (wanted) {
        return block;
      }
    }
    return null;
  }

  private @Nullable MessageBlock find() throws IOException {
    MessageBlock block;
    try {
      ByteBuffer flatbuffer = flatbuffer();
      if (flatbuffer == null) {
        return null;
      }
      MessageHeader.Outline outline = MessageHeader.outline(flatbuffer);
      long batch = outline.isDictionary() ? MessageBlock.DICTIONARY : nextBatch++;
      block = new MessageBlock(batch, position, framedLength, outline.bodyLength(), flatbuffer);
    } catch (IOException | BadDataException e) {
      throw Failures.at("message at byte " + position, e);
    }
    try {
      checkReaches(block.bodyOffset(), block.bodyLength());
    } catch (IOException e) {
      throw block.failed(e);
    }
    position = block.end();
    return block;
  }

  /** The metadata at the current position, or null at the end marker or the end of the input. */
  private @Nullable ByteBuffer flatbuffer() throws IOException {
    ByteBuffer prefix = prefix();
    if (!prefix.hasRemaining()) {
      return null;
    }
    int prefixLength = Framing.prefixLength(prefix);
    if (prefix.remaining() < prefixLength) {
      throw Failures.cutOff(position + prefix.remaining());
    }
    int length = prefix.getInt(prefixLength - 4);
    if (length == 0) {
      checkEnd(prefixLength);
      return null;
    }
    usesContinuation = prefixLength == 8;
    framedLength = prefixLength + Limits.checkMetadataSize(length);
    checkReaches(position, framedLength);
    return bytes(position + prefixLength, length);
  }

  /** Up to 8 bytes at the current position; fewer where the input ends. */
  private ByteBuffer prefix() throws IOException {
    if (source instanceof PipeSource pipe) {
      pipe.skipTo(position);
      // The old end marker has only 4 bytes, and its sender may keep the pipe open.
      return pipe.peek(Framing.prefixLength(pipe.peek(4)));
    }
    int length = available(8);
    if (!isInWindow(position, length)) {
      window =
          source.read(position, available(position - previous <= TINY_MESSAGE ? WINDOW : guess));
      windowStart = position;
    }
    // The schema's size says nothing of the batches'.
    previous = position == 0 ? previous : position;
    return window.slice((int) (position - windowStart), length).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** A heap buffer of exactly these bytes, which the caller may keep. */
  private ByteBuffer bytes(long from, int length) throws IOException {
    guess = previous < 0 ? 8 : Math.min(8 + length, WINDOW);
    return isInWindow(from, length)
        ? window.slice((int) (from - windowStart), length)
        : source.read(from, length);
  }

  private boolean isInWindow(long from, int length) {
    return from + length <= windowStart + window.capacity();
  }

  /** How many of the wanted bytes a file has from the current position on. */
  private int available(int wanted) {
    return (int) Math.min(wanted, size().orElseThrow() - position);
  }

  /** Throws if the input is known not to reach that far. */
  private void checkReaches(long from, long length) throws IOException {
    if (source instanceof FileSource file && length > file.size() - from) {
      throw Failures.cutOff(file.size());
    }
    if (length > LONGEST_BODY) {
      throw new BadInputException("its body claims " + length + " bytes");
    }
  }

  private void checkEnd(int markerLength) throws IOException {
    // A bare pipe may be kept open, so nothing more of it is awaited.
    boolean live = source instanceof PipeSource pipe && !pipe.isWrapped();
    ByteBuffer rest =
        source instanceof PipeSource pipe
            ? pipe.peek(Math.min(live ? pipe.arrived() : Integer.MAX_VALUE, StreamEnd.LOOK_AHEAD))
            : source.read(position, available(StreamEnd.LOOK_AHEAD));
    if (markerLength == StreamEnd.MARKER_BYTES) {
      StreamEnd.checkMarker(rest);
    } else if (usesContinuation || !live) {
      StreamEnd.checkOldMarker(rest, usesContinuation);
    }
  }
}
