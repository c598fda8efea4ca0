package dev.longbow.internal.memory;

import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceBuffer;
import dev.longbow.GpuStream;
import dev.longbow.internal.context.Context;
import dev.longbow.internal.context.Timeline;
import dev.longbow.internal.spi.PendingUpload;
import dev.longbow.internal.spi.UploadPlan;
import dev.longbow.internal.support.Lifetime;
import dev.longbow.internal.tracking.UserStream;
import dev.longbow.internal.transfer.StagedUpload;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** An upload together with the buffer that it fills. */
public final class BufferUpload implements PendingUpload {
  private final @Nullable StagedUpload upload;
  private final GpuStream stream;
  private final AtomicReference<@Nullable Buffer> buffer;
  private final Runnable release;
  private @Nullable Lifetime lifetime;

  private BufferUpload(@Nullable StagedUpload upload, Buffer buffer, GpuStream stream) {
    this.upload = upload;
    this.stream = stream;
    var untaken = new AtomicReference<@Nullable Buffer>(buffer);
    this.buffer = untaken;
    release =
        () -> {
          try (Buffer _ = untaken.getAndSet(null)) {
            if (upload != null) {
              upload.close();
            }
          }
        };
  }

  /** Allocates and starts. Running {@code ahead}, it returns null rather than wait for memory. */
  public static @Nullable BufferUpload start(
      UploadPlan plan, DeviceAllocator allocator, GpuStream stream, boolean ahead)
      throws IOException {
    Allocator from = Allocator.of(allocator);
    Context context = from.memory.context();
    try (Timeline held = UserStream.hold(stream, context)) {
      Buffer buffer =
          ahead
              ? from.tryAllocate(plan.size(), held, true)
              : from.allocate(plan.size(), held, true);
      BufferUpload started = buffer == null ? null : fill(plan, buffer, stream, held);
      if (started != null && ahead) {
        // It outlives this call, so it can be dropped.
        started.lifetime =
            new Lifetime(context.leaks(), "a reader's read-ahead", plan.size(), started.release);
      }
      return started;
    }
  }

  /** Takes over the buffer, even if it throws. */
  private static BufferUpload fill(UploadPlan plan, Buffer buffer, GpuStream stream, Timeline held)
      throws IOException {
    try {
      return new BufferUpload(
          buffer.memory().engine().upload(plan, buffer.span(), held), buffer, stream);
    } catch (Throwable e) {
      try (buffer) {
        throw e;
      }
    }
  }

  @Override
  public boolean isDone() {
    return upload == null || upload.isDone();
  }

  @Override
  public boolean awaitDone(long nanos) {
    return upload == null || upload.awaitDone(nanos);
  }

  @Override
  public DeviceBuffer await() throws IOException {
    Buffer result = buffer.get();
    if (result == null) {
      throw new IllegalStateException("the upload has been taken or closed");
    }
    try (Timeline held = UserStream.hold(stream)) {
      if (upload != null) {
        upload.await(held);
        upload.close();
      }
    }
    buffer.set(null);
    return result;
  }

  @Override
  public void close() {
    if (lifetime != null) {
      lifetime.close();
    } else {
      release.run();
    }
  }
}
