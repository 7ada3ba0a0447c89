"""What `evaluate_yy1` and `explain_yy1` return. Their reports are drawn from these."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

BASELINE = "6-mer baseline"
REPLACEMENTS = 128
"""How many times an explanation replaces the YY1 sites by random bases."""


class Embedding(NamedTuple):
    """t-SNE coordinates (n, 2) of some of a test set's pairs."""

    test: str
    of: str
    points: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Evaluation:
    """Long tables with the columns `set` and `model`. `on_training` is empty if no training pairs were given."""

    metrics: pd.DataFrame
    on_training: pd.DataFrame
    controls: pd.DataFrame
    knock_out: pd.DataFrame
    roc: pd.DataFrame
    precision_recall: pd.DataFrame
    embeddings: list[Embedding]


@dataclass(frozen=True)
class Explanation:
    """The effect of each single-base change. Positions count from 0 in the sequence as given, and on its strand.

    - `mutations`: a row for each change, as `anchor position base mutant score change site_moved`. `site_moved` is true
      if the change gives the anchor another strongest site, or none.
    - `importance`: a row for each position, with the mean fall in the score's log-odds when that base is changed.
    - `cores`: the position of the motif's core, CCAT, in each anchor.

    With a model that searches for the motif, the first two tables also have `bits_lost`, the fall in the motif match
    of the original site. Only such a model fills the last two fields:

    - `sites`: a row for each anchor, as `anchor site strand bits bits_replaced`. The last is the mean match after the
      site's 13 bp are replaced by random bases.
    - `score_replaced`: the mean score of the pair with both sites replaced in that way.
    """

    model: str
    row: int
    score: float
    mutations: pd.DataFrame
    importance: pd.DataFrame
    cores: dict[int, int]
    sites: pd.DataFrame
    score_replaced: float
