"""`train_model`: from maps and loop lists to a model file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from chromaloop.calling.scorers import scorer_for
from chromaloop.errors import ChromaloopError
from chromaloop.genome import comma_list
from chromaloop.io.named import as_list, files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.models.file import Card, Model, load_model, save_model
from chromaloop.parallel import Progress, no_progress, thread_count
from chromaloop.training.loop import Batch, Checkpoint, fit, load_weights, tensors, weights_of
from chromaloop.training.maps.calibrate import calibrated
from chromaloop.training.maps.cgloop import PAPER_WINDOW
from chromaloop.training.maps.learners import BlockLearner, Learner, WindowLearner
from chromaloop.training.maps.protocol import Samples, as_in_the_paper, best_cut, classifier_figures
from chromaloop.training.maps.recipes import anchors_in_bp, paper_batches, protocol_samples, robust_batches
from chromaloop.training.maps.sources import Chromosome, LabelledMap, digest, load_chromosomes
from chromaloop.training.maps.views import Split, split_for, validation_views

FINE_TUNING_EPOCHS = 4
LOOPS_PER_SCHEDULE = 10_000
FINE_TUNING_RATE = 0.2


def train_model(
    maps: LabelledMap | Sequence[LabelledMap],
    output: StrPath,
    *,
    architecture: str | None = None,
    recipe: str = "robust",
    window: int | None = None,
    hold_out: str | Sequence[str] = (),
    start_from: StrPath | Model | None = None,
    epochs: int | None = None,
    seed: int = 0,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Train a map model. The run saves `OUTPUT.checkpoint` after each epoch, and the same call resumes from there.

    Parameters
    ----------
    maps : LabelledMap or list of them
    output : path
        The model file to write.
    architecture, recipe, window, hold_out, start_from, epochs, seed, drop_out_of_bounds, threads
        As in `chromaloop train`.
    progress : callable, optional

    Returns
    -------
    Model

    Examples
    --------
    >>> labelled = chromaloop.LabelledMap("simulated.cool", "planted.bedpe")
    >>> model = chromaloop.train_model(labelled, "mine.model", start_from="default", epochs=1)  # doctest: +SKIP
    """
    maps = as_list(maps)
    sources = [source for each in maps for source in (each.map, each.observed, *as_list(each.loops), start_from)]
    check_output(output, files_among(*sources))
    parent = None if start_from is None else load_model(start_from, "map")
    torch.set_num_threads(thread_count(threads))
    torch.manual_seed(seed)
    recipe, hold_out = recipe.lower(), comma_list(hold_out)
    learner = _learner(architecture, recipe, window, parent)
    chromosomes, held_out = load_chromosomes(maps, hold_out, drop_out_of_bounds)
    split = split_for(chromosomes)
    views = validation_views(chromosomes, split)
    if recipe == "paper":
        batches = paper_batches(learner, chromosomes, split)
    else:
        batches = robust_batches(learner, chromosomes, split, views)
    schedule = batches.schedule
    if parent:
        schedule = replace(schedule, epochs=FINE_TUNING_EPOCHS, learning_rate=FINE_TUNING_RATE * schedule.learning_rate)
    elif recipe == "robust":
        # An epoch has a fixed size, so more loops need more of them.
        more = np.clip(sum(len(each.loops) for each in chromosomes) / LOOPS_PER_SCHEDULE, 1, 6)
        schedule = replace(schedule, epochs=round(schedule.epochs * more))
    schedule = replace(schedule, epochs=epochs or schedule.epochs)
    made: dict[str, Any] = {"name": recipe, **asdict(schedule), "held_out": sorted(hold_out)}
    made |= {"started_from": parent.card.name} if parent else {}

    validate = partial(validation_loss, learner, batches.validation)
    run = json.dumps([digest(chromosomes), made, learner.settings])
    checkpoint = Checkpoint(Path(f"{output}.checkpoint"), run)
    history = fit(
        learner, batches.epoch, learner.loss, validate, schedule, seed=seed, checkpoint=checkpoint, progress=progress
    )
    card = Card(
        name=Path(output).stem,
        task="map",
        architecture=learner.architecture,
        summary=f"Calls loops in contact maps. Trained by the {recipe} recipe.",
        data=[f"{each.source} {each.band.chrom}: {len(each.loops):,} loops" for each in chromosomes],
        recipe=made | {"best_epoch": history.best_epoch + 1},
        seed=seed,
        figures={"validation: loss": round(min(history.validation), 5)},
        resolutions=sorted({each.band.resolution for each in chromosomes}),
        settings=learner.settings,
    )
    model = Model(card, learner.graphs(batches.validation), weights_of(learner))
    model = calibrated(model, views, split.validation)
    model.card.figures.update(as_classifier(model, chromosomes, split, held_out))
    save_model(model, output)
    checkpoint.path.unlink()
    return model


def validation_loss(learner: Learner, batches: Sequence[Batch]) -> float:
    with torch.no_grad():
        losses = [learner.loss(*tensors(batch)).item() for batch in batches]
    return float(np.average(losses, weights=[len(batch[0]) for batch in batches]))


def as_classifier(
    model: Model, chromosomes: Sequence[Chromosome], split: Split, held_out: Sequence[Chromosome]
) -> dict[str, dict[str, float]]:
    """The paper's five figures on its kind of samples. The cut between the classes is chosen on validation."""
    scorer = scorer_for(model)

    def scored(drawn: Sequence[Samples]) -> tuple[np.ndarray, np.ndarray]:
        labels = np.concatenate([each.labels for each in drawn])
        scores = np.concatenate([scorer.score(each.band, each.rows, each.columns) for each in drawn])
        kept = as_in_the_paper(labels, np.random.default_rng(0))
        return labels[kept], scores[kept]

    parts = {
        "validation": scored(
            [each.where(split.validation(*anchors_in_bp(each))) for each in protocol_samples(chromosomes)]
        )
    }
    if held_out:
        parts["held-out chromosomes"] = scored(protocol_samples(held_out))
    cut = best_cut(*parts["validation"])
    return {f"{name}: as a classifier": classifier_figures(*part, cut) for name, part in parts.items()}


def _learner(architecture: str | None, recipe: str, window: int | None, parent: Model | None) -> Learner:
    if recipe not in ("robust", "paper"):
        raise ChromaloopError(f"there is no recipe {recipe!r}; choose robust or paper")
    needs_windows = recipe == "paper" or window is not None
    architecture = architecture or (parent.card.architecture if parent else "cgloop" if needs_windows else "blocks")
    if architecture.lower() == "cgloop":
        usual = parent.card.settings.get("window", PAPER_WINDOW) if parent else PAPER_WINDOW
        learner: Learner = WindowLearner(usual if window is None else window)
    elif architecture.lower() != "blocks":
        raise ChromaloopError(f"there is no architecture {architecture!r}; choose blocks or cgloop")
    elif needs_windows:
        raise ChromaloopError(
            "`window` and `recipe='paper'` are for the cgloop network; leave them out or train that one"
        )
    else:
        learner = BlockLearner()
    if parent:
        if parent.card.architecture != learner.architecture:
            raise ChromaloopError(
                f"model {parent.card.name!r} is not a {architecture} network; leave out `architecture`"
            )
        # A model of format 1 has no anchor gate, and learns one.
        load_weights(learner, weights_of(learner) | parent.weights)
    return learner
