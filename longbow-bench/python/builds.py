"""The builds of Longbow that are measured: this one, and another made from a folder of jars."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from report import OTHER, OURS

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Build:
    who: str
    launcher: Path
    lib: Path
    jvm: list[str]
    # The benchmark's own classes, and the libraries that only it needs.
    tools: list[Path]

    def java(self, *more_path: str) -> list[str]:
        path = ":".join(map(str, [self.lib / "*", *self.tools, *more_path]))
        return [*self.jvm, "-cp", path, f"-Dbench.other={self.who == OTHER}"]

    def share_jdk_classes(self) -> None:
        """Gives a bundle's runtime the class archive that JDKs ship; it is too large to carry."""
        runtime = ROOT / "runtime"
        if runtime.is_dir() and not (runtime / "lib/server/classes.jsa").exists():
            subprocess.run([self.jvm[0], "-Xshare:dump"], check=True, stdout=subprocess.DEVNULL)

    def prepare(self) -> None:
        """The launcher's first start writes its cache, and in a checkout builds its jars."""
        subprocess.run([self.launcher, "--version"], check=True, stdout=subprocess.DEVNULL)


def _with_jdk(script: str) -> str:
    script = f'. scripts/jvm.sh && find_jdk "$PWD" && {script}'
    return subprocess.check_output(["sh", "-c", script], cwd=ROOT, text=True)


def this_build() -> Build:
    """A bundle has everything; a checkout is built first."""
    java, flags = _with_jdk('echo "$jdk/bin/java" && echo "$jvm_flags"').splitlines()
    build = Build(OURS, ROOT / "longbow", ROOT / "lib", [java, *flags.split()], [])
    if build.lib.is_dir():
        jars = sorted((ROOT / "test-lib").glob("*.jar"))
    else:
        build = replace(build, lib=ROOT / "target/launcher/lib")
        build.prepare()
        profiles = "bundle,cudf" if os.environ.get("LONGBOW_CUDF") else "bundle"
        maven = f"mvn -B -q -P{profiles} -Dlongbow.quick -pl longbow-bench -am package"
        _with_jdk(f"use_jdk_for_maven && {maven} >&2")
        target = ROOT / "longbow-bench/target"
        jars = [
            target / "classes",
            *map(Path, (target / "runtime.classpath").read_text().split(":")),
        ]
    # No class of this build may stand in for one that the other build lacks.
    tools = [jar for jar in jars if not re.match(r"longbow-(?!bench|cudf)", jar.name)]
    return replace(build, tools=tools)


def other_build(ours: Build, jars: Path, home: Path) -> Build:
    """Installs the jars in `home`, with this build's Java and third-party libraries.

    The launcher sets the JVM's flags, so the other build keeps its own, if that is in the folder.
    """
    not_ours = shutil.ignore_patterns("longbow-*", "*.aot")
    lib = shutil.copytree(ours.lib, home / "lib", ignore=not_ours)
    for jar in jars.glob("*.jar"):
        shutil.copyfile(jar, lib / jar.name)
    for name in ("scripts", "runtime"):
        (home / name).symlink_to(ROOT / name)
    launcher = next(jars.glob(ours.launcher.name), ours.launcher)
    return replace(ours, who=OTHER, launcher=Path(shutil.copy(launcher, home)), lib=lib)
