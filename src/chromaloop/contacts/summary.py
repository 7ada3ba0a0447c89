"""What a map holds, before anything is called."""

from dataclasses import dataclass

from chromaloop.contacts.depth import COARSEST, measure_depth
from chromaloop.contacts.load import stored_resolution
from chromaloop.contacts.resolution import distance_range, resolution_by_depth, usable_resolutions
from chromaloop.contacts.totals import contacts_between
from chromaloop.errors import ChromaloopError
from chromaloop.maps import ContactMap, MapSource, as_map


@dataclass(frozen=True)
class MapInfo:
    """Sizes are in bp.

    weights: the stored vectors' names, for every stored resolution.
    depths: contacts per pixel 100 kb from the diagonal, for the stored resolutions that are fine enough for loops.
    resolution: the one that `call_loops` would choose, or None if it would refuse the map; `reason` says why.
    contacts: the contacts in all. None if the file holds balanced values and not counts.
    cis_share: the share of them that lie within a chromosome. None if the file holds no others.
    contacts_in_range: those whose span is within `searched`, the default range of distances at that `resolution`.
    estimated: the names of those three figures that come from a sample of a large file.
    """

    format: str
    assembly: str | None
    chromosomes: dict[str, int]
    weights: dict[int, list[str]]
    depths: dict[int, float]
    resolution: int | None
    reason: str
    contacts: int | None
    cis_share: float | None
    contacts_in_range: int | None
    searched: tuple[int, int] | None
    estimated: tuple[str, ...]


def map_info(contact_map: MapSource) -> MapInfo:
    """Describe a map, as `chromaloop info` does.

    Parameters
    ----------
    contact_map : path, URI or cooler.Cooler

    Returns
    -------
    MapInfo
        `format`, `assembly`, `chromosomes` with their sizes, `weights` and `depths` by bin size, and the `resolution`
        that `call_loops` would choose, with its `reason`. Also the `contacts` in all, their `cis_share`, and the
        `contacts_in_range` of the distances `searched`; `estimated` names those that come from a sample of the file.

    Examples
    --------
    >>> chromaloop.map_info("simulated.cool").resolution
    10000
    """
    opened = as_map(contact_map)
    weights = {size: opened.weight_names(size) for size in opened.resolutions}
    depths = {size: measure_depth(opened, size) for size in opened.resolutions if size <= COARSEST}
    resolution, reason = _choice(opened)
    totals, searched, in_range = opened.totals(), None, None
    if resolution:
        searched = distance_range(resolution, None, None)
        in_range = contacts_between(opened, stored_resolution(opened, resolution), *searched)
    counted = totals.cis + totals.trans
    exact = {
        "contacts": totals.exact or totals.stated > 0,
        "cis_share": totals.exact or not totals.trans,
        "contacts_in_range": in_range is None or in_range.exact,
    }
    return MapInfo(
        opened.format,
        opened.assembly,
        opened.chromsizes,
        weights,
        depths,
        resolution,
        reason,
        contacts=round(counted if totals.exact else totals.stated or counted) if totals.counts else None,
        cis_share=totals.cis / counted if totals.trans and totals.counts else None,
        contacts_in_range=round(in_range.cis) if in_range and totals.counts else None,
        searched=searched,
        estimated=tuple(name for name, is_exact in exact.items() if not is_exact),
    )


def _choice(contact_map: ContactMap) -> tuple[int | None, str]:
    try:
        usable_resolutions([contact_map])
    except ChromaloopError as refusal:
        return None, str(refusal)
    return resolution_by_depth([[contact_map]])
