"""What a run tells the user about the tracks: the motif and the peak at each anchor, and whether they fit the map."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.calling.track_prior import FITTED, REACH_SPREADS, site_amounts, spread_at
from chromaloop.calling.tracks import SITE, Track, Tracks, sites_near

log = logging.getLogger(__name__)

POSITION_COLUMNS = {"motifs": {"motif{}_start": "start", "motif{}_end": "end"}, "peaks": {"peak{}_summit": "position"}}
STRANDS = np.array([None, "+", "-"])
LEAST_TRUST = 0.25
"""A track whose mean trust is lower than this is reported as not fitting."""


def with_anchor_sites(loops: pd.DataFrame, tracks: Tracks) -> pd.DataFrame:
    """The loops with `motif1_start`, `motif1_end`, `motif1_strand` and `peak1_summit`, and the same for anchor 2.

    Only the given tracks get columns, and these are missing where an anchor has no site near it.
    """
    columns: dict[str, Any] = {}
    for name, track in tracks.given.items():
        for side in (1, 2):
            sites = _best_sites(loops, side, name, track)
            for column, field in POSITION_COLUMNS[name].items():
                columns[column.format(side)] = pd.arrays.IntegerArray(sites[field].copy(), sites["position"] < 0)
            if name == "motifs":
                columns[f"motif{side}_strand"] = STRANDS[sites["strand"]]
    return loops.assign(**columns)


def _best_sites(loops: pd.DataFrame, side: int, name: str, track: Track) -> np.ndarray:
    """An array of SITE with the one that adds most to each anchor's weight; the position is -1 if none is near.

    A motif that points away from the loop adds nothing, and is given only if no other is near.
    """
    best = np.zeros(len(loops), SITE)
    best["position"] = -1
    starts, ends = loops[f"start{side}"].to_numpy(), loops[f"end{side}"].to_numpy()
    shares = FITTED["models"]["both"]["shares"]
    for chrom, rows in loops.groupby("chrom1").indices.items():
        sites, middles = track.on(str(chrom)), (starts[rows] + ends[rows]) / 2
        spreads = spread_at(ends[rows] - starts[rows])
        anchor, near = sites_near(sites, middles, REACH_SPREADS * spreads)
        nearness = np.exp(-(((sites["position"][near] - middles[anchor]) / spreads[anchor]) ** 2) / 2)
        added = np.zeros(len(near))
        for kind, amounts in site_amounts(name, sites).items():
            added += shares[kind] * amounts[side - 1, near] / (amounts.sum() or 1)
        order = np.lexsort([-nearness, -added * nearness, anchor])
        first = order[np.unique(anchor[order], return_index=True)[1]]
        best[rows[anchor[first]]] = sites[near[first]]
    return best


def warn_if_tracks_do_not_fit(tracks: Tracks, calls: Iterable[np.ndarray]) -> None:
    """Warn once for each track that the maps do not bear out, as judged at these arrays of CALL."""
    scored = [each[~np.isnan(each["score"])] for each in calls]
    for name, track in tracks.given.items():
        trust = np.concatenate([np.zeros(0), *(each[f"trust_in_{name}"] for each in scored)])
        past = f"{track.past_ends:,} of its sites lie past a chromosome's end" if track.past_ends else ""
        if len(trust) and trust.mean() < LEAST_TRUST:
            log.warning(
                "%s had next to no effect, as the map shows no more dots at these %s than beside them%s. Check that "
                "the two are of one assembly; a map of a few megabases may be too small to tell",
                track.source,
                name,
                past and f", and {past}",
            )
        elif past:
            log.warning("%s: %s and were left out; check that it is of the map's assembly", track.source, past)
