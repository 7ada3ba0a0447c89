"""Maps with their reference loops, as chromosomes to learn from."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.calling.strip import MARGIN
from chromaloop.contacts.band import Band
from chromaloop.contacts.load import load_band
from chromaloop.contacts.resolution import LONGEST_BP, choose_resolution, distance_range
from chromaloop.contacts.scan import offsets_between
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, Region, chromosome_key
from chromaloop.io.coordinates import match_chromosomes
from chromaloop.io.named import as_list
from chromaloop.io.output import StrPath
from chromaloop.io.tracks import read_bed
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.maps import ContactMap, MapSource, as_map
from chromaloop.training.maps.augment import chance_of_lost_ones, lacks_ones
from chromaloop.training.maps.labels import LoopList, loop_lists


@dataclass(frozen=True)
class LabelledMap:
    """A map and the loops known for its cells, to train on.

    Parameters
    ----------
    map : path, URI or cooler.Cooler
    loops : path or DataFrame, or a list of them
        The most trusted list first.
    observed : path, optional
        A BED file of the squares on the diagonal that the map covers; pixels outside them are missing. It defaults to
        `NAME.observed.bed` beside the map, and without either the whole map counts as observed.
    resolution : length, optional

    Examples
    --------
    >>> chromaloop.LabelledMap("simulated.cool", "planted.bedpe").loops
    'planted.bedpe'
    """

    map: MapSource
    loops: LoopSource | Sequence[LoopSource]
    observed: StrPath | None = None
    resolution: Length | None = None


@dataclass(frozen=True)
class Chromosome:
    """`loops`: (n, 2) bins of the first list's loops that the band observes. `lost_ones`: see `chance_of_lost_ones`."""

    source: str
    band: Band
    lists: list[LoopList]
    loops: np.ndarray
    lost_ones: np.ndarray | None = field(default=None, repr=False)


def offsets_at(resolution: int) -> range:
    return offsets_between(*distance_range(resolution, None, None), resolution)


def load_chromosomes(
    maps: Sequence[LabelledMap], hold_out: Collection[str], drop_out_of_bounds: bool = False
) -> tuple[list[Chromosome], list[Chromosome]]:
    """The chromosomes to train on, and those named in `hold_out`. Ones with no observed loop are left out."""
    opened = [(as_map(each.map), [read_loops(source) for source in as_list(each.loops)]) for each in maps]
    known = {name for contact_map, tables in opened for name in [*contact_map.chromsizes, *tables[0].chrom1.unique()]}
    held = {chromosome_key(name) for name in hold_out}
    if unknown := held - set(map(chromosome_key, known)):
        raise ChromaloopError(
            f"there is no chromosome {min(unknown)!r} to hold out; choose from {listing(sorted(known))}"
        )
    chromosomes = [
        chromosome
        for labelled, (contact_map, tables) in zip(maps, opened, strict=True)
        for chromosome in _load(labelled, contact_map, tables, drop_out_of_bounds)
    ]
    training = [each for each in chromosomes if chromosome_key(each.band.chrom) not in held]
    if not training:
        raise ChromaloopError(
            "no loop of 30 kb to 3 Mb lies in the maps outside the held-out chromosomes; check the lists and `hold_out`"
        )
    return training, [each for each in chromosomes if chromosome_key(each.band.chrom) in held]


def digest(chromosomes: Sequence[Chromosome]) -> str:
    """Changes whenever the contacts or the labels do."""
    running = hashlib.sha256()
    for each in chromosomes:
        for array in (each.band.counts, *(part for one in each.lists for part in (one.anchors, one.strength))):
            running.update(np.ascontiguousarray(array).data)
    return running.hexdigest()


def _load(
    labelled: LabelledMap, contact_map: ContactMap, tables: list[pd.DataFrame], drop_out_of_bounds: bool
) -> list[Chromosome]:
    sizes = contact_map.bounds
    resolution = choose_resolution([[contact_map]], labelled.resolution)
    tables = [match_chromosomes(table, sizes, drop_out_of_bounds=drop_out_of_bounds) for table in tables]
    beside = Path(contact_map.path).with_suffix(".observed.bed")
    observed = labelled.observed or (beside if beside.exists() else None)
    squares = read_bed(observed, sizes, drop_out_of_bounds=drop_out_of_bounds) if observed else None
    chromosomes = []
    for chrom in sorted(set(tables[0].chrom1), key=list(sizes).index):
        own_squares = None if squares is None else squares[squares.chrom == chrom]
        if own_squares is not None and own_squares.empty:
            continue
        band = _observed_band(contact_map, chrom, resolution, own_squares)
        lists = loop_lists([table[table.chrom1 == chrom] for table in tables])
        bins = lists[0].centres // resolution
        span = bins[:, 1] - bins[:, 0]
        seen = (band.windows(bins[:, 0], bins[:, 1], 1)[1][:, 0, 0] > 0) & np.isin(span, offsets_at(resolution))
        if seen.any():
            lost = chance_of_lost_ones(band) if lacks_ones(band) else None
            chromosomes.append(Chromosome(Path(contact_map.path).name, band, lists, bins[seen], lost))
    return chromosomes


def _observed_band(contact_map: ContactMap, chrom: str, resolution: int, squares: pd.DataFrame | None) -> Band:
    longest = LONGEST_BP + 2 * MARGIN * resolution
    if squares is None:
        return load_band(contact_map, Region(chrom, 0, contact_map.chromsizes[chrom]), resolution, longest, "fresh")
    starts, ends = -(-squares.start.to_numpy() // resolution), squares.end.to_numpy() // resolution
    bins = np.arange(starts.min(), max(ends.max(), starts.min() + 1))
    reach = np.zeros(len(bins), np.int64)
    for start, end in zip(starts - bins[0], ends - bins[0], strict=True):
        reach[start:end] = np.maximum(reach[start:end], np.arange(end - start, 0, -1))
    region = Region(chrom, int(bins[0]) * resolution, int(bins[-1] + 1) * resolution)
    return load_band(contact_map, region, resolution, min(longest, int(reach.max()) * resolution), "fresh", reach=reach)
