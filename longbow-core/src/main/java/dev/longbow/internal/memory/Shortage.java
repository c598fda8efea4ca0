package dev.longbow.internal.memory;

import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.internal.driver.Driver;
import dev.longbow.internal.driver.DriverErrors;
import dev.longbow.internal.support.Waits;
import java.io.IOException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The remedies for one allocation that does not fit, the cheapest first: pending frees, read-ahead,
 * spilling, and the users' handlers. Each call returns if the allocation is worth another try, and
 * throws if not.
 */
final class Shortage {
  private static final int FRUITLESS_RETRIES = 16;

  /** Other threads may keep taking the headroom, or bringing back what has spilled for it. */
  private static final int TRIES_FOR_HEADROOM = 64;

  private static final ScopedValue<Boolean> ASKS_NOBODY = ScopedValue.newInstance();

  private final DeviceMemory memory;
  private final Account account;
  private final long size;
  private long spilledBefore;
  private long patience = Waits.FOR_FREES;
  private PendingFrees.@Nullable Snapshot pending;
  private boolean recovered;
  private boolean exhausted;
  private int fruitless;
  private int triesForHeadroom;
  private @Nullable IOException failedSpill;

  /** {@code spilledBefore} is what had been spilled before the allocation was first tried. */
  Shortage(DeviceMemory memory, Account account, long size, long spilledBefore) {
    this.memory = memory;
    this.account = account;
    this.size = size;
    this.spilledBefore = spilledBefore;
  }

  /** Runs code whose allocations fail rather than ask anybody for memory. */
  static <T extends @Nullable Object> T askingNobody(Supplier<T> code) {
    return ScopedValue.where(ASKS_NOBODY, true).call(code::get);
  }

  /** Open buffers leave no room under a limit. */
  void atLimit(Account full) {
    if (!relieve(full, size - (full.limit() - full.used())) && !tryOnceMore()) {
      throw overLimit(full);
    }
  }

  /**
   * The allocation fits, but would leave too little for the pool's {@link Gaps}. That is no reason
   * to fail or to ask the user, so this returns false if it has to do without.
   */
  boolean makeHeadroom(long headroom) {
    long missing = account.lackOfRoom(size + headroom);
    boolean made =
        missing <= 0
            || (!ASKS_NOBODY.isBound()
                && askingNobody(() -> freeOurOwn(account.outermost().account, missing)));
    spilledBefore = memory.spills().spilled.get();
    return made && ++triesForHeadroom < TRIES_FOR_HEADROOM;
  }

  /** The driver has refused. */
  void onFullDevice(GpuOutOfMemoryException cause) {
    if (size <= memory.context().device().totalBytes() && recover()) {
      return;
    }
    if (!relieve(memory.account(), size) && !tryOnceMore()) {
      throw deviceFull(cause);
    }
  }

  /** Waits for one pending free at a time, since the rest may be behind a long kernel. */
  private boolean recover() {
    if (recovered) {
      return false;
    }
    if (pending == null) {
      memory.collectIdle();
      pending = memory.frees().snapshot(patience);
    } else if (pending.awaitNext()) {
      memory.collectIdle();
    } else {
      patience = pending.hasTimedOut() ? Waits.FOR_FREES / 10 : patience;
      pending = null;
      recovered = true;
      memory.trimFor(size);
    }
    return true;
  }

  /** Another thread may have closed the last thing there was to ask for. */
  private boolean tryOnceMore() {
    boolean first = !exhausted;
    exhausted = true;
    return first;
  }

  private boolean relieve(Account full, long missing) {
    boolean relieved =
        !ASKS_NOBODY.isBound()
            && !(exhausted && failedSpill != null)
            && askingNobody(() -> freeOurOwn(full, missing) || (!exhausted && askHandlers(full)));
    if (relieved) {
      recovered = false;
      exhausted = false;
    }
    spilledBefore = memory.spills().spilled.get();
    return relieved;
  }

  /** This is progress, even if other threads take the room that it makes. */
  private boolean freeOurOwn(Account full, long missing) {
    failedSpill = null;
    if (size > Math.min(account.tightestLimit(), memory.context().device().totalBytes())) {
      return false;
    }
    try {
      // Another thread may have spilled the last batch just now.
      return full.reclaim(size)
          || memory.spills().makeRoom(Math.max(1, missing), full::counts)
          || memory.spills().spilled.get() != spilledBefore;
    } catch (IOException e) {
      failedSpill = e;
      return false;
    }
  }

  private boolean askHandlers(Account full) {
    long before = full.used();
    if (fruitless == FRUITLESS_RETRIES || !account.askHandlers(size)) {
      return false;
    }
    fruitless = full.used() < before ? 0 : fruitless + 1;
    return true;
  }

  private GpuOutOfMemoryException overLimit(Account full) {
    String reason =
        "the limit of %s is %d bytes, and %s".formatted(full.name(), full.limit(), full.holdings());
    return new GpuOutOfMemoryException(
        message(reason), 0, size, full.used(), full.limit(), failedSpill);
  }

  private GpuOutOfMemoryException deviceFull(GpuOutOfMemoryException cause) {
    long total = memory.context().device().totalBytes();
    long free = memory.context().getLong(Driver::freeBytes);
    String reason =
        "the driver is out of memory, with %d of the device's %d bytes free; in this process %s"
            .formatted(free, total, memory.account().holdings());
    return new GpuOutOfMemoryException(
        message(reason),
        DriverErrors.OUT_OF_MEMORY,
        size,
        total - free,
        total,
        failedSpill == null ? cause : failedSpill);
  }

  private String message(String reason) {
    return "cannot allocate %d bytes from %s: %s%s"
        .formatted(
            size,
            account.name(),
            reason,
            failedSpill == null ? "" : "; " + failedSpill.getMessage());
  }
}
