"""Reading Juicer's `.hic` files, versions 6 to 9."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from isal import isal_zlib

from chromaloop.errors import ChromaloopError
from chromaloop.maps.base import ContactMap, Pixels, join_pixels, unreadable
from chromaloop.maps.hic_blocks import read_blocks
from chromaloop.maps.hic_index import BlockLayout, HicIndex
from chromaloop.maps.hic_totals import hic_totals
from chromaloop.maps.totals import Totals


class HicMap(ContactMap):
    def __init__(self, path: str) -> None:
        self.path = path
        with self._reading():
            self._index = HicIndex(path)
        self.resolutions, assembly = tuple(sorted(self._index.resolutions)), self._index.assembly
        self.chromsizes = {name: size for name, size in self._index.chromsizes.items() if name.lower() != "all"}
        self._numbers = {name: number for number, name in enumerate(self._index.chromsizes)}
        if not self.resolutions:
            raise ChromaloopError(f"{path} has bins of restriction fragments only; bin the contacts in base pairs")
        self.format = f".hic version {self._index.version}"
        self.assembly = None if assembly in ("", "unknown") or "/" in assembly else assembly

    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        with self._reading():
            blocks = self._matrix(chrom, resolution).blocks_in_band(first, last, width)
            decoded = read_blocks(self._index, blocks, width, self.bins(chrom, resolution))
        parts = [part.where((part.rows >= first) & (part.rows < last)) for part in decoded]
        return join_pixels(parts)

    def weight_names(self, resolution: int) -> list[str]:
        with self._reading():
            return self._index.vector_names(resolution)

    def weights(self, chrom: str, resolution: int, name: str) -> np.ndarray:
        weights = super().weights(chrom, resolution, name)
        with self._reading():
            stored = self._index.vector(name, resolution, self._numbers[chrom])[: len(weights)]
        weights[: len(stored)] = stored
        return weights

    def occupied(self, chrom: str, resolution: int) -> range:
        with self._reading():
            return self._matrix(chrom, resolution).occupied_rows(self.bins(chrom, resolution))

    def totals(self) -> Totals:
        with self._reading():
            return hic_totals(self._index, self.resolutions[-1])

    def _matrix(self, chrom: str, resolution: int) -> BlockLayout:
        return self._index.matrix(self._numbers[chrom], resolution)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, IndexError, OverflowError, OSError, struct.error, isal_zlib.error) as error:  # type: ignore[misc]
            raise unreadable(self.path, error) from error
