"""What is measured. Each group orders its files, and returns the step that measures them."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import reshaping
import tables
from contest import LIKE_THE_COMMAND, Contest, Job, as_json
from files import FEATHER_ROWS, FOLDER, LARGE_PAGES, Files, writes_parquet
from report import MATRIX_SHAPES, OURS, RESHAPE_ROWS

MI = 1 << 20
GIB = 1 << 30
STARTS = 3
TINY_STARTS = 9
Step = Callable[[Contest], None]


def _everyday_files(files: Files) -> dict[str, Path]:
    return files.feather(tables.orders, 32, MI, "uncompressed", "lz4", "zstd")


def _load_all(jobs: list[Job], contest: Contest) -> None:
    for build in contest.builds:
        contest.load_files(build, jobs)
    contest.peer("arrow_files", as_json([job for job in jobs if not job.threads]))


def link(files: Files) -> Step:
    raw = files.random_bytes(GIB)
    return lambda contest: contest.java(contest.builds[0], "link", raw)


def everyday(files: Files) -> Step:
    """Each file has a JVM of its own, so that its first run is a process's first."""
    jobs = [Job(f"everyday {codec}", path) for codec, path in _everyday_files(files).items()]
    validated = replace(jobs[0], work="everyday validated", validate=True)

    def measure(contest: Contest) -> None:
        for few in (False, True):
            for job in jobs:
                for build in contest.builds:
                    more = [validated] if job is jobs[0] and build.who == OURS and not few else []
                    contest.load_files(build, [job, *more], few)
            contest.peer("arrow_files", as_json(jobs), few=few)

    return measure


def commands(files: Files) -> Step:
    paths, tiny = _everyday_files(files), files.integers(16, 1024)

    def measure(contest: Contest) -> None:
        for _ in range(STARTS):
            for codec, path in paths.items():
                for build in contest.builds:
                    contest.load_command(build, f"command {codec}", path)
                contest.load_command(contest.builds[0], f"command {codec}", path, few=True)
        # On their own, so that no build always follows a large load's end.
        for _ in range(TINY_STARTS):
            for build in contest.builds:
                contest.load_command(build, "start", tiny)
            contest.peer("driver_start", env=LIKE_THE_COMMAND)

    return measure


def other_tables(files: Files) -> Step:
    kinds = {
        "text": files.feather(tables.reviews, 28, FEATHER_ROWS, "lz4", "zstd"),
        "large batches": files.feather(tables.orders, 8, MI, "lz4", "zstd", batch_rows=MI),
        "small file": files.feather(tables.orders, 1, MI // 4, "lz4"),
    }
    jobs = [Job(f"{kind} {codec}", kinds[kind][codec]) for kind in kinds for codec in kinds[kind]]
    return partial(_load_all, jobs)


def parquet(files: Files) -> Step:
    """Only this build is measured. A JVM takes all the tables, the first of them cold."""
    if not writes_parquet():
        return lambda contest: contest.fail("parquet", "this pyarrow cannot write Parquet")
    paths = files.parquet(tables.orders, 32, MI, "snappy", "zstd", LARGE_PAGES, FOLDER)
    folder = Job("parquet folder", paths[FOLDER])
    nested = Job("parquet nested", files.parquet(tables.baskets, 8, MI, "snappy")["snappy"])
    others = [Job("parquet large pages", paths[LARGE_PAGES]), nested]
    jobs = [Job(f"parquet {codec}", paths[codec]) for codec in ("snappy", "zstd")]

    def measure(contest: Contest) -> None:
        ours = contest.builds[0]
        for few in (False, True):
            contest.load_files(ours, [*jobs, folder] + ([] if few else others), few, "parquet")
            contest.load_with_cudf(jobs if few else [*jobs, *others], few)
        for few, job in product((False, True), jobs):
            program, command = f"program {job.work}", f"command {job.work}"
            for _ in range(1 if few else STARTS):
                contest.load_cudf_programs(program, job.path, few)
                contest.load_program(program, job.path, few)
                contest.load_cudf_programs(command, job.path, few, LIKE_THE_COMMAND)
                contest.load_command(ours, command, job.path, few)

    return measure


def into_cudf(files: Files) -> Step:
    """One JVM reads the stream both ways. Without cuDF there is nothing to measure."""
    if not os.environ.get("LONGBOW_CUDF"):
        return lambda _: None
    jobs = [Job("into cudf", files.stream(tables.orders, 32, MI))]
    return lambda contest: contest.load_with_cudf(jobs, False, "into-cudf")


def reshape(files: Files) -> Step:
    """Only this build is measured, here and for the matrix."""
    jobs = [Job(f"reshape {rows}", reshaping.orders(files, rows)) for rows in RESHAPE_ROWS]

    def measure(contest: Contest) -> None:
        contest.java(contest.builds[0], "reshape", as_json(jobs))
        contest.load_with_cudf(jobs, False, "cudf-reshape")

    return measure


def matrix(files: Files) -> Step:
    jobs = [Job(f"matrix orders {r}", reshaping.order_features(files, r)) for r in RESHAPE_ROWS]
    jobs += [Job(f"matrix {c}x{r}", reshaping.features(files, c, r)) for c, r in MATRIX_SHAPES]
    return lambda contest: contest.java(contest.builds[0], "matrix", as_json(jobs))


def integers(files: Files) -> Step:
    plain = files.integers(16, MI // 2, 2 * GIB)
    jobs = [
        Job("file", plain),
        Job("one batch", files.integers(16, 16 * MI)),
        Job("small batches", files.integers(16, 512, GIB)),
        Job("lz4", files.integers(16, MI // 2, 2 * GIB, "lz4")),
        Job("zstd", files.integers(16, MI // 2, 2 * GIB, "zstd")),
        Job("one thread", plain, threads=1),
    ]
    return partial(_load_all, jobs)


def memory(files: Files) -> Step:
    raw = files.random_bytes(GIB)

    def measure(contest: Contest) -> None:
        for build in contest.builds:
            contest.java(build, "memory", raw)
        if contest.peers:
            contest.java(contest.builds[0], "jcuda", raw)
        for peer in ("arrow_memory", "torch_memory", "cupy_memory"):
            contest.peer(peer, raw)

    return measure


def spill(files: Files) -> Step:
    raw = files.random_bytes(GIB)
    return lambda contest: contest.java(contest.builds[0], "spill", raw)


def batches(files: Files) -> Step:
    shapes = [(16, 4 * MI), (16, 65536), (1000, 1024)]
    jobs = as_json([Job(f"batch {c}x{r}", files.integers(c, r)) for c, r in shapes])

    def measure(contest: Contest) -> None:
        for build in contest.builds:
            contest.java(build, "batches", jobs)
        contest.peer("arrow_batches", jobs)

    return measure


def latency(_: Files) -> Step:
    def measure(contest: Contest) -> None:
        for build in contest.builds:
            contest.java(build, "latency")

    return measure


GROUPS: dict[str, Callable[[Files], Step]] = {
    "everyday": everyday,
    "commands": commands,
    "other-tables": other_tables,
    "parquet": parquet,
    "into-cudf": into_cudf,
    "reshape": reshape,
    "matrix": matrix,
    "integers": integers,
    "memory": memory,
    "spill": spill,
    "batches": batches,
    "latency": latency,
}
