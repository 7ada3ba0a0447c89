"""Genes and transcripts from the rows of a GTF or GFF3 file."""

from collections.abc import Iterable
from urllib.parse import unquote

import pandas as pd

from chromaloop.io.coordinates import read_intervals
from chromaloop.io.tables import parse_numbers


def is_gtf(table: pd.DataFrame) -> bool:
    """Nine columns, with a word where BED has its end."""
    return len(table) > 0 and table.shape[1] == 9 and bool(parse_numbers(table.iloc[:20, 2])[1].all())


def gtf_genes(chunks: Iterable[pd.DataFrame], with_transcripts: bool) -> pd.DataFrame:
    """`chrom start end name strand gene_id` of the `gene` rows, and on request of their transcripts under their name.

    A file without `gene` rows, such as UCSC's, gives the extent of each transcript.
    """
    genes, transcripts, parts = [], [], []
    for chunk in chunks:
        chunk = chunk.set_axis(range(9), axis=1)
        is_gene = chunk[2].str.lower().str.endswith("gene", na=False)
        if is_gene.any():
            genes.append(_features(chunk[is_gene], "ID", "gene_id"))
        elif not genes:
            rows = chunk[chunk[2].isin(["transcript", "mRNA", "exon"])]
            parts.append(_features(rows, "gene_id").assign(transcript=_attribute(rows[8], "transcript_id").fillna("")))
        if with_transcripts:
            rows = chunk[chunk[2].str.endswith(("transcript", "RNA"), na=False)]
            transcripts.append(_features(rows, "Parent", "gene_id"))
    if not genes:
        keys = ["chrom", "name", "gene_id", "strand", "transcript"]
        extents = pd.concat(parts).reset_index(names="line").groupby(keys, sort=False)
        return extents.agg({"line": "first", "start": "min", "end": "max"}).reset_index().set_index("line")
    table = pd.concat(genes)
    # In GFF3 a transcript has a name of its own, and knows its gene only by the identifier.
    names = dict(zip(table.gene_id, table.name, strict=True))
    return pd.concat([table, *(each.assign(name=each.gene_id.map(names)) for each in transcripts)]).dropna(
        subset="name"
    )


def _features(rows: pd.DataFrame, *id_keys: str) -> pd.DataFrame:
    chrom, start, end = read_intervals(rows, 0, 3, 4)
    name = _attribute(rows[8], "gene_name", "Name", "gene", "gene_id", "ID").fillna(".")
    table = pd.DataFrame({"chrom": chrom.map(unquote), "start": (start - 1).clip(lower=0), "end": end, "name": name})
    return table.assign(strand=rows[6], gene_id=_attribute(rows[8], *id_keys).fillna(name))


def _attribute(attributes: pd.Series, key: str, *others: str) -> pd.Series:
    """The first of the keys that each row has: GTF's `key "value"`, or GFF3's `key=value` with `%3A` for a colon."""
    found = attributes.str.extract(rf'(?:^|;)\s*{key}([ =])"?([^";]+)')
    values = found[1].mask(found[0] == "=", found[1].map(unquote, na_action="ignore"))
    return values.fillna(_attribute(attributes, *others)) if others and values.hasnans else values
