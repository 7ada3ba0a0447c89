"""Which loops and anchors change, and by how much."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.differential.anchors import AnchorTests
from chromaloop.differential.contrast import AgainstBackground, Change, Contrast, chance_of_call, qvalues_of, rounded
from chromaloop.differential.experiment import Experiment

CHANGED = ("gained", "lost", "changed")
STABLE_WITHIN = 1.5
"""A loop is `stable` if its whole interval lies within this factor of no change."""
COVERAGE_COLUMNS = ["log2_coverage_change1", "log2_coverage_change2"]
TOP_CHANGES = 6


@dataclass(frozen=True)
class Comparison:
    """The result of `compare_maps`. `table` has a row for every loop, and `tally` counts each kind of change.

    Loops are gained, lost or stable relative to their surroundings.

    - `anchors`: a row for every anchor, with the change in its loops together and in its two stripes.
    - `changed_anchors`: the significant rows of `anchors`, most significant first.
    - `moved_with_domain`: the number of loops whose contacts changed together with their surroundings.
    - `changed_binding`: for a pull-down, the number of loops with an anchor whose coverage changed over 1.5-fold.
    - `variation`: the coefficient of variation between replicates beyond counting noise; NaN without replicates.
    - `samples`: each map's `sample`, `condition` and `contacts`.
    - `counts`, `expected`: each loop's contacts in every map, and those that its surroundings predict.
    - `agreement`: Pearson's correlation of log enrichment over the tested loops, between all maps.
    - `pile_ups`: (2, size, size) observed over expected in a and b, for each kind of change that occurs.
    - `top`: the most significant gains and losses in `table`, and `top_windows` their (n, 2, size, size) pictures.
    """

    table: pd.DataFrame
    anchors: pd.DataFrame
    fdr: float
    variation: float
    contrast: Contrast = field(repr=False)
    experiment: Experiment = field(repr=False)

    @property
    def conditions(self) -> tuple[str, ...]:
        return self.contrast.pair or tuple(self.experiment.conditions)

    @property
    def resolution(self) -> int:
        return self.experiment.resolution

    @property
    def replicated(self) -> bool:
        return self.contrast.replicated

    @property
    def samples(self) -> pd.DataFrame:
        return self.experiment.samples

    @property
    def counts(self) -> pd.DataFrame:
        return self.experiment.count_tables()["counts"]

    @property
    def expected(self) -> pd.DataFrame:
        return self.experiment.count_tables()["expected"]

    @property
    def agreement(self) -> pd.DataFrame:
        return pd.DataFrame(self.experiment.log2_enrichment, columns=list(self.samples["sample"])).corr()

    @property
    def tally(self) -> dict[str, int]:
        kinds = ("gained", "lost", "stable") if len(self.contrast.rows) == 1 else ("changed",)
        return {kind: int((self.table.change == kind).sum()) for kind in (*kinds, "inconclusive", "untested")}

    @property
    def tally_in_words(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.tally.items() if kind != "untested")
        others = {
            "moved with their domain": self.moved_with_domain,
            "with a change in binding": self.changed_binding,
            "untested": self.tally["untested"],
            f"of {len(self.anchors):,} anchors changed": len(self.changed_anchors),
        }
        parts = [f"{count:,} {words}" for words, count in others.items() if count]
        return "; ".join([f"{kinds}, relative to their surroundings", *parts])

    @property
    def moved_with_domain(self) -> int | None:
        """None unless this is one condition against another."""
        return int(self.table.with_domain.sum()) if self.contrast.pair else None

    @property
    def changed_binding(self) -> int | None:
        """None unless this is one condition of a pull-down against another."""
        if not self.contrast.pair or COVERAGE_COLUMNS[0] not in self.table:
            return None
        return int(_binding_changed(self.table).sum())

    @cached_property
    def changed_anchors(self) -> pd.DataFrame:
        return self.anchors[self.anchors.qvalue < self.fdr].sort_values("pvalue", kind="stable")

    @property
    def pile_ups(self) -> dict[str, np.ndarray]:
        kinds = [kind for kind, count in self.tally.items() if count and kind != "untested"]
        return {kind: self.experiment.pile_up((self.table.change == kind).to_numpy()).mean for kind in kinds}

    @cached_property
    def top(self) -> pd.DataFrame:
        changed = self.table[self.table.change.isin(CHANGED)].sort_values("pvalue", kind="stable")
        # Gains and losses take turns, so that neither crowds the other out.
        turn = changed.groupby("change").cumcount().sort_values(kind="stable")
        return changed[changed.index.isin(turn.index[:TOP_CHANGES])].sort_values("change", kind="stable")

    @property
    def top_windows(self) -> np.ndarray:
        return self.experiment.counts.pictures[self.top.index]


def comparisons(experiment: Experiment, contrasts: Iterable[Contrast], fdr: float) -> Iterator[Comparison]:
    """Test every loop and anchor for each contrast. Consecutive contrasts with the same design share its fit."""
    counts = experiment.counts
    for _, group in groupby(contrasts, lambda each: each.design.tobytes()):
        alike = list(group)
        loops = AgainstBackground(counts.loops / counts.loop_noise[:, :, None, None], alike[0].design)
        anchors = AnchorTests(experiment, alike[0].design)
        contacts = (
            AgainstBackground(_against_depth(experiment), alike[0].design) if any(each.pair for each in alike) else None
        )
        for contrast in alike:
            change = loops.test(contrast.rows)
            chance = chance_of_call(
                loops.model,
                contrast.rows,
                change.unchanged,
                counts.predicted / counts.loop_noise,
                experiment.members,
                counts.excess_needed,
            )
            change = change._replace(pvalue=np.minimum(change.pvalue / chance, 1))
            table = experiment.positions.assign(**_verdicts(change, contrast, fdr))
            table = table.assign(**_contacts(experiment, contrast.pair, ~np.isnan(change.pvalue)))
            table = table.assign(**_coverage_changes(counts.coverage, contrast))
            table["evidence"] = experiment.evidence(contrast.pair or experiment.conditions)
            if contrast.pair and contacts:
                pvalues = np.minimum(contacts.test(contrast.rows).pvalue / chance, 1)
                table = table.assign(**_moves_with_domain(table, pvalues, fdr))
            variation = float(np.sqrt(loops.model.dispersion)) if contrast.replicated else np.nan
            yield Comparison(table, anchors.table(contrast.rows, chance), fdr, variation, contrast, experiment)


def changed_in_any(results: Sequence[Comparison]) -> np.ndarray:
    """(loops,) bool: the loops that are significant in at least one of these tests of one experiment."""
    return np.atleast_1d(np.any([each.table.change.isin(CHANGED) for each in results], axis=0))


def _against_depth(experiment: Experiment) -> np.ndarray:
    """(loops, samples, 3, 2) counts for `AgainstBackground`, in which a loop's only background is its map's depth."""
    counts = np.zeros_like(experiment.counts.loops)
    counts[:, :, :2] = (experiment.samples.contacts.to_numpy() * (experiment.counts.predicted > 0))[:, :, None, None]
    counts[:, :, 0, 0] = experiment.observed
    return counts / experiment.counts.loop_noise[:, :, None, None]


def _moves_with_domain(table: pd.DataFrame, pvalues: np.ndarray, fdr: float) -> dict[str, np.ndarray]:
    """The q-values of the plain changes in contacts, and which loops owe most of that to their surroundings."""
    qvalues = rounded(qvalues_of(np.where(table.change == "untested", np.nan, pvalues)))
    total, own = table.log2_contact_change.to_numpy(), table.log2_fold_change.to_numpy()
    mostly_surroundings = (total - own) * total > total**2 / 2
    unchanged = ~table.change.isin(CHANGED).to_numpy() & ~_binding_changed(table)
    return {"contact_qvalue": qvalues, "with_domain": (qvalues < fdr) & mostly_surroundings & unchanged}


def _binding_changed(table: pd.DataFrame) -> np.ndarray:
    """(loops,) bool: whether either anchor's coverage changed much. It never does unless the maps are pull-downs."""
    return (table.filter(COVERAGE_COLUMNS).abs() > np.log2(STABLE_WITHIN)).any(axis=1).to_numpy(bool)


def _verdicts(change: Change, contrast: Contrast, fdr: float) -> dict[str, np.ndarray]:
    """The columns with each loop's estimate, test and label."""
    # A slope is per unit, so whether it is negligible depends on how many units the samples span.
    joint, span = len(contrast.rows) > 1, np.ptp(contrast.design @ np.linalg.pinv(contrast.rows))
    qvalues = rounded(qvalues_of(change.pvalue))
    kinds = {
        "untested": np.isnan(qvalues),
        "gained": (qvalues < fdr) & (change.log2 > 0),
        "lost": (qvalues < fdr) & (change.log2 < 0),
        "changed": qvalues < fdr,
        "stable": span * np.maximum(change.high, -change.low) < np.log2(STABLE_WITHIN),
    }
    sizes = {"log2_fold_change": change.log2, "log2_low": change.low, "log2_high": change.high}
    return {name: values.round(4) + 0.0 for name, values in sizes.items() if not joint} | {
        "pvalue": rounded(change.pvalue),
        "qvalue": qvalues,
        "change": np.select(list(kinds.values()), list(kinds), "inconclusive"),
    }


def _coverage_changes(coverage: np.ndarray, contrast: Contrast) -> dict[str, np.ndarray]:
    """For a pull-down, the contrast of each anchor's log coverage, which shows a change in binding."""
    if not coverage.any() or len(contrast.rows) > 1:
        return {}
    weights = (contrast.rows @ np.linalg.pinv(contrast.design))[0]
    used = np.abs(weights) > 1e-9
    changes = weights[used] @ np.log2(np.where(coverage > 0, coverage, np.nan)[:, used])
    return dict(zip(COVERAGE_COLUMNS, changes.T.round(4) + 0.0, strict=True))


def _contacts(experiment: Experiment, pair: tuple[str, str] | None, tested: np.ndarray) -> dict[str, Any]:
    """The columns with each loop's contacts in the two conditions of `pair` or, without a pair, in all conditions."""
    if pair is None:
        enrichments = {f"enrichment_{each}": experiment.enrichment(each) for each in experiment.conditions}
        observed = np.rint(experiment.observed.sum(1)).astype(np.int64)
        return {"observed": observed, **enrichments, "pixels": experiment.counts.pixels}
    sides = experiment.members[[experiment.conditions.index(each) for each in pair]]
    a, b = sides @ experiment.observed.T
    depths = (sides * experiment.samples.contacts.to_numpy()) @ (experiment.counts.predicted > 0).T + 1
    shares = depths / depths.sum(0)
    return {
        "log2_contact_change": np.where(tested, np.log2((b / shares[1] + 1) / (a / shares[0] + 1)), np.nan).round(4),
        "observed_a": np.rint(a).astype(np.int64),
        "observed_b": np.rint(b).astype(np.int64),
        "enrichment_a": experiment.enrichment(pair[0]),
        "enrichment_b": experiment.enrichment(pair[1]),
        "pixels": experiment.counts.pixels,
        "condition_a": pair[0],
        "condition_b": pair[1],
    }
