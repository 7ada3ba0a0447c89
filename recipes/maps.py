"""Trains a bundled map model: `python recipes/maps.py default` or `python recipes/maps.py cgloop`.

Each seed's model stays in `build/`, where an interrupted run resumes. The seed that does best on the validation
stretches is finished and bundled. Human chr20 to chr22 take no part: no map of theirs is read.
"""

import argparse
import os
from dataclasses import replace
from itertools import count
from pathlib import Path

import torch

from chromaloop.cli.console import with_progress
from chromaloop.models.file import BUNDLED, Model, load_model, save_model
from chromaloop.training.loop import fit, load_weights, weights_of
from chromaloop.training.maps.calibrate import calibrated
from chromaloop.training.maps.learners import BlockLearner, WindowLearner
from chromaloop.training.maps.recipes import robust_batches
from chromaloop.training.maps.sources import LabelledMap, load_chromosomes
from chromaloop.training.maps.train import train_model
from chromaloop.training.maps.views import split_for, validation_views

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("CHROMALOOP_SHARED", ROOT.parent / "shared")) / "data"
GATE_EPOCHS = 10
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
MODELS = {
    "default": ("blocks", (0, 1, 2), "Calls loops in contact maps of any depth. The most accurate and the fastest."),
    "cgloop": ("cgloop", (0,), "The network of CGLoop (Wang et al. 2025), trained by the depth-robust recipe."),
}
CREDIT = (
    "Maps: in situ Hi-C of Rao et al. 2014 (GSE63525), hg19. Loops: CTCF ChIA-PET of Tang et al. 2015 and ENCODE, "
    "RAD21 ChIA-PET of Heidari et al. 2014, SMC1 and H3K27ac HiChIP of Mumbach et al. 2016 and 2017, "
    "HiCCUPS calls of Rao et al. 2014."
)
LIMITS = [
    "The only whole chromosome in training is GM12878 chr10, at 10 kb and a sixteenth of the full depth.",
    "Most labels are CTCF loops, so enhancer and promoter contacts without CTCF tend to score lower.",
    "Checked against reference loops only on human Hi-C at 5 and 10 kb. Not checked against any: finer or coarser "
    "bins, Micro-C, capture, HiChIP and ChIA-PET maps, mouse and other species.",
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


def seed_file(name: str, seed: int) -> Path:
    return ROOT / "build" / f"{name}-seed{seed}.model"


def finished(model: Model) -> Model:
    """The model with its network as it is, and all that follows from that made again: gates, graphs and calibration."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    learner = BlockLearner() if model.card.architecture == "blocks" else WindowLearner(model.card.settings["window"])
    own = {name: value for name, value in model.weights.items() if name.startswith("score.")}
    load_weights(learner, weights_of(learner) | own)
    chromosomes, _ = load_chromosomes(labelled_maps(), HELD_OUT)
    split = split_for(chromosomes)
    views = validation_views(chromosomes, split)
    batches = robust_batches(learner, chromosomes, split, views)
    if isinstance(learner, BlockLearner):
        learner.score.requires_grad_(False)
        # The gates' loss is not part of the validation loss, so the last epoch counts as the best.
        epochs = count(0, -1)
        schedule = replace(learner.schedule, epochs=GATE_EPOCHS, weight_decay=0.01)
        fit(learner, batches.epoch, learner.loss, lambda: next(epochs), schedule, seed=0)
    card = replace(model.card, settings=learner.settings)
    return calibrated(Model(card, learner.graphs(batches.validation), weights_of(learner)), views, split.validation)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("--seed", type=int, help="train this seed alone, and bundle nothing")
    parser.add_argument("--finish", action="store_true", help="keep the bundled network, and redo only the last step")
    arguments = parser.parse_args()
    if arguments.finish:
        save_model(finished(load_model(arguments.name)), BUNDLED / f"{arguments.name}.model")
        return
    architecture, seeds, summary = MODELS[arguments.name]
    (ROOT / "build").mkdir(exist_ok=True)
    for seed in seeds if arguments.seed is None else [arguments.seed]:
        if not (path := seed_file(arguments.name, seed)).exists():
            with_progress(
                train_model, labelled_maps(), path, architecture=architecture, hold_out=HELD_OUT, seed=seed, threads=1
            )
    if arguments.seed is None:
        models = [load_model(seed_file(arguments.name, seed)) for seed in seeds]
        best = min(models, key=lambda model: model.card.figures["validation: loss"])
        card = replace(best.card, name=arguments.name, summary=summary, data=[CREDIT, *best.card.data], limits=LIMITS)
        save_model(finished(replace(best, card=card)), BUNDLED / f"{arguments.name}.model")


if __name__ == "__main__":
    main()
