"""The one way through a map: in pieces of a chromosome, each read as a band while the one before is used."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from chromaloop.contacts.band import IGNORED_DIAGONALS, Band
from chromaloop.contacts.load import check_band_size, load_band, stored_resolution, weight_choices
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region, format_length
from chromaloop.maps import ContactMap
from chromaloop.parallel import Progress, Result, in_processes, no_progress, one_ahead, part_of, worker_count

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

FEWEST_BINS = 21
NARROWEST_BAND = 160
MARGIN_BINS = 48
"""How far a band reaches past the longest loop, for the windows around it."""
FLANK_BP = 2_000_000
CELLS_PER_PIECE = 50_000_000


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


def scan(
    maps: Sequence[ContactMap],
    pieces: Sequence[Piece],
    balance: str = "auto",
    threads: int = 1,
    progress: Progress = no_progress,
    *,
    as_stored: bool = False,
) -> Iterator[tuple[Piece, Band, Progress]]:
    """Each piece, its band in the sum of `maps`, and its part of `progress`. `as_stored` is that of `load_band`."""
    bands = one_ahead(_reader(maps, pieces, balance, threads, as_stored), pieces, threads)
    steps = _steps(maps, pieces, progress)
    for piece, band in zip(pieces, bands, strict=True):
        yield piece, band, steps(piece, band.raw)


def for_each_band(
    function: Callable[[Piece, Band, int, Progress], Result],
    maps: Sequence[ContactMap],
    pieces: Sequence[Piece],
    balance: str = "auto",
    threads: int = 1,
    progress: Progress = no_progress,
    device: str = "cpu",
) -> Iterator[Result]:
    """`function(piece, band, threads, progress)` over a `scan`; side by side if the pieces can keep the cores busy."""
    workers = worker_count([piece.cells for piece in pieces], threads, device)
    if workers == 1:
        for piece, band, step in scan(maps, pieces, balance, threads, progress):
            yield function(piece, band, threads, step)
        return
    read, steps = _reader(maps, pieces, balance, threads // workers), _steps(maps, pieces, progress)

    def work(piece: Piece) -> tuple[Result, bool]:
        band = read(piece)
        return function(piece, band, threads // workers, no_progress), band.raw

    for piece, (result, raw) in zip(pieces, in_processes(work, pieces, workers), strict=True):
        steps(piece, raw)("done", 1)
        yield result


def _reader(
    maps: Sequence[ContactMap], pieces: Sequence[Piece], balance: str, threads: int, as_stored: bool = False
) -> Callable[[Piece], Band]:
    for resolution in {piece.resolution for piece in pieces}:
        weight_choices(maps, resolution, balance)

    def read(piece: Piece) -> Band:
        reach = (piece.width - 1) * piece.resolution
        return load_band(maps, piece.region, piece.resolution, reach, balance, threads, as_stored=as_stored)

    return read


def _steps(
    maps: Sequence[ContactMap], pieces: Sequence[Piece], progress: Progress
) -> Callable[[Piece, bool], Progress]:
    """A function to call for each piece in turn, with whether its band was raw. It returns the piece's progress."""
    done, total, told = 0, sum(len(piece.rows) for piece in pieces), False

    def step(piece: Piece, raw: bool) -> Progress:
        nonlocal done, told
        if not raw and not told:
            names, told = " + ".join(each.path for each in maps), True
            log.warning("%s holds balanced or scaled values, so its counts are estimated from them", names)
        start, done = done / total, done + len(piece.rows)
        progress(piece.region.chrom, start)
        return part_of(progress, piece.region.chrom, start, len(piece.rows) / total)

    return step


def scan_loops(
    maps: Sequence[ContactMap],
    loops: "pd.DataFrame",
    resolution: int,
    max_distance: int,
    balance: str = "auto",
    threads: int = 1,
    progress: Progress = no_progress,
    *,
    as_stored: bool = False,
) -> Iterator[LoopsInBand]:
    """`scan`, for the bands that hold any of the `loops`. Calling reads the same, so a call keeps its score."""
    offsets, named = offsets_between(0, max_distance, resolution), set(loops.chrom1.unique())
    regions = [Region(chrom, 0, size) for chrom, size in maps[0].chromsizes.items() if chrom in named]
    pieces = [piece for region in regions for piece in pieces_of(maps, region, resolution, offsets)]
    held = loops_by_piece(loops, pieces, resolution)
    for piece, band, _ in scan(maps, list(held), balance, threads, progress, as_stored=as_stored):
        yield LoopsInBand(band, *held[piece])


def loops_by_piece(
    loops: "pd.DataFrame", pieces: Sequence[Piece], resolution: int
) -> dict[Piece, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each piece that owns any of the `loops`: their positions in the list, and their row and column bins."""
    from chromaloop.loops.matching import midpoints

    rows, columns = np.array(midpoints(loops)) // resolution
    by_chromosome, held = loops.groupby("chrom1").indices, {}
    for piece in pieces:
        here = np.asarray(by_chromosome.get(piece.region.chrom, ()), np.int64)
        if len(own := here[piece.owns(rows[here], columns[here])]):
            held[piece] = own, rows[own], columns[own]
    return held
