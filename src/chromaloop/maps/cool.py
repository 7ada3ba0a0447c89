"""Reading `.cool` and `.mcool` files.

They are read with h5py, because importing the cooler package would take as long as calling a chromosome.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

import h5py
import numpy as np
from zlib_ng import zlib_ng

from chromaloop.errors import ChromaloopError
from chromaloop.maps.base import NO_PIXELS, ContactMap, Pixels, join_pixels, range_of, unreadable
from chromaloop.maps.cool_groups import TABLES, find_coolers, measure_bins
from chromaloop.maps.hdf5 import Column, open_hdf5
from chromaloop.maps.totals import Totals, sample_evenly

PIXELS_PER_READ = 1_000_000
PIXELS_PER_RUN, MOST_RUNS = 32_768, 256
TRIANGLE_CHECK_PIXELS = 100_000
_READ_ERRORS = (OSError, KeyError, ValueError, IndexError, TypeError, RuntimeError, zlib_ng.error)


class CoolMap(ContactMap):
    format = "cooler"

    def __init__(self, path: str, group: str = "") -> None:
        self.path = path
        with reading(self.path), ExitStack() as on_failure:
            file = on_failure.enter_context(open_hdf5(path))
            groups = find_coolers(file, group, path)
            self._coolers = {size: _Cooler(each, size) for size, each in groups.items()}
            first = groups[min(groups)]
            names = first["chroms/name"].asstr("utf-8")[:].tolist()
            self.chromsizes = dict(zip(names, first["chroms/length"][:].tolist(), strict=True))
            assembly = first.attrs.get("genome-assembly", first.attrs.get("assembly"))
            on_failure.pop_all()
        self.assembly = assembly if isinstance(assembly, str) and assembly != "unknown" else None
        self.resolutions = tuple(sorted(self._coolers))

    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        with reading(self.path):
            cooler = self._coolers[resolution]
            origin, end = cooler.bin_ranges[chrom]
            bin_numbers = cooler.bin_numbers(chrom, self.bins(chrom, resolution))
            if bin_numbers is not None:
                first, last = np.searchsorted(bin_numbers, [first, last]).tolist()
                end = origin + len(bin_numbers)
            offsets = cooler.row_offsets[origin + first : min(origin + last, end) + 1]
            parts = [cooler.read(offsets[a : b + 1], first + a, origin, end, width) for a, b in _batches(offsets)]
        pixels = parts[0] if len(parts) == 1 else join_pixels([NO_PIXELS, *parts])
        if bin_numbers is None:
            return pixels
        rows, columns = bin_numbers[pixels.rows], bin_numbers[pixels.columns]
        near = columns - rows < width
        return Pixels(rows[near], columns[near], pixels.values[near])

    def weight_names(self, resolution: int) -> list[str]:
        with reading(self.path):
            return self._coolers[resolution].weight_names

    def weights(self, chrom: str, resolution: int, name: str) -> np.ndarray:
        with reading(self.path):
            cooler = self._coolers[resolution]
            stored = cooler.weights(name)[slice(*cooler.bin_ranges[chrom])]
            bin_numbers = cooler.bin_numbers(chrom, self.bins(chrom, resolution))
        if bin_numbers is None:
            return stored
        weights = super().weights(chrom, resolution, name)
        weights[bin_numbers] = stored[: len(bin_numbers)]
        return weights

    def occupied(self, chrom: str, resolution: int) -> range:
        with reading(self.path):
            cooler = self._coolers[resolution]
            origin, end = cooler.bin_ranges[chrom]
            rows = np.flatnonzero(np.diff(cooler.row_offsets[origin : end + 1]))
            bin_numbers = cooler.bin_numbers(chrom, self.bins(chrom, resolution))
        if bin_numbers is not None:
            rows = bin_numbers[rows[rows < len(bin_numbers)]]
        return range_of(rows)

    def totals(self) -> Totals:
        with reading(self.path):
            return self._coolers[self.resolutions[-1]].totals()

    def files(self) -> list[str]:
        with reading(self.path):
            return sorted({name for cooler in self._coolers.values() for name in cooler.files()})


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn the errors of a damaged cooler into a message for the user."""
    try:
        yield
    except _READ_ERRORS as error:  # type: ignore[misc]
        raise unreadable(path, error) from error


class _Cooler:
    """The tables of one resolution. The caches need no lock: two threads that fill one compute the same value."""

    def __init__(self, group: h5py.Group, size: int) -> None:
        self._group, self._size = group, size
        self._weights: dict[str, np.ndarray] = {}

    def files(self) -> set[str]:
        return {column.file.filename for table in TABLES for column in self._group[table].values()}

    @cached_property
    def bin_ranges(self) -> dict[str, tuple[int, int]]:
        edges = self._group["indexes/chrom_offset"][:].tolist()
        names = self._group["chroms/name"].asstr("utf-8")[:]
        return {name: (edges[index], edges[index + 1]) for index, name in enumerate(names)}

    def bin_numbers(self, chrom: str, bins: int) -> np.ndarray | None:
        """For each of the chromosome's rows in the table of bins, its bin number counted from the chromosome's start.

        The result is None in the usual case, where the table lists all of the chromosome's `bins`. A cooler that was
        made for one locus may list only the bins of that locus.
        """
        origin, end = self.bin_ranges[chrom]
        if end - origin == bins:
            return None
        bin_numbers = self._regular_starts[origin:end] // self._size
        return bin_numbers[bin_numbers < bins]

    @cached_property
    def _regular_starts(self) -> np.ndarray:
        if measure_bins(self._group, self._group.file.filename) % self._size:
            raise ValueError("the bins contradict the stated bin size")
        return self._group["bins/start"][:].astype(np.int64)

    @cached_property
    def row_offsets(self) -> np.ndarray:
        offsets = self._group["indexes/bin1_offset"][:].astype(np.int64)
        if len(offsets) != len(self._group["bins/start"]) + 1 or offsets[-1] > len(self._group["pixels/bin2_id"]):
            raise ValueError("the index does not match the tables")
        return offsets

    @cached_property
    def weight_names(self) -> list[str]:
        return [name for name, column in self._group["bins"].items() if column.dtype.kind == "f"]

    def weights(self, name: str) -> np.ndarray:
        if name not in self._weights:
            self._weights[name] = self._group["bins"][name][:].astype(np.float64)
        return self._weights[name]

    @cached_property
    def _columns(self) -> tuple[Column, Column]:
        pixels = self._group["pixels"]
        if "count" not in pixels:
            raise ChromaloopError(f"{pixels.file.filename} has no `count` column; give the map of raw counts")
        if self._group.attrs.get("storage-mode") == "square":
            above = (
                pixels["bin2_id"][:TRIANGLE_CHECK_PIXELS].astype(np.int64) - pixels["bin1_id"][:TRIANGLE_CHECK_PIXELS]
            )
            if len(above) and above.min() < 0 and above.max() <= 0:
                raise ChromaloopError(
                    f"{pixels.file.filename} holds only the lower triangle; pass it through `cooler dump` and "
                    "`cooler load`, which stores the upper one"
                )
        return Column(pixels["bin2_id"]), Column(pixels["count"])

    def read(self, offsets: np.ndarray, first: int, origin: int, end: int, width: int) -> Pixels:
        """The cis pixels within `width` bins of the diagonal, in consecutive rows that start at `first`.

        `offsets` are the rows' positions in the table of pixels. In the cooler's numbering, which runs through the
        whole genome, the chromosome's bins go from `origin` up to `end`.
        """
        bin2, values = (column.read(int(offsets[0]), int(offsets[-1])) for column in self._columns)
        rows = np.repeat(np.arange(first, first + len(offsets) - 1, dtype=np.int32), np.diff(offsets))
        columns = (bin2 - bin2.dtype.type(origin)).astype(np.int32, copy=False)
        # Negative distances become huge when read as unsigned, so one comparison also drops the lower triangle.
        keep = ((columns - rows).view(np.uint32) < width) & (columns < end - origin)
        return Pixels(rows[keep], columns[keep], values[keep])

    def totals(self) -> Totals:
        """From runs of pixels all along the table. Only the upper triangle counts."""
        edges, stored = self._group["indexes/chrom_offset"][:], int(self.row_offsets[-1])
        starts = np.arange(0, stored, PIXELS_PER_RUN)
        lengths, parts = np.diff(starts, append=stored), []
        for index, weight in sample_evenly(lengths, MOST_RUNS):
            start, stop = int(starts[index]), int(starts[index] + lengths[index])
            bin1 = np.searchsorted(self.row_offsets, np.arange(start, stop), "right") - 1
            bin2, values = (column.read(start, stop) for column in self._columns)
            cis = bin2 < edges[np.searchsorted(edges, bin1, "right")]
            parts.append(Totals.of(values * (bin2 >= bin1), cis, weight))
        upper_only = self._group.attrs.get("storage-mode") != "square"
        return Totals.added(parts)._replace(stated=float(self._group.attrs.get("sum", 0)) * upper_only)


def _batches(offsets: np.ndarray) -> Iterator[tuple[int, int]]:
    """Split the rows into runs of about PIXELS_PER_READ pixels. This limits the memory that trans pixels take."""
    start = 0
    while start < len(offsets) - 1:
        stop = max(int(np.searchsorted(offsets, offsets[start] + PIXELS_PER_READ, "right")) - 1, start + 1)
        yield start, stop
        start = stop
