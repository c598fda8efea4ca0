package dev.longbow.internal.memory;

/**
 * Blocks of varied sizes that come and go leave gaps in the driver's pool, which has then to grow:
 * by a quarter and more beyond a limit that stays full. Nothing tells beforehand whether a block
 * fits a gap. So the further the pool has grown beyond a limit, the more of it is kept free, until
 * the pool stops growing.
 */
final class Gaps {
  /** For each byte beyond the limit, so many are left idle. */
  private static final int IDLE_FOR_EXCESS = 10;

  /** With one such part idle, almost any block fits. */
  private static final int PARTS = 3;

  /** The driver's rounding, which is no gap. */
  private static final long RESERVED_AT_ONCE = 32 << 20;

  private Gaps() {}

  /**
   * The bytes of a limit to keep free.
   *
   * @param held what the limit has of the pool
   * @param handedOut what all have of it, whose share of the gaps is their own
   * @param reserved what the pool has of the device
   */
  static long headroom(long limit, long held, long handedOut, long reserved) {
    long share = held >= handedOut ? reserved : (long) ((double) reserved * held / handedOut);
    if (share - RESERVED_AT_ONCE <= limit) {
      return 0;
    }
    long excess = share - RESERVED_AT_ONCE - limit;
    return Math.clamp(Math.min(IDLE_FOR_EXCESS * excess, share / PARTS) - excess, 0, limit / PARTS);
  }
}
