package dev.longbow.arrow.vector;

import dev.longbow.DeviceAllocator;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.Layout;
import dev.longbow.arrow.internal.array.Region;
import dev.longbow.arrow.internal.compute.Repacker;
import dev.longbow.arrow.internal.host.ArrowBuffers;
import dev.longbow.arrow.internal.host.HostDownload;
import dev.longbow.internal.spi.Arrival;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;

/** One batch on its way into vectors, which are put together while the GPU copies. */
final class BatchDownload {
  private final HostBatch target;
  private final Map<Long, ArrayData> loadedDictionaries;
  private final Map<Long, ArrayData> usedDictionaries = new HashMap<>();
  private final BufferAllocator allocator;
  private final HostDownload buffers;
  private final List<Runnable> loads = new ArrayList<>();

  /**
   * Prepares to fill empty vectors.
   *
   * @param loadedDictionaries what the target's dictionaries hold; it is kept up to date
   */
  BatchDownload(
      HostBatch target, Map<Long, ArrayData> loadedDictionaries, BufferAllocator allocator) {
    this.target = target;
    this.loadedDictionaries = loadedDictionaries;
    this.allocator = allocator;
    buffers = new HostDownload(allocator);
  }

  /**
   * Returns the point at which the vectors may be read. They may be closed at any time, and must be
   * closed or cleared if this throws.
   */
  Arrival start(DeviceBatch source, DeviceAllocator scratch, GpuStream stream) {
    try (BatchData batch = Repacker.trim(source.internal(), scratch, stream);
        buffers) {
      plan(target.getFieldVectors(), batch.nodes());
      if (batch.rowCount() > Integer.MAX_VALUE) {
        throw new IllegalArgumentException("a root cannot hold " + batch.rowCount() + " rows");
      }
      Arrival arrival = buffers.fetch(stream);
      target.expectRows((int) batch.rowCount());
      loads.forEach(Runnable::run);
      return arrival;
    }
  }

  private void plan(List<FieldVector> vectors, List<ArrayNode> nodes) {
    for (int i = 0; i < nodes.size(); i++) {
      plan(vectors.get(i), nodes.get(i));
    }
  }

  private void plan(FieldVector vector, ArrayNode node) {
    ArrayData array = node.array();
    if (array.length() > Integer.MAX_VALUE) {
      throw node.bad("a vector cannot hold %d rows of %s", array.length(), node.field().typeName());
    }
    Layout layout = node.layout();
    var arriving = new ArrayList<Supplier<ArrowBuf>>(array.buffers().size());
    for (int i = 0; i < array.buffers().size(); i++) {
      Region region = array.buffer(i);
      boolean unneeded = i == 0 && layout.hasValidity() && array.knownNullCount() == 0;
      long size = unneeded ? 0 : layout.bytes(i, array.length());
      arriving.add(buffers.add(size == Layout.ANY_SIZE ? region : region.slice(0, size)));
    }
    loads.add(() -> load(vector, array, layout.hasValidity(), arriving));
    if (!array.children().isEmpty()) {
      plan(vector.getChildrenFromFields(), node.children());
    }
    ArrayNode dictionary = node.dictionary();
    if (dictionary != null) {
      long id = Objects.requireNonNull(node.field().dictionary()).getId();
      ArrayData values = dictionary.array();
      if (!values.equals(usedDictionaries.computeIfAbsent(id, _ -> values))) {
        throw node.bad("it shares dictionary %d with a column that has other values", id);
      }
      if (!values.equals(loadedDictionaries.put(id, values))) {
        plan(Objects.requireNonNull(target.lookup(id)).getVector(), dictionary);
      }
    }
  }

  private void load(
      FieldVector vector, ArrayData array, boolean hasValidity, List<Supplier<ArrowBuf>> arriving) {
    var views = new ArrowBuf[arriving.size()];
    Arrays.setAll(views, i -> arriving.get(i).get());
    var node = new ArrowFieldNode(array.length(), array.knownNullCount());
    // A vector that fails to allocate its own bitmap is left holding a released buffer.
    try (ArrowBuf allValid =
        hasValidity && node.getNullCount() == 0 ? allValid(node.getLength()) : null) {
      if (allValid != null) {
        views[0] = allValid;
      }
      vector.loadFieldBuffers(node, Arrays.asList(views));
    }
  }

  private ArrowBuf allValid(int rows) {
    ArrowBuf bitmap = allocator.buffer(Layout.bitmapBytes(rows));
    MemorySegment bits = ArrowBuffers.whole(bitmap).segment();
    bits.asSlice(0, rows / 8).fill((byte) -1);
    bits.asSlice(rows / 8).fill((byte) 0);
    if (rows % 8 > 0) {
      bitmap.setByte(rows / 8, (1 << rows % 8) - 1);
    }
    return bitmap;
  }
}
