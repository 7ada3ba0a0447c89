"""How long loops are."""

import numpy as np
import pandas as pd

from chromaloop.loops.matching import spans
from chromaloop.loops.table import LoopSource, as_loops

SPAN_CLASSES = {"≤ 250 kb": 250_000, "250–500 kb": 500_000, "0.5–1 Mb": 1_000_000, "> 1 Mb": np.inf}


def span_classes(loops: LoopSource) -> pd.DataFrame:
    """The number and `share` of `loops` in each `span` class. A class includes its upper bound."""
    loops = as_loops(loops, ranked=False)
    classes = np.searchsorted(list(SPAN_CLASSES.values()), spans(loops))
    counts = pd.Series(np.bincount(classes, minlength=len(SPAN_CLASSES)))
    return pd.DataFrame({"span": list(SPAN_CLASSES), "loops": counts, "share": counts / len(loops)})


def span_distribution(loops: LoopSource) -> pd.DataFrame:
    """The cumulative distribution, at each percentile: the `span` in bp that this `share` of loops does not exceed."""
    loops, shares = as_loops(loops, ranked=False), np.arange(101) / 100
    lengths = np.quantile(spans(loops), shares, method="inverted_cdf") if len(loops) else np.nan
    return pd.DataFrame({"share": shares, "span": lengths})
