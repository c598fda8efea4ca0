"""Writes the tables to files, each beside a JSON file with its size and its columns' checksums."""

import json
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tables
from pyarrow import feather

FEATHER_ROWS = 65_536
FOLDER, FOLDER_FILES = "folder", 1000
# As writers make them that do not limit a page's rows.
LARGE_PAGES = "large-pages"
DISTINCT_BYTES = 256 << 20
Task = Callable[[], object]
Parts = Callable[[int, int], pa.RecordBatch]


def together(tasks: Iterable[Task]) -> None:
    with ThreadPoolExecutor(32) as threads:
        list(threads.map(lambda task: task(), tasks))


def make_parts(make: Parts, parts: int, rows: int) -> list[pa.RecordBatch]:
    with ThreadPoolExecutor() as threads:
        return list(threads.map(make, range(parts), [rows] * parts))


def checksum(column: pa.Array, crc: int = 0) -> int:
    """Over the buffers as a file holds them, with ones for an absent bitmap."""
    if pa.types.is_dictionary(column.type):
        return checksum(column.dictionary, checksum(column.indices))
    bits, values, *letters = column.buffers()
    first, rows = column.offset, len(column)
    valid = bits.slice(first // 8, rows // 8) if column.null_count else b"\xff" * (rows // 8)
    crc = zlib.crc32(valid, crc)
    if not letters:
        width = column.type.byte_width
        return zlib.crc32(values.slice(first * width, rows * width), crc)
    kind = "i8" if column.type == pa.large_string() else "i4"
    offsets = np.frombuffer(values, kind, first + rows + 1)[first:]
    start, end = int(offsets[0]), int(offsets[-1])
    return zlib.crc32(letters[0].slice(start, end - start), zlib.crc32(offsets - offsets[0], crc))


def checksums(batch: pa.RecordBatch) -> list[int]:
    return [checksum(column) for column in batch.columns]


def running_sums(column: pa.ChunkedArray) -> list[int]:
    """Checksums that do not depend on where batches end, as the JVM's `ColumnSums` makes them."""

    def crc(pieces: Iterable[Any]) -> int:
        return reduce(lambda so_far, piece: zlib.crc32(piece, so_far), pieces, 0)

    def raw(values: pa.Array) -> pa.Buffer:
        width = values.type.byte_width
        return values.buffers()[1].slice(values.offset * width, len(values) * width)

    def letters(text: pa.Array) -> pa.Buffer:
        _, offsets, data = text.buffers()
        start, end = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]]
        return data.slice(int(start), int(end - start))

    def numbers(of: pa.ChunkedArray) -> int:
        return crc(map(raw, of.chunks))

    validity = numbers(column.is_valid().cast(pa.uint8()))
    if pa.types.is_struct(column.type):
        return [validity, 0, 0, *(each for part in column.flatten() for each in running_sums(part))]
    if pa.types.is_list(column.type):
        lengths = numbers(pc.list_value_length(column).fill_null(0))
        return [validity, lengths, 0, *running_sums(pc.list_flatten(column))]
    if pa.types.is_string(column.type):
        lengths = numbers(pc.binary_length(column).fill_null(0))
        return [validity, lengths, crc(map(letters, column.chunks))]
    return [validity, 0, numbers(column.drop_null())]


def writes_parquet() -> bool:
    """Some builds of pyarrow leave it out."""
    try:
        import_module("pyarrow.parquet")
    except ImportError:
        return False
    return True


def expected(path: Path | str) -> Any:
    return json.loads(Path(f"{path}.json").read_text())


def describe(paths: Iterable[Path], **description: object) -> None:
    """The last step of writing, so a file that has a description is whole."""
    for path in paths:
        Path(f"{path}.json").write_text(json.dumps(description))


def write_stream(path: Path, batches: list[pa.RecordBatch]) -> None:
    """The one Arrow format that cuDF reads too."""
    with pa.ipc.new_stream(str(path), batches[0].schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _write_summed_stream(path: Path, make: Parts, parts: int, rows: int) -> None:
    batches = make_parts(make, parts, rows)
    table = pa.Table.from_batches(batches)
    with ThreadPoolExecutor() as threads:
        written = threads.submit(write_stream, path, batches)
        sums = list(threads.map(running_sums, table.columns))
    written.result()
    describe([path], rows=len(table), bytes=table.nbytes, sums=sums)


def _write_random(path: Path, size: int) -> None:
    np.random.default_rng(1).integers(0, 1 << 63, size // 8, dtype=np.int64).tofile(path)
    describe([path], bytes=size)


def _write_feather(
    paths: dict[str, Path], make: Parts, parts: int, rows: int, batch_rows: int | None
) -> None:
    table = pa.Table.from_batches(make_parts(make, parts, rows))
    with ThreadPoolExecutor() as threads:
        write = partial(feather.write_feather, table, chunksize=batch_rows)
        writes = [threads.submit(write, path, compression=codec) for codec, path in paths.items()]
        cycle = list(threads.map(checksums, table.to_batches(batch_rows or FEATHER_ROWS)))
    for each in writes:
        each.result()
    describe(paths.values(), batches=len(cycle), bytes=table.nbytes, cycle=cycle)


def _write_parquet(paths: dict[str, Path], make: Parts, parts: int, rows: int, pieces: int) -> None:
    from pyarrow.parquet import write_table

    table = pa.Table.from_batches(make_parts(make, parts, rows))
    sums: dict[int, list[int]] = {}

    def add_sums(index: int) -> None:
        sums[index] = running_sums(table.column(index))

    tasks: list[Task] = []
    for kind, path in paths.items():
        if kind == FOLDER:
            path.mkdir(exist_ok=True)
            for n, (start, end) in enumerate(
                pairwise(np.arange(pieces + 1) * len(table) // pieces)
            ):
                tasks.append(partial(write_table, table[start:end], path / f"part-{n:05}.parquet"))
        elif kind == LARGE_PAGES:
            tasks.insert(0, partial(write_table, table, path, max_rows_per_page=len(table)))
        else:
            tasks.insert(0, partial(write_table, table, path, compression=kind))
    together([*tasks, *(partial(add_sums, index) for index in range(table.num_columns))])
    in_order = [sums[index] for index in sorted(sums)]
    describe(paths.values(), rows=len(table), bytes=table.nbytes, sums=in_order)


def _write_integers(path: Path, columns: int, rows: int, batches: int, codec: str | None) -> None:
    """Cycles through a few distinct batches."""
    distinct = max(1, min(64, batches, DISTINCT_BYTES // (columns * rows * 8)))
    least_bits = 12 if codec == "zstd" else 8  # Either codec then compresses 2 to 4 times.
    cycle = [tables.integers(part, rows, columns, least_bits) for part in range(distinct)]
    options = pa.ipc.IpcWriteOptions(compression=codec)
    with (
        pa.OSFile(str(path), "wb") as file,
        pa.output_stream(file, buffer_size=4 << 20) as out,
        pa.ipc.new_file(out, cycle[0].schema, options=options) as writer,
    ):
        for number in range(batches):
            writer.write_batch(cycle[number % distinct])
    sums = list(map(checksums, cycle))
    describe([path], batches=batches, bytes=cycle[0].nbytes * batches, cycle=sums)


class Files:
    """Names files at once, and collects the tasks that write those which the folder lacks."""

    def __init__(self, folder: Path, shrink: int) -> None:
        self.folder, self.shrink = folder, shrink
        self.tasks: dict[Path, Task] = {}

    def order(self, path: Path, task: Task) -> Path:
        if not Path(f"{path}.json").exists():
            self.tasks[path] = task
        return path

    def random_bytes(self, size: int) -> Path:
        size //= self.shrink
        path = self.folder / f"{size}.bytes"
        return self.order(path, partial(_write_random, path, size))

    def feather(
        self, make: Parts, parts: int, rows: int, *codecs: str, batch_rows: int | None = None
    ) -> dict[str, Path]:
        """A table of `parts` times `rows` rows, in a file for each codec."""
        rows //= self.shrink
        name = f"{make.__name__}-{parts * rows}"
        paths = {codec: self.folder / f"{name}-{codec}.feather" for codec in codecs}
        self.order(paths[codecs[-1]], partial(_write_feather, paths, make, parts, rows, batch_rows))
        return paths

    def stream(self, make: Parts, parts: int, rows: int) -> Path:
        """An Arrow stream of `parts` batches of `rows` rows."""
        rows //= self.shrink
        path = self.folder / f"{make.__name__}-{parts * rows}.arrows"
        return self.order(path, partial(_write_summed_stream, path, make, parts, rows))

    def parquet(self, make: Parts, parts: int, rows: int, *kinds: str) -> dict[str, Path]:
        """A table of `parts` times `rows` rows, for each codec, `LARGE_PAGES` or `FOLDER`."""
        rows //= self.shrink
        name, pieces = f"{make.__name__}-{parts * rows}", max(3, FOLDER_FILES // self.shrink)
        paths = {kind: self.folder / f"{name}-{kind}.parquet" for kind in kinds}
        self.order(paths[kinds[-1]], partial(_write_parquet, paths, make, parts, rows, pieces))
        return paths

    def integers(self, columns: int, rows: int, size: int = 0, codec: str | None = None) -> Path:
        """One batch, or as many as hold `size` bytes of values."""
        rows = max(8, rows // self.shrink)
        batches = max(1, size // self.shrink // (columns * rows * 8))
        path = self.folder / f"integers-{batches}x{columns}x{rows}-{codec or 'uncompressed'}.arrow"
        return self.order(path, partial(_write_integers, path, columns, rows, batches, codec))
