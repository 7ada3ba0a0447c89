"""The page of an evaluation: the summary, then a section for each analysis, then the methods."""

from collections.abc import Iterator

import pandas as pd

from chromaloop import __version__
from chromaloop.evaluation import report_sections as analyses
from chromaloop.evaluation.findings import Findings, anchor_padding
from chromaloop.genome import format_length
from chromaloop.html.page import Block, Headline, Note, Section, Table

# Below this many times chance, a reference is more likely the wrong one than the calls are wrong.
SUSPECT_SUPPORT = 2
FEWEST_TO_SUSPECT = 50

_SUMMARY_LABELS = {
    "apa": "APA",
    "apa_oe": "APA, O/E",
    "convergent_percent": "convergent (%)",
    "median_span_kb": "median span (kb)",
}
_LEFT_OUT = {
    "support": "support and recovery efficiency (needs a reference, such as CTCF ChIA-PET loops)",
    "overlap": "overlap between call sets (needs a second list of calls)",
    "motifs": "CTCF motif orientation (needs motifs, as BED)",
    "classes": "promoter and enhancer classes (needs states from ChromHMM)",
    "profiles": "profiles around anchors (needs peaks or a bigWig)",
}


def evaluation_page(findings: Findings) -> list[Section]:
    sections = [Section("Summary", list(_summary(findings)))]
    if findings.lists.calls.any():
        sections += [
            Section(title, list(blocks(findings)))
            for title, table, blocks in analyses.SECTIONS
            if table in findings.tables
        ]
    return [*sections, Section("Methods", list(_methods(findings)))]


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
        yield Table(f"summary_{scope}", rows, f"{title}.{why * (len(rows) > 1)}", labels=labels | _SUMMARY_LABELS)
    yield from map(Note, _caveats(findings))


def _headlines(findings: Findings) -> Iterator[Headline]:
    apa = findings.of_first("apa")
    span = findings.of_first("summary", "all").median_span
    meaning = f"Their median span is {format_length(int(round(span, -3) or span))}." if pd.notna(span) else ""
    yield Headline(f"{findings.lists.calls.iloc[0]:,}", "calls in all", meaning)
    if pd.notna(apa.apa_oe):
        meaning = f"How far loops stand above their surroundings; 1 is not at all. Raw APA score: {apa.apa:.2f}."
        yield Headline(f"{apa.apa_oe:.2f}", "APA score, observed / expected", meaning)
    if "support" in findings.tables and apa.calls:
        row = findings.of_first("support")
        meaning = f"{row.supported:,} of {row.calls:,} calls, where chance would give {row.chance:,.1f}."
        yield Headline(f"{row.supported / row.calls:.0%}", f"supported by {row.reference}", meaning)
    if "motifs" in findings.tables and (row := findings.of_first("motifs")).oriented:
        meaning = f"Of {row.oriented:,} loops with one motif direction in each anchor. Chance is 25%."
        yield Headline(f"{row.share:.0%}", "have convergent CTCF motifs", meaning)


def _caveats(findings: Findings) -> Iterator[str]:
    lists, settings = findings.lists, findings.settings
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
    if missing := [text for table, text in _LEFT_OUT.items() if table not in findings.tables]:
        yield f"For more analyses, run “chromaloop evaluate” on these calls with more inputs: {'; '.join(missing)}."


def _methods(findings: Findings) -> Iterator[Block]:
    yield " ".join(_sentences(findings))
    caption = "Each input, with the rows that were put in order, dropped, or on chromosomes that were not evaluated."
    labels = {"other_chromosomes": "elsewhere", "out_of_bounds": "past end"}
    yield Table("inputs", findings.tables["inputs"], caption, labels=labels)
    yield Table("call_sets", findings.tables["call_sets"], "What ranks each list, and how many of its calls count.")


def _sentences(findings: Findings) -> Iterator[str]:
    settings, tables = findings.settings, findings.tables

    def files(kind: str) -> str:
        rows = tables["inputs"][tables["inputs"].kind == kind]
        return ", ".join(f"{name} ({file})" if name else file for name, file in zip(rows.name, rows.file, strict=True))

    if findings.provenance:
        details = "; ".join(f"{str(key).replace('_', ' ')}: {value}" for key, value in findings.provenance.items())
        yield f"The call set “{findings.first}” was made with chromaloop ({details})."
    balancing = {"none": "without balancing", "fresh": "balanced by iterative correction"}
    yield (
        f"The call sets {files('calls')} were evaluated with chromaloop {__version__} on {files('map')} at "
        f"{format_length(settings.resolution)}, "
        f"{balancing.get(settings.weights, f'balanced with the weights “{settings.weights}”')}."
    )
    threshold = (
        "" if settings.min_score is None else f" ({findings.first}: with a score of {settings.min_score:g} or more)"
    )
    compared = f"at their best {settings.top:,} calls and in full" if findings.scope == "top" else "in full"
    yield (
        f"Calls spanning {format_length(settings.min_distance)} to {format_length(settings.max_distance)}{threshold} "
        f"were ranked by score, and the lists were judged {compared}."
    )
    yield (
        f"Aggregate peak analysis averaged 11 × 11 windows around calls of {format_length(settings.pile_up_from)} or "
        "more; its score is the centre over the mean of the lower-left 3 × 3 pixels (Rao et al. 2014), in balanced "
        "contacts and in observed over expected."
    )
    if {"support", "overlap"} & tables.keys():
        yield f"Two loops matched if both anchor midpoints were within {format_length(settings.tolerance)}."
    if "support" in tables:
        yield (
            f"Support was counted against {files('reference')}; a reference loop supported one call only, and a call "
            f"that matched a better call counted as a miss. Chance is the mean of {settings.control_draws} controls "
            f"(seed {settings.seed}) in which each call was moved "
            f"{' to '.join(map(format_length, settings.control_shifts))} along its chromosome. Recovery efficiency is "
            "the share of reference loops recovered, among those of the same chromosomes and spans, per call "
            "(Chowdhury et al. 2024)."
        )
    widened = {name: bp for name, bp in anchor_padding(tables["call_sets"], settings.padding).items() if bp}
    if widened and {"motifs", "classes"} & tables.keys():
        amounts = ", ".join(f"{format_length(bp)} in {name}" for name, bp in widened.items())
        alike = ", which gave all lists one median width" * (findings.lists.anchor_width.nunique() > 1)
        yield f"For motifs and states, anchors were widened on each side by {amounts}{alike}."
    if "motifs" in tables:
        yield f"Orientation was read from {files('motifs')} for loops with motifs on one strand in each anchor."
    if "classes" in tables:
        yield f"Anchors were classed by the states they overlap in {files('states')}, promoters before enhancers."
    if "profiles" in tables:
        yield f"Profiles of {files('peaks')} were averaged around the midpoints of distinct anchors."
