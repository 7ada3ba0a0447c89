"""Time every command and its Python function, beside the fastest peer or else the time to read its input.

    python benchmarks/speed.py ['main-*' hubs-large ...] [--rounds 3]

The `main-*` jobs call real maps that are tiled to the size of a genome.
Run it on an idle machine. Inputs are made on first use and kept in build/, or in $CHROMALOOP_BENCHMARK_INPUTS. Peers
are in .venv-peers, or in $CHROMALOOP_PEERS. A command is timed as a whole process, and a function after its import.
Memory is the peak sum over a process and its children, sampled every 20 ms.
"""

import argparse
import re
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import psutil
from common import peer, show, supported
from speed_inputs import input_file
from speed_jobs import JOBS, TARGETS, USUAL, Job

from chromaloop.parallel import thread_count

INPUT = re.compile(r"@([\w.-]+)")
MOST_FOR_TENFOLD = 11
TIMED_CALL = """import chromaloop, os, time
{function} = chromaloop.{function}
wall, cpu = time.perf_counter(), sum(os.times()[:4])
{call}
print(time.perf_counter() - wall, sum(os.times()[:4]) - cpu, file=open("seconds", "w"))"""
PROFILED_CALL = """import chromaloop, cProfile, pstats
{function} = chromaloop.{function}
with cProfile.Profile() as profile:
    {call}
pstats.Stats(profile).sort_stats("cumulative").print_stats("chromaloop", 40)"""

Steps = tuple[tuple[str, ...], ...]


class Timing(NamedTuple):
    """Seconds and GB. `note` says how many of the planted loops were found."""

    wall: float
    cpu: float
    peak: float
    note: str = ""


class Timings(NamedTuple):
    command: Timing
    python: Timing | None
    beside: Timing | None


def steps_of(job: Job, threads: int, template: str = TIMED_CALL) -> tuple[Steps, Steps, Steps]:
    """The processes of the command, of the Python call, and of the peer or else of reading the input."""
    command = [[sys.executable, "-m", "chromaloop", *shlex.split(job.command)]]
    code = template.format(function=job.python.partition("(")[0], call=job.python)
    python = [[sys.executable, "-c", code]] if job.python else []
    beside = [[str(peer(name)), *rest] for name, *rest in map(shlex.split, job.peer)]
    if not beside and (names := INPUT.findall(f"{job.command} {job.also_reads}")):
        beside = [[sys.executable, str(Path(__file__).with_name("speed_read.py")), *(f"@{name}" for name in names)]]
    command_steps, python_steps, beside_steps = (
        tuple(tuple(word.replace("THREADS", str(threads)) for word in step) for step in steps)
        for steps in (command, python, beside)
    )
    return command_steps, python_steps, beside_steps


def inputs_of(steps: Steps) -> dict[str, Path]:
    return {name: input_file(name) for step in steps for word in step[1:] for name in INPUT.findall(word)}


def measure(steps: Steps, planted: str = "", *, quiet: bool = True) -> Timing:
    """Run the processes in turn, in an empty folder with links to their inputs."""
    peak = 0

    def watch(process: psutil.Popen) -> None:
        nonlocal peak
        children, listed = [], time.monotonic()
        while process.returncode is None:
            with suppress(psutil.Error):
                # Listing children reads every process of the machine, which would take a share of the cores.
                if time.monotonic() > listed + 0.2:
                    children, listed = process.children(recursive=True), time.monotonic()
                peak = max(peak, sum(each.memory_info().rss for each in [process, *children]))
            time.sleep(0.02)

    with tempfile.TemporaryDirectory() as folder:
        for name, path in inputs_of(steps).items():
            Path(folder, name).symlink_to(path)
        wall, cpu = time.perf_counter(), _childrens_cpu()
        for program, *words in steps:
            arguments = [program, *(INPUT.sub(r"\1", word) for word in words)]
            output = subprocess.DEVNULL if quiet else None
            process = psutil.Popen(arguments, cwd=folder, stdout=output, stderr=subprocess.PIPE, text=True)
            Thread(target=watch, args=(process,), daemon=True).start()
            messages = process.communicate()[1]
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, arguments, stderr=messages)
        wall, cpu = time.perf_counter() - wall, _childrens_cpu() - cpu
        if (own_clock := Path(folder, "seconds")).exists():
            wall, cpu = map(float, own_clock.read_text().split())
        return Timing(wall, cpu, peak / 1e9, _found(Path(folder, "out.bedpe"), input_file(planted)) if planted else "")


def run(names: Sequence[str], rounds: int, threads: int, parts: Sequence[str]) -> bool:
    """Time the jobs and print the tables. False if a process failed."""
    cores = thread_count(None)
    counts = sorted({threads, cores, *(2**power for power in range(cores.bit_length()))})
    jobs = {name: JOBS[name] if "beside" in parts else replace(JOBS[name], peer=()) for name in names}
    planned = {name: steps_of(job, threads) for name, job in jobs.items()}
    scaled = {(name, n): steps_of(jobs[name], n)[0] for name in names if JOBS[name].scaled for n in counts}
    scaled = scaled if "threads" in parts else {}
    # Keyed by their processes, so that a run which several jobs share is made once a round.
    wanted: dict[Steps, tuple[str, str]] = {}
    for name, (command, python, beside) in planned.items():
        wanted.setdefault(command, (name, JOBS[name].planted))
        for part, steps in (("python", python), ("beside", beside)):
            if steps and part in parts:
                wanted.setdefault(steps, (f"{name}, {part}", ""))
    for (name, count), steps in scaled.items():
        wanted.setdefault(steps, (f"{name}, threads: {count}", ""))
    # Made elsewhere, since hictkpy keeps a core busy for as long as the process that imported it lives.
    with ProcessPoolExecutor(1) as maker:
        list(maker.map(inputs_of, wanted))

    runs: dict[Steps, list[Timing]] = defaultdict(list)
    for _ in range(rounds):
        for steps, (label, planted) in wanted.items():
            try:
                runs[steps].append(timing := measure(steps, planted))
                print(f"{label}: {timing.wall:.2f} s, {timing.cpu:.2f} CPU s, {timing.peak:.2f} GB", file=sys.stderr)
            except subprocess.CalledProcessError as error:
                print(f"{label} FAILED: {error.stderr[-600:]}", file=sys.stderr)
    medians = {steps: _median(timings) for steps, timings in runs.items() if timings}
    results = {
        name: Timings(medians[command], medians.get(python), medians.get(beside))
        for name, (command, python, beside) in planned.items()
        if command in medians
    }
    threads_rows = [
        {
            "Job": name,
            "Threads": count,
            **_cells(medians[steps]),
            "Times as fast": f"{one.wall / medians[steps].wall:.2f}",
        }
        for (name, count), steps in scaled.items()
        if steps in medians and (one := medians.get(scaled[name, 1]))
    ]
    tables = {
        f"Commands on {threads} threads: median of {rounds} rounds": [_row(*each) for each in results.items()],
        "Targets": _targets(results),
        f"Ten times the input: times as long, which should be at most {MOST_FOR_TENFOLD}": _tenfold(results),
        "Threads": threads_rows,
    }
    for title, rows in tables.items():
        if rows:
            show(title, rows)
    return all(len(runs[steps]) == rounds for steps in wanted)


def _childrens_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _found(calls: Path, planted: Path) -> str:
    count, total = (
        sum(not line.startswith("#") for line in path.read_text().splitlines()) for path in (calls, planted)
    )
    return f"{supported(calls, planted, count) if count else 0:,} of {total:,}, in {count:,} calls"


def _median(timings: Sequence[Timing]) -> Timing:
    walls, cpus, peaks, notes = zip(*timings, strict=True)
    return Timing(statistics.median(walls), statistics.median(cpus), max(peaks), notes[0])


def _cells(timing: Timing | None, prefix: str = "") -> dict[str, object]:
    figures = [f"{figure:.2f}" for figure in timing[:3]] if timing else [""] * 3
    return {f"{prefix}{unit}": figure for unit, figure in zip(("s", "CPU s", "GB"), figures, strict=True)}


def _row(name: str, timings: Timings) -> dict[str, object]:
    command, python, beside = timings
    other = JOBS[name].peer[0].split()[0] if JOBS[name].peer else "reading"
    return {
        "Job": name,
        **_cells(command),
        **_cells(python, "Python "),
        "Beside": other if beside else "",
        **_cells(beside, "Its "),
        "Its time over ours": f"{beside.wall / command.wall:.2f}" if beside else "",
        "Planted loops found": command.note,
    }


def _targets(results: dict[str, Timings]) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for words, figure_of, bound, at_least in TARGETS:
        with suppress(KeyError, AttributeError):  # One of its runs was not asked for.
            figure = figure_of(results)
            target = f"at {'least' if at_least else 'most'} {bound:,}"
            met = figure >= bound if at_least else figure <= bound
            rows.append({"Figure": words, "Now": f"{figure:,.2f}", "Target": target, "Met": "yes" if met else "NO"})
    return rows


def _tenfold(results: dict[str, Timings]) -> list[dict[str, object]]:
    """A function's ratio is the stricter, since start-up is no part of it."""
    rows: list[dict[str, object]] = []
    for name, large in results.items():
        if name.endswith("-large") and (small := results.get(name.replace("-large", "-small"))):
            ratios = {"Command": large.command.wall / small.command.wall}
            if large.python and small.python:
                ratios["Python"] = large.python.wall / small.python.wall
            cells = {part: f"{ratio:.1f}" for part, ratio in ratios.items()}
            met = "yes" if max(ratios.values()) <= MOST_FOR_TENFOLD else "NO"
            memory = f"{large.command.peak / small.command.peak:.1f}"
            rows.append({"Job": name.removesuffix("-large"), **cells, "Memory": memory, "Met": met})
    return rows


def main() -> None:
    parts = ["python", "beside", "threads"]
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="jobs: " + ", ".join(JOBS), formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", help="names or patterns; default: all but the slow ones")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--skip", nargs="+", choices=parts, default=[], help="runs to leave out")
    parser.add_argument("--profile", action="store_true", help="instead, profile each function on one thread")
    arguments = parser.parse_args()
    if unknown := [pattern for pattern in arguments.jobs if not any(fnmatch(name, pattern) for name in JOBS)]:
        parser.error(f"no job matches {unknown[0]}; --help lists them")
    names = [name for name in JOBS if any(fnmatch(name, pattern) for pattern in arguments.jobs or USUAL)]
    if arguments.profile:
        for name in names:
            measure(steps_of(JOBS[name], 1, PROFILED_CALL)[1], quiet=False)
    elif not run(names, arguments.rounds, arguments.threads, [part for part in parts if part not in arguments.skip]):
        sys.exit("some runs failed, and are missing from the tables")


if __name__ == "__main__":
    main()
