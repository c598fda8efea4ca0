package dev.longbow.contract;

import static dev.longbow.KernelArg.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceBuffer;
import dev.longbow.Gpu;
import dev.longbow.GpuFatalException;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.GpuStream;
import dev.longbow.MemoryBudget;
import dev.longbow.MemoryPool;
import dev.longbow.PoolOptions;
import dev.longbow.internal.spi.Services;
import dev.longbow.sim.Fault;
import dev.longbow.testing.AlteredDriver;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGate;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A closed buffer counts against limits until its memory can be used again. */
class BudgetBoundTest extends Contract {
  private GpuStream busy;
  private MemoryBudget budget;

  @BeforeEach
  void createBudget() {
    busy = newStream();
    budget = own(gpu.newBudget("two", 2 * MIB));
  }

  /** Closes a buffer that these streams have yet to read. */
  private void closeInUse(DeviceAllocator from, long size, GpuStream... readers) {
    try (DeviceBuffer buffer = from.allocate(size, stream)) {
      for (GpuStream reader : readers) {
        reader.lease(read(buffer)).close();
      }
    }
  }

  private CompletableFuture<DeviceBuffer> startWaiting(DeviceAllocator from, long size) {
    var allocation = inBackground(() -> own(from.allocate(size, stream)));
    assertStillWaiting(allocation);
    return allocation;
  }

  @ParameterizedTest
  @CsvSource({"pool, 1", "pool, 2", "capped, 1", "plain, 1"})
  void anAllocationWaitsForFreesAndAsksNobody(String source, int readers) {
    DeviceAllocator limited =
        switch (source) {
          case "pool" -> budget;
          case "capped" -> own(gpu.newPool(PoolOptions.defaults().withMaxSize(2 * MIB)));
          default -> own(gpu.plainAllocator().newBudget("plain", 2 * MIB));
        };
    limited.setOutOfMemoryHandler(_ -> {
      throw new AssertionError("pending frees are enough");
    });
    GpuStream[] streams =
        readers == 1 ? new GpuStream[] {busy} : new GpuStream[] {busy, newStream()};
    List<TestGate> gates = List.of(streams).stream().map(test::hold).toList();
    closeInUse(limited, MIB, streams);
    closeInUse(limited, MIB, streams);
    assertThat(limited.allocatedBytes()).isZero();

    var third = startWaiting(limited, 1);
    gates.forEach(TestGate::open);

    third.join().close();
    assertThat(own(limited.allocate(2 * MIB, newStream())).size()).isEqualTo(2 * MIB);
  }

  @Test
  void theFreeingStreamNeverWaits() {
    MemoryBudget sibling = own(budget.newBudget("sibling", 2 * MIB));
    test.hold(busy);
    var random = new SplittableRandom(1);
    // The driver itself blocks once a stream has about a thousand things queued.
    for (int i = 0; i < 25; i++) {
      DeviceAllocator from = random.nextBoolean() ? budget : sibling;
      try (DeviceBuffer first = from.allocate(random.nextInt(1, MIB), busy);
          DeviceBuffer second = budget.allocate(2 * MIB - first.size(), busy)) {
        busy.lease(read(first), read(second)).close();
      }
    }

    assertThat(Services.of(stream).tryAllocate(1, budget)).isNull();
  }

  @Test
  void workThatCameAfterTheUseOrTheFreeIsNotWaitedFor() {
    closeInUse(budget, MIB, busy);
    DeviceBuffer finished = budget.allocate(MIB, busy);
    busy.lease(read(finished)).close();
    test.inContext(driver -> driver.contextSynchronize());
    test.hold(busy);
    finished.close();

    assertThat(own(budget.allocate(2 * MIB, stream)).size()).isEqualTo(2 * MIB);
  }

  @Test
  void onlyAsManyFreesAreWaitedForAsItTakes() {
    GpuStream brief = newStream();
    test.hold(busy);
    TestGate gate = test.hold(brief);
    closeInUse(budget, MIB, busy);
    closeInUse(budget, MIB, brief);

    var allocation = startWaiting(budget, MIB);
    gate.open();

    assertThat(allocation.join().size()).isEqualTo(MIB);
  }

  @Test
  void aParentCountsThePendingFreesOfClosedChildren() {
    TestGate gate = test.hold(busy);
    try (MemoryBudget first = budget.newBudget("first", 2 * MIB)) {
      closeInUse(first, 2 * MIB, busy);
    }

    var allocation = startWaiting(own(budget.newBudget("second", 2 * MIB)), MIB);
    gate.open();

    assertThat(allocation.join().size()).isEqualTo(MIB);
  }

  @Test
  void whatASiblingsReclaimerClosesIsWaitedFor() {
    MemoryBudget sibling = own(budget.newBudget("sibling", 2 * MIB));
    TestGate gate = test.hold(busy);
    DeviceBuffer cache = own(sibling.allocate(2 * MIB, busy));
    busy.lease(read(cache)).close();
    var asked = new AtomicInteger();
    Runnable unregister =
        Services.of(stream)
            .onMemoryPressure(
                sibling,
                _ -> {
                  cache.close();
                  return asked.incrementAndGet() == 1;
                });
    own(unregister::run);
    MemoryBudget needy = own(budget.newBudget("needy", 2 * MIB));
    assertThatThrownBy(() -> budget.allocate(3 * MIB, stream))
        .isInstanceOf(GpuOutOfMemoryException.class);
    assertThat(asked).as("for a size that can never fit").hasValue(0);

    var allocation = startWaiting(needy, MIB);
    gate.open();

    assertThat(allocation.join().size()).isEqualTo(MIB);
    assertThat(asked).hasValue(1);
  }

  @Test
  void readAheadIsRefusedAtOnceAndSucceedsOnceTheGpuIsDone() {
    Services services = Services.of(stream);
    TestGate gate = test.hold(busy);
    closeInUse(budget, 2 * MIB, busy);

    assertThat(services.tryAllocate(1, budget)).isNull();
    assertThat(services.awaitRoom(3 * MIB, budget)).isFalse();
    var room = inBackground(() -> services.awaitRoom(2 * MIB, budget));
    assertStillWaiting(room);
    gate.open();

    assertThat(room.join()).isTrue();
    assertThat(own(services.tryAllocate(2 * MIB, budget)).size()).isEqualTo(2 * MIB);
  }

  @Test
  void smallAllocationsPassAWaitingOneButCannotStarveIt() {
    MemoryBudget four = own(gpu.newBudget("four", 4 * MIB));
    GpuStream other = newStream();
    TestGate gate = test.hold(busy);
    closeInUse(four, 3 * MIB, busy);
    var large = startWaiting(four, 2 * MIB);

    for (int i = 0; i < 2; i++) {
      four.allocate(MIB, other).close();
      other.synchronize();
    }
    Await.until(
        "the room is kept for the large one",
        () -> {
          try (GpuStream fresh = gpu.newStream();
              DeviceBuffer small = Services.of(fresh).tryAllocate(KIB, four)) {
            return small == null;
          }
        });
    gate.open();

    assertThat(large.join().size()).isEqualTo(2 * MIB);
    assertThat(own(four.allocate(2 * MIB, other)).size()).isEqualTo(2 * MIB);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anInterruptEndsTheWaitAndCostsNoRoom(boolean virtual) {
    TestGate gate = test.hold(busy);
    closeInUse(budget, 2 * MIB, busy);

    assertInterruptEnds(virtual, () -> budget.allocate(MIB, stream).close());

    gate.open();
    assertThat(own(budget.allocate(2 * MIB, stream)).size()).isEqualTo(budget.allocatedBytes());
  }

  @Test
  void waitingAllocationsAreNotCountedAndDoNotMakeTheNextFail() {
    TestGate gate = test.hold(busy);
    closeInUse(budget, 2 * MIB, busy);
    var first = startWaiting(budget, 2 * MIB);
    assertThat(budget.allocatedBytes()).isZero();

    assertInterruptEnds(false, () -> budget.allocate(MIB, stream).close());
    gate.open();

    assertThat(first.join().size()).isEqualTo(2 * MIB);
  }

  @Test
  void aWaitEndsOnceOpenBuffersHaveTakenTheRoom() {
    test.hold(busy);
    try (DeviceBuffer buffer = budget.allocate(2 * MIB, busy)) {
      busy.lease(read(buffer)).close();
    }
    var allocation = startWaiting(budget, MIB);
    var room = inBackground(() -> Services.of(stream).awaitRoom(MIB, budget));
    assertStillWaiting(room);

    own(budget.allocate(2 * MIB, busy));

    assertThat(room.join()).isFalse();
    assertThatThrownBy(allocation::join).hasCauseInstanceOf(GpuOutOfMemoryException.class);
  }

  @Test
  void aDeadContextEndsTheWait() {
    var simulator = test.simulator();
    test.hold(busy);
    closeInUse(budget, 2 * MIB, busy);
    var allocation = startWaiting(budget, MIB);

    try (Fault _ = simulator.fail("cuMemGetInfo", 1, 700)) {
      assertThatThrownBy(gpu::freeBytes).isInstanceOf(GpuFatalException.class);
    }

    assertThatThrownBy(allocation::join).hasCauseInstanceOf(GpuFatalException.class);
  }

  @Test
  void aFailedAllocationCostsNoRoom() {
    try (Fault _ = test.simulator().exhaustMemory()) {
      assertThatThrownBy(() -> budget.allocate(2 * MIB, stream))
          .isInstanceOf(GpuOutOfMemoryException.class);
    }

    assertThat(own(Services.of(stream).tryAllocate(2 * MIB, budget)).size()).isEqualTo(2 * MIB);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void thePoolStaysWithinTheLimitWhateverTheStreams(boolean keepsBlocks) {
    test.simulator(); // A real pool reserves in larger pieces.
    var driver = new AlteredDriver(test.driver()).answering("isSimulated", () -> !keepsBlocks);
    Gpu watched = own(driver.newRuntime().open(0, SMALL_RING));
    // Otherwise the driver may take another stream's free, and leave the stream's own pending.
    watched.pool().setReusePolicy(Set.of(MemoryPool.Reuse.OPPORTUNISTIC));
    MemoryBudget shared = own(watched.newBudget("shared", 256 * MIB));
    List<GpuStream> streams =
        IntStream.range(0, 4).mapToObj(_ -> own(watched.newStream())).toList();
    var random = new SplittableRandom(2);
    var open = new DeviceBuffer[10];

    for (int i = 0; i < 1500; i++) {
      int slot = random.nextInt(open.length);
      if (open[slot] != null) {
        open[slot].close();
      }
      GpuStream home = streams.get(random.nextInt(4));
      open[slot] = own(shared.allocate(random.nextInt(1, 13) * 2L * MIB, home));
      for (int reads = random.nextInt(3); reads > 0; reads--) {
        streams.get(random.nextInt(4)).lease(read(open[slot])).close();
      }
    }

    // 16 MiB are kept. No limit awaits the frees of those let go, which the simulator runs late.
    long most = shared.limit() + (keepsBlocks ? 6 * 16 * MIB : 0);
    assertThat(watched.pool().usage().peakReserved()).isBetween(shared.limit() / 2, most);
  }

  @Test
  void whatAStreamThatIsNeverIdleHasReadServesAnother() {
    long size = 32 * MIB;
    MemoryPool pool = own(gpu.newPool(PoolOptions.defaults()));
    pool.setReusePolicy(Set.of(MemoryPool.Reuse.OPPORTUNISTIC));
    MemoryBudget three = own(pool.newBudget("three", 3 * size));
    var gates = new ArrayDeque<TestGate>();
    for (int i = 0; i < 8; i++) {
      if (gates.size() == 3) {
        gates.remove().open();
      }
      gates.add(test.hold(busy));
      closeInUse(three, size, busy);
    }

    assertThat(pool.usage().peakReserved()).isBetween(3 * size, 4 * size);
  }

  @Test
  void threadsThatShareABudgetAllGetTheirTurn() {
    List<CompletableFuture<Boolean>> threads = new ArrayList<>();
    for (int i = 1; i <= 4; i++) {
      long size = i * (MIB / 5L);
      GpuStream mine = newStream();
      threads.add(
          inBackground(() -> {
            for (int round = 0; round < 100; round++) {
              closeInUse(budget, size, mine, round % 2 == 0 ? mine : busy);
            }
            return true;
          }));
    }

    assertThat(threads).allMatch(CompletableFuture::join);
    assertThat(own(budget.allocate(2 * MIB, stream)).size()).isEqualTo(2 * MIB);
  }

  @Test
  void aLoopOnOneStreamCostsNoDriverCallAndItsLaunchesNoMoreEvents() {
    var driver = new AlteredDriver(test.driver()).posingAsHardware();
    Gpu watched = own(driver.newRuntime().open(test.ordinal(), SMALL_RING));
    GpuStream only = own(watched.newStream());
    List<Long> events = new ArrayList<>();
    for (DeviceAllocator from : List.of(watched, own(watched.newBudget("exact", MIB)))) {
      from.allocate(MIB, only).close();
      long calls = driver.asked("contextPush");
      for (int i = 0; i < 1000; i++) {
        from.allocate(MIB, only).close();
      }
      assertThat(driver.asked("contextPush")).isEqualTo(calls);

      long recorded = driver.asked("eventRecord");
      for (int i = 0; i < 20; i++) {
        try (DeviceBuffer buffer = from.allocate(MIB, only)) {
          only.lease(read(buffer)).close();
        }
      }
      events.add(driver.asked("eventRecord") - recorded);
    }

    assertThat(events.getLast()).isEqualTo(events.getFirst());
    assertThat(driver.asked("poolAlloc")).isOne();
  }
}
