package dev.longbow.arrow.internal.table;

import dev.longbow.arrow.internal.fetch.Requests;
import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.internal.spi.Background;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/** Opens the next files, several at a time, before the scan comes to them. For one thread. */
final class OpenAhead implements AutoCloseable {
  private static final int MOST_FILES = 64;

  /** Large files have large footers, and take long enough that few have to be ready. */
  private static final long MOST_BYTES = 1L << 30;

  private final List<FileJob> jobs;
  private final Columns columns;
  private final Scan.Setup setup;
  private final Executor threads;
  private final Deque<Opening> openings = new ArrayDeque<>();
  private int started;
  private long bytes;

  OpenAhead(List<FileJob> jobs, Columns columns, Scan.Setup setup, int threads) {
    this.jobs = jobs;
    this.columns = columns;
    this.setup = setup;
    this.threads = Requests.threads(threads);
  }

  /** Starts on further files, as long as fewer than {@code room} are ahead. */
  void fill(int room) {
    while (started < jobs.size()
        && openings.size() < Math.min(room, MOST_FILES)
        && bytes < MOST_BYTES) {
      var opening = new Opening(jobs.get(started));
      threads.execute(opening.task);
      openings.add(opening);
      bytes += opening.job.bytes();
      started++;
    }
  }

  /**
   * The next file, which the caller closes. Null if none has been started, or if it is not open yet
   * and this may not {@code wait}.
   */
  @Nullable OpenFile take(boolean wait) throws IOException {
    Opening first = openings.peek();
    if (first == null || (!wait && !first.task.isDone())) {
      return null;
    }
    OpenFile file = Requests.await(first.task);
    bytes -= openings.remove().job.bytes();
    return file;
  }

  /** Whether every file has been taken. */
  boolean hasEnded() {
    return started == jobs.size() && openings.isEmpty();
  }

  /** Waits for the local files that are being opened, so that they are closed on return. */
  @Override
  public void close() {
    openings.forEach(Opening::abandon);
    for (Opening opening : openings) {
      if (opening.job.isPlain()) {
        opening.ended.join();
      }
    }
    openings.clear();
  }

  private final class Opening {
    final FileJob job;
    final FutureTask<OpenFile> task = new FutureTask<>(this::open);
    final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
    private @Nullable Contents opened;
    private boolean begun;
    private boolean abandoned;

    Opening(FileJob job) {
      this.job = job;
    }

    private OpenFile open() throws IOException {
      synchronized (this) {
        if (abandoned) {
          throw new IOException("the reader is closed");
        }
        begun = true;
      }
      Contents contents = null;
      try {
        contents = job.opener().run();
        OpenFile file = OpenFile.of(job, contents, columns, setup);
        file.prepare();
        synchronized (this) {
          if (!abandoned) {
            opened = contents;
            contents = null;
          }
        }
        return file;
      } finally {
        Background.closeOwner(contents);
        ended.complete(null);
      }
    }

    synchronized void abandon() {
      abandoned = true;
      task.cancel(true);
      Background.closeOwner(opened);
      if (!begun) {
        ended.complete(null);
      }
    }
  }
}
