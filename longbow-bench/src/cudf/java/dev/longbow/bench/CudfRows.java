package dev.longbow.bench;

import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.Table;
import java.nio.file.Path;
import java.util.List;

/** cuDF Java's reading of Parquet. */
final class CudfRows {
  private CudfRows() {}

  static void run(List<Job> jobs) throws Exception {
    for (Job job : jobs) {
      var expected = ParquetRows.Expected.of(job);
      Row.measure(
          job.work(),
          CudfMain.NAME,
          expected.bytes(),
          () -> Row.check(load(job.path()) == expected.rows(), job.work()));
    }
  }

  static void once(Path path) throws Exception {
    Row.once(() -> load(path));
  }

  private static long load(Path path) {
    try (Table table = Table.readParquet(path.toFile())) {
      Cuda.deviceSynchronize();
      return table.getRowCount();
    }
  }
}
