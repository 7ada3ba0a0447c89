"""The accuracy panel: one table over every real map and over seeded simulations. docs/benchmarks.md has the method.

    python benchmarks/panel.py                       all rows but the unseen simulations
    python benchmarks/panel.py test yeast 'gm*'      groups, families or rows, by name or pattern
    python benchmarks/panel.py tuning --each         one row for each simulated map
    python benchmarks/panel.py unseen                the simulations that nothing is tuned on
    python benchmarks/panel.py tracks                the human maps again, with motifs and peaks, right and wrong
    python benchmarks/panel.py tuning-tracks         the simulations again, with right and shuffled sites
    python benchmarks/panel.py --set evidence.DOT_FDR=0.05
    python benchmarks/panel.py --choose evidence.DOT_FDR=0.05,0.1,0.2

The groups are test, train, other, hichip, hard, tuning and unseen. Split and simulated maps are kept in build/panel.
"""

import argparse
import json
import logging
import sys
import warnings
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from string import Formatter
from typing import Any

from common import show
from panel_choice import Panel, choose, false_share, merits, run_with, values_in
from panel_rows import GROUPS, family
from panel_simulations import SEEDS
from panel_tracks import SIMULATED_TRACKS, measure_with_sites, track_rows
from panel_yardsticks import Figures, measure, measure_simulation, pooled

COLUMNS = {
    "Calls (supported)": ["{calls:g} ({calls_supported:g})", "{calls:g}"],
    "Dots (q < 0.05)": ["{dots:g} ({sure_dots:g})"],
    "Dots listed": ["{dots_listed:g}"],
    "Best 200": ["{best_200:g}"],
    "Held out: best 400": ["{best_400_confirmed:.4g}"],
    "Held out: dots": ["{half_dots_confirmed:.4g} of {half_dots:.4g}"],
    "Set aside (supported)": ["{set_aside:g} ({set_aside_supported:g})", "{set_aside:g}"],
    "Junctions caught": ["{junctions_caught:g} of {junctions:g}"],
    "Planted found (as dots)": ["{found:g} ({found_dots:g}) of {planted:g}: {found_share:.0%} as dots"],
    "False calls": ["{false_calls:g}"],
    "False dots": ["{false_dots:g} ({false_share:.1%})", "{false_dots:g}"],
    "Other": ["{changes:g} of {compared:g} changed", "{between_peaks:g} between cohesin peaks, {specks:g} specks"],
}
"""Each column shows the first of its forms for which the row has the figures."""


def run_panel(arguments: argparse.Namespace) -> Panel:
    options = {name: _value(text) for name, _, text in (each.partition("=") for each in arguments.option)}
    options = {"threads": 1} | options
    rows = [(row, {group, family(row.name), row.name}) for group, rows in GROUPS.items() for row in rows]
    if any("tracks" in pattern or "+" in pattern for pattern in arguments.rows):
        rows += [(row, {"tracks", row.name}) for row in track_rows()]
    known = {name for _, names in rows for name in names}
    patterns = arguments.rows or [*GROUPS, "tuning"]
    for pattern in patterns:
        if pattern.removesuffix("-tracks") not in SEEDS and not any(fnmatch(name, pattern) for name in known):
            sys.exit(f"no row is named {pattern}; the rows are {', '.join(row.name for row, _ in rows)}")
    panel = {
        row.name: measure(replace(row, raw=row.raw and arguments.splits > 0), options, arguments.splits)
        for row, names in rows
        if any(fnmatch(name, pattern) for name in names for pattern in patterns)
    }
    for name in SEEDS:
        if name in patterns:
            maps = {seed: measure_simulation(seed, options) for seed in SEEDS[name]}
            if arguments.each:
                panel |= {f"{name}/{seed}: {traits}": figures for seed, (traits, figures) in maps.items()}
            panel[name] = pooled([figures for _, figures in maps.values()])
        if f"{name}-tracks" in patterns:
            for kind in SIMULATED_TRACKS:
                panel[f"{name} + {kind}"] = pooled([measure_with_sites(seed, kind, options) for seed in SEEDS[name]])
    return panel


def _value(text: str) -> Any:
    """A number, true or false, or else the text itself."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def cells(name: str, figures: Figures) -> dict[str, object]:
    if figures.get("planted"):
        figures = figures | {"found_share": figures["found_dots"] / figures["planted"]}
        if figures["dots"] and "false_dots" in figures:
            figures["false_share"] = figures["false_dots"] / figures["dots"]
    trained_on = any(row.name == name for row in GROUPS["train"])
    line: dict[str, object] = {"Map": f"{name} (seen in training)" if trained_on else name}
    for column, forms in COLUMNS.items():
        usable = (form for form in forms if all(key in figures for _, key, _, _ in Formatter().parse(form) if key))
        line[column] = next(usable, "").format(**figures)
    if peers := [f"{key.removeprefix('peer ')} {value:g}" for key, value in figures.items() if key.startswith("peer ")]:
        line["Other"] = "best 200: " + ", ".join(peers)
    return line


def show_panel(title: str, lines: list[dict[str, object]]) -> None:
    used = [column for column in lines[0] if any(line[column] for line in lines)]
    show(title, [{column: line[column] for column in used} for line in lines])


def show_choice(constant: str, panels: dict[str, Panel]) -> None:
    total = merits(panels).sum()
    show(
        f"{constant} on the whole panel",
        [
            {"Value": value, "Merit, less the best": f"{total[value] - total.max():.3f}"}
            | {"Simulated dots that are false": f"{false_share(panel):.1%}"}
            | {"Planted dots found": f"{panel['tuning']['found_dots'] / panel['tuning']['planted']:.1%}"}
            for value, panel in panels.items()
        ],
    )
    best, left_out = choose(panels)
    chosen = {name: left_out.get(family(name), best) for name in panels[best]}
    show_panel(
        f"The whole panel chooses {best}. Each real map is shown with the value that the other rows choose",
        [cells(name, panels[value][name]) | {"Value": value} for name, value in chosen.items()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--each", action="store_true", help="also show each simulated map")
    parser.add_argument("--splits", type=int, default=1, help="average over this many splits of the reads; 0 for none")
    parser.add_argument("--option", action="append", default=[], metavar="NAME=VALUE", help="pass to call_loops")
    parser.add_argument("--set", action="append", default=[], metavar="MODULE.CONSTANT=VALUE")
    parser.add_argument("--choose", metavar="MODULE.CONSTANT=VALUE,VALUE")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")  # cooler warns of every sparse map whose balancing does not converge.

    command = [__file__, *arguments.rows, f"--splits={arguments.splits}"]
    command += [f"--option={each}" for each in arguments.option]
    if arguments.choose:
        if "unseen" in arguments.rows:
            sys.exit("nothing may be chosen on the unseen simulations")
        if arguments.rows:
            command.insert(1, "tuning")
        constant, _, values = arguments.choose.partition("=")
        result = {value: run_with([*arguments.set, f"{constant}={value}"], command) for value in values_in(values)}
    elif arguments.set:
        result = run_with(arguments.set, command + ["--each"] * arguments.each)
    else:
        result = run_panel(arguments)
    if arguments.json:
        arguments.json.write_text(json.dumps(result))
    if arguments.choose:
        show_choice(constant, result)
    else:
        title = ", ".join(["The panel", *arguments.set, *arguments.option])
        show_panel(title, [cells(name, figures) for name, figures in result.items()])


if __name__ == "__main__":
    main()
