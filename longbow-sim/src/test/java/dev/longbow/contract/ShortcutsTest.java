package dev.longbow.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.longbow.DeviceBuffer;
import dev.longbow.ElementType;
import dev.longbow.Gpu;
import dev.longbow.GpuFatalException;
import dev.longbow.GpuOutOfMemoryException;
import dev.longbow.GpuSettings;
import dev.longbow.GpuStream;
import dev.longbow.Lease;
import dev.longbow.internal.driver.DriverErrors;
import dev.longbow.internal.runtime.GpuRuntime;
import dev.longbow.internal.spi.ByteSource;
import dev.longbow.internal.spi.Services;
import dev.longbow.internal.spi.UploadPlan;
import dev.longbow.sim.Fault;
import dev.longbow.testing.AlteredDriver;
import dev.longbow.testing.Await;
import dev.longbow.testing.TestGate;
import dev.longbow.testing.TestGpu;
import dev.longbow.testing.Warnings;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The paths that only hardware takes, here taken by a simulator that passes for hardware too. */
class ShortcutsTest {
  private static final int MIB = 1 << 20;

  @RegisterExtension final TestGpu test = new TestGpu();
  @RegisterExtension final Warnings warnings = new Warnings();
  @TempDir Path folder;
  private AlteredDriver driver;
  private GpuRuntime runtime;
  private Gpu gpu;
  private GpuStream stream;

  @BeforeEach
  void open() {
    driver = new AlteredDriver(test.driver()).posingAsHardware();
    runtime = driver.newRuntime();
    gpu = test.own(runtime.open(test.ordinal(), GpuSettings.defaults().withThreads(1)));
    stream = test.own(gpu.newStream());
  }

  @Test
  void aBlockFreedOnAStreamServesThatStreamAgainWithoutTheDriver() {
    for (int i = 0; i < 50; i++) {
      try (DeviceBuffer buffer = gpu.allocate(4096, stream)) {
        buffer.fill((byte) i, stream);
        assertThat(buffer.as(ElementType.INT8).toArray(stream)).containsOnly(i);
      }
    }
    assertThat(driver.asked("poolAlloc")).isEqualTo(1);
    assertThat(gpu.allocatedBytes()).isZero();
  }

  @Test
  void anotherStreamNeverGetsABlockThatIsStillBeingWritten() {
    GpuStream other = test.own(gpu.newStream());
    TestGate gate = test.hold(stream);
    try (DeviceBuffer first = gpu.allocate(4096, stream)) {
      first.fill((byte) 1, stream);
    }
    try (DeviceBuffer second = gpu.allocate(4096, other)) {
      second.fill((byte) 2, other);
      gate.open();
      stream.synchronize();
      assertThat(second.as(ElementType.INT8).toArray(other)).containsOnly(2);
    }
  }

  @Test
  void aBlockThatAnotherOpeningsStreamStillWritesOutlivesItsOwnOpening() {
    Gpu brief = test.own(runtime.open(test.ordinal(), GpuSettings.defaults().withThreads(2)));
    TestGate gate = test.hold(stream);
    try (brief;
        DeviceBuffer buffer = brief.allocate(4096, stream)) {
      buffer.fill((byte) 1, stream);
    }
    assertThat(driver.asked("memFree") + driver.asked("poolFree") + driver.asked("poolDestroy"))
        .isZero();
    gate.open();
    Await.until("its pool is destroyed", () -> driver.made("poolDestroy") == 1);
    assertThat(driver.made("poolFree")).isOne();
  }

  @Test
  void keptBlocksGoBackWhenThePoolIsTrimmed() {
    for (long size = 512; size <= 8 * MIB; size *= 2) {
      gpu.allocate(size, stream).close();
    }
    assertThat(driver.asked("poolFree")).isZero();
    gpu.pool().trimTo(0);
    assertThat(driver.asked("poolFree")).isEqualTo(15);
  }

  @Test
  void aFileIsSentFromThePageCacheWithZeroPadding() throws IOException {
    loadRanges(file(80 * MIB));
    assertThat(driver.asked("hostRegister")).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aShortEndIsSentWithTheWindowsBeforeIt(int windows) throws IOException {
    int size = windows * 64 * MIB + 5 * MIB + 3;
    Path file = file(size);
    try (FileChannel channel = FileChannel.open(file)) {
      var reads = new AtomicLong();
      var plan = new UploadPlan(size);
      plan.add(0, size, source(channel, reads), 0);
      try (DeviceBuffer loaded = Services.of(stream).upload(plan, gpu)) {
        byte[] found = loaded.as(ElementType.INT8).toArray(stream);
        assertThat(Arrays.mismatch(found, Files.readAllBytes(file))).isEqualTo(-1);
      }
      assertThat(driver.asked("hostRegister")).isEqualTo(windows);
      assumeTrue(driver.made("hostRegister") == windows, "this file system's pages can be pinned");
      assertThat(reads).as("bytes read, to see that the file has not shrunk").hasValue(windows);
    }
  }

  @Test
  void aFileThatCannotBePinnedIsStaged() throws IOException {
    driver.answering(
        "hostRegister",
        () -> {
          throw DriverErrors.of("cuMemHostRegister", 801, "NOT_SUPPORTED", "refused");
        });
    loadRanges(file(20 * MIB));
    assertThat(driver.asked("hostRegister")).isEqualTo(1);
  }

  @Test
  void aFileLoadsWhileAnotherStreamIsHeld() throws IOException {
    Path file = file(20 * MIB);
    loadRanges(file);
    test.hold(test.own(gpu.newStream()));
    for (int i = 0; i < 6; i++) {
      loadRanges(file);
    }
  }

  @Test
  void aFileThatIsShorterThanThePlanIsAnError() throws IOException {
    try (FileChannel channel = FileChannel.open(file(9 * MIB))) {
      UploadPlan plan = new UploadPlan(10 * MIB);
      plan.add(0, 10 * MIB, source(channel), 0);
      assertThatThrownBy(() -> Services.of(stream).upload(plan, gpu))
          .isInstanceOf(EOFException.class);
    }
    assertThat(gpu.allocatedBytes()).isZero();
  }

  @Test
  void aFileIsStagedWhileLeasedWorkRuns() throws IOException {
    Path file = file(20 * MIB);
    loadRanges(file);
    try (Lease lease = test.own(gpu.newStream()).lease()) {
      lease.call(() -> test.hold(lease.stream()));
      loadRanges(file);
    }
    assertThat(driver.asked("hostRegister")).isEqualTo(1);
  }

  @Test
  void runningOutOfMemoryAtAnyCallLeaksNothing() throws IOException {
    Path file = file(9 * MIB);
    boolean fired = true;
    for (int call = 1; fired; call++) {
      try (Fault fault = test.simulator().failAny(call, DriverErrors.OUT_OF_MEMORY)) {
        Throwable thrown = catchThrowable(() -> useBothShortcuts(file));
        fired = fault.hasFired();
        if (thrown != null) {
          assertThat(fired).isTrue();
          assertThat(thrown).isInstanceOf(GpuOutOfMemoryException.class);
        }
      }
      assertThat(gpu.allocatedBytes()).isZero();
    }
    assertThat(driver.asked("hostRegister")).isPositive();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20})
  void aFatalErrorAtAnyCallOfASendLeaksNothing(int call) throws IOException {
    Path file = file(9 * MIB);
    try (Fault _ = test.simulator().failAny(call, 700)) {
      assertThatThrownBy(() -> useBothShortcuts(file)).isInstanceOf(GpuFatalException.class);
    }
    assertThat(gpu.allocatedBytes()).isZero();
  }

  private void useBothShortcuts(Path file) throws IOException {
    gpu.allocate(4096, stream).close();
    loadRanges(file);
    gpu.pool().trimTo(0);
  }

  private Path file(int size) throws IOException {
    byte[] bytes = new byte[size];
    new SplittableRandom(size).nextBytes(bytes);
    return Files.write(folder.resolve("bytes"), bytes);
  }

  private void loadRanges(Path file) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    byte[] expected = new byte[bytes.length];
    UploadPlan plan = new UploadPlan(expected.length);
    try (FileChannel channel = FileChannel.open(file)) {
      ByteSource source = source(channel);
      int at = 64;
      for (int position = 24, i = 0; at + 3 * MIB + 64 < bytes.length; i++) {
        int length = 3 * MIB - (i % 3 == 0 ? 0 : i);
        plan.add(at, length, source, position);
        System.arraycopy(bytes, position, expected, at, length);
        at += Math.ceilDiv(length, 64) * 64;
        position += Math.ceilDiv(length, 8) * 8;
      }
      try (DeviceBuffer loaded = Services.of(stream).upload(plan, gpu)) {
        assertThat(Arrays.mismatch(loaded.as(ElementType.INT8).toArray(stream), expected))
            .isEqualTo(-1);
      }
    }
  }

  private static ByteSource source(FileChannel channel) {
    return source(channel, new AtomicLong());
  }

  private static ByteSource source(FileChannel channel, AtomicLong bytesRead) {
    return new ByteSource() {
      @Override
      public void read(long position, MemorySegment destination) throws IOException {
        bytesRead.addAndGet(destination.byteSize());
        for (ByteBuffer into = destination.asByteBuffer(); into.hasRemaining(); ) {
          if (channel.read(into, position + into.position()) < 0) {
            throw new EOFException();
          }
        }
      }

      @Override
      public boolean isMappable() {
        return true;
      }

      @Override
      public MemorySegment map(long position, long size, Arena arena) throws IOException {
        return channel.map(FileChannel.MapMode.READ_ONLY, position, size, arena);
      }
    };
  }
}
