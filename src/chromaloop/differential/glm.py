"""Binomial GLMs of one count against another, fitted to all loops at once.

Given the total contacts in a loop and its background, the number in the loop is binomial. The log of the ratio of their
expected contacts is the offset. Variance between replicates is treated as in edgeR's quasi-likelihood test: one
dispersion for all loops sets the weights, and each loop's own scale is drawn towards the common one.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, xlogy

LOOPS_FOR_DISPERSION = 2_000
LARGEST_DISPERSION = 25.0
RIDGE = 1e-9
"""Keeps the equations solvable for a loop that too few samples observe. Its variance then comes out huge."""


class Shares(NamedTuple):
    """The data of a binomial model. Each field is (loops, samples).

    trials: the contacts in the loop and its background together.
    share: the fraction of those that are in the loop.
    offset: the log odds that distance and bin biases predict, up to a constant for each loop.
    """

    share: np.ndarray
    trials: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, part: np.ndarray, rest: np.ndarray) -> "Shares":
        """Both are (loops, samples, 2) observed and expected contacts. A sample that expects none has no trials."""
        seen = (part[..., 1] > 0) & (rest[..., 1] > 0)
        usual = [np.where(seen, each[..., 1], 1e-30) for each in (part, rest)]
        # Add one contact to each count, divided among the samples as expected, so that zeros give finite estimates.
        hits, misses = (
            each[..., 0] + own / own.sum(1, keepdims=True) for each, own in zip((part, rest), usual, strict=True)
        )
        return cls(hits / (hits + misses), (hits + misses) * seen, np.log(usual[0] / usual[1]))

    def information(self, fitted: np.ndarray) -> np.ndarray:
        return self.trials * fitted * (1 - fitted)

    def pearson(self, fitted: np.ndarray) -> np.ndarray:
        return self.trials * (self.share - fitted) ** 2 / (fitted * (1 - fitted))

    def deviance(self, fitted: np.ndarray) -> np.ndarray:
        each = xlogy(self.share, self.share / fitted) + xlogy(1 - self.share, (1 - self.share) / (1 - fitted))
        return 2 * (self.trials * each).sum(1)

    def weighted(self, dispersion: float, fitted: np.ndarray) -> "Shares":
        """Reduce the trials to their effective number, if the log odds have this variance between replicates."""
        return self._replace(trials=self.trials / (1 + dispersion * self.information(fitted)))


class Model:
    """The fit of `design`, (samples, terms), to every loop. Without spare samples, it has only counting noise.

    terms: (loops, terms) coefficients, as natural logs.
    covariance: (loops, terms, terms) of those.
    dispersion: the variance of the log odds between replicates, beyond counting noise.
    scale, freedom: (loops,) each loop's own factor on its variance, and the degrees of freedom behind it.
    """

    def __init__(self, data: Shares, design: np.ndarray) -> None:
        spare = (np.count_nonzero(data.trials, axis=1) - design.shape[1]).clip(0)
        self.counted, self.design = data, design
        self.dispersion = _common_dispersion(data, design, spare) if spare.any() else 0.0
        # The weights come from a fit without the design, so that the full and the reduced models can share them.
        self.data = data.weighted(self.dispersion, fit(data, np.ones((len(design), 1)))[1])
        self.terms, self.fitted = fit(self.data, design)
        around_fit = data.weighted(self.dispersion, self.fitted)
        self.scale, self.freedom = np.ones(len(spare)), np.full(len(spare), 1e9)
        if spare.any():
            scale, self.freedom = _moderated(around_fit.pearson(self.fitted).sum(1), spare)
            # Replicates that happen to agree too well must not make a loop more certain than its counts allow.
            self.scale = np.maximum(scale, (around_fit.trials.sum(1) + RIDGE) / (data.trials.sum(1) + RIDGE))
        self.covariance = np.linalg.inv(gram(around_fit.information(self.fitted), design)) * self.scale[:, None, None]

    def estimate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (loops, k) values and (loops, k, k) covariance of the contrasts in `rows`, (k, terms)."""
        return self.terms @ rows.T, rows @ self.covariance @ rows.T

    def likelihood_ratio(self, rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Test whether the contrasts have these (loops, k) values. Returns the statistic, and the shares if they do."""
        shifted = self.data._replace(offset=self.data.offset + values @ (self.design @ np.linalg.pinv(rows)).T)
        fitted = fit(shifted, reduced(self.design, rows))[1]
        return np.maximum(self.data.deviance(fitted) - self.data.deviance(self.fitted), 0) / self.scale, fitted


def reduced(design: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The design in which the contrasts in `rows` are zero."""
    return design @ np.linalg.svd(rows)[2][len(rows) :].T


def gram(weights: np.ndarray, design: np.ndarray) -> np.ndarray:
    """(loops, terms, terms): X'WX for each loop's (samples,) weights."""
    terms = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    return (weights @ products).reshape(-1, terms, terms) + RIDGE * np.eye(terms)


def fit(data: Shares, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(loops, terms) coefficients and (loops, samples) fitted shares, by iteratively reweighted least squares."""

    def solve(fitted: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.linalg.solve(gram(data.information(fitted), design), (scores @ design)[:, :, None])[:, :, 0]

    def shares(terms: np.ndarray) -> np.ndarray:
        return expit((data.offset + terms @ design.T).clip(-30, 30))

    start = (data.share * data.trials + 0.5) / (data.trials + 1)
    terms = solve(start, data.information(start) * (np.log(start / (1 - start)) - data.offset))
    for _ in range(40):
        fitted = shares(terms)
        step = solve(fitted, data.trials * (data.share - fitted))
        longest = np.abs(step @ design.T * (data.trials > 0)).max(1, keepdims=True)
        terms += step / np.maximum(longest, 1)
        if longest.max(initial=0) < 1e-6:
            break
    return terms, shares(terms)


def _common_dispersion(data: Shares, design: np.ndarray, spare: np.ndarray) -> float:
    """The dispersion at which Pearson's statistic equals its degrees of freedom.

    The model is fitted again under each estimate. An unweighted fit follows the deepest sample, and leaves that
    sample's variation in the residuals of the others.
    """
    some = np.flatnonzero(spare)
    some = some[:: -(-len(some) // LOOPS_FOR_DISPERSION)]
    data, dispersion = Shares(*(each[some] for each in data)), 0.0
    fitted = data.share
    for _ in range(4):
        fitted = fit(data.weighted(dispersion, fitted), design)[1]
        squares, information, dispersion = data.pearson(fitted), data.information(fitted), 0.0
        for _ in range(30):  # This is Newton's method. The curve is convex, so it approaches the root from below.
            weights = 1 / (1 + dispersion * information)
            step = ((squares * weights).sum() - spare[some].sum()) / (
                (squares * information * weights**2).sum() + RIDGE
            )
            dispersion = float(np.clip(dispersion + step, 0, LARGEST_DISPERSION))
    return dispersion


def _moderated(squares: np.ndarray, spare: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw each loop's scale towards the common one. Returns the scales and their degrees of freedom.

    `squares` is each loop's Pearson statistic, and `spare` its degrees of freedom. The prior is that of the F
    distribution which has the mean and the variance of the observed scales.
    """
    freedom, everything = spare.max(), float(spare.sum())
    scales = squares[spare == freedom] / freedom
    spread = freedom * scales.var() / max(scales.mean(), 1e-12) ** 2
    if spread <= 2:
        return np.full(len(spare), scales.mean()), np.full(len(spare), everything)
    prior = (4 * spread + 2 * freedom - 4) / (spread - 2)
    return ((prior - 2) * scales.mean() + squares) / (prior + spare), np.minimum(prior + spare, everything)
