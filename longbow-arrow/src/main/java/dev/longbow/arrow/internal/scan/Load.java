package dev.longbow.arrow.internal.scan;

import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceBuffer;
import dev.longbow.GpuStream;
import dev.longbow.arrow.internal.array.BadDataException;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.Packer;
import dev.longbow.arrow.internal.array.Storage;
import dev.longbow.arrow.internal.codec.Chooser;
import dev.longbow.arrow.internal.codec.GpuFrames;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.PendingUpload;
import dev.longbow.internal.spi.Services;
import dev.longbow.internal.spi.UploadPlan;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A run of parts that share their allocations and uploads, and go through the steps on the GPU
 * together; or a failure that waits for its turn. It can be stopped and started again. For one
 * thread at a time.
 */
final class Load {
  /** A load of nothing but scratch memory is up to this many times as large. */
  private static final int SCRATCH_FACTOR = 8;

  final List<Part> parts = new ArrayList<>();
  final List<Part.Draft> drafts = new ArrayList<>();

  /** The buffers that arrive as they will be used. */
  final Packer packer = new Packer();

  final GpuFrames frames;
  final @Nullable IOException failure;
  long metadataBytes;

  /** What it adds to the reader's window at present. */
  long countedBytes;

  /** Its footprint while it runs ahead and waits for its launch. */
  long countedFootprint;

  /** There is one while it is started. */
  @Nullable PendingUpload upload;

  /** The launch of its steps, while that is under way. */
  @Nullable Steps steps;

  /** Whether the status of its steps has arrived since it was started. */
  boolean finished;

  private final List<Step> ownSteps = new ArrayList<>();
  private final long allocationBytes;
  private @Nullable UploadPlan prepared;
  private @Nullable Storage storage;
  private long scratchBytes;
  private @Nullable DeviceBuffer scratch;
  private int delivered;

  private Load(long allocationBytes, Chooser chooser, @Nullable IOException failure) {
    this.allocationBytes = allocationBytes;
    frames = new GpuFrames(chooser);
    this.failure = failure;
  }

  static Load failed(IOException failure) {
    return new Load(0, Chooser.HOST, failure);
  }

  /**
   * Loads in which small parts share allocations of about {@code allocationBytes}. A failure
   * becomes the last, so that the parts before it are still delivered. Any thread may call.
   */
  static List<Load> plan(List<Part> parts, long allocationBytes, Chooser chooser) {
    var loads = new ArrayList<Load>();
    var load = new Load(allocationBytes, chooser, null);
    for (var left = new ArrayDeque<>(parts); !left.isEmpty(); ) {
      Part part = left.remove();
      if (!load.parts.isEmpty() && !load.hasRoomFor(part)) {
        loads.add(load.prepare());
        load = new Load(allocationBytes, chooser, null);
      }
      try {
        load.add(part);
      } catch (Part.TooLarge e) {
        // It has added nothing yet.
        part.adopt(e.pieces).reversed().forEach(left::addFirst);
      } catch (IOException | BadDataException e) {
        // The load already has some buffers of the bad part.
        loads.addAll(plan(load.parts, allocationBytes, chooser));
        loads.add(failed(part.failed().apply(e)));
        return loads;
      }
    }
    if (!load.parts.isEmpty()) {
      loads.add(load.prepare());
    }
    return loads;
  }

  private boolean hasRoomFor(Part part) {
    // Stored bytes that are freed early can share a far larger upload.
    long most = hasOwnSteps() ? SCRATCH_FACTOR * allocationBytes : allocationBytes;
    long more = decodesOnGpu() && !hasOwnSteps() ? 0 : part.bodyBytes();
    return packer.size() + more <= most
        && scratchBytes <= most
        && !frames.isFull()
        && parts.getLast().isLongLived() == part.isLongLived();
  }

  /** The parts left, with nothing for the GPU to decode, or if they are so already, in halves. */
  List<Load> simplify() {
    List<Part> left = parts.subList(delivered, parts.size());
    int cut = decodesOnGpu() ? 0 : left.size() / 2;
    var loads = new ArrayList<>(plan(left.subList(0, cut), allocationBytes, Chooser.HOST));
    loads.addAll(plan(left.subList(cut, left.size()), allocationBytes, Chooser.HOST));
    return loads;
  }

  /**
   * The parts left, with others in place of the next. Each is alone, as it may be too large too.
   */
  List<Load> replaceNext(List<Part> pieces, Chooser chooser) {
    var loads = new ArrayList<>(plan(nextPart().adopt(pieces), allocationBytes, chooser));
    for (Part part : parts.subList(delivered + 1, parts.size())) {
      loads.addAll(plan(List.of(part), allocationBytes, chooser));
    }
    return loads;
  }

  /** Whether it cannot be {@linkplain #simplify simplified}. */
  boolean isSimplest() {
    return parts.size() == 1 && !decodesOnGpu();
  }

  boolean decodesOnGpu() {
    return !frames.isEmpty();
  }

  boolean hasOwnSteps() {
    return !ownSteps.isEmpty();
  }

  /** Whether it holds memory that none of its batches will need. */
  boolean hasScratch() {
    return decodesOnGpu() || hasOwnSteps();
  }

  /** Users' work waits for a format's own kernels, so a stream that is never idle says nothing. */
  boolean isWantedBy(Chooser chooser) {
    return hasOwnSteps() ? chooser.isOnOffer() : chooser.wantsGpu();
  }

  /** The greatest footprint of a launch that it is in, unless it has more itself. */
  long launchBytes(Chooser chooser) {
    return hasOwnSteps() ? chooser.pageLaunchBytes() : chooser.launchBytes();
  }

  /** The device memory that its steps take. */
  long footprint() {
    return frames.footprint() + (hasOwnSteps() ? packer.size() + scratchBytes : 0);
  }

  /** What {@link #reserve} has yet to allocate. */
  long bytesToReserve() {
    return frames.bytesToReserve() + (scratch == null ? scratchBytes : 0);
  }

  /** The uploaded bytes that its batches will keep. */
  long keptBytes() {
    return hasOwnSteps() ? 0 : packer.size();
  }

  private void add(Part part) throws IOException {
    frames.endOutputAt(hasOwnSteps() ? Long.MAX_VALUE : allocationBytes);
    Part.Draft draft = part.drafter().draft(packer, frames);
    if (draft != null) {
      parts.add(part);
      drafts.add(draft);
      metadataBytes += part.metadataBytes();
      Step step = draft.step();
      if (step != null) {
        ownSteps.add(step);
        scratchBytes += Packer.padded(step.scratchBytes());
      }
    }
  }

  /** Builds the upload's plan now, which saves the reading thread that work. */
  private Load prepare() {
    prepared = packer.plan();
    return this;
  }

  /** False if memory is short, unless it is to {@code insist}. */
  boolean start(Scan.Setup setup, boolean insist) throws IOException {
    UploadPlan plan = prepared != null ? prepared : packer.plan();
    prepared = null;
    finished = !hasScratch() && drafts.stream().allMatch(draft -> draft.checks().isEmpty());
    // Steps are waited for. Without any, it is the user's stream that waits for the bytes.
    Services services = Services.of(finished ? setup.stream() : setup.work());
    DeviceAllocator allocator = setup.allocator();
    if (ownSteps.size() == drafts.size()) {
      allocator = services.forScratch(allocator);
    }
    try {
      if (!decodesOnGpu() || frames.tryStart(setup.allocator(), setup.work())) {
        upload = insist ? services.start(plan, allocator) : services.tryStart(plan, allocator);
      }
      return isStarted();
    } finally {
      if (!isStarted()) {
        stop();
      }
    }
  }

  boolean isStarted() {
    return upload != null;
  }

  /** Blocks until the bytes have been fetched. */
  void awaitUpload() throws IOException {
    frames.awaitUpload();
    if (storage == null) {
      storage = packer.storage().adopt(Objects.requireNonNull(upload).await());
    }
  }

  /** Whether its steps are neither under way nor finished. */
  boolean needsLaunch() {
    return !finished && steps == null;
  }

  /** Whether its steps could be queued right now, given the memory. */
  boolean isReadyForSteps() {
    try {
      if (upload != null && !finished && upload.isDone() && frames.isUploaded()) {
        awaitUpload();
        return true;
      }
    } catch (IOException _) {
      // It runs and fails again in its turn, when the failure is due.
      stop();
    } catch (RuntimeException e) {
      // The upload would keep its failure for good.
      stop();
      throw e;
    }
    return false;
  }

  /** False if there is no memory to decode it in, unless it is to {@code insist}. */
  boolean reserve(Scan.Setup setup, boolean insist) {
    if (decodesOnGpu() && !frames.tryReserve(setup.allocator(), setup.work())) {
      return false;
    }
    if (!hasOwnSteps() || scratch != null) {
      return true;
    }
    Services services = Services.of(setup.work());
    DeviceAllocator allocator = services.forScratch(setup.allocator());
    DeviceBuffer reserved =
        insist
            ? allocator.allocate(scratchBytes, setup.work())
            : services.tryAllocate(scratchBytes, allocator);
    if (reserved == null) {
      return false;
    }
    scratch = reserved;
    long at = 0;
    for (Step step : ownSteps) {
      step.use(reserved.slice(at, step.scratchBytes()));
      at += Packer.padded(step.scratchBytes());
    }
    return true;
  }

  /** Whether batches have been made over its memory, so that it cannot start again. */
  boolean isBegun() {
    return delivered > 0;
  }

  Part nextPart() {
    return parts.get(delivered);
  }

  boolean hasMore() {
    return delivered < parts.size();
  }

  /** The batch, if any, of the next part of a load that has finished. */
  @Nullable BatchData deliver(GpuStream work) throws IOException {
    try {
      drafts.get(delivered).checks().verify(work);
      BatchData batch = drafts.get(delivered).finish().get();
      delivered++;
      return batch;
    } catch (BadDataException e) {
      throw parts.get(delivered).failed().apply(e);
    }
  }

  /** Gives up its device memory. */
  void stop() {
    try (Storage _ = storage;
        PendingUpload _ = upload;
        DeviceBuffer _ = scratch;
        frames) {
      scratch = null;
      storage = null;
      upload = null;
      steps = null;
      finished = false;
      Cleanup.each(ownSteps, Step::release);
    }
  }

  /** The device memory that it has, once it is started. */
  long heldBytes() {
    return needsLaunch() ? size() : packer.size() + frames.decodedSize() + scratchBytes;
  }

  /** The bytes that cross the link. */
  long size() {
    return packer.size() + frames.storedSize();
  }
}
