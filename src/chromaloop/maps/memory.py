"""A map held in memory. Text files are read into one, because they have no index."""

import numpy as np

from chromaloop.errors import ChromaloopError
from chromaloop.maps.base import NO_PIXELS, ContactMap, Pixels, range_of
from chromaloop.maps.totals import Totals


class MemoryMap(ContactMap):
    """`parts` are each chromosome's pixels, in any order and in either triangle or both. The map empties those lists.

    A pixel that is listed twice in one triangle is summed if `sum_repeats` is set, and refused otherwise. `trans` is
    the sum of the file's contacts between chromosomes, which are not kept.
    """

    def __init__(
        self,
        path: str,
        format: str,
        resolution: int,
        chromsizes: dict[str, int],
        parts: dict[str, list[Pixels]],
        *,
        sizes_known: bool,
        sum_repeats: bool,
        trans: float = 0.0,
    ) -> None:
        self.path, self.format, self.resolutions = path, format, (resolution,)
        self.chromsizes, self.sizes_known, self._trans = chromsizes, sizes_known, trans
        self._pixels = {chrom: self._upper_triangle(chrom, own, sum_repeats) for chrom, own in parts.items() if own}

    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        held = self._pixels.get(chrom, NO_PIXELS)
        span = slice(*np.searchsorted(held.rows, np.array([first, last], held.rows.dtype)))
        near = held.columns[span] - held.rows[span] < width
        return Pixels(*(values[span][near] for values in held))

    def occupied(self, chrom: str, resolution: int) -> range:
        return range_of(self._pixels.get(chrom, NO_PIXELS).rows)

    def totals(self) -> Totals:
        return super().totals()._replace(trans=self._trans)

    def _upper_triangle(self, chrom: str, parts: list[Pixels], sum_repeats: bool) -> Pixels:
        """Fold the pixels into the upper triangle, with each pixel once, sorted by row."""
        keys = np.concatenate([_sort_keys(part)[part.values > 0] for part in parts])
        values = np.concatenate([part.values[part.values > 0] for part in parts])
        parts.clear()
        order = np.argsort(keys, kind="stable")
        keys, values = keys[order], values[order]
        del order
        repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
        if sum_repeats:
            np.add.at(values, np.searchsorted(keys, keys[repeats]), values[repeats])
            keys, values = np.delete(keys, repeats), np.delete(values, repeats)
        else:
            # A file that was joined to its own mirror image lists the diagonal twice, which does no harm.
            self._refuse(chrom, keys[repeats][np.not_equal(*_rows_and_columns(keys[repeats]))])
        mirrored = np.flatnonzero(keys[1:] >> 1 == keys[:-1] >> 1)
        self._refuse(chrom, keys[mirrored][~np.isclose(values[mirrored], values[mirrored + 1], rtol=1e-3, atol=0)])
        keys, values = np.delete(keys, mirrored), np.delete(values, mirrored)
        return Pixels(*_rows_and_columns(keys), values)

    def _refuse(self, chrom: str, clashing_keys: np.ndarray) -> None:
        if len(clashing_keys):
            row, column = (int(place[0]) * self.resolutions[0] for place in _rows_and_columns(clashing_keys))
            raise ChromaloopError(
                f"{self.path} has two values for the pixel at {row} and {column} of {chrom}, as a dump of two "
                "chromosomes would; give the contacts of one chromosome with itself, with each pixel once"
            )


def _sort_keys(pixels: Pixels) -> np.ndarray:
    """One int64 per pixel: the smaller bin, then the larger, and a last bit that is set in the lower triangle."""
    smaller, larger = np.minimum(pixels.rows, pixels.columns), np.maximum(pixels.rows, pixels.columns)
    return smaller.astype(np.int64) << 32 | larger.astype(np.int64) << 1 | (pixels.rows > pixels.columns)


def _rows_and_columns(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column, in the upper triangle, that each key stands for."""
    return (keys >> 32).astype(np.int32), (keys.astype(np.uint32) >> 1).view(np.int32)
