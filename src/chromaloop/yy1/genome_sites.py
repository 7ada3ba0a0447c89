"""The strongest YY1 site in each of many intervals of a genome."""

import numpy as np
import pandas as pd

from chromaloop.genome import chromosome_key
from chromaloop.io.coordinates import MAX_POSITION
from chromaloop.io.output import StrPath
from chromaloop.parallel import Progress, no_progress
from chromaloop.yy1.bases import encode
from chromaloop.yy1.motif import find_sites
from chromaloop.yy1.sequences import ANCHOR_BP, Contig, read_genome

INTERVALS_AT_ONCE = 128

_COLUMNS = {"interval": int, "site": int, "minus": bool, "bits": float, "window": object}


def strongest_sites(
    intervals: pd.DataFrame, genome: StrPath, progress: Progress = no_progress
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Find the strongest site in each row of `chrom start end`, in one pass over the FASTA file.

    The first result has a row for each interval that the file covers, under the interval's index. Its columns are
    `site` (the core's leftmost base, or -1), `minus`, `bits` and `window` (the 506 base codes around the site, as
    bytes). The second result is each chromosome's length, or MAX_POSITION if the file holds only regions of it.
    """
    distinct = intervals[["chrom", "start", "end"]].assign(chrom=intervals.chrom.map(chromosome_key))
    which = distinct.groupby(["chrom", "start", "end"], sort=False).ngroup()
    distinct = distinct.set_axis(which).drop_duplicates()
    by_chromosome = dict(iter(distinct.groupby("chrom")))
    found, sizes, done = [pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)], {}, 0
    for contig in read_genome(genome):
        sizes[contig.chrom] = len(contig.letters) if contig.whole else MAX_POSITION
        here = by_chromosome.get(chromosome_key(contig.chrom))
        if here is None or len(contig.letters) < ANCHOR_BP:
            continue
        here = here[(here.end > contig.start) & (here.start < contig.start + len(contig.letters))]
        for at in range(0, len(here), INTERVALS_AT_ONCE):
            found.append(_search(contig, here.iloc[at : at + INTERVALS_AT_ONCE]))
            done += len(found[-1])
            progress(f"searching {contig.chrom}", min(done / len(distinct), 1))
    best = pd.concat(found).sort_values("bits", ascending=False, kind="stable").drop_duplicates("interval")
    covered = which[which.isin(best.interval)]
    return best.set_index("interval").loc[covered].set_axis(covered.index), sizes


def windows_of(sites: pd.DataFrame) -> np.ndarray:
    """The `window` column as base codes (n, 506)."""
    return np.frombuffer(b"".join(sites.window), np.uint8).reshape(-1, ANCHOR_BP)


def _search(contig: Contig, intervals: pd.DataFrame) -> pd.DataFrame:
    within = intervals[["start", "end"]].to_numpy() - contig.start
    firsts = np.maximum(within[:, 0] - ANCHOR_BP, 0)
    pieces = [encode(contig.letters[first : end + ANCHOR_BP]) for first, end in zip(firsts, within[:, 1], strict=True)]
    sites = find_sites(pieces, within - firsts[:, None])
    site = np.where(sites.core < 0, -1, sites.core + firsts + contig.start)
    columns = (intervals.index, site, sites.minus, sites.bits, [window.tobytes() for window in sites.windows])
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))
