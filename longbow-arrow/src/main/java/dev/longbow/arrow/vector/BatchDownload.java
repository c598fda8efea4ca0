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
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.jspecify.annotations.Nullable;

/**
 * One batch on its way into vectors, which are made and put together while the GPU copies. Its
 * creator closes it, which leaves the vectors what they have taken.
 */
final class BatchDownload implements AutoCloseable {
  /**
   * An array's buffers on the host.
   *
   * @param dictionary null also if its vector has those values already
   */
  private record Arriving(
      ArrayNode node,
      List<Supplier<ArrowBuf>> buffers,
      List<Arriving> children,
      @Nullable Arriving dictionary) {}

  /** The point at which the vectors may be read. They may be closed at any time. */
  final Arrival arrival;

  private final Map<Long, ArrayData> loadedDictionaries;
  private final Map<Long, ArrayData> usedDictionaries = new HashMap<>();
  private final BufferAllocator allocator;
  private final HostDownload buffers;
  private final List<Arriving> columns;
  private final int rows;

  /**
   * Queues the copies.
   *
   * @param loadedDictionaries what the target's dictionaries hold; it is kept up to date
   */
  BatchDownload(
      DeviceBatch source,
      Map<Long, ArrayData> loadedDictionaries,
      BufferAllocator allocator,
      DeviceAllocator scratch,
      GpuStream stream) {
    this.loadedDictionaries = loadedDictionaries;
    this.allocator = allocator;
    buffers = new HostDownload(allocator);
    try (BatchData batch = Repacker.trim(source.internal(), scratch, stream)) {
      columns = plan(batch.nodes());
      if (batch.rowCount() > Integer.MAX_VALUE) {
        throw new IllegalArgumentException("a root cannot hold " + batch.rowCount() + " rows");
      }
      rows = (int) batch.rowCount();
      arrival = buffers.fetch(stream);
    } catch (RuntimeException | Error e) {
      buffers.close();
      throw e;
    }
  }

  private List<Arriving> plan(List<ArrayNode> nodes) {
    var planned = new ArrayList<Arriving>(nodes.size());
    nodes.forEach(node -> planned.add(plan(node)));
    return planned;
  }

  private Arriving plan(ArrayNode node) {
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
    List<Arriving> children = array.children().isEmpty() ? List.of() : plan(node.children());
    return new Arriving(node, arriving, children, planDictionary(node));
  }

  private @Nullable Arriving planDictionary(ArrayNode indices) {
    ArrayNode dictionary = indices.dictionary();
    if (dictionary == null) {
      return null;
    }
    long id = dictionaryId(indices);
    ArrayData values = dictionary.array();
    if (!values.equals(usedDictionaries.computeIfAbsent(id, _ -> values))) {
      throw indices.bad("it shares dictionary %d with a column that has other values", id);
    }
    return values.equals(loadedDictionaries.put(id, values)) ? null : plan(dictionary);
  }

  private static long dictionaryId(ArrayNode indices) {
    return Objects.requireNonNull(indices.field().dictionary()).getId();
  }

  /** Fills empty vectors, which must be closed or cleared if this throws. */
  void fill(HostBatch target) {
    target.expectRows(rows);
    fill(target.getFieldVectors(), columns, target);
  }

  private void fill(List<FieldVector> vectors, List<Arriving> arrays, HostBatch target) {
    for (int i = 0; i < arrays.size(); i++) {
      Arriving next = arrays.get(i);
      FieldVector vector = vectors.get(i);
      load(vector, next.node.array(), next.node.layout().hasValidity(), next.buffers);
      if (!next.children.isEmpty()) {
        fill(vector.getChildrenFromFields(), next.children, target);
      }
      if (next.dictionary != null) {
        Dictionary values = Objects.requireNonNull(target.lookup(dictionaryId(next.node)));
        fill(List.of(values.getVector()), List.of(next.dictionary), target);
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

  @Override
  public void close() {
    buffers.close();
  }
}
