"""Floors on the held-out chromosome, which guard the pipeline around the bundled models."""

import subprocess
import sys

import pytest

from chromaloop import call_loops, write_loops

GM = ("gm12878_chr22_10kb.cool", "gm12878_ctcf_chiapet.hg19")
SHALLOW = ("gm12878_chr22_10kb_shallow.hic", "gm12878_ctcf_chiapet.hg19")
K562 = ("k562_chr22_5kb.cool", "k562_ctcf_chiapet.hg38")


def support(shared, tmp_path, names, top=None, **options):
    calls = call_loops(shared / "data/maps/test" / names[0], **options)
    write_loops(calls, tmp_path / "calls.bedpe")
    files = [shared / "tools/support.py", tmp_path / "calls.bedpe", shared / f"data/loops/{names[1]}.bedpe.gz"]
    printed = subprocess.check_output([sys.executable, *files, "--top", str(top or len(calls))], text=True)
    return int(printed.split()[-2]), len(calls)


@pytest.mark.parametrize(
    ("model", "names", "floor"), [("default", GM, 145), ("default", K562, 88), ("cgloop", GM, 120)]
)
def test_support_for_the_best_200(shared, tmp_path, model, names, floor):
    assert support(shared, tmp_path, names, 200, model=model, min_score=0)[0] >= floor


@pytest.mark.parametrize("names", [GM, SHALLOW])
def test_no_options_give_many_calls_and_most_are_supported(shared, tmp_path, names):
    supported, calls = support(shared, tmp_path, names)
    assert calls >= 150
    assert supported >= 0.55 * calls
