package dev.longbow.sim;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.longbow.GpuException;
import dev.longbow.GpuFatalException;
import dev.longbow.internal.driver.Driver;
import dev.longbow.sim.internal.SimDriver;
import dev.longbow.testing.Await;
import dev.longbow.testing.RawDriver;
import dev.longbow.testing.TestGate;
import dev.longbow.testing.TestGpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** What the simulator refuses although hardware would often let it pass. */
class StrictnessTest extends RawDriver {
  StrictnessTest() {
    super(new TestGpu(Simulator.builder().devices(2).memoryBytes(64 * MIB)));
  }

  @Test
  void unorderedAccessesRaceIfOneWritesAndTheyOverlap() {
    long memory = plain(64);
    long copy = plain(64);
    long other = newStream();
    driver.fill(memory, 1, 1, 32, stream);
    driver.fill(memory + 32, 1, 1, 32, other);
    assertCaught(() -> driver.fill(memory + 31, 2, 1, 1, other), "race", "a fill", "31 to 32");
    assertCaught(() -> driver.copy(copy, memory, 8, other), "race", "a copy", "reads");
    driver.contextSynchronize();
    driver.copy(copy, memory, 8, stream);
    driver.copy(copy + 8, memory, 8, other);
    assertCaught(() -> driver.fill(memory, 2, 1, 1, other), "race");
  }

  @Test
  void eventsOrderTransitivelyButOnlyWhatCameBeforeThem() {
    long memory = plain(2);
    long second = newStream();
    long third = newStream();
    driver.fill(memory, 1, 1, 1, stream);
    driver.streamWaitEvent(second, recorded(stream));
    driver.fill(memory + 1, 1, 1, 1, stream);
    driver.streamWaitEvent(third, recorded(second));
    driver.fill(memory, 2, 1, 1, third);
    assertCaught(() -> driver.fill(memory + 1, 2, 1, 1, third), "race");
  }

  @Test
  void workThatHappenedToRunOrdersNothingUntilTheHostHasSeenIt() {
    long memory = plain(1);
    long other = newStream();
    driver.fill(memory, 1, 1, 1, stream);
    driver.memFree(driver.memAlloc(1));
    assertCaught(() -> driver.fill(memory, 2, 1, 1, other), "race");
    assertThat(driver.streamQuery(stream)).isTrue();
    driver.fill(memory, 2, 1, 1, other);
  }

  @Test
  void aPoolIsDestroyedOnlyAfterASynchronizeHasCoveredItsFrees() {
    long pool = driver.poolCreate(device, false, 0);
    long memory = driver.poolAlloc(pool, 8, stream);
    long before = recorded(stream);
    driver.poolFree(memory, stream);
    long after = recorded(stream);
    Await.until("the free has run", () -> driver.streamQuery(stream));
    driver.streamSynchronize(newStream());
    driver.eventSynchronize(before);
    assertCaught(() -> driver.poolDestroy(pool), "before a synchronize has covered its work");
    driver.eventSynchronize(after);
    driver.poolDestroy(pool);
  }

  @Test
  void aPoolIsDestroyedOnlyAfterASynchronizeHasCoveredItsAllocations() {
    long pool = driver.poolCreate(device, false, 0);
    long memory = driver.poolAlloc(pool, 8, stream);
    Await.until("the allocation has run", () -> driver.streamQuery(stream));
    long other = newStream();
    driver.poolFree(memory, other);
    driver.streamSynchronize(other);
    assertCaught(() -> driver.poolDestroy(pool), "before a synchronize has covered its work");
    driver.streamSynchronize(stream);
    driver.poolDestroy(pool);
  }

  @Test
  void importsOfAPoolShareAHandleThatOutlivesItsPointersAndNeedsADestructionForEach() {
    long pool = driver.poolCreate(device, true, 0);
    long memory = driver.poolAlloc(pool, 8, stream);
    driver.streamSynchronize(stream);
    int descriptor = driver.poolExport(pool);
    long imported = driver.poolImport(descriptor);
    assertThat(driver.poolImport(descriptor)).isEqualTo(imported);
    long mapped = driver.poolImportPointer(imported, driver.poolExportPointer(memory));
    assertCaught(() -> driver.poolDestroy(imported), "still has imported pointers");
    driver.memFree(mapped);
    driver.poolDestroy(imported);
    driver.poolDestroy(imported);
    assertCaught(() -> driver.poolDestroy(imported), "is destroyed");
    driver.memFree(memory);
    driver.poolDestroy(pool);
  }

  @Test
  void poolMemoryIsValidOnlyBetweenItsAllocationAndItsFree() {
    long other = newStream();
    long memory = driver.poolAlloc(driver.defaultPool(device), 8, stream);
    assertCaught(() -> driver.fill(memory, 1, 1, 8, other), "race", "its allocation");
    driver.streamWaitEvent(other, recorded(stream));
    driver.fill(memory, 1, 1, 8, other);
    assertCaught(() -> driver.poolFree(memory, stream), "race", "its free");
    driver.poolFree(memory, other);
    assertCaught(() -> driver.fill(memory, 1, 1, 8, other), "freed");
    assertCaught(() -> driver.poolFree(memory, other), "no live");
  }

  @Test
  void theHostCannotFreeWhatIsStillInUse() {
    long memory = plain(8);
    long host = pinned(8).address();
    driver.copy(memory, host, 8, stream);
    assertCaught(() -> driver.hostFree(host), "nothing has waited");
    assertCaught(() -> driver.memFree(memory), "nothing has waited");
  }

  @Test
  void checksBoundsAlignmentOverlapAndPageableMemory() {
    long memory = plain(100);
    assertCaught(() -> driver.fill(memory + 1, 0, 1, 100, stream), "out of bounds");
    assertCaught(() -> driver.copy(pinned(200).address(), memory, 101, stream), "out of bounds");
    assertCaught(() -> driver.fill(memory + 2, 0, 4, 1, stream), "misaligned");
    assertCaught(() -> driver.copy(memory, memory + 4, 8, stream), "overlap");
    try (Arena arena = Arena.ofConfined()) {
      assertCaught(() -> driver.copy(memory, arena.allocate(8).address(), 8, stream), "pageable");
    }
  }

  @Test
  void checksHandlesAndTheCurrentContext() {
    long event = driver.eventCreate(0);
    driver.eventDestroy(event);
    assertCaught(() -> driver.eventQuery(event), "destroyed");
    assertCaught(() -> driver.eventQuery(stream), "no handle of this kind");
    long memory = plain(8);
    driver.contextPush(later(driver.contextCreate(1), driver::contextDestroy));
    assertCaught(() -> driver.memFree(memory), "belongs to the primary context of device 0");
    assertCaught(() -> driver.fill(memory, 0, 1, 8, stream), "belongs to");
    assertCaught(() -> driver.fill(memory, 0, 1, 8, Driver.LEGACY_STREAM), "no such access");
    driver.contextEnablePeerAccess(context);
    driver.fill(memory, 0, 1, 8, Driver.LEGACY_STREAM);
    driver.contextSynchronize();
    driver.contextPop();
  }

  @Test
  void endingAContextWithLiveMemoryIsReported() {
    long other = driver.contextCreate(device);
    driver.contextPush(other);
    driver.memAlloc(8);
    driver.contextPop();
    assertCaught(() -> driver.contextDestroy(other), "wiped", "8 bytes");
  }

  @Test
  void freshMemoryIsPoisonedAndWorkIsDeferred() {
    MemorySegment host = pinned(4);
    long used = driver.memAlloc(MIB);
    driver.fill(used, 0, 1, MIB, stream);
    driver.streamSynchronize(stream);
    driver.memFree(used);
    assertThat(download(plain(MIB), 4)).containsOnly(0xA5);
    driver.fill(host.address(), 1, 1, 4, stream);
    assertThat(host.toArray(JAVA_BYTE)).containsOnly(0xA5);
  }

  @Test
  void workThatNobodyWaitsForDoesNotPileUp() {
    MemorySegment host = pinned(4);
    for (int i = 0; i < 20_000; i++) {
      driver.fill(host.address(), i, 4, 1, stream);
    }
    assertThat(host.get(JAVA_INT, 0)).isGreaterThan(15_000);
  }

  @Test
  void memoryWhoseFreeIsHeldBackServesNoOtherStream() {
    long pool = newPool(false, 0);
    long held = newStream();
    long first = driver.poolAlloc(pool, 48 * MIB, held);
    TestGate gate = hold(held);
    driver.poolFree(first, held);
    assertFails(() -> pooled(pool, 48 * MIB), 2);
    gate.open();
    pooled(pool, 48 * MIB);
    assertThat(driver.freeBytes()).isEqualTo(16 * MIB);
  }

  @Test
  void aFatalErrorWakesEveryWaiterAndSticks() {
    hold(stream);
    long event = recorded(stream);
    var waiter =
        CompletableFuture.runAsync(
            () -> {
              driver.contextPush(context);
              driver.eventSynchronize(event);
            },
            Thread.ofPlatform()::start);
    test.simulator().fail("cuMemAlloc", 1, 700);
    assertFails(() -> driver.memAlloc(1), 700);
    assertThatThrownBy(waiter::join).hasCauseInstanceOf(GpuFatalException.class);
    assertFails(() -> driver.streamCreate(0, false), 700);
  }

  private void assertCaught(ThrowingCallable call, String... words) {
    assertThatThrownBy(call).isInstanceOf(GpuException.class).hasMessageContainingAll(words);
    assertThat(((SimDriver) driver).takeMisuses()).hasSize(1);
  }
}
