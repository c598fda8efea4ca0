package dev.longbow.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import org.junit.jupiter.api.Test;

class EarlyStartTest {
  @Test
  void onlyTheGpuThatWasAskedForIsOpened() {
    assertThat(EarlyStart.ordinal(List.of("load", "a --device 2.arrow"))).isZero();
    assertThat(EarlyStart.ordinal(List.of("load", "--device", "3", "a.arrow"))).isEqualTo(3);
    assertThat(EarlyStart.ordinal(List.of("load", "a.arrow", "--device=12"))).isEqualTo(12);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> EarlyStart.ordinal(List.of("load", "--device", "first")));
  }
}
