package dev.longbow.sim.internal;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The host memory behind an allocation. Device memory gets it when first touched. */
@SuppressWarnings("MustBeClosedChecker") // A mapping lives until release().
final class HostBacking {
  static final byte FRESH = (byte) 0xA5;
  static final byte FREED = (byte) 0xDD;

  /** Small allocations come and go fastest on the heap. */
  private static final long LARGEST_ON_HEAP = 64 << 10;

  private final long size;
  private final HostBlocks blocks;
  private @Nullable MemorySegment bytes;
  private Runnable giveBack = () -> {};
  private @Nullable Path exportedFile;
  private boolean released;

  HostBacking(long size, HostBlocks blocks) {
    this.size = size;
    this.blocks = blocks;
  }

  /** Becomes native memory at once, since the CPU needs its address. */
  void pin() {
    try {
      bytes = allocateNative();
    } catch (OutOfMemoryError e) {
      throw Status.OUT_OF_MEMORY.because("the host cannot pin " + size + " bytes");
    }
  }

  @SuppressWarnings("restricted") // The caller vouches for registered memory, as with the driver.
  void register(long address) {
    bytes = MemorySegment.ofAddress(address).reinterpret(size);
  }

  /** Gives up its own memory for a file's. */
  synchronized void map(Path file) {
    Arena mapping = Arena.ofShared();
    bytes = SharedFiles.map(file, size, mapping);
    giveBack.run();
    giveBack = mapping::close;
  }

  /** Uses memory that is mapped already. */
  synchronized void adopt(MemorySegment mapped, Runnable unmap) {
    bytes = mapped;
    giveBack = unmap;
  }

  synchronized MemorySegment bytes() {
    if (released) {
      throw new IndexOutOfBoundsException("the memory has been freed");
    }
    if (bytes == null) {
      bytes =
          size > LARGEST_ON_HEAP
              ? allocateNative()
              : MemorySegment.ofArray(new long[(int) Math.ceilDiv(size, Long.BYTES)]).fill(FRESH);
    }
    return bytes;
  }

  /** Moves the bytes into a file that other processes can map. */
  synchronized Path export() {
    if (exportedFile == null) {
      Path file = SharedFiles.create(bytes().asSlice(0, size));
      map(file);
      exportedFile = file;
    }
    return exportedFile;
  }

  /** Gives the memory back. An importer that still maps it finds poison. */
  synchronized void release() {
    if (released) {
      return;
    }
    if (exportedFile != null) {
      bytes().fill(FREED);
      SharedFiles.delete(exportedFile);
    }
    released = true;
    bytes = null;
    giveBack.run();
  }

  private MemorySegment allocateNative() {
    HostBlocks.Block block = blocks.take(size);
    giveBack = () -> blocks.give(block);
    return block.bytes().asSlice(0, size).fill(FRESH);
  }
}
