package dev.longbow.cudf;

import static dev.longbow.arrow.testing.TestBatches.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import ai.rapids.cudf.ColumnVector;
import ai.rapids.cudf.ColumnView;
import ai.rapids.cudf.DType;
import ai.rapids.cudf.NativeDepsLoader;
import ai.rapids.cudf.Table;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceColumn;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.testing.Literals;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.TestGpu;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What cuDF's native code does without a GPU: it keeps addresses, as long as it reads none. */
class NativeColumnsTest {
  @RegisterExtension final TestGpu test = new TestGpu(Simulator.builder());
  private final Literals make = new Literals(test);

  @BeforeAll
  static void loadCudf() {
    assumeTrue(NativeDepsLoader.libraryLoaded(), "cuDF's library does not load on this machine");
  }

  private Table numbers() {
    try (DeviceBatch batch = TestBatches.ints("x", test.stream(), 1, 2, 3)) {
      return NativeColumns.tableOver(Loan.of(batch, test.gpu(), test.stream()));
    }
  }

  private DeviceBatch nested() {
    DeviceColumn prices = make.fixed(new ArrowType.Decimal(5, 2, 64), 1, null, 3);
    DeviceColumn flags = make.fixed(ArrowType.Bool.INSTANCE, 1, 0, null);
    DeviceColumn bytes = make.strings(ArrowType.Binary.INSTANCE, "a", "", "bc");
    var struct =
        BatchField.of("s", ArrowType.Struct.INSTANCE, prices.field(), flags.field(), bytes.field());
    DeviceColumn items =
        DeviceColumn.builder(struct, 3).children(prices, flags, bytes).build(test.stream());
    return make.batch(
        DeviceColumn.builder(BatchField.of("lists", ArrowType.List.INSTANCE, struct), 2)
            .buffers(make.ints(0, 1, 3))
            .children(items)
            .build(test.stream()),
        make.fixed(INT32, null, 5));
  }

  @Test
  void cudfGivesBackTheLayoutThatItWasGiven() {
    Loan loan = Loan.of(nested(), test.gpu(), test.stream());
    try (Table table = NativeColumns.tableOver(loan)) {
      assertThat(NativeColumns.describe(table, loan.schema())).isEqualTo(loan.columns());
    }
  }

  @Test
  void namesAloneGiveASchema() {
    Table table = NativeColumns.tableOver(Loan.of(nested(), test.gpu(), test.stream()));
    try (CudfTable named = CudfTable.of(table, "a", "b")) {
      assertThat(named.schema().fields().toString())
          .isEqualTo(
              "[a: list<item: struct<f0: decimal64(18, 2), f1: bool, f2: list<item: uint8>>>,"
                  + " b: int32]");
      assertThat(named.column("b")).isSameAs(table.getColumn(1));
    }
  }

  /** cuDF's methods copy what they slice, so only a column that is built by hand has a view. */
  private static RawColumn describeInStruct(ColumnView view) {
    long[] children = {view.getNativeView()};
    long rows = view.getRowCount();
    try (var struct =
            new ColumnVector(
                DType.STRUCT, rows, Optional.of(0L), null, null, null, List.of(), children);
        CudfTable named = CudfTable.of(new Table(struct), "s")) {
      return NativeColumns.describe(named.table(), named.schema()).getFirst().children().getFirst();
    }
  }

  @Test
  void aViewThatStartsAfterItsFirstRowIsRefused() {
    DeviceColumn ints = make.fixed(INT32, 0, 1, 2, 3, 4, 5);
    DeviceColumn lists =
        DeviceColumn.builder(BatchField.of("lists", ArrowType.List.INSTANCE, ints.field()), 6)
            .buffers(make.ints(0, 1, 2, 3, 4, 5, 6))
            .children(ints)
            .build(test.stream());
    var field = BatchField.of("structs", ArrowType.Struct.INSTANCE, ints.field());
    DeviceColumn structs = DeviceColumn.builder(field, 6).children(ints).build(test.stream());
    Loan loan = Loan.of(make.batch(ints, lists, structs), test.gpu(), test.stream());
    Table table = test.own(NativeColumns.tableOver(loan));
    for (int column = 0; column < 3; column++) {
      // The address that cuDF gives for row 4 is aligned, and is that of row 1.
      ColumnView[] views = table.getColumn(column).splitAsViews(1, 4);
      List.of(views).forEach(test::own);
      if (column == 0) {
        assertThat(describeInStruct(views[0]).data()).isEqualTo(loan.columns().getFirst().data());
      }
      for (ColumnView later : List.of(views[1], views[2])) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> describeInStruct(later))
            .withMessage("column 's': it is made of a view of some rows; copy that in cuDF first");
      }
    }
  }

  @Test
  void theLastColumnKeepsTheMemory() {
    ColumnVector kept;
    try (Table table = numbers()) {
      kept = table.getColumn(0).incRefCount();
    }
    assertThat(test.gpu().allocatedBytes()).isPositive();
    kept.close();
    assertThat(test.gpu().allocatedBytes()).isZero();
  }

  @Test
  void aTableThatIsRefusedIsClosed() {
    Table table = numbers();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CudfTable.of(table, "a", "b"))
        .withMessage("the table has 1 columns, not 2");
    assertThat(test.gpu().allocatedBytes()).isZero();
    assertThatIllegalStateException().isThrownBy(() -> CudfTable.of(table, "a"));
  }

  @Test
  void aClosedTableAndASimulatorAreRefused() {
    CudfTable named = CudfTable.of(numbers(), "a");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> named.toBatch(test.gpu(), test.stream()))
        .withMessage("cuDF needs a real GPU, but the stream is a simulator's");
    named.close();
    named.close();
    assertThatIllegalStateException().isThrownBy(named::table).withMessage("the table is closed");
  }
}
