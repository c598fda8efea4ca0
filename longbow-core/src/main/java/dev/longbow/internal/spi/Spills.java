package dev.longbow.internal.spi;

import dev.longbow.DeviceBuffer;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import org.jspecify.annotations.Nullable;

/** Who can move data off one GPU, and what they have moved. Any thread may call. */
public final class Spills {
  /** Is asked by allocating threads, after read-ahead has shrunk and before the users' handlers. */
  @FunctionalInterface
  public interface Spiller {
    /**
     * Returns true only if it, or another thread that it waited for, has moved something.
     *
     * @param helps whether a buffer is counted by the allocator that is full
     */
    boolean makeRoom(long bytes, Predicate<DeviceBuffer> helps) throws IOException;
  }

  /** Its class is not loaded until a recorder exists. */
  @Name("dev.longbow.Spill")
  @Label("GPU Spill")
  @Description("Spillable data moved between the device, the host and the disk")
  @Category("Longbow")
  public static final class Move extends Event {
    @Label("Device")
    int device;

    @Label("From")
    String from = "";

    @Label("To")
    String to = "";

    @Label("Size")
    @DataAmount
    long bytes;
  }

  /** The bytes that are in pinned memory, and on disk, now. */
  public final AtomicLong onHost = new AtomicLong();

  public final AtomicLong onDisk = new AtomicLong();

  /** All the bytes that have left the device, and that have come back. */
  public final AtomicLong spilled = new AtomicLong();

  public final AtomicLong returned = new AtomicLong();

  private final List<WeakReference<Spiller>> spillers = new CopyOnWriteArrayList<>();
  private final int device;

  public Spills(int device) {
    this.device = device;
  }

  public boolean isAnySpilled() {
    return onHost.get() + onDisk.get() > 0;
  }

  /** Registers a spiller for as long as its maker refers to it. */
  public void add(Spiller spiller) {
    spillers.removeIf(dropped -> dropped.refersTo(null));
    spillers.add(new WeakReference<>(spiller));
  }

  /** Asks each spiller in turn. Throws only if none has made room. */
  public boolean makeRoom(long bytes, Predicate<DeviceBuffer> helps) throws IOException {
    IOException failure = null;
    for (WeakReference<Spiller> each : spillers) {
      Spiller spiller = each.get();
      try {
        if (spiller != null && spiller.makeRoom(bytes, helps)) {
          return true;
        }
      } catch (IOException e) {
        failure = e;
      }
    }
    if (failure != null) {
      throw failure;
    }
    return false;
  }

  public @Nullable Move beginMove() {
    if (!FlightRecorder.isInitialized()) {
      return null;
    }
    var event = new Move();
    event.begin();
    return event;
  }

  public void end(@Nullable Move event, String from, String to, long bytes) {
    if (event != null) {
      event.device = device;
      event.from = from;
      event.to = to;
      event.bytes = bytes;
      event.commit();
    }
  }
}
