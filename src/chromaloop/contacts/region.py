"""One region of a map as a square matrix, for a picture."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chromaloop.contacts.band import Band
from chromaloop.contacts.load import load_band
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region, format_length
from chromaloop.maps import ContactMap

MAX_BINS = 4_000
USUAL_BINS = 1_000
MARGIN_BINS, PULL_DOWN_MARGIN_BINS = 100, 1_000
"""Biases are judged from a bin's whole neighbourhood, and the effect of a pull-down from many pairs of peaks."""


def picture_resolution(maps: Sequence[ContactMap], region: Region, resolution: int) -> int:
    """`resolution`, or for a long region a multiple of it that gives at most USUAL_BINS across."""
    needed = -(-(region.end - region.start) // (USUAL_BINS * resolution)) * resolution
    if needed == resolution:
        return resolution
    stored = (size for size in maps[0].resolutions if all(size in each.resolutions for each in maps))
    return next((size for size in stored if needed <= size <= 4 * needed), needed)


def region_band(
    maps: Sequence[ContactMap],
    region: Region,
    resolution: int,
    balance: str = "auto",
    threads: int = 1,
    pull_down: bool = False,
) -> tuple[Band, int, int]:
    """A band that holds every pixel of `region` in the sum of `maps`, the region's first bin, and one past its last."""
    first, last = region.start // resolution, -(-region.end // resolution)
    if last - first > MAX_BINS:
        raise ChromaloopError(
            f"{region} is {last - first:,} bins of {format_length(resolution)}, and a picture can have {MAX_BINS:,}; "
            "choose a shorter region or a coarser `resolution`"
        )
    margin = PULL_DOWN_MARGIN_BINS if pull_down else MARGIN_BINS
    end = min((last + margin) * resolution, maps[0].chromsizes[region.chrom])
    around = Region(region.chrom, max(first - margin, 0) * resolution, end)
    reach = max(last - first, MARGIN_BINS) * resolution
    band = load_band(maps, around, resolution, reach, balance, threads, pull_down=pull_down)
    return band, first, last


def drawn_contacts(band: Band, first: int, last: int) -> np.ndarray:
    """The symmetric (n, n) contacts to draw: balanced or, for a pull-down, raw. NaN where nothing is observed.

    A pull-down's loops join its highest peaks, so balancing would hide them.
    """
    if band.pull_down is not None:
        band = replace(band, bias=np.sign(band.bias))
    return band.balanced(first, last)


def bias_left_in(band: Band, first: int, last: int) -> np.ndarray | None:
    """(n, n) what a pull-down's peaks multiply the decay by in its `drawn_contacts`. None for a balanced map."""
    if band.pull_down is None:
        return None
    upper = replace(band, decay=np.sign(band.decay)).tile(first, first, last - first, last - first)[1]
    return upper + upper.T
