"""The dot test. A dot-shaped window is compared with six backgrounds, and the least favourable one gives the p-value.

If there is no dot, the window's share of the contacts in the window and a background together is binomial.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.calling.local_decay import local_decay
from chromaloop.contacts.band import Band
from chromaloop.contacts.noise import normal_tail, normal_zscore
from chromaloop.parallel import in_order

NARROW_BINS, WIDE_BINS = 0.85, 1.7
"""The standard deviations of the two Gaussian windows."""
REACH = 14
"""Backgrounds begin where the window ends, and reach this many bins from the centre."""
SHORTEST = 5
"""In bins, for the narrow window. Nearer the diagonal there is no background between the anchors."""
BACKGROUND_ERROR = 0.06
"""How far a background may be off where domains meet, as a natural log. However deep the map, a dot must beat it."""
WHOLE_DOT_BP = 20_000
"""A pixel this wide can hold a whole dot, so a lone one is not labelled as a spike."""
DOT_WITHOUT_SPIKE_ZSCORE = 3.0
"""A lone pixel is high and has no raised neighbours. It is no spike if the z-score without it is still this high."""
PLACES_FOR_ARTEFACT = 5
"""About how many of a window's pixels could fake a dot if one of them held a family of duplicates."""
SIGNIFICANT_ZSCORE = 2.0
"""A lower z-score is not significant at any useful false discovery rate."""
WINDOW, RING, INNER_QUADRANT, ROW, COLUMN, INNER_ROW, INNER_COLUMN = range(7)
PIXELS_AT_ONCE = 512


class DotTests(NamedTuple):
    """(n,) each, for the pixel that was tested, at `rows` and `columns`.

    The ring is wider than that of a loop's enrichment. The inner quadrant is the part of it between the anchors.
    The four arms are the pixel's row, its column, and the half of each that runs towards the diagonal.

    zscore: against the least favourable background; -inf where no dot can be shown.
    over_ring, over_stripes: z-scores against the worse of the ring and the quadrant, and the worst of the arms.
    observed, expected: contacts in the 3 × 3 pixels, and what the least favourable background predicts.
    spike: whether one pixel holds all of the excess. `zscore` then says how high that pixel is, and proves no dot.
    """

    rows: np.ndarray
    columns: np.ndarray
    zscore: np.ndarray
    over_ring: np.ndarray
    over_stripes: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    spike: np.ndarray

    def where(self, which: np.ndarray) -> "DotTests":
        return DotTests(*(values[which] for values in self))

    @staticmethod
    def join(parts: "Sequence[DotTests]") -> "DotTests":
        return DotTests(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def pvalue(self) -> np.ndarray:
        return normal_tail(self.zscore)


class _Windows(NamedTuple):
    """The k windows that are tried around a pixel, as weights on the flattened square of pixels that holds them all.

    steps: (2, k) each window's centre, in rows and columns from the pixel. widths: (k,) in bins.
    masks: (pixels, 7 × k): the window and its six backgrounds.
    boxes: (k, 9): the indices of the 3 × 3 pixels at its centre.
    """

    steps: np.ndarray
    widths: np.ndarray
    masks: np.ndarray
    boxes: np.ndarray


def dot_tests(band: Band, rows: np.ndarray, columns: np.ndarray, max_shift: int = 1, threads: int = 1) -> DotTests:
    """Test a wide window at each of these pixels and narrow ones within `max_shift` bins. The best one counts."""
    starts = range(0, max(len(rows), 1), PIXELS_AT_ONCE)

    def part(start: int) -> DotTests:
        return _tests(band, rows[start:][:PIXELS_AT_ONCE], columns[start:][:PIXELS_AT_ONCE], max_shift)

    return DotTests.join(list(in_order(part, starts, threads)))


def above_inner_quadrant(band: Band, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n,) bool: whether the 3 × 3 pixels have z > 1.5 against the 6 × 6 square towards the diagonal.

    This quick look rules out most pixels that are high only because they lie at the edge of a domain.
    """
    (counts, inside), (expected, usual) = (
        (each[:, :3, -3:].sum((1, 2)), each[:, 3:, :-3].sum((1, 2))) for each in band.windows(rows - 1, columns - 7, 9)
    )
    return 2 * (np.sqrt(counts) - np.sqrt(expected * (inside + 1) / (usual + 1))) > 1.5


def dot_centres(band: Band, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column within two bins of each pixel at which the 3 × 3 pixels are highest over their expected."""
    windows = (sliding_window_view(each, (3, 3), (1, 2)).sum((3, 4)) + 1 for each in band.around(rows, columns, 3, 3))
    down, across = np.divmod(np.divide(*windows).reshape(-1, 25).argmax(1), 5)
    return rows + down - 2, columns + across - 2


def _tests(band: Band, rows: np.ndarray, columns: np.ndarray, max_shift: int) -> DotTests:
    steps, widths, masks, boxes = _windows(max_shift)
    reach, size = REACH + max_shift, 2 * (REACH + max_shift) + 1
    counts, expected = (each.reshape(-1, size**2) for each in band.around(rows, columns, reach, 1 + max_shift))
    in_box, usual_in_box = counts[:, boxes], expected[:, boxes]
    expected *= local_decay(band, counts, expected, columns - rows)
    # Each is (7, n, k): the window and its six backgrounds, for every pixel and every window that is tried there.
    contacts, usual, variance = (
        each.reshape(len(rows), 7, len(widths)).swapaxes(0, 1).astype(np.float64)
        for each in (counts @ masks, expected @ masks, expected @ masks**2)
    )
    levels = contacts / np.maximum(usual, 1e-30)
    contacts, usual = _as_poisson(contacts, usual, variance, band.noise.at(levels * usual_in_box.mean(2)))
    factors = np.ones_like(usual[RING:])
    factors[INNER_ROW - 1 :] = _crossing(contacts, usual, levels[RING])
    offsets = (columns - rows)[:, None] + steps[1] - steps[0]
    # Extra noise has a longer tail than counting noise, so a third of its standard deviation adds to the error.
    error = BACKGROUND_ERROR + math.sqrt(band.noise.extra) / 3
    zscores = _binomial_zscores(contacts[WINDOW], contacts[RING:], usual[WINDOW] * factors, usual[RING:], error)
    zscores[usual[RING:] == 0] = np.inf

    testable = (usual_in_box[:, :, 4] > 0) & (usual[RING] > 0) & (usual[INNER_QUADRANT] > 0)
    worst = np.where(testable & (offsets >= SHORTEST * widths / NARROW_BINS), zscores.min(0), -np.inf)
    each, window = np.arange(len(rows)), worst.argmax(1)
    zscores, zscore = zscores[:, each, window], worst[each, window]
    hardest = zscores.argmin(0), each, window
    level = (factors * levels[RING:])[hardest]

    # Where the best window could be significant, test it again without its highest pixel and without its highest two.
    high = np.flatnonzero(zscore > SIGNIFICANT_ZSCORE)
    inside, hardest = np.flatnonzero(masks[:, : len(widths)].any(1)), (hardest[0][high], high, window[high])
    highest, sums = _without_highest(
        counts[np.ix_(high, inside)], expected[np.ix_(high, inside)], masks[np.ix_(inside, window[high])].T, level[high]
    )
    remaining, expected_remaining = _as_poisson(
        sums[0], sums[1], sums[2], band.noise.at(level[high] * usual_in_box[hardest[1:]].mean(1))
    )
    without = _binomial_zscores(
        remaining, contacts[RING:][hardest], expected_remaining * factors[hardest], usual[RING:][hardest]
    )
    down, across = np.array(np.divmod(inside[highest], size)) - reach
    spike = np.zeros(len(rows), bool)
    if band.resolution < WHOLE_DOT_BP:
        alone = without[0] < DOT_WITHOUT_SPIKE_ZSCORE
        spike[high[alone]] = band.are_lone((rows[high] + down)[alone], (columns[high] + across)[alone])
    zscore[high] = np.where(spike[high], zscore[high], _allowing_for_artefacts(zscore[high], without, band.lone_share))
    return DotTests(
        rows + steps[0][window],
        columns + steps[1][window],
        zscore,
        zscores[: ROW - 1].min(0),
        zscores[ROW - 1 :].min(0),
        in_box[each, window].sum(1, dtype=np.float64),
        usual_in_box[each, window].sum(1) * level,
        spike,
    )


def _as_poisson(
    contacts: np.ndarray, usual: np.ndarray, variance: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rescale weighted sums of observed and expected contacts, so that their variance equals their mean."""
    scale = usual / np.maximum(variance * noise, 1e-30)
    return contacts * scale, usual * scale


def _without_highest(
    counts: np.ndarray, expected: np.ndarray, weights: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take from each of n windows the pixel with the largest weighted excess over `level`, and then the next one too.

    The arguments are (n, pixels). Returns the first pixel's index, and the (3, 2, n) weighted sums that are left: of
    the contacts, of the expected contacts, and of their variance.
    """
    terms = np.stack([counts, expected, expected * weights]).astype(np.float64) * weights
    highest = np.argpartition(level[:, None] * terms[1] - terms[0], (0, 1), axis=1)[:, :2]
    remaining = terms.sum(2, keepdims=True) - np.take_along_axis(terms, highest[None], axis=2).cumsum(2)
    return highest[:, 0], remaining.clip(0).swapaxes(1, 2)


def _crossing(contacts: np.ndarray, usual: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The factor by which a second stripe raises the first where they cross: the weaker inner arm over the quadrant.

    It is at least 1. Half a standard error is taken off, so that noise alone seldom raises it.
    """
    logs, variances = np.log((contacts + 0.5) / (usual + 0.5 / np.maximum(level, 0.01))), 1 / (contacts + 0.5)
    error = np.sqrt(variances[INNER_ROW:].max(0) + variances[INNER_QUADRANT])
    return np.exp((logs[INNER_ROW:].min(0) - logs[INNER_QUADRANT] - 0.5 * error).clip(0))


def _allowing_for_artefacts(zscore: np.ndarray, without: np.ndarray, lone_share: float) -> np.ndarray:
    """(n,) the z-score if each pixel has the chance `lone_share` of being an artefact, such as PCR duplicates.

    `without` is (2, n): the z-scores without the window's highest pixel, and without its highest two. A window can be
    explained by chance alone, by one artefact and chance in the rest, or by two. The likeliest explanation counts.
    """
    one = PLACES_FOR_ARTEFACT * lone_share
    return np.minimum(zscore, normal_zscore((np.array([[one], [one**2 / 2]]) * normal_tail(without)).max(0)))


def _binomial_zscores(
    hits: np.ndarray,
    misses: np.ndarray,
    usual_hits: np.ndarray,
    usual_misses: np.ndarray,
    error: float = 0.0,
) -> np.ndarray:
    """One-sided z-scores for a window's `hits` against a background's `misses`, given the expected counts of both.

    They are Barndorff-Nielsen's r*, which is accurate down to a few contacts. With many contacts, a z-score tends to
    the log of the enrichment over `error`.
    """
    hits, misses = hits + 1e-9, misses + 1e-9
    total, share = hits + misses, ((usual_hits + 1e-12) / (usual_hits + usual_misses + 2e-12)).clip(1e-9, 1 - 1e-9)
    deviance = 2 * (hits * np.log(hits / (total * share)) + misses * np.log(misses / (total * (1 - share))))
    root = np.sign(hits - total * share) * np.sqrt(deviance.clip(0))
    wald = np.log((hits + 0.1) / (misses + 0.1) * (1 - share) / share)
    wald *= np.sqrt((hits + 0.1) * (misses + 0.1) / (total + 0.2))
    corrected = root + (root > 1) * np.log(wald.clip(0.1) / root.clip(1)) / root.clip(1)
    return corrected / (1 + (error**2 * total * share * (1 - share)) ** 2) ** 0.25


@cache
def _windows(max_shift: int) -> _Windows:
    """A narrow window at every pixel within `max_shift` bins, nearest first, and a wide one at the centre."""
    steps = np.mgrid[-max_shift : max_shift + 1, -max_shift : max_shift + 1].reshape(2, -1)
    steps = np.column_stack([steps[:, np.argsort(abs(steps).sum(0), kind="stable")], [0, 0]])
    widths = np.array([NARROW_BINS] * (steps.shape[1] - 1) + [WIDE_BINS])
    grid = np.mgrid[-REACH - max_shift : REACH + max_shift + 1, -REACH - max_shift : REACH + max_shift + 1].reshape(
        2, -1, 1
    )
    down, across = grid - steps[:, None]
    distance, radius = np.maximum(abs(down), abs(across)), np.rint(2.5 * widths).clip(2)
    away = (distance > radius) & (distance <= REACH)
    in_row, in_column = (np.exp(-(each**2) / (2 * widths**2)) * (abs(each) <= radius) for each in (down, across))
    row, column = away * in_row, away * in_column
    ring, corner = away & (in_row + in_column == 0), away & (down > 0) & (across < 0)
    masks = [in_row * in_column, ring, corner, row, column, row * (across < 0), column * (down > 0)]
    boxes = np.nonzero(distance.T <= 1)[1].reshape(-1, 9)
    return _Windows(steps, widths, np.concatenate(masks, axis=1).astype(np.float32), boxes)
