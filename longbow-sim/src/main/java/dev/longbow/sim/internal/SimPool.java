package dev.longbow.sim.internal;

import dev.longbow.internal.driver.PoolAttribute;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A {@code CUmemoryPool}: its attributes, and the accounts of its reserved bytes. */
final class SimPool implements Resource {
  /** Whether and how it is shared with other processes. */
  enum Kind {
    PRIVATE,
    SHAREABLE,
    IMPORTED
  }

  /** Bytes whose free is queued, as far as later allocations have not taken them. */
  static final class QueuedFree {
    private final Point before;
    private long bytes;

    private QueuedFree(Point before, long bytes) {
      this.before = before;
      this.bytes = bytes;
    }
  }

  static final int READ = 1;
  static final int READ_WRITE = 3;
  private static final long CAP_GRANULE = 32 << 20;

  final long handle = Machine.newHandle();
  final SimDevice device;
  final Kind kind;
  final Map<Integer, Integer> peerAccess = new HashMap<>();
  int sharedId = ThreadLocalRandom.current().nextInt();
  int repeatedImports;

  private final long maxSize;
  private final Map<PoolAttribute, Long> attributes = new EnumMap<>(PoolAttribute.class);
  private final Set<QueuedFree> queuedFrees = new LinkedHashSet<>();
  private final Map<SimStream, Point> unconfirmed = new HashMap<>();
  private long idle;
  private long unobserved;
  private boolean destroyed;

  SimPool(SimDevice device, Kind kind, long maxSize) {
    this.device = device;
    this.kind = kind;
    this.maxSize = maxSize;
    attributes.put(PoolAttribute.REUSE_FOLLOW_EVENT_DEPENDENCIES, 1L);
    attributes.put(PoolAttribute.REUSE_ALLOW_OPPORTUNISTIC, 1L);
    attributes.put(PoolAttribute.REUSE_ALLOW_INTERNAL_DEPENDENCIES, 1L);
    device.pools.add(this);
  }

  @Override
  public @Nullable SimContext context() {
    return null;
  }

  int access(int user) {
    return user == device.ordinal ? READ_WRITE : peerAccess.getOrDefault(user, 0);
  }

  long get(PoolAttribute attribute) {
    return attributes.getOrDefault(attribute, 0L);
  }

  void set(PoolAttribute attribute, long value) {
    long stored =
        switch (attribute) {
          case RESERVED_CURRENT, USED_CURRENT ->
              throw Status.INVALID_VALUE.because(attribute + " is read-only");
          case RESERVED_HIGH, USED_HIGH -> {
            if (value != 0) {
              throw Status.INVALID_VALUE.because(attribute + " can only be reset to 0");
            }
            yield get(
                attribute == PoolAttribute.USED_HIGH
                    ? PoolAttribute.USED_CURRENT
                    : PoolAttribute.RESERVED_CURRENT);
          }
          default -> value;
        };
    attributes.put(attribute, stored);
  }

  /** Finds the bytes among frees that the stream follows, then idle memory, then the device. */
  void take(long bytes, SimStream stream) {
    boolean followsEvents = get(PoolAttribute.REUSE_FOLLOW_EVENT_DEPENDENCIES) != 0;
    List<QueuedFree> reusable = new ArrayList<>();
    long missing = bytes;
    for (Iterator<QueuedFree> all = queuedFrees.iterator(); missing > 0 && all.hasNext(); ) {
      QueuedFree free = all.next();
      SimStream freeing = free.before.stream();
      if (freeing.equals(stream)
          || (followsEvents && stream.follows(freeing, free.before.count() + 1))) {
        reusable.add(free);
        missing -= Math.min(missing, free.bytes);
      }
    }
    grow(missing);
    long reused = bytes - missing;
    for (QueuedFree free : reusable) {
      long taken = Math.min(reused, free.bytes);
      reused -= taken;
      free.bytes -= taken;
      if (free.bytes == 0) {
        queuedFrees.remove(free);
      }
    }
    adjust(PoolAttribute.USED_CURRENT, PoolAttribute.USED_HIGH, bytes);
  }

  QueuedFree queueFree(long bytes, SimStream stream) {
    QueuedFree free = new QueuedFree(stream.tail(), bytes);
    queuedFrees.add(free);
    adjust(PoolAttribute.USED_CURRENT, PoolAttribute.USED_HIGH, -bytes);
    return free;
  }

  /** Notes the point after an allocation or a free, which a synchronize has yet to cover. */
  void expectConfirmation(Point after) {
    unconfirmed.put(after.stream(), after);
  }

  void confirm(Predicate<Point> isCovered) {
    unconfirmed.values().removeIf(isCovered);
  }

  /** Driver 580 deadlocks or crashes if another thread synchronizes such work meanwhile. */
  void checkAllIsConfirmed() {
    for (SimStream stream : unconfirmed.keySet()) {
      if (stream.context().death == null) {
        throw Status.INVALID_VALUE.misuse(
            this + " is destroyed before a synchronize has covered its work on " + stream);
      }
    }
  }

  /**
   * The driver joins a stream's neighbouring frees, and any two may be neighbours. That shows where
   * the later one is held back, since other work takes no time here.
   */
  void finishFree(QueuedFree free) {
    queuedFrees.remove(free);
    SimStream stream = free.before.stream();
    if (stream.queue.stream().anyMatch(Operation.Hold.class::isInstance)) {
      for (QueuedFree later : queuedFrees) {
        if (later.before.stream().equals(stream)) {
          later.bytes += free.bytes;
          return;
        }
      }
    }
    unobserved += free.bytes;
    becomeIdle(free.bytes);
  }

  /** The driver trims only the frees that a synchronize has seen finish; a query is not enough. */
  void observeFrees() {
    unobserved = 0;
  }

  void freeNow(long bytes) {
    adjust(PoolAttribute.USED_CURRENT, PoolAttribute.USED_HIGH, -bytes);
    becomeIdle(bytes);
  }

  /** The floor is unsigned, as the release threshold is. Shared pools keep what they have. */
  void trim(long keepBytes) {
    if (keepBytes >= 0 && (kind == Kind.PRIVATE || destroyed)) {
      long released =
          Math.clamp(
              get(PoolAttribute.RESERVED_CURRENT) - keepBytes,
              0,
              destroyed ? idle : idle - unobserved);
      idle -= released;
      device.giveBack(released);
      adjust(PoolAttribute.RESERVED_CURRENT, PoolAttribute.RESERVED_HIGH, -released);
    }
  }

  /** What is still allocated goes back to the device when it is freed. */
  void destroy() {
    destroyed = true;
    device.pools.remove(this);
    trim(0);
  }

  private void becomeIdle(long bytes) {
    idle += bytes;
    if (destroyed) {
      trim(0);
    }
  }

  private void grow(long bytes) {
    long fromIdle = Math.min(bytes, idle);
    long fresh = bytes - fromIdle;
    long granules = Math.ceilDiv(get(PoolAttribute.RESERVED_CURRENT) + fresh, CAP_GRANULE);
    if (maxSize > 0 && granules > Math.ceilDiv(maxSize, CAP_GRANULE)) {
      throw Status.OUT_OF_MEMORY.because(this + " has reached its cap");
    }
    idle -= fromIdle;
    unobserved = Math.min(unobserved, idle);
    try {
      device.take(fresh);
    } catch (Refusal full) {
      idle += fromIdle;
      throw full;
    }
    adjust(PoolAttribute.RESERVED_CURRENT, PoolAttribute.RESERVED_HIGH, fresh);
  }

  private void adjust(PoolAttribute current, PoolAttribute peak, long change) {
    attributes.merge(peak, attributes.merge(current, change, Long::sum), Math::max);
  }

  @Override
  public String toString() {
    return "pool 0x" + Long.toHexString(handle);
  }
}
