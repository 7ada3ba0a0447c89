"""Reading an `.scool` file, which holds a cooler for each single cell, as the sum of its cells.

Opening a cell costs more than reading one chromosome of it. So each cell is read once and whole, and the sum of the
contacts near the diagonal stays in memory.
"""

import copy
import logging
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import h5py
import numpy as np
from scipy.sparse import csr_array

from chromaloop.errors import ChromaloopError
from chromaloop.maps.base import NO_PIXELS, ContactMap, Pixels, join_pixels, range_of
from chromaloop.maps.cell_table import chosen_cells
from chromaloop.maps.cool import CoolMap, reading
from chromaloop.maps.hdf5 import member, open_hdf5
from chromaloop.maps.totals import Totals

log = logging.getLogger(__name__)

KEPT_BP = 5_000_000
"""Contacts up to this far apart are kept, which is enough for the default search at any bin size. A request for more
makes the cells be read again."""
PIXELS_PER_SUM = 10_000_000

_summing = threading.Lock()


class _Sum(NamedTuple):
    """`bands` has a sparse (bins, width) array for each chromosome, whose [i, d] is the sum for bins i and i + d."""

    bands: dict[str, csr_array]
    width: int
    totals: Totals


class PooledCells(ContactMap):
    """The sum of all the cells in `file`, or of the group that `part` describes, as in `chosen_cells`."""

    def __init__(self, file: str, part: str = "") -> None:
        self._file, self.path = file, f"{file}::{part}" if part else file
        with reading(file), open_hdf5(file) as opened:
            every = list(opened["cells"])
        if not every:
            raise ChromaloopError(f"{file} holds no cells")
        names = chosen_cells(file, part, every) if part else every
        self.cells = tuple(names)
        first = CoolMap(file, f"cells/{names[0]}")
        self.chromsizes, self.assembly, self.resolutions = first.chromsizes, first.assembly, first.resolutions
        self.format = f".scool, the sum of {len(names):,} of its {len(every):,} cells"
        self._sum: _Sum | None = None
        log.info("%s: the sum of %s of %s cells", self.path, f"{len(names):,}", f"{len(every):,}")

    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        band = self._summed(min(width, self.bins(chrom, resolution))).bands[chrom]
        edges = band.indptr[first : last + 1]
        rows = np.repeat(np.arange(first, first + len(edges) - 1), np.diff(edges))
        span = slice(*edges[[0, -1]]) if len(edges) else slice(0)
        return Pixels(rows, rows + band.indices[span], band.data[span]).where(band.indices[span] < width)

    def occupied(self, chrom: str, resolution: int) -> range:
        return range_of(np.flatnonzero(np.diff(self._summed().bands[chrom].indptr)))

    def totals(self) -> Totals:
        return self._summed().totals

    def files(self) -> list[str]:
        with reading(self._file), open_hdf5(self._file) as opened:
            cells = opened["cells"]
            return sorted({h5py.h5f.get_name(member(cells, name, self._file).id).decode() for name in self.cells})

    def only(self, chromosomes: Iterable[str], span: int) -> "PooledCells":
        """A copy that holds the sum on these chromosomes alone, out to `span` bp. It is small enough to send."""
        part, whole = copy.copy(self), self._summed(span // self.resolutions[0])
        part._sum = whole._replace(bands={chrom: whole.bands[chrom] for chrom in chromosomes})
        return part

    def _summed(self, width: int = 0) -> _Sum:
        with _summing:
            if self._sum is None or self._sum.width < width:
                # Doubling keeps the number of readings small, whatever the order of the requests.
                least = 2 * self._sum.width if self._sum else -(-KEPT_BP // self.resolutions[0])
                with reading(self._file), open_hdf5(self._file) as opened:
                    self._sum = self._add_up(opened, max(width, least))
            return self._sum

    def _add_up(self, file: h5py.File, width: int) -> _Sum:
        [size] = self.resolutions
        edges = np.cumsum([0, *(self.bins(chrom, size) for chrom in self.chromsizes)])
        # All cells share one table of bins, which for a locus may leave out most of a chromosome's bins.
        first = file["cells"][self.cells[0]]
        chrom_of = np.repeat(np.arange(len(self.chromsizes), dtype=np.int32), np.diff(first["indexes/chrom_offset"]))
        position = (edges[chrom_of] + first["bins/start"][:] // size).astype(np.int32)
        cells, total = file["cells"], csr_array((edges[-1], width), dtype=np.float32)
        counted = []
        for bin1, bin2, values in _in_batches(_read_cell(cells, name) for name in self.cells):
            rows, cis = position[bin1], chrom_of[bin1] == chrom_of[bin2]
            offsets = position[bin2] - rows
            near = cis & (offsets >= 0) & (offsets < width)
            total += csr_array((values[near], (rows[near], offsets[near])), total.shape)
            counted.append(Totals.of(values * (offsets >= 0), cis))
        bands = {chrom: total[edges[k] : edges[k + 1]] for k, chrom in enumerate(self.chromsizes)}
        return _Sum(bands, width, Totals.added(counted))


def _read_cell(cells: h5py.Group, name: str) -> Pixels:
    """All of a cell's pixels, with bins numbered through the whole genome.

    This uses h5py's low-level interface, because the usual one would take longer than a small cell's contacts do.
    """
    columns = []
    for column, dtype in (("bin1_id", np.int32), ("bin2_id", np.int32), ("count", np.float32)):
        dataset = h5py.h5d.open(cells.id, f"{name}/pixels/{column}".encode())
        columns.append(np.empty(dataset.shape, dtype))
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, columns[-1])
    return Pixels(*columns)


def _in_batches(cells: Iterable[Pixels]) -> Iterator[Pixels]:
    """Join the cells' pixels into batches of about PIXELS_PER_SUM."""
    waiting, count = [NO_PIXELS], 0
    for cell in cells:
        waiting.append(cell)
        if (count := count + len(cell.rows)) >= PIXELS_PER_SUM:
            yield join_pixels(waiting)
            waiting, count = [NO_PIXELS], 0
    yield join_pixels(waiting)
