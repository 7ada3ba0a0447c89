"""From dot tests to q-values and labels, by weighted Benjamini–Hochberg over dots.

Every pixel that could have been tested counts as a test, so the q-values hold although the network chose its calls
from the same counts. Every dot counts as one discovery, however many pixels it covers.
"""

from collections.abc import Callable

import numpy as np

from chromaloop.calling.cluster import Scored, local_maxima, radius_in_bins
from chromaloop.calling.dots import DotTests

DOT_FDR = 0.1
"""A call with a q-value below this is labelled `dot`."""
CLEARLY_ABOVE_RING, EXPLAINED_BY_STRIPE = 3.0, 1.645
"""The z-scores of p = 0.0014 and p = 0.05."""

Prior = Callable[[np.ndarray, np.ndarray], np.ndarray]


class WeightedFdr:
    """Turns p-values into q-values, within one family of tests.

    `prior` gives the weights of pixels by their rows and columns, and `total` is its sum over the family. `found` holds
    the tests that were run; all others count with p = 1. Spikes are not discoveries, and neither is a test that has a
    better one within `radius` bins.
    """

    def __init__(self, prior: Prior, total: float, found: DotTests, radius: int) -> None:
        self._prior, self._total = prior, total
        found = found.where(~found.spike)
        false_positives = self._expected_false_positives(found)
        self._discoveries = np.sort(
            false_positives[local_maxima(Scored(found.rows, found.columns, -false_positives), radius)]
        )

    @classmethod
    def of_pairs(cls, prior: Prior, tests: DotTests, radius: int) -> "WeightedFdr":
        """The family of these tests alone. Their pixels must have been chosen without looking at the map."""
        tests = tests.where(np.isfinite(tests.zscore))
        rows, columns = np.unique(np.stack([tests.rows, tests.columns]), axis=1)
        return cls(prior, prior(rows, columns).sum(), tests, radius)

    def qvalues(self, tests: DotTests) -> np.ndarray:
        """(n,) for each test, the lowest false discovery rate at which it would be a discovery."""
        false_positives = self._expected_false_positives(tests)
        rates = np.append(self._discoveries / np.arange(1, len(self._discoveries) + 1), 1)
        later = np.minimum.accumulate(rates[::-1])[::-1][np.searchsorted(self._discoveries, false_positives)]
        own = false_positives / np.searchsorted(self._discoveries, false_positives, "right").clip(1)
        return np.where(np.isfinite(tests.zscore), np.maximum(np.minimum(later, own), tests.pvalue), 1)

    def _expected_false_positives(self, tests: DotTests) -> np.ndarray:
        """(n,) how many of the family's tests would do as well if there were no dots."""
        return tests.pvalue * self._total / self._prior(tests.rows, tests.columns)


def dot_radius(resolution: int) -> int:
    """In bins. Peaks this close share most of their windows, and are one dot."""
    return max(radius_in_bins(resolution), 2)


def on_stripe(tests: DotTests) -> np.ndarray:
    """(n,) bool: clearly above the ring and the corner, but no higher than its row or its column."""
    return (tests.over_ring > CLEARLY_ABOVE_RING) & (tests.over_stripes < EXPLAINED_BY_STRIPE)
