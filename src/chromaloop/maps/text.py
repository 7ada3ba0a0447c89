"""Maps as three columns of text, and the simplest of them: Juicer's dump of one chromosome."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.tables import numbers, parse_numbers, read_chunks, row_error
from chromaloop.maps.base import ContactMap, Pixels, not_a_map
from chromaloop.maps.memory import MemoryMap

MAX_FILE_BYTES = 20_000_000_000
MAX_PIXELS = 300_000_000
MAX_POSITION = 2**32 - 1
SMALLEST_BIN_SIZE = 50

_CHROMOSOME_NAME = re.compile(r"(?<![a-z])chr(?:\d+[a-z]?|[xyzwm]|mt|[ivx]+)(?![a-z\d])", re.IGNORECASE)
_TRUNCATED_LINE = re.compile(rb"\n\d+[ \t]*\d*[ \t]*\Z")
_CONVERT = "convert it with `cooler load`"


def check_file(path: Path) -> None:
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise ChromaloopError(f"{path} is over {MAX_FILE_BYTES // 10**9} GB, the limit for a map as text; {_CONVERT}")
    with path.open("rb") as file:
        file.seek(max(size - 64, 0))
        if _TRUNCATED_LINE.search(file.read()):
            raise ChromaloopError(f"{path} is truncated in its last line; copy or download it again")


def read_dump(path: str, name: str, fallback_name: str | None) -> ContactMap:
    """Read a whole dump. Its chromosome is `name`, else the one in the file's name, else `fallback_name`."""
    check_file(Path(path))
    parts: list[Pixels] = []
    for table, pixels in read_triples(path):
        if not parts:
            _check_positions(path, pixels)
            name = name or _chromosome_in(Path(path).name) or fallback_name or ""
        if not name:
            raise ChromaloopError(f"a dump does not say which chromosome it holds; name it, as in {path}::chr1")
        if (far := pixels.rows.clip(min=pixels.columns) > MAX_POSITION).any():
            raise row_error(table, far, f"a position is past the limit of {MAX_POSITION:,} bp; {_CONVERT}")
        parts.append(Pixels(pixels.rows.astype(np.uint32), pixels.columns.astype(np.uint32), pixels.values))
        check_count(path, sum(len(part.rows) for part in parts))
    positions = np.unique(np.concatenate([pd.unique(side) for part in parts for side in part[:2]]))
    resolution = _infer_bin_size(path, positions)
    for part in parts:
        for side in part[:2]:
            side //= resolution
    size = (int(positions[-1]) // resolution + 1) * resolution
    # A repeated pixel cannot be summed here, because it may belong to a second chromosome.
    return MemoryMap(path, "Juicer dump", resolution, {name: size}, {name: parts}, sizes_known=False, sum_repeats=False)


def _chromosome_in(file_name: str) -> str | None:
    names = set(_CHROMOSOME_NAME.findall(file_name))
    return names.pop() if len(names) == 1 else None


def _check_positions(path: str, pixels: Pixels) -> None:
    gaps = np.diff(np.unique(np.concatenate(pixels[:2])))
    if len(gaps) and np.median(gaps) < SMALLEST_BIN_SIZE:
        raise ChromaloopError(
            f"{path} holds bin numbers, as HiC-Pro's matrix does, and no bins file is beside it; "
            f"name that file, as in {path}::sample_abs.bed"
        )


def _infer_bin_size(path: str, positions: np.ndarray) -> int:
    """Infer the bin size in bp from sorted, distinct positions, which may be the bins' starts or their midpoints."""
    gaps = np.diff(positions)
    if not len(gaps):
        raise ChromaloopError(f"{path} holds a single bin; dump the whole chromosome")
    size = int(np.gcd.reduce(gaps))
    usual = _commonest(gaps)
    stray = positions[positions % usual != _commonest(positions % usual)]
    if size < SMALLEST_BIN_SIZE or 0 < len(stray) < len(positions) / 20:
        example = f", such as {stray[0]} among bins of {usual:,} bp" if len(stray) else ""
        raise ChromaloopError(f"{path} has positions off a regular grid{example}; dump it with bins in base pairs")
    return size


def _commonest(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def read_triples(path: str) -> Iterator[tuple[pd.DataFrame, Pixels]]:
    """Read the file in chunks, each as a table and as pixels (int64, int64, float32). Missing values become 0."""
    empty = True
    for table in read_chunks(path, numeric=True):
        if table.empty:
            continue
        if table.shape[1] != 3:
            raise not_a_map(path, f"a map as text has 3 columns, and this table has {table.shape[1]}")
        if empty and any(parse_numbers(cells.head(20))[1].all() for _, cells in table.items()):
            raise not_a_map(path, "one of its columns holds no numbers")
        rows, columns = (numbers(table, column, whole=True) for column in table.columns[:2])
        values = np.nan_to_num(numbers(table, table.columns[2], missing=True), nan=0, posinf=0, neginf=0)
        if (bad := (rows < 0) | (columns < 0) | (values < 0) | (values > 1e30)).any():
            raise row_error(table, bad, "a number is negative or absurdly large; give the raw counts")
        empty = False
        yield table, Pixels(rows, columns, values.astype(np.float32))
    if empty:
        raise not_a_map(path, "it has no rows of numbers")


def check_count(path: str, pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise ChromaloopError(f"{path} has over {MAX_PIXELS:,} cis pixels, the limit for a map as text; {_CONVERT}")
