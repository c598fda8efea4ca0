package dev.longbow.cudf;

import ai.rapids.cudf.GroupByAggregation;
import ai.rapids.cudf.Table;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.ReadOptions;
import dev.longbow.arrow.TableReader;
import dev.longbow.share.PublishedTable;
import dev.longbow.share.Publisher;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The recipe of {@code docs/interchange.md}. */
final class RevenueByItem {
  private RevenueByItem() {}

  static PublishedTable publishRevenue(Path sales, Publisher publisher, GpuStream stream)
      throws IOException {
    var gpu = stream.gpu();
    var columns = ReadOptions.defaults().withColumns(List.of("item", "price"));
    int all = Integer.MAX_VALUE;
    try (var reader = TableReader.open(sales, stream, columns).rebatch(all, gpu, stream);
        DeviceBatch rows = reader.read();
        CudfTable table = CudfTable.of(rows, gpu, stream)) {
      var sum = GroupByAggregation.sum().onColumn(table.schema().indexOf("price"));
      Table sums = table.table().groupBy(table.schema().indexOf("item")).aggregate(sum);
      try (CudfTable named = CudfTable.of(sums, "item", "revenue");
          DeviceBatch result = named.toBatch(gpu, stream)) {
        return publisher.publish("revenue", result.schema(), List.of(result), stream);
      }
    }
  }
}
