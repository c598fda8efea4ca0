package dev.longbow.arrow.spill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.longbow.DeviceBuffer;
import dev.longbow.MemoryBudget;
import dev.longbow.arrow.SpillStore;
import dev.longbow.arrow.SpillableBatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A budget that spills stays below its limit, as far as its pool has grown beyond that. */
class SpillHeadroomTest extends SpillFixture {
  private static final long MIB = 1 << 20;
  private static final long BATCH = 32 * MIB;
  private static final long LIMIT = 8 * BATCH;

  private final List<SpillableBatch> batches = new ArrayList<>();
  private SpillStore store;
  private MemoryBudget budget;

  @BeforeEach
  void open() {
    test.gpu().pool().setReleaseThreshold(Long.MAX_VALUE);
    store = store(LIMIT);
    budget = budget(LIMIT);
  }

  /** Memory that is idle for any other reason looks the same as gaps. */
  private void growPoolTo(long bytes) {
    test.gpu().allocate(bytes, test.stream()).close();
    test.gpu().synchronize();
  }

  private void addBatches(int count) throws IOException {
    for (int i = 0; i < count; i++) {
      try (DeviceBuffer buffer = budget.allocate(BATCH, test.stream())) {
        batches.add(add(store, Numbered.over(buffer, test.stream()), 0, budget));
      }
    }
  }

  @Test
  void whatFitsTheLimitStays() throws IOException {
    growPoolTo(LIMIT + 2 * BATCH);

    addBatches(8);

    assertThat(batches).noneMatch(SpillableBatch::isSpilled);
  }

  @Test
  void aPoolWithoutGapsLeavesTheWholeLimit() throws IOException {
    addBatches(10);

    assertThat(budget.allocatedBytes()).isEqualTo(LIMIT);
  }

  @Test
  void gapsAreLeftFreeUnlessNothingCanSpill() throws IOException {
    growPoolTo(LIMIT + 2 * BATCH);
    budget.setOutOfMemoryHandler(_ -> {
      throw new AssertionError("everything fits the limit");
    });

    addBatches(10);
    assertThat(budget.allocatedBytes()).isBetween(LIMIT / 2, LIMIT - 2 * BATCH);

    for (int i = 0; i < 8; i++) {
      test.own(budget.allocate(BATCH, test.stream()));
    }
    assertThat(batches).allMatch(SpillableBatch::isSpilled);
  }
}
