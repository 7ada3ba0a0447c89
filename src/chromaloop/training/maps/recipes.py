"""The two ways of drawing training data: the depth-robust one and the paper's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from chromaloop.training.loop import Batch, Schedule
from chromaloop.training.maps.learners import Learner
from chromaloop.training.maps.protocol import Samples, paper_samples
from chromaloop.training.maps.samples import draw_epoch
from chromaloop.training.maps.sources import Chromosome
from chromaloop.training.maps.views import Split, View, stretch

BATCH_SIZE = 128
STEPS = 400
PAPER_SCHEDULE = Schedule(epochs=20, learning_rate=0.001, shape="plateau", patience=6)


@dataclass(frozen=True)
class TrainingBatches:
    """What `fit` needs. `epoch` draws one epoch's batches."""

    epoch: Callable[[np.random.Generator], Sequence[Batch]]
    validation: list[Batch]
    schedule: Schedule


def robust_batches(
    learner: Learner, chromosomes: Sequence[Chromosome], split: Split, views: Sequence[View]
) -> TrainingBatches:
    rng = np.random.default_rng(0)
    validation = [batch for view in views for batch in learner.sample(view, split.validation, rng) if len(batch[0])]
    return TrainingBatches(
        lambda rng: draw_epoch(chromosomes, split.training, learner.sample, STEPS, BATCH_SIZE, rng),
        validation,
        learner.schedule,
    )


def paper_batches(learner: Learner, chromosomes: Sequence[Chromosome], split: Split) -> TrainingBatches:
    """The paper's samples at the maps' own depth, split 4:1 by stretch so that no loop's pixels are on both sides."""
    drawn, size = protocol_samples(chromosomes), learner.settings["window"]
    training = _windows([each.where(split.training(*anchors_in_bp(each))) for each in drawn], size)
    validation = _windows([each.where(split.validation(*anchors_in_bp(each))) for each in drawn], size)
    return TrainingBatches(
        lambda rng: _batches(training, rng.permutation(len(training[0]))),
        _batches(validation, np.arange(len(validation[0]))),
        PAPER_SCHEDULE,
    )


def protocol_samples(chromosomes: Sequence[Chromosome]) -> list[Samples]:
    """The same for every seed."""
    rng = np.random.default_rng(0)
    return [paper_samples(stretch(each, 0, each.band.last, rng), each.lists, rng) for each in chromosomes]


def anchors_in_bp(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    return samples.rows * samples.band.resolution, samples.columns * samples.band.resolution


def _windows(drawn: Sequence[Samples], size: int) -> Batch:
    labels = np.concatenate([each.labels for each in drawn]).astype(np.float32)
    return np.concatenate([each.windows(size) for each in drawn]), labels, np.ones_like(labels)


def _batches(arrays: Batch, order: np.ndarray) -> list[Batch]:
    starts = range(0, len(order), BATCH_SIZE)
    return [tuple(array[order[start : start + BATCH_SIZE]] for array in arrays) for start in starts]
