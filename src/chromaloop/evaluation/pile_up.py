"""`pile_up`: the mean of a map around a list of loops."""

from collections.abc import Iterable, Sequence

from chromaloop.contacts.resolution import choose_resolution
from chromaloop.contacts.scan import scan_loops
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.pileup import CORNER, FLANK, Piler, PileUp
from chromaloop.genome import Length, parse_bins, parse_length
from chromaloop.loops.matching import bin_size
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.maps import MapSource, as_maps
from chromaloop.parallel import thread_count

WIDEST_FLANK = 50


def pile_up(
    loops: LoopSource,
    contact_map: MapSource | Sequence[MapSource],
    *,
    resolution: Length | None = None,
    flank: Length = FLANK,
    tops: int | Iterable[int] | None = None,
    max_distance: Length = "3Mb",
    balance: str = "auto",
    drop_out_of_bounds: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> PileUp:
    """Aggregate peak analysis in windows of `flank` bins to each side, for each number of best loops in `tops`.

    The result's `scores()` is a table with `apa` and `apa_oe` for each number of `calls`, and its
    `matrix(top=None, over_expected=False)` is the mean window. Loops that are `near_diagonal`, or `off_map` in a gap or
    well past `max_distance`, are left out and counted.
    """
    maps = as_maps(contact_map)
    table = read_loops(loops, maps[0].bounds, drop_out_of_bounds=drop_out_of_bounds)
    size = choose_resolution([maps], resolution, called_at=bin_size(table), allow_coarse=True)
    bins = parse_bins(flank, size)
    if not CORNER <= bins <= WIDEST_FLANK:
        raise ChromaloopError(f"flank counts bins, and must be from {CORNER} to {WIDEST_FLANK}, not {bins}")
    piler, reach = Piler(table, size, flank=bins, tops=tops, seed=seed), parse_length(max_distance) + 2 * bins * size
    for part in scan_loops(maps, piler.loops, size, reach, balance, thread_count(threads), as_stored=True):
        piler.add(part)
    return piler.result()
