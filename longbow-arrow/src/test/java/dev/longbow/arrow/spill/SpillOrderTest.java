package dev.longbow.arrow.spill;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.longbow.DeviceBuffer;
import dev.longbow.Gpu;
import dev.longbow.GpuMemoryMXBean;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.GpuSettings;
import dev.longbow.GpuStream;
import dev.longbow.MemoryBudget;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceBatchReader;
import dev.longbow.arrow.IpcFormat;
import dev.longbow.arrow.ReadOptions;
import dev.longbow.arrow.SpillStore;
import dev.longbow.arrow.SpillableBatch;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import javax.management.JMX;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What spills, when, and where to. */
class SpillOrderTest extends SpillFixture {
  private static List<Boolean> spilled(SpillableBatch... batches) {
    return List.of(batches).stream().map(SpillableBatch::isSpilled).toList();
  }

  @Test
  void theLowestPriorityGoesFirstAndThenTheLongestUnused() throws IOException {
    SpillStore store = store(1 << 20);
    MemoryBudget budget = budget(4 * SIZE);
    SpillableBatch high = add(store, 1, 5, budget);
    SpillableBatch usedAgain = add(store, 2, 0, budget);
    SpillableBatch old = add(store, 3, 0, budget);
    SpillableBatch low = add(store, 4, -1, budget);
    usedAgain.acquire().close();

    for (int count = 1; count <= 4; count++) {
      test.own(budget.allocate(SIZE, test.stream()));
      assertThat(spilled(low, old, usedAgain, high))
          .containsExactly(true, count > 1, count > 2, count > 3);
    }
    assertThat(spills().onHost).hasValue(4 * SIZE);
  }

  @Test
  void pastTheHostLimitTheLowestGoToDisk() throws IOException {
    SpillStore store = store(2 * SIZE);
    SpillableBatch old = add(store, 1, 0, test.gpu());
    SpillableBatch young = add(store, 2, 0, test.gpu());
    SpillableBatch high = add(store, 3, 1, test.gpu());
    SpillableBatch low = add(store, 4, -1, test.gpu());
    for (SpillableBatch batch : List.of(old, young, high, low)) {
      assertThat(batch.spill()).isEqualTo(SIZE);
      assertThat(test.gpu().pinned().allocatedBytes()).isLessThanOrEqualTo(2 * SIZE);
    }
    assertThat(test.gpu().allocatedBytes()).isZero();

    check(old, 1);
    check(low, 4);
    assertThat(spills().onDisk).hasValue(0);
    assertThat(spills().onHost).hasValue(2 * SIZE);
    check(young, 2);
    check(high, 3);
    assertThat(test.gpu().pinned().allocatedBytes()).isZero();
  }

  @Test
  void aPinnedPoolThatOthersHaveFilledSendsItToDisk() throws IOException {
    Gpu gpu = test.open(GpuSettings.defaults().withPinnedLimit(1 << 20));
    GpuStream stream = test.own(gpu.newStream());
    SpillStore store = test.own(SpillStore.open(gpu, Long.MAX_VALUE, folder));
    SpillableBatch batch = test.own(store.add(Numbered.make(1, SIZE, gpu, stream), 0, gpu, stream));
    stream.synchronize();
    test.own(gpu.pinned().allocate(1 << 20));

    assertThat(batch.spill()).isEqualTo(SIZE);
    Numbered.check(batch, 1, stream);
  }

  @Test
  void aSpillReusesThePinnedMemoryOfAReturnThatIsUnderWay() throws IOException {
    int size = 4 << 20; // A block of the pinned pool.
    SpillStore store = store(size);
    var batches = new ArrayList<SpillableBatch>();
    for (int i = 0; i < 2; i++) {
      batches.add(add(store, Numbered.make(i, size, test.gpu(), test.stream()), 0, test.gpu()));
    }
    batches.get(0).spill();
    long pinned = test.gpu().pinned().reservedBytes();
    batches.get(0).acquire().close();
    batches.get(1).spill();
    assertThat(test.gpu().pinned().reservedBytes()).isEqualTo(pinned);
    check(batches.get(0), 0);
    check(batches.get(1), 1);
  }

  @Test
  void neitherWayWaitsForLaterWorkOnTheStreamThatMadeTheBatch() throws IOException {
    MemoryBudget budget = budget(SIZE);
    SpillableBatch batch = add(store(SIZE), 1, 0, budget);
    GpuStream other = test.newStream();
    test.stream().synchronize();
    try (var _ = test.hold(test.stream())) {
      budget.allocate(SIZE, other).close();
      Numbered.check(batch, 1, other);
    }
    assertThat(spills().returned).hasValue(SIZE);
  }

  @Test
  void anAcquiredBatchStaysUntilItsLastSliceIsClosed() throws IOException {
    MemoryBudget budget = budget(SIZE);
    SpillableBatch batch = add(store(SIZE), 1, 0, budget);
    DeviceBatch slice;
    try (DeviceBatch acquired = batch.acquire()) {
      slice = test.own(acquired.slice(10, 10));
    }
    assertThat(batch.freeableBytes()).isZero();
    assertThat(batch.spill()).isZero();
    assertThatExceptionOfType(GpuOutOfMemoryException.class)
        .isThrownBy(() -> budget.allocate(1, test.stream()));
    Numbered.check(slice, 11, test.stream());

    slice.close();
    assertThat(batch.freeableBytes()).isEqualTo(SIZE);
    budget.allocate(1, test.stream()).close();
    assertThat(batch.freeableBytes()).isZero();
    check(batch, 1);
  }

  @Test
  void pressureReachesAllChildrenOfTheFullBudgetAndNobodyElse() throws IOException {
    SpillStore store = store(1 << 20);
    MemoryBudget parent = budget(3 * SIZE);
    MemoryBudget left = test.own(parent.newBudget("left", SIZE));
    MemoryBudget right = test.own(parent.newBudget("right", Long.MAX_VALUE));
    MemoryBudget below = test.own(right.newBudget("below", Long.MAX_VALUE));
    SpillableBatch outside = add(store, 1, -9, budget(SIZE));
    SpillableBatch inLeft = add(store, 2, 3, left);
    SpillableBatch inRight = add(store, 3, 2, right);
    SpillableBatch inBelow = add(store, 4, 1, below);

    left.allocate(SIZE, test.stream()).close();
    assertThat(spilled(outside, inLeft, inRight, inBelow))
        .containsExactly(false, true, false, false);
    check(inLeft, 2);
    test.own(right.allocate(SIZE, test.stream()));
    assertThat(spilled(outside, inLeft, inRight, inBelow))
        .containsExactly(false, false, false, true);
    test.own(below.allocate(2 * SIZE, test.stream()));
    assertThat(spilled(outside, inLeft, inRight, inBelow)).containsExactly(false, true, true, true);
  }

  @Test
  void aFullDeviceSpillsToo() throws IOException {
    try (var small = new TestGpu(Simulator.builder().memoryBytes(8 << 20))) {
      Gpu gpu = small.gpu();
      SpillStore store = small.own(SpillStore.open(gpu, 4 << 20, folder));
      var batches = new ArrayList<SpillableBatch>();
      for (int i = 0; i < 8; i++) {
        DeviceBatch batch = Numbered.make(i, 2 << 20, gpu, small.stream());
        batches.add(small.own(store.add(batch, 0, gpu, small.stream())));
      }
      for (int i = 0; i < 8; i++) {
        Numbered.check(batches.get(i), i, small.stream());
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1000, 6000})
  void aReaderLoadsSeveralTimesItsBudget(int rows) throws IOException {
    int count = 60_000 / rows;
    Path file =
        TestBatches.counting(folder.resolve("f"), IpcFormat.FILE, count, rows, test.stream());
    SpillStore store = store(120_000);
    MemoryBudget budget = budget(120_000);
    var waiting = new ArrayList<SpillableBatch>();
    try (var reader =
        DeviceBatchReader.open(file, test.stream(), ReadOptions.defaults().withAllocator(budget))) {
      for (DeviceBatch batch; (batch = reader.read()) != null; ) {
        waiting.add(add(store, batch, 0, budget));
      }
    }
    assertThat(spills().onDisk.get()).isPositive();
    for (int i = 0; i < count; i++) {
      waiting.get((i + 1) % count).prefetch();
      TestBatches.assertCounts(waiting.get(i).acquire(), i, test.stream());
    }
  }

  @Test
  void handlersComeLastAndAHopelessRequestSpillsNothing() throws IOException {
    MemoryBudget budget = budget(SIZE);
    var asked = new AtomicInteger();
    budget.setOutOfMemoryHandler(_ -> asked.incrementAndGet() < 0);
    SpillableBatch batch = add(store(SIZE), 1, 0, budget);
    assertThatExceptionOfType(GpuOutOfMemoryException.class)
        .isThrownBy(() -> budget.allocate(SIZE + 1, test.stream()));
    assertThat(batch.isSpilled()).isFalse();

    asked.set(0);
    DeviceBuffer all = test.own(budget.allocate(SIZE, test.stream()));
    assertThat(asked).hasValue(0);
    assertThatExceptionOfType(GpuOutOfMemoryException.class).isThrownBy(batch::acquire);
    assertThat(asked).hasValue(1);
    all.close();
    check(batch, 1);
  }

  @Test
  void aHintBringsItBackInTheBackgroundAndMakesRoom() throws IOException {
    SpillStore store = store(0);
    MemoryBudget budget = budget(2 * SIZE);
    SpillableBatch wanted = add(store, 1, 0, budget);
    SpillableBatch alsoWanted = add(store, 2, 0, budget);
    SpillableBatch other = add(store, 3, 0, budget);
    assertThat(spilled(wanted, alsoWanted, other)).containsExactly(true, false, false);

    alsoWanted.prefetch();
    wanted.prefetch();
    Await.until("it is back", () -> !wanted.isSpilled());
    assertThat(spilled(alsoWanted, other)).containsExactly(false, true);
    check(wanted, 1);
  }

  @Test
  void everythingClosesInAnyOrder() throws IOException {
    SpillStore store = store(0);
    SpillableBatch batch = add(store, 1, 0, test.gpu());
    store.close();
    DeviceBatch refused = test.own(Numbered.make(2, 64, test.gpu(), test.stream()));
    assertThatIllegalStateException()
        .isThrownBy(() -> store.add(refused, 0, test.gpu(), test.stream()))
        .withMessage("the spill store is closed");
    Numbered.check(refused, 2, test.stream());

    assertThat(batch.spill()).isEqualTo(SIZE);
    batch.prefetch();
    try (DeviceBatch acquired = batch.acquire()) {
      batch.close();
      batch.close();
      Numbered.check(acquired, 1, test.stream());
      assertThat(acquired.freeableBytes()).isEqualTo(SIZE);
    }
    assertThatIllegalStateException()
        .isThrownBy(batch::acquire)
        .withMessage("the spillable batch is closed");
  }

  @Test
  void badArgumentsAreRefusedAndLeaveTheBatchOpen() {
    assertThatIllegalArgumentException().isThrownBy(() -> store(-1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> SpillStore.open(test.gpu(), 0, folder.resolve("absent")))
        .withMessageContaining("absent");
    SpillStore store = test.own(SpillStore.open(test.gpu()));
    Gpu other = test.secondGpu();
    GpuStream there = test.own(other.newStream());
    DeviceBatch ours = test.own(Numbered.make(1, 64, test.gpu(), test.stream()));
    DeviceBatch theirs = test.own(Numbered.make(1, 64, other, there));
    assertThatIllegalArgumentException().isThrownBy(() -> store.add(ours, 0, other, there));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> store.add(theirs, 0, test.gpu(), test.stream()));
    Numbered.check(ours, 1, test.stream());
    Numbered.check(theirs, 1, there);
  }

  @Test
  void theFlightRecorderAndTheBeanShowTheMoves() throws Exception {
    SpillStore store = store(SIZE);
    SpillableBatch first = add(store, 1, 0, test.gpu());
    SpillableBatch second = add(store, 2, 0, test.gpu());
    SpillableBatch low = add(store, 3, -1, test.gpu());
    Path file = folder.resolve("recording.jfr");
    try (var recording = new Recording()) {
      recording.start();
      first.spill();
      second.spill();
      low.spill();
      first.acquire().close();
      recording.dump(file);
    }
    assertThat(
            RecordingFile.readAllEvents(file).stream()
                .filter(event -> event.getEventType().getName().equals("dev.longbow.Spill"))
                .filter(event -> event.getLong("bytes") == SIZE)
                .map(event -> event.getString("from") + ">" + event.getString("to")))
        .containsExactlyInAnyOrder(
            "device>host", "host>disk", "device>host", "device>disk", "disk>device");

    var server = ManagementFactory.getPlatformMBeanServer();
    var pattern = new ObjectName("dev.longbow:type=GpuMemory,*");
    Await.until(
        "the bean has the figures",
        () ->
            server.queryNames(pattern, null).stream()
                .map(name -> JMX.newMXBeanProxy(server, name, GpuMemoryMXBean.class))
                .anyMatch(bean ->
                    bean.getSpilledHostBytes() == SIZE
                        && bean.getSpilledDiskBytes() == SIZE
                        && bean.getTotalSpilledBytes() == 3 * SIZE
                        && bean.getTotalReturnedBytes() == SIZE));
  }
}
