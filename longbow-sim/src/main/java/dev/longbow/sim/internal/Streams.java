package dev.longbow.sim.internal;

import java.util.List;
import java.util.function.Supplier;

/** Creating streams, and the host's waits for them. */
final class Streams {
  private static final int HIGHEST_PRIORITY = -5;

  private final Machine machine;
  private final Pools pools;

  Streams(Machine machine, Pools pools) {
    this.machine = machine;
    this.pools = pools;
  }

  long create(int priority, boolean blocking) {
    SimStream stream = new SimStream(machine.current(), Math.clamp(priority, HIGHEST_PRIORITY, 0));
    stream.blocking = blocking;
    return machine.add(stream.handle, stream);
  }

  void destroy(long handle) {
    machine.resources.remove(machine.owned(machine.find(SimStream.class, handle)).handle);
  }

  /** Only every other query runs the work, so that "not yet" is an answer that callers meet. */
  boolean query(Call call, Supplier<Point> target) {
    Point point = machine.get(call, target);
    if (machine.translating(call, () -> !point.isReached() && ++point.stream().polls % 2 == 0)) {
      machine.scheduler.approach(point);
    }
    return machine.translating(call, () -> observe(call, point));
  }

  void synchronize(Call call, Supplier<List<Point>> targets) {
    List<Point> points = machine.get(call, targets);
    points.forEach(machine.scheduler::finish);
    synchronized (machine) {
      points.forEach(point -> observe(call, point));
      SimContext current = machine.contextStack().element();
      pools.afterSynchronize(
          current.device,
          work ->
              call == Call.CONTEXT_SYNCHRONIZE
                  ? work.stream().context().equals(current) && work.isReached()
                  : points.stream().anyMatch(point -> point.covers(work)));
    }
  }

  private static boolean observe(Call call, Point point) {
    if (point.isReached()) {
      point.observe();
    }
    point.stream().context().requireAlive(call);
    return point.isReached();
  }
}
