package dev.longbow.arrow.spill;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.longbow.DeviceBuffer;
import dev.longbow.MemoryBudget;
import dev.longbow.MemoryPool;
import dev.longbow.PoolOptions;
import dev.longbow.arrow.SpillStore;
import dev.longbow.arrow.SpillableBatch;
import dev.longbow.internal.spi.Spills;
import java.io.IOException;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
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

  @Test
  void headroomThatNeverComesIsGivenUp() throws IOException {
    growPoolTo(LIMIT + 2 * BATCH);
    addBatches(9);
    batches.subList(1, 9).forEach(SpillableBatch::close);
    // As when other threads keep bringing batches back.
    var asked = new AtomicInteger();
    Spills.Spiller endless = (_, _) -> asked.incrementAndGet() < 1000;
    spills().add(endless);

    try {
      test.own(budget.allocate(LIMIT - BATCH, test.stream()));
    } finally {
      Reference.reachabilityFence(endless);
    }

    assertThat(asked).hasValueLessThan(100);
  }

  @Test
  void aPoolThatAHandlerHasClosedIsAskedNothingMore() throws IOException {
    add(store, 0, 0, budget).spill();
    MemoryPool pool = test.gpu().newPool(PoolOptions.defaults().withMaxSize(2 * MIB));
    DeviceBuffer all = pool.allocate(2 * MIB, test.stream());
    pool.setOutOfMemoryHandler(_ -> {
      all.close();
      test.gpu().synchronize();
      pool.close();
      test.gpu().synchronize();
      return true;
    });

    assertThatIllegalStateException()
        .isThrownBy(() -> pool.allocate(MIB, test.stream()))
        .withMessageContaining("closed");
  }
}
