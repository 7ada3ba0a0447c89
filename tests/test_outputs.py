import os
import subprocess
import sys

import pytest

from chromaloop.io.output import whole_file, whole_folder

KILLED_WHILE_WRITING = """
import os, signal
from chromaloop.io.output import whole_file, whole_folder
with whole_file("a.tsv") as file, whole_folder("report") as new, whole_folder(".") as existing:
    for path in (file, new / "page", existing / "page"):
        path.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_killed_run_leaves_the_earlier_output_and_does_not_hinder_the_next(tmp_path):
    (tmp_path / "a.tsv").write_text("earlier")
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], cwd=tmp_path, check=False)
    assert len(list(tmp_path.glob(".chromaloop-draft-*"))) == 3
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {"a.tsv": "earlier"}
    with whole_folder(tmp_path / "report") as draft:
        (draft / "page").write_text("whole")
    assert (tmp_path / "report/page").read_text() == "whole"


def test_of_two_runs_at_once_the_later_one_wins_and_no_draft_stays(tmp_path):
    with whole_folder(tmp_path / "report") as slow:
        (slow / "page").write_text("slow")
        with whole_folder(tmp_path / "report") as quick:
            (quick / "page").write_text("quick")
        assert (tmp_path / "report/page").read_text() == "quick"
    assert [path.relative_to(tmp_path).as_posix() for path in sorted(tmp_path.rglob("*"))] == ["report", "report/page"]
    assert (tmp_path / "report/page").read_text() == "slow"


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
