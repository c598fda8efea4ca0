package dev.longbow.sim.internal;

import dev.longbow.sim.internal.ptx.memory.KernelFault;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs queued work as late as it can, on whichever thread asks for its result. The methods that run
 * work are called without the monitor, and the others with it.
 */
final class Scheduler {
  private static final int MOST_QUEUED_OPERATIONS = 2048;
  private static final long MOST_QUEUED_FREE_BYTES = 64 << 20;
  private static final long HOLD_POLL_MILLIS = 1;

  private final Object monitor;
  private final Set<SimStream> busy = new LinkedHashSet<>();
  private int queuedOperations;
  private long queuedFreeBytes;
  private volatile boolean backlogged;

  /** Whether the calls that wait for a whole device hold up all others. */
  volatile boolean stalls;

  /** The device of each call that does so now. */
  private final List<Integer> stalled = new ArrayList<>();

  Scheduler(Object monitor) {
    this.monitor = monitor;
  }

  Point submit(SimStream stream, Operation operation) {
    stream.queue.add(operation);
    stream.context().unseenStreams.add(stream);
    busy.add(stream);
    count(operation, 1);
    return stream.tail();
  }

  /** Checks work against the history of its memory, and queues it. */
  Point submit(SimStream stream, String name, List<Touch> touches, Operation.Body body) {
    touches.forEach(touch -> touch.region().history.check(stream, name, touch));
    Point point = submit(stream, new Operation.Work(touches, body));
    touches.forEach(touch -> touch.region().history.add(point, name, touch));
    return point;
  }

  void submitWait(SimStream stream, Point point) {
    if (!stream.follows(point.stream(), point.count())) {
      stream.orderAfter(point);
      submit(stream, new Operation.Wait(point));
    }
  }

  /** Waits, letting go of the monitor meanwhile, until no thread is running work on a region. */
  void awaitUntouched(Region region) {
    boolean interrupted = false;
    while (busy.stream().anyMatch(stream -> isTouching(stream, region))) {
      interrupted |= pause(0);
    }
    restore(interrupted);
  }

  /** Runs work up to a point. Like the driver, it ignores interrupts. */
  void finish(Point point) {
    advance(point, true);
  }

  /** Runs work towards a point, as far as that takes no waiting. */
  void approach(Point point) {
    advance(point, false);
  }

  /** Runs the work on a device that is queued now, as the driver's slow calls do. */
  void drain(int device) {
    stall(device);
    tails().stream().filter(tail -> tail.stream().context().device == device).forEach(this::finish);
  }

  /**
   * If the driver stalls, waits for what holds a device back now, and keeps others out meanwhile.
   */
  void stall(int device) {
    if (!stalls) {
      return;
    }
    synchronized (monitor) {
      List<Operation> queued =
          busy.stream()
              .filter(stream -> stream.context().device == device)
              .filter(stream -> stream.context().death == null)
              .flatMap(stream -> stream.queue.stream())
              .filter(
                  each -> each instanceof Operation.Hold hold && hold.releasable().getAsBoolean())
              .toList();
      boolean interrupted = false;
      stalled.add(device);
      while (queued.stream().anyMatch(Scheduler::isHeld)) {
        interrupted |= pause(HOLD_POLL_MILLIS);
      }
      stalled.remove(Integer.valueOf(device));
      monitor.notifyAll();
      restore(interrupted);
    }
  }

  /** Waits, letting go of the monitor meanwhile, until no call stalls on a device. */
  void awaitUnstalled(int device) {
    boolean interrupted = false;
    while (stalled.contains(device)) {
      interrupted |= pause(0);
    }
    restore(interrupted);
  }

  private static boolean isHeld(Operation operation) {
    return operation instanceof Operation.Hold hold && !hold.released().getAsBoolean();
  }

  /** Runs whatever can run. */
  void catchUp() {
    tails().forEach(this::approach);
  }

  /** Keeps work that nobody waits for from piling up. */
  void relieve() {
    if (backlogged) {
      catchUp();
    }
  }

  private List<Point> tails() {
    synchronized (monitor) {
      return busy.stream().map(SimStream::tail).toList();
    }
  }

  private void advance(Point point, boolean blocking) {
    for (SimStream claimed; (claimed = claim(point, blocking)) != null; ) {
      Operation.Work work;
      synchronized (monitor) {
        work = (Operation.Work) claimed.queue.element();
      }
      SimContext.Death fault = run(work);
      synchronized (monitor) {
        if (fault != null) {
          claimed.context().kill(fault);
        }
        claimed.running = false;
        retire(claimed);
      }
    }
  }

  /** Finds the stream whose first operation is the next work on the way to a point. */
  private @Nullable SimStream claim(Point point, boolean blocking) {
    boolean interrupted = false;
    synchronized (monitor) {
      try {
        while (!point.isReached()) {
          SimStream stream = holdingUp(point.stream());
          Operation next = stream.queue.element();
          boolean alive = stream.context().death == null;
          boolean held = alive && isHeld(next);
          if (stream.running || held) {
            if (!blocking) {
              return null;
            }
            interrupted |= pause(held ? HOLD_POLL_MILLIS : 0);
          } else if (alive && next instanceof Operation.Work) {
            stream.running = true;
            return stream;
          } else {
            retire(stream);
          }
        }
        return null;
      } finally {
        restore(interrupted);
      }
    }
  }

  private static SimStream holdingUp(SimStream waiting) {
    SimStream stream = waiting;
    while (stream.context().death == null
        && stream.queue.element() instanceof Operation.Wait wait
        && !wait.point().isReached()) {
      stream = wait.point().stream();
    }
    return stream;
  }

  private static SimContext.@Nullable Death run(Operation.Work work) {
    try {
      work.body().run();
      return null;
    } catch (KernelFault e) {
      return new SimContext.Death(
          Status.valueOf(e.kind.name()).code, String.valueOf(e.getMessage()), e);
    } catch (IndexOutOfBoundsException e) {
      return new SimContext.Death(Status.ILLEGAL_ADDRESS.code, "device code threw " + e, e);
    } catch (Throwable e) {
      return new SimContext.Death(Status.LAUNCH_FAILED.code, "device code threw " + e, e);
    }
  }

  private void retire(SimStream stream) {
    Operation operation = stream.queue.remove();
    stream.finished++;
    count(operation, -1);
    if (stream.queue.isEmpty()) {
      busy.remove(stream);
    }
    if (operation instanceof Operation.Free free) {
      free.bookkeeping().run();
    }
    monitor.notifyAll();
  }

  private void count(Operation operation, int sign) {
    queuedOperations += sign;
    if (operation instanceof Operation.Free free) {
      queuedFreeBytes += sign * free.bytes();
    }
    backlogged =
        queuedOperations > MOST_QUEUED_OPERATIONS || queuedFreeBytes > MOST_QUEUED_FREE_BYTES;
  }

  private static boolean isTouching(SimStream stream, Region region) {
    return stream.running
        && stream.queue.element() instanceof Operation.Work work
        && work.touches().stream().anyMatch(touch -> touch.region().equals(region));
  }

  /** Returns whether the thread was interrupted. */
  @SuppressWarnings("WaitNotInLoop") // Its callers loop.
  private boolean pause(long millis) {
    try {
      monitor.wait(millis);
      return false;
    } catch (InterruptedException e) {
      return true;
    }
  }

  private static void restore(boolean interrupted) {
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
