"""The network of CapsNetYY1 (Zhang et al. 2023), and its two ablations.

Sequences are images one pixel high with their channels last in memory, the layout that CPUs convolve fastest.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from chromaloop.training.yy1.capsules import ClassCapsules, squash

FILTERS, UNITS = 32, 32
KERNELS = (7, 5, 3)
CHANNELS, CAPSULE_SIZE = 16, 8


def one_hot(bases: Tensor) -> Tensor:
    """Base codes (batch, bp) as (batch, 4, 1, bp). N is all zeros."""
    return torch.eye(5, 4, device=bases.device)[bases.long()][:, None].permute(0, 3, 1, 2)


class Branch(nn.Module):
    """One anchor's base codes (batch, 506) to features (batch, steps, 32)."""

    def __init__(self, multi_scale: bool) -> None:
        super().__init__()
        self.scales = nn.ModuleList(nn.Conv2d(4, FILTERS, (1, width)) for width in KERNELS if multi_scale)
        self.fuse = nn.Conv2d(FILTERS * len(self.scales) or 4, FILTERS, (1, 5), stride=(1, 2))

    @property
    def first_layers(self) -> list[nn.Conv2d]:
        """The convolutions that read the bases."""
        return cast(list[nn.Conv2d], list(self.scales)) or [self.fuse]

    def forward(self, bases: Tensor) -> Tensor:
        features = one_hot(bases)
        if self.scales:
            # The three kernels are padded with zeros to the same width, so that they run as one convolution.
            kernels = [functional.pad(s.weight, [(7 - s.kernel_size[1]) // 2] * 2) for s in self.first_layers]
            weight = torch.cat(kernels).view(len(KERNELS) * FILTERS, 4, 1, 7)
            bias = torch.cat([cast(Tensor, scale.bias) for scale in self.scales])
            padded = functional.pad(features, (2, 3)).contiguous(memory_format=torch.channels_last)
            features = functional.conv2d(padded, weight, bias, stride=(1, 2)).relu_()
        return self.fuse(features).relu_().permute(0, 2, 3, 1).squeeze(1)


class BiGRU(nn.Module):
    """(batch, steps, inputs) to (batch, steps, 2 × units), the forward direction first."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.gru = nn.GRU(inputs, units, batch_first=True, bidirectional=True)

    def forward(self, sequence: Tensor) -> Tensor:
        return self.gru(sequence.float())[0]


class CapsNet(nn.Module):
    """Base codes (batch, 2, 506) to the class capsules (batch, 2, 8)."""

    def __init__(self, bigru: bool = True, multi_scale: bool = True, gains: tuple[float, float] = (1, 0)) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(multi_scale) for _ in range(2))
        self.context = BiGRU(FILTERS, UNITS) if bigru else nn.Identity()
        self.primary = nn.Conv2d(2 * UNITS if bigru else FILTERS, CHANNELS * CAPSULE_SIZE, (1, 9), stride=(1, 2))
        self.steps_per_anchor = 125 if multi_scale else 251
        self.places = (2 * self.steps_per_anchor - 9) // 2 + 1
        self.classes = ClassCapsules(self.places, CHANNELS, CAPSULE_SIZE, gains)

    def forward(self, pairs: Tensor) -> Tensor:
        features = torch.cat([branch(pairs[:, side]) for side, branch in enumerate(self.branches)], 1)
        if self.training:
            features = features * _dropout_mask(features)
        primary = self.primary(self.context(features)[:, None].permute(0, 3, 1, 2))
        primary = primary.permute(0, 2, 3, 1).reshape(-1, self.places, CAPSULE_SIZE, CHANNELS).transpose(1, 2)
        return self.classes(squash(primary.flatten(2), 1)).float()


def _dropout_mask(features: Tensor) -> Tensor:
    """A dropout mask with rate 0.5, made from random bytes. It costs a tenth as much as PyTorch's own dropout."""
    words = torch.empty(features.numel() // 8, dtype=torch.int64, device=features.device).random_()
    return (words.view(torch.uint8) & 2).view(features.shape).to(features.dtype)
