package dev.longbow.arrow.internal.compute;

import dev.longbow.DeviceAllocator;
import dev.longbow.GpuStream;
import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.DeviceReads;
import dev.longbow.arrow.internal.array.Layout;
import dev.longbow.arrow.internal.array.LayoutRules;
import dev.longbow.arrow.internal.array.Packer;
import dev.longbow.arrow.internal.array.Region;
import dev.longbow.arrow.internal.compute.Rounds.Pending;
import dev.longbow.arrow.internal.compute.Rounds.Validity;
import java.util.List;
import java.util.function.Function;

/**
 * Takes away the freedoms that Arrow gives to a layout, for a consumer that allows none of them.
 * Only the buffers that break one of these rules are written anew:
 *
 * <ul>
 *   <li>Rows start where their buffers do, offsets start at 0, and children have no spare rows.
 *   <li>A null string or list is empty, and the children of a null struct are null.
 *   <li>Null counts are exact. A bitmap starts at a 32-bit word, and can be read up to a multiple
 *       of 64 bytes.
 *   <li>Values are aligned to their width.
 * </ul>
 */
public final class Normalizer {
  private final Rounds rounds;

  private Normalizer(Rounds rounds) {
    this.rounds = rounds;
  }

  /**
   * Blocks only for strings, lists, structs with nulls, and slices with nulls. The caller closes
   * the result.
   *
   * @param batch has only structs, types with offsets, and widths that are powers of two
   */
  public static BatchData normalize(BatchData batch, DeviceAllocator allocator, GpuStream stream) {
    try (var rounds = new Rounds(batch, allocator, stream)) {
      var normalizer = new Normalizer(rounds);
      return rounds.finish(batch.schema().fields(), ArrayNode.map(batch.nodes(), normalizer::plan));
    }
  }

  private Pending plan(ArrayNode node) {
    return plan(node, Validity.NO_NULLS);
  }

  private Pending plan(ArrayNode node, Validity parents) {
    return withValidity(
        node.array(),
        parents,
        validity ->
            switch (node.layout().kind()) {
              case FIXED -> fixed(node, validity);
              case STRUCT -> struct(node, validity);
              case BINARY, LIST -> spans(node, validity);
              default -> throw node.bad("%s has no normal form", node.field().typeName());
            });
  }

  private Pending withValidity(
      ArrayData array, Validity parents, Function<Validity, Pending> plan) {
    long known = array.knownNullCount();
    if (parents.nulls() == 0 && known == 0) {
      return plan.apply(Validity.NO_NULLS);
    }
    Region inPlace = known > 0 ? bitmapInPlace(array) : Region.NONE;
    if (parents.nulls() == 0 && inPlace.size() > 0) {
      return plan.apply(new Validity(inPlace, known, null));
    }
    if (known == 0) {
      return plan.apply(parents);
    }
    Validity both = Implied.validity(rounds.early(), array, parents.bitmap());
    return rounds.later(() -> {
      boolean unchanged = both.nulls() == known && inPlace.size() > 0;
      return plan.apply(
          both.nulls() == 0
              ? Validity.NO_NULLS
              : new Validity(unchanged ? inPlace : both.bitmap(), both.nulls(), null));
    });
  }

  /** The bytes of an array's bitmap from its first row on, or none if they break the rules. */
  private static Region bitmapInPlace(ArrayData array) {
    if (array.offset() % Byte.SIZE != 0) {
      return Region.NONE;
    }
    Region bitmap =
        array.buffer(0).slice(array.offset() / Byte.SIZE, Layout.bitmapBytes(array.length()));
    long room = bitmap.storage().buffer().size() - bitmap.offset();
    return bitmap.buffer().alignment() >= Integer.BYTES && room >= Packer.padded(bitmap.size())
        ? bitmap
        : Region.NONE;
  }

  private Pending fixed(ArrayNode node, Validity validity) {
    int width = node.layout().width();
    Region values = Rows.all(node.array()).entries(1, width);
    if (values.size() > 0 && values.buffer().alignment() < width) {
      Region aligned = rounds.first.output(values.size());
      Moves.copy(rounds.first, values, aligned);
      values = aligned;
    }
    return result(node, validity, List.of(validity.bitmap(), values), List.of());
  }

  private Pending struct(ArrayNode node, Validity validity) {
    ArrayData array = node.array();
    List<Pending> children =
        ArrayNode.map(
            node.children(), child -> plan(rows(child, array.offset(), array.length()), validity));
    return result(node, validity, List.of(validity.bitmap()), children);
  }

  /** Null rows are empty if the valid ones cover all between the first and the last offset. */
  private Pending spans(ArrayNode node, Validity validity) {
    ArrayData array = node.array();
    int width = node.layout().width();
    Region offsets = array.buffer(1).slice(array.offset() * width, (array.length() + 1) * width);
    List<Region> buffers = List.of(Region.NONE, offsets);
    Rows rows = Rows.all(new ArrayData(array.length(), 0, 0, buffers, List.of(), null));
    long limit = LayoutRules.offsetLimit(node.layout(), array);
    Moves.Ends ends = Moves.offsetsAround(rounds.early(), rows, width);
    Spans valid = validity.nulls() == 0 ? null : measure(node, rows, validity, limit);
    return rounds.later(() -> {
      LayoutRules.checkOffsetRange(node.path(), ends.first(), ends.last(), limit);
      return valid == null || valid.total() == ends.last() - ends.first()
          ? shared(node, validity, offsets, ends)
          : packed(node, validity, valid);
    });
  }

  private Spans measure(ArrayNode node, Rows rows, Validity validity, long limit) {
    int width = node.layout().width();
    Region offsets = rows.array().buffer(1);
    Region data = hasItems(node) ? Region.NONE : node.array().buffer(2);
    var source =
        new Spans.Source(Spans.Kind.OFFSETS, validity.bitmap(), offsets, data, width, limit);
    return new Spans(rounds.early(), rows, source)
        .refusing((row, _) -> {
          long[] ends = DeviceReads.integers(offsets, width, rounds.stream, row, row + 1);
          return node.bad("row %d: its offsets %d and %d are impossible", row, ends[0], ends[1]);
        });
  }

  private Pending shared(ArrayNode node, Validity validity, Region offsets, Moves.Ends ends) {
    Region fromZero = offsets;
    if (ends.first() != 0) {
      fromZero = rounds.first.output(offsets.size());
      int width = node.layout().width();
      Moves.shift(rounds.first, offsets, fromZero, width, Long.MAX_VALUE, -ends.first());
    }
    long count = ends.last() - ends.first();
    if (hasItems(node)) {
      Pending items = plan(rows(node.children().getFirst(), ends.first(), count));
      return result(node, validity, List.of(validity.bitmap(), fromZero), List.of(items));
    }
    Region data = node.array().buffer(2).slice(ends.first(), count);
    return result(node, validity, List.of(validity.bitmap(), fromZero, data), List.of());
  }

  private Pending packed(ArrayNode node, Validity validity, Spans valid) {
    KernelTable table = hasItems(node) ? rounds.early() : rounds.first;
    Region offsets = table.output(node.layout().bytes(1, node.array().length()));
    var target = new Spans.Target(offsets, Region.NONE, 0, 0);
    if (!hasItems(node)) {
      Region data = table.output(valid.total());
      valid.pack(table, target, data, 1);
      return result(node, validity, List.of(validity.bitmap(), offsets, data), List.of());
    }
    ArrayNode child = node.children().getFirst();
    var picks = new Picks(table, valid.total(), child.array().length(), false);
    valid.pack(table, target, picks.region(), picks.width());
    Pending items =
        rounds.gathering(
            child.field(), child.path(), List.of(Rows.picked(child.array(), picks)), this::plan);
    return result(node, validity, List.of(validity.bitmap(), offsets), List.of(items));
  }

  private static boolean hasItems(ArrayNode node) {
    return node.layout().kind() == Layout.Kind.LIST;
  }

  private static ArrayNode rows(ArrayNode node, long from, long count) {
    return new ArrayNode(node.field(), node.path(), node.array().slice(from, count));
  }

  private static Pending result(
      ArrayNode node, Validity validity, List<Region> buffers, List<Pending> children) {
    return () ->
        ArrayData.compact(
            node.array().length(),
            validity.nulls(),
            buffers,
            ArrayNode.map(children, Pending::finish),
            null);
  }
}
