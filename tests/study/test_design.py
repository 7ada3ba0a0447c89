import cooler
import numpy as np
import pandas as pd
import pytest
from compare_data import Planted, write_bands
from hypothesis import given
from hypothesis import strategies as st

from chromaloop import ChromaloopError, run_study
from chromaloop.contacts.load import make_band
from chromaloop.contacts.simulate import simulate_counts
from chromaloop.differential.changes import comparisons
from chromaloop.differential.counts import count_loops
from chromaloop.differential.experiment import Experiment, check_sample_names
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


def changed_samples(contrast):
    """The samples whose mean the contrast sets against the reference, and those of the reference."""
    weights = (contrast.rows @ np.linalg.pinv(contrast.design))[0].round(9)
    return np.flatnonzero(weights > 0).tolist(), np.flatnonzero(weights < 0).tolist()


@pytest.mark.parametrize(
    ("levels", "het", "hom"),
    [
        (["WT", "Ctcf+/-", "Ctcf-/-"], "Ctcf_plus_minus_vs_WT", "Ctcf_minus_minus_vs_WT"),
        (["+/+", "+/-", "-/-"], "plus_minus_vs_plus_plus", "minus_minus_vs_plus_plus"),
        (["wild type", "T.a[1]:b", "KO-1"], "T_a_1_b_vs_wild_type", "KO_1_vs_wild_type"),
    ],
)
def test_a_contrast_tests_the_genotype_that_it_names(tmp_path, levels, het, hom):
    sheet_of(genotype=np.repeat(levels, 2)).to_csv(tmp_path / "sheet.csv", index=False)
    terms = planned(tmp_path / "sheet.csv", "~ genotype")[1]
    assert [each.name for each in terms] == [f"genotype_{het}", f"genotype_{hom}", "any_change"]
    assert terms[0].title == f"genotype {levels[1]} vs {levels[0]}"
    named = planned(tmp_path / "sheet.csv", "~ genotype", {"het": f"genotype_{het}", "hom": f"genotype_{hom}"})[1]
    assert [changed_samples(each) for each in named[:2]] == [([2, 3], [0, 1]), ([4, 5], [0, 1])]


@given(st.lists(st.text("a+-/.[]:*Δ_", min_size=1, max_size=3), min_size=2, max_size=5, unique=True))
def test_any_levels_get_terms_that_can_be_typed_and_mean_that_level(levels):
    sheet = sheet_of(genotype=levels)
    terms = planned(sheet, "~ genotype")[1][: len(levels) - 1]
    assert [changed_samples(each) for each in terms] == [([row], [0]) for row in range(1, len(levels))]
    with pytest.raises(ChromaloopError, match="add or subtract these") as refusal:
        planned(sheet, "~ genotype", "x=unknown")
    offered = str(refusal.value).rpartition(": ")[2].split(", ")
    named = planned(sheet, "~ genotype", {f"c{k}": term for k, term in enumerate(offered)})[1]
    assert [changed_samples(each) for each in named[: len(terms)]] == [changed_samples(each) for each in terms]


def test_a_term_keeps_its_name_and_reference_when_samples_fail():
    samples, _ = planned(sheet_of(genotype=["WT", "Ctcf+/-", "Ctcf-/-", "WT"]), "~ genotype")
    [left] = contrasts_of(samples[2:], "~ genotype", None, samples)
    assert (left.name, changed_samples(left)) == ("genotype_Ctcf_minus_minus_vs_WT", ([0], [1]))


def test_columns_that_differ_in_a_sign_are_not_confused():
    sheet = sheet_of(**{"CD4+": [1, 2, 3, 4], "CD4-": [9, 5, 7, 1]})
    assert planned(sheet, "~ `CD4-`")[1][0].design[:, 1].tolist() == [9, 5, 7, 1]
    with pytest.raises(ChromaloopError, match="both be called CD4"):
        planned(sheet, "~ `CD4+` + `CD4-`", "x=CD4")
    with pytest.raises(ChromaloopError, match="name them in a condition column"):
        planned(sheet_of(one=["a b", "a"], two=["c", "b c"]), "~ one + two")


@pytest.mark.parametrize(("column", "design", "name"), [("dose", "~ dose", "dose"), ("time", None, "trend")])
def test_decimal_commas_give_the_same_slope_as_points(tmp_path, column, design, name):
    sheet_of(**{column: ["0", "0,5", "0,50", "2"]}).to_csv(tmp_path / "sheet.csv", sep=";", index=False)
    samples, contrasts = planned(tmp_path / "sheet.csv", design)
    slope = next(each for each in contrasts if each.name == name).design[:, 1]
    assert (slope - slope[0]).tolist() == [0, 0.5, 0.5, 2]
    assert [each.condition for each in samples] == ["0", "0.5", "0.5", "2"]


@pytest.mark.parametrize(("column", "design"), [("dose", "~ dose"), ("dose", "~ log2(dose)"), ("time", None)])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("1|2|NA|4", "line 4: the .* 'NA' is not a number"),
        ("1|2||4", "line 4: the .* is missing"),
        ("1|2|4|high", "line 5: the .* 'high'"),
        ("0|6h|6h|0", "line 3: the .* '6h'"),
        ("30 min|2h|1,5 d|2h", "line 2: the .* '30 min'"),
        ("DMSO|1µM|10µM|DMSO", "line 2: the .* 'DMSO'"),
        ("10|100|1,000|10", "line 4: the .* '1,000'"),
        ("1|2|inf|4", "line 4: the .* 'inf'"),
    ],
)
def test_a_column_that_is_partly_numbers_is_refused_by_its_cell(tmp_path, column, design, cells, message):
    sheet_of(condition=list("aabb"), **{column: cells.split("|")}).to_csv(tmp_path / "sheet.csv", index=False)
    with pytest.raises(ChromaloopError, match=message):
        planned(tmp_path / "sheet.csv", design)


@pytest.mark.parametrize(
    ("cells", "design", "names"),
    [
        ([10, 1, 5], "~ C(x)", ["x_1_vs_10", "x_5_vs_10"]),
        ([0, -1, 1], "~ C(x)", ["x_minus_1_vs_0", "x_1_vs_0"]),
        (["0", "6h", "24h"], "~ C(x)", ["x_6h_vs_0", "x_24h_vs_0"]),
        (["none", "4OHT", "5-FU"], "~ x", ["x_4OHT_vs_none", "x_5_FU_vs_none"]),
        (["293T", "4T1", "HeLa"], "~ x", ["x_4T1_vs_293T", "x_HeLa_vs_293T"]),
    ],
)
def test_words_and_declared_categories_are_compared_with_their_first_value(cells, design, names):
    contrasts = planned(sheet_of(x=cells), design)[1][:2]
    assert [each.name for each in contrasts] == names
    assert [changed_samples(each) for each in contrasts] == [([1], [0]), ([2], [0])]


def test_compare_does_not_put_a_sample_in_place_of_a_column_of_positions():
    with pytest.raises(ChromaloopError, match="uses 'start1' for a column"):
        check_sample_names(["start1", "ko"])


@pytest.mark.parametrize("term", ["{open('ran', 'w').write('x') * dose}", "C(open('ran', 'w').name)"])
def test_neither_a_formula_nor_a_sheet_runs_code(term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet = sheet_of(dose=[1, 2, 4, 8], **{"cell type": ["a", "open('ran', 'w')"] * 2})
    with pytest.raises(ChromaloopError, match="takes columns"):
        planned(sheet, f"~ {term}")
    assert planned(sheet, "~ log2(dose) + C(`cell type`)")[1][1].name == "cell_type_open_ran_w_vs_a"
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
    sheet.loc[0, "sample"] = "sample"
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    options = ["--design", "~ genotype", "--contrast", "back=-genotype_ko_vs_wt"]
    run = cli("study", *options, tmp_path / "sheet.csv", "-o", tmp_path / "study")
    assert run.returncode == 0, run.stderr
    verdicts = experiment.verdicts(pd.read_table(tmp_path / "study/comparisons/back.tsv"))
    assert verdicts == list(experiment.truth.change.replace({"gained": "lost", "lost": "gained"}))
    figures = {file.stem for file in (tmp_path / "study/figures").iterdir()}
    assert figures == {"pca", "ma_plot", "changed_loops", "pile_ups"}
    agreement = pd.read_table(tmp_path / "study/tables/agreement.tsv", index_col=0)
    assert list(agreement.index) == list(agreement.columns) == list(sheet["sample"])
    clusters = pd.read_table(tmp_path / "study/tables/clusters.tsv")
    assert clusters.groupby("start1").cluster.agg(set).to_dict() == {1_650_000: {1}, 2_100_000: {2}}
