package dev.longbow.arrow;

import static dev.longbow.arrow.CraftedStream.frame;
import static dev.longbow.arrow.CraftedStream.ints;
import static dev.longbow.arrow.CraftedStream.join;
import static dev.longbow.arrow.CraftedStream.prefixed;
import static dev.longbow.arrow.testing.TestBatches.assertCounts;
import static org.apache.arrow.flatbuf.CompressionType.LZ4_FRAME;
import static org.apache.arrow.flatbuf.CompressionType.ZSTD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.longbow.Gpu;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.GpuSettings;
import dev.longbow.GpuStream;
import dev.longbow.MemoryBudget;
import dev.longbow.arrow.input.BadInputException;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.testing.SampleFiles;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.sim.Fault;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.AlteredDriver;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGate;
import dev.longbow.testing.TestGpu;
import dev.longbow.testing.Warnings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Readers that decode on the GPU. Where the host steps in, the log says so. */
class GpuDecodingTest {
  private static final ReadOptions GPU = ReadOptions.defaults().withDecoding(Decoding.GPU);
  private static final ReadOptions HOST = ReadOptions.defaults().withDecoding(Decoding.HOST);
  private static final String SETBACK = "in place of the GPU";

  @RegisterExtension final TestGpu test = new TestGpu();
  @RegisterExtension final Warnings log = new Warnings();
  @TempDir Path folder;

  @BeforeEach
  void listen() {
    log.includeDebugging();
  }

  /** Column {@code a} counts the rows, and {@code b} has runs, so that LZ4 shrinks one of them. */
  private Path counting(Compression compression, int batches, int rows) throws IOException {
    Path path = folder.resolve("in");
    GpuStream stream = test.stream();
    int[] numbers = IntStream.range(0, batches * rows).toArray();
    try (var a = TestBatches.ints("a", stream, numbers);
        var b = TestBatches.ints("b", stream, IntStream.of(numbers).map(i -> i / 3).toArray());
        var both = a.add(b.column(0));
        var writer =
            DeviceBatchWriter.open(path, both.schema(), IpcFormat.FILE, stream, compression)) {
      for (long i = 0; i < batches; i++) {
        try (DeviceBatch slice = both.slice(i * rows, rows)) {
          writer.write(slice);
        }
      }
      writer.finish();
    }
    return path;
  }

  private byte[] written(IpcBatchReader reader) throws IOException {
    return Files.readAllBytes(TestBatches.copy(reader, folder.resolve("out"), test.stream()));
  }

  private void assertSameAsOnHost(Path path, boolean validate) throws IOException {
    byte[] expected = written(DeviceBatchReader.open(path, test.stream(), HOST));
    ReadOptions options = GPU.withValidation(validate);
    byte[] actual = written(DeviceBatchReader.open(path, test.stream(), options));
    assertThat(Arrays.mismatch(actual, expected)).as("%s", path).isEqualTo(-1);
    assertThat(log.containing(SETBACK)).as("%s", path).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"lz4.arrow", "zstd.arrows"})
  void everyTypeComesBackAsFromTheHost(String name) throws IOException {
    Path path = SampleFiles.get(name);
    assertSameAsOnHost(path, false);
    assertSameAsOnHost(path, true);
    var pipe = TestBatches.pipe(Files.readAllBytes(path));
    assertThat(written(DeviceBatchReader.open(pipe, test.stream(), GPU)))
        .isEqualTo(written(DeviceBatchReader.open(path, test.stream(), HOST)));
    try (var reader = DeviceBatchReader.open(path, test.stream(), GPU);
        DeviceBatch batch = reader.read()) {
      TestBatches.assertAlignedAndPadded(batch, test.stream());
    }
    assertThat(log.containing(SETBACK)).isEmpty();
  }

  @Test
  void whatOtherToolsWriteNeedsNoHost() throws IOException {
    List<Path> paths;
    try (Stream<Path> files = Files.walk(TestGpu.shared("data"))) {
      paths =
          files
              .filter(file -> !file.getParent().endsWith("refused"))
              .filter(file -> file.toString().matches(".*\\.(arrows?|arrow_file|stream|feather)"))
              .toList();
    }
    assertThat(paths).hasSizeGreaterThan(64);
    for (Path path : paths) {
      assertSameAsOnHost(path, false);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LZ4", "ZSTD"})
  void whatLongbowWritesInPiecesNeedsNoHost(Compression compression) throws IOException {
    assertSameAsOnHost(counting(compression, 1, 70_000), true);
  }

  @Test
  void eachChoiceDecodesWhereItSays() throws IOException {
    Path path = counting(Compression.ZSTD, 1, 1 << 14);
    for (Decoding decoding : Decoding.values()) {
      MemoryBudget budget = test.own(test.gpu().newBudget("scan", 1 << 30));
      ReadOptions options = HOST.withDecoding(decoding).withAllocator(budget);
      TestBatches.drain(DeviceBatchReader.open(path, test.stream(), options));
      // Only the GPU needs scratch memory, and a file this small is not worth a launch.
      assertThat(budget.peakBytes() > 1 << 17)
          .as("%s", decoding)
          .isEqualTo(decoding == Decoding.GPU);
    }
  }

  @Test
  void aFileThatShrinksWellIsReadOnlyAFewLaunchesAhead() throws IOException {
    int batches = 400;
    Path path = folder.resolve("zeros");
    try (var zeros = TestBatches.ints("a", test.stream(), new int[1 << 13]);
        var writer =
            DeviceBatchWriter.open(
                path, zeros.schema(), IpcFormat.FILE, test.stream(), Compression.ZSTD)) {
      for (int i = 0; i < batches; i++) {
        writer.write(zeros);
      }
      writer.finish();
    }
    var driver = new AlteredDriver(test.driver());
    Gpu gpu = test.own(driver.newRuntime().open(test.ordinal(), GpuSettings.defaults()));
    // A launch has room for about six batches, and each is uploaded alone.
    ReadOptions options = GPU.withAllocator(test.own(gpu.newBudget("scan", 2 << 20)));
    try (var reader = DeviceBatchReader.open(path, test.own(gpu.newStream()), options);
        DeviceBatch _ = reader.read()) {
      assertThat(driver.asked("copy")).isBetween(12L, batches / 8L);
    }
    assertThat(log.containing(SETBACK)).isEmpty();
  }

  @Test
  void byDefaultALargeFileIsDecodedOnTheGpuUnlessThatIsBusy() throws IOException {
    assumeFalse(test.isSimulated(), "the simulator is never chosen");
    Path path = counting(Compression.ZSTD, 512, 1 << 16);
    var peaks = new ArrayList<Long>();
    for (boolean busy : new boolean[] {false, true}) {
      var gate = busy ? test.hold(test.newStream()) : null;
      MemoryBudget budget = test.own(test.gpu().newBudget("scan", 4L << 30));
      ReadOptions options = ReadOptions.defaults().withAllocator(budget);
      assertThat(TestBatches.drain(DeviceBatchReader.open(path, test.stream(), options)))
          .isEqualTo(512);
      peaks.add(budget.peakBytes());
      if (gate != null) {
        gate.open();
      }
    }
    assertThat(peaks.getLast()).as("the table, at most").isLessThanOrEqualTo(256 << 20);
    assertThat(peaks.getFirst()).as("with scratch memory").isGreaterThan(256 << 20);
  }

  @ParameterizedTest
  @ValueSource(bytes = {LZ4_FRAME, ZSTD})
  void buffersMayBeRawUnalignedOrLongerThanTheirRows(byte codec) throws IOException {
    var crafted = new CraftedStream(BatchField.of("a", TestBatches.INT32)).codec(codec);
    byte[] valid = prefixed(1, frame(codec, new byte[] {5}));
    for (int more : new int[] {0, 1, 3, 100, 5000}) {
      byte[] surplus = new byte[more];
      Arrays.fill(surplus, (byte) 7);
      byte[] values = join(ints(1, 2, 3), surplus);
      crafted.batch(3, 1, valid, prefixed(values.length, frame(codec, values)));
      crafted.batch(3, 1, prefixed(-1, new byte[] {5}), prefixed(-1, values));
    }
    Path path = Files.write(folder.resolve("in"), crafted.bytes());
    assertSameAsOnHost(path, false);
    try (var reader = DeviceBatchReader.open(path, test.stream(), GPU)) {
      for (DeviceBatch batch; (batch = reader.read()) != null; ) {
        TestBatches.assertAlignedAndPadded(test.own(batch), test.stream());
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LZ4", "ZSTD"})
  void aDamagedFileGivesTheHostsBatchesAndError(Compression compression) throws IOException {
    Path path = counting(compression, 3, 300);
    byte[] whole = Files.readAllBytes(path);
    var random = new Random(0);
    var outcomes = new ArrayList<String>();
    for (int round = 0; round < 60; round++) {
      byte[] bytes = whole.clone();
      bytes[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
      Files.write(path, bytes);
      outcomes.add(outcome(path, HOST));
      assertThat(outcome(path, GPU)).as("round %d", round).isEqualTo(outcomes.getLast());
    }
    assertThat(outcomes).anyMatch(each -> each.matches("\\d+ .*batch [12] .*column '[ab]'.*"));
    assertThat(log.containing(SETBACK + ": REFUSED")).isNotEmpty();
  }

  /** A hash of the batches, and the error after them. */
  private String outcome(Path path, ReadOptions options) throws IOException {
    int hash = 0;
    try (var reader = DeviceBatchReader.open(path, test.stream(), options)) {
      for (DeviceBatch next; (next = reader.read()) != null; ) {
        try (DeviceBatch batch = next) {
          for (int i = 0; i < batch.columnCount(); i++) {
            int[] values = TestBatches.ints(batch.column(i).values(), test.stream());
            hash = (31 * hash + Arrays.hashCode(values)) >>> 1;
          }
        }
      }
      return hash + " to the end";
    } catch (BadInputException e) {
      return hash + " " + e.getMessage();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBudgetOfOneBatchIsEnough(boolean piped) throws IOException {
    Path path = counting(Compression.ZSTD, 4, 1 << 12);
    ReadOptions options = GPU.withAllocator(test.own(test.gpu().newBudget("query", 1 << 15)));
    try (var reader =
        piped
            ? DeviceBatchReader.open(TestBatches.pipe(asStream(path)), test.stream(), options)
            : DeviceBatchReader.open(path, test.stream(), options)) {
      DeviceBatch first = reader.read();
      assertThatThrownBy(reader::read).isInstanceOf(GpuOutOfMemoryException.class);
      assertCounts(first, 0, test.stream());
      for (int i = 1; i < 4; i++) {
        assertCounts(reader.read(), i, test.stream());
      }
    }
    assertThat(log.containing(SETBACK + ": SHORT_OF_MEMORY")).isNotEmpty();
  }

  @ParameterizedTest
  @CsvSource({"0, false", "4096, false", "4096, true"})
  void memoryThatIsAboutToComeBackIsWaitedForRatherThanLeftToTheHost(int room, boolean piped)
      throws Exception {
    Path path = counting(Compression.ZSTD, 1, 1 << 9);
    byte[] bytes = asStream(path);
    MemoryBudget budget = test.own(test.gpu().newBudget("query", 4 << 20));
    GpuStream busy = test.newStream();
    TestGate gate = test.hold(busy);
    budget.allocate(budget.limit() - room, busy).close();

    ReadOptions options = GPU.withAllocator(budget);
    try (var reader =
        piped
            ? DeviceBatchReader.open(TestBatches.pipe(bytes), test.stream(), options)
            : DeviceBatchReader.open(path, test.stream(), options)) {
      var read = new FutureTask<>(reader::read);
      Thread thread = Thread.ofPlatform().start(read);
      Await.until(
          "the reader waits",
          () -> read.isDone() || thread.getState() == Thread.State.TIMED_WAITING);
      gate.open();
      assertCounts(read.get(), 0, test.stream());
    }
    assertThat(log.containing(SETBACK)).isEmpty();
  }

  private byte[] asStream(Path path) throws IOException {
    var reader = DeviceBatchReader.open(path, test.stream());
    return Files.readAllBytes(
        TestBatches.copy(
            reader, folder.resolve("out"), IpcFormat.STREAM, test.stream(), Compression.ZSTD));
  }

  @Test
  void anyBudgetInterruptOrNeedOfTheUsersLosesNoBatch() throws IOException {
    Path path = counting(Compression.ZSTD, 24, 1 << 10);
    var random = new Random(0);
    for (int limit = 1 << 14; limit <= 1 << 21; limit *= 2) {
      MemoryBudget budget = test.own(test.gpu().newBudget("query", limit));
      try (var reader = DeviceBatchReader.open(path, test.stream(), GPU.withAllocator(budget))) {
        for (int i = 0; i < 24; i++) {
          DeviceBatch batch = random.nextInt(3) == 0 ? readInterrupted(reader) : null;
          assertCounts(batch != null ? batch : reader.read(), i, test.stream());
          if (random.nextInt(8) == 0) {
            budget.allocate(limit * 3L / 4, test.stream()).close();
          }
        }
        assertThat(reader.read()).isNull();
      }
      assertThat(budget.allocatedBytes()).isZero();
    }
  }

  private static DeviceBatch readInterrupted(DeviceBatchReader reader) throws IOException {
    Thread.currentThread().interrupt();
    try {
      return reader.read();
    } catch (CancellationException _) {
      return null;
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }

  @Test
  void whatIsDecodedButNotDeliveredIsGivenBackUnderAParentsLimitToo() throws IOException {
    Path path = counting(Compression.ZSTD, 8, 1 << 12);
    int limit = 8 << 20;
    MemoryBudget parent = test.own(test.gpu().newBudget("query", limit));
    ReadOptions options = GPU.withAllocator(test.own(parent.newBudget("scan", 1 << 30)));
    try (var reader = DeviceBatchReader.open(path, test.stream(), options)) {
      for (int i = 0; i < 8; i++) {
        assertCounts(reader.read(), i, test.stream());
        if (i == 0) {
          assertThat(parent.allocatedBytes()).isPositive();
          parent.allocate(limit, test.stream()).close();
        }
      }
      assertThat(reader.read()).isNull();
    }
  }

  @Test
  void aReadCanBeRepeatedAfterAnUploadAheadHasFailed() throws Exception {
    var crafted = new CraftedStream(BatchField.of("a", TestBatches.INT32)).codec(LZ4_FRAME);
    // Padding makes an upload large enough for the workers, and leaves little to decode.
    byte[] padded = prefixed(4, join(frame(LZ4_FRAME, ints(7)), new byte[300_000]));
    for (int i = 0; i < 12; i++) {
      crafted.batch(1, 0, new byte[0], padded);
    }
    Path path = Files.write(folder.resolve("in"), crafted.bytes());
    for (int call = 1; call <= 12; call += 3) {
      try (var simulated = new TestGpu(Simulator.builder())) {
        var budget = simulated.own(simulated.gpu().newBudget("query", 8 << 20));
        try (var reader =
                DeviceBatchReader.open(path, simulated.stream(), GPU.withAllocator(budget));
            Fault fault = simulated.simulator().fail("cuMemcpyAsync", call, 2)) {
          int batches = 0;
          for (int read = 0; read < 13 && batches < 12; read++) {
            try (DeviceBatch batch = reader.read()) {
              batches += (int) batch.rowCount();
              // Lets the uploads ahead end, so that a launch comes upon the failure.
              Thread.sleep(10);
            } catch (GpuOutOfMemoryException _) {
              assertThat(fault.hasFired()).isTrue();
            }
          }
          assertThat(batches).as("with copy %d failing", call).isEqualTo(12);
          assertThat(fault.hasFired()).isTrue();
        }
      }
    }
  }

  @Test
  void validFramesThatTheKernelsRefuseStillLoad() throws IOException {
    var crafted = new CraftedStream(BatchField.of("a", TestBatches.INT32)).codec(ZSTD);
    for (int i = 0; i < 6; i++) {
      // A frame for each row, in every other batch.
      int[] rows = IntStream.range(100 * i, 100 * (i + 1)).toArray();
      Stream<byte[]> parts =
          i % 2 == 0 ? Stream.of(ints(rows)) : IntStream.of(rows).mapToObj(row -> ints(row));
      byte[] frames = join(parts.map(part -> frame(ZSTD, part)).toArray(byte[][]::new));
      crafted.batch(100, 0, new byte[0], prefixed(400, frames));
    }
    Path path = Files.write(folder.resolve("in"), crafted.bytes());
    ReadOptions options = GPU.withAllocator(test.own(test.gpu().newBudget("query", 1 << 17)));
    try (var reader = DeviceBatchReader.open(path, test.stream(), options)) {
      for (int i = 0; i < 6; i++) {
        assertCounts(reader.read(), i, test.stream());
      }
      assertThat(reader.read()).isNull();
    }
    assertThat(log.containing(SETBACK + ": REFUSED")).isNotEmpty();
  }

  @Test
  void aBatchKeepsNoMoreMemoryThanFromTheHost() throws IOException {
    Path path = counting(Compression.ZSTD, 6, 1 << 14);
    MemoryBudget budget = test.own(test.gpu().newBudget("query", 4 << 20));
    try (var reader = DeviceBatchReader.open(path, test.stream(), GPU.withAllocator(budget))) {
      test.own(reader.read());
    }
    assertThat(budget.allocatedBytes()).isEqualTo(1 << 17);
    assertThat(log.containing(SETBACK)).isEmpty();
  }
}
