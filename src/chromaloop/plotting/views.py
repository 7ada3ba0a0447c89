"""The numbers behind pictures of the map. Making them does not import matplotlib."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from chromaloop.genome import Region

Unit = Literal["contacts", "over_expected", "log2_ratio"]


class MapView(NamedTuple):
    """A symmetric (n, n) matrix, NaN where unobserved, of a region that starts and ends on bin edges."""

    region: Region
    matrix: np.ndarray
    unit: Unit = "contacts"

    @property
    def resolution(self) -> int:
        return (self.region.end - self.region.start) // len(self.matrix)


class Lane(NamedTuple):
    """A track's rows within the region: `start` and `end`, and what its kind needs.

    A signal has `value`; motifs have `strand`; genes have `strand`, `name` and `chosen`, which sets one in bold. A
    virtual 4C is a signal on one scale with the others, with `viewpoint` true in the bins that it looks from.
    """

    name: str
    kind: Literal["signal", "virtual_4c", "intervals", "motifs", "genes"]
    rows: pd.DataFrame


class Tile(NamedTuple):
    """Observed over expected around one loop, (size, size), and the loop's kind of `evidence` if it has one."""

    ratios: np.ndarray
    title: str
    caption: str
    evidence: str | None = None


def range_names(edges: Sequence[float]) -> list[str]:
    """`0.5 to 0.75` for each pair of distinct, ascending `edges`, with the digits that it takes to tell them apart."""
    digits = next(digits for digits in range(3, 18) if len({f"{edge:.{digits}g}" for edge in edges}) == len(edges))
    texts = [f"{edge:,.0f}" if 1000 <= abs(edge) < 1e12 and digits == 3 else f"{edge:.{digits}g}" for edge in edges]
    return [f"{low} to {high}" for low, high in pairwise(texts)]
