"""The rows of the panel: each map, and what is known about it.

Rows whose names share the part before a slash come from the same reads or the same experiment. They are left out
together when a setting is chosen.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import DATA

TEST, TRAIN, OTHER = (DATA / "maps" / name for name in ("test", "train", "other"))
HICHIP, HARD, LOOPS, PEERS, TRACKS = (DATA / name for name in ("hichip", "hard", "loops", "peers", "tracks"))


@dataclass(frozen=True)
class Row:
    """A map and its yardsticks.

    lists: the reference loops of its cell type. The first is CTCF ChIA-PET.
    raw: whether its values are single contacts, which can be dealt into two halves.
    peaks: cohesin peaks, between which its loops are expected.
    planted: all the loops of a simulated map, as a BEDPE file; () if it has none.
    planted_over: count only the planted loops that are longer than this, in bp.
    junctions: its known rearrangements, as (chromosome without `chr`, left, right) in bp.
    against: a second map with the same loops. The row is then the comparison of the two.
    peers: other callers' ranked lists.
    options: passed to `call_loops`, or to `compare_maps`.
    """

    name: str
    path: Path
    lists: tuple[Path, ...] = ()
    raw: bool = True
    peaks: Path | None = None
    planted: Path | tuple[()] | None = None
    planted_over: int = 0
    junctions: tuple[tuple[str, int, int], ...] = ()
    against: Path | None = None
    peers: dict[str, Path] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)


def _lists(folder: Path, pattern: str, *kinds: str) -> tuple[Path, ...]:
    return tuple(folder / f"{pattern.format(kind)}.bedpe.gz" for kind in kinds)


def _peers(name: str) -> dict[str, Path]:
    files = {"Chromosight": "chromosight", "Mustache": "mustache", "cooltools": "cooltools_dots"}
    files |= {"Peakachu": "peakachu", "CGLoop": "cgloop_published"}
    return {caller: PEERS / name / f"{file}.bedpe" for caller, file in files.items()}


GM = _lists(LOOPS, "gm12878_{}.hg19", "ctcf_chiapet", "rad21_chiapet", "smc1_hichip", "h3k27ac_hichip", "hiccups")
GM_HG38 = _lists(LOOPS, "gm12878_{}.hg38", "ctcf_chiapet")
GM_CHR21_HG38 = _lists(HICHIP, "gm12878_{}", "ctcf_chiapet", "hiccups")
K562 = _lists(LOOPS, "k562_{}.hg19", "ctcf_chiapet", "hiccups")
K562_HG38 = _lists(LOOPS, "k562_{}.hg38", "ctcf_chiapet")
COHESIN = TRACKS / "yeast_cohesin.bed.gz"
FITHICHIP = {f"FitHiChIP {mode}": HICHIP / f"fithichip_{mode}_5kb.bedpe.gz" for mode in ("loose", "stringent")}
GM_JUNCTIONS = (("22", 22_550_000, 23_255_000),)
K562_JUNCTIONS = (("22", 22_222_500, 22_332_500), ("22", 25_240_000, 25_330_000))
FLY_JUNCTIONS = (("2L", 7_900_000, 8_530_000),)
SOX2_STAGES = ("B", "Ba", "D2", "D4", "D6", "D8", "PSC")
CELLS_A, CELLS_B = (OTHER / f"mouse_single_cells_chr1_10kb_{half}.cool" for half in "ab")

# fmt: off
GROUPS = {
    "test": [
        Row("gm12878-chr22", TEST / "gm12878_chr22_10kb.cool", GM, junctions=GM_JUNCTIONS,
            peers=_peers("gm12878_chr22_10kb")),
        Row("gm12878-chr22/hic", TEST / "gm12878_chr22_10kb_shallow.hic", GM, raw=False, junctions=GM_JUNCTIONS),
        Row("gm12878-chr22/deep-locus", TEST / "gm12878_chr22_10kb_locus_deep.cool", GM),
        Row("gm12878-chr22/thinned-locus", TEST / "gm12878_chr22_10kb_locus_thinned.cool", GM),
        Row("gm12878-chr21", TEST / "gm12878_chr21_10kb.cool", GM),
        Row("k562-chr22", TEST / "k562_chr22_5kb.cool", K562_HG38, junctions=K562_JUNCTIONS,
            peers=_peers("k562_chr22_5kb")),
        Row("hap1", TEST / "hap1_single_cells_chr16_17_10kb.cool", GM),
    ],
    "train": [
        # Every count of 1 was removed from this map, so its halves would not be independent.
        Row("gm12878-chr10", TRAIN / "gm12878_chr10_10kb.cool", GM, raw=False),
        Row("gm12878-chr15", TRAIN / "gm12878_chr15_5kb_domains.cool", GM, raw=False),
        Row("gm12878-chr1/domains", TRAIN / "gm12878_chr1_10kb_domains.cool", GM, raw=False),
        Row("gm12878-chr1/locus", TRAIN / "gm12878_chr1_5kb_locus.cool", GM, raw=False),
        Row("gm12878-chr4", TRAIN / "gm12878_chr4_10kb_locus.cool", GM),
        Row("k562-chr1", TRAIN / "k562_chr1_10kb_domains.cool", K562, raw=False),
    ],
    "other": [
        Row("foxp1/gm12878", OTHER / "foxp1_5kb_gm12878.cool", GM_HG38),
        Row("foxp1/imr90", OTHER / "foxp1_5kb_imr90.cool"),
        Row("hffc6-microc", OTHER / "hffc6_microc_chr17_5kb.cool"),
        *(Row(f"runx1/{kind}", OTHER / f"mouse_runx1_2kb_{kind}.cool") for kind in ("wt", "ctcf_ko_a", "ctcf_ko_b")),
        *(Row(f"sox2/{stage}", OTHER / f"mouse_sox2_5kb_{stage}.cool") for stage in SOX2_STAGES),
        *(Row(f"sox9/{day}", OTHER / f"mouse_sox9_10kb_{day}.cool", raw=False) for day in ("E10.5", "E13.5")),
        Row("fly", OTHER / "fly_s2_2L_10kb.cool", junctions=FLY_JUNCTIONS),
        Row("mouse-cells/a", CELLS_A),
        Row("mouse-cells/b", CELLS_B),
        Row("mouse-cells/a-b", CELLS_A, against=CELLS_B),
        Row("yeast/mitosis", OTHER / "yeast_mitotic_2kb.cool", peaks=COHESIN),
        Row("yeast/g1", OTHER / "yeast_g1_2kb.cool", peaks=COHESIN),
        # The peaks do not apply here: this chr2 has 422 kb, and theirs over 800.
        Row("yeast/1kb", HARD / "yeast_1kb.cool"),
    ],
    "hichip": [
        Row("ctcf-hichip", HICHIP / "gm12878_ctcf.mcool", GM_CHR21_HG38, peers=FITHICHIP),
        Row("h3k27ac-hichip", HICHIP / "k562_h3k27ac_5kb.cool", K562_HG38),
        # The ChIA-PET lists are not independent of this map.
        Row("ctcf-chiapet", HICHIP / "gm12878_ctcf_chiapet_5kb.cool"),
        Row("null/product", HICHIP / "null_product_5kb.cool", planted=()),
        Row("null/either-end", HICHIP / "null_either_end_5kb.cool", planted=()),
        Row("either-end/a", HICHIP / "either_end_a.cool", planted=HICHIP / "either_end_loops.bedpe"),
        Row("either-end/b", HICHIP / "either_end_b.cool", planted=HICHIP / "either_end_loops.bedpe"),
        Row("either-end/null", HICHIP / "either_end_null.cool", planted=()),
        Row("either-end/a-b", HICHIP / "either_end_a.cool", against=HICHIP / "either_end_b.cool"),
        Row("either-end/a-b-given-loops", HICHIP / "either_end_a.cool", against=HICHIP / "either_end_b.cool",
            options={"loops": HICHIP / "either_end_loops.bedpe"}),
    ],
    "hard": [
        Row("sharp-loops", HARD / "sharp_loops.cool", planted=HARD / "sharp_loops.bedpe"),
        Row("fine-loops", HARD / "fine_loops_200bp.cool", planted=HARD / "fine_loops_200bp.bedpe"),
        Row("fine-loops/over-150kb", HARD / "fine_loops_200bp.cool", planted=HARD / "fine_loops_200bp.bedpe",
            planted_over=150_000),
        Row("jets", HARD / "jets.cool", planted=()),
        Row("duplicates", HARD / "duplicates.cool", planted=()),
        Row("duplicates/a-b", HARD / "duplicates_a.cool", against=HARD / "duplicates_b.cool"),
    ],
}
# fmt: on
SIMULATED_FAMILIES = ("null", "either-end", "sharp-loops", "fine-loops", "jets", "duplicates", "tuning", "unseen")


def family(name: str) -> str:
    return name.partition("/")[0]
