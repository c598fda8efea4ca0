package dev.longbow.sim.internal.ptx.decode;

import dev.longbow.sim.internal.ptx.run.Frame;
import dev.longbow.sim.internal.ptx.run.Step;
import dev.longbow.sim.internal.ptx.run.Warp;

/** Applies an operation in each lane. A template for {@link Specializer}. */
final class Compute extends Step {
  private final LaneOperation operation;
  private final int destination;
  private final int first;
  private final int second;
  private final int third;

  Compute(LaneOperation operation, int destination, int first, int second, int third) {
    this.operation = operation;
    this.destination = destination;
    this.first = first;
    this.second = second;
    this.third = third;
  }

  @Override
  public void run(Frame frame, int lanes) {
    long[][] registers = frame.registers;
    long[] d = registers[destination];
    long[] a = registers[first];
    long[] b = registers[second];
    long[] c = registers[third];
    LaneOperation function = operation;
    if (lanes == -1) {
      for (int lane = 0; lane < Warp.LANES; lane++) {
        d[lane] = function.apply(a[lane], b[lane], c[lane]);
      }
      return;
    }
    for (int rest = lanes; rest != 0; rest &= rest - 1) {
      int lane = Integer.numberOfTrailingZeros(rest);
      d[lane] = function.apply(a[lane], b[lane], c[lane]);
    }
  }
}
