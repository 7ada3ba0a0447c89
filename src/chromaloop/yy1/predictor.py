"""A YY1 model, ready to score pairs."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.output import StrPath
from chromaloop.models.engine import Network
from chromaloop.models.file import Model, load_model
from chromaloop.yy1.bases import N, encode_each, middles, reverse_complement
from chromaloop.yy1.motif import find_sites
from chromaloop.yy1.sequences import ANCHOR_BP, SIDES

log = logging.getLogger(__name__)

DEFAULT_MODEL = "yy1"
GRAPH = "network"
BATCH = 16
MIXED_PAIRS = 0.25
"""The prior weight of a pair in which only one side is a loop's anchor. Pairs with two or with none have weight 1."""
LONGEST_SEARCHED_BP = 1_000
"""In a longer sequence the strongest match is seldom the bound one: see benchmarks/yy1_long_anchors.py."""
TOO_LONG = "is over 1 kb"
WHY_TOO_LONG = "too long for sequence alone to show where YY1 binds; give at most 1 kb around each YY1 peak's summit"

ModelSource = StrPath | Model


class Predictor:
    """A loaded model. One that `finds_motif` scores each anchor alone, whereas a capsule network reads whole pairs."""

    def __init__(self, model: ModelSource = DEFAULT_MODEL, device: str = "cpu") -> None:
        loaded = load_model(model, "yy1")
        self.card = loaded.card
        if self.card.settings.get("input") not in ("anchors", "pairs"):
            raise ChromaloopError(f"the card of model {self.card.name!r} does not say what it reads; train it again")
        self.finds_motif = self.card.settings["input"] == "anchors"
        self._network = Network(loaded, GRAPH, device)

    def warn_of_limits(self) -> None:
        if not self.finds_motif:
            log.warning(
                "%s reads the middle %d bp as given, and may score a destroyed motif higher than an intact one; "
                "the default model does not",
                self.card.name,
                ANCHOR_BP,
            )

    def scores(self, pairs: pd.DataFrame) -> np.ndarray:
        """The score of each row of `seq1 seq2`, or NaN."""
        return self.predict(*(encode_each(pairs[side]) for side in SIDES)).score.to_numpy()

    def predict(self, first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> pd.DataFrame:
        """Score pairs of base codes. Return `score`, each anchor's site, and the `reason` for a missing score."""
        if not self.finds_motif:
            windows = middles(first), middles(second)
            reason = reasons(*map(window_faults, windows))
            score = np.where(pd.isna(reason), self.score_windows(*windows), np.nan)
            return pd.DataFrame({"score": score, "reason": reason})
        columns: dict[str, Any] = {}
        odds, faults = [], []
        for side, sequences in enumerate((first, second), 1):
            lengths = np.array([len(bases) for bases in sequences])
            too_long = lengths > LONGEST_SEARCHED_BP
            sites = find_sites(sequences, np.column_stack([np.zeros_like(lengths), np.where(too_long, 0, lengths)]))
            found = sites.core >= 0
            faults.append(np.select([too_long, ~found], [TOO_LONG, "has no YY1 motif"], window_faults(sites.windows)))
            odds.append(np.where(faults[-1] == "", self.log_odds(sites.windows), np.nan))
            columns |= {
                f"anchor_score{side}": 1 / (1 + np.exp(-odds[-1])),
                f"site{side}": pd.arrays.IntegerArray(sites.core, ~found),
                f"site_strand{side}": np.where(found, np.where(sites.minus, "-", "+"), np.array(None)),
                f"motif_bits{side}": sites.bits,
            }
        return pd.DataFrame({"score": pair_score(*odds), **columns, "reason": reasons(*faults)})

    def score_windows(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Score pairs of (n, 506) windows as they are, without searching for the motif or refusing any."""
        if self.finds_motif:
            return pair_score(self.log_odds(first), self.log_odds(second))
        # The score is above 0.5 exactly when the loop's capsule is the longer one, which is the paper's rule.
        lengths = np.linalg.norm(self.capsules(first, second).astype(np.float64), axis=2) + 1e-12
        return lengths[:, 1] / lengths.sum(1)

    def log_odds(self, windows: np.ndarray) -> np.ndarray:
        """The log-odds that each window is a loop's anchor: the mean over both strands, so strand does not matter."""
        return (self._run(windows) + self._run(reverse_complement(windows))).astype(np.float64) / 2

    def capsules(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The (n, 2, 8) class capsules of a capsule network. The first is for no loop, and the second for a loop."""
        return self._run(np.stack([first, second], 1))

    def _run(self, inputs: np.ndarray) -> np.ndarray:
        return np.concatenate([self._network(inputs[at : at + BATCH])[0] for at in range(0, len(inputs), BATCH)])


def refuse_long_sequences(pairs: pd.DataFrame) -> None:
    """Refuse sequences too long to score. In training or evaluation they would count as misses, and distort metrics."""
    if (longest := max(pairs[side].str.len().max() for side in SIDES)) > LONGEST_SEARCHED_BP:
        raise ChromaloopError(f"a sequence of {longest:,} bp is {WHY_TOO_LONG}")


def pair_score(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The probability that both sides are anchors of loops, from each one's log-odds."""
    against_first, against_second = np.exp(-first), np.exp(-second)
    return 1 / (1 + MIXED_PAIRS * (against_first + against_second) + against_first * against_second)


def window_faults(windows: np.ndarray) -> np.ndarray:
    """Why each window cannot be scored, or an empty string."""
    return np.where(2 * (windows == N).sum(1) > ANCHOR_BP, "is mostly N", "")


def reasons(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Why each pair has no score, such as "anchor 2 is mostly N", or None."""
    phrases = [
        "; ".join(f"anchor {side} {fault}" for side, fault in enumerate(faults, 1) if fault) or None
        for faults in zip(first.tolist(), second.tolist(), strict=True)
    ]
    return np.array(phrases, object)
