package dev.longbow.arrow.internal.compute;

import dev.longbow.DeviceAllocator;
import dev.longbow.DeviceBuffer;
import dev.longbow.GpuEvent;
import dev.longbow.GpuStream;
import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.internal.array.ArrayNode;
import dev.longbow.arrow.internal.array.BatchData;
import dev.longbow.arrow.internal.array.GatherPlan;
import dev.longbow.arrow.internal.array.Packer;
import dev.longbow.arrow.internal.array.Region;
import dev.longbow.arrow.internal.array.Storage;
import dev.longbow.internal.spi.Cleanup;
import dev.longbow.internal.spi.Services;
import dev.longbow.internal.spi.TrackedBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Makes {@linkplain ArrayData#isCompact() compact} batches, dictionaries included: no offsets,
 * exact null counts, and buffers and children cut to the rows in use. It blocks where sizes have to
 * be found. Contents that point outside their buffers throw {@link IllegalArgumentException}. The
 * caller closes each result.
 */
public final class Repacker {
  private Repacker() {}

  /**
   * A compact batch that is only to be copied out. It shares every buffer that needs no change, so
   * those may be unaligned and unpadded, and the others lie in pinned memory if the allocator has
   * no room. A batch that is compact already costs no GPU work.
   */
  public static BatchData trim(BatchData source, DeviceAllocator allocator, GpuStream stream) {
    if (areCompact(source.columns())) {
      return source.retain();
    }
    try (BatchData batch = source.retain();
        var gather = new Gather(true, allocator, stream)) {
      // Dictionaries that were shared stay shared.
      var trees = new LinkedHashMap<ArrayData, ArrayNode>();
      for (ArrayNode column : batch.nodes()) {
        trees.put(column.array(), column);
        column.walk(node -> {
          ArrayNode values = node.dictionary();
          if (values != null) {
            trees.put(values.array(), values);
          }
        });
      }
      trees.forEach(
          (array, node) -> gather.add(node.field(), node.path(), List.of(Rows.all(array))));
      List<ArrayData> results = gather.run(() -> {});
      var trimmed = new HashMap<ArrayData, ArrayData>();
      trees.keySet().forEach(array -> trimmed.put(array, results.get(trimmed.size())));
      var attached = new HashMap<ArrayData, ArrayData>();
      return batch.withColumns(column -> attach(column, trimmed, attached));
    }
  }

  /** Makes no nodes, which would be felt in a wide batch. */
  private static boolean areCompact(List<ArrayData> arrays) {
    for (int i = 0; i < arrays.size(); i++) {
      ArrayData array = arrays.get(i);
      ArrayData values = array.dictionary();
      if (!array.isCompact()
          || !areCompact(array.children())
          || (values != null && !areCompact(List.of(values)))) {
        return false;
      }
    }
    return true;
  }

  /** What a tree was trimmed to, over what its dictionaries were trimmed to. */
  private static ArrayData attach(
      ArrayNode tree, Map<ArrayData, ArrayData> trimmed, Map<ArrayData, ArrayData> attached) {
    ArrayData result = attached.get(tree.array());
    if (result == null) {
      result =
          new ArrayNode(tree.field(), "", Objects.requireNonNull(trimmed.get(tree.array())))
              .withDictionaries(indices -> {
                ArrayNode values = indices.dictionary();
                return values == null ? null : attach(values, trimmed, attached);
              });
      if (result.lineage() != tree.array().lineage()) {
        result = result.inLineage(tree.array().lineage());
      }
      attached.put(tree.array(), result);
    }
    return result;
  }

  /**
   * A compact copy in one new allocation of any GPU, every buffer 64-byte aligned and zero-padded.
   */
  public static BatchData copy(BatchData batch, DeviceAllocator allocator, GpuStream stream) {
    try (BatchData source = batch.retain();
        BatchData trimmed = trimAtHome(source, stream)) {
      var plan = new GatherPlan(Packer.ALIGNMENT);
      Storage storage = Storage.pending();
      List<ArrayData> columns = layOut(trimmed, plan, storage);
      try (DeviceBuffer buffer = allocator.allocate(plan.size(), stream)) {
        plan.fill(buffer, stream);
        try (Storage _ = storage.adopt(buffer)) {
          return new BatchData(source.schema(), source.rowCount(), columns, source.metadata());
        }
      }
    }
  }

  /** Plans the copies of a trimmed batch, and returns its columns as they will lie in a storage. */
  public static List<ArrayData> layOut(BatchData trimmed, GatherPlan plan, Storage to) {
    var moved = new HashMap<ArrayData, ArrayData>();
    return trimmed.columns().stream().map(column -> move(column, plan, to, moved)).toList();
  }

  /** Kernels run on the GPU that has the batch. Scratch leaves the caller's budget to the copy. */
  private static BatchData trimAtHome(BatchData batch, GpuStream stream) {
    Optional<DeviceBuffer> remote =
        batch.storages().stream()
            .map(Storage::buffer)
            .filter(buffer -> buffer.size() > 0 && !TrackedBuffer.of(buffer).isUsableOn(stream))
            .findFirst();
    if (remote.isEmpty() || areCompact(batch.columns())) {
      return trim(batch, Services.of(stream).allocator(), stream);
    }
    GpuStream there = Services.of(stream).newStreamFor(remote.get());
    BatchData trimmed =
        Cleanup.orUndo(
            () -> {
              // Foreign work that the caller made the stream wait for is tracked nowhere else.
              try (GpuEvent earlier = stream.record()) {
                there.waitFor(earlier);
              }
              return trim(batch, Services.of(there).allocator(), there);
            },
            there::close);
    // Should that GPU die, this one would go on and copy what was never written.
    Cleanup.runOrUndo(() -> Cleanup.all(there::synchronize, there::close), trimmed::close);
    return trimmed;
  }

  /** Plans the copies of a compact array, once however often it occurs. */
  private static ArrayData move(
      ArrayData array, GatherPlan plan, Storage to, Map<ArrayData, ArrayData> moved) {
    ArrayData result = moved.get(array);
    if (result == null) {
      ArrayData values = array.dictionary();
      result =
          ArrayData.compact(
                  array.length(),
                  array.knownNullCount(),
                  array.buffers().stream()
                      .map(from ->
                          from.equals(Region.NONE)
                              ? from
                              : new Region(to, from.size() == 0 ? 0 : plan.add(from), from.size()))
                      .toList(),
                  array.children().stream().map(child -> move(child, plan, to, moved)).toList(),
                  values == null ? null : move(values, plan, to, moved))
              .inLineage(array.lineage());
      moved.put(array, result);
    }
    return result;
  }
}
