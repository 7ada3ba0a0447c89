"""Initial weights for the capsule network. From random ones, it learns only base composition for about ten epochs.

The anchors are centred on a motif, so the first filters start as detectors of words from the middle of training
anchors, and the class capsules start with larger weights at the middle of each anchor.
"""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from chromaloop.training.yy1.capsnet import UNITS, BiGRU, Branch, CapsNet, one_hot

GAINS = (0.15, 0.3)
"""The gains of the class capsules' own and shared parts. The own parts learn slowly, so that they do not overfit."""

SAMPLE = 128
WORD_FILTERS = 16


@torch.no_grad()
def initialise_weights(network: CapsNet, pairs: np.ndarray, rng: np.random.Generator) -> None:
    """Set the weights from training pairs, base codes of shape (n, 2, 506)."""
    sample = torch.from_numpy(pairs[rng.integers(len(pairs), size=SAMPLE)])
    branches = cast(list[Branch], list(network.branches))
    for side, branch in enumerate(branches):
        for layer in branch.first_layers:
            _detect_words(layer, sample[:, side], rng)
    if isinstance(network.context, BiGRU):
        for name, value in network.context.gru.named_parameters():
            if name.startswith("weight_ih"):
                value.mul_(2)
            elif name.startswith("bias"):
                value.zero_()
                # With its update gate nearly shut, the GRU passes on each step's input and ignores earlier steps.
                value[UNITS : 2 * UNITS] = -1
    own = network.classes.own.mul_(0.1)
    for anchor in (0.5, 1.5):
        middle = (int(anchor * network.steps_per_anchor) - 4) // 2
        own[:, :, middle - 1 : middle + 2].normal_(0, 0.15)
    for branch in branches:
        if branch.scales:
            _standardise(network, branch.fuse, sample, 1.0)
    _standardise(network, network.primary, sample, 0.1)


def _detect_words(layer: nn.Conv2d, anchors: Tensor, rng: np.random.Generator) -> None:
    """Set half of the filters to detect one word each, with at most one mismatch. The others stay random."""
    assert layer.bias is not None
    width = layer.weight.shape[3]
    layer.weight.normal_(0, 0.6 * width**-0.5)
    layer.weight -= layer.weight.mean(1, keepdim=True)
    layer.bias.fill_(-0.25)
    for place in range(WORD_FILTERS):
        start = 250 + (7 - width) // 2 - 2 * (place % 4 == 3)
        layer.weight[place] = 0.5 * one_hot(anchors[rng.integers(len(anchors)), None, start : start + width])[0]
        layer.bias[place] = -0.5 * (width - 1.5)


def _standardise(network: CapsNet, layer: nn.Conv2d, sample: Tensor, spread: float) -> None:
    """Rescale a layer so that each filter's output on the sample has mean 0 and the given standard deviation."""
    assert layer.bias is not None
    outputs: list[Tensor] = []
    with layer.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output.clone())):
        network(sample)
    scale = spread / outputs[0].std((0, 2, 3)).clamp(min=1e-3)
    layer.weight *= scale[:, None, None, None]
    layer.bias.sub_(outputs[0].mean((0, 2, 3))).mul_(scale)
