"""From files of labelled pairs to a model file, resuming if it was interrupted."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from chromaloop.errors import ChromaloopError
from chromaloop.io.named import as_list
from chromaloop.io.output import StrPath, check_output, check_output_folder
from chromaloop.io.tables import write_table
from chromaloop.models.file import Model, save_model
from chromaloop.parallel import Progress, no_progress, thread_count
from chromaloop.training.yy1.recipe import ANCHOR_NET, CAPSNETS, Recipe
from chromaloop.training.yy1.train import check_size, cross_validate, fit_model
from chromaloop.yy1.metrics import MEASURES
from chromaloop.yy1.overlap import without_pairs
from chromaloop.yy1.sequences import read_labelled_pairs, read_pairs

log = logging.getLogger(__name__)


def train_yy1(
    files: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    architecture: str = ANCHOR_NET,
    without: StrPath | Sequence[StrPath] = (),
    folds: int | None = None,
    ablations: bool = False,
    epochs: int | None = None,
    as_published: bool = False,
    bfloat16: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Train on the pairs of all `files` that are in none of `without`, and write the model.

    With `folds`, first cross-validate: each fold's metrics go to `OUTPUT.folds.tsv` and their means to the card.
    Checkpoints lie in the folder `OUTPUT.checkpoint` until the end; the same call resumes from them.
    """
    recipe = Recipe(architecture, epochs, seed, as_published, bfloat16)
    files, without, output = as_list(files), as_list(without), Path(output)
    if ablations and (recipe.architecture != CAPSNETS[0] or not folds):
        raise ChromaloopError(
            "ablations are cross-validations of the capsule network; add --architecture capsnet --folds 10"
        )
    table, checkpoints = Path(f"{output}.folds.tsv"), Path(f"{output}.checkpoint")
    for path in [output, table] if folds else [output]:
        check_output(path, [*files, *without])
    check_output_folder(checkpoints)
    torch.set_num_threads(thread_count(threads))
    pairs = _pairs(files, without)
    check_size(pairs, folds)
    if checkpoints.exists():
        log.info("resuming from %s", checkpoints)
    checkpoints.mkdir(exist_ok=True)

    rows = []
    if folds:
        for variant in CAPSNETS if ablations else [architecture]:
            for row in cross_validate(pairs, replace(recipe, architecture=variant), folds, checkpoints, progress):
                log.info("%(architecture)s, fold %(fold)d: accuracy %(accuracy).4f, AUC %(auc).4f", row)
                rows.append(row)
    data = [Path(file).name for file in files]
    model = fit_model(
        pairs, recipe, name=output.stem, data=data, checkpoint=checkpoints / "all.checkpoint", progress=progress
    )
    if rows:
        means = pd.DataFrame(rows).groupby("architecture", sort=False)[list(MEASURES)].mean()
        model.card.figures["cross_validation"] = {"folds": folds, "means": means.to_dict("index")}
        write_table(pd.DataFrame(rows), table)
    save_model(model, output)
    for file in checkpoints.glob("*.checkpoint"):
        file.unlink()
    if not any(checkpoints.iterdir()):
        checkpoints.rmdir()
    return model


def _pairs(files: Sequence[StrPath], without: Sequence[StrPath]) -> pd.DataFrame:
    pairs = pd.concat(map(read_labelled_pairs, files), ignore_index=True)
    if not without:
        return pairs
    kept = without_pairs(pairs, pd.concat(chunk for file in without for chunk in read_pairs(file)))
    log.info(
        "left out %s of %s pairs that are in a file of --without", f"{len(pairs) - len(kept):,}", f"{len(pairs):,}"
    )
    return kept
