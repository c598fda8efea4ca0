package dev.longbow.arrow;

import static dev.longbow.arrow.testing.TestBatches.assertCounts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.longbow.arrow.input.BadInputException;
import dev.longbow.arrow.testing.MemoryStore;
import dev.longbow.arrow.testing.SampleFiles;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.testing.TestGpu;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Files whose every read is a request. */
class SlowSourceTest {
  private static final ReadOptions ALL = ReadOptions.defaults();
  private static final int LARGE = 100_000;

  @RegisterExtension final TestGpu test = new TestGpu();
  @TempDir Path folder;
  private final MemoryStore store = new MemoryStore();

  private byte[] put(IpcFormat format, int batches, int rows) throws IOException {
    Path path = TestBatches.counting(folder.resolve("f"), format, batches, rows, test.stream());
    byte[] bytes = Files.readAllBytes(path);
    store.put("f", bytes);
    return bytes;
  }

  private TableReader open(ReadOptions options) throws IOException {
    return TableReader.open(store.at("f").open(), test.stream(), options);
  }

  private void assertLoads(ReadOptions options, int batches) throws IOException {
    try (TableReader reader = open(options)) {
      for (int i = 0; i < batches; i++) {
        assertCounts(reader.read(), i, test.stream());
      }
      assertThat(reader.read()).isNull();
    }
    assertThat(store.openFiles()).isZero();
  }

  /** With at most 40 requests, there are fewer rounds than a second has at 20 ms each. */
  @ParameterizedTest
  @CsvSource({"FILE, 5", "FILE, 640", "STREAM, 5", "STREAM, 640"})
  void fortyMegabytesTakeFewRequests(IpcFormat format, int batches) throws IOException {
    int size = put(format, batches, 5_250_000 / batches).length;
    assertLoads(ALL, batches);
    assertThat(store.reads).hasSizeLessThanOrEqualTo(40);
    assertThat(store.bytesRead()).isLessThan(size + size / 8L);
    assertThat(store.reads).allMatch(read -> read.thread().startsWith("longbow-fetch-"));
  }

  @Test
  void hundredsOfTinyBatchesShareARequest() throws IOException {
    put(IpcFormat.FILE, 4000, 8);
    assertThat(TestBatches.drain(open(ALL))).isEqualTo(4000);
    assertThat(store.reads).hasSizeLessThanOrEqualTo(14);
  }

  @ParameterizedTest
  @EnumSource
  void requestsAreInFlightTogether(IpcFormat format) throws IOException {
    put(format, 4, 700_000);
    var together = new CountDownLatch(8);
    store.hook =
        read -> {
          if (read.length() > LARGE) {
            together.countDown();
            if (!together.await(1, TimeUnit.MINUTES)) {
              throw new BadInputException("the others did not come");
            }
          }
        };
    assertLoads(ALL, 4);
    assertThat(together.getCount()).isZero();
  }

  @Test
  void chosenColumnsTakeTwoRequestsABatchAndNoOtherBytes() throws IOException {
    int size = put(IpcFormat.FILE, 20, 50_000).length;
    assertLoads(ALL.withColumns(List.of("a")), 20);
    assertThat(store.bytesRead()).isBetween(4_000_000L - 1024, size / 2L + 10_000);
    assertThat(store.reads).hasSizeLessThanOrEqualTo(2 * 20 + 4);
  }

  @ParameterizedTest
  @EnumSource
  void compressedFilesLoadFromAnotherFileSystem(IpcFormat format) throws IOException {
    Path local = SampleFiles.get(format == IpcFormat.FILE ? "lz4.arrow" : "deltas.arrows");
    Path expected =
        TestBatches.copy(
            DeviceBatchReader.open(local, test.stream()), folder.resolve("1"), test.stream());
    try (var zip = FileSystems.newFileSystem(folder.resolve("z.zip"), Map.of("create", true))) {
      var reader = DeviceBatchReader.open(Files.copy(local, zip.getPath("f")), test.stream());
      assertThat(TestBatches.copy(reader, folder.resolve("2"), test.stream()))
          .hasSameBinaryContentAs(expected);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aWrappedFileIsFetchedOnceInLargeRequests(IpcFormat format) throws IOException {
    var wrapped = new ByteArrayOutputStream();
    try (var gzip = new GZIPOutputStream(wrapped)) {
      gzip.write(put(format, 2, 200_000));
    }
    store.put("f", wrapped.toByteArray());
    assertLoads(ALL, 2);
    assertThat(store.reads).hasSizeLessThan(10);
    assertThat(store.bytesRead()).isEqualTo(wrapped.size());
  }

  @Test
  void fetchingAheadIsBounded() throws IOException {
    byte[] bytes = put(IpcFormat.FILE, 1, 500_000);
    for (int i = 0; i < 200; i++) {
      store.put("t/" + i, bytes);
    }
    var files = TableFiles.ofLocations(List.of(store.at("t")));
    try (var reader = TableReader.open(files, test.stream())) {
      for (int i = 1; i <= 50; i++) {
        reader.read().close();
        assertThat(store.bytesRead()).isLessThan((long) i * bytes.length + (150L << 20));
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void everyRequestMayFailOnce(IpcFormat format) throws IOException {
    put(format, 3, 200_000);
    Set<Long> failed = ConcurrentHashMap.newKeySet();
    store.hook =
        read -> {
          if (failed.add(read.position())) {
            if (failed.size() % 2 == 0) {
              throw new IllegalStateException("as the client of a store may");
            }
            throw new IOException("connection reset");
          }
        };
    assertLoads(ALL, 3);
    assertThat(failed).hasSizeGreaterThan(3);
  }

  @Test
  void aRequestThatKeepsFailingIsNamedInItsTurn() throws IOException {
    int size = put(IpcFormat.FILE, 4, 500_000).length;
    long bad = size - 1_000_000L;
    store.hook =
        read -> {
          if (read.position() <= bad && bad < read.position() + read.length()) {
            throw new IOException("503\nSlow Down");
          }
        };
    try (TableReader reader = open(ALL)) {
      for (int i = 0; i < 3; i++) {
        assertCounts(reader.read(), i, test.stream());
      }
      assertThatThrownBy(reader::read)
          .isExactlyInstanceOf(IOException.class)
          .hasMessageMatching(
              "f: batch 3 at byte \\d+: a request failed 5 times: 503.u000aSlow Down");
    }
  }

  @ParameterizedTest
  @EnumSource
  void anObjectThatIsReplacedIsNotMisread(IpcFormat format) throws IOException {
    byte[] other = put(format, 2, 100_000).clone();
    other[other.length / 4]++;
    try (TableReader reader = open(ALL)) {
      store.put("f", other);
      assertThatThrownBy(reader::read)
          .hasMessageStartingWith("f: ")
          .hasMessageEndingWith("the file changed while it was read");
    }
  }

  @ParameterizedTest
  @EnumSource
  void anInterruptAndCloseEndTheWaitForARequest(IpcFormat format) throws Exception {
    put(format, 2, 100_000);
    Thread reading = Thread.currentThread();
    var ended = new Semaphore(0);
    var stalled = new Semaphore(1);
    try (TableReader reader = open(ALL)) {
      store.hook =
          _ -> {
            try {
              if (stalled.tryAcquire()) {
                reading.interrupt();
              }
              new CountDownLatch(1).await();
            } finally {
              ended.release();
            }
          };
      assertThatThrownBy(reader::read).isInstanceOf(CancellationException.class);
      assertThat(Thread.interrupted()).isTrue();
      assertThat(ended.availablePermits()).isZero();
      // The workers are free for others.
      assertThat(TestBatches.drain(DeviceBatchReader.open(folder.resolve("f"), test.stream())))
          .isEqualTo(2);
    }
    assertThat(store.openFiles()).isZero();
    assertThat(ended.tryAcquire(1, TimeUnit.MINUTES)).isTrue();
  }
}
