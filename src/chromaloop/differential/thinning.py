"""Maps read at a lower depth, by dropping contacts at random."""

import zlib
from collections.abc import Sequence

import numpy as np

from chromaloop.contacts.load import stored_resolution
from chromaloop.errors import ChromaloopError
from chromaloop.maps import ContactMap, Pixels


class ThinnedMap(ContactMap):
    """Keeps each contact with probability `share`. The same request with the same `seed` keeps the same contacts."""

    def __init__(self, whole: ContactMap, share: float, seed: Sequence[int]) -> None:
        self._whole, self._share, self._seed = whole, share, seed
        self.path, self.format, self.assembly = whole.path, whole.format, whole.assembly
        self.chromsizes, self.sizes_known, self.resolutions = whole.chromsizes, whole.sizes_known, whole.resolutions

    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        rows, columns, values = self._whole.pixels(chrom, resolution, first, last, width)
        counts = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
        if (counts != np.rint(counts)).any() or (counts < 0).any():
            raise not_raw(self._whole)
        rng = np.random.default_rng([*self._seed, zlib.crc32(chrom.encode()), first])
        return Pixels(rows, columns, rng.binomial(counts.astype(np.int64), self._share))

    def occupied(self, chrom: str, resolution: int) -> range:
        return self._whole.occupied(chrom, resolution)


def check_raw(contact_map: ContactMap, resolution: int) -> None:
    """Refuse fractional values, after a quick look at the start of the longest chromosome with contacts."""
    stored = stored_resolution(contact_map, resolution)
    for chrom in sorted(contact_map.chromsizes, key=lambda name: -contact_map.chromsizes[name]):
        if rows := contact_map.occupied(chrom, stored)[:500]:
            values = np.nan_to_num(contact_map.pixels(chrom, stored, rows.start, rows.stop, 50).values)
            if (values != np.rint(values)).any():
                raise not_raw(contact_map)
            if values.any():
                return


def not_raw(contact_map: ContactMap) -> ChromaloopError:
    return ChromaloopError(
        f"{contact_map.path} holds normalised values, and a test of change needs raw counts; give the unbalanced map"
    )
