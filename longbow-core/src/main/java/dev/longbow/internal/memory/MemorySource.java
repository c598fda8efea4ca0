package dev.longbow.internal.memory;

import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.tracking.Allocation;

/** One way of getting device memory from the driver. */
public interface MemorySource {
  /** Allocates at least one byte, in the order of a stream that the caller holds. */
  Allocation allocate(long size, Timeline stream);

  /** The stream on which to allocate memory that must not wait for {@code users}. */
  default Timeline quietStream(Timeline users) {
    return users;
  }

  /** The bytes to keep free of a limit that holds so many from here; see {@link Gaps}. */
  default long headroom(long limit, long held) {
    return 0;
  }

  /** Adds a holder, or throws because the source is gone. */
  default void retain() {}

  default void release() {}
}
