"""YY1 sites and their score for each loop of a list."""

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.genome import format_length
from chromaloop.io.coordinates import match_chromosomes
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import source_of
from chromaloop.io.tracks import TrackSource, read_bed
from chromaloop.loops.table import LoopSource, write_loops
from chromaloop.parallel import Progress, in_order, no_progress, thread_count
from chromaloop.yy1.anchors import anchors_of, peaks_in, read_narrow_loops
from chromaloop.yy1.genome_sites import strongest_sites, windows_of
from chromaloop.yy1.predictor import DEFAULT_MODEL, LONGEST_SEARCHED_BP, ModelSource, Predictor, reasons, window_faults

LOOPS_PER_TASK = 512


def annotate_yy1(
    loops: LoopSource,
    genome: StrPath,
    peaks: TrackSource | None = None,
    model: ModelSource = DEFAULT_MODEL,
    *,
    output: StrPath | None = None,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Add to each loop the strongest YY1 site of each anchor, and the score of that pair of sites.

    Parameters
    ----------
    loops : DataFrame or path
        Loops whose anchors are at most 100 kb wide.
    genome : path
        The loops' assembly as FASTA, whole or as regions. It may be gzipped.
    peaks : DataFrame or path, optional
        YY1 ChIP-seq peaks, inside which the sites must lie. Without them, a loop with an anchor over 1 kb has no score,
        and a list of only such loops is refused.
    model : str, path or Model
        A bundled model's name, a model file, or a loaded model.
    output : path, optional
        Also write the result here.
    drop_out_of_bounds : bool
        Drop loops that lie past a chromosome's end, instead of stopping.
    threads, device, progress
        Cores to use (default: all), "cpu" or "cuda", and a function called with each step and the share done.

    Returns
    -------
    DataFrame
        The loops with `yy1_score`, each anchor's `yy1_site`, `yy1_strand` and `yy1_bits`, and `yy1_reason` if no score.

    Examples
    --------
    >>> import chromaloop, pandas as pd, pathlib
    >>> _ = pathlib.Path("yy1.fa").write_text(">chr1\\n" + ("GC" * 247 + "GGCCGCCATCTTG" + "A" * 493) * 4)
    >>> loop = dict(chrom1="chr1", start1=400, end1=600, chrom2="chr1", start2=2400, end2=2600)
    >>> chromaloop.annotate_yy1(pd.DataFrame([loop]), "yy1.fa").yy1_site2.tolist()
    [2499]
    """
    if output is not None:
        check_output(output, files_among(loops, genome, peaks, model))
    predictor, workers = Predictor(model, device), thread_count(threads)
    table = read_narrow_loops(loops)
    anchors = anchors_of(table)
    if peaks is None:
        intervals = _narrow_anchors(anchors, source_of(table))
    else:
        intervals = peaks_in(anchors, read_bed(peaks, set(anchors.chrom), source_of(table)))
    # Also look up each anchor's first base. That shows whether the FASTA file covers the loops, even if no peak does.
    probes = anchors.assign(end=anchors.start + 1, anchor=-1)
    searched = pd.concat([intervals, probes], ignore_index=True)
    found, sizes = strongest_sites(searched, genome, progress)
    kept = match_chromosomes(table, sizes, str(genome), drop_out_of_bounds=drop_out_of_bounds, keep_others=True).index
    if found.empty:
        raise ChromaloopError(f"no anchor of {source_of(table)} lies in {genome}; check the assembly and the regions")

    found = found.assign(anchor=searched.anchor).sort_values("bits", ascending=False, kind="stable")
    found = found[found.anchor >= 0].drop_duplicates("anchor").set_index("anchor")
    sites = found[found.site >= 0]
    faults = np.full(len(anchors), "is too wide to search without peaks" if peaks is None else "has no peak", object)
    faults[intervals.anchor] = "is not in the FASTA file"
    faults[found.index] = "has no YY1 motif" if peaks is None else "has no YY1 motif in a peak"
    faults[sites.index] = window_faults(windows_of(sites))
    count = len(table)
    first, second = (sites.reindex(range(at, at + count)).reset_index(drop=True) for at in (0, count))
    reason = reasons(faults[:count], faults[count:])
    reason[pd.isna(reason) & (first.site == second.site)] = "both anchors have the same site"

    def score(rows: np.ndarray) -> np.ndarray:
        return predictor.score_windows(windows_of(first.iloc[rows]), windows_of(second.iloc[rows]))

    predictor.warn_of_limits()
    scores, ready = np.full(count, np.nan), np.flatnonzero(pd.isna(reason))
    tasks = [ready[at : at + LOOPS_PER_TASK] for at in range(0, len(ready), LOOPS_PER_TASK)]
    for done, (rows, values) in enumerate(zip(tasks, in_order(score, tasks, workers), strict=True), 1):
        scores[rows] = values
        progress("scoring", done / len(tasks))
    columns = {"yy1_score": pd.Series(scores.round(6))}
    for side, site in enumerate((first, second), 1):
        columns |= {
            f"yy1_site{side}": site.site.astype("Int64"),
            f"yy1_strand{side}": site.minus.map({False: "+", True: "-"}),
            f"yy1_bits{side}": site.bits,
        }
    table = table.assign(**columns, yy1_reason=reason).loc[kept].reset_index(drop=True)
    if output is not None:
        write_loops(table, output)
    return table


def _narrow_anchors(anchors: pd.DataFrame, source: str) -> pd.DataFrame:
    """The anchors that are narrow enough to search without peaks, with their number as `anchor`."""
    narrow = (anchors.end - anchors.start <= LONGEST_SEARCHED_BP).to_numpy()
    if not narrow.reshape(2, -1).all(0).any():
        raise ChromaloopError(
            f"every loop of {source} has an anchor over {format_length(LONGEST_SEARCHED_BP)}, too wide for sequence "
            "alone to show where YY1 binds; give YY1 ChIP-seq peaks with `peaks`"
        )
    return anchors.assign(anchor=anchors.index)[narrow]
