package dev.longbow.cudf;

import dev.longbow.GpuStream;
import org.jspecify.annotations.Nullable;

/**
 * The way to cuDF's streams. Its published build gives each thread a default stream of its own,
 * which no other thread can name, and other builds use the legacy stream. The driver makes the
 * legacy stream take turns with all of those, so a wait or an event there covers every thread.
 */
final class DefaultStreams {
  private static final long LEGACY = 1;

  private DefaultStreams() {}

  /** A stream that stands for them all. Its owner is closed once it is closed and has no work. */
  static GpuStream beside(GpuStream ours, @Nullable AutoCloseable owner) {
    return ours.gpu().wrapStream(LEGACY, owner);
  }
}
