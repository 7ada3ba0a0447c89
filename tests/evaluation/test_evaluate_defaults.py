import json

import numpy as np
import pandas as pd
import pytest
from compare_data import as_loops

from chromaloop.evaluation.evaluate import evaluate

ROWS = np.arange(10, 190, 6)


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    monkeypatch.setattr("chromaloop.html.page.render", lambda *_: None)


def test_a_caller_that_was_run_on_one_chromosome_is_compared_there(experiment, tmp_path):
    one, two = (as_loops(ROWS, ROWS + 30, chrom) for chrom in ("chr1", "chr2"))
    lists = {"genome": pd.concat([one.assign(score=1), two.assign(score=2)]), "part": one.assign(score=1)}
    tables = evaluate(lists, experiment.wt1, tmp_path, references=one).tables
    assert tables["summary"].query("scope == 'top'").supported_by_reference.tolist() == [20, 20]
    assert tables["inputs"].query("kind == 'calls'")[["rows", "other_chromosomes"]].to_numpy().tolist() == [
        [60, 30],
        [30, 0],
    ]


def test_a_short_list_may_lack_a_chromosome_by_chance(experiment, tmp_path):
    tables = evaluate({"all": experiment.truth, "few": experiment.truth[:3]}, experiment.wt1, tmp_path).tables
    assert tables["call_sets"].calls.tolist() == [10, 3]


def test_calls_in_20_kb_bins_are_supported_from_the_next_bin(experiment, tmp_path):
    def coarse(rows):
        loops = as_loops(rows, rows + 20)
        return loops.assign(**{edge: 2 * loops[edge] for edge in ("start1", "end1", "start2", "end2")})

    tables = evaluate(coarse(ROWS[:10]), experiment.wt1, tmp_path, references=coarse(ROWS[:10] + 1)).tables
    assert tables["support"].supported.tolist() == [10, 10]
    assert json.loads((tmp_path / "metrics.json").read_text())["settings"]["tolerance"] == 20_000
