"""Genes and transcripts from the rows of a GTF or GFF3 file."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

import numpy as np
import pandas as pd

from chromaloop.io.coordinates import read_intervals
from chromaloop.io.tables import parse_numbers

_COLUMNS = ["chrom", "source", "feature", "start", "end", "score", "strand", "phase", "attributes"]
_FEATURE_KINDS = {
    "gene": r".*gene",
    "transcript": r".*(transcript|rna|gene_segment)",
    "exon": r".*(exon|utr)",
    "cds": r"cds",
}
_GENE_NAMES = ("gene_name", "gene", "gene_symbol")


def is_gtf(table: pd.DataFrame) -> bool:
    """Whether the table has nine columns, with a word where BED has its end."""
    return len(table) > 0 and table.shape[1] == 9 and bool(parse_numbers(table.iloc[:20, 2])[1].all())


def gtf_genes(chunks: Iterable[pd.DataFrame], with_transcripts: bool) -> pd.DataFrame:
    """The zero-based `chrom start end name strand gene_id` of each gene, and on request of each transcript too.

    A transcript bears its gene's name. A gene without a row of its own is always given as its transcripts, and a
    transcript without a row reaches from its first exon to its last.
    """
    genes, transcripts, parts = (pd.concat(tables) for tables in zip(*map(_read_chunk, chunks), strict=True))
    # Some features, such as a ribozyme, are known to be transcripts only because they have exons.
    transcripts = transcripts[transcripts.is_transcript | transcripts.transcript.isin(parts.transcript)]
    extents = _extents(parts[~_is_among(parts, transcripts)])
    # A start codon is a poor guess at a promoter, and a mature miRNA is cut from its parent transcript.
    extents = extents[extents.has_exon | ~extents.gene_id.isin(genes.gene_id)]
    is_product = transcripts.parent.isin(transcripts.transcript.dropna()) & ~transcripts.gene_id.isin(genes.gene_id)
    transcripts = pd.concat([transcripts[~is_product], extents])

    gene_name = transcripts.gene_id.map(dict(zip(genes.gene_id, genes.name, strict=True)))
    transcripts = transcripts.assign(name=np.where(gene_name.isna(), transcripts.name, gene_name))
    table = pd.concat([genes, transcripts if with_transcripts else transcripts[gene_name.isna().to_numpy()]])
    table = table[["chrom", "start", "end", "name", "strand", "gene_id"]].sort_index(kind="stable")
    return table.astype(dict.fromkeys(["chrom", "name", "strand", "gene_id"], str))


def _read_chunk(chunk: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """A chunk's genes, its possible transcripts, and the exons and CDS that belong to none of its transcripts."""
    chunk = chunk.set_axis(_COLUMNS, axis=1)
    kind = chunk.feature.map({feature: _kind(str(feature)) for feature in chunk.feature.unique()})
    genes = _genes(chunk[kind == "gene"])

    others = chunk[kind == "other"]
    children = others.index[["Parent=" in str(text) for text in others.attributes.tolist()]]
    rows = chunk[(kind == "transcript") | chunk.index.isin(children)]
    transcripts = _transcripts(rows).assign(is_transcript=~rows.index.isin(children))

    # Most rows are exons of a transcript that has its own row. Reading no more of them saves most of the time.
    rows = chunk[kind.isin(["exon", "cds"])]
    rows = rows.assign(transcript=_attribute(rows, "Parent", "transcript_id"), has_exon=kind[rows.index] == "exon")
    return genes, transcripts, _parts(rows[~_is_among(rows, transcripts[transcripts.is_transcript])])


def _kind(feature: str) -> str:
    return next((kind for kind, pattern in _FEATURE_KINDS.items() if re.fullmatch(pattern, feature.lower())), "other")


def _genes(rows: pd.DataFrame) -> pd.DataFrame:
    gene_id = _identifier(rows, "ID", "gene_id", "gene_name", "Name", "gene")
    return _intervals(rows, gene_id, _attribute(rows, "gene_name", "Name", *_GENE_NAMES[1:]))


def _transcripts(rows: pd.DataFrame) -> pd.DataFrame:
    gene_id = _identifier(rows, "Parent", "gene_id", "geneID", *_GENE_NAMES, "Name", "ID", "transcript_id")
    transcripts = _intervals(rows, gene_id, _attribute(rows, *_GENE_NAMES))
    return transcripts.assign(transcript=_attribute(rows, "ID", "transcript_id"), parent=_attribute(rows, "Parent"))


def _parts(rows: pd.DataFrame) -> pd.DataFrame:
    """The exons and CDS, with a row for each transcript that they are in. GFF3 can list several as `Parent=a,b`."""
    gene_id = _attribute(rows, "gene_id", "geneID", *_GENE_NAMES)
    parts = _intervals(rows, gene_id, _attribute(rows, *_GENE_NAMES)).assign(has_exon=rows.has_exon)
    parts["transcript"] = pd.Series([(text or ".").split(",") for text in rows.transcript], rows.index, object)
    parts = parts.explode("transcript")
    parents = np.array([_without_prefix(parent) for parent in parts.transcript], object)
    return parts.assign(**{key: np.where(parts[key] == ".", parents, parts[key]) for key in ("gene_id", "name")})


def _extents(parts: pd.DataFrame) -> pd.DataFrame:
    """The stretch that the parts of each transcript span, under the line number of the first."""
    groups = parts.reset_index(names="line").groupby(["chrom", "strand", "gene_id", "transcript"], sort=False)
    extents = groups.agg({"line": "first", "name": "first", "start": "min", "end": "max", "has_exon": "any"})
    return extents.reset_index().set_index("line")


def _is_among(parts: pd.DataFrame, transcripts: pd.DataFrame) -> np.ndarray:
    """Whether each part belongs to one of the transcripts. X and Y can each have a transcript of one identifier."""
    known = set(zip(transcripts.chrom.tolist(), transcripts.transcript.tolist(), strict=True))
    keys = zip(parts.chrom.tolist(), parts.transcript.tolist(), strict=True)
    return np.fromiter((key in known for key in keys), bool, len(parts))


def _intervals(rows: pd.DataFrame, gene_id: pd.Series, name: pd.Series) -> pd.DataFrame:
    chrom, start, end = read_intervals(rows, "chrom", "start", "end")
    gene_id = gene_id.where(gene_id.notna(), ".")
    columns = {
        "chrom": chrom.map({each: unquote(each) for each in chrom.unique()}),
        "start": np.maximum(start - 1, 0),
        "end": end,
        "name": name.where(name.notna(), gene_id),
        "strand": rows.strand.fillna("."),
        "gene_id": gene_id,
    }
    return pd.DataFrame(columns)


def _identifier(rows: pd.DataFrame, *keys: str) -> pd.Series:
    """A gene's identifier. Of a transcript's several parents, the first is taken."""
    values = _attribute(rows, *keys)
    return pd.Series([value and _without_prefix(value.partition(",")[0]) for value in values], rows.index, object)


def _without_prefix(identifier: str) -> str:
    """Ensembl's GFF3 writes `gene:ENSG…` where its GTF and everyone else write `ENSG…`."""
    return identifier.removeprefix("gene:").removeprefix("transcript:")


def _attribute(rows: pd.DataFrame, *keys: str) -> pd.Series:
    """For each row, the value of the first of `keys` that it has, or None.

    GTF writes `key "value"`, where the value may hold a semicolon. GFF3 writes `key=value`, with `%3B` for one.
    """
    texts = rows.attributes.to_numpy(object, na_value="").tolist()
    values: list[str | None] = [None] * len(texts)
    for key in keys:
        search = re.compile(rf';\s*{key}(?:[ =]+"([^"]*)"|=([^;]*)| +([^;"]+)(?:;|$))').search
        for row in [row for row, text in enumerate(texts) if values[row] is None and key in text]:
            if found := search(";" + texts[row]):
                values[row] = (found[1] or unquote(found[2] or "") or found[3] or "").strip() or None
    return pd.Series(values, rows.index, object)
