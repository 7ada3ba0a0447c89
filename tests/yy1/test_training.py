import numpy as np
import pandas as pd
import pytest
from yy1.dna import labelled_pairs, other_strand, planted, random_dna

from chromaloop.errors import ChromaloopError
from chromaloop.models.file import load_model
from chromaloop.yy1.metrics import auc
from chromaloop.yy1.predictor import Predictor

torch = pytest.importorskip("torch")

from chromaloop.training.yy1 import train  # noqa: E402
from chromaloop.training.yy1.capsnet import Branch, CapsNet, one_hot  # noqa: E402
from chromaloop.training.yy1.capsules import ClassCapsules, margin_loss, squash  # noqa: E402
from chromaloop.training.yy1.recipe import Recipe  # noqa: E402
from chromaloop.training.yy1.run import train_yy1  # noqa: E402


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_routing_agrees_with_the_algorithm_as_sabour_wrote_it():
    layer, primary = ClassCapsules(5, 3, 4, gains=(6, 1)), squash(torch.randn(2, 4, 15), 1)
    torch.nn.init.normal_(layer.shared)
    votes = torch.einsum("jdei,bei->bijd", layer.matrices().view(2, 4, 4, 15), primary)
    agreement = torch.zeros(2, 15, 2)
    for _ in range(3):
        total = (agreement.softmax(2)[..., None] * votes).sum(1)
        length = total.norm(dim=2, keepdim=True)
        classes = length**2 / (1 + length**2) * total / length
        agreement = agreement + (votes * classes[:, None]).sum(3)
    torch.testing.assert_close(layer(primary), classes)


def test_the_margin_loss():
    lengths, labels = torch.tensor([[0.05, 0.95], [0.5, 0.4]]), torch.tensor([1.0, 0.0])
    assert margin_loss(lengths, labels).item() == pytest.approx((0.4**2 + 0.5 * 0.3**2) / 2)


def test_the_merged_convolution_is_three_with_same_padding():
    branch, bases = Branch(multi_scale=True), torch.randint(5, (2, 506))
    functional, scales = torch.nn.functional, []
    for layer, pads in zip(branch.scales, [(2, 3), (1, 2), (0, 1)], strict=True):
        scales.append(functional.conv2d(functional.pad(one_hot(bases), pads), layer.weight, layer.bias, (1, 2)))
    torch.testing.assert_close(branch(bases), branch.fuse(torch.cat(scales, 1).relu()).relu()[:, :, 0].mT)


def test_the_capsule_network_has_the_papers_size():
    assert CapsNet().classes.matrices().shape == (2 * 8, 8 * 1936)


@pytest.mark.parametrize("architecture", ["anchor-cnn", "capsnet"])
def test_a_network_learns_what_marks_a_loop(architecture):
    model, test = train.fit_model(labelled_pairs(200), Recipe(architecture, epochs=4), name="m"), labelled_pairs(60, 1)
    assert auc(test.label.to_numpy(), Predictor(model).scores(test)) > 0.9


def test_the_default_network_cannot_learn_from_the_middle_alone():
    def marked_by_the_middle(count, seed):
        rng, labels = np.random.default_rng(seed), np.arange(count) % 2
        flanks = [planted(random_dna(rng, 506), 100) for _ in range(count)]
        anchors = [
            text[:249] + ("GCGCGCGC", "TTTTTTTT")[y] + text[257:] for text, y in zip(flanks, labels, strict=True)
        ]
        return pd.DataFrame({"label": labels, "seq1": anchors, "seq2": anchors})

    model = train.fit_model(marked_by_the_middle(400, 0), Recipe(epochs=4), name="m")
    test = marked_by_the_middle(300, 1)
    assert auc(test.label.to_numpy(), Predictor(model).scores(test)) == pytest.approx(0.5, abs=0.12)


def test_an_interrupted_run_resumes_to_the_same_model(tmp_path):
    labelled_pairs(60).to_csv(tmp_path / "pairs.csv", index=False)
    files, steps = str(tmp_path / "pairs.csv"), []

    def interrupt(doing, share):
        if doing == "epoch 3":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_yy1(files, tmp_path / "a.model", epochs=3, progress=interrupt)
    with pytest.raises(ChromaloopError, match="other data or settings"):
        train_yy1(files, tmp_path / "a.model", epochs=4)
    resumed = train_yy1(files, tmp_path / "a.model", epochs=3, progress=lambda doing, share: steps.append(doing))
    assert set(steps) == {"epoch 3"}
    assert resumed.graphs == train_yy1(files, tmp_path / "b.model", epochs=3).graphs
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.model", "b.model", "pairs.csv"]


def test_folds_and_excluded_pairs_stay_out_of_training(tmp_path, monkeypatch):
    pairs, fitted, real = labelled_pairs(84), [], train.fit_capsnet

    def spy(training, validation, *rest):
        fitted.append({*training.seq1, *validation.seq1})
        return real(training, validation, *rest)

    monkeypatch.setattr(train, "fit_capsnet", spy)
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    pd.DataFrame({"seq1": pairs.seq2[:4].map(other_strand), "seq2": pairs.seq1[:4].str.lower()}).to_csv(tmp_path / "x")
    options, output = {"architecture": "capsnet", "epochs": 1, "as_published": True}, tmp_path / "m.model"
    train_yy1([tmp_path / "pairs.csv"], output, without=tmp_path / "x", folds=2, ablations=True, **options)
    assert fitted[0].isdisjoint(fitted[1])
    assert fitted[0] | fitted[1] == fitted[-1] == set(pairs.seq1[4:])
    folds = pd.read_csv(tmp_path / "m.model.folds.tsv", sep="\t")
    assert folds.pairs.tolist() == [40] * 6
    means = load_model(output).card.figures["cross_validation"]["means"]
    assert {name: row["auc"] for name, row in means.items()} == pytest.approx(
        folds.groupby("architecture").auc.mean().to_dict()
    )


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        (labelled_pairs(10), {}, "give 20 of each"),
        (labelled_pairs(4).assign(label=1), {}, "both labels"),
        (labelled_pairs(4).assign(label=[0, 1, 2, 1]), {}, "line 4: the label must be"),
        (labelled_pairs(4).drop(columns="label"), {}, "no `label` column"),
        (labelled_pairs(4), {"ablations": True}, '`architecture="capsnet"`'),
        (labelled_pairs(40).assign(seq1="A" * 1_001), {}, "1,001 bp is too long"),
    ],
)
def test_bad_training_input_is_refused_before_any_work(tmp_path, pairs, options, message):
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    with pytest.raises(ChromaloopError, match=message):
        train_yy1([tmp_path / "pairs.csv"], tmp_path / "m.model", **options)
    assert [file.name for file in tmp_path.iterdir()] == ["pairs.csv"]
