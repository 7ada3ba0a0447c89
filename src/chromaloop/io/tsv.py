"""Writing tab-separated text. Without pandas, whose import takes as long as calling 50 Mb of a deep map."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from chromaloop.io.output import StrPath, check_suffix, format_suffix, whole_file

ROWS_AT_A_TIME = 50_000

_FORMULA = re.compile(r"^(?![-+]$|[-+]?[\d.]+(?:[eE][-+]?\d+)?$)(?='*\s*[-=+@])")
_GUARD = re.compile(r"^'(?='*\s*[-=+@])")
_BREAKS = re.compile(r"[\t\r\n]+")


def as_text(cell: str) -> str:
    """On one line, and with a `'` in front if a spreadsheet would run it as a formula."""
    return _FORMULA.sub("'", _BREAKS.sub(" ", cell))


def from_text(cell: str) -> str:
    """Without the `'` that `as_text` puts in front."""
    return _GUARD.sub("", cell)


@contextmanager
def text_file(path: StrPath) -> Iterator[io.TextIOWrapper]:
    """UTF-8 that appears whole or not at all; gzipped if the name ends in `.gz`."""
    check_suffix(path)
    with whole_file(path) as draft, ExitStack() as stack:
        sink: io.BufferedWriter | gzip.GzipFile = stack.enter_context(draft.open("wb"))
        if Path(path).suffix.lower() == ".gz":
            sink = stack.enter_context(gzip.GzipFile("", "wb", 6, sink, mtime=0))
        yield stack.enter_context(io.TextIOWrapper(sink, "utf-8", newline=""))


def write_columns(chunks: Iterable[Mapping[str, np.ndarray]], path: StrPath, missing: str = "NA") -> None:
    """Write a table, given as runs of rows, as TSV or, by the name, CSV and gzip. NaN and None become `missing`."""
    with text_file(path) as file:
        writer = csv.writer(file, delimiter="," if format_suffix(path) == ".csv" else "\t", lineterminator="\n")
        for number, columns in enumerate(chunks):
            if number == 0:
                writer.writerow(map(as_text, columns))
            for first in range(0, max(map(len, columns.values()), default=0), ROWS_AT_A_TIME):
                cells = (_cells(values[first : first + ROWS_AT_A_TIME], missing) for values in columns.values())
                writer.writerows(zip(*cells, strict=True))


def write_bedpe(columns: Mapping[str, np.ndarray], path: StrPath) -> None:
    """Write loops under one `#` header line, with `.` for a missing value."""
    write_columns([{"#chrom1" if name == "chrom1" else name: values for name, values in columns.items()}], path, ".")


def _cells(values: np.ndarray, missing: str) -> list:
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), missing, values.astype(str)).tolist()
    if values.dtype.kind in "iub":
        return values.tolist()
    return [missing if cell is None else as_text(str(cell)) for cell in values]
