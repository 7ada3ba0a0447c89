import cooler
import numpy as np
import pandas as pd
import pytest
from compare_data import Planted, write_bands

from chromaloop import ChromaloopError, run_study
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.differential.changes import comparisons
from chromaloop.differential.counts import count_loops
from chromaloop.differential.experiment import Experiment
from chromaloop.study.design import contrasts_of, variables_of
from chromaloop.study.sample_sheet import read_sample_sheet

FACTORIAL = {"genotype": np.repeat(["wt", "ko"], 4), "treatment": np.tile(["none", "none", "drug", "drug"], 2)}


def sheet_of(**columns):
    sheet = pd.DataFrame(columns)
    return sheet.assign(sample=[f"s{k}" for k in sheet.index], map=[f"{k}.cool" for k in sheet.index])


def planned(sheet, design=None, named=None):
    samples = read_sample_sheet(sheet, variables_of(design))
    return samples, contrasts_of(samples, design, named)


def results(sheet, folds, design=None, named=None):
    """The tables by name, for loops of 150 contacts times `folds`, (samples, loops), and a variation of 10%."""
    rng, (samples, contrasts) = np.random.default_rng(0), planned(sheet, design, named)
    planted = Planted.at_random(rng, folds.shape[1])
    bands = (make_band("chr1", 10_000, 0, planted.sample(rng, 150 * each, 0.1).astype(np.float32)) for each in folds)
    rows = pd.DataFrame(samples).rename(columns={"name": "sample"}).assign(contacts=1)
    counts = count_loops(bands, pd.factorize(rows.condition)[0], planted.rows, planted.columns)
    experiment = Experiment(planted.loops, counts, rows, 10_000, 10_000)
    return {each.contrast.name: each.table for each in comparisons(experiment, contrasts, 0.05)}


def assert_finds(table, planted, log2=None):
    found = table.qvalue < 0.05
    assert found[planted].mean() >= 0.85
    assert found[~planted].sum() <= 0.12 * found.sum()
    if log2 is not None:
        assert table.log2_fold_change[planted].median() == pytest.approx(log2, rel=0.12)


def test_interactions_are_found_and_main_effects_are_not_taken_for_them():
    kind = np.arange(200) % 5
    ko, drug = (FACTORIAL["genotype"] == "ko")[:, None], (FACTORIAL["treatment"] == "drug")[:, None]
    folds = 2.0 ** (1.5 * ko * (kind == 1) - 1.5 * drug * (kind <= 1) + 2 * ko * drug * (kind == 2))
    sheet = sheet_of(**FACTORIAL, batch=[1, 2] * 4)
    tables = results(sheet, folds, "~ batch + genotype * treatment")
    assert list(tables) == ["genotype_ko_vs_wt", "treatment_drug_vs_none", "genotype_ko_x_treatment_drug", "any_change"]
    assert_finds(tables["genotype_ko_x_treatment_drug"], kind == 2, 2)
    assert_finds(tables["genotype_ko_vs_wt"], kind == 1, 1.5)
    assert_finds(tables["any_change"], kind <= 2)
    named = {"on_drug": "genotype_ko_vs_wt + genotype_ko_x_treatment_drug"}
    assert_finds(results(sheet, folds, "~ genotype * treatment", named)["on_drug"], (kind == 1) | (kind == 2))


def test_a_trend_is_found_and_a_pulse_is_a_change_without_one():
    kind, time = np.arange(200) % 5, np.repeat([0, 12, 24, 36, 48], 2)[:, None]
    folds = 2.0 ** (-time / 24 * (kind == 0) + 2 * (time == 24) * (kind == 1))
    tables = results(sheet_of(condition=time[:, 0], time=time[:, 0]), folds)
    assert list(tables) == ["12_vs_0", "24_vs_0", "36_vs_0", "48_vs_0", "any_change", "trend"]
    assert_finds(tables["trend"], kind == 0, -1 / 24)
    assert not (tables["trend"].change == "stable")[kind == 0].any()
    assert_finds(tables["any_change"], kind <= 1)
    pd.testing.assert_series_equal(tables["12_vs_0"].enrichment_a, tables["trend"].enrichment_0, check_names=False)
    assert len({tuple(table.pixels) for table in tables.values()}) == 1


def test_nothing_is_found_where_nothing_changes():
    sheet = sheet_of(**FACTORIAL, time=[0, 1] * 4, condition=np.repeat(list("abcd"), 2))
    for table in results(sheet, np.ones((8, 200)), "~ genotype * treatment").values():
        assert table.qvalue.min() > 0.05
        assert (table.pvalue < 0.05).mean() <= 0.08


def test_a_batch_term_uncovers_changes_that_batches_hide():
    changed, sheet = np.arange(100) % 4 == 0, sheet_of(condition=list("aaabbb"))
    folds = np.tile(np.random.default_rng(2).lognormal(0, 0.9, (3, 100)), (2, 1))
    folds[3:, changed] *= 3
    assert_finds(results(sheet.assign(batch=[1, 2, 3] * 2), folds)["b_vs_a"], changed, np.log2(3))
    assert (results(sheet, folds)["b_vs_a"].change == "gained").sum() <= 5


@pytest.mark.parametrize(
    ("design", "named", "message"),
    [
        ("~ genotype +", None, "cannot be used"),
        ("y ~ genotype", None, "one right-hand side"),
        ("~ genotype | treatment", None, "one right-hand side"),
        ("~ donor", None, "names donor"),
        ("~ 0 + genotype", None, "intercept"),
        ("~ genotype + condition", None, "cannot tell the terms"),
        ("~ genotype", "x=ko", "no term 'ko'.*add or subtract these: genotype_ko_vs_wt"),
        ("~ genotype", "genotype_ko_vs_wt", "NAME=TERMS"),
        ("~ genotype", "x=genotype_ko_vs_wt + 1", "not one sum"),
        (None, "x=y", "give `design` too"),
    ],
)
def test_designs_that_cannot_be_tested_are_refused(design, named, message):
    with pytest.raises(ChromaloopError, match=message):
        planned(sheet_of(**FACTORIAL, condition=FACTORIAL["genotype"]), design, named)


def test_columns_are_found_in_any_case_and_a_time_in_words_is_ignored():
    sheet = sheet_of(Genotype=FACTORIAL["genotype"], Time=["early", "late"] * 4, dose=[0, 1, 2, 3] * 2)
    assert [each.name for each in planned(sheet, "~ genotype")[1]] == ["genotype_ko_vs_wt"]
    assert [each.name for each in planned(sheet, "~ C(dose)")[1]][:2] == ["dose_1_vs_0", "dose_2_vs_0"]


@pytest.mark.parametrize("term", ["{open('ran', 'w').write('x') * dose}", "C(open('ran', 'w').name)"])
def test_neither_a_formula_nor_a_sheet_runs_code(term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet = sheet_of(dose=[1, 2, 4, 8], **{"cell type": ["a", "open('ran', 'w')"] * 2})
    with pytest.raises(ChromaloopError, match="takes columns"):
        planned(sheet, f"~ {term}")
    assert planned(sheet, "~ log2(dose) + C(`cell type`)")[1][0].name == "log2_dose"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("batch", ["Batch", "Batch ID"])
def test_numbered_batches_and_times_keep_their_meaning_however_the_formula_spells_them(batch):
    sheet = sheet_of(Genotype=FACTORIAL["genotype"], Time=[0, 1] * 4, **{batch: [1, 1, 2, 3, 3, 2, 2, 1]})
    samples, contrasts = planned(sheet, f"~ `{batch}` + Genotype + Time")
    assert [each.name for each in contrasts] == ["Genotype_ko_vs_wt", "trend", "any_change"]
    assert contrasts[0].design.shape[1] == 5
    assert len({each.condition for each in samples}) == 4


def test_a_batch_that_the_formula_leaves_out_is_named(caplog):
    planned(sheet_of(**FACTORIAL, batch=[1, 2] * 4), "~ genotype * treatment")
    assert "'batch' not used" in caplog.text


def test_a_sheet_can_hold_coolers(experiment):
    files = list(experiment.maps.values())
    sheet = sheet_of(condition=list("aabb")).assign(map=[cooler.Cooler(str(file)) for file in files])
    assert [each.map for each in read_sample_sheet(sheet)] == [str(file) for file in files]


def test_a_loop_too_weak_in_each_replicate_is_found_in_their_pool(tmp_path):
    rng, loops = np.random.default_rng(0), [(row, row + 30) for row in range(20, 560, 45)]
    bands = [simulate_counts(rng, 600, 120, depth=3, loops=loops, strength=3).astype(int) for _ in range(6)]
    maps = [write_bands(tmp_path / f"{k}.cool", {"chr1": band}) for k, band in enumerate(bands)]
    consensus = run_study(sheet_of(condition=["a"] * 6).assign(map=maps), tmp_path / "study").consensus
    planted = np.abs(consensus[["start1", "start2"]].to_numpy()[:, None] / 10_000 - loops).max(2).min(1) <= 1
    assert (consensus.n_samples[planted] == 0).sum() >= 2


def test_the_command_takes_a_design_and_draws_the_samples_and_the_clusters(experiment, cli, tmp_path):
    sheet = sheet_of(genotype=["wt", "wt", "ko", "ko"]).assign(map=list(experiment.maps.values()))
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    options = ["--design", "~ genotype", "--contrast", "back=-genotype_ko_vs_wt"]
    run = cli("study", *options, tmp_path / "sheet.csv", "-o", tmp_path / "study")
    assert run.returncode == 0, run.stderr
    verdicts = experiment.verdicts(pd.read_table(tmp_path / "study/comparisons/back.tsv"))
    assert verdicts == list(experiment.truth.change.replace({"gained": "lost", "lost": "gained"}))
    figures = {file.stem for file in (tmp_path / "study/figures").iterdir()}
    assert figures == {"pca", "ma_plot", "changed_loops", "pile_ups"}
    clusters = pd.read_table(tmp_path / "study/tables/clusters.tsv")
    assert clusters.groupby("start1").cluster.agg(set).to_dict() == {1_650_000: {1}, 2_100_000: {2}}
