package dev.longbow;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An open GPU: a CUDA context, its memory and its transfer workers. As an allocator it draws on
 * {@link #pool()}, or on plain allocations where the device has no pools.
 *
 * <p>The caller closes it, and everything that its methods create. Whatever is still open then
 * keeps working, and the context is released after the last of it. Any thread may call.
 *
 * <p>The {@code wrap} methods adopt foreign objects. Their {@code owner}, if not null, is closed
 * exactly once, on any thread, when Longbow and the GPU have finished with the object; if the call
 * throws, it stays the caller's. A wrong handle can crash the process.
 */
public interface Gpu extends DeviceAllocator, AutoCloseable {
  /** Describes the device. */
  DeviceInfo info();

  /** The device memory that no process has reserved, in bytes. */
  long freeBytes();

  /** The {@code CUcontext}, for foreign code; valid while this is open. */
  long contextHandle();

  /** Creates a stream of ordinary priority. It does not synchronize with the legacy stream. */
  default GpuStream newStream() {
    return newStream(0);
  }

  /** Creates a stream. Lower numbers run first; the driver clamps them to the device's range. */
  GpuStream newStream(int priority);

  /**
   * Like {@link #newStream(int)}, with the flag {@code CU_STREAM_DEFAULT}: its work waits for what
   * was queued before on the legacy default stream, and the other way round. That orders it with
   * foreign code that names no stream. The caller is not blocked.
   */
  GpuStream newBlockingStream(int priority);

  /** Adopts a {@code CUstream} of this context. 0 and 1 mean the legacy default stream. */
  GpuStream wrapStream(long handle, @Nullable AutoCloseable owner);

  /** Adopts a {@code CUevent}. Until somebody records it, it counts as reached. */
  GpuEvent wrapEvent(long handle, @Nullable AutoCloseable owner);

  /**
   * Adopts device, managed or pinned memory. The range is checked against what the driver knows.
   * Work that foreign code has queued on it is not tracked: wait for that first.
   */
  DeviceBuffer wrap(long address, long size, @Nullable AutoCloseable owner);

  /**
   * Sees a buffer from this GPU without copying, as a borrowed view. Empty if this GPU cannot reach
   * it; {@link #copyOf(DeviceBuffer, GpuStream)} always works.
   */
  Optional<DeviceBuffer> view(DeviceBuffer buffer);

  /** The pinned host memory of this GPU. */
  PinnedPool pinned();

  /**
   * Longbow's own pool, borrowed: closing it does nothing. It gives memory back to the device soon
   * after it falls idle; see {@link MemoryPool#setReleaseThreshold}.
   *
   * @throws UnsupportedOperationException if the device has no pools, as do the other pool methods
   */
  MemoryPool pool();

  /** The device's default pool, which other libraries share, borrowed like {@link #pool()}. */
  MemoryPool driverPool();

  /** Creates a pool with the driver's default attributes. */
  MemoryPool newPool(PoolOptions options);

  /**
   * Adopts a {@code CUmemoryPool} of this device; if {@code owned}, destroys it after its last use.
   * Prefer that to destroying it yourself, which can crash the driver until a synchronize, not just
   * a query, has covered its allocations and frees. A pool that Longbow already owns is only
   * borrowed, and lasts until both are closed. A borrower that was made before the owner does not
   * keep the pool.
   */
  MemoryPool wrapPool(long handle, boolean owned);

  /** Allocates with {@code cuMemAlloc}: slower than a pool, but fit for legacy IPC handles. */
  DeviceAllocator plainAllocator();

  /** Shares memory, events and pools with other processes. It needs no closing. */
  GpuIpc ipc();

  /** Whether kernels here can be given access to the memory of {@code peer}. */
  boolean canAccess(Gpu peer);

  /**
   * Lets this GPU {@linkplain #view view} the plain allocations of {@code peer} and those of its
   * {@link #pool()}. Copies between devices work without it.
   */
  void enablePeerAccess(Gpu peer);

  /**
   * Loads PTX text, a cubin or a fatbin. Blocks while the driver compiles, and interruptibly until
   * running kernels have finished.
   *
   * @throws IllegalArgumentException with the driver's log, if it refuses the image
   */
  KernelModule loadModule(byte[] image);

  /**
   * Compiles CUDA C for this device with NVRTC and loads it. Blocks. Declare kernels {@code extern
   * "C"}.
   *
   * @throws IllegalArgumentException with the compiler's log, if the source has errors
   * @throws GpuUnavailableException if NVRTC is not installed
   */
  KernelModule compileModule(String source, String... options);

  /** Reads a buffer of this GPU as a channel. The reader retains the buffer. */
  DeviceReader newReader(DeviceBuffer buffer, GpuStream stream);

  /** Writes a buffer of this GPU as a channel. The writer retains the buffer. */
  DeviceWriter newWriter(DeviceBuffer buffer, GpuStream stream);

  /** Exchanges tensors with other libraries in this process, through streams of this GPU. */
  DlPack dlpack();

  /** Blocks until all work queued in this context, foreign work too, has finished. */
  void synchronize();

  @Override
  void close();
}
