"""Regulatory elements and variants: intervals as BED, or positions as VCF or a table with `chrom` and `pos`."""

from itertools import chain

import numpy as np
import pandas as pd

from chromaloop.io.coordinates import read_intervals
from chromaloop.io.tables import find_column, parse_numbers, read_chunks, row_error, source_of
from chromaloop.io.tracks import SPELLINGS, TrackSource, bed_from_table, refuse_bigwig

_POSITION = ("pos", "position", "bp", "chr_pos", "base_pair_location")
_CHROMOSOME = (*SPELLINGS["chrom"], "chr_id")
_VARIANT_NAME = ("rsid", "id", "snp", "snps", "variant_id", "name")


def read_elements(source: TrackSource) -> pd.DataFrame:
    """`chrom start end name`, zero-based and at least one base long. One without a name is called by its place."""
    refuse_bigwig(source)
    chunks = read_chunks(source, [*SPELLINGS["start"], *_POSITION])
    first = next(chunks)
    chunks = chain([first], chunks)
    chrom, position = find_column(first, *_CHROMOSOME), find_column(first, *_POSITION)
    if len(first) and chrom and position and not find_column(first, *SPELLINGS["start"]):
        table = pd.concat(_variants(chunk, chrom, position) for chunk in chunks)
    else:
        table = bed_from_table(pd.concat(chunks))
    elements = named_by_place(table[["chrom", "start", "end", "name"]]).drop_duplicates(ignore_index=True)
    elements.attrs["source"] = source_of(first)
    return elements


def named_by_place(intervals: pd.DataFrame) -> pd.DataFrame:
    """The intervals, at least one base long, with `chrom:start-end` where the `name` was `.`."""
    intervals = intervals.assign(end=np.maximum(intervals.end, intervals.start + 1)).reset_index(drop=True)
    unnamed = intervals[intervals.name == "."]
    places = unnamed.chrom.astype(str) + ":" + unnamed.start.astype(str) + "-" + unnamed.end.astype(str)
    return intervals.assign(name=intervals.name.mask(intervals.name == ".", places))


def _variants(rows: pd.DataFrame, chrom: str, position: str) -> pd.DataFrame:
    """Positions count from 1. A variant covers its reference allele, or reaches the `END` in its `INFO`."""
    names, first, _ = read_intervals(rows, chrom, position, position)
    if (first == 0).any():
        raise row_error(rows, first == 0, f"{position} is 0; positions count from 1, or else give a BED file")

    def text(*spellings: str) -> pd.Series:
        column = find_column(rows, *spellings)
        return rows[column].astype(object).fillna(".").astype(str) if column else pd.Series(".", rows.index)

    stated_end = parse_numbers(text("info").str.extract(r"(?:^|;)END=(\d{1,12})\b")[0])[0]
    end = np.fmax(first - 1 + text("ref").str.len(), stated_end).astype(np.int64)
    alleles = (":" + text("ref") + ":" + text("alt")).replace(":.:.", "")
    name = text(*_VARIANT_NAME)
    name = name.mask(name == ".", names + ":" + first.astype(str) + alleles)
    return pd.DataFrame({"chrom": names, "start": first - 1, "end": end, "name": name})
