package dev.longbow.arrow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.longbow.arrow.internal.ipc.read.Input;
import dev.longbow.arrow.internal.ipc.read.MessageBlock;
import dev.longbow.arrow.internal.scan.Groups;
import dev.longbow.arrow.schema.BatchField;
import dev.longbow.arrow.testing.PyArrow;
import dev.longbow.arrow.testing.SampleFiles;
import dev.longbow.arrow.testing.TestBatches;
import dev.longbow.testing.TestGpu;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class BadFilesTest {
  private static final ReadOptions VALIDATE = ReadOptions.defaults().withValidation(true);

  @RegisterExtension final TestGpu test = new TestGpu();
  @TempDir Path folder;

  private void assertRefused(Path path, String cause) {
    assertThatThrownBy(() -> TestBatches.drain(DeviceBatchReader.open(path, test.stream())))
        .isInstanceOf(IOException.class)
        .hasMessageStartingWith(path + ": ")
        .hasMessageContaining(cause)
        .hasMessageNotContaining("\n");
  }

  @ParameterizedTest
  @CsvSource({
    "big-endian.arrow, is big-endian",
    "cut-off.arrow, is cut off",
    "table.csv, such as CSV",
    "table.parquet, is a Parquet file",
    "version-1.feather, is Feather version 1"
  })
  void otherFormatsAreNamed(String name, String cause) throws IOException {
    Path path = TestGpu.shared("data/refused/" + name);
    assertRefused(path, cause);
    var pipe = TestBatches.pipe(Files.readAllBytes(path));
    assertThatThrownBy(() -> TestBatches.drain(DeviceBatchReader.open(pipe, test.stream())))
        .hasMessageContaining(cause);
    assertThat(pipe.isOpen()).isFalse();
  }

  @Test
  void whatIsNoFileIsNamed() throws IOException {
    assertRefused(folder, "it is a folder");
    assertRefused(folder.resolve("absent"), "no such file");
    assertRefused(Files.createFile(folder.resolve("nothing")), "it is empty");
    assertRefused(Files.write(folder.resolve("zeros"), new byte[100]), "not an Arrow file");
    assertThatThrownBy(() -> DeviceBatchReader.open(TestBatches.pipe(new byte[0]), test.stream()))
        .hasMessage("input: it is empty");
  }

  @ParameterizedTest
  @EnumSource
  void aCutAnywhereButBetweenMessagesIsRefused(IpcFormat format) throws IOException {
    byte[] whole =
        Files.readAllBytes(
            TestBatches.counting(folder.resolve("whole"), format, 2, 3, test.stream()));
    int accepted = 0;
    for (int size = 1; size < whole.length; size++) {
      byte[] cut = Arrays.copyOf(whole, size);
      Path path = Files.write(folder.resolve("cut"), cut);
      for (var channel : List.of(TestBatches.pipe(cut), FileChannel.open(path))) {
        try {
          TestBatches.drain(DeviceBatchReader.open(channel, test.stream()));
          accepted++;
        } catch (IOException e) {
          assertThat(e).hasMessageContaining("cut off");
        }
      }
    }
    // After the schema and after each batch, for both channels.
    assertThat(accepted).isEqualTo(format == IpcFormat.FILE ? 0 : 6);
  }

  @ParameterizedTest
  @EnumSource
  void aFileThatShrinksIsRefusedAndFreed(IpcFormat format) throws IOException {
    Path path = TestBatches.counting(folder.resolve("data"), format, 2, 1 << 19, test.stream());
    try (var reader = DeviceBatchReader.open(path, test.stream());
        var file = FileChannel.open(path, StandardOpenOption.WRITE)) {
      file.truncate(6 << 20);
      assertThatThrownBy(reader::read).hasMessageContainingAll("batch 0", "shrank");
      assertThat(test.gpu().allocatedBytes()).isZero();
    }
  }

  @Test
  void validationRefusesTheNullCountsThatLoadingPutsRight() throws IOException {
    var nullsSaidToBeValid =
        new CraftedStream(BatchField.of("a", ArrowType.Null.INSTANCE)).batch(2, 0);
    var uncountedWithoutBitmap =
        new CraftedStream(BatchField.of("a", TestBatches.INT32))
            .batch(2, -1, new byte[0], CraftedStream.ints(1, 2));
    for (CraftedStream crafted : List.of(nullsSaidToBeValid, uncountedWithoutBitmap)) {
      Path path = Files.write(folder.resolve("counts"), crafted.bytes());
      assertThat(TestBatches.drain(DeviceBatchReader.open(path, test.stream()))).isOne();
      assertThat(verdict(path)).contains("column 'a': its null count is");
    }
  }

  @Test
  void damagedMetadataGivesOnlyCleanErrors() throws IOException {
    var random = new Random(1);
    int refused = 0;
    for (String name : List.of("plain.arrow", "lz4.arrows", "nested.arrows", "deltas.arrow")) {
      byte[] whole = Files.readAllBytes(SampleFiles.get(name));
      for (int i = 0; i < 60; i++) {
        byte[] bytes = whole.clone();
        for (int n = 0; n < 3; n++) {
          int near = random.nextInt(Math.min(bytes.length, 5000));
          bytes[name.endsWith("s") ? near : bytes.length - 1 - near] = (byte) random.nextInt();
        }
        Path path = Files.write(folder.resolve("damaged"), bytes);
        try {
          TestBatches.drain(DeviceBatchReader.open(path, test.stream(), VALIDATE));
        } catch (IOException e) {
          assertThat(e.getMessage()).startsWith(path + ": ").doesNotContainPattern("\\p{Cntrl}");
          refused++;
        }
      }
    }
    assertThat(refused).isGreaterThan(100);
  }

  @Test
  void validationAgreesWithPyArrowOnDamagedContents() throws IOException {
    var random = new Random(1);
    var paths = new ArrayList<Path>();
    var ours = new ArrayList<String>();
    try (var reader = DeviceBatchReader.open(SampleFiles.get("plain.arrow"), test.stream());
        DeviceBatch batch = reader.read()) {
      for (DeviceColumn column : batch.columns()) {
        Path clean = folder.resolve("clean");
        try (DeviceBatch one = DeviceBatch.of(column.slice(0, 9));
            var writer =
                DeviceBatchWriter.open(clean, one.schema(), IpcFormat.STREAM, test.stream())) {
          writer.write(one);
          writer.finish();
        }
        MessageBlock body = lastMessage(clean);
        for (int i = 0; i < 30 && body.bodyLength() > 0; i++) {
          byte[] bytes = Files.readAllBytes(clean);
          bytes[(int) random.nextLong(body.bodyOffset(), body.end())] ^=
              (byte) (1 << random.nextInt(8));
          paths.add(Files.write(folder.resolve(column.field().name() + "-" + i), bytes));
          ours.add(verdict(paths.getLast()));
        }
      }
    }
    List<String> theirs = PyArrow.judge(paths);
    assertThat(
            IntStream.range(0, paths.size())
                .filter(i -> ours.get(i).equals("ok") != theirs.get(i).equals("ok"))
                .mapToObj(
                    i -> paths.get(i).getFileName() + ": " + ours.get(i) + " / " + theirs.get(i)))
        .isEmpty();
    assertThat(Collections.frequency(ours, "ok")).isBetween(100, paths.size() - 100);
  }

  private String verdict(Path path) {
    try {
      TestBatches.drain(DeviceBatchReader.open(path, test.stream(), VALIDATE));
      return "ok";
    } catch (IOException e) {
      return e.getMessage();
    }
  }

  private static MessageBlock lastMessage(Path path) throws IOException {
    try (Input input = Input.open(path, "clean", false)) {
      MessageBlock last = null;
      var found = input.blocks(Groups.ALL, true);
      for (MessageBlock block; (block = found.next()) != null; ) {
        last = block;
      }
      return last;
    }
  }
}
