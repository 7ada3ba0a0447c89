from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from compare_data import as_loops, holds, pairs_of, planted_cliques, scattered_loops, shuffled

from chromaloop import find_hubs
from chromaloop.errors import ChromaloopError
from chromaloop.hubs.find import HUB_COLUMNS, merge_anchors
from chromaloop.hubs.graph import find_groups, loop_keys, members
from chromaloop.hubs.rewiring import Rewiring
from chromaloop.loops.table import write_loops


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    cliques = planted_cliques(rng, [4, 5] * 3, 5_000)
    return cliques, np.concatenate([scattered_loops(rng, 600, 5_000), pairs_of(cliques)])


def test_planted_cliques_are_found_and_called_candidates(planted, cli, tmp_path):
    cliques, pairs = planted
    write_loops(as_loops(*pairs.T), tmp_path / "loops.bedpe")
    run = cli("hubs", tmp_path / "loops.bedpe", "-o", tmp_path / "hubs.tsv")
    found = pd.read_table(tmp_path / "hubs.tsv").query("significant and kind == 'clique'")
    assert all(holds(found, clique) for clique in cliques)
    assert len(found) <= len(cliques) + 1
    assert found.qvalue.min() == pytest.approx(2 / 201, abs=1e-6)
    assert "do not prove" in run.stderr


def test_a_hub_whose_partners_touch_their_neighbours_is_found():
    rng = np.random.default_rng(0)
    wheels = planted_cliques(rng, [7] * 3, 3_000)
    spokes_and_rim = [(each[k], other) for each in wheels for k in range(1, 7) for other in (each[0], each[k % 6 + 1])]
    table = find_hubs(as_loops(*np.concatenate([scattered_loops(rng, 350, 3_000), spokes_and_rim]).T))
    assert all(holds(table.query("significant and kind == 'hub'"), each) for each in wheels)


def test_shuffled_loops_give_none_but_for_the_one_list_in_twenty_that_the_level_allows(planted):
    tables = [find_hubs(as_loops(*shuffled(np.random.default_rng(seed), planted[1]).T)) for seed in range(5)]
    assert min(map(len, tables)) > 10
    assert sum(table.significant.any() for table in tables) <= 1


def test_the_null_keeps_degrees_chromosomes_and_distances(planted):
    anchors, edges = merge_anchors(pd.concat([as_loops(*planted[1].T, chrom) for chrom in "12"]), 10_000)
    chrom, position = pd.factorize(anchors.chrom)[0], anchors.position.to_numpy()
    draws = list(Rewiring(edges, chrom, position, np.random.default_rng(0)).draws(10))
    for draw in draws:
        assert (np.bincount(draw.ravel()) == np.bincount(edges.ravel())).all()
        assert (chrom[draw[:, 0]] == chrom[draw[:, 1]]).all()
        assert (draw[:, 0] < draw[:, 1]).all()
        assert len(np.unique(draw, axis=0)) == len(edges)
        assert len(set(map(tuple, draw)) & set(map(tuple, edges))) < 0.5 * len(edges)
    real, null = (np.quantile(np.diff(position[each]), [0.1, 0.5, 0.9]) for each in (edges, np.concatenate(draws)))
    np.testing.assert_allclose(null, real, rtol=0.12)


def test_near_anchors_merge_without_chaining():
    anchors, edges = merge_anchors(as_loops(np.arange(10, 19), np.arange(100, 1000, 100)), 10_000)
    assert (anchors.end - anchors.start).max() == 30_000
    assert len(edges) == 9


def test_a_star_is_listed_as_a_hub_but_its_degree_is_no_evidence():
    (hub,) = find_hubs(as_loops([50] * 4, [60, 70, 80, 90])).itertuples()
    assert (hub.kind, hub.centre, hub.n_anchors, hub.n_loops, hub.qvalue) == ("hub", "500000-510000", 5, 4, 1)


@pytest.mark.parametrize("loops", [as_loops([], []), as_loops([1, 50], [20, 50])])
def test_lists_without_groups_give_an_empty_table(loops):
    table = find_hubs(loops)
    assert table.empty
    assert list(table) == HUB_COLUMNS


def test_a_list_of_all_pixels_is_refused():
    with pytest.raises(ChromaloopError, match="too dense"):
        find_hubs(as_loops(*np.array(list(combinations(range(0, 1000, 5), 2))).T))


@pytest.mark.parametrize("density", [0.05, 0.2, 0.5])
def test_cliques_and_hubs_are_those_of_networkx(density):
    network = nx.gnp_random_graph(40, density, seed=1)
    graph = np.sort(loop_keys(*np.array(network.edges).T))
    groups = find_groups(graph)
    found = {kind: sorted(zip(members(each, graph), each.n_loops, strict=True)) for kind, each in groups.items()}
    cliques = [each for each in nx.find_cliques(network) if len(each) > 2]
    stars = [
        [node, *network[node]] for node in network if network.degree[node] > 2 and nx.clustering(network, node) < 1
    ]
    for kind, expected in (("clique", cliques), ("hub", stars)):
        assert found[kind] == sorted((sorted(each), network.subgraph(each).size()) for each in expected)


def test_the_seed_fixes_the_result(planted):
    loops = as_loops(*planted[1].T)
    assert find_hubs(loops).equals(find_hubs(loops))
    assert not find_hubs(loops).equals(find_hubs(loops, seed=1))
