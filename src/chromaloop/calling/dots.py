"""The test of "no dot here": a dot-shaped window against each of six backgrounds, of which the worst counts.

Given the sum of the window's contacts and a background's, the window's share is binomial under the null hypothesis.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.contacts.band import Band
from chromaloop.parallel import in_order

KERNEL = np.array([1, 8, 15, 8, 1]) / 15
"""The window's weights along each axis: about a Gaussian of 0.85 bins."""
REACH = 14
"""Backgrounds lie from 3 to this many bins from the centre."""
SHORTEST = 5
"""In bins. Nearer the diagonal there is no background between the anchors, so no dot can be shown."""
MODEL_ERROR = 0.085
"""How far, as a natural log, a background may be off where domains meet, at 10 kb; finer bins see less far around.
However deep the map, a dot must beat it."""
DEEP = 6.0
"""The depth from which a background's bias matters more than its noise."""
WHOLE_DOT_BP = 20_000
"""A pixel this wide can hold a whole dot."""
WINDOW, RING, CORNER, ROW, COLUMN, INNER_ROW, INNER_COLUMN = range(7)
PIXELS_AT_ONCE = 256


class DotTests(NamedTuple):
    """(n,) each, for the pixel that was tested, at `rows` and `columns`.

    The row and the column, and the inner half of each (towards the diagonal), are the four arms.

    zscore: against the least favourable background; -inf where no dot can be shown.
    over_ring, over_stripes: z-scores against the worse of the ring and the corner, and the worst of the four arms.
    along_column: whether that arm is in the column, and not in the row.
    observed, expected: contacts in the 3 × 3 pixels, and what the least favourable background predicts.
    """

    rows: np.ndarray
    columns: np.ndarray
    zscore: np.ndarray
    over_ring: np.ndarray
    over_stripes: np.ndarray
    along_column: np.ndarray
    observed: np.ndarray
    expected: np.ndarray

    def where(self, which: np.ndarray) -> "DotTests":
        return DotTests(*(values[which] for values in self))

    @staticmethod
    def join(parts: "Sequence[DotTests]") -> "DotTests":
        return DotTests(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def pvalue(self) -> np.ndarray:
        return np.array([math.erfc(z / math.sqrt(2)) / 2 for z in self.zscore.tolist()])


def dot_tests(band: Band, rows: np.ndarray, columns: np.ndarray, slack: int = 1, threads: int = 1) -> DotTests:
    """Test the pixels within `slack` bins of each of these, and return the best one's result."""
    starts = range(0, max(len(rows), 1), PIXELS_AT_ONCE)

    def part(start: int) -> DotTests:
        return _tests(band, rows[start:][:PIXELS_AT_ONCE], columns[start:][:PIXELS_AT_ONCE], slack)

    tests = DotTests.join(list(in_order(part, starts, threads)))
    if band.resolution >= WHOLE_DOT_BP:
        return tests
    # Duplicates of one read pair fill one pixel, and a dot has shoulders.
    counts, expected = (each.reshape(-1, 9) for each in band.windows(tests.rows - 1, tests.columns - 1, 3))
    highest = np.arange(len(counts)), counts.argmax(1)
    predicted = tests.expected * (1 - expected[highest] / np.maximum(expected.sum(1), 1e-30))
    shoulders = 2 * (np.sqrt((tests.observed - counts[highest]).clip(0)) - np.sqrt(predicted))
    return tests._replace(zscore=np.where(shoulders < 1, np.minimum(tests.zscore, shoulders + 1.5), tests.zscore))


def above_corner(band: Band, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n,) bool: a quick look that rules out most pixels that are only high for being at the edge of a domain."""
    (counts, inside), (expected, usual) = (
        (each[:, :3, -3:].sum((1, 2)), each[:, 3:, :-3].sum((1, 2))) for each in band.windows(rows - 1, columns - 7, 9)
    )
    return 2 * (np.sqrt(counts) - np.sqrt(expected * (inside + 1) / (usual + 1))) > 1.5


def _tests(band: Band, rows: np.ndarray, columns: np.ndarray, slack: int) -> DotTests:
    steps, masks, boxes = _masks(slack)
    reach, size = REACH + slack, 2 * (REACH + slack) + 1
    counts, expected = (each.reshape(-1, size**2) for each in band.windows(rows - reach, columns - reach, size))
    in_box, usual_in_box = counts @ boxes, expected @ boxes
    centres = expected[:, (steps[0] + reach) * size + steps[1] + reach]
    # Inside a domain contacts fall more slowly than on average, so the many near the diagonal must not set the level.
    # The deeper the map, the more of them a background can spare.
    power = np.float32(0.5 + np.clip(math.log2(max(band.depth, 1) / DEEP), 0, 1))
    by_distance = np.arange(-2 * reach, band.width + 2 * reach, dtype=np.float32).clip(1) ** power
    first = (columns - rows).clip(0, band.width - 1)[:, None] + 2 * reach - np.arange(size)
    weights = sliding_window_view(by_distance, size)[first].reshape(-1, size**2)
    counts *= weights
    expected *= weights
    contacts, usual, variance = (
        each.reshape(len(rows), 7, len(steps[0])).swapaxes(0, 1).astype(np.float64)
        for each in (counts @ masks, expected @ masks, (expected * weights) @ masks**2)
    )
    levels = contacts / np.maximum(usual, 1e-30)
    # Rescaled so that each weighted sum has the variance of a Poisson count.
    scale = usual / np.maximum(variance, 1e-30) / band.noise.at(levels * usual_in_box / 9)
    contacts, usual = contacts * scale, usual * scale
    crossing = _crossing(contacts, usual, levels[RING])
    factors = np.ones_like(usual[RING:])
    factors[INNER_ROW - 1 :] = crossing
    # A background that is off shifts the window's noise, so the two add in size and not in square.
    error = MODEL_ERROR * np.clip(band.resolution / 10_000, 0.5, 2) ** 0.4 + math.sqrt(band.noise.allowed_extra) / 3
    zscores = _binomial_zscores(contacts, usual[WINDOW] * factors, usual[RING:], error)
    zscores[usual[RING:] == 0] = np.inf

    offsets = (columns - rows)[:, None] + steps[1] - steps[0]
    testable = (centres > 0) & (offsets >= SHORTEST) & (usual[RING] > 0) & (usual[CORNER] > 0)
    worst = np.where(testable, zscores.min(0), -np.inf)
    own = np.arange(len(rows)), worst.argmax(1)
    zscores, levels = zscores[:, *own], (factors * levels[RING:])[:, *own]
    return DotTests(
        rows + steps[0][own[1]],
        columns + steps[1][own[1]],
        worst[own],
        zscores[: ROW - 1].min(0),
        zscores[ROW - 1 :].min(0),
        zscores[ROW - 1 :].argmin(0) % 2 == 1,
        in_box[own].astype(np.float64),
        usual_in_box[own] * levels[zscores.argmin(0), own[0]],
    )


def _crossing(contacts: np.ndarray, usual: np.ndarray, level: np.ndarray) -> np.ndarray:
    """What a second stripe multiplies the first by where they cross: the weaker inner arm over the corner, at least 1.

    Half a standard error is taken off, so that noise alone seldom raises it.
    """
    logs, variances = np.log((contacts + 0.5) / (usual + 0.5 / np.maximum(level, 0.01))), 1 / (contacts + 0.5)
    error = np.sqrt(variances[INNER_ROW:].max(0) + variances[CORNER])
    return np.exp((logs[INNER_ROW:].min(0) - logs[CORNER] - 0.5 * error).clip(0))


def _binomial_zscores(
    contacts: np.ndarray, in_window: np.ndarray, in_backgrounds: np.ndarray, error: float
) -> np.ndarray:
    """(6, ...) one-sided z-scores from Barndorff-Nielsen's r*, which holds down to a few contacts.

    `contacts` has the window and then the six backgrounds; the other two are expected counts. With many contacts, a
    z-score tends to the log of the enrichment over `error`.
    """
    hits, misses = contacts[WINDOW] + 1e-9, contacts[RING:] + 1e-9
    total, share = hits + misses, ((in_window + 1e-12) / (in_window + in_backgrounds + 2e-12)).clip(1e-9, 1 - 1e-9)
    deviance = 2 * (hits * np.log(hits / (total * share)) + misses * np.log(misses / (total * (1 - share))))
    root = np.sign(hits - total * share) * np.sqrt(deviance.clip(0))
    wald = np.log((hits + 0.1) / (misses + 0.1) * (1 - share) / share)
    wald *= np.sqrt((hits + 0.1) * (misses + 0.1) / (total + 0.2))
    corrected = root + (root > 1) * np.log(wald.clip(0.1) / root.clip(1)) / root.clip(1)
    return corrected / (1 + (error**2 * total * share * (1 - share)) ** 2) ** 0.25


@cache
def _masks(slack: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (2, k) steps to the pixels within `slack`, nearest first; the window and the backgrounds around each,
    (pixels, 7 × k); and the 3 × 3 box around each, (pixels, k)."""
    steps = np.mgrid[-slack : slack + 1, -slack : slack + 1].reshape(2, -1)
    steps = steps[:, np.argsort(abs(steps).sum(0), kind="stable")]
    grid = np.mgrid[-REACH - slack : REACH + slack + 1, -REACH - slack : REACH + slack + 1].reshape(2, -1, 1)
    down, across = grid - steps[:, None]
    distance = np.maximum(abs(down), abs(across))
    away = (distance > 2) & (distance <= REACH)
    in_row, in_column = (np.interp(each, np.arange(-2, 3), KERNEL, 0, 0) for each in (down, across))
    row, column = away * in_row, away * in_column
    ring, corner = away & (in_row + in_column == 0), away & (down > 0) & (across < 0)
    masks = [in_row * in_column, ring, corner, row, column, row * (across < 0), column * (down > 0)]
    return steps, np.concatenate(masks, axis=1).astype(np.float32), (distance <= 1).astype(np.float32)
