package dev.longbow;

import java.util.Set;

/**
 * A stream-ordered pool of the driver. The creator closes it; its buffers stay valid. Two are equal
 * when they have the same device and handle. Any thread may call.
 */
public interface MemoryPool extends DeviceAllocator, AutoCloseable {
  /** When the driver may hand one stream the memory that another has freed. */
  enum Reuse {
    /** When the allocating stream already waits for the free. */
    FOLLOW_EVENT_DEPENDENCIES,
    /** When the free has finished. */
    OPPORTUNISTIC,
    /** At any time, by making the allocating stream wait. */
    INSERT_DEPENDENCIES
  }

  /** What a device may do with a pool's memory. */
  enum Permission {
    /** Nothing. */
    NONE,
    /** Read it. */
    READ,
    /** Read and write it. */
    READ_WRITE
  }

  /**
   * The driver's figures for a pool, in bytes.
   *
   * @param reserved taken from the device
   * @param peakReserved the most taken since the last reset
   * @param used handed out
   * @param peakUsed the most handed out since the last reset
   */
  record Usage(long reserved, long peakReserved, long used, long peakUsed) {}

  /** The device whose memory this is. */
  DeviceInfo device();

  /** The {@code CUmemoryPool}, for foreign code. */
  long handle();

  /** Whether closing this leads to the pool's destruction. */
  boolean isOwned();

  /** The reserved bytes that survive a synchronization; {@link Long#MAX_VALUE} means all. */
  long releaseThreshold();

  /**
   * Sets {@link #releaseThreshold()}. {@link Gpu#pool()} gives all its idle memory back soon until
   * this is called, and keeps so many bytes afterwards.
   */
  void setReleaseThreshold(long bytes);

  /** The kinds of reuse allowed. */
  Set<Reuse> reusePolicy();

  /** Allows exactly these kinds of reuse; on failure the policy stays as it was. */
  void setReusePolicy(Set<Reuse> policy);

  /** Reads the driver's figures. */
  Usage usage();

  /** Starts both peaks of {@link #usage()} afresh. */
  void resetPeaks();

  /**
   * Returns unused memory to the device, keeping at least {@code bytes}. Frees still queued stay.
   * Blocks, interruptibly, but not for a kernel: beside one, the memory goes back after the call.
   */
  void trimTo(long bytes);

  /** What {@code device} may do with this pool's memory. */
  Permission access(DeviceInfo device);

  /** Sets what other devices may do, for existing and future allocations. */
  void setAccess(Permission permission, DeviceInfo... devices);

  /**
   * Does not wait for the GPU. An owned pool is destroyed once its buffers are closed and the
   * streams that allocated or freed them have finished all the work queued by then, related or not.
   */
  @Override
  void close();
}
