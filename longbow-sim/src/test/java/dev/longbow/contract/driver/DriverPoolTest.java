package dev.longbow.contract.driver;

import static dev.longbow.internal.driver.PoolAttribute.RELEASE_THRESHOLD;
import static dev.longbow.internal.driver.PoolAttribute.RESERVED_CURRENT;
import static dev.longbow.internal.driver.PoolAttribute.RESERVED_HIGH;
import static dev.longbow.internal.driver.PoolAttribute.REUSE_ALLOW_INTERNAL_DEPENDENCIES;
import static dev.longbow.internal.driver.PoolAttribute.USED_CURRENT;
import static dev.longbow.internal.driver.PoolAttribute.USED_HIGH;
import static org.assertj.core.api.Assertions.assertThat;

import dev.longbow.internal.driver.PoolAttribute;
import dev.longbow.testing.RawDriver;
import dev.longbow.testing.TestGpu;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class DriverPoolTest extends RawDriver {
  DriverPoolTest() {
    super(new TestGpu());
  }

  @Test
  void aNewPoolAllowsAllReuseAndKeepsNothing() {
    long pool = newPool(false, 0);
    assertThat(Arrays.stream(PoolAttribute.values()).map(a -> driver.poolAttribute(pool, a)))
        .containsExactly(1L, 1L, 1L, 0L, 0L, 0L, 0L, 0L);
    driver.poolSetAttribute(pool, REUSE_ALLOW_INTERNAL_DEPENDENCIES, 0);
    assertThat(driver.poolAttribute(pool, REUSE_ALLOW_INTERNAL_DEPENDENCIES)).isZero();
    cycle(pool, MIB);
    assertThat(driver.poolAttribute(pool, RESERVED_CURRENT)).isZero();
  }

  @Test
  void anUnsignedMaximumThresholdKeepsEverythingUntilTrimmed() {
    long pool = newPool(false, 0);
    driver.poolSetAttribute(pool, RELEASE_THRESHOLD, -1);
    cycle(pool, MIB);
    assertThat(driver.poolAttribute(pool, RELEASE_THRESHOLD)).isEqualTo(-1);
    assertThat(driver.poolAttribute(pool, RESERVED_CURRENT)).isGreaterThanOrEqualTo(MIB);
    driver.poolTrim(pool, 0);
    assertThat(driver.poolAttribute(pool, RESERVED_CURRENT)).isZero();
  }

  @Test
  void countersAreReadOnlyAndPeaksCanOnlyBeReset() {
    long pool = newPool(false, 0);
    pooled(pool, MIB);
    cycle(pool, 2 * MIB);
    assertThat(driver.poolAttribute(pool, USED_CURRENT)).isEqualTo(MIB);
    assertThat(driver.poolAttribute(pool, USED_HIGH)).isEqualTo(3 * MIB);
    assertFails(() -> driver.poolSetAttribute(pool, USED_CURRENT, 0), 1);
    assertFails(() -> driver.poolSetAttribute(pool, RESERVED_HIGH, 5), 1);
    driver.poolSetAttribute(pool, USED_HIGH, 0);
    assertThat(driver.poolAttribute(pool, USED_HIGH)).isEqualTo(MIB);
  }

  @Test
  void theCapIsRoundedUp() {
    long pool = newPool(false, 10 * MIB);
    pooled(pool, 32 * MIB);
    assertFails(() -> driver.poolAlloc(pool, 64 * MIB, stream), 2);
  }

  @Test
  void aStreamReusesItsOwnQueuedFrees() {
    long pool = newPool(false, 0);
    long first = driver.poolAlloc(pool, 64 * MIB, stream);
    long reserved = driver.poolAttribute(pool, RESERVED_CURRENT);
    hold(stream);
    driver.poolFree(first, stream);
    pooled(pool, 64 * MIB);
    assertThat(driver.poolAttribute(pool, RESERVED_CURRENT)).isEqualTo(reserved);
  }

  @Test
  void growingAPoolDoesNotWaitForAHeldStream() {
    long pool = newPool(false, 0);
    long held = newStream();
    driver.poolSetAttribute(pool, REUSE_ALLOW_INTERNAL_DEPENDENCIES, 0);
    long first = driver.poolAlloc(pool, 64 * MIB, held);
    hold(held);
    driver.poolFree(first, held);
    driver.fill(pooled(pool, 64 * MIB), 1, 1, 64 * MIB, stream);
    driver.streamSynchronize(stream);
    assertThat(driver.streamQuery(held)).isFalse();
  }

  @Test
  void memoryOutlivesItsPool() {
    long pool = driver.poolCreate(device, false, 0);
    long memory = pooled(pool, 16);
    driver.streamSynchronize(stream);
    driver.poolDestroy(pool);
    driver.fill(memory, 4, 1, 16, stream);
    assertThat(download(memory, 16)).containsOnly(4);
  }

  @Test
  void theDefaultPoolIsNeitherDestroyedNorExported() {
    long pool = driver.defaultPool(device);
    assertMisuse(() -> driver.poolDestroy(pool), 1);
    assertFails(() -> driver.poolExport(pool), 1);
  }

  @Test
  void theHomeDeviceKeepsFullAccess() {
    long pool = newPool(false, 0);
    assertFails(() -> driver.poolSetAccess(pool, new int[] {device}, 1), 801);
    assertFails(() -> driver.poolSetAccess(pool, new int[] {device}, 0), 101);
    driver.poolSetAccess(pool, new int[] {device}, 3);
    assertThat(driver.poolAccess(pool, device)).isEqualTo(3);
  }

  private void cycle(long pool, long size) {
    driver.poolFree(driver.poolAlloc(pool, size, stream), stream);
    driver.streamSynchronize(stream);
  }
}
