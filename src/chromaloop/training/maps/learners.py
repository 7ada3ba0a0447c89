"""A learner holds what training needs of one architecture: its networks, its samples, its loss and its export."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from chromaloop.calling.inputs import DETAIL, GATE_CONTEXT, GATE_DETAIL, BlockInputs
from chromaloop.calling.strip import CONTEXT, TRAINING_LIMITS
from chromaloop.training.export import quantised, to_onnx
from chromaloop.training.loop import Batch, Schedule
from chromaloop.training.maps.blocknet import AnchorGate, BlockNet, Gate
from chromaloop.training.maps.cgloop import BothWays, CGLoop
from chromaloop.training.maps.samples import sample_blocks, sample_windows
from chromaloop.training.maps.views import Part, View


class Learner(nn.Module, ABC):
    """`schedule` is that of the depth-robust recipe. `settings` go on the card, for the scorer."""

    architecture: str
    schedule: Schedule
    settings: dict[str, Any]

    @abstractmethod
    def sample(self, view: View, part: Part, rng: np.random.Generator) -> list[Batch]: ...

    @abstractmethod
    def loss(self, *batch: Tensor) -> Tensor: ...

    @abstractmethod
    def graphs(self, examples: Sequence[Batch]) -> dict[str, bytes]: ...


class BlockLearner(Learner):
    architecture = "blocks"
    schedule = Schedule(epochs=32, learning_rate=0.004, shape="one-cycle", weight_decay=0.05)

    def __init__(self) -> None:
        super().__init__()
        self.score, self.gate, self.anchor_gate = BlockNet(), Gate(), AnchorGate()
        self.settings = {
            "screen_zscore": 1.1,
            "screen_by_depth": [0.3, 0.3],
            "gate_lenience": 0.6,
            "limits": TRAINING_LIMITS._asdict(),
        }

    def sample(self, view: View, part: Part, rng: np.random.Generator) -> list[Batch]:
        return sample_blocks(view, part, rng)

    def loss(self, *batch: Tensor) -> Tensor:
        """The scoring network learns the labels, and the gates learn to predict its best score in each block."""
        detail, context, anchors, place, targets, weights = batch
        logits = self.score(detail, context, anchors, place)
        loss = cross_entropy(logits, targets, weights)
        if not self.training:
            return loss
        best = (logits.detach().sigmoid() * (weights > 0)).amax((1, 2))
        # `block_inputs` mirrors the right anchor, so the gate's output for a left anchor serves for both.
        by_anchors = sum(self.anchor_gate(anchors[:, :, side].unflatten(2, (2, -1)))[:, 0] for side in range(2))
        return loss + cross_entropy(
            self.gate(*_for_gate(detail, context), place) + by_anchors, best, weights.amax((1, 2))
        )

    def graphs(self, examples: Sequence[Batch]) -> dict[str, bytes]:
        inputs = BlockInputs(*examples[0][:4])
        anchors = inputs.anchors[:, :, 0].reshape(len(inputs.place), 2, 2, -1, inputs.anchors.shape[-1])
        detail, context = _for_gate(inputs.detail, inputs.context)
        return {
            "score": quantised(
                to_onnx(self.score, inputs._asdict(), ["logits"]),
                [BlockInputs(*each[:4])._asdict() for each in examples],
            ),
            "anchor_gate": to_onnx(self.anchor_gate, {"anchors": anchors}, ["logits"]),
            "gate": to_onnx(self.gate, {"detail": detail, "context": context, "place": inputs.place}, ["logits"]),
        }


class WindowLearner(Learner):
    architecture = "cgloop"
    schedule = Schedule(epochs=22, learning_rate=0.005, shape="one-cycle", weight_decay=0.02)

    def __init__(self, window: int) -> None:
        super().__init__()
        self.score = CGLoop(window)
        self.settings = {
            "screen_zscore": 1.5,
            "screen_by_depth": [0.65, -1.5],
            "limits": TRAINING_LIMITS._asdict(),
            "window": window,
        }

    def sample(self, view: View, part: Part, rng: np.random.Generator) -> list[Batch]:
        return sample_windows(view, part, rng, self.settings["window"])

    def loss(self, *batch: Tensor) -> Tensor:
        windows, targets, weights = batch
        return cross_entropy(self.score(windows), targets, weights)

    def graphs(self, examples: Sequence[Batch]) -> dict[str, bytes]:
        return {"score": to_onnx(BothWays(self.score), {"windows": examples[0][0]}, ["logits"])}


def _for_gate(detail: Any, context: Any) -> tuple[Any, Any]:
    pixels, blocks = (
        slice(DETAIL - GATE_DETAIL, GATE_DETAIL - DETAIL),
        slice(CONTEXT - GATE_CONTEXT, GATE_CONTEXT - CONTEXT),
    )
    return detail[:, :, pixels, pixels], context[:, :, blocks, blocks]
