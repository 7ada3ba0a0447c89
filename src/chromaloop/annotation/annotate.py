"""`annotate`: add the genes, peaks, motifs and states in each loop's anchors to a table of loops."""

import pandas as pd

from chromaloop.annotation.anchors import anchor_genes, anchor_peaks, loop_classes, motif_orientation
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Length, parse_length
from chromaloop.io.named import Named, by_name, files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tracks import TrackSource, read_genes, read_track
from chromaloop.loops.matching import spans
from chromaloop.loops.table import LoopSource, read_loops, write_loops


def annotate(
    loops: LoopSource,
    output: StrPath | None = None,
    *,
    genes: TrackSource | None = None,
    peaks: "Named | None" = None,
    motifs: TrackSource | None = None,
    states: TrackSource | None = None,
    padding: Length = 0,
) -> pd.DataFrame:
    """Add to each loop the genes, peaks, motifs and states in its anchors.

    Parameters
    ----------
    loops, output
        The loops, and optionally a BEDPE file to write.
    genes, motifs, states : path or DataFrame, optional
        Genes as GTF, GFF3 or BED; motifs and states as in `motif_orientation` and `loop_classes`.
    peaks : path, DataFrame or dict of them, optional
        A track called NAME gives `NAME_peaks1` and `NAME_peaks2`; a bigWig, `NAME_signal1` and `NAME_signal2`.
    padding : int or str
        Widens each anchor on both sides.

    Returns
    -------
    DataFrame
        The loops in their own order, with `span` and the columns of each annotation.

    Examples
    --------
    >>> chromaloop.annotate("loops.bedpe", genes="genes.bed", peaks={"ctcf": "peaks.bed"}).columns[-4:].tolist()
    ['genes1', 'genes2', 'ctcf_peaks1', 'ctcf_peaks2']
    """
    peaks, padding = by_name(peaks, "track"), parse_length(padding)
    if genes is None and motifs is None and states is None and not peaks:
        raise ChromaloopError("there is nothing to annotate with; add `genes`, `peaks`, `motifs` or `states`")
    if output is not None:
        check_output(output, files_among(loops, genes, motifs, states, *peaks.values()))
    table = read_loops(loops, ranked=False)
    parts = [pd.DataFrame({"span": spans(table)})]
    if genes is not None:
        parts.append(anchor_genes(table, read_genes(genes), padding))
    parts += [anchor_peaks(table, read_track(source), padding).add_prefix(f"{name}_") for name, source in peaks.items()]
    if motifs is not None:
        parts.append(motif_orientation(table, motifs, padding))
    if states is not None:
        parts.append(loop_classes(table, states, padding))
    facts = pd.concat(parts, axis=1)
    table = table.drop(columns=facts.columns, errors="ignore").join(facts)
    if output is not None:
        write_loops(table, output)
    return table
