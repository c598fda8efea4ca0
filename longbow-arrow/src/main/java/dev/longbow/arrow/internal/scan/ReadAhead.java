package dev.longbow.arrow.internal.scan;

import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.codec.Chooser;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.PendingUpload;
import dev.longbow.internal.spi.Services;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The scan of files. It keeps enough loads running ahead that no worker idles. What runs ahead is
 * given back whenever the allocator runs short.
 */
public final class ReadAhead implements Scan {
  /** Small parts share an allocation of about this size. */
  private static final long ALLOCATION_BYTES = 4 << 20;

  private static final long WINDOW_BYTES = 256 << 20;

  /** A compressed buffer is one worker's job, so a few large ones need a wider window. */
  private static final int COMPRESSED_WINDOW_FACTOR = 8;

  private static final int BUFFERS_PER_THREAD = 3;

  /** The GPU takes no more at a time, so more stored bytes would only lie waiting. */
  private static final int LAUNCHES = 2;

  /** More would empty the window while this thread waits for several uploads at once. */
  private static final int FEW_WORKERS = 4;

  /** How long a batch may be held back for later ones. */
  private static final long HOLD_BACK_NANOS = 10_000_000;

  /** Bounds the heap where batches are tiny or very wide. */
  private static final long MAX_METADATA_BYTES = 4 << 20;

  private final Setup setup;
  private final PlanAhead plans;
  private final int enoughBuffers;
  private final boolean hasFewWorkers;
  private final Runnable stopListening;

  /** Guards {@link #running} and its loads, which other threads stop when memory is short. */
  private final Object lock = new Object();

  /** Loads that were started, unless they have been stopped since; then those that were not. */
  private final Deque<Load> running = new ArrayDeque<>();

  private final Deque<Load> waiting = new ArrayDeque<>();
  private final AtomicBoolean squeezed = new AtomicBoolean();
  private long window = WINDOW_BYTES;
  private long receivedBytes;
  private long runningBytes;
  private long runningMetadata;
  private long unlaunchedFootprint;
  private @Nullable Load arrived;

  /** Kept here, since letting go of its load may throw. */
  private @Nullable BatchData made;

  private @Nullable Stretch latest;

  /** Until a load is planned for the GPU's decoders, nobody cares how busy the GPU is. */
  private boolean hasMetFrames;

  /** The launches that are under way. A second is queued so that the GPU never waits for us. */
  private final Deque<Steps> launched = new ArrayDeque<>();

  public ReadAhead(Feed feed, Setup setup) {
    this.setup = setup;
    Services services = Services.of(setup.stream());
    // What shares the current batch's allocation cannot be given back.
    long allocationBytes = Math.min(ALLOCATION_BYTES, services.limitOf(setup.allocator()) / 32);
    plans = new PlanAhead(feed, allocationBytes, setup.chooser(), services.workers());
    enoughBuffers = BUFFERS_PER_THREAD * services.workerCount();
    hasFewWorkers = services.workerCount() <= FEW_WORKERS;
    stopListening = services.onMemoryPressure(setup.allocator(), this::giveBack);
  }

  @Override
  public @Nullable BatchData next() throws IOException {
    long deadline = System.nanoTime() + HOLD_BACK_NANOS;
    while (made == null) {
      while (arrived == null) {
        startMore();
        Load first = takeRunning(Deque::pollFirst);
        if (first == null && nextWaiting(true) == null) {
          return null;
        }
        receive(first != null ? first : waiting.remove());
        startMore();
      }
      if (runSteps(arrived, deadline)) {
        deliver(arrived);
      } else {
        leaveToHost(arrived);
      }
    }
    BatchData batch = made;
    made = null;
    return batch;
  }

  /** Where the last batch came from. */
  public Stretch latest() {
    return Objects.requireNonNull(latest);
  }

  /** Lets go of the files and the fetched bytes that no load will read again. */
  public void retire() {
    Load oldest = arrived;
    if (oldest == null) {
      synchronized (lock) {
        oldest = running.isEmpty() ? waiting.peek() : running.peek();
      }
    }
    if (oldest == null || oldest.failure == null) {
      plans.retireBefore(oldest == null ? null : oldest.nextPart().origin());
    }
  }

  private void deliver(Load load) throws IOException {
    latest = load.nextPart().origin();
    try {
      made = load.deliver(setup.work());
    } catch (Part.TooLarge e) {
      List<Load> smaller = load.replaceNext(e.pieces, setup.chooser());
      Cleanup.all(() -> runFirst(smaller), this::releaseArrived);
      return;
    } catch (GpuOutOfMemoryException e) {
      if (!load.hasScratch() || load.isSimplest()) {
        throw e;
      }
      // The host holds less at a time.
      setup.chooser().note(Chooser.Setback.SHORT_OF_MEMORY);
      leaveToHost(load);
      return;
    }
    if (!load.hasMore()) {
      releaseArrived();
    } else if (load.hasScratch()) {
      // It has several allocations, which can be given back from there.
      arrived = null;
      runFirst(List.of(load));
    }
  }

  private void leaveToHost(Load load) {
    List<Load> onHost = load.simplify();
    // After a refusal, nothing is wrong with the later loads.
    Cleanup.all(
        load.frames.isRefused() ? () -> runFirst(onHost) : () -> putBack(onHost),
        this::releaseArrived);
  }

  private void runFirst(List<Load> loads) {
    synchronized (lock) {
      for (Load load : loads.reversed()) {
        running.addFirst(load);
        runningMetadata += load.metadataBytes;
      }
    }
  }

  /**
   * Blocks for the steps of a load, and launches those of the later ones that are ready. So the
   * further the GPU falls behind, the more it takes at once. False if the host has to decode it.
   */
  private boolean runSteps(Load load, long deadline) {
    if (hasMetFrames) {
      setup.chooser().look();
    }
    if (load.needsLaunch()) {
      if (isUnwanted(load)) {
        return false;
      }
      // What runs ahead gives way, but a user's memory is asked for only as a last resort.
      if (!load.reserve(setup, load.isSimplest())
          && !reserveAfterFrees(load)
          && !(giveBack(load.footprint()) && reserveAfterFrees(load))) {
        setup.chooser().note(Chooser.Setback.SHORT_OF_MEMORY);
        return false;
      }
      launchSteps(new ArrayList<>(List.of(load)));
    }
    boolean looksAhead = !load.isBegun() || load.hasScratch();
    if (looksAhead && launched.size() < (load.finished ? 1 : LAUNCHES)) {
      if (hasFewWorkers && !load.finished && !load.hasScratch()) {
        awaitNextUploads(deadline);
      }
      launchSteps(new ArrayList<>());
    }
    while (!load.finished) {
      finishOldestSteps();
    }
    if (load.frames.isRefused()) {
      setup.chooser().note(Chooser.Setback.REFUSED);
      return false;
    }
    return true;
  }

  /**
   * Their checks then share a launch, and the launch under way ends meanwhile. Otherwise a launch
   * and a wait for each load would take this thread's time from the workers.
   */
  private void awaitNextUploads(long deadline) {
    var uploads = new ArrayList<PendingUpload>();
    // The workers keep half of what runs ahead, and a short read is hardly delayed.
    long room = Math.min(runningBytes / 2, receivedBytes / 8);
    synchronized (lock) {
      for (Load load : running) {
        room -= load.size();
        if (room < 0 || load.upload == null || load.hasScratch()) {
          break;
        }
        if (load.needsLaunch()) {
          uploads.add(load.upload);
        }
      }
    }
    // The last is likely to end last, so this thread usually sleeps only once.
    for (PendingUpload upload : uploads.reversed()) {
      if (!upload.awaitDone(deadline - System.nanoTime())) {
        return;
      }
    }
  }

  private boolean reserveAfterFrees(Load load) {
    awaitRoom(load.bytesToReserve());
    return load.reserve(setup, false);
  }

  private void launchSteps(List<Load> loads) {
    synchronized (lock) {
      Cleanup.runOrUndo(
          () -> {
            addReadyLoads(loads);
            if (!loads.isEmpty()) {
              launched.add(new Steps(loads, setup));
            }
          },
          () -> stopAll(loads));
      // Their compressed bytes now count as the launch's, which makes room for more uploads.
      for (Load load : loads) {
        count(load, Math.min(load.countedBytes, load.keptBytes()), 0);
      }
    }
    startMore();
  }

  /** Adds those that are next in order, as far as they are ready and there is memory. */
  private void addReadyLoads(List<Load> loads) {
    long footprint = loads.isEmpty() ? 0 : loads.getFirst().footprint();
    for (Load load : running) {
      if (load.needsLaunch()) {
        footprint += load.footprint();
        boolean fits = loads.isEmpty() || footprint <= load.launchBytes(setup.chooser());
        if (!fits || isUnwanted(load) || !load.isReadyForSteps() || !load.reserve(setup, false)) {
          return;
        }
        loads.add(load);
      }
    }
  }

  /** A load whose launch has failed half way starts again in its turn. */
  private void stopAll(List<Load> loads) {
    Load first = arrived;
    if (first != null && loads.contains(first)) {
      Cleanup.all(() -> putBack(List.of(first)), this::releaseArrived);
    } else {
      Cleanup.each(loads, Load::stop);
    }
  }

  private void finishOldestSteps() {
    launched.getFirst().await();
    synchronized (lock) {
      try (Steps finished = launched.remove()) {
        finished.finish();
      }
    }
  }

  private @Nullable Load takeRunning(Function<Deque<Load>, @Nullable Load> poll) {
    synchronized (lock) {
      Load load = poll.apply(running);
      if (load != null) {
        count(load, 0, 0);
        runningMetadata -= load.metadataBytes;
      }
      return load;
    }
  }

  /** Makes a load the arrived one, or puts simpler loads in its place. */
  private void receive(Load load) throws IOException {
    if (load.failure != null) {
      throw load.failure;
    }
    if (load.isBegun()) {
      arrived = load;
      if (!load.isStarted()) {
        leaveToHost(load);
      }
      return;
    }
    try {
      if (!load.isStarted()
          && !load.start(setup, load.isSimplest())
          && !(awaitRoom(load.size()) && load.start(setup, false))) {
        if (load.decodesOnGpu()) {
          setup.chooser().note(Chooser.Setback.SHORT_OF_MEMORY);
        }
        putBack(load.simplify());
        return;
      }
      arrived = load;
      load.awaitUpload();
      checkIntact(load);
      receivedBytes += load.size();
      window = Math.min(WINDOW_BYTES, window + load.size() / 16);
    } catch (IOException e) {
      releaseArrived();
      if (load.isSimplest()) {
        throw load.parts.getFirst().failed().apply(e);
      }
      // Narrow it down, to name the part at fault and deliver those before it.
      putBack(load.simplify());
    } catch (RuntimeException e) {
      Cleanup.all(() -> putBack(List.of(load)), this::releaseArrived);
      throw e;
    }
  }

  /** Batches that are closed, but still in use, are no reason to load in a slower way. */
  private boolean awaitRoom(long bytes) {
    return Services.of(setup.stream()).awaitRoom(bytes, setup.allocator());
  }

  private static void checkIntact(Load load) throws IOException {
    FileSource checked = null;
    for (Part part : load.parts) {
      if (!part.origin().file.equals(checked)) {
        checked = part.origin().file;
        checked.checkIntact();
      }
    }
  }

  /** Puts loads in front of all others, which have to start again after them. */
  private void putBack(List<Load> loads) {
    var stopped = new ArrayList<Load>();
    for (Load later; (later = takeRunning(Deque::pollLast)) != null; ) {
      stopped.add(later);
      waiting.addFirst(later);
    }
    loads.reversed().forEach(waiting::addFirst);
    Cleanup.each(stopped, Load::stop);
  }

  private void startMore() {
    if (squeezed.getAndSet(false)) {
      window = Math.min(window, runningBytes) / 2;
    }
    while (runningMetadata < MAX_METADATA_BYTES) {
      Load load = nextWaiting(false);
      try {
        if (load == null || load.failure != null || !fits(load) || !load.start(setup, false)) {
          return;
        }
      } catch (IOException _) {
        // A small upload runs at once. It fails again in its turn, when the failure is due.
        return;
      }
      synchronized (lock) {
        running.add(load);
      }
      count(waiting.remove(), load.size(), load.footprint());
      runningMetadata += load.metadataBytes;
    }
  }

  private boolean fits(Load load) {
    Chooser chooser = setup.chooser();
    // The rest of a budget is for decoding in.
    boolean takesItsShare = runningBytes >= chooser.launchBytes() / 2;
    boolean fillsLaunches = unlaunchedFootprint > LAUNCHES * load.launchBytes(chooser);
    if (load.hasScratch() && (takesItsShare || fillsLaunches)) {
      return false;
    }
    long forAllWorkers = enoughBuffers * load.packer.longestSequential();
    return runningBytes < Math.clamp(forAllWorkers, window, COMPRESSED_WINDOW_FACTOR * window);
  }

  private @Nullable Load nextWaiting(boolean idle) {
    for (List<Load> more; waiting.isEmpty() && (more = plans.next(idle)) != null; ) {
      waiting.addAll(more);
      hasMetFrames = hasMetFrames || more.stream().anyMatch(Load::decodesOnGpu);
    }
    if (!waiting.isEmpty() && isUnwanted(waiting.getFirst())) {
      List<Load> onHost = waiting.getFirst().simplify();
      waiting.remove();
      onHost.reversed().forEach(waiting::addFirst);
    }
    return waiting.peek();
  }

  /** Whether it was planned for the GPU, which the chooser has since turned from. */
  private boolean isUnwanted(Load load) {
    return load.decodesOnGpu() && !load.isWantedBy(setup.chooser());
  }

  private void count(Load load, long bytes, long footprint) {
    runningBytes += bytes - load.countedBytes;
    load.countedBytes = bytes;
    unlaunchedFootprint += footprint - load.countedFootprint;
    load.countedFootprint = footprint;
  }

  /** Runs on whichever thread is short of memory. A cancelled load starts again in its turn. */
  private boolean giveBack(long requested) {
    long freed = 0;
    synchronized (lock) {
      for (Load newest : running.reversed()) {
        if (freed < requested && newest.isStarted()) {
          freed += newest.heldBytes();
          newest.stop();
        }
      }
    }
    if (freed > 0) {
      squeezed.set(true);
    }
    return freed > 0;
  }

  private void dropMade() {
    try (BatchData _ = made) {
      made = null;
    }
  }

  private void releaseArrived() {
    Load load = arrived;
    arrived = null;
    if (load != null) {
      load.stop();
    }
  }

  @Override
  public void close() {
    stopListening.run();
    plans.close();
    Cleanup.all(
        this::dropMade,
        () -> putBack(List.of()),
        waiting::clear,
        this::releaseArrived,
        () -> Cleanup.each(launched, Steps::close),
        launched::clear);
  }
}
