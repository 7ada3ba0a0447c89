"""What two sets of pairs have in common, whichever anchor comes first and whichever strand is given."""

import numpy as np
import pandas as pd

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def without_pairs(pairs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The rows of `pairs` that are not in `others`."""
    known = set(_keys(others))
    return pairs[[key not in known for key in _keys(pairs)]].reset_index(drop=True)


def shares_an_anchor(pairs: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Whether each of `pairs` has an anchor that also occurs in `others`."""
    known = frozenset().union(*_keys(others))
    return np.array([not key.isdisjoint(known) for key in _keys(pairs)], bool)


def _keys(pairs: pd.DataFrame) -> list[frozenset[str]]:
    return [
        frozenset(min(anchor, anchor.translate(_COMPLEMENT)[::-1]) for anchor in pair)
        for pair in zip(pairs.seq1.str.upper(), pairs.seq2.str.upper(), strict=True)
    ]
