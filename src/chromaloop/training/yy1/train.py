"""From labelled pairs to a model, and k-fold cross-validation."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split

from chromaloop.errors import ChromaloopError
from chromaloop.models.file import Card, Model
from chromaloop.parallel import Progress, no_progress
from chromaloop.training.loop import Checkpoint
from chromaloop.training.yy1.fit_anchors import fit_anchors
from chromaloop.training.yy1.fit_capsnet import fit_capsnet
from chromaloop.training.yy1.recipe import ANCHOR_NET, BATCH, VALIDATION_SHARE, Recipe
from chromaloop.yy1.metrics import classification_metrics
from chromaloop.yy1.predictor import GRAPH, Predictor

FEWEST_OF_A_LABEL = 20

_ANCHOR_SUMMARY = (
    "Scores whether both of two YY1 sites are of the kind that loops, on either strand and in either order."
)
_ANCHOR_LIMITS = [
    "Each anchor is judged alone, so a high score is no evidence that these two choose each other.",
    "It was taught to ignore the motif on which an anchor is centred, so it does not measure a variant's effect.",
]
_CAPSNET_SUMMARY = "CapsNetYY1 (Zhang et al. 2023): scores two 506 bp anchors, centred on the motif and on its strand."
_CAPSNET_LIMITS = [
    "It learns any shortcut in its data. In the DeepYY1 benchmark a damaged motif marks a loop, so a model trained on "
    "that scores a pair higher once its motifs are destroyed. Do not use it on mutations or variants; use `yy1`.",
    "It does not look for the motif, and its score changes with the anchors' strand and order.",
]


def fit_model(
    pairs: pd.DataFrame,
    recipe: Recipe,
    *,
    name: str,
    data: Sequence[str] = (),
    checkpoint: Path | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Train on `label seq1 seq2`, holding out a tenth to choose the epoch. An existing `checkpoint` is resumed."""
    check_size(pairs)
    training, validation = train_test_split(
        pairs, test_size=VALIDATION_SHARE, stratify=pairs.label, random_state=recipe.seed % 2**32
    )
    digest = hashlib.sha256(pd.util.hash_pandas_object(pairs, index=False).to_numpy().tobytes()).hexdigest()
    resumable = Checkpoint(checkpoint, f"{digest} {recipe}") if checkpoint else None
    by_anchor = recipe.architecture == ANCHOR_NET
    fit = fit_anchors if by_anchor else fit_capsnet
    graph, weights, history = fit(training, validation, recipe, resumable, progress)
    sizes = {"batch": BATCH, "training_pairs": len(training), "validation_pairs": len(validation)}
    epochs = {"epochs_run": len(history.training), "best_epoch": history.best_epoch + 1}
    card = Card(
        name=name,
        task="yy1",
        architecture=recipe.architecture,
        summary=_ANCHOR_SUMMARY if by_anchor else _CAPSNET_SUMMARY,
        data=list(data),
        recipe=asdict(recipe) | asdict(recipe.schedule) | sizes | epochs,
        seed=recipe.seed,
        limits=_ANCHOR_LIMITS if by_anchor else _CAPSNET_LIMITS,
        settings={"input": "anchors" if by_anchor else "pairs"},
    )
    model = Model(card, {GRAPH: graph}, weights)
    card.figures["validation"] = _measure(model, validation)
    return model


def cross_validate(
    pairs: pd.DataFrame, recipe: Recipe, folds: int, checkpoints: Path | None = None, progress: Progress = no_progress
) -> Iterator[dict[str, Any]]:
    """Yield the metrics of each stratified fold. A fold's own pairs are used neither to train nor to stop early."""
    check_size(pairs, folds)
    splits = StratifiedKFold(folds, shuffle=True, random_state=recipe.seed % 2**32).split(pairs, pairs.label)
    for fold, (inside, outside) in enumerate(splits, 1):

        def report(doing: str, share: float, fold: int = fold) -> None:
            progress(f"{recipe.architecture}, fold {fold}, {doing}", (fold - 1 + share) / folds)

        name = f"{recipe.architecture}-fold-{fold}-of-{folds}"
        checkpoint = checkpoints / f"{name}.checkpoint" if checkpoints else None
        model = fit_model(pairs.iloc[inside], recipe, name=name, checkpoint=checkpoint, progress=report)
        run = {"architecture": recipe.architecture, "fold": fold, "best_epoch": model.card.recipe["best_epoch"]}
        yield run | _measure(model, pairs.iloc[outside])


def check_size(pairs: pd.DataFrame, folds: int | None = None) -> None:
    if folds is not None and folds < 2:
        raise ChromaloopError(f"cannot cross-validate with {folds} folds; give 2 or more")
    needed = max(2 * FEWEST_OF_A_LABEL, folds) if folds else FEWEST_OF_A_LABEL
    loops, others = int(pairs.label.sum()), int((pairs.label == 0).sum())
    if min(loops, others) < needed:
        raise ChromaloopError(f"there are {loops:,} pairs that loop and {others:,} that do not; give {needed} of each")


def _measure(model: Model, pairs: pd.DataFrame) -> dict[str, float]:
    return classification_metrics(pairs.label.to_numpy(), Predictor(model).scores(pairs))
