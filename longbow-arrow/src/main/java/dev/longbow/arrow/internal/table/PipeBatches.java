package dev.longbow.arrow.internal.table;

import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.ipc.read.IpcContents;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.PipeSource;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.internal.spi.Cleanup;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A lone Arrow stream that is read as it comes. The pipe stays the caller's. */
final class PipeBatches implements Batches {
  private final FileJob job;
  private final IpcContents contents;
  private final Scan scan;

  PipeBatches(FileJob job, IpcContents contents, Columns columns, Setup setup) throws IOException {
    this.job = job;
    this.contents = contents;
    try {
      scan = contents.scanPipe(columns.positionsIn(contents.schema()), job.groups(), setup);
    } catch (IOException e) {
      throw Failures.at(job.name(), e);
    }
  }

  @Override
  public @Nullable BatchData next() throws IOException {
    try {
      BatchData batch = scan.next();
      if (batch == null) {
        contents.checkAtEnd();
      }
      return batch;
    } catch (IOException e) {
      throw Failures.at(job.name(), e);
    }
  }

  @Override
  public FileJob latest() {
    return job;
  }

  @Override
  public long bytesRead() {
    return ((PipeSource) contents.source()).position();
  }

  @Override
  public void close() {
    Cleanup.all(scan::close, contents::release);
  }
}
