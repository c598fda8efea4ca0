package dev.longbow.sim.internal;

import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Memory from {@code cuMemCreate}. Each allocation is a file, which the system keeps for as long as
 * any process has a descriptor or a mapping of it, as the driver does. Its creator keeps it by
 * name, since a handle of the driver's takes no descriptor either.
 */
final class SharedAllocations {
  /** How a handle reaches its file. */
  private record Store(IntSupplier open, Runnable close) {}

  private static final class Handle implements Resource {
    final Store file;
    final long size;
    final Runnable uncount;

    /** The handle itself, and its mappings. */
    int holders = 1;

    Handle(Store file, long size, Runnable uncount) {
      this.file = file;
      this.size = size;
      this.uncount = uncount;
    }

    void drop() {
      if (--holders == 0) {
        uncount.run();
      }
    }

    @Override
    public @Nullable SimContext context() {
      return null;
    }

    @Override
    public String toString() {
      return "a handle of " + size + " bytes of shared memory";
    }
  }

  private static final long GRANULE = 2 << 20;

  private final Machine machine;
  private final Memory memory;

  SharedAllocations(Machine machine, Memory memory) {
    this.machine = machine;
    this.memory = memory;
  }

  long create(int ordinal, long size) {
    if (Memory.checkedSize(size) % GRANULE != 0) {
      throw Status.INVALID_VALUE.because("the size is no multiple of the granularity");
    }
    SimDevice device = memory.devices.get(ordinal);
    device.take(size);
    try (Arena arena = Arena.ofConfined()) {
      Path file = SharedFiles.create(arena.allocate(size).fill(HostBacking.FRESH));
      var store = new Store(() -> Descriptors.open(file), () -> SharedFiles.delete(file));
      return add(new Handle(store, size, () -> device.giveBack(size)));
    } catch (RuntimeException e) {
      device.giveBack(size);
      throw e;
    }
  }

  int export(long handle) {
    return machine.find(Handle.class, handle).file.open.getAsInt();
  }

  long importFrom(int descriptor) {
    long size = Descriptors.size(descriptor);
    if (size <= 0 || size % GRANULE != 0) {
      throw Status.INVALID_VALUE.because("the descriptor does not stand for a simulator's memory");
    }
    int own = Descriptors.duplicate(descriptor);
    var store = new Store(() -> Descriptors.duplicate(own), () -> Descriptors.close(own));
    return add(new Handle(store, size, () -> {}));
  }

  void release(long number) {
    Handle handle = machine.find(Handle.class, number);
    machine.resources.remove(number);
    handle.file.close.run();
    handle.drop();
  }

  @SuppressWarnings("MustBeClosedChecker") // The backing closes the arena.
  long map(long number, long size, int device, boolean writable) {
    Handle handle = machine.find(Handle.class, number);
    if (size != handle.size) {
      throw Status.INVALID_VALUE.because("the memory has " + handle.size + " bytes, not " + size);
    }
    Arena arena = Arena.ofShared();
    HostBacking backing = memory.newBacking(size);
    int descriptor = handle.file.open.getAsInt();
    try {
      backing.adopt(
          Descriptors.map(descriptor, size, arena),
          () -> {
            arena.close();
            handle.drop();
          });
    } finally {
      Descriptors.close(descriptor);
    }
    handle.holders++;
    Region region = new Region(Region.Kind.SHARED, machine.current(), device, size, backing);
    region.readOnly = !writable;
    return memory.add(region);
  }

  private long add(Handle handle) {
    return machine.add(Machine.newHandle(), handle);
  }
}
