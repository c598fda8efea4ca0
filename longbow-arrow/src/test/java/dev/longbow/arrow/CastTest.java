package dev.longbow.arrow;

import static dev.longbow.arrow.testing.Literals.as;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.longbow.DeviceBuffer;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.Metadata;
import dev.longbow.arrow.testing.DeviceCells;
import dev.longbow.arrow.testing.Literals;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.testing.TestGpu;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class CastTest {
  private static final ArrowType.Int INT8 = new ArrowType.Int(8, true);
  private static final ArrowType.Int INT32 = new ArrowType.Int(32, true);
  private static final ArrowType.Int INT64 = new ArrowType.Int(64, true);
  private static final ArrowType FLOAT16 = new ArrowType.FloatingPoint(FloatingPointPrecision.HALF);
  private static final ArrowType FLOAT32 =
      new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
  private static final ArrowType FLOAT64 =
      new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
  private static final ArrowType TEXT = ArrowType.Utf8.INSTANCE;
  private static final ArrowType BYTES = ArrowType.Binary.INSTANCE;
  private static final ArrowType STRUCT = ArrowType.Struct.INSTANCE;
  private static final ArrowType LIST = ArrowType.List.INSTANCE;
  private static final String LONG = "more than a view holds itself";

  @RegisterExtension final TestGpu test = new TestGpu();
  private final Literals make = new Literals(test);

  private DeviceBatch cast(DeviceColumn column, List<BatchField> target) {
    return test.own(make.batch(column).cast(target, test.gpu(), test.stream()));
  }

  private String lossy(DeviceColumn column, ArrowType type) {
    return make.integersOf(
        test.own(make.batch(column).castLossy(as(type), test.gpu(), test.stream())).column(0));
  }

  private void assertRefused(DeviceColumn column, List<BatchField> target, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> cast(column, target))
        .withMessage(message);
  }

  private DeviceColumn doubles(double... values) {
    return make.fixed(
        FLOAT64,
        IntStream.range(0, values.length)
            .mapToObj(i -> Double.doubleToLongBits(values[i]))
            .toArray(Number[]::new));
  }

  private DeviceColumn nest(
      ArrowType type, int rows, int nullRow, List<DeviceBuffer> buffers, DeviceColumn... children) {
    var field =
        BatchField.of(
            "x",
            type,
            List.of(children).stream().map(DeviceColumn::field).toArray(BatchField[]::new));
    return DeviceColumn.builder(field, rows)
        .validity(make.bitmap(rows, row -> row != nullRow))
        .buffers(buffers.toArray(DeviceBuffer[]::new))
        .children(children)
        .build(test.stream());
  }

  @Test
  void aLossNamesTheColumnTheRowTheValueAndTheCause() {
    assertRefused(
        make.fixed(INT32, 999, 1, null, 300, 400).slice(1, 4),
        as(INT8),
        "column 'x': row 2: 300 is outside the range of int8");
    assertRefused(doubles(1, 1.5), as(INT32), "column 'x': row 1: 1.5 would lose digits as int32");
    assertRefused(doubles(Double.NaN), as(INT32), "column 'x': row 0: NaN cannot be int32");
    assertRefused(
        doubles(65519, 65520),
        as(FLOAT16),
        "column 'x': row 1: 65520.0 is outside the range of float16");
    assertRefused(
        make.fixed(new ArrowType.Decimal(9, 2, 128), -120, -125),
        as(new ArrowType.Decimal(5, 1, 32)),
        "column 'x': row 1: -1.25 would lose digits as decimal32(5, 1)");
    assertRefused(
        make.fixed(INT32, 1 << 24, (1 << 24) + 1),
        as(FLOAT32),
        "column 'x': row 1: 16777217 is outside the range in which every integer is a float32");
  }

  @Test
  void aLossThatIsAskedForWrapsCutsOrSaturates() {
    assertThat(lossy(make.fixed(INT32, 300, null, -129), INT8)).isEqualTo("44 null 127");
    assertThat(lossy(doubles(1.9, -1.9, 1e9, -1e300, Double.NaN), INT8))
        .isEqualTo("1 -1 127 -128 0");
    assertThat(lossy(doubles(0.125, 0.375, 1e9), new ArrowType.Decimal(4, 2, 64)))
        .isEqualTo("12 38 9999");
  }

  @Test
  void float16IsRoundedOnce() {
    // As a float this is a tie, which would go down to 1.
    DeviceBatch result = cast(doubles(1 + 0x1p-11 + 0x1p-40), as(FLOAT16));
    assertThat(make.integersOf(result.column(0))).isEqualTo(String.valueOf(0x3C01));
  }

  @Test
  void extremeScalesEnd() {
    DeviceColumn tiny = make.fixed(new ArrowType.Decimal(9, Integer.MAX_VALUE, 32), 0, 5);
    DeviceColumn huge = make.fixed(new ArrowType.Decimal(9, Integer.MIN_VALUE, 32), 0, 5);
    assertThat(lossy(tiny, huge.field().type())).isEqualTo("0 0");
    assertThat(lossy(huge, tiny.field().type())).isEqualTo("0 999999999");
    assertThat(lossy(huge, FLOAT16)).isEqualTo("0 " + 0x7C00);
  }

  @Test
  void namedColumnsChangeAndTheRestStays() {
    int rows = 2500;
    DeviceColumn numbers =
        make.fixed(
            BatchField.of("a", INT32),
            IntStream.range(0, rows).mapToObj(BigInteger::valueOf).toList(),
            row -> row % 7 != 0);
    Metadata note = Metadata.of(Map.of("k", "v"));
    DeviceBatch source =
        test.own(
            make.batch(numbers, numbers.withName("b"), numbers.withName("c"))
                .withMetadata(note, note));
    List<BatchField> targets =
        List.of(
            BatchField.of("c", INT64).withMetadata(note),
            BatchField.of("a", ArrowType.Bool.INSTANCE));

    DeviceBatch result = test.own(source.cast(targets, test.gpu(), test.stream()));
    source.close();

    assertThat(result.schema().fields())
        .containsExactly(targets.get(1), numbers.withName("b").field(), targets.get(0));
    assertThat(List.of(result.metadata(), result.schema().metadata())).containsOnly(note);
    assertThat(make.bitsOf(result.column("c"))).isEqualTo(make.bitsOf(numbers));
    assertThat(make.bitsOf(result.column("a"))).containsOnly(BigInteger.ONE, null);
    assertThat(result.column("c").nullCount(test.stream())).isEqualTo(Math.ceilDiv(rows, 7));
    TestBatches.assertAlignedAndPadded(test.own(result.drop("b")), test.stream());
    assertThatIllegalStateException()
        .isThrownBy(() -> source.cast(targets, test.gpu(), test.stream()));
  }

  @Test
  void repeatedNamesPairByPositionInAWholeSchema() {
    DeviceBatch source = make.batch(make.fixed(INT32, 1), make.fixed(INT32, 300));
    List<BatchField> fields = List.of(BatchField.of("x", INT8), BatchField.of("x", INT64));
    assertThat(
            test.own(source.cast(fields, test.gpu(), test.stream())).columns().stream()
                .map(make::integersOf))
        .containsExactly("1", "300");
  }

  @Test
  void aCastThatCannotLoseDoesNotWait() {
    DeviceColumn column = make.fixed(INT32, 1, null, 300);
    DeviceBatch source = make.batch(column);
    cast(column, as(INT64));
    DeviceBatch wider;
    DeviceBatch narrower;
    try (var _ = test.hold(test.stream())) {
      wider = test.own(source.cast(as(INT64), test.gpu(), test.stream()));
      narrower = test.own(source.castLossy(as(INT8), test.gpu(), test.stream()));
    }
    assertThat(make.integersOf(wider.column(0))).isEqualTo("1 null 300");
    assertThat(make.integersOf(narrower.column(0))).isEqualTo("1 null 44");
  }

  @Test
  void badTargetsAreRefused() {
    DeviceColumn numbers = make.fixed(INT32, 1, null);
    assertRefused(numbers, as(TEXT), "column 'x': there is no cast from int32 to utf8");
    assertRefused(numbers.slice(0, 0), as(TEXT), "column 'x': there is no cast from int32 to utf8");
    assertRefused(
        numbers, List.of(BatchField.of("y", INT8)), "no column is named 'y'; there are: x");
    assertRefused(
        numbers, List.of(numbers.field(), numbers.field()), "column 'x': it is given two types");
    for (DeviceColumn holed :
        List.of(numbers, numbers.slice(1, 1), make.encoded(make.fixed(INT8, 1), numbers, false))) {
      assertRefused(
          holed,
          List.of(numbers.field().withNullable(false)),
          "column 'x': it has nulls, but its new field is not nullable");
    }
    assertRefused(
        numbers,
        List.of(numbers.field().withDictionary(new DictionaryEncoding(0, false, INT8))),
        "column 'x': there is no cast from int32 to dictionary<int8, int32>");
    assertThat(
            cast(numbers.slice(0, 1), List.of(numbers.field().withNullable(false)))
                .column(0)
                .field()
                .nullable())
        .isFalse();
  }

  @Test
  void datesAndTimesBecomeTheIntegersThatTheyAreStoredAs() {
    DeviceColumn days = make.fixed(new ArrowType.Date(DateUnit.DAY), 9, -1, null, 300).slice(1, 3);
    assertThat(make.integersOf(cast(days, as(INT32)).column(0))).isEqualTo("-1 null 300");
    assertThat(make.integersOf(cast(days, as(INT64)).column(0))).isEqualTo("-1 null 300");
    assertRefused(days, as(INT8), "column 'x': row 2: 300 is outside the range of int8");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> cast(days, as(new ArrowType.Date(DateUnit.MILLISECOND))))
        .withMessageContaining("there is no cast");
  }

  @Test
  void theNullTypeBecomesAnyOther() {
    DeviceColumn nulls =
        DeviceColumn.builder(BatchField.of("x", ArrowType.Null.INSTANCE), 2).build(test.stream());
    assertThat(make.textOf(make.batch(nulls))).containsExactly(null, null);
  }

  @Test
  void whatANullParentOrASliceHidesIsNoLoss() {
    DeviceColumn items = make.fixed(INT32, 999, 999, 1, 2, 999, 999, 3, 4, 5, 300).withName("item");
    DeviceColumn pairs =
        nest(new ArrowType.FixedSizeList(2), 5, -1, List.of(), items).withName("pair");
    DeviceColumn lists = nest(LIST, 5, 2, List.of(make.ints(0, 1, 2, 3, 4, 5)), pairs);
    List<BatchField> target =
        as(
            ArrowType.LargeList.INSTANCE,
            BatchField.of("element", new ArrowType.FixedSizeList(2), BatchField.of("item", INT8)));

    DeviceColumn result = cast(lists.slice(1, 3), target).column(0);

    assertThat(result.nullCount(test.stream())).isOne();
    assertThat(make.integersOf(result.child(0).child(0))).startsWith("1 2").endsWith("3 4");
    assertRefused(
        lists.slice(3, 2), target, "column 'x.pair.item': row 3: 300 is outside the range of int8");
  }

  @Test
  void fixedSizeListsBecomeLists() {
    DeviceColumn items = make.fixed(INT32, 9, 9, 1, 2, 999, 999, 3, 4).withName("item");
    DeviceColumn pairs = nest(new ArrowType.FixedSizeList(2), 4, 2, List.of(), items).slice(1, 3);
    for (ArrowType type : List.of(LIST, ArrowType.LargeList.INSTANCE)) {
      assertThat(DeviceCells.rows(cast(pairs, as(type, items.field())), test.stream()))
          .isEqualTo(DeviceCells.rows(make.batch(pairs), test.stream()));
    }
  }

  @Test
  void aStructsChildrenPairByName() {
    DeviceColumn struct =
        nest(
            STRUCT,
            3,
            2,
            List.of(),
            make.fixed(INT32, 999, 1, 999).withName("a"),
            make.fixed(INT32, 4, 5, 6).withName("b"));
    BatchField b = BatchField.of("b", INT32);

    DeviceColumn swapped = cast(struct, as(STRUCT, b, b.withName("a"))).column(0);
    assertThat(make.integersOf(swapped.child("b"))).isEqualTo("4 5 6");
    DeviceColumn fewer = cast(struct.slice(1, 2), as(STRUCT, BatchField.of("a", INT8))).column(0);
    assertThat(make.integersOf(fewer.child("a"))).startsWith("1 ");
    assertRefused(
        struct,
        as(STRUCT, b.withName("c")),
        "column 'x': among its children, no column is named 'c'; there are: a, b");
  }

  @Test
  void stringsPassThroughEveryLayout() {
    DeviceColumn column =
        make.strings(TEXT, "cut", "a", null, "", LONG, "twelve bytes", LONG.repeat(30));
    for (ArrowType type :
        List.of(
            ArrowType.Utf8View.INSTANCE,
            ArrowType.LargeBinary.INSTANCE,
            ArrowType.BinaryView.INSTANCE,
            ArrowType.LargeUtf8.INSTANCE)) {
      DeviceBatch result = cast(column.slice(1, 6), as(type));
      assertThat(make.textOf(result))
          .containsExactly("a", null, "", LONG, "twelve bytes", LONG.repeat(30));
    }
  }

  @Test
  void bytesMustFitTheirNewTypeEvenIfLossIsAllowed() {
    DeviceColumn bytes = make.strings(BYTES, "\377", "ab", null, "\303\251", "\303");
    assertThat(make.textOf(cast(bytes.slice(1, 3), as(new ArrowType.FixedSizeBinary(2)))))
        .containsExactly("ab", null, "é");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> lossy(bytes.slice(1, 4), TEXT))
        .withMessage("column 'x': row 3: its text is not UTF-8");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> lossy(bytes.slice(1, 4), new ArrowType.FixedSizeBinary(2)))
        .withMessage("column 'x': row 3: its value does not have 2 bytes");
  }

  @Test
  void aDictionaryIsDecodedOrGetsOtherIndicesAndValues() {
    DeviceColumn encoded =
        make.encoded(make.fixed(INT32, 2, null, 0, 3), make.fixed(INT64, 7, 999, 9, null), false);
    assertThat(make.integersOf(cast(encoded, as(INT8)).column(0))).isEqualTo("9 null 7 null");

    var narrow = BatchField.of("x", INT32).withDictionary(new DictionaryEncoding(5, false, INT8));
    DeviceColumn result = cast(encoded, List.of(narrow)).column(0);
    assertThat(result.field()).isEqualTo(narrow);
    assertThat(make.integersOf(result)).isEqualTo("2 null 0 3");
    assertThat(make.integersOf(result.dictionary().orElseThrow())).isEqualTo("7 999 9 null");

    DeviceBatch far =
        make.batch(make.encoded(make.fixed(INT32, 128), make.fixed(INT32, new Number[129]), false));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> far.castLossy(List.of(narrow), test.gpu(), test.stream()))
        .withMessage("column 'x': row 0: 128 is outside the range of int8");
  }

  @Test
  void aChildThatWasNotNullableStaysSoUnderANullParent() {
    DeviceColumn encoded = make.encoded(make.fixed(INT8, 0), make.fixed(INT32, 7), false);
    DeviceColumn child =
        DeviceColumn.builder(encoded.field().withNullable(false), 1)
            .buffers(encoded.values())
            .dictionary(encoded.dictionary().orElseThrow())
            .build(test.stream());
    DeviceBatch holed =
        test.own(
            make.batch(nest(STRUCT, 1, -1, List.of(), child))
                .take(make.fixed(INT8, 0, null), test.gpu(), test.stream()));
    DeviceBatch result =
        cast(holed.column(0), as(STRUCT, BatchField.of("x", INT64).withNullable(false)));
    assertThat(make.integersOf(result.column(0).child(0))).startsWith("7 ");
  }

  @Test
  void runsAreDecoded() {
    DeviceColumn ends = make.fixed(INT32, 2, 3, 6).withName("run_ends");
    DeviceColumn values = make.strings(TEXT, "a", null, LONG).withName("values");
    var field = BatchField.of("x", ArrowType.RunEndEncoded.INSTANCE, ends.field(), values.field());
    DeviceColumn runs = DeviceColumn.builder(field, 7).children(ends, values).build(test.stream());
    assertThat(make.textOf(make.batch(runs.slice(1, 4)))).containsExactly("a", null, LONG, LONG);
    assertRefused(runs, as(TEXT), "column 'x': its runs end before row 6");
    DeviceColumn unordered = make.fixed(INT32, 3, 2, 6).withName("run_ends");
    assertRefused(
        DeviceColumn.builder(field, 6).children(unordered, values).build(test.stream()),
        as(TEXT),
        "column 'x': its run ends are out of order");
  }

  @Test
  void contentsThatPointOutsideAreRefused() {
    DeviceBuffer data = make.ints(0, 0, 0, 0);
    DeviceColumn offsets =
        DeviceColumn.builder(BatchField.of("x", TEXT), 2)
            .buffers(make.ints(0, 17, 16), data)
            .build(test.stream());
    assertRefused(
        offsets, as(ArrowType.Utf8View.INSTANCE), "column 'x': row 0: it points outside its data");
    for (int[] view :
        new int[][] {{13, 0, 1, 0}, {13, 0, -1, 0}, {13, 0, 0, 4}, {13, 0, 0, -1}, {-1, 0, 0, 0}}) {
      DeviceColumn views =
          DeviceColumn.builder(BatchField.of("x", ArrowType.BinaryView.INSTANCE), 1)
              .buffers(make.ints(view), data)
              .build(test.stream());
      assertRefused(views, as(BYTES), "column 'x': row 0: it points outside its data");
    }
    DeviceColumn indices = make.encoded(make.fixed(INT8, 0, 1), make.strings(TEXT, "a"), false);
    assertRefused(
        indices, as(TEXT), "column 'x': row 1: its index is outside its dictionary of 1 values");
  }

  @Test
  void stringsBeyondTwoGibibytesGetViewsAndShortOffsets() {
    long start = (1L << 31) - 5;
    DeviceBuffer data = test.own(test.gpu().allocate(start + 2L * LONG.length(), test.stream()));
    data.slice(start, 2L * LONG.length())
        .copyFrom(MemorySegment.ofArray((LONG + LONG).getBytes(UTF_8)), test.stream());
    DeviceColumn column =
        DeviceColumn.builder(BatchField.of("x", ArrowType.LargeUtf8.INSTANCE), 2)
            .buffers(
                make.upload(
                    MemorySegment.ofArray(new long[] {start, start + LONG.length(), data.size()})),
                data)
            .build(test.stream());
    assertThat(make.textOf(make.batch(column))).containsExactly(LONG, LONG);
    assertThat(make.textOf(cast(column, as(ArrowType.Utf8View.INSTANCE))))
        .containsExactly(LONG, LONG);
  }

  @Test
  void moreBytesThanOffsetsReachAreRefused() {
    int size = 1 << 22;
    int[] views = IntStream.range(0, 4 * 512).map(word -> word % 4 == 0 ? size : 0).toArray();
    DeviceColumn column =
        DeviceColumn.builder(BatchField.of("x", ArrowType.BinaryView.INSTANCE), 512)
            .buffers(make.ints(views), make.upload(MemorySegment.ofArray(new byte[size])))
            .build(test.stream());
    assertRefused(
        column,
        as(BYTES),
        "column 'x': its rows would take 2147483648 bytes, too many for 32-bit offsets");
  }
}
