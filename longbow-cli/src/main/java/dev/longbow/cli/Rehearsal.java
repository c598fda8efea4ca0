package dev.longbow.cli;

import static dev.longbow.cli.GeneratedTable.column;

import dev.longbow.Gpu;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.Writer;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;

/**
 * Typical commands, which the launcher runs once so that the JVM can cache the classes they need,
 * and learn what to compile first. It lists the GPUs, but opens none.
 */
final class Rehearsal {
  private static final int ROWS = 256;
  private static final int BATCHES = 1000;

  private Rehearsal() {}

  static void main() throws IOException {
    Descriptors.noteInherited();
    EarlyStart.begin(List.of("devices"));
    run("devices");
    run("load", "--help");
    try (Machine machine = Machine.simulated(null);
        Gpu gpu = machine.open();
        GpuStream stream = gpu.newStream();
        DeviceBatch batch = batch(stream);
        ScratchFile few = GeneratedTable.repeat(batch, 2, stream);
        ScratchFile many = GeneratedTable.repeat(batch, BATCHES, stream)) {
      for (String codec : List.of("lz4", "zstd")) {
        load(few, "--out", few.path().toString(), "--compression", codec);
        load(few, "--decode", "host", "--validate");
        load(few, "--decode", "gpu", "--json");
      }
      load(many);
    }
    rehearseParquet();
    run("load", "--device", "sim");
    System.exit(0);
  }

  private static void rehearseParquet() throws IOException {
    try (ScratchFile file = ScratchFile.create();
        ScratchFile out = ScratchFile.create();
        InputStream sample = Rehearsal.class.getResourceAsStream("rehearsal.parquet")) {
      Files.write(file.path(), Objects.requireNonNull(sample).readAllBytes());
      load(file, "--decode", "gpu");
      load(file, file.path().toString(), "--decode", "host", "--out", out.path().toString());
      run("inspect", file.path().toString());
    }
  }

  /** Has offsets and nulls, which are checked. */
  private static DeviceBatch batch(GpuStream stream) {
    var bits = new byte[ROWS / Byte.SIZE];
    new Random(0).nextBytes(bits);
    var ends = new int[ROWS + 1];
    Arrays.setAll(ends, row -> 16 * row);
    try (var valid = stream.gpu().copyOf(MemorySegment.ofArray(bits), stream);
        var offsets = stream.gpu().copyOf(MemorySegment.ofArray(ends), stream);
        var zeros = stream.gpu().copyOf(MemorySegment.ofArray(new byte[ends[ROWS]]), stream)) {
      return DeviceBatch.of(
          column("id", new ArrowType.Int(64, true), ROWS).buffers(zeros).build(stream),
          column("text", new ArrowType.Utf8(), ROWS)
              .validity(valid)
              .buffers(offsets, zeros)
              .build(stream));
    }
  }

  private static void load(ScratchFile file, String... options) {
    String[] command = {"load", "--device", "sim", file.path().toString()};
    if (run(Stream.of(command, options).flatMap(Arrays::stream).toArray(String[]::new)) != 0) {
      throw new IllegalStateException("load failed with " + List.of(options));
    }
  }

  private static int run(String... args) {
    var nowhere = new PrintWriter(Writer.nullWriter());
    return Main.run(nowhere, nowhere, args);
  }
}
