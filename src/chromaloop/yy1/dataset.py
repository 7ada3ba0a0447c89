"""Labelled pairs from loops, peaks and a genome, by the rules of DeepYY1 and CapsNetYY1."""

import logging

import bioframe
import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.coordinates import match_chromosomes
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import find_column, numbers, source_of, write_table
from chromaloop.io.tracks import TrackSource, read_bed
from chromaloop.loops.table import ANCHOR_COLUMNS, LoopSource, read_loops
from chromaloop.parallel import Progress, no_progress
from chromaloop.yy1.anchors import anchors_of, peaks_in, read_narrow_loops
from chromaloop.yy1.bases import decode
from chromaloop.yy1.genome_sites import strongest_sites, windows_of
from chromaloop.yy1.predictor import window_faults

log = logging.getLogger(__name__)

MIN_CONFIDENCE = 0.9
SEARCH_BP = 150
"""How far a site may lie from its anchor's summit. Both classes use it, as a wider search finds stronger motifs."""

SHIFTS_PER_LOOP = 4
SHIFT_BP = (20_000, 200_000)
# `score` is not among these, because a score can be on any scale.
_CONFIDENCE_NAMES = ("confidence", "Bayes mixture 1", "probability", "posterior")


def make_dataset(
    loops: LoopSource,
    peaks: TrackSource,
    genome: StrPath,
    *,
    output: StrPath | None = None,
    negatives: LoopSource | None = None,
    confidence: str | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    seed: int = 0,
    drop_out_of_bounds: bool = False,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Make labelled pairs for `train_yy1` from loops, YY1 peaks and a genome.

    Each sequence is centred on the strongest motif within 150 bp of the summit of its anchor's only peak, or else of
    a random base of the anchor.

    Parameters
    ----------
    loops, peaks : DataFrame or path
        Positives are the confident loops with exactly one peak in each anchor.
    genome : path
        The loops' assembly as FASTA.
    output : path, optional
        Also write the result here.
    negatives : DataFrame or path, optional
        Pairs that do not loop, beside those of confidence 0. With neither, the positives are shifted to make some.
    confidence : str, optional
        The column with each loop's probability. Default: found by name, or else every loop has 1.
    min_confidence : float
        The least confidence of a positive.
    drop_out_of_bounds : bool
        Drop loops that lie past a chromosome's end, instead of stopping.
    seed, progress
        The seed of all random draws, and a function called with each step and the share done.

    Returns
    -------
    DataFrame
        `label`, `seq1`, `seq2` and each pair's place: the positives, and then at most as many negatives.

    Examples
    --------
    >>> import chromaloop, pandas as pd, pathlib
    >>> _ = pathlib.Path("yy1.fa").write_text(">chr1\\n" + ("GC" * 247 + "GGCCGCCATCTTG" + "A" * 493) * 4)
    >>> first = dict(chrom1="chr1", start1=[400, 1400], end1=[600, 1600])
    >>> loops = pd.DataFrame(dict(first, chrom2="chr1", start2=3400, end2=3600, confidence=[1, 0]))
    >>> peaks = pd.DataFrame(dict(chrom="chr1", start=[450, 3450], end=[550, 3550]))
    >>> chromaloop.make_dataset(loops, peaks, "yy1.fa").label.tolist()
    [1, 0]
    """
    if output is not None:
        check_output(output, files_among(loops, peaks, genome, negatives))
    rng = np.random.default_rng(seed)
    table = read_narrow_loops(loops)
    track = read_bed(peaks, set(table.chrom1), source_of(table))
    probability = _confidence(table, confidence)
    confident = table[probability >= min_confidence]
    if confident.empty:
        raise ChromaloopError(
            f"no loop in {source_of(table)} has confidence {min_confidence:g}; lower `min_confidence`"
        )
    positives = confident[~np.isnan(_summits(anchors_of(confident), track)).reshape(2, -1).any(0)]
    if positives.empty:
        raise ChromaloopError(
            f"none of {len(confident):,} confident loops has exactly one peak in each anchor; "
            "check that the loops and the peaks are of one assembly and cell type"
        )
    others = table[probability == 0][ANCHOR_COLUMNS]
    if negatives is not None:
        others = pd.concat(
            [others, read_loops(negatives, set(table.chrom1), source_of(table), ranked=False)[ANCHOR_COLUMNS]]
        )
    elif others.empty:
        log.info("no loop has confidence 0, so the negatives are the positives shifted along their chromosomes")
        others = _shifted(positives, table, rng)
    # Positives come first, so that they win where a pair occurs with both labels.
    pairs = pd.concat([positives[ANCHOR_COLUMNS].assign(label=1), others.assign(label=0)])
    pairs = pairs.drop_duplicates(ANCHOR_COLUMNS, ignore_index=True)

    anchors = anchors_of(pairs)
    summit = _summits(anchors, track)
    anywhere = rng.integers(anchors.start, np.maximum(anchors.end, anchors.start + 1))
    centre = np.where(np.isnan(summit), anywhere, summit).astype(int)
    sites, sizes = strongest_sites(anchors.assign(start=centre - SEARCH_BP, end=centre + SEARCH_BP), genome, progress)
    match_chromosomes(table, sizes, str(genome), drop_out_of_bounds=drop_out_of_bounds, keep_others=True)
    sites = sites[(sites.site >= 0) & (window_faults(windows_of(sites)) == "")]
    pairs = _with_sequences(pairs, sites)
    loops_left, others_left = pairs[pairs.label == 1], pairs[pairs.label == 0]
    if loops_left.empty or others_left.empty:
        raise ChromaloopError(
            f"only {len(loops_left):,} loops and {len(others_left):,} negatives have a YY1 motif at both anchors in "
            f"{genome}; check that it covers them"
        )
    others_left = others_left.sample(min(len(loops_left), len(others_left)), random_state=rng).sort_index()
    log.info(
        "%s loops: %s confident, %s with one peak in each anchor, %s with both motifs in the genome; %s negatives",
        *(f"{len(part):,}" for part in (table, confident, positives, loops_left, others_left)),
    )
    pairs = pd.concat([loops_left, others_left], ignore_index=True)
    if output is not None:
        write_table(pairs, output)
    return pairs


def _confidence(loops: pd.DataFrame, name: str | None) -> np.ndarray:
    """Read each loop's confidence from the column `name`, or else from a column with one of the usual names."""
    column = find_column(loops, *([name] if name else _CONFIDENCE_NAMES))
    if name and not column:
        raise ChromaloopError(f"{source_of(loops)} has no column {name!r}; choose from {listing(loops.columns[6:])}")
    if not column:
        log.info(
            "%s: every loop counts as confident; to choose among them, name a column with `confidence`",
            source_of(loops),
        )
        return np.ones(len(loops))
    values = numbers(loops, column, missing=True)
    if ((values < 0) | (values > 1)).any():
        raise ChromaloopError(f"{column} in {source_of(loops)} is not from 0 to 1; name another with `confidence`")
    return values


def _summits(anchors: pd.DataFrame, peaks: pd.DataFrame) -> np.ndarray:
    """The summit of each anchor's only peak; NaN if it has none or several."""
    met = peaks_in(anchors, peaks).drop_duplicates("anchor", keep=False)
    return met.set_index("anchor").summit.reindex(anchors.index).to_numpy(float)


def _shifted(positives: pd.DataFrame, known: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Move copies of the positives along their chromosomes, and keep those that touch no anchor of a known loop."""
    moved = pd.concat([positives[ANCHOR_COLUMNS]] * SHIFTS_PER_LOOP, ignore_index=True)
    shift = rng.integers(*SHIFT_BP, size=len(moved)) * rng.choice([-1, 1], len(moved))
    moved[["start1", "end1", "start2", "end2"]] += shift[:, None]
    moved = moved[(moved.start1 >= 0) & (moved.start2 >= 0)]
    touching = bioframe.count_overlaps(anchors_of(moved), anchors_of(known).drop_duplicates())["count"].to_numpy(int)
    return moved[~touching.reshape(2, -1).any(0)]


def _with_sequences(pairs: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """Add the sequences to pairs that have two different sites. Of pairs with the same sites, keep the first."""
    count = len(pairs)
    rows = pairs.index[pairs.index.isin(sites.index) & (pairs.index + count).isin(sites.index)]
    both = [sites.loc[rows + offset].set_axis(rows) for offset in (0, count)]
    result = pairs.loc[rows, ["label"]]
    for side, found in enumerate(both, 1):
        result[f"seq{side}"] = [decode(window) for window in windows_of(found)]
    result["chrom"] = pairs.chrom1[rows]
    for side, found in enumerate(both, 1):
        result[f"site{side}"], result[f"strand{side}"] = found.site, found.minus.map({False: "+", True: "-"})
    return result[result.site1 != result.site2].drop_duplicates(["chrom", "site1", "site2"])
