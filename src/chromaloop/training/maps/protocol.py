"""The CGLoop paper's samples, and its test of a model as a classifier."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from chromaloop.calling.inputs import window_inputs
from chromaloop.contacts.band import Band
from chromaloop.training.maps.labels import LoopList
from chromaloop.training.maps.sources import offsets_at
from chromaloop.yy1.metrics import classification_metrics

POSITIVE_SHARE = 0.31
"""Of the paper's test samples: 7,032 in 22,769."""
WIDEST_ANCHOR_BINS = 20
DRAWS = 5


class Samples(NamedTuple):
    """Pixels of one band by their bins; `labels` is True for loops."""

    band: Band
    rows: np.ndarray
    columns: np.ndarray
    labels: np.ndarray

    def where(self, which: np.ndarray) -> "Samples":
        return Samples(self.band, self.rows[which], self.columns[which], self.labels[which])

    def windows(self, size: int) -> np.ndarray:
        return window_inputs(self.band, self.rows, self.columns, size)


def paper_samples(band: Band, lists: Sequence[LoopList], rng: np.random.Generator) -> Samples:
    """The n observed pixels under the lists' loops; 2n others at the same distances, n farther and n at random ones."""
    offsets = offsets_at(band.resolution)
    positives = _bin_pairs(lists, band.resolution)
    spans = positives[:, 1] - positives[:, 0]
    positives = positives[_observed(band, positives) & (spans >= offsets.start) & (spans < offsets.stop)]
    spans = positives[:, 1] - positives[:, 0]
    longest, widest = int(spans.max(initial=offsets.start)), max(band.width, offsets.start + 1)
    farther = rng.integers(longest + 1, max(widest, longest + 2), len(spans))
    wanted = np.concatenate([spans, spans, farther, rng.integers(offsets.start, widest, len(spans))])
    pixels = positives
    for _ in range(DRAWS):
        rows = rng.integers(band.first, band.last, len(wanted))
        drawn = np.stack([rows, rows + wanted], axis=1)
        _, firsts = np.unique(np.concatenate([pixels, drawn]), axis=0, return_index=True)
        fresh = np.isin(np.arange(len(drawn)) + len(pixels), firsts) & _observed(band, drawn)
        pixels, wanted = np.concatenate([pixels, drawn[fresh]]), wanted[~fresh]
    return Samples(band, pixels[:, 0], pixels[:, 1], np.arange(len(pixels)) < len(positives))


def as_in_the_paper(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Indices of as many samples as possible, of which POSITIVE_SHARE are positive."""
    positive, negative = np.flatnonzero(labels), np.flatnonzero(~labels)
    total = min(len(positive) / POSITIVE_SHARE, len(negative) / (1 - POSITIVE_SHARE))
    shares = ((positive, POSITIVE_SHARE), (negative, 1 - POSITIVE_SHARE))
    return np.concatenate([rng.permutation(indices)[: round(total * share)] for indices, share in shares])


def best_cut(labels: np.ndarray, scores: np.ndarray) -> float:
    """The score from which calling a sample a loop gives the highest F1."""
    precision, recall, cuts = metrics.precision_recall_curve(labels, scores)
    return float(cuts[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])])


def classifier_figures(labels: np.ndarray, scores: np.ndarray, cut: float) -> dict[str, float]:
    """The paper's five figures, under its names, for calling every score of `cut` or more a loop."""
    values = classification_metrics(labels, scores, scores >= cut)
    names = {"accuracy": "accuracy", "precision": "precision", "recall": "recall", "F1": "f1", "PR-AUC": "aupr"}
    return {"samples": len(labels), **{name: round(values[key], 3) for name, key in names.items()}}


def _bin_pairs(lists: Sequence[LoopList], resolution: int) -> np.ndarray:
    """(n, 2): every pair of bins that a loop's anchors touch, once."""
    anchors = np.concatenate([each.anchors for each in lists])
    first, last = anchors[:, :, 0] // resolution, np.maximum(anchors[:, :, 1] - 1, anchors[:, :, 0]) // resolution
    steps = range(min(int((last - first).max(initial=0)) + 1, WIDEST_ANCHOR_BINS))
    pairs = [np.minimum(first + np.array([down, across]), last) for down in steps for across in steps]
    return np.unique(np.concatenate(pairs), axis=0)


def _observed(band: Band, pixels: np.ndarray) -> np.ndarray:
    return band.windows(pixels[:, 0], pixels[:, 1], 1)[1].ravel() > 0
