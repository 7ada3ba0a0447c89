"""The CPU time of `links` on a genome's worth of input, against the time that pandas takes to parse the same files.

    python benchmarks/links_speed.py [SCALE]

At scale 1 there are 100,000 loops, 5 million variants and a GTF of 1 GB, on a genome of 3 Gb. The files are made up,
in the layouts of `call`, dbSNP and GENCODE. A smaller scale shrinks the genome too, so densities stay the same.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import show

from chromaloop import find_links, write_loops

CHROMOSOMES = [f"chr{number}" for number in range(1, 21)]
CHROMOSOME_BP, LOOPS, VARIANTS, GENES = 150_000_000, 100_000, 5_000_000, 60_000
BIN = 5_000
TRANSCRIPTS, EXONS, CODING_EXONS = 4, 6, 4


def loop_table(rng: np.random.Generator, count: int, length: int) -> pd.DataFrame:
    chrom, left = rng.choice(CHROMOSOMES, count), rng.integers(length // BIN, size=count) * BIN
    right = left + rng.integers(6, 200, count) * BIN
    anchors = {"chrom1": chrom, "start1": left, "end1": left + BIN, "chrom2": chrom, "start2": right}
    values = {name: rng.random(count).round(4) for name in ("score", "expected", "enrichment", "pvalue", "qvalue")}
    evidence = rng.choice(["dot", "stripe", "inferred"], count)
    return pd.DataFrame(anchors | {"end2": right + BIN} | values | {"evidence": evidence})


def vcf_lines(rng: np.random.Generator, count: int, length: int) -> Iterator[str]:
    yield "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    each = count // len(CHROMOSOMES)
    for number, chrom in enumerate(CHROMOSOMES):
        positions, frequencies = np.sort(rng.integers(1, length, each)).tolist(), rng.random(each).tolist()
        alleles = rng.choice(["A\tG", "C\tT", "G\tA", "T\tC", "AT\tA"], each).tolist()
        for rsid, (position, change, frequency) in enumerate(zip(positions, alleles, frequencies, strict=True)):
            yield f"{chrom}\t{position}\trs{number * each + rsid}\t{change}\t.\tPASS\tAF={frequency:.4f};AN=5008\n"


def gtf_lines(rng: np.random.Generator, count: int, length: int) -> Iterator[str]:
    for gene in range(count):
        chrom, start, strand = CHROMOSOMES[gene * len(CHROMOSOMES) // count], rng.integers(1, length), "+-"[gene % 2]
        of_gene = f'gene_id "ENSG{gene:011}.1"; gene_type "protein_coding"; gene_name "GENE{gene}"; level 2;'
        rows = [("gene", start, start + 30_000, of_gene)]
        for transcript in range(TRANSCRIPTS):
            first, name = start + 500 * transcript, f"ENST{gene * TRANSCRIPTS + transcript:011}.1"
            tags = f'{of_gene} transcript_id "{name}"; transcript_type "protein_coding"; '
            tags += f'transcript_name "GENE{gene}-20{transcript}"; transcript_support_level "1"; tag "basic"; '
            tags += f'havana_gene "OTTHUMG{gene:011}.2"; havana_transcript "OTTHUMT{gene:011}.1";'
            rows.append(("transcript", first, first + 25_200, tags))
            for feature, exons in (("exon", EXONS), ("CDS", CODING_EXONS)):
                for exon in range(exons):
                    at = first + 5_000 * exon
                    rows.append((feature, at, at + 200, f'{tags} exon_number {exon + 1}; exon_id "ENSE{at:011}.1";'))
        for feature, low, high, attributes in rows:
            yield f"{chrom}\tHAVANA\t{feature}\t{low}\t{high}\t.\t{strand}\t.\t{attributes}\n"


def write_inputs(folder: Path, scale: float) -> tuple[Path, Path, Path]:
    loops, variants, genes = folder / "loops.bedpe", folder / "variants.vcf", folder / "genes.gtf"
    rng, length = np.random.default_rng(0), int(scale * CHROMOSOME_BP)
    write_loops(loop_table(rng, int(scale * LOOPS), length), loops)
    for path, lines, count in ((variants, vcf_lines, VARIANTS), (genes, gtf_lines, GENES)):
        with path.open("w") as file:
            file.writelines(lines(rng, int(scale * count), length))
    return loops, variants, genes


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def measure(loops: Path, variants: Path, genes: Path, storage: str) -> dict[str, object]:
    """pandas keeps text in pyarrow's arrays if that is installed, and then parses faster. A plain install lacks it."""
    output = loops.with_name("links.tsv")
    with pd.option_context("mode.string_storage", storage):
        parsing = cpu_seconds(
            lambda: [pd.read_table(path, comment="#", header=None) for path in (loops, variants, genes)]
        )
        linking = cpu_seconds(lambda: find_links(loops, output, genes=genes, elements=variants))
    return {
        "text kept in": storage,
        "links": output.read_bytes().count(b"\n") - 1,
        "pandas, CPU s": round(parsing, 1),
        "links, CPU s": round(linking, 1),
        "ratio": round(linking / parsing, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scale", nargs="?", type=float, default=1)
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_inputs(Path(folder), scale)
        rows = [measure(*inputs, storage) for storage in ("python", "pyarrow")]
        show(f"`links` at scale {scale:g}, with a GTF of {inputs[2].stat().st_size / 1e6:,.0f} MB", rows)


if __name__ == "__main__":
    main()
