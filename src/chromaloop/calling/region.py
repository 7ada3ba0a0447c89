"""The caller at work on one region of one map or pool: every piece at every bin size, merged into one list."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from chromaloop.calling.caller import BandCaller
from chromaloop.calling.junctions import Junction
from chromaloop.calling.plan import Plan
from chromaloop.calling.table import CALL, EVIDENCE, Artefact, by_position, points_of, positions_of, unmeasured
from chromaloop.contacts.scan import BandReader, Piece, mention_estimated
from chromaloop.genome import Region
from chromaloop.loops.consensus import group_calls
from chromaloop.loops.matching import Neighbours
from chromaloop.maps import ContactMap
from chromaloop.parallel import Progress, Result, run

SAME_LOOP_BINS = 1.5
"""Two positions in one map are the same loop if they are this close, in bins of the coarser of them."""

Pool = tuple[int, ...] | None


class GivenLoops(NamedTuple):
    """Loops on one chromosome: their anchors' midpoints, (n, 2) in bp, and the (n,) bin size to measure each at."""

    positions: np.ndarray
    bin_sizes: np.ndarray

    @classmethod
    def of(cls, calls: np.ndarray) -> "GivenLoops":
        return cls(positions_of(calls), calls["resolution"])

    def where(self, which: np.ndarray) -> "GivenLoops":
        return GivenLoops(self.positions[which], self.bin_sizes[which])

    def within(self, piece: Piece) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The indices, rows and columns of the loops that are measured in this piece."""
        rows, columns = self.positions.T // piece.resolution
        which = np.flatnonzero(piece.owns(rows, columns) & (self.bin_sizes == piece.resolution))
        return which, rows[which], columns[which]


NO_LOOPS = GivenLoops(np.zeros((0, 2), np.int64), np.zeros(0, np.int64))


class RegionCalls(NamedTuple):
    """What the caller found in a region.

    calls: the candidates at any score, as an array of CALL in order of position.
    measured: an array of CALL with one entry for each given loop.
    depth: the contacts per pixel at 100 kb in the deepest piece, at the plan's coarsest bins.
    """

    calls: np.ndarray
    measured: np.ndarray
    junctions: list[Junction]
    depth: float


class RegionCaller:
    """Calls one region in any of the reader's maps. `samples` are the positions of the maps to sum; None is all."""

    def __init__(self, reader: BandReader, plan: Plan, region: Region) -> None:
        self.reader, self.plan, self.region = reader, plan, region
        self.pieces = {piece: search for search in plan.searches for piece in search.pieces(reader.maps, region)}
        self._callers: dict[tuple[Piece, Pool], BandCaller] = {}

    def call(
        self,
        samples: Pool = None,
        given: GivenLoops = NO_LOOPS,
        independent: bool = False,
        on_piece: Callable[[Piece, BandCaller], None] = lambda *_: None,
    ) -> RegionCalls:
        """Find the loops, and measure the `given` ones. `independent` is that of `BandCaller.measure`.

        A given loop that the caller has found gets that call's score and evidence, so that `score` agrees with `call`.
        Its contacts and its enrichment are always those at the given position, which is the same in every map.
        `on_piece` can take more from each piece while it is in memory, which saves reading and calling it again.
        """
        measured = unmeasured(len(given.positions))
        parts, junctions, depth = [np.zeros(0, CALL)], [], 0.0
        for piece in self.pieces:
            caller = self._caller(piece, samples)
            calls, found = caller.calls
            parts.append(calls[piece.owns(calls["row"], calls["column"])])
            junctions += [each for each in found if piece.owns(*np.array([each.left, each.right]) // piece.resolution)]
            depth = max(depth, caller.band.depth * (self.plan.resolution / piece.resolution) ** 2)
            which, rows, columns = given.within(piece)
            if len(which) and caller.band.depth:
                measured[which] = caller.measure(rows, columns, independent)
            on_piece(piece, caller)
        calls = merge_bin_sizes(np.concatenate(parts))
        _take_from_calls(measured, given, calls, ["score", "artefact", *([] if independent else EVIDENCE)])
        return RegionCalls(calls[by_position(calls)], measured, junctions, depth)

    def _caller(self, piece: Piece, samples: Pool) -> BandCaller:
        """A caller remembers its work, so it is kept for as long as the reader keeps its band."""
        if (caller := self._callers.get((piece, samples))) is None:
            caller = BandCaller(self.reader.band(piece, samples), self.plan, self.pieces[piece], self.reader.threads)
            if self.reader.holds(caller.band):
                self._callers[piece, samples] = caller
        return caller


def in_each_region(
    work: Callable[[RegionCaller], Result],
    plan: Plan,
    maps: Sequence[ContactMap],
    regions: Sequence[Region],
    threads: int,
    progress: Progress,
    hold: bool = False,
) -> list[tuple[Region, Result]]:
    """Each region with the result of `work` on its caller. `hold` is that of `BandReader`."""

    def job(region: Region, threads: int) -> tuple[Result, set[str]]:
        reader = plan.reader(maps, threads, hold)
        return work(RegionCaller(reader, plan, region)), reader.estimated

    cells = [plan.cells(maps, region) for region in regions]
    results = list(run(job, regions, cells, threads, progress, device=plan.scorer.device))
    mention_estimated(path for _, (_, paths) in results for path in paths)
    return [(region, result) for region, (result, _) in results]


def merge_bin_sizes(calls: np.ndarray) -> np.ndarray:
    """Give a loop that was found at several bin sizes the finest position, the highest score and the lowest q-value.

    It is set aside if every bin size set it aside, since finer bins can show the shape of what is a spike in coarse
    ones. A junction at any bin size is enough. A loop that is kept never takes the q-value of an artefact.
    """
    sizes, size_of = np.unique(calls["resolution"], return_inverse=True)
    if len(sizes) < 2:
        return calls
    points, tolerance = points_of(positions_of(calls)), int(SAME_LOOP_BINS * sizes[-1])
    leader = group_calls(points, size_of, calls["score"], tolerance, precedence=size_of)
    kept, loop = np.unique(leader, return_inverse=True)
    merged, by_qvalue = calls[kept], np.lexsort([size_of, calls["qvalue"], calls["artefact"] != Artefact.NONE])
    merged[EVIDENCE] = calls[EVIDENCE][by_qvalue[np.unique(loop[by_qvalue], return_index=True)[1]]]
    np.maximum.at(merged["score"], loop, calls["score"])
    np.minimum.at(merged["artefact"], loop, calls["artefact"])
    merged["artefact"][loop[calls["artefact"] == Artefact.JUNCTION]] = Artefact.JUNCTION
    return merged


def _take_from_calls(measured: np.ndarray, given: GivenLoops, calls: np.ndarray, fields: Sequence[str]) -> None:
    """Copy these fields to each observed loop from the nearest call, where one is the same loop."""
    for size in np.unique(given.bin_sizes).tolist():
        which = np.flatnonzero((given.bin_sizes == size) & ~np.isnan(measured["score"]))
        neighbours = Neighbours(points_of(positions_of(calls)), int(SAME_LOOP_BINS * size))
        found, nearest = neighbours.nearest(points_of(given.positions[which]))
        for field in fields:
            measured[field][which[found]] = calls[field][nearest]
