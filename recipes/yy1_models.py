"""Train the three bundled YY1 models.

    python recipes/yy1_models.py WORK_FOLDER [yy1 capsnet-hct116 capsnet-k562] [--stored-weights]

Run again with the same folder, it resumes. `--stored-weights` skips the training, and exports the bundled weights
again. The test pairs are scored once a model is final, for its card.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from yy1_benchmark import LINES, pairs_file, training_pairs

from chromaloop.models.file import BUNDLED, Model, load_model, save_model
from chromaloop.training.export import quantised, to_onnx
from chromaloop.training.loop import load_weights
from chromaloop.training.yy1.anchornet import AnchorNet
from chromaloop.training.yy1.recipe import ANCHOR_NET, Recipe
from chromaloop.training.yy1.train import fit_model
from chromaloop.yy1.bases import encode_each, middles
from chromaloop.yy1.controls import intact_cores
from chromaloop.yy1.metrics import auc
from chromaloop.yy1.predictor import GRAPH, Predictor
from chromaloop.yy1.sequences import SIDES, read_labelled_pairs

MODELS = {
    "yy1": (LINES, Recipe("anchor-cnn", epochs=20, seed=0, bfloat16=True)),
    "capsnet-hct116": (("hct116",), Recipe("capsnet", epochs=20, seed=0, bfloat16=True)),
    "capsnet-k562": (("k562",), Recipe("capsnet", epochs=20, seed=0, bfloat16=True)),
}
CALIBRATION_PAIRS = 250


def with_8_bit_layer(model: Model, training: pd.DataFrame) -> Model:
    """The anchor network with its second convolution, the costliest, in 8 bits. The others lose too much."""
    network = AnchorNet().eval()
    load_weights(network, model.weights)
    convolution, pool, normalise, relu = network.layers[1]
    # Normalising first lets all 256 levels fall above zero. It commutes with a maximum only if it keeps the order.
    if (normalise.weight <= 0).any():
        raise ValueError("the second layer's normalisation has a scale that is not positive")
    network.layers[1] = nn.Sequential(fuse_conv_bn_eval(convolution, normalise), relu, pool)
    pairs = training.sample(CALIBRATION_PAIRS, random_state=0)
    anchors = middles(encode_each(pd.concat([pairs[side] for side in SIDES])))
    graph = to_onnx(network, {"anchors": anchors[:2]}, ["log_odds"])
    examples = [{"anchors": batch} for batch in np.array_split(anchors, 10)]
    return replace(model, graphs={GRAPH: quantised(graph, examples, within="/layers.1/")})


def test_figures(model: Model) -> dict[str, float]:
    figures = {}
    for line in LINES:
        pairs = read_labelled_pairs(pairs_file(line, "test"))
        labels, scores = pairs.label.to_numpy(), Predictor(model).scores(pairs)
        intact = intact_cores(encode_each(pairs.seq1), encode_each(pairs.seq2))
        figures[f"{line}_test_auc"] = round(auc(labels, scores), 4)
        figures[f"{line}_test_auc_intact_cores"] = round(auc(labels[intact], scores[intact]), 4)
    return figures


def main(folder: Path, names: list[str], stored_weights: bool) -> None:
    folder.mkdir(exist_ok=True)
    for name in names or MODELS:
        lines, recipe = MODELS[name]
        data = [
            f"DeepYY1 benchmark (Dao et al. 2021), {line.upper()} training pairs that are in neither line's test set"
            for line in lines
        ]
        pairs, checkpoint = training_pairs(*lines), folder / f"{name}.checkpoint"
        if stored_weights:
            model = load_model(name)
        else:
            model = fit_model(pairs, recipe, name=name, data=data, checkpoint=checkpoint)
        if recipe.architecture == ANCHOR_NET:
            model = with_8_bit_layer(model, pairs)
        card = replace(model.card, figures=test_figures(model))
        save_model(replace(model, card=card), BUNDLED / f"{name}.model")
        print(name, card.figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--stored-weights", action="store_true")
    main(**vars(parser.parse_args()))
