"""Chromosomes are called side by side in processes, which must behave as one process does."""

import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from maps.map_files import from_bands, write_cool

from chromaloop import call_loops, write_loops
from chromaloop.contacts.simulate import domains_with_corner_loops, simulate_counts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng, bands = np.random.default_rng(0), {}
    for chrom in ("chr1", "chr2", "chr3"):
        borders, loops = domains_with_corner_loops(rng, 3_000)
        bands[chrom] = simulate_counts(rng, 3_000, 100, depth=5, loops=loops, borders=borders)
    return write_cool(from_bands(bands), tmp_path_factory.mktemp("forks") / "map.cool")


def running(path, output):
    """A slow call, and its two workers."""
    options = ["--model", "cgloop", "--exhaustive", "--threads", "2", "-o", output]
    process = psutil.Popen(
        [sys.executable, "-m", "chromaloop", "call", path, *options], stderr=subprocess.PIPE, text=True
    )
    while len(workers := process.children()) < 2 or min(each.num_threads() for each in workers) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    return process, workers


def test_processes_give_the_bytes_of_one_thread(path, cli, tmp_path):
    write_loops(call_loops(path, threads=1), tmp_path / "one.bedpe")
    assert cli("call", path, "--threads", 3, "-o", "-").stdout == (tmp_path / "one.bedpe").read_text()


def test_a_comparison_in_processes_is_that_of_one_thread(path, cli, tmp_path):
    other = shutil.copy(path, tmp_path / "other.cool")
    one, three = (
        cli("compare", "--a", path, "--b", other, "--threads", n, "--no-report", "-o", "-").stdout for n in (1, 3)
    )
    assert one == three
    assert one.count("\n") > 100


def test_a_killed_worker_gives_one_line_and_no_output(path, tmp_path):
    process, workers = running(path, tmp_path / "loops.bedpe")
    workers[0].kill()
    assert process.communicate()[1].splitlines()[-1].startswith("error: a worker was killed")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_command(path, tmp_path, number):
    process, _ = running(path, tmp_path / "loops.bedpe")
    process.send_signal(number)
    # The workers hold the pipe open for as long as they live.
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
