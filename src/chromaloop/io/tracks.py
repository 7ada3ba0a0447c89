"""Peaks, motifs, states, genes and signal: BED and its kin, GTF, GFF3 and bigWig."""

import logging
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.bigwig import BigWig, is_bigwig, open_bigwig
from chromaloop.io.coordinates import Chromosomes, match_chromosomes, read_intervals, sizes_or_names
from chromaloop.io.output import StrPath
from chromaloop.io.tables import find_column, parse_numbers, read_chunks, read_table, row_error, source_of

log = logging.getLogger(__name__)

Track = pd.DataFrame | BigWig
TrackSource = StrPath | pd.DataFrame

_SPELLINGS = {
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "seqname"),
    "start": ("start", "chromStart", "txStart"),
    "end": ("end", "chromEnd", "stop", "txEnd"),
    "name": ("name", "state", "gene_name", "symbol", "gene"),
    "score": ("score",),
    "strand": ("strand",),
    "signal": ("signal", "signalValue", "fc"),
    "peak": ("peak", "relSummit"),
}
_TOTALS = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_NARROWPEAK = {"name": 3, "score": 4, "strand": 5, "signal": 6, "peak": 9}


def read_track(
    source: TrackSource | BigWig,
    chromosomes: Chromosomes | None = None,
    other: str = "the map",
    *,
    drop_out_of_bounds: bool = False,
) -> Track:
    """Read peaks or a signal, whichever the file holds.

    Parameters
    ----------
    source : path or DataFrame
        A bigWig, or what `read_bed` takes.
    chromosomes, other, drop_out_of_bounds
        As in `read_loops`.

    Returns
    -------
    DataFrame or BigWig
        The table of `read_bed`, or a bigWig that `anchor_profile` takes.

    Examples
    --------
    >>> peaks = chromaloop.read_track("peaks.bed")
    """
    if isinstance(source, BigWig):
        source = source.path
    if isinstance(source, pd.DataFrame) or not is_bigwig(source):
        return read_bed(source, chromosomes, other, drop_out_of_bounds=drop_out_of_bounds)
    return open_bigwig(source, None if chromosomes is None else sizes_or_names(chromosomes), other, drop_out_of_bounds)


def read_bed(
    source: TrackSource,
    chromosomes: Chromosomes | None = None,
    other: str = "the map",
    *,
    drop_out_of_bounds: bool = False,
) -> pd.DataFrame:
    """Read intervals, such as peaks, motifs or chromatin states.

    Parameters
    ----------
    source : path or DataFrame
        BED, narrowPeak or broadPeak.
    chromosomes, other, drop_out_of_bounds
        As in `read_loops`.

    Returns
    -------
    DataFrame
        `chrom start end name score strand signal summit`, with `.` or NaN for what the file lacks. The summit is a
        position in bp: narrowPeak's, or else the middle.

    Examples
    --------
    >>> sorted(set(chromaloop.read_bed("motifs.bed").strand))
    ['+', '-']
    """
    if not isinstance(source, pd.DataFrame) and is_bigwig(source):
        raise ChromaloopError(f"{source} is a bigWig; intervals are needed here, as BED, narrowPeak or broadPeak")
    table = read_table(source, _SPELLINGS["start"])
    bed = _bed(table)
    if _is_bedgraph(table, bed):
        raise ChromaloopError(
            f"{source_of(table)} has values in column 4, like a bedGraph; convert a signal with bedGraphToBigWig, "
            "or for peaks keep the first three columns"
        )
    return match_chromosomes(bed, chromosomes, other, drop_out_of_bounds=drop_out_of_bounds).reset_index(drop=True)


def read_genes(
    source: TrackSource,
    chromosomes: Chromosomes | None = None,
    other: str = "the map",
    *,
    drop_out_of_bounds: bool = False,
) -> pd.DataFrame:
    """Read genes and their transcription start sites.

    Parameters
    ----------
    source : path or DataFrame
        GTF, GFF3, or BED with names.
    chromosomes, other, drop_out_of_bounds
        As in `read_loops`.

    Returns
    -------
    DataFrame
        `chrom start end name strand tss`, zero-based; `tss` is the gene's first base.

    Examples
    --------
    >>> chromaloop.read_genes("genes.bed").columns.tolist()
    ['chrom', 'start', 'end', 'name', 'strand', 'tss']
    """
    chunks = read_chunks(source, _SPELLINGS["start"])
    first = next(chunks)
    chunks = chain([first], chunks)
    is_gtf = first.shape[1] == 9 and parse_numbers(first.iloc[:20, 2])[1].all()
    genes = _gtf_genes(chunks) if is_gtf and len(first) else _bed(pd.concat(chunks))
    if (genes.name == ".").all():
        raise ChromaloopError(f"{source_of(first)} names no genes; give a GTF, or a BED with names in column 4")
    genes = genes[["chrom", "start", "end", "name", "strand"]]
    genes = genes.assign(tss=genes.start.where(genes.strand != "-", genes.end - 1))
    genes.attrs["source"] = source_of(first)
    return match_chromosomes(genes, chromosomes, other, drop_out_of_bounds=drop_out_of_bounds).reset_index(drop=True)


def _bed(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise ChromaloopError(f"{source_of(table)} holds no intervals; check that it is the right file")
    if table.shape[1] < 3:
        raise row_error(table, np.ones(1), f"an interval needs three columns (chrom start end), not {table.shape[1]}")
    if _is_bedpe(table):
        raise ChromaloopError(f"{source_of(table)} holds loops, not single intervals; give a BED file here")
    columns: dict[str, Any] = {key: name for key in _SPELLINGS if (name := find_column(table, *_SPELLINGS[key]))}
    if not {"chrom", "start", "end"} <= columns.keys():
        places = {"chrom": 0, "start": 1, "end": 2} | _NARROWPEAK
        columns = {key: table.columns[place] for key, place in places.items() if place < table.shape[1]}
        if not _has_summits(table):
            columns.pop("peak", None)
            if table.shape[1] not in (9, 10):
                columns.pop("signal", None)
    if len(table) > 1 and _TOTALS.fullmatch(str(table[columns["chrom"]].iloc[-1])):
        log.info("%s: left out the last row, which holds totals", source_of(table))
        table = table.iloc[:-1]
    chrom, start, end = read_intervals(table, columns["chrom"], columns["start"], columns["end"])
    bed = pd.DataFrame({"chrom": chrom, "start": start, "end": end})
    for key in ("name", "score", "strand", "signal", "peak"):
        if key in ("name", "strand"):
            bed[key] = table[columns[key]].astype(object).fillna(".").astype(str) if key in columns else "."
        else:
            bed[key] = parse_numbers(table[columns[key]])[0] if key in columns else np.nan
    bed["strand"] = bed.strand.where(bed.strand.isin(["+", "-"]), ".")
    offset = bed.pop("peak")
    if "summit" in table and "peak" not in columns:
        offset = parse_numbers(table["summit"])[0] - start
    bed["summit"] = start + offset.where((offset >= 0) & (offset < end - start), (end - start) // 2).astype(np.int64)
    bed.attrs["source"] = source_of(table)
    return bed


def _gtf_genes(chunks: Iterator[pd.DataFrame]) -> pd.DataFrame:
    """The `gene` rows; in files without them, such as UCSC's, the extent of each transcript."""
    genes, parts = [], []
    for chunk in chunks:
        chunk = chunk.set_axis(range(9), axis=1)
        is_gene = chunk[2].str.lower().str.endswith("gene", na=False)
        if is_gene.any():
            genes.append(_gtf_rows(chunk[is_gene]))
        elif not genes:
            rows = chunk[chunk[2].isin(["transcript", "mRNA", "exon"])]
            parts.append(_gtf_rows(rows).assign(transcript=_attribute(rows[8], "transcript_id").fillna("")))
    if genes:
        return pd.concat(genes)
    transcripts = (
        pd.concat(parts).reset_index(names="line").groupby(["chrom", "name", "strand", "transcript"], sort=False)
    )
    return transcripts.agg({"line": "first", "start": "min", "end": "max"}).reset_index().set_index("line")


def _gtf_rows(rows: pd.DataFrame) -> pd.DataFrame:
    chrom, start, end = read_intervals(rows, 0, 3, 4)
    name = _attribute(rows[8], "gene_name")
    for key in ("Name", "gene", "gene_id", "ID"):
        if name.hasnans:
            name = name.fillna(_attribute(rows[8], key))
    chrom, start = chrom.map(unquote), (start - 1).clip(lower=0)
    return pd.DataFrame({"chrom": chrom, "start": start, "end": end, "name": name.fillna("."), "strand": rows[6]})


def _attribute(attributes: pd.Series, key: str) -> pd.Series:
    """GTF's `key "value"`, or GFF3's `key=value`, in which `%3A` stands for a colon."""
    found = attributes.str.extract(rf'(?:^|;)\s*{key}([ =])"?([^";]+)')
    return found[1].mask(found[0] == "=", found[1].map(unquote, na_action="ignore"))


def _has_summits(table: pd.DataFrame) -> bool:
    """Whether the first ten columns are narrowPeak's. IDR and `bedtools intersect` add more after them."""
    if table.shape[1] <= 10:
        return table.shape[1] == 10
    head = table.head(1000)
    tenth = parse_numbers(head.iloc[:, 9])[0]
    # BED12 and gappedPeak count their blocks there, and list the blocks' sizes next.
    blocks = head.iloc[:, 10].astype(str).str.rstrip(",").str.count(",") + 1
    return bool((tenth == np.rint(tenth)).all() and (tenth != blocks).any())


def _is_bedpe(table: pd.DataFrame) -> bool:
    """The chromosome again in column 4, and a number where BED has its strand."""
    head = table.head(1000)
    if head.shape[1] < 6 or not np.isfinite(parse_numbers(head.iloc[:, 5])[0]).all():
        return False
    return bool(2 * (head.iloc[:, 0].astype(str) == head.iloc[:, 3].astype(str)).sum() > len(head))


def _is_bedgraph(table: pd.DataFrame, bed: pd.DataFrame) -> bool:
    """Four columns, the last of them numbers that are not the intervals' serial numbers."""
    if table.shape[1] != 4 or table.columns[3] == find_column(table, *_SPELLINGS["name"], "summit", "peak"):
        return False
    values, words = parse_numbers(table.iloc[:1000, 3])
    if words.any() or np.isnan(values).all():
        return False
    if {".bedgraph", ".bdg", ".bg"} & set(Path(source_of(table).lower()).suffixes):
        return True
    adjoining = (bed.start.to_numpy()[1:] == bed.end.to_numpy()[:-1]).any()
    if table.columns[3] == find_column(table, "score"):
        return bool(adjoining)
    distinct = (values == np.rint(values)).all() and len(np.unique(values)) == len(values)
    # A few values can all differ by chance, but then they seldom count up in ones.
    return not (distinct and (len(values) >= 100 or np.ptp(values) == len(values) - 1))
