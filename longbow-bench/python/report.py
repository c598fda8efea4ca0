"""Turns a run's JSON into Markdown tables and a chart."""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

Results = dict[str, Any]
OURS, OTHER = "Longbow", "other build"
CUDF = "cuDF Java"
PEERS = ("Arrow C++", CUDF, "JCuda", "PyTorch", "CuPy")
FEW_CORES = 4
CODECS = {"uncompressed": "uncompressed", "lz4": "LZ4", "snappy": "Snappy", "zstd": "ZSTD"}
RESHAPE_ROWS = (1 << 16, 1 << 20, 1 << 24)
KEPT_PERCENT = (1, 50, 90)
PARTS = 16
# Columns and rows.
MATRIX_SHAPES = ((4, 1 << 25), (32, 1 << 22), (512, 1 << 18))
# How many batches make up 1 GiB.
SPILLED_BATCHES = (4, 64, 512)


def on_cores(work: str, few: bool) -> str:
    return f"{work}, {FEW_CORES} cores" if few else work


@dataclass(frozen=True)
class Line:
    """A row of a table."""

    title: str
    work: str
    peer_work: str | None = None


def by_codec(title: str, work: str) -> list[Line]:
    return [
        Line(on_cores(f"{title}, {name}", few), on_cores(f"{work} {codec}", few))
        for few in (False, True)
        for codec, name in CODECS.items()
    ]


EVERYDAY = [
    *by_codec("Everyday table", "everyday"),
    Line("Everyday table, uncompressed, validated", "everyday validated"),
]
COMMANDS = by_codec("Everyday table", "command")
PARQUET = [
    *by_codec("Everyday table as Parquet", "parquet"),
    Line("Everyday table as 1,000 Parquet files, Snappy", "parquet folder"),
    Line("The same, 4 cores", on_cores("parquet folder", True)),
    Line("Everyday table in pages of 1 MB, Snappy", "parquet large pages"),
    Line("Nested table as Parquet, Snappy", "parquet nested"),
]
PROCESSES = [
    *by_codec("A Java program", "program parquet"),
    *by_codec("`longbow load`", "command parquet"),
]
BARE_PROCESSES = [replace(line, peer_work=f"bare {line.work}") for line in PROCESSES]
INTO_CUDF = [Line("Everyday table as an Arrow stream, in batches of 1 Mi rows", "into cudf")]
FILES = [
    *by_codec("Long text and categoricals", "text"),
    *by_codec("Everyday table in batches of 1 Mi rows", "large batches"),
    *by_codec("Everyday table of 256 Ki rows", "small file"),
    Line("Integers in 64 MiB batches", "file"),
    Line("Integers in 64 MiB batches, one thread", "one thread", peer_work="file"),
    Line("Integers in 64 MiB batches, LZ4", "lz4"),
    Line("Integers in 64 MiB batches, ZSTD", "zstd"),
    Line("Integers as one batch", "one batch"),
    Line("Integers in 64 KiB batches", "small batches"),
]
COPIES = [
    Line("Pinned, up", "pinned up"),
    Line("Pinned, down", "pinned down"),
    Line("Native memory, up", "native up"),
    Line("Heap memory, up", "heap up", peer_work="native up"),
    Line("Native memory, down", "native down"),
    Line("Heap memory, down", "heap down", peer_work="native down"),
    *(
        Line(f"Batch of {columns} x {rows:,}, {way}", f"batch {columns}x{rows} {way}")
        for columns, rows in [(16, 4194304), (16, 65536), (1000, 1024)]
        for way in ("up", "down")
    ),
]
RESHAPING = [
    Line(f"{rows:,} rows, {title}", f"reshape {rows} {work}")
    for rows in RESHAPE_ROWS
    for title, work in [
        ("take, which the peer does not check", "take"),
        ("take, which it checks too", "checked take"),
        *((f"filter that keeps {kept}%", f"filter {kept}%") for kept in KEPT_PERCENT),
        (f"concatenate {PARTS} parts", "concatenate"),
    ]
]
MATRICES = [
    Line(f"{title}, {way}-major", f"matrix {work} by {way}s", peer_work=f"matrix {work} copy")
    for title, work in [
        *((f"Everyday table, {rows:,} rows", f"orders {rows}") for rows in RESHAPE_ROWS),
        *((f"{rows:,} x {columns}", f"{columns}x{rows}") for columns, rows in MATRIX_SHAPES),
    ]
    for way in ("row", "column")
]
SPILLING = [
    Line(f"Batches of {1024 // count} MiB, {title}", f"spill {count} {way}")
    for count in SPILLED_BATCHES
    for title, way in [("to pinned memory", "down"), ("back", "up")]
]
DURATIONS = [
    Line("Allocate and free 1 MiB", "allocate"),
    Line("The same, in 32 sizes by turns", "allocate, varied sizes"),
    Line("Copy 4 KiB and wait", "small copy"),
    Line("`longbow load` of a tiny file, whole process", "start"),
]


def find(results: Results, work: str, who: str = OURS) -> Any:
    return next((row for row in results["rows"] if (row["work"], row["who"]) == (work, who)), None)


@dataclass(frozen=True)
class Entry:
    """A line's measurements. All but `ours` may be None."""

    title: str
    ours: Any
    other: Any
    peer: Any
    link: Any


def entries(results: Results, lines: list[Line]) -> list[Entry]:
    found = []
    for line in lines:
        if ours := find(results, line.work):
            rows = [find(results, line.peer_work or line.work, who) for who in (*PEERS, "driver")]
            peer = min(
                filter(None, rows),
                key=lambda row: row["median"] / row.get("bytes", 1),
                default=None,
            )
            link = find(results, "down" if line.work.endswith("down") else "up", "link")
            found.append(Entry(line.title, ours, find(results, line.work, OTHER), peer, link))
    return found


def rate(row: Any, seconds: float | None = None) -> float:
    return float(row["bytes"] / (seconds or row["median"]) / 1e9)


def spread(row: Any) -> str:
    short, long = row["quartiles"]
    return f"{rate(row):.1f} ({rate(row, long):.1f} to {rate(row, short):.1f})"


def whole(row: Any) -> float:
    """Seconds; for a command, those of its process."""
    return float(row.get("process", row["median"]))


def duration(row: Any) -> str:
    return f"{whole(row):.2f} s" if whole(row) > 0.01 else f"{whole(row) * 1e9:.0f} ns"


def milliseconds(row: Any) -> str:
    short, long = row["quartiles"]
    return f"{row['median'] * 1e3:.3f} ({short * 1e3:.3f} to {long * 1e3:.3f})"


def first_run(row: Any) -> str:
    """Only a process's first work has one."""
    return f"{rate(row, row['first']):.1f}" if "first" in row else ""


# A cell is empty where what it needs was not measured.
Columns = dict[str, Callable[[Entry], str | None]]
RATE: Columns = {
    "GB/s (quartiles)": lambda e: spread(e.ours),
    "Of the link": lambda e: e.link and f"{rate(e.ours) / rate(e.link):.2f}",
    "Fastest peer, GB/s": lambda e: e.peer and f"{e.peer['who']}, {rate(e.peer):.2f}",
    "Times the peer": lambda e: e.peer and f"{rate(e.ours) / rate(e.peer):.1f}",
}
CPU: Columns = {"CPU s": lambda e: f"{e.ours['cpuSeconds']:.2g}"}
DEVICE: Columns = {"Peak GPU MiB": lambda e: f"{e.ours['peakDeviceBytes'] >> 20}"}
FIRST: Columns = {"First run, GB/s": lambda e: first_run(e.ours)}
HOST: Columns = {"Peak host MiB": lambda e: f"{e.ours['peakHostBytes'] >> 20}"}
PROCESS: Columns = {"Whole process": lambda e: duration(e.ours)}
PEER_PROCESS: Columns = {
    "The peer's": lambda e: e.peer and f"{e.peer['who']}, {duration(e.peer)}",
    "Share of its time": lambda e: e.peer and f"{whole(e.ours) / whole(e.peer):.2f}",
}
AGAINST: Columns = {
    "Other build, GB/s": lambda e: e.other and spread(e.other),
    "Times as fast": lambda e: e.other and f"{rate(e.ours) / rate(e.other):.2f}",
}
TIME: Columns = {
    "Longbow": lambda e: duration(e.ours),
    "Beside": lambda e: e.peer and f"{e.peer['who']}, {duration(e.peer)}",
    "Other build": lambda e: e.other and duration(e.other),
    "Times as fast": lambda e: e.other and f"{whole(e.other) / whole(e.ours):.2f}",
}
RACE: Columns = {
    "ms (quartiles)": lambda e: milliseconds(e.ours),
    f"{CUDF}, ms": lambda e: e.peer and milliseconds(e.peer),
    "Times as fast": lambda e: e.peer and f"{whole(e.peer) / whole(e.ours):.2f}",
}
OF_COPY: Columns = {
    "GB/s (quartiles)": lambda e: spread(e.ours),
    "The device's copy, GB/s": lambda e: e.peer and f"{rate(e.peer):.1f}",
    "Of the copy": lambda e: e.peer and f"{rate(e.ours) / rate(e.peer):.2f}",
}
TABLES = [
    ("In a warm process", EVERYDAY, RATE | FIRST | CPU | DEVICE | HOST | AGAINST),
    ("As one `longbow load`", COMMANDS, RATE | PROCESS | AGAINST),
    ("Parquet, all kept", PARQUET, RATE | FIRST | CPU | DEVICE | HOST),
    ("Parquet, as one process", PROCESSES, PROCESS | PEER_PROCESS),
    ("The same, beside cuDF without its pools", BARE_PROCESSES, PROCESS | PEER_PROCESS),
    ("Into cuDF tables, all kept", INTO_CUDF, RATE | FIRST | CPU),
    ("Reshaping the everyday table", RESHAPING, RACE),
    ("Columns to a float32 matrix", MATRICES, OF_COPY),
    ("Other files", FILES, RATE | CPU | DEVICE | AGAINST),
    ("Memory and batches", COPIES, RATE | CPU | AGAINST),
    ("Spilling", SPILLING, RATE),
    ("Short operations", DURATIONS, TIME),
]


def table(heading: str, rows: list[Entry], columns: Columns) -> str:
    """Leaves out the columns that are empty."""
    cells = [[name, "---", *(cell(row) or "" for row in rows)] for name, cell in columns.items()]
    titles = [heading, "---", *(row.title for row in rows)]
    lines = zip(titles, *(column for column in cells if any(column[2:])), strict=True)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def tables(results: Results) -> str:
    parts = ["These times are the simulator's, and mean nothing."] if results["simulated"] else []
    if link := [row for row in results["rows"] if row["who"] == "link"]:
        rates = ", ".join(f"{rate(row):.1f} GB/s {row['work']}" for row in link)
        parts.append(f"The link: {rates}.")
    for heading, lines, columns in TABLES:
        if rows := entries(results, lines):
            parts.append(table(heading, rows, columns))
    if idle := find(results, "idle"):
        parts.append(f"A second of idleness takes {idle['cpuSeconds']:.2f} CPU seconds.")
    if busy := [f"{row['work']} ({row['who']})" for row in results["rows"] if row.get("compiling")]:
        parts.append(f"The JIT compiler was still at work during: {'; '.join(busy)}.")
    return "\n\n".join(parts)


def chart(results: Results) -> str:
    """Longbow's bar above the fastest peer's, and a tick at the link, which decoding can pass."""
    rows = [
        row
        for row in entries(results, EVERYDAY + PARQUET + FILES + COPIES)
        if row.peer and row.link
    ]
    left, pitch, top = 280, 34, 40
    height = top + pitch * len(rows) + 6
    scale = 480 / max((rate(each) for row in rows for each in (row.ours, row.link)), default=1)
    gpu = results["machine"]["gpu"]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="820" height="{height}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="10" y="22" font-size="14">GB/s on an {escape(gpu)}:'
        ' <tspan fill="#1565c0">Longbow</tspan>, <tspan fill="#777">the fastest peer</tspan>'
        ' and <tspan fill="#c62828">the link</tspan></text>',
    ]
    for number, row in enumerate(rows):
        y, link = top + number * pitch, left + rate(row.link) * scale
        parts.append(f'<text x="{left - 8}" y="{y + 17}" text-anchor="end">{row.title}</text>')
        for bar, at, colour in ((row.ours, y, "#1565c0"), (row.peer, y + 14, "#777")):
            width = rate(bar) * scale
            label = f"{rate(bar):.1f}" + (f" {bar['who']}" if bar is row.peer else "")
            x = max(left + width, link if left + width > link - 35 else 0) + 6
            parts.append(
                f'<rect x="{left}" y="{at}" width="{width:.1f}" height="12" fill="{colour}"/>'
                f'<text x="{x:.0f}" y="{at + 10}" fill="{colour}">{label}</text>'
            )
        parts.append(f'<path d="M{link:.0f} {y}v26" stroke="#c62828" stroke-width="2"/>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path, nargs="?", help="where to write the chart, as SVG")
    parser.add_argument("--alone", action="store_true", help="leave out the other build")
    options = parser.parse_args()
    results = json.loads(options.results.read_text())
    if options.alone:
        results["rows"] = [row for row in results["rows"] if row["who"] != OTHER]
    print(tables(results))
    if options.chart:
        options.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
