package dev.longbow.arrow.internal.compute;

import dev.longbow.arrow.internal.codec.DecodeLaunch;
import dev.longbow.internal.spi.BuiltInKernel;
import java.util.List;
import java.util.stream.Stream;

/** This module's kernels. The CUDA C and the PTX of each are among its package's resources. */
public final class Kernels implements BuiltInKernel.Catalog {
  static final BuiltInKernel CHECK = BuiltInKernel.beside(Kernels.class, "check");
  static final BuiltInKernel REPEAT = BuiltInKernel.beside(Kernels.class, "repeat");

  /** For the service loader. */
  public Kernels() {}

  @Override
  public List<BuiltInKernel> kernels() {
    return Stream.concat(
            Stream.of(
                CHECK,
                MatrixPacker.KERNEL,
                REPEAT,
                KernelTable.ZERO,
                Moves.KERNEL,
                Spans.KERNEL,
                Implied.KERNEL,
                Picking.KERNEL,
                Permutation.KERNEL,
                NumberCast.KERNEL,
                StringJobs.KERNEL,
                NullFiller.KERNEL,
                Decoder.RUNS,
                DistinctValues.KERNEL,
                Room.REBASE),
            DecodeLaunch.KERNELS.stream())
        .toList();
  }
}
