"""Reading peaks, motifs, states, genes and signal from BED-like, GTF, GFF3 and bigWig files."""

import logging
import re
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.bigwig import BigWig, is_bigwig, open_bigwig
from chromaloop.io.biomart import CHROMOSOME_NAMES, biomart_as_bed
from chromaloop.io.coordinates import Chromosomes, match_chromosomes, read_intervals, sizes_or_names
from chromaloop.io.gtf import gtf_genes, is_gtf
from chromaloop.io.output import StrPath
from chromaloop.io.tables import find_column, parse_numbers, read_chunks, read_table, row_error, source_of

log = logging.getLogger(__name__)

Track = pd.DataFrame | BigWig
TrackSource = StrPath | pd.DataFrame

SPELLINGS = {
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
    refuse_bigwig(source)
    bed = bed_from_table(read_table(source, SPELLINGS["start"]))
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
        GTF, GFF3, a BioMart table, or BED with names.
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
    genes = _genes(source, with_transcripts=False).drop(columns="gene_id")
    return match_chromosomes(genes, chromosomes, other, drop_out_of_bounds=drop_out_of_bounds).reset_index(drop=True)


def read_promoters(source: TrackSource) -> pd.DataFrame:
    """Like `read_genes`, but with a row for each distinct start of a gene's transcripts, and with a `gene_id`.

    BED has no identifiers, so its rows belong to one gene if they have the same name.
    """
    genes = _genes(source, with_transcripts=True)
    known = genes.strand.isin(["+", "-"]) | (genes.end - genes.start <= 1)
    if not known.any():
        raise ChromaloopError(
            f"{source_of(genes)} has no strands, so the genes' starts are unknown; give a GTF, or + or - in column 6"
        )
    usable = known & (genes.name != ".")
    if not usable.all():
        log.warning("%s: left out %s genes without a name or a strand", source_of(genes), f"{(~usable).sum():,}")
    return genes[usable].drop_duplicates(["chrom", "gene_id", "tss"], ignore_index=True)


def refuse_bigwig(source: TrackSource) -> None:
    if not isinstance(source, pd.DataFrame) and is_bigwig(source):
        raise ChromaloopError(f"{source} is a bigWig; intervals are needed here, as BED, narrowPeak or broadPeak")


def bed_from_table(table: pd.DataFrame) -> pd.DataFrame:
    """Convert a table from `read_table` to the columns of `read_bed`. A bedGraph is refused."""
    bed = _bed(table)
    if _is_bedgraph(table, bed):
        raise ChromaloopError(
            f"{source_of(table)} has values in column 4, like a bedGraph; convert a signal with bedGraphToBigWig, "
            "or for peaks keep the first three columns"
        )
    return bed


def _genes(source: TrackSource, with_transcripts: bool) -> pd.DataFrame:
    chunks = read_chunks(source, [*SPELLINGS["start"], *CHROMOSOME_NAMES])
    first = next(chunks)
    chunks = chain([first], chunks)
    if is_gtf(first) and not find_column(first, *CHROMOSOME_NAMES):
        genes = gtf_genes(chunks, with_transcripts)
    elif (biomart := biomart_as_bed(table := pd.concat(chunks), with_transcripts)) is not None:
        genes = _bed(biomart).assign(gene_id=biomart.gene_id.astype(str)).drop_duplicates()
    else:
        genes = _bed(table)
    if (genes.name == ".").all():
        raise ChromaloopError(f"{source_of(first)} names no genes; give a GTF, or a BED with names in column 4")
    genes = genes[["chrom", "start", "end", "name", "strand"]].assign(
        tss=genes.start.where(genes.strand != "-", genes.end - 1), gene_id=genes.get("gene_id", genes.name)
    )
    genes.attrs["source"] = source_of(first)
    return genes


def _bed(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise ChromaloopError(f"{source_of(table)} holds no intervals; check that it is the right file")
    if table.shape[1] < 3:
        raise row_error(table, np.ones(1), f"an interval needs three columns (chrom start end), not {table.shape[1]}")
    if _is_bedpe(table):
        raise ChromaloopError(f"{source_of(table)} holds loops, not single intervals; give a BED file here")
    columns: dict[str, Any] = {key: name for key in SPELLINGS if (name := find_column(table, *SPELLINGS[key]))}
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
    bed["strand"] = _strands(bed.strand)
    offset = bed.pop("peak")
    if "summit" in table and "peak" not in columns:
        offset = parse_numbers(table["summit"])[0] - start
    bed["summit"] = start + offset.where((offset >= 0) & (offset < end - start), (end - start) // 2).astype(np.int64)
    bed.attrs["source"] = source_of(table)
    return bed


def _strands(cells: pd.Series) -> pd.Series:
    """Each cell as `+`, `-` or `.`. Ensembl's 1 and -1 are strands only if the column holds no other numbers."""
    spellings = pd.Series(cells.unique())
    values = parse_numbers(spellings)[0]
    strands = {"+": "+", "-": "-", "−": "-", "–": "-"}
    if np.isin(values[~np.isnan(values)], [-1, 0, 1]).all():
        strands |= dict.fromkeys(spellings[values == 1], "+") | dict.fromkeys(spellings[values == -1], "-")
    return cells.map({spelling: strands.get(spelling, ".") for spelling in spellings})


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
    """Whether column 4 repeats the chromosome, and column 6 holds numbers where BED has its strand."""
    head = table.head(1000)
    if head.shape[1] < 6 or not np.isfinite(parse_numbers(head.iloc[:, 5])[0]).all():
        return False
    return bool(2 * (head.iloc[:, 0].astype(str) == head.iloc[:, 3].astype(str)).sum() > len(head))


def _is_bedgraph(table: pd.DataFrame, bed: pd.DataFrame) -> bool:
    """Whether there are four columns, and the last holds numbers other than the intervals' serial numbers."""
    if table.shape[1] != 4 or table.columns[3] == find_column(table, *SPELLINGS["name"], "summit", "peak"):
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
    # In a short file, a signal's values can all differ by chance, so serial numbers must also be consecutive.
    return not (distinct and (len(values) >= 100 or np.ptp(values) == len(values) - 1))
