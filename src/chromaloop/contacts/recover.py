"""Recovering the counts of a map that was saved balanced. Signal cannot be told from counting noise without them."""

import numpy as np

from chromaloop.contacts.band import IGNORED_DIAGONALS, ahead, unsheared

ROWS = 256
SMALLEST = 48
PASSES = 3
ROUNDS = 40
CLOSE = 0.03
LEAST_WHOLE = 0.4
SAMPLE = 1_000_000


def recover_counts(values: np.ndarray) -> None:
    """Turn a (bins, width) band of balanced values into counts, in place.

    A value is a whole count times two weights. Where most bins have pixels with one contact, those give the weights
    and the counts come back exactly. Elsewhere the values are only rescaled, so that their noise is Poisson's.
    """
    if not values.any():
        return
    sample = _sample(values)
    if (sample == np.rint(sample)).all() and (factor := np.gcd.reduce(sample.astype(np.int64))) > 1:
        values /= factor
        return
    values /= np.median(sample)
    applied = best = np.zeros(len(values))
    most = LEAST_WHOLE
    # A bin's smallest values favour partners of small weight, whatever their count, until those weights are known.
    for _ in range(PASSES):
        step = _fit_weights(*_smallest_values(values))
        _scale(values, np.exp(-step))
        applied = applied + step
        if (share := _share_whole(_sample(values))) > most:
            best, most = applied, share
        if most > 0.99:
            break
    _scale(values, np.exp(applied - best))
    if most == LEAST_WHOLE:
        values /= _value_of_one_contact(values)
        return
    for start in range(0, len(values), ROWS):
        rows = values[start : start + ROWS]
        whole = np.rint(rows)
        np.copyto(rows, whole, where=(np.abs(rows - whole) < 0.2) & (whole > 0))


def _sample(values: np.ndarray) -> np.ndarray:
    """Positive values from rows all along the band."""
    rows = values[np.flatnonzero(values.any(1))[:: max(values.size // SAMPLE, 1)]]
    return rows[rows > 0]


def _scale(values: np.ndarray, factors: np.ndarray) -> None:
    factors = factors.astype(np.float32)
    values *= factors[:, None]
    values *= ahead(factors, values.shape[1])


def _share_whole(counts: np.ndarray) -> float:
    """The share of the values that are whole numbers. The fit forces the smallest towards 1, so they are left out."""
    larger = counts[(counts > 1.25) & (counts < 10)]
    evidence = larger if len(larger) else counts
    return float(np.mean(np.abs(evidence - np.rint(evidence)) < CLOSE))


def _smallest_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each bin, the other bins and the logs of its smallest values: (bins, SMALLEST) each, inf where too few."""
    bins, width = values.shape
    partners, logs = np.zeros((bins, SMALLEST), np.int64), np.full((bins, SMALLEST), np.inf)
    for start in range(0, bins, ROWS):
        stop, top = min(start + ROWS, bins), max(start - width, 0)
        matrix = unsheared(values[top:stop])
        both = matrix[start - top :].copy()
        both[:, : stop - top] += matrix[:, start - top : stop - top].T
        both[np.arange(stop - start), np.arange(start, stop) - top] = 0
        both[both <= 0] = np.inf
        kept = min(SMALLEST, both.shape[1])
        chosen = np.argpartition(both, kept - 1, axis=1)[:, :kept]
        partners[start:stop, :kept] = (chosen + top).clip(max=bins - 1)
        logs[start:stop, :kept] = np.log(np.take_along_axis(both, chosen, axis=1))
    return partners, logs


def _fit_weights(partners: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """(bins,) log weights under which a low quantile of each bin's values is one contact."""
    found = np.isfinite(logs).sum(1)
    rank = (found // 8)[:, None]

    def low(residuals: np.ndarray) -> np.ndarray:
        return np.where(found > 0, np.take_along_axis(np.sort(residuals, axis=1), rank, axis=1)[:, 0], 0)

    log_weights = low(logs) / 2
    for _ in range(ROUNDS):
        log_weights = (log_weights + low(logs - log_weights[partners])) / 2
    return log_weights


def _value_of_one_contact(values: np.ndarray) -> float:
    """For two Poisson counts of one mean, (a - b)² / (a + b) averages 1. Neighbours on a diagonal are such pairs.

    A zero may be a pixel that the file left out, so only pairs with no zero count, and those vary less.
    """
    step = max(values.size // (2 * SAMPLE), 1)
    a, b = values[:-1:step, IGNORED_DIAGONALS:], values[1::step, IGNORED_DIAGONALS:]
    both = (a > 0) & (b > 0)
    if both.sum() < SMALLEST:
        return float(np.median(_sample(values)))
    total = (a[both] + b[both]).astype(np.float64)
    noise = (a[both] - b[both]) ** 2 / total
    # Real structure adds to the differences where counts are high.
    faint = total <= np.quantile(total, 0.75)
    total, observed = total[faint], np.minimum(noise[faint], np.quantile(noise[faint], 0.999)).mean()
    total = total[:: max(len(total) // 20_000, 1)]
    # Most pairs hold two contacts at least, which bounds the unit; the bound of 10⁶ is for values with no noise.
    units = np.quantile(total, 0.05) / 2 * np.geomspace(1e-6, 1, 280)

    def expected(unit: float) -> float:
        n = np.clip(total / unit, 2, 60)
        return unit * float(np.mean((2**n - 2 * n) / (2**n - 2)))

    return float(next((unit for unit in units[units >= observed] if expected(unit) >= observed), units[-1]))
