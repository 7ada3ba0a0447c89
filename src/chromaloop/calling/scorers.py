"""A model's networks at work on a band: one class for each architecture."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from chromaloop.calling.cluster import Scored, join
from chromaloop.calling.inputs import block_inputs, block_pixels, local_inputs, window_inputs
from chromaloop.calling.screen import NO_SCREEN, Screen
from chromaloop.calling.strip import BLOCK, InputLimits, Strip, Strips
from chromaloop.contacts.band import Band
from chromaloop.errors import ChromaloopError
from chromaloop.models.engine import Network
from chromaloop.models.file import Model
from chromaloop.parallel import in_order

INPUTS_AT_ONCE = 2048
SCORE_NEIGHBOURS_ABOVE = 0.25
_KEYS_PER_ROW = 2**32


class Scorer(ABC):
    """Scores depend on the pixel and the band alone, never on the batch. Methods may be called from any thread."""

    def __init__(self, model: Model, device: str) -> None:
        self.settings = model.card.settings
        self.limits = InputLimits(**self.settings["limits"])
        self._network = Network(model, "score", device)
        # Small batches stay in a processor's cache; a GPU needs large ones.
        self._batch = 64 if device.lower() == "cpu" else INPUTS_AT_ONCE

    @abstractmethod
    def screened(self, screen: Screen, exhaustive: bool = False) -> Scored:
        """The strip's pixels that pass the screens. `exhaustive` lifts them, save that a pixel must have contacts."""

    def score(self, band: Band, rows: np.ndarray, columns: np.ndarray, threads: int = 1) -> np.ndarray:
        """(n,) scores of the pixels at these bins, with no screen. NaN for those that the band does not observe."""
        scores = np.full(len(rows), np.nan, np.float32)
        observed = np.flatnonzero(band.windows(rows, columns, 1)[1].ravel() > 0)
        if not len(observed):
            return scores
        strips = Strips(band, range(int((columns - rows)[observed].max()) + 1), self.limits)
        owner = (rows[observed] - strips.starts.start) // strips.starts.step

        def fill(index: int) -> None:
            own = observed[owner == index]
            scores[own] = self.at(strips.cut(strips.starts[index]), rows[own], columns[own])

        list(in_order(fill, np.unique(owner).tolist(), threads))
        return scores

    @abstractmethod
    def at(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n,) scores of the strip's pixels at these bins."""

    def _screen_zscore(self, strip: Strip, exhaustive: bool) -> float:
        """A loop stands out by the square root of the depth, so a shallow map gets a lower bar."""
        by_depth = min(0.65 * strip.band.depth**0.5 - 1.5, self.settings["screen_zscore"])
        return NO_SCREEN if exhaustive else by_depth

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
    """Scores 4×4 pixels at a time. A tiny network, the gate, first turns away the blocks that would score low."""

    def __init__(self, model: Model, device: str) -> None:
        super().__init__(model, device)
        self._gate = Network(model, "gate", device)

    def screened(self, screen: Screen, exhaustive: bool = False) -> Scored:
        strip = screen.strip
        least = self._screen_zscore(strip, exhaustive)
        rows, columns = screen.blocks(least)
        if len(rows) and not exhaustive:
            # The gate does not see the anchors, which count for more the shallower the map.
            lenience = 2 * (self.settings["screen_zscore"] - least)
            passed = self._gate(*local_inputs(strip, rows, columns))[0] > self.settings["gate_logit"] - lenience
            rows, columns = rows[passed], columns[passed]
        i, j = block_pixels(strip, rows, columns)
        scores = self._blocks(strip, rows, columns)
        kept = strip.eligible(i, j)
        return Scored(i[kept], j[kept], scores[kept])

    def at(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        blocks, within = np.divmod(np.stack([rows, columns]) - strip.first, BLOCK)
        distinct, which = np.unique(blocks, axis=1, return_inverse=True)
        return self._blocks(strip, *distinct)[which.ravel(), *within]

    def _blocks(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        def inputs(batch: slice) -> Sequence[np.ndarray]:
            return block_inputs(strip, rows[batch], columns[batch])

        return self._calibrated(self._in_batches(inputs, len(rows))).reshape(-1, BLOCK, BLOCK)


class WindowScorer(Scorer):
    """Scores one pixel at a time, from the window around it."""

    def screened(self, screen: Screen, exhaustive: bool = False) -> Scored:
        strip = screen.strip
        scored = self._candidates(strip, *screen.pixels(self._screen_zscore(strip, exhaustive)))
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
        return Scored(rows[kept], columns[kept], self.at(strip, rows[kept], columns[kept]))

    def at(self, strip: Strip, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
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
