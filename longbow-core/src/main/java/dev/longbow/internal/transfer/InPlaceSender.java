package dev.longbow.internal.transfer;

import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.Point;
import dev.longbow.internal.driver.Driver;
import dev.longbow.internal.spi.ByteSource;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Extent;
import dev.longbow.internal.spi.UploadPlan;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sends a range of a file from the page cache itself, by mapping and pinning it. One thread does
 * that about four times as fast as it copies, but more threads add nothing, so it is for small
 * engines. It stands back while users' work runs, which unpinning would wait for.
 */
final class InPlaceSender {
  static final int MOST_THREADS = 3;

  private static final long WINDOW = 64 << 20;
  private static final long LEAST_WINDOW = 8 << 20;
  private static final long LEAST_MEAN_EXTENT = 128 << 10;
  private static final long PAGE = 4096;

  /** Bytes that are on their way from a file that could still shrink. */
  record Sent(Point arrival, ByteSource source, long end) {
    /** Blocks until they have arrived, and throws if the file no longer has them. */
    void confirm() throws IOException {
      arrival.await();
      try (Arena arena = Arena.ofConfined()) {
        source.read(end - 1, arena.allocate(1));
      }
    }
  }

  private final Context context;
  private final EngineStream up;
  private final PinnedWindows windows;

  InPlaceSender(Context context, EngineStream up) {
    this.context = context;
    this.up = up;
    windows = new PinnedWindows(context, up);
  }

  /** Whether a plan is large ranges of one source, with nothing but padding between them. */
  static boolean suits(UploadPlan plan) {
    if (plan.size() < LEAST_WINDOW || plan.size() / LEAST_MEAN_EXTENT < plan.extents().size()) {
      return false;
    }
    Extent.Ranged last = null;
    for (Extent extent : plan.extents()) {
      if (!(extent instanceof Extent.Ranged range) || (last != null && !follows(last, range))) {
        return false;
      }
      last = range;
    }
    return last != null && last.source().isMappable();
  }

  /** A last window that is too small would be staged, so the others share its bytes. */
  static long windowBytes(UploadPlan plan) {
    long whole = plan.size() / WINDOW;
    boolean endsShort = whole > 0 && plan.size() % WINDOW < LEAST_WINDOW;
    return endsShort ? Math.ceilDiv(plan.size(), whole * PAGE) * PAGE : WINDOW;
  }

  private static boolean follows(Extent.Ranged last, Extent.Ranged next) {
    long gap = next.position() - last.position() - last.length();
    return next.source().equals(last.source()) && gap >= 0 && gap < PAGE;
  }

  /**
   * Queues the part of a suitable plan from {@code from} to {@code to}; null if it has to be
   * staged.
   */
  @SuppressWarnings("MustBeClosedChecker") // The arena is closed once the copies have finished.
  @Nullable Sent trySend(List<Extent> extents, long from, long to, long address) {
    List<Extent.Ranged> parts = clip(extents, from, to);
    if (parts.isEmpty() || to - from < LEAST_WINDOW || !windows.tryTake()) {
      return null;
    }
    ByteSource source = parts.getFirst().source();
    long start = parts.getFirst().position();
    long end = parts.getLast().position() + parts.getLast().length();
    Arena arena = Arena.ofShared();

    long mapped;
    try {
      mapped = source.map(start, end - start, arena).address();
      context.run(d -> d.hostRegister(mapped, end - start, true));
    } catch (IOException | RuntimeException refused) {
      // Not every file system allows this. Staging reads the range, and reports what is really
      // wrong.
      Cleanup.all(arena::close, windows::giveBack);
      return null;
    }
    try {
      Point arrival =
          up.submit(
              to - from, (d, stream) -> queue(d, stream, parts, from, to, address, mapped - start));
      return new Sent(arrival, source, end);
    } finally {
      windows.retire(
          () -> Cleanup.all(() -> context.free(d -> d.hostUnregister(mapped)), arena::close));
    }
  }

  private static List<Extent.Ranged> clip(List<Extent> extents, long from, long to) {
    List<Extent.Ranged> parts = new ArrayList<>();
    for (int i = 0; i < extents.size() && extents.get(i).at() < to; i++) {
      Extent.Ranged range = (Extent.Ranged) extents.get(i);
      long at = Math.max(from, range.at());
      long length = Math.min(to, range.end()) - at;
      if (length > 0) {
        parts.add(
            new Extent.Ranged(at, length, range.source(), range.position() + at - range.at()));
      }
    }
    return parts;
  }

  private static void queue(
      Driver driver,
      long stream,
      List<Extent.Ranged> parts,
      long from,
      long to,
      long address,
      long fileBase) {
    long at = from;
    for (int i = 0; i < parts.size(); ) {
      Extent.Ranged first = parts.get(i);
      zero(driver, stream, address + at, first.at() - at);
      at = first.end();
      for (i++;
          i < parts.size()
              && parts.get(i).at() == at
              && parts.get(i).position() - first.position() == at - first.at();
          i++) {
        at = parts.get(i).end();
      }
      driver.copy(address + first.at(), fileBase + first.position(), at - first.at(), stream);
    }
    zero(driver, stream, address + at, to - at);
  }

  private static void zero(Driver driver, long stream, long address, long size) {
    if (size > 0) {
      driver.fill(address, 0, 1, size, stream);
    }
  }
}
