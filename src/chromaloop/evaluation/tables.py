"""The analyses of `evaluate` that need no map, run on every call set and gathered into long tables."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from chromaloop.annotation.anchors import class_shares, convergence, loop_classes, motif_orientation
from chromaloop.evaluation.findings import Settings, anchor_padding
from chromaloop.evaluation.inputs import Inputs
from chromaloop.evaluation.overlap import overlap_by_rank, overlap_counts
from chromaloop.evaluation.profile import anchor_profiles
from chromaloop.evaluation.spans import span_classes, span_distribution
from chromaloop.evaluation.support import recovery_efficiency, support_by_rank
from chromaloop.io.bigwig import BigWig
from chromaloop.loops.evidence import ALL_LABELS, LABELS, evidence_of, tracks_behind
from chromaloop.loops.matching import rank_steps, spans

Tables = dict[str, pd.DataFrame]


def table_analyses(inputs: Inputs, settings: Settings) -> Tables:
    lists, top = inputs.lists, settings.top
    tables = {
        "call_sets": _call_sets(inputs, top),
        "spans": _in_scopes(lists, top, span_classes),
        "span_distribution": _in_scopes(lists, top, span_distribution),
    }
    if inputs.references:
        tables |= _support(inputs, settings)
    if len(lists) > 1:
        tables |= _overlap(lists, settings)
    padding = anchor_padding(tables["call_sets"], settings.padding)
    if inputs.motifs is not None:
        orientations = {name: motif_orientation(loops, inputs.motifs, padding[name]) for name, loops in lists.items()}
        tables["motifs"] = _in_scopes(orientations, top, convergence)
    if inputs.states is not None:
        classes = {name: loop_classes(loops, inputs.states, padding[name]) for name, loops in lists.items()}
        tables["classes"] = _in_scopes(classes, top, class_shares)
    if inputs.peaks:
        tables["profiles"] = _profiles(inputs, settings)
    return tables


def summary(inputs: Inputs, tables: Tables, top: int) -> pd.DataFrame:
    """A row for each call set and scope, with the main figure of each analysis."""
    keys = ["call_set", "scope"]
    table = tables["apa"].set_index(keys)[["calls", "apa", "apa_oe", "enrichment"]]
    for name in inputs.references:
        rows = tables["support"][tables["support"].reference == name]
        table[f"supported_by_{name}"] = rows.set_index(keys).supported
    if "motifs" in tables:
        table["convergent"] = tables["motifs"].set_index(keys).share
    table["median_span"] = pd.Series(
        {key: pd.Series(spans(rows)).median() for key, rows in scoped(inputs.lists, top).items()}
    )
    return table.reset_index()


def scoped(lists: Mapping[str, pd.DataFrame], top: int) -> dict[tuple[str, str], pd.DataFrame]:
    """The first `top` rows of each list and the whole list, keyed by (name, scope)."""
    return {
        (name, scope): rows.head(length)
        for name, rows in lists.items()
        for scope, length in (("top", top), ("all", len(rows)))
    }


def stacked(tables: Mapping, *names: str) -> pd.DataFrame:
    """Concatenate `tables`, with their keys in new first columns that are called `names`."""
    return pd.concat(tables, names=list(names)).reset_index(list(names)).reset_index(drop=True)


def at_scopes(by_rank: pd.DataFrame, top: int, *keys: str) -> pd.DataFrame:
    """Pick two rows from each curve by rank: that of the best `top` calls, and that of the whole list."""
    curves = by_rank.groupby(list(keys), sort=False)
    points = {
        "top": by_rank[by_rank.calls == curves.calls.transform("max").clip(upper=top)],
        "all": curves.tail(1),
    }
    table = stacked(points, "scope")
    return table[[*keys, *table.columns.drop(list(keys))]]


def _in_scopes(
    lists: Mapping[str, pd.DataFrame], top: int, analysis: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    return stacked({key: analysis(rows) for key, rows in scoped(lists, top).items()}, "call_set", "scope")


def _call_sets(inputs: Inputs, top: int) -> pd.DataFrame:
    rows = [
        {
            "call_set": name,
            "ranked_by": each.ranked_by,
            "calls": len(each.loops),
            "short": len(each.loops) < top,
            "other_spans": each.other_spans,
            "below_min_score": len(each.rejected),
            "chromosomes": each.loops.chrom1.nunique(),
            "anchor_width": np.rint((each.loops.end1 - each.loops.start1).median()),
            **_evidence(each.loops),
            **({"called_with": tracks} if (tracks := tracks_behind(each.loops)) else {}),
        }
        for name, each in inputs.calls.items()
    ]
    table = pd.DataFrame(rows)
    return table.astype({column: "Int64" for column in ("anchor_width", *ALL_LABELS) if column in table})


def _evidence(loops: pd.DataFrame) -> dict[str, int]:
    """The number of calls with each `evidence` label, if the list has such labels."""
    labels = evidence_of(loops)
    if labels is None:
        return {}
    counts = {label: int((labels == label).sum()) for label in ALL_LABELS}
    return {label: count for label, count in counts.items() if count or label in LABELS}


def _support(inputs: Inputs, settings: Settings) -> Tables:
    called = pd.concat([loops.chrom1 for loops in inputs.lists.values()]).unique()
    curves = {}
    for title, reference in inputs.references.items():
        lengths = spans(reference)
        findable = (
            reference.chrom1.isin(called) & (lengths >= settings.min_distance) & (lengths <= settings.max_distance)
        )
        for name, loops in inputs.lists.items():
            tops = rank_steps(len(loops), [settings.top])
            support = support_by_rank(loops, reference, settings.tolerance, tops=tops, seed=settings.seed)
            recovery = recovery_efficiency(loops, reference[findable], settings.tolerance, tops=tops)
            curves[name, title] = support.merge(recovery, on="calls")
    by_rank = stacked(curves, "call_set", "reference")
    return {"support": at_scopes(by_rank, settings.top, "call_set", "reference"), "support_by_rank": by_rank}


def _overlap(lists: Mapping[str, pd.DataFrame], settings: Settings) -> Tables:
    counts = {}
    for scope, length in (("top", settings.top), ("all", None)):
        heads = {name: loops[:length] for name, loops in lists.items()}
        counts[scope, "exact"] = overlap_counts(heads, 0, resolution=settings.resolution)
        counts[scope, "tolerant"] = overlap_counts(heads, settings.tolerance)
    curves = {
        (name, other): overlap_by_rank(
            loops, lists[other], settings.tolerance, tops=rank_steps(len(loops), [settings.top])
        )
        for name, loops in lists.items()
        for other in lists
        if other != name
    }
    return {"overlap": stacked(counts, "scope", "match"), "overlap_by_rank": stacked(curves, "call_set", "other")}


def _profiles(inputs: Inputs, settings: Settings) -> pd.DataFrame:
    lists = scoped(inputs.lists, settings.top)
    profiles = {
        (*key, name): profile.assign(unit="mean signal" if isinstance(track, BigWig) else "peaks per anchor")
        for name, track in inputs.peaks.items()
        for key, profile in zip(lists, anchor_profiles(list(lists.values()), track, settings.resolution), strict=True)
    }
    return stacked(profiles, "call_set", "scope", "track")
