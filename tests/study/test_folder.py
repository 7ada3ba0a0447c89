import errno
import subprocess
import sys

import pytest

from chromaloop.study.folder import claim

NO_INPUTS = {"sheet": None, "samples": []}
# The study is killed on another node of a cluster, where nobody can check whether its process is still alive.
KILLED_STUDY = f"""
import fcntl, os, pathlib, signal, socket, sys
def flock(*_):
    raise OSError(int(sys.argv[1]), "no locks")
if int(sys.argv[1]):
    fcntl.flock = flock
socket.gethostname = lambda: "another-node"
from chromaloop.study.folder import claim
with claim(pathlib.Path(), {NO_INPUTS}):
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("failure", [0, errno.ENOSYS, errno.ENOLCK], ids=["flock", "ENOSYS", "ENOLCK"])
def test_a_killed_study_does_not_keep_its_folder(tmp_path, monkeypatch, failure):
    def flock(*_):
        raise OSError(failure, "no locks")

    killed = subprocess.run([sys.executable, "-c", KILLED_STUDY, str(failure)], cwd=tmp_path, check=False)
    assert killed.returncode == -9
    if failure:
        monkeypatch.setattr("fcntl.flock", flock)
    with claim(tmp_path, NO_INPUTS):
        assert (tmp_path / "work").is_dir()
