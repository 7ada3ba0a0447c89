"""The one way through a map: a chromosome is cut into pieces, and each piece is read as a band."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd

from chromaloop.contacts.assay import AUTO, is_pull_down
from chromaloop.contacts.band import IGNORED_DIAGONALS, Band
from chromaloop.contacts.load import (
    Contacts,
    band_of,
    check_band_size,
    pooled,
    read_contacts,
    stored_resolution,
)
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region, format_length
from chromaloop.loops.matching import midpoints
from chromaloop.maps import ContactMap
from chromaloop.parallel import Progress, no_progress, without_blas_threads

log = logging.getLogger(__name__)

FEWEST_BINS = 21
NARROWEST_BAND = 160
MARGIN_BINS = 48
"""How far a band reaches past the longest loop, for the windows around it."""
FLANK_BP = 2_000_000
CELLS_PER_PIECE = 50_000_000
CELLS_HELD = 400_000_000
"""How many pixels (1.6 GB) wait in memory between calling and counting. Any more are read a second time."""


class Piece(NamedTuple):
    """One band to read: `region`, out to `width` bins from the diagonal.

    Neighbouring pieces overlap. This one owns the pixels with a row in `rows`, a distance from the diagonal in
    `offsets` and a column below `end`; all three are in bins.
    """

    region: Region
    resolution: int
    width: int
    rows: range
    offsets: range
    end: int

    @property
    def cells(self) -> int:
        return len(self.rows) * self.width

    def owns(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        inside = (rows >= self.rows.start) & (rows < self.rows.stop)
        return inside & (columns < self.end) & (columns - rows < self.offsets.stop)


class LoopsInBand(NamedTuple):
    """A band, the positions in a list of the loops that it holds, and their bins."""

    band: Band
    which: np.ndarray
    rows: np.ndarray
    columns: np.ndarray


def offsets_between(shortest: int, longest: int, resolution: int) -> range:
    """The distances from the diagonal, in bins, that lie within these bp."""
    offsets = range(max(-(-shortest // resolution), IGNORED_DIAGONALS), longest // resolution + 1)
    if not offsets:
        raise ChromaloopError(
            f"no loop can span from {format_length(shortest)} to {format_length(longest)} in bins of "
            f"{format_length(resolution)}; raise `max_distance` or lower `min_distance`"
        )
    return offsets


def pieces_of(maps: Sequence[ContactMap], region: Region, resolution: int, offsets: range) -> list[Piece]:
    """The region with flanks for context, in several pieces if it is long, and none for an empty or tiny scaffold."""
    size, bins = maps[0].chromsizes[region.chrom], maps[0].bins(region.chrom, resolution)
    if bins < FEWEST_BINS or not any(each.occupied(region.chrom, stored_resolution(each, resolution)) for each in maps):
        return []
    first, end, flank = region.start // resolution, -(-region.end // resolution), -(-FLANK_BP // resolution)
    width = max(min(offsets.stop, end - first) + MARGIN_BINS, NARROWEST_BAND)
    if (reach := maps[0].reach(region.chrom, resolution)) is not None:
        width = min(width, int(reach.max()))
    check_band_size(bins, min(width, bins), resolution)
    count = -(-(end - first) // max(CELLS_PER_PIECE // width, width))
    step = -(-(end - first) // count)
    pieces = []
    for start in range(first, end, step):
        rows = range(start, min(start + step, end))
        last = min(rows.stop + offsets.stop, end) + flank
        around = Region(region.chrom, max(start - flank, 0) * resolution, min(last * resolution, size))
        pieces.append(Piece(around, resolution, width, rows, offsets, end))
    return pieces


class UnusableMap(ChromaloopError):
    """An error in one map, whose position among the reader's maps is `sample`. A study goes on without it."""

    sample = 0


@contextmanager
def unusable_if_failing(sample: int) -> Iterator[None]:
    """Turn an error into an UnusableMap that says which sample it concerns."""
    try:
        yield
    except ChromaloopError as error:
        unusable = UnusableMap(str(error))
        unusable.sample = sample
        raise unusable from error


class BandReader:
    """Reads pieces of several maps, alone or pooled. With `hold`, it keeps what it has read as far as memory allows.

    `estimated` collects the paths of the maps that held balanced values, from which counts were estimated.
    """

    def __init__(
        self, maps: Sequence[ContactMap], balance: str, threads: int, hold: bool = False, *, pull_down: bool
    ) -> None:
        self.maps, self.threads, self._balance, self._pull_down = maps, threads, balance, pull_down
        self.estimated: set[str] = set()
        self._room = CELLS_HELD if hold else 0
        self._contacts: dict[tuple[Piece, int], Contacts] = {}
        self._bands: dict[tuple[Piece, tuple[int, ...]], Band] = {}

    def band(self, piece: Piece, samples: Iterable[int] | None = None) -> Band:
        """The piece in the sum of the maps at these positions; by default, of all the maps."""
        samples = tuple(range(len(self.maps)) if samples is None else samples)
        if (band := self._bands.get((piece, samples))) is not None:
            return band
        contacts = pooled(self._read(piece, sample) for sample in samples)
        if any(contacts is self._contacts.get((piece, sample)) for sample in samples):
            contacts = contacts._replace(counts=contacts.counts.copy())
        maps = [self.maps[sample] for sample in samples]
        band = band_of(
            contacts, maps, piece.region.chrom, piece.resolution, self._balance, self.threads, pull_down=self._pull_down
        )
        if self._has_room_for(band.counts):
            self._bands[piece, samples] = band
        return band

    def holds(self, band: Band) -> bool:
        return any(band is each for each in self._bands.values())

    def _read(self, piece: Piece, sample: int) -> Contacts:
        if (contacts := self._contacts.get((piece, sample))) is not None:
            return contacts
        with unusable_if_failing(sample):
            contacts = read_contacts(self.maps[sample], piece.region, piece.resolution, piece.width, self.threads)
        if not contacts.raw:
            self.estimated.add(self.maps[sample].path)
        if self._has_room_for(contacts.counts):
            self._contacts[piece, sample] = contacts
        return contacts

    def _has_room_for(self, counts: np.ndarray) -> bool:
        self._room -= counts.size
        return self._room >= 0


def mention_estimated(paths: Iterable[str]) -> None:
    for path in sorted(set(paths)):
        log.warning("%s holds balanced or scaled values, so its counts are estimated from them", path)


def scan(
    maps: Sequence[ContactMap],
    pieces: Sequence[Piece],
    balance: str,
    threads: int,
    progress: Progress = no_progress,
    assay: str = AUTO,
) -> Iterator[tuple[Piece, Band]]:
    """Each piece with its band in the sum of `maps`, one after another."""
    reader = BandReader(maps, balance, threads, pull_down=is_pull_down(maps, assay))
    with without_blas_threads():
        for done, piece in enumerate(pieces):
            progress(piece.region.chrom, done / len(pieces))
            yield piece, reader.band(piece)
    mention_estimated(reader.estimated)


def scan_loops(
    maps: Sequence[ContactMap],
    loops: pd.DataFrame,
    resolution: int,
    max_distance: int,
    balance: str = "auto",
    threads: int = 1,
    progress: Progress = no_progress,
    assay: str = AUTO,
) -> Iterator[LoopsInBand]:
    """`scan`, for the pieces that hold any of the `loops`."""
    offsets, by_chromosome = offsets_between(0, max_distance, resolution), loops.groupby("chrom1").indices
    rows, columns = np.array(midpoints(loops)) // resolution
    held = {}
    for chrom, size in maps[0].chromsizes.items():
        here = np.asarray(by_chromosome.get(chrom, ()), np.int64)
        for piece in pieces_of(maps, Region(chrom, 0, size), resolution, offsets) if len(here) else []:
            if len(own := here[piece.owns(rows[here], columns[here])]):
                held[piece] = own, rows[own], columns[own]
    for piece, band in scan(maps, list(held), balance, threads, progress, assay):
        yield LoopsInBand(band, *held[piece])
