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
        # An anchor's stripes are those of the first loop end that lies exactly at its position.
        loop, side = np.nonzero(anchors.position.to_numpy()[self._ends] == np.array(midpoints(loops)).T)
        first = np.unique(self._ends[loop, side], return_index=True)[1]
        stripes = counts.stripes[loop[first], side[first]] / counts.noise[loop[first], None, :, None, None]
        features = self._by_anchor(seen), stripes[:, 0], stripes[:, 1], _one_against_other(stripes)
        self._tests = [AgainstBackground(each, design) for each in features]

    def table(self, rows: np.ndarray, chance_of_call: np.ndarray) -> pd.DataFrame:
        """Test the contrasts in `rows`, and combine the p-values of each anchor's features by Simes's method.

        `chance_of_call` is (loops,). The p-value of an anchor's loops is divided by the product of their chances.
        """
        changes = [each.test(rows) for each in self._tests]
        pvalues = np.array([each.pvalue for each in changes])
        chance = np.exp(self._by_anchor(np.log(chance_of_call[self._used])).clip(-690))
        pvalues[0] = np.minimum(pvalues[0] / chance, 1)
        table = self._anchors.copy()
        for name, change, own in zip(FEATURES, changes, pvalues, strict=True):
            if len(rows) == 1:
                table[f"{name}_log2"] = change.log2.round(4) + 0.0
            table[f"{name}_qvalue"] = rounded(qvalues_of(own))
        ranks = np.arange(1, len(FEATURES) + 1)[:, None]
        simes = np.fmin.reduce(np.sort(pvalues, axis=0) * (~np.isnan(pvalues)).sum(0) / ranks)
        return table.assign(pvalue=rounded(simes), qvalue=rounded(qvalues_of(simes)))

    def _by_anchor(self, values: np.ndarray | int) -> np.ndarray:
        """Sum the `values` of each anchor's loops. A short loop with both ends in one anchor counts once."""
        values = np.full(len(self._ends), values) if isinstance(values, int) else values
        sums = np.zeros((self._ends.max(initial=-1) + 1, *values.shape[1:]), values.dtype)
        apart = self._ends[:, 0] != self._ends[:, 1]
        np.add.at(sums, self._ends[:, 0], values)
        np.add.at(sums, self._ends[apart, 1], values[apart])
        return sums


def _one_against_other(stripes: np.ndarray) -> np.ndarray:
    """(anchors, samples, 3, 2) counts in which the upstream stripe is the only background of the downstream one.

    Balancing mistakes a change in one stripe for a change in the anchor's bias, and so spreads it over both stripes.
    That bias cancels in their ratio. Each stripe's expected contacts are scaled to the level of its flanks, and its
    counts are scaled down to allow for the counting noise of those flanks.
    """
    own, flanks = stripes[..., 0, :].copy(), stripes[..., 1:, :].sum(3)
    own[..., 1] *= (flanks[..., 0] + 0.5) / np.where(flanks[..., 1] > 0, flanks[..., 1], np.inf)
    own /= 1 + (own[..., :1].sum(2, keepdims=True) + 1) / (flanks[..., :1].sum(2, keepdims=True) + 1)
    return np.stack([own[:, 1], own[:, 0], np.zeros_like(own[:, 0])], axis=2)
