package dev.longbow.sim.internal;

import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Memory between processes, through legacy handles and through pools. */
final class Sharing {
  private final Machine machine;
  private final Memory memory;
  private final Pools pools;

  Sharing(Machine machine, Memory memory, Pools pools) {
    this.machine = machine;
    this.memory = memory;
    this.pools = pools;
  }

  byte[] exportMemory(long address) {
    Region region = memory.around(address);
    if (region == null || region.kind != Region.Kind.PLAIN) {
      throw Status.INVALID_VALUE.because("only memory from cuMemAlloc has a legacy IPC handle");
    }
    return export(SharedHandle.MEMORY, machine.id, region);
  }

  long openMemory(byte[] bytes) {
    SharedHandle handle = SharedHandle.parse(SharedHandle.MEMORY, bytes);
    SimContext context = machine.current();
    if (handle.exporter() == machine.id) {
      throw Status.INVALID_CONTEXT.because("a process cannot open its own handle");
    }
    if (handle.device() != context.device
        && !machine.hardware.canAccess(context.device, handle.device())) {
      throw Status.PEER_ACCESS_UNSUPPORTED.because("the memory is on device " + handle.device());
    }
    Region open = memory.importOf(handle.file(), context.device).orElse(null);
    if (open == null) {
      return memory.add(map(Region.Kind.IPC_MAPPED, context, handle));
    }
    if (!context.equals(open.context())) {
      throw Status.INVALID_CONTEXT.because("another context of this device has opened the handle");
    }
    open.opens++;
    return open.address;
  }

  int exportPool(long handle) {
    SimPool pool = pools.find(handle);
    if (pool.kind != SimPool.Kind.SHAREABLE) {
      throw Status.INVALID_VALUE.because(pool + " was not created shareable");
    }
    var exported =
        new SharedHandle(
            SharedHandle.POOL, pool.sharedId, 0, pool.device.ordinal, SharedFiles.NONE);
    return Descriptors.holding(MemorySegment.ofArray(exported.toBytes()));
  }

  /** Importing twice gives one handle, which needs two destructions. */
  long importPool(int descriptor) {
    SharedHandle handle = SharedHandle.parse(SharedHandle.POOL, Descriptors.read(descriptor));
    for (SimPool known : pools.device(handle.device()).pools) {
      if (known.kind == SimPool.Kind.IMPORTED && known.sharedId == handle.exporter()) {
        known.repeatedImports++;
        return known.handle;
      }
    }
    SimPool pool = pools.create(handle.device(), SimPool.Kind.IMPORTED, 0);
    pool.sharedId = handle.exporter();
    return pool.handle;
  }

  byte[] exportPointer(long address) {
    Region region = memory.around(address);
    if (region == null || region.pool == null || region.pool.kind != SimPool.Kind.SHAREABLE) {
      throw Status.INVALID_VALUE.because("the memory is not from a shareable pool");
    }
    return export(SharedHandle.POOL_POINTER, region.pool.sharedId, region);
  }

  /** Importing twice gives one address, which the first free unmaps. */
  long importPointer(long poolHandle, byte[] bytes) {
    SimPool pool = pools.find(poolHandle);
    SharedHandle handle = SharedHandle.parse(SharedHandle.POOL_POINTER, bytes);
    if (pool.kind != SimPool.Kind.IMPORTED || pool.sharedId != handle.exporter()) {
      throw Status.INVALID_VALUE.because(
          "the pointer is not from the pool that " + pool + " imports");
    }
    Region open = memory.importOf(handle.file(), handle.device()).orElse(null);
    if (open != null && pool.equals(open.pool)) {
      return open.address;
    }
    Region region = map(Region.Kind.POOL_IMPORTED, null, handle);
    region.pool = pool;
    return memory.add(region);
  }

  private byte[] export(String kind, int exporter, Region region) {
    machine.scheduler.awaitUntouched(region);
    Path file = region.backing.export();
    return new SharedHandle(kind, exporter, region.size, region.device, file).toBytes();
  }

  private Region map(Region.Kind kind, @Nullable SimContext context, SharedHandle handle) {
    HostBacking backing = memory.newBacking(handle.size());
    backing.map(handle.file());
    Region region = new Region(kind, context, handle.device(), handle.size(), backing);
    region.importedFrom = handle.file();
    return region;
  }
}
