"""The interface that every map reader provides, and the errors that the readers share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chromaloop.errors import ChromaloopError
from chromaloop.maps.totals import Totals


class Pixels(NamedTuple):
    """Three arrays of equal length. `rows` and `columns` are bins, counted from the chromosome's start."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    def where(self, keep: np.ndarray) -> "Pixels":
        return Pixels(*(values[keep] for values in self))


class ContactMap(ABC):
    """A map file, opened read-only. Its methods accept only stored resolutions, and any thread may call them."""

    path: str
    format: str
    assembly: str | None = None
    chromsizes: dict[str, int]
    sizes_known: bool = True
    """False if the file records no chromosome lengths. Each chromosome then seems to end at its last contact."""
    resolutions: tuple[int, ...]
    cells: tuple[str, ...] = ()
    """The names of the single cells whose sum this map is."""

    @property
    def bounds(self) -> dict[str, int] | list[str]:
        """The chromosomes to check a table's rows against: with their lengths if known, otherwise only their names."""
        return self.chromsizes if self.sizes_known else list(self.chromsizes)

    @abstractmethod
    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        """Every pixel with first <= row < last and 0 <= column - row < width, in any order.

        A pixel that the file stores in several parts may appear several times. Its value is their sum.
        """

    def weight_names(self, resolution: int) -> list[str]:
        """The names of the balancing vectors that the file stores at this resolution."""
        return []

    def weights(self, chrom: str, resolution: int, name: str) -> np.ndarray:
        """A balancing vector as stored, shape (bins,), with NaN where it is missing. It may multiply or divide."""
        return np.full(self.bins(chrom, resolution), np.nan)

    def occupied(self, chrom: str, resolution: int) -> range:
        """A range of rows that contains all of the chromosome's pixels. It may contain empty rows too."""
        return range(self.bins(chrom, resolution))

    def reach(self, chrom: str, resolution: int) -> np.ndarray | None:
        """(bins,) how many diagonals of each row can hold contacts, if the chromosome is made of several scaffolds."""
        return None

    def totals(self) -> Totals:
        """The contacts in the whole map. A reader that can find those between chromosomes, or sample, replaces this."""
        size, bins = self.resolutions[-1], {chrom: self.bins(chrom, self.resolutions[-1]) for chrom in self.chromsizes}
        return Totals.added(Totals.of(self.pixels(chrom, size, 0, n, n).values, True) for chrom, n in bins.items())

    def files(self) -> list[str]:
        """The HDF5 files that hold the map's tables. There are several if its own file links to others."""
        return []

    def bins(self, chrom: str, resolution: int) -> int:
        return -(-self.chromsizes[chrom] // resolution)


class WrappedMap(ContactMap):
    """Another map, seen with other chromosomes."""

    def __init__(self, inner: ContactMap, chromsizes: dict[str, int]) -> None:
        self._inner, self.chromsizes = inner, chromsizes
        self.path, self.format, self.assembly = inner.path, inner.format, inner.assembly
        self.resolutions, self.sizes_known = inner.resolutions, inner.sizes_known

    def weight_names(self, resolution: int) -> list[str]:
        return self._inner.weight_names(resolution)


NO_PIXELS = Pixels(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))


def join_pixels(parts: Sequence[Pixels]) -> Pixels:
    return Pixels(*map(np.concatenate, zip(*parts, strict=True))) if parts else NO_PIXELS


def range_of(rows: np.ndarray) -> range:
    """The range from the first of these sorted rows to the last."""
    return range(rows[0], rows[-1] + 1) if len(rows) else range(0)


def not_a_map(path: str, reason: str) -> ChromaloopError:
    return ChromaloopError(
        f"{path} is not a contact map: {reason}; give a .cool, .mcool or .hic file, Juicer's dump or HiC-Pro's matrix"
    )


def unreadable(path: str, cause: Exception) -> ChromaloopError:
    """The error for a read that failed. The file is blamed only if the operating system reported no fault."""
    if isinstance(cause, OSError) and cause.errno:
        return ChromaloopError(f"cannot read the map {path}: {os.strerror(cause.errno)}")
    return ChromaloopError(f"{path} is truncated or damaged; copy or download it again")


def grid_size(path: str, starts: np.ndarray, ends: np.ndarray, last: np.ndarray) -> int:
    """The bin size in bp of a table of bins. `last` marks each chromosome's last bin, which may have any width."""
    widths = ends - starts
    inner = widths[~last]
    size = int(inner[0] if len(inner) else widths.max())
    if size < 1 or (inner != size).any():
        raise ChromaloopError(f"{path} has bins of varying width; bin the contacts at one size, such as 10 kb")
    if (starts % size).any():
        raise ChromaloopError(
            f"{path} has bins that do not start at multiples of their width, {size:,} bp; bin the contacts from 0"
        )
    return size
