package dev.longbow.sim.internal;

import dev.longbow.internal.driver.PoolAttribute;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;

/** The calls on stream-ordered pools. */
final class Pools {
  private final Machine machine;
  private final Memory memory;

  Pools(Machine machine, Memory memory) {
    this.machine = machine;
    this.memory = memory;
  }

  SimDevice device(int ordinal) {
    if (!machine.hardware.pools()) {
      throw Status.NOT_SUPPORTED.because("this device has no memory pools");
    }
    return memory.devices.get(machine.hardware.checked(ordinal));
  }

  SimPool find(long handle) {
    for (SimDevice device : memory.devices) {
      if (device.defaultPool.handle == handle) {
        return device.defaultPool;
      }
    }
    return machine.find(SimPool.class, handle);
  }

  SimPool create(int device, SimPool.Kind kind, long maxSize) {
    SimPool pool = new SimPool(device(device), kind, maxSize);
    machine.add(pool.handle, pool);
    return pool;
  }

  void destroy(long handle) {
    SimPool pool = find(handle);
    if (!machine.resources.containsKey(handle)) {
      throw Status.INVALID_VALUE.misuse("a default pool cannot be destroyed");
    }
    if (pool.kind == SimPool.Kind.IMPORTED && hasPointers(pool)) {
      throw Status.INVALID_VALUE.misuse(pool + " still has imported pointers");
    }
    if (pool.repeatedImports > 0) {
      pool.repeatedImports--;
      return;
    }
    pool.checkAllIsConfirmed();
    machine.resources.remove(handle);
    pool.destroy();
  }

  private boolean hasPointers(SimPool pool) {
    return machine.resources.values().stream()
        .anyMatch(each -> each instanceof Region region && pool.equals(region.pool));
  }

  long allocate(long handle, long size, long streamHandle) {
    SimPool pool = find(handle);
    SimStream stream = machine.ownStream(streamHandle);
    if (pool.kind == SimPool.Kind.IMPORTED) {
      throw Status.INVALID_VALUE.because("an imported pool cannot allocate");
    }
    if (size == 0) {
      return 0;
    }
    pool.take(Region.footprint(Memory.checkedSize(size)), stream);
    Region region =
        new Region(Region.Kind.POOLED, null, pool.device.ordinal, size, memory.newBacking(size));
    region.pool = pool;
    pool.expectConfirmation(
        machine.scheduler.submit(stream, "its allocation", List.of(region.all()), () -> {}));
    return memory.add(region);
  }

  void free(long address, long streamHandle) {
    SimStream stream = machine.ownStream(streamHandle);
    Region region = memory.base(address, Region.Kind.POOLED, Region.Kind.POOL_IMPORTED);
    if (stream.context().death == null) {
      region.history.check(stream, "its free", region.all());
    }
    region.freed = true;
    machine.resources.remove(address);
    SimPool pool = Objects.requireNonNull(region.pool);
    long bytes = region.kind == Region.Kind.POOLED ? Region.footprint(region.size) : 0;
    SimPool.QueuedFree queued = pool.queueFree(bytes, stream);
    Runnable bookkeeping =
        () -> {
          pool.finishFree(queued);
          memory.discard(region);
        };
    pool.expectConfirmation(
        machine.scheduler.submit(stream, new Operation.Free(region.size, bookkeeping)));
  }

  void setAccess(long handle, int[] devices, int flags) {
    SimPool pool = find(handle);
    if (flags != 0 && flags != SimPool.READ && flags != SimPool.READ_WRITE) {
      throw Status.INVALID_VALUE.because("there are no access flags " + flags);
    }
    for (int device : devices) {
      if (device == pool.device.ordinal && flags != SimPool.READ_WRITE) {
        throw (flags == 0 ? Status.INVALID_DEVICE : Status.NOT_SUPPORTED)
            .because("a pool's own device always has full access");
      }
      if (device != pool.device.ordinal
          && !machine.hardware.canAccess(device, pool.device.ordinal)
          && flags != 0) {
        throw Status.INVALID_DEVICE.because("device " + device + " cannot reach " + pool);
      }
    }
    for (int device : devices) {
      pool.peerAccess.put(device, flags);
    }
  }

  /** What the driver does at every synchronization. */
  void afterSynchronize(int device, Predicate<Point> isCovered) {
    for (SimPool pool : memory.devices.get(device).pools) {
      pool.confirm(isCovered);
      pool.observeFrees();
      pool.trim(pool.get(PoolAttribute.RELEASE_THRESHOLD));
    }
  }
}
