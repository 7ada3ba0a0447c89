"""The default network, which judges one anchor at a time."""

import torch
from torch import Tensor, nn

from chromaloop.training.yy1.capsnet import one_hot

WIDTHS = (96, 64, 64)


class AnchorNet(nn.Module):
    """Maps base codes (batch, 506) to the log-odds (batch,) that each sequence is the anchor of a loop.

    There is no padding, and each layer's features are pooled over the whole window, so no weight is tied to a position.
    """

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, outputs, (1, width), bias=False),
                nn.MaxPool2d((1, pool)),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            )
            for inputs, outputs, width, pool in zip((4, *WIDTHS), WIDTHS, (11, 5, 5), (4, 3, 3), strict=False)
        )
        pooled = sum(WIDTHS) + WIDTHS[-1]
        self.head = nn.Sequential(
            nn.BatchNorm1d(pooled), nn.Dropout(0.2), nn.Linear(pooled, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, bases: Tensor) -> Tensor:
        features, means = one_hot(bases), []
        for layer in self.layers:
            features = layer(features)
            means.append(nn.functional.adaptive_avg_pool2d(features, 1).flatten(1))
        return self.head(torch.cat([*means, features.amax((2, 3))], 1))[:, 0].float()
