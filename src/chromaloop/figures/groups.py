"""Choosing and grouping what a pile-up averages: loops, or all pairs of the sites in a BED file."""

import logging
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd

from chromaloop.annotation.anchors import ORIENTATIONS, motif_orientation
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, Lengths, comma_list, format_length, parse_lengths
from chromaloop.io.named import MAX_LISTS
from chromaloop.io.tables import find_column, parse_numbers, source_of
from chromaloop.io.tracks import TrackSource
from chromaloop.loops.evidence import ALL_LABELS
from chromaloop.loops.matching import expand_ranges, spans
from chromaloop.loops.table import ANCHOR_COLUMNS
from chromaloop.plotting.views import range_names

log = logging.getLogger(__name__)

MAX_PAIRS = 5_000_000
QUANTILES = 4
MOST_DISTANCES = 6
ENOUGH_FOR_A_GROUP = 200
ALL = "all"

Groups: TypeAlias = "pd.Categorical[str]"


def site_pairs(sites: Sequence[pd.DataFrame], resolution: int, shortest: int, longest: int) -> pd.DataFrame:
    """Make a loop of every pair of bins that each hold a site's summit and are `shortest` to `longest` bp apart.

    `sites` holds one set, whose sites are paired with each other, or two sets, which each give a pair one of its ends.
    Sites in the same bin count once. Otherwise a cluster of peaks would add the same window many times.
    """
    source, bins = " with ".join(map(source_of, sites)), [_bins_by_chromosome(each, resolution) for each in sites]
    found, count = [], 0
    for chrom in bins[0]:
        one, other = bins[0][chrom], bins[-1].get(chrom, np.zeros(0, np.int64))
        # A pair's left end may be in either set. A bin that is in both pairs with the bins of both.
        both = np.intersect1d(one, other)
        sides = [(np.setdiff1d(one, both), other), (np.setdiff1d(other, both), one), (both, np.union1d(one, other))]
        for lefts, rights in sides:
            first = np.searchsorted(rights, lefts + max(shortest, 1))
            stop = np.maximum(np.searchsorted(rights, lefts + longest, "right"), first)
            if (count := count + np.sum(stop - first)) > MAX_PAIRS:
                raise ChromaloopError(
                    f"{source} gives over {MAX_PAIRS:,} pairs; lower `max_distance`, or keep the best sites"
                )
            left, right = (starts[at] for starts, at in zip((lefts, rights), expand_ranges(first, stop), strict=True))
            columns = (chrom, left, left + resolution, chrom, right, right + resolution)
            found.append(pd.DataFrame(dict(zip(ANCHOR_COLUMNS, columns, strict=True))))
    pairs = pd.concat(found, ignore_index=True)
    pairs.attrs["source"] = source
    given = " and ".join(f"{len(each):,}" for each in sites)
    apart = f"{format_length(shortest)} to {format_length(longest)} apart"
    log.info("%s: %s sites give %s pairs, %s", source, given, f"{count:,}", apart)
    return pairs


def _bins_by_chromosome(sites: pd.DataFrame, resolution: int) -> dict[str, np.ndarray]:
    """The starts, in ascending order, of the bins that hold a summit."""
    starts = sites.summit // resolution * resolution
    return {str(chrom): np.unique(each) for chrom, each in starts.groupby(sites.chrom, sort=False)}


def group_loops(
    loops: pd.DataFrame, by: str | None, edges: Lengths | None, motifs: TrackSource | None, padding: Length
) -> Groups:
    """Assign each loop to a group. The categories are in drawing order, and a loop outside the `edges` gets none."""
    if by is None or by.lower() == "none":
        if edges is not None:
            raise ChromaloopError("`edges` divide the values of `by`; give that too, as in `by=distance`")
        return pd.Categorical([ALL] * len(loops))
    if by.lower() == "distance":
        return _by_distance(spans(loops), edges)
    if by.lower() == "orientation" and motifs is not None:
        values = motif_orientation(loops[ANCHOR_COLUMNS], motifs, padding).orientation.reindex(loops.index)
    elif (column := find_column(loops, by)) and loops[column].notna().any():
        values = loops[column]
    elif by.lower() == "orientation":
        raise ChromaloopError("grouping by orientation needs `motifs`: CTCF motifs as BED, with strands")
    else:
        held = [name for name in loops.dropna(axis=1, how="all").columns if name not in ANCHOR_COLUMNS[1:]]
        choices = listing(dict.fromkeys(["distance", "orientation", "none", *held]), 25)
        raise ChromaloopError(f"{source_of(loops)} has no values of {by!r} to group by; choose from {choices}")
    is_number = values.dtype.kind in "fiu"
    if edges is not None and not is_number:
        raise ChromaloopError(f"`edges` divide numbers, and {by} holds words; leave them out")
    if is_number and (edges is not None or values.nunique() > MOST_DISTANCES):
        groups = _by_number(values.to_numpy(float, na_value=np.nan), by, edges)
    else:
        groups = _by_value(values, by)
    if values.hasnans:
        groups = groups.add_categories([f"no {by}"])
        groups[values.isna().to_numpy()] = f"no {by}"
    return groups


def _by_distance(lengths: np.ndarray, edges: Lengths | None) -> Groups:
    if edges is None:
        steps = np.outer(10 ** np.arange(2, 10), [1, 2, 5]).ravel()
        # Keep the edges away from the extremes, so that the first and the last group are not nearly empty.
        share = min(0.02, ENOUGH_FOR_A_GROUP / len(lengths))
        low, high = np.quantile(lengths, [share, 1 - share])
        # Enrichment changes fastest at short distances, so it is the longest that share a group.
        cuts = [0, *steps[(steps > low) & (steps < high)][: MOST_DISTANCES - 1].tolist(), np.inf]
    else:
        cuts = [*parse_lengths(edges)]
    return _cut(lengths, cuts, [_distance_name(*pair) for pair in pairwise(cuts)])


def _distance_name(low: float, high: float) -> str:
    if high == np.inf:
        return f"≥ {format_length(int(low))}" if low else ALL
    (start, unit), end = format_length(int(low)).split(), format_length(int(high))
    return f"< {end}" if not low else f"{start}–{end}" if end.endswith(unit) else f"{start} {unit}–{end}"


def _by_number(values: np.ndarray, by: str, edges: Lengths | None) -> Groups:
    if edges is None:
        cuts = np.nanquantile(values, np.linspace(0, 1, QUANTILES + 1), method="nearest")
    else:
        cuts = parse_numbers(pd.Series(comma_list(edges)))[0]
        if np.isnan(cuts).any():
            raise ChromaloopError(f"`edges` must be numbers to divide {by}, such as 0,0.5,1")
    distinct = np.unique(cuts).tolist()
    return _cut(values, distinct, [f"{by} {name}" for name in range_names(distinct)])


def _cut(values: np.ndarray, cuts: list[float], names: list[str]) -> Groups:
    """Group values between `cuts`. Each group includes its lower edge, and the last also includes its upper edge."""
    if not 1 <= len(names) <= MAX_LISTS:
        raise ChromaloopError(f"give from 2 to {MAX_LISTS + 1} `edges`, not {len(cuts)}")
    codes = np.searchsorted(cuts[1:-1], values, "right")
    return pd.Categorical.from_codes(np.where((values >= cuts[0]) & (values <= cuts[-1]), codes, -1), pd.Index(names))


def _by_value(values: pd.Series, by: str) -> Groups:
    known = ("gained", "lost", "stable", "inconclusive", *ORIENTATIONS, *ALL_LABELS)
    is_text = values.dtype.kind == "O"
    values = values.astype("string") if is_text else values
    distinct = values.dropna().unique()
    if len(distinct) > MAX_LISTS:
        raise ChromaloopError(f"{by} has {len(distinct):,} values, and a grid holds {MAX_LISTS}; choose another `by`")
    prefix = "" if is_text and not set(distinct) <= {"True", "False"} else f"{by} "
    order = sorted(distinct, key=lambda value: (known.index(value) if value in known else len(known), value))
    names = pd.Index([f"{prefix}{value}" for value in order])
    return pd.Categorical.from_codes(pd.Index(order).get_indexer(pd.Index(values)), names)
