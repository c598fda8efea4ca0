package dev.longbow.internal.driver;

import dev.longbow.Dim3;
import dev.longbow.GpuException;
import dev.longbow.Grid;
import dev.longbow.internal.spi.CFunctions;
import dev.longbow.internal.spi.CMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.LongConsumer;

/**
 * The functions of libcuda. Each is bound by the exported name of the signature that is coded here,
 * which a newer driver keeps.
 */
enum Cu {
  INIT("cuInit"),
  DRIVER_GET_VERSION("cuDriverGetVersion"),
  GET_ERROR_NAME("cuGetErrorName"),
  GET_ERROR_STRING("cuGetErrorString"),
  DEVICE_GET_COUNT("cuDeviceGetCount"),
  DEVICE_GET("cuDeviceGet"),
  DEVICE_GET_NAME("cuDeviceGetName"),
  DEVICE_GET_UUID("cuDeviceGetUuid_v2"),
  DEVICE_TOTAL_MEM("cuDeviceTotalMem_v2"),
  DEVICE_GET_ATTRIBUTE("cuDeviceGetAttribute"),
  DEVICE_CAN_ACCESS_PEER("cuDeviceCanAccessPeer"),
  DEVICE_PRIMARY_CTX_RETAIN("cuDevicePrimaryCtxRetain"),
  DEVICE_PRIMARY_CTX_RELEASE("cuDevicePrimaryCtxRelease_v2"),
  CTX_CREATE("cuCtxCreate_v2"),
  CTX_DESTROY("cuCtxDestroy_v2"),
  CTX_GET_CURRENT("cuCtxGetCurrent"),
  CTX_PUSH_CURRENT("cuCtxPushCurrent_v2"),
  CTX_POP_CURRENT("cuCtxPopCurrent_v2"),
  CTX_GET_DEVICE("cuCtxGetDevice"),
  CTX_SYNCHRONIZE("cuCtxSynchronize"),
  CTX_ENABLE_PEER_ACCESS("cuCtxEnablePeerAccess"),
  MEM_GET_INFO("cuMemGetInfo_v2"),
  STREAM_CREATE_WITH_PRIORITY("cuStreamCreateWithPriority"),
  STREAM_DESTROY("cuStreamDestroy_v2"),
  STREAM_GET_PRIORITY("cuStreamGetPriority"),
  STREAM_GET_CTX("cuStreamGetCtx"),
  STREAM_QUERY("cuStreamQuery"),
  STREAM_IS_CAPTURING("cuStreamIsCapturing"),
  THREAD_EXCHANGE_STREAM_CAPTURE_MODE("cuThreadExchangeStreamCaptureMode"),
  STREAM_SYNCHRONIZE("cuStreamSynchronize"),
  STREAM_WAIT_EVENT("cuStreamWaitEvent"),
  EVENT_CREATE("cuEventCreate"),
  EVENT_DESTROY("cuEventDestroy_v2"),
  EVENT_RECORD("cuEventRecord"),
  EVENT_QUERY("cuEventQuery"),
  EVENT_SYNCHRONIZE("cuEventSynchronize"),
  EVENT_ELAPSED_TIME("cuEventElapsedTime"),
  MEM_ALLOC("cuMemAlloc_v2"),
  MEM_FREE("cuMemFree_v2"),
  MEM_HOST_ALLOC("cuMemHostAlloc"),
  MEM_FREE_HOST("cuMemFreeHost"),
  MEM_HOST_REGISTER("cuMemHostRegister_v2"),
  MEM_HOST_UNREGISTER("cuMemHostUnregister"),
  MEM_HOST_GET_DEVICE_POINTER("cuMemHostGetDevicePointer_v2"),
  POINTER_GET_ATTRIBUTES("cuPointerGetAttributes"),
  MEMCPY_ASYNC("cuMemcpyAsync"),
  MEMCPY_PEER_ASYNC("cuMemcpyPeerAsync"),
  MEMSET_D8_ASYNC("cuMemsetD8Async"),
  MEMSET_D16_ASYNC("cuMemsetD16Async"),
  MEMSET_D32_ASYNC("cuMemsetD32Async"),
  MEMSET_D2D32_ASYNC("cuMemsetD2D32Async"),
  DEVICE_GET_DEFAULT_MEM_POOL("cuDeviceGetDefaultMemPool"),
  MEM_POOL_CREATE("cuMemPoolCreate"),
  MEM_POOL_DESTROY("cuMemPoolDestroy"),
  MEM_ALLOC_FROM_POOL_ASYNC("cuMemAllocFromPoolAsync"),
  MEM_FREE_ASYNC("cuMemFreeAsync"),
  MEM_POOL_TRIM_TO("cuMemPoolTrimTo"),
  MEM_POOL_GET_ATTRIBUTE("cuMemPoolGetAttribute"),
  MEM_POOL_SET_ATTRIBUTE("cuMemPoolSetAttribute"),
  MEM_POOL_GET_ACCESS("cuMemPoolGetAccess"),
  MEM_POOL_SET_ACCESS("cuMemPoolSetAccess"),
  MEM_POOL_EXPORT_TO_SHAREABLE_HANDLE("cuMemPoolExportToShareableHandle"),
  MEM_POOL_IMPORT_FROM_SHAREABLE_HANDLE("cuMemPoolImportFromShareableHandle"),
  MEM_POOL_EXPORT_POINTER("cuMemPoolExportPointer"),
  MEM_POOL_IMPORT_POINTER("cuMemPoolImportPointer"),
  MEM_CREATE("cuMemCreate"),
  MEM_RELEASE("cuMemRelease"),
  MEM_EXPORT_TO_SHAREABLE_HANDLE("cuMemExportToShareableHandle"),
  MEM_IMPORT_FROM_SHAREABLE_HANDLE("cuMemImportFromShareableHandle"),
  MEM_ADDRESS_RESERVE("cuMemAddressReserve"),
  MEM_ADDRESS_FREE("cuMemAddressFree"),
  MEM_MAP("cuMemMap"),
  MEM_UNMAP("cuMemUnmap"),
  MEM_SET_ACCESS("cuMemSetAccess"),
  IPC_GET_MEM_HANDLE("cuIpcGetMemHandle"),
  IPC_OPEN_MEM_HANDLE("cuIpcOpenMemHandle_v2"),
  IPC_CLOSE_MEM_HANDLE("cuIpcCloseMemHandle"),
  IPC_GET_EVENT_HANDLE("cuIpcGetEventHandle"),
  IPC_OPEN_EVENT_HANDLE("cuIpcOpenEventHandle"),
  MODULE_LOAD_DATA_EX("cuModuleLoadDataEx"),
  MODULE_UNLOAD("cuModuleUnload"),
  MODULE_GET_FUNCTION("cuModuleGetFunction"),
  FUNC_GET_PARAM_INFO("cuFuncGetParamInfo"),
  FUNC_SET_ATTRIBUTE("cuFuncSetAttribute"),
  LAUNCH_KERNEL("cuLaunchKernel");

  /** Spares platform threads an allocation for each result; virtual threads are too many. */
  private static final ThreadLocal<MemorySegment> RESULT =
      ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(ValueLayout.JAVA_LONG));

  // Each shape of handle takes milliseconds to link, which the driver's start must not wait for.
  private static final class Launch {
    static final MethodHandle CALL = CFunctions.handle(11);
  }

  private static final class HandleByValue {
    @SuppressWarnings("restricted")
    static final MethodHandle CALL =
        Linker.nativeLinker()
            .downcallHandle(
                FunctionDescriptor.of(
                    ValueLayout.JAVA_LONG,
                    ValueLayout.JAVA_LONG,
                    MemoryLayout.structLayout(
                        MemoryLayout.sequenceLayout(8, ValueLayout.JAVA_LONG)),
                    ValueLayout.JAVA_LONG));
  }

  private final String symbol;

  @SuppressWarnings("ImmutableEnumChecker") // Set while loading, before any driver is published.
  private MemorySegment address = MemorySegment.NULL;

  Cu(String symbol) {
    this.symbol = symbol;
  }

  static void resolveAll(SymbolLookup library) {
    for (Cu function : values()) {
      function.address = library.find(function.symbol).orElse(MemorySegment.NULL);
    }
  }

  boolean exists() {
    return address.address() != 0;
  }

  String symbol() {
    return symbol;
  }

  /** Calls, and returns the {@code CUresult}. */
  int status(long a, long b, long c, long d, long e, long f) {
    return (int) CFunctions.call(address, a, b, c, d, e, f);
  }

  int status(long a, long b, long c) {
    return status(a, b, c, 0, 0, 0);
  }

  void call(long a) {
    check(status(a, 0, 0));
  }

  void call(long a, long b) {
    check(status(a, b, 0));
  }

  void call(long a, long b, long c) {
    check(status(a, b, c));
  }

  void call(long a, long b, long c, long d) {
    check(status(a, b, c, d, 0, 0));
  }

  /** A driver that has shut down with the process has released everything already. */
  void release(long a, long b) {
    int status = status(a, b, 0);
    if (status != DriverErrors.DEINITIALIZED) {
      check(status);
    }
  }

  void release(long a) {
    release(a, 0);
  }

  boolean isReady(long handle) {
    int status = status(handle, 0, 0);
    if (status != DriverErrors.NOT_READY) {
      check(status);
    }
    return status == 0;
  }

  /** Calls a function whose first parameter receives a result of up to 8 bytes. */
  long get(long b, long c, long d) {
    if (!Thread.currentThread().isVirtual()) {
      return get(RESULT.get(), b, c, d);
    }
    try (Arena arena = Arena.ofConfined()) {
      return get(arena.allocate(ValueLayout.JAVA_LONG), b, c, d);
    }
  }

  long get(long b, long c) {
    return get(b, c, 0);
  }

  long get(long b) {
    return get(b, 0, 0);
  }

  long get() {
    return get(0, 0, 0);
  }

  private long get(MemorySegment result, long b, long c, long d) {
    result.set(ValueLayout.JAVA_LONG, 0, 0);
    call(result.address(), b, c, d);
    return result.get(ValueLayout.JAVA_LONG, 0);
  }

  /** The same for a function that takes a 64-byte IPC handle by value. */
  long open(MemorySegment handle, long flags) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment opened = arena.allocate(ValueLayout.JAVA_LONG);
      check((int) (long) HandleByValue.CALL.invokeExact(address, opened.address(), handle, flags));
      return opened.get(ValueLayout.JAVA_LONG, 0);
    } catch (Throwable thrown) {
      throw CFunctions.unchecked(thrown);
    }
  }

  /** Spares the first launch that work. */
  static void linkLaunch() {
    var _ = Launch.CALL;
  }

  static void launch(long kernel, Grid grid, long stream, long parameters) {
    Dim3 blocks = grid.blocks();
    Dim3 threads = grid.threads();
    try {
      long status =
          (long)
              Launch.CALL.invokeExact(
                  LAUNCH_KERNEL.address,
                  kernel,
                  (long) blocks.x(),
                  (long) blocks.y(),
                  (long) blocks.z(),
                  (long) threads.x(),
                  (long) threads.y(),
                  (long) threads.z(),
                  (long) grid.sharedBytes(),
                  stream,
                  parameters,
                  0L);
      LAUNCH_KERNEL.check((int) status);
    } catch (Throwable thrown) {
      throw CFunctions.unchecked(thrown);
    }
  }

  /** Lends a call zeroed memory for its output, and returns what it wrote. */
  static ByteBuffer output(int size, LongConsumer call) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment output = arena.allocate(size, Long.BYTES);
      call.accept(output.address());
      return ByteBuffer.wrap(output.toArray(ValueLayout.JAVA_BYTE)).order(ByteOrder.nativeOrder());
    }
  }

  void check(int status) {
    if (status != 0) {
      throw failure(status);
    }
  }

  GpuException failure(int status) {
    return DriverErrors.of(
        symbol.replace("_v2", ""),
        status,
        GET_ERROR_NAME.text(status),
        GET_ERROR_STRING.text(status));
  }

  private String text(int status) {
    long text = exists() ? output(Long.BYTES, out -> status(status, out, 0)).getLong() : 0;
    return text == 0 ? "an unknown error" : CMemory.string(text);
  }
}
