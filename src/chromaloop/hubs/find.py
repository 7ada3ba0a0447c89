"""Groups of three or more anchors that loops join more tightly than their degrees and distances explain."""

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.fdr import FDR, check_fdr
from chromaloop.genome import Length
from chromaloop.hubs.graph import Groups, find_groups, has_loops, loop_keys, members
from chromaloop.hubs.rewiring import Rewiring
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import write_table
from chromaloop.loops.anchors import anchors_of
from chromaloop.loops.matching import tolerance_for
from chromaloop.loops.selection import without_artefacts
from chromaloop.loops.table import LoopSource, read_loops
from chromaloop.parallel import Progress, no_progress

DRAWS = 200
MAX_LOOPS = 200_000
# The random graphs do not keep the direction of an anchor's loops, because the test would then lose most of its power.
# Where anchors favour one direction, chance triangles are about a tenth more common than in the random graphs, and
# several at once are up to twice as common. The lowest possible q-value is raised by this factor to cover that.
SAFETY_FACTOR = 2
HUB_COLUMNS = [
    "chrom", "start", "end", "kind", "n_anchors", "n_loops", "excess", "qvalue", "significant",
    "centre", "anchors",
]  # fmt: skip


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
    calls = without_artefacts(read_loops(loops, ranked=False))
    if len(calls) > MAX_LOOPS:
        raise ChromaloopError(f"{len(calls):,} loops are over the limit of {MAX_LOOPS:,}; keep the strongest")
    anchors, edges = merge_anchors(calls, tolerance_for([calls], tolerance))
    facts: dict[str, float] = {"anchors": len(anchors), "loops": len(edges)}
    table = pd.DataFrame(columns=HUB_COLUMNS)
    graphs = [loop_keys(*edges.T)]
    groups = [find_groups(graphs[0])]
    if any(len(each.n_loops) for each in groups[0].values()):
        position = anchors.position.to_numpy()
        spans = [np.median(np.diff(position[edges]))]
        for draw in Rewiring(edges, pd.factorize(anchors.chrom)[0], position, np.random.default_rng(seed)).draws(DRAWS):
            progress("rewiring", len(graphs) / DRAWS)
            graphs.append(np.sort(loop_keys(*draw.T)))
            groups.append(find_groups(graphs[-1]))
            spans.append(np.median(position[draw[:, 1]] - position[draw[:, 0]]))
        excesses = _excesses(graphs, groups)
        qvalues = _qvalues(excesses)
        parts = [
            _rows(each, graphs[0], anchors).assign(kind=kind, excess=excesses[kind][0], qvalue=qvalues[kind])
            for kind, each in groups[0].items()
            if len(each.n_loops)
        ]
        order = {"qvalue": True, "excess": False, "kind": True, "first": True}
        table = pd.concat(parts).sort_values(list(order), ascending=list(order.values()), ignore_index=True)
        table = table.assign(significant=table.qvalue < fdr)[HUB_COLUMNS]
        facts |= {"median_span": float(spans[0]), "null_median_span": float(np.mean(spans[1:]))}
    table.attrs["graph"] = facts  # The command prints these: the graph's size, and how well the random graphs fit it.
    if output is not None:
        write_table(table, output)
    return table


def merge_anchors(loops: pd.DataFrame, tolerance: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Merge nearby loop ends into anchors. Return the anchors, and the (n, 2) distinct pairs that loops join."""
    anchors, ends = anchors_of(loops, tolerance)
    pairs = np.sort(ends, axis=1)
    return anchors, np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def _excesses(graphs: list[np.ndarray], groups: list[dict[str, Groups]]) -> dict[str, list[np.ndarray]]:
    """Each group's number of loops minus the mean number in all graphs, real and random, by kind and graph."""
    keys = np.unique(np.concatenate([each["clique"].keys for each in groups]))  # A hub's loops are in cliques too.
    lacking = 1 - sum((has_loops(graph, keys) for graph in graphs), np.zeros(len(keys))) / len(graphs)

    def excess(found: Groups) -> np.ndarray:
        return np.bincount(found.owner, lacking[np.searchsorted(keys, found.keys)], len(found.n_loops)).round(2)

    return {kind: [excess(each[kind]) for each in groups] for kind in groups[0]}


def _qvalues(excesses: dict[str, list[np.ndarray]]) -> dict[str, np.ndarray]:
    """The q-values of the groups in the real graph, which is the first, by kind.

    The false discovery rate at a given excess is the mean number of groups that reach it in the other graphs, divided
    by the number in this graph. One chance triangle can create several groups at once, so the q-values also have a
    floor: SAFETY_FACTOR times the share of graphs whose lowest rate is as low as that of the real graph.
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
    least = min(SAFETY_FACTOR * (best <= best[0]).mean(), 1)
    return {kind: values.clip(least, 1).round(6) for kind, values in qvalues.items()}


def _rows(groups: Groups, graph: np.ndarray, anchors: pd.DataFrame) -> pd.DataFrame:
    chrom, start, end = (anchors[column].tolist() for column in ("chrom", "start", "end"))
    found = members(groups, graph)
    return pd.DataFrame(
        {
            "first": [each[0] for each in found],
            "chrom": [chrom[each[0]] for each in found],
            "start": [min(start[one] for one in each) for each in found],
            "end": [max(end[one] for one in each) for each in found],
            "n_anchors": [len(each) for each in found],
            "n_loops": groups.n_loops,
            "centre": None if groups.centres is None else [f"{start[one]}-{end[one]}" for one in groups.centres],
            "anchors": [",".join(f"{start[one]}-{end[one]}" for one in each) for each in found],
        }
    )
