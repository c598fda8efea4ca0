package dev.longbow.internal.memory;

import dev.longbow.DeviceInfo;
import dev.longbow.GpuException;
import dev.longbow.GpuFatalException;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.MemoryPool;
import dev.longbow.PoolOptions;
import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.Device;
import dev.longbow.internal.context.PoolCalls;
import dev.longbow.internal.driver.PoolAttribute;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Preconditions;
import dev.longbow.internal.spi.Services.Hold;
import dev.longbow.internal.support.Lifetime;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A user's handle on a pool of the driver. */
public final class Pool extends Allocator implements MemoryPool {
  /** Two handles may wrap one pool, and a policy takes three calls to read or set. */
  private static final ReentrantLock POLICY = new ReentrantLock();

  /** Before CUDA 12.2, the bytes of {@code maxSize} are reserved and must be zero. */
  private static final int FIRST_DRIVER_WITH_CAPS = 12_020;

  public static final int READ_WRITE_FLAGS = 3;

  private final Context context;
  private final PoolSource pool;
  private final Runnable checkOpen;
  private final @Nullable Lifetime lifetime;

  /** A borrowed one has no lifetime, and is valid while {@code checkOpen} passes. */
  Pool(
      DeviceMemory memory,
      PoolSource pool,
      Account account,
      Runnable checkOpen,
      @Nullable Lifetime lifetime) {
    super(memory, pool, account);
    this.context = memory.context();
    this.pool = pool;
    this.checkOpen = checkOpen;
    this.lifetime = lifetime;
  }

  public static Pool create(DeviceMemory memory, PoolOptions options) {
    Device device = memory.context().device();
    device.require(
        options.shareable() ? DeviceInfo.Feature.SHAREABLE_POOLS : DeviceInfo.Feature.MEMORY_POOLS);
    long cap = options.maxSize();
    long driversCap = cap > 0 && device.driverVersion() >= FIRST_DRIVER_WITH_CAPS ? cap : 0;
    long handle = PoolCalls.create(memory.context(), options.shareable(), driversCap);
    return adopt(memory, PoolSource.owning(memory, handle), cap);
  }

  public static Pool wrap(DeviceMemory memory, long handle, boolean owned) {
    if (handle == 0) {
      throw new IllegalArgumentException("the pool's handle is null");
    }
    Context context = memory.context();
    boolean isDefault = handle == defaultHandle(context);
    if (context.getLong(d -> d.poolAccess(handle, context.device().handle())) != READ_WRITE_FLAGS) {
      throw new IllegalArgumentException(
          "pool 0x" + Long.toHexString(handle) + " is not a pool of " + context.device());
    }
    Runnable giveBack = PoolSource.holdIfOwned(context.driver(), handle);
    PoolSource pool =
        owned && !isDefault && giveBack == null
            ? PoolSource.owning(memory, handle)
            : PoolSource.borrowing(memory, handle, Objects.requireNonNullElse(giveBack, () -> {}));
    return adopt(memory, pool, 0);
  }

  static long defaultHandle(Context context) {
    context.device().require(DeviceInfo.Feature.MEMORY_POOLS);
    return context.getLong(d -> d.defaultPool(context.device().handle()));
  }

  private static Pool adopt(DeviceMemory memory, PoolSource pool, long cap) {
    Context context = memory.context();
    context.retain();
    Lifetime lifetime =
        new Lifetime(
            context.leaks(), "the pool", -1, () -> Cleanup.all(pool::release, context::release));
    String name = "pool 0x" + Long.toHexString(pool.handle());
    // The driver refuses a full pool as it does a full device, so messages have to show the cap.
    Account account =
        cap == 0
            ? new Account(name, Account.UNLIMITED, memory.account())
            : new Account(name + " capped at " + cap + " bytes", cap, memory.account());
    return new Pool(memory, pool, account, lifetime::checkOpen, lifetime);
  }

  @Override
  protected void checkOpen() {
    checkOpen.run();
  }

  public PoolSource source() {
    return pool;
  }

  @Override
  public DeviceInfo device() {
    return context.device();
  }

  @Override
  public long handle() {
    checkOpen();
    return pool.handle();
  }

  @Override
  public boolean isOwned() {
    return lifetime != null && pool.isOwned();
  }

  @Override
  public long releaseThreshold() {
    long bytes = get(PoolAttribute.RELEASE_THRESHOLD);
    return bytes < 0 ? Long.MAX_VALUE : bytes;
  }

  @Override
  public void setReleaseThreshold(long bytes) {
    Preconditions.notNegative(bytes, "the size");
    set(PoolAttribute.RELEASE_THRESHOLD, bytes == Long.MAX_VALUE ? -1 : bytes);
    pool.keepIdle(bytes);
  }

  @Override
  public Set<Reuse> reusePolicy() {
    POLICY.lock();
    try {
      Set<Reuse> policy = EnumSet.allOf(Reuse.class);
      policy.removeIf(reuse -> get(attributeOf(reuse)) == 0);
      return policy;
    } finally {
      POLICY.unlock();
    }
  }

  @Override
  public void setReusePolicy(Set<Reuse> policy) {
    Set<Reuse> wanted = Set.copyOf(policy);
    POLICY.lock();
    try {
      Set<Reuse> before = reusePolicy();
      Cleanup.runOrUndo(() -> apply(wanted), () -> apply(before));
    } finally {
      POLICY.unlock();
    }
  }

  private void apply(Set<Reuse> policy) {
    for (Reuse reuse : Reuse.values()) {
      set(attributeOf(reuse), policy.contains(reuse) ? 1 : 0);
    }
  }

  private static PoolAttribute attributeOf(Reuse reuse) {
    return switch (reuse) {
      case FOLLOW_EVENT_DEPENDENCIES -> PoolAttribute.REUSE_FOLLOW_EVENT_DEPENDENCIES;
      case OPPORTUNISTIC -> PoolAttribute.REUSE_ALLOW_OPPORTUNISTIC;
      case INSERT_DEPENDENCIES -> PoolAttribute.REUSE_ALLOW_INTERNAL_DEPENDENCIES;
    };
  }

  @Override
  public Usage usage() {
    runHolding(() -> Cleanup.all(pool::flush, memory.frees()::catchUp));
    return new Usage(
        get(PoolAttribute.RESERVED_CURRENT),
        get(PoolAttribute.RESERVED_HIGH),
        get(PoolAttribute.USED_CURRENT),
        get(PoolAttribute.USED_HIGH));
  }

  @Override
  public void resetPeaks() {
    set(PoolAttribute.RESERVED_HIGH, 0);
    set(PoolAttribute.USED_HIGH, 0);
  }

  @Override
  public void trimTo(long bytes) {
    Preconditions.notNegative(bytes, "the size");
    runHolding(() -> pool.trimTo(bytes));
  }

  @Override
  public Permission access(DeviceInfo device) {
    long flags = holding(() -> context.getLong(d -> d.poolAccess(pool.handle(), device.handle())));
    return flags == 0
        ? Permission.NONE
        : flags == READ_WRITE_FLAGS ? Permission.READ_WRITE : Permission.READ;
  }

  @Override
  public void setAccess(Permission permission, DeviceInfo... devices) {
    for (DeviceInfo device : devices) {
      if (device.equals(device())) {
        if (permission != Permission.READ_WRITE) {
          throw new IllegalArgumentException(
              "the device of " + this + " always reads and writes it");
        }
      } else if (permission != Permission.NONE
          && !context.driver().deviceCanAccessPeer(device.handle(), device().handle())) {
        throw new IllegalArgumentException(device + " cannot reach " + this);
      }
    }
    int[] handles = Arrays.stream(devices).mapToInt(DeviceInfo::handle).distinct().toArray();
    int flags =
        switch (permission) {
          case NONE -> 0;
          case READ -> 1;
          case READ_WRITE -> READ_WRITE_FLAGS;
        };
    if (handles.length > 0) {
      runHolding(() -> context.run(d -> d.poolSetAccess(pool.handle(), handles, flags)));
    }
  }

  private long get(PoolAttribute attribute) {
    return holding(() -> context.getLong(d -> d.poolAttribute(pool.handle(), attribute)));
  }

  private void set(PoolAttribute attribute, long value) {
    runHolding(() -> context.run(d -> d.poolSetAttribute(pool.handle(), attribute, value)));
  }

  private void runHolding(Runnable use) {
    holding(() -> {
      use.run();
      return true;
    });
  }

  /** Keeps the pool alive during a use, and names it in the driver's errors. */
  public <T> T holding(Supplier<T> use) {
    checkOpen();
    try (Hold _ = context.hold()) {
      pool.retain();
      try (Hold _ = pool::release) {
        return use.get();
      } catch (GpuFatalException | GpuOutOfMemoryException e) {
        throw e;
      } catch (GpuException e) {
        throw new GpuException(this + ": " + e.getMessage(), e.code(), e);
      }
    }
  }

  @Override
  public void close() {
    if (lifetime != null) {
      lifetime.close();
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Pool that
        && pool.handle() == that.pool.handle()
        && device().equals(that.device());
  }

  @Override
  public int hashCode() {
    return Long.hashCode(pool.handle());
  }

  @Override
  public String toString() {
    return "pool 0x" + Long.toHexString(pool.handle()) + " of " + device();
  }
}
