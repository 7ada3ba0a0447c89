"""The motifs and peaks that a user gives as evidence of where anchors lie."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from chromaloop.contacts.scaffolds import Group, Scaffolds
from chromaloop.io.coordinates import MAX_POSITION
from chromaloop.io.tables import source_of
from chromaloop.io.tracks import TrackSource, read_bed
from chromaloop.loops.matching import expand_ranges

log = logging.getLogger(__name__)

SITE = np.dtype([(name, "i8") for name in ("start", "end", "position")] + [("strand", "i1"), ("strength", "f8")])
"""A motif or a peak, in bp.

position: a peak's summit, or a motif's middle.
strand: 1 or -1 for a motif, and 0 for a peak.
strength: from 0 to 1, the rank of a peak's signal in its file. A motif has that of the peak that it lies under, or 0.
"""
UNDER_PEAK_BP = 150
"""A motif this close to a summit counts as bound."""


class Track(NamedTuple):
    """One file's sites. `by_chromosome` has an array of SITE in order of position for each of the map's chromosomes."""

    source: str
    by_chromosome: Mapping[str, np.ndarray]
    past_ends: int = 0

    def on(self, chrom: str) -> np.ndarray:
        return self.by_chromosome.get(chrom, np.zeros(0, SITE))

    def on_group(self, group: Group) -> np.ndarray:
        """The sites of the group's scaffolds, at their positions in the group."""
        parts = [self.on(chrom) for chrom in group.names]
        sites, shifts = np.concatenate(parts), group.starts.repeat([len(each) for each in parts])
        inside = sites["position"] < group.sizes.repeat([len(each) for each in parts])
        for field in ("start", "end", "position"):
            sites[field] += shifts
        return sites[inside]


@dataclass(frozen=True)
class Tracks:
    """The user's motifs and peaks. Either may be absent."""

    motifs: Track | None = None
    peaks: Track | None = None

    @property
    def given(self) -> dict[str, Track]:
        return {kind: track for kind, track in vars(self).items() if track is not None}

    def with_groups(self, scaffolds: Scaffolds) -> "Tracks":
        """The tracks with each group of scaffolds as one more chromosome."""
        extended = {}
        for kind, track in self.given.items():
            on_groups = {name: track.on_group(group) for name, group in scaffolds.groups.items()}
            extended[kind] = track._replace(by_chromosome={**track.by_chromosome, **on_groups})
        return Tracks(**extended)

    @property
    def content(self) -> list[tuple[str, str, bytes]]:
        """All that results depend on, for a study's checkpoints."""
        return [
            (kind, chrom, sites.tobytes())
            for kind, track in self.given.items()
            for chrom, sites in track.by_chromosome.items()
        ]


NO_TRACKS = Tracks()


def read_tracks(motifs: TrackSource | None, peaks: TrackSource | None, bounds: Mapping[str, int] | list[str]) -> Tracks:
    """Read the tracks for a map with these chromosomes, given with their lengths in bp if those are known."""
    sizes = bounds if isinstance(bounds, Mapping) else dict.fromkeys(bounds, MAX_POSITION)
    peak_track = motif_track = None
    if peaks is not None:
        bed = read_bed(peaks, list(sizes))
        peak_track = _track(bed.assign(strand=0, strength=_signal_ranks(bed)), sizes)
    if motifs is not None:
        bed = read_bed(motifs, list(sizes))
        bed = bed.assign(strand=bed.strand.map({"+": 1, "-": -1}), strength=0.0)
        if unstranded := bed.strand.isna().sum():
            log.warning(
                "%s: left out %s motifs without a strand; put + or - in column 6, or give such sites as `peaks`",
                source_of(bed),
                f"all {unstranded:,}" if unstranded == len(bed) else f"{unstranded:,}",
            )
        motif_track = _track(bed.dropna(subset="strand"), sizes) if unstranded < len(bed) else None
    if motif_track and peak_track:
        for chrom, sites in motif_track.by_chromosome.items():
            sites["strength"] = _strength_under(sites, peak_track.on(chrom))
    return Tracks(motif_track, peak_track)


def _signal_ranks(bed: pd.DataFrame) -> pd.Series:
    """Peak callers' signals are on many scales, so only their order counts. Peaks without one get the middle rank."""
    signal = bed.signal if bed.signal.nunique() > 1 else bed.score
    return signal.rank(pct=True).fillna(0.5)


def _track(bed: pd.DataFrame, sizes: Mapping[str, int]) -> Track:
    sites = np.zeros(len(bed), SITE)
    for field in SITE.names or ():
        sites[field] = bed["summit" if field == "position" else field]
    by_chromosome = {}
    for chrom, rows in bed.groupby("chrom").indices.items():
        own = sites[rows][sites["position"][rows] < sizes[str(chrom)]]
        by_chromosome[str(chrom)] = own[np.lexsort([own["strength"], own["strand"], own["position"]])]
    return Track(source_of(bed), by_chromosome, len(bed) - sum(map(len, by_chromosome.values())))


def _strength_under(motifs: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """(n,) the strength of the strongest peak over each motif, or 0."""
    strengths = np.zeros(len(motifs))
    motif, peak = sites_near(peaks, motifs["position"], UNDER_PEAK_BP)
    np.maximum.at(strengths, motif, peaks["strength"][peak])
    return strengths


def sites_near(sites: np.ndarray, positions: np.ndarray, reach: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the position and of the site, for every such pair that is at most `reach` bp apart."""
    first = np.searchsorted(sites["position"], positions - reach)
    return expand_ranges(first, np.searchsorted(sites["position"], positions + reach, "right"))
