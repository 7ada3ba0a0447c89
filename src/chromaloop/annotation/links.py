"""Which element or variant reaches which gene through a loop.

The chromosomes are laid on one axis, `STRIDE` bp apart, so that one binary search finds overlaps in the whole genome.
"""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

from chromaloop.annotation.anchors import track_chromosomes
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, chromosome_key, format_length, parse_length, shared_names
from chromaloop.io.coordinates import STRIDE
from chromaloop.io.elements import named_by_place, read_elements
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import source_of, write_table
from chromaloop.io.tracks import TrackSource, read_promoters
from chromaloop.loops.evidence import ALL_LABELS, evidence_of
from chromaloop.loops.matching import expand_ranges
from chromaloop.loops.selection import Labels, loops_to_analyse
from chromaloop.loops.table import LoopSource, as_numbers, read_loops

log = logging.getLogger(__name__)

MAX_REACH = 1_000_000
MAX_PAIRS = 10_000_000


def find_links(
    loops: LoopSource,
    output: StrPath | None = None,
    *,
    genes: TrackSource,
    elements: TrackSource | None = None,
    promoter: Length = 2_000,
    padding: Length = 0,
    only: Labels | None = None,
) -> pd.DataFrame:
    """Link each element or variant in one anchor of a loop to the genes with a promoter in the other.

    Parameters
    ----------
    loops, output
        The loops, such as the table of `compare_maps`, and optionally a TSV file to write.
    genes : path or DataFrame
        GTF, GFF3, a BioMart table, or BED with names and strands. Every transcript's start is a promoter.
    elements : path or DataFrame, optional
        Peaks or variants: BED, VCF, or a table with `chrom` and a one-based `pos`. Default: the anchors themselves.
    promoter : int or str
        A promoter reaches this far to each side of its transcription start site.
    padding : int or str
        Widens each anchor on both sides.
    only : str or list of str, optional
        Use only the loops with this `evidence` or `change`, such as "dot" or "gained,lost".

    Returns
    -------
    DataFrame
        A row for each element, gene and loop, in order of position: `element`, `gene`, their positions, `distance`,
        `nearest`, `nearest_gene`, `skipped`, `promoter_promoter`, then the element's own columns, with
        `element_` before their names, and the loop's own, such as its `evidence`.

    Examples
    --------
    >>> links = chromaloop.find_links("planted.bedpe", genes="genes.bed", elements="peaks.bed")
    >>> links.columns[:5].tolist()
    ['element', 'gene', 'chrom', 'element_start', 'element_end']
    >>> past_the_nearest_gene = links[~links.nearest]
    """
    reach, padding = parse_length(promoter), parse_length(padding)
    if max(reach, padding) > MAX_REACH:
        raise ChromaloopError(f"`promoter` and `padding` can be at most {format_length(MAX_REACH)}")
    if output is not None:
        check_output(output, files_among(loops, genes, elements))
    table, promoters = loops_to_analyse(read_loops(loops, ranked=False), only), read_promoters(genes)
    genome = {*table.chrom1.unique(), *promoters.chrom.unique()}
    if elements is None:
        sites = named_by_place(_anchors(table).drop_duplicates().assign(name="."))
    else:
        sites = read_elements(elements, genome, _touching(_anchors(table), padding))
        counts = sites.attrs.pop("per_chromosome")
        with_loops = shared_names(counts, table.chrom1.unique(), source_of(sites), source_of(table))
        if others := {chrom: count for chrom, count in counts.items() if chrom not in with_loops}:
            message = "%s: %s elements are on chromosomes without loops (%s)"
            log.info(message, source_of(sites), f"{sum(others.values()):,}", listing(others))
    if len(bare := table.chrom1[track_chromosomes(table, promoters).isna()]):
        log.info("%s has no genes on %s (%s loops)", source_of(promoters), listing(bare.unique()), f"{len(bare):,}")
    links = link_table(table, promoters, sites, reach, padding, own_anchor_only=elements is None)
    _count_by_evidence(links)
    if output is not None:
        write_table(links, output)
    return links


def _count_by_evidence(links: pd.DataFrame) -> None:
    if links.empty or (evidence := evidence_of(links)) is None:
        return
    counts = evidence.value_counts()
    kinds = [f"{counts[label]:,} {label}" for label in ALL_LABELS if label in counts]
    kinds += [f"{evidence.isna().sum():,} without a label"] if evidence.hasnans else []
    advice = "; an inferred loop shows no dot of its own, and `only=dot` leaves those out" * ("inferred" in counts)
    log.info("links by the evidence of their loops: %s%s", ", ".join(kinds), advice)


def _touching(anchors: pd.DataFrame, padding: int) -> Callable[[pd.DataFrame], np.ndarray]:
    """Return a function that tells which rows of a table of elements overlap any of the padded anchors."""
    keys = anchors.chrom.map({name: chromosome_key(name) for name in anchors.chrom.unique()})
    stretches = {
        key: (own.start.to_numpy() - padding, np.append(-1, own.end.cummax().to_numpy() + padding))
        for key, own in anchors.sort_values("start").groupby(keys)
    }

    def touching(elements: pd.DataFrame) -> np.ndarray:
        starts, ends, found = elements.start.to_numpy(), elements.end.to_numpy(), np.zeros(len(elements), bool)
        for chrom, rows in elements.groupby("chrom").indices.items():
            if (key := chromosome_key(str(chrom))) in stretches:
                # Of the anchors that start before an element ends, one must reach past its start.
                lows, furthest = stretches[key]
                found[rows] = furthest[np.searchsorted(lows, ends[rows])] > starts[rows]
        return found

    return touching


class Promoters:
    """The transcription start sites in order of `position`, with the number of the `gene` that each belongs to.

    Sets of neighbouring promoters are passed as ranges, shape (2, n): the index of the first, and one past the last.
    """

    def __init__(self, table: pd.DataFrame, offsets: np.ndarray) -> None:
        table = table.assign(position=offsets + table.tss.to_numpy(np.int64), offset=offsets)
        self.table = table.sort_values(["position", "name", "gene_id"], ignore_index=True)
        self.position = self.table.position.to_numpy()
        self.gene = self.table.groupby(["offset", "gene_id"]).ngroup().to_numpy()
        places = pd.Series(np.arange(len(table)))
        self._previous_of_gene = places.groupby(self.gene).shift(fill_value=-1).to_numpy()
        self._by_gene = np.sort(self.gene * len(table) + places.to_numpy())

    def within(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The range of the promoters in each half-open interval."""
        return np.searchsorted(self.position, [start, np.maximum(start, end)])

    def include(self, gene: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        """Whether each range includes a promoter of the matching entry in `gene`."""
        first, stop = np.searchsorted(self._by_gene, gene * len(self.gene) + ranges)
        return stop > first

    def count_genes(self, ranges: np.ndarray) -> np.ndarray:
        """The number of distinct genes in each range."""
        keys, which = np.unique(ranges[0] * (len(self.gene) + 1) + ranges[1], return_inverse=True)
        bounds = zip(*np.divmod(keys, len(self.gene) + 1), strict=True)
        counts = [np.count_nonzero(self._previous_of_gene[first:stop] < first) for first, stop in bounds]
        return np.array(counts, np.int64)[which]

    def nearest(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The range of the promoters that are closest to each interval. It holds several if they tie."""
        after = np.searchsorted(self.position, start)
        neighbours = self.position[np.clip([after - 1, after], 0, len(self.position) - 1)]
        gap = _distance(start, end, neighbours).min(axis=0)
        return self.within(start - gap, end + gap)


def link_table(
    loops: pd.DataFrame, genes: pd.DataFrame, elements: pd.DataFrame, reach: int, padding: int, own_anchor_only: bool
) -> pd.DataFrame:
    """The table of `find_links`. With `own_anchor_only`, an element must equal an anchor, not just overlap it."""
    anchors = _anchors(loops)
    anchor_offsets, gene_offsets, element_offsets = _offsets(anchors, genes, elements)
    promoters = Promoters(genes, gene_offsets)
    starts, ends = elements[["start", "end"]].to_numpy(np.int64).T + element_offsets
    low, high = anchors[["start", "end"]].to_numpy(np.int64).T + anchor_offsets
    anchor, element = _overlaps(low - padding, high + padding, starts, ends)
    if own_anchor_only:
        same = (low[anchor] == starts[element]) & (high[anchor] == ends[element])
        anchor, element = anchor[same], element[same]
    in_anchor = promoters.within(low - padding - reach, high + padding + reach)
    # Rolling by the number of loops swaps left and right anchors, which gives the promoters at the other end.
    pair, site = _expand(*np.roll(in_anchor, len(loops), axis=1)[:, anchor])
    loop, element = anchor[pair] % max(len(loops), 1), element[pair]
    distance = _distance(starts[element], ends[element], promoters.position[site])
    found = pd.DataFrame({"loop": loop, "element": element, "gene": promoters.gene[site], "site": site})
    # An element inside a promoter needs no loop to reach it. Of a gene's other promoters, only the closest is kept.
    found = found.assign(distance=distance, start=starts[element])[distance > reach].sort_values(["distance", "site"])
    found = found.drop_duplicates(["loop", "element", "gene"]).sort_values(["start", "element", "site", "loop"])

    loop, element, gene, site = found[["loop", "element", "gene", "site"]].to_numpy().T
    start, end, tss = starts[element], ends[element], promoters.position[site]
    between = promoters.within(np.where(tss < start, tss + 1, end), np.where(tss < start, start, tss))
    closest = promoters.nearest(start, end)
    nearest = promoters.include(gene, closest)
    chosen, target = elements.take(element), promoters.table.take(site)
    columns = {
        "element": chosen.name,
        "gene": target.name,
        "chrom": loops.chrom1.take(loop),
        "element_start": chosen.start,
        "element_end": chosen.end,
        "tss": target.tss,
        "strand": target.strand,
        "gene_id": target.gene_id,
        "distance": found.distance,
        "nearest": nearest,
        "nearest_gene": promoters.table.name.iloc[np.where(nearest, site, closest[0])],
        "skipped": promoters.count_genes(between) - promoters.include(gene, between),
        "promoter_promoter": (in_anchor[1] > in_anchor[0]).reshape(2, -1).all(axis=0)[loop],
    } | {name: as_numbers(chosen[name]) for name in chosen.columns if name.startswith("element_")}
    own = loops.drop(columns="score") if loops.score.isna().all() else loops
    own = own.rename(columns={name: f"loop_{name}" for name in columns}).take(loop).reset_index(drop=True)
    return pd.concat([pd.DataFrame({name: np.asarray(values) for name, values in columns.items()}), own], axis=1)


def _anchors(loops: pd.DataFrame) -> pd.DataFrame:
    """The anchors as `chrom start end`, at least one base long: first all the left ones, then all the right ones."""
    edges = ["chrom", "start", "end"]
    sides = [loops[[edge + side for edge in edges]].set_axis(edges, axis=1) for side in "12"]
    return pd.concat(sides, ignore_index=True).assign(end=lambda each: np.maximum(each.end, each.start + 1))


def _offsets(*tables: pd.DataFrame) -> list[np.ndarray]:
    """For each row of each table, where its chromosome starts on the one axis."""
    keys = {name: chromosome_key(name) for table in tables for name in table.chrom.unique()}
    offsets = dict(zip(keys, STRIDE * pd.factorize(pd.Series(list(keys.values())))[0], strict=True))
    return [table.chrom.map(offsets).to_numpy(np.int64) for table in tables]


def _distance(start: np.ndarray, end: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The distance in bp from a position to the closest base of an interval."""
    return np.maximum(np.maximum(start - position, position - (end - 1)), 0)


def _overlaps(low: np.ndarray, high: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each anchor and element that overlap, which means that one starts inside the other."""
    by_start, by_low = np.argsort(starts), np.argsort(low)
    anchor, inside = _expand(*np.searchsorted(starts[by_start], [low, high]))
    element, covered = _expand(*np.searchsorted(low[by_low], [starts + 1, ends]))
    return np.concatenate([anchor, by_low[covered]]), np.concatenate([by_start[inside], element])


def _expand(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if (stop - first).sum() > MAX_PAIRS:
        raise ChromaloopError(
            f"there would be over {MAX_PAIRS:,} links; give fewer elements or loops, or less `padding`"
        )
    return expand_ranges(first, stop)
