"""Maps and loop lists with known answers, for the benchmarks and tests of `compare`, `study` and `hubs`."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import cooler
import numpy as np
import pandas as pd

from chromaloop.maps import Pixels
from chromaloop.maps.memory import MemoryMap

RESOLUTION = 10_000


def write_bands(path: Path, bands: dict[str, np.ndarray], resolution: int = RESOLUTION, **options) -> Path:
    """A cooler from (bins, width) bands by chromosome."""
    bins = cooler.binnify(pd.Series({name: len(band) * resolution for name, band in bands.items()}), resolution)
    parts, origin = [], 0
    for band in bands.values():
        rows, offsets = np.nonzero(band)
        pixels = {"bin1_id": origin + rows, "bin2_id": origin + rows + offsets, "count": band[rows, offsets]}
        parts.append(pd.DataFrame(pixels)[rows + offsets < len(band)])
        origin += len(band)
    cooler.create_cooler(str(path), bins, pd.concat(parts), ordered=True, **options)
    return path


def band_map(band: np.ndarray, name: str = "band", chrom: str = "chr1", resolution: int = RESOLUTION) -> MemoryMap:
    """A map in memory, from a (bins, width) band."""
    rows, offsets = np.nonzero(band * (np.add.outer(*map(np.arange, band.shape)) < len(band)))
    pixels = Pixels(rows, rows + offsets, band[rows, offsets])
    sizes = {chrom: len(band) * resolution}
    return MemoryMap(name, "band", resolution, sizes, {chrom: [pixels]}, sizes_known=True, sum_repeats=True)


def real_band(path: str | Path, width: int) -> tuple[np.ndarray, int]:
    """The (bins, width) counts of a cooler that covers one chromosome, and its bin size."""
    source = cooler.Cooler(str(path))
    rows, columns, counts = source.pixels()[:].query(f"bin2_id - bin1_id < {width}").to_numpy(np.int64).T
    start, stop = source.extent(source.bins()[rows[0]].chrom.iloc[0])
    band = np.zeros((stop - start, width), np.int64)
    band[rows - start, columns - rows] = counts
    return band, int(source.binsize)


def as_loops(rows: np.ndarray, columns: np.ndarray, chrom: str = "chr1", resolution: int = RESOLUTION) -> pd.DataFrame:
    anchors = {}
    for side, bins in (("1", np.asarray(rows)), ("2", np.asarray(columns))):
        anchors |= {f"chrom{side}": chrom, f"start{side}": bins * resolution, f"end{side}": (bins + 1) * resolution}
    return pd.DataFrame(anchors)


@dataclass(frozen=True)
class Planted:
    """Loops of 3×3 pixels, one every 12 bins and 400 kb to 1 Mb long, on a background of 5 contacts at 100 kb."""

    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def at_random(cls, rng: np.random.Generator, count: int) -> "Planted":
        rows = 20 + 12 * np.arange(count)
        return cls(rows, rows + rng.integers(40, 100, count))

    @property
    def loops(self) -> pd.DataFrame:
        return as_loops(self.rows, self.columns)

    def sample(self, rng: np.random.Generator, contacts: np.ndarray, variation: float | np.ndarray) -> np.ndarray:
        """One replicate's band, with its own depth (±30%), decay and bin biases.

        Before those, loop k expects `contacts[k]`, times a gamma variate with this coefficient of variation.
        """
        return self.sample_and_truth(rng, contacts, variation)[0]

    def sample_and_truth(
        self, rng: np.random.Generator, contacts: np.ndarray, variation: float | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The band, each loop's contacts in it, and the factor that depth, decay and biases put on those."""
        bins, offsets = self.rows[-1] + 140, np.arange(120)
        usual = 50 / np.maximum(offsets, 0.5)
        mean = np.tile(usual, (bins, 1))
        shape = np.maximum(variation, 1e-4) ** -2.0
        own = contacts * rng.gamma(shape, 1 / shape, len(contacts))
        down, across = np.mgrid[-1:2, -1:2].reshape(2, 9, 1)
        profile = np.exp(-(down**2 + across**2) / 1.6)
        cells = self.rows + down, self.columns + across - self.rows - down
        mean[cells] = own * profile / profile.sum()
        bias = rng.lognormal(0, 0.2, bins + len(offsets))
        mean *= bias[:bins, None] * bias[np.arange(bins)[:, None] + offsets]
        mean *= rng.uniform(0.7, 1.3) * (np.maximum(offsets, 1) / 65) ** rng.uniform(-0.15, 0.15)
        band = rng.poisson(mean)
        return band, band[cells].sum(0), mean[cells].sum(0) / own


def scattered_loops(rng: np.random.Generator, count: int, bins: int) -> np.ndarray:
    """(count, 2) bins of loops placed at random, with log-normal spans around 250 kb."""
    spans = rng.lognormal(np.log(25), 0.7, count).clip(4, 200).astype(int)
    rows = rng.integers(0, bins - spans)
    return np.column_stack([rows, rows + spans])


def planted_cliques(rng: np.random.Generator, sizes: list[int], bins: int) -> list[np.ndarray]:
    """The anchors' bins of evenly spread cliques, with 60 to 250 kb between neighbouring anchors."""
    starts = np.linspace(100, bins - 300, len(sizes)).astype(int)
    return [start + np.cumsum(rng.integers(6, 26, size)) for start, size in zip(starts, sizes, strict=True)]


def pairs_of(cliques: list[np.ndarray]) -> np.ndarray:
    return np.array([pair for clique in cliques for pair in combinations(clique, 2)])


def shuffled(rng: np.random.Generator, pairs: np.ndarray) -> np.ndarray:
    """The same left anchors and the same spans, paired at random."""
    return np.column_stack([pairs[:, 0], pairs[:, 0] + rng.permutation(pairs[:, 1] - pairs[:, 0])])


def holds(table: pd.DataFrame, clique: np.ndarray) -> bool:
    """Whether one row of a table of hubs covers all these bins."""
    middles = (clique + 0.5) * RESOLUTION
    for anchors in table.anchors:
        start, end = np.array([anchor.split("-") for anchor in anchors.split(",")], int).T
        if ((start <= middles[:, None]) & (middles[:, None] < end)).any(1).all():
            return True
    return False
