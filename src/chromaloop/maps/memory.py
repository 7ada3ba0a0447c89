"""A map held in memory, for files that have no index."""

import numpy as np

from chromaloop.errors import ChromaloopError
from chromaloop.maps.base import NO_PIXELS, ContactMap, Pixels


class MemoryMap(ContactMap):
    """`parts` are each chromosome's pixels, in any order and in either triangle or both. The map takes them over."""

    def __init__(
        self,
        path: str,
        format: str,
        resolution: int,
        chromsizes: dict[str, int],
        parts: dict[str, list[Pixels]],
        sizes_known: bool = True,
    ) -> None:
        self.path, self.format, self.resolutions = path, format, (resolution,)
        self.chromsizes, self.sizes_known = chromsizes, sizes_known
        self._pixels = {chrom: self._upper_triangle(chrom, own) for chrom, own in parts.items() if own}

    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        held = self._pixels.get(chrom, NO_PIXELS)
        span = slice(*np.searchsorted(held.rows, np.array([first, last], held.rows.dtype)))
        near = held.columns[span] - held.rows[span] < width
        return Pixels(*(values[span][near] for values in held))

    def occupied(self, chrom: str, resolution: int) -> range:
        rows = self._pixels.get(chrom, NO_PIXELS).rows
        return range(rows[0], rows[-1] + 1) if len(rows) else range(0)

    def _upper_triangle(self, chrom: str, parts: list[Pixels]) -> Pixels:
        """Each pixel once, in order of rows."""
        keys = np.concatenate([_keys(part)[part.values > 0] for part in parts])
        values = np.concatenate([part.values[part.values > 0] for part in parts])
        parts.clear()
        order = np.argsort(keys, kind="stable")
        keys, values = keys[order], values[order]
        del order
        repeats = np.flatnonzero(keys[1:] == keys[:-1])
        clashes = repeats[~np.isclose(values[repeats], values[repeats + 1], rtol=1e-3, atol=0)]
        if len(clashes):
            row, column = (place * self.resolutions[0] for place in divmod(int(keys[clashes[0]]), 2**32))
            raise ChromaloopError(
                f"{self.path} has two values for the pixel at {row} and {column} of {chrom}, as a dump of two "
                "chromosomes would; give the contacts of a chromosome with itself"
            )
        keys, values = np.delete(keys, repeats), np.delete(values, repeats)
        return Pixels((keys >> 32).astype(np.int32), keys.astype(np.int32), values)


def _keys(pixels: Pixels) -> np.ndarray:
    return np.minimum(pixels.rows, pixels.columns).astype(np.int64) << 32 | np.maximum(pixels.rows, pixels.columns)
