package dev.longbow.cudf;

import ai.rapids.cudf.BaseDeviceMemoryBuffer;
import ai.rapids.cudf.ColumnVector;
import ai.rapids.cudf.ColumnView;
import ai.rapids.cudf.DType;
import ai.rapids.cudf.DeviceMemoryBuffer;
import ai.rapids.cudf.Table;
import dev.longbow.arrow.internal.array.Layout;
import dev.longbow.arrow.internal.array.LayoutRules;
import dev.longbow.arrow.internal.array.Packer;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.internal.spi.CMemory;
import dev.longbow.internal.spi.Cleanup;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Turns {@link RawColumn}s into cuDF's native columns, and back. */
final class NativeColumns {
  /** The part of a {@code column_view} with its type, size, addresses and counts. */
  private static final int VIEW_WORDS = 6;

  private NativeColumns() {}

  /** A table whose last column to be closed closes the loan. So does a failure. */
  static Table tableOver(Loan loan) {
    return Cleanup.orUndo(
        () -> {
          // A buffer is the one thing that a column closes, also when it has been leaked.
          try (DeviceMemoryBuffer share = unowned(0, 0)) {
            share.setEventHandler(holders -> {
              if (holders == 0) {
                loan.close();
              }
            });
            return with(
                loan.columns(),
                column -> vector(column, share),
                vectors -> new Table(vectors.toArray(ColumnVector[]::new)));
          }
        },
        loan::close);
  }

  private static ColumnVector vector(RawColumn column, DeviceMemoryBuffer share) {
    return with(
        column.children(),
        NativeColumns::view,
        children -> {
          share.incRefCount();
          return new ColumnVector(
              column.type(),
              column.rows(),
              Optional.of(column.nulls()),
              data(column),
              validity(column),
              offsets(column),
              List.of(share),
              children.stream().mapToLong(ColumnView::getNativeView).toArray());
        });
  }

  private static ColumnView view(RawColumn column) {
    DType type = column.type();
    Optional<Long> nulls = Optional.of(column.nulls());
    if (!type.isNestedType()) {
      return new ColumnView(
          type, column.rows(), nulls, data(column), validity(column), offsets(column));
    }
    return with(
        column.children(),
        NativeColumns::view,
        children ->
            new ColumnView(
                type,
                column.rows(),
                nulls,
                validity(column),
                offsets(column),
                children.toArray(ColumnView[]::new)));
  }

  /** Makes columns for a parent or a table, which copies or retains them, and then closes them. */
  private static <V extends ColumnView, T> T with(
      List<RawColumn> columns, Function<RawColumn, V> make, Function<List<V>, T> use) {
    var made = new ArrayList<V>();
    try {
      columns.forEach(column -> made.add(make.apply(column)));
      return use.apply(made);
    } finally {
      Cleanup.each(made, ColumnView::close);
    }
  }

  private static @Nullable DeviceMemoryBuffer data(RawColumn column) {
    return column.data() == 0 ? null : unowned(column.data(), column.dataSize());
  }

  private static @Nullable DeviceMemoryBuffer validity(RawColumn column) {
    long size = Packer.padded(Layout.bitmapBytes(column.rows()));
    return column.validity() == 0 ? null : unowned(column.validity(), size);
  }

  private static @Nullable DeviceMemoryBuffer offsets(RawColumn column) {
    long size = (column.rows() + 1) * column.offsetWidth();
    return column.offsets() == 0 ? null : unowned(column.offsets(), size);
  }

  /** With no buffer of RMM's behind it, closing it frees nothing. */
  private static DeviceMemoryBuffer unowned(long address, long size) {
    return DeviceMemoryBuffer.fromRmm(address, size, 0);
  }

  /** Blocks, for each column of strings, to read its last offset on cuDF's stream. */
  static List<RawColumn> describe(Table table, BatchSchema schema) {
    return IntStream.range(0, table.getNumberOfColumns())
        .mapToObj(i -> describe(schema.fields().get(i).name(), table.getColumn(i)))
        .toList();
  }

  private static RawColumn describe(String name, ColumnView column) {
    long rows = column.getRowCount();
    BaseDeviceMemoryBuffer validity = column.getValid();
    BaseDeviceMemoryBuffer offsets = column.getOffsets();
    BaseDeviceMemoryBuffer data = column.getData();
    List<RawColumn> children = mapChildren(column, (_, child) -> describe(name, child));
    // A view's first row cannot be asked for. Its offsets or its children have more rows than it.
    boolean isView =
        offsets != null
            ? offsets.getLength() != (rows + 1) * Integer.BYTES
            : column.getType().equals(DType.STRUCT)
                ? children.stream().anyMatch(child -> child.rows() != rows)
                : rows > 0 && !startsAt(column, address(data));
    if (isView) {
      throw LayoutRules.bad(name, "it is made of a view of some rows; copy that in cuDF first");
    }
    int offsetWidth = offsets == null ? 0 : Integer.BYTES;
    if (offsets != null && column.getType().equals(DType.STRING)) {
      // The length of the offsets is always given for 32 bits, but the total counts what they take.
      long taken = column.getDeviceMemorySize() - length(validity) - length(data);
      offsetWidth = taken == (rows + 1) * Long.BYTES ? Long.BYTES : Integer.BYTES;
    }
    return new RawColumn(
        column.getType(),
        rows,
        column.getNullCount(),
        address(validity),
        address(offsets),
        offsetWidth,
        address(data),
        length(data),
        children);
  }

  /**
   * Whether the native {@code column_view} holds this address for its values. For one that skips
   * rows, cuDF reports that address plus their number, which is in none of its fields.
   */
  private static boolean startsAt(ColumnView column, long data) {
    return LongStream.of(CMemory.longs(column.getNativeView(), VIEW_WORDS))
        .anyMatch(word -> word == data);
  }

  private static long address(@Nullable BaseDeviceMemoryBuffer buffer) {
    return buffer == null ? 0 : buffer.getAddress();
  }

  private static long length(@Nullable BaseDeviceMemoryBuffer buffer) {
    return buffer == null ? 0 : buffer.getLength();
  }

  /** The field that says no more than the column's type does. */
  static BatchField fieldOf(String name, ColumnView column) {
    return fieldOf(name, name, column);
  }

  private static BatchField fieldOf(String path, String name, ColumnView column) {
    boolean isList = column.getType().equals(DType.LIST);
    List<BatchField> children =
        mapChildren(
            column,
            (index, child) -> {
              String childName = isList ? "item" : "f" + index;
              return fieldOf(path + "." + childName, childName, child);
            });
    return BatchField.of(
        name, Types.toArrow(path, column.getType()), children.toArray(BatchField[]::new));
  }

  private static <T> List<T> mapChildren(
      ColumnView column, BiFunction<Integer, ColumnView, T> mapper) {
    var mapped = new ArrayList<T>();
    for (int i = 0; i < column.getNumChildren(); i++) {
      try (ColumnView child = column.getChildColumnView(i)) {
        mapped.add(mapper.apply(i, child));
      }
    }
    return mapped;
  }
}
