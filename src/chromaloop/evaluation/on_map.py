"""What `evaluate` reads from the map: pile-ups, windows around single calls, and a region to show."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from chromaloop.contacts.assay import is_pull_down
from chromaloop.contacts.pileup import snippets, window_table
from chromaloop.contacts.region import drawn_contacts, picture_resolution, region_band
from chromaloop.contacts.scan import LoopsInBand, scan_loops
from chromaloop.errors import printable
from chromaloop.evaluation.apa import PileUp, RankedPiler
from chromaloop.evaluation.findings import Settings
from chromaloop.evaluation.inputs import CallSet, Inputs
from chromaloop.evaluation.tables import Tables, at_scopes, stacked
from chromaloop.genome import Region
from chromaloop.loops.matching import midpoints, rank_steps
from chromaloop.maps import ContactMap
from chromaloop.parallel import Progress
from chromaloop.plotting.views import MapView, Tile

GALLERY_COLUMNS = 6
GALLERY_FLANK = 10
REGION_BINS = 160


def map_analyses(
    inputs: Inputs, maps: list[ContactMap], settings: Settings, threads: int, progress: Progress
) -> tuple[Tables, dict[str, list[Tile]], str]:
    """Read the map once. Return the tables of the pile-ups, the gallery's rows, and the name of the weights used."""
    lists, resolution = inputs.lists, settings.resolution
    pilers = {
        name: RankedPiler(loops, resolution, tops=rank_steps(len(loops), [settings.top]))
        for name, loops in lists.items()
    }
    first = next(iter(inputs.calls.values()))
    picks = _gallery_picks(first, settings)
    windows = np.full((len(picks), 2 * GALLERY_FLANK + 1, 2 * GALLERY_FLANK + 1), np.nan)
    weights: dict[str, None] = {}
    reach = settings.max_distance + (2 * GALLERY_FLANK + 1) * resolution
    parts = [*(piler.loops for piler in pilers.values()), picks]
    starts = np.cumsum([0, *map(len, parts)])
    for band, which, rows, columns in scan_loops(
        maps, pd.concat(parts), resolution, reach, settings.weights, threads, progress, settings.assay
    ):
        *listed, picked = (
            LoopsInBand(band, which[own] - start, rows[own], columns[own])
            for start, stop in pairwise(starts)
            for own in [(which >= start) & (which < stop)]
        )
        for piler, found in zip(pilers.values(), listed, strict=True):
            piler.add(found)
        windows[picked.which] = snippets(band, picked.rows, picked.columns, GALLERY_FLANK)[1]
        if band.bias.any():
            weights[band.weights] = None
    gallery: dict[str, list[Tile]] = {}
    for (rank, loop), window, left, right in zip(picks.iterrows(), windows, *midpoints(picks), strict=True):
        title = f"#{rank + 1:,}, score {loop.score:.4g}" if first.ranked_by else ""  # type: ignore[operator]
        caption = f"{printable(loop.chrom1)}: {left / 1e6:.2f}–{right / 1e6:.2f} Mb"
        gallery.setdefault(loop.row, []).append(Tile(window, title, caption, loop.get("evidence")))
    tables = _pile_up_tables({name: piler.result() for name, piler in pilers.items()}, settings.top)
    return tables, gallery, " or ".join(weights) or "none"


def _pile_up_tables(pile_ups: dict[str, PileUp], top: int) -> Tables:
    by_rank = stacked({name: each.scores() for name, each in pile_ups.items()}, "call_set")
    windows = {
        (name, scope): window_table(each.resolution, contacts=each.matrix(n), oe=each.matrix(n, over_expected=True))
        for name, each in pile_ups.items()
        for scope, n in (("top", top), ("all", None))
    }
    apa = at_scopes(by_rank, top, "call_set")
    return {"apa": apa, "apa_by_rank": by_rank, "pile_ups": stacked(windows, "call_set", "scope")}


def map_view(maps: Sequence[ContactMap], region: Region, settings: Settings, threads: int) -> MapView:
    """The sum of `maps` in `region`, which is widened to whole bins. A long region gets larger bins."""
    size = picture_resolution(maps, region, settings.resolution)
    band, first, last = region_band(maps, region, size, settings.weights, threads, is_pull_down(maps, settings.assay))
    return MapView(Region(region.chrom, first * size, last * size), drawn_contacts(band, first, last))


def busiest_region(loops: pd.DataFrame, chromsizes: dict[str, int], resolution: int) -> Region:
    """The stretch of REGION_BINS bins that holds the most anchors of the best quarter of `loops`."""
    length = REGION_BINS * resolution
    best = (0, "", 0)
    for chrom, rows in loops.head(max(len(loops) // 4, 20)).groupby("chrom1", sort=False):
        anchors = np.sort(np.concatenate(midpoints(rows)))
        ends = np.searchsorted(anchors, anchors + 0.9 * length)
        first = int(np.argmax(ends - np.arange(len(anchors))))
        best = max(best, (ends[first] - first, str(chrom), int(anchors[first] + anchors[ends[first] - 1]) // 2))
    _, chrom, middle = best
    start = max(0, min(middle - length // 2, chromsizes[chrom] - length)) // resolution * resolution
    return Region(chrom, start, min(start + length, chromsizes[chrom]))


def _gallery_picks(calls: CallSet, settings: Settings) -> pd.DataFrame:
    """The loops for the gallery, indexed by rank. The column `row` holds the title of the row to show each in."""
    ranked = pd.concat([calls.loops, calls.rejected])
    cut = len(calls.loops) if settings.min_score is not None else min(settings.top, len(ranked))
    best = min(GALLERY_COLUMNS, cut)
    rows = {"Strongest" if calls.ranked_by else "A sample": ranked[:best]}
    if calls.ranked_by:
        line = "threshold" if settings.min_score is not None else f"rank {cut:,}"
        rows[f"Just above {line}" if cut < len(ranked) else "Weakest"] = ranked[max(best, cut - GALLERY_COLUMNS) : cut]
        rows[f"Just below {line}"] = ranked[cut : cut + GALLERY_COLUMNS]
    return pd.concat([loops.assign(row=title) for title, loops in rows.items()])
