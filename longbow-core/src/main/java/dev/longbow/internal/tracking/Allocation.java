package dev.longbow.internal.tracking;

import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.IdleMoments;
import dev.longbow.internal.context.Point;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.spi.Background;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.RefCount;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A range of device or pinned memory, its holders and its users. It holds its context. */
public final class Allocation {
  private static final AtomicLong IDS = new AtomicLong();

  /** Bytes that refuse writes. Compared by identity, since several holders may freeze one range. */
  static final class Frozen {
    private final long from;
    private final long to;

    private Frozen(long from, long to) {
      this.from = from;
      this.to = to;
    }
  }

  /** Orders the locks of several allocations. */
  final long id = IDS.incrementAndGet();

  /** Held while an operation is being ordered and logged, and all through a staged copy. */
  final StampedLock turn = new StampedLock();

  private final Context context;
  private final long address;
  private final long hostAddress;
  private final long size;
  private final Backing backing;
  private final RefCount holders = new RefCount();
  private final AccessLog log = new AccessLog();
  private @Nullable Runnable onRelease;
  private @Nullable Object account;
  private @Nullable Timeline orderedBy;
  private @Nullable Consumer<@Nullable Point> onFree;
  private boolean isFreedLater;

  private volatile @Nullable Set<Frozen> frozen;

  /** The caller is the first holder. {@code hostAddress} is 0 for device memory. */
  public Allocation(Context context, long address, long hostAddress, long size, Backing backing) {
    context.retain();
    this.context = context;
    this.address = address;
    this.hostAddress = hostAddress;
    this.size = size;
    this.backing = backing;
  }

  /** No bytes, and no driver call. */
  public static Allocation empty(Context context) {
    return new Allocation(context, 0, 0, 0, _ -> {});
  }

  public Context context() {
    return context;
  }

  /** The address that kernels use. */
  public long address() {
    return address;
  }

  public long hostAddress() {
    return hostAddress;
  }

  public boolean isPinned() {
    return hostAddress != 0;
  }

  public long size() {
    return size;
  }

  public Backing backing() {
    return backing;
  }

  public RefCount holders() {
    return holders;
  }

  public AccessLog log() {
    return log;
  }

  /** Notes, before the allocation is shared, that a pool has made it in a stream's order. */
  public void allocatedAt(Point point) {
    log.addUnshared(point, true);
    orderedBy = point.timeline();
  }

  public @Nullable Timeline orderedBy() {
    return orderedBy;
  }

  /** Sets, before the allocation is shared, what to tell when its last holder has gone. */
  public void onRelease(Runnable listener) {
    onRelease = listener;
  }

  /** Sets, in the same way, what to tell once; see {@link #freedAt}. */
  public void onFree(Consumer<@Nullable Point> listener) {
    onFree = listener;
  }

  /** Whether a limit counts the memory until {@link #freedAt} is called. */
  public boolean isFreeAwaited() {
    return onFree != null;
  }

  /**
   * For a backing: the memory can serve the point's stream from now on, and all others once the
   * point is reached. Null means now. That goes without saying if the backing's free returns
   * without this call or {@link #freeLater}.
   */
  public void freedAt(@Nullable Point point) {
    Consumer<@Nullable Point> listener = onFree;
    if (listener != null) {
      onFree = null;
      listener.accept(point);
    }
  }

  /** For a backing: wraps a free that another thread will run. */
  public Runnable freeLater(Runnable free) {
    isFreedLater = true;
    return () -> Cleanup.all(free, () -> freedAt(null));
  }

  /** Notes, before the allocation is shared, what counts it. */
  public void setAccount(Object account) {
    this.account = account;
  }

  public @Nullable Object account() {
    return account;
  }

  public void release() {
    if (!holders.release()) {
      return;
    }
    try {
      backing.free(this);
    } finally {
      try {
        if (onRelease != null) {
          onRelease.run();
        }
        if (!isFreedLater) {
          freedAt(null);
        }
      } finally {
        context.release();
      }
    }
  }

  /**
   * Blocks, interruptibly, for the work that a write or a read has to follow. Work that died with
   * its context counts as over, so this throws if the bytes may lack a write.
   */
  public void awaitUsers(boolean write) {
    log.conflicts(write).forEach(Point::await);
    context.checkAlive();
    log.checkWritersAlive();
  }

  /**
   * For a backing: runs {@code release} on a background thread once the logged work has finished.
   */
  public void afterUse(Runnable release) {
    context.retain();
    Point.whenAll(
        log.conflicts(true),
        true,
        () -> Background.cleanUp(() -> Cleanup.all(release, context::release)));
  }

  /**
   * Like {@link #afterUse}, for a release that waits for the whole device; see {@link IdleMoments}.
   */
  public void whenIdleAfterUse(Runnable release) {
    context.retain();
    Point.whenAll(
        log.conflicts(true),
        true,
        () ->
            Cleanup.all(
                () -> context.idleMoments().releaseInNext(context, release),
                context::releaseInBackground));
  }

  synchronized Frozen freeze(long offset, long length) {
    Set<Frozen> ranges = frozen == null ? new HashSet<>() : frozen;
    Frozen range = new Frozen(offset, offset + length);
    ranges.add(range);
    frozen = ranges;
    return range;
  }

  synchronized void thaw(Frozen range) {
    Objects.requireNonNull(frozen).remove(range);
  }

  boolean isFrozen(long offset, long length) {
    Set<Frozen> ranges = frozen;
    if (ranges == null) {
      return false;
    }
    synchronized (this) {
      return ranges.stream()
          .anyMatch(range -> Math.max(range.from, offset) < Math.min(range.to, offset + length));
    }
  }
}
