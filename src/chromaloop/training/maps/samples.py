"""Samples for the depth-robust recipe. They are the pixels that pass the screen, as they are in calling."""

from collections.abc import Callable, Sequence

import numpy as np

from chromaloop.calling.inputs import block_inputs, block_pixels, window_inputs
from chromaloop.calling.screen import NO_SCREEN, Screen
from chromaloop.calling.strip import MARGIN, Strips
from chromaloop.training.loop import Batch
from chromaloop.training.maps.labels import soft_labels
from chromaloop.training.maps.sources import Chromosome, offsets_at
from chromaloop.training.maps.views import Part, View, draw_view

SCREEN_ZSCORE = 0.5
UNSCREENED_BLOCKS, UNSCREENED_WINDOWS = 0.1, 0.4
"""Shares of samples drawn regardless of the screen, so that scores hold for any pixel that a user asks about."""
NEAR_LOOP = 0.15
BACKGROUND_KEPT = 0.4


def draw_epoch(
    chromosomes: Sequence[Chromosome],
    part: Part,
    sample: Callable[[View, Part, np.random.Generator], list[Batch]],
    steps: int,
    batch_size: int,
    rng: np.random.Generator,
) -> list[Batch]:
    """Shuffled batches of the inputs, then the targets, then the weights.

    Drawing a sample costs as much as learning from it, so each is used twice.
    """
    parts: list[Batch] = []
    drawn = 0
    while 2 * drawn < steps * batch_size:
        more = sample(draw_view(chromosomes, rng), part, rng)
        parts += more
        drawn += sum(len(each[0]) for each in more)
    order = np.concatenate([rng.permutation(drawn), rng.permutation(drawn)])[: steps * batch_size].reshape(
        steps, batch_size
    )
    return list(zip(*(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True)), strict=True))


def sample_blocks(view: View, part: Part, rng: np.random.Generator) -> list[Batch]:
    """Only some of the blocks far from any loop are kept, and those get a larger weight to make up for the rest."""
    parts: list[Batch] = []
    for strip in Strips(view.band, offsets_at(view.band.resolution)):
        passed, others = map(np.array, map(Screen(strip).blocks, (SCREEN_ZSCORE, NO_SCREEN)))
        rows, columns = _with_unscreened(passed, others, UNSCREENED_BLOCKS, rng)
        i, j = block_pixels(strip, rows, columns)
        usable = strip.eligible(i, j) & _belongs(view, part, i, j)
        targets = soft_labels(view.lists, i, j, view.band.resolution)
        chance = np.where((targets * usable).max((1, 2)) > NEAR_LOOP, 1, BACKGROUND_KEPT)
        kept = usable.any((1, 2)) & (rng.random(len(rows)) < chance)
        weights = usable[kept] * (1 / chance[kept, None, None]).astype(np.float32)
        parts.append((*block_inputs(strip, rows[kept], columns[kept]), targets[kept], weights))
    return parts


def sample_windows(view: View, part: Part, rng: np.random.Generator, size: int) -> list[Batch]:
    """A window costs more than a block and has only one label, so loops are oversampled. Calibration corrects that.

    Half of the windows are mirrored, which is the map as read from the chromosome's other end.
    """
    parts: list[Batch] = []
    for strip in Strips(view.band, offsets_at(view.band.resolution)):
        others = np.array(np.nonzero(strip.pixels[0, MARGIN:-MARGIN, MARGIN:-MARGIN] > 1)) + strip.first
        i, j = _with_unscreened(np.array(Screen(strip).pixels(SCREEN_ZSCORE)), others, UNSCREENED_WINDOWS, rng)
        targets = soft_labels(view.lists, i, j, view.band.resolution)
        kept = strip.eligible(i, j) & _belongs(view, part, i, j) & (rng.random(len(i)) < 0.1 + 3 * targets)
        windows = window_inputs(view.band, i[kept], j[kept], size)
        windows[::2] = windows[::2, :, ::-1, ::-1].swapaxes(2, 3).copy()
        parts.append((windows, targets[kept], np.ones(kept.sum(), np.float32)))
    return parts


def _with_unscreened(passed: np.ndarray, others: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """(2, n) rows and columns: those that passed the screen, and some of the others."""
    extra = rng.choice(others.shape[1], min(int(share * passed.shape[1]), others.shape[1]), replace=False)
    return np.concatenate([passed, others[:, extra]], axis=1)


def _belongs(view: View, part: Part, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    resolution = view.band.resolution
    return view.simulated | part(rows * resolution, columns * resolution)
