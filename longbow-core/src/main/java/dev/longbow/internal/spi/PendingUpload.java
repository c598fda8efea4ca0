package dev.longbow.internal.spi;

import dev.longbow.DeviceBuffer;
import java.io.IOException;

/** An upload into a new buffer. Its starter closes it. One thread at a time may call. */
public interface PendingUpload extends AutoCloseable {
  /** Whether {@link #await} would find the sources read. */
  boolean isDone();

  /**
   * Blocks, interruptibly, until it {@linkplain #isDone is done}. False if the time ran out.
   * Another thread may close it meanwhile.
   */
  boolean awaitDone(long nanos);

  /**
   * Blocks until the sources are consumed, and hands over the buffer. After an interrupt the upload
   * goes on, and this may be called again.
   */
  DeviceBuffer await() throws IOException;

  /** Cancels, joins and frees, unless the buffer was handed over. */
  @Override
  void close();
}
