"""Call the two held-out test chromosomes, and compare the calls with five other callers' in a report each.

python benchmarks/peers_report.py FOLDER

Reads the data folder under $CHROMALOOP_SHARED. The other callers' lists were made with loosened thresholds and cut
at 1,000 rows, and so is ours: every list is then compared at its best 200 calls.
"""

import argparse
import os
from pathlib import Path

from chromaloop.calling.call import call_loops
from chromaloop.evaluation.evaluate import evaluate
from chromaloop.loops.table import write_loops

TOP, LONGEST, LOOSE_SCORE = 200, 1_000, 0.01
PEERS = {
    "CGLoop": "cgloop_published",
    "Chromosight": "chromosight",
    "Mustache": "mustache",
    "Peakachu": "peakachu",
    "cooltools": "cooltools_dots",
}


def inputs(data: Path) -> dict[str, dict]:
    """What each map is judged against. K562's map is hg38, for which there are no states and one reference."""
    loops, tracks = data / "loops", data / "tracks"
    return {
        "gm12878_chr22_10kb": {
            "resolution": 10_000,
            "references": {
                "CTCF ChIA-PET": loops / "gm12878_ctcf_chiapet.hg19.bedpe.gz",
                "H3K27ac HiChIP": loops / "gm12878_h3k27ac_hichip.hg19.bedpe.gz",
                "RAD21 ChIA-PET": loops / "gm12878_rad21_chiapet.hg19.bedpe.gz",
                "SMC1 HiChIP": loops / "gm12878_smc1_hichip.hg19.bedpe.gz",
                "HiCCUPS": loops / "gm12878_hiccups.hg19.bedpe.gz",
            },
            "peaks": {
                "CTCF": tracks / "gm12878_ctcf.hg19.narrowPeak.gz",
                "RAD21": tracks / "gm12878_rad21.hg19.narrowPeak.gz",
                "H3K27ac": tracks / "gm12878_h3k27ac.hg19.broadPeak.gz",
            },
            "motifs": tracks / "ctcf_motifs.hg19.bed.gz",
            "states": tracks / "gm12878_chromhmm_chr10_chr22.hg19.bed.gz",
        },
        "k562_chr22_5kb": {
            "resolution": 5_000,
            "references": {"CTCF ChIA-PET": loops / "k562_ctcf_chiapet.hg38.bedpe.gz"},
            "peaks": {"CTCF": tracks / "k562_ctcf.hg38.narrowPeak.gz"},
            "motifs": tracks / "ctcf_motifs.hg38.bed.gz",
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    data = Path(os.environ.get("CHROMALOOP_SHARED", Path(__file__).parents[2] / "shared")) / "data"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, options in inputs(data).items():
        contact_map, ours = data / f"maps/test/{name}.cool", arguments.folder / f"{name}.bedpe"
        loops = call_loops(contact_map, resolution=options["resolution"], model=arguments.model, min_score=LOOSE_SCORE)
        write_loops(loops.nlargest(LONGEST, "score"), ours)
        calls = {"chromaloop": ours} | {peer: data / f"peers/{name}/{file}.bedpe" for peer, file in PEERS.items()}
        result = evaluate(
            calls, contact_map, arguments.folder / name, top=TOP, provenance=loops.attrs["settings"], **options
        )
        summary = result.tables["summary"].query("scope == 'top'").drop(columns="scope")
        summary = summary.rename(columns=lambda column: column.removeprefix("supported_by_"))
        print(f"{result.page}\n{summary.round(2).to_string(index=False)}\n")


if __name__ == "__main__":
    main()
