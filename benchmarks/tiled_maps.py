"""Real maps repeated to the size of a genome, for timing only: they say nothing about accuracy."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import DATA


@dataclass(frozen=True)
class Tiling:
    """A `stretch` of the map `source`, repeated end to end and cut into `chromosomes` of `length` bp.

    Contacts that cross a cut are dropped. With `contig`, so are those that cross a multiple of so many bp.
    Each contact is kept with the chance `share`.
    """

    source: str
    stretch: tuple[str, int, int]
    chromosomes: int
    length: int
    contig: int | None = None
    share: float = 1
    seed: int = 0

    @property
    def sizes(self) -> pd.Series:
        return pd.Series(self.length, [f"chr{number + 1}" for number in range(self.chromosomes)])

    @property
    def _shifts(self) -> range:
        """What each copy adds to a position in the source, to give one in the chromosomes laid end to end."""
        _, start, end = self.stretch
        return range(-start, self.chromosomes * self.length - start, end - start)

    def write(self, path: Path) -> None:
        """A `.cool` with the source's weights. If it has none they are computed, so that no peer has to."""
        source = cooler.Cooler(str(DATA / self.source))
        has_weights = "weight" in source.bins().columns
        weights = source.bins()["weight"][:].to_numpy() if has_weights else cooler.balance_cooler(source)[0]
        bins = cooler.binnify(self.sizes, source.binsize)
        bins["weight"] = np.resize(weights[slice(*source.extent(self.stretch))], len(bins))
        unchecked = {"boundscheck": False, "triucheck": False, "dupcheck": False}
        cooler.create_cooler(str(path), bins, self._pixels(source), ordered=True, **unchecked)

    def write_track(self, source: str, path: Path) -> None:
        """The rows of a BED or BEDPE file that lie in the stretch, repeated like the map."""
        table = pd.read_csv(DATA / source, sep="\t", header=None, comment="#")
        names, positions = ([0, 3], [1, 2, 4, 5]) if ".bedpe" in source else ([0], [1, 2])
        chrom, start, end = self.stretch
        inside = (table[positions] >= start) & (table[positions] < end)
        table = table[(table[names] == chrom).all(axis=1) & inside.all(axis=1)]
        tiled = pd.concat([table] * len(self._shifts), ignore_index=True)
        shifted = tiled[positions].to_numpy() + np.repeat(self._shifts, len(table))[:, None]
        number, tiled[positions] = np.divmod(shifted, self.length)
        for column in names:
            tiled[column] = np.char.add("chr", (number[:, 0] + 1).astype(str))
        uncut = (number == number[:, :1]).all(axis=1) & (number[:, 0] < self.chromosomes)
        tiled[uncut].to_csv(path, sep="\t", header=False, index=False)

    def _pixels(self, source: cooler.Cooler) -> Iterator[pd.DataFrame]:
        pixels = source.matrix(balance=False, as_pixels=True).fetch(self.stretch)
        rng, size = np.random.default_rng(self.seed), source.binsize
        contig, bins = (self.contig or self.length) // size, self.chromosomes * self.length // size
        for shift in self._shifts:
            copy = pixels.copy()
            copy[["bin1_id", "bin2_id"]] += shift // size - source.offset(self.stretch[0])
            copy = copy[(copy.bin1_id // contig == copy.bin2_id // contig) & (copy.bin2_id < bins)]
            counts = rng.binomial(copy["count"], self.share) if self.share < 1 else copy["count"]
            yield copy.assign(count=counts)[counts > 0]


K562 = Tiling("maps/test/k562_chr22_5kb.cool", ("chr22", 17_000_000, 50_800_000), 4, 135_200_000)
DEEP = Tiling("maps/test/gm12878_chr22_10kb_locus_deep.cool", ("chr22", 30_000_000, 35_000_000), 4, 135_000_000)
SHALLOW = Tiling("maps/test/gm12878_chr22_10kb.cool", K562.stretch, 4, K562.length)
HICHIP = Tiling("hichip/gm12878_ctcf.mcool::/resolutions/5000", ("chr21", 14_000_000, 46_500_000), 4, 135_000_000)
SCAFFOLDS = Tiling(SHALLOW.source, ("chr22", 17_000_000, 50_500_000), 5_000, 500_000)
