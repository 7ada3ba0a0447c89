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
    """The finest usual bin size at which the median sample, or the shallower of two, is deep enough."""
    maps = [each for sample in samples for each in sample]
    options = usable_resolutions(maps)
    base = options[min(1, len(options) - 1)] if options[0] < USUAL[0] else options[0]
    measured = sorted(sum(measure_depth(each, base) for each in sample) for sample in samples)[(len(samples) - 1) // 2]
    depths = {option: measured * (option / base) ** 2 for option in options}
    chosen = next((option for option in options if depths[option] >= depth_needed(option)), options[-1])
    reason = f"{depths[chosen]:.3g} contacts per pixel at 100 kb"
    if chosen != options[0]:
        finer = options[options.index(chosen) - 1]
        reason += f"; {format_length(finer)} would have {depths[finer]:.2g} and needs {depth_needed(finer):g}"
    elif any(stored < chosen for stored in maps[0].resolutions):
        reason += "; finer bins are used only when asked for"
    else:
        reason += ", and the map has no finer bins"
    return Choice(chosen, reason)


def usable_resolutions(maps: Sequence[ContactMap]) -> list[int]:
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
    return sorted({min(shared, key=lambda size: (abs(np.log(size / usual)), size)) for usual in USUAL})


def _readable(maps: Sequence[ContactMap], size: int) -> bool:
    return all(any(size % stored == 0 for stored in each.resolutions) for each in maps)
