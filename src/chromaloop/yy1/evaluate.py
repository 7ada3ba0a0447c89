"""How well YY1 models do on labelled pairs, and what their scores rest on."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.parallel import Progress, in_order, no_progress
from chromaloop.yy1 import controls
from chromaloop.yy1.bases import encode_each, middles
from chromaloop.yy1.metrics import auc, classification_metrics
from chromaloop.yy1.overlap import shares_an_anchor
from chromaloop.yy1.predictor import Predictor
from chromaloop.yy1.sequences import SIDES

BASELINE = "6-mer baseline"
MOST_EMBEDDED, FEWEST_EMBEDDED = 1000, 10


class Embedding(NamedTuple):
    """t-SNE coordinates (n, 2) of some of a test set's pairs."""

    test: str
    of: str
    points: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Evaluation:
    """Long tables with columns `set` and `model`. `on_training` is empty without training pairs."""

    metrics: pd.DataFrame
    on_training: pd.DataFrame
    controls: pd.DataFrame
    knock_out: pd.DataFrame
    roc: pd.DataFrame
    precision_recall: pd.DataFrame
    embeddings: list[Embedding]


def evaluate_models(
    predictors: Mapping[str, Predictor],
    tests: Mapping[str, pd.DataFrame],
    trainings: Mapping[str, pd.DataFrame],
    *,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = no_progress,
) -> Evaluation:
    """Every model on every set of `label seq1 seq2`. `trainings` is empty or has one for each test set, in order."""
    try:
        from sklearn.metrics import precision_recall_curve, roc_curve
    except ModuleNotFoundError:
        raise ChromaloopError(
            "evaluating a YY1 model needs scikit-learn; run `pip install '.[metrics]'` in chromaloop's source folder"
        ) from None

    unseen = {name: np.zeros(len(pairs), bool) for name, pairs in tests.items()}
    if trainings:
        seen = pd.concat(trainings.values())
        unseen = {name: ~shares_an_anchor(pairs, seen) for name, pairs in tests.items()}
    anchors = {name: (encode_each(pairs.seq1), encode_each(pairs.seq2)) for name, pairs in tests.items()}
    labels = {name: pairs.label.to_numpy() for name, pairs in tests.items()}

    def try_model(job: tuple[str, str]) -> tuple[np.ndarray, dict[str, float], list[dict]]:
        test, predictor = job[0], predictors[job[1]]
        score = predictor.predict(*anchors[test]).score.to_numpy()
        checks = controls.symmetry(predictor, *anchors[test], labels[test], score)
        checks["auc_re_paired"] = controls.re_pairing(predictor, *anchors[test], labels[test], score, seed)
        return score, checks, controls.knock_out(predictor, *anchors[test], labels[test])

    jobs = list(product(tests, predictors))
    scores, checks, knocked = {}, [], []
    for (test, model), (score, check, rows) in zip(jobs, in_order(try_model, jobs, threads), strict=True):
        scores[test, model] = score
        checks.append({"set": test, "model": model} | check)
        knocked += [{"set": test, "model": model} | row for row in rows]
        progress(f"{model} on {test}", 0.5 * len(scores) / len(jobs))
    for (test, pairs), training in zip(tests.items(), trainings.values(), strict=False):
        scores[test, BASELINE] = controls.kmer_baseline(training, pairs)

    metrics, roc, precision_recall = [], [], []
    for (test, model), score in sorted(scores.items(), key=lambda item: list(tests).index(item[0][0])):
        truth, key = labels[test], {"set": test, "model": model}
        intact = controls.intact_cores(*anchors[test])
        subsets = {"scored": ~np.isnan(score), "intact": intact}
        subsets |= {"unseen": unseen[test], "intact_unseen": intact & unseen[test]}
        within = {f"auc_{name}": auc(truth[rows], score[rows]) for name, rows in subsets.items()}
        metrics.append(key | classification_metrics(truth, score) | within)
        false, true, _ = roc_curve(truth, np.nan_to_num(score))
        roc.append(pd.DataFrame(key | {"false_positive_rate": false, "true_positive_rate": true}))
        precision, recall, _ = precision_recall_curve(truth, np.nan_to_num(score), drop_intermediate=True)
        precision_recall.append(pd.DataFrame(key | {"recall": recall, "precision": precision}))

    def on_training(job: tuple[str, str]) -> dict:
        pairs = trainings[job[0]]
        return {"set": job[0], "model": job[1], "auc": auc(pairs.label.to_numpy(), predictors[job[1]].scores(pairs))}

    progress("scoring the training pairs", 0.55)
    trained = pd.DataFrame(in_order(on_training, product(trainings, predictors), threads))
    progress("t-SNE", 0.7)
    embeddings = [part for test, pairs in tests.items() for part in _embeddings(test, pairs, predictors, seed)]
    return Evaluation(
        metrics=pd.DataFrame(metrics),
        on_training=trained,
        controls=pd.DataFrame(checks),
        knock_out=pd.DataFrame(knocked),
        roc=pd.concat(roc),
        precision_recall=pd.concat(precision_recall),
        embeddings=embeddings,
    )


def _embeddings(test: str, pairs: pd.DataFrame, predictors: Mapping[str, Predictor], seed: int) -> list[Embedding]:
    if len(pairs) < FEWEST_EMBEDDED:
        return []
    pairs = pairs.sample(min(len(pairs), MOST_EMBEDDED), random_state=np.random.default_rng(seed))
    windows = [middles(encode_each(pairs[side])) for side in SIDES]
    features = {f"one-hot anchor {side}": bases[..., None] == np.arange(4) for side, bases in enumerate(windows, 1)}
    features |= {f"capsules of {name}": p.capsules(*windows) for name, p in predictors.items() if not p.finds_motif}
    return [Embedding(test, of, _tsne(values, seed), pairs.label.to_numpy()) for of, values in features.items()]


def _tsne(features: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    flat, seed = features.reshape(len(features), -1).astype(np.float32), seed % 2**32
    if (flat == flat[0]).all():
        return np.zeros((len(flat), 2))
    reduced = PCA(min(50, *flat.shape), random_state=seed).fit_transform(flat)
    return TSNE(perplexity=min(30, (len(flat) - 1) / 3), max_iter=500, random_state=seed).fit_transform(reduced)
