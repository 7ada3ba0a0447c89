"""Loops that the user gives, matched to a map and divided among its chromosomes."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from chromaloop.calling.plan import Plan
from chromaloop.calling.region import GivenLoops
from chromaloop.contacts.scaffolds import POSITIONS
from chromaloop.genome import Region, format_length
from chromaloop.io.coordinates import match_chromosomes
from chromaloop.loops.matching import midpoints, spans
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.maps import ContactMap

log = logging.getLogger(__name__)


def given_by_region(
    loops: pd.DataFrame, chromsizes: Mapping[str, int], plan: Plan
) -> dict[Region, tuple[np.ndarray, GivenLoops]]:
    """For each chromosome or group of scaffolds that has loops: their rows in the table, and the loops themselves."""
    bin_sizes, loops = plan.bin_sizes_for(loops), plan.scaffolds.placed(loops, "chrom1", POSITIONS)
    given = GivenLoops(np.column_stack(midpoints(loops)), bin_sizes)
    indices = {chrom: np.asarray(which) for chrom, which in loops.groupby("chrom1").indices.items()}
    return {
        Region(chrom, 0, size): (indices[chrom], given.where(indices[chrom]))
        for chrom, size in chromsizes.items()
        if chrom in indices
    }


def loops_on(source: LoopSource, contact_map: ContactMap, drop_out_of_bounds: bool) -> pd.DataFrame:
    """The list under the map's chromosome names. Loops on chromosomes that the map lacks keep their rows."""
    loops = match_chromosomes(
        read_loops(source, ranked=False), contact_map.bounds, drop_out_of_bounds=drop_out_of_bounds, keep_others=True
    )
    return loops.reset_index(drop=True)


def explain_missing(loops: pd.DataFrame, missing: np.ndarray, max_distance: int, outcome: str) -> None:
    """Say why some loops have no values."""
    long = missing & (spans(loops) > max_distance)
    if long.any():
        limit = format_length(max_distance)
        log.warning("%s loops span over %s and %s; raise `max_distance`", f"{long.sum():,}", limit, outcome)
    if other := (missing & ~long).sum():
        log.info("%s loops lie on the diagonal or where a map has no coverage, and %s", f"{other:,}", outcome)
