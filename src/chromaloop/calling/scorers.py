"""Scorers run a model's networks on a band. There is one class for each architecture."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from chromaloop.calling.cluster import Scored, join
from chromaloop.calling.inputs import anchor_inputs, block_inputs, block_pixels, local_inputs, window_inputs
from chromaloop.calling.screen import NO_SCREEN, Screen
from chromaloop.calling.strip import BLOCK, InputLimits, Strip, Strips
from chromaloop.contacts.band import Band
from chromaloop.errors import ChromaloopError
from chromaloop.models.engine import Network
from chromaloop.models.file import Model
from chromaloop.parallel import in_order

INPUTS_AT_ONCE, ANCHORS_AT_ONCE = 2048, 256
NEGLIGIBLE = 0.02
"""Pixels that score less are dropped before the peaks are sought."""
ZSCORE_PER_LOGIT = 1.0
"""How far the screen's threshold falls for each unit that the anchor gate adds to a block's logit."""
SCORE_NEIGHBOURS_ABOVE = 0.25
_KEYS_PER_ROW = 2**32


class Scorer(ABC):
    """Scores depend on the pixel and the band alone, never on the batch. Methods may be called from any thread."""

    cpu_batch: int
    """How many inputs the network takes at once on a CPU, where they should fit in the cache. A GPU takes more."""

    def __init__(self, model: Model, device: str) -> None:
        self.model, self.device, self.settings = model, device, model.card.settings
        self.limits = InputLimits(**self.settings["limits"])
        self._network = Network(model, "score", device)
        self._batch = self.cpu_batch if device.lower() == "cpu" else INPUTS_AT_ONCE

    def __reduce__(self) -> tuple[Callable[[Model, str], "Scorer"], tuple[Model, str]]:
        """A running network cannot be sent to a Dask worker, so the worker starts its own from the model."""
        return scorer_for, (self.model, self.device)

    @abstractmethod
    def for_strips(self, strips: Strips, exhaustive: bool = False) -> Callable[[Screen], Scored]:
        """A function that scores a strip's pixels that pass the screen, or if `exhaustive` all that have contacts."""

    def strips(self, band: Band, offsets: range) -> Strips:
        return Strips(band, offsets, self.limits)

    def score(self, band: Band | Strips, rows: np.ndarray, columns: np.ndarray, threads: int = 1) -> np.ndarray:
        """(n,) scores of the pixels at these bins, with no screen. NaN for those that the band does not observe."""
        strips = band if isinstance(band, Strips) else self.strips(band, range(0))
        scores = np.full(len(rows), np.nan, np.float32)
        observed = np.flatnonzero(strips.band.windows(rows, columns, 1)[1].ravel() > 0)
        owner = (rows[observed] - strips.starts.start) // strips.starts.step

        def fill(index: int) -> None:
            own = observed[owner == index]
            scores[own] = self._at(strips.around(rows[own], columns[own]), rows[own], columns[own])

        list(in_order(fill, np.unique(owner).tolist(), threads))
        return scores

    @abstractmethod
    def _at(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) scores of the strip's pixels at these bins."""

    def _screen_zscore(self, band: Band, exhaustive: bool) -> float:
        """The screen's threshold. A loop's z-score grows with the root of the depth, so it is lower in shallow maps."""
        slope, intercept = self.settings["screen_by_depth"]
        return NO_SCREEN if exhaustive else min(slope * band.depth**0.5 + intercept, self.settings["screen_zscore"])

    def _in_batches(self, inputs: Callable[[slice], Sequence[np.ndarray]], count: int) -> np.ndarray:
        logits = []
        for first in range(0, count, INPUTS_AT_ONCE):
            arrays = inputs(slice(first, first + INPUTS_AT_ONCE))
            for start in range(0, len(arrays[0]), self._batch):
                logits += self._network(*(array[start : start + self._batch] for array in arrays))
        return np.concatenate(logits) if logits else np.zeros(0)

    def _calibrated(self, logits: np.ndarray) -> np.ndarray:
        slope, intercept = self.settings["calibration"]
        return ((1 + np.tanh((slope * logits.astype(np.float64) + intercept) / 2)) / 2).astype(np.float32)


class BlockScorer(Scorer):
    """Scores blocks of 4 × 4 pixels. Two tiny networks first predict each block's best score, to skip the low ones.

    The anchor gate looks once at each row and each column of blocks, and likely anchors get a lower threshold in the
    screen. The gate then looks at each block that passed the screen, and the two predictions are added.
    """

    cpu_batch = 256

    def __init__(self, model: Model, device: str) -> None:
        super().__init__(model, device)
        self._gate = Network(model, "gate", device)
        self._anchor_gate = Network(model, "anchor_gate", device) if "anchor_gate" in model.graphs else None

    def for_strips(self, strips: Strips, exhaustive: bool = False) -> Callable[[Screen], Scored]:
        least, (as_left, as_right) = self._screen_zscore(strips.band, exhaustive), self._anchor_logits(strips)
        usual = as_left.mean() + as_right.mean()
        # The best calls of a shallow map have lower scores, so its gate's threshold is lowered with the screen's.
        lenience = self.settings["gate_lenience"] * (self.settings["screen_zscore"] - least)
        gated = not exhaustive and self.settings["gate_logit"] > -np.inf

        def scored(screen: Screen) -> Scored:
            strip = screen.strip
            first, (height, width) = (strip.first - strips.starts.start) // BLOCK, strip.blocks
            anchors = as_left[first : first + height, None] + as_right[first : first + width]
            rows, columns = screen.blocks(least - ZSCORE_PER_LOGIT * (anchors - usual))
            if len(rows) and gated:
                logits = self._gate(*local_inputs(strip, rows, columns))[0] + anchors[rows, columns]
                passed = logits > self.settings["gate_logit"] - lenience
                rows, columns = rows[passed], columns[passed]
            i, j = block_pixels(strip, rows, columns)
            scores = self._blocks(strip, rows, columns)
            kept = scores > (NEGLIGIBLE if gated else 0)
            found = Scored(i[kept], j[kept], scores[kept])
            return found.where(strip.eligible(found.rows, found.columns))

        return scored

    def _anchor_logits(self, strips: Strips) -> np.ndarray:
        """(2, blocks along the band): what each adds to the gate's logit as the left anchor, and as the right."""
        starts = np.arange(strips.starts.start, strips.band.last, BLOCK) - strips.band.first
        logits = np.zeros((2, len(starts)), np.float32)
        for first in range(0, len(starts) if self._anchor_gate else 0, ANCHORS_AT_ONCE):
            inputs = anchor_inputs(strips.profiles, starts[first : first + ANCHORS_AT_ONCE])
            logits[:, first : first + ANCHORS_AT_ONCE] = self._anchor_gate(inputs)[0].T  # type: ignore[misc]
        return logits

    def _at(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        blocks, within = np.divmod(np.stack([rows, columns]) - strip.first, BLOCK)
        distinct, which = np.unique(blocks, axis=1, return_inverse=True)
        return self._blocks(strip, *distinct)[which.ravel(), *within]

    def _blocks(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        def inputs(batch: slice) -> Sequence[np.ndarray]:
            return block_inputs(strip, rows[batch], columns[batch])

        return self._calibrated(self._in_batches(inputs, len(rows))).reshape(-1, BLOCK, BLOCK)


class WindowScorer(Scorer):
    """Scores one pixel at a time, from the window around it."""

    cpu_batch = 64

    def for_strips(self, strips: Strips, exhaustive: bool = False) -> Callable[[Screen], Scored]:
        return partial(self._screened, exhaustive=exhaustive)

    def _screened(self, screen: Screen, exhaustive: bool) -> Scored:
        strip = screen.strip
        scored = self._candidates(strip, *screen.pixels(self._screen_zscore(strip.band, exhaustive)))
        if exhaustive:
            return scored
        # A loop's best pixel need not be its highest, so the neighbours of good ones are scored too.
        good, (down, across) = (
            scored.where(scored.scores > SCORE_NEIGHBOURS_ABOVE),
            np.mgrid[-1:2, -1:2].reshape(2, 9, 1),
        )
        around = np.setdiff1d(_keys(good.rows + down, good.columns + across), _keys(scored.rows, scored.columns))
        return join([scored, self._candidates(strip, *np.divmod(around, _KEYS_PER_ROW))])

    def _candidates(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> Scored:
        kept = strip.eligible(rows, columns) & (strip.band.windows(rows, columns, 1)[0].ravel() > 1)
        return Scored(rows[kept], columns[kept], self._at(strip, rows[kept], columns[kept]))

    def _at(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        def inputs(batch: slice) -> list[np.ndarray]:
            return [window_inputs(strip.band, rows[batch], columns[batch], self.settings["window"], self.limits)]

        return self._calibrated(self._in_batches(inputs, len(rows)))


def scorer_for(model: Model, device: str = "cpu") -> Scorer:
    kinds = {"blocks": BlockScorer, "cgloop": WindowScorer}
    if model.card.architecture not in kinds:
        raise ChromaloopError(f"model {model.card.name!r} has a network that this chromaloop lacks; upgrade to use it")
    return kinds[model.card.architecture](model, device)


def _keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return rows * _KEYS_PER_ROW + columns
