package dev.longbow.cudf;

import static org.assertj.core.api.Assertions.assertThat;

import dev.longbow.arrow.testing.PyArrow;
import dev.longbow.share.PublishedTable;
import dev.longbow.share.Publisher;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class RecipeTest {
  private static final Path PAGE = Path.of("../docs/interchange.md");
  private static final int ROWS = 200_000;
  private static final String CLIENT =
      """
      import cupy, longbow

      (batch,) = longbow.open_table(socket, "revenue")
      items, revenue = (cupy.from_dlpack(batch[name]) for name in ("item", "revenue"))
      """;

  @RegisterExtension final TestGpu test = new TestGpu();

  @Test
  void thePageShowsTheCodeThatRunsHere() throws IOException {
    String source = Files.readString(Path.of("src/test/java/dev/longbow/cudf/RevenueByItem.java"));
    String method = source.substring(source.indexOf("  static "), source.lastIndexOf('}'));
    assertThat(Files.readString(PAGE)).contains(method.indent(-2), CLIENT);
  }

  @Test
  void pythonGetsWhatCudfSummedFromAnLz4File(@TempDir Path folder) throws IOException {
    RealCudf.start();
    Path sales = folder.resolve("sales.feather");
    Path socket = folder.resolve("socket");
    PyArrow.run(
        """
        import sys, numpy as np, pyarrow as pa, pyarrow.feather as feather
        n = np.arange(int(sys.argv[2]))
        table = pa.table({"order": n, "item": n % 5, "price": n % 100 / 4})
        feather.write_feather(table, sys.argv[1], compression="lz4")
        """,
        "", sales, ROWS);
    var expected = new TreeMap<Integer, Double>();
    for (int n = 0; n < ROWS; n++) {
      expected.merge(n % 5, n % 100 / 4.0, Double::sum);
    }
    Publisher publisher = test.own(Publisher.listen(socket, test.gpu()));
    try (PublishedTable _ = RevenueByItem.publishRevenue(sales, publisher, test.stream())) {
      String printed =
          PyArrow.run(
              "import sys; sys.path.insert(0, '../python'); sys.dont_write_bytecode = True\n"
                  + "socket = sys.argv[1]\n"
                  + CLIENT
                  + "print(dict(sorted(zip(items.tolist(), revenue.tolist()))))",
              "",
              socket);
      assertThat(printed.strip()).isEqualTo(expected.toString().replace("=", ": "));
    }
    assertThat(publisher.awaitReleased(Duration.ofSeconds(15))).as("slabs released").isTrue();
  }
}
