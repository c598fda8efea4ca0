package dev.longbow.spark;

import static dev.longbow.spark.TestSpark.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import dev.longbow.Grid;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.IpcFormat;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.testing.LongRun;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Tag("build-machine")
@Timeout(400)
@LongRun
class ClusterTest {
  private static final int ROWS = 24_000;

  private static SparkSession spark;

  @TempDir Path folder;

  @BeforeAll
  @Timeout(400)
  static void startCluster() throws IOException {
    spark = LocalCluster.start();
  }

  @AfterAll
  static void stopCluster() {
    spark.stop();
  }

  @Test
  void killingAnExecutorMidJobLeavesTheResultThatOfSql() throws Exception {
    String marks = folder.toString();
    Dataset<Row> input =
        spark
            .range(0, ROWS, 1, 6)
            .selectExpr("CAST(id AS int) AS a", "if(id % 9 = 0, NULL, concat('row ', id)) AS s");
    BatchFunction stallsOnce =
        (batch, task) -> {
          assertAssigned(task);
          long pid = ProcessHandle.current().pid();
          Files.writeString(Path.of(marks, "ran-" + pid), "");
          DeviceBatch result = TestSpark.plusOne(batch, task);
          boolean midway = task.once("calls", AtomicInteger::new).incrementAndGet() == 4;
          if (midway && TaskContext.getPartitionId() == 5 && claim(marks, "stalled", pid)) {
            new CountDownLatch(1).await();
          }
          return result;
        };
    Dataset<Row> output =
        GpuDatasets.map(input, StructType.fromDDL("a int, s string, b int"), stallsOnce);

    var killed =
        CompletableFuture.supplyAsync(this::killStalledExecutor, Thread::startVirtualThread);
    assertSameRows(shuffled(output), shuffled(input.selectExpr("a", "s", "a + 1 AS b")));
    assertThat(killed.get().isAlive()).isFalse();
    assertThat(folder.toFile().list((_, name) -> name.startsWith("ran-")))
        .contains("ran-" + killed.get().pid())
        .doesNotContain("ran-" + ProcessHandle.current().pid())
        .hasSizeGreaterThanOrEqualTo(2);
  }

  @Test
  void anExecutorWhoseContextDiesIsReplaced() throws Exception {
    String marks = folder.toString();
    Path file = folder.resolve("counts.arrow");
    try (TestGpu test = new TestGpu()) {
      TestBatches.counting(file, IpcFormat.FILE, 8, ROWS / 8, test.stream());
    }
    BatchFunction faultsOnce =
        (batch, task) -> {
          assertAssigned(task);
          if (claim(marks, "faulted", ProcessHandle.current().pid())) {
            task.compileModule("extern \"C\" __global__ void fault() { *(int*)0 = 0; }")
                .kernel("fault")
                .launch(task.stream(), Grid.covering(1));
          }
          return TestSpark.plusOne(batch, task);
        };
    StructType schema = StructType.fromDDL("a int, b int");
    assertSameRows(
        GpuDatasets.mapFiles(spark, List.of(file.toString()), List.of("a"), schema, faultsOnce),
        spark.range(ROWS).selectExpr("CAST(id AS int) AS a", "CAST(id + 1 AS int) AS b"));
    long faulted = claimant("faulted");
    TestSpark.waitUntil(() -> ProcessHandle.of(faulted).isEmpty());
    assertThat(ProcessHandle.of(faulted)).isEmpty();
  }

  /** The shuffle makes Spark redo the finished tasks of a lost executor too. */
  private static Dataset<Row> shuffled(Dataset<Row> rows) {
    return rows.repartition(1).sortWithinPartitions("a");
  }

  private static void assertAssigned(GpuTask task) {
    assertThat(task.gpu().info().ordinal()).isEqualTo(LocalCluster.GPU);
  }

  /** True for the first caller in any process. */
  private static boolean claim(String marks, String name, long pid) throws IOException {
    try {
      Files.createSymbolicLink(Path.of(marks, name), Path.of(Long.toString(pid)));
      return true;
    } catch (FileAlreadyExistsException _) {
      return false;
    }
  }

  private long claimant(String name) throws IOException, InterruptedException {
    TestSpark.waitUntil(() -> Files.isSymbolicLink(folder.resolve(name)));
    return Long.parseLong(Files.readSymbolicLink(folder.resolve(name)).toString());
  }

  private ProcessHandle killStalledExecutor() {
    try {
      long pid = claimant("stalled");
      ProcessHandle executor =
          ProcessHandle.current()
              .children()
              .filter(child -> child.pid() == pid)
              .findAny()
              .orElseThrow();
      executor.destroyForcibly();
      return executor.onExit().join();
    } catch (IOException | InterruptedException e) {
      throw new CompletionException(e);
    }
  }
}
