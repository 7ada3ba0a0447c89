"""The page of an evaluation: the summary, then a section for each analysis, then the methods."""

from collections.abc import Iterator

import pandas as pd

from chromaloop.calling.evidence import DOT_FDR
from chromaloop.evaluation import report_sections as analyses
from chromaloop.evaluation.findings import Findings
from chromaloop.evaluation.methods import NOT_INDEPENDENT, methods_paragraphs
from chromaloop.evaluation.saturation_report import saturation_blocks, saturation_methods
from chromaloop.genome import format_length
from chromaloop.html.page import Block, Figure, Headline, Note, Section, Table
from chromaloop.plotting import charts
from chromaloop.plotting.style import colours

# Support below this multiple of chance more often means a wrong reference, such as another assembly, than bad calls.
SUSPECT_SUPPORT = 2
FEWEST_TO_SUSPECT = 50

_SUMMARY_LABELS = {
    "apa": "APA",
    "apa_oe": "APA, O/E",
    "convergent_percent": "convergent (%)",
    "median_span_kb": "median span (kb)",
}
_LEFT_OUT = {
    "held_out": "a check in held-out reads (needs only raw counts)",
    "saturation": "a forecast of what more reads would give (needs only raw counts)",
    "support": "support and recovery efficiency (needs a reference, such as CTCF ChIA-PET loops)",
    "overlap": "overlap between call sets (needs a second list of calls)",
    "motifs": "CTCF motif orientation (needs motifs, as BED)",
    "classes": "promoter and enhancer classes (needs states from ChromHMM)",
    "profiles": "profiles around anchors (needs peaks or a bigWig)",
}


def evaluation_page(findings: Findings) -> list[Section]:
    sections = [Section("Summary", list(_summary(findings)))]
    if "saturation" in findings.tables:
        sections.append(Section("Sequencing depth", list(saturation_blocks(findings.tables["saturation"]))))
    if "held_out" in findings.tables:
        sections.append(Section("Held-out reads", list(_held_out(findings))))
    if findings.lists.calls.any():
        sections += [
            Section(title, list(blocks(findings)))
            for title, table, blocks in analyses.SECTIONS
            if table in findings.tables
        ]
    return [*sections, Section("Methods", list(_methods(findings))), Section("More analyses", list(_more(findings)))]


def _summary(findings: Findings) -> Iterator[Block]:
    if not findings.lists.calls.any():
        yield Note("There are no calls, so there is nothing to judge.")
        return
    if len(findings.lists) > 1 or findings.scope == "top":
        which = f"the best {findings.settings.top:,}" if findings.scope == "top" else "all"
        yield f"Headline figures are for {which} calls of {findings.first}."
    yield from _headlines(findings)
    for scope, title in findings.scopes.items():
        rows = findings.tables["summary"]
        rows = rows[rows.scope == scope].drop(columns="scope")
        if scope == findings.scope:
            rows = rows.assign(call_set=rows.call_set.map(findings.marked))
        rows = rows.assign(median_span=(rows.median_span / 1000).round().astype("Int64"))
        if "convergent" in rows:
            rows = rows.assign(convergent=100 * rows.convergent)
        rows = rows.rename(columns={"convergent": "convergent_percent", "median_span": "median_span_kb"})
        labels = {name: name.replace("supported_by_", "supported by ", 1) for name in rows.columns if "_by_" in name}
        why = " APA and recovery efficiency reward short lists, so compare callers here." * (scope == "top")
        # The cards already describe one list and its first reference.
        shown = len(rows) > 1 or len(labels) > 1
        caption = f"{title}.{why * (len(rows) > 1)}"
        yield Table(f"summary_{scope}", rows, caption, shown, labels=labels | _SUMMARY_LABELS)
    yield from map(Note, _caveats(findings))


def _headlines(findings: Findings) -> Iterator[Headline]:
    apa = findings.of_first("apa")
    span = findings.of_first("summary", "all").median_span
    meaning = f"Their median span is {format_length(int(round(span, -3) or span))}." if pd.notna(span) else ""
    yield Headline(f"{findings.lists.calls.iloc[0]:,}", "calls in all", meaning)
    if findings.evidence:
        dots, stripes, inferred = findings.evidence
        meaning = f"Of the other calls, {stripes:,} lie on a stripe and {inferred:,} are inferred."
        yield Headline(f"{dots:,}", f"dots at q < {DOT_FDR:g}", meaning)
    if pd.notna(apa.enrichment):
        meaning = "The mean observed over expected in the central 3 × 3 pixels of the calls. Without loops it is 1."
        yield Headline(f"{apa.enrichment:.2f}", "pile-up enrichment", meaning)
    if "support" in findings.tables and apa.calls:
        row = findings.of_first("support")
        meaning = f"{row.supported:,} of {row.calls:,} calls, where chance would give {row.chance:,.1f}."
        yield Headline(f"{row.supported / row.calls:.0%}", f"supported by {row.reference}", meaning)
    if "motifs" in findings.tables and (row := findings.of_first("motifs")).oriented:
        meaning = (
            f"Of {row.oriented:,} loops with one motif direction in each anchor (95% interval {row.low:.0%} to "
            f"{row.high:.0%}). Chance is 25%."
        )
        meaning += " The caller was given the sites, so this is no check." * (findings.first in findings.called_with)
        yield Headline(f"{row.share:.0%}", "have convergent CTCF motifs", meaning)
    if "held_out" in findings.tables and (total := findings.tables["held_out"].iloc[-1]).calls:
        meaning = (
            f"{total.confirmed:,} of {total.calls:,} calls on one half, where chance would give {total.chance:,.1f}."
        )
        yield Headline(f"{total.confirmed / total.calls:.0%}", "confirmed in held-out reads", meaning)


def _held_out(findings: Findings) -> Iterator[Block]:
    table, by_rank = findings.tables["held_out"], findings.tables["held_out_by_rank"]
    total = table.iloc[-1]
    yield (
        "chromaloop called loops on a random half of the contacts, and each was then tested for a dot in the other "
        "half. This checks the map and the caller; a list that was made from all the contacts cannot be tested so."
    )
    if not total.calls:
        yield Note("Half of the contacts gave no calls.")
    caption = "The test is strict and has half of the reads, so a real but faint loop often fails it."
    yield Table("held_out", table, f"The calls on one half, by their evidence there. {caption}")
    if by_rank.calls.any():
        shown = by_rank[by_rank.calls <= max(3 * total.calls, 100)].assign(call_set="calls on one half")
        yield Figure(
            "held_out",
            charts.curves(
                {"": shown},
                "calls",
                "confirmed",
                colours(shown.call_set.unique()),
                (analyses.RANK_AXIS, "Confirmed in the other half"),
                control="chance",
                mark=total.calls or None,
            ),
            "The curve rises while calls are dots, and runs parallel to its dashed control, the same calls moved along "
            "the diagonal, once they no longer are. The default list ends at the dotted line.",
        )
    yield Table("held_out_by_rank", by_rank, "Confirmed calls and chance, by the number of best calls.", shown=False)
    caption = "Every candidate on one half, and its test in the other."
    yield Table("held_out_calls", findings.tables["held_out_calls"], caption, shown=False)


def _caveats(findings: Findings) -> Iterator[str]:
    lists, settings = findings.lists, findings.settings
    if findings.set_aside:
        yield f"Calls set aside as artefacts are not counted here: {findings.set_aside}. “call” can list them."
    if findings.listed_artefacts:
        yield f"{findings.first} includes calls that it labels as artefacts: {findings.listed_artefacts}."
    for name, tracks in findings.called_with.items():
        yield f"{name} was called with {tracks} as evidence for anchors. {NOT_INDEPENDENT}"
    if lists.short.any():
        short = ", ".join(f"{name} ({calls:,})" for name, calls in lists.calls[lists.short].items())
        yield f"* Fewer than {settings.top:,} calls, which flatters rates and scores and lowers counts: {short}."
    if len(unranked := lists.index[lists.ranked_by.isna() & (lists.calls > 0)]):
        yield f"No scores in {', '.join(unranked)}: its “best” calls are a random sample."
    if len(cut := lists.other_spans[lists.other_spans > 0]):
        yield (
            f"Calls shorter than {format_length(settings.min_distance)} or longer than "
            f"{format_length(settings.max_distance)} were left out: "
            f"{', '.join(f'{count:,} of {name}' for name, count in cut.items())}."
        )
    if "support" in findings.tables:
        rows = findings.tables["support"].query("scope == 'all'")
        totals = rows.groupby("reference", sort=False)[["calls", "supported", "chance"]].sum()
        suspect = (totals.calls >= FEWEST_TO_SUSPECT) & (totals.supported <= SUSPECT_SUPPORT * totals.chance)
        if suspect.any():
            yield f"Support by {', '.join(totals.index[suspect])} is close to chance; check that the assemblies match."


def _more(findings: Findings) -> Iterator[str]:
    if findings.lists.calls.any() and (
        missing := [text for table, text in _LEFT_OUT.items() if table not in findings.tables]
    ):
        yield f"Run “chromaloop evaluate” on these calls with more options: {'; '.join(missing)}."


def _methods(findings: Findings) -> Iterator[Block]:
    yield from methods_paragraphs(findings)
    if "saturation" in findings.tables:
        yield saturation_methods(findings.tables["saturation"], findings.settings.seed)
    caption = "Each input, with the rows that were put in order, dropped, or on chromosomes that were not evaluated."
    labels = {"other_chromosomes": "elsewhere", "out_of_bounds": "past end"}
    inputs = findings.tables["inputs"]
    altered = inputs.drop(columns=["kind", "name", "file", "rows"]).fillna(0).to_numpy().any()
    yield Table("inputs", inputs, caption, bool(altered), labels=labels)
    caption = "What ranks each list, and how many of its calls count."
    yield Table("call_sets", findings.tables["call_sets"], caption, shown=len(findings.lists) > 1)
