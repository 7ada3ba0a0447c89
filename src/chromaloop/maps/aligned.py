"""Giving maps of one assembly the same chromosomes, although their files spell, order or select them differently."""

from collections.abc import Sequence

import numpy as np

from chromaloop.errors import ChromaloopError
from chromaloop.genome import match_names, shared_names
from chromaloop.maps.base import NO_PIXELS, ContactMap, Pixels, WrappedMap


def align(maps: Sequence[ContactMap]) -> list[ContactMap]:
    """The maps, each extended to the chromosomes of all. A chromosome is named as in the first map that has it."""
    if all(each.chromsizes == maps[0].chromsizes for each in maps):
        return list(maps)
    lengths: dict[str, list[tuple[ContactMap, int]]] = {}
    own_names = []
    for each in maps:
        shared_names(each.chromsizes, maps[0].chromsizes, each.path, maps[0].path)
        # If a map has both `1` and `chr1`, they stay two chromosomes.
        renamed = match_names(each.chromsizes, lengths.keys() - each.chromsizes.keys())
        own_names.append({name if name in lengths else renamed.get(name, name): name for name in each.chromsizes})
        for name, own in own_names[-1].items():
            lengths.setdefault(name, []).append((each, each.chromsizes[own]))
    sizes = {name: _common_size(name, lengths[name]) for name in lengths}
    return [_Aligned(each, sizes, names) for each, names in zip(maps, own_names, strict=True)]


def _common_size(chrom: str, lengths: Sequence[tuple[ContactMap, int]]) -> int:
    """The chromosome's length in bp. Maps may differ by less than a bin, because some programs round lengths."""
    reference, size = max(lengths, key=lambda entry: (entry[0].sizes_known, entry[1]))
    for other, other_size in lengths:
        excess = abs(other_size - size) if other.sizes_known else other_size - size
        if excess >= max(reference.resolutions[0], other.resolutions[0]):
            raise ChromaloopError(
                f"{chrom} has {size:,} bp in {reference.path} and {other_size:,} in {other.path}; "
                "use maps of one assembly"
            )
    return size


class _Aligned(WrappedMap):
    """A map seen under the shared chromosome names. Chromosomes that its file lacks are empty."""

    def __init__(self, inner: ContactMap, sizes: dict[str, int], own_names: dict[str, str]) -> None:
        super().__init__(inner, sizes)
        self._names = own_names

    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        if chrom not in self._names:
            return NO_PIXELS
        pixels = self._inner.pixels(self._names[chrom], resolution, first, last, width)
        return pixels.where(pixels.columns < self.bins(chrom, resolution))

    def weights(self, chrom: str, resolution: int, name: str) -> np.ndarray:
        weights = super().weights(chrom, resolution, name)
        if chrom in self._names:
            stored = self._inner.weights(self._names[chrom], resolution, name)[: len(weights)]
            weights[: len(stored)] = stored
        return weights

    def occupied(self, chrom: str, resolution: int) -> range:
        return self._inner.occupied(self._names[chrom], resolution) if chrom in self._names else range(0)
