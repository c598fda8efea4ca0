package dev.longbow.sim.internal;

import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** One allocation, registration or imported mapping. */
final class Region implements Resource {
  /** How it came to be, which decides how it must be freed. */
  enum Kind {
    PLAIN,
    POOLED,
    PINNED,
    REGISTERED,
    SHARED,
    IPC_MAPPED,
    POOL_IMPORTED
  }

  private static final long ALIGNMENT = 256;

  /** Beyond what a process can map, and never used twice, so that a stale address is noticed. */
  private static final AtomicLong NEXT_ADDRESS = new AtomicLong(0x00F0_0000_0000_0000L);

  final Kind kind;
  final int device;
  final long size;
  final HostBacking backing;
  final History history = new History();

  /** The address for kernels. */
  final long address;

  /** The address for the CPU, or 0. */
  final long hostAddress;

  private final @Nullable SimContext context;
  @Nullable SimPool pool;
  @Nullable Path importedFrom;
  int opens = 1;
  boolean readOnly;
  boolean freed;

  Region(Kind kind, @Nullable SimContext context, int device, long size, HostBacking backing) {
    this.kind = kind;
    this.context = context;
    this.device = device;
    this.size = size;
    this.backing = backing;
    hostAddress = kind == Kind.PINNED || kind == Kind.REGISTERED ? backing.bytes().address() : 0;
    address =
        kind == Kind.PINNED
            ? hostAddress
            : NEXT_ADDRESS.getAndAdd(footprint(size) + 2 * ALIGNMENT) + hostAddress % ALIGNMENT;
  }

  /** The device memory that an allocation takes. */
  static long footprint(long size) {
    return Math.ceilDiv(size, ALIGNMENT) * ALIGNMENT;
  }

  @Override
  public @Nullable SimContext context() {
    return context;
  }

  boolean isHost() {
    return hostAddress != 0;
  }

  Touch all() {
    return new Touch(this, 0, size, true);
  }

  /** Whether kernels and fills in a context reach this memory. */
  boolean allows(SimContext user, boolean writes) {
    if (pool != null) {
      return pool.access(user.device) >= (writes ? SimPool.READ_WRITE : SimPool.READ);
    }
    return isHost() || user.equals(context) || user.peers.contains(context);
  }

  @Override
  public String toString() {
    return "%d bytes of %s memory at 0x%x"
        .formatted(size, kind.name().toLowerCase(Locale.ROOT).replace('_', ' '), address);
  }
}
