"""Which loops differ between two conditions, and by how much."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import xlogy
from statsmodels.stats.multitest import fdrcorrection

from chromaloop.differential.counts import Side
from chromaloop.differential.glm import change_in_odds
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.pileup import ratio
from chromaloop.loops.table import ANCHOR_COLUMNS

CHANGES = ("gained", "lost", "stable")
TOP_CHANGES = 6
NOISE_IN_SD = 2


@dataclass(frozen=True)
class Comparison:
    """The result of `compare_maps`. `table` has a row for every loop, and `tally` counts each kind of change.

    - `variation`: the coefficient of variation between replicates beyond counting noise; NaN without replicates.
    - `samples`: each map's `sample`, `condition` and `contacts`.
    - `agreement`: Pearson's correlation of log enrichment over the tested loops, between all maps.
    - `pile_ups`: (2, size, size) observed over expected in a and b, for each kind of change that occurs.
    - `top`: the rows of `table` that changed most surely, and `top_windows` their (n, 2, size, size) pictures.
    """

    table: pd.DataFrame
    conditions: tuple[str, str]
    resolution: int
    fdr: float
    replicated: bool
    variation: float
    samples: pd.DataFrame
    agreement: pd.DataFrame
    pile_ups: dict[str, np.ndarray]
    top: pd.DataFrame
    top_windows: np.ndarray

    @property
    def tally(self) -> dict[str, int]:
        return {change: int((self.table.change == change).sum()) for change in (*CHANGES, "untested")}

    @property
    def tally_in_words(self) -> str:
        return ", ".join(f"{count:,} {change}" for change, count in self.tally.items() if count or change in CHANGES)


def design_matrix(a: list[str], b: list[str], batches: Mapping[str, str] | None = None) -> np.ndarray:
    """(samples, terms): the intercept, each batch but the first, and whether the sample is in b."""
    labels = pd.Series([batches[name] if batches else "" for name in a + b])
    effects = pd.get_dummies(labels, drop_first=True).to_numpy(float)
    design = np.column_stack([np.ones(len(labels)), effects, np.arange(len(labels)) >= len(a)])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise ChromaloopError(
            "no batch holds both conditions, so a change cannot be told from a batch effect; "
            "remove the batch column to compare them anyway"
        )
    return design


def differential_loops(
    loops: pd.DataFrame, a: Side, b: Side, resolution: int, fdr: float, batches: Mapping[str, str] | None = None
) -> Comparison:
    """Test each loop, which every map must observe, against two backgrounds.

    One lies between the anchors, and so inside any domain that holds the loop; the other is the rest of the ring. A
    domain that changes moves the loop by an amount between the two, so it must differ from both, the same way.
    """
    design = design_matrix(a.samples, b.samples, batches)
    peaks, backgrounds = np.concatenate([a.peaks, b.peaks]), np.concatenate([a.backgrounds, b.backgrounds])
    usable, ring = backgrounds[..., 1].min(0) > 0, backgrounds.sum(2) + 1
    level = ring[..., 0] / ring[..., 1]
    footprint = _footprints(peaks, level)
    tested = footprint.any((1, 2)) & usable.any(1)
    observed, expected = np.einsum("snijk,nij->ksn", peaks, footprint.astype(np.float64))
    predicted = expected * level
    peak = np.stack([observed, _expected_by_shape(peaks, level, footprint)], axis=2)

    noise = np.concatenate([a.dispersion, b.dispersion])[:, :, None]
    log2, pvalue, variation = np.full((2, len(loops)), np.nan), np.full((2, len(loops)), np.nan), np.nan
    for part in range(2):
        if (rows := tested & usable[:, part]).any():
            log2[part, rows], pvalue[part, rows], variation = change_in_odds(
                (peak / noise)[:, rows].swapaxes(0, 1),
                (backgrounds[:, :, part] / noise)[:, rows].swapaxes(0, 1),
                design,
            )
    pvalues = np.where(log2[0] * log2[1] <= 0, 1, np.fmax(*pvalue))
    own_change = _own_change(log2, np.array([side.backgrounds[..., 0].sum(0).T for side in (a, b)]))
    qvalues = np.full(len(loops), np.nan)
    qvalues[tested] = fdrcorrection(pvalues[tested])[1]

    in_a, in_b = slice(len(a.samples)), slice(len(a.samples), None)
    facts = {
        "log2_fold_change": own_change.round(4) + 0.0,
        "pvalue": _rounded(pvalues),
        "qvalue": _rounded(qvalues),
        "change": np.select([~tested, qvalues >= fdr, own_change > 0], ["untested", "stable", "gained"], "lost"),
        "log2_contact_change": np.where(tested, _contact_change(observed[in_a], observed[in_b], a, b), np.nan).round(4),
        "observed_a": np.rint(observed[in_a].sum(0)).astype(np.int64),
        "observed_b": np.rint(observed[in_b].sum(0)).astype(np.int64),
        "enrichment_a": ratio(observed[in_a].sum(0), predicted[in_a].sum(0)).round(3),
        "enrichment_b": ratio(observed[in_b].sum(0), predicted[in_b].sum(0)).round(3),
        "pixels": footprint.sum((1, 2)),
    }
    table = loops.filter([*ANCHOR_COLUMNS, "name"]).reset_index(drop=True).assign(**facts)
    names = a.samples + b.samples
    changed = table[table.change.isin(["gained", "lost"])].sort_values("pvalue", kind="stable")
    turn = changed.groupby("change").cumcount().sort_values(kind="stable")
    top = changed[changed.index.isin(turn.index[:TOP_CHANGES])].sort_values("change", kind="stable")
    return Comparison(
        table=table,
        conditions=(a.name, b.name),
        resolution=resolution,
        fdr=fdr,
        replicated=design.shape[0] > design.shape[1],
        variation=variation,
        samples=pd.DataFrame(
            {
                "sample": names,
                "condition": [side.name for side in (a, b) for _ in side.samples],
                "contacts": np.rint([*a.contacts, *b.contacts]).astype(np.int64),
            }
        ),
        agreement=pd.DataFrame(np.log((observed + 0.5) / (predicted + 0.5)).T[tested], columns=names).corr(),
        pile_ups={
            change: np.array([_pile_up(side.windows[(table.change == change).to_numpy()]) for side in (a, b)])
            for change in CHANGES
            if (table.change == change).any()
        },
        top=top,
        top_windows=np.stack([ratio(*np.moveaxis(side.windows[top.index], 3, 0)) for side in (a, b)], axis=1),
    )


def _own_change(log2: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """(n,) log2 changes, from those against each background, (2, n), and the (2 sides, 2, n) contacts in these.

    Backgrounds that agree within counting noise are one background, and give their weighted mean. Only the rest of a
    gap between them is a domain's doing, and across that rest the change nearest to zero is the loop's own.
    """
    variances = (1 / (contacts + 0.5)).sum(0) / np.log(2) ** 2
    log2 = np.where(np.isnan(log2), log2[::-1], log2)
    mean = np.average(log2, axis=0, weights=1 / variances)
    real = 1 - NOISE_IN_SD**2 * variances.sum(0) / np.maximum((log2[0] - log2[1]) ** 2, 1e-30)
    ends = mean + real.clip(min=0) * (log2 - mean)
    return np.clip(0, ends.min(0), ends.max(0))


def _pooled(peaks: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, size, size) contacts in all maps together, and those that the backgrounds predict."""
    return peaks[..., 0].sum(0, dtype=np.float64), np.einsum("snij,sn->nij", peaks[..., 1], level)


def _footprints(peaks: np.ndarray, level: np.ndarray) -> np.ndarray:
    """(n, size, size) bool: the centred square in which each loop stands out most in the sum of all maps.

    That sum is blind to the conditions. Pixels that a map lacks are left out, and all are if it lacks the centre.
    """
    radius = peaks.shape[2] // 2
    away = np.abs(np.mgrid[-radius : radius + 1, -radius : radius + 1]).max(0)
    squares, seen = away <= np.arange(radius + 1)[:, None, None], peaks[..., 1].min(0) > 0
    observed, predicted = (np.einsum("nij,rij->nr", each * seen, squares) for each in _pooled(peaks, level))
    deviance = xlogy(observed, observed / np.maximum(predicted, 1e-30)) - observed + predicted
    return squares[(deviance * np.sign(observed - predicted)).argmax(1)] & seen & seen[:, radius, radius, None, None]


def _expected_by_shape(peaks: np.ndarray, level: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    """(maps, n) expected contacts, with each pixel raised by its enrichment in the sum of all maps.

    A loop is not flat, so a plain sum would favour the map whose biases happen to favour the loop's summit.
    """
    observed, predicted = _pooled(peaks, level)
    shape = np.where(footprint, observed / np.maximum(predicted, 1e-30) + 0.01, 0)
    return np.einsum("snij,nij->sn", peaks[..., 1], shape)


def _contact_change(in_a: np.ndarray, in_b: np.ndarray, a: Side, b: Side) -> np.ndarray:
    depths = np.array([a.contacts.sum(), b.contacts.sum()]) + 1
    shares = depths / depths.sum()
    return np.log2((in_b.sum(0) / shares[1] + 1) / (in_a.sum(0) / shares[0] + 1))


def _pile_up(windows: np.ndarray) -> np.ndarray:
    counts, expected = np.moveaxis(windows, 3, 0)
    return ratio(np.nansum(ratio(counts, expected), 0), (expected > 0).sum(0))


def _rounded(values: np.ndarray) -> np.ndarray:
    """To five significant digits, which hides the last bits in which processors differ."""
    return np.char.mod("%.5g", values).astype(float)
