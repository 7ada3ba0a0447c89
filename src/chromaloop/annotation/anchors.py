"""What lies in each loop's anchors: genes, peaks, CTCF motifs and chromatin states.

Every function returns a row for each loop that `read_loops` keeps, with the left anchor as 1. Rows of a DataFrame keep
their labels, so `loops.join(result)` lines up. `padding` widens anchors by that many bp on each side. Where a state
or motif file lacks a loop's chromosome, the loop's values are missing, rather than `none`.
"""

import re

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, parse_length, shared_names
from chromaloop.io.bigwig import BigWig
from chromaloop.io.tables import source_of
from chromaloop.io.tracks import Track, TrackSource, read_bed
from chromaloop.loops.table import LoopSource, as_loops

LOOP_CLASSES = ("P-P", "E-P", "E-E", "N-P", "E-N", "N-N")
ORIENTATIONS = ("convergent", "tandem", "divergent", "ambiguous", "none")

# These match ChromHMM's state names, and the codes of ENCODE's segmentation and candidate regulatory elements.
_PROMOTER = re.compile(r"tss|prom|bivflnk|^(\d+_)?(PF|PLS)\b", re.IGNORECASE)
_ENHANCER = re.compile(r"enh|txreg|^(\d+_)?(W?E|[pd]?ELS)\b", re.IGNORECASE)


def anchor_genes(loops: pd.DataFrame, genes: pd.DataFrame, padding: Length = 0) -> pd.DataFrame:
    """Return `genes1` and `genes2`: the genes that start in each anchor, in order of position and joined by commas."""
    import bioframe  # It imports pyplot, which is slow.

    anchors = _anchors(loops, genes, padding)
    starts = pd.DataFrame({"chrom": genes.chrom, "start": genes.tss, "end": genes.tss + 1, "name": genes["name"]})
    starts = starts.sort_values("start", kind="stable", ignore_index=True)
    found = bioframe.overlap(anchors.dropna(), starts, how="inner", return_index=True).sort_values("index_")
    names = found.drop_duplicates(["index", "name_"]).groupby("index").name_.agg(",".join)
    return _by_side(loops, "genes", names.reindex(anchors.index).to_numpy(object, na_value=None))


def anchor_peaks(loops: pd.DataFrame, track: Track, padding: Length = 0) -> pd.DataFrame:
    """Count the peaks in each anchor as `peaks1` and `peaks2`, or average a bigWig as `signal1` and `signal2`."""
    anchors = _anchors(loops, track, padding)
    if not isinstance(track, BigWig):
        return _by_side(loops, "peaks", _count(anchors, track))
    means = np.full(len(anchors), np.nan)
    for chrom, group in anchors.groupby("chrom"):
        means[group.index] = track.means(str(chrom), group.start.to_numpy(), group.end.to_numpy())[:, 0]
    return _by_side(loops, "signal", means)


def motif_orientation(loops: LoopSource, motifs: TrackSource, padding: Length = 0) -> pd.DataFrame:
    """Find the orientation of the CTCF motifs in each loop's anchors.

    Parameters
    ----------
    loops, motifs : path or DataFrame
        The loops, and motifs as BED with strands.
    padding : int or str
        Widens each anchor on both sides.

    Returns
    -------
    DataFrame
        `motif1` and `motif2` (forward, reverse, both or none), and the `orientation`: none if an anchor has no
        motif, ambiguous if one has both strands, else convergent, tandem or divergent. Rows keep the labels of
        `loops`, and are missing on chromosomes that `motifs` lacks.

    Examples
    --------
    >>> chromaloop.motif_orientation("planted.bedpe", "motifs.bed").columns.tolist()
    ['motif1', 'motif2', 'orientation']
    """
    loops, motifs = as_loops(loops, ranked=False), read_bed(motifs)
    check_motifs(motifs)
    anchors = _anchors(loops, motifs, padding)
    forward, reverse = (_count(anchors, motifs[motifs.strand == strand]) > 0 for strand in "+-")
    table = _by_side(loops, "motif", np.array(["none", "forward", "reverse", "both"])[forward + 2 * reverse])
    table["orientation"] = np.select(
        [table.eq("none").any(axis=1), table.eq("both").any(axis=1), table.motif1 == table.motif2],
        ["none", "ambiguous", "tandem"],
        np.where(table.motif1 == "forward", "convergent", "divergent"),
    )
    return table.where(_covered(loops, anchors), axis=0)


def loop_classes(loops: LoopSource, states: TrackSource, padding: Length = 0) -> pd.DataFrame:
    """Class each loop by the promoters and enhancers in its anchors.

    Parameters
    ----------
    loops, states : path or DataFrame
        The loops, and ChromHMM's states as BED with names.
    padding : int or str
        Widens each anchor on both sides.

    Returns
    -------
    DataFrame
        `class1` and `class2` (P for promoter, else E for enhancer, else N), and the loop's `class`, such as E-P.
        Rows keep the labels of `loops`, and are missing on chromosomes that `states` lacks.

    Examples
    --------
    >>> chromaloop.loop_classes("planted.bedpe", "states.bed")["class"][0]
    'E-P'
    """
    loops, states = as_loops(loops, ranked=False), read_bed(states)
    kinds = state_kinds(states)
    anchors = _anchors(loops, states, padding)
    promoter, enhancer = (_count(anchors, states[kinds == kind]) > 0 for kind in "PE")
    table = _by_side(loops, "class", np.select([promoter, enhancer], ["P", "E"], "N"))
    table["class"] = ["-".join(sorted(pair)) for pair in zip(table.class1, table.class2, strict=True)]
    return table.where(_covered(loops, anchors), axis=0)


def class_shares(classes: pd.DataFrame) -> pd.DataFrame:
    """Count the `loops` in each `class` of `loop_classes`, and give their `share` of all loops that have a class."""
    counts = classes["class"].value_counts().reindex(LOOP_CLASSES, fill_value=0).reset_index(drop=True)
    return pd.DataFrame({"class": LOOP_CLASSES, "loops": counts, "share": counts / counts.sum()})


def convergence(orientations: pd.DataFrame) -> pd.DataFrame:
    """Give the share of loops whose CTCF motifs are convergent.

    Parameters
    ----------
    orientations : DataFrame
        The result of `motif_orientation`.

    Returns
    -------
    DataFrame
        One row: the loops of each orientation, and the convergent `share` of the `oriented` ones (chance is a
        quarter), with its 95% Wilson interval from `low` to `high`.

    Examples
    --------
    >>> orientations = chromaloop.motif_orientation("planted.bedpe", "motifs.bed")
    >>> chromaloop.convergence(orientations).share.tolist()
    [1.0]
    """
    counts = orientations.orientation.value_counts().reindex(ORIENTATIONS, fill_value=0)
    oriented = int(counts[["convergent", "tandem", "divergent"]].sum())
    share = low = high = np.nan
    if oriented:
        from scipy.stats import binomtest

        share = counts["convergent"] / oriented
        low, high = binomtest(int(counts["convergent"]), oriented).proportion_ci(method="wilson")
    return pd.DataFrame([{**counts, "oriented": oriented, "share": share, "low": low, "high": high}])


def state_kinds(states: pd.DataFrame) -> pd.Series:
    """Class each segment as promoter (P), enhancer (E) or neither (N), by its ChromHMM or ENCODE state name."""
    names = states.name.unique()
    kinds = {name: "P" if _PROMOTER.search(name) else "E" if _ENHANCER.search(name) else "N" for name in names}
    if set(kinds.values()) == {"N"}:
        raise ChromaloopError(
            f"{source_of(states)} has no promoter or enhancer among its states ({listing(names, 5)}); "
            "give ChromHMM's file with names such as 1_TssA or Enh in column 4, not numbers"
        )
    return states.name.map(kinds)


def check_motifs(motifs: pd.DataFrame) -> None:
    if len(motifs) and not motifs.strand.isin(["+", "-"]).any():
        raise ChromaloopError(f"{source_of(motifs)} has no strands; give motifs as BED with + or - in column 6")


def track_chromosomes(loops: pd.DataFrame, track: Track) -> pd.Series:
    """Each loop's chromosome as the track names it, or NaN if the track lacks it. Fails if the track lacks all."""
    known, source = (
        (list(track.names), str(track.path)) if isinstance(track, BigWig) else (track.chrom.unique(), source_of(track))
    )
    return loops.chrom1.map(shared_names(loops.chrom1.unique(), known, source_of(loops), source))


def _anchors(loops: pd.DataFrame, track: Track, padding: Length) -> pd.DataFrame:
    """A table of all left anchors followed by all right anchors. An anchor that is a point becomes one base long."""
    starts, ends = (loops[[f"{edge}1", f"{edge}2"]].to_numpy(np.int64).T.ravel() for edge in ("start", "end"))
    chrom = np.tile(track_chromosomes(loops, track).to_numpy(object), 2)
    extra = parse_length(padding)
    return pd.DataFrame({"chrom": chrom, "start": starts - extra, "end": np.maximum(ends, starts + 1) + extra})


def _covered(loops: pd.DataFrame, anchors: pd.DataFrame) -> pd.Series:
    return pd.Series(anchors.chrom.notna().to_numpy()[: len(loops)], loops.index)


def _by_side(loops: pd.DataFrame, stem: str, values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({f"{stem}1": values[: len(loops)], f"{stem}2": values[len(loops) :]}, loops.index)


def _count(anchors: pd.DataFrame, intervals: pd.DataFrame) -> np.ndarray:
    """The number of intervals that overlap each anchor."""
    import bioframe  # It imports pyplot, which is slow.

    # Many loops share an anchor, above all among pairs of sites, so each anchor is counted once.
    counts = bioframe.count_overlaps(anchors.dropna().drop_duplicates(), intervals[["chrom", "start", "end"]])
    return anchors.merge(counts, how="left")["count"].to_numpy(np.int64, na_value=0)
