"""Capsules, routing by agreement and the margin loss (Sabour et al. 2017)."""

import torch
from torch import Tensor, nn

ROUNDS = 3
PRESENT, ABSENT, ABSENT_WEIGHT = 0.9, 0.1, 0.5
_TINY = 1e-7


def squash(vectors: Tensor, dim: int) -> Tensor:
    """Keep each vector's direction, and bring its length into [0, 1)."""
    square = (vectors * vectors).sum(dim, keepdim=True)
    return vectors * (square / (1 + square) / (square + _TINY).sqrt())


class ClassCapsules(nn.Module):
    """Routes primary capsules (batch, size, places × channels) to the capsules (batch, 2, size) of no loop and loop.

    The vote of capsule u for a class is W u. The votes are never stored. With two classes, a round of routing needs
    only sums of votes and the difference between two agreements, and both are matrix products over all capsules.

    Every capsule has its own matrix W. It is stored as a weighted sum of a part for its position and a part that its
    channel shares along the sequence. This can express any W; the `gains` only set how fast each part learns.
    """

    def __init__(self, places: int, channels: int, size: int, gains: tuple[float, float]) -> None:
        super().__init__()
        self.size, self.gains = size, gains
        self.own = nn.Parameter(torch.randn(2 * size, size, places, channels) * (size * places * channels) ** -0.5)
        self.shared = nn.Parameter(torch.zeros(2 * size, size, 1, channels))

    def matrices(self) -> Tensor:
        """Every W: (class × size, size × places × channels)."""
        return (self.gains[0] * self.own + self.gains[1] * self.shared).flatten(1)

    def forward(self, primary: Tensor) -> Tensor:
        weight = self.matrices().to(primary.dtype)
        total = (primary.flatten(1) @ weight.T).view(-1, 2, self.size)
        classes = squash(total / 2, 2)
        so_far = torch.zeros_like(classes)
        for _ in range(ROUNDS - 1):
            so_far = so_far + classes
            contrast = torch.cat([-so_far[:, 0], so_far[:, 1]], 1)
            share = ((contrast @ weight).view_as(primary) * primary).sum(1, keepdim=True).sigmoid()
            to_loop = ((primary * share).flatten(1) @ weight.T).view(-1, 2, self.size)
            classes = squash(torch.stack([total[:, 0] - to_loop[:, 0], to_loop[:, 1]], 1), 2)
        return classes


def margin_loss(lengths: Tensor, labels: Tensor) -> Tensor:
    """The paper's Eq. 1, for capsule lengths (batch, 2) and labels of 0 or 1."""
    present = torch.stack([1 - labels, labels], 1)
    missed, invented = (PRESENT - lengths).relu().square(), (lengths - ABSENT).relu().square()
    return (present * missed + ABSENT_WEIGHT * (1 - present) * invented).sum(1).mean()
