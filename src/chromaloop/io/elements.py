"""The elements that `links` connects to genes: intervals from a BED file, or variants."""

import logging
from collections import Counter
from collections.abc import Callable, Collection
from itertools import chain

import numpy as np
import pandas as pd

from chromaloop.errors import listing
from chromaloop.genome import chromosome_key
from chromaloop.io.tables import find_column, read_chunks, source_of
from chromaloop.io.tracks import SPELLINGS, TrackSource, bed_from_table, refuse_bigwig
from chromaloop.io.variants import POSITION_NAMES, own_name, read_variants, variant_columns

log = logging.getLogger(__name__)

_PLACE = ["chrom", "start", "end", "name"]
_BED_NAMES = {4: "score", 5: "strand"}
_NARROWPEAK_NAMES = _BED_NAMES | {6: "signal", 7: "pvalue", 8: "qvalue", 9: "peak"}
# PLINK's 25 and XY are the pseudoautosomal regions, in the coordinates of X. GWAS-SSF's 25 is the mitochondrion.
_PLINK_CODES = {"23": "X", "24": "Y", "25": "X", "26": "MT", "xy": "X", "par1": "X", "par2": "X"}
_GWAS_SSF_CODES = {"23": "X", "24": "Y", "25": "MT"}


def read_elements(
    source: TrackSource, genome: Collection[str], wanted: Callable[[pd.DataFrame], np.ndarray] | None = None
) -> pd.DataFrame:
    """The distinct elements as `chrom start end name`, zero-based and at least one base long, then their own columns.

    Those columns' names begin with `element_`. `genome` holds the chromosome names of the other inputs, which show
    whether a chromosome 23 stands for X. Elements that are not `wanted` are dropped as they are read, so that millions
    of variants need not fit in memory. `attrs["per_chromosome"]` counts those too.
    """
    refuse_bigwig(source)
    chunks = read_chunks(source, [*SPELLINGS["start"], *POSITION_NAMES])
    first = next(chunks)
    chunks = chain([first], chunks)
    columns, file = variant_columns(first), source_of(first)
    codes = _GWAS_SSF_CODES if find_column(first, "base_pair_location") else _PLINK_CODES
    counts: Counter[str] = Counter()
    kept = []
    for table in read_variants(chunks, columns) if columns else [_intervals(pd.concat(chunks))]:
        on_each = table.chrom.value_counts(sort=False)
        counts.update(dict(zip(on_each.index, on_each.tolist(), strict=True)))
        # What a code stands for is known only at the end of the file.
        coded = [name for name in on_each.index if chromosome_key(name) in codes]
        kept.append(table if wanted is None else table[wanted(table) | table.chrom.isin(coded)])
    elements = pd.concat(kept, ignore_index=True)

    if decoded := _coded_chromosomes(counts, genome, codes):
        log.info("%s: read chromosome %s", file, listing(f"{code} as {name}" for code, name in decoded.items()))
        elements = elements.assign(chrom=elements.chrom.replace(decoded))
        for code, name in decoded.items():
            counts[name] += counts.pop(code)
    # Comparing text is slow, so only the rows that share a start are compared.
    repeated = elements[elements.start.duplicated(keep=False)].duplicated()
    if repeated.any():
        log.info("%s: dropped %s duplicates", file, f"{repeated.sum():,}")
        elements = elements.drop(repeated.index[repeated]).reset_index(drop=True)
    elements.attrs = {"source": file, "per_chromosome": dict(counts)}
    return elements


def _intervals(table: pd.DataFrame) -> pd.DataFrame:
    """The elements of a BED file, or of a table whose header names the columns."""
    intervals = named_by_place(bed_from_table(table)[_PLACE])
    used = [find_column(table, *SPELLINGS[key]) for key in _PLACE]
    own = table.drop(columns=[name for name in used if name] if all(used[:3]) else table.columns[:4])
    own = own.rename(columns=_NARROWPEAK_NAMES if table.shape[1] == 10 else _BED_NAMES)
    # A last row of totals is in the table, but not among the intervals.
    return pd.concat([intervals, own.iloc[: len(intervals)].reset_index(drop=True).rename(columns=own_name)], axis=1)


def named_by_place(intervals: pd.DataFrame) -> pd.DataFrame:
    """The intervals, made at least one base long. Those whose `name` is `.` are named `chrom:start-end`."""
    intervals = intervals.assign(end=np.maximum(intervals.end, intervals.start + 1)).reset_index(drop=True)
    unnamed = intervals[intervals.name == "."]
    places = unnamed.chrom.astype(str) + ":" + unnamed.start.astype(str) + "-" + unnamed.end.astype(str)
    return intervals.assign(name=intervals.name.mask(intervals.name == ".", places))


def _coded_chromosomes(names: Collection[str], genome: Collection[str], codes: dict[str, str]) -> dict[str, str]:
    """The chromosome of `genome` that each code among `names` stands for.

    A species with more than 22 autosomes has a real chromosome 23, so nothing is decoded if either input shows one.
    """
    known = {chromosome_key(name) for name in genome}
    keys = {name: chromosome_key(name) for name in names}
    autosomes = known | (set(keys.values()) - codes.keys())
    if any(key.isdecimal() and 22 < int(key) < 100 for key in autosomes):
        return {}
    return {name: codes[key] for name, key in keys.items() if key in codes and chromosome_key(codes[key]) in known}
