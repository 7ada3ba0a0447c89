import numpy as np
import onnxruntime
import pytest

from chromaloop import ChromaloopError, load_model
from chromaloop.calling.anchor_profiles import PADDING, SHELLS, anchor_profiles
from chromaloop.calling.candidates import find_candidates
from chromaloop.calling.scorers import scorer_for
from chromaloop.contacts.band import unsheared
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import domains_with_corner_loops, simulate_counts

BINS, WIDTH = 400, 160


@pytest.fixture(scope="module")
def band():
    rng = np.random.default_rng(0)
    borders, loops = domains_with_corner_loops(rng, BINS)
    return make_band("chr1", 10_000, 0, simulate_counts(rng, BINS, WIDTH, depth=15, loops=loops, borders=borders))


@pytest.mark.parametrize("name", ["default", "cgloop"])
def test_a_score_depends_on_neither_order_nor_batch(band, name):
    scorer = scorer_for(load_model(name))
    peaks = find_candidates(band, scorer, range(3, 100)).maxima
    some = np.random.default_rng(0).permutation(len(peaks.rows))[:7]
    assert len(some) == 7
    np.testing.assert_allclose(scorer.score(band, peaks.rows[some], peaks.columns[some]), peaks.scores[some], atol=1e-5)


def test_the_default_scores_a_chromosome_alike_from_either_end(band):
    matrix = unsheared(band.counts)[:, :BINS][::-1, ::-1].T
    counts = np.stack([np.pad(np.diagonal(matrix, offset), (0, offset)) for offset in range(WIDTH)], axis=1)
    scorer = scorer_for(load_model("default"))
    peaks = find_candidates(band, scorer, range(3, 100)).maxima
    mirrored = scorer.score(make_band("chr1", 10_000, 0, counts), BINS - 1 - peaks.columns, BINS - 1 - peaks.rows)
    assert peaks.scores.max() > 0.5
    np.testing.assert_allclose(mirrored, peaks.scores, atol=1e-3)


def test_an_unobserved_pixel_has_no_score(band):
    scores = scorer_for(load_model("default")).score(band, np.array([10, 10, 390]), np.array([10, 30, 420]))
    assert np.isnan(scores).tolist() == [True, False, True]


def test_anchor_profiles_are_sums_of_the_matrix(band):
    matrix, profiles = unsheared(band.counts), anchor_profiles(band)[0, :, :, PADDING:-PADDING]
    for position in (0, 5, 200, BINS - 1):
        sides = matrix[position, position:], matrix[position::-1, position]
        expected = [[side[near:far].sum() for near, far in zip(SHELLS, SHELLS[1:], strict=False)] for side in sides]  # noqa: RUF007
        assert profiles[:, :, position].tolist() == expected


def test_cuda_gives_the_processors_scores_or_says_why_it_cannot_run(band):
    model = load_model("default")
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        with pytest.raises(ChromaloopError, match="onnxruntime-gpu"):
            scorer_for(model, "cuda")
        return
    peaks = find_candidates(band, scorer_for(model), range(3, 100)).maxima
    np.testing.assert_allclose(
        scorer_for(model, "cuda").score(band, peaks.rows, peaks.columns), peaks.scores, atol=0.01
    )
