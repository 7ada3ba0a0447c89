"""The first layer of every map network: counts in units that mean the same at any depth."""

import torch
from torch import Tensor

FEATURES = 4


def contact_features(counts: Tensor, expected: Tensor) -> Tensor:
    """Log observed over expected, depth, significance and a mask of the unobserved, joined along axis 1."""
    depth = (expected + 1).log()
    excess = counts.sqrt() - expected.sqrt()
    unobserved = (1 - expected * 1e6).clamp(min=0)
    return torch.cat([(counts + 1).log() - depth, depth / 3, excess / (1 + excess.abs() / 4), unobserved], 1)


def mirror(planes: Tensor) -> Tensor:
    """The last two axes reflected about the anti-diagonal: the map as read from the chromosome's other end."""
    return planes.flip(-1, -2).transpose(-1, -2)
