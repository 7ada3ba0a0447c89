"""Arrays of calls as the table that users get."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from chromaloop.calling.caller import CALL
from chromaloop.calling.evidence import evidence_columns
from chromaloop.calling.junctions import Junction
from chromaloop.loops.evidence import LABELS

if TYPE_CHECKING:
    import pandas as pd

SCORE_DIGITS = 6


def outside(calls: np.ndarray, intervals: np.ndarray | None) -> np.ndarray:
    """The calls with neither anchor on any of the intervals, whose first two columns are starts and ends in bp."""
    if intervals is None:
        return calls
    starts = np.stack([calls["row"], calls["column"]]) * calls["resolution"]
    begun = np.searchsorted(np.sort(intervals[:, 0]), starts + calls["resolution"])
    ended = np.searchsorted(np.sort(intervals[:, 1]), starts, "right")
    return calls[(begun == ended).all(0)]


@dataclass(frozen=True)
class Loops:
    """Every candidate, as plain columns, and the settings that gave them. Those within its thresholds are loops."""

    candidates: dict[str, np.ndarray]
    settings: dict[str, Any]
    junctions: list[Junction]

    def __len__(self) -> int:
        return len(self.columns()["score"])

    def columns(self, min_score: float | None = None) -> dict[str, np.ndarray]:
        kept = self.candidates["score"] >= (self.settings["min_score"] if min_score is None else min_score)
        if self.settings["fdr"] is not None:
            kept &= self.candidates["qvalue"] < self.settings["fdr"]
        return {name: values[kept] for name, values in self.candidates.items()}

    @property
    def tally(self) -> dict[str, int]:
        """The number of loops with each kind of evidence."""
        labels = self.columns()["evidence"]
        return {label: int((labels == label).sum()) for label in LABELS}

    def frame(self, min_score: float | None = None) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.columns(min_score)).astype(
            dict.fromkeys(["chrom1", "chrom2", "name", "evidence"], str)
        )
        frame.attrs["settings"] = self.settings
        frame.attrs["junctions"] = [tuple(each) for each in self.junctions]
        return frame


def loop_columns(by_chromosome: Mapping[str, np.ndarray], sizes: Mapping[str, int]) -> dict[str, np.ndarray]:
    """The calls in order of position."""
    calls = np.concatenate([np.zeros(0, CALL), *by_chromosome.values()])
    owner = np.repeat(np.arange(len(by_chromosome)), [len(each) for each in by_chromosome.values()])
    calls["score"] = calls["score"].round(SCORE_DIGITS)
    order = np.lexsort([calls["column"] * calls["resolution"], calls["row"] * calls["resolution"], owner])
    calls, owner = calls[order], owner[order]
    chrom = np.array(list(by_chromosome), object)[owner]
    size = np.array([sizes[name] for name in by_chromosome], np.int64)[owner]
    columns: dict[str, np.ndarray] = {}
    for side, bins in (("1", calls["row"]), ("2", calls["column"])):
        start, end = bins * calls["resolution"], np.minimum((bins + 1) * calls["resolution"], size)
        columns |= {f"chrom{side}": chrom, f"start{side}": start, f"end{side}": end}
    return columns | {
        "name": np.full(len(calls), ".", object),
        "score": calls["score"],
        "observed": np.rint(calls["observed"]).astype(np.int64),
        "enrichment": (calls["observed"] / calls["background"]).round(3),
        "resolution": calls["resolution"],
        **evidence_columns(*(calls[name] for name in ("in_window", "predicted", "pvalue", "qvalue", "on_stripe"))),
    }
