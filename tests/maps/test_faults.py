"""Interruptions, full disks and awkward files leave no partial output, and any earlier one intact."""

import hashlib
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import cooler
import h5py
import psutil
import pytest
from maps.map_files import write_hicpro

from chromaloop.calling.call import call_loops
from chromaloop.errors import ChromaloopError
from chromaloop.io.output import check_output, whole_file, whole_folder
from chromaloop.maps import as_map
from chromaloop.models.engine import Network

EARLIER = "an earlier result\n"

# Each runs the real command, but stops at a known place to say so, which spares the tests from guessing at times.
WHILE_SCORING = """
from chromaloop.models.engine import Network
Network.__call__ = lambda *arguments, real=Network.__call__: (pause(0.3), real(*arguments))[1]
"""
WHILE_WRITING = """
import pathlib
pathlib.Path.replace = lambda *arguments: pause(60)
"""
IN_A_FINALISER = """
import chromaloop.maps
class Slow:
    def __del__(self):
        pause(60)
chromaloop.maps.as_map = lambda *arguments: (Slow().__class__, pause(60), os._exit(0))
"""
IN_AN_IMPORT = """
import chromaloop.maps
def load_extension(*arguments):
    try:
        pause(60)
    except BaseException:
        raise ImportError("initialization failed")
chromaloop.maps.as_map = load_extension
"""
ROOM_FOR_100_BYTES = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""
PAUSING = """
import os, time
def pause(seconds):
    os.write(1, b"here\\n")
    for _ in range(int(seconds * 100)):
        time.sleep(0.01)
{}
from chromaloop.cli.app import main
main()
"""
# Root may write anywhere. Everything is imported first, since another user may be unable to read the installation.
AS_NOBODY = """
import os, sys
from chromaloop.calling.call import call_loops
from chromaloop.io.output import check_output
from chromaloop.models.file import load_model
model = load_model("default")
os.chdir(sys.argv[1])
expected = call_loops("writable.cool", model=model)
if os.getuid() == 0:
    os.setuid(65534)
print(call_loops("map.cool", model=model).equals(expected))
for name in ("map.cool", "new.bedpe"):
    try:
        check_output(name)
    except Exception as error:
        print(type(error).__name__, error)
"""


@pytest.fixture
def output(tmp_path):
    """A file from an earlier run. It must still be there afterwards, unchanged and alone."""
    (tmp_path / "out").mkdir()
    path = tmp_path / "out/loops.bedpe"
    path.write_text(EARLIER)
    yield path
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == EARLIER


@pytest.mark.parametrize(
    ("place", "sent"),
    [
        pytest.param(WHILE_SCORING, signal.SIGINT, id="Ctrl-C while scoring"),
        pytest.param(WHILE_SCORING, signal.SIGKILL, id="killed while scoring"),
        pytest.param(WHILE_WRITING, signal.SIGTERM, id="terminated while writing"),
        pytest.param(IN_A_FINALISER, signal.SIGINT, id="Ctrl-C in a finaliser"),
        pytest.param(IN_AN_IMPORT, signal.SIGINT, id="Ctrl-C in an import"),
    ],
)
def test_a_signal_ends_the_run(small_cool, output, place, sent):
    command = [sys.executable, "-c", PAUSING.format(place), "call", small_cool, "-o", output, "--threads", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "here\n"
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(sent)
        _, said = run.communicate()
    assert not any(child.is_running() for child in children)
    if sent != signal.SIGKILL:
        assert run.returncode == 128 + sent
        assert said.splitlines()[-1].startswith("error: interrupted")
        assert "Traceback" not in said


def test_a_worker_that_dies_ends_the_call_and_its_threads(small_cool, monkeypatch):
    run = Network.__call__

    def die(*arguments):
        if threading.current_thread() is threading.main_thread():
            return run(*arguments)
        raise MemoryError

    monkeypatch.setattr(Network, "__call__", die)
    before = set(threading.enumerate())
    with pytest.raises(MemoryError):
        call_loops(small_cool, threads=3)
    assert set(threading.enumerate()) <= before


def test_a_disk_that_fills_up(small_cool, output):
    command = [sys.executable, "-B", "-c", PAUSING.format(ROOM_FOR_100_BYTES), "call", small_cool, "-o", output]
    result = subprocess.run([*command, "--min-score", "0"], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"error: cannot write {output}")
    assert "Traceback" not in result.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_device(small_cool):
    with pytest.raises(ChromaloopError, match="No space left"), whole_file("/dev/full") as draft:
        draft.write_text("loops")
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "chromaloop", "info", small_cool]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.splitlines() == ["error: [Errno 28] No space left on device"]


def test_a_folder_of_outputs_is_all_or_nothing(output):
    for folder in (output.parent, output.parent / "new"):
        with pytest.raises(KeyboardInterrupt), whole_folder(folder) as draft:
            (draft / output.name).write_text("half")
            raise KeyboardInterrupt


def test_an_output_with_the_longest_name(tmp_path):
    with whole_file(tmp_path / ("x" * 252 + ".gz")) as draft:
        assert draft.suffix == ".gz"
        draft.write_text("loops")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["loops"]


def test_an_output_that_is_an_input_under_any_name(small, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    matrix, bins = tmp_path / "s.matrix", tmp_path / "s_abs.bed"
    write_hicpro(small, matrix, bins)
    (tmp_path / "soft").symlink_to(matrix)
    (tmp_path / "hard").hardlink_to(matrix)
    pairs = [(tmp_path / "soft", matrix), (tmp_path / "hard", f"{matrix}::part"), (matrix, "~/s.matrix")]
    for path, source in [*pairs, (bins, matrix), (bins, f"{tmp_path}/hard::{bins}")]:
        with pytest.raises(ChromaloopError, match="one of the inputs"):
            check_output(path, [None, source])


def test_the_output_is_checked_before_the_map_is_read(refused, output):
    assert "one of the inputs" in refused("call", output, "-o", output)
    assert "does not exist" in refused("call", "missing.cool", "-o", output.parent / "absent/loops.bedpe")
    assert "is a folder" in refused("call", "missing.cool", "-o", output.parent)


def test_a_read_only_map_works_and_read_only_places_are_refused(small_cool):
    with TemporaryDirectory() as name:
        folder = Path(name)
        for file, mode in (("writable.cool", 0o644), ("map.cool", 0o444)):
            Path(shutil.copy(small_cool, folder / file)).chmod(mode)
        folder.chmod(0o555)
        result = subprocess.run([sys.executable, "-c", AS_NOBODY, name], capture_output=True, text=True, check=True)
    same, file, new = result.stdout.splitlines()
    assert same == "True"
    assert file.startswith("ChromaloopError map.cool is read-only")
    assert new.startswith("ChromaloopError cannot write new.bedpe: Permission denied")


def test_two_runs_on_one_map_at_once_while_a_third_program_has_it_open_for_writing(cli, small_cool, tmp_path):
    path = Path(shutil.copy(small_cool, tmp_path))
    outputs = [tmp_path / "one.bedpe", tmp_path / "two.bedpe"]
    with h5py.File(path, "r+"), ThreadPoolExecutor(2) as pool:
        before = hashlib.sha256(path.read_bytes()).digest()
        results = list(pool.map(lambda each: cli("call", path, "-o", each, "--min-score", 0), outputs))
        assert hashlib.sha256(path.read_bytes()).digest() == before
    assert [result.returncode for result in results] == [0, 0]
    assert outputs[0].read_text() == outputs[1].read_text()
    assert len(outputs[0].read_text().splitlines()) > 3


def test_a_map_can_be_open_here_and_in_other_libraries_of_one_process(small, small_cool):
    with h5py.File(small_cool):
        opened = as_map(small_cool)
    assert cooler.Cooler(small_cool).chromsizes.to_dict() == opened.chromsizes == small.sizes
