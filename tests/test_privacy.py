"""No way into the package starts ONNX Runtime's telemetry."""

import os
import subprocess
import sys

import pytest
from planted import as_table, planted_map

from chromaloop import write_loops

# Every Python process of a test runs this first, so that a failing test stops before anything could be sent.
GUARD = """
import os, sys

def check(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1", "ONNX Runtime would load with telemetry on"
        open("runtime_loaded", "w").close()

sys.addaudithook(check)
"""
SHORT_TRAINING = "from chromaloop.training.maps import recipes; recipes.STEPS = 2; import chromaloop.__main__"
TRAINING_OPTIONS = ["--loops", "known.bedpe", "--start-from", "default", "--epochs", "1", "-o", "m.model"]
ENTRIES = {
    "call": ["-m", "chromaloop", "call", "map.cool", "-o", "loops.bedpe"],
    "study": ["-m", "chromaloop", "study", "sheet.csv", "-o", "study", "--threads", "2"],
    "train": ["-c", SHORT_TRAINING, "train", "map.cool", *TRAINING_OPTIONS],
    "call_loops": ["-c", "import chromaloop; chromaloop.call_loops('map.cool')"],
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_nothing_of_onnx_runtime_is_left_in_the_home_folder(entry, tmp_path):
    write_loops(as_table(planted_map(tmp_path / "map.cool", 0, 1_500)), tmp_path / "known.bedpe")
    (tmp_path / "sheet.csv").write_text("sample,map,condition\na,map.cool,wt\n")
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    (home := tmp_path / "home").mkdir()
    # Little is inherited, because variables that mark a CI service could also silence ONNX Runtime.
    search_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "PYTHONPATH": search_path}

    command = [sys.executable, *ENTRIES[entry]]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stderr
    assert (tmp_path / "runtime_loaded").exists()
    assert [path for path in home.rglob("*") if path.is_file() and "matplotlib" not in path.parts] == []
