"""The data, the yardstick and the other callers, as the calling benchmarks share them."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("CHROMALOOP_SHARED", ROOT.parent / "shared"))
DATA = SHARED / "data"
PEERS = Path(os.environ.get("CHROMALOOP_PEERS", ROOT / ".venv-peers")) / "bin"


def peer(name: str) -> Path:
    """Another caller's command, installed on first use."""
    if not (PEERS / name).exists():
        subprocess.run([ROOT / "scripts" / "setup-peers"], check=True)
    return PEERS / name


def supported(calls: Path, reference: Path, top: int = 200) -> int:
    """How many of the best calls the reference supports, by the data folder's own script."""
    command = [sys.executable, SHARED / "tools" / "support.py", calls, reference, "--top", str(top)]
    return int(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-2])


def show(title: str, rows: list[dict[str, object]]) -> None:
    """Print a Markdown table."""
    table = pd.DataFrame(rows, dtype=object).fillna("")
    lines = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    print(f"\n{title}\n", *("| " + " | ".join(map(str, line)) + " |" for line in lines), sep="\n", flush=True)


def run_parts(parts: Sequence[Callable[[Path], None]], description: str) -> None:
    """Run the parts that the command line names, or all of them, each with an empty folder of its own."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="|".join(named))
    for name in parser.parse_args().parts or named:
        with tempfile.TemporaryDirectory() as scratch:
            named[name](Path(scratch))
