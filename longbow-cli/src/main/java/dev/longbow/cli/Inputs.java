package dev.longbow.cli;

import dev.longbow.arrow.ReadOptions;
import dev.longbow.arrow.TableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The paths that a command is to read: files, folders and globs, or standard input alone. */
record Inputs(List<Path> paths) {
  static final String DESCRIPTION =
      "Parquet or Arrow files, folders or globs, or - for standard input.";

  private static final Pattern UNWRAPPED = Pattern.compile("\\.(arrows?|feather|ipc|parquet)$");

  static Inputs of(List<Path> paths, CommonOptions options) {
    if (paths.size() > 1 && paths.contains(Descriptors.STANDARD)) {
      throw options.wrongUsage("standard input cannot be read together with other paths");
    }
    if (paths.stream().anyMatch(path -> path.toString().isEmpty())) {
      throw options.wrongUsage("a path is empty; the working folder is '.'");
    }
    return new Inputs(paths);
  }

  boolean isStandard() {
    return paths.getFirst().equals(Descriptors.STANDARD);
  }

  /** Blocks to list them. */
  TableFiles files() throws IOException {
    return isStandard() ? TableFiles.of(Path.of("/dev/stdin")) : TableFiles.of(paths);
  }

  /**
   * Has another thread read the first file's schema, so that the code and the bytes for that are at
   * hand by the time the driver has started.
   */
  void glance() {
    Path first = paths.getFirst();
    // A pipe can be read only once, and a wrapped file may have to be unwrapped whole.
    if (UNWRAPPED.matcher(first.toString()).find() && Files.isRegularFile(first)) {
      Thread.ofPlatform().daemon().name("longbow-glance").start(() -> readSchema(first));
    }
  }

  private static void readSchema(Path file) {
    try {
      var _ = TableFiles.of(file).schema(ReadOptions.defaults());
    } catch (IOException | RuntimeException | OutOfMemoryError | LinkageError _) {
      // The load meets the same failure, and reports it in one line.
    }
  }

  /** For people to read. */
  String name() {
    if (isStandard()) {
      return "standard input";
    }
    return paths.getFirst() + (paths.size() > 1 ? " and " + (paths.size() - 1) + " more" : "");
  }
}
