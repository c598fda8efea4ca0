package dev.longbow.bench;

import dev.longbow.DeviceBuffer;
import dev.longbow.Gpu;
import dev.longbow.GpuStream;
import dev.longbow.PinnedBuffer;
import dev.longbow.cuda.Cuda;
import dev.longbow.sim.Simulator;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * The operations that take microseconds, under JMH. A method's name is its contender and its work.
 */
public class Latencies {
  private static final String DEVICE = "bench.device";
  private static final long MIB = 1 << 20;
  private static final int SMALL_COPY = 4096;

  /** One JVM can be a fifth faster than the next. */
  private static final int FORKS = 3;

  /** From 4 KiB to 8 MiB, about as many in each doubling. */
  private static final long[] SIZES =
      new Random(0).doubles(32, 12, 23).mapToLong(log -> (long) Math.pow(2, log)).toArray();

  /** Longbow, with a small buffer on each side. */
  @State(Scope.Thread)
  public static class Ours {
    final String device = System.getProperty(DEVICE);
    final Gpu gpu =
        device.equals("sim") ? Simulator.create().open(0) : Cuda.open(Integer.parseInt(device));
    final GpuStream stream = gpu.newStream();
    final DeviceBuffer buffer = gpu.allocate(SMALL_COPY, stream);
    final PinnedBuffer pinned = gpu.pinned().allocate(SMALL_COPY);
    int turn;

    @TearDown
    public void close() {
      try (gpu;
          stream;
          buffer;
          pinned) {
        stream.synchronize();
      }
    }
  }

  /** JCuda, with a stream. Its pool keeps memory, since nothing here synchronizes. */
  @State(Scope.Thread)
  public static class Jcuda {
    final CUstream stream = new CUstream();
    final CUdeviceptr pointer = new CUdeviceptr();
    int turn;

    public Jcuda() {
      JcudaRows.start(Integer.getInteger(DEVICE));
      JCudaDriver.cuStreamCreate(stream, 1);
    }
  }

  /** The driver alone. */
  @State(Scope.Thread)
  public static class Bare {
    final BareDriver driver = new BareDriver(Integer.getInteger(DEVICE), SMALL_COPY);
  }

  @Benchmark
  public void longbowAllocate(Ours ours) {
    ours.gpu.allocate(MIB, ours.stream).close();
  }

  /** Many sizes by turns, as the buffers of real batches have. */
  @Benchmark
  public void longbowAllocateVaried(Ours ours) {
    ours.turn = (ours.turn + 1) % SIZES.length;
    ours.gpu.allocate(SIZES[ours.turn], ours.stream).close();
  }

  @Benchmark
  public void jcudaAllocate(Jcuda jcuda) {
    JCudaDriver.cuMemAllocAsync(jcuda.pointer, MIB, jcuda.stream);
    JCudaDriver.cuMemFreeAsync(jcuda.pointer, jcuda.stream);
  }

  @Benchmark
  public void jcudaAllocateVaried(Jcuda jcuda) {
    jcuda.turn = (jcuda.turn + 1) % SIZES.length;
    JCudaDriver.cuMemAllocAsync(jcuda.pointer, SIZES[jcuda.turn], jcuda.stream);
    JCudaDriver.cuMemFreeAsync(jcuda.pointer, jcuda.stream);
  }

  @Benchmark
  public void longbowCopy(Ours ours) {
    ours.buffer.copyFrom(ours.pinned, ours.stream);
    ours.stream.synchronize();
  }

  @Benchmark
  public void bareCopy(Bare bare) {
    bare.driver.up();
  }

  static void run(String device) throws RunnerException, IOException {
    boolean oursAlone = Main.OTHER_BUILD || device.equals("sim");
    Options options =
        new OptionsBuilder()
            .include(Latencies.class.getName() + (oursAlone ? ".longbow" : ""))
            .mode(Mode.AverageTime)
            .timeUnit(TimeUnit.SECONDS)
            .warmupIterations(4)
            .warmupTime(TimeValue.milliseconds(150))
            .measurementIterations(5)
            .measurementTime(TimeValue.milliseconds(100))
            .forks(device.equals("sim") ? 1 : FORKS)
            // In so short a run, faults on a fresh heap's pages would be much of the time.
            .jvmArgsPrepend(
                "-D" + DEVICE + "=" + device, "-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch")
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT)
            .build();
    for (RunResult result : new Runner(options).run()) {
      List<Double> seconds =
          result.getAggregatedResult().getIterationResults().stream()
              .map(each -> each.getPrimaryResult().getScore())
              .toList();
      List<String> name =
          switch (result.getPrimaryResult().getLabel()) {
            case "longbowAllocate" -> List.of("allocate", "Longbow");
            case "longbowAllocateVaried" -> List.of("allocate, varied sizes", "Longbow");
            case "jcudaAllocate" -> List.of("allocate", "JCuda");
            case "jcudaAllocateVaried" -> List.of("allocate, varied sizes", "JCuda");
            case "longbowCopy" -> List.of("small copy", "Longbow");
            default -> List.of("small copy", "driver");
          };
      Row.emit(Map.of("work", name.get(0), "who", name.get(1), "seconds", seconds));
    }
  }
}
