package dev.longbow.cudf;

import static dev.longbow.arrow.testing.TestBatches.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import ai.rapids.cudf.ColumnVector;
import ai.rapids.cudf.NativeDepsLoader;
import ai.rapids.cudf.Table;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceColumn;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.testing.Literals;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.TestGpu;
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
