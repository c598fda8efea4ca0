package dev.longbow.arrow;

import static dev.longbow.ElementType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.longbow.DeviceBuffer;
import dev.longbow.GpuStream;
import dev.longbow.MemoryBudget;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.Metadata;
import dev.longbow.arrow.testing.AwkwardColumns;
import dev.longbow.arrow.testing.DeviceCells;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.testing.TestGate;
import dev.longbow.testing.TestGpu;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What random batches do not reach of take, filter, concatenate and partition. */
class ReshapingEdgesTest {
  private static final ArrowType.Int LONG = new ArrowType.Int(64, true);
  private static final BatchField TEXT = BatchField.of("text", ArrowType.Utf8.INSTANCE);
  private static final BatchField LIST = BatchField.of("list", ArrowType.List.INSTANCE, TEXT);

  @RegisterExtension final TestGpu test = new TestGpu();
  private GpuStream stream;
  private MemoryBudget budget;
  private AwkwardColumns columns;

  @BeforeEach
  void open() {
    stream = test.stream();
    budget = test.own(test.gpu().newBudget("results", 4 << 20));
    columns = test.own(new AwkwardColumns(new Random(4), stream));
  }

  @Test
  void rowsBeyond32BitsAreTaken() {
    long far = 5L << 32;
    DeviceColumn ends = longs("run_ends", far, far + 1, far + 9);
    DeviceColumn values = longs("values", 10, 20, 30);
    var field =
        BatchField.of(
            "runs",
            ArrowType.RunEndEncoded.INSTANCE,
            ends.field().withNullable(false),
            values.field());
    DeviceBatch runs = batch(DeviceColumn.builder(field, far + 9).children(ends, values));
    DeviceColumn taken = take(runs, far + 8, 0, far, far - 1).column(0);
    assertThat(taken.child(1).values().as(INT64).toArray(stream)).containsExactly(30, 10, 20, 10);

    DeviceColumn twice = concatenate(List.of(runs, test.own(runs.slice(far - 1, 2)))).column(0);
    assertThat(twice.child(0).values().as(INT64).toArray(stream))
        .containsExactly(far, far + 1, far + 9, far + 10, far + 11);

    DeviceBatch lists =
        batch(
            DeviceColumn.builder(BatchField.of("lists", ArrowType.LargeList.INSTANCE, field), 2)
                .buffers(longs("offsets", 0, far - 1, far + 2).values())
                .children(runs.column(0)));
    DeviceColumn items = take(lists, 1).column(0).child(0);
    assertThat(items.child(1).values().as(INT64).toArray(stream)).containsExactly(10, 20, 30);
  }

  /** One long value makes every row a tile, and 1,100 tiles need three levels of sums. */
  @Test
  void shortValuesAreTakenFromBesideALongOne() {
    DeviceBatch text =
        batch(
            DeviceColumn.builder(TEXT, 3)
                .buffers(ints(0, 1, 4, 1 << 16), ints(new Random(1).ints(1 << 14).toArray())));
    List<List<Object>> rows = DeviceCells.rows(text, stream);
    long[] indices = new Random(2).longs(1100, 0, 2).toArray();
    assertThat(DeviceCells.rows(take(text, indices), stream))
        .isEqualTo(Arrays.stream(indices).mapToObj(i -> rows.get((int) i)).toList());
  }

  @Test
  void viewsOfMoreThanTwoGibibytesShareTheirData() {
    int size = 1 << 20;
    var field = BatchField.of("view", ArrowType.BinaryView.INSTANCE);
    DeviceBatch one =
        batch(DeviceColumn.builder(field, 1).buffers(ints(size, 0, 0, 0), ints(new int[size / 4])));
    DeviceBatch last = test.own(take(one, new long[2049]).slice(2048, 1));
    assertThat(DeviceCells.rows(last, stream).equals(DeviceCells.rows(one, stream))).isTrue();
  }

  @Test
  void aBatchWithoutColumnsStillHasRows() {
    DeviceBatch none = test.own(test.own(TestBatches.ints("a", stream, 1, 2, 3)).drop("a"));
    assertThat(take(none, 2, 2).rowCount()).isEqualTo(2);
    DeviceColumn mask = columns.booleans("mask", Arrays.asList(true, null, false));
    assertThat(test.own(none.filter(mask, budget, stream)).rowCount()).isOne();
    assertThat(concatenate(List.of(none, none)).rowCount()).isEqualTo(6);
    assertThat(partition(none, 3, 2, 0, 2))
        .extracting(DeviceBatch::rowCount)
        .containsExactly(1L, 0L, 2L);
  }

  @Test
  void thereMayBeFarMorePartsThanRows() {
    DeviceBatch batch = test.own(columns.batch(List.of(TEXT), 3));
    List<List<Object>> rows = DeviceCells.rows(batch, stream);
    List<DeviceBatch> parts = partition(batch, 2000, 1999, 600, 1999);
    assertThat(parts).hasSize(2000);
    assertThat(parts.stream().mapToLong(DeviceBatch::rowCount).sum()).isEqualTo(3);
    assertThat(DeviceCells.rows(parts.get(600), stream)).containsExactly(rows.get(1));
    assertThat(DeviceCells.rows(parts.getLast(), stream)).containsExactly(rows.get(0), rows.get(2));
  }

  /** Many parts then write into one word of each bitmap. */
  @Test
  void singleRowsAreJoinedAgain() {
    DeviceBatch batch =
        test.own(columns.batch(List.of(BatchField.of("flag", ArrowType.Bool.INSTANCE), LIST), 40));
    List<DeviceBatch> rows =
        LongStream.range(0, 40).mapToObj(i -> test.own(batch.slice(i, 1))).toList();
    assertThat(DeviceCells.rows(concatenate(rows), stream))
        .isEqualTo(DeviceCells.rows(batch, stream));
  }

  @Test
  void metadataStaysAndFieldsBecomeNullableWhereTheyMust() {
    Metadata forSchema = Metadata.of(Map.of("of", "schema"));
    Metadata forBatch = Metadata.of(Map.of("of", "batch"));
    DeviceBatch plain = test.own(columns.batch(List.of(TEXT.withNullable(false)), 2));
    DeviceBatch batch = test.own(plain.withMetadata(forSchema, forBatch));
    DeviceBatch joined = concatenate(List.of(batch, test.own(columns.batch(List.of(TEXT), 2))));
    DeviceBatch padded =
        test.own(
            batch.take(
                columns.integers("i", LONG, Collections.singletonList(null)), budget, stream));
    DeviceBatch kept =
        test.own(batch.filter(columns.booleans("m", List.of(true, false)), budget, stream));
    List<DeviceBatch> results =
        List.of(joined, padded, kept, take(batch, 1), partition(batch, 1, 0, 0).getFirst());
    assertThat(results).extracting(DeviceBatch::metadata).containsOnly(forBatch);
    assertThat(results).extracting(result -> result.schema().metadata()).containsOnly(forSchema);
    assertThat(results)
        .extracting(result -> result.column(0).field().nullable())
        .containsExactly(true, true, false, false, false);
  }

  /** The simulator reports a race or a use after free. */
  @Test
  void theSourceMayBeClosedAtOnceAndTheResultReadOnAnotherStream() {
    DeviceBatch result;
    List<List<Object>> rows;
    try (var source = new AwkwardColumns(new Random(5), stream);
        DeviceBatch batch = source.batch(List.of(LIST), 9)) {
      rows = DeviceCells.rows(batch, stream);
      result =
          test.own(batch.take(source.integers("i", LONG, List.of(8, 0)), budget, test.newStream()));
    }
    assertThat(DeviceCells.rows(result, test.newStream()))
        .containsExactly(rows.getLast(), rows.getFirst());
  }

  @Test
  void anInterruptEndsTheWaitAndLeaksNothing() {
    DeviceBatch batch = test.own(columns.batch(List.of(LIST), 9));
    DeviceColumn indices = longs("indices", 3);
    batch.take(indices, budget, stream).close();
    TestGate gate = test.hold(stream);
    try (gate) {
      Thread.currentThread().interrupt();
      assertThatThrownBy(() -> batch.take(indices, budget, stream))
          .isInstanceOf(CancellationException.class);
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
    stream.synchronize();
    assertThat(budget.allocatedBytes()).isZero();
  }

  private DeviceBatch take(DeviceBatch batch, long... indices) {
    return test.own(batch.take(longs("indices", indices), budget, stream));
  }

  private DeviceBatch concatenate(List<DeviceBatch> batches) {
    return test.own(DeviceBatch.concatenate(batches, budget, stream));
  }

  private List<DeviceBatch> partition(DeviceBatch batch, int count, long... parts) {
    return batch.partition(longs("parts", parts), count, budget, stream).stream()
        .map(test::own)
        .toList();
  }

  private DeviceBatch batch(ColumnBuilder column) {
    return test.own(DeviceBatch.of(column.build(stream)));
  }

  private DeviceBuffer ints(int... values) {
    return test.own(test.gpu().copyOf(MemorySegment.ofArray(values), stream));
  }

  private DeviceColumn longs(String name, long... values) {
    DeviceBuffer buffer = test.own(test.gpu().copyOf(MemorySegment.ofArray(values), stream));
    return DeviceColumn.builder(BatchField.of(name, LONG), values.length)
        .buffers(buffer)
        .build(stream);
  }
}
