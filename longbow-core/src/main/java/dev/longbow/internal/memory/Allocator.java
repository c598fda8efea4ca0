package dev.longbow.internal.memory;

import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceBuffer;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.GpuStream;
import dev.longbow.MemoryBudget;
import dev.longbow.OutOfMemoryHandler;
import dev.longbow.internal.context.FlightEvents;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Preconditions;
import dev.longbow.internal.spi.Services;
import dev.longbow.internal.spi.Services.Hold;
import dev.longbow.internal.spi.UploadPlan;
import dev.longbow.internal.support.Waits;
import dev.longbow.internal.tracking.Allocation;
import dev.longbow.internal.tracking.Span;
import dev.longbow.internal.tracking.UserStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A source counted against an account: the one path of every device allocation. GPUs, pools and
 * budgets extend it. The counters stay readable after closing, since buffers may outlive them.
 */
public class Allocator implements DeviceAllocator {
  protected final DeviceMemory memory;
  final MemorySource source;
  final Account account;

  Allocator(DeviceMemory memory, MemorySource source, Account account) {
    this.memory = memory;
    this.source = source;
    this.account = account;
  }

  /** Another handle on the same source and account. */
  protected Allocator(Allocator same) {
    this(same.memory, same.source, same.account);
  }

  public static Allocator of(DeviceAllocator allocator) {
    Allocator ours = Preconditions.ours(allocator, Allocator.class, "an allocator");
    ours.checkOpen();
    return ours;
  }

  /** Throws if this is a handle that has been closed. */
  protected void checkOpen() {}

  /** An allocator of shared memory, which counts against this one. */
  public Allocator withSource(MemorySource other) {
    return new Allocator(memory, other, account) {
      @Override
      public DeviceAllocator forScratch() {
        return memory.defaultAllocator();
      }
    };
  }

  /** See {@link Services#limitOf}. */
  public long tightestLimit() {
    return account.tightestLimit();
  }

  /** See {@link Services#forScratch}. */
  public DeviceAllocator forScratch() {
    return this;
  }

  /** See {@link Services#tryAllocate}. */
  public @Nullable DeviceBuffer tryAllocate(long size, GpuStream stream) {
    try (Timeline held = UserStream.hold(stream, memory.context())) {
      return tryAllocate(size, held, false);
    }
  }

  /** See {@link Services#awaitRoom}. */
  public boolean awaitRoom(long size) {
    if (!account.isLimited()) {
      return false;
    }
    try (Hold _ = memory.context().hold()) {
      boolean fits = count(size, headroom(), null, true);
      if (fits) {
        uncount(size);
      }
      return fits;
    }
  }

  /** See {@link dev.longbow.internal.spi.Services#onMemoryPressure}. */
  public Runnable onPressure(OutOfMemoryHandler reclaim) {
    return account.addReclaimer(reclaim);
  }

  @Override
  public final DeviceBuffer allocate(long size, GpuStream stream) {
    checkOpen();
    try (Timeline held = UserStream.hold(stream, memory.context())) {
      return allocate(size, held, false);
    }
  }

  @Override
  public final DeviceBuffer copyOf(MemorySegment original, GpuStream stream) {
    try {
      return Services.of(stream).upload(UploadPlan.of(original), this);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public final DeviceBuffer copyOf(DeviceBuffer original, GpuStream stream) {
    Span.of(original).checkOpen();
    DeviceBuffer copy = allocate(original.size(), stream);
    Cleanup.runOrUndo(() -> copy.copyFrom(original, stream), copy::close);
    return copy;
  }

  @Override
  public final MemoryBudget newBudget(String name, long limit) {
    checkOpen();
    return new Budget(this, name, limit);
  }

  @Override
  public final long allocatedBytes() {
    return account.used();
  }

  @Override
  public final long peakBytes() {
    return account.peak();
  }

  @Override
  public final void setOutOfMemoryHandler(@Nullable OutOfMemoryHandler handler) {
    checkOpen();
    account.setHandler(handler);
  }

  /**
   * Allocates in the order of a stream that the caller holds, or with {@code quiet} ahead of it.
   */
  Buffer allocate(long size, Timeline stream, boolean quiet) {
    // The stream may belong to another opening of the device, and so not hold this context.
    try (Hold _ = memory.context().hold()) {
      return allocateOrRecover(size, stream, quiet);
    }
  }

  private Buffer allocateOrRecover(long size, Timeline stream, boolean quiet) {
    long spilled = memory.spills().spilled.get();
    boolean leavesHeadroom = true;
    for (Shortage shortage = null; ; ) {
      long headroom = leavesHeadroom ? headroom() : 0;
      GpuOutOfMemoryException refusal = null;
      try {
        Buffer buffer = take(size, headroom, stream, quiet, true);
        if (buffer != null) {
          return buffer;
        }
      } catch (GpuOutOfMemoryException e) {
        refusal = e;
      }
      shortage = shortage == null ? new Shortage(memory, account, size, spilled) : shortage;
      Account full = account.tooFullFor(size);
      if (full != null) {
        shortage.atLimit(full);
      } else if (refusal != null) {
        shortage.onFullDevice(refusal);
      } else if (headroom > 0) {
        leavesHeadroom = shortage.makeHeadroom(headroom);
      }
    }
  }

  /** Only once spilling has begun, so that data which fits its limit stays on the device. */
  private long headroom() {
    if (!account.isLimited() || !memory.spills().isAnySpilled()) {
      return 0;
    }
    HeldMemory.Limit outermost = account.outermost();
    return source.headroom(outermost.account.limit(), account.held().heldUnder(outermost));
  }

  /** The same, but returns null rather than wait or ask anybody for memory. */
  @Nullable Buffer tryAllocate(long size, Timeline stream, boolean quiet) {
    try (Hold _ = memory.context().hold()) {
      // A source may allocate in turn, and must not ask anybody either.
      return Shortage.<@Nullable Buffer>askingNobody(
          () -> take(size, headroom(), stream, quiet, false));
    } catch (GpuOutOfMemoryException full) {
      return null;
    }
  }

  /** Returns null if a limit has no room. */
  private @Nullable Buffer take(
      long size, long headroom, Timeline stream, boolean quiet, boolean awaitFrees) {
    Preconditions.notNegative(size, "the size");
    memory.context().checkAlive();
    FlightEvents.Allocate event = FlightEvents.beginAllocation();
    Allocation allocation =
        size == 0
            ? Allocation.empty(memory.context())
            : fromSource(size, headroom, stream, quiet, awaitFrees);
    if (allocation == null) {
      return null;
    }
    account.confirm();
    allocation.setAccount(account);
    Account counted = account;
    allocation.onRelease(() -> counted.release(size));
    FlightEvents.end(event, memory.context(), account.name(), size);
    return new Buffer(memory, Span.own(allocation), true);
  }

  private @Nullable Allocation fromSource(
      long size, long headroom, Timeline stream, boolean quiet, boolean awaitFrees) {
    if (size > memory.context().device().totalBytes()) {
      // A pool would reserve all the memory there is before it gave up.
      throw new GpuOutOfMemoryException("more than the device has", 0, size, -1, -1, null);
    }
    source.retain();
    try {
      // A pool ends after its streams, and the teardown waits for none of another opening.
      boolean isOwn = stream.context().equals(memory.context());
      Timeline order = quiet || !isOwn ? source.quietStream(stream) : stream;
      return count(size, headroom, order, awaitFrees) ? allocateCounted(size, order) : null;
    } finally {
      source.release();
    }
  }

  private Allocation allocateCounted(long size, Timeline stream) {
    Allocation allocation;
    try {
      allocation = source.allocate(size, stream);
    } catch (Throwable e) {
      uncount(size);
      throw e;
    }
    Account counted = account;
    if (counted.isLimited()) {
      allocation.onFree(point -> counted.held().release(counted, size, point));
    }
    return allocation;
  }

  private boolean count(long size, long headroom, @Nullable Timeline stream, boolean awaitFrees) {
    if (!account.isLimited()) {
      return account.reserve(size);
    }
    var request = new HeldMemory.Request(account, size, headroom);
    return account
        .held()
        .admit(request, stream, memory.context(), awaitFrees ? Waits.FOR_FREES : 0);
  }

  private void uncount(long size) {
    account.release(size);
    if (account.isLimited()) {
      account.held().release(account, size, null);
    }
  }
}
