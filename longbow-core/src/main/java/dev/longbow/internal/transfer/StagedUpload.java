package dev.longbow.internal.transfer;

import dev.longbow.internal.context.FlightEvents;
import dev.longbow.internal.context.Point;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Extent;
import dev.longbow.internal.spi.UploadPlan;
import dev.longbow.internal.tracking.Allocation;
import dev.longbow.internal.tracking.Claim;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * An upload through the ring: the destination is cut into ranges, which workers fill and send. Its
 * starter closes it, which cancels and joins it if it is still running.
 */
public final class StagedUpload implements AutoCloseable {
  /** A range of the destination; {@code extent} is the first that ends inside or after it. */
  private record Range(long from, long to, int extent) {}

  /**
   * Workers copy half as fast again while the ring fits the processor's last cache. Smaller pieces
   * stay in a core's own cache, from which the GPU reads at a third of the link's rate. From 2560
   * KiB the JVM copies past the caches, which is slower here.
   */
  private static final long LARGEST_PIECE = 2496 << 10;

  /** Decoding is so much slower than the link that even shares matter more than large copies. */
  private static final long DECODED_PIECE = 512 << 10;

  private final Engine engine;
  private final UploadPlan plan;
  private final long address;
  private final Claim claim;
  private final List<Range> ranges = new ArrayList<>();
  private final List<Extent.Memory> direct = new ArrayList<>();
  private final List<Allocation> pinnedSources = new ArrayList<>();
  private final FlightEvents.@Nullable Transfer event = FlightEvents.beginTransfer();
  private final @Nullable InPlaceSender inPlace;
  private final Queue<InPlaceSender.Sent> sentInPlace = new ConcurrentLinkedQueue<>();
  private final Jobs jobs;
  private @Nullable Point directSent;
  private volatile @Nullable Point stagedSent;

  /** Takes over a claim whose turn it is. */
  StagedUpload(Engine engine, UploadPlan plan, long address, Claim claim) {
    this.engine = engine;
    this.plan = plan;
    this.address = address;
    this.claim = claim;
    inPlace = engine.inPlace != null && InPlaceSender.suits(plan) ? engine.inPlace : null;
    long chunk =
        inPlace != null
            ? InPlaceSender.windowBytes(plan)
            : Math.min(LARGEST_PIECE, engine.chunkBytes(plan.size() + engine.uploading.get()));
    cut(plan.isBlocking() ? Long.MAX_VALUE : chunk);
    if (plan.isDecoded()) {
      // The longest start first, so that none is left to run alone.
      ranges.sort((a, b) -> Long.compare(b.to - b.from, a.to - a.from));
    }
    engine.uploading.addAndGet(plan.size());
    jobs = new Jobs(engine, ranges.size(), this::stage, this::staged);
  }

  private void staged() {
    engine.uploading.addAndGet(-plan.size());
    stagedSent = engine.up.lastMark();
    // An upload that runs ahead may be collected much later.
    if (event != null && direct.isEmpty()) {
      event.end();
    }
  }

  private void cut(long chunk) {
    long decoded = plan.isDecoded() ? Math.min(chunk, DECODED_PIECE) : chunk;
    long from = 0;
    int first = 0;
    for (int i = 0; i <= plan.extents().size(); i++) {
      Extent extent = i < plan.extents().size() ? plan.extents().get(i) : null;
      boolean isDirect = extent instanceof Extent.Memory memory && takeDirect(memory);
      long cuttable = extent == null ? plan.size() : extent.end();
      if (extent != null && (isDirect || extent instanceof Extent.Sequential)) {
        cuttable = extent.at();
      }
      for (; cuttable - from > chunk; from += chunk, first = i) {
        ranges.add(new Range(from, from + chunk, first));
      }
      // A sequential extent cannot be cut, so its range grows to take it whole.
      boolean full = extent instanceof Extent.Sequential && extent.end() - from >= decoded;
      if (extent == null || isDirect || full) {
        long to = extent != null && full ? extent.end() : cuttable;
        if (to > from) {
          ranges.add(new Range(from, to, first));
        }
        from = extent == null ? to : extent.end();
        first = i + 1;
      }
    }
  }

  private boolean takeDirect(Extent.Memory memory) {
    Allocation pinned = engine.findLargePinned(memory.source());
    if (pinned != null) {
      pinnedSources.add(pinned);
      direct.add(memory);
    }
    return pinned != null;
  }

  void start() {
    jobs.start(plan.isBlocking(), this::sendDirect);
  }

  private void sendDirect() {
    if (!direct.isEmpty()) {
      EngineStream.Copies copies =
          (d, stream) ->
              direct.forEach(each ->
                  d.copy(address + each.at(), each.source().address(), each.length(), stream));
      directSent = engine.up.submit(Long.MAX_VALUE, copies);
    }
  }

  private void stage(Lane lane, IntSupplier next) throws IOException {
    long piece = Math.min(LARGEST_PIECE, lane.slotBytes());
    for (int job; (job = next.getAsInt()) >= 0; ) {
      Range range = ranges.get(job);
      if (sendInPlace(range)) {
        continue;
      }
      try (Filler filler = new Filler(plan.extents(), range.extent, range.from)) {
        for (long at = range.from; at < range.to; at += piece) {
          jobs.checkWanted();
          long target = address + at;
          long length = Math.min(piece, range.to - at);
          Lane.Slot slot = lane.take();
          filler.fill(slot.memory.asSlice(0, length));
          slot.busyUntil(
              engine.up.submit(
                  lane.isLinkBound() ? Long.MAX_VALUE : 0,
                  (d, stream) -> d.copy(target, slot.memory.address(), length, stream)));
        }
      }
    }
  }

  private boolean sendInPlace(Range range) {
    List<Extent> extents = plan.extents().subList(range.extent, plan.extents().size());
    InPlaceSender.Sent sent =
        inPlace == null ? null : inPlace.trySend(extents, range.from, range.to, address);
    return sent != null && sentInPlace.add(sent);
  }

  /** Whether {@link #await} would find the sources read. */
  public boolean isDone() {
    return jobs.hasEnded();
  }

  /** Blocks, interruptibly, until it is done. False if the time ran out. Any thread may call. */
  public boolean awaitDone(long nanos) {
    return jobs.awaitEnd(nanos);
  }

  /**
   * Blocks, interruptibly, until the sources are consumed, and makes a stream that the caller holds
   * wait for the bytes.
   */
  public void await(Timeline stream) throws IOException {
    jobs.await();
    if (directSent != null) {
      directSent.await();
    }
    for (InPlaceSender.Sent sent : sentInPlace) {
      sent.confirm();
    }
    if (stagedSent != null) {
      stream.waitFor(stagedSent);
    }
    engine.context.checkAlive();
    FlightEvents.end(event, engine.context, "upload", plan.size());
  }

  @Override
  public void close() {
    jobs.cancelAndJoin();
    // The caller may reuse even pinned sources as soon as this returns.
    if (directSent != null) {
      directSent.awaitUninterruptibly();
    }
    if (stagedSent != null) {
      claim.log(stagedSent);
    }
    try {
      Cleanup.all(claim::close, () -> Cleanup.each(pinnedSources, Allocation::release));
    } finally {
      pinnedSources.clear();
    }
  }
}
