package dev.longbow.internal.context;

import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;

/**
 * The driver calls that begin, share and end pools, one at a time in the process. Driver 580
 * crashes in the destruction of an imported pool when they overlap.
 */
public final class PoolCalls {
  private static final ReentrantLock TURN = new ReentrantLock();

  private PoolCalls() {}

  public static long create(Context context, boolean shareable, long maxSize) {
    int device = context.device().handle();
    return getInTurn(() -> context.getLong(d -> d.poolCreate(device, shareable, maxSize)));
  }

  /** Returns a file descriptor. */
  public static int export(Context context, long pool) {
    return (int) getInTurn(() -> context.getLong(d -> d.poolExport(pool)));
  }

  /** Every allocation and free of the pool must be confirmed; see {@link StreamFrees}. */
  public static void destroy(Context context, long pool) {
    runInTurn(() -> context.free(d -> d.poolDestroy(pool)));
  }

  /** For the calls on imported pools, and the books that go with them. */
  public static long getInTurn(LongSupplier calls) {
    TURN.lock();
    try {
      return calls.getAsLong();
    } finally {
      TURN.unlock();
    }
  }

  public static void runInTurn(Runnable calls) {
    getInTurn(() -> {
      calls.run();
      return 0;
    });
  }
}
