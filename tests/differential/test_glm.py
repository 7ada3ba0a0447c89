import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from chromaloop.differential import contrast
from chromaloop.differential.contrast import AgainstBackground, qvalues_of
from chromaloop.differential.glm import Model, Shares, fit


def two_groups(size):
    return np.column_stack([np.ones(2 * size), np.repeat([0, 1], size)])


def test_fits_and_likelihood_ratios_are_those_of_statsmodels():
    rng = np.random.default_rng(0)
    design = np.column_stack([two_groups(3), np.tile([0, 1, 0], 2), rng.normal(size=6)])
    trials = rng.integers(5, 400, (20, 6)).astype(float)
    trials[0, 2] = 0
    data = Shares(rng.uniform(0.05, 0.9, trials.shape), trials, rng.normal(0, 0.5, trials.shape))
    terms, fitted = fit(data, design)
    for loop, (share, weights, offset) in enumerate(zip(*data, strict=True)):
        seen = weights > 0
        oracle = sm.GLM(
            share[seen], design[seen], sm.families.Binomial(), offset[seen], var_weights=weights[seen]
        ).fit()
        np.testing.assert_allclose(terms[loop], oracle.params, atol=1e-5)
        assert data.deviance(fitted)[loop] == pytest.approx(oracle.deviance, abs=1e-6)


def test_without_replicates_or_systematic_error_the_test_is_a_g_test(monkeypatch):
    counts = np.ones((1, 2, 3, 2))
    counts[0, :, :, 0] = [[300, 2500, 2500], [380, 2500, 2500]]
    monkeypatch.setattr(contrast, "SYSTEMATIC_ERROR", 0)
    change = AgainstBackground(counts, two_groups(1)).test(np.array([[0.0, 1]]))
    table = np.array([[300, 5000], [380, 5000]]) + 0.5
    oracle = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")
    assert change.pvalue[0] == pytest.approx(oracle.pvalue, rel=1e-4)
    interval = np.log2(sm.stats.Table2x2(table[::-1]).oddsratio_confint())
    assert [change.low[0], change.high[0]] == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize("depths", [(1, 1, 1, 1), (1, 10, 1, 10), (1, 1, 10, 10)])
def test_the_dispersion_does_not_depend_on_the_depths(depths):
    rng = np.random.default_rng(1)
    usual = np.tile(depths, (2000, 1)).astype(float)
    loop = np.stack([rng.poisson(50 * usual * rng.gamma(25, 1 / 25, usual.shape)), usual], axis=2)
    ring = np.stack([rng.poisson(100 * usual), usual], axis=2)
    assert Model(Shares.of(loop, ring), two_groups(2)).dispersion ** 0.5 == pytest.approx(0.2, abs=0.012)


def test_qvalues_are_scipys_and_pass_over_missing_values():
    pvalues = np.random.default_rng(2).random(50) ** 3
    found = qvalues_of(np.insert(pvalues, 7, np.nan))
    assert np.isnan(found[7])
    np.testing.assert_allclose(np.delete(found, 7), stats.false_discovery_control(pvalues))
