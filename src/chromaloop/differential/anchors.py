"""Test each anchor for a change in all its loops together, and in its stripe on either side."""

import numpy as np
import pandas as pd

from chromaloop.differential.contrast import AgainstBackground, qvalues_of, rounded
from chromaloop.differential.experiment import Experiment
from chromaloop.loops.anchors import anchors_of
from chromaloop.loops.matching import midpoints

FEATURES = ("loops", "upstream", "downstream", "direction")


class AnchorTests:
    """The fits of one design to the four FEATURES of each anchor. Loops that no map observes have no anchors."""

    def __init__(self, experiment: Experiment, design: np.ndarray) -> None:
        self._used = np.flatnonzero(experiment.counts.predicted.sum(1))
        loops, counts = experiment.loops.iloc[self._used], experiment.counts.where(self._used)
        anchors, self._ends = anchors_of(loops, experiment.tolerance)
        self._anchors = anchors[["chrom", "start", "end", "position"]].assign(n_loops=self._by_anchor(1))

        # Scale each loop's expected contacts to its mean enrichment in all maps. Otherwise, a map whose biases favour
        # the anchor's strongest loop would seem to have a stronger anchor.
        seen = counts.loops / counts.loop_noise[:, :, None, None] * (counts.predicted > 0)[:, :, None, None]
        seen[..., 1] *= (seen[..., 0].sum(1, keepdims=True) + 0.5) / (seen[..., 1].sum(1, keepdims=True) + 1e-30)
        # The ends of an anchor's loops can lie in neighbouring bins. The stripes are tested once at each such bin, so
        # that the result does not hang on which of them is the anchor's `position`.
        bins = np.array(midpoints(loops)).T // experiment.resolution
        places, first = np.unique([self._ends.ravel(), bins.ravel()], axis=1, return_index=True)
        self._anchor_of_stripe, (loop, side) = places[0], np.divmod(first, 2)
        stripes = counts.stripes[loop, side] / counts.noise[loop, None, :, None, None]
        features = self._by_anchor(seen), stripes[:, 0], stripes[:, 1], _one_against_other(stripes)
        self._tests = [AgainstBackground(each, design) for each in features]

    def table(self, rows: np.ndarray, chance_of_call: np.ndarray) -> pd.DataFrame:
        """Test the contrasts in `rows`, and combine the p-values of each anchor's features by Simes's method.

        `chance_of_call` is (loops,). The p-value of an anchor's loops is divided by the product of their chances.
        """
        loops, *stripes = (each.test(rows) for each in self._tests)
        chance = np.exp(self._by_anchor(np.log(chance_of_call[self._used])).clip(-690))
        pvalues = [
            np.minimum(loops.pvalue / chance, 1),
            *(_simes(each.pvalue, self._anchor_of_stripe) for each in stripes),
        ]
        sizes = [
            loops.log2,
            *(pd.Series(each.log2).groupby(self._anchor_of_stripe).mean().to_numpy() for each in stripes),
        ]
        table = self._anchors.copy()
        for name, log2, own in zip(FEATURES, sizes, pvalues, strict=True):
            if len(rows) == 1:
                table[f"{name}_log2"] = log2.round(4) + 0.0
            table[f"{name}_qvalue"] = rounded(qvalues_of(own))
        combined = _simes(np.concatenate(pvalues), np.tile(np.arange(len(table)), len(FEATURES)))
        return table.assign(pvalue=rounded(combined), qvalue=rounded(qvalues_of(combined)))

    def _by_anchor(self, values: np.ndarray | int) -> np.ndarray:
        """Sum the `values` of each anchor's loops. A short loop with both ends in one anchor counts once."""
        values = np.full(len(self._ends), values) if isinstance(values, int) else values
        sums = np.zeros((self._ends.max(initial=-1) + 1, *values.shape[1:]), values.dtype)
        apart = self._ends[:, 0] != self._ends[:, 1]
        np.add.at(sums, self._ends[:, 0], values)
        np.add.at(sums, self._ends[apart, 1], values[apart])
        return sums


def _simes(pvalues: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Combine the p-values of each group by Simes's method, in the order of the groups. NaN is not a test."""
    grouped = pd.Series(pvalues).groupby(groups)
    return (pvalues * grouped.transform("count") / grouped.rank(method="first")).groupby(groups).min().to_numpy()


def _one_against_other(stripes: np.ndarray) -> np.ndarray:
    """(n, samples, 3, 2) counts in which the upstream stripe is the only background of the downstream one.

    Balancing mistakes a change in one stripe for a change in the anchor's bias, and so spreads it over both stripes.
    That bias cancels in their ratio. Each stripe's expected contacts are scaled to the level of its flanks, and its
    counts are scaled down to allow for the counting noise of those flanks.
    """
    own, flanks = stripes[..., 0, :].copy(), stripes[..., 1:, :].sum(3)
    own[..., 1] *= (flanks[..., 0] + 0.5) / np.where(flanks[..., 1] > 0, flanks[..., 1], np.inf)
    own /= 1 + (own[..., :1].sum(2, keepdims=True) + 1) / (flanks[..., :1].sum(2, keepdims=True) + 1)
    return np.stack([own[:, 1], own[:, 0], np.zeros_like(own[:, 0])], axis=2)
