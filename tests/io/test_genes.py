import pytest

from chromaloop.io import tables
from chromaloop.io.tracks import read_genes, read_promoters

GENE = 'gene 101 900 gene_id "g"; gene_name "A";'
TRANSCRIPTS = [f'transcript {at} 900 gene_id "g"; transcript_id "t{at}"; gene_name "A";' for at in (101, 301)]
EXONS = [
    f'exon {start} {start + 50} gene_id "g"; transcript_id "t{at}"; gene_name "A";'
    for at in (101, 301)
    for start in (850, at)
]
GFF3_GENE = "gene 101 900 ID=gene:g;Name=A"
GFF3_EXONS = ["exon 101 150 Parent=s", "exon 301 350 Parent=t", "exon 850 900 Parent=s,t"]

# Each is the gene A, with the identifier g and transcripts that start at 101 and 301.
ANNOTATIONS = {
    "whole": [GENE, *TRANSCRIPTS, *EXONS],
    "children_first": [*EXONS, *TRANSCRIPTS, GENE],
    "no_gene": TRANSCRIPTS + EXONS,
    "no_transcripts": [GENE, *EXONS],
    "one_transcript_row": [GENE, TRANSCRIPTS[0], *EXONS],
    "exons_only": EXONS,
    "coding_part": [GENE, *TRANSCRIPTS, 'CDS 500 600 gene_id "g"; transcript_id "u";'],
    "ensembl_gff3": ["chromosome 1 999 ID=chromosome:1", GFF3_GENE, "mRNA 301 900 ID=t;Parent=gene:g;Name=A-201"],
    "gff3_no_gene": ["mRNA 101 900 ID=s;Parent=gene:g;gene=A", "mRNA 301 900 ID=t;Parent=gene:g;gene=A", *GFF3_EXONS],
    "gffread": [f"mRNA {at} 900 ID={name};geneID=g;gene_name=A" for at, name in ((101, "s"), (301, "t"))],
    "rare_type": [GFF3_GENE, "mRNA 101 900 ID=s;Parent=gene:g", "ribozyme 301 900 ID=t;Parent=gene:g", *GFF3_EXONS],
    "mature_mirna": [
        GFF3_GENE,
        "primary_transcript 301 900 ID=t;Parent=gene:g",
        "miRNA 401 422 ID=m;Parent=t",
        "exon 401 422 Parent=m",
        "TF_binding_site 501 510 ID=b;Parent=gene:g",
    ],
}


def annotation(tmp_path, rows):
    lines = ("1\ts\t{}\t{}\t{}\t.\t+\t.\t{}\n".format(*row.split(" ", 3)) for row in rows)
    (tmp_path / "genes").write_text("".join(lines))
    return tmp_path / "genes"


def promoters(path):
    return sorted(read_promoters(path)[["name", "gene_id", "tss"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("chunk", [tables.CHUNK_BYTES, 60])
@pytest.mark.parametrize("form", ANNOTATIONS)
def test_every_transcript_gives_a_promoter(tmp_path, monkeypatch, form, chunk):
    monkeypatch.setattr(tables, "CHUNK_BYTES", chunk)
    assert promoters(annotation(tmp_path, ANNOTATIONS[form])) == [("A", "g", 100), ("A", "g", 300)]


def test_a_gene_without_a_row_is_kept_beside_those_that_have_one(tmp_path):
    path = annotation(tmp_path, [GENE, TRANSCRIPTS[1], 'transcript 51 80 gene_id "h"; transcript_id "v";'])
    assert promoters(path) == [("A", "g", 100), ("A", "g", 300), ("h", "h", 50)]
    assert read_genes(path).name.tolist() == ["A", "h"]


@pytest.mark.parametrize(
    ("attributes", "name"),
    [
        ('gene_id "g"; gene_name "PIP1;2"; level 2;', "PIP1;2"),
        ("ID=g;Name=PIP1%3B2", "PIP1;2"),
        ('gene_id "g"; note "split; gene lost";', "g"),
        ('gene_id "g"; gene_name "";', "g"),
        ("gene_id g; gene_name A", "A"),
        ("ID=gene:g;biotype=lncRNA", "g"),
    ],
)
def test_gene_names(tmp_path, attributes, name):
    assert promoters(annotation(tmp_path, [f"gene 101 900 {attributes}"])) == [(name, "g", 100)]


@pytest.mark.parametrize(
    ("header", "start"),
    [
        ("Gene stable ID,Gene name,Chromosome/scaffold name,Gene start (bp),Gene end (bp),Strand", 100),
        ("ensembl_gene_id,external_gene_name,chromosome_name,transcript_start,transcript_end,strand", 100),
        ("id,name,chrom,start,end,strand", 101),
    ],
    ids=["biomart", "biomart_in_r", "bed_columns"],
)
def test_strands_as_numbers(tmp_path, header, start):
    (tmp_path / "genes").write_text(f"{header}\ng,A,1,101,200,1\nh,B,1,301,400,-1\n")
    genes = read_promoters(tmp_path / "genes")
    assert genes[["name", "strand", "tss"]].to_numpy().tolist() == [["A", "+", start], ["B", "-", 399]]


def test_biomarts_start_sites_are_promoters_and_a_gene_without_a_name_keeps_its_identifier(tmp_path):
    header = "ensembl_gene_id,hgnc_symbol,chromosome_name,start_position,end_position,transcription_start_site"
    (tmp_path / "genes").write_text(f"{header}\ng,,1,101,900,101\ng,,1,101,900,301\n")
    assert promoters(tmp_path / "genes") == [("g", "g", 100), ("g", "g", 300)]
    assert read_genes(tmp_path / "genes")[["start", "end"]].to_numpy().tolist() == [[100, 900]]
