package dev.longbow.arrow.internal.codec;

import dev.longbow.internal.spi.ByteSource;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import org.xerial.snappy.SnappyError;

/** The codecs of Arrow's buffers and of Parquet's pages. */
public enum Codec {
  LZ4_FRAME(255, 1, Lz4Library.OLDEST_GLIBC),
  ZSTD(32_768, 2, "2.8 (2.17 on aarch64)"),

  /** The raw format: a length, and one block. */
  SNAPPY(22, 1, "2.4 (2.17 on aarch64)"),

  /** One block, with nothing around it. */
  LZ4_RAW(255, 1, Lz4Library.OLDEST_GLIBC),

  /** Blocks that each follow their two sizes, or else {@link #LZ4_RAW}. */
  LZ4_HADOOP(255, 1, Lz4Library.OLDEST_GLIBC),
  GZIP(1032, 4, ""),
  BROTLI(1 << 22, 8, "");

  private static final int MAX_IDLE_DECODERS = 32;

  /** About the nanoseconds that a core takes to decode a byte. */
  final int hostCost;

  private final int bestRatio;
  private final String oldestGlibc;

  @SuppressWarnings("ImmutableEnumChecker") // A cache: making a decoder costs more than a buffer.
  private final BlockingQueue<FrameDecoder> idle = new ArrayBlockingQueue<>(MAX_IDLE_DECODERS);

  Codec(int bestRatio, int hostCost, String oldestGlibc) {
    this.hostCost = hostCost;
    this.oldestGlibc = oldestGlibc;
    this.bestRatio = bestRatio;
  }

  /** Whether the format allows so many bytes to decode to {@code length}. */
  public boolean canHold(long compressedLength, long length) {
    return length >= 0 && length / bestRatio <= compressedLength;
  }

  /**
   * Decodes what must give exactly the bytes of {@code out}. Any thread may call. Both segments are
   * native memory, but frames may also come from the heap.
   *
   * @throws dev.longbow.arrow.input.BadInputException if it gives anything else
   */
  public void decompress(MemorySegment stored, MemorySegment out) throws IOException {
    try {
      switch (this) {
        case LZ4_FRAME, ZSTD, GZIP -> decompressFrames(stored, out);
        case SNAPPY -> BlockDecoders.snappy(stored, out);
        case LZ4_RAW -> BlockDecoders.lz4(stored, out);
        case LZ4_HADOOP -> BlockDecoders.hadoopLz4(stored, out);
        case BROTLI -> BlockDecoders.brotli(stored, out);
      }
    } catch (LinkageError | SnappyError e) {
      throw new IOException(whyNotLoaded(e), e);
    }
  }

  private void decompressFrames(MemorySegment frame, MemorySegment out) throws IOException {
    ByteSource source = (at, into) -> MemorySegment.copy(frame, at, into, 0, into.byteSize());
    try (var reader = new FrameReader(this, source, 0, frame.byteSize(), false, e -> e)) {
      reader.expect(out.byteSize());
      reader.read(out);
      reader.finish();
    }
  }

  FrameDecoder take() throws IOException {
    FrameDecoder decoder = idle.poll();
    if (decoder != null) {
      return decoder;
    }
    try {
      return switch (this) {
        case LZ4_FRAME -> new Lz4Decoder();
        case ZSTD -> new ZstdDecoder();
        case GZIP -> new GzipDecoder();
        default -> throw new IllegalStateException(this + " has no frames");
      };
    } catch (LinkageError e) {
      throw new IOException(whyNotLoaded(e), e);
    }
  }

  /** The libraries do not tell which of their needs is unmet. */
  String whyNotLoaded(Error error) {
    return "the %s library did not load; it needs glibc %s or later, and a temporary folder that allows executables: %s"
        .formatted(this, oldestGlibc, error);
  }

  void giveBack(FrameDecoder decoder) {
    decoder.reset();
    decoder.supply = FrameDecoder.NOTHING;
    if (!idle.offer(decoder)) {
      decoder.close();
    }
  }
}
