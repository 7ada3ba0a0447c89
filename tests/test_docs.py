import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from chromaloop import read_loops
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.maps.write import write_cool

ROOT = Path(__file__).parents[1]
REFERENCE = runpy.run_path(str(ROOT / "scripts/write_reference.py"))["PAGES"]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]

WITH_SHORT_EPOCHS = "import chromaloop.training.maps.recipes as r; r.STEPS = 20; import chromaloop.__main__"

TUTORIAL, WITH_COOLTOOLS = (ROOT / "docs/tutorial.md").read_text().split("## With cooler, cooltools and bioframe")


def blocks(language, text=TUTORIAL):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_tutorial_runs_and_finds_the_lost_loops(tmp_path):
    folder = tmp_path / "chromaloop-demo"
    folder.mkdir()
    bases = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), (200_000, 100))
    (folder / "genome.fa").write_bytes(b">simulated\n" + b"\n".join(map(bytes, bases)) + b"\n")
    (folder / "yy1.bed").write_text("".join(f"simulated\t{at}\t{at + 300}\n" for at in range(0, 20_000_000, 10_000)))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = re.sub(r"(?m)^chromaloop (train .*)", rf"python -c '{WITH_SHORT_EPOCHS}' \1 --threads 1", blocks("sh"))
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, check=True)
    subprocess.run([sys.executable, "-c", blocks("python")], cwd=folder, check=True)
    removed = read_loops(folder / "planted.bedpe").iloc[::4]
    lost = read_loops(folder / "lost.bedpe")
    gaps = np.abs(lost[["start1", "start2"]].to_numpy()[:, None] - removed[["start1", "start2"]].to_numpy()).max(2)
    assert (gaps <= 10_000).any(0).sum() >= max(0.6 * len(removed), len(lost) - 1)


@pytest.mark.skipif("CHROMALOOP_COOLTOOLS_PYTHON" not in os.environ, reason="needs scripts/setup-cooltools")
def test_the_tutorial_hands_loops_to_cooltools_and_bioframe(tmp_path):
    planted = [(40, 70), (220, 250), (300, 340), (600, 630)]
    counts = simulate_counts(np.random.default_rng(0), 700, 350, 10_000, 25, planted, 6)
    write_cool(counts, "simulated", 10_000, tmp_path / "simulated.cool")
    command = [os.environ["CHROMALOOP_COOLTOOLS_PYTHON"], "-c", blocks("python", WITH_COOLTOOLS)]
    printed = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert float(printed.partition("-fold")[0]) > 3
    assert "2 of 4 loops" in printed


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_is_up_to_date(name):
    assert (ROOT / "docs" / name).read_text() == REFERENCE[name](), "run scripts/write_reference.py"


def test_links_lead_to_files_and_headings_that_exist():
    def headings(page):
        return {
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", page.read_text())
        }

    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    broken = [
        (page.name, file, heading)
        for page, file, heading in links
        for target in [page.parent / file if file else page]
        if not target.exists() or (heading and heading not in headings(target))
    ]
    assert len(links) > 20
    assert not broken


def test_help_shows_an_example_without_importing_the_work():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "chromaloop", "--help"], capture_output=True, text=True
    )
    assert "Example" in result.stdout
    assert not {line.split("|")[-1].strip() for line in result.stderr.splitlines()} & {"numpy", "pandas", "torch"}
    assert "```sh\n\n```" not in REFERENCE["commands.md"]()
