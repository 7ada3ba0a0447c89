"""`yy1 train`: read labelled pairs, train a model and write its file. An interrupted run resumes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from chromaloop.errors import ChromaloopError
from chromaloop.io.named import as_list, files_among
from chromaloop.io.output import StrPath, check_output, check_output_folder
from chromaloop.io.tables import TableSource, write_table
from chromaloop.models.file import Model, save_model
from chromaloop.parallel import Progress, no_progress, thread_count
from chromaloop.training.yy1.recipe import ANCHOR_NET, CAPSNETS, Recipe
from chromaloop.training.yy1.train import check_size, cross_validate, fit_model
from chromaloop.yy1.metrics import MEASURES
from chromaloop.yy1.overlap import without_pairs
from chromaloop.yy1.predictor import refuse_long_sequences
from chromaloop.yy1.sequences import read_labelled_pairs, read_pairs

log = logging.getLogger(__name__)


def train_yy1(
    files: TableSource | Sequence[TableSource],
    output: StrPath,
    *,
    architecture: str = ANCHOR_NET,
    without: TableSource | Sequence[TableSource] = (),
    folds: int | None = None,
    ablations: bool = False,
    epochs: int | None = None,
    as_published: bool = False,
    bfloat16: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Train a YY1 model on labelled pairs, and write it. Needs the `train` extra.

    After an interruption, the same call resumes from the folder `OUTPUT.checkpoint`.

    Parameters
    ----------
    files : DataFrame or path, or a list of them
        Pairs with the columns `label` (1 or 0), `seq1` and `seq2`; at least 20 of each label.
    output : path
        The model file to write.
    architecture : str
        "anchor-cnn", "capsnet", "capsnet-no-bigru" or "capsnet-no-multi-scale".
    without : DataFrame or path, or a list of them
        Pairs to leave out, in either order and on either strand.
    folds : int, optional
        Also cross-validate: each fold's metrics go to `OUTPUT.folds.tsv`, and their means to the model's card.
    ablations : bool
        With "capsnet" and `folds`, cross-validate the paper's two ablations too.
    epochs : int, optional
        The most epochs. Default: 20, or 200 with `as_published`.
    as_published : bool
        Train a capsule network from random weights, at the paper's constant learning rate.
    bfloat16 : bool
        Faster on processors that have it, and much slower on others.
    seed, threads, progress
        The seed of all random draws, cores to use (default: all), and a function called with each step and share done.

    Returns
    -------
    Model
        As written. `card.figures["validation"]` has its metrics on the tenth of the pairs that chose the epoch.

    Examples
    --------
    >>> import chromaloop, pandas as pd
    >>> anchor = "GC" * 123 + "GGCCGCCATCTTG" + "GC" * 124
    >>> sequences = [anchor, anchor.replace("GCGC", "ATTA")] * 20
    >>> pairs = pd.DataFrame({"label": [1, 0] * 20, "seq1": sequences, "seq2": sequences})
    >>> chromaloop.train_yy1(pairs, "tiny.model", epochs=1, threads=1).card.name
    'tiny'
    """
    recipe = Recipe(architecture, epochs, seed, as_published, bfloat16)
    files, without, output = as_list(files), as_list(without), Path(output)
    if ablations and (recipe.architecture != CAPSNETS[0] or not folds):
        raise ChromaloopError(
            'ablations cross-validate the capsule network; add `architecture="capsnet"` and `folds=10`'
        )
    table, checkpoints = Path(f"{output}.folds.tsv"), Path(f"{output}.checkpoint")
    for path in [output, table] if folds else [output]:
        check_output(path, files_among(*files, *without))
    check_output_folder(checkpoints)
    torch.set_num_threads(thread_count(threads))
    pairs = _pairs(files, without)
    check_size(pairs, folds)
    if architecture == ANCHOR_NET:
        refuse_long_sequences(pairs)
    if checkpoints.exists():
        log.info("resuming from %s", checkpoints)
    checkpoints.mkdir(exist_ok=True)

    rows = []
    if folds:
        for variant in CAPSNETS if ablations else [architecture]:
            for row in cross_validate(pairs, replace(recipe, architecture=variant), folds, checkpoints, progress):
                log.info("%(architecture)s, fold %(fold)d: accuracy %(accuracy).4f, AUC %(auc).4f", row)
                rows.append(row)
    data = [Path(file).name for file in files_among(*files)]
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


def _pairs(files: Sequence[TableSource], without: Sequence[TableSource]) -> pd.DataFrame:
    pairs = pd.concat(map(read_labelled_pairs, files), ignore_index=True)
    if not without:
        return pairs
    kept = without_pairs(pairs, pd.concat(chunk for file in without for chunk in read_pairs(file)))
    log.info("left out %s of %s pairs that are in `without`", f"{len(pairs) - len(kept):,}", f"{len(pairs):,}")
    return kept
