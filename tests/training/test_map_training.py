import zipfile
from pathlib import Path

import pytest
from planted import as_table, found, planted_map

from chromaloop import ChromaloopError, call_loops, load_model, write_loops
from chromaloop.models.file import BUNDLED, bundled_names
from chromaloop.training.maps import recipes
from chromaloop.training.maps.sources import LabelledMap
from chromaloop.training.maps.train import train_model


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    loops = {chrom: planted_map(folder / f"{chrom}.cool", seed, 1_500, chrom=chrom) for seed, chrom in enumerate("12")}
    return [LabelledMap(folder / f"{chrom}.cool", [as_table(each, chrom=chrom)]) for chrom, each in loops.items()]


@pytest.fixture
def short_epochs(monkeypatch):
    monkeypatch.setattr(recipes, "STEPS", 25)
    monkeypatch.setattr(recipes, "BATCH_SIZE", 32)


def test_a_fresh_network_learns_to_find_loops_on_a_held_out_chromosome(maps, tmp_path, short_epochs):
    model = train_model(maps, tmp_path / "m.model", epochs=12, hold_out=["chr2"], threads=1)
    assert model.card.figures["held-out chromosomes: as a classifier"]["PR-AUC"] > 0.9
    loops = maps[1].loops[0][["start1", "start2"]] // 10_000
    assert found(loops, call_loops(maps[1].map, model=tmp_path / "m.model")).mean() > 0.7


def test_a_held_out_chromosome_leaves_no_trace_in_the_model(maps, tmp_path, short_epochs):
    options = {"start_from": "default", "epochs": 1, "threads": 1}
    alone, beside = (
        train_model(maps[:1], tmp_path / "a.model", **options),
        train_model(maps, tmp_path / "b.model", hold_out="chr2", **options),
    )
    assert alone.graphs == beside.graphs != load_model("default").graphs
    assert alone.card.settings == beside.card.settings


@pytest.mark.parametrize("name", ["released", "format2"])
def test_a_released_model_can_be_fine_tuned(maps, tmp_path, short_epochs, name):
    released = Path(__file__).parents[1] / f"released/{name}.model"
    train_model(maps[:1], tmp_path / "m.model", start_from=released, epochs=1, threads=1)
    loops = maps[1].loops[0][["start1", "start2"]] // 10_000
    assert found(loops, call_loops(maps[1].map, model=tmp_path / "m.model")).mean() > 0.7


def test_a_resumed_run_gives_the_same_bytes(maps, tmp_path, short_epochs):
    def interrupt(doing, share):
        if doing == "epoch 2":
            raise KeyboardInterrupt

    def train(**options):
        train_model(maps[:1], tmp_path / "m.model", start_from="default", epochs=2, threads=1, **options)
        return (tmp_path / "m.model").read_bytes()

    whole, epochs = train(), set()
    with pytest.raises(KeyboardInterrupt):
        train(progress=interrupt)
    with pytest.raises(ChromaloopError, match="other data or settings"):
        train(seed=1)
    assert train(progress=lambda doing, share: epochs.add(doing)) == whole
    assert epochs == {"epoch 2"}
    assert [file.name for file in tmp_path.iterdir()] == ["m.model"]


def test_the_command_trains_by_the_papers_recipe_with_another_window(maps, tmp_path, cli):
    write_loops(maps[0].loops[0], tmp_path / "known.bedpe")
    options = ["--recipe", "paper", "--window", 15, "--threads", 1, "-o", tmp_path / "m.model"]
    result = cli("train", maps[0].map, "--loops", tmp_path / "known.bedpe", *options)
    assert all(name in result.stdout for name in ("accuracy", "precision", "recall", "F1", "PR-AUC")), result.stderr
    card = load_model(tmp_path / "m.model").card
    assert (card.architecture, card.settings["window"], card.recipe["shape"]) == ("cgloop", 15, "plateau")
    assert card.figures["validation: as a classifier"]["PR-AUC"] > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hold_out": "chr1,ch2"}, "no chromosome 'ch2' to hold out"),
        ({"window": 20}, "must be odd"),
        ({"recipe": "fast"}, "robust or paper"),
        ({"architecture": "blocks", "window": 15}, "for the cgloop network"),
        ({"architecture": "cgloop", "start_from": "default"}, "leave out `architecture`"),
        ({"hold_out": ["1", "2"]}, "check the lists and `hold_out`"),
    ],
)
def test_impossible_requests_are_refused(maps, tmp_path, options, message):
    with pytest.raises(ChromaloopError, match=message):
        train_model(maps, tmp_path / "m.model", **options)
    assert not list(tmp_path.iterdir())


def test_too_few_loops_are_refused(maps, tmp_path):
    with pytest.raises(ChromaloopError, match="too few"):
        train_model(LabelledMap(maps[0].map, maps[0].loops[0].head(4)), tmp_path / "m.model")


@pytest.mark.parametrize("name", bundled_names())
def test_bundled_models_hold_no_pickle_and_show_their_cards(name, cli):
    members = zipfile.ZipFile(BUNDLED / f"{name}.model").namelist()
    assert {member.rpartition(".")[2] for member in members} == {"json", "npz", "onnx"}
    assert f"seed: {load_model(name).card.seed}" in cli("models", name).stdout
