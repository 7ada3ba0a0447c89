"""The loops of a comparison or a study with their counts in every sample, and the tables that follow from those."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from chromaloop.calling.table import Artefact
from chromaloop.contacts.pileup import WindowSums, ratio
from chromaloop.differential.counts import Counts
from chromaloop.differential.measure import RegionCounts
from chromaloop.errors import ChromaloopError
from chromaloop.loops.evidence import ALL_LABELS, artefacts_in_words
from chromaloop.loops.table import ANCHOR_COLUMNS

log = logging.getLogger(__name__)

POSITION_COLUMNS = (*ANCHOR_COLUMNS, "name")


@dataclass(frozen=True)
class Experiment:
    """The `loops` with their `counts`. `samples` has each map's `sample`, `condition` and `contacts`.

    `resolution` is the coarsest bin size, and loop ends within `tolerance` belong to one anchor. Both are in bp.
    """

    loops: pd.DataFrame
    counts: Counts
    samples: pd.DataFrame
    resolution: int
    tolerance: int

    @cached_property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(self.samples.condition))

    @cached_property
    def members(self) -> np.ndarray:
        """(conditions, samples): 1 where the sample belongs to the condition, and otherwise 0."""
        return np.array([self.samples.condition == each for each in self.conditions], float)

    @property
    def positions(self) -> pd.DataFrame:
        return self.loops.filter(POSITION_COLUMNS).reset_index(drop=True)

    @property
    def observed(self) -> np.ndarray:
        """(loops, samples) contacts in each loop's window."""
        return self.counts.loops[:, :, 0, 0]

    @cached_property
    def log2_enrichment(self) -> np.ndarray:
        """(loops, samples) the log2 enrichment of the tested windows, for clustering; NaN where unobserved.

        Two contacts at the loop's mean enrichment are added to each sample, which steadies those with few contacts.
        """
        observed, predicted = self.observed, self.counts.predicted
        mean = (observed.sum(1, keepdims=True) + 1) / (predicted.sum(1, keepdims=True) + 1)
        return np.where(predicted > 0, np.log2((observed + 2) / (predicted + 2 / mean)), np.nan)

    def enrichment(self, condition: str) -> np.ndarray:
        """(loops,) the contacts in the 3 × 3 pixels over those that the ring predicts, summed over the replicates."""
        own = self.members[self.conditions.index(condition)]
        return ratio(*(own @ self.counts.strength).T).round(3)

    def evidence(self, conditions: Sequence[str]) -> np.ndarray:
        """(loops,) the strongest evidence that any of these conditions has, or None if none observes the loop."""
        ranks = self.counts.evidence[:, [self.conditions.index(each) for each in conditions]]
        return np.array([*ALL_LABELS, None])[ranks.min(1)]

    def count_tables(self) -> dict[str, pd.DataFrame]:
        """`counts` and `expected`: the loops' positions and a column for each sample, missing where unobserved."""
        unobserved, names = self.counts.predicted <= 0, list(self.samples["sample"])
        counts = pd.DataFrame(np.rint(self.observed), columns=names).mask(unobserved).astype("Int64")
        expected = pd.DataFrame(self.counts.predicted.round(4).clip(1e-4), columns=names).mask(unobserved)
        tables = {"counts": counts, "expected": expected}
        return {name: pd.concat([self.positions, table], axis=1) for name, table in tables.items()}

    def with_loops(self, loops: pd.DataFrame) -> "Experiment":
        """The experiment on some of its loops, whose index has their rows in the present table."""
        return replace(self, loops=loops.reset_index(drop=True), counts=self.counts.where(loops.index.to_numpy()))

    def pile_up(self, which: np.ndarray) -> WindowSums:
        """(conditions, size, size) sums of observed over expected around these loops."""
        return WindowSums.of(self.counts.pictures[which])


def check_sample_names(names: Iterable[str]) -> None:
    """Refuse a name that would overwrite one of the position columns in the table of counts."""
    if taken := [name for name in names if name in POSITION_COLUMNS]:
        raise ChromaloopError(f"the table of counts uses {taken[0]!r} for a column; give that sample another name")


def experiment_of(
    loops: pd.DataFrame,
    counted: Mapping[str, RegionCounts],
    samples: pd.DataFrame,
    resolution: int,
    tolerance: int,
    rows: Sequence[np.ndarray] | None = None,
) -> Experiment:
    """Join the results of the chromosomes. `rows` gives each one's rows in `loops`, if they are not simply in order."""
    counts = Counts.unobserved(len(loops), len(samples), samples.condition.nunique())
    if rows is None:
        rows = np.split(np.arange(len(loops)), np.cumsum([len(each.loops) for each in counted.values()]))[:-1]
    for which, each in zip(rows, counted.values(), strict=True):
        counts.fill(which, each.counts)
    contacts = np.rint(sum((each.contacts for each in counted.values()), np.zeros(len(samples)))).astype(np.int64)
    labels = np.concatenate([np.zeros(0, np.int8), *(each.loops["artefact"] for each in counted.values())])
    if set_aside := artefacts_in_words({each.name.lower(): int((labels == each).sum()) for each in Artefact}):
        log.warning("calls that are set aside as artefacts are not tested: %s", set_aside)
    return Experiment(loops, counts, samples.assign(contacts=contacts), resolution, tolerance)
