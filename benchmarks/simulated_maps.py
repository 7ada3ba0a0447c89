"""Simulated maps of any size up to a whole genome, for timing only: they say nothing about accuracy.

Contacts are drawn one by one, a few hundred rows at a time, so the time follows their number and memory stays flat.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cooler
import h5py
import numpy as np
import pandas as pd
from zlib_ng import zlib_ng

HUMAN_MB = [249, 242, 198, 190, 182, 171, 159, 145, 138, 134, 135, 133, 114, 107, 102, 90, 83, 80, 59, 64, 47, 51, 156]
DOMAIN_BP = (75_000, 550_000)
LOOP_RADIUS_BP = 5_000
LOOP_FOLD = 4
ROWS_AT_ONCE = 500
"""Every coarser bin size must be a multiple of the finest that divides this."""


@dataclass(frozen=True)
class Simulation:
    """Chromosomes tiled with domains, each with a loop at its corner, and contacts that fall as 1 / distance.

    `depth` is the mean count of a pixel 100 kb from the diagonal, outside domains; inside it is doubled. The decay goes
    on to `reach` bp, or else to the chromosome's end. `trans` is the number of contacts between chromosomes.
    Simulations of the same `megabases` share their domains, and `lost` is the share of the loops that this one lacks.
    """

    megabases: Sequence[int]
    depth: float
    resolution: int = 5_000
    reach: int | None = None
    trans: float = 0
    lost: float = 0
    seed: int = 0

    @property
    def sizes(self) -> pd.Series:
        return pd.Series({f"chr{number}": mb * 1_000_000 for number, mb in enumerate(self.megabases, 1)})

    def borders(self, chrom: str) -> np.ndarray:
        """Domain borders in bp."""
        size, rng = self.sizes[chrom], np.random.default_rng(self.sizes.index.get_loc(chrom))
        borders = np.cumsum(rng.integers(*DOMAIN_BP, size // DOMAIN_BP[0]))
        return borders[borders < size]

    def loops(self) -> pd.DataFrame:
        """The planted loops as BEDPE, one bin to an anchor."""
        parts = []
        for chrom in self.sizes.index:
            starts = self.borders(chrom) // self.resolution * self.resolution
            for_side = {"1": starts[:-1], "2": starts[1:]}
            sides = [
                pd.DataFrame({"chrom": chrom, "start": start, "end": start + self.resolution}).add_suffix(side)
                for side, start in for_side.items()
            ]
            parts.append(pd.concat(sides, axis=1))
        loops = pd.concat(parts, ignore_index=True)
        return loops[np.random.default_rng(0).random(len(loops)) >= self.lost]

    def write(self, path: Path, coarser: Sequence[int] = ()) -> None:
        """A `.cool`, or with `coarser` bin sizes an `.mcool`. Its `weight` undoes the biases that were drawn."""
        rng = np.random.default_rng(self.seed)
        bins = self.sizes.sum() // self.resolution
        bias = rng.beta(6, 2, bins) * (rng.random(bins) > 0.01)
        groups = {size: f"/resolutions/{size}" if coarser else "/" for size in (self.resolution, *coarser)}
        for size, group in groups.items():
            summed = bias.reshape(-1, size // self.resolution).sum(1)
            table = cooler.binnify(self.sizes, size).assign(weight=1 / np.where(summed > 0, summed, np.nan) / 30)
            # One pixel, which is overwritten, so that cooler itself chooses the chunks and the filters.
            first = pd.DataFrame({"bin1_id": [0], "bin2_id": [0], "count": [1]})
            cooler.create_cooler(f"{path}::{group}", table, first, mode="w" if size == self.resolution else "a")
        with h5py.File(path, "r+") as file:
            if coarser:
                file.attrs.update({"format": "HDF5::MCOOL", "format-version": 2})
            writers = {size // self.resolution: _PixelWriter(file[group]) for size, group in groups.items()}
            for rows, columns in self._contacts(bias, rng):
                for factor, writer in writers.items():
                    writer.add(rows // factor, columns // factor)
            for writer in writers.values():
                writer.finish()

    def _contacts(self, bias: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Both bins of every contact, `ROWS_AT_ONCE` rows at a time. A bin keeps the share `bias` of its contacts."""
        lengths = (self.sizes // self.resolution).to_numpy()
        starts = dict(zip(self.sizes.index, np.cumsum(lengths) - lengths, strict=True))
        chrom_end = np.repeat(np.cumsum(lengths), lengths)
        borders = np.concatenate([start + self.borders(chrom) // self.resolution for chrom, start in starts.items()])
        ends = np.union1d(borders, chrom_end)
        domain_end = ends[np.searchsorted(ends, np.arange(len(bias)), "right")]
        decay_end = np.minimum(chrom_end, np.arange(len(bias)) + (self.reach or self.sizes.max()) // self.resolution)
        scale = self.depth * 100_000 / self.resolution / bias.mean() ** 2
        trans_rate = self.trans / max((len(bias) - chrom_end).sum(), 1) / bias.mean() ** 2

        loops, radius = self.loops(), LOOP_RADIUS_BP / self.resolution
        corners = [loops.chrom1.map(starts) + loops[side] // self.resolution for side in ("start1", "start2")]
        corners = np.stack(corners)
        extra = rng.poisson((LOOP_FOLD - 1) * 1.5 * scale / (corners[1] - corners[0]) * 2 * math.pi * radius**2)
        dots = np.rint(rng.normal(np.repeat(corners, extra, axis=1), radius)).astype(int).clip(0, len(bias) - 1)
        dots = dots[:, (rng.random(dots.shape[1]) < bias[dots[0]]) & (dots[0] <= dots[1])]
        dots = dots[:, np.argsort(dots[0])]

        for start in range(0, len(bias), ROWS_AT_ONCE):
            own = np.arange(start, min(start + ROWS_AT_ONCE, len(bias)))
            parts = [dots[:, slice(*np.searchsorted(dots[0], [start, start + ROWS_AT_ONCE]))]]
            for end in (decay_end, domain_end):
                logs = np.log(end[own] - own + 1)
                counts = rng.poisson(scale * bias[own] * logs)
                rows = np.repeat(own, counts)
                parts.append((rows, rows + np.exp(rng.random(len(rows)) * np.repeat(logs, counts)).astype(int) - 1))
            rows = np.repeat(own, rng.poisson(trans_rate * bias[own] * (len(bias) - chrom_end[own])))
            parts.append((rows, rng.integers(chrom_end[rows], len(bias))))
            rows, columns = (np.concatenate(side) for side in zip(*parts, strict=True))
            kept = rng.random(len(rows)) < bias[columns]
            yield rows[kept], columns[kept]


class _PixelWriter:
    """Fills a cooler's pixel table with chunks that are shuffled and compressed here, which is faster than in HDF5."""

    def __init__(self, group: h5py.Group) -> None:
        self.group = group
        self.columns = [group["pixels"][name] for name in ("bin1_id", "bin2_id", "count")]
        self.waiting = [np.empty(0, column.dtype) for column in self.columns]
        self.per_row = np.zeros(group.attrs["nbins"], int)
        self.pixels = self.contacts = 0

    def add(self, rows: np.ndarray, columns: np.ndarray) -> None:
        keys, counts = np.unique(rows << 32 | columns, return_counts=True)
        self.per_row += np.bincount(keys >> 32, minlength=len(self.per_row))
        self.pixels, self.contacts = self.pixels + len(keys), self.contacts + len(rows)
        for k, (column, new) in enumerate(zip(self.columns, (keys >> 32, keys & 0xFFFFFFFF, counts), strict=True)):
            values, size = np.concatenate([self.waiting[k], new.astype(column.dtype)]), column.chunks[0]
            column.resize((self.pixels,))
            whole = len(values) // size * size
            for at in range(0, whole, size):
                shuffled = values[at : at + size].view(np.uint8).reshape(size, -1).T.tobytes()
                packed = zlib_ng.compress(shuffled, column.compression_opts)
                column.id.write_direct_chunk((self.pixels - len(values) + at,), packed)
            self.waiting[k] = values[whole:]

    def finish(self) -> None:
        for column, values in zip(self.columns, self.waiting, strict=True):
            column[self.pixels - len(values) :] = values
        self.group["indexes/bin1_offset"][:] = np.r_[0, np.cumsum(self.per_row)]
        self.group.attrs.update({"nnz": self.pixels, "sum": self.contacts})


GENOME = Simulation(HUMAN_MB, depth=2.5, trans=125e6)
