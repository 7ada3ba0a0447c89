"""Writing tab-separated text. Without pandas, whose import takes as long as calling 50 Mb of a deep map."""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from chromaloop.io.output import StrPath, check_suffix, format_suffix, whole_file

_FORMULA = re.compile(r"^(?![-+]$|[-+]?[\d.]+(?:[eE][-+]?\d+)?$)(?='*\s*[-=+@])")
_GUARD = re.compile(r"^'(?='*\s*[-=+@])")
_BREAKS = re.compile(r"[\t\r\n]+")


def as_text(cell: str) -> str:
    """On one line, and with a `'` in front if a spreadsheet would run it as a formula."""
    return _FORMULA.sub("'", _BREAKS.sub(" ", cell))


def from_text(cell: str) -> str:
    """Without the `'` that `as_text` puts in front."""
    return _GUARD.sub("", cell)


def separator_for(path: StrPath) -> str:
    return "," if format_suffix(path) == ".csv" else "\t"


@contextmanager
def text_file(path: StrPath) -> Iterator[io.TextIOWrapper]:
    """UTF-8 that appears whole or not at all; gzipped if the name ends in `.gz`."""
    check_suffix(path)
    with whole_file(path) as draft, ExitStack() as stack:
        sink: io.BufferedWriter | gzip.GzipFile = stack.enter_context(draft.open("wb"))
        if Path(path).suffix.lower() == ".gz":
            sink = stack.enter_context(gzip.GzipFile("", "wb", 6, sink, mtime=0))
        yield stack.enter_context(io.TextIOWrapper(sink, "utf-8", newline=""))


def write_bedpe(columns: Mapping[str, np.ndarray], path: StrPath) -> None:
    """Columns with no missing value, under one `#` header line."""
    cells = (map(as_text, each) if each.dtype.kind in "OU" else each.tolist() for each in columns.values())
    with text_file(path) as file:
        file.write("#" + separator_for(path).join(columns) + "\n")
        csv.writer(file, delimiter=separator_for(path), lineterminator="\n").writerows(zip(*cells, strict=True))
