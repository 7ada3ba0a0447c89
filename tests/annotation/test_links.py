import gzip

import pandas as pd
import pytest
from evaluation.made_up import loops_at, marks_in
from hypothesis import given, settings
from hypothesis import strategies as st

from chromaloop import ChromaloopError, find_links, read_loops, write_loops

LOOP = loops_at([(10, 50)])
GENES = marks_in((12, "near", "+"), (30, "between", "-"), (50, "far", "+"))
FACTS = ["start1", "start2", "element", "gene", "tss", "distance", "nearest", "skipped", "promoter_promoter"]

# A genome of a few dozen bases, so that edges and ties are the usual case.
chroms, places, widths = st.sampled_from("112"), st.integers(0, 40), st.integers(1, 9)


def brute_force(loops, genes, elements, reach, padding):
    rows = []
    for chrom, start1, end1, _, start2, end2 in loops:
        anchors = [set(range(start - padding, end + padding)) for start, end in ((start1, end1), (start2, end2))]
        starts = {(start if strand == "+" else end - 1, name) for on, start, end, name, strand in genes if on == chrom}
        held = [{each for each in starts if min(abs(each[0] - base) for base in bases) <= reach} for bases in anchors]
        for _, start, end, element in (each for each in elements if each[0] == chrom):
            gap = {tss: min(abs(tss - base) for base in range(start, end)) for tss, _ in starts}
            reached = {each for side in (0, 1) if anchors[side] & set(range(start, end)) for each in held[1 - side]}
            reached = {(tss, name) for tss, name in reached if gap[tss] > reach}
            for gene in {name for _, name in reached}:
                distance, tss = min((gap[tss], tss) for tss, name in reached if name == gene)
                nearest = any(name == gene and gap[at] == min(gap.values()) for at, name in starts)
                skipped = {name for at, name in starts if tss < at < start or end <= at < tss} - {gene}
                rows.append((start1, start2, element, gene, tss, distance, nearest, len(skipped), all(held)))
    return sorted(rows)


@settings(max_examples=50)
@given(
    st.lists(st.tuples(chroms, places, st.integers(1, 30), widths), min_size=2, max_size=6, unique=True),
    st.lists(st.tuples(chroms, places, widths, st.sampled_from("ABCDE"), st.sampled_from("+-")), min_size=6),
    st.lists(st.tuples(chroms, places, widths), min_size=4),
    st.integers(0, 3),
    st.integers(0, 2),
)
def test_links_equal_a_brute_force_join(loops, genes, elements, reach, padding):
    loops = [("1", 2, 6, "1", 30, 35)] + [(c, at, at + w, c, at + span, at + span + w) for c, at, span, w in loops]
    genes = [("1", 33, 34, "Z", "+")] + [(c, at, at + w, name, strand) for c, at, w, name, strand in genes]
    elements = [("1", 3, 4, "first")] + [(c, at, at + w, f"e{n}") for n, (c, at, w) in enumerate(elements)]
    bed = ["chrom", "start", "end", "name", "strand"]
    links = find_links(
        pd.DataFrame(loops, columns=LOOP.columns[:6]),
        genes=pd.DataFrame([(f"chr{chrom}", *rest) for chrom, *rest in genes], columns=bed),
        elements=pd.DataFrame(elements, columns=bed[:4]),
        promoter=reach,
        padding=padding,
    )
    expected = brute_force(loops, genes, elements, reach, padding)
    assert sorted(links[FACTS].itertuples(index=False, name=None)) == expected != []
    assert ((links.gene == links.nearest_gene) == links.nearest).all()


def test_the_command_keeps_the_loops_columns_and_its_table_reads_as_loops(cli, tmp_path):
    write_loops(LOOP.assign(change="lost", distance=7), tmp_path / "changes.tsv")
    GENES.to_csv(tmp_path / "genes.csv", index=False)
    run = cli("links", "changes.tsv", "--genes", "genes.csv", "-o", "links.tsv", cwd=tmp_path)
    assert "1 links from 1 elements to 1 genes, 1 of them not to the nearest" in run.stderr
    (link,) = pd.read_table(tmp_path / "links.tsv").itertuples()
    assert (link.element, link.gene, link.nearest_gene, link.skipped) == ("chr1:100000-110000", "far", "near", 2)
    assert (link.change, link.loop_distance, link.distance) == ("lost", 7, 504_990 - 109_999)
    assert read_loops(tmp_path / "links.tsv")[LOOP.columns].to_numpy().tolist() == LOOP.to_numpy().tolist()


@pytest.mark.parametrize(
    ("lines", "own"),
    [
        (["chr1 104000 104500 e 7 +"], {"score": 7, "strand": "+"}),
        (
            ["chr1 104000 104500 e 7 . 2.5 9 8 250"],
            {"score": 7, "strand": ".", "signal": 2.5, "pvalue": 9, "qvalue": 8, "peak": 250},
        ),
        (
            ["class Chr Start End evidence", "enhancer 1 104000 104500 CRISPR"],
            {"class": "enhancer", "evidence": "CRISPR"},
        ),
        (["SNP CHR BP P end", "rs0 1 9 0.5 1", "rs1 1 104000 3e-9 5"], {"P": 3e-9, "own_end": 5}),
        (
            ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT NA12878", "1 104000 rs1 A G 30 PASS AF=0.1 GT 0|1"],
            {"ref": "A", "alt": "G", "qual": 30, "filter": "PASS", "info": "AF=0.1"},
        ),
    ],
    ids=["bed", "narrowpeak", "header", "gwas", "vcf"],
)
def test_the_elements_own_columns_are_carried_through(tmp_path, lines, own):
    (tmp_path / "elements").write_text("\n".join(lines).replace(" ", "\t"))
    [link] = find_links(LOOP.assign(evidence="dot"), genes=GENES, elements=tmp_path / "elements").to_dict("records")
    carried = {name.removeprefix("element_"): value for name, value in link.items() if name.startswith("element_")}
    assert carried == {"start": link["element_start"], "end": link["element_end"], **own}
    assert (link["evidence"], link["score"]) == ("dot", LOOP.score[0])


@pytest.mark.parametrize("options", [{}, {"only": "stripe"}], ids=["no_element_in_an_anchor", "no_loop"])
def test_without_links_the_table_still_has_the_elements_columns(options):
    hits = pd.DataFrame({"CHR": [1], "BP": [5], "P": [0.1]})
    links = find_links(LOOP.assign(evidence="dot"), genes=GENES, elements=hits, **options)
    assert links.empty
    assert "element_P" in links


def test_a_variant_of_two_traits_keeps_both():
    hits = pd.DataFrame({"CHR_ID": 1, "CHR_POS": 104_000, "SNPS": "rs1", "trait": ["height", "gout", "gout"]})
    assert find_links(LOOP, genes=GENES, elements=hits).element_trait.tolist() == ["height", "gout"]


def test_links_are_counted_by_the_evidence_of_their_loops(caplog):
    caplog.set_level("INFO", "chromaloop")
    loops = loops_at([(10, 50), (20, 50), (12, 30)]).assign(evidence=["dot", "stripe", "inferred"])
    assert find_links(loops, genes=GENES).evidence.tolist() == ["dot", "inferred", "stripe", "inferred"]
    assert "1 dot, 1 stripe, 2 inferred; an inferred loop" in caplog.text


def test_variants_count_from_one_and_cover_their_reference_allele(tmp_path):
    rows = [
        "100000 before A G . . .",
        "100001 rs1 A G . . AF=0.1;DP=3",
        "99999 . ACG A . . .",
        "110000 last A T . . .",
        "110001 after A T . . .",
        "90000 sv N <DEL> . . SVTYPE=DEL;END=100500",
    ]
    header = '##fileformat=VCFv4.2\n##INFO=<ID=END,Description="End, or POS">\n'
    text = "#CHROM POS ID REF ALT QUAL FILTER INFO\n" + "".join(f"1 {row}\n" for row in rows)
    (tmp_path / "a.vcf.gz").write_bytes(gzip.compress((header + text.replace(" ", "\t")).encode()))
    links = find_links(LOOP, genes=GENES, elements=tmp_path / "a.vcf.gz")
    assert links[["element", "element_start", "element_end"]].to_numpy().tolist() == [
        ["sv", 89_999, 100_500],
        ["1:99999:ACG:A", 99_998, 100_001],
        ["rs1", 100_000, 100_001],
        ["last", 109_999, 110_000],
    ]
    hits = pd.DataFrame({"SNP": ["before", "rs1"], "CHR": 1, "BP": [100_000, 100_001]})
    assert find_links(LOOP, genes=GENES, elements=hits).element.tolist() == ["rs1"]


@pytest.mark.parametrize(
    "rows",
    [
        [
            'gene 300001 600000 gene_id "g"; gene_name "A";',
            'transcript 505001 600000 gene_id "g"; transcript_id "t"; gene_name "A";',
            'exon 507001 600000 gene_id "g"; transcript_id "t"; gene_name "A";',
        ],
        ["gene 300001 600000 ID=gene:g;Name=A;gene_id=g", "mRNA 505001 600000 ID=t;Parent=gene:g;Name=A-201"],
        ['exon 300001 600000 gene_id "A"; transcript_id "s";', 'exon 505001 600000 gene_id "A"; transcript_id "t";'],
    ],
    ids=["gtf", "gff3", "exons_only"],
)
def test_an_alternative_promoter_counts(tmp_path, rows):
    lines = ("chr1\ts\t{}\t{}\t{}\t.\t+\t.\t{}\n".format(*row.split(" ", 3)) for row in rows)
    (tmp_path / "genes").write_text("".join(lines))
    (link,) = find_links(LOOP, genes=tmp_path / "genes").itertuples()
    assert (link.gene, link.tss, link.nearest, link.skipped) == ("A", 505_000, True, 0)


def test_plinks_23_reaches_genes_on_x_and_other_chromosomes_are_counted(caplog):
    caplog.set_level("INFO", "chromaloop")
    hits = pd.DataFrame({"SNP": ["rs1", "rs2"], "CHR": [23, 5], "BP": 100_001})
    links = find_links(LOOP.assign(chrom1="chrX", chrom2="chrX"), genes=GENES.assign(chrom="chrX"), elements=hits)
    assert links[["element", "chrom", "gene"]].to_numpy().tolist() == [["rs1", "chrX", "far"]]
    assert "1 elements are on chromosomes without loops (5)" in caplog.text


def test_two_genes_of_one_name_stay_apart(tmp_path):
    line = 'chr1\ts\tgene\t{0}\t{0}\t.\t+\t.\tgene_id "{0}"; gene_name "U6";\n'
    (tmp_path / "genes").write_text("".join(map(line.format, (200_000, 300_000, 505_000))))
    (link,) = find_links(LOOP, genes=tmp_path / "genes").itertuples()
    assert (link.gene_id, link.nearest, link.skipped) == ("505000", False, 2)


@pytest.mark.parametrize("loops", [LOOP[:0], loops_at([(70, 90)])])
def test_no_links_is_an_empty_table(loops):
    assert find_links(loops, genes=GENES).empty
    assert set(FACTS) <= set(find_links(loops, genes=GENES, elements=GENES))


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"genes": GENES.assign(strand=".")}, "no strands"),
        ({"genes": GENES.assign(chrom="2L")}, "no chromosome in common"),
        ({"genes": GENES, "elements": GENES.assign(chrom="2L")}, "no chromosome in common"),
        ({"genes": GENES, "elements": pd.DataFrame({"chrom": ["1"], "pos": [0]})}, "count from 1"),
    ],
)
def test_inputs_that_would_give_wrong_links_are_refused(inputs, words):
    with pytest.raises(ChromaloopError, match=words):
        find_links(LOOP, **inputs)


def test_k562s_links_mark_the_elements_that_their_source_calls_promoters(shared):
    tracks = shared / "data/tracks"
    links = find_links(
        shared / "data/loops/k562_ctcf_chiapet.hg38.bedpe.gz",
        genes=tracks / "genes_chr22.hg38.bed.gz",
        elements=tracks / "k562_elements_chr22.hg38.bed.gz",
    )
    marked = links.groupby(links.element.str.partition("|")[0]).promoter_promoter.mean()
    assert marked["promoter"] > 0.9 > 0.5 > marked["intergenic"]
