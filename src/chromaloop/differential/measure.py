"""The work on one chromosome of all samples: call the loops in pools of the maps, and count them in each map."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from chromaloop.calling.caller import BandCaller
from chromaloop.calling.junctions import Junction, find_junctions, restored_junctions
from chromaloop.calling.plan import Plan
from chromaloop.calling.region import NO_LOOPS, GivenLoops, RegionCaller
from chromaloop.calling.table import CALL, Artefact, by_position, evidence_labels, points_of, positions_of
from chromaloop.contacts.band import IGNORED_DIAGONALS
from chromaloop.contacts.pileup import snippets
from chromaloop.contacts.scan import Piece
from chromaloop.differential.counts import FLANK, Counts, count_loops
from chromaloop.genome import Region
from chromaloop.loops.consensus import group_calls
from chromaloop.loops.evidence import ALL_LABELS

log = logging.getLogger(__name__)


class RegionCounts(NamedTuple):
    """The result for one chromosome.

    loops: an array of CALL; empty if the user gave the loops.
    contacts: (samples,) each map's contacts in the range that was searched.
    """

    loops: np.ndarray
    counts: Counts
    contacts: np.ndarray
    junctions: list[Junction]


def call_and_count(caller: RegionCaller, conditions: Sequence[int], tolerance: int) -> RegionCounts:
    """Call loops in the sum of all maps and in each condition, merge those lists, and count each loop in each map.

    `conditions` has the number of each map's condition. Calls within `tolerance` bp are the same loop, which takes its
    position from the sum if it was called there. A loop that any pool sets aside as an artefact keeps its row, but
    comes back as unobserved.
    """
    pools, lists, junctions = _pools(conditions), [], []
    for pool in pools:
        found = caller.call(pool)
        lists.append(found.calls[caller.plan.selects(found.calls)])
        junctions += found.junctions
    calls, source = np.concatenate(lists), np.repeat(np.arange(len(lists)), [len(each) for each in lists])
    leader = group_calls(points_of(positions_of(calls)), source, calls["score"], tolerance, precedence=source > 0)
    kept = np.unique(leader)
    kept = kept[by_position(calls[kept])]
    # An artefact of one condition can be too dilute to be recognised in the sum.
    np.maximum.at(calls["artefact"], leader, calls["artefact"].copy())
    calls["artefact"][_at_junctions(junctions, GivenLoops.of(calls))] = Artefact.JUNCTION
    loops = GivenLoops.of(calls[kept])
    counts, contacts = _count(caller, conditions, loops)

    excess_needed = np.zeros((len(calls), max(conditions) + 1))
    for condition in range(max(conditions) + 1):
        # These are the condition's calls that the sum of all maps lacks.
        own = np.flatnonzero((source == condition + 1) & (source[leader] > 0))
        excess_needed[leader[own], condition] = _measure_in_pool(
            caller, conditions, condition, loops, counts, GivenLoops.of(calls[own])
        )
    _leave_untested(counts, calls["artefact"][kept])
    return RegionCounts(calls[kept], counts._replace(excess_needed=excess_needed[kept]), contacts, junctions)


def count_given(caller: RegionCaller, conditions: Sequence[int], loops: GivenLoops) -> RegionCounts:
    """Count the user's loops. Those at a junction in any condition come back as unobserved."""
    junctions = []
    for piece in caller.pieces:
        which, rows, columns = loops.within(piece)
        for pool in _pools(conditions) if len(which) else []:
            if (band := caller.reader.band(piece, pool)).depth:
                junctions += find_junctions(band, rows, columns)[0]
    counts, contacts = _count(caller, conditions, loops)
    for condition in range(max(conditions) + 1):
        _measure_in_pool(caller, conditions, condition, loops, counts)
    _leave_untested(counts, np.where(_at_junctions(junctions, loops), Artefact.JUNCTION, Artefact.NONE))
    return RegionCounts(np.zeros(0, CALL), counts, contacts, junctions)


def mention_junctions(counted: Iterable[RegionCounts], plan: Plan, regions: Sequence[Region]) -> None:
    """Name each junction once, although several pools may have shown it a bin apart."""
    found = (each for part in counted for each in part.junctions)
    if distinct := restored_junctions(found, plan.scaffolds, regions, plan.resolution):
        log.warning("nothing is tested at junctions of rearrangements: %s", "; ".join(map(str, distinct)))


def _pools(conditions: Sequence[int]) -> list[tuple[int, ...]]:
    """The groups of maps to pool, by their positions: all maps first, then each condition if there are several."""
    samples = range(len(conditions))
    by_condition = [tuple(each for each in samples if conditions[each] == own) for own in range(max(conditions) + 1)]
    return [tuple(samples), *by_condition] if len(by_condition) > 1 else by_condition


def _count(caller: RegionCaller, conditions: Sequence[int], loops: GivenLoops) -> tuple[Counts, np.ndarray]:
    """Count the loops in each map. Also return each map's total contacts in the range that was searched.

    Each loop is counted at its own bin size. Its stripes are always counted at the plan's coarsest bins, so that all
    the loops of an anchor have the same stripes.
    """
    samples, coarsest = range(len(conditions)), caller.plan.resolution
    counts, contacts = (
        Counts.unobserved(len(loops.positions), len(samples), max(conditions) + 1),
        np.zeros(len(samples)),
    )
    at_coarsest = loops._replace(bin_sizes=np.full(len(loops.positions), coarsest))
    for piece in reversed(caller.pieces):
        which, rows, columns = (at_coarsest if piece.resolution == coarsest else loops).within(piece)
        for sample in samples if piece.resolution == coarsest else []:
            band = caller.reader.band(piece, [sample])
            own = slice(max(piece.rows.start - band.first, 0), max(piece.rows.stop - band.first, 0))
            contacts[sample] += band.counts[own, IGNORED_DIAGONALS:].sum(1).sum(dtype=np.float64)
        if len(which):
            bands = (caller.reader.band(piece, [sample]) for sample in samples)
            part = count_loops(bands, np.array(conditions), rows, columns)
            if piece.resolution != coarsest:
                part = part._replace(stripes=counts.stripes[which])
            counts.fill(which, part)
    return counts, contacts


def _measure_in_pool(
    caller: RegionCaller,
    conditions: Sequence[int],
    condition: int,
    loops: GivenLoops,
    counts: Counts,
    own_calls: GivenLoops = NO_LOOPS,
) -> np.ndarray:
    """Fill in the loops' `evidence` and `pictures` in one condition, and return `excess_needed` for its `own_calls`.

    All three come from one pass over the pooled replicates. Pictures are cut at the plan's coarsest bins, so that they
    can be piled up.
    """
    at_coarsest = loops._replace(bin_sizes=np.full(len(loops.positions), caller.plan.resolution))
    excess_needed = np.ones(len(own_calls.positions))

    def on_piece(piece: Piece, band_caller: BandCaller) -> None:
        which, rows, columns = at_coarsest.within(piece)
        counts.pictures[which, condition] = snippets(band_caller.band, rows, columns, FLANK)[1]
        which, rows, columns = own_calls.within(piece)
        if len(which):
            excess_needed[which] = band_caller.excess_needed(rows, columns)

    pool = tuple(sample for sample, own in enumerate(conditions) if own == condition)
    measured = caller.call(pool, loops, on_piece=on_piece).measured
    observed = ~np.isnan(measured["score"])
    counts.evidence[observed, condition] = [ALL_LABELS.index(label) for label in evidence_labels(measured[observed])]
    return excess_needed


def _leave_untested(counts: Counts, artefacts: np.ndarray) -> None:
    """Label the loops that have an `Artefact`, and make them unobserved, so that they take no part in any test."""
    which = artefacts != Artefact.NONE
    for loop in np.flatnonzero(which):
        counts.evidence[loop] = ALL_LABELS.index(Artefact(artefacts[loop]).name.lower())
    for values in (counts.loops, counts.stripes, counts.predicted):
        values[which] = 0


def _at_junctions(junctions: Sequence[Junction], loops: GivenLoops) -> np.ndarray:
    """(n,) bool: the loops that any of the junctions explains."""
    rows, columns = loops.positions.T // loops.bin_sizes
    explained = (each.explains(rows, columns, loops.bin_sizes) for each in junctions)
    return np.any([np.zeros(len(rows), bool), *explained], axis=0)
