package dev.longbow.cli;

import dev.longbow.Gpu;
import dev.longbow.GpuStream;
import dev.longbow.arrow.DeviceBatch;
import dev.longbow.arrow.IpcFormat;
import dev.longbow.arrow.ReadOptions;
import dev.longbow.arrow.TableFiles;
import dev.longbow.arrow.TableReader;
import dev.longbow.arrow.input.FileFormat;
import dev.longbow.arrow.schema.BatchSchema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = LoadCommand.NAME,
    description = "Stream Parquet or Arrow files onto the GPU, and say how fast it went.")
final class LoadCommand implements Callable<Integer> {
  static final String NAME = "load";

  private static final Pattern UNESCAPED_COMMA = Pattern.compile("(?<!\\\\),");

  @Parameters(
      arity = "0..*",
      paramLabel = "PATH",
      description = Inputs.DESCRIPTION + " Default: a generated table.")
  private @Nullable List<Path> paths;

  @Option(
      names = "--out",
      order = 1,
      paramLabel = "OUT",
      converter = FileNames.Output.class,
      description = "Copy every batch back into one Arrow file, which appears whole or not at all.")
  private @Nullable Path out;

  @Option(
      names = "--columns",
      order = 2,
      paramLabel = "NAME[,NAME...]",
      description = "Load only these columns.")
  private @Nullable List<String> columns;

  @Option(
      names = "--validate",
      order = 3,
      description = "Also check the framing, UTF-8 and value ranges.")
  private boolean validate;

  @Mixin private ReadingOptions reading = new ReadingOptions();
  @Mixin private CompressionOption compression = new CompressionOption();
  @Mixin private CommonOptions options = new CommonOptions();

  @Override
  public Integer call() throws IOException {
    options.checkOutput(out);
    if (out == null && compression.isGiven()) {
      throw options.wrongUsage("--compression needs --out; an input tells its own compression");
    }
    if (columns != null && columnNames(columns).isEmpty()) {
      throw options.wrongUsage("--columns names no column");
    }
    Inputs given = paths == null ? null : Inputs.of(paths, options);
    String name = given == null ? "generated table" : given.name();
    try (Machine machine = options.machine()) {
      LoadResult result;
      try (Gpu gpu = machine.open();
          GpuStream stream = gpu.newStream();
          var generated = given == null ? GeneratedTable.write(stream) : null) {
        Inputs inputs =
            generated == null
                ? Objects.requireNonNull(given)
                : new Inputs(List.of(generated.path()));
        long start = System.nanoTime();
        TableFiles files = inputs.files();
        boolean live = out != null && pathsOf(files).anyMatch(Descriptors::isPiped);
        result =
            BatchOutput.untilItFits(
                out,
                !live && !inputs.isStandard(),
                options.err(),
                schema -> load(inputs, files, live, schema, stream, start));
      }
      var lines = result.lines(name, machine.chosen());
      options.report(machine, result.addTo(machine.describe()), lines, out);
    }
    return 0;
  }

  private LoadResult load(
      Inputs inputs,
      TableFiles files,
      boolean live,
      @Nullable BatchSchema schema,
      GpuStream stream,
      long start)
      throws IOException {
    try (TableReader reader = open(inputs, files, stream);
        var output = out == null ? null : output(out, inputs, files, reader, schema, stream);
        var progress = new ProgressBar(options.err())) {
      long rows = 0;
      long batches = 0;
      long bytes = 0;
      for (DeviceBatch next; (next = reader.read()) != null; batches++) {
        try (DeviceBatch batch = next) {
          rows += batch.rowCount();
          bytes += batch.byteSize();
          if (output != null) {
            output.write(batch);
          }
        }
        progress.update(shareRead(reader), rows, bytes);
      }
      stream.synchronize();
      double seconds = (System.nanoTime() - start) / 1e9;
      if (output != null) {
        output.finish(reader.footerMetadata(), live);
      }
      return new LoadResult(reader.schema().fields(), rows, batches, bytes, seconds);
    }
  }

  private TableReader open(Inputs inputs, TableFiles files, GpuStream stream) throws IOException {
    ReadOptions read = reading.value().withValidation(validate);
    if (columns != null) {
      read = read.withColumns(columnNames(columns));
    }
    return inputs.isStandard()
        ? TableReader.open(Descriptors.standardInput(), stream, read.withName(inputs.name()))
        : TableReader.open(files, stream, read);
  }

  private BatchOutput output(
      Path to,
      Inputs inputs,
      TableFiles files,
      TableReader reader,
      @Nullable BatchSchema schema,
      GpuStream stream)
      throws IOException {
    boolean lone = files.files().size() == 1;
    // An Arrow file may be rewritten in place. Any other input would be lost, or read twice later.
    boolean rewrite =
        lone
            && reader.format() != FileFormat.PARQUET
            && !Files.isDirectory(inputs.paths().getFirst());
    if (!rewrite && pathsOf(files).anyMatch(input -> Descriptors.isSameFile(input, to))) {
      throw new IOException("cannot write " + to + ": it is one of the inputs");
    }
    IpcFormat format =
        lone && reader.format() == FileFormat.ARROW_STREAM ? IpcFormat.STREAM : IpcFormat.FILE;
    return new BatchOutput(
        to, schema == null ? reader.schema() : schema, format, stream, compression.value());
  }

  private static Stream<Path> pathsOf(TableFiles files) {
    return files.files().stream().map(file -> Path.of(file.name()));
  }

  /** Picocli's own splitting would take the quotes in names for syntax. */
  private static List<String> columnNames(List<String> arguments) {
    return arguments.stream()
        .flatMap(UNESCAPED_COMMA::splitAsStream)
        .map(name -> name.replace("\\,", ","))
        .toList();
  }

  private static OptionalDouble shareRead(TableReader reader) {
    long total = reader.totalBytes().orElse(0);
    return total == 0
        ? OptionalDouble.empty()
        : OptionalDouble.of((double) reader.bytesRead() / total);
  }
}
