"""The cliques and hubs of a graph whose nodes are anchors and whose edges are loops.

A loop is stored as one integer, its key, which packs the numbers of its two anchors. A graph is a sorted array of keys.
"""

from itertools import combinations, islice
from typing import NamedTuple

import networkx as nx
import numpy as np

from chromaloop.errors import ChromaloopError
from chromaloop.loops.matching import expand_ranges

MAX_PATHS = 2_000_000
MAX_CLIQUES = 100_000

_TOO_DENSE = "the loops are too dense to search for cliques; keep the strongest, or cluster pixels into loops first"


class Groups(NamedTuple):
    """The cliques, or the hubs, of a graph. `keys` are the loops to test, and `owner` says whose group each is in."""

    n_loops: np.ndarray
    owner: np.ndarray
    keys: np.ndarray
    centres: np.ndarray | None = None


def loop_keys(one: np.ndarray, two: np.ndarray) -> np.ndarray:
    return np.minimum(one, two) << 32 | np.maximum(one, two)


def anchors_of(keys: np.ndarray) -> np.ndarray:
    """(2, n): the lower and the higher anchor of each loop."""
    return np.stack([keys >> 32, keys & 0xFFFF_FFFF])


def has_loops(graph: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return graph.take(np.searchsorted(graph, keys), mode="clip") == keys


def find_groups(graph: np.ndarray) -> dict[str, Groups]:
    """Find the maximal cliques, and the hubs: anchors with three or more partners that are not all joined in pairs."""
    low, high = anchors = anchors_of(graph)
    degree = np.bincount(anchors.ravel())
    if degree @ degree > MAX_PATHS:
        raise ChromaloopError(_TOO_DENSE)
    # Two loops that share their lower anchor form a triangle if a third loop joins their higher anchors.
    one, two = expand_ranges(np.arange(len(graph)) + 1, np.cumsum(np.bincount(low))[low])
    closed = has_loops(graph, loop_keys(high[one], high[two]))
    corners = np.stack([low[one[closed]], high[one[closed]], high[two[closed]]])
    opposite = loop_keys(corners[[1, 0, 0]], corners[[2, 2, 1]])

    among = np.bincount(corners.ravel(), minlength=len(degree))
    is_centre = (degree >= 3) & (among < degree * (degree - 1) // 2)
    centres, in_hub = np.flatnonzero(is_centre), is_centre[corners]
    # Random graphs keep each centre's degree, so only the loops between its partners can exceed chance.
    hubs = Groups((degree + among)[centres], np.searchsorted(centres, corners[in_hub]), opposite[in_hub], centres)
    return {"clique": _cliques(opposite.T), "hub": hubs}


def members(groups: Groups, graph: np.ndarray) -> list[list[int]]:
    """The sorted anchors of each group."""
    if groups.centres is None:
        owner, anchors = np.tile(groups.owner, 2), anchors_of(groups.keys).ravel()
    else:
        ends = anchors_of(graph)
        spokes = np.isin(ends, groups.centres)
        owner = np.tile(np.searchsorted(groups.centres, ends[spokes]), 2)
        anchors = np.concatenate([ends[spokes], ends[::-1][spokes]])
    found: list[set[int]] = [set() for _ in groups.n_loops]
    for group, anchor in zip(owner.tolist(), anchors.tolist(), strict=True):
        found[group].add(anchor)
    return list(map(sorted, found))


def _cliques(triangles: np.ndarray) -> Groups:
    """Find the maximal cliques from `triangles`, the (n, 3) keys of each triangle's loops."""
    _, side, uses = np.unique(triangles, return_inverse=True, return_counts=True)
    # A triangle with a side that no other triangle shares is already maximal. Most are, which spares the search.
    alone = (uses[side] == 1).any(1)
    rest = nx.Graph()
    rest.add_edges_from(anchors_of(np.unique(triangles[~alone])).T.tolist())
    cliques = list(islice(nx.find_cliques(rest), MAX_CLIQUES + 1))
    if len(cliques) + alone.sum() > MAX_CLIQUES:
        raise ChromaloopError(_TOO_DENSE)
    pairs = np.array([pair for each in cliques for pair in combinations(each, 2)], np.int64).reshape(-1, 2)
    sizes = np.array([3] * alone.sum() + [len(each) * (len(each) - 1) // 2 for each in cliques], np.int64)
    keys = np.concatenate([triangles[alone].ravel(), loop_keys(*pairs.T)])
    return Groups(sizes, np.repeat(np.arange(len(sizes)), sizes), keys)
