package dev.longbow.cli;

import dev.longbow.Gpu;
import dev.longbow.GpuStream;
import dev.longbow.cuda.Cuda;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Starts the driver while the arguments are parsed, which takes about as long. For a load it opens
 * the GPU too, and the command's own opening shares that. It is never closed: the end of the
 * process frees a context faster than its teardown does.
 */
final class EarlyStart {
  private static final Set<String> NEEDS_NO_GPU =
      Set.of("sim", "--device=sim", "-h", "--help", "-V", "--version", InspectCommand.NAME);
  private static final Pattern DEVICE = Pattern.compile("\\x00--device[\\x00=]([^\\x00]*)");

  /** Static, so that the collector does not report it as a leak. */
  private static final CompletableFuture<@Nullable Gpu> OPENED = new CompletableFuture<>();

  private EarlyStart() {}

  /** Once for the process. */
  static void begin(List<String> args) {
    if (args.isEmpty() || !Collections.disjoint(args, NEEDS_NO_GPU)) {
      OPENED.complete(null);
    } else {
      new Thread(() -> OPENED.complete(start(args)), "longbow-driver-start").start();
    }
  }

  private static @Nullable Gpu start(List<String> args) {
    Gpu gpu = null;
    try {
      var _ = Cuda.devices();
      if (args.getFirst().equals(LoadCommand.NAME)) {
        gpu = Cuda.open(ordinal(args));
        growPool(gpu);
      }
    } catch (RuntimeException | Error _) {
      // The command meets the same failure if it needs a GPU.
    }
    return gpu;
  }

  /** A pool's first memory takes some milliseconds, in which the command reads its metadata. */
  private static void growPool(Gpu gpu) {
    try (GpuStream stream = gpu.newStream()) {
      gpu.allocate(1, stream).close();
    }
  }

  /** Throws unless the arguments name a GPU by its number, or no device. */
  static int ordinal(List<String> args) {
    Matcher device = DEVICE.matcher(String.join("\0", args));
    return device.find() ? Integer.parseInt(device.group(1)) : 0;
  }

  /** Blocks until the start has ended. */
  static void await() {
    var _ = OPENED.join();
  }
}
