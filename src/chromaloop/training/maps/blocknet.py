"""The default network: it scores a block of pixels from three views of the map.

A map read from the chromosome's other end is the same map mirrored about the anti-diagonal. The network gives both
the same scores by construction: its channels come in two halves that trade places in the mirror. That halves the
weights to learn from scarce labels, and saves scoring every block twice.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from chromaloop.calling.anchor_profiles import SHELLS
from chromaloop.calling.inputs import DETAIL, FLANK, GATE_CONTEXT, GATE_DETAIL
from chromaloop.calling.strip import BLOCK
from chromaloop.training.maps.features import FEATURES, contact_features, mirror


def relative_coverage(expected: Tensor) -> Tensor:
    """(n, 1, bins) from (n, shells, bins): the log of each bin's bias over its neighbours', bounded.

    Balancing mistakes part of an anchor's loops and stripe for bias and removes it, so the bias is evidence too.
    """
    own = expected.sum(1, keepdim=True)
    usual = own.sum(2, keepdim=True) / (own * 1e6).clamp(max=1).sum(2, keepdim=True).clamp(min=1)
    return ((own + 0.001) / (usual + 0.001)).log().clamp(-0.5, 0.4)


class MirrorConv(nn.Module):
    """A convolution without padding whose second half of filters are the mirror images of the first half.

    `paired` says that the input's channels also come in two such halves.
    """

    def __init__(self, inputs: int, outputs: int, size: int, paired: bool = True) -> None:
        super().__init__()
        self.half_of_it, self.paired = nn.Conv2d(inputs, outputs // 2, size), paired

    def forward(self, planes: Tensor) -> Tensor:
        weight, bias = self.half_of_it.weight, self.half_of_it.bias
        twin = torch.cat(weight.chunk(2, 1)[::-1], 1) if self.paired else weight
        assert bias is not None
        weight = torch.cat([weight, mirror(twin)])
        if spare := -self.half_of_it.in_channels % 4:
            # ONNX Runtime's fast 8-bit convolution needs the channels to come in fours, so some are given twice.
            planes = torch.cat([planes, planes[:, :spare]], 1)
            weight = torch.cat([weight, 0 * weight[:, :spare]], 1)
        return functional.conv2d(planes, weight, torch.cat([bias, bias]))


class BlockNet(nn.Module):
    """Takes the arrays of `BlockInputs`, and gives logits of shape (n, BLOCK, BLOCK)."""

    def __init__(self, channels: int = 32, context: int = 16, anchor: int = 32, dropout: float = 0.1) -> None:
        super().__init__()
        self.detail = MirrorConv(FEATURES + 2, channels, 3, paired=False)
        self.layers = nn.ModuleList(MirrorConv(channels, channels, 3) for _ in range(DETAIL - 1))
        self.context = nn.Sequential(
            MirrorConv(FEATURES, context, 3, paired=False), nn.ReLU(), MirrorConv(context, context, 3), nn.ReLU(),
            MirrorConv(context, context, 3), nn.ReLU(), MirrorConv(context, channels, 5),
        )  # fmt: skip
        self.anchor = nn.Sequential(
            nn.Conv1d(FEATURES * 2 * (len(SHELLS) - 1) + 1, anchor, 1), nn.ReLU(),
            nn.Conv1d(anchor, anchor, 5), nn.ReLU(),
            nn.Conv1d(anchor, anchor, 5, dilation=2), nn.ReLU(), nn.Conv1d(anchor, channels, 1),
        )  # fmt: skip
        self.worth_of_coverage = nn.Parameter(torch.tensor(1.5))
        self.dropout = nn.Dropout1d(dropout)
        self.head = nn.Sequential(MirrorConv(channels, channels, 1), nn.ReLU(), MirrorConv(channels, 2, 1))

    def forward(self, detail: Tensor, context: Tensor, anchors: Tensor, place: Tensor) -> Tensor:
        coverage = relative_coverage(anchors[:, 1].flatten(0, 1))
        total = detail.sum((2, 3), keepdim=True) + 5
        level = total[:, :1] / total[:, 1:]
        planes = torch.cat([contact_features(detail[:, :1], detail[:, 1:] * level), self._place(place)], 1)
        hidden = self.detail(planes).relu()
        for depth, layer in enumerate(self.layers, 2):
            if depth == DETAIL:
                around = self.context(contact_features(context[:, :1], context[:, 1:]))
                hidden = (hidden + around + self._anchors(anchors, coverage)).relu()
            hidden = hidden[:, :, 1:-1, 1:-1] + layer(hidden).relu()
        rows, columns = coverage[0::2, :, FLANK:-FLANK], coverage[1::2, :, FLANK:-FLANK].flip(-1)
        return self.head(hidden).sum(1) + self.worth_of_coverage * (rows.transpose(1, 2) + columns) - 3

    def _place(self, place: Tensor) -> Tensor:
        """(n, 2, 12, 12): the log of each pixel's distance in bp, and of the resolution."""
        steps = torch.arange(BLOCK + 2 * DETAIL, device=place.device)
        offset, resolution = place[:, :1, None, None], place[:, 1:, None, None]
        distance = ((offset + (steps - steps[:, None])).clamp(min=1) * resolution / 200_000).log()
        return torch.cat([distance, (resolution / 10_000).log().expand_as(distance)], 1)

    def _anchors(self, anchors: Tensor, coverage: Tensor) -> Tensor:
        """(n, channels, 6, 6): for each pixel, the sum of the features of its two anchors."""
        counts, expected = anchors[:, 0].flatten(0, 1), anchors[:, 1].flatten(0, 1)
        # The tanh bounds the features, so that one very strong anchor cannot make a loop of every pixel in its row.
        both = self.dropout(self.anchor(torch.cat([contact_features(counts, expected), 4 * coverage], 1)).tanh())
        rows, columns = both[0::2], both[1::2].flip(-1)
        sides = torch.cat([rows, torch.cat(columns.chunk(2, 1)[::-1], 1)], 2)
        # A product with a matrix of zeros and ones is several times faster than a sum that broadcasts.
        side, one = BLOCK + 2, torch.eye(BLOCK + 2, device=anchors.device)
        spread = torch.cat([one.repeat_interleave(side, 1), one.repeat(1, side)])
        return (sides @ spread).reshape(-1, self.detail.half_of_it.out_channels * 2, side, side)


class Gate(nn.Module):
    """Predicts the logit of a block's best score from `local_inputs`, far more cheaply than BlockNet computes it."""

    def __init__(self, units: int = 48) -> None:
        super().__init__()
        inputs = (BLOCK + 2 * GATE_DETAIL) ** 2 + (2 * GATE_CONTEXT + 1) ** 2 + 5
        self.layers = nn.Sequential(
            nn.Linear(inputs, units), nn.ReLU(), nn.Linear(units, units // 2), nn.ReLU(), nn.Linear(units // 2, 1)
        )

    def forward(self, detail: Tensor, context: Tensor, place: Tensor) -> Tensor:
        detail, context = detail.flatten(2), context.flatten(2)
        total = detail.sum(2) + 5
        level = total[:, :1] / total[:, 1:]
        excess = detail[:, 0].sqrt() - (detail[:, 1] * level).sqrt()
        around = ((context[:, 0] + 3) / (context[:, 1] * level + 3)).log()
        resolution = place[:, 1:] / 10_000
        scalars = torch.cat([total / 300, (place[:, :1] + 2) * resolution / 20, resolution, level], 1).log()
        return self.layers(torch.cat([excess / (1 + excess.abs() / 4), 2 * around, scalars], 1))[:, 0] - 2


class AnchorGate(nn.Module):
    """From `anchor_inputs` to (n, 2): what this anchor adds to the gate's logit, as a block's left and its right."""

    def __init__(self, units: int = 24) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2 * 3 * 6 + 6 + 1, units), nn.ReLU(), nn.Linear(units, 1))
        edges = torch.tensor([0, 4, 7, 9, 11, 14, 18])
        bins = torch.arange(BLOCK + 2 * FLANK)[:, None]
        self.register_buffer("groups", ((bins >= edges[:-1]) & (bins < edges[1:])).float(), persistent=False)

    def forward(self, anchors: Tensor) -> Tensor:
        sums = (anchors @ self.groups).reshape(-1, 2, 2, 3, 3, 6).sum(4)  # type: ignore[operator]
        coverage = relative_coverage(anchors[:, 1].flatten(1, 2))[:, 0, FLANK - 1 : 1 - FLANK]
        ratios, depth = (
            ((sums[:, 0] + 3) / (sums[:, 1] + 3)).log(),
            (sums[:, 1].sum((1, 2, 3))[:, None] / 3e3 + 0.01).log(),
        )
        ways = (ratios, coverage), (ratios.flip(1, 3), coverage.flip(1))
        return torch.cat([self.layers(torch.cat([3 * own.flatten(1), 5 * bias, depth], 1)) for own, bias in ways], 1)
