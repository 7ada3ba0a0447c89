"""Makes a bundled map model: `python recipes/maps.py default` or `python recipes/maps.py cgloop`.

`cgloop` is trained from random weights. `default` starts from the network of the last release, which `chromaloop
train` made from random weights as the best of three seeds. That network is trained further once for each seed, and the
results are averaged with it. The average keeps its accuracy on the validation stretches, which a single run does not.

Each run is saved in `build/`, where an interrupted one resumes. Human chr20 to chr22 take no part: no map of theirs is
read.
"""

import argparse
import os
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from chromaloop.cli.console import with_progress
from chromaloop.models.file import BUNDLED, Model, load_model, save_model
from chromaloop.training.loop import Checkpoint, Schedule, fit, load_weights, weights_of
from chromaloop.training.maps.calibrate import calibrated
from chromaloop.training.maps.learners import BlockLearner, Learner, WindowLearner
from chromaloop.training.maps.recipes import robust_batches
from chromaloop.training.maps.sources import LabelledMap, digest, load_chromosomes
from chromaloop.training.maps.train import as_classifier, train_model, validation_loss
from chromaloop.training.maps.views import split_for, validation_views

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("CHROMALOOP_SHARED", ROOT.parent / "shared")) / "data"
BUILD = ROOT / "build"
START = ROOT / "tests/released/format2.model"
SEEDS = (0, 1)
FURTHER_TRAINING = Schedule(epochs=12, learning_rate=0.003, shape="one-cycle", weight_decay=0.05)
HELD_OUT = ["chr20", "chr21", "chr22"]
LISTS = {
    "gm12878": ["ctcf_chiapet", "rad21_chiapet", "smc1_hichip", "h3k27ac_hichip", "hiccups"],
    "k562": ["ctcf_chiapet", "hiccups"],
}
MAPS = {
    "gm12878_chr10_10kb": 10_000,
    "gm12878_chr15_5kb_domains": 5_000,
    "gm12878_chr1_10kb_domains": 10_000,
    "k562_chr1_10kb_domains": 10_000,
    "gm12878_chr4_10kb_locus": 10_000,
    "gm12878_chr1_5kb_locus": 5_000,
}
SUMMARIES = {
    "default": "Calls loops in contact maps of any depth. The most accurate and the fastest.",
    "cgloop": "The network of CGLoop (Wang et al. 2025), trained by the depth-robust recipe.",
}
CREDIT = (
    "Maps: in situ Hi-C of Rao et al. 2014 (GSE63525), hg19. Loops: CTCF ChIA-PET of Tang et al. 2015 and ENCODE, "
    "RAD21 ChIA-PET of Heidari et al. 2014, SMC1 and H3K27ac HiChIP of Mumbach et al. 2016 and 2017, "
    "HiCCUPS calls of Rao et al. 2014."
)
LIMITS = [
    "The only whole chromosome in training is GM12878 chr10, at 10 kb and a sixteenth of the full depth.",
    "Most labels are CTCF loops, so enhancer and promoter contacts without CTCF tend to score lower.",
    "No real map with bins under 5 kb, and no real pull-down map, was in training.",
    "Checked against reference loops only on human Hi-C and HiChIP at 5 and 10 kb. Not checked against any: finer or "
    "coarser bins, Micro-C, capture maps, mouse and other species.",
]


def labelled_maps(lists: dict[str, list[str]] = LISTS) -> list[LabelledMap]:
    return [
        LabelledMap(
            DATA / f"maps/train/{name}.cool",
            [DATA / f"loops/{cell}_{kind}.hg19.bedpe.gz" for kind in lists[cell]],
            resolution=resolution,
        )
        for name, resolution in MAPS.items()
        for cell in [name.partition("_")[0]]
    ]


class Trainer:
    """The training maps, loaded once, and the steps of the recipe that need them."""

    def __init__(self) -> None:
        torch.set_num_threads(1)
        self.chromosomes, _ = load_chromosomes(labelled_maps(), HELD_OUT)
        self.split = split_for(self.chromosomes)
        self.views = validation_views(self.chromosomes, self.split)

    def trained_further(self, start: Model, seed: int) -> dict[str, np.ndarray]:
        """The weights after one more run. The run's checkpoint stays, so a finished one is not repeated."""
        learner = BlockLearner()
        load_weights(learner, start.weights)
        checkpoint = Checkpoint(BUILD / f"default-seed{seed}.checkpoint", digest(self.chromosomes))
        epoch = robust_batches(learner, self.chromosomes, self.split, self.views).epoch
        with_progress(fit, learner, epoch, learner.loss, None, FURTHER_TRAINING, seed=seed, checkpoint=checkpoint)
        return weights_of(learner)

    def finished(self, model: Model) -> Model:
        """Keep the model's weights, and make all that follows from them: graphs, calibration and figures."""
        settings = model.card.settings
        learner: Learner = WindowLearner(settings["window"]) if "window" in settings else BlockLearner()
        load_weights(learner, model.weights)
        batches = robust_batches(learner, self.chromosomes, self.split, self.views)
        figures = {"validation: loss": round(validation_loss(learner.eval(), batches.validation), 5)}
        card = replace(model.card, settings=learner.settings | {"limits": settings["limits"]}, figures=figures)
        model = Model(card, learner.graphs(batches.validation), weights_of(learner))
        model = calibrated(model, self.views, self.split.validation)
        model.card.figures.update(as_classifier(model, self.chromosomes, self.split, []))
        return model


def default_model(trainer: Trainer) -> Model:
    start = load_model(START)
    runs = [start.weights, *(trainer.trained_further(start, seed) for seed in SEEDS)]
    weights = {name: np.asarray(np.mean([each[name] for each in runs], axis=0)) for name in start.weights}
    recipe = start.card.recipe | {"then_averaged_with": {**asdict(FURTHER_TRAINING), "seeds": list(SEEDS)}}
    return Model(replace(start.card, recipe=recipe, settings=BlockLearner().settings), {}, weights)


def cgloop_model() -> Model:
    if not (path := BUILD / "cgloop.model").exists():
        with_progress(train_model, labelled_maps(), path, architecture="cgloop", hold_out=HELD_OUT, threads=1)
    model = load_model(path)
    return replace(model, card=replace(model.card, data=[CREDIT, *model.card.data]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SUMMARIES)
    parser.add_argument("--finish", action="store_true", help="keep the bundled network, and redo only the last step")
    arguments = parser.parse_args()
    name, trainer = arguments.name, Trainer()
    BUILD.mkdir(exist_ok=True)
    model = load_model(name) if arguments.finish else default_model(trainer) if name == "default" else cgloop_model()
    card = replace(model.card, summary=SUMMARIES[name], limits=LIMITS)
    save_model(trainer.finished(replace(model, card=card)), BUNDLED / f"{name}.model")


if __name__ == "__main__":
    main()
