package dev.longbow.internal.driver;

import dev.longbow.GpuException;
import dev.longbow.GpuUnavailableException;
import dev.longbow.internal.spi.Background;
import dev.longbow.internal.spi.WarmUp;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.util.Optional;

/** Finds and starts the driver, or says what is missing. */
final class CudaLibrary {
  private static final String SONAME = "libcuda.so.1";
  private static final int OLDEST_VERSION = 12_000;

  private static boolean hasWarmedUp;

  private CudaLibrary() {}

  /** For one thread at a time. */
  static void start() {
    Cu.resolveAll(
        open(SONAME)
            .orElseThrow(() ->
                unavailable(
                    "no NVIDIA driver was found: "
                        + SONAME
                        + " cannot be loaded; install one for CUDA 12.0 or newer,"
                        + " or start the container with its GPUs")));
    int version = Cu.DRIVER_GET_VERSION.exists() ? version() : 0;
    if (version < OLDEST_VERSION) {
      throw unavailable(
          "the NVIDIA driver supports CUDA %d.%d; upgrade to one for CUDA 12.0 or newer"
              .formatted(version / 1000, version % 1000 / 10));
    }
    for (Cu function : Cu.values()) {
      if (!function.exists() && function != Cu.FUNC_GET_PARAM_INFO) {
        throw unavailable(SONAME + " lacks " + function.symbol() + "; reinstall the NVIDIA driver");
      }
    }
    if (!hasWarmedUp) {
      hasWarmedUp = true;
      Background.execute(Cu::linkLaunch);
      WarmUp.startAll();
    }
    int status = Cu.INIT.status(0, 0, 0);
    if (status != 0) {
      GpuException failure = Cu.INIT.failure(status);
      throw failure instanceof GpuUnavailableException
          ? failure
          : new GpuUnavailableException(
              failure.getMessage() + "; check the driver with nvidia-smi", status, null);
    }
  }

  static int version() {
    return (int) Cu.DRIVER_GET_VERSION.get();
  }

  /** Loads a library for good, by its name or its path. */
  @SuppressWarnings("restricted")
  static Optional<SymbolLookup> open(String library) {
    try {
      return Optional.of(SymbolLookup.libraryLookup(library, Arena.global()));
    } catch (IllegalArgumentException _) {
      return Optional.empty();
    } catch (IllegalCallerException e) {
      Module module = CudaLibrary.class.getModule();
      throw new GpuUnavailableException(
          "native access is denied; start Java with --enable-native-access="
              + (module.isNamed() ? module.getName() : "ALL-UNNAMED"),
          0,
          e);
    }
  }

  private static GpuUnavailableException unavailable(String message) {
    return new GpuUnavailableException(message, 0, null);
  }
}
