"""Does a loop's share of the contacts around it differ between conditions? One binomial GLM for each loop.

Given the sum of a loop's contacts and its background's, the loop's part is binomial, with the log of their expected
ratio as an offset. Variance between replicates is treated as in edgeR's quasi-likelihood test: one dispersion for all
loops sets the weights, and each loop's own scale is drawn towards the common one.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.tools.sm_exceptions import PerfectSeparationWarning

NEGLIGIBLE = 1.1
"""Balancing absorbs part of a changed domain, unevenly, and so moves a loop by up to this factor at any depth."""
LOOPS_FOR_DISPERSION = 2_000
LARGEST_DISPERSION = 25.0
ROWS_PER_FIT = 96


class Shares(NamedTuple):
    """Each (loops, samples): the loop's share of the `trials`, and the log odds expected, up to a constant."""

    share: np.ndarray
    trials: np.ndarray
    offset: np.ndarray

    def of(self, loops: slice) -> "Shares":
        return Shares(*(values[loops] for values in self))


class Change(NamedTuple):
    """`log2` and `pvalue` are (loops,). `variation` is the coefficient of variation beyond counting noise."""

    log2: np.ndarray
    pvalue: np.ndarray
    variation: float


def change_in_odds(peak: np.ndarray, background: np.ndarray, design: np.ndarray) -> Change:
    """Test the last column of `design`, (samples, terms), whose first column is the intercept.

    `peak` and `background` are (loops, samples, 2): contacts, and expected contacts above zero. With as many terms as
    samples, the test covers counting noise only.
    """
    # One more contact each, spread as the null hypothesis would spread it, keeps estimates finite at zero counts.
    hits, misses = (each[..., 0] + each[..., 1] / each[..., 1].sum(1, keepdims=True) for each in (peak, background))
    data = Shares(hits / (hits + misses), hits + misses, np.log(peak[..., 1] / background[..., 1]))
    spare = design.shape[0] - design.shape[1]
    pooled = hits.sum(1, keepdims=True) / data.trials.sum(1, keepdims=True)
    information = data.trials * pooled * (1 - pooled)
    dispersion = _common_dispersion(data, information, design) if spare else 0.0
    weights = 1 / (1 + dispersion * information)
    weighted = data._replace(trials=data.trials * weights)

    terms, full = _fit(weighted, design)
    _, null = _fit(weighted, design[:, :-1])
    statistic = np.maximum(_deviance(weighted, null) - _deviance(weighted, full), 0)
    change = terms[:, -1]
    if not spare:
        return Change(change / np.log(2), _pvalues(change, statistic, np.inf), np.nan)
    scale, freedom = _moderated(_pearson(weighted, full).sum(1) / spare, spare)
    # Replicates that happen to agree too well must not make a loop more certain than its counts allow.
    scale = np.maximum(scale, (weights * information).sum(1) / information.sum(1))
    return Change(change / np.log(2), _pvalues(change, statistic / scale, freedom), float(np.sqrt(dispersion)))


def _pvalues(change: np.ndarray, statistic: np.ndarray, freedom: float) -> np.ndarray:
    """That the change, a natural log, exceeds NEGLIGIBLE either way, given its likelihood ratio `statistic`."""
    t = np.sqrt(statistic)
    allowance = t * np.log(NEGLIGIBLE) / np.maximum(np.abs(change), 1e-9)
    return stats.t.sf(t - allowance, freedom) + stats.t.sf(t + allowance, freedom)


def _common_dispersion(data: Shares, information: np.ndarray, design: np.ndarray) -> float:
    """The variance of the log odds between replicates at which Pearson's statistic equals its degrees of freedom."""
    some = slice(None, None, -(-len(information) // LOOPS_FOR_DISPERSION))
    squares = _pearson(data.of(some), _fit(data.of(some), design)[1])
    freedom = len(squares) * (design.shape[0] - design.shape[1])

    def excess(dispersion: float) -> float:
        return float((squares / (1 + dispersion * information[some])).sum() - freedom)

    if excess(0) <= 0:
        return 0.0
    return LARGEST_DISPERSION if excess(LARGEST_DISPERSION) > 0 else optimize.brentq(excess, 0, LARGEST_DISPERSION)


def _moderated(scales: np.ndarray, freedom: int) -> tuple[np.ndarray, float]:
    """Posterior scales and their degrees of freedom, under the F distribution with the scales' mean and variance."""
    mean, everything = scales.mean(), len(scales) * freedom
    spread = freedom * scales.var() / max(mean, 1e-12) ** 2
    if spread <= 2:
        return np.full(len(scales), mean), everything
    prior = (4 * spread + 2 * freedom - 4) / (spread - 2)
    return ((prior - 2) * mean + freedom * scales) / (prior + freedom), min(prior + freedom, everything)


def _fit(data: Shares, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(loops, terms) coefficients and (loops, samples) fitted shares.

    Several loops share a block-diagonal model, because setting one up costs far more than solving it.
    """
    step, terms, fitted = max(ROWS_PER_FIT // len(design), 1), [], []
    for start in range(0, len(data.share), step):
        share, trials, offset = data.of(slice(start, start + step))
        blocks = np.kron(np.eye(len(share)), design)
        model = GLM(share.ravel(), blocks, Binomial(), offset.ravel(), var_weights=trials.ravel(), hasconst=True)
        # A model without replicates fits exactly, which statsmodels takes for a fault.
        with warnings.catch_warnings(), np.errstate(divide="ignore", invalid="ignore"):
            warnings.simplefilter("ignore", PerfectSeparationWarning)
            result = model.fit(tol=1e-6, wls_method="qr")
        terms.append(result.params.reshape(len(share), -1))
        fitted.append(result.mu.reshape(share.shape))
    return np.concatenate(terms), np.concatenate(fitted)


def _deviance(data: Shares, fitted: np.ndarray) -> np.ndarray:
    return (Binomial().resid_dev(data.share, fitted, data.trials) ** 2).sum(1)


def _pearson(data: Shares, fitted: np.ndarray) -> np.ndarray:
    return data.trials * (data.share - fitted) ** 2 / Binomial().variance(fitted)
