"""One region of a map as a square matrix, for a picture."""

from collections.abc import Sequence

from chromaloop.contacts.band import Band
from chromaloop.contacts.load import load_band
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Region, format_length
from chromaloop.maps import ContactMap

MAX_BINS = 4_000
USUAL_BINS = 1_000
MARGIN_BINS = 100


def picture_resolution(maps: Sequence[ContactMap], region: Region, resolution: int) -> int:
    """`resolution`, or for a long region a multiple of it that gives at most USUAL_BINS across."""
    needed = -(-(region.end - region.start) // (USUAL_BINS * resolution)) * resolution
    if needed == resolution:
        return resolution
    stored = (size for size in maps[0].resolutions if all(size in each.resolutions for each in maps))
    return next((size for size in stored if needed <= size <= 4 * needed), needed)


def region_band(
    maps: Sequence[ContactMap], region: Region, resolution: int, balance: str = "auto", threads: int = 1
) -> tuple[Band, int, int]:
    """A band that holds every pixel of `region` in the sum of `maps`, the region's first bin, and one past its last."""
    first, last = region.start // resolution, -(-region.end // resolution)
    if last - first > MAX_BINS:
        raise ChromaloopError(
            f"{region} is {last - first:,} bins of {format_length(resolution)}, and a picture can have {MAX_BINS:,}; "
            "choose a shorter region or a coarser `resolution`"
        )
    # Biases are judged from a bin's whole neighbourhood, which a small region alone would not give.
    end = min((last + MARGIN_BINS) * resolution, maps[0].chromsizes[region.chrom])
    around = Region(region.chrom, max(first - MARGIN_BINS, 0) * resolution, end)
    band = load_band(maps, around, resolution, max(last - first, MARGIN_BINS) * resolution, balance, threads)
    return band, first, last
