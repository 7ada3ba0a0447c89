"""`--exhaustive` scores the pixels that the screens would skip."""

import pandas as pd
import pytest
from planted import found, planted_map

from chromaloop import call_loops, read_loops

POSITIONS = ["start1", "start2"]


@pytest.mark.parametrize("model", ["default", "cgloop"])
def test_the_screens_drop_only_weak_candidates(tmp_path, cli, model):
    path, output = tmp_path / "map.cool", tmp_path / "all.bedpe"
    loops = planted_map(path, bins=200)
    options = ["--model", model, "--min-score", 0, "--max-distance", "600kb", "--threads", 1]
    result = cli("call", path, "-o", output, "--exhaustive", *options)
    assert result.returncode == 0, result.stderr
    everything = read_loops(output)
    screened = call_loops(path, model=model, min_score=0, max_distance="600kb", threads=1)

    assert len(everything) > len(screened)
    confident = [calls[calls.score >= 0.5].reset_index(drop=True) for calls in (everything, screened)]
    pd.testing.assert_frame_equal(*(calls[[*POSITIONS, "score"]] for calls in confident), check_dtype=False, atol=1e-4)
    assert found(loops[loops[:, 1] - loops[:, 0] < 60], confident[0]).mean() > 0.8
