package dev.longbow.cudf;

import ai.rapids.cudf.DType;
import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceBuffer;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.Layout;
import dev.longbow.arrow.internal.array.LayoutRules;
import dev.longbow.arrow.internal.array.Packer;
import dev.longbow.arrow.internal.array.Region;
import dev.longbow.arrow.internal.array.Storage;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.schema.Metadata;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Import;
import dev.longbow.internal.spi.Services;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/**
 * Makes a batch over cuDF's memory. Needs none of cuDF's native code. For one thread, which closes
 * it once it has the batch.
 */
final class Borrower implements AutoCloseable {
  private final Import lent;
  private final DeviceAllocator allocator;
  private final GpuStream stream;
  private final List<Storage> storages = new ArrayList<>();
  private @Nullable Region zeros;

  private Borrower(Import lent, DeviceAllocator allocator, GpuStream stream) {
    this.lent = lent;
    this.allocator = allocator;
    this.stream = stream;
  }

  /**
   * Counts what cuDF has queued so far as the writing of the memory.
   *
   * @param release runs once, on any thread, even if this throws: when the batch is closed, and the
   *     work that both sides have queued by then has finished
   */
  static Borrower of(Runnable release, DeviceAllocator allocator, GpuStream stream) {
    GpuStream theirs = Cleanup.orUndo(() -> DefaultStreams.beside(stream, release::run), release);
    // cuDF frees on the releasing thread's stream, which follows none of its other threads' work.
    var lent = new Import(() -> Cleanup.all(() -> Services.of(theirs).mark(), theirs::close));
    Cleanup.runOrUndo(() -> lent.readyAfter(theirs), lent::close);
    return new Borrower(lent, allocator, stream);
  }

  /** The columns, converted to a {@linkplain Types#returned returned} schema. */
  DeviceBatch batch(BatchSchema schema, List<RawColumn> columns) {
    List<ArrayNode> nodes = wrap("", schema.fields(), columns);
    try (DeviceBatch stored = batchOf(nodes, schema.metadata())) {
      return stored.cast(schema.fields(), allocator, stream);
    }
  }

  private static DeviceBatch batchOf(List<ArrayNode> columns, Metadata metadata) {
    var schema = new BatchSchema(ArrayNode.map(columns, ArrayNode::field), metadata);
    List<ArrayData> arrays = ArrayNode.map(columns, ArrayNode::array);
    return new DeviceBatch(
        new BatchData(schema, arrays.getFirst().length(), arrays, Metadata.EMPTY));
  }

  private List<ArrayNode> wrap(String prefix, List<BatchField> fields, List<RawColumn> columns) {
    return IntStream.range(0, fields.size())
        .mapToObj(i -> wrap(prefix + fields.get(i).name(), fields.get(i), columns.get(i)))
        .toList();
  }

  /** The column as it lies, under a field that casts to the wanted one. */
  private ArrayNode wrap(String path, BatchField wanted, RawColumn column) {
    check(path, wanted, column);
    List<ArrayNode> children = wrap(path + ".", wanted.children(), column.children());
    var field =
        new BatchField(
            wanted.name(),
            storedType(path, wanted.type(), column),
            wanted.nullable(),
            ArrayNode.map(children, ArrayNode::field),
            null,
            wanted.metadata());
    List<ArrayData> arrays = ArrayNode.map(children, ArrayNode::array);
    var array =
        new ArrayData(column.rows(), column.nulls(), 0, buffers(path, field, column), arrays, null);
    var node = new ArrayNode(field, path, array);
    LayoutRules.checkNode(node);
    if (field.type() instanceof ArrowType.Decimal type && type.equals(wanted.type())) {
      checkDigits(node, type);
    }
    return node;
  }

  private static void check(String path, BatchField wanted, RawColumn column) {
    DType type = column.type();
    List<RawColumn> children = column.children();
    boolean fits =
        wanted.type() instanceof ArrowType.Decimal
            ? type.isDecimalType()
            : type.equals(Types.toCudf(wanted.type()));
    if (Types.isBinary(wanted.type())) {
      fits &= children.size() == 1 && children.getFirst().type().equals(DType.UINT8);
    } else {
      fits &= children.size() == wanted.children().size();
    }
    if (!fits) {
      List<DType> below = children.stream().map(RawColumn::type).toList();
      throw LayoutRules.bad(
          path,
          "its field is %s, but cuDF has %s%s",
          wanted.typeName(),
          type,
          below.isEmpty() ? "" : " of " + below);
    }
    if (column.nulls() > 0 && !wanted.nullable()) {
      throw LayoutRules.bad(path, "it has nulls, but its field is not nullable");
    }
    if (Types.isBinary(wanted.type()) && children.getFirst().nulls() > 0) {
      throw LayoutRules.bad(path, "some of its bytes are null");
    }
  }

  private static ArrowType storedType(String path, ArrowType wanted, RawColumn column) {
    DType type = column.type();
    if (type.isDecimalType()) {
      return type.equals(Types.toCudf(wanted)) ? wanted : Types.toArrow(path, type);
    }
    return type.equals(DType.STRING) && column.offsetWidth() == Long.BYTES
        ? ArrowType.LargeUtf8.INSTANCE
        : Types.stored(wanted);
  }

  private List<Region> buffers(String path, BatchField field, RawColumn column) {
    Layout layout = Layout.of(field);
    long rows = column.rows();
    var buffers = new ArrayList<Region>();
    buffers.add(
        column.nulls() == 0 ? Region.NONE : wrap(path, column.validity(), layout.bytes(0, rows)));
    if (layout.hasEndOffset()) {
      // Without rows, cuDF has no offsets, where Arrow has one.
      long size = layout.bytes(1, rows);
      buffers.add(rows == 0 ? zeros(size) : wrap(path, column.offsets(), size));
    }
    if (layout.kind() == Layout.Kind.FIXED || layout.kind() == Layout.Kind.BINARY) {
      RawColumn values = Types.isBinary(field.type()) ? column.children().getFirst() : column;
      buffers.add(wrap(path, values.data(), values.dataSize()));
    }
    return buffers;
  }

  /** cuDF lets a decimal have any digits that fit its width. */
  private void checkDigits(ArrayNode decimals, ArrowType.Decimal type) {
    // A cast looks at the values only if the type changes.
    int precision = type.getPrecision() == 1 ? 2 : 1;
    var other = new ArrowType.Decimal(precision, type.getScale(), type.getBitWidth());
    String path = decimals.path();
    var source = new ArrayNode(BatchField.of(path, other), path, decimals.array());
    try (DeviceBatch unchecked = batchOf(List.of(source), Metadata.EMPTY)) {
      unchecked.cast(List.of(BatchField.of(path, type)), allocator, stream).close();
    }
  }

  private Region wrap(String path, long address, long size) {
    if (size == 0) {
      return zeros(0);
    }
    try {
      return keep(lent.wrap(address, size, stream));
    } catch (IllegalArgumentException e) {
      throw LayoutRules.bad(path, "%s", String.valueOf(e.getMessage()));
    }
  }

  private Region zeros(long size) {
    if (zeros == null) {
      try (DeviceBuffer buffer = allocator.allocate(Packer.ALIGNMENT, stream)) {
        buffer.fill((byte) 0, stream);
        zeros = keep(buffer.retain());
      }
    }
    return zeros.slice(0, size);
  }

  private Region keep(DeviceBuffer owner) {
    long size = owner.size();
    storages.add(Storage.pending().adopt(owner));
    return new Region(storages.getLast(), 0, size);
  }

  @Override
  public void close() {
    Cleanup.all(() -> storages.forEach(Storage::close), lent::close);
  }
}
