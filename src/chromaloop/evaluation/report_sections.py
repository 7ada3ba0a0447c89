"""The figures and tables of each analysis in an evaluation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chromaloop.evaluation.findings import Findings
from chromaloop.genome import format_length
from chromaloop.html.page import Block, Figure, Note, Table
from chromaloop.plotting import charts, heatmaps, windows
from chromaloop.plotting.marks import Marks
from chromaloop.plotting.style import colours, label

RANK_AXIS = "Number of best calls"
FEWEST_FOR_A_RATE = 10


def _support(findings: Findings) -> Iterator[Block]:
    by_rank, table = findings.tables["support_by_rank"], findings.tables["support"]
    figure = charts.curves(
        _split(by_rank, "reference"),
        "calls",
        "supported",
        _colours(findings),
        (RANK_AXIS, "Supported calls"),
        control="chance",
        log_x=findings.lists.calls.max() > 20 * findings.settings.top,
        mark=_cut(findings),
    )
    good = "A good list rises steeply and stays far above its dashed control, the same calls moved along the chromosome"
    yield Figure("support", figure, f"{good}{'; the dotted line is where lists are compared' * bool(_cut(findings))}.")
    yield Table("support_by_rank", by_rank, "Support and chance, by the number of best calls.", shown=False)
    yield Table("support", table, "Support, chance and recovery efficiency of each list.", shown=False)
    if len(findings.lists) == 1:
        return
    per_thousand = _by_scope(findings, table.assign(rem=table.rem * 1000))
    yield Figure(
        "recovery_efficiency",
        charts.grouped_bars(per_thousand, "reference", "rem", _legend(findings), "Recovery efficiency × 1,000"),
        "Higher is better: more of the reference is recovered for each call spent, but only lists of one length can "
        "be compared.",
    )


def _apa(findings: Findings) -> Iterator[Block]:
    table, by_rank = findings.tables["apa"], findings.tables["apa_by_rank"]
    shortest = format_length(findings.settings.pile_up_from)
    if not table.piled_up.any():
        yield Note("No call could be piled up: the map has no contacts around any.")
    else:
        rows = {
            title: {
                _name(findings, row.call_set, scope): _panel(findings, row)
                for _, row in table[table.scope == scope].iterrows()
            }
            for scope, title in findings.scopes.items()
        }
        yield Figure(
            "pile_up",
            windows.pile_ups(rows, findings.settings.resolution),
            "Real loops give a red centre that fades outwards. A pile-up uses the map that the calls came from, so a "
            "caller that picks noisy pixels also scores well, but with one hot pixel and nothing around it. References "
            "and motifs are the independent tests, unless the caller was given motifs or peaks.",
        )
    scored = by_rank.piled_up - by_rank.near_diagonal
    steady = by_rank[scored >= min(FEWEST_FOR_A_RATE, scored.max())]
    if table.piled_up.any() and table.apa.isna().all():
        yield Note(f"There is no APA score: it needs calls of {shortest} or more, with contacts in the lower left.")
    if steady.apa.notna().any():
        scores = {"Balanced contacts": steady, "Observed / expected": steady.assign(apa=steady.apa_oe)}
        axis_labels, whole = (RANK_AXIS, "APA score"), findings.of_first("apa", "all")
        scores_of_one = f" All calls together score {whole.apa:.2f} and {whole.apa_oe:.2f}."
        yield Figure(
            "apa_by_rank",
            charts.curves(
                scores, "calls", "apa", _colours(findings), axis_labels, log_x=True, baseline=1, mark=_cut(findings)
            ),
            f"Aggregate peak analysis (APA) of the calls of {shortest} or more. A good list stays well above 1 as "
            "weaker calls are added. The left score is lower for lists of short loops, and the right one does not "
            f"depend on the decay with distance.{scores_of_one * (len(findings.lists) == 1 and pd.notna(whole.apa))}",
        )
    yield Table(
        "apa",
        table[table.scope.isin(list(findings.scopes))],
        f"Calls under {shortest} are near the diagonal: they are piled up with it masked, but are in neither APA.",
        shown=len(findings.lists) > 1,
        labels={"apa": "APA", "apa_oe": "APA, O/E", "centre_oe": "centre, O/E"},
    )
    yield Table("apa_by_rank", by_rank, "APA scores, by the number of best calls.", shown=False)
    yield Table("pile_ups", findings.tables["pile_ups"], "The pixels of the pile-ups.", shown=False)


def _motifs(findings: Findings) -> Iterator[Block]:
    table = findings.tables["motifs"]
    caption = "All orientations of motifs, with the loops that have no motif or both directions."
    yield Table("motifs", table, caption, shown=False)
    if _is_one_bar(findings):
        return
    yield Figure(
        "motifs",
        charts.shares_with_intervals(
            _by_scope(findings, table), "oriented", _legend(findings), "Convergent share of n oriented loops", 0.25
        ),
        "Cohesin stops at CTCF motifs that face each other, so real loops lie far above the dashed 25% of chance "
        "(lines are 95% intervals).",
    )


def _overlap(findings: Findings) -> Iterator[Block]:
    table, by_rank = findings.tables["overlap"], findings.tables["overlap_by_rank"]
    matches = {"exact": "same pixel", "tolerant": f"within {format_length(findings.settings.tolerance)}"}
    for scope, title in findings.scopes.items():
        names = {name: _name(findings, name, scope) for name in _colours(findings)}
        rows = table[table.scope == scope].copy()
        rows["members"] = pd.Series([tuple(map(names.get, each)) for each in rows.members], rows.index, object)
        colours = {names[name]: colour for name, colour in _colours(findings).items()}
        yield Figure(
            f"overlap_{scope}",
            charts.upset({f"{title}, {words}": rows[rows.match == match] for match, words in matches.items()}, colours),
            "Each bar counts the loops that exactly the dotted lists have; those that many callers find are the "
            "safest, and a tall coloured bar is either a caller's discoveries or its noise.",
        )
    steady = by_rank[by_rank.calls >= min(FEWEST_FOR_A_RATE, by_rank.calls.max())]
    panels = {f"Also in {name}": rows for name, rows in _split(steady, "other", list(_colours(findings))).items()}
    yield Figure(
        "overlap_by_rank",
        charts.curves(
            panels, "calls", "rate", _colours(findings), (RANK_AXIS, "Overlap rate"), log_x=True, percent=True
        ),
        "If scores mean something, the best calls are the likeliest to be in another caller's full list, and the "
        "curves fall to the right.",
    )
    combinations = table.assign(members=table.members.map(" & ".join))
    yield Table("overlap", combinations, "The loops that each combination of lists shares.", shown=False)
    yield Table("overlap_by_rank", by_rank, "Overlap rates, by the number of best calls.", shown=False)


def _classes(findings: Findings) -> Iterator[Block]:
    table = findings.tables["classes"]
    meaning = (
        "Anchors are promoters (P), enhancers (E) or neither (N). Most real loops touch a regulatory element, so a "
        "large N-N share suggests noise."
    )
    if _is_one_bar(findings):
        yield f"Calls by class: {_shares_in_words(table, 'class')}. {meaning}"
    else:
        yield Figure("classes", charts.stacked_shares(_by_scope(findings, table), "class", _legend(findings)), meaning)
    yield Table("classes", table, "The classes of the calls on chromosomes that have states.", shown=False)


def _profiles(findings: Findings) -> Iterator[Block]:
    table = findings.tables["profiles"]
    for scope, title in findings.scopes.items():
        rows = table[table.scope == scope].assign(offset=table.offset / 1000)
        rows = rows.assign(call_set=rows.call_set.map(findings.marked))
        units = " or ".join(rows.unit.unique()).capitalize()
        panels = {f"{name}, {title.lower()}": each for name, each in _split(rows, "track").items()}
        yield Figure(
            f"profiles_{scope}",
            charts.curves(panels, "offset", "value", _legend(findings), ("Distance from anchor (kb)", units)),
            "For a protein that holds loops, such as CTCF or cohesin, good anchors give a tall, narrow peak at 0.",
        )
    yield Table("profiles", table, "The profiles around anchors.", shown=False)


def _spans(findings: Findings) -> Iterator[Block]:
    table, distribution = findings.tables["spans"], findings.tables["span_distribution"]
    first = table[(table.call_set == findings.first) & (table.scope == "all")]
    panels = _by_scope(findings, distribution.assign(span=distribution.span / 1e6))
    yield Figure(
        "span_distribution",
        charts.curves(
            panels, "span", "share", _legend(findings), ("Span (Mb)", "Calls up to this span"), log_x=True, percent=True
        ),
        f"Calls of {findings.first} by span: {_shares_in_words(first, 'span')}. Most mammalian loops are under 500 kb. "
        "A steep start suggests false calls beside the diagonal, and many long calls often come from sparse pixels.",
    )
    yield Table("spans", table, "The number of calls in each class of span.", shown=False)
    yield Table("span_distribution", distribution, "The percentiles of the spans, in bp.", shown=False)


def _heat_maps(findings: Findings) -> Iterator[Block]:
    if findings.view is None:
        return
    first, *others = (
        Marks(name, loops, _colours(findings)[name], above=name == findings.first)
        for name, loops in findings.shown.items()
    )
    if findings.shown_reference:
        others.append(Marks(*findings.shown_reference, "#ffffff", above=False))
    yield Figure(
        "heat_maps",
        heatmaps.heat_maps(findings.view, [[first, other] for other in others] or [[first]]),
        f"{findings.scopes[findings.scope]} in {findings.view.region}: rings should sit on dark dots, often at the "
        "corners of domains. Grey bins have no coverage. “chromaloop evaluate” can show another region.",
    )


def _gallery(findings: Findings) -> Iterator[Block]:
    if not findings.gallery:
        yield Note(f"{findings.first} has no calls to show.")
        return
    size = len(next(iter(findings.gallery.values()))[0].ratios) * findings.settings.resolution
    yield Figure(
        "gallery",
        windows.gallery(findings.gallery),
        f"Single calls of {findings.first}, each in the middle of {format_length(size)}: the strongest should be plain "
        "dots, and a well-placed threshold has faint dots above it and little below.",
    )
    if findings.settings.min_score is None and findings.lists.calls.iloc[0] <= findings.settings.top:
        yield Note("To see calls on both sides of a threshold, give a longer list and a lowest score.")


SECTIONS = (
    ("Support by references", "support", _support),
    ("Aggregate peaks", "apa", _apa),
    ("On the map", "apa", _heat_maps),
    ("Gallery", "apa", _gallery),
    ("CTCF motifs", "motifs", _motifs),
    ("Overlap", "overlap", _overlap),
    ("Promoters and enhancers", "classes", _classes),
    ("Around anchors", "profiles", _profiles),
    ("Spans", "spans", _spans),
)
"""For each section: its title, the table that it needs, and the function that makes its content."""


def _colours(findings: Findings) -> dict[str, str]:
    return colours(findings.lists.index)


def _is_one_bar(findings: Findings) -> bool:
    """Whether a chart with a bar for each list and scope would have only one. Words then say it as well."""
    return len(findings.lists) == len(findings.scopes) == 1


def _shares_in_words(table: pd.DataFrame, part: str) -> str:
    return ", ".join(f"{name} ({share:.0%})" for name, share in zip(table[part], table.share.fillna(0), strict=True))


def _cut(findings: Findings) -> int | None:
    return findings.settings.top if findings.scope == "top" else None


def _name(findings: Findings, name: str, scope: str) -> str:
    return findings.marked(name) if scope == findings.scope else name


def _legend(findings: Findings) -> dict[str, str]:
    return {findings.marked(name): colour for name, colour in _colours(findings).items()}


def _by_scope(findings: Findings, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Split a table into a panel for each scope, with the lists named as in `_legend`."""
    table = table.assign(call_set=table.call_set.map(findings.marked))
    return {title: table[table.scope == scope] for scope, title in findings.scopes.items()}


def _split(table: pd.DataFrame, column: str, names: list[str] | None = None) -> dict[str, pd.DataFrame]:
    """Split a table into a panel for each name in `column`. Trailing spaces keep equal shortened titles distinct."""
    panels: dict[str, pd.DataFrame] = {}
    for name in names or table[column].unique():
        title = label(name)
        while title in panels:
            title += " "
        panels[title] = table[table[column] == name]
    return panels


def _panel(findings: Findings, row: pd.Series) -> tuple[np.ndarray, str]:
    """The mean window of one row of the `apa` table, and the text to write above it."""
    pixels = findings.tables["pile_ups"].groupby(["call_set", "scope"]).get_group((row.call_set, row.scope))
    window = pixels.pivot(index="offset1", columns="offset2", values="oe").to_numpy()
    return window, f"enrichment {row.enrichment:.2f}" if pd.notna(row.enrichment) else "no coverage"
