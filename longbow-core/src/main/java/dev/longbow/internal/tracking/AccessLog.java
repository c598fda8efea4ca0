package dev.longbow.internal.tracking;

import dev.longbow.internal.context.Point;
import dev.longbow.internal.context.Timeline;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** For each stream that has used an allocation: its last write, and its last use of any kind. */
public final class AccessLog {
  private static final class Use {
    final Timeline timeline;
    long lastWrite;
    long lastUse;
    int writeLeases;
    int leases;

    Use(Timeline timeline) {
      this.timeline = timeline;
    }

    boolean isOver() {
      return leases == 0 && timeline.isReached(lastUse);
    }
  }

  private final List<Use> uses = new ArrayList<>(2);

  public synchronized void add(Point point, boolean write) {
    addUnshared(point, write);
  }

  /** Without the lock, for a log that no other thread has seen yet. */
  void addUnshared(Point point, boolean write) {
    Use use = useOn(point.timeline());
    use.lastUse = Math.max(use.lastUse, point.number());
    if (write) {
      use.lastWrite = Math.max(use.lastWrite, point.number());
    }
  }

  /** While a lease is open, whatever is queued on its stream may touch the memory. */
  synchronized void changeLeases(Timeline timeline, boolean write, int change) {
    Use use = useOn(timeline);
    use.leases += change;
    use.writeLeases += write ? change : 0;
  }

  /** The unfinished work that a new write, or a new read, has to wait for. */
  public synchronized List<Point> conflicts(boolean write) {
    List<Point> points = new ArrayList<>(uses.size());
    for (Use use : uses) {
      Point point =
          (write ? use.leases : use.writeLeases) > 0
              ? use.timeline.now()
              : new Point(use.timeline, write ? use.lastUse : use.lastWrite);
      if (!point.isReached()) {
        points.add(point);
      }
    }
    return points;
  }

  /** The stream of all the uses that may be unfinished, if there is just one. */
  public synchronized @Nullable Timeline onlyStream() {
    return uses.size() == 1 ? uses.getFirst().timeline : null;
  }

  /** The point after a stream's last use. */
  public synchronized Point lastUseOn(Timeline timeline) {
    return new Point(timeline, useOn(timeline).lastUse);
  }

  /** Throws if a writer's context has died, since its write counts as over but may not be whole. */
  synchronized void checkWritersAlive() {
    for (Use use : uses) {
      if (use.lastWrite > 0) {
        use.timeline.context().checkAlive();
      }
    }
  }

  private Use useOn(Timeline timeline) {
    for (Use use : uses) {
      if (use.timeline.equals(timeline)) {
        return use;
      }
    }
    uses.removeIf(Use::isOver);
    Use use = new Use(timeline);
    uses.add(use);
    return use;
  }
}
