"""Finding the pixels that are so far above their neighbours that they would spoil the weights and the backgrounds.

Most are PCR jackpots or mapping artefacts, but a very sharp loop looks the same. The dot test decides which they are.
"""

from typing import NamedTuple

import numpy as np

from chromaloop.contacts.band import IGNORED_DIAGONALS

REACH = 4
FEWEST_CONTACTS = 12
SAMPLED_ROWS = 256
OUTLIER_FOLD = 40


class Outliers(NamedTuple):
    """Cells of a band, the counts that their rows and columns predict, and as many as their shoulders justify."""

    rows: np.ndarray
    offsets: np.ndarray
    predicted: np.ndarray
    kept: np.ndarray


def sharpest_dot(resolution: int) -> float:
    """The most that a real dot's summit exceeds the mean of its four neighbours. Coarse bins hold a whole dot."""
    return float(np.clip(resolution / 2_500, 4, 12))


def find_outliers(counts: np.ndarray, resolution: int) -> Outliers:
    """The cells of a (bins, width) band that are sharper than any dot, or over OUTLIER_FOLD times their prediction."""
    bins, width = counts.shape
    sample = counts[:: bins // SAMPLED_ROWS + 1]
    sample = np.sort(sample[sample.any(1)], axis=0)
    usual = sample[: len(sample) - len(sample) // 50].sum(0) / max(len(sample), 1)
    fold = sharpest_dot(resolution)
    bar = fold * usual + FEWEST_CONTACTS
    bar[:IGNORED_DIAGONALS] = np.inf
    cells, flat = np.flatnonzero(counts > bar), counts.ravel()
    beside = flat[cells - 1] + flat.take(cells + 1, mode="clip")
    high = flat[cells] > np.minimum(fold * beside / 3, OUTLIER_FOLD * (usual[cells % width] + 1))
    rows, offsets = np.divmod(cells[high], width)

    # The cells that passed this quick look are now judged against the square of pixels around each.
    down, across = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]
    i, d = rows[:, None, None] + down, offsets[:, None, None] + across - down
    inside = (i >= 0) & (i + d < bins) & (d >= IGNORED_DIAGONALS) & (d < width)
    i, d = i.clip(0, bins - 1), d.clip(0, width - 1)
    around, decay = counts[i, d] * inside, (usual[d] + 0.05) * inside
    own = around[:, REACH, REACH]
    for axis in (1, 2):  # An empty row or column is an unmappable bin, and says nothing about shoulders.
        decay *= around.any(axis, keepdims=True) | (decay.sum(axis, keepdims=True) < 5)

    def level(cells: np.ndarray) -> np.ndarray:
        return (around[:, cells].sum(1) + 1) / (decay[:, cells].sum(1) + 1)

    # Bins with many reads raise their whole row and column, as in capture maps. That is bias, not a spike.
    away = np.maximum(abs(down), abs(across)) > 1
    in_row, in_column, elsewhere = (level(away & cells) for cells in (down == 0, across == 0, down * across != 0))
    predicted = decay[:, REACH, REACH] * np.maximum(in_row * in_column / elsewhere, elsewhere)
    sides = level(abs(down) + abs(across) == 1) * decay[:, REACH, REACH]
    bar = fold * np.maximum(sides, predicted)
    spike = own > bar + 3 * np.sqrt(bar) + FEWEST_CONTACTS / 2
    justified = np.where(spike, np.rint(predicted + fold * (sides - predicted).clip(0)), own)
    chosen = spike | (own > OUTLIER_FOLD * (predicted + 1))
    return Outliers(rows[chosen], offsets[chosen], predicted[chosen], justified[chosen])
