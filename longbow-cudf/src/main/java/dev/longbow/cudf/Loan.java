package dev.longbow.cudf;

import ai.rapids.cudf.DType;
import dev.longbow.BufferAccess;
import dev.longbow.DeviceAllocator;
import dev.longbow.GpuEvent;
import dev.longbow.GpuStream;
import dev.longbow.KernelArg;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.Region;
import dev.longbow.arrow.internal.array.Storage;
import dev.longbow.arrow.internal.compute.Normalizer;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Services;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;

/**
 * A batch in cuDF's layout, lent to cuDF's default streams until this is closed. Needs none of
 * cuDF's native code. Any thread may close it.
 */
final class Loan implements AutoCloseable {
  /** cuDF counts in an {@code int}, also the offsets, of which there is one more. */
  private static final long MOST_ROWS = Integer.MAX_VALUE - 1;

  private final BatchSchema schema;
  private final BatchData batch;
  private final List<RawColumn> columns;
  private final GpuStream theirs;
  private final AtomicBoolean closed = new AtomicBoolean();

  private Loan(BatchSchema schema, BatchData batch, GpuStream stream) {
    this.schema = schema;
    this.batch = batch;
    columns = describe(batch.nodes(), schema.fields());
    theirs = DefaultStreams.beside(stream, null);
  }

  static Loan of(DeviceBatch source, DeviceAllocator allocator, GpuStream stream) {
    if (source.columnCount() == 0) {
      throw new IllegalArgumentException("a cuDF table needs at least one column");
    }
    BatchSchema schema = Types.returned(source.schema());
    List<BatchField> stored =
        schema.fields().stream().map(field -> Types.stored(field.name(), field)).toList();
    checkRows(source.internal().nodes().getFirst(), source.rowCount());
    BatchData normal;
    try (DeviceBatch converted = source.cast(stored, allocator, stream)) {
      normal = Normalizer.normalize(converted.internal(), allocator, stream);
    }
    Loan loan = Cleanup.orUndo(() -> new Loan(schema, normal, stream), normal::close);
    Cleanup.runOrUndo(() -> loan.startAfter(stream), loan::close);
    return loan;
  }

  /** The schema in which the columns come back. */
  BatchSchema schema() {
    return schema;
  }

  List<RawColumn> columns() {
    return columns;
  }

  private static List<RawColumn> describe(List<ArrayNode> nodes, List<BatchField> fields) {
    return IntStream.range(0, nodes.size())
        .mapToObj(i -> describe(nodes.get(i), fields.get(i)))
        .toList();
  }

  private static RawColumn describe(ArrayNode node, BatchField field) {
    ArrayData array = node.array();
    checkRows(node, array.length());
    Region offsets = node.layout().hasEndOffset() ? array.buffer(1) : Region.NONE;
    Region data =
        switch (node.layout().kind()) {
          case FIXED, BINARY -> array.buffers().getLast();
          default -> Region.NONE;
        };
    List<RawColumn> children = describe(node.children(), field.children());
    if (Types.isBinary(field.type())) {
      long size = data.size();
      children = List.of(new RawColumn(DType.UINT8, size, 0, 0, 0, 0, at(data), size, List.of()));
      data = Region.NONE;
    }
    return new RawColumn(
        Objects.requireNonNull(Types.toCudf(field.type())),
        array.length(),
        array.knownNullCount(),
        at(array.buffer(0)),
        at(offsets),
        node.layout().hasEndOffset() ? Integer.BYTES : 0,
        at(data),
        data.size(),
        children);
  }

  private static long at(Region region) {
    return region.size() == 0 ? 0 : region.buffer().address();
  }

  private static void checkRows(ArrayNode node, long rows) {
    if (rows > MOST_ROWS) {
      throw node.bad("cuDF takes at most %d rows, not %d; slice it", MOST_ROWS, rows);
    }
  }

  private void startAfter(GpuStream stream) {
    // Foreign work that the caller made the stream wait for is tracked nowhere else.
    try (GpuEvent earlier = Services.of(stream).recordUntimed()) {
      theirs.waitFor(earlier);
    }
    markAsRead();
  }

  /**
   * Has cuDF's later work follow the batch's writers, and counts its earlier work as reading. One
   * lease for the whole loan would keep the pool from returning idle memory.
   */
  private void markAsRead() {
    BufferAccess[] reads =
        batch.storages().stream()
            .map(Storage::buffer)
            .filter(buffer -> buffer.size() > 0)
            .map(KernelArg::read)
            .toArray(BufferAccess[]::new);
    theirs.lease(reads).close();
  }

  private void markAsReadUninterruptibly() {
    try {
      markAsRead();
    } catch (CancellationException e) {
      Thread.interrupted();
      try {
        markAsReadUninterruptibly();
      } finally {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Does not block: the memory is freed after the work that cuDF has queued so far. */
  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      Cleanup.all(this::markAsReadUninterruptibly, batch::close, theirs::close);
    }
  }
}
