package dev.longbow.arrow.vector;

import dev.longbow.DeviceAllocator;
import dev.longbow.Gpu;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceBatchReader;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.host.HostUpload;
import dev.longbow.arrow.schema.Metadata;
import dev.longbow.internal.spi.Arrival;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.PinnedSupply;
import dev.longbow.internal.spi.Services;
import java.io.IOException;
import java.lang.ref.Reference;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.compression.CompressionCodec;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Moves Arrow Java's vectors to the GPU and back. Any thread may call.
 *
 * <p>An upload is one allocation and one transfer, dictionaries included. It blocks until it has
 * read the vectors, which the caller may then reuse or close, and never waits for the stream, whose
 * later work sees the batch. The caller closes the batch. Buffers that are too short, a missing
 * dictionary and columns of unequal length throw {@link IllegalArgumentException}, naming the
 * column; the rest of the contents is trusted.
 */
public final class Vectors {
  private Vectors() {}

  /** Uploads a root that needs no dictionaries, or a {@link HostBatch}. */
  public static DeviceBatch upload(VectorSchemaRoot root, GpuStream stream) {
    return upload(root, stream, UploadOptions.defaults());
  }

  /** Uploads a root. */
  public static DeviceBatch upload(VectorSchemaRoot root, GpuStream stream, UploadOptions options) {
    return run(
        new VectorWalker(options.dictionariesFor(root)).plan(root, stream), root, stream, options);
  }

  /** Uploads a vector that needs no dictionaries, as a batch of one column. */
  public static DeviceBatch upload(FieldVector vector, GpuStream stream) {
    return upload(vector, stream, UploadOptions.defaults());
  }

  /** Uploads a vector as a batch of one column. */
  public static DeviceBatch upload(FieldVector vector, GpuStream stream, UploadOptions options) {
    ArrayNode column =
        new VectorWalker(options.dictionariesFor(vector)).column(vector.getField(), vector);
    var upload = new HostUpload(List.of(column), column.array().length(), Metadata.EMPTY, stream);
    return run(upload, vector, stream, options);
  }

  /** Uploads a record batch that needs no dictionaries. */
  public static DeviceBatch upload(ArrowRecordBatch batch, Schema schema, GpuStream stream) {
    return upload(batch, schema, stream, UploadOptions.defaults());
  }

  /**
   * Uploads a record batch, which stays the caller's. Compressed buffers are first decoded into the
   * allocator that they came from.
   *
   * @param schema a root's or a message's: dictionary-encoded fields take their value types from
   *     their dictionaries
   */
  public static DeviceBatch upload(
      ArrowRecordBatch batch, Schema schema, GpuStream stream, UploadOptions options) {
    try (var walker = new RecordBatchWalker(batch, options.dictionariesFor(batch))) {
      Metadata metadata = ArrowFields.metadata(schema.getCustomMetadata());
      var upload = new HostUpload(walker.columns(schema), batch.getLength(), metadata, stream);
      return run(upload, batch, stream, options);
    }
  }

  private static DeviceBatch run(
      HostUpload upload, Object source, GpuStream stream, UploadOptions options) {
    try {
      return new DeviceBatch(upload.run(options.allocatorFor(stream)));
    } finally {
      Reference.reachabilityFence(source);
      Reference.reachabilityFence(options);
    }
  }

  /** Downloads, with the GPU's own allocator for scratch memory. */
  public static HostBatch download(DeviceBatch batch, BufferAllocator allocator, GpuStream stream) {
    return download(batch, allocator, stream, Services.of(stream).allocator());
  }

  /**
   * Blocks until the batch is in new vectors, which belong to {@code allocator} and count against
   * its limit. They lie in the GPU's pinned pool, or past its limit in ordinary memory. The caller
   * closes the result.
   *
   * @param scratch for the bitmaps and offsets that a slice has to have shifted
   * @throws IllegalArgumentException naming the column and its type, if no vector can hold it
   * @throws org.apache.arrow.memory.OutOfMemoryException at the allocator's limit
   */
  public static HostBatch download(
      DeviceBatch batch, BufferAllocator allocator, GpuStream stream, DeviceAllocator scratch) {
    HostBatch root = HostBatch.create(batch.schema(), allocator);
    return Cleanup.orUndo(
        () -> {
          new BatchDownload(root, new HashMap<>(), allocator).start(batch, scratch, stream).await();
          return root;
        },
        root::close);
  }

  /** Queues a download, with the GPU's own allocator for scratch memory. */
  public static CompletableFuture<HostBatch> downloadAsync(
      DeviceBatch batch, BufferAllocator allocator, GpuStream stream) {
    return downloadAsync(batch, allocator, stream, Services.of(stream).allocator());
  }

  /**
   * Queues a {@linkplain #download(DeviceBatch, BufferAllocator, GpuStream, DeviceAllocator)
   * download}, after which the batch and the stream may be closed. Refusals are thrown from here.
   * Whoever takes the result closes it; cancelling gives its memory back to the allocator at once.
   *
   * <p>This blocks only where it must: to read the offsets and bitmaps of slices and built columns,
   * and for what does not fit under the pinned limit.
   */
  public static CompletableFuture<HostBatch> downloadAsync(
      DeviceBatch batch, BufferAllocator allocator, GpuStream stream, DeviceAllocator scratch) {
    HostBatch root = HostBatch.create(batch.schema(), allocator);
    Arrival arrival =
        Cleanup.orUndo(
            () -> new BatchDownload(root, new HashMap<>(), allocator).start(batch, scratch, stream),
            root::close);
    Runnable discard =
        () -> {
          synchronized (root) {
            root.close();
          }
        };
    // A dependent action would not do: it may still be running elsewhere when cancel returns.
    var future =
        new CompletableFuture<HostBatch>() {
          @Override
          public boolean cancel(boolean mayInterrupt) {
            boolean cancelled = super.cancel(mayInterrupt);
            if (cancelled) {
              discard.run();
            }
            return cancelled;
          }
        };
    var _ =
        arrival
            .future(root, discard)
            .whenComplete((_, failure) -> {
              if (failure != null) {
                future.completeExceptionally(failure);
              } else if (!future.complete(root)) {
                discard.run();
              }
            });
    return future;
  }

  /** Reads an Arrow reader onto the GPU, with the GPU's own allocator. */
  public static DeviceBatchReader uploading(ArrowReader source, GpuStream stream)
      throws IOException {
    return uploading(source, stream, Services.of(stream).allocator());
  }

  /**
   * Blocks for the schema, and from then on reads and uploads one batch ahead on another thread.
   * That batch gives way when device memory is short. The result closes the source, as does a
   * failure here; closing interrupts a read that is under way, and waits for it.
   */
  public static DeviceBatchReader uploading(
      ArrowReader source, GpuStream stream, DeviceAllocator allocator) throws IOException {
    var options = UploadOptions.defaults().withDictionaries(source).withAllocator(allocator);
    return uploading(Roots.of(source), stream, options);
  }

  /** Reads an iterator's roots onto the GPU, with the default options. */
  public static DeviceBatchReader uploading(
      Iterator<? extends VectorSchemaRoot> roots, GpuStream stream) throws IOException {
    return uploading(roots, stream, UploadOptions.defaults());
  }

  /**
   * Reads an iterator's roots {@linkplain #uploading(ArrowReader, GpuStream, DeviceAllocator)
   * ahead}, such as those of the JDBC adapter's {@code ArrowVectorIterator}. Blocks for the first,
   * which tells the schema. The iterator may give a new root each time, or fill one again: each is
   * closed once another has followed it, and the last with the result. So is the iterator, if it is
   * {@link AutoCloseable}; a failure here closes both too.
   *
   * <p>Closing waits for a read that is under way without interrupting it, since an interrupt can
   * shut an embedded database.
   *
   * @throws IllegalArgumentException if there is no root at all
   */
  public static DeviceBatchReader uploading(
      Iterator<? extends VectorSchemaRoot> roots, GpuStream stream, UploadOptions options)
      throws IOException {
    return uploading(Roots.of(roots), stream, options);
  }

  /** Reads a root that is filled again and again onto the GPU, with the default options. */
  public static DeviceBatchReader uploading(
      VectorSchemaRoot root, BooleanSupplier next, GpuStream stream) throws IOException {
    return uploading(root, next, stream, UploadOptions.defaults());
  }

  /**
   * Reads a root that is filled again and again {@linkplain #uploading(ArrowReader, GpuStream,
   * DeviceAllocator) ahead}, such as that of a {@code FlightStream}. The root and what fills it
   * stay the caller's, to leave alone until the result is closed. Closing interrupts a read that is
   * under way, and waits for it.
   *
   * @param next loads the next batch into the root, the first one too, or returns false at the end
   */
  public static DeviceBatchReader uploading(
      VectorSchemaRoot root, BooleanSupplier next, GpuStream stream, UploadOptions options)
      throws IOException {
    return uploading(Roots.of(root, next), stream, options);
  }

  private static DeviceBatchReader uploading(Roots source, GpuStream stream, UploadOptions options)
      throws IOException {
    try {
      return new UploadingReader(source, options, stream);
    } catch (Throwable e) {
      try (source) {
        throw e;
      }
    }
  }

  /** Reads device batches as an Arrow reader, with the GPU's own allocator for scratch memory. */
  public static ArrowReader downloading(
      DeviceBatchReader source, BufferAllocator allocator, GpuStream stream) throws IOException {
    return downloading(source, allocator, stream, Services.of(stream).allocator());
  }

  /**
   * An Arrow reader whose {@code loadNextBatch} blocks to download the next batch. A dictionary
   * comes down again only when it has changed. The result closes the source, as does a failure
   * here.
   */
  public static ArrowReader downloading(
      DeviceBatchReader source,
      BufferAllocator allocator,
      GpuStream stream,
      DeviceAllocator scratch)
      throws IOException {
    try {
      return new DownloadingReader(source, allocator, scratch, stream);
    } catch (Throwable e) {
      try (source) {
        throw e;
      }
    }
  }

  /**
   * A root allocator over the GPU's pinned pool, whose large buffers go up without staging. Past
   * the pool's limit it hands out ordinary memory. The caller closes it; the GPU has to be open for
   * it to allocate.
   *
   * @param limit the allocator's own limit, as for {@link RootAllocator}
   */
  public static BufferAllocator pinnedAllocator(Gpu gpu, long limit) {
    return new RootAllocator(
        RootAllocator.configBuilder()
            .allocationManagerFactory(new PinnedAllocations((PinnedSupply) gpu.pinned()))
            .maxAllocation(limit)
            .build());
  }

  /**
   * LZ4 and ZSTD from their native libraries, for Arrow Java's readers and writers. It needs no
   * GPU. A damaged or cut-off buffer throws {@link IllegalArgumentException}.
   */
  public static CompressionCodec.Factory codecs() {
    return FrameCodec.FACTORY;
  }
}
