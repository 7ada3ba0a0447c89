"""Running the panel with a constant changed, and choosing that constant with each real map left out in turn."""

import ast
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from panel_rows import SIMULATED_FAMILIES, family

import chromaloop

Panel = dict[str, dict[str, float]]

RIGHT = ("best_200", "dots_listed", "best_400_confirmed", "half_dots_confirmed", "between_peaks", "found", "found_dots")
WRONG = ("false_dots", "false_calls", "specks", "changes", "set_aside_supported")
MOST_FALSE = 0.1
STEADYING_COUNT = 20
"""Added to every count before its logarithm is taken, so that a step from 0 to 1 does not decide a choice."""


def run_with(settings: list[str], command: list[str]) -> Panel:
    """Run the panel's `command` on a copy of the package in which each `module.CONSTANT=value` is written.

    Changing the source also reaches the constants and default arguments that are derived from the one named.
    """
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(shutil.copytree(Path(chromaloop.__file__).parent, Path(scratch) / "chromaloop"))
        for setting in settings:
            _rewrite(package, setting)
        result = Path(scratch) / "panel.json"
        command = [sys.executable, *command, "--json", str(result)]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": scratch}, check=True, stdout=subprocess.DEVNULL)
        return json.loads(result.read_text())


def _rewrite(package: Path, setting: str) -> None:
    target, _, value = setting.partition("=")
    *modules, constant = target.removeprefix("chromaloop.").split(".")
    paths = list(package.rglob("/".join(modules) + ".py"))
    if len(paths) != 1:
        sys.exit(f"{target} names {len(paths)} modules; write it like calling.evidence.DOT_FDR")
    tree = ast.parse(paths[0].read_text())
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == constant:
            node.value = ast.parse(value, mode="eval").body
            paths[0].write_text(ast.unparse(tree))
            return
    sys.exit(f"{paths[0].relative_to(package)} has no line that assigns {constant} alone")


def values_in(text: str) -> list[str]:
    """The Python expressions in a list that has commas between them."""
    return [ast.unparse(each) for each in ast.parse(f"[{text}]", mode="eval").body.elts]


def merit(figures: dict[str, float]) -> float:
    """The logarithms of a row's counts of right results, less those of its counts of wrong ones."""
    right, wrong = (
        sum(math.log(STEADYING_COUNT + figures[name]) for name in names if name in figures) for names in (RIGHT, WRONG)
    )
    return right - wrong


def merits(panels: dict[str, Panel]) -> pd.DataFrame:
    """The mean merit of each family of rows (down) under each value (across)."""
    by_row = {value: {name: merit(figures) for name, figures in panel.items()} for value, panel in panels.items()}
    return pd.DataFrame(by_row).groupby(family, sort=False).mean()


def false_share(panel: Panel) -> float:
    return panel["tuning"]["false_dots"] / max(panel["tuning"]["dots"], 1)


def choose(panels: dict[str, Panel]) -> tuple[str, dict[str, str]]:
    """The best value on the whole panel, and for each family of real maps the best on all the other rows.

    A value is out if over a tenth of its simulated dots are false. Of values that tie, the first wins.
    """
    allowed = {value: panel for value, panel in panels.items() if false_share(panel) <= MOST_FALSE}
    if not allowed:
        sys.exit(f"over {MOST_FALSE:.0%} of the simulated dots are false with every value, so none can be chosen")
    table = merits(allowed)
    real = [name for name in table.index if name not in SIMULATED_FAMILIES]
    return table.sum().idxmax(), {name: table.drop(name).sum().idxmax() for name in real}
