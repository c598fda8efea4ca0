package dev.longbow.internal.context;

import dev.longbow.GpuException;
import dev.longbow.internal.spi.Background;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.support.Spinning;
import dev.longbow.internal.support.Waits;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The stream-ordered frees that were queued on one stream.
 *
 * <p>The driver counts a free as over only once it is confirmed, that is, once a synchronize has
 * covered it; a query is not enough. Until then it cannot trim that memory. Worse, if the pool is
 * destroyed while another thread's synchronize or stream destruction confirms the free, driver 580
 * deadlocks or crashes. The same goes for an allocation on the stream, even if its memory has since
 * been freed on another. So a pool is destroyed only after {@link #afterConfirming}.
 */
public final class StreamFrees {
  private final Timeline stream;
  private final MarkerWriter writer;
  private final Watcher watcher;
  private final AtomicLong last = new AtomicLong();
  private final CompletableFuture<Boolean> allConfirmed = new CompletableFuture<>();
  private volatile boolean hasAllocated;

  StreamFrees(Timeline stream, MarkerWriter writer, Watcher watcher) {
    this.stream = stream;
    this.writer = writer;
    this.watcher = watcher;
  }

  /** Notes a free that was just queued. */
  public void add() {
    last.accumulateAndGet(writer.upcoming(), Math::max);
  }

  /** Notes an allocation, which has to be confirmed too. */
  public void addAllocation() {
    hasAllocated = true;
  }

  /** The point at which every queued free has happened. */
  public Point last() {
    return new Point(stream, last.get());
  }

  /** Confirms the frees if the stream has no work left. */
  public void confirmIfIdle() {
    if (last.get() == 0) {
      return;
    }
    if (stream.holders().tryRetain()) {
      Cleanup.all(this::synchronizeIfIdle, stream::close);
      return;
    }
    stream.poll();
    if (stream.isReached(Long.MAX_VALUE)) {
      // A background thread is about to confirm them.
      CountDownLatch confirmed = new CountDownLatch(1);
      afterConfirming(confirmed::countDown);
      Waits.await(confirmed, Waits.FOR_FREES);
    }
  }

  private void synchronizeIfIdle() {
    if (stream.isIdle()) {
      stream.context().synchronize(d -> d.streamSynchronize(stream.handle()));
    }
  }

  /**
   * Runs a brief action exactly once, when the allocations and frees are confirmed or the context
   * is dead. Does not wait for running work.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The action handles its own failures.
  public void afterConfirming(Runnable action) {
    if (stream.holders().tryRetain()) {
      Cleanup.all(() -> confirmThen(action, true), stream::close);
    } else {
      allConfirmed.thenRun(action);
    }
  }

  /**
   * For the stream's last holder, who watches for its end. The marker that this pins keeps the
   * stream until it is done.
   */
  void confirmLast() {
    confirmThen(() -> allConfirmed.complete(true), false);
  }

  // Unlike the stream, an event of it cannot get more work to wait for from another thread.
  private void confirmThen(Runnable action, boolean watch) {
    if (last.get() == 0 && !hasAllocated) {
      action.run();
      return;
    }
    boolean idle = stream.isIdle();
    Markers.Marker marker = writer.markPinned();
    if (marker == null) {
      action.run();
      return;
    }
    Runnable confirm = () -> Cleanup.all(() -> watcher.block(marker), action);
    if (idle && completesAtOnce(marker)) {
      confirm.run();
    } else {
      // The watcher does the waiting, or each pool that is closed meanwhile would take a thread.
      stream.whenReached(marker.number, watch, () -> Background.execute(confirm));
    }
  }

  private boolean completesAtOnce(Markers.Marker marker) {
    try {
      return Spinning.briefly(() -> stream.query(marker));
    } catch (GpuException unknown) {
      return false;
    }
  }
}
