"""The page for an evaluation of YY1 models."""

from typing import Any

import matplotlib.figure
import pandas as pd

from chromaloop.html.page import Block, Figure, Headline, Note, Section, Table, write_report
from chromaloop.io.output import StrPath
from chromaloop.plotting.style import GREY, colours, label, legend, panels, styled
from chromaloop.yy1.methods import describe_scoring
from chromaloop.yy1.metrics import MEASURES
from chromaloop.yy1.results import BASELINE, Embedding, Evaluation

_CLASSES = {"loop": "#D55E00", "no loop": "#0072B2"}
_LABELS = {
    "f1": "F1",
    "auc": "AUC",
    "aupr": "AUPR",
    "unscored": "share unscored",
    "auc_scored": "scored",
    "auc_intact": "cores intact",
    "auc_unseen": "anchors unseen",
    "auc_intact_unseen": "intact and unseen",
    "auc_swapped": "AUC, swapped",
    "auc_reversed": "AUC, other strand",
    "auc_re_paired": "AUC, true against re-paired",
    "largest_change_swapped": "largest change, swapped",
    "largest_change_reversed": "largest change, other strand",
    "negatives_called": "negatives called loops after",
}


def write_evaluation(result: Evaluation, output: StrPath, inputs: list[StrPath]) -> None:
    sections = [
        Section("Accuracy", _accuracy(result)),
        Section("Across cell lines", _across(result)),
        Section("What the scores rest on", _controls(result)),
        Section("t-SNE", _embedded(result)),
        Section("Methods", [_methods(result)]),
    ]
    metrics = {name: getattr(result, name) for name in ("metrics", "on_training", "controls", "knock_out")}
    write_report(output, "YY1 models on labelled pairs", sections, metrics, inputs=inputs)


def _methods(result: Evaluation) -> str:
    tested = result.metrics[result.metrics.model != BASELINE]
    sets = ", ".join(
        f"{name} (n = {pairs:,})" for name, pairs in tested.groupby("set", sort=False).pairs.first().items()
    )
    text = (
        f"{describe_scoring(f'The labelled sets {sets} were', tested.model)} A score above 0.5 counted as a loop, "
        "and a pair without a score as 0. Areas under the ROC and precision-recall curves were computed with "
        "scikit-learn. As controls, pairs were scored with their anchors swapped, on the other strand, and paired at "
        "random."
    )
    if len(result.on_training):
        text += " The baseline was a logistic regression on the 6-mer counts of the middle 506 bp of both anchors."
    return text


def _accuracy(result: Evaluation) -> list[Block]:
    metrics = result.metrics
    return [
        *(
            Headline(f"{row.auc:.3f}", f"AUC of {row.model}", f"on {row.set}{_unscored(row.unscored)}")
            for row in metrics[metrics.model != BASELINE].head(6).itertuples()
        ),
        Table(
            "metrics",
            metrics[["set", "model", "pairs", "unscored", *MEASURES]],
            "A score above 0.5 is a call. A pair without a score counts as 0.",
            labels=_LABELS,
        ),
        Figure("roc", _curves(result.roc, diagonal=True), "ROC curves. Good ones hug the top left corner."),
        Figure("precision_recall", _curves(result.precision_recall), "Good curves hug the top right corner."),
        Table("roc", result.roc, shown=False),
        Table("precision_recall", result.precision_recall, shown=False),
    ]


def _unscored(share: Any) -> str:
    return f", with {share:.1%} unscored and counted as 0" if share else ""


def _across(result: Evaluation) -> list[Block]:
    tested = result.metrics[result.metrics.model != BASELINE]
    blocks: list[Block] = [_auc_table("auc_on_test_pairs", tested, "AUC of each model on each set of test pairs.")]
    if result.on_training.empty:
        return [*blocks, Note("Give the training pairs too, for their AUC, a 6-mer baseline and unseen anchors.")]
    caption = "AUC on each set of training pairs. On those that a model was trained on, this is a fit and no test."
    return [*blocks, _auc_table("auc_on_training_pairs", result.on_training, caption)]


def _auc_table(name: str, rows: pd.DataFrame, caption: str) -> Table:
    table = rows.pivot_table(index="model", columns="set", values="auc", sort=False).add_prefix("on ").reset_index()
    return Table(name, table, caption, labels={column: column for column in table.columns})


def _controls(result: Evaluation) -> list[Block]:
    subsets = result.metrics[["set", "model", "auc_scored", "auc_intact", "auc_unseen", "auc_intact_unseen"]]
    knock_out: Block = Note("No motif knock-out: it needs pairs of both labels with CCAT in the middle of each anchor.")
    if len(result.knock_out):
        caption = (
            "Mean scores before and after damage to the core of both anchors. In cells that weakens a loop, so a model "
            "whose negatives rise has learnt a shortcut. Negatives are those that keep a score; for positives no score "
            "counts as 0."
        )
        knock_out = Table("knock_out", result.knock_out, caption, labels=_LABELS)
    return [
        Table(
            "subsets",
            subsets,
            "AUC on the pairs that have a score; on those with CCAT in the middle of both anchors, where the core "
            "cannot give the label away; and on those with no anchor among the training pairs.",
            labels=_LABELS,
        ),
        knock_out,
        Table(
            "controls",
            result.controls,
            "A loop has no first anchor and no strand, so good changes are 0. An AUC near 0.5 against the same anchors "
            "paired at random means that the score is about each anchor, not about whether the two choose each other.",
            labels=_LABELS,
        ),
    ]


def _embedded(result: Evaluation) -> list[Block]:
    if not result.embeddings:
        return [Note("There are too few pairs for t-SNE.")]
    caption = (
        "Each dot is one of up to 1,000 pairs. One-hot inputs separate only as far as base composition differs; the "
        "class capsules of a good capsule network separate the two labels."
    )
    return [Figure("tsne", _scatters(result.embeddings), caption)]


@styled
def _curves(curves: pd.DataFrame, diagonal: bool = False) -> matplotlib.figure.Figure:
    x, y = curves.columns[-2:]
    colour = colours(curves.model.unique())
    figure, axes = panels(curves["set"].nunique(), 3.4, 3.1)
    for ax, (name, of_set) in zip(axes, curves.groupby("set", sort=False), strict=True):
        for model, curve in of_set.groupby("model", sort=False):
            ax.plot(curve[x], curve[y], color=colour[str(model)], linewidth=1.2)
        if diagonal:
            ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
        ax.set(title=label(name), xlabel=x.replace("_", " "), ylabel=y.replace("_", " "))
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend(figure, colour, "chance" if diagonal else None)
    return figure


@styled
def _scatters(embeddings: list[Embedding]) -> matplotlib.figure.Figure:
    per_set = sum(part.test == embeddings[0].test for part in embeddings)
    figure, axes = panels(len(embeddings), 2.2, 2.3, columns=min(per_set, 4))
    for ax, part in zip(axes, embeddings, strict=True):
        colour = [_CLASSES["loop" if value else "no loop"] for value in part.labels]
        ax.scatter(part.points[:, 0], part.points[:, 1], s=4, c=colour, linewidths=0, rasterized=True)
        ax.set(title=f"{label(part.test)}\n{label(part.of)}", xticks=[], yticks=[])
    legend(figure, _CLASSES)
    return figure
