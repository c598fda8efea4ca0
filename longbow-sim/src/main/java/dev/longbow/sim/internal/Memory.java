package dev.longbow.sim.internal;

import dev.longbow.internal.driver.Driver.PointerInfo;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The address space, and the memory that is allocated outside pools. */
final class Memory {
  /** Fixed, so that tests behave alike on every machine. */
  private static final long HOST_BYTES = 64L << 30;

  private final Machine machine;
  private final TreeMap<Long, Region> byAddress = new TreeMap<>();
  final HostBlocks blocks = new HostBlocks();
  final List<SimDevice> devices = new ArrayList<>();

  Memory(Machine machine) {
    this.machine = machine;
    for (int device = 0; device < machine.hardware.devices(); device++) {
      devices.add(new SimDevice(device, machine.hardware.memoryBytes()));
    }
  }

  long allocate(long size) {
    SimContext context = machine.current();
    devices.get(context.device).take(Region.footprint(checkedSize(size)));
    return add(new Region(Region.Kind.PLAIN, context, context.device, size, newBacking(size)));
  }

  long pin(long size) {
    SimContext context = machine.current();
    if (checkedSize(size) > HOST_BYTES) {
      throw Status.OUT_OF_MEMORY.because("the host cannot pin " + size + " bytes");
    }
    HostBacking backing = newBacking(size);
    backing.pin();
    return add(new Region(Region.Kind.PINNED, context, context.device, size, backing));
  }

  void register(long address, long size, boolean readOnly) {
    if (address == 0 || size <= 0) {
      throw Status.INVALID_VALUE.because("the range is null or empty");
    }
    Map.Entry<Long, Region> below = byAddress.lowerEntry(address + size);
    if (below != null && below.getKey() + below.getValue().size > address) {
      throw (below.getValue().kind == Region.Kind.REGISTERED
              ? Status.HOST_MEMORY_ALREADY_REGISTERED
              : Status.INVALID_VALUE)
          .because("the range overlaps " + below.getValue());
    }
    SimContext context = machine.current();
    HostBacking backing = newBacking(size);
    backing.register(address);
    Region region = new Region(Region.Kind.REGISTERED, context, context.device, size, backing);
    region.readOnly = readOnly;
    add(region);
  }

  HostBacking newBacking(long size) {
    return new HostBacking(size, blocks);
  }

  long add(Region region) {
    byAddress.put(region.address, region);
    if (region.isHost()) {
      byAddress.put(region.hostAddress, region);
    }
    return machine.add(region.address, region);
  }

  /** Frees from the host. Like the driver's, it waits for the device, but that orders nothing. */
  void free(Call call, long address, Region.Kind... kinds) {
    Region region =
        machine.translating(
            call,
            () -> {
              Region found = machine.owned(base(address, kinds));
              if (machine.current().death == null && found.opens == 1) {
                found.history.requireIdle();
              }
              found.freed = --found.opens == 0;
              return found;
            });
    machine.scheduler.drain(region.device);
    machine.release(
        call,
        () -> {
          if (region.freed) {
            if (region.kind == Region.Kind.POOLED && region.pool != null) {
              region.pool.freeNow(Region.footprint(region.size));
            }
            discard(region);
          }
        });
  }

  void discard(Region region) {
    machine.resources.remove(region.address);
    if (byAddress.remove(region.address) != null && region.kind == Region.Kind.PLAIN) {
      devices.get(region.device).giveBack(Region.footprint(region.size));
    }
    byAddress.remove(region.hostAddress);
    region.backing.release();
  }

  /** The allocation that starts at an address, for freeing it. */
  Region base(long address, Region.Kind... kinds) {
    Region region = byAddress.get(address);
    if (region == null || region.freed || !List.of(kinds).contains(region.kind)) {
      throw (kinds[0] == Region.Kind.REGISTERED
              ? Status.HOST_MEMORY_NOT_REGISTERED
              : Status.INVALID_VALUE)
          .misuse("no live %s allocation starts at 0x%x".formatted(List.of(kinds), address));
    }
    return region;
  }

  /** The live allocation around an address. */
  @Nullable Region around(long address) {
    Touch touch = locate(address, 1, false);
    return touch == null || touch.region().freed ? null : touch.region();
  }

  /** Finds the range even if its free is queued; null unless it starts inside an allocation. */
  @Nullable Touch locate(long address, long size, boolean writes) {
    Map.Entry<Long, Region> entry = byAddress.floorEntry(address);
    return entry == null || address - entry.getKey() >= entry.getValue().size
        ? null
        : new Touch(entry.getValue(), address - entry.getKey(), size, writes);
  }

  /** Checks a range that new work is going to use. */
  Touch touch(long address, long size, boolean writes) {
    Touch touch = locate(address, size, writes);
    if (touch == null || touch.region().freed) {
      throw Status.INVALID_VALUE.misuse(
          "0x%x is freed, pageable or no memory at all".formatted(address));
    }
    if (size < 0 || size > touch.region().size - touch.offset()) {
      throw Status.INVALID_VALUE.misuse("out of bounds: it " + touch + " of " + touch.region());
    }
    if (writes && touch.region().readOnly) {
      throw Status.INVALID_VALUE.misuse(touch.region() + " are read-only");
    }
    return touch;
  }

  /** The same for a kernel or a fill, which reach less than a copy does. */
  Touch touchFromDevice(long address, long size, boolean writes) {
    Touch touch = touch(address, size, writes);
    Region region = touch.region();
    if (address != region.address + touch.offset()) {
      throw Status.INVALID_VALUE.misuse("the host's address of " + region + " is not the device's");
    }
    if (!region.allows(machine.current(), writes)) {
      throw Status.INVALID_VALUE.misuse(machine.current() + " has no such access to " + region);
    }
    return touch;
  }

  long deviceAddress(long hostAddress) {
    PointerInfo info = describe(hostAddress);
    if (info.kind() != PointerInfo.Kind.PINNED) {
      throw Status.INVALID_VALUE.because("0x%x is not pinned".formatted(hostAddress));
    }
    return info.deviceAddress();
  }

  PointerInfo describe(long address) {
    Touch touch = locate(address, 1, false);
    if (touch == null || touch.region().freed) {
      return new PointerInfo(PointerInfo.Kind.UNKNOWN, -1, 0, 0, 0, 0, false);
    }
    Region region = touch.region();
    return new PointerInfo(
        region.isHost() ? PointerInfo.Kind.PINNED : PointerInfo.Kind.DEVICE,
        region.device,
        address - touch.offset(),
        region.size,
        region.address + touch.offset(),
        region.isHost() ? region.hostAddress + touch.offset() : 0,
        region.kind == Region.Kind.PLAIN);
  }

  /** The mapping of another process's file, if there is one. */
  Optional<Region> importOf(Path file, int device) {
    return byAddress.values().stream()
        .filter(region -> file.equals(region.importedFrom) && !region.freed)
        .filter(region -> region.context() == null || region.context().device == device)
        .findAny();
  }

  static long checkedSize(long size) {
    if (size == 0) {
      throw Status.INVALID_VALUE.because("the size is 0");
    }
    if (size < 0 || size > 1L << 50) {
      throw Status.OUT_OF_MEMORY.because(
          "no machine has " + Long.toUnsignedString(size) + " bytes");
    }
    return size;
  }
}
