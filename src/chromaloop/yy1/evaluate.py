"""How well YY1 models do on labelled pairs, and what their scores rest on."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.named import as_list, files_among
from chromaloop.io.output import StrPath, check_output_folder
from chromaloop.io.tables import TableSource
from chromaloop.parallel import Progress, in_order, no_progress, thread_count
from chromaloop.yy1 import controls
from chromaloop.yy1.bases import encode_each, middles
from chromaloop.yy1.metrics import auc, classification_metrics
from chromaloop.yy1.overlap import shares_an_anchor
from chromaloop.yy1.predictor import DEFAULT_MODEL, ModelSource, Predictor, refuse_long_sequences
from chromaloop.yy1.results import BASELINE, Embedding, Evaluation
from chromaloop.yy1.sequences import SIDES, read_labelled_pairs

MOST_EMBEDDED, FEWEST_EMBEDDED = 1000, 10


def evaluate_yy1(
    tests: TableSource | Sequence[TableSource],
    output: StrPath | None = None,
    models: ModelSource | Sequence[ModelSource] = DEFAULT_MODEL,
    trainings: TableSource | Sequence[TableSource] = (),
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Measure the accuracy of YY1 models on labelled pairs, with controls for shortcuts. Needs scikit-learn.

    Parameters
    ----------
    tests : DataFrame or path, or a list of them
        Sets of pairs with the columns `label` (1 or 0), `seq1` and `seq2`.
    output : path, optional
        A folder for the report.
    models : str, path or Model, or a list of them
        Each is run on every set.
    trainings : DataFrame or path, or a list of them
        The training pairs of each test set, in order. They add a 6-mer baseline and the AUC on unseen anchors.
    seed, threads, progress
        The seed of all random draws, cores to use (default: all), and a function called with each step and share done.

    Returns
    -------
    Evaluation
        The tables `metrics`, `on_training`, `controls`, `knock_out`, `roc` and `precision_recall`, with the columns
        `set` and `model`, and the t-SNE `embeddings`.

    Examples
    --------
    >>> import chromaloop, pandas as pd
    >>> anchor = "GC" * 123 + "GGCCGCCATCTTG" + "GC" * 124
    >>> sequences = [anchor, anchor.replace("GCGC", "ATTA")] * 2
    >>> pairs = pd.DataFrame({"label": [1, 0] * 2, "seq1": sequences, "seq2": sequences})
    >>> chromaloop.evaluate_yy1(pairs).metrics.pairs.tolist()
    [4]
    """
    tests, models, trainings = as_list(tests), as_list(models), as_list(trainings)
    if trainings and len(trainings) != len(tests):
        raise ChromaloopError(
            f"{len(tests)} test sets have {len(trainings)} training sets; give `trainings` one for each, in order"
        )
    if output is not None:
        check_output_folder(output)
    loaded = [Predictor(model) for model in models]
    predictors = dict(zip(_distinct(predictor.card.name for predictor in loaded), loaded, strict=True))
    test_sets, training_sets = _read(tests), _read(trainings)
    if any(predictor.finds_motif for predictor in loaded):
        refuse_long_sequences(pd.concat([*test_sets.values(), *training_sets.values()]))
    result = _evaluate(predictors, test_sets, training_sets, seed, thread_count(threads), progress)
    if output is not None:
        from chromaloop.yy1.evaluation_report import write_evaluation

        write_evaluation(result, output, files_among(*tests, *trainings, *models))
    return result


def _read(sources: Sequence[TableSource]) -> dict[str, pd.DataFrame]:
    files = ("pairs" if isinstance(source, pd.DataFrame) else Path(source).name for source in sources)
    names = _distinct(Path(file.removesuffix(".gz")).stem for file in files)
    return {name: read_labelled_pairs(source) for name, source in zip(names, sources, strict=True)}


def _distinct(names: Iterable[str]) -> list[str]:
    """Return the names unchanged, or number them all if any two are the same."""
    names = list(names)
    return names if len(set(names)) == len(names) else [f"{place}: {name}" for place, name in enumerate(names, 1)]


def _evaluate(
    predictors: Mapping[str, Predictor],
    tests: Mapping[str, pd.DataFrame],
    trainings: Mapping[str, pd.DataFrame],
    seed: int,
    threads: int,
    progress: Progress,
) -> Evaluation:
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
