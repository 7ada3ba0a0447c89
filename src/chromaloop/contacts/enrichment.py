"""A loop's strength: the contacts in its 3 × 3 pixels over those that the ring around it predicts."""

import numpy as np

from chromaloop.contacts.band import Band

PEAK_BP, RING_BP = 15_000, 50_000
WINDOWS_AT_ONCE = 2_000
UNEVENNESS = 0.1
"""How much neighbouring areas of a map differ by chance however deep it is, as a standard deviation of the log."""


def peak_radius(resolution: int) -> int:
    """In bins. Pixels this near a loop's centre may belong to it, and so are no background."""
    return int(np.clip(PEAK_BP // resolution, 1, 7))


def background_ring(resolution: int) -> np.ndarray:
    """(size, size) bool: a square ring from about 15 to 50 kb around the centre, without its row and column."""
    outer = int(np.clip(RING_BP // resolution, 3, 15))
    away = np.abs(np.mgrid[-outer : outer + 1, -outer : outer + 1])
    return (away.max(0) > peak_radius(resolution)) & (away.min(0) > 0)


def ring_level(band: Band, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n,) observed over expected contacts in the `background_ring` around each of these pixels."""
    ring = background_ring(band.resolution)
    outer, levels = len(ring) // 2, np.zeros(len(rows))
    for start in range(0, len(rows), WINDOWS_AT_ONCE):
        part = slice(start, start + WINDOWS_AT_ONCE)
        windows = band.windows(rows[part] - outer, columns[part] - outer, len(ring))
        observed, expected = ((values * ring).sum((1, 2), dtype=np.float64) + 1 for values in windows)
        levels[part] = observed / expected
    return levels


def window_contacts(band: Band, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n,) each: the contacts in the 3 × 3 pixels around these bins, and those that the ring predicts there.

    Their ratio is a loop's `enrichment` in every command. Both are 0 where the central pixel is not observed.
    """
    counts, expected = band.around(rows, columns, 1)
    observed, usual = (each.sum((1, 2), dtype=np.float64) * (expected[:, 1, 1] > 0) for each in (counts, expected))
    return observed, usual * ring_level(band, rows, columns)


def excess_zscores(
    counts: np.ndarray, expected: np.ndarray, other_counts: np.ndarray, other_expected: np.ndarray, dispersion: float
) -> np.ndarray:
    """By how many standard errors the log of observed over expected is higher in some areas than in the other ones.

    The arrays hold sums over the areas. `dispersion` is the variance of a count over its mean.
    """
    own, other = counts + 0.5, other_counts + 0.5
    log_ratio = np.log(own / (expected + 0.5) * (other_expected + 0.5) / other)
    return log_ratio / np.sqrt(dispersion * (1 / own + 1 / other) + UNEVENNESS**2)
