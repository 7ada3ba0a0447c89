"""The panel's yardsticks. Each gives named counts, and one list of a map's candidates serves them all."""

import hashlib
import inspect
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cooler
import numpy as np
import pandas as pd
from common import ROOT, SHARED
from panel_rows import Row
from panel_simulations import simulate
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from chromaloop import call_loops, compare_maps
from chromaloop.loops.evidence import ARTEFACTS
from chromaloop.maps.write import write_cool
from chromaloop.models.file import load_model

sys.path.append(str(SHARED / "tools"))
import held_out
import support

Figures = dict[str, float]

CACHE = ROOT / "build" / "panel"
SIMULATION_SOURCES = ("benchmarks/panel_simulations.py", "tests/structured.py", "tests/planted.py")
DOT_FDR = 0.1
LISTED_BP = 10_000
AT_PEAK_BP = 3_000
AT_JUNCTION_BINS = 5
SPECK_SHARE = 0.75


class Calls(NamedTuple):
    """A map's calls, best first: all `candidates` but the artefacts, the `default` list, and what it `set_aside`."""

    candidates: pd.DataFrame
    default: pd.DataFrame
    dots: pd.DataFrame
    set_aside: pd.DataFrame


def call(path: Path, options: dict[str, Any]) -> Calls:
    table = call_loops(path, min_score=0, artefacts=True, **options)
    table = table.sort_values("score", ascending=False, kind="stable")
    table = table.assign(
        chrom=table.chrom1.str.removeprefix("chr"),
        left=(table.start1 + table.end1) // 2,
        right=(table.start2 + table.end2) // 2,
    )
    threshold = load_model(options.get("model", "default"), "map").card.settings["min_score"]
    passes, artefact = (table.score >= threshold) | (table.qvalue < DOT_FDR), table.evidence.isin(ARTEFACTS)
    return Calls(table[~artefact], table[passes & ~artefact], table[table.evidence == "dot"], table[passes & artefact])


def measure(row: Row, options: dict[str, Any], splits: int = 1) -> Figures:
    """Every figure that the row allows. Those from held-out reads are means over the `splits`."""
    options = options | row.options
    if row.against:
        return _changes(row, options)
    calls = call(row.path, options)
    figures = _sizes(calls)
    if row.lists:
        figures |= _against_lists(calls, row)
    if row.peaks:
        figures |= {"between_peaks": _between_peaks(calls.default, row.peaks), "specks": _specks(calls.dots, row.path)}
    if row.junctions:
        figures |= _rearrangements(calls, list(row.junctions))
    if row.planted is not None:
        planted = _reference(row.planted) if row.planted else []
        figures |= _against_planted(calls, planted, longer_than=row.planted_over)
    elif row.raw:
        halves = pd.DataFrame([_held_out(row.path, options, seed) for seed in range(1, splits + 1)])
        figures |= halves.mean().to_dict()
    return {name: float(value) for name, value in figures.items()}


def simulation(seed: int) -> tuple[Path, dict[str, Any]]:
    """The file of this seed's map, and the truth about it."""

    def write(folder: Path) -> None:
        made = simulate(seed)
        write_cool(made.counts, "chr1", made.resolution, folder / "map.cool")
        truth = {"dots": made.dots.tolist(), "junctions": made.junctions.tolist()}
        (folder / "truth.json").write_text(json.dumps(truth | {"dot_width": made.dot_width, "traits": made.traits}))

    recipe = hashlib.sha256(b"".join((ROOT / each).read_bytes() for each in SIMULATION_SOURCES)).hexdigest()[:8]
    folder = _cached(f"simulated-{recipe}-{seed}", write)
    return folder / "map.cool", json.loads((folder / "truth.json").read_text())


def measure_simulation(seed: int, options: dict[str, Any]) -> tuple[str, Figures]:
    """What was drawn for this seed, in words, and the figures of its map."""
    path, truth = simulation(seed)
    calls = call(path, options)
    dots, junctions = ([("1", *pair) for pair in truth[name]] for name in ("dots", "junctions"))
    figures = _sizes(calls) | _against_planted(calls, dots, truth["dot_width"]) | _rearrangements(calls, junctions)
    return truth["traits"], {name: float(value) for name, value in figures.items()}


def pooled(figures: list[Figures]) -> Figures:
    total: Counter = Counter()
    for each in figures:
        total.update(each)
    return dict(total)


def _cached(name: str, write: Callable[[Path], None]) -> Path:
    """A folder under build/, which `write` fills the first time. It appears whole, so an interrupted run is safe."""
    if not (CACHE / name).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            (folder := Path(scratch) / name).mkdir()
            write(folder)
            if not (CACHE / name).exists():
                folder.rename(CACHE / name)
    return CACHE / name


@cache
def _reference(path: Path) -> list[support.Loop]:
    return support.read(str(path))


def _points(calls: pd.DataFrame) -> list[support.Loop]:
    return list(zip(calls.chrom.tolist(), calls.left.tolist(), calls.right.tolist(), strict=True))


def _best(calls: pd.DataFrame, count: int) -> list[support.Loop]:
    """The best calls in the range of distances that the data's own yardsticks take."""
    return _points(calls[(calls.right - calls.left).between(30_000, 3_000_000)].head(count))


def _near(calls: pd.DataFrame, loops: list[support.Loop], slack: Any) -> np.ndarray:
    """(calls, loops) bool: whether both anchors are within `slack` bp, which is one number or one for each call."""
    chroms, lefts, rights = map(np.array, zip(*loops, strict=True)) if loops else np.zeros((3, 0))
    gaps = np.maximum(abs(calls.left.to_numpy()[:, None] - lefts), abs(calls.right.to_numpy()[:, None] - rights))
    return (calls.chrom.to_numpy()[:, None] == chroms) & (gaps <= np.reshape(np.asarray(slack), (-1, 1)))


def _sizes(calls: Calls) -> Figures:
    sizes = {"calls": len(calls.default), "dots": len(calls.dots), "set_aside": len(calls.set_aside)}
    return sizes | {"sure_dots": (calls.dots.qvalue < 0.05).sum()}


def _against_lists(calls: Calls, row: Row) -> Figures:
    chroms = set(calls.candidates.chrom)
    chiapet = [loop for loop in _reference(row.lists[0]) if loop[0] in chroms]
    known = [loop for path in row.lists for loop in _reference(path) if loop[0] in chroms]
    at_junction = _at_junction(calls.set_aside, list(row.junctions)).any(1)
    figures = {
        "best_200": support.supported(_best(calls.candidates, 200), chiapet),
        "calls_supported": support.supported(_points(calls.default), chiapet),
        "dots_listed": _near(calls.dots, known, LISTED_BP).any(1).sum(),
        "set_aside_supported": support.supported(_points(calls.set_aside[~at_junction]), chiapet),
    }
    for name, path in row.peers.items():
        figures[f"peer {name}"] = support.supported(support.read(str(path), ranked=True)[:200], chiapet)
    return figures


def _against_planted(calls: Calls, planted: list[support.Loop], width: float = 0, longer_than: int = 0) -> Figures:
    """A call finds a loop within two of its bins, or two widths of a dot. A second call on the same loop is false."""

    def found(table: pd.DataFrame, loops: list[support.Loop]) -> int:
        near = _near(table, loops, 2 * np.maximum(table.resolution, width))
        return int((maximum_bipartite_matching(csr_array(near)) >= 0).sum())

    counted = [loop for loop in planted if loop[2] - loop[1] > longer_than]
    figures = {
        "planted": len(counted),
        "found": found(calls.default, counted),
        "found_dots": found(calls.dots, counted),
    }
    if longer_than:
        return figures
    return figures | {
        "false_calls": len(calls.default) - figures["found"],
        "false_dots": len(calls.dots) - figures["found_dots"],
    }


def _at_junction(calls: pd.DataFrame, junctions: list[support.Loop]) -> np.ndarray:
    return _near(calls, junctions, AT_JUNCTION_BINS * calls.resolution)


def _rearrangements(calls: Calls, junctions: list[support.Loop]) -> Figures:
    """Count the junctions that pass for a loop unless they are set aside, and those that leave no default call."""
    kept, set_aside = (_at_junction(each, junctions).any(0) for each in (calls.default, calls.set_aside))
    return {"junctions": (kept | set_aside).sum(), "junctions_caught": (set_aside & ~kept).sum()}


def _halves(path: Path, seed: int) -> Path:
    source = f"{path}::{cooler.fileops.list_coolers(str(path))[0]}"
    return _cached(
        f"{path.stem}-halves-{seed}",
        lambda folder: held_out.split(source, str(folder / "seen.cool"), str(folder / "unseen.cool"), seed),
    )


def _held_out(path: Path, options: dict[str, Any], seed: int) -> Figures:
    folder = _halves(path, seed)
    calls, unseen = call(folder / "seen.cool", options), str(folder / "unseen.cool")
    return {
        "best_400_confirmed": sum(held_out.confirmed(_best(calls.candidates, 400), unseen)),
        "half_dots": len(calls.dots),
        "half_dots_confirmed": sum(held_out.confirmed(_points(calls.dots), unseen)),
    }


def _between_peaks(calls: pd.DataFrame, path: Path) -> int:
    peaks = pd.read_csv(path, sep="\t", header=None, comment="#")
    same = calls.chrom1.to_numpy()[:, None] == peaks[0].to_numpy()
    middles = ((peaks[1] + peaks[2]) / 2).to_numpy()
    left, right = (same & (abs(each.to_numpy()[:, None] - middles) <= AT_PEAK_BP) for each in (calls.left, calls.right))
    return (left.any(1) & right.any(1)).sum()


def _specks(dots: pd.DataFrame, path: Path) -> int:
    """Count the dots in which two pixels hold most of what the central 3 × 3 have above the ring around them."""

    def write(folder: Path) -> None:
        cooler.fileops.cp(str(path), str(folder / "map.cool"))
        cooler.balance_cooler(cooler.Cooler(str(folder / "map.cool")), cis_only=True, store=True, max_iters=500)

    source, specks = cooler.Cooler(str(_cached(f"{path.stem}-balanced", write) / "map.cool")), 0
    for chrom, here in dots.groupby("chrom1"):
        model = held_out.Chromosome(source, chrom)
        counts, bias = np.pad(model.counts.toarray(), held_out.REACH), np.pad(model.bias, held_out.REACH)
        for left, right in here[["left", "right"]].to_numpy() // source.binsize + held_out.REACH:
            i, j = left + held_out.ROW, right + held_out.COLUMN
            expected = bias[i] * bias[j] * model.decay[np.maximum(j - i, 0)]
            ring = held_out.AWAY & (expected > 0)
            excess = (counts[i, j] - expected * counts[i, j][ring].sum() / expected[ring].sum())[held_out.CENTRE]
            specks += np.sort(excess)[-2:].sum() > SPECK_SHARE * excess.sum()
    return specks


def _changes(row: Row, options: dict[str, Any]) -> Figures:
    taken = {name: value for name, value in options.items() if name in inspect.signature(compare_maps).parameters}
    change = compare_maps(row.path, row.against, **taken).table.change
    return {"compared": float((change != "untested").sum()), "changes": float(change.isin(["gained", "lost"]).sum())}
