package dev.longbow.internal.context;

import dev.longbow.GpuException;
import dev.longbow.internal.context.CuStream.Origin;
import dev.longbow.internal.spi.Background;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.RefCount;
import dev.longbow.internal.spi.Services.Hold;
import dev.longbow.internal.support.Spinning;
import dev.longbow.internal.support.Waits;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A stream whose work is numbered. Memory remembers its users as {@link Point}s, and the timeline
 * finds, or records late, an event that covers a point when somebody has to wait for it.
 *
 * <p>Whoever queues work must hold the timeline. Points stay valid after the last holder has gone.
 */
public final class Timeline implements Hold {
  private static final long BRIEF_COPY = 2 << 20;
  private static final int POLL_ABOVE = 32;

  private final Context context;
  private final CuStream stream;
  private final RefCount holders = new RefCount();
  private final Markers markers;
  private final Watcher watcher;
  private final StreamFrees frees;
  private final MarkerWriter writer;
  private volatile long lastAllocation;
  private volatile boolean mayStall;
  private final AtomicInteger leases = new AtomicInteger();
  private final RecentWaits awaited = new RecentWaits();

  private Timeline(Context context, CuStream stream) {
    this.context = context;
    this.stream = stream;
    markers = new Markers(context);
    watcher = new Watcher(context, markers);
    writer = new MarkerWriter(context, stream.handle(), markers);
    frees = new StreamFrees(this, writer, watcher);
  }

  /** A new stream for Longbow's own work. Unless it is released, the context's teardown ends it. */
  public static Timeline internal(Context context) {
    return of(context, CuStream.create(context, 0, Origin.INTERNAL));
  }

  /**
   * Any but an internal stream may stall on a user's behalf, and holds the context until it has
   * ended.
   */
  public static Timeline of(Context context, CuStream stream) {
    if (stream.origin() != Origin.INTERNAL) {
      context.retain();
    }
    var timeline = new Timeline(context, stream);
    context.timelines().add(timeline);
    return timeline;
  }

  public Context context() {
    return context;
  }

  public boolean isUsers() {
    return stream.origin() != Origin.INTERNAL && stream.origin() != Origin.WORK;
  }

  public long handle() {
    return stream.handle();
  }

  public RefCount holders() {
    return holders;
  }

  /** The point after all work queued so far. No event is recorded for it until one is needed. */
  public Point now() {
    return new Point(this, writer.upcoming());
  }

  /** The newest point that has an event. */
  public Point lastMark() {
    return new Point(this, writer.recorded());
  }

  /** Like {@link #now()}, for a stream-ordered allocation or counted free that was just queued. */
  public Point allocated() {
    Point point = now();
    lastAllocation = point.number();
    return point;
  }

  public StreamFrees frees() {
    return frees;
  }

  /**
   * Called before work of unknown length, so that using fresh memory elsewhere need not wait for
   * it.
   */
  public void markAllocations() {
    cover(lastAllocation);
  }

  /** Records an event after all work queued so far. */
  public Point mark() {
    return markAfterCopies(Long.MAX_VALUE);
  }

  /**
   * Notes that the stream may stand still for long, so that whoever waits for the next mark sleeps.
   */
  void mayStall() {
    mayStall = true;
  }

  /** While a lease is open, foreign code may queue anything at any time. */
  public void changeLeases(int change) {
    leases.addAndGet(change);
  }

  boolean isLeased() {
    return leases.get() > 0;
  }

  /** Like {@link #mark()}, when the caller has queued nothing but copies of this many bytes. */
  public Point markAfterCopies(long bytes) {
    boolean sleeping = bytes >= BRIEF_COPY || mayStall || stream.stallsUnseen() || isLeased();
    if (sleeping) {
      mayStall = false;
    }
    long number = writer.mark(sleeping);
    if (markers.inFlight() > POLL_ABOVE) {
      poll();
    }
    return new Point(this, number);
  }

  void cover(long number) {
    if (number > writer.recorded() && !isReached(number)) {
      mark();
    }
  }

  public boolean isReached(long number) {
    return number <= markers.reached();
  }

  /**
   * Learns, without blocking, how far the GPU has come. A failure shows in the next call that
   * works.
   */
  public void poll() {
    for (Markers.Marker oldest; (oldest = markers.pinOldest()) != null; ) {
      try {
        if (!query(oldest)) {
          return;
        }
      } catch (GpuException e) {
        if (context.isAlive()) {
          Background.warn("could not query an event", e);
        }
        return;
      } finally {
        markers.unpin(oldest);
      }
    }
  }

  boolean query(Markers.Marker marker) {
    boolean done = context.test(d -> d.eventQuery(marker.event.handle()));
    if (done) {
      markers.reach(marker.number);
    }
    return done;
  }

  /** Whether work queued here from now on is certain to come after {@code point}. */
  public boolean follows(Point point) {
    return point.timeline().equals(this) || point.isReached() || awaited.covers(point);
  }

  /** Makes later work wait for a point of any stream, without blocking the host. */
  public void waitFor(Point point) {
    if (follows(point)) {
      return;
    }
    Timeline other = point.timeline();
    other.cover(point.number());
    Markers.Marker marker = other.markers.pin(point.number());
    if (marker != null) {
      mayStall();
      try {
        context.run(d -> d.streamWaitEvent(handle(), marker.event.handle()));
      } finally {
        other.markers.unpin(marker);
      }
      awaited.add(new Point(other, marker.number));
    }
  }

  /** Blocks, interruptibly, until all work queued so far has finished, foreign work included. */
  public void synchronize() {
    long number = writer.issue();
    if (Spinning.briefly(() -> context.test(d -> d.streamQuery(handle())))) {
      markers.reach(number);
    } else {
      await(number, Waits.FOREVER);
    }
  }

  /** Blocks, interruptibly. Returns false if the time ran out. */
  public boolean await(long number, long nanos) {
    cover(number);
    boolean reached = true;
    Markers.Marker marker = markers.pin(number);
    if (marker != null) {
      try {
        reached = Spinning.patiently(() -> query(marker));
      } finally {
        markers.unpin(marker);
      }
    }
    reached = reached || context.await(latch(number), nanos);
    context.checkAlive();
    return reached;
  }

  /** Blocks until the point is reached or the context is dead. */
  void awaitUninterruptibly(long number) {
    if (Thread.currentThread().isVirtual()) {
      Waits.awaitUninterruptibly(latch(number));
      return;
    }
    cover(number);
    Markers.Marker marker = markers.pin(number);
    if (marker != null) {
      watcher.block(marker);
    }
  }

  private CountDownLatch latch(long number) {
    CountDownLatch latch = new CountDownLatch(1);
    whenReached(number, true, latch::countDown);
    return latch;
  }

  /**
   * Runs an action exactly once, when the point is reached or the context is dead. It runs on
   * whichever thread finds out, so it must be brief and must not call user code.
   *
   * @param watch whether to spend a thread on finding out promptly
   */
  void whenReached(long number, boolean watch, Runnable action) {
    cover(number);
    if (!markers.defer(number, action)) {
      action.run();
    } else if (watch) {
      watcher.watch(number);
    }
  }

  /**
   * Drops a holder. After the last, the stream is given up once its work has finished and its
   * allocations and frees are confirmed. The driver would otherwise confirm them on a thread of its
   * own, at any time.
   */
  @Override
  public void close() {
    if (!holders.release()) {
      return;
    }
    if (stream.origin() == Origin.INTERNAL) {
      context.retain();
    }
    // Streams that each waited for the one before would otherwise keep all of them reachable.
    awaited.clear();
    try {
      Cleanup.all(frees::confirmLast, () -> writer.end(this::isIdle));
    } finally {
      if (markers.deferUntilUnused(() -> Background.cleanUp(this::finish))) {
        watcher.watch(Long.MAX_VALUE);
      } else {
        finish();
      }
    }
  }

  boolean isIdle() {
    try {
      return context.test(d -> d.streamQuery(handle()));
    } catch (GpuException unknown) {
      return !context.isAlive();
    }
  }

  /** Whether foreign code is capturing a graph here, which a query or an event would spoil. */
  public boolean isCapturing() {
    return isUsers() && writer.beforeEnd(() -> context.test(d -> d.streamIsCapturing(handle())));
  }

  private void finish() {
    context.timelines().remove(this);
    Cleanup.all(() -> stream.giveUp(context), context::release);
  }

  /** The context is dead, so nothing will run any more. */
  void abandon() {
    markers.reach(Long.MAX_VALUE);
  }

  /** Ends an internal stream at the context's teardown, when no thread waits for it any more. */
  void shutDown() {
    context.synchronize(d -> d.streamSynchronize(handle()));
    Cleanup.all(this::abandon, () -> stream.giveUp(context));
  }
}
