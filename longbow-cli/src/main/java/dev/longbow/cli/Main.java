package dev.longbow.cli;

import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Parses the command line, and turns every failure into one line and an exit status. */
@Command(
    name = "longbow",
    description = "Puts Arrow and Parquet data on NVIDIA GPUs.",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    sortOptions = false,
    footer = "%nExit status: 0 done, 1 failed, 2 wrong usage.")
public final class Main {
  private static final int FAILED = 1;
  private static final int WRONG_USAGE = 2;
  private static final List<Class<?>> COMMANDS =
      List.of(
          DevicesCommand.class,
          InspectCommand.class,
          LoadCommand.class,
          ShareCommand.class,
          FetchCommand.class,
          BenchCommand.class);

  static {
    // Spares picocli its search for Groovy, and for types that no option has.
    System.setProperty("picocli.disable.closures", "true");
    System.setProperty("picocli.converters.excludes", "java.sql.*");
  }

  private Main() {}

  /** Runs one command and exits with its status. */
  public static void main(String[] args) {
    Descriptors.noteInherited();
    var out = new PrintWriter(System.out, false, System.out.charset());
    var err = new PrintWriter(System.err, false, System.err.charset());
    EarlyStart.begin(List.of(args));
    int status = run(out, err, args);
    EarlyStart.await();
    System.exit(status);
  }

  static int run(PrintWriter out, PrintWriter err, String... args) {
    var commandLine =
        withCommands(args)
            .setOut(out)
            .setErr(err)
            .registerConverter(Path.class, FileNames::parse)
            .setExpandAtFiles(false)
            .setParameterExceptionHandler((mistake, _) -> refuse(mistake, err))
            .setExecutionExceptionHandler((failure, _, _) -> fail(failure, err));
    int status;
    try {
      status = commandLine.execute(args);
    } catch (OutOfMemoryError | LinkageError failure) {
      status = fail(failure, err);
    }
    if (out.checkError() && status == 0) {
      Text.notify(err, "cannot write to standard output");
      return FAILED;
    }
    err.flush();
    return status;
  }

  /** Only the one that is named, if any is, since picocli takes some time over each. */
  private static CommandLine withCommands(String[] args) {
    List<Class<?>> named =
        COMMANDS.stream()
            .filter(
                type -> args.length > 0 && type.getAnnotation(Command.class).name().equals(args[0]))
            .toList();
    var commandLine = new CommandLine(new Main());
    (named.isEmpty() ? COMMANDS : named).forEach(commandLine::addSubcommand);
    return commandLine;
  }

  private static int refuse(ParameterException mistake, PrintWriter err) {
    Text.notify(err, String.valueOf(mistake.getMessage()));
    UnmatchedArgumentException.printSuggestions(mistake, err);
    err.println("Try '" + mistake.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
    return WRONG_USAGE;
  }

  private static int fail(Throwable failure, PrintWriter err) {
    Text.notify(err, Text.cause(failure));
    if (Boolean.getBoolean("longbow.trace")) {
      failure.printStackTrace(err);
    }
    return FAILED;
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"longbow " + Main.class.getPackage().getImplementationVersion()};
    }
  }
}
