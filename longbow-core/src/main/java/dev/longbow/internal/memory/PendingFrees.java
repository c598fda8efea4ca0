package dev.longbow.internal.memory;

import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.Point;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.spi.Background;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.support.Waits;
import dev.longbow.internal.tracking.Allocation;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Memory that is closed but that the GPU still uses, for an allocation to wait for before it fails.
 */
public final class PendingFrees {
  private final Context context;
  private final Set<CompletableFuture<Boolean>> deferred = ConcurrentHashMap.newKeySet();
  private final Set<CompletableFuture<Boolean>> endingPools = ConcurrentHashMap.newKeySet();
  private final Set<PoolFree> poolFrees = ConcurrentHashMap.newKeySet();

  /** Whoever comes first makes it, and the other waits for that. */
  private final class PoolFree implements Runnable {
    private final Allocation allocation;
    private final Runnable free;

    PoolFree(Allocation allocation, Runnable free) {
      this.allocation = allocation;
      this.free = free;
    }

    boolean isDue() {
      return allocation.log().conflicts(true).stream().allMatch(Point::poll);
    }

    @Override
    public synchronized void run() {
      if (poolFrees.contains(this)) {
        Cleanup.all(free, () -> poolFrees.remove(this));
      }
    }
  }

  PendingFrees(Context context) {
    this.context = context;
  }

  /** Runs a pool's free on a background thread once the allocation's users have finished. */
  void later(Allocation allocation, Runnable free) {
    var poolFree = new PoolFree(allocation, tracked(deferred, allocation.freeLater(free)));
    poolFrees.add(poolFree);
    allocation.afterUse(poolFree);
  }

  /** Whether any free from {@link #later} has yet to reach the driver. */
  public boolean isBehind() {
    return !poolFrees.isEmpty();
  }

  /** Makes those of them here whose users have finished. The caller holds the context. */
  public void catchUp() {
    Cleanup.each(poolFrees.stream().filter(PoolFree::isDue).toList(), PoolFree::run);
  }

  /** Like {@link #later}, for a free that waits for the whole device. */
  public void laterInTurn(Allocation allocation, Runnable free) {
    allocation.whenIdleAfterUse(tracked(deferred, allocation.freeLater(free)));
  }

  /**
   * Runs a pool's destruction once the streams have confirmed its work: here if they do so at once,
   * else on a background thread.
   */
  void afterConfirming(List<Timeline> streams, Runnable destroy) {
    context.retain();
    Runnable end = tracked(endingPools, () -> Cleanup.all(destroy, context::release));
    AtomicInteger left = new AtomicInteger(streams.size() + 1);
    Runnable countDown =
        () -> {
          if (left.decrementAndGet() == 0) {
            Background.cleanUp(end);
          }
        };
    Cleanup.all(
        () -> Cleanup.each(streams, stream -> stream.frees().afterConfirming(countDown)),
        () -> {
          if (left.decrementAndGet() == 0) {
            end.run();
          }
        });
  }

  @SuppressWarnings("UndefinedEquals") // Identity is what is meant.
  private static Runnable tracked(Set<CompletableFuture<Boolean>> among, Runnable free) {
    var done = new CompletableFuture<Boolean>();
    among.add(done);
    return () -> {
      try {
        free.run();
      } finally {
        among.remove(done);
        done.complete(true);
      }
    };
  }

  /** The frees that are pending now, to be waited for within so many nanoseconds. */
  Snapshot snapshot(long nanos) {
    return new Snapshot(System.nanoTime() + nanos);
  }

  /** Leaves out later frees, or other threads could keep a hopeless allocation waiting. */
  final class Snapshot {
    /**
     * A deferred free may end as one in a stream. It can also be the last holder of a pool, and
     * that pool's end the last of the one it wraps.
     */
    private static final int FOLLOW_UPS = 2;

    private final long deadline;
    private final Semaphore finished = new Semaphore(0);
    private int unfinished;
    private int followUps;
    private boolean timedOut;

    private Snapshot(long deadline) {
      this.deadline = deadline;
      deferred.forEach(this::include);
      includeQueued();
    }

    private void includeQueued() {
      endingPools.forEach(this::include);
      for (Timeline stream : context.timelines()) {
        Point last = stream.frees().last();
        if (!last.isReached() && (followUps == 0 || !stream.isUsers())) {
          unfinished++;
          last.whenReached(finished::release);
        }
      }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Neither can fail.
    private void include(CompletableFuture<Boolean> free) {
      unfinished++;
      free.thenRun(finished::release);
    }

    /** Blocks, interruptibly, for any of them. False if none is left, or the time is over. */
    boolean awaitNext() {
      while (unfinished == 0 && followUps++ < FOLLOW_UPS) {
        includeQueued();
      }
      if (unfinished == 0) {
        return false;
      }
      timedOut = !Waits.acquire(finished, 1, deadline - System.nanoTime());
      unfinished -= timedOut ? 0 : 1 + finished.drainPermits();
      return !timedOut;
    }

    boolean hasTimedOut() {
      return timedOut;
    }
  }
}
