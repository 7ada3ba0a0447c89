import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from two_conditions import experiment, plain_map  # noqa: F401

import chromaloop  # noqa: F401  It turns telemetry off before any test imports ONNX Runtime.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder with the real data (`data/`) and the yardsticks (`tools/`)."""
    folder = Path(os.environ.get("CHROMALOOP_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the real data: set CHROMALOOP_SHARED to its folder")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs the command in a process of its own, and returns the CompletedProcess."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "chromaloop", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture(scope="session")
def refused(cli):
    """Runs a command that must fail with one line and no traceback, and returns that line."""

    def run(*arguments, **options):
        result = cli(*arguments, **options)
        lines = result.stderr.splitlines()
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
        assert [line for line in lines if line.startswith("error: ")] == lines[-1:] != []
        return lines[-1]

    return run
