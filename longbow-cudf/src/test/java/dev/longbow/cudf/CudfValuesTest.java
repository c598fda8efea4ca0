package dev.longbow.cudf;

import static dev.longbow.ElementType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import ai.rapids.cudf.ColumnVector;
import ai.rapids.cudf.HostColumnVector;
import ai.rapids.cudf.OrderByArg;
import ai.rapids.cudf.StreamedTableReader;
import ai.rapids.cudf.Table;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceColumn;
import dev.longbow.arrow.testing.Literals;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** What cuDF makes of our columns, and we of its own. */
class CudfValuesTest {
  @RegisterExtension final TestGpu test = new TestGpu();
  private final Literals make = new Literals(test);

  @BeforeEach
  void startCudf() {
    RealCudf.start();
  }

  private CudfTable lend(DeviceBatch batch) {
    return CudfTable.of(batch, test.gpu(), test.stream());
  }

  private DeviceBatch back(CudfTable table) {
    try (table) {
      return table.toBatch(test.gpu(), test.stream());
    }
  }

  private static List<Object> cells(CudfTable table) {
    try (HostColumnVector host = table.table().getColumn(0).copyToHost()) {
      return CudfCells.of(host).as(table.schema().fields().getFirst());
    }
  }

  private Crossings.Crossed cross(DeviceBatch batch) {
    try (CudfTable table = lend(batch)) {
      return new Crossings.Crossed(
          NativeColumns.describe(table.table(), table.schema()).getFirst(),
          cells(table),
          table.toBatch(test.gpu(), test.stream()));
    }
  }

  /** cuDF's kernels read each row of ours, and write a column of its own. */
  private Crossings.Crossed crossAndGather(DeviceBatch batch) {
    int[] rows = IntStream.range(0, (int) batch.rowCount()).toArray();
    try (CudfTable table = lend(batch);
        ColumnVector everyRow = ColumnVector.fromInts(rows);
        CudfTable copy = CudfTable.of(table.table().gather(everyRow), batch.schema())) {
      return new Crossings.Crossed(null, cells(table), copy.toBatch(test.gpu(), test.stream()));
    }
  }

  @Test
  void goldColumnsCrossInPlaceOrAreRefused() throws IOException {
    new Crossings(test, this::cross).checkGoldFiles();
  }

  @Test
  void awkwardColumnsCrossOrAreRefused() {
    new Crossings(test, this::cross).checkAwkwardColumns(30);
  }

  @Test
  void awkwardColumnsSurviveCudfsKernels() {
    new Crossings(test, this::crossAndGather).checkAwkwardColumns(30);
  }

  @Test
  void cudfReadsScalesAndUnitsAsTheyAreMeant() {
    var zoned = new ArrowType.Timestamp(TimeUnit.MILLISECOND, "Asia/Tokyo");
    long millis = Instant.parse("2031-05-06T07:08:09Z").toEpochMilli();
    DeviceBatch batch =
        make.batch(
            make.fixed(new ArrowType.Decimal(7, 2, 128), -12_345).withName("price"),
            make.fixed(zoned, millis).withName("at"));
    try (CudfTable table = lend(batch);
        HostColumnVector price = table.column("price").copyToHost();
        ColumnVector hours = table.column("at").hour();
        HostColumnVector hour = hours.copyToHost()) {
      assertThat(price.getBigDecimal(0)).isEqualTo("-123.45");
      assertThat(hour.getShort(0)).as("the hour in UTC").isEqualTo((short) 7);
    }
  }

  @Test
  void cudfsOwnColumnsComeBackByName() {
    try (ColumnVector words = ColumnVector.fromStrings("b", null, "", "a");
        ColumnVector numbers = ColumnVector.fromInts(3, 2, 1, 0);
        ColumnVector flags = ColumnVector.boolFromBytes((byte) 2, (byte) 0, (byte) -1, (byte) 1);
        Table table = new Table(words, numbers, flags);
        DeviceBatch batch = back(CudfTable.of(table.orderBy(OrderByArg.asc(1)), "w", "n", "f"))) {
      assertThat(batch.column("w").toStrings(test.stream())).containsExactly("a", "", null, "b");
      assertThat(batch.column("n").toArray(INT32, test.stream())).containsExactly(0, 1, 2, 3);
      assertThat(batch.column("f").toBooleans(test.stream()))
          .containsExactly(true, true, false, true);
    }
  }

  /** cuDF's reader is the one way in Java to strings that may have 64-bit offsets. */
  @Test
  void largeStringsThatCudfHasReadComeBack(@TempDir Path folder) throws IOException {
    DeviceBatch text = make.batch(make.strings(ArrowType.Utf8.INSTANCE, "one", "", "three"));
    DeviceBatch large =
        test.own(text.cast(Literals.as(ArrowType.LargeUtf8.INSTANCE), test.gpu(), test.stream()));
    Path file = Files.write(folder.resolve("x.arrows"), TestBatches.written(large, test.stream()));
    try (StreamedTableReader reader = Table.readArrowIPCChunked(file.toFile());
        DeviceBatch batch = back(CudfTable.of(reader.getNextIfAvailable(), "x"))) {
      DeviceColumn column = batch.column("x");
      assertThat(column.toStrings(test.stream())).containsExactly("one", "", "three");
    }
  }

  @Test
  void aStreamOfAnotherGpuIsRefused() {
    var other = test.secondGpu();
    var stream = test.own(other.newStream());
    DeviceBatch batch = test.own(TestBatches.ints("x", stream, 1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CudfTable.of(batch, other, stream))
        .withMessageStartingWith("cuDF works on GPU " + test.ordinal());
  }
}
