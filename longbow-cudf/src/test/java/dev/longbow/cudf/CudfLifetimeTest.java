package dev.longbow.cudf;

import static dev.longbow.ElementType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import ai.rapids.cudf.BaseDeviceMemoryBuffer;
import ai.rapids.cudf.ColumnVector;
import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.DType;
import ai.rapids.cudf.HostColumnVector;
import ai.rapids.cudf.Rmm;
import ai.rapids.cudf.Table;
import dev.longbow.DeviceBuffer;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceColumn;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.testing.Literals;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGate;
import dev.longbow.testing.TestGpu;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Ordering and ownership beside the real cuDF. Memory holds ones until a held-back stream writes
 * sevens, so a reader that does not wait ends early, and with ones.
 */
class CudfLifetimeTest {
  private static final int ROWS = 1024;
  private static final long BYTES = 4L * ROWS;

  @RegisterExtension final TestGpu test = new TestGpu();
  private long cudfsBytesAtFirst;

  /** Each side loads its kernels now, since that would wait for a shut gate. */
  @BeforeEach
  void warmUp() {
    RealCudf.start();
    cudfsBytesAtFirst = Rmm.getTotalBytesAllocated();
    try (DeviceBatch batch = batchOver(ours(1));
        CudfTable table = lend(batch);
        ColumnVector target = theirs(1);
        DeviceBatch back = table.toBatch(test.gpu(), test.stream())) {
      queueCopy(table.column("x"), target);
      assertThat(download(target)).containsOnly(1);
      assertThat(back.column(0).toArray(INT32, test.stream())).containsOnly(1);
    }
    test.gpu().synchronize();
    Await.until("cuDF has nothing allocated", () -> cudfsBytes() <= 0);
  }

  private long cudfsBytes() {
    return Rmm.getTotalBytesAllocated() - cudfsBytesAtFirst;
  }

  private DeviceBuffer ours(int value) {
    DeviceBuffer values = test.gpu().allocate(BYTES, test.stream());
    values.as(INT32).fill(value, test.stream());
    test.stream().synchronize();
    return values;
  }

  private DeviceBatch batchOver(DeviceBuffer owner) {
    try (owner) {
      var field = BatchField.of("x", TestBatches.INT32);
      return DeviceBatch.of(DeviceColumn.builder(field, ROWS).buffers(owner).build(test.stream()));
    }
  }

  private CudfTable lend(DeviceBatch batch) {
    return CudfTable.of(batch, test.gpu(), test.stream());
  }

  private static ColumnVector theirs(int value) {
    int[] values = new int[ROWS];
    Arrays.fill(values, value);
    ColumnVector column = ColumnVector.fromInts(values);
    Cuda.DEFAULT_STREAM.sync();
    return column;
  }

  private static CudfTable named(ColumnVector owner) {
    try (owner) {
      return CudfTable.of(new Table(owner), "x");
    }
  }

  private static void queueCopy(ColumnVector from, ColumnVector to) {
    BaseDeviceMemoryBuffer target = to.getData();
    target.copyFromDeviceBufferAsync(0, from.getData(), 0, BYTES, Cuda.DEFAULT_STREAM);
  }

  private static int[] download(ColumnVector column) {
    try (HostColumnVector host = column.copyToHost()) {
      return IntStream.range(0, ROWS).map(host::getInt).toArray();
    }
  }

  private TestGate holdCudf() {
    return test.foreign(_ -> test.hold(Cuda.DEFAULT_STREAM.getStream()));
  }

  /** A new thread has a default stream of its own, which did not exist at the crossing. */
  private static <T> Future<T> onNewThread(Callable<T> work) {
    var task = new FutureTask<>(work);
    Thread.ofPlatform().daemon().start(task);
    return task;
  }

  private static void assertSevensOnlyAfter(TestGate gate, Future<int[]> read) throws Exception {
    Thread.sleep(300);
    boolean early = read.isDone();
    gate.open();
    assertThat(read.get()).as("what was read; before the gate opened: %s", early).containsOnly(7);
    assertThat(early).as("the read ended before the gate opened").isFalse();
  }

  private CudfTable lendHeldBackSevens(GpuStream producer, DeviceBuffer ones) {
    ones.as(INT32).fill(7, producer);
    try (DeviceBatch batch = batchOver(ones)) {
      return lend(batch);
    }
  }

  @Test
  void cudfWaitsForOurHeldBackStreamOnAnotherThread() throws Exception {
    DeviceBuffer ones = ours(1);
    GpuStream producer = test.newStream();
    try (TestGate gate = test.hold(producer);
        CudfTable table = lendHeldBackSevens(producer, ones)) {
      assertSevensOnlyAfter(gate, onNewThread(() -> download(table.column("x"))));
    }
  }

  @Test
  void cudfWaitsForOurHeldBackStreamOnThisThread() throws Exception {
    DeviceBuffer ones = ours(1);
    GpuStream producer = test.newStream();
    try (ColumnVector target = theirs(0);
        TestGate gate = test.hold(producer);
        CudfTable table = lendHeldBackSevens(producer, ones)) {
      queueCopy(table.column("x"), target);
      Thread.sleep(300);
      gate.open();
      assertThat(download(target)).containsOnly(7);
    }
  }

  @Test
  void weWaitForCudfsHeldBackStreamOfAnotherThread() throws Exception {
    GpuStream reader = test.newStream();
    try (ColumnVector sevens = theirs(7);
        CudfTable table = named(theirs(1));
        TestGate gate = holdCudf()) {
      queueCopy(sevens, table.column("x"));
      try (DeviceBatch batch = onNewThread(() -> table.toBatch(test.gpu(), test.stream())).get()) {
        assertSevensOnlyAfter(gate, onNewThread(() -> batch.column(0).toArray(INT32, reader)));
      }
    }
  }

  @Test
  void ourMemoryOutlastsCudfsQueuedWorkWhoeverClosesTheTable() throws Exception {
    CudfTable table;
    try (DeviceBatch batch = batchOver(ours(7))) {
      table = lend(batch);
    }
    try (ColumnVector target = theirs(0);
        TestGate gate = holdCudf()) {
      queueCopy(table.column("x"), target);
      Thread.ofPlatform().start(table::close).join();
      assertThat(test.gpu().allocatedBytes()).isZero();
      // One of these would get the table's memory if that were free.
      for (int i = 0; i < 8; i++) {
        test.own(test.gpu().allocate(BYTES, test.stream())).as(INT32).fill(1, test.stream());
      }
      Thread.sleep(300);
      gate.open();
      assertThat(download(target)).containsOnly(7);
    }
  }

  @Test
  void cudfsMemoryOutlastsOurQueuedWork() throws Exception {
    DeviceBuffer target = test.own(ours(0));
    DeviceBatch batch;
    try (CudfTable table = named(theirs(7))) {
      batch = table.toBatch(test.gpu(), test.stream());
    }
    try (TestGate gate = test.hold(test.stream())) {
      target.copyFrom(batch.column(0).values(), test.stream());
      batch.close();
      Thread.sleep(300);
      assertThat(cudfsBytes()).as("cuDF's bytes").isGreaterThanOrEqualTo(BYTES);
    }
    assertThat(target.as(INT32).toArray(test.stream())).containsOnly(7);
    Await.until("cuDF has freed the column", () -> cudfsBytes() <= 0);
  }

  @Test
  void theBatchOutlastsItsTableAndTheTableItsBatch() {
    try (DeviceBatch batch = batchOver(ours(7))) {
      lend(batch).close();
      assertThat(batch.column(0).toArray(INT32, test.stream())).containsOnly(7);
    }
    try (CudfTable table = named(theirs(7))) {
      table.toBatch(test.gpu(), test.stream()).close();
      test.gpu().synchronize();
      assertThat(download(table.column("x"))).containsOnly(7);
    }
  }

  @Test
  void tenThousandCrossingsLeaveMemoryFlat() {
    var make = new Literals(test);
    DeviceBatch source =
        make.batch(
            make.fixed(TestBatches.INT32, 1, 2, 3),
            make.fixed(ArrowType.Bool.INSTANCE, 1, 0, 1).withName("flag"));
    long ours = test.gpu().allocatedBytes();
    crossAndReturn(source, 250, ours);
    int handles = test.runtime().openResources().size();
    long reserved = test.gpu().pool().usage().reserved();
    crossAndReturn(source, 5_000, ours);
    Await.until("no more handles", () -> test.runtime().openResources().size() <= handles);
    assertThat(test.gpu().pool().usage().reserved()).as("the pool").isLessThanOrEqualTo(reserved);
  }

  /** Each round is two crossings, and what returns has memory of both sides. */
  private void crossAndReturn(DeviceBatch source, int rounds, long ours) {
    for (int round = 0; round < rounds; round++) {
      try (CudfTable table = lend(source);
          ColumnVector wide = table.column("x").castTo(DType.INT64);
          CudfTable result = CudfTable.of(new Table(wide, table.column("flag")), "x", "flag");
          DeviceBatch batch = result.toBatch(test.gpu(), test.stream())) {
        if (round % 100 == 0) {
          assertThat(new Literals(test).integersOf(batch.column("x"))).isEqualTo("1 2 3");
        }
      }
    }
    Await.until("cuDF has freed all", () -> cudfsBytes() <= 0);
    Await.until("Longbow has freed all", () -> test.gpu().allocatedBytes() == ours);
  }
}
