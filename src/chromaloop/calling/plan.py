"""The plan of a run: the bin sizes, distances, weights, model and thresholds, chosen once for all of its maps."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from chromaloop.calling.evidence import DOT_FDR
from chromaloop.calling.scorers import Scorer, scorer_for
from chromaloop.calling.tracks import NO_TRACKS, Tracks, read_tracks
from chromaloop.contacts.assay import AUTO, HI_C, PULL_DOWN, is_pull_down
from chromaloop.contacts.load import weight_choices
from chromaloop.contacts.resolution import (
    LONGEST_BP,
    PEAK_REACH_BINS,
    Samples,
    can_call_at,
    choose_resolution,
    distance_range,
    finer_resolution,
    resolution_by_depth,
    resolution_of_peaks,
)
from chromaloop.contacts.scaffolds import NO_SCAFFOLDS, Scaffolds
from chromaloop.contacts.scan import BandReader, Piece, offsets_between, pieces_of
from chromaloop.errors import ChromaloopError
from chromaloop.fdr import check_fdr
from chromaloop.genome import Length, Lengths, Region, format_length, parse_lengths
from chromaloop.io.output import StrPath
from chromaloop.io.tracks import TrackSource
from chromaloop.loops.matching import TOLERANCE, bin_size, spans
from chromaloop.maps import ContactMap
from chromaloop.models.file import Model, load_model

log = logging.getLogger(__name__)

DEFAULT_MODEL = "default"
DEFAULT_BALANCE = "fresh"
"""Stored weights are made in different ways by different tools, which would alter the calls and their differences."""


class Search(NamedTuple):
    """A bin size, and the spans of the loops sought at it, in bp. With `dots_only`, only dots are kept."""

    resolution: int
    shortest: int
    longest: int
    dots_only: bool = False

    @property
    def offsets(self) -> range:
        """The distances from the diagonal that are searched, in bins."""
        return offsets_between(self.shortest, self.longest, self.resolution)

    def pieces(self, maps: Sequence[ContactMap], region: Region) -> list[Piece]:
        return pieces_of(maps, region, self.resolution, self.offsets)


@dataclass(frozen=True)
class Plan:
    """What `call`, `score`, `compare` and `study` do to each chromosome.

    searches: one for each bin size, finest first.
    min_score, fdr: the thresholds that the user gave, or None.
    sites: by chromosome, the positions in bp whose pairs alone are tested; None to search every pixel.
    pull_down: whether the maps get the expected counts and the weights of a pull-down, such as HiChIP.
    tracks: the motifs and peaks that count as evidence for an anchor.
    scaffolds: the groups in which the short scaffolds of a fragmented assembly are called.
    at_any_depth: whether even a band that is too shallow for any bin size is called, as a saturation curve needs.
    """

    searches: tuple[Search, ...]
    scorer: Scorer
    balance: str = DEFAULT_BALANCE
    min_score: float | None = None
    fdr: float | None = None
    exhaustive: bool = False
    sites: Mapping[str, np.ndarray] | None = None
    pull_down: bool = False
    tracks: Tracks = NO_TRACKS
    scaffolds: Scaffolds = NO_SCAFFOLDS
    at_any_depth: bool = False

    @property
    def resolution(self) -> int:
        """The coarsest bin size in bp. The longest loops are searched at this one."""
        return self.searches[-1].resolution

    @property
    def tolerance(self) -> int:
        """In bp: how far apart two samples' calls of one loop may lie, by default."""
        return max(self.resolution, TOLERANCE)

    @property
    def least_score(self) -> float:
        """The user's `min_score`, or else the model's threshold; 0 if the user selects by `fdr` alone."""
        if self.min_score is not None:
            return self.min_score
        return self.scorer.settings["min_score"] if self.fdr is None else 0.0

    @property
    def settings(self) -> dict[str, Any]:
        """The plan in the words of the command's options, for reports and for `attrs["settings"]`."""
        return {
            "model": self.scorer.model.card.name,
            "resolution": ",".join(format_length(each.resolution).replace(" ", "") for each in self.searches),
            "min_score": self.least_score,
            "fdr": self.fdr,
            "dots_at_any_score": self.min_score is None and self.fdr is None,
            "anchors": self.sites is not None,
            "min_distance": min(each.shortest for each in self.searches),
            "max_distance": max(each.longest for each in self.searches),
            "balance": self.balance,
            "assay": PULL_DOWN if self.pull_down else HI_C,
            **{kind: Path(track.source).name for kind, track in self.tracks.given.items()},
        }

    def selects(self, calls: np.ndarray | pd.DataFrame) -> np.ndarray:
        """(n,) bool: which candidates are loops. By default, that is any that passes on its score or its q-value."""
        by_score, qvalues = np.asarray(calls["score"]) >= self.least_score, np.asarray(calls["qvalue"])
        if self.fdr is not None:
            return by_score & (qvalues < self.fdr)
        return by_score | ((qvalues < DOT_FDR) & (self.min_score is None))

    def reader(self, maps: Sequence[ContactMap], threads: int, hold: bool = False) -> BandReader:
        return BandReader(maps, self.balance, threads, hold, pull_down=self.pull_down)

    def cells(self, maps: Sequence[ContactMap], region: Region) -> int:
        """How many pixels of the region are read in all the searches, summed over the maps; 0 if it is empty."""
        return len(maps) * sum(piece.cells for search in self.searches for piece in search.pieces(maps, region))

    def bin_sizes_for(self, loops: pd.DataFrame) -> np.ndarray:
        """(n,) the bin size at which each given loop is measured: its anchors' width if searched, or the coarsest."""
        sizes = np.full(len(loops), self.resolution)
        for each in self.searches[:-1]:
            fits = (loops.end1 - loops.start1 == each.resolution).to_numpy() & (spans(loops) <= each.longest)
            sizes[fits] = each.resolution
        return sizes


def make_plan(
    conditions: Samples,
    *,
    pooled: bool = False,
    loops: pd.DataFrame | None = None,
    resolution: Lengths | None = None,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    fdr: float | None = None,
    balance: str = DEFAULT_BALANCE,
    assay: str = AUTO,
    exhaustive: bool = False,
    sites: pd.DataFrame | None = None,
    motifs: TrackSource | None = None,
    peaks: TrackSource | None = None,
    device: str = "cpu",
) -> Plan:
    """Plan a run on `conditions`, each of which is a list of replicate maps.

    The bin size suits the sum of a condition's maps. Finer bins are added only if single maps are deep enough for them,
    or with `pooled` if their sum is. If the `loops` to measure are given, the plan has their bin size and
    reaches the longest of them, up to 3 Mb.
    """
    check_min_score(min_score)
    if fdr is not None:
        check_fdr(fdr)
    scorer = scorer_for(load_model(model, "map"), device)
    pull_down = is_pull_down([each for maps in conditions for each in maps], assay)
    if pull_down and assay.lower() == AUTO:
        log.info("a pull-down map, such as HiChIP, as its coverage has peaks; `assay='hi-c'` overrides this")
    if resolution is None:
        depth_samples = conditions if pooled else [[each] for maps in conditions for each in maps]
        searches = _default_searches(
            conditions, depth_samples if sites is None else [], loops, min_distance, max_distance, pull_down
        )
    else:
        sizes = [choose_resolution(conditions, size) for size in parse_lengths(resolution)]
        searches = [Search(size, *distance_range(size, min_distance, max_distance)) for size in sizes]
    if not searches:
        raise ChromaloopError("`resolution` is empty; write it like 10kb or 5kb,10kb")
    if loops is not None:
        searches = _extended_to_loops(searches, loops, max_distance)
    for each in searches:
        for maps in conditions:
            weight_choices(maps, each.resolution, balance)
        is_default_range = (each.shortest, each.longest) == distance_range(5_000, min_distance, max_distance)
        offsets_between(each.shortest, each.longest, each.resolution)  # This refuses an empty range.
        if loops is None and (each.dots_only or not is_default_range):
            kind = "proven dots" if each.dots_only else "loops"
            log.info("at %s: %s of %s to %s", format_length(each.resolution), kind, *map(format_length, each[1:3]))
    scaffolds = Scaffolds(conditions[0][0].chromsizes, [each.resolution for each in searches])
    sites = None if sites is None else scaffolds.placed(sites, "chrom", ["summit"])
    summits = None if sites is None else {str(chrom): rows.summit.to_numpy() for chrom, rows in sites.groupby("chrom")}
    tracks = read_tracks(motifs, peaks, conditions[0][0].bounds).with_groups(scaffolds)
    return Plan(tuple(searches), scorer, balance, min_score, fdr, exhaustive, summits, pull_down, tracks, scaffolds)


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise ChromaloopError(f"`min_score` must be from 0 to 1, not {min_score:g}")


def _default_searches(
    conditions: Samples,
    samples: Samples,
    loops: pd.DataFrame | None,
    min_distance: Length | None,
    max_distance: Length | None,
    pull_down: bool,
) -> list[Search]:
    """Search at the bin size that suits the conditions, and also for dots at finer bins if the `samples` are deep.

    A pull-down that is not deep is searched at the bin size of its peaks, and for dots at twice that.
    """
    size, reason = resolution_by_depth(conditions)
    searches = [Search(size, *distance_range(size, min_distance, max_distance))]
    if samples and (finer := finer_resolution(samples, size)):
        fine, reach = finer
        shortest, longest = distance_range(fine, min_distance, max_distance)
        if shortest < (longest := min(longest, reach)):
            searches.insert(0, Search(fine, shortest, longest, dots_only=True))
    elif samples and pull_down and (at_peaks := resolution_of_peaks(samples)) and at_peaks <= size:
        shortest, longest = distance_range(at_peaks, min_distance, max_distance)
        if shortest < (reach := min(longest, PEAK_REACH_BINS * at_peaks)):
            size, reason = at_peaks, "the peaks of this pull-down have enough contacts for it"
            searches = [Search(size, shortest, reach), Search(2 * size, shortest, longest, dots_only=True)]
    called_at = None if loops is None else bin_size(loops)
    if called_at and called_at not in [each.resolution for each in searches] and can_call_at(conditions, called_at):
        size, reason = called_at, "that of the loops"
        searches = [Search(size, *distance_range(size, min_distance, max_distance))]
    log.info("resolution %s: %s", format_length(size), reason)
    # A range of distances that only the finer bins can resolve is left to them.
    return [each for each in searches if each.shortest <= each.longest - each.longest % each.resolution] or searches


def _extended_to_loops(searches: list[Search], loops: pd.DataFrame, max_distance: Length | None) -> list[Search]:
    """Extend the coarsest search to the longest of the given loops, unless the user has set a limit."""
    *finer, coarsest = searches
    longest = coarsest.longest
    if max_distance is None:
        longest = max(longest, min(int(spans(loops).max(initial=0)), LONGEST_BP))
    return [*finer, coarsest._replace(shortest=min(coarsest.shortest, longest // 2), longest=longest)]
