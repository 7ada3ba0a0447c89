"""How wide can an anchor be before its score needs peaks? On hg19 chr22:20,000,001-21,000,000.

    python benchmarks/yy1_long_anchors.py

The megabase is tiled with anchors of each width, and neighbouring anchors of one kind are paired: those that hold a
K562 YY1 peak, and those that hold no peak of K562 or GM12878. Three ways to score an anchor from
sequence alone are tried: its strongest match, its best-scoring match, and the mean odds of all its matches.
"""

import bioframe
import numpy as np
import pandas as pd
from common import DATA, show
from scipy.special import logsumexp

from chromaloop.genome import format_length
from chromaloop.io.tracks import read_bed
from chromaloop.yy1.annotate import annotate_yy1
from chromaloop.yy1.bases import encode
from chromaloop.yy1.metrics import auc
from chromaloop.yy1.motif import all_sites, window_at
from chromaloop.yy1.predictor import Predictor, pair_score
from chromaloop.yy1.sequences import read_genome

GENOME = DATA / "tracks" / "chr22_20-21Mb.hg19.fa.gz"
WIDTHS = (500, 1_000, 2_000, 5_000, 10_000, 25_000)


def main() -> None:
    contig = next(read_genome(GENOME))
    bases = encode(contig.letters)
    _, cores, minus, bits = all_sites([bases])
    odds = Predictor().log_odds(np.stack([window_at(bases, *site)[1] for site in zip(cores, minus, strict=True)]))
    k562, gm12878 = (read_bed(DATA / "tracks" / f"{line}_yy1.hg19.narrowPeak.gz") for line in ("k562", "gm12878"))
    rows = []
    for width in WIDTHS:
        starts = contig.start + np.array([at for at in range(0, len(bases), width) if bases[at : at + width].max() < 4])
        tiles = pd.DataFrame({"chrom": "chr22", "start": starts, "end": starts + width})
        matches = pd.DataFrame({"odds": odds, "bits": bits}).groupby(contig.start + cores // width * width)
        rules = {
            "strongest": matches.bits.idxmax().map(pd.Series(odds)),
            "best": matches.odds.max(),
            "mean": matches.odds.agg(logsumexp) - np.log(matches.size()),
        }
        tiles = tiles.join(pd.DataFrame(rules), on="start").dropna().reset_index(drop=True)
        bound, elsewhere = (bioframe.count_overlaps(tiles, peaks)["count"] > 0 for peaks in (k562, gm12878))
        free, peaked = tiles[~bound & ~elsewhere], tiles[bound]
        labels = np.repeat([0, 1], [len(free), len(peaked)])
        row = {"anchor": format_length(width), "anchors without, with a peak": f"{len(free)}, {len(peaked)}"}
        for rule in rules:
            means = (
                f"{pair_score(*(side[rule].to_numpy() for side in paired(each))).mean():.2f}" for each in (free, peaked)
            )
            row[rule] = f"{', '.join(means)} ({auc(labels, pd.concat([free, peaked])[rule].to_numpy()):.2f})"
        first, second = paired(peaked[["chrom", "start", "end"]])
        loops = pd.concat([first.add_suffix("1"), second.add_suffix("2")], axis=1)
        rows.append(row | {"given --peaks": f"{annotate_yy1(loops, GENOME, k562).yy1_score.mean():.2f}"})
    show("Mean score of pairs without and with peaks (AUC of single anchors)", rows)


def paired(tiles: pd.DataFrame) -> list[pd.DataFrame]:
    return [tiles.iloc[side : len(tiles) // 2 * 2 : 2].reset_index(drop=True) for side in (0, 1)]


if __name__ == "__main__":
    main()
