"""The data behind `plot`: a region's contacts in several samples at one depth, their ratios, and virtual 4C."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.ndimage import correlate

from chromaloop.contacts.assay import is_pull_down
from chromaloop.contacts.band import IGNORED_DIAGONALS
from chromaloop.contacts.pileup import ratio
from chromaloop.contacts.region import MAX_BINS, bias_left_in, drawn_contacts, picture_resolution, region_band
from chromaloop.contacts.resolution import choose_resolution
from chromaloop.errors import ChromaloopError
from chromaloop.figures.places import find_region
from chromaloop.figures.samples import Samples, SampleSources, all_maps, as_samples, common_balance
from chromaloop.genome import Length, Locus, Region, parse_length
from chromaloop.io.tracks import TrackSource, read_genes
from chromaloop.parallel import thread_count

log = logging.getLogger(__name__)

PSEUDOCOUNT = 5
"""Contacts added to both sides of a ratio, so that it stays near 1 where contacts are few."""


@dataclass(frozen=True)
class LocusMaps:
    """The result of `read_locus`: a `region`, widened to whole bins of `resolution` bp, in each of several samples.

    - `contacts`: by sample, symmetric (n, n) balanced contacts at the shallowest sample's depth; NaN if unobserved.
    - `expected`: by sample, the (n,) contacts expected at each distance from the diagonal, at that depth.
    - `scaled_by`: what each sample's contacts were multiplied by to reach that depth.
    - `biases`: only for pull-down maps, whose `contacts` are raw: by sample, the (n, n) factors on `expected`.
    """

    region: Region
    resolution: int
    contacts: dict[str, np.ndarray]
    expected: dict[str, np.ndarray]
    scaled_by: dict[str, float]
    biases: dict[str, np.ndarray] = field(default_factory=dict)

    def over_expected(self, sample: str) -> np.ndarray:
        """(n, n) observed over expected."""
        return ratio(self.contacts[sample], self._expected(sample))

    def log2_ratio(self, sample: str, base: str, *, over_expected: bool = False) -> np.ndarray:
        """(n, n) log2 of `sample` over `base`, from the contacts in 3 × 3 pixels plus 5.

        With `over_expected`, a difference in the decay with distance is taken out.
        """
        above, below = self.contacts[sample], self.contacts[base]
        if over_expected:
            above = self.over_expected(sample) * self._expected(base)
        seen = np.isfinite(above) & np.isfinite(below)
        above, below = (correlate(np.where(seen, each, 0), np.ones((3, 3)), mode="constant") for each in (above, below))
        return np.where(seen, np.log2((above + PSEUDOCOUNT) / (below + PSEUDOCOUNT)), np.nan)

    def virtual_4c(self, position: Length) -> pd.DataFrame:
        """The contacts of the three bins around `position` with the region: the mean of 3 × 3 pixels for each bin.

        The columns are `chrom start end viewpoint`, which marks those three bins, and one for each sample.
        """
        bins, at = np.arange(len(self._starts)), (parse_length(position) - self.region.start) // self.resolution
        if not 0 <= at < len(bins):
            raise ChromaloopError(f"the viewpoint lies outside {self.region}; choose a region that holds it")
        rows = bins[max(at - 1, 0) : at + 2]
        slices = {name: matrix[rows] for name, matrix in self.contacts.items()}
        seen = np.isfinite(list(slices.values())).all(0) & (np.abs(bins - rows[:, None]) >= IGNORED_DIAGONALS)
        if not seen.any():
            raise ChromaloopError(
                f"no contact of {parse_length(position):,} with {self.region} is observed in every map; "
                "choose another `viewpoint` or a longer region"
            )
        if taken := {"chrom", "start", "end", "viewpoint"} & self.contacts.keys():
            raise ChromaloopError(f"{taken.pop()!r} is a column of the virtual 4C; give that sample another name")
        table = pd.DataFrame({"chrom": self.region.chrom, "start": self._starts, "end": self._starts + self.resolution})
        pixels = np.convolve(seen.sum(0), np.ones(3), "same") * seen.any(0) * ~np.isin(bins, rows)
        profiles = {
            name: ratio(np.convolve(np.where(seen, values, 0).sum(0), np.ones(3), "same"), pixels)
            for name, values in slices.items()
        }
        return pd.concat([table.assign(viewpoint=np.isin(bins, rows)), pd.DataFrame(profiles)], axis=1)

    @property
    def _starts(self) -> np.ndarray:
        return np.arange(self.region.start, self.region.end, self.resolution)

    def _expected(self, sample: str) -> np.ndarray:
        bins = np.arange(len(self._starts))
        return self.expected[sample][np.abs(bins - bins[:, None])] * self.biases.get(sample, 1)


def read_locus(
    maps: SampleSources,
    region: Locus,
    *,
    genes: TrackSource | None = None,
    resolution: Length | None = None,
    balance: str = "auto",
    threads: int | None = None,
) -> LocusMaps:
    """Read one region from several maps, at one depth: the numbers that `plot` draws.

    Parameters
    ----------
    maps
        A map, a list of them, or a dict of names to a map or to a list of replicates, which are pooled.
    region, genes
        A region such as "chr8:127M-130M", or the name of one of the `genes`.
    resolution, balance, threads
        As the options of `chromaloop plot`.

    Returns
    -------
    LocusMaps
        With `contacts`, `over_expected()`, `log2_ratio()` and `virtual_4c()`.

    Examples
    --------
    >>> locus = chromaloop.read_locus({"WT": "simulated.cool"}, "simulated:2M-3M", resolution="10kb")
    >>> locus.contacts["WT"].shape, locus.virtual_4c("2.5M").columns.tolist()
    ((100, 100), ['chrom', 'start', 'end', 'viewpoint', 'WT'])
    """
    samples = as_samples(maps)
    table = None if genes is None else read_genes(genes, all_maps(samples)[0].bounds)
    return read_frame(samples, *find_frame(samples, region, table, resolution), balance, threads)


def find_frame(
    samples: Samples,
    region: Locus,
    genes: pd.DataFrame | None,
    resolution: Length | None,
    links: Sequence[pd.DataFrame] = (),
) -> tuple[Region, int]:
    """The region to draw and its bin size. A gene's region is widened to hold its `links`."""
    maps = all_maps(samples)
    size = choose_resolution(list(samples.values()), resolution, allow_coarse=True)
    where = find_region(region, maps[0].chromsizes, genes, size, links)
    return where, size if resolution else picture_resolution(maps, where, size)


def whole_bins(region: Region, size: int) -> Region:
    return Region(region.chrom, region.start // size * size, -(-region.end // size) * size)


def read_frame(
    samples: Samples, region: Region, size: int, balance: str, threads: int | None, margin: int = 0
) -> LocusMaps:
    """Read a region and up to `margin` bp on each side, in bins of `size` bp. The margins do not sway the depths."""
    chrom, start, end = whole_bins(region, size)
    margin = min(-(-margin // size), max(MAX_BINS - (end - start) // size, 0) // 2) * size
    length = all_maps(samples)[0].chromsizes[chrom]
    wide = Region(chrom, max(region.start - margin, 0), min(region.end + margin, length))
    if pull_down := balance.lower() == "auto" and is_pull_down(all_maps(samples)):
        log.info("a pull-down map, such as HiChIP, is drawn with raw contacts; `balance='fresh'` balances it")
    balance = "fresh" if pull_down else common_balance(samples, size, balance)
    contacts, expected, biases, inner = {}, {}, {}, {}
    for name, replicates in samples.items():
        band, first, last = region_band(replicates, wide, size, balance, thread_count(threads), pull_down)
        contacts[name] = drawn_contacts(band, first, last)
        if (bias := bias_left_in(band, first, last)) is not None:
            biases[name] = bias
        expected[name] = np.pad(band.decay, (0, last - first))[: last - first]
        bins = slice(start // size - first, end // size - first)
        inner[name] = contacts[name][bins, bins]
        if not (inner[name] > 0).any():
            raise ChromaloopError(f"{replicates[0].path} has no contacts in {region}; choose another region")
    scales = _depth_scales(inner, region)
    return LocusMaps(
        whole_bins(wide, size),
        size,
        {name: contacts[name] * scale for name, scale in scales.items()},
        {name: expected[name] * scale for name, scale in scales.items()},
        scales,
        biases,
    )


def _depth_scales(contacts: dict[str, np.ndarray], region: Region) -> dict[str, float]:
    """The factor that scales each sample to the total of the shallowest, over the pixels that all samples observe."""
    if len(contacts) == 1:
        return dict.fromkeys(contacts, 1.0)
    shared = np.triu(np.logical_and.reduce([np.isfinite(each) for each in contacts.values()]), IGNORED_DIAGONALS)
    totals = {name: float(matrix[shared].sum(dtype=float)) for name, matrix in contacts.items()}
    if not (least := min(totals.values())):
        raise ChromaloopError(f"the maps share too little of {region} to match their depths; choose a longer region")
    scales = {name: least / total for name, total in totals.items()}
    log.info(
        "depths matched to draw %s: %s", region, ", ".join(f"{name} × {scale:.3g}" for name, scale in scales.items())
    )
    return scales
