package dev.longbow.internal.spi;

import java.io.IOException;
import java.util.ServiceLoader;

/**
 * A module's trial run of code that needs no GPU. Loading and linking that code takes about as long
 * as the driver's start, during which a program can only wait. A module offers it as a service.
 */
public interface WarmUp {
  /** Blocks, and leaves nothing open. It touches none of the user's files. */
  void run() throws IOException;

  /** Runs those of all modules in the background, if there is a core to spare. */
  static void startAll() {
    if (Runtime.getRuntime().availableProcessors() > 1) {
      Background.execute(WarmUp::runAll);
    }
  }

  private static void runAll() {
    try {
      for (WarmUp each : ServiceLoader.load(WarmUp.class, WarmUp.class.getClassLoader())) {
        each.run();
      }
    } catch (IOException | RuntimeException | Error e) {
      // The program may need none of that code. If it does, it meets the failure itself.
      System.getLogger("dev.longbow").log(System.Logger.Level.DEBUG, "a warm-up failed", e);
    }
  }
}
