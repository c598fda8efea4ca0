"""Starts the processes that measure, one at a time, and gathers their rows."""

import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from builds import Build
from files import expected
from report import CUDF, FEW_CORES, OURS, Results, on_cores

Row = dict[str, Any]
MAIN = "dev.longbow.bench.Main"
CUDF_MAIN = "dev.longbow.bench.CudfMain"
# The launcher sets this for `longbow load`, to speed up the driver's start. Its peers get it too.
QUEUES = "CUDA_DEVICE_MAX_CONNECTIONS"
LIKE_THE_COMMAND = ("env", f"{QUEUES}={os.environ.get(QUEUES) or 2}")


@dataclass(frozen=True)
class Job:
    """A table to measure, as the JVM's `Job` and the peers take it."""

    work: str
    path: Path
    validate: bool = False
    threads: int = 0


def as_json(jobs: list[Job]) -> str:
    return json.dumps([vars(job) for job in jobs], default=str)


class Contest:
    def __init__(self, device: str, builds: list[Build], millis: int, peers: bool) -> None:
        self.device, self.builds, self.millis = device, builds, millis
        self.real = device != "sim"
        self.peers = peers and self.real
        self.cudf = shlex.split(os.environ.get("LONGBOW_CUDF", "")) if peers and self.real else []
        self.cores = sorted(os.sched_getaffinity(0))
        self.machine: dict[str, Any] = {"cores": len(self.cores)}
        self.rows: dict[tuple[str, str], Row] = {}
        self.failures: list[str] = []

    def java(self, build: Build, group: str, *arguments: object) -> None:
        self._java(build, group, [MAIN, self.device, group, *arguments])

    def load_files(
        self, build: Build, jobs: list[Job], few: bool = False, group: str = "files"
    ) -> None:
        # Without a limit, the JVM lets garbage grow with the machine's memory.
        main = ["-Xmx512m", MAIN, self.device, group, as_json(jobs)]
        self._java(build, " + ".join(job.work for job in jobs), main, few)

    def _java(self, build: Build, name: str, main: Sequence[object], few: bool = False) -> None:
        command = [*build.java(), f"-Dbench.millis={self.millis}", *main]
        for row in self._run(f"{build.who}, {name}", command, few):
            if "machine" in row:
                self.machine.update(row["machine"])
            else:
                self._add({**row, "who": build.who} if row["who"] == OURS else row, few)

    def peer(
        self, group: str, *arguments: object, few: bool = False, env: Sequence[str] = ()
    ) -> None:
        if self.peers:
            script = Path(__file__).with_name("peers.py")
            command = [*env, sys.executable, script, self.device, self.millis, group, *arguments]
            for row in self._run(group, command, few):
                self._add(row, few)

    def _cudf(self, group: str, argument: object, few: bool) -> list[object]:
        """Its files are read by as many threads as there are cores, in place of four."""
        path, *options = self.cudf
        threads = f"KVIKIO_NTHREADS={FEW_CORES if few else len(self.cores)}"
        java = [*self.builds[0].java(path), *options, f"-Dbench.millis={self.millis}"]
        return ["env", threads, *java, CUDF_MAIN, self.device, group, argument]

    def load_with_cudf(self, jobs: list[Job], few: bool, group: str = "cudf") -> None:
        if self.cudf:
            for row in self._run(CUDF, self._cudf(group, as_json(jobs), few), few):
                self._add(row, few)

    def load_program(self, work: str, path: Path, few: bool) -> None:
        """One start of a plain Java program that loads a whole table."""
        ours: list[object] = [*self.builds[0].java(), MAIN, self.device, "parquet-once", path]
        self._load_once(OURS, work, ours, path, few)

    def load_cudf_programs(self, work: str, path: Path, few: bool, env: Sequence[str] = ()) -> None:
        """The same with cuDF: in its fastest mode, and without the pools of that."""
        for name, group in (
            ((work, "cudf-once"), (f"bare {work}", "cudf-bare")) if self.cudf else ()
        ):
            self._load_once(CUDF, name, [*env, *self._cudf(group, path, few)], path, few)

    def load_command(self, build: Build, work: str, path: Path, few: bool = False) -> None:
        """One start of `longbow load`."""
        command: list[object] = [build.launcher, "load", path, "--json", "--device", self.device]
        self._load_once(build.who, work, command, path, few)

    def _load_once(self, who: str, work: str, command: list[object], path: Path, few: bool) -> None:
        """Times a process by its own timer and from outside."""
        name, table = f"{who}, {work}", expected(path)
        unit = "batches" if "batches" in table else "rows"
        started = time.perf_counter()
        for loaded in self._run(name, command, few):
            times = {"seconds": [loaded["seconds"]], "process": [time.perf_counter() - started]}
            if loaded[unit] == table[unit]:
                self._add({"work": work, "who": who, "bytes": table["bytes"], **times}, few)
            else:
                self.fail(name, f"it loaded {loaded[unit]} of {table[unit]} {unit}")

    def _run(self, name: str, command: list[object], few: bool) -> list[Row]:
        """A process that fails gives no rows, since its bytes may be unchecked."""
        cores = ["taskset", "-c", ",".join(map(str, self.cores[:FEW_CORES]))] if few else []
        name, started = on_cores(name, few), time.perf_counter()
        try:
            done = subprocess.run(
                [*cores, *map(str, command)],
                capture_output=True,
                text=True,
                timeout=240 if self.real else 600,
            )
        except subprocess.TimeoutExpired:
            self.fail(name, "it took too long")
            return []
        if done.returncode:
            self.fail(name, f"exit status {done.returncode}: {done.stderr[:3000]}")
            return []
        print(f"  {name}: {time.perf_counter() - started:.1f} s", file=sys.stderr)
        return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]

    def fail(self, name: str, problem: str) -> None:
        self.failures.append(f"{name}: {problem}")
        print(self.failures[-1], file=sys.stderr)

    def _add(self, row: Row, few: bool) -> None:
        """Work that is measured again adds its times to the earlier ones."""
        row["work"] = on_cores(row["work"], few)
        known = self.rows.setdefault((row["work"], row["who"]), row)
        if known is not row:
            for times in row.keys() & {"seconds", "process"}:
                known[times] += row[times]

    def results(self) -> Results:
        rows = [dict(row) for row in self.rows.values()]
        for row in rows:
            seconds = row.pop("seconds")
            low, middle, high = statistics.quantiles(seconds * 2, method="inclusive")
            row.update(median=middle, quartiles=[low, high], repetitions=len(seconds))
            if "process" in row:
                row["process"] = statistics.median(row["process"])
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return {
            "millis": self.millis,
            "simulated": not self.real,
            "machine": {**self.machine, "processor": next(iter(processor), "unknown")},
            "rows": rows,
            "failures": self.failures,
        }
