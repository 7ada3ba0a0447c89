"""Opening files that may be compressed, and keeping a spreadsheet from running a cell as a formula."""

import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from isal import isal_zlib
from xopen import xopen

from chromaloop.errors import ChromaloopError
from chromaloop.io.output import StrPath, check_suffix, whole_file

_READ_ERRORS: tuple[Any, ...] = (OSError, EOFError, zlib.error, isal_zlib.error, lzma.LZMAError)
_FORMULA = re.compile(r"^(?![-+]$|[-+]?[\d.]+(?:[eE][-+]?\d+)?$)(?='*\s*[-=+@])")
_ESCAPE = re.compile(r"^'(?='*\s*[-=+@])")
_BREAKS = re.compile(r"[\t\r\n]+")
ESCAPED_SIGNS = "-=+@\t\r\n"
"""`escape_cell` changes a cell only if it holds one of these."""


@contextmanager
def open_input(path: StrPath) -> Iterator[Any]:
    """The file's bytes, decompressed if need be. A failure to read them becomes a `ChromaloopError`."""
    try:
        # xopen trusts a name before the content, so it is given the file without its name.
        with Path(path).open("rb") as file, open(file.fileno(), "rb", closefd=False) as unnamed:
            yield xopen(unnamed, "rb", threads=0)
    except Exception as error:
        # Which package provides ZstdError depends on the versions of Python and xopen.
        if not isinstance(error, _READ_ERRORS) and type(error).__name__ != "ZstdError":
            raise
        if reason := getattr(error, "strerror", None):
            raise ChromaloopError(f"cannot read {path}: {reason}; check the path") from None
        raise ChromaloopError(f"{path} is a damaged or incomplete compressed file; copy or download it again") from None


@contextmanager
def open_output(path: StrPath) -> Iterator[IO[str]]:
    """A UTF-8 file that appears whole or not at all. It is gzipped if its name ends in `.gz`."""
    check_suffix(path)
    compression = "gz" if Path(path).suffix.lower() == ".gz" else None
    with whole_file(path) as draft, xopen(draft, "w", threads=0, newline="", format=compression) as file:
        yield file


def escape_cell(cell: str) -> str:
    """The cell on one line, with a `'` in front if a spreadsheet would run it as a formula."""
    return _FORMULA.sub("'", _BREAKS.sub(" ", cell))


def unescape_cell(cell: str) -> str:
    """The cell without the `'` that `escape_cell` puts in front."""
    return _ESCAPE.sub("", cell)
