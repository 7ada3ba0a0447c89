"""Forms of contacts that we do not read, each refused with the command that converts it."""

import gzip
import re
import shlex
import zlib
from collections.abc import Container
from pathlib import Path

from chromaloop.errors import ChromaloopError

FEWEST_DENSE_COLUMNS = 20
MOST_LABEL_COLUMNS = 4
_HEAD_BYTES = 65_536
_NUMBER = re.compile(rb"[-+.\d][-+.\de]*|nan?", re.IGNORECASE)


def other_hdf5(path: str, groups: Container[str]) -> ChromaloopError:
    """The error for an HDF5 file that holds no cooler; its top-level `groups` tell which tool can convert it."""
    file = shlex.quote(path)
    if "matrix" in groups and "intervals" in groups:
        command = f"hicConvertFormat -m {file} --inputFormat h5 --outputFormat cool -o map.cool"
        return ChromaloopError(f"{path} is HiCExplorer's matrix; convert it with `{command}`")
    if "meta_information" in groups and "edges" in groups:
        command = f"fanc to-cooler --uncorrected --no-multi {file} map.cool"
        return ChromaloopError(f"{path} is FAN-C's format, not Juicer's .hic; convert it with `{command}`")
    return ChromaloopError(f"{path} is an HDF5 file with no cooler in it; convert it to .cool")


def refuse_other_text(path: str, gzipped: bool) -> None:
    """Raise if the file holds read pairs or a dense matrix."""
    try:
        with gzip.open(path) if gzipped else Path(path).open("rb") as file:
            head = file.read(_HEAD_BYTES)
            name = path.lower().removesuffix(".gz")
            if head.startswith(b"## pairs format") or name.endswith((".pairs", ".pairsam")):
                raise _pairs(path, "-c1 2 -p1 3 -c2 4 -p2 5")
            if name.endswith("validpairs"):
                raise _pairs(path, "-c1 2 -p1 3 -c2 5 -p2 6")
            lines = head.rstrip().splitlines()[-2:]
            separator = b"," if b"," in b"".join(lines) else None
            if all(len(line.split(separator)) < FEWEST_DENSE_COLUMNS for line in lines):
                return
            file.seek(0)
            above, rows, last = 0, 0, b""
            for line in file:
                if not rows and not _is_row(line, separator):
                    above += 1
                elif line.strip():
                    rows, last = rows + 1, line
                    if rows > len(line):
                        return
    except (OSError, EOFError, zlib.error):
        return  # The reader of text maps names the damage.
    labels = len(last.split(separator)) - rows
    if rows and 0 <= labels <= MOST_LABEL_COLUMNS:
        raise _dense(path, gzipped, above, labels, separator)


def _is_row(line: bytes, separator: bytes | None) -> bool:
    """False for a comment, and for a header, which ends in a name or starts with an empty corner."""
    cells = line.split(separator)
    return bool(cells and not line.startswith((b"#", b",", b"\t")) and _NUMBER.fullmatch(cells[-1].strip()))


def _pairs(path: str, columns: str) -> ChromaloopError:
    return ChromaloopError(
        f"{path} holds read pairs, not a map; bin them with "
        f"`cooler cload pairs {columns} genome.chrom.sizes:5000 {shlex.quote(path)} map.cool`"
    )


def _dense(path: str, gzipped: bool, above: int, labels: int, separator: bytes | None) -> ChromaloopError:
    """The matrix starts below `above` lines and after `labels` columns."""
    program = (
        f"NR > {above} {{for (j = {labels + 1}; j <= NF; j++) if ($j + 0 != 0) "
        f'printf "%.0f %.0f %.9g\\n", (NR - {above + 1}) * bin, (j - {labels + 1}) * bin, $j}}'
    )
    source = f"{'gunzip -c' if gzipped else 'cat'} {shlex.quote(path)}"
    return ChromaloopError(
        f"{path} is a dense matrix; with your bin size and chromosome for 10000 and chr1, convert it with "
        f"`{source} | awk {'-F, ' if separator else ''}-v bin=10000 '{program}' > chr1.txt`"
    )
