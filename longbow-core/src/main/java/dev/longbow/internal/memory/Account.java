package dev.longbow.internal.memory;

import dev.longbow.DeviceBuffer;
import dev.longbow.OutOfMemoryHandler;
import dev.longbow.internal.tracking.Span;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A node in the tree that counts the bytes of open buffers. One lock guards the whole tree. */
public final class Account {
  static final long UNLIMITED = Long.MAX_VALUE;
  private static final int HOLDERS_SHOWN = 8;

  private record Reclaimer(Account account, WeakReference<OutOfMemoryHandler> handler) {}

  /** Those at and above this account, the innermost first. */
  final HeldMemory.Limit[] limits;

  private final @Nullable HeldMemory held;
  private final String name;
  private final long limit;
  private final @Nullable Account parent;
  private final Object lock;
  private final List<Reclaimer> reclaimers;
  private final Set<Account> busyChildren = new LinkedHashSet<>();
  private long used;
  private long peak;

  /** Whether a reservation may have passed the peak. Most do not, and then need no second lock. */
  private volatile boolean mayHavePeaked;

  private volatile boolean closed;
  private volatile @Nullable OutOfMemoryHandler handler;

  Account(String name, long limit, @Nullable Account parent) {
    this.name = name;
    this.limit = limit;
    this.parent = parent;
    lock = parent == null ? new Object() : parent.lock;
    reclaimers = parent == null ? new CopyOnWriteArrayList<>() : parent.reclaimers;
    Stream<HeldMemory.Limit> own =
        limit == UNLIMITED ? Stream.empty() : Stream.of(new HeldMemory.Limit(this));
    limits =
        Stream.concat(own, parent == null ? Stream.empty() : Stream.of(parent.limits))
            .toArray(HeldMemory.Limit[]::new);
    HeldMemory above = parent == null ? null : parent.held;
    held = above == null && isLimited() ? new HeldMemory() : above;
  }

  boolean isLimited() {
    return limits.length > 0;
  }

  /** Only an account under a limit has one. */
  HeldMemory held() {
    return Objects.requireNonNull(held);
  }

  /** The limit that has all the others here within it. Only an account under a limit has one. */
  HeldMemory.Limit outermost() {
    return limits[limits.length - 1];
  }

  String name() {
    return name;
  }

  long limit() {
    return limit;
  }

  long tightestLimit() {
    return parent == null ? limit : Math.min(limit, parent.tightestLimit());
  }

  /** Ends allocation here and below. What is counted stays so until it is released. */
  void close() {
    closed = true;
  }

  void checkOpen() {
    for (Account each = this; each != null; each = each.parent) {
      if (each.closed) {
        throw new IllegalStateException("the " + each.name + " is closed");
      }
    }
  }

  public long used() {
    synchronized (lock) {
      return used;
    }
  }

  public long peak() {
    synchronized (lock) {
      return peak;
    }
  }

  /** The innermost account, here or above, whose open buffers leave no room for so many bytes. */
  @Nullable Account tooFullFor(long size) {
    synchronized (lock) {
      for (HeldMemory.Limit each : limits) {
        if (size > each.account.limit - each.account.used) {
          return each.account;
        }
      }
      return null;
    }
  }

  /** By how much open buffers keep so many bytes from fitting under the outermost limit. */
  long lackOfRoom(long size) {
    Account outermost = outermost().account;
    return size - (outermost.limit - outermost.used());
  }

  /** Counts the bytes here and above, if they fit. */
  boolean reserve(long size) {
    synchronized (lock) {
      boolean fits = tooFullFor(size) == null;
      if (fits) {
        change(size);
      }
      return fits;
    }
  }

  /** Lets a reservation count towards the peaks, now that the driver has honoured it. */
  void confirm() {
    if (mayHavePeaked()) {
      synchronized (lock) {
        for (Account each = this; each != null; each = each.parent) {
          each.peak = Math.max(each.peak, each.used);
          each.mayHavePeaked = false;
        }
      }
    }
  }

  private boolean mayHavePeaked() {
    return mayHavePeaked || (parent != null && parent.mayHavePeaked());
  }

  void release(long size) {
    synchronized (lock) {
      change(-size);
    }
  }

  private void change(long bytes) {
    for (Account each = this; each != null; each = each.parent) {
      boolean wasIdle = each.used == 0;
      each.used += bytes;
      if (each.used > each.peak) {
        each.mayHavePeaked = true;
      }
      if (each.parent != null && wasIdle) {
        each.parent.busyChildren.add(each);
      }
      if (each.parent != null && each.used == 0) {
        each.parent.busyChildren.remove(each);
      }
    }
  }

  void setHandler(@Nullable OutOfMemoryHandler handler) {
    this.handler = handler;
  }

  /**
   * Registers Longbow's own way to free memory counted here. Returns what unregisters it. Only that
   * keeps it alive, so that the collector can still find a reader that was dropped unclosed.
   */
  Runnable addReclaimer(OutOfMemoryHandler reclaim) {
    reclaimers.removeIf(dropped -> dropped.handler.refersTo(null));
    Reclaimer reclaimer = new Reclaimer(this, new WeakReference<>(reclaim));
    reclaimers.add(reclaimer);
    return () -> {
      try {
        reclaimers.remove(reclaimer);
      } finally {
        Reference.reachabilityFence(reclaim);
      }
    };
  }

  /** Asks the read-ahead under this account for memory. */
  boolean reclaim(long size) {
    for (Reclaimer reclaimer : reclaimers) {
      OutOfMemoryHandler reclaim = reclaimer.handler.get();
      if (reclaim != null && reclaimer.account.isWithin(this) && reclaim.tryToFree(size)) {
        return true;
      }
    }
    return false;
  }

  /** Asks the handlers from here upwards. */
  boolean askHandlers(long size) {
    for (Account each = this; each != null; each = each.parent) {
      OutOfMemoryHandler next = each.handler;
      if (next != null && next.tryToFree(size)) {
        return true;
      }
    }
    return false;
  }

  /** Whether a buffer's allocation is counted here or below. */
  boolean counts(DeviceBuffer buffer) {
    return Span.of(buffer).allocation().account() instanceof Account its && its.isWithin(this);
  }

  boolean isWithin(Account ancestor) {
    return equals(ancestor) || (parent != null && parent.isWithin(ancestor));
  }

  /** Says who holds what, the largest first. */
  public String holdings() {
    synchronized (lock) {
      String below =
          busyChildren.stream()
              .sorted(Comparator.comparingLong(child -> -child.used))
              .limit(HOLDERS_SHOWN)
              .map(Account::holdings)
              .collect(Collectors.joining(", "));
      if (busyChildren.size() > HOLDERS_SHOWN) {
        below += ", and " + (busyChildren.size() - HOLDERS_SHOWN) + " more";
      }
      return name + " holds " + used + " bytes" + (below.isEmpty() ? "" : " (" + below + ")");
    }
  }
}
