package dev.longbow.arrow.internal.codec;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.longbow.arrow.input.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.ref.Reference;
import java.nio.ByteOrder;
import org.brotli.dec.BrotliInputStream;
import org.lwjgl.util.lz4.LZ4;
import org.xerial.snappy.Snappy;

/** The host's decoders that take all of their input at once, and must fill their output. */
final class BlockDecoders {
  private static final ValueLayout.OfInt HADOOP_SIZE =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
  private static final int PIECE_BYTES = 64 << 10;

  private BlockDecoders() {}

  static void snappy(MemorySegment stored, MemorySegment out) throws IOException {
    long from = address(stored);
    long to = address(out);
    long stated;
    try {
      // The library writes as much as the data says, whatever the room.
      stated = Snappy.uncompressedLength(from, stored.byteSize());
      if (stated == out.byteSize()) {
        long _ = Snappy.rawUncompress(from, stored.byteSize(), to);
      }
    } catch (IOException e) {
      throw new BadInputException("its Snappy data is damaged or cut off", e);
    } finally {
      Reference.reachabilityFence(stored);
      Reference.reachabilityFence(out);
    }
    requireSize("Snappy", stated, out);
  }

  static void lz4(MemorySegment stored, MemorySegment out) throws IOException {
    long size = tryLz4(stored, out);
    if (size < 0) {
      throw new BadInputException(
          "its LZ4 data is damaged, cut off or longer than the declared %d bytes"
              .formatted(out.byteSize()));
    }
    requireSize("LZ4", size, out);
  }

  /** Returns the decoded size, which is negative for a failure. */
  private static long tryLz4(MemorySegment stored, MemorySegment out) {
    Lz4Library.load();
    try {
      return LZ4.nLZ4_decompress_safe(
          address(stored),
          address(out),
          Math.toIntExact(stored.byteSize()),
          Math.toIntExact(out.byteSize()));
    } finally {
      Reference.reachabilityFence(stored);
      Reference.reachabilityFence(out);
    }
  }

  /** Writers disagree about this codec. As in Arrow C++, whatever is not framed is one block. */
  static void hadoopLz4(MemorySegment stored, MemorySegment out) throws IOException {
    long size = tryHadoopLz4(stored, out);
    if (size < 0) {
      lz4(stored, out);
    } else {
      requireSize("LZ4", size, out);
    }
  }

  /**
   * Each size is followed by blocks with their lengths: several, for a write over Hadoop's buffer.
   */
  private static long tryHadoopLz4(MemorySegment stored, MemorySegment out) {
    long produced = 0;
    for (long at = 0; at < stored.byteSize(); ) {
      long end = produced + hadoopSize(stored, at);
      at += Integer.BYTES;
      if (end == produced && at == stored.byteSize()) {
        // Such a write is followed by a size of 0.
        break;
      }
      do {
        long length = hadoopSize(stored, at);
        at += Integer.BYTES;
        long size =
            length > stored.byteSize() - at
                ? -1
                : tryLz4(stored.asSlice(at, length), out.asSlice(produced));
        if (size < 0 || produced + size > end) {
          return -1;
        }
        at += length;
        produced += size;
      } while (produced < end);
    }
    return produced;
  }

  /** Beyond the end, one that nothing has. */
  private static long hadoopSize(MemorySegment stored, long at) {
    return at + Integer.BYTES > stored.byteSize()
        ? 1L << Integer.SIZE
        : Integer.toUnsignedLong(stored.get(HADOOP_SIZE, at));
  }

  static void brotli(MemorySegment stored, MemorySegment out) throws IOException {
    byte[] piece = new byte[(int) Math.min(PIECE_BYTES, out.byteSize() + 1)];
    long produced = 0;
    try (var in = new BrotliInputStream(new ByteArrayInputStream(stored.toArray(JAVA_BYTE)))) {
      for (int count; produced <= out.byteSize() && (count = in.read(piece)) > 0; ) {
        if (count <= out.byteSize() - produced) {
          MemorySegment.copy(piece, 0, out, JAVA_BYTE, produced, count);
        }
        produced += count;
      }
    } catch (IOException | RuntimeException e) {
      // The library leaves some damage for Java's own checks to find.
      throw new BadInputException("its Brotli data is damaged or cut off", e);
    }
    requireSize("Brotli", produced, out);
  }

  private static long address(MemorySegment segment) {
    if (!segment.isNative() || !segment.scope().isAlive()) {
      throw new IllegalArgumentException("not live native memory: " + segment);
    }
    return segment.address();
  }

  private static void requireSize(String codec, long size, MemorySegment out) throws IOException {
    if (size != out.byteSize()) {
      throw new BadInputException(
          size < out.byteSize()
              ? "its %s data ends after %d of %d bytes".formatted(codec, size, out.byteSize())
              : "its %s data goes on after the declared %d bytes".formatted(codec, out.byteSize()));
    }
  }
}
