"""The numbers behind pictures of the map. Making them does not import matplotlib."""

from typing import NamedTuple

import numpy as np

from chromaloop.genome import Region


class MapView(NamedTuple):
    """Balanced contacts, (n, n) with NaN where unobserved, of a region that starts and ends on bin edges."""

    region: Region
    matrix: np.ndarray

    @property
    def resolution(self) -> int:
        return (self.region.end - self.region.start) // len(self.matrix)


class Tile(NamedTuple):
    """Observed over expected around one loop, (size, size)."""

    ratios: np.ndarray
    title: str
    caption: str
