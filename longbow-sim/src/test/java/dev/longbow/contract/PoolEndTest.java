package dev.longbow.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceBuffer;
import dev.longbow.Gpu;
import dev.longbow.GpuStream;
import dev.longbow.Lease;
import dev.longbow.MemoryPool;
import dev.longbow.PoolOptions;
import dev.longbow.internal.runtime.GpuRuntime;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.AlteredDriver;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGate;
import dev.longbow.testing.TestGpu;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Who waits for whom between a free and its pool's end, on a simulator that is slow on cue. */
class PoolEndTest extends Contract {
  private static final long MOST = 60 * MIB;

  private final CompletableFuture<Void> resume = new CompletableFuture<>();
  private AlteredDriver driver;
  private GpuRuntime runtime;

  PoolEndTest() {
    super(new TestGpu(Simulator.builder().memoryBytes(64 * MIB)));
  }

  @BeforeEach
  void alterTheDriver() {
    driver = new AlteredDriver(test.driver());
    runtime = driver.newRuntime();
    gpu = own(runtime.open(0, SMALL_RING));
    stream = newStream();
  }

  @AfterEach
  void resume() {
    resume.complete(null);
  }

  @Test
  void closingManyPoolsBesideALongKernelTakesOneThread() {
    List<MemoryPool> pools = Stream.generate(this::newPool).limit(25).toList();
    pools.forEach(pool -> freeOn(stream, pool, KIB));
    TestGate gate = test.hold(stream);
    long before = ManagementFactory.getThreadMXBean().getTotalStartedThreadCount();
    pools.forEach(MemoryPool::close);
    assertThat(ManagementFactory.getThreadMXBean().getTotalStartedThreadCount() - before)
        .isLessThan(5);
    gate.open();
    Await.until("they are destroyed", () -> driver.made("poolDestroy") == pools.size());
  }

  @Test
  void closingAPoolDoesNotWaitForWorkThatIsQueuedMeanwhile() {
    MemoryPool pool = newPool();
    freeOn(stream, pool, KIB);
    long raw;
    try (Lease lease = stream.lease()) {
      raw = lease.stream();
    }
    stream.synchronize();
    var gate = new CompletableFuture<TestGate>();
    driver.before(
        "eventRecord",
        () -> {
          if (!gate.isDone()) {
            stream.synchronize();
            gate.complete(test.hold(raw));
          }
        });
    pool.close();
    assertThat(driver.asked("poolDestroy")).isZero();
    gate.join().open();
    Await.until("it is destroyed", () -> driver.made("poolDestroy") == 1);
  }

  @Test
  void aPoolsEndCoversAStreamThatOnlyAllocated() {
    MemoryPool pool = newPool();
    freeAfterTheUse(stream, pool);
    pool.close();
    Await.until("it is destroyed", () -> driver.made("poolDestroy") == 1);
  }

  @Test
  void theEndOfLongbowsPoolCoversAStreamThatOnlyAllocated() {
    freeAfterTheUse(stream, gpu);
    stream.close();
    gpu.close();
    Await.until("it is destroyed", () -> driver.made("poolDestroy") == 1);
  }

  @Test
  void theEndOfLongbowsPoolNeedsNothingOfAnotherOpeningsStream() {
    Gpu other = own(runtime.open(0, SMALL_RING.withThreads(1)));
    freeAfterTheUse(stream, other);
    other.close();
    Await.until("it is destroyed", () -> driver.made("poolDestroy") == 1);
  }

  @Test
  void aPoolDoesNotWaitForTheOwnerOfAStream() {
    long raw = test.foreign(d -> d.streamCreate(0, false));
    var ownerClosed = new CompletableFuture<Void>();
    AutoCloseable owner =
        () -> {
          resume.join();
          test.inContext(d -> d.streamDestroy(raw));
          ownerClosed.complete(null);
        };
    GpuStream wrapped = gpu.wrapStream(raw, owner);
    MemoryPool pool = newPool();
    freeOn(wrapped, pool, KIB);
    try (TestGate _ = test.hold(wrapped)) {
      wrapped.close();
      pool.close();
    }
    Await.until("it is destroyed", () -> driver.made("poolDestroy") == 1);
    resume();
    ownerClosed.join();
  }

  @Test
  void anAllocationWaitsForTheEndOfAPoolThatAPendingFreeHolds() {
    // The driver takes nothing back from a shareable pool before its end.
    MemoryPool pool = own(gpu.newPool(PoolOptions.defaults().withShareable(true)));
    DeviceBuffer buffer = pool.allocate(MOST, stream);
    GpuStream closed = newStream();
    TestGate gate = test.hold(closed);
    buffer.slice(0, 8).fill((byte) 1, closed);
    // With its only stream closed, the buffer is freed in the background.
    closed.close();
    buffer.close();
    pool.close();
    driver.answering("streamQuery", () -> false);
    driver.before("poolFree", () -> driver.before("eventSynchronize", resume::join));

    var allocation = inBackground(() -> allocate(MOST));
    assertStillWaiting(allocation);
    gate.open();
    Await.until("the buffer is freed", () -> driver.made("poolFree") == 1);
    assertStillWaiting(allocation);
    resume();
    assertThat(allocation.join().size()).isEqualTo(MOST);
  }

  @Test
  void anAllocationAndTheEndOfAClosedStreamWaitUntilItsFreesAreConfirmed() {
    GpuStream closed = newStream();
    freeOn(closed, gpu, MOST);
    driver.before("eventSynchronize", resume::join);
    try (TestGate _ = test.hold(closed)) {
      closed.close();
    }
    // Shows that the work is over without confirming anything, as a query does.
    driver.answering("contextSynchronize", () -> null);
    Await.until(
        "the stream has no work left",
        () -> {
          long queries = driver.asked("eventQuery");
          gpu.synchronize();
          return driver.asked("eventQuery") == queries;
        });

    var allocation = inBackground(() -> own(gpu.plainAllocator().allocate(MOST, stream)));
    assertStillWaiting(allocation);
    assertThat(driver.asked("streamDestroy")).isZero();
    resume();
    assertThat(allocation.join().size()).isEqualTo(MOST);
  }

  private MemoryPool newPool() {
    return own(gpu.newPool(PoolOptions.defaults()));
  }

  /** Only a query shows that the use is over, and then another stream makes the free. */
  private static void freeAfterTheUse(GpuStream stream, DeviceAllocator allocator) {
    try (DeviceBuffer buffer = allocator.allocate(MOST, stream)) {
      buffer.slice(0, 8).fill((byte) 1, stream);
      stream.synchronize();
    }
  }

  private static void freeOn(GpuStream stream, DeviceAllocator allocator, long size) {
    allocator.allocate(size, stream).close();
  }
}
