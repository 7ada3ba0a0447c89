"""A check of a map that needs no reference list: call loops on half of its contacts, and look for them in the rest.

The test is plainer than the one behind a call's q-value, and shares no code with it, so that it can check that one.
"""

import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from chromaloop.calling.caller import BandCaller
from chromaloop.calling.plan import make_plan
from chromaloop.calling.table import Artefact, by_position, loop_table
from chromaloop.contacts.assay import AUTO
from chromaloop.contacts.band import Band
from chromaloop.contacts.load import make_band
from chromaloop.contacts.scan import scan
from chromaloop.evaluation.support import repeats
from chromaloop.evaluation.thinning import check_single_contacts, thin
from chromaloop.genome import Region, chromosome_key
from chromaloop.loops.evidence import LABELS
from chromaloop.loops.matching import among_first, as_points, best_first, rank_steps
from chromaloop.loops.table import ANCHOR_COLUMNS
from chromaloop.maps import ContactMap
from chromaloop.parallel import Progress, in_order

REACH = 7
CONFIRMED_BELOW = 0.05
SAME_DOT_BINS = 3
CHANCE_SHIFTS = (-61, -47, -33, -19, 19, 33, 47, 61)
"""Bins by which a call is slid along the diagonal, for a control at the same distance and in the same neighbourhood."""
CALLS_AT_ONCE = 512


def held_out_tables(
    maps: Sequence[ContactMap],
    regions: Sequence[Region],
    resolution: int,
    distances: tuple[int, int],
    balance: str,
    seed: int,
    threads: int,
    progress: Progress,
    assay: str = AUTO,
) -> dict[str, pd.DataFrame]:
    """`held_out_calls` has every candidate of one half, best first; `held_out` and `held_out_by_rank` count them."""
    plan = make_plan([maps], resolution=resolution, min_distance=distances[0], max_distance=distances[1], assay=assay)
    [search] = plan.searches
    maps = plan.scaffolds.joined(maps)
    pieces = [piece for region in plan.scaffolds.covering(regions) for piece in search.pieces(maps, region)]
    parts = []
    # Stored weights know both halves, and differ between formats, so each half is balanced on its own.
    for piece, band in scan(maps, pieces, "none", threads, progress, assay):
        source = f"{' + '.join(each.path for each in maps)} on {band.chrom}"
        check_single_contacts(band.counts, band.raw, source, "held_out")
        seen, unseen = split_band(band, seed, "none" if balance.lower() == "none" else "fresh", threads, plan.pull_down)
        calls = BandCaller(seen, plan, search, threads).calls[0]
        calls = calls[piece.owns(calls["row"], calls["column"]) & (calls["artefact"] == Artefact.NONE)]
        table = _as_table({band.chrom: calls[by_position(calls)]}, maps[0])
        rows, columns = (table[start].to_numpy() // resolution for start in ("start1", "start2"))
        parts.append(table.assign(**_tested(unseen, rows, columns, threads)))
    parts = parts or [_as_table({}, maps[0]).assign(held_out_pvalue=1.0, chance=0.0)]
    table = best_first(plan.scaffolds.restored(pd.concat(parts, ignore_index=True), regions))
    # A second call on one dot is a miss, in the control too.
    fresh = ~repeats(as_points(table)[0], SAME_DOT_BINS * resolution)
    table = table.assign(
        called=plan.selects(table),
        confirmed=fresh & (table.held_out_pvalue < CONFIRMED_BELOW),
        chance=fresh * table.pop("chance"),
    )
    called = table[table.called]
    groups = {label: called[called.evidence == label] for label in LABELS} | {"all": called}
    counts = [(label, len(rows), rows.confirmed.sum(), round(rows.chance.sum(), 1)) for label, rows in groups.items()]
    tops = rank_steps(len(table), [max(len(called), 1)])
    by_rank = {name: among_first(table[name].to_numpy(), tops).round(2) for name in ("confirmed", "chance")}
    return {
        "held_out": pd.DataFrame(counts, columns=["evidence", "calls", "confirmed", "chance"]),
        "held_out_by_rank": pd.DataFrame({"calls": tops, **by_rank}),
        "held_out_calls": table,
    }


def split_band(
    band: Band, seed: int, balance: str = "fresh", threads: int = 1, pull_down: bool = False
) -> tuple[Band, Band]:
    """Two bands, with each contact dealt to one of them by a coin that depends only on the seed and the band."""
    rng = np.random.default_rng([seed, zlib.crc32(chromosome_key(band.chrom).encode()), band.first])
    first = thin(band.counts, 0.5, rng)
    second = np.rint(band.counts) - first
    seen, unseen = (
        make_band(
            band.chrom, band.resolution, band.first, counts, balance, None, band.reach, threads, pull_down=pull_down
        )
        for counts in (first, second)
    )
    return seen, unseen


def dot_pvalues(band: Band, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n,) the worst of six one-sided binomial tests of the 3 × 3 pixels; NaN where none of those is observed."""
    masks = _masks()
    windows = band.windows(rows - REACH, columns - REACH, 2 * REACH + 1)
    counts, expected = ((each.reshape(-1, len(masks)) @ masks).astype(np.float64) for each in windows)
    hits, usual = counts[:, :1].astype(np.int64), expected[:, :1]
    share = usual / np.maximum(usual + expected[:, 1:], 1e-30)
    pvalues = bdtrc(hits - 1, hits + counts[:, 1:].astype(np.int64), share)
    usable = expected[:, 1:] > 0
    return np.where((usual[:, 0] > 0) & usable.any(1), pvalues.max(1, where=usable, initial=0), np.nan)


def _masks() -> np.ndarray:
    """(pixels, 7): the centre; a ring, the corner towards the diagonal, the rows, the columns, their inner halves."""
    down, across = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
    in_rows, in_columns = abs(down) <= 1, abs(across) <= 1
    inwards, downwards = across < 0, down > 0
    around = [
        ~in_rows & ~in_columns,
        inwards & downwards,
        in_rows,
        in_columns,
        in_rows & inwards,
        in_columns & downwards,
    ]
    away = np.maximum(abs(down), abs(across)) > 2
    return np.column_stack([in_rows & in_columns, *(away & each for each in around)]).astype(np.float32)


def _tested(band: Band, rows: np.ndarray, columns: np.ndarray, threads: int) -> dict[str, np.ndarray]:
    """Each call's p-value, and its `chance`: the share that pass of its controls on observed pixels."""
    shifts = np.array([0, *CHANCE_SHIFTS])

    def test(first: int) -> np.ndarray:
        slid = ((bins[first : first + CALLS_AT_ONCE, None] + shifts).ravel() for bins in (rows, columns))
        return dot_pvalues(band, *slid)

    batches = in_order(test, range(0, len(rows), CALLS_AT_ONCE), threads)
    pvalues = np.concatenate([np.zeros(0), *batches]).reshape(-1, len(shifts))
    own, controls = np.nan_to_num(pvalues[:, 0], nan=1), pvalues[:, 1:]
    return {
        "held_out_pvalue": np.array([float(f"{value:.4g}") for value in own.tolist()]),
        "chance": ((controls < CONFIRMED_BELOW).sum(1) / np.isfinite(controls).sum(1).clip(1)).round(3),
    }


def _as_table(calls: dict[str, np.ndarray], contact_map: ContactMap) -> pd.DataFrame:
    return loop_table(calls.items(), contact_map.chromsizes)[[*ANCHOR_COLUMNS, "score", "qvalue", "evidence"]]
