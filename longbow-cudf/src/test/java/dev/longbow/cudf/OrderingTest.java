package dev.longbow.cudf;

import static dev.longbow.ElementType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import ai.rapids.cudf.DType;
import dev.longbow.DeviceBuffer;
import dev.longbow.Gpu;
import dev.longbow.GpuSettings;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceColumn;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.schema.BatchSchema;
import dev.longbow.arrow.testing.Literals;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.internal.spi.TrackedBuffer;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.Await;
import dev.longbow.testing.FaultSweep;
import dev.longbow.testing.TestGate;
import dev.longbow.testing.TestGpu;
import dev.longbow.testing.Warnings;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * A blocking stream stands in for a thread's default stream. The simulator fails a test in which
 * nothing orders two uses of some memory, or a use and its free.
 */
class OrderingTest {
  private static final BatchField FIELD = BatchField.of("x", TestBatches.INT32);
  private static final int BYTES = 8;

  @RegisterExtension final TestGpu test = new TestGpu(Simulator.builder());
  @RegisterExtension final Warnings warnings = new Warnings();
  private long theirStream;
  private long theirMemory;

  @BeforeEach
  void startTheOtherSide() {
    theirStream = test.foreign(driver -> driver.streamCreate(0, true));
    theirMemory = test.foreign(driver -> driver.memAlloc(BYTES));
    test.own(() ->
        test.inContext(driver -> {
          driver.streamSynchronize(theirStream);
          driver.streamDestroy(theirStream);
          driver.memFree(theirMemory);
        }));
  }

  private TestGate holdTheirs() {
    return test.foreign(_ -> test.hold(theirStream));
  }

  private DeviceBatch sevens(GpuStream stream) {
    try (DeviceBuffer values = test.gpu().allocate(BYTES, stream)) {
      values.as(INT32).fill(7, stream);
      return DeviceBatch.of(DeviceColumn.builder(FIELD, 2).buffers(values).build(stream));
    }
  }

  private void theyRead(Loan loan) {
    long address = loan.columns().getFirst().data();
    test.inContext(driver -> driver.copy(theirMemory, address, BYTES, theirStream));
  }

  private void assertTheyHaveSevens() {
    test.inContext(driver -> driver.streamSynchronize(theirStream));
    assertThat(test.peek(theirMemory, BYTES, 0)).containsExactly(7, 0, 0, 0, 7, 0, 0, 0);
  }

  private DeviceBatch borrowSevens(Runnable release) {
    test.inContext(driver -> driver.fill(theirMemory, 7, 4, 2, theirStream));
    var column = new RawColumn(DType.INT32, 2, 0, 0, 0, 0, theirMemory, BYTES, List.of());
    try (var borrower = Borrower.of(release, test.gpu(), test.stream())) {
      return borrower.batch(BatchSchema.of(FIELD), List.of(column));
    }
  }

  @Test
  void theirStreamWaitsForAHeldBackWriter() {
    GpuStream producer = test.newStream();
    TestGate gate = test.hold(producer);
    try (DeviceBatch batch = sevens(producer);
        Loan loan = Loan.of(batch, test.gpu(), test.stream())) {
      theyRead(loan);
      gate.open();
      assertTheyHaveSevens();
    }
  }

  @Test
  void theirStreamWaitsForForeignWorkThatOursWaitsFor() {
    DeviceBuffer memory = test.own(test.gpu().allocate(BYTES, test.stream()));
    long address = TrackedBuffer.of(memory).address();
    TestGate gate = test.hold(test.stream());
    try (var lease = test.stream().lease()) {
      test.inContext(driver -> driver.fill(address, 7, 4, 2, lease.stream()));
    }
    try (DeviceBuffer values = test.gpu().wrap(address, BYTES, null);
        DeviceBatch batch =
            DeviceBatch.of(DeviceColumn.builder(FIELD, 2).buffers(values).build(test.stream()));
        Loan loan = Loan.of(batch, test.gpu(), test.stream())) {
      theyRead(loan);
      gate.open();
      assertTheyHaveSevens();
    }
  }

  @Test
  void ourMemoryOutlastsTheirQueuedWorkEvenIfTheCloserIsInterrupted() {
    Loan loan;
    try (DeviceBatch batch = sevens(test.stream())) {
      loan = Loan.of(batch, test.gpu(), test.stream());
    }
    TestGate gate = holdTheirs();
    theyRead(loan);
    Thread.currentThread().interrupt();
    loan.close();
    assertThat(Thread.interrupted()).isTrue();
    assertThat(test.gpu().allocatedBytes()).isZero();
    gate.open();
    test.stream().synchronize();
    assertTheyHaveSevens();
  }

  @Test
  void everyStreamOfOursWaitsForTheirHeldBackWriter() {
    TestGate gate = holdTheirs();
    try (DeviceBatch batch = borrowSevens(() -> {})) {
      GpuStream other = test.newStream();
      DeviceBuffer copy = test.own(test.gpu().copyOf(batch.column(0).values(), other));
      gate.open();
      assertThat(copy.as(INT32).toArray(other)).containsExactly(7, 7);
    }
  }

  @Test
  void theirMemoryIsReleasedAfterOurQueuedWork() throws InterruptedException {
    var released = new CountDownLatch(1);
    TestGate gate = test.hold(test.stream());
    try (DeviceBatch batch = borrowSevens(released::countDown)) {
      test.own(test.gpu().copyOf(batch.column(0).values(), test.stream()));
    }
    assertReleasedOnlyAfter(gate, released);
  }

  @Test
  void theirMemoryIsReleasedAfterTheWorkThatTheyQueuedLater() throws InterruptedException {
    var released = new CountDownLatch(1);
    DeviceBatch batch = borrowSevens(released::countDown);
    test.gpu().synchronize();
    TestGate gate = holdTheirs();
    batch.close();
    assertReleasedOnlyAfter(gate, released);
  }

  private static void assertReleasedOnlyAfter(TestGate gate, CountDownLatch released)
      throws InterruptedException {
    assertThat(released.await(200, TimeUnit.MILLISECONDS)).as("released early").isFalse();
    gate.open();
    assertThat(released.await(15, TimeUnit.SECONDS)).as("released").isTrue();
  }

  @Test
  void aStreamOfAnotherContextIsRefused() throws InterruptedException {
    var settings = GpuSettings.defaults();
    var primary = new PrimaryContext(ordinal -> test.runtime().open(ordinal, settings));
    Gpu same = test.own(test.runtime().borrow(test.gpu().contextHandle(), settings, null));
    long other = test.driver().contextCreate(test.gpu().info().handle());
    var released = new CountDownLatch(1);
    try (Gpu borrowed = test.runtime().borrow(other, settings, released::countDown);
        GpuStream stream = borrowed.newStream()) {
      for (GpuStream accepted : List.of(test.own(same.newStream()), test.stream())) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> primary.check(stream))
            .withMessageStartingWith("cuDF works in the GPU's primary context");
        primary.check(accepted);
      }
    }
    assertThat(released.await(15, TimeUnit.SECONDS)).as("released").isTrue();
    test.driver().contextDestroy(other);
  }

  @TestFactory
  DynamicTest aFailureAtAnyCallLeaksNothing() {
    return FaultSweep.sweep(
        "across and back",
        (scene, gpu, stream) -> {
          var make = new Literals(scene);
          DeviceBatch batch =
              make.batch(
                  make.strings(ArrowType.Utf8.INSTANCE, "a", null),
                  make.fixed(ArrowType.Bool.INSTANCE, 1, null).withName("y"));
          scene.stream().synchronize();
          return () -> {
            Loan loan = Loan.of(batch, gpu, stream);
            var releases = new AtomicInteger();
            Runnable release =
                () -> {
                  try (loan) {
                    releases.incrementAndGet();
                  }
                };
            try (var borrower = Borrower.of(release, gpu, stream);
                DeviceBatch back = borrower.batch(loan.schema(), loan.columns())) {
              assertThat(back.column(0).toStrings(stream)).containsExactly("a", null);
            } finally {
              Await.until("the one release", () -> releases.get() == 1);
            }
          };
        });
  }
}
