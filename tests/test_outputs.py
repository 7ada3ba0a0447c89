import os
import subprocess
import sys

import pytest

from chromaloop.errors import ChromaloopError
from chromaloop.io.output import whole_file, whole_folder

KILLED_WHILE_WRITING = """
import os, signal
from chromaloop.io.output import whole_file, whole_folder
with whole_file("a.tsv") as file, whole_folder("report") as new, whole_folder(".") as existing:
    for path in (file, new / "page", existing / "page"):
        path.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_the_next_output_removes_the_drafts_of_a_killed_run(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], cwd=tmp_path, check=False)
    assert len(list(tmp_path.iterdir())) == 3
    with whole_folder(tmp_path / "report") as draft:
        (draft / "page").write_text("whole")
    assert [path.relative_to(tmp_path).as_posix() for path in sorted(tmp_path.rglob("*"))] == ["report", "report/page"]


def test_the_draft_of_a_living_run_stays_and_its_folder_is_refused_to_others(tmp_path):
    with whole_folder(tmp_path / "report") as draft:
        (draft / "page").write_text("first")
        with whole_file(tmp_path / "other.tsv") as other:
            other.write_text("other")
        with pytest.raises(ChromaloopError, match="another run"), whole_folder(tmp_path / "report"):
            pass
    assert (tmp_path / "report/page").read_text() == "first"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other.tsv", "report"]


def test_a_file_system_without_locks_still_gets_its_output(tmp_path, monkeypatch):
    def no_locks(*arguments, **options):
        raise NotImplementedError

    monkeypatch.setattr("chromaloop.io.drafts.FileLock", no_locks)
    with whole_file(tmp_path / "a") as one, whole_file(tmp_path / "b") as two:
        one.write_text("a")
        two.write_text("b")
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["a", "b"]


@pytest.mark.parametrize("mode", ["w", "a"], ids=[">", ">>"])
def test_stdout_shares_its_place_in_a_file_with_the_shell(tmp_path, mode):
    (tmp_path / "a.bedpe").write_text("chr1\t0\t10000\tchr1\t90000\t100000\n")
    with (tmp_path / "out").open(mode) as out:
        os.write(out.fileno(), b"before\n")
        command = [sys.executable, "-m", "chromaloop", "merge", "a.bedpe", "-o", "-"]
        subprocess.run(command, stdout=out, cwd=tmp_path, check=True)
        os.write(out.fileno(), b"done\n")
    assert [line.split()[0] for line in (tmp_path / "out").read_text().splitlines()] == [
        "before",
        "#chrom1",
        "chr1",
        "done",
    ]


def test_a_stream_gets_nothing_of_a_failed_output(tmp_path):
    with (tmp_path / "out").open("w") as out:
        with pytest.raises(KeyboardInterrupt), whole_file(f"/dev/fd/{out.fileno()}") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt
        with whole_file(f"/dev/fd/{out.fileno()}") as draft:
            draft.write_text("whole")
        out.write(" and more")
    assert (tmp_path / "out").read_text() == "whole and more"
