"""One pass over a chromosome of every map: pool the replicates, call the loops, and count their contacts."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chromaloop.calling.call import call_band
from chromaloop.calling.caller import CALL, Survey
from chromaloop.calling.cluster import Scored
from chromaloop.calling.junctions import Junction, find_junctions
from chromaloop.calling.scorers import Scorer
from chromaloop.contacts.band import IGNORED_DIAGONALS, Band
from chromaloop.contacts.enrichment import local_background
from chromaloop.contacts.load import load_band
from chromaloop.contacts.scan import Piece
from chromaloop.differential.counts import Counts, count_loops
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region
from chromaloop.maps import ContactMap
from chromaloop.parallel import worker_count

log = logging.getLogger(__name__)

# Stored weights were made in different ways for different files, which would pass for a change.
BALANCE_FOR_COMPARING = "fresh"
CELLS_HELD = 400_000_000
"""Bands of 1.6 GB in all wait in memory between calling and counting. Any more are read a second time."""


class UnusableMap(ChromaloopError):
    """What is wrong with the map of one `sample`."""

    sample = ""


@contextmanager
def blamed_on(sample: str) -> Iterator[None]:
    """Turns an error into an UnusableMap, so that a study can go on without the sample."""
    try:
        yield
    except ChromaloopError as error:
        unusable = UnusableMap(str(error))
        unusable.sample = sample
        raise unusable from error


def workers_for(cells: Sequence[int], samples: int, threads: int, device: str) -> int:
    """`worker_count` for jobs with so many `cells` in each sample, but within twice the memory of one process."""
    sizes = [samples * each for each in cells]
    # A process holds at most CELLS_HELD, so two always fit.
    return min(worker_count(sizes, threads, device), max(2 * CELLS_HELD // max(sizes, default=1), 2))


class Caller(NamedTuple):
    """How loops are called. Calls in different pools are one loop within `tolerance` bp."""

    scorer: Scorer
    min_score: float
    tolerance: int


class Bands:
    """One piece of every sample's map, and of their sums. `conditions` gives each sample's, counted from 0."""

    def __init__(self, maps: Mapping[str, ContactMap], conditions: Sequence[int], piece: Piece, threads: int) -> None:
        self.piece, self.threads, self.conditions = piece, threads, np.array(conditions)
        self.contacts = np.zeros(len(maps))
        self._maps = list(maps.items())
        self._held: dict[int, Band] = {}
        self._spikes: set[tuple[int, int]] = set()

    def __iter__(self) -> Iterator[Band]:
        return map(self.of, range(len(self._maps)))

    def of(self, sample: int) -> Band:
        if sample in self._held:
            return self._held[sample]
        (name, contact_map), (region, size, width, rows, *_) = self._maps[sample], self.piece
        with blamed_on(name):
            band = load_band(contact_map, region, size, (width - 1) * size, BALANCE_FOR_COMPARING, self.threads)
        own = slice(max(rows.start - band.first, 0), max(rows.stop - band.first, 0))
        self.contacts[sample] = band.counts[own, IGNORED_DIAGONALS:].sum(1).sum(dtype=np.float64)
        self._spikes |= band.spikes
        if band.counts.size + sum(each.counts.size for each in self._held.values()) <= CELLS_HELD:
            self._held[sample] = band
        return band

    def pools(self) -> Iterator[Band]:
        """The sum of each condition's maps and then, if there are several conditions, the sum of all."""
        total = None
        for condition in range(self.conditions.max() + 1):
            first, *others = np.flatnonzero(self.conditions == condition).tolist()
            pool = self.of(first)
            for sample in others:
                pool = _added(pool, self.of(sample))
            yield pool
            total = pool if total is None else _added(total, pool)
        if total is not None and self.conditions.any():
            yield total

    def count(self, rows: np.ndarray, columns: np.ndarray) -> Counts:
        """Comes after `pools`, which finds every map's spikes."""
        if not len(rows):
            return Counts.unobserved(0, len(self.conditions), self.conditions.max() + 1)
        return count_loops((_levelled(band, self._spikes) for band in self), self.conditions, rows, columns)


class Found(NamedTuple):
    """The loops of a piece as an array of CALL, their counts, and the junctions whose calls were set aside.

    `by_condition` is each condition's own calls.
    """

    loops: np.ndarray
    counts: Counts
    junctions: list[Junction]
    by_condition: list[np.ndarray]


def call_and_count(bands: Bands, caller: Caller) -> Found:
    """Every loop of the sum of all maps, at its place there, and every other loop that some condition has."""
    piece, lists, junctions = bands.piece, [], []
    for pool in bands.pools():
        calls, more = calls_in(pool, piece, caller, bands.threads)
        lists.append(calls)
        junctions += more
    conditions = bands.conditions.max() + 1
    loops, only_in = _merged(lists[-1], lists[:conditions], caller.tolerance // piece.resolution)
    # A junction in one condition is too dilute to be known for one in the sum.
    kept = piece.owns(loops["row"], loops["column"]) & ~_at(junctions, loops["row"], loops["column"], piece.resolution)
    counts = bands.count(loops["row"][kept], loops["column"][kept])
    counts.only_in[:] = only_in[kept]
    return Found(loops[kept], counts, junctions, lists[:conditions])


def calls_in(
    band: Band, piece: Piece, caller: Caller, threads: int, found: Survey | None = None
) -> tuple[np.ndarray, list[Junction]]:
    """An array of CALL, with those in the piece's flanks, and the junctions."""
    calls, _, junctions = call_band(band, caller.scorer, piece.offsets, threads, found=found)
    return calls[calls["score"] >= caller.min_score], junctions


def count_given(bands: Bands, rows: np.ndarray, columns: np.ndarray) -> tuple[Counts, list[Junction]]:
    """The counts of the loops at these bins. Those at a junction in any condition come back as unobserved."""
    loops = Scored(rows, columns, np.ones(len(rows)))
    junctions = [each for pool in bands.pools() if pool.depth for each in find_junctions(pool, loops)[0]]
    counts = bands.count(rows, columns)
    for values in (counts.loops, counts.stripes, counts.predicted):
        values[_at(junctions, rows, columns, bands.piece.resolution)] = 0
    return counts, junctions


def mention_junctions(junctions: Sequence[Junction], resolution: int) -> None:
    """Each once, though several pools may have shown it a bin apart."""
    distinct: list[Junction] = []
    for each in sorted(junctions):
        here = [other for other in distinct if other.chrom == each.chrom]
        row, column = np.array([[each.left], [each.right]]) // resolution
        if not _at(here, row, column, resolution)[0]:
            distinct.append(each)
    if distinct:
        places = "; ".join(f"{Region(chrom, left, right)} ({kind})" for chrom, left, right, kind in distinct)
        log.warning("nothing is tested at junctions of rearrangements: %s", places)


def _at(junctions: Sequence[Junction], rows: np.ndarray, columns: np.ndarray, resolution: int) -> np.ndarray:
    return np.any(
        [np.zeros(len(rows), bool), *(each.explains(rows, columns, resolution) for each in junctions)], axis=0
    )


def _merged(in_sum: np.ndarray, by_condition: list[np.ndarray], tolerance: int) -> tuple[np.ndarray, np.ndarray]:
    """An array of CALL in order of position, and `Counts.only_in`. `tolerance` is in bins."""
    calls = np.concatenate([np.zeros(0, CALL), in_sum, *by_condition])
    source = np.repeat(np.arange(-1, len(by_condition)), [len(each) for each in (in_sum, *by_condition)])
    order = np.lexsort([calls["column"], calls["row"]])
    calls, source = calls[order], source[order]
    first, last = np.searchsorted(calls["row"], [calls["row"] - tolerance, calls["row"] + tolerance + 1])
    owner = np.where(source < 0, np.arange(len(calls)), -1)
    for call in np.lexsort([-calls["score"], source >= 0]).tolist():
        if owner[call] in (-1, call):
            near = slice(first[call], last[call])
            owner[near][(owner[near] < 0) & (abs(calls["column"][near] - calls["column"][call]) <= tolerance)] = call
    only_in = np.zeros((len(calls), len(by_condition)), bool)
    only_in[owner[source[owner] >= 0], source[source[owner] >= 0]] = True
    kept = owner == np.arange(len(calls))
    return calls[kept], only_in[kept]


def _levelled(band: Band, spikes: set[tuple[int, int]]) -> Band:
    """With the spikes of all maps set to their background. One that is removed from one map only looks like a loss."""
    if not spikes - band.spikes:
        return band
    rows, columns = np.array(sorted(spikes - band.spikes)).T
    counts, background = band.counts.copy(), local_background(band, rows, columns)[1]
    seen = background > 0
    counts[rows[seen] - band.first, (columns - rows)[seen]] = np.rint(background[seen])
    return replace(band, counts=counts)


def _added(one: Band, other: Band) -> Band:
    """The sum of two maps. Its biases are theirs, weighted by depth, which saves balancing it."""
    depths = [float(each.decay.sum()) for each in (one, other)]
    if not all(depths):
        return one if depths[0] else other
    first, last = min(one.first, other.first), max(one.last, other.last)
    counts, bias = np.zeros((last - first, one.width), np.float32), np.zeros(last - first, np.float32)
    for band, depth in zip((one, other), depths, strict=True):
        counts[band.first - first : band.last - first] += band.counts
        bias[band.first - first : band.last - first] += band.bias * (depth / sum(depths))
    return replace(one, first=first, counts=counts, bias=bias, decay=one.decay + other.decay, raw=one.raw and other.raw)
