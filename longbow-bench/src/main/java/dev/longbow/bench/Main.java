package dev.longbow.bench;

import dev.longbow.Gpu;
import dev.longbow.GpuSettings;
import dev.longbow.GpuStream;
import dev.longbow.cuda.Cuda;
import dev.longbow.sim.Simulator;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Function;

/** Runs one group of measurements and prints each as a line of JSON. */
public final class Main {
  /** Whether Longbow's jars are those of the build to compare with, of which only times matter. */
  static final boolean OTHER_BUILD = Boolean.getBoolean("bench.other");

  private Main() {}

  /** Takes the device ({@code sim} rehearses), the group and the group's own argument. */
  public static void main(String[] args) throws Exception {
    String device = args[0];
    switch (args[1]) {
      case "link" -> LinkRows.run(Integer.parseInt(device), Path.of(args[2]));
      case "jcuda" -> JcudaRows.run(Integer.parseInt(device), Path.of(args[2]));
      case "latency" -> {
        Latencies.run(device);
        onGpu(device, (_, _) -> {}); // Names the GPU.
      }
      case "memory" -> onGpu(device, (stream, _) -> MemoryRows.run(stream, Path.of(args[2])));
      case "spill" -> onGpu(device, (stream, _) -> SpillRows.run(stream, Path.of(args[2])));
      case "batches" -> onGpu(device, (stream, _) -> BatchRows.run(stream, Job.parse(args[2])));
      case "files" ->
          onGpu(device, (stream, open) -> FileRows.run(stream, open, Job.parse(args[2])));
      case "parquet" -> onGpu(device, (stream, _) -> ParquetRows.run(stream, Job.parse(args[2])));
      case "parquet-once" ->
          quietlyOnGpu(device, (stream, _) -> ParquetRows.once(stream, Path.of(args[2])));
      case "reshape" ->
          onGpu(
              device, (stream, _) -> ReshapeRows.run(new OurReshaping(stream), Job.parse(args[2])));
      case "matrix" -> onGpu(device, (stream, _) -> MatrixRows.run(stream, Job.parse(args[2])));
      default -> throw new IllegalArgumentException("no such group: " + args[1]);
    }
  }

  interface Group {
    /** The stream has the default settings; {@code open} opens its device again with others. */
    void run(GpuStream stream, Function<GpuSettings, Gpu> open) throws Exception;
  }

  private static void onGpu(String device, Group group) throws Exception {
    quietlyOnGpu(
        device,
        (stream, open) -> {
          group.run(stream, open);
          Gpu gpu = stream.gpu();
          Row.emit(
              Map.of(
                  "machine",
                  Map.of(
                      "gpu", gpu.info().name(),
                      "cuda", gpu.info().driverVersion(),
                      "java", Runtime.version().toString())));
        });
  }

  static void quietlyOnGpu(String device, Group group) throws Exception {
    try (Simulator simulator = device.equals("sim") ? Simulator.create() : null) {
      Function<GpuSettings, Gpu> open =
          settings ->
              simulator == null
                  ? Cuda.open(Integer.parseInt(device), settings)
                  : simulator.open(0, settings);
      try (Gpu gpu = open.apply(GpuSettings.defaults());
          GpuStream stream = gpu.newStream()) {
        group.run(stream, open);
      }
    }
  }
}
