package dev.longbow.arrow.c;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.longbow.DeviceBuffer;
import dev.longbow.DeviceTensor;
import dev.longbow.DlPack;
import dev.longbow.Gpu;
import dev.longbow.GpuStream;
import dev.longbow.TensorType;
import dev.longbow.arrow.DeviceColumn;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.cuda.Cuda;
import dev.longbow.internal.spi.Background;
import dev.longbow.sim.Simulator;
import dev.longbow.testing.ChildJvm;
import dev.longbow.testing.LongRun;
import dev.longbow.testing.TestGpu;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** In a JVM of its own, whose heap and C allocator no other test disturbs. */
@LongRun
class SteadyMemoryTest {
  private static final int ROUNDS = 100_000;
  private static final int OPEN_AT_ONCE = 100;
  private static final int WARM_UP = 10_000;

  @Test
  void aHundredThousandExportsAndImportsLeaveMemoryFlat() throws Exception {
    assumeTrue(mallinfo().isPresent(), "needs glibc 2.33");
    try (var child = new ChildJvm(SteadyMemoryTest.class)) {
      long[] growth =
          Arrays.stream(child.finish().lines().toList().getLast().split(" ", -1))
              .mapToLong(Long::parseLong)
              .toArray();
      // An object has 16 bytes or more, and a block of structs 1 KiB. The JIT's own mallocs vary.
      assertThat(growth[0]).as("the heap's growth").isLessThan(8L * ROUNDS);
      assertThat(growth[1]).as("malloc's growth").isLessThan(200L * ROUNDS);
      assertThat(growth[2]).as("the growth of device memory").isZero();
    }
  }

  public static void main(String[] arguments) throws Throwable {
    // Longbow would start JMX two seconds in, which takes 2 MB of heap once.
    var _ = ManagementFactory.getPlatformMBeanServer();
    boolean simulated = TestGpu.selectedDevice().equals("sim");
    try (Simulator simulator = Simulator.create();
        Gpu gpu =
            simulated ? simulator.open(0) : Cuda.open(Integer.parseInt(TestGpu.selectedDevice()));
        GpuStream stream = gpu.newStream()) {
      cross(WARM_UP, stream);
      long[] before = usage(gpu);
      cross(ROUNDS, stream);
      long[] after = usage(gpu);
      System.out.println(
          (after[0] - before[0]) + " " + (after[1] - before[1]) + " " + (after[2] - before[2]));
    }
  }

  /** Half of the rounds are columns and half are tensors. A leaked hold would leak their buffer. */
  private static void cross(int rounds, GpuStream stream) {
    DlPack dlpack = stream.gpu().dlpack();
    BatchField field = BatchField.of("n", TestBatches.INT32);
    for (int done = 0; done < rounds; done += OPEN_AT_ONCE) {
      try (Arena arena = Arena.ofConfined();
          DeviceBuffer values = stream.gpu().allocate(256, stream)) {
        MemorySegment schema = ArrowStruct.SCHEMA.allocate(arena);
        MemorySegment array = ArrowStruct.DEVICE_ARRAY.allocate(arena);
        DeviceColumn column = DeviceColumn.builder(field, 64).buffers(values).build(stream);
        DeviceTensor tensor = DeviceTensor.of(values, TensorType.INT32, 64);
        List<AutoCloseable> open = new ArrayList<>();
        while (open.size() < OPEN_AT_ONCE) {
          DeviceExporter.on(stream).exportColumn(column, schema, array);
          open.add(DeviceImporter.on(stream).importColumn(schema, array));
          open.add(dlpack.importTensor(dlpack.exportTensor(tensor, stream), stream));
        }
        stream.synchronize();
        open.forEach(Background::closeOwner);
      }
    }
  }

  @SuppressWarnings("restricted")
  private static long[] usage(Gpu gpu) throws Throwable {
    gpu.synchronize();
    System.gc();
    var tenWords =
        MemoryLayout.structLayout(MemoryLayout.sequenceLayout(10, ValueLayout.JAVA_LONG));
    var info =
        (MemorySegment)
            Linker.nativeLinker()
                .downcallHandle(mallinfo().orElseThrow(), FunctionDescriptor.of(tenWords))
                .invoke(Arena.global());
    long mapped = info.getAtIndex(ValueLayout.JAVA_LONG, 4);
    long inUse = info.getAtIndex(ValueLayout.JAVA_LONG, 7);
    return new long[] {
      ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
      mapped + inUse,
      gpu.allocatedBytes() + gpu.pool().usage().reserved() + gpu.pinned().reservedBytes()
    };
  }

  private static Optional<MemorySegment> mallinfo() {
    return Linker.nativeLinker().defaultLookup().find("mallinfo2");
  }
}
