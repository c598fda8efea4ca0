package dev.longbow.internal.runtime;

import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceBuffer;
import dev.longbow.DeviceInfo;
import dev.longbow.DeviceReader;
import dev.longbow.DeviceWriter;
import dev.longbow.DlPack;
import dev.longbow.Gpu;
import dev.longbow.GpuEvent;
import dev.longbow.GpuIpc;
import dev.longbow.GpuStream;
import dev.longbow.KernelModule;
import dev.longbow.MemoryPool;
import dev.longbow.PinnedPool;
import dev.longbow.PoolOptions;
import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.CuStream.Origin;
import dev.longbow.internal.context.SlowCall;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.context.UserEvent;
import dev.longbow.internal.dlpack.TensorExchange;
import dev.longbow.internal.driver.Driver;
import dev.longbow.internal.io.BufferReader;
import dev.longbow.internal.io.BufferWriter;
import dev.longbow.internal.ipc.ContextIpc;
import dev.longbow.internal.kernel.BuiltInModules;
import dev.longbow.internal.kernel.LoadedModule;
import dev.longbow.internal.memory.Allocator;
import dev.longbow.internal.memory.Buffers;
import dev.longbow.internal.memory.DeviceMemory;
import dev.longbow.internal.memory.Pool;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Services;
import dev.longbow.internal.spi.Services.Hold;
import dev.longbow.internal.support.Lifetime;
import dev.longbow.internal.tracking.Span;
import dev.longbow.internal.tracking.UserStream;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One user's hold on a context. */
final class OpenGpu extends Allocator implements Gpu, Services.Provider {

  private final Context context;
  private final Lifetime lifetime;

  /** Takes over the caller's hold on the context. */
  OpenGpu(DeviceMemory memory) {
    super(memory.defaultAllocator());
    context = memory.context();
    lifetime = new Lifetime(context.leaks(), "the GPU", -1, context::release);
  }

  /** Keeps the context alive during a use, even if another thread closes this. */
  private <T> T holding(Supplier<T> use) {
    try (Hold _ = lifetime.hold(context.holders())) {
      context.checkAlive();
      return use.get();
    }
  }

  @Override
  public Services servicesOn(GpuStream stream) {
    return new StreamServices(memory, UserStream.of(stream));
  }

  @Override
  protected void checkOpen() {
    lifetime.checkOpen();
  }

  @Override
  public DeviceInfo info() {
    return context.device();
  }

  @Override
  public long freeBytes() {
    return holding(() -> context.getLong(Driver::freeBytes));
  }

  @Override
  public long contextHandle() {
    lifetime.checkOpen();
    return context.handle();
  }

  @Override
  public GpuStream newStream(int priority) {
    return holding(() -> UserStream.create(this, context, priority, Origin.CREATED));
  }

  @Override
  public GpuStream newBlockingStream(int priority) {
    return holding(() -> UserStream.create(this, context, priority, Origin.BLOCKING));
  }

  @Override
  public GpuStream wrapStream(long handle, @Nullable AutoCloseable owner) {
    return holding(() -> UserStream.wrap(this, context, handle, owner));
  }

  @Override
  public GpuEvent wrapEvent(long handle, @Nullable AutoCloseable owner) {
    return holding(() -> UserEvent.wrap(context, handle, owner));
  }

  @Override
  public DeviceBuffer wrap(long address, long size, @Nullable AutoCloseable owner) {
    return holding(() -> Buffers.wrap(memory, address, size, owner));
  }

  @Override
  public Optional<DeviceBuffer> view(DeviceBuffer buffer) {
    return holding(() -> Buffers.view(memory, buffer));
  }

  @Override
  public PinnedPool pinned() {
    lifetime.checkOpen();
    return memory.pinned();
  }

  @Override
  public MemoryPool pool() {
    lifetime.checkOpen();
    return memory.pool(lifetime::checkOpen);
  }

  @Override
  public MemoryPool driverPool() {
    return holding(() -> memory.driverPool(lifetime::checkOpen));
  }

  @Override
  public MemoryPool newPool(PoolOptions options) {
    return holding(() -> Pool.create(memory, options));
  }

  @Override
  public MemoryPool wrapPool(long handle, boolean owned) {
    return holding(() -> Pool.wrap(memory, handle, owned));
  }

  @Override
  public DeviceAllocator plainAllocator() {
    lifetime.checkOpen();
    return memory.plainAllocator();
  }

  @Override
  public GpuIpc ipc() {
    lifetime.checkOpen();
    return new ContextIpc(memory);
  }

  @Override
  public boolean canAccess(Gpu peer) {
    lifetime.checkOpen();
    Context other = DeviceMemory.of(peer).context();
    return other.sameAs(context)
        || (other.driver().equals(context.driver())
            && context.driver().deviceCanAccessPeer(info().handle(), peer.info().handle()));
  }

  @Override
  public void enablePeerAccess(Gpu peer) {
    if (!canAccess(peer)) {
      throw new UnsupportedOperationException(
          info() + " cannot reach the memory of " + peer.info());
    }
    OpenGpu other = (OpenGpu) peer;
    holding(() ->
        other.holding(() -> {
          if (!other.context.sameAs(context)) {
            other.memory.openTo(context);
          }
          return peer;
        }));
  }

  @Override
  public KernelModule loadModule(byte[] image) {
    return holding(() -> {
      BuiltInModules.of(context).preload();
      // The load may go on after an interrupt.
      byte[] own = image.clone();
      return SlowCall.load(context, () -> new LoadedModule(context, own), LoadedModule::close);
    });
  }

  @Override
  public KernelModule compileModule(String source, String... options) {
    lifetime.checkOpen();
    return loadModule(
        context.driver().compile(source, info().computeCapability(), List.of(options)));
  }

  @Override
  public DeviceReader newReader(DeviceBuffer buffer, GpuStream stream) {
    checkOurs(buffer, stream);
    return new BufferReader(buffer, stream);
  }

  @Override
  public DeviceWriter newWriter(DeviceBuffer buffer, GpuStream stream) {
    checkOurs(buffer, stream);
    return BufferWriter.open(buffer, stream);
  }

  @Override
  public DlPack dlpack() {
    lifetime.checkOpen();
    return new TensorExchange(context);
  }

  private void checkOurs(DeviceBuffer buffer, GpuStream stream) {
    lifetime.checkOpen();
    Span.of(buffer).checkUsableIn(context);
    UserStream.hold(stream, context).close();
  }

  @Override
  public void synchronize() {
    try (Hold _ = lifetime.hold(context.holders())) {
      SlowCall.run(context, this::synchronizeWithFrees);
    }
  }

  /** Pools give memory back at a synchronize, which therefore has to follow the deferred frees. */
  private void synchronizeWithFrees() {
    if (memory.frees().isBehind()) {
      synchronizeAndPoll();
      memory.frees().catchUp();
    }
    synchronizeAndPoll();
  }

  private void synchronizeAndPoll() {
    Cleanup.all(context::synchronizeAll, () -> context.timelines().forEach(Timeline::poll));
  }

  @Override
  public void close() {
    lifetime.close();
  }

  @Override
  public String toString() {
    return info().toString();
  }
}
