"""Measures Longbow, the link and the peers on the same data, and writes the results as JSON.

Needs numpy and a pyarrow with CUDA and Parquet. Whatever cannot run is named under "failures".
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import report
from builds import other_build, this_build
from contest import Contest
from files import Files, together
from groups import GROUPS, link

# The simulator runs the GPU's decoders at a few MB/s.
REHEARSAL_SHRINK = 4096


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="longbow-bench/run", description=__doc__)
    add = parser.add_argument
    add("--device", default="0", help="a GPU's number, or sim to rehearse on tiny data")
    add("--out", type=Path, default=Path("results.json"))
    add("--only", nargs="+", choices=GROUPS, default=GROUPS, metavar="GROUP", help=" ".join(GROUPS))
    add("--against", type=Path, metavar="FOLDER", help="also measure the build whose jars are here")
    add("--data", type=Path, metavar="FOLDER", help="keep the files here, for the next run")
    add("--millis", type=int, default=500, help="how long to repeat each piece of work")
    add("--no-peers", action="store_true", help="measure Longbow and the link alone")
    options = parser.parse_args()
    if options.against and not any(options.against.glob("longbow-core-*.jar")):
        parser.error(f"{options.against} does not hold Longbow's jars")
    return options


@contextmanager
def stage(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{name}: {time.perf_counter() - started:.1f} s", file=sys.stderr)


def measure(options: argparse.Namespace, scratch: Path) -> Contest:
    """Saves after each group, so that a run that is cut short keeps what it has."""
    builds = [this_build()]
    if options.against:
        builds.append(other_build(builds[0], options.against, scratch / "other"))
    contest = Contest(options.device, builds, options.millis, not options.no_peers)
    files = Files((options.data or scratch).resolve(), 1 if contest.real else REHEARSAL_SHRINK)
    files.folder.mkdir(parents=True, exist_ok=True)
    steps = {"link": link(files)} if contest.real else {}
    steps |= {name: GROUPS[name](files) for name in options.only}
    caches = [build.prepare for build in builds if steps.keys() & {"commands", "parquet"}]
    builds[0].share_jdk_classes()
    with stage("making the files"):
        together([*caches, *files.tasks.values()])
    for name, step in steps.items():
        with stage(name):
            step(contest)
        options.out.write_text(json.dumps(contest.results(), indent=1, sort_keys=True) + "\n")
    return contest


def main() -> None:
    options = parse_options()
    with stage("in all"), tempfile.TemporaryDirectory(prefix="longbow-bench-") as scratch:
        contest = measure(options, Path(scratch))
    rehearsed = f"Rehearsed {len(contest.rows)} rows on the simulator, whose speed means nothing."
    print(report.tables(contest.results()) if contest.real else rehearsed)
    sys.exit("\n".join(f"failed: {each.splitlines()[0]}" for each in contest.failures) or 0)


if __name__ == "__main__":
    main()
