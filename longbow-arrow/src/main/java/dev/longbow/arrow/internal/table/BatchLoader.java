package dev.longbow.arrow.internal.table;

import dev.longbow.DeviceAllocator;
import dev.longbow.GpuStream;
import dev.longbow.arrow.input.FileFormat;
import dev.longbow.arrow.input.TableFile;
import dev.longbow.arrow.internal.array.BadDataException;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.codec.Chooser;
import dev.longbow.arrow.internal.fetch.Requests;
import dev.longbow.arrow.internal.ipc.read.IpcContents;
import dev.longbow.arrow.internal.scan.Contents;
import dev.longbow.arrow.internal.scan.Failures;
import dev.longbow.arrow.internal.scan.FileSource;
import dev.longbow.arrow.internal.scan.Groups;
import dev.longbow.arrow.internal.scan.PipeSource;
import dev.longbow.arrow.internal.scan.Scan;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.schema.Metadata;
import dev.longbow.internal.spi.Services;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** What is behind every reader of files, from opening to closing. For one thread at a time. */
public final class BatchLoader implements Closeable {
  /**
   * What to load.
   *
   * @param first the file that gives the schema
   * @param startsWithFirst whether that is the first job's, which is then not opened again
   * @param borrowed whether its source stays open until the reader is closed
   */
  private record Plan(
      String name,
      Contents first,
      boolean startsWithFirst,
      boolean borrowed,
      List<FileJob> jobs,
      List<BatchField> partitions,
      boolean lone,
      int openers) {}

  private final String name;
  private final FileFormat format;
  private final Metadata footerMetadata;
  private final OptionalLong totalBytes;
  private final @Nullable Contents borrowed;
  private final Columns columns;
  private final Scan.Setup setup;
  private final Batches batches;

  /** A file's batch that still lacks its partition columns, kept through a lack of memory. */
  private @Nullable BatchData incomplete;

  private @Nullable IOException failure;
  private boolean released;
  private boolean closed;

  private BatchLoader(Plan plan, Request request, GpuStream stream) throws IOException {
    Contents first = plan.first;
    name = plan.name;
    format = first.format();
    footerMetadata = plan.lone ? first.footerMetadata() : Metadata.EMPTY;
    borrowed = plan.borrowed ? first : null;
    columns = new Columns(name, first.schema(), plan.partitions, request.columns(), plan.lone);
    boolean piped = plan.startsWithFirst && first.source() instanceof PipeSource;
    totalBytes =
        piped
            ? OptionalLong.empty()
            : OptionalLong.of(plan.jobs.stream().mapToLong(FileJob::bytes).sum());
    setup = setUp(piped ? 0 : expectedBytes(plan), request, stream);
    try {
      batches =
          piped
              ? new PipeBatches(plan.jobs.getFirst(), (IpcContents) first, columns, setup)
              : chain(plan);
    } catch (IOException | RuntimeException e) {
      try (GpuStream _ = setup.work()) {
        throw e;
      }
    }
  }

  /** Reads a lone input. Takes it over, and closes it on failure. */
  public static BatchLoader of(String name, Contents input, Request request, GpuStream stream)
      throws IOException {
    Groups groups = Groups.ALL.between(request.firstBatch(), request.endBatch());
    var job = new FileJob(name, sizeOf(input), groups, Map.of(), false, () -> input);
    return start(
        new Plan(name, input, true, true, List.of(job), List.of(), true, 0), request, stream);
  }

  /** Blocks to read the schema from the first file. */
  public static BatchLoader of(FileSet files, Request request, GpuStream stream)
      throws IOException {
    if (!files.lone && (request.firstBatch() > 0 || request.endBatch() < Long.MAX_VALUE)) {
      throw new IllegalArgumentException(
          "withBatches is for a lone file; choose from several with TableFiles.withGroups");
    }
    TableFile model = files.first();
    Executor threads = Requests.threads(Requests.IN_FLIGHT);
    var jobs = new ArrayList<FileJob>();
    for (FileSet.Piece piece : files.pieces) {
      jobs.add(job(files, piece, request, threads));
    }
    String name = files.nameOf(model, request);
    boolean startsWithModel = !jobs.isEmpty() && files.pieces.getFirst().file().equals(model);
    Contents first =
        startsWithModel
            ? jobs.getFirst().opener().run()
            : Formats.open(
                name, () -> FileSet.open(model, false, threads), request.reading(), true);
    if (files.lone && startsWithModel && !jobs.getFirst().groups().isCut()) {
      // A pipe that has been copied to a file has a size after all.
      jobs.set(0, jobs.getFirst().withBytes(sizeOf(first)));
    }
    boolean piped = startsWithModel && first.source() instanceof PipeSource;
    return start(
        new Plan(
            name,
            first,
            startsWithModel,
            piped,
            jobs,
            files.partitions,
            files.lone,
            files.openers()),
        request,
        stream);
  }

  private static FileJob job(
      FileSet files, FileSet.Piece piece, Request request, Executor threads) {
    TableFile file = piece.file();
    String name = files.nameOf(file, request);
    Groups groups = piece.groups().between(request.firstBatch(), request.endBatch());
    boolean mayBePipe = files.lone && groups.suitPipe();
    return new FileJob(
        name,
        piece.bytes(),
        groups,
        file.partitions(),
        PathLocation.isPlain(file.location()),
        () ->
            Formats.open(
                name,
                () -> FileSet.open(file, groups.isCut(), threads),
                request.reading(),
                mayBePipe));
  }

  private static long sizeOf(Contents input) {
    return input.source() instanceof FileSource file ? file.size() : 0;
  }

  private static BatchLoader start(Plan plan, Request request, GpuStream stream)
      throws IOException {
    try {
      return new BatchLoader(plan, request, stream);
    } catch (IOException | RuntimeException e) {
      try (Contents _ = plan.first) {
        throw e;
      }
    }
  }

  /** A guess that takes all files to be like the first. */
  private long expectedBytes(Plan plan) throws IOException {
    Groups groups = plan.lone && plan.startsWithFirst ? plan.jobs.getFirst().groups() : Groups.ALL;
    double share = plan.first.shareOf(columns.positionsIn(plan.first.schema()), groups);
    return (long) (share * totalBytes.orElse(0));
  }

  private static Scan.Setup setUp(long expectedBytes, Request request, GpuStream stream) {
    Services services = Services.of(stream);
    DeviceAllocator allocator =
        request.allocator() == null ? services.allocator() : request.allocator();
    // The simulator runs kernels far more slowly than the host decodes.
    long expected = services.device().isSimulated() ? 0 : expectedBytes;
    long budget = Math.min(services.limitOf(allocator), services.device().totalBytes() / 4);
    var chooser =
        new Chooser(request.decoding(), expected, services.workerCount(), budget, services::isIdle);
    return new Scan.Setup(allocator, stream, services.newWorkStream(), chooser);
  }

  private FileChain chain(Plan plan) throws IOException {
    OpenFile first = null;
    List<FileJob> rest = plan.jobs;
    if (plan.startsWithFirst) {
      first = OpenFile.of(rest.getFirst(), plan.first, columns, setup);
      rest = rest.subList(1, rest.size());
    } else {
      plan.first.close();
    }
    OpenAhead ahead = rest.isEmpty() ? null : new OpenAhead(rest, columns, setup, plan.openers);
    long footerBytes = plan.first.source() instanceof FileSource file ? file.longestHeapRead() : 0;
    return new FileChain(first, ahead, borrowed, footerBytes, setup);
  }

  /** That of the first file. */
  public String name() {
    return name;
  }

  public BatchSchema schema() {
    return columns.schema();
  }

  public FileFormat format() {
    return format;
  }

  public Metadata footerMetadata() {
    return footerMetadata;
  }

  /** How far the delivered batches reach. Any thread may ask. */
  public long bytesRead() {
    return batches.bytesRead();
  }

  public OptionalLong totalBytes() {
    return totalBytes;
  }

  /** The next batch, which the caller closes, or null at the end. */
  public @Nullable BatchData read() throws IOException {
    if (closed) {
      throw new IllegalStateException("the reader is closed");
    }
    if (failure != null) {
      throw Failures.again(failure);
    }
    if (released) {
      return null;
    }
    try (Services.Hold _ = Services.of(setup.stream()).hold()) {
      if (incomplete == null) {
        incomplete = batches.next();
      }
      if (incomplete == null) {
        release();
        return null;
      }
      return complete(incomplete);
    } catch (IOException e) {
      release();
      failure = e;
      throw e;
    }
  }

  private BatchData complete(BatchData ofFile) throws IOException {
    try {
      BatchData batch = columns.complete(ofFile, batches.latest().partitions(), setup);
      incomplete = null;
      ofFile.close();
      return batch;
    } catch (BadDataException e) {
      throw Failures.at(batches.latest().name(), e);
    }
  }

  /** Gives up all memory, as soon as no batch can follow. */
  private void release() {
    if (!released) {
      released = true;
      try (GpuStream _ = setup.work();
          BatchData _ = incomplete) {
        batches.close();
      }
    }
  }

  @Override
  public void close() throws IOException {
    if (closed) {
      return;
    }
    closed = true;
    try (borrowed) {
      release();
    }
  }
}
