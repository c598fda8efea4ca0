package dev.longbow.bench;

import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.HostColumnVector;
import ai.rapids.cudf.HostMemoryBuffer;
import ai.rapids.cudf.StreamedTableReader;
import ai.rapids.cudf.Table;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.TableReader;
import dev.longbow.cudf.CudfTable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A cached Arrow stream into cuDF tables that are all kept: through Longbow, and by cuDF alone. */
final class CudfCrossing {
  private CudfCrossing() {}

  static void run(GpuStream stream, List<Job> jobs) throws Exception {
    for (Job job : jobs) {
      measure(job, "Longbow", () -> readThroughLongbow(job.path(), stream));
      measure(job, CudfMain.NAME, () -> read(job.path()));
    }
  }

  private static List<Table> readThroughLongbow(Path path, GpuStream stream) throws IOException {
    var tables = new ArrayList<Table>();
    try (var reader = TableReader.open(path, stream)) {
      for (DeviceBatch batch : reader) {
        // Closing the table is all that closing its CudfTable would do.
        tables.add(CudfTable.of(batch, stream.gpu(), stream).table());
      }
    }
    return tables;
  }

  /** A table for each batch. */
  static List<Table> read(Path path) {
    var tables = new ArrayList<Table>();
    try (StreamedTableReader reader = Table.readArrowIPCChunked(path.toFile())) {
      for (Table table; (table = reader.getNextIfAvailable()) != null; ) {
        tables.add(table);
      }
    }
    return tables;
  }

  /** The tables of the last repetition are checked. */
  private static void measure(Job job, String who, Callable<List<Table>> load) throws Exception {
    var expected = ParquetRows.Expected.of(job);
    var kept = new ArrayList<Table>();
    var work =
        new Row.Work() {
          @Override
          public void prepare() {
            kept.forEach(Table::close);
            kept.clear();
            Cuda.deviceSynchronize();
          }

          @Override
          public void run() throws Exception {
            kept.addAll(load.call());
            Cuda.deviceSynchronize();
          }
        };
    Row.measure(job.work(), who, expected.bytes(), work);
    Row.check(sums(kept).equals(expected.sums()), job.work() + " by " + who);
    work.prepare();
  }

  /** The {@link ColumnSums} of each column, over all the tables, as cuDF downloads them. */
  static List<List<Long>> sums(List<Table> tables) {
    // Other threads have other default streams, which do not follow this one's.
    Cuda.deviceSynchronize();
    return IntStream.range(0, tables.getFirst().getNumberOfColumns())
        .parallel()
        .mapToObj(column -> sums(tables, column))
        .toList();
  }

  private static List<Long> sums(List<Table> tables, int column) {
    var sums = new ColumnSums();
    for (Table table : tables) {
      try (HostColumnVector host = table.getColumn(column).copyToHost()) {
        ByteBuffer values = bytes(host.getData());
        sums.add(
            Math.toIntExact(host.getRowCount()),
            bytes(host.getValidity()),
            bytes(host.getOffsets()),
            values == null ? ByteBuffer.allocate(0) : values,
            host.getType().getSizeInBytes());
      }
    }
    return sums.sums();
  }

  private static @Nullable ByteBuffer bytes(@Nullable HostMemoryBuffer buffer) {
    return buffer == null ? null : buffer.asByteBuffer();
  }
}
