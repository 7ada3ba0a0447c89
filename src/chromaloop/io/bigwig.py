"""Signal from bigWig files."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from chromaloop.errors import ChromaloopError
from chromaloop.genome import chromosome_key, shared_names
from chromaloop.io.output import StrPath

_BIGWIG_MAGIC = (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")


@dataclass(frozen=True)
class BigWig:
    """A bigWig file. `names` maps the caller's name for each shared chromosome to the file's name for it."""

    path: Path
    names: Mapping[str, str]
    chromsizes: Mapping[str, int]

    def means(self, chrom: str, starts: np.ndarray, ends: np.ndarray, bins: int = 1) -> np.ndarray:
        """Mean signal in `bins` equal parts of each interval, shape (n, bins).

        Bases without a value count as 0. Parts off the chromosome, and chromosomes that the file lacks, are NaN.
        """
        means = np.full((len(starts), bins), np.nan)
        if chrom in self.names:
            with _opened(self.path) as file:
                for row, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
                    means[row] = _binned(file, self.names[chrom], self.chromsizes[chrom], start, end, bins)
        return means


def open_bigwig(source: StrPath, chromosomes: Collection[str] | None, other: str, drop_out_of_bounds: bool) -> BigWig:
    with _opened(Path(source)) as file:
        sizes = dict(file.chroms())
    names = shared_names(sizes, sizes if chromosomes is None else chromosomes, str(source), other)
    if isinstance(chromosomes, Mapping) and not drop_out_of_bounds:
        for own, name in names.items():
            if sizes[own] > chromosomes[name] and chromosome_key(name) != "m":
                raise ChromaloopError(
                    f"{own} is {sizes[own]:,} bp in {source} but {chromosomes[name]:,} bp in {other}; the two are "
                    "probably of different assemblies. If they are not, add `drop_out_of_bounds=True`"
                )
    return BigWig(Path(source), {new: own for own, new in names.items()}, {names[own]: sizes[own] for own in names})


def is_bigwig(path: StrPath) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(4) in _BIGWIG_MAGIC


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if not find_spec("pybigtools"):
        raise ChromaloopError(
            f"{path} is a bigWig, and its reader has no wheel for Python 3.14 or newer; "
            "run `pip install pybigtools`, which needs Rust, or use Python 3.11 to 3.13"
        )
    import pybigtools

    # The library is given an open file, because it would trust a path's suffix and take some paths for URLs.
    with path.open("rb") as file:
        try:
            yield pybigtools.open(file)
        except BaseException as error:
            # The library reports some damage as a Rust panic, which is not an Exception.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            raise ChromaloopError(f"{path} is a damaged or incomplete bigWig; copy or download it again") from error


def _binned(file: Any, chrom: str, size: int, start: int, end: int, bins: int) -> np.ndarray:
    means = file.values(chrom, start, end, bins=bins, exact=True, uncovered=0, fillna=None)
    # The library gives NaN for a whole bin if it crosses the chromosome's end, or if the file stores a NaN in it.
    edges = np.linspace(start, end, bins + 1).astype(int).clip(0, size)
    for place in np.flatnonzero(np.isnan(means) & (np.diff(edges) > 0)):
        means[place] = file.values(chrom, edges[place], edges[place + 1], fillna=0).mean()
    return means
