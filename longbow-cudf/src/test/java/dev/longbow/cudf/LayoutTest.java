package dev.longbow.cudf;

import static dev.longbow.arrow.testing.TestBatches.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import ai.rapids.cudf.DType;
import ai.rapids.cudf.DType.DTypeEnum;
import dev.longbow.DeviceBuffer;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceColumn;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.schema.Metadata;
import dev.longbow.arrow.testing.Literals;
import dev.longbow.internal.spi.TrackedBuffer;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Types and layouts in both directions, without cuDF's native code. */
class LayoutTest {
  private static final DType CENTS = DType.create(DTypeEnum.DECIMAL32, -2);

  @RegisterExtension final TestGpu test = new TestGpu(Simulator.builder());
  private final Literals make = new Literals(test);

  private Crossings.Crossed cross(DeviceBatch batch) {
    Loan loan = Loan.of(batch, test.gpu(), test.stream());
    try (var borrower = Borrower.of(loan::close, test.gpu(), test.stream())) {
      test.gpu().synchronize();
      RawColumn column = loan.columns().getFirst();
      List<Object> cells = CudfCells.of(column, test).as(loan.schema().fields().getFirst());
      return new Crossings.Crossed(column, cells, borrower.batch(loan.schema(), loan.columns()));
    }
  }

  @Test
  void goldColumnsCrossOrAreRefused() throws IOException {
    new Crossings(test, this::cross).checkGoldFiles();
  }

  @Test
  void awkwardColumnsCrossOrAreRefused() {
    new Crossings(test, this::cross).checkAwkwardColumns(60);
  }

  @Test
  void typesMeanTheSameInCudf() {
    Map.<ArrowType, DType>of(
            new ArrowType.Int(16, false), DType.UINT16,
            new ArrowType.Decimal(5, 2, 32), CENTS,
            new ArrowType.Decimal(20, -3, 128), DType.create(DTypeEnum.DECIMAL128, 3),
            new ArrowType.Date(DateUnit.DAY), DType.TIMESTAMP_DAYS,
            new ArrowType.Date(DateUnit.MILLISECOND), DType.TIMESTAMP_MILLISECONDS,
            new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC"), DType.TIMESTAMP_MICROSECONDS,
            new ArrowType.Duration(TimeUnit.SECOND), DType.DURATION_SECONDS)
        .forEach((arrow, cudf) -> assertThat(Types.toCudf(arrow)).isEqualTo(cudf));
    assertThat(Types.toArrow("x", CENTS)).isEqualTo(new ArrowType.Decimal(9, 2, 32));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Types.toArrow("x", DType.DURATION_DAYS))
        .withMessage("column 'x': Arrow has no type for cuDF's DURATION_DAYS");
  }

  @Test
  void anExtensionGoesWithTheTypeThatItWasDefinedOver() {
    var metadata = Metadata.of(Map.of("ARROW:extension:name", "tensor", "unit", "cm"));
    BatchField pairs =
        BatchField.of("x", new ArrowType.FixedSizeList(2), BatchField.of("item", INT32));
    assertThat(Types.returned(BatchSchema.of(pairs.withMetadata(metadata))).fields())
        .containsExactly(
            BatchField.of("x", ArrowType.List.INSTANCE, BatchField.of("item", INT32))
                .withMetadata(Metadata.of(Map.of("unit", "cm"))));
  }

  @Test
  void whatCudfCannotHoldIsRefused() {
    DeviceColumn tiny = make.fixed(new ArrowType.Decimal(5, 10, 32), 1);
    var struct = BatchField.of("s", ArrowType.Struct.INSTANCE, tiny.field());
    assertRefused(
        make.batch(DeviceColumn.builder(struct, 1).children(tiny).build(test.stream())),
        "column 's.x': cuDF has no type for decimal32(5, 10); cast or drop it");
    assertRefused(test.own(make.batch(tiny).drop("x")), "a cuDF table needs at least one column");

    var hollow = BatchField.of("item", ArrowType.Struct.INSTANCE);
    DeviceColumn many = DeviceColumn.builder(hollow, 1L << 31).build(test.stream());
    assertRefused(
        make.batch(many),
        "column 'item': cuDF takes at most 2147483646 rows, not 2147483648; slice it");
    var halves = BatchField.of("x", new ArrowType.FixedSizeList(1 << 30), hollow);
    assertRefused(
        make.batch(DeviceColumn.builder(halves, 2).children(many).build(test.stream())),
        "column 'x': its items are too many for 32-bit offsets");
  }

  private void assertRefused(DeviceBatch batch, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Loan.of(batch, test.gpu(), test.stream()))
        .withMessage(message);
  }

  private static long address(DeviceBuffer buffer) {
    return TrackedBuffer.of(buffer).address();
  }

  private RawColumn flat(DType type, DeviceBuffer values) {
    long rows = values.size() / type.getSizeInBytes();
    return new RawColumn(type, rows, 0, 0, 0, 0, address(values), values.size(), List.of());
  }

  private DeviceBatch borrow(RawColumn column, BatchField field) {
    test.gpu().synchronize();
    try (var borrower = Borrower.of(() -> {}, test.gpu(), test.stream())) {
      return test.own(borrower.batch(BatchSchema.of(field), List.of(column)));
    }
  }

  @Test
  void anyByteButZeroIsTrue() {
    DeviceBuffer bytes = make.upload(MemorySegment.ofArray(new byte[] {0, 1, 2, -128}));
    DeviceBatch batch =
        borrow(flat(DType.BOOL8, bytes), BatchField.of("x", ArrowType.Bool.INSTANCE));
    assertThat(batch.column(0).toBooleans(test.stream())).containsExactly(false, true, true, true);
  }

  @Test
  void stringsWithWideOffsetsComeBackInEitherWidth() {
    long offsets = address(make.upload(MemorySegment.ofArray(new long[] {0, 1, 3})));
    long text = address(make.upload(MemorySegment.ofArray(new byte[] {'a', 'b', 'c'})));
    var column = new RawColumn(DType.STRING, 2, 0, 0, offsets, 8, text, 3, List.of());
    for (ArrowType type : List.of(ArrowType.Utf8.INSTANCE, ArrowType.LargeUtf8.INSTANCE)) {
      DeviceColumn back = borrow(column, BatchField.of("x", type)).column(0);
      assertThat(back.field().type()).isEqualTo(type);
      assertThat(back.toStrings(test.stream())).containsExactly("a", "bc");
      assertThat(address(back.data())).isEqualTo(text);
    }
  }

  @Test
  void aDecimalWithTooManyDigitsNeedsAWiderField() {
    RawColumn column = flat(CENTS, make.ints(5, 1_234_567_890));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> borrow(column, BatchField.of("x", Types.toArrow("x", CENTS))))
        .withMessage("column 'x': row 1: 12345678.90 is outside the range of decimal32(9, 2)");
    DeviceBatch wider = borrow(column, BatchField.of("x", new ArrowType.Decimal(12, 3, 64)));
    assertThat(make.integersOf(wider.column(0))).isEqualTo("50 12345678900");
  }

  @Test
  void aFieldThatDoesNotFitItsColumnIsRefused() {
    long values = address(make.ints(1, 2));
    long validity = address(make.bitmap(2, row -> row == 0));
    var column = new RawColumn(DType.INT32, 2, 1, validity, 0, 0, values, 8, List.of());
    assertThatIllegalArgumentException()
        .isThrownBy(() -> borrow(column, BatchField.of("x", new ArrowType.Int(64, true))))
        .withMessage("column 'x': its field is int64, but cuDF has INT32");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> borrow(column, BatchField.of("x", INT32).withNullable(false)))
        .withMessage("column 'x': it has nulls, but its field is not nullable");
  }
}
