package dev.longbow.internal.memory;

import dev.longbow.GpuException;
import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.Point;
import dev.longbow.internal.context.PoolCalls;
import dev.longbow.internal.context.StreamFrees;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.driver.Driver;
import dev.longbow.internal.driver.PoolAttribute;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.RefCount;
import dev.longbow.internal.spi.Services.Hold;
import dev.longbow.internal.support.Spinning;
import dev.longbow.internal.tracking.Allocation;
import dev.longbow.internal.tracking.Backing;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A stream-ordered pool of the driver. Its allocations, budgets and handle hold it. */
public final class PoolSource implements MemorySource, Backing {
  private record Key(Driver driver, long handle) {}

  /**
   * The pools that Longbow will destroy. Whoever wraps one of them again holds it, or it could be
   * destroyed under that wrapper's buffers and frees.
   */
  private static final Map<Key, PoolSource> OWNED = new ConcurrentHashMap<>();

  private final DeviceMemory memory;
  private final Context context;
  private final long handle;
  private final @Nullable Runnable giveBack;
  private final RefCount holders = new RefCount();
  private final @Nullable RecentFrees recent;
  private final @Nullable Trimmer trimmer;
  private volatile @Nullable Timeline quiet;

  // Weak, since a stream that has gone has confirmed its allocations and frees.
  private final Set<Timeline> streams =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  private PoolSource(
      DeviceMemory memory, long handle, boolean isLongbows, @Nullable Runnable giveBack) {
    this.memory = memory;
    this.context = memory.context();
    this.handle = handle;
    this.giveBack = giveBack;
    recent = isLongbows && context.takesShortcuts() ? new RecentFrees() : null;
    trimmer = isLongbows ? new Trimmer(context, this) : null;
  }

  /** A pool that is destroyed after its last holder; the caller is the first. */
  static PoolSource owning(DeviceMemory memory, long handle) {
    return new PoolSource(memory, handle, false, null).own();
  }

  /** The pool that keeps recent frees and trims itself. It lives until the context's teardown. */
  static PoolSource longbows(DeviceMemory memory, long handle) {
    return new PoolSource(memory, handle, true, null).own();
  }

  private PoolSource own() {
    OWNED.put(new Key(context.driver(), handle), this);
    return this;
  }

  /** Somebody else's pool, which is given back instead. */
  static PoolSource borrowing(DeviceMemory memory, long handle, Runnable giveBack) {
    return new PoolSource(memory, handle, false, giveBack);
  }

  /** Returns what lets go of the pool again, or null if Longbow does not own it. */
  static @Nullable Runnable holdIfOwned(Driver driver, long handle) {
    PoolSource pool = OWNED.get(new Key(driver, handle));
    if (pool == null) {
      return null;
    }
    pool.context.holders().retain("the pool");
    Cleanup.runOrUndo(pool::retain, pool.context::release);
    return () -> Cleanup.all(pool::release, pool.context::release);
  }

  public long handle() {
    return handle;
  }

  boolean isOwned() {
    return giveBack == null;
  }

  @Override
  public Allocation allocate(long size, Timeline stream) {
    if (trimmer != null) {
      trimmer.allocating();
    }
    RecentFrees.Block kept = recent == null ? null : recent.take(size, stream);
    if (kept == null) {
      return allocateBlock(size, size, stream);
    }
    if (kept.capacity() >= size) {
      // A kept block still has its hold.
      return allocationAt(kept.released().address(), size, kept.released().backing(), stream);
    }
    // Only sizes that are seen to vary are rounded up, so data that stays wastes no room.
    free(kept.released());
    return allocateBlock(size, kept.sizeClass(), stream);
  }

  private Allocation allocateBlock(long size, long capacity, Timeline stream) {
    stream.frees().addAllocation();
    confirmAtTheEnd(stream);
    long address = context.getLong(d -> d.poolAlloc(handle, capacity, stream.handle()));
    retain();
    if (trimmer != null) {
      trimmer.took(capacity);
    }
    return allocationAt(
        address, size, recent == null ? this : new Reusable(recent, capacity), stream);
  }

  private Allocation allocationAt(long address, long size, Backing backing, Timeline stream) {
    Allocation allocation = new Allocation(context, address, 0, size, backing);
    allocation.allocatedAt(stream.allocated());
    return allocation;
  }

  // Each pool has its own, because one that inserts dependencies may make it wait for users'
  // streams.
  @Override
  public Timeline quietStream(Timeline users) {
    return quietStream();
  }

  private Timeline quietStream() {
    Timeline stream = quiet;
    if (stream != null) {
      return stream;
    }
    synchronized (this) {
      stream = quiet == null ? Timeline.internal(context) : quiet;
      quiet = stream;
      return stream;
    }
  }

  /** Gives the driver the blocks that were kept for reuse. */
  void flush() {
    if (recent != null) {
      Cleanup.each(recent.takeAll(), this::free);
    }
  }

  long keptBytes() {
    return recent == null ? 0 : recent.bytes();
  }

  @Override
  public void free(Allocation allocation) {
    List<Point> users = allocation.log().conflicts(true);
    if (ownerOf(allocation).isLimited() && users.stream().anyMatch(PoolSource::hasLaterWork)) {
      // If the use is over, a limit must not wait for that work.
      users.forEach(user -> user.timeline().poll());
      users = allocation.log().conflicts(true);
    }
    if (users.isEmpty()) {
      freeUnused(allocation);
      return;
    }
    // The driver joins a stream's neighbouring frees, and others get none before the last. So on a
    // stream that is never idle they pile up, unless it is the one that allocates them again.
    // Making it wait for other users would hold up work that has nothing to do with them.
    Timeline stream = Objects.requireNonNull(allocation.orderedBy());
    if (isLastUser(stream, users) && stream.holders().tryRetain()) {
      try (Hold _ = this::release;
          stream) {
        freeOn(stream, allocation);
      }
      return;
    }
    if (users.stream().allMatch(Point::poll)) {
      freeUnused(allocation);
    } else {
      memory.frees().later(allocation, () -> freeUnused(allocation));
    }
  }

  private static Account ownerOf(Allocation allocation) {
    return (Account) Objects.requireNonNull(allocation.account());
  }

  private static boolean hasLaterWork(Point use) {
    return use.timeline().lastMark().number() > use.number();
  }

  private static boolean isLastUser(Timeline stream, List<Point> users) {
    boolean isAmongThem = false;
    for (Point user : users) {
      if (!stream.follows(user)) {
        return false;
      }
      isAmongThem |= user.timeline().equals(stream);
    }
    return isAmongThem;
  }

  private void freeUnused(Allocation allocation) {
    try {
      Timeline stream = quietStreamIfPossible();
      if (stream != null) {
        freeOn(stream, allocation);
      } else {
        context.free(d -> d.memFree(allocation.address()));
        returned(allocation);
      }
    } finally {
      release();
    }
  }

  private void returned(Allocation allocation) {
    if (trimmer != null) {
      trimmer.returned(
          allocation.backing() instanceof Reusable block ? block.capacity : allocation.size());
    }
  }

  // Creating a stream fails on a full device, which is just when memory has to be freed.
  private @Nullable Timeline quietStreamIfPossible() {
    try {
      return context.isAlive() ? quietStream() : null;
    } catch (GpuException noStream) {
      return null;
    }
  }

  private void freeOn(Timeline stream, Allocation allocation) {
    try {
      context.free(d -> d.poolFree(allocation.address(), stream.handle()));
    } finally {
      // A call may do its work and still report an earlier failure.
      stream.frees().add();
      confirmAtTheEnd(stream);
      if (allocation.isFreeAwaited()) {
        allocation.freedAt(stream.allocated());
      }
      returned(allocation);
    }
  }

  private void confirmAtTheEnd(Timeline stream) {
    // Longbow's own pool ends at the teardown, after all streams.
    if (trimmer == null) {
      streams.add(stream);
    }
  }

  @Override
  public boolean isReachableFrom(Context other) {
    return accessFlags(other) != 0;
  }

  @Override
  public boolean isWritableFrom(Context other) {
    return accessFlags(other) == Pool.READ_WRITE_FLAGS;
  }

  private long accessFlags(Context other) {
    return context.getLong(d -> d.poolAccess(handle, other.device().handle()));
  }

  /** Trims now, or in the background if a user's work is running. The caller holds the context. */
  void trimTo(long bytes) {
    if (trimmer != null) {
      trimmer.hurry();
    }
    retain();
    Runnable trim =
        () -> {
          flush();
          memory.frees().catchUp();
          confirmFrees();
          trim(bytes);
        };
    context.idleMoments().releaseNowIfIdle(context, () -> Cleanup.all(trim, this::release));
  }

  /** Has so many idle bytes stay, where they would go back by themselves. */
  void keepIdle(long bytes) {
    if (trimmer != null) {
      trimmer.keep(bytes);
    }
  }

  /**
   * Confirms the frees of the streams that have no other work. Returns false if any has yet to
   * happen.
   */
  boolean confirmFrees() {
    Timeline stream = quiet;
    if (stream != null) {
      stream.synchronize();
    }
    boolean all = haveFreesHappened() || Spinning.briefly(this::haveFreesHappened);
    context.timelines().forEach(each -> each.frees().confirmIfIdle());
    return all;
  }

  /** Does not block. */
  boolean haveFreesHappened() {
    boolean all = true;
    for (Timeline stream : context.timelines()) {
      all &= stream.frees().last().poll();
    }
    return all;
  }

  /** May wait for the whole device. */
  void trim(long keepBytes) {
    context.run(d -> d.poolTrim(handle, keepBytes));
  }

  long reservedBytes() {
    return context.getLong(d -> d.poolAttribute(handle, PoolAttribute.RESERVED_CURRENT));
  }

  long idleBytes() {
    return reservedBytes() - usedBytes();
  }

  private long usedBytes() {
    return context.getLong(d -> d.poolAttribute(handle, PoolAttribute.USED_CURRENT));
  }

  @Override
  public long headroom(long limit, long held) {
    retain();
    try (Hold _ = this::release) {
      return Gaps.headroom(limit, held, usedBytes() - keptBytes(), reservedBytes());
    }
  }

  @Override
  public void retain() {
    holders.retain("the pool");
  }

  @Override
  public void release() {
    if (holders.release()) {
      memory.frees().afterConfirming(List.copyOf(streams), this::end);
    }
  }

  private void end() {
    Timeline stream = quiet;
    Cleanup.all(() -> Optional.ofNullable(stream).ifPresent(Timeline::close), this::destroy);
  }

  /** Every allocation and free must be confirmed; see {@link StreamFrees}. */
  void destroy() {
    List<Allocation> kept = recent == null ? List.of() : recent.takeAll();
    try {
      Cleanup.each(kept, block -> context.free(d -> d.memFree(block.address())));
    } finally {
      if (giveBack != null) {
        giveBack.run();
      } else {
        OWNED.remove(new Key(context.driver(), handle));
        PoolCalls.destroy(context, handle);
      }
    }
  }

  /** A block that may back one allocation after another, each of at most its capacity. */
  private final class Reusable implements Backing {
    private final RecentFrees keeper;
    private final long capacity;

    Reusable(RecentFrees keeper, long capacity) {
      this.keeper = keeper;
      this.capacity = capacity;
    }

    @Override
    public void free(Allocation allocation) {
      Timeline only = allocation.log().onlyStream();
      if (only == null || !only.equals(allocation.orderedBy()) || !RecentFrees.suits(capacity)) {
        PoolSource.this.free(allocation);
        return;
      }
      if (allocation.isFreeAwaited()) {
        allocation.freedAt(allocation.log().lastUseOn(only));
      }
      Cleanup.each(
          keeper.keep(allocation, capacity, only, ownerOf(allocation)), PoolSource.this::free);
      Objects.requireNonNull(trimmer).kept();
    }

    @Override
    public boolean isReachableFrom(Context other) {
      return PoolSource.this.isReachableFrom(other);
    }

    @Override
    public boolean isWritableFrom(Context other) {
      return PoolSource.this.isWritableFrom(other);
    }
  }
}
