package dev.longbow.internal.memory;

import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.Point;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.spi.Background;
import dev.longbow.internal.support.Spinning;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * Holds the limits of a budget and those below it to the memory that is really taken: a buffer
 * counts from its allocation until its bytes can serve another. That is at once for the stream that
 * frees them, and for other streams when the GPU has got there.
 *
 * <p>The driver is asked about frees only when an allocation does not fit, and never under the
 * lock.
 */
final class HeldMemory {
  private static final int LEAST_SWEEP = 64;

  /** One account's limit. The lock of its {@link HeldMemory} guards the private counts. */
  static final class Limit {
    final Account account;

    /** What {@link RecentFrees} has of this account, under its own lock. */
    long kept;

    private long held;

    /** Kept free for the allocations that have waited too long. */
    private long promised;

    Limit(Account account) {
      this.account = account;
    }

    private long room() {
      return account.limit() - held;
    }
  }

  /** Bytes that come back at a point, as far as their stream has not allocated them again. */
  private static final class Free {
    final Account account;
    final Point point;
    long bytes;
    boolean watched;

    Free(Account account, Point point, long bytes) {
      this.account = account;
      this.point = point;
      this.bytes = bytes;
    }
  }

  /**
   * What an allocation asks for.
   *
   * @param headroom the bytes that it has to leave free under the outermost limit
   */
  record Request(Account account, long size, long headroom) {
    /** Whether open buffers alone leave no room. */
    boolean isHopeless() {
      return account.tooFullFor(size) != null || account.lackOfRoom(size + headroom) > 0;
    }
  }

  private final Map<Timeline, List<Free>> byStream = new HashMap<>();
  private int untilSweep = LEAST_SWEEP;
  private int waiters;

  /** All the bytes admitted so far that were not their own stream's frees. */
  private long granted;

  /** Exists only while somebody waits. */
  private @Nullable CountDownLatch changed;

  /**
   * Counts an allocation, in its account too, once it fits. Blocks, interruptibly and without a
   * time limit, for pending frees. Returns false if open buffers alone leave no room.
   *
   * @param stream the one in whose order it is made, if that is known
   * @param patience the nanoseconds after which the wait is logged, or 0 not to wait at all
   */
  boolean admit(Request request, @Nullable Timeline stream, Context context, long patience) {
    if (tryAdmit(request, stream, null)) {
      return true;
    }
    if (request.isHopeless()) {
      return false;
    }
    return Spinning.forAMoment(() -> {
      latestFrees().forEach(Point::poll);
      sweep();
      return tryAdmit(request, stream, null);
    })
        || (patience > 0 && new Waiter(request, patience).await(stream, context));
  }

  synchronized long heldUnder(Limit limit) {
    return limit.held;
  }

  private synchronized boolean tryAdmit(
      Request request, @Nullable Timeline stream, @Nullable Waiter waiter) {
    Account account = request.account;
    long size = request.size;
    boolean hasPromise = waiter != null && waiter.hasPromise;
    List<Free> own = stream == null ? List.of() : byStream.getOrDefault(stream, List.of());
    for (Limit limit : account.limits) {
      long keptFree =
          (hasPromise ? 0 : limit.promised)
              + (limit.equals(account.outermost()) ? request.headroom : 0);
      long missing = Math.min(size, size - limit.room() + keptFree);
      // Once the JVM shuts down, deferred frees never happen.
      if (missing > 0 && !amountTo(missing, own, limit) && !Background.isExiting()) {
        return false;
      }
    }
    if (!account.reserve(size)) {
      return false;
    }
    // The driver may reuse any of the frees, so the latest must stay counted. But a busy stream
    // would then keep all its frees young, and none would ever come back to a waiter.
    List<Free> inOrder = waiters > (waiter == null ? 0 : 1) ? own.reversed() : own;
    // The innermost first, since its frees make room under every limit.
    long fresh = size;
    for (Limit limit : account.limits) {
      fresh -= reuse(fresh, inOrder, limit);
    }
    granted += fresh;
    change(account, size);
    return true;
  }

  private static boolean amountTo(long bytes, List<Free> frees, Limit under) {
    long missing = bytes;
    for (int i = frees.size() - 1; i >= 0 && missing > 0; i--) {
      missing -= frees.get(i).account.isWithin(under.account) ? frees.get(i).bytes : 0;
    }
    return missing <= 0;
  }

  private long reuse(long most, List<Free> frees, Limit under) {
    long reused = 0;
    Iterator<Free> each = frees.iterator();
    while (reused < most && each.hasNext()) {
      Free free = each.next();
      if (free.account.isWithin(under.account)) {
        boolean over = free.point.isReached();
        long bytes = over ? free.bytes : Math.min(free.bytes, most - reused);
        reused += over ? 0 : bytes;
        free.bytes -= bytes;
        change(free.account, -bytes);
        if (free.bytes == 0) {
          each.remove();
        }
      }
    }
    return reused;
  }

  /** Stops counting admitted bytes at a point, or now if that is null. */
  synchronized void release(Account account, long size, @Nullable Point point) {
    if (point == null) {
      change(account, -size);
      return;
    }
    List<Free> frees = byStream.computeIfAbsent(point.timeline(), _ -> new ArrayList<>());
    Free last = frees.isEmpty() ? null : frees.getLast();
    if (last != null && last.account.equals(account) && last.point.equals(point)) {
      last.bytes += size;
    } else {
      frees.add(new Free(account, point, size));
    }
    if (--untilSweep == 0) {
      sweep();
    }
    wake();
  }

  private void change(Account account, long bytes) {
    for (Limit limit : account.limits) {
      limit.held += bytes;
    }
    if (bytes < 0) {
      wake();
    }
  }

  /** Drops the frees that are known to have happened. */
  private synchronized void sweep() {
    untilSweep = LEAST_SWEEP;
    for (List<Free> frees : byStream.values()) {
      frees.removeIf(free -> {
        boolean over = free.point.isReached();
        if (over) {
          change(free.account, -free.bytes);
        }
        return over;
      });
      untilSweep += frees.size();
    }
    byStream.values().removeIf(List::isEmpty);
  }

  private synchronized List<Point> latestFrees() {
    List<Point> latest = new ArrayList<>();
    byStream.forEach((stream, frees) ->
        frees.stream()
            .mapToLong(free -> free.point.number())
            .max()
            .ifPresent(number -> latest.add(new Point(stream, number))));
    return latest;
  }

  private synchronized void wake() {
    if (changed != null) {
      changed.countDown();
      changed = null;
    }
  }

  /** The limit, at or above an account, that has the least room. */
  private synchronized Limit fullest(Account account) {
    Limit fullest = account.limits[0];
    for (Limit limit : account.limits) {
      fullest = limit.room() < fullest.room() ? limit : fullest;
    }
    return fullest;
  }

  /**
   * One blocked allocation. Its account does not count it yet, or a few waiters would make the next
   * fail with no buffer open. Others that fit pass it at first, so that they do not wait for its
   * kernel too. If they take too much, or it has waited long, it gets a promise of the room. After
   * a long wait it does without headroom, since the kernel may be waiting for its thread.
   */
  private final class Waiter {
    private final Request request;
    private final long patience;
    private final long start = System.nanoTime();
    private final long grantedBefore;
    private boolean hasPromise;

    Waiter(Request request, long patience) {
      this.request = request;
      this.patience = patience;
      synchronized (HeldMemory.this) {
        grantedBefore = granted;
        waiters++;
      }
    }

    boolean await(@Nullable Timeline stream, Context context) {
      boolean warned = false;
      try {
        while (true) {
          long waited = System.nanoTime() - start;
          CountDownLatch next;
          List<Point> unwatched;
          synchronized (HeldMemory.this) {
            sweep();
            boolean isLate = waited >= patience / 2;
            if (!hasPromise && (granted - grantedBefore >= request.size || isLate)) {
              hasPromise = true;
              promise(request.size);
            }
            Request asked = isLate ? new Request(request.account, request.size, 0) : request;
            if (asked.isHopeless()) {
              return false;
            }
            if (tryAdmit(asked, stream, this)) {
              return true;
            }
            next = changed == null ? new CountDownLatch(1) : changed;
            changed = next;
            unwatched = takeUnwatched();
          }
          unwatched.forEach(point -> point.whenReached(HeldMemory.this::wake));
          if (!warned && waited >= patience) {
            warned = true;
            warn();
          }
          // Nothing opens the latch when time passes or the JVM begins to shut down.
          context.await(next, patience / 10);
          context.checkAlive();
        }
      } finally {
        synchronized (HeldMemory.this) {
          waiters--;
          if (hasPromise) {
            promise(-request.size);
          }
        }
      }
    }

    private void warn() {
      Account full = fullest(request.account).account;
      Background.warn(
          ("an allocation of %d bytes from %s is still waiting: closed buffers count against the %d"
                  + " bytes of %s until the work that is queued on the GPU has finished with them."
                  + " If that work waits for this thread, raise the limit")
              .formatted(request.size, request.account.name(), full.limit(), full.name()),
          null);
    }

    private void promise(long bytes) {
      for (Limit limit : request.account.limits) {
        limit.promised += bytes;
      }
      wake();
    }

    private List<Point> takeUnwatched() {
      List<Point> points = new ArrayList<>();
      for (List<Free> frees : byStream.values()) {
        for (Free free : frees) {
          if (!free.watched) {
            free.watched = true;
            points.add(free.point);
          }
        }
      }
      return points;
    }
  }
}
