"""The one choice of bin size, for every command."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chromaloop.contacts.depth import COARSEST, depth_needed, measure_depth
from chromaloop.contacts.load import stored_resolution
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, format_length, parse_length
from chromaloop.maps import ContactMap

log = logging.getLogger(__name__)

USUAL = (5_000, 10_000, 20_000, 25_000)
FINE = (1_000, 2_000)
FINE_DEPTH_AT = 20
"""Fine bins are judged by the contacts this many bins from the diagonal, which for 5 kb bins is 100 kb."""
DEPTH_FOR_FINER_TOO = 5.0
PEAK_GAIN = 5
"""A pixel between two peaks of a pull-down has about this many times the contacts of an average one."""
PEAK_REACH_BINS = 200
"""Further out, the peaks of a pull-down that is not deep share too few contacts for the finer of its two bin sizes."""
SMALL_CHROMOSOME = 10_000_000
STEEP_DECAY = 13
"""Contacts at 20 kb over those at 200 kb: 5 to 9 in mammals, and 19 to 45 in budding yeast."""
SHORTEST_BP, LONGEST_BP = 30_000, 3_000_000
SHORTEST_BINS, LONGEST_BINS = 5, 1_000

Samples = Sequence[Sequence[ContactMap]]
"""For each sample, the maps that are summed to give it."""


class Choice(NamedTuple):
    resolution: int
    reason: str


def choose_resolution(
    samples: Samples, asked: Length | None = None, *, called_at: int | None = None, allow_coarse: bool = False
) -> int:
    """The bin size in bp: the one `asked` for, else the one that the loops were `called_at`, else by the depth.

    Bins too coarse for calling are refused, unless `allow_coarse`: they are good enough for a picture.
    """
    maps = [each for sample in samples for each in sample]
    if asked is not None:
        size = parse_length(asked)
        for each in maps:
            stored_resolution(each, size)
        if size > COARSEST and not allow_coarse:
            raise ChromaloopError(
                f"bins of {format_length(size)} are too coarse for loops; use {format_length(COARSEST)} or finer"
            )
        return size
    if called_at and (allow_coarse or called_at <= COARSEST) and _readable(maps, called_at):
        choice = Choice(called_at, "that of the loops")
    elif allow_coarse and (finest := max(each.resolutions[0] for each in maps)) > COARSEST:
        choice = Choice(choose_resolution(samples, finest, allow_coarse=True), "the finest that is stored")
    else:
        choice = resolution_by_depth(samples)
    log.info("resolution %s: %s", format_length(choice.resolution), choice.reason)
    return choice.resolution


def resolution_by_depth(samples: Samples) -> Choice:
    """The finest usual bin size at which the median sample, or the shallower of two, is deep enough.

    A small genome has short loops, and gets finer bins than are usual.
    """
    maps = [each for sample in samples for each in sample]
    options = usable_resolutions(maps)
    if _is_small_genome(samples) and (size := _finest_with(samples, depth_needed(FINE[0]))[0]):
        return Choice(size, "a small genome, whose contacts fall steeply with distance")
    base = options[min(1, len(options) - 1)] if options[0] < USUAL[0] else options[0]
    measured = _median_depth(samples, base)
    depths = {option: measured * (option / base) ** 2 for option in options}
    chosen = next((option for option in options if depths[option] >= depth_needed(option)), options[-1])
    reason = f"{depths[chosen]:.3g} contacts per pixel at 100 kb"
    if chosen != options[0]:
        finer = options[options.index(chosen) - 1]
        reason += f"; {format_length(finer)} would have {depths[finer]:.2g} and needs {depth_needed(finer):g}"
    elif all(stored >= chosen for stored in maps[0].resolutions):
        reason += ", and the map has no finer bins"
    return Choice(chosen, reason)


def can_call_at(samples: Samples, resolution: int) -> bool:
    return resolution <= COARSEST and _readable([each for sample in samples for each in sample], resolution)


def finer_resolution(samples: Samples, resolution: int) -> tuple[int, int] | None:
    """Bins of at most half this size at which the median sample is deep enough for short loops, if there are any.

    Returns their size and their reach in bp. They reach as far as a pixel has the contacts that any bin size needs, if
    contacts fall in inverse proportion to the distance.
    """
    size, depth = _finest_with(samples, DEPTH_FOR_FINER_TOO)
    if not size or 2 * size > resolution:
        return None
    return size, size * int(FINE_DEPTH_AT * depth / depth_needed(size))


def resolution_of_peaks(samples: Samples) -> int | None:
    """For a pull-down: bins of about 5 kb, if its peaks have enough contacts for them and the map is not deep.

    Such a map needs two bin sizes. These keep neighbouring peaks apart, but loops between broad or weak peaks show
    only in bins twice as wide.
    """
    size = usable_resolutions([each for sample in samples for each in sample])[0]
    if size >= 1.5 * USUAL[0]:
        return None
    return size if depth_needed(size) / PEAK_GAIN <= _median_depth(samples, size) < DEPTH_FOR_FINER_TOO else None


def distance_range(resolution: int, min_distance: Length | None, max_distance: Length | None) -> tuple[int, int]:
    """The shortest and the longest loop in bp: as given, or else 30 kb to 3 Mb, and 5 to 1,000 bins under 5 kb."""
    fine = resolution < USUAL[0]
    shortest = SHORTEST_BINS * resolution if fine else SHORTEST_BP
    longest = min(LONGEST_BINS * resolution, LONGEST_BP)
    return (
        shortest if min_distance is None else parse_length(min_distance),
        longest if max_distance is None else parse_length(max_distance),
    )


def _median_depth(samples: Samples, resolution: int, distance: int = 100_000) -> float:
    depths = (sum(measure_depth(each, resolution, distance=distance) for each in sample) for sample in samples)
    return sorted(depths)[(len(samples) - 1) // 2]


def _is_small_genome(samples: Samples) -> bool:
    """A locus saved as a chromosome of its own is short too, but its contacts fall as slowly as its genome's."""
    maps = [each for sample in samples for each in sample]
    if max(maps[0].chromsizes.values()) > SMALL_CHROMOSOME:
        return False
    near, far = (_median_depth(samples, usable_resolutions(maps)[0], distance) for distance in (20_000, 200_000))
    return near > STEEP_DECAY * far > 0


def _finest_with(samples: Samples, least: float) -> tuple[int, float]:
    """The finest of the FINE bin sizes with at `least` so many contacts FINE_DEPTH_AT bins from the diagonal.

    Returns that size and its contacts, or zeros if there is none.
    """
    maps = [each for sample in samples for each in sample]
    # Coarser bins are quicker to read, and contacts go with a pixel's area.
    base = usable_resolutions(maps)[0]
    for size in usable_resolutions(maps, FINE):
        if size <= 1.25 * FINE[-1]:
            depth = _median_depth(samples, base, FINE_DEPTH_AT * size) * (size / base) ** 2
            if depth >= least:
                return size, depth
    return 0, 0.0


def usable_resolutions(maps: Sequence[ContactMap], wanted: Sequence[int] = USUAL) -> list[int]:
    """For each usual bin size, the nearest that every map can be read at. Ascending."""
    stored = {size for each in maps for size in each.resolutions}
    multiples = {size * factor for size in stored for factor in range(1, COARSEST // size + 1)}
    shared = [size for size in multiples if _readable(maps, size)]
    if not shared:
        held = listing(map(format_length, sorted(stored)))
        if len(maps) > 1 and all(each.resolutions[0] <= COARSEST for each in maps):
            raise ChromaloopError(f"the maps have no bin size in common ({held}); bin them alike")
        raise ChromaloopError(
            f"bins of {held} are too coarse for loops; bin the contacts at {format_length(COARSEST)} or finer"
        )
    return sorted({min(shared, key=lambda size: (abs(np.log(size / usual)), size)) for usual in wanted})


def _readable(maps: Sequence[ContactMap], size: int) -> bool:
    return all(any(size % stored == 0 for stored in each.resolutions) for each in maps)
