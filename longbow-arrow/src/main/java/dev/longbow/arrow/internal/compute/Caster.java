package dev.longbow.arrow.internal.compute;

import dev.longbow.DeviceAllocator;
import dev.longbow.GpuStream;
import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.Fields;
import dev.longbow.arrow.internal.array.Layout;
import dev.longbow.arrow.internal.array.LayoutRules;
import dev.longbow.arrow.internal.array.Region;
import dev.longbow.arrow.internal.compute.Rounds.Pending;
import dev.longbow.arrow.internal.compute.Rounds.Validity;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.schema.Metadata;
import dev.longbow.internal.spi.Cleanup;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;

/** Walks columns together with their new types, and picks the cast for each array. */
public final class Caster {
  private final Rounds rounds;
  private final boolean allowsLoss;
  private final List<ArrayNode> newTexts = new ArrayList<>();

  private Caster(Rounds rounds, boolean allowsLoss) {
    this.rounds = rounds;
    this.allowsLoss = allowsLoss;
  }

  /** Each target replaces the field of its name. The caller closes the result. */
  public static BatchData cast(
      BatchData batch,
      List<BatchField> targets,
      boolean allowsLoss,
      DeviceAllocator allocator,
      GpuStream stream) {
    try (var rounds = new Rounds(batch, allocator, stream)) {
      var caster = new Caster(rounds, allowsLoss);
      List<ArrayNode> nodes = batch.nodes();
      var fields = new ArrayList<>(batch.schema().fields());
      List<Pending> columns = new ArrayList<>(ArrayNode.map(nodes, node -> node::array));
      int[] places = placesByName(fields, targets);
      var seen = new HashSet<Integer>();
      for (int i = 0; i < places.length; i++) {
        BatchField target = targets.get(i);
        if (!seen.add(places[i])) {
          throw LayoutRules.bad(target.name(), "it is given two types");
        }
        fields.set(places[i], target);
        columns.set(places[i], caster.cast(nodes.get(places[i]), target, List.of()));
      }
      BatchData result = rounds.finish(fields, columns);
      Cleanup.runOrUndo(() -> new ContentChecks(caster.newTexts, true).run(stream), result::close);
      return result;
    }
  }

  /** Names may repeat if they are the same on both sides. */
  private static int[] placesByName(List<BatchField> fields, List<BatchField> targets) {
    return names(fields).equals(names(targets))
        ? IntStream.range(0, fields.size()).toArray()
        : names(targets).stream()
            .mapToInt(new BatchSchema(fields, Metadata.EMPTY)::indexOf)
            .toArray();
  }

  private static List<String> names(List<BatchField> fields) {
    return ArrayNode.map(fields, BatchField::name);
  }

  private Pending cast(ArrayNode node, BatchField target, List<ArrayNode> parents) {
    ArrayData array = node.array();
    if (node.field().nullable() && !target.nullable() && array.knownNullCount() != 0) {
      Job counting =
          array.knownNullCount() > 0
              ? null
              : rounds.awaited(Moves.countNulls(rounds.first, Rows.all(array)));
      Pending converted = convert(node, target, parents);
      return () -> {
        if (counting == null || counting.tally() > 0) {
          throw node.bad("it has nulls, but its new field is not nullable");
        }
        return converted.finish();
      };
    }
    return convert(node, target, parents);
  }

  private Pending convert(ArrayNode node, BatchField target, List<ArrayNode> parents) {
    BatchField field = node.field();
    if (needsNoWork(field, target)) {
      return node::array;
    }
    Layout.Kind kind = node.layout().kind();
    if (kind == Layout.Kind.NULL && Constants.canBeNull(target)) {
      ArrayData nulls =
          rounds.hold(
              Constants.nulls(target, node.array().length(), rounds.allocator, rounds.stream));
      return () -> nulls;
    }
    if (target.dictionary() != null && field.dictionary() != null) {
      return dictionary(node, target, target.dictionary());
    }
    if (field.dictionary() != null || kind == Layout.Kind.RUN_END) {
      return Decoder.decode(rounds, node, decoded -> cast(decoded, target, parents));
    }
    if (countsTime(field)
        && target.type() instanceof ArrowType.Int
        && target.dictionary() == null) {
      BatchField stored = NumberCast.integers(node.layout().width());
      return convert(new ArrayNode(stored, node.path(), node.array()), target, parents);
    }
    if (NumberType.of(field) != null && NumberType.of(target) != null) {
      return new NumberCast(rounds, node, target).plan(parents, allowsLoss);
    }
    if (isBytes(field) && isBytes(target)) {
      return bytes(node, target);
    }
    if (nestsAlike(field, target)) {
      return kind == Layout.Kind.LIST && !node.array().isCompact()
          ? rounds.gathering(
              field,
              node.path(),
              List.of(Rows.all(node.array())),
              compact -> nested(compact, target, parents))
          : nested(node, target, parents);
    }
    throw node.bad("there is no cast from %s to %s", field.typeName(), target.typeName());
  }

  /** Whether the same array serves both, and its children's nulls need no look. */
  private static boolean needsNoWork(BatchField field, BatchField target) {
    boolean same =
        Fields.sameType(field, target)
            && (!(field.type() instanceof ArrowType.Struct)
                || names(field.children()).equals(names(target.children())));
    for (int i = 0; same && i < field.children().size(); i++) {
      BatchField child = field.children().get(i);
      BatchField wanted = target.children().get(i);
      same = (wanted.nullable() || !child.nullable()) && needsNoWork(child, wanted);
    }
    return same;
  }

  private Pending dictionary(ArrayNode node, BatchField target, DictionaryEncoding encoding) {
    ArrayNode values = Objects.requireNonNull(node.dictionary());
    Pending dictionary = cast(values, target.withDictionary(null).withNullable(true), List.of());
    ArrowType.Int indexType = Objects.requireNonNull(node.field().dictionary()).getIndexType();
    // An index that wrapped would mean another value, so none may.
    Pending indices =
        indexType.equals(encoding.getIndexType())
            ? node::array
            : new NumberCast(
                    rounds, Decoder.indices(node), BatchField.of("", encoding.getIndexType()))
                .plan(List.of(), false);
    return () -> indices.finish().with(List.of(), dictionary.finish());
  }

  private static boolean countsTime(BatchField field) {
    return switch (field.type().getTypeID()) {
      case Date, Time, Timestamp, Duration -> true;
      default -> false;
    };
  }

  private static boolean isBytes(BatchField field) {
    Layout.Kind kind = Layout.of(field).kind();
    return field.dictionary() == null
        && (kind == Layout.Kind.BINARY
            || kind == Layout.Kind.BINARY_VIEW
            || field.type() instanceof ArrowType.FixedSizeBinary);
  }

  private Pending bytes(ArrayNode node, BatchField target) {
    Pending written = new StringJobs(rounds, node, null).writeAs(target);
    return () -> {
      ArrayData array = written.finish();
      if (Check.isText(target) && !Check.isText(node.field())) {
        newTexts.add(new ArrayNode(target, node.path(), array));
      }
      return array;
    };
  }

  /** Only a map is known to have what a map needs: keys that are never null. */
  private static boolean nestsAlike(BatchField field, BatchField target) {
    Layout from = Layout.of(field);
    Layout to = Layout.of(target);
    return switch (from.kind()) {
      case STRUCT -> from.equals(to);
      case FIXED_LIST -> from.equals(to) || (to.kind() == Layout.Kind.LIST && !isMap(target));
      case LIST -> to.kind() == from.kind() && (isMap(field) || !isMap(target));
      default -> false;
    };
  }

  private static boolean isMap(BatchField field) {
    return field.type() instanceof ArrowType.Map;
  }

  /** A list is compact, so that only the items of its rows are cast. */
  private Pending nested(ArrayNode node, BatchField target, List<ArrayNode> above) {
    ArrayData array = node.array();
    Validity validity = rounds.copyValidity(array);
    Layout to = Layout.of(target);
    List<Region> buffers =
        to.hasEndOffset()
            ? List.of(validity.bitmap(), offsets(node, to.width()))
            : List.of(validity.bitmap());
    List<ArrayNode> parents = Stream.concat(Stream.of(node), above.stream()).toList();
    List<ArrayNode> sources = node.children();
    int[] places = placesOfChildren(node, target, above);
    int each = node.layout().childRowsPerRow();
    List<Pending> children = new ArrayList<>();
    for (int i = 0; i < places.length; i++) {
      ArrayNode child = sources.get(places[i]);
      ArrayData rows =
          each < 0
              ? child.array()
              : child.array().slice(array.offset() * each, array.length() * each);
      children.add(
          cast(
              new ArrayNode(child.field(), child.path(), rows), target.children().get(i), parents));
    }
    return () ->
        ArrayData.compact(
            array.length(),
            validity.nulls(),
            buffers,
            ArrayNode.map(children, Pending::finish),
            null);
  }

  private Region offsets(ArrayNode lists, int width) {
    return lists.layout().hasEndOffset()
        ? NumberCast.offsets(rounds, lists, width)
        : Implied.offsets(rounds.first, lists, width);
  }

  /** Writers differ in what they call a list's items, and a map's keys and values. */
  private static int[] placesOfChildren(ArrayNode node, BatchField target, List<ArrayNode> above) {
    List<BatchField> children = node.field().children();
    boolean entries = !above.isEmpty() && isMap(above.getFirst().field());
    if (children.size() == target.children().size()
        && (entries || node.layout().kind() != Layout.Kind.STRUCT)) {
      return IntStream.range(0, children.size()).toArray();
    }
    try {
      return placesByName(children, target.children());
    } catch (IllegalArgumentException e) {
      throw node.bad("among its children, %s", String.valueOf(e.getMessage()));
    }
  }
}
