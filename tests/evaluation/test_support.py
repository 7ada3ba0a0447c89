import runpy

import numpy as np
import pandas as pd
import pytest
from evaluation.made_up import loops_at
from hypothesis import given
from hypothesis import strategies as st

from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.overlap import overlap_by_rank, overlap_counts
from chromaloop.evaluation.spans import span_classes, span_distribution
from chromaloop.evaluation.support import recovery_efficiency, shifted, support_by_rank
from chromaloop.loops import matching as pairs
from chromaloop.loops.table import read_loops

crowded = st.lists(st.tuples(st.integers(0, 8), st.integers(20, 28)), min_size=1, max_size=25, unique=True)


@pytest.fixture(scope="module")
def yardstick(shared):
    return runpy.run_path(str(shared / "tools/support.py"))


@pytest.mark.parametrize(
    ("peers", "reference"),
    [("gm12878_chr22_10kb", "gm12878_ctcf_chiapet.hg19"), ("k562_chr22_5kb", "k562_ctcf_chiapet.hg38")],
)
def test_support_of_real_calls_equals_the_yardstick(shared, yardstick, peers, reference):
    path = shared / f"data/loops/{reference}.bedpe.gz"
    ours, theirs = read_loops(path, ["chr22"]), [loop for loop in yardstick["read"](str(path)) if loop[0] == "22"]
    files = sorted((shared / "data/peers" / peers).glob("*.bedpe"))
    assert len(files) == 5
    for file in files:
        calls, ranked = read_loops(file), yardstick["read"](str(file), ranked=True)
        calls = calls[(pairs.spans(calls) >= 30_000) & (pairs.spans(calls) <= 3_000_000)]
        table = support_by_rank(calls, ours, tops=[50, 200, 500])
        assert table.supported.tolist() == [yardstick["supported"](ranked[:top], theirs) for top in table.calls]


@given(crowded, crowded)
def test_support_in_a_crowd_equals_the_yardstick(yardstick, calls, reference):
    table = support_by_rank(loops_at(calls, size=5000), loops_at(reference, "1", 5000), tops=[3, 99])
    calls, reference = ([("1", 5000 * a + 2500, 5000 * b + 2500) for a, b in each] for each in (calls, reference))
    assert table.supported.tolist() == [yardstick["supported"](calls[:top], reference) for top in table.calls]


def test_padding_a_list_does_not_raise_its_support():
    reference = loops_at([(10, 50), (10, 51), (90, 140)])
    table = support_by_rank(loops_at([(10, 50), (10, 51), (91, 139), (200, 300)]), reference)
    assert table.supported.tolist() == [1, 1, 2, 2]


def test_unrelated_calls_are_supported_as_often_as_their_control():
    rng = np.random.default_rng(0)
    calls, reference = (
        loops_at(rng.integers(0, 20_000, (4000, 1)) + rng.integers(10, 20, (4000, 1)) * [0, 1]) for _ in "ab"
    )
    _, supported, chance = support_by_rank(calls, reference, tops=[4000]).iloc[0]
    assert supported > 300
    assert chance == pytest.approx(supported, rel=0.12)


def test_the_control_keeps_spans_and_stays_on_the_chromosome():
    (points,) = pairs.as_points(loops_at([(at, at + 30) for at in range(460)]))
    moved = shifted(points, np.full(460, 10_000), np.array([[0, 5_000_000]]), np.random.default_rng(0))
    np.testing.assert_array_equal(np.diff(moved[:, 1:]), np.diff(points[:, 1:]))
    assert np.abs(moved - points)[:, 1].min() >= 100_000
    assert 0 <= moved[:, 1:].min() < moved[:, 1:].max() <= 5_000_000


def test_recovery_efficiency_is_the_share_recovered_per_call():
    reference = loops_at([(10, 50), (10, 51), (90, 140), (300, 400)])
    table = recovery_efficiency(loops_at([(10, 50), (500, 600), (90, 140)]), reference)
    assert table.recovered.tolist() == [2, 2, 3]
    assert table.rem.tolist() == [2 / 4 / 1, 2 / 4 / 2, 3 / 4 / 3]


def test_loops_of_different_chromosomes_never_match():
    calls = pd.concat([loops_at([(10, 50)], "chr1"), loops_at([(70, 90)], "chr2")])
    assert overlap_by_rank(calls, loops_at([(10, 50)], "2")).shared.tolist() == [0, 0]
    with pytest.raises(ChromaloopError, match="no chromosome in common"):
        support_by_rank(calls, loops_at([(10, 50)], "chrX"))


def test_overlap_exact_and_within_a_tolerance():
    lists = {"a": loops_at([(10, 50), (70, 90), (200, 300)]), "b": loops_at([(20, 101), (142, 180)], size=5000)}
    exact, near = overlap_counts(lists, 0, resolution=10_000), overlap_counts(lists, 10_000)
    assert dict(exact.to_numpy()) == {("a",): 2, ("a", "b"): 1, ("b",): 1}
    assert dict(near.to_numpy()) == {("a", "b"): 2, ("a",): 1}
    assert overlap_by_rank(lists["a"], lists["b"]).rate.tolist() == [1, 1, 2 / 3]


@given(st.lists(crowded, min_size=2, max_size=4))
def test_an_upset_plot_counts_every_call_once(pixels):
    lists = {str(number): loops_at(each) for number, each in enumerate(pixels)}
    table = overlap_counts(lists)
    assert table.explode("members").groupby("members").loops.sum().tolist() == list(map(len, pixels))


def test_lists_too_crowded_to_match_are_refused(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 50)
    crowd = loops_at([(1, 20 + at) for at in range(10)], size=100)
    with pytest.raises(ChromaloopError, match="lower `tolerance`"):
        overlap_by_rank(crowd, crowd)


def test_the_first_rows_of_a_list_without_scores_are_a_fair_sample():
    loops = loops_at([(at, at + 20) for at in range(1000)]).assign(score=np.nan)
    assert pairs.best_first(loops).head(200).start1.mean() == pytest.approx(5_000_000, rel=0.15)


def test_span_classes_include_their_upper_bound():
    loops = loops_at([(0, span) for span in (3, 25, 26, 50, 100, 101)])
    assert span_classes(loops).loops.tolist() == [2, 2, 1, 1]
    assert span_distribution(loops).span[[0, 50, 100]].tolist() == [30_000, 260_000, 1_010_000]
