"""Training the default network. Each anchor's central motif is replaced, so that it cannot reveal the label."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from chromaloop.parallel import Progress
from chromaloop.training.export import to_onnx
from chromaloop.training.loop import Batch, Checkpoint, History, fit, tensors, training_device, weights_of
from chromaloop.training.yy1.anchornet import AnchorNet
from chromaloop.training.yy1.recipe import BATCH, Recipe
from chromaloop.yy1.bases import N, encode_each, reverse_complement
from chromaloop.yy1.motif import find_sites
from chromaloop.yy1.sequences import ANCHOR_BP, SIDES

MIDDLE = slice(249, 257)
"""The six bases by which the benchmark chose its sites, and one more on each side."""

RANDOM_MIDDLES, WITH_A_GAP = 0.3, 0.1


def fit_anchors(
    training: pd.DataFrame, validation: pd.DataFrame, recipe: Recipe, checkpoint: Checkpoint | None, progress: Progress
) -> tuple[bytes, dict[str, np.ndarray], History]:
    """Train on single anchors, each with its pair's label. Return the network's graph, weights and history."""
    (anchors, labels), (held_out, held_out_labels) = _anchors(training), _anchors(validation)
    held_out = with_replaced_middles(held_out, np.random.default_rng(recipe.seed))
    torch.manual_seed(recipe.seed % 2**32)
    network = AnchorNet()

    def batches(rng: np.random.Generator) -> list[Batch]:
        augmented = _augmented(with_replaced_middles(anchors, rng), rng)
        return [(augmented[rows], labels[rows]) for rows in _even_batches(rng.permutation(len(labels)))]

    def loss(bases: Tensor, truth: Tensor) -> Tensor:
        with torch.autocast(training_device().type, torch.bfloat16, recipe.bfloat16):
            return binary_cross_entropy_with_logits(network(bases), truth)

    def validate() -> float:
        parts = _even_batches(np.arange(len(held_out)))
        return float(np.mean([loss(*tensors((held_out[rows], held_out_labels[rows]))).item() for rows in parts]))

    history = fit(
        network, batches, loss, validate, recipe.schedule, seed=recipe.seed, checkpoint=checkpoint, progress=progress
    )
    return to_onnx(network, {"anchors": anchors[:2]}, ["log_odds"]), weights_of(network), history


def with_replaced_middles(anchors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Replace the middle of each anchor (n, 506) by that of another anchor or by random bases, whatever its label.

    The network then sees intact, weak and destroyed motifs equally often in both classes. Masking the middle would not
    do: it would hide the motif only where it is known to be, and the mask itself would mark the place.
    """
    middles = rng.permutation(anchors[:, MIDDLE])
    random = rng.random(len(middles)) < RANDOM_MIDDLES
    middles[random] = rng.integers(4, size=middles[random].shape)
    changed = anchors.copy()
    changed[:, MIDDLE] = middles
    return changed


def _augmented(anchors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Augment `anchors` in place: a random strand, a random circular shift, and sometimes a run of N."""
    flipped = rng.random(len(anchors)) < 0.5
    anchors[flipped] = reverse_complement(anchors[flipped])
    for row, shift in enumerate(rng.integers(ANCHOR_BP, size=len(anchors))):
        anchors[row] = np.concatenate([anchors[row, shift:], anchors[row, :shift]])
    for row in np.flatnonzero(rng.random(len(anchors)) < WITH_A_GAP).tolist():
        anchors[row, rng.integers(ANCHOR_BP) :][: rng.integers(1, ANCHOR_BP // 2)] = N
    return anchors


def _even_batches(rows: np.ndarray) -> list[np.ndarray]:
    """Split rows into batches of nearly equal size, because batch normalisation fails on a last batch of one."""
    return np.array_split(rows, -(-len(rows) // BATCH))


def _anchors(pairs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return windows (n, 506) and labels. A sequence of exactly 506 bp is not searched, and keeps its own centre."""
    sequences = encode_each(pd.concat([pairs[side] for side in SIDES]))
    windows = [bases if len(bases) == ANCHOR_BP else find_sites([bases]).windows[0] for bases in sequences]
    return np.stack(windows), np.tile(pairs.label.to_numpy(np.float32), 2)
