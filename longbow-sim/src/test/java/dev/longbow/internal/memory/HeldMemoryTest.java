package dev.longbow.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.longbow.internal.context.Context;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGpu;
import dev.longbow.testing.Warnings;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Waits under a limit, with far less patience than an allocation has. */
class HeldMemoryTest {
  private static final long PATIENCE_NANOS = 1_000_000;

  @RegisterExtension final TestGpu test = new TestGpu();
  @RegisterExtension final Warnings log = new Warnings();

  @Test
  void aLongWaitIsLoggedOnceAndGoesOn() throws Exception {
    Context context = DeviceMemory.of(test.gpu()).context();
    var query = new Account("budget 'query'", 100, null);
    var scan = new Account("budget 'scan'", 1000, query);
    HeldMemory held = query.held();
    assertThat(held.admit(new HeldMemory.Request(query, 100, 0), null, context, 0)).isTrue();
    // It is closed, but not yet freed.
    query.release(100);

    var waiter =
        new FutureTask<>(
            () -> held.admit(new HeldMemory.Request(scan, 7, 0), null, context, PATIENCE_NANOS));
    Thread.ofPlatform().daemon().start(waiter);
    Await.until("the wait is logged", () -> !log.containing("still waiting").isEmpty());
    assertThat(waiter).isNotDone();
    held.release(query, 100, null);

    assertThat(waiter.get()).isTrue();
    assertThat(query.used()).isEqualTo(7);
    assertThat(log.containing("still waiting"))
        .singleElement()
        .satisfies(warning ->
            assertThat(warning.getMessage())
                .contains("7 bytes from budget 'scan'", "100 bytes of budget 'query'"));
  }

  @Test
  void aWaitForHeadroomAloneEnds() {
    Context context = DeviceMemory.of(test.gpu()).context();
    var query = new Account("budget 'query'", 100, null);
    HeldMemory held = query.held();
    assertThat(held.admit(new HeldMemory.Request(query, 80, 0), null, context, 0)).isTrue();
    query.release(80);

    var request = new HeldMemory.Request(query, 20, 30);
    assertThat(held.admit(request, null, context, 0)).isFalse();
    var waiter = new FutureTask<>(() -> held.admit(request, null, context, PATIENCE_NANOS));
    Thread.ofPlatform().daemon().start(waiter);

    Await.until("the wait has ended", waiter::isDone);
    assertThat(waiter.resultNow()).isTrue();
  }
}
