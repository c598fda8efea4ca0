package dev.longbow.parquet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.longbow.arrow.TableFiles;
import dev.longbow.arrow.input.FileFormat;
import dev.longbow.arrow.input.FileSummary;
import dev.longbow.arrow.internal.ipc.read.IpcFormats;
import dev.longbow.arrow.internal.scan.Format;
import dev.longbow.cuda.Cuda;
import dev.longbow.internal.spi.WarmUp;
import dev.longbow.parquet.internal.ParquetFormat;
import dev.longbow.testing.ChildJvm;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.ServiceLoader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A warm-up that fails only makes first loads slower, so no other test would notice. */
class WarmUpTest {
  static final class Starter {
    private Starter() {}

    static void main() throws InterruptedException {
      assertThat(Cuda.devices()).isNotEmpty();
      Thread.sleep(Duration.ofSeconds(30));
    }
  }

  @TempDir Path folder;

  @Test
  void theReadersWarmUpIsFoundAndNeedsNoGpu() {
    assertThat(ServiceLoader.load(WarmUp.class))
        .singleElement()
        .satisfies(warmUp -> assertThatCode(warmUp::run).doesNotThrowAnyException());
  }

  @Test
  void eachFormatsSampleIsOfThatFormat() throws IOException {
    assertThat(summarize(new ParquetFormat()).format()).isEqualTo(FileFormat.PARQUET);
    assertThat(summarize(new IpcFormats()).format()).isEqualTo(FileFormat.ARROW_FILE);
  }

  @Test
  void startingTheDriverLoadsTheReaders() throws IOException {
    assumeFalse(TestGpu.selectedDevice().equals("sim"), "the simulator has no start to wait for");
    List<String> options = List.of("-Xlog:class+load", "-XX:ActiveProcessorCount=2");
    try (var child = new ChildJvm(options, Starter.class)) {
      String line;
      do {
        line = child.readLine();
      } while (line != null && !line.contains("ParquetContents"));
      assertThat(line).isNotNull();
    }
  }

  private FileSummary summarize(Format format) throws IOException {
    try (InputStream sample = format.sample()) {
      Path file = Files.write(folder.resolve("sample"), sample.readAllBytes());
      return TableFiles.of(file).summarize().getFirst();
    }
  }
}
