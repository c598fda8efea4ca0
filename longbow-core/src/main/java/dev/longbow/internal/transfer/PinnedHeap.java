package dev.longbow.internal.transfer;

import com.sun.management.OperatingSystemMXBean;
import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.Point;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.support.Waits;
import dev.longbow.internal.tracking.Allocation;
import dev.longbow.internal.tracking.Backing;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carves allocations out of pinned regions, which it keeps for reuse up to a limit. */
public final class PinnedHeap {
  private static final long GRANULE = 256;
  private static final long LARGEST = 1L << 56;
  private static final long PAGE = 4096;
  private static final long HUGE_PAGE = 2L << 20;
  private static final long LEAST_REGION = 4L << 20;
  private static final long LEAST_DEFAULT_LIMIT = 64L << 20;

  /** Unpinning holds up the device, which is not worth it for less. */
  private static final long OUTGROWN_BYTES_KEPT = 64L << 20;

  private record Region(long start, long size, long deviceAddress) {
    FreeRanges.Range whole() {
      return new FreeRanges.Range(start, start, size);
    }
  }

  /** The JDK's figure heeds a container's limit. Loading its classes would slow every start. */
  private static final class DefaultLimit {
    static final long BYTES =
        Math.max(
            LEAST_DEFAULT_LIMIT,
            ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
                    .getTotalMemorySize()
                / 4);
  }

  private final Context context;
  private final OptionalLong limit;
  private final FreeRanges free = new FreeRanges();
  private final Map<Long, Region> regions = new HashMap<>();
  private final NavigableMap<Long, Allocation> published = new ConcurrentSkipListMap<>();
  private final IdentityHashMap<FreeRanges.Range, List<Point>> returning = new IdentityHashMap<>();
  private long reserved;

  /** An empty limit stands for the default. */
  public PinnedHeap(Context context, OptionalLong limit) {
    this.context = context;
    this.limit = limit;
  }

  public long limit() {
    return limitFor(Long.MAX_VALUE);
  }

  /** The limit, or something less that still allows so many bytes. */
  private long limitFor(long bytes) {
    if (limit.isPresent()) {
      return limit.getAsLong();
    }
    return bytes <= LEAST_DEFAULT_LIMIT ? LEAST_DEFAULT_LIMIT : DefaultLimit.BYTES;
  }

  public synchronized long reservedBytes() {
    return reserved;
  }

  /**
   * Returns null at the limit. The result is freed by releasing it, and reused when the GPU is
   * done.
   *
   * @param wrap may put a backing of the caller's around the heap's
   */
  public @Nullable Allocation tryAllocate(
      long size, long alignment, Function<Backing, Backing> wrap) {
    long least = Math.max(size, alignment - PAGE);
    if (size > LARGEST || alignment > LARGEST || least > limitFor(least)) {
      return null;
    }
    long rounded = roundUp(size, GRANULE);
    FreeRanges.Range range = take(rounded, alignment);
    if (range == null) {
      collectReturns();
      range = take(rounded, alignment);
    }
    if (range == null) {
      range = grow(rounded, alignment);
    }
    return range == null ? null : allocationOf(range, size, wrap);
  }

  private synchronized FreeRanges.@Nullable Range take(long size, long alignment) {
    return free.take(size, alignment);
  }

  private void collectReturns() {
    context.timelines().forEach(Timeline::poll);
    // The thread that saw a range's last user finish may not have given it back yet.
    synchronized (this) {
      returning.entrySet().stream()
          .filter(each -> each.getValue().stream().allMatch(Point::isReached))
          .map(Map.Entry::getKey)
          .toList()
          .forEach(this::give);
    }
  }

  /** Only the first call for a return counts. */
  private synchronized void give(FreeRanges.Range range) {
    if (returning.remove(range) != null) {
      free.give(range);
      notifyAll();
    }
  }

  /**
   * Makes an attempt whenever the GPU finishes with an allocation that has been released by now.
   * Blocks, interruptibly and for a bounded time, and returns null if none succeeds.
   */
  public <T> @Nullable T afterReturns(Supplier<@Nullable T> attempt) {
    IdentityHashMap<FreeRanges.Range, List<Point>> awaited;
    synchronized (this) {
      awaited = new IdentityHashMap<>(returning);
    }
    awaited.values().forEach(users -> Point.whenAll(users, true, () -> {}));
    long deadline = System.nanoTime() + Waits.FOR_FREES;
    T result;
    do {
      result = attempt.get();
    } while (result == null && awaitAny(awaited.keySet(), deadline));
    return result;
  }

  /** Removes those that have come back, and returns whether there were any. */
  private synchronized boolean awaitAny(Set<FreeRanges.Range> ranges, long deadline) {
    try {
      while (!ranges.removeIf(range -> !returning.containsKey(range))) {
        long left = deadline - System.nanoTime();
        if (ranges.isEmpty() || left <= 0) {
          return false;
        }
        TimeUnit.NANOSECONDS.timedWait(this, left);
      }
      return true;
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
  }

  private Allocation allocationOf(
      FreeRanges.Range range, long size, Function<Backing, Backing> wrap) {
    long deviceAddress;
    synchronized (this) {
      deviceAddress = Objects.requireNonNull(regions.get(range.region())).deviceAddress;
    }
    Backing backing =
        allocation -> {
          withdraw(allocation);
          List<Point> users = allocation.log().conflicts(true);
          synchronized (this) {
            returning.put(range, users);
          }
          if (users.stream().allMatch(point -> point.timeline().context().equals(context))) {
            // No thread need watch: a later allocation polls, and the teardown waits for these
            // streams.
            Point.whenAll(users, false, () -> give(range));
          } else {
            allocation.afterUse(() -> give(range));
          }
        };
    return new Allocation(
        context,
        deviceAddress + range.start() - range.region(),
        range.start(),
        size,
        wrap.apply(backing));
  }

  private FreeRanges.@Nullable Range grow(long size, long alignment) {
    long needed = roundUp(size + Math.max(0, alignment - PAGE), PAGE);
    unpinLater(takeOutgrownRegions(needed));
    long regionSize = reserve(needed);
    if (regionSize == 0) {
      unpinLater(takeIdleRegions());
      regionSize = reserve(needed);
    }
    return regionSize == 0 ? null : pin(regionSize, size, alignment);
  }

  /** Unpinning waits for the whole device, so it happens elsewhere. */
  private void unpinLater(List<Region> taken) {
    taken.forEach(
        region -> context.idleMoments().releaseInNext(context, () -> unpin(region.start)));
  }

  private synchronized long reserve(long needed) {
    long wanted = Math.max(LEAST_REGION, roundUp(needed, HUGE_PAGE));
    long room = (limitFor(reserved + wanted) - reserved) / PAGE * PAGE;
    long size = needed > room ? 0 : Math.min(room, wanted);
    reserved += size;
    return size;
  }

  private synchronized void unreserve(long size) {
    reserved -= size;
  }

  private FreeRanges.@Nullable Range pin(long regionSize, long size, long alignment) {
    Runnable unreserve = () -> unreserve(regionSize);
    long start = Cleanup.orUndo(() -> context.getLong(d -> d.hostAlloc(regionSize)), unreserve);
    long deviceAddress =
        Cleanup.orUndo(
            () -> context.getLong(d -> d.hostDeviceAddress(start)),
            () -> Cleanup.all(unreserve, () -> unpin(start)));
    synchronized (this) {
      regions.put(start, new Region(start, regionSize, deviceAddress));
      free.give(new FreeRanges.Range(start, start, regionSize));
      return free.take(size, alignment);
    }
  }

  /**
   * The idle regions that a new and larger one replaces. As regions only ever give way to larger
   * ones, sizes that recur soon find all that they need.
   */
  private synchronized List<Region> takeOutgrownRegions(long needed) {
    List<Region> smaller = idleRegions().stream().filter(region -> region.size < needed).toList();
    long excess = smaller.stream().mapToLong(Region::size).sum() - OUTGROWN_BYTES_KEPT;
    List<Region> taken = new ArrayList<>();
    for (long left = Math.min(needed, excess); left > 0; left -= taken.getLast().size) {
      taken.add(smaller.get(taken.size()));
    }
    taken.forEach(this::forget);
    return taken;
  }

  private synchronized List<Region> takeIdleRegions() {
    List<Region> idle = idleRegions();
    idle.forEach(this::forget);
    return idle;
  }

  /** The largest first. */
  private synchronized List<Region> idleRegions() {
    return regions.values().stream()
        .filter(region -> free.contains(region.whole()))
        .sorted(Comparator.comparingLong(Region::size).reversed())
        .toList();
  }

  private synchronized void forget(Region idle) {
    free.remove(idle.whole());
    regions.remove(idle.start);
    reserved -= idle.size;
  }

  private void unpin(long region) {
    context.free(d -> d.hostFree(region));
  }

  /** Unpins the regions that nothing uses: now, or in the background if a user's work runs. */
  public void trim() {
    collectReturns();
    List<Region> idle = takeIdleRegions();
    if (!idle.isEmpty()) {
      context.idleMoments().releaseNowIfIdle(context, () -> unpinAll(idle));
    }
  }

  /** For the context's teardown. */
  public void destroy() {
    unpinAll(takeIdleRegions());
  }

  private void unpinAll(List<Region> taken) {
    Cleanup.each(taken, region -> unpin(region.start));
  }

  /** Lets {@link #find} see a pinned allocation until {@link #withdraw} is called. */
  public void publish(Allocation allocation) {
    published.put(allocation.hostAddress(), allocation);
  }

  public void withdraw(Allocation allocation) {
    published.remove(allocation.hostAddress(), allocation);
  }

  /** The published allocation that holds all of {@code memory}; the caller releases it. */
  public @Nullable Allocation find(MemorySegment memory) {
    Map.Entry<Long, Allocation> entry =
        memory.isNative() ? published.floorEntry(memory.address()) : null;
    if (entry == null) {
      return null;
    }
    Allocation allocation = entry.getValue();
    boolean inside = memory.byteSize() <= allocation.size() - (memory.address() - entry.getKey());
    return inside && allocation.holders().tryRetain() ? allocation : null;
  }

  private static long roundUp(long size, long unit) {
    return Math.ceilDiv(size, unit) * unit;
  }
}
