package dev.longbow.arrow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.longbow.Gpu;
import dev.longbow.GpuSettings;
import dev.longbow.GpuStream;
import dev.longbow.arrow.testing.SampleFiles;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.internal.runtime.GpuRuntime;
import dev.longbow.testing.AlteredDriver;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Batches on the paths that only hardware takes. A reused block holds an earlier batch's bytes, and
 * a file that is sent in place has no staging to zero its padding.
 */
class ShortcutsTest {
  private static final GpuSettings ONE_THREAD = GpuSettings.defaults().withThreads(1);

  @RegisterExtension final TestGpu test = new TestGpu();
  @TempDir Path folder;
  private AlteredDriver driver;
  private GpuRuntime runtime;
  private Gpu gpu;
  private GpuStream stream;

  @BeforeEach
  void open() {
    driver = new AlteredDriver(test.driver()).posingAsHardware();
    runtime = driver.newRuntime();
    gpu = test.own(runtime.open(test.ordinal(), ONE_THREAD));
    stream = test.own(gpu.newStream());
  }

  @AfterEach
  void nothingIsLeft() {
    assertThat(gpu.allocatedBytes()).isZero();
    stream.close();
    gpu.close();
    Await.until("the context is released", () -> !runtime.holdsPrimaryContext());
  }

  @ParameterizedTest
  @EnumSource
  void aLargeFileIsSentInPlace(IpcFormat format) throws IOException {
    int rows = 1_100_001;
    Path file = TestBatches.counting(folder.resolve("large"), format, 2, rows, test.stream());
    try (var reader = DeviceBatchReader.open(file, stream)) {
      for (int i = 0; i < 2; i++) {
        DeviceBatch batch = reader.read();
        TestBatches.assertAlignedAndPadded(batch, stream);
        TestBatches.assertCounts(batch, i, stream);
      }
      assertThat(reader.read()).isNull();
    }
    assertThat(driver.asked("hostRegister")).as("windows of the file").isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"plain.arrow", "zstd.arrows", "deltas.arrows"})
  void slicesOfEveryTypeAreWrittenAlikeFromReusedBlocks(String name) throws IOException {
    var direct = new AlteredDriver(test.driver());
    Gpu plain = test.own(direct.newRuntime().open(test.ordinal(), ONE_THREAD));
    Path expected = writeSlices(name, test.own(plain.newStream()), "expected");
    assertThat(writeSlices(name, stream, "actual")).hasSameBinaryContentAs(expected);
    if (test.isSimulated()) {
      assertThat(driver.asked("poolAlloc"))
          .as("allocations by the driver")
          .isLessThan(direct.asked("poolAlloc"));
    }
  }

  @Test
  void theBlockOfASpilledBatchGoesBackToTheDriver() throws IOException {
    try (var store = SpillStore.open(gpu, 1 << 20, folder);
        DeviceBatch batch = TestBatches.ints("a", stream, 1, 2, 3);
        SpillableBatch spillable = store.add(batch, 0, gpu, stream)) {
      stream.synchronize();
      long freed = driver.asked("poolFree");
      assertThat(spillable.spill()).isPositive();
      gpu.synchronize();
      assertThat(driver.asked("poolFree")).isEqualTo(freed + 1);
      try (DeviceBatch back = spillable.acquire()) {
        assertThat(TestBatches.ints(back.column(0).values(), stream)).containsExactly(1, 2, 3);
      }
    }
  }

  private Path writeSlices(String sample, GpuStream on, String name) throws IOException {
    Path out = folder.resolve(name);
    try (var reader = DeviceBatchReader.open(SampleFiles.get(sample), on);
        var writer = DeviceBatchWriter.open(out, reader.schema(), IpcFormat.STREAM, on)) {
      for (DeviceBatch next; (next = reader.read()) != null; ) {
        try (DeviceBatch batch = next) {
          long rows = batch.rowCount() / 2;
          for (long first = 0; first < Math.min(rows, 4); first++) {
            try (DeviceBatch slice = batch.slice(first, rows)) {
              writer.write(slice);
            }
          }
        }
      }
      writer.finish();
    }
    return out;
  }
}
