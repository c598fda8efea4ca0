package dev.longbow.cli;

import dev.longbow.DeviceInfo;
import dev.longbow.Gpu;
import dev.longbow.GpuUnavailableException;
import dev.longbow.cuda.Cuda;
import dev.longbow.sim.Simulator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** This machine's GPUs or the simulator's, with the one that a command is to use. */
final class Machine implements AutoCloseable {
  private final List<DeviceInfo> devices;
  private final int ordinal;
  private final @Nullable Simulator simulator;
  private final @Nullable String whyNoGpu;

  private Machine(
      List<DeviceInfo> devices,
      int ordinal,
      @Nullable Simulator simulator,
      @Nullable String whyNoGpu) {
    this.devices = devices;
    this.ordinal = ordinal;
    this.simulator = simulator;
    this.whyNoGpu = whyNoGpu;
  }

  static Machine real(int ordinal) {
    List<DeviceInfo> devices = Cuda.devices();
    if (ordinal >= devices.size()) {
      throw new GpuUnavailableException(
          "there is no GPU " + ordinal + ": this machine has " + devices.size(), 0, null);
    }
    return new Machine(devices, ordinal, null, null);
  }

  /** The reason is null if the simulator was asked for. */
  static Machine simulated(@Nullable String whyNoGpu) {
    var simulator = Simulator.create();
    return new Machine(simulator.devices(), 0, simulator, whyNoGpu);
  }

  List<DeviceInfo> devices() {
    return devices;
  }

  DeviceInfo chosen() {
    return devices.get(ordinal);
  }

  /** Present if the simulator stands in for a missing GPU. */
  Optional<String> whyNoGpu() {
    return Optional.ofNullable(whyNoGpu);
  }

  /** Opens the chosen device. The caller closes it, before this. */
  Gpu open() {
    return simulator == null ? Cuda.open(ordinal) : simulator.open(ordinal);
  }

  /** The keys that every command's JSON object starts with. */
  Json describe() {
    return new Json().with("device", chosen().name()).with("simulated", chosen().isSimulated());
  }

  @Override
  public void close() {
    if (simulator != null) {
      simulator.close();
    }
  }
}
