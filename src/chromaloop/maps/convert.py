"""Forms of contacts that are not read. Each is refused with the name of a tool that converts it."""

import re
import shlex
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Container
from itertools import count
from os.path import lexists

from chromaloop.errors import ChromaloopError
from chromaloop.io.text import open_input
from chromaloop.maps.base import not_a_map

FEWEST_DENSE_COLUMNS = 20
MOST_LABEL_COLUMNS = 4
_SAMPLE_LINES = 10
_SAMPLE_LINE_BYTES = 16_000_000
_VALUE = re.compile(rb"[-+]?\.?\d[-+.\de]*|nan?|", re.IGNORECASE)


def other_hdf5(path: str, groups: Container[str]) -> ChromaloopError:
    """The error for an HDF5 file that holds no cooler. Its top-level `groups` tell which tool can convert it."""
    file = shlex.quote(path)
    if "matrix" in groups and "intervals" in groups:
        command = f"hicConvertFormat -m {file} --inputFormat h5 --outputFormat cool -o {_unused_name()}"
        return ChromaloopError(f"{path} is HiCExplorer's matrix; convert it with `{command}`")
    if "meta_information" in groups and "edges" in groups:
        command = f"fanc to-cooler --uncorrected --no-multi {file} {_unused_name()}"
        return ChromaloopError(f"{path} is FAN-C's format, not Juicer's .hic; convert it with `{command}`")
    return ChromaloopError(f"{path} is an HDF5 file with no cooler in it; convert it to .cool")


def refuse_other_forms(path: str) -> None:
    """Raise an error if the file is not text, or holds read pairs or a dense matrix."""
    with open_input(path) as file:
        lines = [file.readline(_SAMPLE_LINE_BYTES) for _ in range(_SAMPLE_LINES)]
    # UTF-16 has zero bytes too, but it is left to the reader of tables, which says how to save it.
    if any(b"\0" in line[:512] for line in lines) and not lines[0].startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise not_a_map(path, "it is a binary file of another kind")
    name = path.lower().removesuffix(".gz")
    if lines[0].startswith(b"## pairs format") or name.endswith((".pairs", ".pairsam")):
        raise _pairs(path, "-c1 2 -p1 3 -c2 4 -p2 5")
    if name.endswith("validpairs"):
        raise _pairs(path, "-c1 2 -p1 3 -c2 5 -p2 6")
    if _is_dense_row(lines[-1]):
        raise ChromaloopError(
            f"{path} looks like a dense matrix, which records no bin size; "
            "convert it to .cool with the cooler package, whose `cooler.create.ArrayLoader` takes such a matrix"
        )


def _is_dense_row(line: bytes) -> bool:
    cells = re.split(rb"[\t,;]| +", line.rstrip(b"\r\n"), maxsplit=1_000)[:1_000]
    values = cells[MOST_LABEL_COLUMNS:]
    return len(cells) >= FEWEST_DENSE_COLUMNS and all(_VALUE.fullmatch(cell) for cell in values)


def _pairs(path: str, columns: str) -> ChromaloopError:
    return ChromaloopError(
        f"{path} holds read pairs, not a map; bin them with "
        f"`cooler cload pairs {columns} genome.chrom.sizes:5000 {shlex.quote(path)} {_unused_name()}`"
    )


def _unused_name() -> str:
    """A name for the converted map that no file in the current folder has, since converters overwrite unasked."""
    names = (f"map{number if number > 1 else ''}.cool" for number in count(1))
    return next(name for name in names if not lexists(name))
