"""`compare` on simulated replicates with planted changes, beside an oracle that knows all but the changes.

python benchmarks/compare_planted.py
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from common import show
from compare_data import Planted, band_map
from scipy import stats

from chromaloop import Comparison, compare_maps

LOOPS, CONTACTS, VARIATION, SEEDS = 1_000, 50, 0.2, 3
FOLDS = (1.5, 2, 3, 4)
EACH_WAY = 25


class Trial(NamedTuple):
    """`bands` are by side and replicate. `oracle` is the oracle's `qvalue` and `log2_fold_change`."""

    planted: Planted
    fold: np.ndarray
    bands: list[list[np.ndarray]]
    result: Comparison
    oracle: pd.DataFrame


def trial(count: int, uneven: bool, seed: int) -> Trial:
    """A fifth of the loops change. Half of those rise from 50 contacts, and half fall from 50."""
    rng = np.random.default_rng(seed)
    planted, fold = Planted.at_random(rng, LOOPS), np.ones(LOOPS)
    changes = np.repeat([*FOLDS, *(1 / np.array(FOLDS))], EACH_WAY)
    fold[rng.choice(LOOPS, len(changes), replace=False)] = changes
    spread = VARIATION * (rng.lognormal(0, 0.5, LOOPS) if uneven else np.ones(LOOPS))
    means = np.full(LOOPS, CONTACTS), CONTACTS * fold
    sides = [[planted.sample_and_truth(rng, mean, spread) for _ in range(count)] for mean in means]
    bands, counts, factors = ([[sample[part] for sample in side] for side in sides] for part in range(3))
    a, b = (
        {f"{name}{k}": band_map(band) for k, band in enumerate(side)} for name, side in zip("ab", bands, strict=True)
    )
    result = compare_maps(a, b, loops=planted.loops, threads=1)
    return Trial(planted, fold, bands, result, oracle(np.array(counts), np.array(factors), spread**2))


def oracle(counts: np.ndarray, factors: np.ndarray, dispersion: np.ndarray) -> pd.DataFrame:
    """A negative binomial likelihood ratio test, given each sample's true factors and each loop's true dispersion."""

    def best(over: int | tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        mean = np.ones((1, 1, LOOPS))
        for _ in range(20):
            weights = 1 / (1 + dispersion * mean * factors)
            mean = (weights * counts).sum(over, keepdims=True) / (weights * factors).sum(over, keepdims=True)
        return mean, stats.nbinom.logpmf(counts, 1 / dispersion, 1 / (1 + dispersion * mean * factors)).sum((0, 1))

    (means, full), (_, null) = best(1), best((0, 1))
    qvalue = stats.false_discovery_control(stats.chi2.sf(2 * (full - null), 1))
    return pd.DataFrame({"qvalue": qvalue, "log2_fold_change": np.log2(means[1, 0] / means[0, 0])})


def power(table: pd.DataFrame, fold: np.ndarray) -> dict[str, object]:
    """A discovery with the wrong sign is a false one."""
    found, right = table.qvalue.to_numpy() < 0.05, table.log2_fold_change.to_numpy() * np.log(fold) > 0
    shares = {f"{each:g}-fold": [(found & right)[fold == one].mean() for one in (each, 1 / each)] for each in FOLDS}
    false = {"False discoveries": f"{(found & ~right).sum()} of {found.sum()}"}
    return false | {name: f"{up:.2f} / {down:.2f}" for name, (up, down) in shares.items()}


def main() -> None:
    rows = []
    for count, uneven in ((3, False), (2, False), (3, True)):
        trials = [trial(count, uneven, seed)._replace(bands=[]) for seed in range(SEEDS)]
        fold, table = np.concatenate([each.fold for each in trials]), pd.concat(each.result.table for each in trials)
        case = {"Replicates a side": f"{count}, CV differs between loops" if uneven else count}
        rows.append(case | {"Test": "`compare`"} | power(table, fold))
        rows.append(case | {"Test": "Oracle"} | power(pd.concat(each.oracle for each in trials), fold))
        covered = (table.log2_low <= np.log2(fold)) & (np.log2(fold) <= table.log2_high)
        print(
            f"{case}: CV estimated as {np.mean([each.result.variation for each in trials]):.3f}; intervals hold "
            f"{covered.mean():.3f} of the planted values, {covered[fold != 1].mean():.3f} of the changed ones; medians "
            f"{table.log2_fold_change.groupby(np.log2(fold).round(2)).median().round(2).to_dict()}"
        )
    show("Power at q < 0.05, for gains / losses", rows)


if __name__ == "__main__":
    main()
