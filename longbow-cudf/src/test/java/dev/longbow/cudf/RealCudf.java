package dev.longbow.cudf;

import static org.junit.jupiter.api.Assumptions.assumeFalse;

import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.Rmm;
import ai.rapids.cudf.RmmAllocationMode;
import dev.longbow.testing.TestGpu;

/** cuDF on the GPU that the run has selected. */
final class RealCudf {
  private RealCudf() {}

  /** Skips the test on the simulator. With a pool, cuDF's frees wait for no held-back stream. */
  static synchronized void start() {
    assumeFalse(TestGpu.selectedDevice().equals("sim"), "cuDF needs a real GPU");
    Cuda.setDevice(Integer.parseInt(TestGpu.selectedDevice()));
    if (!Rmm.isInitialized()) {
      Rmm.initialize(RmmAllocationMode.CUDA_ASYNC, null, 1L << 30);
    }
  }
}
