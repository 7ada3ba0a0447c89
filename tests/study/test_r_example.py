"""The manual's R code, run as it is printed."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chromaloop.io.tables import write_table

MANUAL = Path(__file__).parents[2] / "docs/studies.md"
NO_PACKAGES = 77
BEFORE = f'if (!all(nzchar(sapply(c("DESeq2", "edgeR"), \\(p) system.file(package = p))))) quit(status = {NO_PACKAGES})'
AFTER = 'write.csv(deseq2, "deseq2.csv"); write.csv(edger, "edger.csv")'


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with DESeq2 and edgeR")
def test_deseq2_and_edger_name_the_changed_loops_of_numbered_samples(tmp_path):
    rng, names, starts = np.random.default_rng(0), list("123456"), 100_000 * np.arange(1, 301)
    conditions = np.repeat(["wild type", "knockout"], 3)
    sheet = pd.DataFrame({"sample": names, "condition": conditions, "batch": [1, 2, 3] * 2})
    loops = pd.DataFrame({"chrom1": "1", "start1": starts, "end1": starts + 10_000})
    loops = loops.assign(chrom2="1", start2=starts + 300_000, end2=starts + 310_000, name=".")
    gained, unobserved = np.arange(300) % 30 == 10, np.arange(300)[:, None] == np.arange(6)
    expected = rng.uniform(30, 300, (300, 1)) * rng.uniform(0.5, 2, (300, 6))
    # The middle batch differs from both others, which a slope through the batches' numbers could not fit.
    batch_effect = rng.lognormal(0, 1, (300, 1)) ** (sheet.batch.to_numpy() == 2)
    means = expected * batch_effect * 4.0 ** (gained[:, None] & (conditions == "knockout"))
    counts = rng.poisson(means * rng.lognormal(0, 0.05, means.shape))
    (tmp_path / "study").mkdir()
    sheet.to_csv(tmp_path / "samples.csv", index=False)
    for name, values in {"counts": counts, "expected": expected}.items():
        table = pd.DataFrame(values, columns=names).mask(unobserved).convert_dtypes()
        write_table(loops.join(table), tmp_path / f"study/{name}.tsv")

    [example] = re.findall(r"```r\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (tmp_path / "example.R").write_text(f"{BEFORE}\n{example}{AFTER}\n")
    run = subprocess.run(["Rscript", "example.R"], cwd=tmp_path, capture_output=True, text=True, check=False)
    if run.returncode == NO_PACKAGES:
        pytest.skip("R lacks DESeq2 or edgeR")
    assert run.returncode == 0, run.stderr

    planted = {f"1:{start}-{start + 10_000}_1:{start + 300_000}-{start + 310_000}" for start in starts[gained]}
    for tool, fold, qvalue in (("deseq2", "log2FoldChange", "padj"), ("edger", "logFC", "FDR")):
        table = pd.read_csv(tmp_path / f"{tool}.csv", index_col=0)
        found = table[table[qvalue] < 0.001]
        assert len(table) == 294
        assert set(found.index) == planted
        assert found[fold].median() == pytest.approx(2, abs=0.15)
