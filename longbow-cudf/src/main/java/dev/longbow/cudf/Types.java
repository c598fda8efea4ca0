package dev.longbow.cudf;

import ai.rapids.cudf.DType;
import ai.rapids.cudf.DType.DTypeEnum;
import dev.longbow.arrow.internal.array.Fields;
import dev.longbow.arrow.internal.array.LayoutRules;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.schema.Metadata;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/** Which of cuDF's types stands for which of Arrow's. Needs none of cuDF's native code. */
final class Types {
  private static final Map<DType, ArrowType> ARROW = arrowTypes();
  private static final Map<ArrowType, DType> CUDF =
      ARROW.keySet().stream().collect(Collectors.toMap(ARROW::get, type -> type));

  private Types() {}

  private static Map<DType, ArrowType> arrowTypes() {
    var types = new HashMap<DType, ArrowType>();
    for (DType type : List.of(DType.INT8, DType.INT16, DType.INT32, DType.INT64)) {
      types.put(type, new ArrowType.Int(bits(type), true));
    }
    for (DType type : List.of(DType.UINT8, DType.UINT16, DType.UINT32, DType.UINT64)) {
      types.put(type, new ArrowType.Int(bits(type), false));
    }
    for (TimeUnit unit : TimeUnit.values()) {
      types.put(counting("TIMESTAMP", unit), new ArrowType.Timestamp(unit, null));
      types.put(counting("DURATION", unit), new ArrowType.Duration(unit));
    }
    types.put(DType.FLOAT32, new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE));
    types.put(DType.FLOAT64, new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE));
    types.put(DType.BOOL8, ArrowType.Bool.INSTANCE);
    types.put(DType.TIMESTAMP_DAYS, new ArrowType.Date(DateUnit.DAY));
    types.put(DType.STRING, ArrowType.Utf8.INSTANCE);
    types.put(DType.LIST, ArrowType.List.INSTANCE);
    types.put(DType.STRUCT, ArrowType.Struct.INSTANCE);
    return types;
  }

  private static DType counting(String kind, TimeUnit unit) {
    return DType.create(DTypeEnum.valueOf(kind + "_" + unit + "S"));
  }

  private static int bits(DType type) {
    return Byte.SIZE * type.getSizeInBytes();
  }

  /** The Arrow type that says no more than cuDF's does. */
  static ArrowType toArrow(String path, DType type) {
    ArrowType same =
        type.isDecimalType()
            ? new ArrowType.Decimal(type.getDecimalMaxPrecision(), -type.getScale(), bits(type))
            : ARROW.get(type);
    if (same == null) {
      throw LayoutRules.bad(path, "Arrow has no type for cuDF's %s", type);
    }
    return same;
  }

  /** What holds a {@linkplain #returned returned} type in cuDF, if anything does. */
  static @Nullable DType toCudf(ArrowType type) {
    return switch (type.getTypeID()) {
      case LargeUtf8, Utf8View -> DType.STRING;
      case Binary, LargeBinary, BinaryView, FixedSizeBinary, LargeList, Map -> DType.LIST;
      case Timestamp -> counting("TIMESTAMP", ((ArrowType.Timestamp) type).getUnit());
      case Date -> CUDF.getOrDefault(type, DType.TIMESTAMP_MILLISECONDS);
      case Decimal -> decimal((ArrowType.Decimal) type);
      default -> CUDF.get(type);
    };
  }

  /** cuDF counts its scale the other way, and allows no more of it than there are digits. */
  private static @Nullable DType decimal(ArrowType.Decimal type) {
    if (type.getBitWidth() > 128 || type.getScale() == Integer.MIN_VALUE) {
      return null;
    }
    DTypeEnum width = DTypeEnum.valueOf("DECIMAL" + type.getBitWidth());
    return type.getScale() > DType.create(width, 0).getDecimalMaxPrecision()
        ? null
        : DType.create(width, -type.getScale());
  }

  /** Whether cuDF holds it as lists of bytes. */
  static boolean isBinary(ArrowType type) {
    return switch (type.getTypeID()) {
      case Binary, LargeBinary, BinaryView, FixedSizeBinary -> true;
      default -> false;
    };
  }

  /** The schema in which columns of this one come back from cuDF. */
  static BatchSchema returned(BatchSchema schema) {
    return new BatchSchema(
        schema.fields().stream().map(field -> returned(field, false, false)).toList(),
        schema.metadata());
  }

  private static BatchField returned(BatchField field, boolean inNullStruct, boolean isEntries) {
    boolean runs = field.type() instanceof ArrowType.RunEndEncoded;
    if (runs || field.dictionary() != null) {
      BatchField values =
          runs ? field.children().getLast().withName(field.name()) : field.withDictionary(null);
      Metadata metadata = withoutExtension(field.metadata());
      return returned(values.withNullable(true).withMetadata(metadata), false, isEntries);
    }
    boolean nullable = field.nullable() || inNullStruct;
    boolean hides = nullable && field.type() instanceof ArrowType.Struct;
    boolean isMap = field.type() instanceof ArrowType.Map;
    var children =
        field.children().stream()
            .map(child -> returned(child, hides, isMap))
            .collect(Collectors.toCollection(ArrayList::new));
    if (isEntries) { // A map's keys are never null, even if a dictionary held them.
      children.set(0, children.getFirst().withNullable(field.children().getFirst().nullable()));
    }
    ArrowType type =
        field.type() instanceof ArrowType.FixedSizeList ? ArrowType.List.INSTANCE : field.type();
    var result = new BatchField(field.name(), type, nullable, children, null, field.metadata());
    return Fields.sameType(field, result)
        ? result
        : result.withMetadata(withoutExtension(field.metadata()));
  }

  /** An extension type is defined over one storage type, and is invalid over another. */
  private static Metadata withoutExtension(Metadata metadata) {
    return new Metadata(
        metadata.entries().stream()
            .filter(entry -> !entry.key().startsWith("ARROW:extension:"))
            .toList());
  }

  /**
   * The Arrow field with the layout in which cuDF holds a {@linkplain #returned returned} one.
   *
   * @throws IllegalArgumentException if cuDF lacks its type, or that of a child
   */
  static BatchField stored(String path, BatchField field) {
    if (toCudf(field.type()) == null) {
      throw LayoutRules.bad(path, "cuDF has no type for %s; cast or drop it", field.typeName());
    }
    return BatchField.of(
        field.name(),
        stored(field.type()),
        field.children().stream()
            .map(child -> stored(path + "." + child.name(), child))
            .toArray(BatchField[]::new));
  }

  static ArrowType stored(ArrowType type) {
    return switch (type.getTypeID()) {
      case Bool -> new ArrowType.Int(Byte.SIZE, false);
      case LargeUtf8, Utf8View -> ArrowType.Utf8.INSTANCE;
      case LargeList -> ArrowType.List.INSTANCE;
      default -> isBinary(type) ? ArrowType.Binary.INSTANCE : type;
    };
  }
}
