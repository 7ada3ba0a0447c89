"""What a map holds, before anything is called."""

from dataclasses import dataclass

from chromaloop.contacts.depth import COARSEST, measure_depth
from chromaloop.contacts.resolution import resolution_by_depth, usable_resolutions
from chromaloop.errors import ChromaloopError
from chromaloop.maps import MapSource, as_map


@dataclass(frozen=True)
class MapInfo:
    """Sizes are in bp.

    weights: the stored vectors' names, for every stored resolution.
    depths: contacts per pixel 100 kb from the diagonal, for the stored resolutions that are fine enough for loops.
    resolution: the one that `call_loops` would choose, or None if it would refuse the map; `reason` says why.
    """

    format: str
    assembly: str | None
    chromosomes: dict[str, int]
    weights: dict[int, list[str]]
    depths: dict[int, float]
    resolution: int | None
    reason: str


def map_info(contact_map: MapSource) -> MapInfo:
    """Describe a map, as `chromaloop info` does.

    Parameters
    ----------
    contact_map : path, URI or cooler.Cooler

    Returns
    -------
    MapInfo
        `format`, `assembly`, `chromosomes` with their sizes, `weights` and `depths` by bin size, and the `resolution`
        that `call_loops` would choose, with its `reason`.

    Examples
    --------
    >>> chromaloop.map_info("simulated.cool").resolution
    10000
    """
    opened = as_map(contact_map)
    weights = {size: opened.weight_names(size) for size in opened.resolutions}
    depths = {size: measure_depth(opened, size) for size in opened.resolutions if size <= COARSEST}
    facts = (opened.format, opened.assembly, opened.chromsizes, weights, depths)
    try:
        usable_resolutions([opened])
    except ChromaloopError as refusal:
        return MapInfo(*facts, None, str(refusal))
    return MapInfo(*facts, *resolution_by_depth([[opened]]))
