"""Controls for shortcuts that a YY1 model may have learnt. Anchors are sequences of base codes, one for each pair."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from chromaloop.yy1.bases import CORE, N, encode, encode_each, middles, reverse_complement
from chromaloop.yy1.metrics import THRESHOLD, auc
from chromaloop.yy1.motif import CORE_LETTERS
from chromaloop.yy1.predictor import Predictor
from chromaloop.yy1.sequences import ANCHOR_BP, SIDES

Anchors = Sequence[np.ndarray]

DAMAGED_CORES = {"weakened": "CCAG", "destroyed": "TGCA"}
K = 6


def intact_cores(first: Anchors, second: Anchors) -> np.ndarray:
    """Which pairs have CCAT in the middle of both anchors."""
    return (np.stack([middles(first), middles(second)], 1)[..., CORE] == encode(CORE_LETTERS)).all((1, 2))


def knock_out(predictor: Predictor, first: Anchors, second: Anchors, labels: np.ndarray) -> list[dict[str, Any]]:
    """Compare mean scores before and after mutating the central CCAT of both anchors, in the pairs that have both.

    Negatives are counted only if they have a score both times. A positive without a score counts as 0. A model that
    searches for the motif is also run without that search, which tests its network alone.
    """
    intact = intact_cores(first, second)
    windows, loops = [middles(side)[intact] for side in (first, second)], labels[intact] == 1
    if loops.all() or not loops.any():
        return []

    def score(core: str, motif_filter: bool) -> np.ndarray:
        for side in windows:
            side[:, CORE] = encode(core)
        if motif_filter:
            return predictor.predict(list(windows[0]), list(windows[1])).score.to_numpy()
        return predictor.score_windows(*windows)

    rows = []
    for motif_filter in (True, False) if predictor.finds_motif else (False,):
        before = score(CORE_LETTERS, motif_filter)
        for damage, core in DAMAGED_CORES.items():
            after = score(core, motif_filter)
            negatives = pd.DataFrame({"before": before, "after": after})[~loops].dropna()
            rows.append(
                {
                    "motif_filter": motif_filter,
                    "core": f"{damage} ({core})",
                    "negatives_before": negatives.before.mean(),
                    "negatives_after": negatives.after.mean(),
                    "negatives_called": (negatives.after > THRESHOLD).mean(),
                    "positives_before": np.nan_to_num(before[loops]).mean(),
                    "positives_after": np.nan_to_num(after[loops]).mean(),
                }
            )
    return rows


def symmetry(
    predictor: Predictor, first: Anchors, second: Anchors, labels: np.ndarray, scores: np.ndarray
) -> dict[str, float]:
    """Rescore the pairs swapped, and reverse-complemented. Give each AUC, and the largest change from `scores`."""
    changed = {
        "swapped": (second, first),
        "reversed": ([reverse_complement(bases) for bases in first], [reverse_complement(bases) for bases in second]),
    }
    result = {}
    for name, anchors in changed.items():
        other = predictor.predict(*anchors).score.to_numpy()
        result[f"auc_{name}"] = auc(labels, other)
        result[f"largest_change_{name}"] = float(np.abs(np.nan_to_num(other) - np.nan_to_num(scores)).max().round(9))
    return result


def re_pairing(
    predictor: Predictor, first: Anchors, second: Anchors, labels: np.ndarray, scores: np.ndarray, seed: int
) -> float:
    """The AUC of true loops against random pairs of the same anchors. It is 0.5 if the score ignores the pairing."""
    loops = np.flatnonzero(labels == 1).tolist()
    partners = np.random.default_rng(seed).permutation(loops)
    shuffled = predictor.predict([first[row] for row in loops], [second[row] for row in partners]).score
    return auc(np.repeat([1, 0], len(loops)), np.concatenate([scores[loops], shuffled]))


def kmer_baseline(training: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Scores for `test` from logistic regression on the 6-mer counts of the middle 506 bp of both anchors."""
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(C=0.01, max_iter=1000).fit(kmer_counts(training), training.label)
    return regression.predict_proba(kmer_counts(test))[:, 1]


def kmer_counts(pairs: pd.DataFrame) -> sparse.csr_array:
    """Count the 6-mers in both anchors of each pair, with shape (n, 4096). Those with an N are not counted."""
    windows = np.stack([middles(encode_each(pairs[side])) for side in SIDES], 1)
    places = ANCHOR_BP - K + 1
    words, known = np.zeros((len(pairs), 2, places), np.int32), np.ones((len(pairs), 2, places), bool)
    for offset in range(K):
        bases = windows[..., offset : offset + places]
        words, known = 4 * words + bases, known & (bases != N)
    rows = np.repeat(np.arange(len(pairs), dtype=np.int32), known.sum((1, 2)))
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, words[known])), shape=(len(pairs), 4**K))
