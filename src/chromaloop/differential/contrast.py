"""The test of a contrast: does a loop, or a stripe, change by more than the map on either side of it?"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from chromaloop.differential.glm import Model, Shares, gram, reduced

SYSTEMATIC_ERROR = 0.05
"""Balancing absorbs part of a changed domain, unevenly, and so moves a loop by about this share at any depth."""
BACKGROUNDS_DIFFER_AT = 0.05
UNKNOWN_VARIANCE = 1e5
LIKELIEST_CALL = 0.25
"""A loop that the deeper sum of all maps does not show is at most this likely to be called in one condition."""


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
    """(n,) each, NaN where the contrast cannot be estimated: the estimate, its 95% interval and the p-value.

    A test of several contrasts at once has p-values only. `unchanged` is the (n, samples) shares under the hypothesis.
    """

    log2: np.ndarray
    low: np.ndarray
    high: np.ndarray
    pvalue: np.ndarray
    unchanged: np.ndarray


class AgainstBackground:
    """The models of `counts`, (n, samples, 3, 2): a feature and two parts of its background; observed and expected.

    The feature is set against both parts together. Where these themselves change apart, as at the corner of a domain
    that doubles, the true background may be anywhere between them, and the feature must differ from all of that range.
    """

    def __init__(self, counts: np.ndarray, design: np.ndarray) -> None:
        feature, one, other = np.moveaxis(counts, 2, 0)
        self.model = Model(Shares.of(feature, one + other), design)
        self._parts = Model(Shares.of(one, other), design)
        share = (one[..., 0].sum(1) + 0.5) / ((one + other)[..., 0].sum(1) + 1)
        self._ends = np.array([-share, 1 - share])

    def test(self, rows: np.ndarray) -> Change:
        model, count = self.model, len(rows)
        estimate, covariance = model.estimate(rows)
        variance = np.einsum("nkk->n", covariance) / count
        known = np.einsum("nkk->n", covariance) < UNKNOWN_VARIANCE * np.square(rows).sum()
        floor = np.mean((SYSTEMATIC_ERROR * np.abs(rows @ np.linalg.pinv(model.design)).sum(1) / 2) ** 2)
        gap, gap_variance = self._gap_between_parts(rows)

        towards = np.linalg.solve(covariance, gap[:, :, None])[:, :, 0]
        closest = ((towards * estimate).sum(1) / ((towards * gap).sum(1) + 1e-30)).clip(*self._ends)
        # A background further from the estimate can still be the harder to rule out, if it is less well known.
        places = np.array([closest, *self._ends])
        variances, left = variance + floor + places**2 * gap_variance, estimate - places[:, :, None] * gap
        squares = np.einsum("pnk,nkl,pnl->pn", left, np.linalg.inv(covariance), left)
        hardest = (squares / variances).argmin(0), np.arange(len(gap))
        statistic, unchanged = model.likelihood_ratio(rows, places[hardest][:, None] * gap)
        statistic *= variance / variances[hardest]
        # Satterthwaite's degrees of freedom, since only `variance` is estimated from the replicates.
        freedom = np.minimum(model.freedom * (variances / variance) ** 2, 1e9)
        pvalue = special.fdtrc(count, freedom[hardest], statistic / count)

        reach = special.stdtrit(freedom, 0.975) * np.sqrt(variances)
        logs = estimate[:, 0], (left[..., 0] - reach).min(0), (left[..., 0] + reach).max(0)
        log2, low, high = (np.where(known & (count == 1), each / np.log(2), np.nan) for each in logs)
        return Change(log2, low, high, np.where(known, pvalue, np.nan), unchanged)

    def _gap_between_parts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n, k) contrasts of one part against the other, less what noise explains, and their (n,) variance.

        A gap counts as real as far as it exceeds its own noise, or as far as the gaps of all features exceed theirs.
        """
        gap, covariance = self._parts.estimate(rows)
        variance = np.einsum("nkk->n", covariance) / len(rows)
        squares = (gap * np.linalg.solve(covariance, gap[:, :, None])[:, :, 0]).sum(1)
        own = 1 - special.chdtri(len(rows), BACKGROUNDS_DIFFER_AT) / np.maximum(squares, 1e-30)
        # The cap keeps one huge gap from speaking for all.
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
    """(n,) the chance that each loop would have been called had it not changed. A p-value divided by it is conditional.

    The sum of all maps says nothing about a contrast, so a loop that is called there has a chance of 1. A loop that
    only some conditions call may owe that to noise, which would also look like a change. The caller has said how much
    of its excess such a loop needs, in `excess_needed` of `Counts`. `members` is (conditions, samples), `unchanged` is
    from `Change`, and `predicted` (n, samples) is the background of the loops' windows.
    """
    null, weights = reduced(model.design, rows), model.data.information(unchanged)
    # The more of a condition's contacts the fit under the hypothesis has used up, the less room is left for noise.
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
    """Benjamini and Hochberg's, over the p-values that are not NaN."""
    qvalues, tested = np.full(len(pvalues), np.nan), ~np.isnan(pvalues)
    qvalues[tested] = stats.false_discovery_control(pvalues[tested])
    return qvalues


def rounded(values: np.ndarray) -> np.ndarray:
    """To five significant digits, which hides the last bits in which processors differ."""
    return np.array([float(f"{value:.5g}") for value in values.tolist()])
