"""Train the three bundled YY1 models.

    python recipes/yy1_models.py WORK_FOLDER [yy1 capsnet-hct116 capsnet-k562]

Run again with the same folder, it resumes. The test pairs are scored once a model is final, for its card.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from yy1_benchmark import LINES, pairs_file, training_pairs

from chromaloop.models.file import BUNDLED, Model, save_model
from chromaloop.training.yy1.recipe import Recipe
from chromaloop.training.yy1.train import fit_model
from chromaloop.yy1.bases import encode_each
from chromaloop.yy1.controls import intact_cores
from chromaloop.yy1.metrics import auc
from chromaloop.yy1.predictor import Predictor
from chromaloop.yy1.sequences import read_labelled_pairs

MODELS = {
    "yy1": (LINES, Recipe("anchor-cnn", epochs=20, seed=0, bfloat16=True)),
    "capsnet-hct116": (("hct116",), Recipe("capsnet", epochs=20, seed=0, bfloat16=True)),
    "capsnet-k562": (("k562",), Recipe("capsnet", epochs=20, seed=0, bfloat16=True)),
}


def test_figures(model: Model) -> dict[str, float]:
    figures = {}
    for line in LINES:
        pairs = read_labelled_pairs(pairs_file(line, "test"))
        labels, scores = pairs.label.to_numpy(), Predictor(model).scores(pairs)
        intact = intact_cores(encode_each(pairs.seq1), encode_each(pairs.seq2))
        figures[f"{line}_test_auc"] = round(auc(labels, scores), 4)
        figures[f"{line}_test_auc_intact_cores"] = round(auc(labels[intact], scores[intact]), 4)
    return figures


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    for name in names or MODELS:
        lines, recipe = MODELS[name]
        data = [
            f"DeepYY1 benchmark (Dao et al. 2021), {line.upper()} training pairs that are in neither line's test set"
            for line in lines
        ]
        model = fit_model(
            training_pairs(*lines), recipe, name=name, data=data, checkpoint=folder / f"{name}.checkpoint"
        )
        card = replace(model.card, figures=test_figures(model))
        save_model(replace(model, card=card), BUNDLED / f"{name}.model")
        print(name, card.figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    main(**vars(parser.parse_args()))
