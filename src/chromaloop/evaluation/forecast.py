"""What more reads would give: how many loops, and how small a change in one of them could be shown.

The forecast has no fitted constants. A loop's evidence grows with its reads, so the loops that twice the reads will
bring are today's near misses. How near they must be is learnt from the map itself: it is the looser threshold at which
half of its reads give as many calls as all of them do. That threshold is then applied to all of the reads.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

RESAMPLINGS = 200
COVERAGE = 0.95
CHANGE_FDR, POWER = 0.05, 0.8


class Ranked(NamedTuple):
    """A map's candidates, best first. Each field has shape (n,).

    weakness: what they are ranked by, such as the p-value; it ascends.
    passes: whether each one counts today.
    stretch: the number of the short stretch of the genome in which each one lies.
    """

    weakness: np.ndarray
    passes: np.ndarray
    stretch: np.ndarray


def forecast(today: int, whole: Ranked, thinned: Ranked, rng: np.random.Generator) -> tuple[int, int, int]:
    """How many would pass with k times the reads, and that number's interval, where `thinned` has 1/k of the reads.

    `today` is the number that pass now. The growth is measured in `whole` and `thinned`, which may cover only part of
    the genome. The interval comes from resampling its stretches, with Poisson noise for the luck of the new reads.
    """
    stretches = 1 + max(each.stretch.max(initial=0) for each in (whole, thinned))
    growths = [_growth(whole, thinned, rng.poisson(size=stretches)) for _ in range(RESAMPLINGS)]
    counts = rng.poisson(today * (1 + np.array(growths)))
    low, high = np.quantile(counts, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]).round().astype(int).tolist()
    best = today + round(today * _growth(whole, thinned, np.ones(stretches)))
    return best, min(low, best), max(high, best)


def _growth(whole: Ranked, thinned: Ranked, weights: np.ndarray) -> float:
    """The forecast's gain as a share of today's count, if each stretch counts as many times as its weight."""
    own = weights[whole.stretch]
    today = own @ whole.passes
    if not today or not len(thinned.stretch):
        return 0.0
    rank = min(int(np.searchsorted(np.cumsum(weights[thinned.stretch]), today)), len(thinned.stretch) - 1)
    return max(own[: np.searchsorted(whole.weakness, thinned.weakness[rank], "right")].sum() / today - 1, 0.0)


def smallest_changes(contacts: float, background: float, loops: int) -> tuple[float, float]:
    """The smallest fold gain and the smallest share lost that a comparison of two libraries would show in one dot.

    In the first library the dot has `contacts`, and is measured against a ring with `background` contacts. Only
    counting noise is allowed for. The dot is taken to be the only one of the `loops` that changes, so that
    q < CHANGE_FDR means p < CHANGE_FDR / loops. A loss over 1 means that even the loss of every contact would not show.
    """
    zscore = NormalDist().inv_cdf(1 - CHANGE_FDR / loops / 2) + NormalDist().inv_cdf(POWER)
    # The square root of a Poisson count has a variance of 1/4, whatever its mean.
    step = zscore * np.sqrt((1 / contacts + 1 / background) / 2)
    return (1 + step) ** 2, 1 - (1 - step) * abs(1 - step)
