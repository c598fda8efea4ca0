package dev.longbow.arrow.internal.array;

import dev.longbow.DeviceBuffer;
import dev.longbow.GpuStream;
import dev.longbow.internal.spi.Services;
import java.util.ArrayList;
import java.util.List;

/** Lays device buffers out one after another in a future destination, and copies them there. */
public final class GatherPlan {
  /** Bytes that go to a position in the destination. */
  public record Entry(Region from, long at) {}

  private static final long SKIPPABLE_GAP = 256;

  private final List<Entry> entries = new ArrayList<>();
  private final int alignment;
  private long end;

  /** By how much {@link #addWithGap} has lengthened the last entry, which does not show it yet. */
  private long joined;

  /** Each buffer will start at a multiple of {@code alignment}, a power of two. */
  public GatherPlan(int alignment) {
    this.alignment = alignment;
  }

  /** Leaves room for a buffer, and returns its position. */
  public long reserve(long length) {
    long at = size();
    end = Math.addExact(at, length);
    return at;
  }

  /** Adds a buffer, and returns its position. */
  public long add(Region buffer) {
    long at = reserve(buffer.size());
    if (buffer.size() > 0) {
      entries().add(new Entry(buffer, at));
    }
    return at;
  }

  /**
   * As {@link #add}, but a close neighbour of the last buffer shares its copy, gap included, and is
   * then aligned to 8 bytes only. Such gaps are padding, or bitmaps without nulls, which are at
   * most an eighth of their values.
   */
  public long addWithGap(Region next) {
    if (!entries.isEmpty()) {
      Entry last = entries.getLast();
      long distance = next.offset() - last.from.offset();
      long gap = distance - last.from.size() - joined;
      if (last.from.storage().equals(next.storage())
          && gap >= 0
          && gap <= SKIPPABLE_GAP + next.size() / 8
          && distance % 8 == 0) {
        joined += gap + next.size();
        end = last.at + distance + next.size();
        return last.at + distance;
      }
    }
    return add(next);
  }

  /** The size of the destination, with the last buffer's padding. */
  public long size() {
    return Math.addExact(end, alignment - 1) & -alignment;
  }

  /** In the order of their adding, and none empty. */
  public List<Entry> entries() {
    if (joined > 0) {
      Entry last = entries.removeLast();
      Region first = last.from;
      entries.add(
          new Entry(new Region(first.storage(), first.offset(), first.size() + joined), last.at));
      joined = 0;
    }
    return entries;
  }

  /** The copies, which leave the padding alone. */
  public List<Services.Copy> copiesTo(DeviceBuffer destination) {
    return entries().stream()
        .map(next ->
            new Services.Copy(next.from.buffer(), destination.slice(next.at, next.from.size())))
        .toList();
  }

  /** Queues the copies, and zeros for all the rest of the destination. */
  public void fill(DeviceBuffer destination, GpuStream stream) {
    destination.fill((byte) 0, stream);
    Services.of(stream).copy(copiesTo(destination));
  }
}
