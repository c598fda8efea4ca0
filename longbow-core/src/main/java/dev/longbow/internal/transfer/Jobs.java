package dev.longbow.internal.transfer;

import dev.longbow.internal.support.Spinning;
import dev.longbow.internal.support.Waits;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The numbered jobs of one transfer, which several threads take until none is left or one fails.
 */
final class Jobs {
  /** Does jobs in a lane for as long as {@code next} gives a number that is not negative. */
  interface Work {
    void run(Lane lane, IntSupplier next) throws IOException;
  }

  /** After this many jobs a worker lets waiting transfers have a turn. */
  private static final int JOBS_PER_TURN = 16;

  private final Engine engine;
  private final int count;
  private final Work work;
  private final Runnable onEnd;
  private final CountDownLatch ended = new CountDownLatch(1);
  private int taken;
  private int working;
  private volatile @Nullable Throwable failure;

  /** {@code onEnd} runs once, when the last thread has left. */
  Jobs(Engine engine, int count, Work work, Runnable onEnd) {
    this.engine = engine;
    this.count = count;
    this.work = work;
    this.onEnd = onEnd;
    if (count == 0) {
      end();
    }
  }

  /**
   * Hands the jobs to the workers, or does them {@code inOrder} on this thread. The copies that
   * need no staging are queued as early as either allows.
   */
  void start(boolean inOrder, Runnable directCopies) {
    if (inOrder) {
      directCopies.run();
      run(engine.callersRing, this::take);
      return;
    }
    try {
      for (int i = Math.min(count, engine.threads()); i > 0; i--) {
        engine.workers.execute(this::takeTurn);
      }
    } catch (RuntimeException | Error e) { // The machine may be out of threads.
      stop(e);
    }
    directCopies.run();
  }

  private void takeTurn() {
    int[] done = {0};
    run(
        engine.ring,
        () -> ++done[0] > JOBS_PER_TURN && !engine.workers.getQueue().isEmpty() ? -1 : take());
    if (hasMore()) {
      engine.workers.execute(this::takeTurn);
    }
  }

  private void run(Ring ring, IntSupplier next) {
    if (!enter()) {
      return;
    }
    try {
      Lane lane = ring.take();
      try {
        work.run(lane, next);
      } finally {
        ring.give(lane);
      }
    } catch (Throwable e) { // The waiting caller throws it.
      stop(e);
    } finally {
      leave();
    }
  }

  private synchronized boolean hasMore() {
    return taken < count;
  }

  private synchronized int take() {
    return taken < count ? taken++ : -1;
  }

  private synchronized boolean enter() {
    if (taken == count) {
      return false;
    }
    working++;
    return true;
  }

  private void leave() {
    synchronized (this) {
      if (--working > 0 || taken < count) {
        return;
      }
    }
    end();
  }

  private void end() {
    try {
      onEnd.run();
    } finally {
      ended.countDown();
    }
  }

  private void stop(Throwable cause) {
    synchronized (this) {
      if (failure == null) {
        failure = cause;
      }
      boolean nobodyWillLeave = working == 0 && taken < count;
      taken = count;
      if (!nobodyWillLeave) {
        return;
      }
    }
    end();
  }

  /** Lets a long job give up between two pieces. */
  void checkWanted() {
    if (failure != null) {
      throw new CancellationException("the transfer has stopped");
    }
    if (Thread.currentThread().isInterrupted()) {
      throw Waits.interrupted();
    }
  }

  boolean hasEnded() {
    return ended.getCount() == 0;
  }

  boolean awaitEnd(long nanos) {
    return Spinning.whereSpare(this::hasEnded) || Waits.await(ended, nanos);
  }

  /** Blocks, interruptibly, and throws the first failure. */
  void await() throws IOException {
    awaitEnd(Waits.FOREVER);
    if (failure != null) {
      throwFailure(failure);
    }
  }

  private static void throwFailure(Throwable failure) throws IOException {
    switch (failure) {
      case IOException e -> throw e;
      case RuntimeException e -> throw e;
      case Error e -> throw e;
      case Throwable other -> throw new IOException(other);
    }
  }

  /** Returns, whatever the interrupt flag says, only when no thread touches the caller's memory. */
  void cancelAndJoin() {
    if (!hasEnded()) {
      stop(new CancellationException("the transfer was cancelled"));
      Waits.awaitUninterruptibly(ended);
    }
  }
}
