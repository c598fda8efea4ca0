package dev.longbow.arrow;

import static dev.longbow.arrow.testing.TestBatches.INT32;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.longbow.DeviceAllocator;
import dev.longbow.Gpu;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.GpuSettings;
import dev.longbow.GpuStream;
import dev.longbow.MemoryBudget;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.testing.AwkwardColumns;
import dev.longbow.arrow.testing.RandomFields;
import dev.longbow.internal.runtime.GpuRuntime;
import dev.longbow.testing.AlteredDriver;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGpu;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.UnionMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What reshaping asks of the driver, and whose memory it takes. */
class ReshapingCostTest {
  private static final int ROWS = 20;
  private static final BatchField TEXT = BatchField.of("text", ArrowType.Utf8.INSTANCE);
  private static final BatchField NUMBER = BatchField.of("number", INT32);
  private static final BatchField LIST = BatchField.of("list", ArrowType.List.INSTANCE, TEXT);
  private static final BatchField ENCODED =
      TEXT.withDictionary(new DictionaryEncoding(0, false, new ArrowType.Int(32, true)));

  /** Members of structs and fixed-size lists go with their parents. */
  private static final List<BatchField> ONE_LEVEL =
      List.of(
          BatchField.of("flag", ArrowType.Bool.INSTANCE),
          BatchField.of("view", ArrowType.Utf8View.INSTANCE),
          BatchField.of("struct", ArrowType.Struct.INSTANCE, NUMBER, TEXT),
          BatchField.of("pair", new ArrowType.FixedSizeList(2), TEXT));

  private static final List<BatchField> TWO_LEVELS =
      List.of(
          LIST,
          BatchField.of("views", ArrowType.ListView.INSTANCE, NUMBER),
          BatchField.of("union", new ArrowType.Union(UnionMode.Dense, new int[] {0}), TEXT),
          BatchField.of(
              "runs", ArrowType.RunEndEncoded.INSTANCE, NUMBER.withNullable(false), TEXT));

  enum Operation {
    TAKE,
    FILTER,
    CONCATENATE,
    PARTITION,
    COPY
  }

  private record Cost(long launches, long allocations, long waits) {}

  @RegisterExtension final TestGpu test = new TestGpu();
  private final AtomicInteger waits = new AtomicInteger();
  private AlteredDriver driver;
  private GpuRuntime runtime;
  private Gpu gpu;
  private GpuStream stream;
  private AwkwardColumns columns;
  private DeviceColumn numbers;
  private DeviceColumn mask;

  @BeforeEach
  void open() {
    // Blocks that are kept for reuse, as on hardware, would hide allocations.
    driver = new AlteredDriver(test.driver()).answering("isSimulated", () -> true);
    // One wait steps through all the events that were recorded before it.
    var queued = new AtomicBoolean();
    for (String work : List.of("launch", "copy")) {
      driver.before(work, () -> queued.set(true));
    }
    for (String wait : List.of("eventSynchronize", "streamSynchronize", "contextSynchronize")) {
      driver.before(wait, () -> waits.addAndGet(queued.getAndSet(false) ? 1 : 0));
    }
    runtime = driver.newRuntime();
    gpu = runtime.open(test.ordinal(), GpuSettings.defaults());
    stream = gpu.newStream();
    columns = new AwkwardColumns(new Random(3), stream);
    numbers =
        columns.integers(
            "numbers",
            RandomFields.INTEGERS.getFirst(),
            IntStream.range(0, ROWS).boxed().toList().reversed());
    mask = columns.booleans("mask", Collections.nCopies(ROWS, true));
  }

  @AfterEach
  void close() {
    columns.close();
    long left = gpu.allocatedBytes();
    stream.close();
    gpu.close();
    assertThat(left).isZero();
    Await.until("the context is released", () -> !runtime.holdsPrimaryContext());
  }

  @ParameterizedTest
  @EnumSource
  void moreColumnsCostNoMoreLaunchesOrAllocations(Operation operation) {
    try (DeviceBatch narrow = columns.batch(TWO_LEVELS, ROWS);
        DeviceBatch wide =
            DeviceBatch.of(
                IntStream.range(0, 5 * narrow.columnCount())
                    .mapToObj(i -> narrow.column(i % narrow.columnCount()).withName("c" + i))
                    .toArray(DeviceColumn[]::new))) {
      Cost few = cost(operation, narrow);
      assertThat(few.launches).isPositive();
      assertThat(cost(operation, wide)).isEqualTo(few);
    }
  }

  @Test
  void moreColumnsCostACastNoMore() {
    BatchField view = BatchField.of("view", ArrowType.Utf8View.INSTANCE);
    assertCastCostsTheSame(columns.column(ENCODED, ROWS), view);
    assertCastCostsTheSame(columns.column(TWO_LEVELS.getLast(), ROWS), TEXT);
    assertCastCostsTheSame(
        columns.column(LIST, ROWS), BatchField.of("list", ArrowType.LargeList.INSTANCE, view));
    assertCastCostsTheSame(withANull().slice(0, 2), NUMBER.withNullable(false));
  }

  private void assertCastCostsTheSame(DeviceColumn column, BatchField target) {
    Function<DeviceBatch, DeviceBatch> cast =
        batch ->
            batch.cast(
                batch.schema().fields().stream().map(f -> target.withName(f.name())).toList(),
                gpu,
                stream);
    assertThat(cost(column, 4, cast)).isEqualTo(cost(column, 1, cast));
  }

  @Test
  void moreDictionariesCostAFillNoMoreWaits() {
    DeviceColumn indices = withANull();
    DeviceColumn column =
        DeviceColumn.builder(ENCODED, indices.offset() + indices.length())
            .validity(indices.buffer(0).orElseThrow())
            .buffers(indices.buffer(1).orElseThrow())
            .dictionary(columns.column(TEXT.withNullable(false), ROWS))
            .build(stream)
            .slice(indices.offset() + 1, 2);
    Function<DeviceBatch, DeviceBatch> fill =
        batch ->
            batch.fillNull(
                batch.schema().fields().stream()
                    .collect(toMap(BatchField::name, _ -> "a new word")),
                gpu,
                stream);
    assertThat(cost(column, 4, fill).waits).isEqualTo(cost(column, 1, fill).waits);
  }

  private DeviceColumn withANull() {
    return columns.integers("indices", new ArrowType.Int(32, true), Arrays.asList(0, 1, null));
  }

  @ParameterizedTest
  @EnumSource
  void eachLevelOfNestingCostsAtMostOneWait(Operation operation) {
    List<List<BatchField>> byDepth =
        List.of(
            ONE_LEVEL, TWO_LEVELS, List.of(BatchField.of("lists", ArrowType.List.INSTANCE, LIST)));
    for (int levels = 1; levels <= byDepth.size(); levels++) {
      try (DeviceBatch batch = columns.batch(byDepth.get(levels - 1), ROWS)) {
        assertThat(cost(operation, batch).waits).isBetween(1L, (long) levels);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "COPY")
  void resultsAndScratchComeFromTheCallersAllocator(Operation operation) {
    try (DeviceBatch batch = columns.batch(TWO_LEVELS, ROWS);
        MemoryBudget budget = gpu.newBudget("caller's", 1 << 20)) {
      long before = gpu.allocatedBytes();
      var elsewhere = new AtomicInteger();
      Runnable compare =
          () ->
              elsewhere.addAndGet(gpu.allocatedBytes() - before == budget.allocatedBytes() ? 0 : 1);
      driver.before("launch", compare);
      List<DeviceBatch> results = run(operation, batch, budget);
      compare.run();
      driver.before("launch", () -> {});
      long held =
          results.getFirst().internal().storages().stream().mapToLong(s -> s.buffer().size()).sum();
      long allocated = budget.allocatedBytes();
      results.forEach(DeviceBatch::close);
      assertThat(elsewhere).as("moments with memory from elsewhere").hasValue(0);
      assertThat(allocated).as("no scratch outlives the call").isPositive().isEqualTo(held);
    }
  }

  @Test
  void copyingASliceNeedsRoomOnlyForTheCopy() {
    try (DeviceBatch batch = columns.batch(TWO_LEVELS, ROWS);
        DeviceBatch slice = batch.slice(1, ROWS - 2);
        MemoryBudget budget = gpu.newBudget("caller's", 1 << 20);
        DeviceBatch copy = slice.copyTo(budget, stream)) {
      assertThat(budget.peakBytes()).isEqualTo(copy.freeableBytes());
    }
  }

  @ParameterizedTest
  @EnumSource
  void aBudgetThatIsTooSmallIsLeftEmpty(Operation operation) {
    try (DeviceBatch batch = columns.batch(TWO_LEVELS, ROWS);
        MemoryBudget ample = gpu.newBudget("ample", 1 << 20)) {
      run(operation, batch, ample).forEach(DeviceBatch::close);
      long most = ample.peakBytes() - 1;
      for (long limit : new long[] {1, most / 2, most}) {
        try (MemoryBudget small = gpu.newBudget("small", limit)) {
          assertThatExceptionOfType(GpuOutOfMemoryException.class)
              .isThrownBy(() -> run(operation, batch, small).forEach(DeviceBatch::close));
          assertThat(small.allocatedBytes()).isZero();
        }
      }
    }
  }

  private Cost cost(Operation operation, DeviceBatch batch) {
    return cost(() -> run(operation, batch, gpu));
  }

  /** For so many copies of a column, less its first row, so that their nulls are never counted. */
  private Cost cost(DeviceColumn column, int copies, Function<DeviceBatch, DeviceBatch> operation) {
    try (DeviceBatch batch =
        DeviceBatch.of(
            IntStream.range(0, copies)
                .mapToObj(i -> column.withName("c" + i))
                .toArray(DeviceColumn[]::new))) {
      return cost(() -> {
        try (DeviceBatch slice = batch.slice(1, batch.rowCount() - 1)) {
          return List.of(operation.apply(slice));
        }
      });
    }
  }

  /** Of a second run, in which no event is found done, so that every wait is a blocking call. */
  private Cost cost(Supplier<List<DeviceBatch>> work) {
    work.get().forEach(DeviceBatch::close);
    stream.synchronize();
    Cost before = soFar();
    driver.answering("eventQuery", () -> false);
    try {
      List<DeviceBatch> results = work.get();
      Cost after = soFar();
      results.forEach(DeviceBatch::close);
      return new Cost(
          after.launches - before.launches,
          after.allocations - before.allocations,
          after.waits - before.waits);
    } finally {
      driver.answering("eventQuery", null);
    }
  }

  private Cost soFar() {
    return new Cost(
        driver.asked("launch"), driver.asked("poolAlloc") + driver.asked("memAlloc"), waits.get());
  }

  private List<DeviceBatch> run(Operation operation, DeviceBatch batch, DeviceAllocator from) {
    return switch (operation) {
      case TAKE -> List.of(batch.take(numbers, from, stream));
      case FILTER -> List.of(batch.filter(mask, from, stream));
      case CONCATENATE -> List.of(DeviceBatch.concatenate(List.of(batch, batch), from, stream));
      case PARTITION -> batch.partition(numbers, ROWS, from, stream);
      case COPY -> List.of(batch.copyTo(from, stream));
    };
  }
}
