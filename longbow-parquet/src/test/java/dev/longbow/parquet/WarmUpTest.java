package dev.longbow.parquet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.longbow.arrow.TableFiles;
import dev.longbow.arrow.input.FileFormat;
import dev.longbow.arrow.input.FileSummary;
import dev.longbow.arrow.internal.ipc.read.IpcFormats;
import dev.longbow.arrow.internal.scan.Format;
import dev.longbow.internal.spi.WarmUp;
import dev.longbow.parquet.internal.ParquetFormat;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ServiceLoader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A warm-up that fails says nothing, and only makes first loads slower. */
class WarmUpTest {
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

  private FileSummary summarize(Format format) throws IOException {
    try (InputStream sample = format.sample()) {
      Path file = Files.write(folder.resolve("sample"), sample.readAllBytes());
      return TableFiles.of(file).summarize().getFirst();
    }
  }
}
