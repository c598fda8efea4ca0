package dev.longbow.arrow.vector;

import dev.longbow.DeviceAllocator;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.DeviceBatchReader;
import dev.longbow.arrow.internal.array.ArrayData;
import dev.longbow.arrow.schema.BatchSchema;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.compression.NoCompressionCodec;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Loads each device batch into one root, as Arrow's own readers do with a file's. */
final class DownloadingReader extends ArrowReader {
  private final DeviceBatchReader source;
  private final DeviceAllocator scratch;
  private final GpuStream stream;
  private final HostBatch root;
  private final Map<Long, ArrayData> loadedDictionaries = new HashMap<>();
  private @Nullable DeviceBatch pending;
  private long bytesRead;
  private boolean closed;

  DownloadingReader(
      DeviceBatchReader source,
      BufferAllocator allocator,
      DeviceAllocator scratch,
      GpuStream stream) {
    super(allocator, NoCompressionCodec.Factory.INSTANCE);
    this.source = source;
    this.scratch = scratch;
    this.stream = stream;
    root = HostBatch.create(source.schema(), allocator);
  }

  /** A batch whose download fails is tried again by the next call, rather than skipped. */
  @Override
  public boolean loadNextBatch() throws IOException {
    if (closed) {
      throw new IllegalStateException("the reader is closed");
    }
    root.clear();
    DeviceBatch batch = pending == null ? source.read() : pending;
    if (batch == null) {
      return false;
    }
    pending = batch;
    checkTypes(batch.schema());
    try {
      new BatchDownload(root, loadedDictionaries, allocator).start(batch, scratch, stream).await();
    } catch (RuntimeException | Error e) {
      root.clear();
      root.dictionaries().values().forEach(dictionary -> dictionary.getVector().clear());
      loadedDictionaries.clear();
      throw e;
    }
    bytesRead += batch.byteSize();
    pending = null;
    batch.close();
    return true;
  }

  private void checkTypes(BatchSchema schema) throws IOException {
    if (!schema.fields().equals(source.schema().fields())) {
      throw new IOException(
          "a batch has the columns %s, but its reader declared %s"
              .formatted(schema.fields(), source.schema().fields()));
    }
  }

  @Override
  public VectorSchemaRoot getVectorSchemaRoot() {
    return root;
  }

  @Override
  public Map<Long, Dictionary> getDictionaryVectors() {
    return root.dictionaries();
  }

  @Override
  public @Nullable Dictionary lookup(long id) {
    return root.lookup(id);
  }

  @Override
  public Set<Long> getDictionaryIds() {
    return root.getDictionaryIds();
  }

  @Override
  public long bytesRead() {
    return bytesRead;
  }

  @Override
  protected Schema readSchema() {
    return source.schema().toArrow();
  }

  @Override
  public void close(boolean closeReadSource) throws IOException {
    closed = true;
    try (DeviceBatchReader _ = closeReadSource ? source : null;
        DeviceBatch _ = pending) {
      pending = null;
      root.close();
    }
  }

  @Override
  protected void closeReadSource() throws IOException {
    source.close();
  }
}
