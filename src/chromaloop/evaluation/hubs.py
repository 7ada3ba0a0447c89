"""Groups of three or more anchors that loops join more tightly than their degrees and distances explain."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.rewiring import Rewiring
from chromaloop.fdr import FDR, check_fdr
from chromaloop.genome import Length
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import write_table
from chromaloop.loops.matching import midpoints, tolerance_for
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.parallel import Progress, no_progress

DRAWS = 200
MAX_LOOPS = 200_000
MAX_PATHS = 2_000_000
MAX_CLIQUES = 100_000
HUB_COLUMNS = [
    "chrom", "start", "end", "kind", "n_anchors", "n_loops", "excess", "qvalue", "significant",
    "centre", "anchors",
]  # fmt: skip

_TOO_DENSE = "the loops are too dense to search for cliques; keep the strongest, or cluster pixels into loops first"


class Groups(NamedTuple):
    """Candidates of one kind: their anchors (a hub's centre first), their loops, and the excess over rewired graphs."""

    members: list[list[int]]
    loops: np.ndarray
    excess: np.ndarray


def find_hubs(
    loops: LoopSource,
    output: StrPath | None = None,
    *,
    tolerance: Length | None = None,
    fdr: float = FDR,
    seed: int = 0,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Find groups of three or more anchors that loops join more tightly than chance would.

    They are candidates: a contact map counts pairs, and cannot show that three anchors meet in one cell.

    Parameters
    ----------
    loops, output
        The loops, and optionally a TSV file to write.
    tolerance, fdr, seed, progress
        As the options of `chromaloop hubs`.

    Returns
    -------
    DataFrame
        A row for each clique or hub, with its `kind`, `anchors` and `qvalue`; lowest q-value first.

    Examples
    --------
    >>> hubs = chromaloop.find_hubs("loops.bedpe")
    >>> significant = hubs[hubs.qvalue < 0.05]
    """
    check_fdr(fdr)
    if output is not None:
        check_output(output, files_among(loops))
    calls = read_loops(loops, ranked=False)
    table = hub_table(calls, tolerance_for([calls], tolerance), fdr, seed, progress)
    if output is not None:
        write_table(table, output)
    return table


def hub_table(
    loops: pd.DataFrame, tolerance: int, fdr: float, seed: int, progress: Progress = no_progress
) -> pd.DataFrame:
    """Every clique and hub, surest first. `attrs["graph"]` has the size of the graph and how well the null fits it."""
    if len(loops) > MAX_LOOPS:
        raise ChromaloopError(f"{len(loops):,} loops are over the limit of {MAX_LOOPS:,}; keep the strongest")
    anchors, edges = merge_anchors(loops, tolerance)
    if (np.bincount(edges.ravel()) ** 2).sum() > MAX_PATHS:
        raise ChromaloopError(_TOO_DENSE)
    graph: dict[str, float] = {"anchors": len(anchors), "loops": len(edges)}
    table = pd.DataFrame(columns=HUB_COLUMNS)
    # Rewiring is skipped if there are no candidates.
    if len(edges) and any(each.members for each in _groups(_matrix(edges, np.ones(len(edges)), len(anchors))).values()):
        position = anchors.position.to_numpy()
        chain = Rewiring(edges, pd.factorize(anchors.chrom)[0], position, np.random.default_rng(seed))
        graphs = [edges]
        for draw in chain.draws(DRAWS):
            progress("rewiring", 0.6 * len(graphs) / DRAWS)
            graphs.append(draw.astype(np.int32))
        matrices = _novelties(graphs, len(anchors))
        real = _groups(next(matrices))
        excesses = {kind: [groups.excess] for kind, groups in real.items()}
        for number, matrix in enumerate(matrices):
            progress("searching the null", 0.6 + 0.4 * number / DRAWS)
            for kind, groups in _groups(matrix).items():
                excesses[kind].append(groups.excess)
        qvalues = _qvalues(excesses)
        parts = [_rows(kind, groups, anchors).assign(qvalue=qvalues[kind]) for kind, groups in real.items()]
        table = pd.concat([part for part in parts if len(part)])
        table = table.sort_values(["qvalue", "excess"], ascending=[True, False], ignore_index=True)
        table = table.assign(significant=table.qvalue < fdr)[HUB_COLUMNS]
        spans = [np.median(np.diff(position[each])) for each in graphs]
        graph |= {"median_span": float(spans[0]), "null_median_span": float(np.mean(spans[1:]))}
    table.attrs["graph"] = graph
    return table


def merge_anchors(loops: pd.DataFrame, tolerance: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Anchors in order of position (`chrom start end position`), and the (n, 2) distinct pairs that loops join.

    The midpoint with the most ends within `tolerance` bp takes those that are free, so anchors do not grow in chains.
    """
    codes, names = pd.factorize(loops.chrom1)
    stride = 2**41
    spots, spot, uses = np.unique(
        np.tile(codes, 2) * stride + np.concatenate(midpoints(loops)), return_inverse=True, return_counts=True
    )
    low, high = np.searchsorted(spots, spots - tolerance), np.searchsorted(spots, spots + tolerance, "right")
    total = np.concatenate([[0], np.cumsum(uses)])
    leader = np.full(len(spots), -1)
    for index in np.lexsort([-uses, total[low] - total[high]]).tolist():
        if leader[index] < 0:
            near = leader[low[index] : high[index]]
            near[near < 0] = index
    leaders, anchor = np.unique(leader[spot], return_inverse=True)
    ends = pd.DataFrame({edge: np.concatenate([loops[f"{edge}1"], loops[f"{edge}2"]]) for edge in ("start", "end")})
    anchors = ends.groupby(anchor).agg({"start": "min", "end": "max"})
    anchors = anchors.assign(chrom=names[spots[leaders] // stride], position=spots[leaders] % stride)
    pairs = np.sort(anchor.reshape(2, -1).T, axis=1)
    return anchors, np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def _matrix(edges: np.ndarray, values: np.ndarray, anchors: int) -> sparse.csr_array:
    upper = sparse.csr_array((values, tuple(edges.T)), shape=(anchors, anchors))
    return upper + upper.T


def _novelties(graphs: list[np.ndarray], anchors: int) -> Iterator[sparse.csr_array]:
    """Each graph with, for each of its loops, the share of graphs that lack it. The real one counts like any other."""
    seen = sparse.csr_array((anchors, anchors))
    for edges in graphs:
        seen += _matrix(edges, np.ones(len(edges)), anchors)
    for edges in graphs:
        # A loop that every graph has must not become an empty cell.
        yield _matrix(edges, 1 + 1e-9 - seen[edges[:, 0], edges[:, 1]] / len(graphs), anchors)


def _groups(novelty: sparse.csr_array) -> dict[str, Groups]:
    """Maximal cliques, and hubs: an anchor with three partners or more, unless together they are a clique."""
    joined = (novelty > 0).astype(np.float64)
    triangles = (joined @ joined) * joined
    closed = (novelty * (triangles > 0)).tocoo()
    weights = dict(zip(zip(closed.row.tolist(), closed.col.tolist(), strict=True), closed.data.tolist(), strict=True))
    cliques = [sorted(each) for each in islice(nx.find_cliques(nx.Graph(list(weights))), MAX_CLIQUES + 1)]
    if len(cliques) > MAX_CLIQUES:
        raise ChromaloopError(_TOO_DENSE)
    cliques.sort()
    sizes = np.array([len(each) for each in cliques], np.int64)
    totals = np.array([sum(weights[pair] for pair in combinations(each, 2)) for each in cliques])

    degree, among = np.diff(joined.indptr), triangles.sum(1) // 2
    centres = np.flatnonzero((degree >= 3) & (among < degree * (degree - 1) // 2))
    partners, bounds = joined.indices.tolist(), joined.indptr.tolist()
    hubs = [[centre, *partners[bounds[centre] : bounds[centre + 1]]] for centre in centres.tolist()]
    # The null keeps a centre's degree, so only the loops among its partners can be in excess.
    between = ((joined @ novelty) * joined).sum(1) / 2
    return {
        "clique": Groups(cliques, sizes * (sizes - 1) // 2, totals.round(2)),
        "hub": Groups(hubs, (degree + among)[centres].astype(np.int64), between[centres].round(2)),
    }


def _qvalues(excesses: dict[str, list[np.ndarray]]) -> dict[str, np.ndarray]:
    """For the first graph's groups, from the excesses of each kind in every graph.

    The false discovery rate at an excess is the other graphs' mean number of groups that reach it, over the graph's
    own. One chance triangle can make several groups, so no q-value may be below the share of graphs whose best rate is
    as low as the real one's.
    """
    best, qvalues = np.ones(DRAWS + 1), {}
    for kind, graphs in excesses.items():
        pooled = np.sort(np.concatenate(graphs))
        for number, own in enumerate(graphs):
            ascending = np.sort(own)
            in_all, found = (len(each) - np.searchsorted(each, ascending) for each in (pooled, ascending))
            rates = np.where(ascending > 0, (in_all - found + 1) / len(graphs) / found, 1)
            best[number] = rates.min(initial=best[number])
            if number == 0:
                qvalues[kind] = np.minimum.accumulate(rates)[np.searchsorted(ascending, own)]
    return {kind: values.clip((best <= best[0]).mean(), 1).round(6) for kind, values in qvalues.items()}


def _rows(kind: str, groups: Groups, anchors: pd.DataFrame) -> pd.DataFrame:
    chrom, start, end = (anchors[column].to_numpy() for column in ("chrom", "start", "end"))
    return pd.DataFrame(
        {
            "chrom": [chrom[each[0]] for each in groups.members],
            "start": [start[each].min() for each in groups.members],
            "end": [end[each].max() for each in groups.members],
            "kind": kind,
            "n_anchors": [len(each) for each in groups.members],
            "n_loops": groups.loops,
            "excess": groups.excess,
            "centre": [f"{start[each[0]]}-{end[each[0]]}" if kind == "hub" else None for each in groups.members],
            "anchors": [",".join(f"{start[one]}-{end[one]}" for one in sorted(each)) for each in groups.members],
        }
    )
