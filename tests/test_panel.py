"""The accuracy panel's simulations, and its choice of a constant with each real map left out."""

import numpy as np
import pytest
from panel_choice import choose, run_with, values_in
from panel_simulations import SEEDS, simulate


def panel(first, second, false_dots=0):
    return {
        "first": {"best_200": first},
        "first/thinned": {"best_200": first},
        "second": {"best_200": second},
        "tuning": {"dots": 1_000, "false_dots": false_dots},
    }


def test_a_map_and_its_relatives_have_no_say_in_their_own_value():
    best, left_out = choose({"a": panel(150, 100), "b": panel(100, 110)})
    assert (best, left_out) == ("a", {"first": "b", "second": "a"})


def test_a_value_with_over_a_tenth_of_false_dots_is_never_chosen():
    assert choose({"a": panel(200, 200, 101), "b": panel(10, 10, 100)}) == ("b", {"first": "b", "second": "b"})


def test_a_changed_constant_reaches_the_constants_derived_from_it():
    script = "import sys, json, chromaloop.loops.evidence as e; json.dump(e.ALL_LABELS, open(sys.argv[-1], 'w'))"
    [value, _] = values_in("('x', 'y'),('z',)")
    assert run_with([f"loops.evidence.LABELS={value}"], ["-c", script])[:2] == ["x", "y"]
    with pytest.raises(SystemExit, match="MISSPELT"):
        run_with(["loops.evidence.MISSPELT=1"], ["-c", script])


def test_simulated_dots_lie_where_the_truth_says():
    made = simulate(SEEDS["tuning"][19])
    rows, columns = (made.dots // made.resolution).astype(int).T
    beside = made.counts[(rows + 8) % len(made.counts), columns - rows]
    assert np.median(made.counts[rows, columns - rows] / (beside + 1)) > 3
