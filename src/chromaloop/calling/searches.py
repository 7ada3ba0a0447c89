"""The bin sizes and distances that a map is searched at, and how their calls become one list."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chromaloop.contacts.resolution import choose_resolution, distance_range, finer_resolution
from chromaloop.contacts.scan import offsets_between
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Length, Lengths, format_length, parse_lengths
from chromaloop.maps import ContactMap

log = logging.getLogger(__name__)

FINER_REACH_BINS = 150
SAME_LOOP_BINS = 1.5
EVIDENCE = ["in_window", "predicted", "pvalue", "qvalue", "on_stripe"]


class Search(NamedTuple):
    """A bin size, and the spans of the loops sought at it, in bp. With `dots_only`, only proven dots are kept."""

    resolution: int
    shortest: int
    longest: int
    dots_only: bool = False

    @property
    def offsets(self) -> range:
        return offsets_between(self.shortest, self.longest, self.resolution)


def plan_searches(
    maps: Sequence[ContactMap],
    resolution: Lengths | None,
    min_distance: Length | None,
    max_distance: Length | None,
    finer: bool = True,
) -> dict[int, Search]:
    """By bin size, finest first. If none is asked for, a deep map is also searched at `finer` bins for short loops."""
    asked = [None] if resolution is None else parse_lengths(resolution)
    if not asked:
        raise ChromaloopError("`resolution` is empty; write it like 10kb or 5kb,10kb")
    sizes = [choose_resolution([maps], size) for size in asked]
    searches = [Search(size, *distance_range(size, min_distance, max_distance)) for size in sizes]
    if resolution is None and finer and (size := finer_resolution(maps, sizes[0])):
        shortest, longest = distance_range(size, min_distance, max_distance)
        if shortest < (longest := min(longest, FINER_REACH_BINS * size)):
            searches.insert(0, Search(size, shortest, longest, dots_only=True))
    # A range of distances that only the finer bins can resolve is left to them.
    if resolution is None:
        fitting = [each for each in searches if each.shortest <= each.longest - each.longest % each.resolution]
        searches = fitting or searches
    for each in searches:
        if each.offsets and (
            each.dots_only or (each.shortest, each.longest) != distance_range(5_000, min_distance, max_distance)
        ):
            kind = "proven dots" if each.dots_only else "loops"
            log.info("at %s: %s of %s to %s", format_length(each.resolution), kind, *map(format_length, each[1:3]))
    return {each.resolution: each for each in searches}


def merge_resolutions(finest_first: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """One array of CALL from the pieces of each bin size.

    A loop found at more than one has the finest position, the highest score and the strongest evidence.
    """
    merged, *others = map(_each_once, finest_first)
    for coarser in others:
        alone = np.ones(len(coarser), bool)
        centres, own_scores = _centres(merged), merged["score"].copy()
        order = np.argsort(centres[:, 0], kind="stable")
        lefts = centres[order, 0]
        for index, centre in enumerate(_centres(coarser)):
            reach = SAME_LOOP_BINS * coarser["resolution"][index]
            near = order[np.searchsorted(lefts, centre[0] - reach) : np.searchsorted(lefts, centre[0] + reach, "right")]
            if len(near := near[abs(centres[near, 1] - centre[1]) <= reach]):
                best, alone[index] = near[np.argmax(own_scores[near])], False
                merged["score"][best] = max(merged["score"][best], coarser["score"][index])
                if coarser["qvalue"][index] < merged["qvalue"][best]:
                    merged[EVIDENCE][best] = coarser[EVIDENCE][index]
        merged = np.concatenate([merged, coarser[alone]])
    return merged


def _each_once(pieces: Sequence[np.ndarray]) -> np.ndarray:
    """Regions may overlap, and then give a call twice."""
    calls = np.concatenate(pieces)
    return calls[np.unique(calls["row"] * 2**32 + calls["column"], return_index=True)[1]]


def _centres(calls: np.ndarray) -> np.ndarray:
    return (np.stack([calls["row"], calls["column"]], axis=1) + 0.5) * calls["resolution"][:, None]
