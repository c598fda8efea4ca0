package dev.longbow.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The launcher script in a mock checkout, with a java and an mvn that say how they were called. */
@Tag("build-machine")
class LauncherTest {
  private static final FileTime LONG_AGO = FileTime.from(Instant.EPOCH);

  @TempDir Path folder;
  private Path checkout;
  private Path source;

  @BeforeEach
  void makeCheckout() throws IOException {
    checkout = folder.resolve("my checkout");
    script(checkout.resolve("longbow"), Files.readString(Path.of("../longbow")));
    script(checkout.resolve("scripts/jvm.sh"), Files.readString(Path.of("../scripts/jvm.sh")));
    source = script(checkout.resolve("longbow-sim/src/main/A.java"), "");
    Files.setLastModifiedTime(source, LONG_AGO);
    Files.setLastModifiedTime(source.getParent(), LONG_AGO);
    script(folder.resolve("jdk/release"), "JAVA_VERSION=\"25.0.1\"\n");
    script(folder.resolve("jdk/bin/java"), "#!/bin/sh\nprintf '%s\\n' \"$@\"\nexit 3\n");
    script(
        folder.resolve("bin/mvn"),
        """
        #!/bin/sh
        echo built | tee -a builds
        [ ! -e broken ] || { echo '[ERROR] cannot find symbol'; exit 1; }
        mkdir -p longbow-cli/target top/lib
        tar -czf longbow-cli/target/longbow-1-bin.tar.gz top
        """);
  }

  @Test
  void passesArgumentsAndStatusThroughAndPrintsNothingItself() throws Exception {
    Outcome outcome = launch("load", "two words", "*", "");
    assertThat(outcome.out())
        .startsWith("--enable-native")
        .endsWith("Main\nload\ntwo words\n*\n\n");
    assertThat(outcome.err()).isEmpty();
    assertThat(outcome.status()).isEqualTo(3);
  }

  @Test
  void onlyALoadGetsFewerWorkQueuesAndOnlyIfTheUserChoseNone() throws Exception {
    script(folder.resolve("jdk/bin/java"), "#!/bin/sh\necho \"[$CUDA_DEVICE_MAX_CONNECTIONS]\"\n");
    String launches =
        """
        unset CUDA_DEVICE_MAX_CONNECTIONS
        ./longbow load; ./longbow share; CUDA_DEVICE_MAX_CONNECTIONS=8 ./longbow load
        """;
    assertThat(run("sh", "-c", launches).out().lines()).containsExactly("[2]", "[]", "[8]");
  }

  @Test
  void buildsAgainOnlyAfterASourceChangesOrGoes() throws Exception {
    launch();
    launch();
    assertThat(builds()).hasSize(1);
    for (Path changed : List.of(source, source.getParent())) {
      Files.setLastModifiedTime(changed, FileTime.from(Instant.now().plusSeconds(60)));
      launch();
      Files.setLastModifiedTime(changed, LONG_AGO);
      launch();
    }
    assertThat(builds()).hasSize(3);
  }

  @Test
  void showsWhyABuildFailedAndTriesAgainNextTime() throws Exception {
    Path broken = Files.createFile(checkout.resolve("broken"));
    Outcome failed = launch();
    assertThat(failed.status()).isEqualTo(1);
    assertThat(failed.err()).contains("cannot find symbol", "the build failed");
    Files.delete(broken);
    assertThat(launch().status()).isEqualTo(3);
  }

  @Test
  void fillsClosedStandardDescriptorsSoThatUsingThemStillFails() throws Exception {
    script(
        folder.resolve("jdk/bin/java"),
        """
        #!/bin/sh
        for n in 0 1 2; do [ -e /dev/fd/$n ] || exit 4; done
        ! cat && ! /bin/echo && ! /bin/echo >&2 || exit 5
        """);
    for (boolean archive : List.of(false, true)) {
      if (archive) {
        Files.createDirectory(checkout.resolve("lib"));
      }
      assertThat(run("sh", "-c", "./longbow <&- >&- 2>&-").status()).isZero();
    }
  }

  private List<String> builds() throws IOException {
    return Files.readAllLines(checkout.resolve("builds"));
  }

  private Outcome launch(String... arguments) throws Exception {
    return run(checkout.resolve("longbow").toString(), arguments);
  }

  private Outcome run(String program, String... arguments) throws Exception {
    var launcher = new ProcessBuilder(program).directory(checkout.toFile());
    launcher.command().addAll(List.of(arguments));
    launcher.environment().put("JAVA_HOME", folder.resolve("jdk").toString());
    launcher.environment().put("PATH", folder.resolve("bin") + ":" + System.getenv("PATH"));
    return Outcome.of(launcher.start());
  }

  private static Path script(Path file, String text) throws IOException {
    Files.createDirectories(file.getParent());
    assertThat(Files.writeString(file, text).toFile().setExecutable(true)).isTrue();
    return file;
  }
}
