"""The page of a comparison between two conditions, and the parts that a study's page shares with it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.differential.anchor_figures import MapsByCondition, anchor_figures
from chromaloop.differential.changes import COVERAGE_COLUMNS, STABLE_WITHIN, Comparison
from chromaloop.differential.clusters import principal_components
from chromaloop.differential.experiment import Experiment
from chromaloop.differential.figures import ChangePanel, change_plots, sample_plot
from chromaloop.differential.methods import joined, methods_paragraphs, replicates_in_words
from chromaloop.html.page import Block, Figure, Headline, Note, Section, Table, write_report
from chromaloop.io.output import StrPath
from chromaloop.plotting.style import label
from chromaloop.plotting.views import Tile
from chromaloop.plotting.windows import MOST_COLUMNS, gallery, pile_ups

NO_REPLICATES = (
    "Where there are no replicates, the test covers counting noise only. Gained and lost then mean that the sequenced "
    "libraries differ, as two cultures of one condition may; stable means that these libraries agree."
)
FEWEST_FOR_PCA = 3
MOST_CHANGE_PLOTS, MOST_PILE_UP_CONDITIONS, ANCHORS_SHOWN = 12, 12, 10

_UNTESTABLE = "where a map has no coverage, on the diagonal, at an artefact, or beyond the longest span asked for"
_TOP_COLUMNS = [
    *("chrom1", "start1", "start2", "evidence", "change"),
    *("log2_fold_change", "log2_low", "log2_high", "qvalue", "log2_contact_change", *COVERAGE_COLUMNS),
]
_MA_CAPTION = "its change relative to its surroundings against its number of contacts; most should lie around 0"
_TWO_CHANGES_CAPTION = (
    "that change against the plain change in its contacts. A loop on the dotted diagonal changed while its "
    "surroundings did not, and one on the horizontal line moved with them"
)


def write_comparison(
    folder: StrPath,
    result: Comparison,
    maps: MapsByCondition,
    settings: Mapping[str, Any],
    inputs: Iterable[StrPath],
) -> Path:
    anchors, experiment = list(anchor_figures([result], maps)), result.experiment
    samples = Table("samples", result.samples, "Contacts near the diagonal, in the stretches that were read.")
    counts = experiment.count_tables()
    tables = [
        Table("counts", counts["counts"], "The contacts in each loop's window, in each map.", shown=False),
        Table("expected", counts["expected"], "The contacts that each loop's ring predicts.", shown=False),
    ]
    # The page opens with the most significant changed anchor or, if there is none, with the changes of all loops.
    plots = list(plots_of_changes([result]))
    opening, plots = (anchors[:1], plots) if anchors else (plots, [])
    sections = [
        Section("Summary", [*headlines(result), *opening, *caveats(result)]),
        Section("Loops", [*plots, *binding_plots([result]), *_loops(result)]),
        Section("Anchors", [*anchors[1:], *_anchor_tables(result)]),
        Section("Samples", [samples, *samples_apart(experiment), *tables]),
        Section("Methods", methods_paragraphs(settings, experiment, [result])),
    ]
    title, facts = "Loops that changed from {} to {}".format(*result.conditions), {"settings": settings}
    return write_report(folder, title, sections, metrics(result) | facts, inputs=inputs)


def metrics(result: Comparison) -> dict[str, Any]:
    return dict(zip("ab", result.contrast.pair or (), strict=False)) | {
        "name": result.contrast.name,
        "resolution": result.resolution,
        "fdr": result.fdr,
        "loops": result.tally,
        "moved_with_domain": result.moved_with_domain,
        "changed_anchors": len(result.changed_anchors),
        "replicated": result.replicated,
        "variation_between_replicates": result.variation,
        "samples": result.samples,
    }


def headlines(result: Comparison) -> Iterator[Block]:
    """What was compared, and a card for each kind of change. `result` is of one condition against another."""
    (a, b), tally = result.conditions, result.tally
    if not (tested := len(result.table) - tally["untested"]):
        why = f"all {len(result.table):,} lie {_UNTESTABLE}" if len(result.table) else "there are none"
        yield Note(f"No loop could be tested, so this says nothing about changes: {why}.")
        return
    yield (
        f"{tested:,} loops were tested in {joined(replicates_in_words(result.samples))}, at "
        f"q\u00a0<\u00a0{result.fdr:g}{'' if result.replicated else ', for counting noise only'}."
    )
    relative = "relative to the surroundings"
    anchors = len(result.changed_anchors)
    yield Headline(
        f"{anchors:,}",
        "changed anchor" if anchors == 1 else "changed anchors",
        f"Of {len(result.anchors):,}, by their loops and stripes.",
    )
    yield Headline(f"{tally['gained']:,}", "gained", f"Stronger in {b} than in {a}, {relative}.")
    yield Headline(f"{tally['lost']:,}", "lost", f"Weaker in {b} than in {a}, {relative}.")
    yield Headline(f"{tally['stable']:,}", "stable", f"Within {STABLE_WITHIN:g}-fold, {relative}.")
    yield Headline(f"{tally['inconclusive']:,}", "inconclusive", "Neither a change nor its absence was shown.")
    moves = result.table.log2_contact_change[result.table.with_domain]
    meaning = f"Stable or inconclusive, but contacts fell ({(moves < 0).sum():,}) or rose ({(moves > 0).sum():,})."
    yield Headline(f"{len(moves):,}", "moved with domain", meaning)
    if result.changed_binding is not None:
        meaning = f"An anchor's coverage changed over {STABLE_WITHIN:g}-fold. Gained and lost are changes beyond that."
        yield Headline(f"{result.changed_binding:,}", "changed in binding", meaning)


def caveats(result: Comparison) -> Iterator[Block]:
    untested = result.tally["untested"]
    if untested == len(result.table):
        return
    if result.replicated:
        single = [name for name in result.conditions if (result.samples.condition == name).sum() == 1]
        assumed = f" As {single[0]} has only one sample, it is assumed to vary as much." if single else ""
        yield f"Beyond counting noise, a loop varies by {result.variation:.0%} between replicates.{assumed}"
    else:
        yield Note(NO_REPLICATES)
    if untested:
        yield Note(f"{untested:,} loops were not tested: they lie {_UNTESTABLE}.")


def samples_apart(experiment: Experiment) -> Iterator[Block]:
    """How alike the samples are: a PCA, and a table of their correlations."""
    values, names = experiment.log2_enrichment, list(experiment.samples["sample"])
    values = values[np.isfinite(values).all(1)]
    if min(values.shape) >= FEWEST_FOR_PCA:
        yield Figure(
            "pca",
            sample_plot(*principal_components(values), experiment.samples),
            f"Principal components of the log2 enrichment of {len(values):,} loops. Replicates should lie together. "
            "Counting noise pushes a shallow map outwards.",
        )
    if len(values) >= FEWEST_FOR_PCA and len(names) > 1:
        frame = (
            pd.DataFrame(values, columns=names).corr().round(4).rename_axis("name" if "sample" in names else "sample")
        )
        caption = "Pearson's correlation of log2 enrichment between the maps."
        yield Table("agreement", frame.reset_index(), caption, shown=False)


def plots_of_changes(results: Sequence[Comparison]) -> Iterator[Block]:
    """MA plots, and each loop's two changes against each other. A single comparison has both in one figure."""
    by_contacts, by_change = [], []
    for each in [each for each in results if "log2_fold_change" in each.table][:MOST_CHANGE_PLOTS]:
        contacts = each.table.filter(["observed", "observed_a", "observed_b"]).sum(axis=1)
        if len(tested := each.table.assign(contacts=contacts).dropna(subset="qvalue")):
            title = label(each.contrast.title) if len(results) > 1 else ""
            by_contacts.append(ChangePanel(title, tested, "contacts"))
            by_change += [ChangePanel(title, tested, "log2_contact_change")] if each.contrast.pair else []
    if len(by_contacts) == len(by_change) == 1:
        caption = f"Each dot is a loop. Left: {_MA_CAPTION}. Right: {_TWO_CHANGES_CAPTION}."
        yield Figure("ma_plot", change_plots(by_contacts + by_change), caption)
        return
    if by_contacts:
        yield Figure("ma_plot", change_plots(by_contacts), f"Each dot is a loop, with {_MA_CAPTION}.")
    if by_change:
        yield Figure("two_changes", change_plots(by_change), f"The same loops, with {_TWO_CHANGES_CAPTION}.")


def binding_plots(results: Sequence[Comparison]) -> Iterator[Block]:
    """For pull-downs, each loop's change against the change in its anchors' coverage."""
    panels = []
    for each in [each for each in results if each.changed_binding is not None][:MOST_CHANGE_PLOTS]:
        binding = each.table[COVERAGE_COLUMNS].sum(axis=1)
        if len(tested := each.table.assign(log2_coverage_change=binding).dropna(subset="qvalue")):
            panels.append(ChangePanel(label(each.contrast.title) * (len(results) > 1), tested, "log2_coverage_change"))
    if panels:
        caption = (
            "Each loop's change against the change in coverage of its two anchors together. A loop far to the left or "
            "the right, but on the horizontal line, changed in binding and not in looping."
        )
        yield Figure("binding", change_plots(panels), caption)


def pile_up_figure(experiment: Experiment, groups: Mapping[str, np.ndarray], kind: str) -> Figure:
    """Pile up each group of loops in each condition. Conditions are columns if they outnumber the groups and fit."""
    names, cells = experiment.conditions[:MOST_PILE_UP_CONDITIONS], {}
    for title, which in groups.items():
        piled = experiment.pile_up(which)
        for name, mean, enrichment in zip(names, piled.mean, piled.enrichment, strict=False):
            cells[title, name] = mean, f"enrichment {enrichment:.2f}"
    if len(groups) < len(names) <= MOST_COLUMNS:
        rows = {title: {name: cells[title, name] for name in names} for title in groups}
    else:
        rows = {name: {title: cells[title, name] for title in groups} for name in names}
    caption = (
        f"The mean map around each {kind}, in each condition's pooled maps. Its enrichment is the mean observed over "
        "expected in the central 3 × 3 pixels. A change relative to the surroundings shows in the centre, and a change "
        "of the domain in the whole square."
    )
    return Figure("pile_ups", pile_ups(rows, experiment.resolution), caption)


def _loops(result: Comparison) -> Iterator[Block]:
    kinds = {kind: count for kind, count in result.tally.items() if count and kind != "untested"}
    if not kinds:
        return
    groups = {f"{kind} ({count:,})": (result.table.change == kind).to_numpy() for kind, count in kinds.items()}
    yield pile_up_figure(result.experiment, groups, "kind of loop")
    # The pile-up of a single loop is already its picture.
    if result.top.change.duplicated().any():
        yield Figure(
            "top_changes",
            gallery({label(name): list(_tiles(result, side)) for side, name in enumerate(result.conditions)}),
            "The most significant gains and losses relative to the surroundings, in the order of the table below.",
        )
    if len(result.top):
        yield Table(
            "top_changes",
            result.top.filter(_TOP_COLUMNS),
            "The most significant gains and losses. The fold change and its label are relative to the surroundings; "
            "the contact change is corrected for depth alone.",
        )


def _anchor_tables(result: Comparison) -> Iterator[Block]:
    if len(best := result.changed_anchors.head(ANCHORS_SHOWN)):
        yield Table(
            "top_anchors",
            best.filter(regex="^(chrom|position|n_loops|qvalue)$|_log2$"),
            "The most significant anchors. The columns give the change in all their loops together, in each stripe, "
            "and in the downstream stripe over the upstream one (direction).",
            shown=len(best) > 1,
        )
    if len(result.anchors):
        yield Table("anchors", result.anchors, "Every anchor, with the tests of its loops and stripes.", shown=False)


def _tiles(result: Comparison, side: int) -> Iterator[Tile]:
    for (_, loop), windows in zip(result.top.iterrows(), result.top_windows, strict=True):
        if side == 0:
            yield Tile(windows[0], f"{loop.change}, log2 {loop.log2_fold_change:+.1f}", "")
        else:
            yield Tile(windows[1], "", f"{label(loop.chrom1)}\n{loop.start1 / 1e6:.3f}-{loop.start2 / 1e6:.3f} Mb")
