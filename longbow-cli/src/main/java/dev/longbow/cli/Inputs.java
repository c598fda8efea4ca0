package dev.longbow.cli;

import dev.longbow.arrow.TableFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The paths that a command is to read: files, folders and globs, or standard input alone. */
record Inputs(List<Path> paths) {
  static final String DESCRIPTION =
      "Parquet or Arrow files, folders or globs, or - for standard input.";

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

  /** For people to read. */
  String name() {
    if (isStandard()) {
      return "standard input";
    }
    return paths.getFirst() + (paths.size() > 1 ? " and " + (paths.size() - 1) + " more" : "");
  }
}
