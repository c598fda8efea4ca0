package dev.longbow.sim.internal.ptx.decode;

/** One lane's result from up to three registers. */
@FunctionalInterface
interface LaneOperation {
  long apply(long a, long b, long c);

  /** The same on both 16-bit halves of the registers. */
  default LaneOperation onBothHalves() {
    return (a, b, c) -> (apply(a, b, c) & 0xFFFF) | apply(a >>> 16, b >>> 16, c >>> 16) << 16;
  }
}
