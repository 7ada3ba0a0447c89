"""CGLoop's network (Wang et al. 2025), with the layer sizes of its authors' released model."""

import torch
from torch import Tensor, nn

from chromaloop.errors import ChromaloopError
from chromaloop.training.maps.features import FEATURES, contact_features, mirror

PAPER_WINDOW = 21
WINDOWS = range(11, 42, 2)


class Attention(nn.Module):
    """CBAM: reweights the channels, then the positions."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.by_channel = nn.Sequential(
            nn.Linear(channels, channels // 8), nn.ReLU(), nn.Linear(channels // 8, channels)
        )
        self.by_position = nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(2, 1, 2))

    def forward(self, planes: Tensor) -> Tensor:
        channels = self.by_channel(planes.mean((2, 3))) + self.by_channel(planes.amax((2, 3)))
        planes = planes * channels.sigmoid()[:, :, None, None]
        summary = torch.cat([planes.mean(1, keepdim=True), planes.amax(1, keepdim=True)], 1)
        return planes * self.by_position(summary).sigmoid()


class CGLoop(nn.Module):
    """From (n, 2, window, window) counts and expected counts to (n,) logits.

    The sequence that the BiGRUs read is the grid left by the convolutions, so each window is scored on its own.
    """

    def __init__(self, window: int = PAPER_WINDOW) -> None:
        super().__init__()
        if window not in WINDOWS:
            raise ChromaloopError(f"`window` must be odd and from {WINDOWS[0]} to {WINDOWS[-1]}, not {window}")
        # ELU rises everywhere, so pooling before it gives the paper's result for a quarter of the work.
        self.convolutions = nn.Sequential(
            nn.Conv2d(FEATURES, 64, 3), nn.MaxPool2d(2), nn.ELU(), Attention(64),
            nn.Conv2d(64, 64, 3, groups=64, bias=False), nn.Conv2d(64, 32, 1), nn.MaxPool2d(2), nn.ELU(),
        )  # fmt: skip
        self.first = nn.GRU(32, 64, batch_first=True, bidirectional=True)
        self.second = nn.GRU(128, 32, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Linear(64, 32), nn.ReLU(), nn.Dropout(0.2), nn.Linear(32, 16), nn.ReLU(), nn.Dropout(0.2),
            nn.Linear(16, 1),
        )  # fmt: skip

    def forward(self, windows: Tensor) -> Tensor:
        features = contact_features(windows[:, :1], windows[:, 1:])
        if self.training:
            features = features.contiguous(memory_format=torch.channels_last)
        steps, _ = self.first(self.convolutions(features).flatten(2).transpose(1, 2))
        _, last = self.second(steps)
        return self.head(torch.cat([last[0], last[1]], 1))[:, 0]


class BothWays(nn.Module):
    """The mean of a network's logits for each window and its mirror image."""

    def __init__(self, network: CGLoop) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        return (self.network(windows) + self.network(mirror(windows))) / 2
