package dev.longbow.cudf;

import dev.longbow.Gpu;
import dev.longbow.GpuStream;
import java.util.function.IntFunction;

/**
 * The context that cuDF works in. Any other has a legacy stream of its own, which takes no turns
 * with cuDF's streams. Any thread may call.
 */
final class PrimaryContext {
  private final IntFunction<Gpu> open;

  /** Remembered, since opening a GPU may make a memory pool. */
  private volatile long handle;

  PrimaryContext(IntFunction<Gpu> open) {
    this.open = open;
  }

  void check(GpuStream stream) {
    long ours = stream.gpu().contextHandle();
    if (ours == handle) {
      return;
    }
    try (Gpu primary = open.apply(stream.gpu().info().ordinal())) {
      if (ours != primary.contextHandle()) {
        throw new IllegalArgumentException(
            "cuDF works in the GPU's primary context, but the stream belongs to another;"
                + " use a stream from Cuda.open");
      }
    }
    handle = ours;
  }
}
