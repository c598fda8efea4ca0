package dev.longbow.cudf;

import ai.rapids.cudf.ColumnVector;
import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.Table;
import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceInfo;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Services;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * A cuDF table with the Arrow schema that cuDF does not keep: names, time zones, precisions and
 * metadata. It crosses to and from a {@link DeviceBatch} in the same GPU memory, where the layouts
 * agree, and other columns are converted on the GPU.
 *
 * <p>The creator closes it. Batches, tables and cuDF's columns may be closed in any order and on
 * any thread: memory is freed when the last of them is closed and the work of both libraries on it
 * has finished. Any thread may call. A crossing orders Longbow's work with cuDF's default stream,
 * of every thread. A stream of another GPU than cuDF's, or of another context than the primary one,
 * is refused.
 */
public final class CudfTable implements AutoCloseable {
  private static final PrimaryContext CONTEXT = new PrimaryContext(dev.longbow.cuda.Cuda::open);

  private final Table table;
  private final BatchSchema schema;
  private boolean closed;

  private CudfTable(Table table, BatchSchema schema) {
    this.table = table;
    this.schema = schema;
  }

  /**
   * Lends a batch to cuDF, whose later work waits for the batch's writers. The batch stays the
   * caller's. Blocks, interruptibly, only to look at strings, lists, dictionaries and runs, and at
   * the nulls of structs and slices.
   *
   * @param allocator gives the memory of converted columns
   * @throws IllegalArgumentException if the batch has no columns, or naming a column whose type
   *     cuDF lacks or that is too long for it
   */
  public static CudfTable of(DeviceBatch batch, DeviceAllocator allocator, GpuStream stream) {
    checkDevice(stream);
    Loan loan = Loan.of(batch, allocator, stream);
    return new CudfTable(NativeColumns.tableOver(loan), loan.schema());
  }

  /**
   * Takes over a table, even if this throws, and names its columns. The items of lists are called
   * {@code item}, and the fields of structs {@code f0}, {@code f1} and so on. Timestamps have no
   * zone, and decimals the greatest precision of their width.
   *
   * @throws IllegalArgumentException unless there is a name for each column, and Arrow has its type
   */
  public static CudfTable of(Table table, String... names) {
    return takeOver(
        table,
        () -> {
          checkCount(table, names.length);
          return BatchSchema.of(
              IntStream.range(0, names.length)
                  .mapToObj(i -> NativeColumns.fieldOf(names[i], table.getColumn(i)))
                  .toArray(BatchField[]::new));
        });
  }

  /**
   * Takes over a table, even if this throws, and says what its columns are in Arrow. That may be
   * the schema of a batch that they were computed from; see {@link #schema()}.
   *
   * @throws IllegalArgumentException unless there is a field for each column
   */
  public static CudfTable of(Table table, BatchSchema schema) {
    return takeOver(
        table,
        () -> {
          checkCount(table, schema.fields().size());
          return Types.returned(schema);
        });
  }

  private static CudfTable takeOver(Table table, Supplier<BatchSchema> schema) {
    Objects.requireNonNull(table, "table");
    return Cleanup.orUndo(() -> new CudfTable(table, schema.get()), table::close);
  }

  private static void checkCount(Table table, int named) {
    if (table.getNativeView() == 0) {
      throw new IllegalStateException("the table is closed");
    }
    if (table.getNumberOfColumns() != named) {
      throw new IllegalArgumentException(
          "the table has " + table.getNumberOfColumns() + " columns, not " + named);
    }
  }

  /** The table, borrowed until this is closed. */
  public synchronized Table table() {
    if (closed || table.getNativeView() == 0) {
      throw new IllegalStateException("the table is closed");
    }
    return table;
  }

  /**
   * What {@link #toBatch} gives: the schema that this was made with, but with the values in place
   * of dictionaries and runs, and with lists in place of fixed-size lists. Those values, and the
   * fields of a nullable struct, are nullable.
   */
  public BatchSchema schema() {
    return schema;
  }

  /** The one column with this name, borrowed. Its {@code incRefCount()} makes an owner. */
  public ColumnVector column(String name) {
    return table().getColumn(schema.indexOf(name));
  }

  /**
   * The table as a batch, which the caller closes. Every stream that uses it waits for the work
   * that cuDF has queued so far. Blocks for that work only to learn the size of strings, to check
   * the digits of decimals, and to convert what has offsets.
   *
   * @param allocator gives the memory of converted columns
   * @throws IllegalArgumentException naming a column whose type, nulls or digits do not fit its
   *     field
   */
  public DeviceBatch toBatch(DeviceAllocator allocator, GpuStream stream) {
    checkDevice(stream);
    Table held = retain();
    try (var borrower = Borrower.of(held::close, allocator, stream)) {
      return borrower.batch(schema, NativeColumns.describe(held, schema));
    }
  }

  private synchronized Table retain() {
    Table open = table();
    return new Table(
        IntStream.range(0, open.getNumberOfColumns())
            .mapToObj(open::getColumn)
            .toArray(ColumnVector[]::new));
  }

  private static void checkDevice(GpuStream stream) {
    DeviceInfo ours = Services.of(stream).device();
    if (ours.isSimulated()) {
      throw new IllegalArgumentException("cuDF needs a real GPU, but the stream is a simulator's");
    }
    int theirs = Cuda.getDevice();
    if (ours.ordinal() != theirs) {
      throw new IllegalArgumentException(
          "cuDF works on GPU " + theirs + ", but the stream belongs to " + ours);
    }
    CONTEXT.check(stream);
  }

  /** Closes the table. Closing twice does nothing. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      table.close();
    }
  }

  @Override
  public String toString() {
    return "CudfTable[" + table.getRowCount() + " rows, " + schema.fields() + "]";
  }
}
