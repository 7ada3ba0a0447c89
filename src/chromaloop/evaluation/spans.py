"""How long loops are."""

import numpy as np
import pandas as pd

from chromaloop.loops.matching import spans
from chromaloop.loops.table import LoopSource, as_loops

SPAN_CLASSES = {"≤ 250 kb": 250_000, "250–500 kb": 500_000, "0.5–1 Mb": 1_000_000, "> 1 Mb": np.inf}


def span_classes(loops: LoopSource) -> pd.DataFrame:
    """Count loops in four classes of span, split at 250 kb, 500 kb and 1 Mb.

    Parameters
    ----------
    loops : path or DataFrame
        A span runs between the midpoints of the anchors.

    Returns
    -------
    DataFrame
        The number of `loops` in each `span` class, which includes its upper bound, and their `share`.

    Examples
    --------
    >>> chromaloop.span_classes("loops.bedpe").span[1]
    '250–500 kb'
    """
    loops = as_loops(loops, ranked=False)
    classes = np.searchsorted(list(SPAN_CLASSES.values()), spans(loops))
    counts = pd.Series(np.bincount(classes, minlength=len(SPAN_CLASSES)))
    return pd.DataFrame({"span": list(SPAN_CLASSES), "loops": counts, "share": counts / len(loops)})


def span_distribution(loops: LoopSource) -> pd.DataFrame:
    """Give the cumulative distribution of loop spans.

    Parameters
    ----------
    loops : path or DataFrame
        A span runs between the midpoints of the anchors.

    Returns
    -------
    DataFrame
        At each percentile, the `span` in bp that this `share` of the loops does not exceed.

    Examples
    --------
    >>> median = chromaloop.span_distribution("loops.bedpe").span[50]
    """
    loops, shares = as_loops(loops, ranked=False), np.arange(101) / 100
    lengths = np.quantile(spans(loops), shares, method="inverted_cdf") if len(loops) else np.nan
    return pd.DataFrame({"share": shares, "span": lengths})
