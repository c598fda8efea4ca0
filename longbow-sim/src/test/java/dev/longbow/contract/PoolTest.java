package dev.longbow.contract;

import static dev.longbow.KernelArg.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.longbow.DeviceBuffer;
import dev.longbow.Gpu;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.GpuStream;
import dev.longbow.MemoryBudget;
import dev.longbow.MemoryPool;
import dev.longbow.MemoryPool.Permission;
import dev.longbow.MemoryPool.Reuse;
import dev.longbow.PoolOptions;
import dev.longbow.testing.AlteredDriver;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGate;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PoolTest extends Contract {
  private MemoryPool pool;

  @BeforeEach
  void createPool() {
    pool = own(gpu.newPool(PoolOptions.defaults()));
  }

  @Test
  void attributesAreTyped() {
    assertThat(pool.releaseThreshold()).isZero();
    assertThat(pool.reusePolicy()).containsExactlyInAnyOrder(Reuse.values());
    for (long threshold : new long[] {64L * MIB, 5L << 32, Long.MAX_VALUE}) {
      pool.setReleaseThreshold(threshold);
      assertThat(pool.releaseThreshold()).isEqualTo(threshold);
    }
    for (Reuse only : Reuse.values()) {
      pool.setReusePolicy(Set.of(only));
      assertThat(pool.reusePolicy()).containsExactly(only);
    }
    pool.setReusePolicy(Set.of());
    assertThat(pool.reusePolicy()).isEmpty();
    assertThatIllegalArgumentException().isThrownBy(() -> pool.setReleaseThreshold(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> pool.trimTo(-1));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aClosedPoolIsDestroyedAfterItsQueuedFreeAndNobodyWaitsForThat(boolean closeStream) {
    var driver = new AlteredDriver(test.driver());
    Gpu watched = own(driver.newRuntime().open(test.ordinal(), SMALL_RING));
    GpuStream held = own(watched.newStream());
    MemoryPool closed = own(watched.newPool(PoolOptions.defaults()));
    DeviceBuffer buffer = own(closed.allocate(KIB, held));
    buffer.fill((byte) 1, held);
    TestGate gate = test.hold(held);
    buffer.fill((byte) 2, held);
    buffer.close();
    if (closeStream) {
      held.close();
    }
    closed.close();
    assertThat(driver.made("poolFree")).isOne();
    assertThat(driver.asked("poolDestroy") + driver.asked("streamDestroy")).isZero();
    gate.open();
    Await.until("the pool is destroyed", () -> driver.made("poolDestroy") == 1);
    Await.until(
        "only a closed stream is destroyed",
        () -> driver.made("streamDestroy") == (closeStream ? 1 : 0));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPoolThatIsWrappedAgainLastsForBothAndIsDestroyedOnce(boolean owned) {
    MemoryPool again = own(test.open(SMALL_RING.withThreads(1)).wrapPool(pool.handle(), owned));
    assertThat(again.isOwned()).isFalse();
    pool.close();
    DeviceBuffer buffer = own(again.copyOf(MemorySegment.ofArray(random(KIB)), stream));
    again.close();
    assertSameBytes(bytesOf(buffer), random(KIB));
  }

  @Test
  void anotherHandleOfThePoolNeverSeesHalfAReusePolicy() {
    MemoryPool same = own(gpu.wrapPool(pool.handle(), false));
    Set<Reuse> all = Set.of(Reuse.values());
    var setting =
        inBackground(() -> {
          IntStream.range(0, 1000).forEach(i -> pool.setReusePolicy(i % 2 == 0 ? Set.of() : all));
          return true;
        });
    Set<Set<Reuse>> seen = new HashSet<>();
    do {
      seen.add(same.reusePolicy());
    } while (!setting.isDone());
    setting.join();
    assertThat(seen).isSubsetOf(List.of(Set.of(), all));
  }

  @Test
  void whatAnIdleStreamFreedInACappedPoolServesAnotherStream() {
    MemoryPool capped = own(gpu.newPool(PoolOptions.defaults().withMaxSize(64 * MIB)));
    capped.setReleaseThreshold(Long.MAX_VALUE);
    for (GpuStream next : List.of(stream, newStream(), newStream())) {
      try (DeviceBuffer buffer = capped.allocate(60 * MIB, next)) {
        buffer.slice(0, 8).fill((byte) 1, next);
      }
    }
    assertThat(capped.peakBytes()).isEqualTo(60 * MIB);
  }

  @Test
  void usagePeaksResetAndTrimmingGivesMemoryBack() {
    pool.setReleaseThreshold(Long.MAX_VALUE);
    DeviceBuffer kept = pool.allocate(MIB, stream);
    pool.allocate(2 * MIB, stream).close();
    stream.synchronize();
    assertThat(pool.usage().used()).isEqualTo(MIB);
    assertThat(pool.usage().peakUsed()).isEqualTo(3 * MIB);
    assertThat(pool.usage().reserved()).isGreaterThanOrEqualTo(3 * MIB);
    assertThat(List.of(pool.allocatedBytes(), gpu.allocatedBytes())).containsOnly((long) MIB);
    kept.close();
    stream.synchronize();
    pool.trimTo(0);
    pool.resetPeaks();
    assertThat(pool.usage()).isEqualTo(new MemoryPool.Usage(0, 0, 0, 0));
  }

  @Test
  void synchronizingTheGpuReleasesWhatIsBeyondTheThreshold() {
    pool.allocate(MIB, stream).close();
    gpu.synchronize();
    assertThat(pool.usage().reserved()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"trimTo", "threshold", "usage"})
  void whatAnotherStreamHasFinishedWithGoesBackAtOnce(String way) {
    assumeTrue(test.isSimulated() || !way.equals("usage"), "a driver may count a free later");
    pool.setReleaseThreshold(way.equals("threshold") ? 0 : Long.MAX_VALUE);
    GpuStream other = newStream();
    // Each round is a race with the thread that frees in the background.
    for (int round = 0; round < 20; round++) {
      TestGate gate = test.hold(other);
      try (DeviceBuffer buffer = pool.allocate(MIB, stream)) {
        other.lease(read(buffer)).close();
      }
      gate.open();
      if (way.equals("threshold")) {
        gpu.synchronize();
      } else {
        other.synchronize();
      }
      if (way.equals("trimTo")) {
        pool.trimTo(0);
      }
      MemoryPool.Usage usage = pool.usage();
      assertThat(way.equals("usage") ? usage.used() : usage.reserved()).isZero();
    }
  }

  @Test
  void longbowsPoolKeepsMemoryAndInsertsNoDependencies() {
    gpu.pool().close();
    assertThat(gpu.pool().isOwned()).isFalse();
    assertThat(gpu.pool().releaseThreshold()).isEqualTo(Long.MAX_VALUE);
    assertThat(gpu.pool().reusePolicy()).doesNotContain(Reuse.INSERT_DEPENDENCIES);
    assertThat(gpu.pool()).isNotEqualTo(gpu.driverPool());
  }

  @Test
  void theDefaultPoolIsAlwaysBorrowed() {
    long handle = gpu.driverPool().handle();
    gpu.driverPool().close();
    assertThatIllegalArgumentException().isThrownBy(() -> gpu.wrapPool(0, false));
    MemoryPool wrapped = own(gpu.wrapPool(handle, true));
    assertThat(wrapped.isOwned()).isFalse();
    assertThat(wrapped).isEqualTo(gpu.driverPool()).hasSameHashCodeAs(gpu.driverPool());
    assertThat(own(wrapped.allocate(8, stream)).size()).isEqualTo(8);
  }

  @Test
  void buffersHoldTheirPoolWhichRejectsUseOnceClosed() {
    long handle = test.foreign(driver -> driver.poolCreate(gpu.info().handle(), false, 0));
    MemoryPool owned = gpu.wrapPool(handle, true);
    assertThat(owned.isOwned()).isTrue();
    DeviceBuffer buffer = own(owned.copyOf(MemorySegment.ofArray(random(MIB)), stream));
    owned.close();
    owned.close();
    assertThatIllegalStateException().isThrownBy(() -> owned.allocate(1, stream));
    assertThatIllegalStateException().isThrownBy(owned::usage);
    assertSameBytes(bytesOf(buffer), random(MIB));
  }

  @Test
  void theHomeDeviceKeepsFullAccess() {
    pool.setAccess(Permission.READ_WRITE, gpu.info());
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pool.setAccess(Permission.READ, gpu.info()));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pool.setAccess(Permission.NONE, gpu.info()));
    assertThat(pool.access(gpu.info())).isEqualTo(Permission.READ_WRITE);
  }

  @Test
  void aCappedPoolRunsOutAndRecovers() {
    MemoryPool capped =
        own(gpu.newPool(PoolOptions.defaults().withMaxSize(32 * MIB).withShareable(true)));
    assertThatThrownBy(() -> capped.allocate(256 * MIB, stream))
        .isInstanceOf(GpuOutOfMemoryException.class)
        .hasMessageContaining("capped at " + 32 * MIB + " bytes");
    assertThat(own(capped.allocate(MIB, stream)).size()).isEqualTo(MIB);
  }

  @ParameterizedTest
  @ValueSource(ints = {12_000, 12_010, 12_020})
  void aCapIsExactAndReachesOnlyDriversThatHaveAFieldForIt(int version) {
    assumeTrue(gpu.info().driverVersion() >= version, "needs a newer driver");
    AlteredDriver driver = new AlteredDriver(test.driver()).answering("version", () -> version);
    Gpu other = own(driver.newRuntime().open(test.ordinal(), SMALL_RING));
    GpuStream queue = own(other.newStream());
    MemoryPool capped = own(other.newPool(PoolOptions.defaults().withMaxSize(10 * MIB)));
    try (DeviceBuffer _ = capped.allocate(10 * MIB, queue)) {
      assertThatThrownBy(() -> capped.allocate(1, queue))
          .isInstanceOf(GpuOutOfMemoryException.class);
    }
    assertThat(own(capped.allocate(1, queue)).size()).isOne();

    MemoryPool uncounted = own(other.wrapPool(capped.handle(), false));
    Throwable driversAnswer = catchThrowable(() -> uncounted.allocate(256 * MIB, queue).close());
    assertThat(driversAnswer instanceof GpuOutOfMemoryException).isEqualTo(version >= 12_020);
  }

  @Test
  void closingABudgetEndsAllocationBelowItAndNowhereElse() {
    MemoryBudget engine = own(pool.newBudget("engine", 1000));
    MemoryBudget query = engine.newBudget("query", 1000);
    MemoryBudget probe = own(own(query.newBudget("join", 800)).newBudget("probe", 800));
    DeviceBuffer survivor = probe.copyOf(filled(700, 1), stream);
    query.close();
    pool.close();
    assertThatIllegalStateException()
        .isThrownBy(() -> probe.allocate(1, stream))
        .withMessage("the budget 'query' is closed");
    assertThatIllegalStateException().isThrownBy(() -> probe.newBudget("late", 1));
    assertThat(bytesOf(survivor)).containsOnly(1);
    survivor.close();
    assertThat(probe.allocatedBytes()).isZero();
    assertThat(own(engine.allocate(1000, stream)).size()).isEqualTo(1000);
  }

  @Test
  void budgetsAreExactAndNest() {
    MemoryBudget query = own(pool.newBudget("query", 1000));
    MemoryBudget join = own(query.newBudget("join", 800));
    own(query.allocate(300, stream));
    DeviceBuffer table = join.allocate(700, stream);
    assertThatExceptionOfType(GpuOutOfMemoryException.class)
        .isThrownBy(() -> join.allocate(1, stream))
        .withMessageContaining("query")
        .satisfies(e ->
            assertThat(List.of(e.requested(), e.used(), e.limit()))
                .containsExactly(1L, 1000L, 1000L));
    assertThat(List.of(join.allocatedBytes(), join.peakBytes(), pool.allocatedBytes()))
        .containsExactly(700L, 700L, 1000L);
    table.close();
    assertThatThrownBy(() -> join.copyOf(MemorySegment.ofArray(new byte[801]), stream))
        .hasMessageContaining("join");
    assertThatThrownBy(() -> join.allocate(Long.MAX_VALUE, stream))
        .isInstanceOf(GpuOutOfMemoryException.class);
    DeviceBuffer survivor = own(join.copyOf(filled(700, 1), stream));
    query.close();
    assertThatIllegalStateException().isThrownBy(() -> query.allocate(0, stream));
    assertThat(bytesOf(survivor)).containsOnly(1);
    assertThatIllegalArgumentException().isThrownBy(() -> gpu.newBudget("negative", -1));
  }

  @Test
  void aHandlerMaySpillBeforeTheAllocationIsRetried() {
    MemoryBudget budget = own(gpu.newBudget("spilling", 100));
    Deque<DeviceBuffer> spillable = new ArrayDeque<>();
    List<byte[]> spilled = new ArrayList<>();
    budget.setOutOfMemoryHandler(requested -> {
      assertThat(requested).isEqualTo(70);
      assertThatThrownBy(() -> budget.allocate(101, stream))
          .isInstanceOf(GpuOutOfMemoryException.class);
      try (DeviceBuffer victim = spillable.poll()) {
        return victim != null && spilled.add(bytesOf(victim));
      }
    });
    for (int i = 0; i < 3; i++) {
      spillable.add(own(budget.copyOf(MemorySegment.ofArray(random(30)), stream)));
    }
    MemoryBudget child = own(budget.newBudget("child", 1000));
    own(child.allocate(70, stream));
    assertThat(spilled).containsExactly(random(30), random(30));
    assertThatThrownBy(() -> child.allocate(70, stream))
        .isInstanceOf(GpuOutOfMemoryException.class);
    assertThat(budget.allocatedBytes()).isEqualTo(70);
  }

  @Test
  void aHandlerThatThrowsOrFreesNothingCannotWedgeAnAllocation() {
    MemoryBudget budget = own(gpu.newBudget("stubborn", 1));
    budget.setOutOfMemoryHandler(_ -> true);
    assertThatThrownBy(() -> budget.allocate(2, stream))
        .isInstanceOf(GpuOutOfMemoryException.class);
    own(budget.allocate(1, stream));
    budget.setOutOfMemoryHandler(_ -> true);
    assertThatThrownBy(() -> budget.allocate(1, stream))
        .isInstanceOf(GpuOutOfMemoryException.class);
    budget.setOutOfMemoryHandler(_ -> List.<Boolean>of().getFirst());
    assertThatThrownBy(() -> budget.allocate(1, stream))
        .isInstanceOf(java.util.NoSuchElementException.class);
    assertThat(budget.allocatedBytes()).isEqualTo(1);
  }
}
