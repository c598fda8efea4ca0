package dev.longbow.arrow.internal.table;

import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.Feed;
import dev.longbow.arrow.internal.scan.Part;
import dev.longbow.arrow.internal.scan.ReadAhead;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.arrow.internal.scan.Stretch;
import dev.longbow.internal.spi.Background;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Libc;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One scan over many files, each of which is closed when its last batch is delivered. */
final class FileChain implements Feed, Batches {
  /** Small files fill a launch only by the hundred. */
  private static final int MOST_OPEN_FILES = 512;

  /** A reader leaves most of the process's descriptors to others. */
  private static final int SHARE_OF_DESCRIPTORS = 8;

  /** The stored size of the open files' footers. Parsed, they take several times that. */
  private static final long MOST_FOOTER_BYTES =
      Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 32);

  private final @Nullable OpenAhead ahead;
  private final @Nullable Contents borrowed;
  private final ReadAhead scan;

  /** Those whose parts may still be read. */
  private final Deque<OpenFile> open = new ArrayDeque<>();

  /** The last of them, while it may have more parts. */
  private @Nullable OpenFile current;

  private int mostOpen;
  private @Nullable FileJob latest;
  private @Nullable IOException failure;
  private long bytesOfClosed;
  private volatile long bytesRead;

  /**
   * Takes over the files.
   *
   * @param first one that is open already and comes before those {@code ahead}
   * @param borrowed contents whose source is not to be closed
   * @param footerBytes those of the file that gave the schema
   */
  FileChain(
      @Nullable OpenFile first,
      @Nullable OpenAhead ahead,
      @Nullable Contents borrowed,
      long footerBytes,
      Scan.Setup setup) {
    this.ahead = ahead;
    this.borrowed = borrowed;
    int descriptors = ahead == null ? 0 : (int) Libc.callUnchecked("getdtablesize");
    mostOpen = Math.clamp(descriptors / SHARE_OF_DESCRIPTORS, 2, MOST_OPEN_FILES);
    allowForFooters(footerBytes);
    if (first != null) {
      open.add(first);
      current = first;
    }
    scan = new ReadAhead(this, setup);
  }

  /** Takes the files to come to have footers like the largest so far. */
  private void allowForFooters(long bytes) {
    mostOpen = Math.clamp(MOST_FOOTER_BYTES / Math.max(1, bytes), 2, mostOpen);
  }

  @Override
  public @Nullable Part next(boolean wait) throws IOException {
    while (true) {
      if (ahead != null) {
        ahead.fill(mostOpen - open.size());
      }
      if (current == null) {
        current = ahead == null ? null : ahead.take(wait);
        if (current == null) {
          return null;
        }
        open.add(current);
        allowForFooters(current.footerBytes);
      }
      OpenFile file = current;
      Part part = file.next();
      if (part != null) {
        file.hasGivenParts = true;
        return part;
      }
      current = null;
      if (!file.hasGivenParts) {
        finish(open.removeLast());
      }
    }
  }

  @Override
  public boolean hasEnded() {
    return current == null && (ahead == null || ahead.hasEnded());
  }

  @Override
  public void retireBefore(@Nullable Stretch oldest) {
    while (!open.isEmpty()
        && !open.getFirst().equals(current)
        && (oldest == null || !open.getFirst().source.equals(oldest.file))) {
      try {
        finish(open.remove());
      } catch (IOException e) {
        failure = failure == null ? e : failure;
      }
    }
  }

  private void finish(OpenFile file) throws IOException {
    bytesOfClosed += file.job.bytes();
    try {
      file.contents.checkAtEnd();
    } catch (IOException e) {
      throw Failures.at(file.job.name(), e);
    } finally {
      close(file);
    }
  }

  /** All that matters has been read and checked, so a failure to close is only logged. */
  private void close(OpenFile file) {
    if (file.contents.equals(borrowed)) {
      file.contents.release();
    } else {
      Background.closeOwner(file.contents);
    }
  }

  @Override
  public @Nullable BatchData next() throws IOException {
    BatchData batch = failure == null ? scan.next() : null;
    if (failure != null) {
      try (batch) {
        throw failure;
      }
    }
    if (batch == null) {
      bytesRead = bytesOfClosed;
      return null;
    }
    Cleanup.runOrUndo(this::noteDelivery, batch::close);
    return batch;
  }

  private void noteDelivery() {
    Stretch stretch = scan.latest();
    long before = bytesOfClosed;
    for (OpenFile file : open) {
      if (file.source.equals(stretch.file)) {
        latest = file.job;
        bytesRead = Math.max(bytesRead, before + file.bytesReadWith(stretch));
        break;
      }
      before += file.job.bytes();
    }
    scan.retire();
  }

  @Override
  public FileJob latest() {
    return Objects.requireNonNull(latest);
  }

  @Override
  public long bytesRead() {
    return bytesRead;
  }

  @Override
  public void close() {
    // A worker that has had to ask for more than was fetched is not waited for.
    for (OpenFile file : open) {
      if (file.source.isSlow() && !file.contents.equals(borrowed)) {
        Background.closeOwner(file.source);
      }
    }
    try (ahead) {
      Cleanup.all(scan::close, () -> Cleanup.each(open, this::close), open::clear);
    }
  }
}
