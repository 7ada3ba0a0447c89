"""Whether a map comes from a pull-down (HiChIP, PLAC-seq, ChIA-PET), which its coverage shows as narrow, high peaks."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from chromaloop.contacts.band import IGNORED_DIAGONALS
from chromaloop.contacts.depth import spread_out
from chromaloop.contacts.pulldown import BASELINE_BP, baseline
from chromaloop.errors import ChromaloopError, listing
from chromaloop.maps import ContactMap

log = logging.getLogger(__name__)

AUTO, HI_C, PULL_DOWN = "auto", "hi-c", "pull-down"
ASSAYS = {HI_C: ("Hi-C", "Micro-C"), PULL_DOWN: ("pull-down", "HiChIP", "PLAC-seq", "ChIA-PET")}
"""The two kinds of map, each with the names that a user may give it."""
BIN_BP = 10_000
STRETCH_BINS, FEWEST_BINS, REACH_BINS = 200, 50, 40
MOST_STRETCHES, DECISIVE_LEAD = 25, 5
LOWEST_PEAK = 2
PEAKS_PER_STRETCH = 0.3
"""The sum of the logs by which a stretch's bins exceed the bar for a peak: one bin at 2.7 times its baseline."""


def is_pull_down(maps: Sequence[ContactMap], assay: str = AUTO) -> bool:
    """What the user's `assay` says or, if that is `auto`, whether at least half of the maps have peaks."""
    if _letters(assay) == AUTO:
        return 2 * sum(map(has_peaks, maps)) >= len(maps)
    for kind, names in ASSAYS.items():
        if _letters(assay) in map(_letters, names):
            return kind == PULL_DOWN
    choices = [AUTO, *(name.lower() for names in ASSAYS.values() for name in names)]
    raise ChromaloopError(f"there is no assay {assay!r}; choose from {listing(choices, len(choices))}")


def has_peaks(contact_map: ContactMap) -> bool:
    """Whether most stretches of the map have peaks. An amplicon or a repeat can look like one, but in few stretches."""
    stored = max((size for size in contact_map.resolutions if size <= BIN_BP), default=contact_map.resolutions[0])
    merged, lead = max(BIN_BP // stored, 1), 0
    # A damaged map is reported when it is read for the work itself, and a study then goes on without it.
    with suppress(ChromaloopError):
        for coverage in islice(_coverages(contact_map, stored, merged), MOST_STRETCHES):
            if len(coverage) >= FEWEST_BINS:
                lead += 1 if _peaks(coverage, stored * merged) > PEAKS_PER_STRETCH else -1
            if abs(lead) == DECISIVE_LEAD:
                break
    return lead > 0


def _peaks(coverage: np.ndarray, resolution: int) -> float:
    """The bar for a peak is twice the baseline, or more if ordinary bins vary much, as with uneven probes."""
    heights = coverage / np.maximum(baseline(coverage, BASELINE_BP // resolution), np.median(coverage))
    low, high = np.quantile(heights, [0.25, 0.75])
    return float(np.log(heights / max((high / low) ** 2, LOWEST_PEAK)).clip(0).sum())


def _coverages(contact_map: ContactMap, stored: int, merged: int) -> Iterator[np.ndarray]:
    """The short-range contacts of the covered bins in stretches of the map. A bin is `merged` stored ones.

    The stretches lie on a fixed grid, so the same contacts give the same answer in any format.
    """
    length, sizes = STRETCH_BINS * merged, contact_map.chromsizes
    for chrom in sorted(sizes, key=lambda name: -sizes[name]):
        occupied, starts = contact_map.occupied(chrom, stored), np.arange(0, contact_map.bins(chrom, stored), length)
        for start in spread_out(starts):
            if start >= occupied.stop or start + length <= occupied.start:
                continue
            rows, columns, values = contact_map.pixels(chrom, stored, start, start + length, REACH_BINS * merged)
            if not len(values):
                continue
            rows, columns = (rows - start) // merged, (columns - start) // merged
            used = (columns - rows >= IGNORED_DIAGONALS) & (columns < STRETCH_BINS) & np.isfinite(values)
            square = np.bincount(rows[used] * STRETCH_BINS + columns[used], values[used], STRETCH_BINS**2)
            square = square.reshape(STRETCH_BINS, STRETCH_BINS)
            # Each bin loses its fullest pixel, so that a spike or one strong loop makes no peak.
            coverage = square.sum(0) + square.sum(1) - np.maximum(square.max(0), square.max(1))
            yield coverage[coverage > 0]


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, str(name).lower()))
