"""Training the capsule network."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from chromaloop.parallel import Progress
from chromaloop.training.export import to_onnx
from chromaloop.training.loop import Batch, Checkpoint, History, fit, tensors, training_device, weights_of
from chromaloop.training.yy1.capsnet import CapsNet
from chromaloop.training.yy1.capsules import margin_loss
from chromaloop.training.yy1.initial_weights import GAINS, initialise_weights
from chromaloop.training.yy1.recipe import BATCH, Recipe
from chromaloop.yy1.bases import encode_each, middles
from chromaloop.yy1.sequences import SIDES


def fit_capsnet(
    training: pd.DataFrame, validation: pd.DataFrame, recipe: Recipe, checkpoint: Checkpoint | None, progress: Progress
) -> tuple[bytes, dict[str, np.ndarray], History]:
    """Train on pairs, and return the network's graph, weights and history."""
    (pairs, labels), held_out = _arrays(training), _arrays(validation)
    torch.manual_seed(recipe.seed % 2**32)
    network = CapsNet(
        bigru=not recipe.architecture.endswith("no-bigru"),
        multi_scale=not recipe.architecture.endswith("no-multi-scale"),
        gains=(1, 0) if recipe.as_published else GAINS,
    )
    if not recipe.as_published:
        initialise_weights(network, pairs, np.random.default_rng(recipe.seed))

    def batches(rng: np.random.Generator) -> list[Batch]:
        return [(pairs[rows], labels[rows]) for rows in _in_batches(rng.permutation(len(labels)))]

    def loss(bases: Tensor, truth: Tensor) -> Tensor:
        with torch.autocast(training_device().type, torch.bfloat16, recipe.bfloat16):
            capsules = network(bases)
        return margin_loss(capsules.norm(dim=2), truth)

    def validate() -> float:
        parts = _in_batches(np.arange(len(validation)))
        losses = [loss(*tensors((held_out[0][rows], held_out[1][rows]))).item() for rows in parts]
        return float(np.average(losses, weights=[len(rows) for rows in parts]))

    history = fit(
        network, batches, loss, validate, recipe.schedule, seed=recipe.seed, checkpoint=checkpoint, progress=progress
    )
    return to_onnx(network, {"pairs": pairs[:2]}, ["capsules"]), weights_of(network), history


def _in_batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(BATCH, len(rows), BATCH))


def _arrays(pairs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return np.stack([middles(encode_each(pairs[side])) for side in SIDES], 1), pairs.label.to_numpy(np.float32)
