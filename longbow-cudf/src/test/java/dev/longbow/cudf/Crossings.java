package dev.longbow.cudf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.longbow.DeviceBuffer;
import dev.longbow.GpuFatalException;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceBatchReader;
import dev.longbow.arrow.DeviceColumn;
import dev.longbow.arrow.internal.array.Layout;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.testing.AwkwardColumns;
import dev.longbow.arrow.testing.DeviceCells;
import dev.longbow.arrow.testing.Gold;
import dev.longbow.arrow.testing.RandomFields;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.internal.spi.TrackedBuffer;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;

/** Sends columns across and back, one at a time, and reports all that go wrong together. */
final class Crossings {
  /** A column as the other side has it, what it holds there, and the batch that came back. */
  record Crossed(RawColumn layout, List<Object> cells, DeviceBatch back) {}

  private final TestGpu test;
  private final Function<DeviceBatch, Crossed> cross;
  private final List<String> failures = new ArrayList<>();
  private int crossed;
  private int refused;
  private int buffersInPlace;

  Crossings(TestGpu test, Function<DeviceBatch, Crossed> cross) {
    this.test = test;
    this.cross = cross;
  }

  void checkGoldFiles() throws IOException {
    for (Gold gold : Gold.all()) {
      try (var reader = DeviceBatchReader.open(gold.file(), test.stream())) {
        reader.forEach(batch -> batch.columns().forEach(column -> check("" + gold, column, true)));
      }
    }
    report(380, 100);
    assertThat(buffersInPlace).as("buffers found in place").isGreaterThan(300);
  }

  /** Slices, with garbage under their nulls, in buffers that are barely aligned. */
  void checkAwkwardColumns(int seeds) {
    for (int seed = 0; seed < seeds; seed++) {
      var random = new Random(seed);
      try (var columns = new AwkwardColumns(random, test.stream())) {
        for (BatchField field : new RandomFields(random, false).fields(6, 3)) {
          int rows = List.of(0, 1, 33, 70).get(random.nextInt(4));
          check("seed " + seed, columns.column(field, rows), false);
        }
      }
    }
    report(2 * seeds, seeds);
  }

  private void report(int leastCrossed, int leastRefused) {
    assertThat(failures.size())
        .withFailMessage("%d columns failed:%n%s", failures.size(), String.join("\n", failures))
        .isZero();
    assertThat(crossed).as("columns that crossed").isGreaterThan(leastCrossed);
    assertThat(refused).as("columns that were refused").isGreaterThan(leastRefused);
  }

  private void check(String source, DeviceColumn column, boolean isLoaded) {
    try (DeviceBatch batch = DeviceBatch.of(column)) {
      if (isLacking(column.field())) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> cross.apply(batch).back().close())
            .withMessageStartingWith("column '" + column.field().name())
            .withMessageContaining("cuDF has no type for");
        refused++;
      } else {
        checkCrosses(batch, isLoaded);
        crossed++;
      }
    } catch (GpuFatalException e) {
      throw new AssertionError("at " + source + ", " + column + ", after " + failures, e);
    } catch (RuntimeException | AssertionError e) {
      String text = e.toString().replaceAll("\\s+", " ");
      failures.add("%s, %s%n  %.280s%n  at %s".formatted(source, column, text, ourFrames(e)));
    }
  }

  private static String ourFrames(Throwable failure) {
    return Arrays.stream(failure.getStackTrace())
        .filter(frame -> frame.getClassName().matches("(dev\\.longbow|ai\\.rapids)\\..*"))
        .limit(5)
        .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
        .collect(Collectors.joining(" < "));
  }

  private void checkCrosses(DeviceBatch batch, boolean isLoaded) {
    List<Object> expected = cells(batch);
    BatchField field = batch.column(0).field();
    Crossed result = cross.apply(batch);
    try (DeviceBatch back = result.back()) {
      assertSameRows("in cuDF", result.cells(), expected);
      assertSameRows("back", cells(back), expected);
      BatchField returned = back.column(0).field();
      assertThat(returned.name()).isEqualTo(field.name());
      if (keepsItsType(field)) {
        assertThat(returned.typeName()).isEqualTo(field.typeName());
        assertThat(returned.metadata()).isEqualTo(field.metadata());
        assertThat(returned.nullable()).isEqualTo(field.nullable());
      }
      if (isLoaded && needsNoConversion(field)) {
        checkInPlace(batch.column(0), result.layout(), back.column(0), false);
      }
    }
  }

  private List<Object> cells(DeviceBatch batch) {
    return DeviceCells.rows(batch, test.stream()).stream().map(row -> row.get(0)).toList();
  }

  private static void assertSameRows(String where, List<Object> actual, List<Object> expected) {
    assertThat(actual.size()).as("rows %s", where).isEqualTo(expected.size());
    for (int row = 0; row < actual.size(); row++) {
      assertThat(actual.get(row)).as("row %d %s", row, where).isEqualTo(expected.get(row));
    }
  }

  private void checkInPlace(
      DeviceColumn ours, RawColumn theirs, DeviceColumn back, boolean belowNulls) {
    if (ours.length() == 0) {
      return;
    }
    if (!belowNulls && ours.validity().isPresent()) {
      assertSame("validity", ours, theirs.validity(), back, c -> c.validity().get().bytes());
    }
    Layout layout = Layout.of(ours.field());
    if (layout.kind() == Layout.Kind.FIXED && ours.values().alignment() >= layout.width()) {
      assertSame("values", ours, theirs.data(), back, DeviceColumn::values);
    } else if (layout.kind() == Layout.Kind.STRUCT) {
      for (int i = 0; i < ours.childCount(); i++) {
        boolean hides = belowNulls || ours.validity().isPresent();
        checkInPlace(ours.child(i), theirs.children().get(i), back.child(i), hides);
      }
    } else if (layout.hasEndOffset() && !belowNulls && nullsAreEmpty(ours)) {
      assertSame("offsets", ours, theirs.offsets(), back, DeviceColumn::offsets);
      if (layout.kind() == Layout.Kind.LIST) {
        checkInPlace(ours.child(0), theirs.children().getFirst(), back.child(0), false);
      } else if (ours.data().size() > 0) {
        RawColumn bytes = theirs.children().isEmpty() ? theirs : theirs.children().getFirst();
        assertSame("data", ours, bytes.data(), back, DeviceColumn::data);
      }
    }
  }

  private boolean nullsAreEmpty(DeviceColumn column) {
    int[] offsets = TestBatches.ints(column.offsets(), test.stream());
    try (DeviceBatch batch = DeviceBatch.of(column)) {
      List<Object> rows = cells(batch);
      return IntStream.range(0, rows.size())
          .allMatch(row -> rows.get(row) != null || offsets[row] == offsets[row + 1]);
    }
  }

  private void assertSame(
      String what,
      DeviceColumn ours,
      long theirs,
      DeviceColumn back,
      Function<DeviceColumn, DeviceBuffer> buffer) {
    long address = TrackedBuffer.of(buffer.apply(ours)).address();
    assertThat(theirs).as("the address of the %s of %s in cuDF", what, ours).isEqualTo(address);
    assertThat(TrackedBuffer.of(buffer.apply(back)).address())
        .as("the address of the %s of %s back", what, ours)
        .isEqualTo(address);
    buffersInPlace++;
  }

  private static boolean isLacking(BatchField field) {
    return switch (field.type()) {
      case ArrowType.Null _, ArrowType.Time _, ArrowType.Interval _, ArrowType.Union _ -> true;
      case ArrowType.ListView _, ArrowType.LargeListView _ -> true;
      case ArrowType.Int type -> type.getBitWidth() > 64;
      case ArrowType.Decimal type -> type.getBitWidth() > 128;
      case ArrowType.FloatingPoint type -> type.getPrecision() == FloatingPointPrecision.HALF;
      default -> field.children().stream().anyMatch(Crossings::isLacking);
    };
  }

  /** A nullable struct makes its fields nullable. */
  private static boolean keepsItsType(BatchField field) {
    return field.dictionary() == null
        && !(field.type() instanceof ArrowType.RunEndEncoded)
        && !(field.type() instanceof ArrowType.FixedSizeList)
        && field.children().stream().allMatch(Crossings::keepsItsType)
        && !(field.type() instanceof ArrowType.Struct
            && field.nullable()
            && !field.children().stream().allMatch(BatchField::nullable));
  }

  private static boolean needsNoConversion(BatchField field) {
    return field.dictionary() == null
        && switch (field.type().getTypeID()) {
          case Int, FloatingPoint, Decimal, Date, Timestamp, Duration, Utf8, Binary -> true;
          case List, Map, Struct ->
              field.children().stream().allMatch(Crossings::needsNoConversion);
          default -> false;
        };
  }
}
