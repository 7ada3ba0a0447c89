"""Gene tables from Ensembl's BioMart, under the column names of its web page or of the R package biomaRt."""

import pandas as pd

from chromaloop.io.tables import find_column, numbers

CHROMOSOME_NAMES = ("Chromosome/scaffold name", "chromosome_name")
_TSS = ("Transcription start site (TSS)", "transcription_start_site")
_TRANSCRIPT = (("Transcript start (bp)", "transcript_start"), ("Transcript end (bp)", "transcript_end"))
_GENE = (("Gene start (bp)", "start_position"), ("Gene end (bp)", "end_position"))
_NAME = ("Gene name", "external_gene_name", "HGNC symbol", "MGI symbol")
_ID = ("Gene stable ID", "ensembl_gene_id", "Gene stable ID version", "ensembl_gene_id_version")


def biomart_as_bed(table: pd.DataFrame, with_transcripts: bool) -> pd.DataFrame | None:
    """The zero-based `chrom start end name strand gene_id` of a BioMart table, or None for any other table."""
    extents = [_TRANSCRIPT, (_TSS, _TSS), _GENE] if with_transcripts else [_GENE, _TRANSCRIPT, (_TSS, _TSS)]
    chrom = find_column(table, *CHROMOSOME_NAMES)
    for start_names, end_names in extents:
        if chrom and (start := find_column(table, *start_names)) and (end := find_column(table, *end_names)):
            name, gene_id = _text(table, _NAME), _text(table, _ID)
            bed = table[[chrom]].set_axis(["chrom"], axis=1)
            return bed.assign(
                start=numbers(table, start, whole=True) - 1,
                end=table[end],
                name=name.mask(name == ".", gene_id),
                strand=_text(table, ("strand",)),
                gene_id=gene_id.mask(gene_id == ".", name),
            )
    return None


def _text(table: pd.DataFrame, names: tuple[str, ...]) -> pd.Series:
    """The column of one of these names, with `.` for an empty cell or an absent column."""
    column = find_column(table, *names)
    return (
        table[column].astype("string").fillna(".").replace(["", "NA"], ".") if column else pd.Series(".", table.index)
    )
