"""Writes the inputs of take, filter, concatenate and the matrix, and what has to come of them."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import tables
from files import Files, describe, make_parts, running_sums, write_stream
from report import KEPT_PERCENT, PARTS

LEAST_ROWS = 8 * PARTS
FILLER = -1.0


def _write_orders(path: Path, rows: int) -> None:
    random = np.random.default_rng(rows)
    masks = {f"filter {kept}%": random.random(rows) < kept / 100 for kept in KEPT_PERCENT}
    picks = pa.record_batch({"take": random.integers(0, rows, rows, np.int32), **masks})
    write_stream(Path(f"{path}.picks"), [picks])
    parts = make_parts(tables.orders, PARTS, rows // PARTS)
    write_stream(path, parts)
    table = pa.Table.from_batches(parts)
    with ThreadPoolExecutor() as threads:

        def result(operation: str, name: str, column: int) -> dict[str, object]:
            def sums(values: pa.ChunkedArray) -> list[int]:
                if operation != "concatenate":
                    values = getattr(values, operation)(picks.column(column))
                return running_sums(values)

            made = list(threads.map(sums, table.columns))
            return {"operation": operation, "name": name, "column": column, "sums": made}

        take = result("take", "take", 0)
        results = [
            take,
            take | {"operation": "checked take", "name": "checked take"},
            *(result("filter", name, column) for column, name in enumerate(masks, 1)),
            result("concatenate", "concatenate", 0),
        ]
    describe([path], batches=PARTS, bytes=table.nbytes, results=results)


def _order_numbers(rows: int) -> pa.RecordBatch:
    """The everyday table's columns that a matrix takes."""
    table = pa.Table.from_batches(make_parts(tables.orders, PARTS, rows // PARTS))
    numeric = [
        field.name
        for field in table.schema
        if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
    ]
    return table.select(numeric).combine_chunks().to_batches()[0]


def _write_features(path: Path, make: Callable[[], pa.RecordBatch]) -> None:
    batch = make()
    write_stream(path, [batch])
    matrix = np.stack([np.asarray(each.fill_null(FILLER), np.float32) for each in batch.columns])
    describe(
        [path],
        bytes=batch.nbytes + matrix.nbytes,
        filler=FILLER,
        byRows=zlib.crc32(matrix.T.tobytes()),
        byColumns=zlib.crc32(matrix.tobytes()),
    )


def orders(files: Files, rows: int) -> Path:
    """The everyday table in `PARTS` batches. A file beside it has the indices and the masks."""
    rows = max(LEAST_ROWS, rows // files.shrink)
    path = files.folder / f"reshape-{rows}.arrows"
    return files.order(path, partial(_write_orders, path, rows))


def features(files: Files, columns: int, rows: int) -> Path:
    rows //= files.shrink
    path = files.folder / f"features-{columns}x{rows}.arrows"
    make = partial(tables.features, rows, columns)
    return files.order(path, partial(_write_features, path, make))


def order_features(files: Files, rows: int) -> Path:
    rows = max(LEAST_ROWS, rows // files.shrink)
    path = files.folder / f"order-features-{rows}.arrows"
    return files.order(path, partial(_write_features, path, partial(_order_numbers, rows)))
