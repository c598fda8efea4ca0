package dev.longbow.layering;

import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Reads every module's compiled classes from the checkout, so it must be built after them. */
class LayeringTest {
  private static final Map<String, Set<String>> MAY_USE =
      Map.of(
          "core", Set.of(),
          "sim", Set.of("core"),
          "arrow", Set.of("core"),
          "parquet", Set.of("core", "arrow"),
          "share", Set.of("core", "arrow"),
          "cudf", Set.of("core", "arrow"),
          "spark", Set.of("core", "arrow", "parquet", "sim"),
          "cli", Set.of("core", "arrow", "parquet", "share", "sim"),
          "bench", Set.of("core", "arrow", "parquet", "share", "sim", "cudf", "spark", "cli"));

  /**
   * Each module's packages after {@code dev.longbow}, from the ground up. A package may use those
   * of its own storey and below. One that ends in {@code .*} stands for its subpackages too.
   */
  private static final Map<String, List<String>> STOREYS =
      Map.of(
          "core",
              List.of(
                  "",
                  "internal.spi.* internal.support",
                  "internal.driver",
                  "internal.context",
                  "internal.tracking",
                  "internal.transfer",
                  "internal.memory",
                  "internal.io internal.ipc internal.kernel internal.dlpack",
                  "internal.runtime",
                  "cuda"),
          "sim", List.of("sim.internal.ptx.*", "sim.internal", "sim"),
          "arrow",
              List.of(
                  "arrow.internal.version",
                  "arrow.schema arrow.input",
                  "arrow.internal.array arrow.internal.codec",
                  "arrow.internal.compute arrow.internal.host arrow.internal.fetch",
                  "arrow.internal.scan arrow.internal.spill",
                  "arrow.internal.ipc.*",
                  "arrow.internal.table",
                  "arrow",
                  "arrow.internal.c",
                  "arrow.c arrow.message arrow.tensor arrow.vector"),
          "parquet",
              List.of(
                  "parquet.internal.metadata",
                  "parquet.internal.read",
                  "parquet.internal",
                  "parquet"),
          "share",
              List.of(
                  "share.internal.wire",
                  "share.internal.publish share.internal.subscribe",
                  "share"),
          "cudf", List.of("cudf"),
          "spark", List.of("spark.internal.task", "spark.internal.sql", "spark"),
          "cli", List.of("cli"));

  private static JavaClasses classes;

  @BeforeAll
  static void importClasses() throws IOException {
    try (var modules = Files.newDirectoryStream(Path.of(".."), "longbow-*")) {
      var folders = new ArrayList<Path>();
      modules.forEach(module -> folders.add(module.resolve("target/classes")));
      classes =
          new ClassFileImporter().importPaths(folders.stream().filter(Files::exists).toList());
    }
    // The module for cuDF is built only under its profile.
    assertThat(classes)
        .extracting(LayeringTest::module)
        .containsAll(MAY_USE.keySet().stream().filter(name -> !name.equals("cudf")).toList());
  }

  @Test
  void modulesUseOnlyThoseBelowThem() {
    assertNoDependency((from, to) ->
        isOurs(to)
            && !module(from).equals(module(to))
            && !MAY_USE.get(module(from)).contains(module(to)));
  }

  @Test
  void coreUsesOnlyTheJdk() {
    assertNoDependency((from, to) ->
        module(from).equals("core")
            && !isOurs(to)
            && !to.getPackageName()
                .matches("(java|(javax|com\\.sun)\\.management|jdk\\.jfr|org\\.jspecify)(\\..*)?"));
  }

  @Test
  void theCodeInsideASparkTaskNeedsNoSpark() {
    assertNoDependency((from, to) ->
        from.getPackageName().equals("dev.longbow.spark.internal.task")
            && to.getPackageName().matches("(org\\.apache\\.(spark|hadoop)|scala)(\\..*)?"));
  }

  @Test
  void everyPackageHasAStorey() {
    assertThat(
            classes.stream()
                .filter(type -> STOREYS.containsKey(module(type)) && storey(type) < 0)
                .map(JavaClass::getPackageName)
                .distinct())
        .isEmpty();
  }

  @Test
  void storeysRestOnlyOnThoseBelow() {
    assertNoDependency(
        (from, to) -> isOurs(to) && module(from).equals(module(to)) && storey(to) > storey(from));
  }

  @Test
  void otherModulesSeeOnlyTheSpiOfCoresInsides() {
    assertNoDependency((from, to) -> {
      String visible = module(from).equals("sim") ? "spi|driver|runtime" : "spi";
      return STOREYS.containsKey(module(from))
          && !module(from).equals("core")
          && to.getPackageName().startsWith("dev.longbow.internal.")
          && !to.getPackageName().matches("dev\\.longbow\\.internal\\.(" + visible + ")(\\..*)?");
    });
  }

  @Test
  void packagesFormNoCycles() {
    slices().matching("dev.(**)").should().beFreeOfCycles().check(classes);
  }

  private static void assertNoDependency(BiPredicate<JavaClass, JavaClass> forbidden) {
    assertThat(
            classes.stream()
                .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                .filter(use ->
                    forbidden.test(
                        use.getOriginClass(), use.getTargetClass().getBaseComponentType()))
                .map(Dependency::getDescription))
        .isEmpty();
  }

  private static boolean isOurs(JavaClass type) {
    return type.getName().startsWith("dev.longbow.");
  }

  private static String module(JavaClass type) {
    String first = type.getName().split("\\.", -1)[2];
    return MAY_USE.containsKey(first) ? first : "core";
  }

  /** Negative if it has none. */
  private static int storey(JavaClass type) {
    String name = type.getPackageName().replaceFirst("dev\\.longbow\\.?", "");
    List<String> storeys = STOREYS.getOrDefault(module(type), List.of());
    return IntStream.range(0, storeys.size())
        .filter(level ->
            Arrays.stream(storeys.get(level).split(" ")).anyMatch(each -> covers(each, name)))
        .findFirst()
        .orElse(-1);
  }

  private static boolean covers(String entry, String name) {
    return entry.endsWith(".*")
        ? (name + ".").startsWith(entry.replace("*", ""))
        : entry.equals(name);
  }
}
