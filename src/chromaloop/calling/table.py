"""Calls as an array, which is how the caller works on them, and as the table that users get."""

from collections.abc import Iterable, Mapping
from enum import IntEnum

import numpy as np
import pandas as pd

from chromaloop.calling.evidence import DOT_FDR
from chromaloop.loops.evidence import ARTEFACTS

EVIDENCE = ["window_observed", "window_expected", "pvalue", "qvalue", "on_stripe"]
CALL = np.dtype(
    [(name, "i8") for name in ("row", "column", "resolution")]
    + [(name, "f8") for name in ("score", "in_pixel", "observed", "expected", *EVIDENCE[:-1])]
    + [("trust_in_motifs", "f4"), ("trust_in_peaks", "f4")]
    + [("on_stripe", "?"), ("artefact", "i1")]
)
"""One call on a chromosome.

row, column: its anchors, in bins of `resolution` bp.
in_pixel: the contacts in that one pixel.
observed, expected: those of `window_contacts`, whose ratio is the enrichment.
artefact: a value of `Artefact`, which is 0 unless the call is set aside.
trust_in_motifs, trust_in_peaks: from 0 to 1, how well the map bears out these tracks, if they are given.
The fields in EVIDENCE are the result of the dot test.
"""
SCORE_DIGITS = 6


class Artefact(IntEnum):
    """Why a call is set aside, in the order of the labels in ARTEFACTS."""

    NONE = 0
    JUNCTION = 1
    SPIKE = 2
    RIDGE = 3


def unmeasured(count: int) -> np.ndarray:
    """An array of CALL for loops that a map does not observe."""
    calls = np.zeros(count, CALL)
    calls["score"] = np.nan
    return calls


def positions_of(calls: np.ndarray) -> np.ndarray:
    """(n, 2) the midpoints of the calls' anchors in bp."""
    sizes = calls["resolution"][:, None]
    return np.column_stack([calls["row"], calls["column"]]) * sizes + sizes // 2


def points_of(positions: np.ndarray) -> np.ndarray:
    """(n, 3) positions on one chromosome, in the form that `Neighbours` and `group_calls` take."""
    return np.insert(positions, 0, 0, axis=1)


def by_position(calls: np.ndarray) -> np.ndarray:
    """The indices that put one chromosome's calls in the order of the output."""
    return np.lexsort([calls["column"] * calls["resolution"], calls["row"] * calls["resolution"]])


def loop_table(by_chromosome: Iterable[tuple[str, np.ndarray]], sizes: Mapping[str, int]) -> pd.DataFrame:
    """The columns of `chromaloop call` for these pairs of a chromosome and its calls, in the order given."""
    parts = list(by_chromosome)
    calls, lengths = np.concatenate([np.zeros(0, CALL), *(each for _, each in parts)]), [len(each) for _, each in parts]
    chrom = np.array([name for name, _ in parts], object).repeat(lengths)
    size = np.array([sizes[name] for name, _ in parts], np.int64).repeat(lengths)
    columns: dict[str, np.ndarray] = {}
    for side, bins in (("1", calls["row"]), ("2", calls["column"])):
        start, end = bins * calls["resolution"], np.minimum((bins + 1) * calls["resolution"], size)
        columns |= {f"chrom{side}": chrom, f"start{side}": start, f"end{side}": end}
    columns |= {
        "name": np.full(len(calls), ".", object),
        "score": calls["score"],
        "observed": np.rint(calls["in_pixel"]).astype(np.int64),
        "enrichment": _enrichment(calls),
        "resolution": calls["resolution"],
        **_evidence_columns(calls),
    }
    return pd.DataFrame(columns).astype(dict.fromkeys(["chrom1", "chrom2", "name", "evidence"], str))


def score_table(name: str, calls: np.ndarray) -> pd.DataFrame:
    """The columns of `chromaloop score` for one map, each beginning with `name`; missing where it has no score."""
    columns = {
        "score": calls["score"],
        "observed": np.rint(calls["observed"]),
        "expected": calls["expected"].round(3),
        "enrichment": _enrichment(calls),
        **_evidence_columns(calls),
    }
    table = pd.DataFrame(columns).astype({"observed": "Int64", "window_observed": "Int64"})
    return table.where(table.score.notna(), axis=0).add_prefix(f"{name}_")


def _enrichment(calls: np.ndarray) -> np.ndarray:
    return (calls["observed"] / np.where(calls["expected"] > 0, calls["expected"], np.nan)).round(3)


def _four_digits(values: np.ndarray) -> np.ndarray:
    """Rounding hides the last bits, in which processors differ."""
    return np.char.mod("%.4g", values).astype(float)


def evidence_labels(calls: np.ndarray) -> np.ndarray:
    """(n,) each call's label in the `evidence` column."""
    labels = {label: calls["artefact"] == Artefact[label.upper()] for label in ARTEFACTS}
    labels |= {"dot": _four_digits(calls["qvalue"]) < DOT_FDR, "stripe": calls["on_stripe"]}
    return np.select(list(labels.values()), list(labels), "inferred").astype(object)


def _evidence_columns(calls: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "window_observed": np.rint(calls["window_observed"]).astype(np.int64),
        "window_expected": calls["window_expected"].round(2),
        "pvalue": _four_digits(calls["pvalue"]),
        "qvalue": _four_digits(calls["qvalue"]),
        "evidence": evidence_labels(calls),
    }
