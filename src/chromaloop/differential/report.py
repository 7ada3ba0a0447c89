"""The page of a comparison between two conditions, and the parts that a study's page shares with it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop import __version__
from chromaloop.differential.changes import STABLE_WITHIN, Comparison
from chromaloop.differential.clusters import principal_components
from chromaloop.differential.contrast import SYSTEMATIC_ERROR
from chromaloop.differential.experiment import Experiment
from chromaloop.differential.figures import ma_plots, sample_plot
from chromaloop.genome import format_length
from chromaloop.html.page import Block, Figure, Headline, Note, Section, Table, write_report
from chromaloop.io.output import StrPath
from chromaloop.plotting.style import label
from chromaloop.plotting.views import Tile
from chromaloop.plotting.windows import MOST_COLUMNS, gallery, pile_ups

STABLE = f"shown to change less than {STABLE_WITHIN:g}-fold."
INCONCLUSIVE = "neither a change nor its absence was shown."
NO_REPLICATES = (
    "Where there are no replicates, the test covers counting noise only. Gained and lost then mean that the sequenced "
    "libraries differ, as two cultures of one condition may; stable means that these libraries agree."
)
FEWEST_FOR_PCA = 3
MOST_MA_PLOTS, MOST_PILE_UP_CONDITIONS, ANCHORS_SHOWN = 12, 12, 10

_UNTESTABLE = "where a map has no coverage, on the diagonal, at an artefact, or beyond the longest span asked for"
_TOP_COLUMNS = ["chrom1", "start1", "start2", "change", "log2_fold_change", "log2_low", "log2_high", "qvalue"]


def write_comparison(
    folder: StrPath, result: Comparison, settings: Mapping[str, Any], inputs: Iterable[StrPath]
) -> Path:
    maps = Table("samples", result.samples, "Contacts near the diagonal, in the stretches that were read.")
    counts = [Table(name, table, shown=False) for name, table in result.experiment.count_tables().items()]
    sections = [
        Section("Summary", list(_summary(result))),
        Section("Loops", list(_loops(result))),
        Section("Anchors", list(_anchors(result))),
        Section("Samples", [maps, *samples_apart(result.experiment), *counts]),
        Section("Methods", [methods(settings, [result])]),
    ]
    title, facts = "Loops that changed from {} to {}".format(*result.conditions), {"settings": settings}
    shown = [section for section in sections if section.blocks]
    return write_report(folder, title, shown, metrics(result) | facts, inputs=inputs)


def metrics(result: Comparison) -> dict[str, Any]:
    return dict(zip("ab", result.contrast.pair or (), strict=False)) | {
        "name": result.contrast.name,
        "resolution": result.resolution,
        "fdr": result.fdr,
        "loops": result.tally,
        "changed_anchors": changed_anchors(result),
        "replicated": result.replicated,
        "variation_between_replicates": result.variation,
        "samples": result.samples,
    }


def changed_anchors(result: Comparison) -> int:
    return int((result.anchors.qvalue < result.fdr).sum())


def methods(settings: Mapping[str, Any], results: Sequence[Comparison]) -> str:
    """The methods, as one paragraph for a manuscript. `settings` has a `model` only if the loops were called here."""
    text = [f"Maps were analysed with chromaloop {__version__} in bins of {format_length(settings['resolution'])}."]
    if "model" in settings:
        spans = " to ".join(format_length(settings[each]) for each in ("min_distance", "max_distance"))
        least = (
            f", and kept if {count} of the samples called them alone" if (count := settings.get("min_samples")) else ""
        )
        text.append(
            f"Loops of {spans} were called (model {settings['model']}, after CGLoop, Wang et al. 2025; score at least "
            f"{settings['min_score']:g}) in the pooled maps of each condition and in the sum of all maps{least}."
        )
    if not results:
        return " ".join(text)
    design = " with a term for each batch" if settings.get("batches", 1) > 1 else ""
    design = f" with the design {settings['design']}" if settings.get("design") else design
    text.append(
        "Each map was balanced by iterative correction (Imakaev et al. 2012). Contacts in a window around each loop "
        "were tested against a surrounding ring, corrected for distance and bin biases, by a likelihood ratio test in "
        f"a binomial generalised linear model{design}, allowing for changes of the enclosing domain and for a "
        f"systematic error of {SYSTEMATIC_ERROR:.0%}."
    )
    if any(each.contrast.name == "trend" for each in results):
        text.append("Trends were tested as a straight line of log enrichment over time.")
    if any(each.replicated for each in results):
        text.append("Variance of samples about the fit was modelled by moderated quasi-likelihood (Lund et al. 2012).")
    if not all(each.replicated for each in results):
        text.append("Tests between conditions without replicates cover counting noise only.")
    if "model" in settings:
        text.append("For loops absent from the sum of all maps, p-values were conditioned on their being called.")
    text.append(
        f"Loops were considered changed at a false discovery rate of {settings['fdr']:g} (Benjamini and Hochberg "
        f"1995), and otherwise stable if their 95% interval excluded a {STABLE_WITHIN:g}-fold change."
    )
    return " ".join(text)


def samples_apart(experiment: Experiment) -> Iterator[Block]:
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


def changes_by_contacts(results: Sequence[Comparison]) -> Iterator[Block]:
    tables = {}
    for each in [each for each in results if "log2_fold_change" in each.table][:MOST_MA_PLOTS]:
        contacts = each.table.filter(["observed", "observed_a", "observed_b"]).sum(axis=1)
        if len(tested := each.table.assign(contacts=contacts).dropna(subset="qvalue")):
            tables[label(each.contrast.title) if len(results) > 1 else ""] = tested
    if tables:
        caption = "Each dot is a loop, with its change beyond that of its surroundings. Most should lie around 0."
        yield Figure("ma_plot", ma_plots(tables), caption)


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
        f"The mean map around each {kind}, by condition. Its enrichment is the mean observed over expected in the "
        "central 3 × 3 pixels. A change in a loop shows in the centre, and not in the whole square."
    )
    return Figure("pile_ups", pile_ups(rows, experiment.resolution), caption)


def _summary(result: Comparison) -> Iterator[Block]:
    (a, b), tally = result.conditions, result.tally
    if tally["untested"] == len(result.table):
        why = f"all {len(result.table):,} lie {_UNTESTABLE}" if len(result.table) else "there are none"
        yield Note(f"No loop could be tested, so this says nothing about changes: {why}.")
        return
    yield Headline(f"{tally['gained']:,}", "gained", f"Stronger in {b} than in {a}, at q\u00a0<\u00a0{result.fdr:g}.")
    yield Headline(f"{tally['lost']:,}", "lost", f"Weaker in {b} than in {a}, at q\u00a0<\u00a0{result.fdr:g}.")
    yield Headline(f"{tally['stable']:,}", "stable", STABLE.capitalize())
    yield Headline(f"{tally['inconclusive']:,}", "inconclusive", INCONCLUSIVE.capitalize())
    if result.replicated:
        yield f"Beyond counting noise, a loop varies by {result.variation:.0%} between replicates."
    else:
        yield Note(NO_REPLICATES)
    if tally["untested"]:
        yield Note(f"{tally['untested']:,} loops were not tested: they lie {_UNTESTABLE}.")


def _loops(result: Comparison) -> Iterator[Block]:
    kinds = {kind: count for kind, count in result.tally.items() if count and kind != "untested"}
    if not kinds:
        return
    yield from changes_by_contacts([result])
    groups = {f"{kind} ({count:,})": (result.table.change == kind).to_numpy() for kind, count in kinds.items()}
    yield pile_up_figure(result.experiment, groups, "kind of loop")
    if len(result.top):
        yield Figure(
            "top_changes",
            gallery({label(name): list(_tiles(result, side)) for side, name in enumerate(result.conditions)}),
            "The most significant gains and losses, with the replicates of each condition summed.",
        )
        yield Table("top_changes", result.top[_TOP_COLUMNS], "The loops above, from left to right.")


def _anchors(result: Comparison) -> Iterator[Block]:
    if result.anchors.empty:
        return
    surest = result.anchors[result.anchors.qvalue < result.fdr].nsmallest(ANCHORS_SHOWN, "pvalue")
    yield f"{changed_anchors(result):,} of {len(result.anchors):,} anchors changed at q\u00a0<\u00a0{result.fdr:g}."
    if len(surest):
        yield Table(
            "top_anchors",
            surest.filter(regex="^(chrom|position|n_loops|qvalue)$|_log2$"),
            "The most significant anchors. The columns give the change in all their loops together, in each stripe, "
            "and in the downstream stripe over the upstream one (direction).",
        )
    yield Table("anchors", result.anchors, shown=False)


def _tiles(result: Comparison, side: int) -> Iterator[Tile]:
    for (_, loop), windows in zip(result.top.iterrows(), result.top_windows, strict=True):
        if side == 0:
            yield Tile(windows[0], f"{loop.change}, log2 {loop.log2_fold_change:+.1f}", "")
        else:
            yield Tile(windows[1], "", f"{label(loop.chrom1)}\n{loop.start1 / 1e6:.3f}-{loop.start2 / 1e6:.3f} Mb")
