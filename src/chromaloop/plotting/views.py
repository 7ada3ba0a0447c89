"""The data that pictures of the map are drawn from. This module does not import matplotlib."""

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


class TrackView(NamedTuple):
    """The rows of a track within the region. All have `start` and `end`, and the other columns depend on the kind.

    A signal has `value`, and motifs have `strand`. Genes have `strand`, `name` and `chosen`, which sets a name in bold.
    A virtual 4C is a signal whose column `viewpoint` is true in the viewpoint's bins. All of those share one scale.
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
    """Name the ranges between ascending `edges`, as in `0.5 to 0.75`, with enough digits to tell the edges apart."""
    digits = next(digits for digits in range(3, 18) if len({f"{edge:.{digits}g}" for edge in edges}) == len(edges))
    texts = [f"{edge:,.0f}" if 1000 <= abs(edge) < 1e12 and digits == 3 else f"{edge:.{digits}g}" for edge in edges]
    return [f"{low} to {high}" for low, high in pairwise(texts)]
