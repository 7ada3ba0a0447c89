"""Test whether a loop or a stripe changes by more than its background does."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from chromaloop.differential.glm import Model, Shares, gram, reduced

SYSTEMATIC_ERROR = 0.05
"""Balancing absorbs part of a changed domain, unevenly, and so moves a loop by about this share at any depth."""
BACKGROUNDS_DIFFER_AT = 0.05
UNKNOWN_VARIANCE = 1e5
LIKELIEST_CALL = 0.25
"""The highest chance that one condition calls an unchanged loop, if the deeper sum of all maps does not."""


class Contrast(NamedTuple):
    """The hypothesis that `rows`, (k, terms), times the coefficients of `design`, (samples, terms), are all zero.

    `name` names its files, and `title` its part of the report. `pair` is set if it is one condition against another.
    """

    name: str
    title: str
    design: np.ndarray
    rows: np.ndarray
    pair: tuple[str, str] | None = None

    @property
    def replicated(self) -> bool:
        return self.design.shape[0] > self.design.shape[1]


class Change(NamedTuple):
    """The estimate of a contrast, its 95% interval and its p-value. Each is (n,), and NaN where it is unknown.

    A test of several contrasts at once has only p-values. `unchanged` is (n, samples): the share of the contacts that
    the feature would have if it had not changed.
    """

    log2: np.ndarray
    low: np.ndarray
    high: np.ndarray
    pvalue: np.ndarray
    unchanged: np.ndarray


class AgainstBackground:
    """Fits a design to n features, such as loops, each against a background that has two parts.

    `counts` is (n, samples, 3, 2). Its third axis holds the feature and the two parts, and its last the observed and
    the expected contacts. The estimate is against both parts together. The parts can change differently, as they do at
    the corner of a domain that doubles. The change must then be significant against either part, and against any
    mixture of the two.
    """

    def __init__(self, counts: np.ndarray, design: np.ndarray) -> None:
        feature, one, other = np.moveaxis(counts, 2, 0)
        self.model = Model(Shares.of(feature, one + other), design)
        self._parts = Model(Shares.of(one, other), design)
        share = (one[..., 0].sum(1) + 0.5) / ((one + other)[..., 0].sum(1) + 1)
        # A background of only one part differs from that of both by these multiples of the gap between the parts.
        self._ends = np.array([-share, 1 - share])

    def test(self, rows: np.ndarray) -> Change:
        """Test the contrasts in `rows`, (k, terms), against the mixture of the parts that is least favourable."""
        model, count = self.model, len(rows)
        estimate, covariance = model.estimate(rows)
        variance = np.einsum("nkk->n", covariance) / count
        known = np.einsum("nkk->n", covariance) < UNKNOWN_VARIANCE * np.square(rows).sum()
        floor = np.mean((SYSTEMATIC_ERROR * np.abs(rows @ np.linalg.pinv(model.design)).sum(1) / 2) ** 2)
        gap, gap_variance = self._gap_between_parts(rows)

        towards = np.linalg.solve(covariance, gap[:, :, None])[:, :, 0]
        closest = ((towards * estimate).sum(1) / ((towards * gap).sum(1) + 1e-30)).clip(*self._ends)
        # Try the mixture that explains most of the change, and each part alone. A part has more noise than a mixture,
        # so it can give the higher p-value even if it explains less.
        places = np.array([closest, *self._ends])
        variances, left = variance + floor + places**2 * gap_variance, estimate - places[:, :, None] * gap
        squares = np.einsum("pnk,nkl,pnl->pn", left, np.linalg.inv(covariance), left)
        hardest = (squares / variances).argmin(0), np.arange(len(gap))
        statistic, unchanged = model.likelihood_ratio(rows, places[hardest][:, None] * gap)
        statistic *= variance / variances[hardest]
        # Only `variance` is estimated from the replicates, so the sum gets Satterthwaite's degrees of freedom.
        freedom = np.minimum(model.freedom * (variances / variance) ** 2, 1e9)
        pvalue = special.fdtrc(count, freedom[hardest], statistic / count)

        reach = special.stdtrit(freedom, 0.975) * np.sqrt(variances)
        logs = estimate[:, 0], (left[..., 0] - reach).min(0), (left[..., 0] + reach).max(0)
        log2, low, high = (np.where(known & (count == 1), each / np.log(2), np.nan) for each in logs)
        return Change(log2, low, high, np.where(known, pvalue, np.nan), unchanged)

    def _gap_between_parts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimate how differently the two parts change. Returns the (n, k) gaps and their (n,) variance.

        Each gap is shrunk towards 0, since noise alone makes the parts differ. It is shrunk less if it is significant
        by itself, or if the gaps of all the features are larger than noise explains.
        """
        gap, covariance = self._parts.estimate(rows)
        variance = np.einsum("nkk->n", covariance) / len(rows)
        squares = (gap * np.linalg.solve(covariance, gap[:, :, None])[:, :, 0]).sum(1)
        own = 1 - special.chdtri(len(rows), BACKGROUNDS_DIFFER_AT) / np.maximum(squares, 1e-30)
        # The cap stops one huge gap from dominating the typical size.
        excess = ((squares / len(rows)).clip(max=25) - 1) / variance
        typical = max(excess.sum(), 0) / ((variance**-2.0).sum() + 1e-30)
        real = np.maximum(own, typical / (typical + variance))
        return real[:, None] * gap, real * variance


def chance_of_call(
    model: Model,
    rows: np.ndarray,
    unchanged: np.ndarray,
    predicted: np.ndarray,
    members: np.ndarray,
    excess_needed: np.ndarray,
) -> np.ndarray:
    """Return the (n,) chance that each loop would have been called if it had not changed.

    Dividing a p-value by this chance corrects it for the way in which the loop was chosen. The sum of all maps says
    nothing about a contrast, so a loop that is called there gets 1. A loop that only some conditions call may owe that
    to noise, which would also look like a change. Its chance is that of an unchanged loop reaching the excess of
    contacts that the caller needs.

    `unchanged` is from `Change`, and `predicted` and `excess_needed` are from `Counts`. `members` is
    (conditions, samples) of 0 and 1.
    """
    null, weights = reduced(model.design, rows), model.data.information(unchanged)
    # The fit without a change has already followed part of a condition's noise, and more of it if that condition has
    # most of the contacts. Only the rest of the variance can carry the loop over the caller's threshold.
    moments = (weights[:, None, :] * members) @ null
    fixed = np.einsum("ncp,npq,ncq->nc", moments, np.linalg.inv(gram(weights, null)), moments)
    own = weights @ members.T + 1e-30
    variance = (1 - fixed / own).clip(1e-6) * (model.counted.information(unchanged) @ members.T + 1e-30) / own
    observed, if_unchanged = ((model.counted.trials * each) @ members.T for each in (model.counted.share, unchanged))
    background, only_in = predicted @ members.T, excess_needed > 0
    needed = background + excess_needed * (observed - background)
    zscore = 2 * (np.sqrt(if_unchanged) - np.sqrt(needed.clip(0)))
    chance = special.ndtr(zscore / np.sqrt(variance)).clip(1e-300, LIKELIEST_CALL)
    # The factor of two is because the p-value has two tails and a call has one.
    return np.where(only_in.any(1), 2 * (chance * only_in).max(1), 1)


def qvalues_of(pvalues: np.ndarray) -> np.ndarray:
    """Return Benjamini and Hochberg's q-values. A p-value of NaN does not count as a test."""
    qvalues, tested = np.full(len(pvalues), np.nan), ~np.isnan(pvalues)
    qvalues[tested] = stats.false_discovery_control(pvalues[tested])
    return qvalues


def rounded(values: np.ndarray) -> np.ndarray:
    """Round to five significant digits, which hides the last bits in which processors differ."""
    return np.array([float(f"{value:.5g}") for value in values.tolist()])
