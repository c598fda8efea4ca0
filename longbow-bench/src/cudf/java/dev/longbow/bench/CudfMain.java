package dev.longbow.bench;

import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.HostMemoryBuffer;
import ai.rapids.cudf.PinnedMemoryPool;
import ai.rapids.cudf.Rmm;
import ai.rapids.cudf.RmmAllocationMode;
import java.nio.file.Path;

/** Like {@link Main}, for the groups that need cuDF. Only the profile {@code cudf} builds them. */
public final class CudfMain {
  static final String NAME = "cuDF Java";

  private static final long PINNED_BYTES = 1L << 30;

  private CudfMain() {}

  /** Takes the GPU's ordinal, the group and the group's own argument. */
  public static void main(String[] args) throws Exception {
    // When its library does not load, its idle threads would keep the process for a minute.
    Thread.currentThread()
        .setUncaughtExceptionHandler((_, failure) -> {
          failure.printStackTrace();
          System.exit(1);
        });
    int ordinal = Integer.parseInt(args[0]);
    Cuda.setDevice(ordinal);
    if (!args[1].equals("cudf-bare")) {
      makePools(ordinal);
    }
    switch (args[1]) {
      case "cudf" -> CudfRows.run(Job.parse(args[2]));
      case "cudf-once", "cudf-bare" -> CudfRows.once(Path.of(args[2]));
      case "cudf-reshape" -> ReshapeRows.run(new CudfReshaping(), Job.parse(args[2]));
      case "into-cudf" ->
          Main.quietlyOnGpu(args[0], (stream, _) -> CudfCrossing.run(stream, Job.parse(args[2])));
      default -> throw new IllegalArgumentException("no such group: " + args[1]);
    }
  }

  /** Its fastest mode has these pools, which take seconds to make. */
  private static void makePools(int ordinal) {
    long half = Cuda.memGetInfo().free >> 31 << 30;
    Rmm.initialize(RmmAllocationMode.CUDA_ASYNC, null, half);
    PinnedMemoryPool.initialize(PINNED_BYTES, ordinal, true);
    // Its first use waits until it has been made.
    HostMemoryBuffer.allocate(1, true).close();
  }
}
