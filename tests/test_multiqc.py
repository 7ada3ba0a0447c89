"""The reports' headline numbers, as MultiQC itself reads them. `scripts/setup-multiqc` installs it."""

import json
import os
import shutil
import subprocess

import pandas as pd
import pytest

from chromaloop import evaluate, run_study
from chromaloop.calling.call import call_map
from chromaloop.evaluation.evaluate import report_calls

MULTIQC = os.environ.get("CHROMALOOP_MULTIQC") or shutil.which("multiqc")


@pytest.mark.skipif(not MULTIQC, reason="needs scripts/setup-multiqc")
def test_multiqc_shows_the_numbers_of_call_evaluate_and_study(experiment, tmp_path, monkeypatch):
    monkeypatch.setattr("chromaloop.evaluation.report.evaluation_page", lambda findings: [])
    monkeypatch.setattr("chromaloop.html.page._save", lambda block, folder: {"kind": "text", "text": ""})
    calls = call_map(experiment.wt1)
    report_calls(calls, [experiment.wt1], tmp_path / "call")
    lists = {"<b>ours.txt": calls.loops, "few": calls.loops.head(3)}
    judged = evaluate(
        lists,
        experiment.wt2,
        tmp_path / "evaluate",
        references={"truth": experiment.truth},
        saturation=True,
        held_out=True,
    ).tables
    sheet = pd.DataFrame({"sample": ["wt1", "ko1"], "condition": ["wt", "ko"], "map": [experiment.wt1, experiment.ko1]})
    run_study(sheet, tmp_path / "study")

    command = [MULTIQC, "--no-version-check", "--no-ai", "--no-megaqc-upload", "--strict", "."]
    subprocess.run(command, cwd=tmp_path, check=True)

    def shown(name):
        table = pd.read_table(tmp_path / f"multiqc_data/multiqc_{name}.txt", index_col=0)
        return table.rename(columns=lambda column: column.rpartition("-")[2])

    general, study = shown("general_stats"), json.loads((tmp_path / "study/metrics.json").read_text())
    assert general.calls.dropna().to_dict() == {
        "wt1": len(calls.loops),
        "wt2 | _b_ours_txt": len(calls.loops),
        "wt2 | few": 3,
    }
    assert general.loc["wt1", "dot"] == (calls.loops.evidence == "dot").sum()
    assert general.loops.dropna().to_dict() == {row["sample"]: row["loops"] for row in study["samples"]}
    assert shown("chromaloop_comparisons_table").lost["ko_vs_wt"] == study["comparisons"][0]["loops"]["lost"] > 0
    assert shown("chromaloop_support_table").supported["wt2 | few | truth"] == 3
    assert shown("chromaloop_held_out_table").confirmed["wt2"] == judged["held_out"].confirmed.iloc[-1]
    assert shown("chromaloop_saturation_table").dots_1["wt2"] == judged["saturation"].dots[2]
