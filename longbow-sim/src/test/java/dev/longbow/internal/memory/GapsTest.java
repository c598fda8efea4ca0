package dev.longbow.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GapsTest {
  private static final long MIB = 1 << 20;

  @ParameterizedTest
  @ValueSource(longs = {MIB, 30 * MIB, 60 * MIB, 2048 * MIB})
  void atMostAThirdOfALimitIsKeptFree(long limit) {
    for (long reserved = 0; reserved < 2 * limit + 128 * MIB; reserved += MIB) {
      assertThat(Gaps.headroom(limit, limit, limit, reserved)).isBetween(0L, limit / 3);
    }
  }

  @Test
  void aHugeLimitKeepsNothingFree() {
    assertThat(Gaps.headroom(Long.MAX_VALUE - 1, MIB, 64 * MIB, 64 * MIB)).isZero();
  }
}
