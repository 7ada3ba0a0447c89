"""From files of YY1 pairs to a report."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.html.page import write_report
from chromaloop.io.named import as_list, files_among
from chromaloop.io.output import StrPath, check_output_folder
from chromaloop.io.tables import TableSource
from chromaloop.parallel import Progress, no_progress, thread_count
from chromaloop.yy1.evaluate import Evaluation, evaluate_models
from chromaloop.yy1.evaluation_report import evaluation_sections
from chromaloop.yy1.explain import Explanation, explain_pair
from chromaloop.yy1.explanation_report import explanation_sections
from chromaloop.yy1.predictor import DEFAULT_MODEL, ModelSource, Predictor, model_files
from chromaloop.yy1.sequences import PairSource, pair_files, read_labelled_pairs


def evaluate_yy1(
    tests: TableSource | Sequence[TableSource],
    output: StrPath,
    models: ModelSource | Sequence[ModelSource] = DEFAULT_MODEL,
    trainings: TableSource | Sequence[TableSource] = (),
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Judge each model on each file of labelled pairs, and write the report into the folder `output`."""
    tests, models, trainings = as_list(tests), as_list(models), as_list(trainings)
    if trainings and len(trainings) != len(tests):
        raise ChromaloopError(
            f"{len(tests)} test files have {len(trainings)} training files; give one --train for each, in order"
        )
    check_output_folder(output)
    predictors = [Predictor(model) for model in models]
    result = evaluate_models(
        dict(zip(_distinct(predictor.card.name for predictor in predictors), predictors, strict=True)),
        _read(tests),
        _read(trainings),
        seed=seed,
        threads=thread_count(threads),
        progress=progress,
    )
    metrics = {name: getattr(result, name) for name in ("metrics", "on_training", "controls", "knock_out")}
    inputs = [*files_among(*tests, *trainings), *model_files(*models)]
    write_report(output, "YY1 models on labelled pairs", evaluation_sections(result), metrics, inputs=inputs)
    return result


def explain_yy1(pairs: PairSource, output: StrPath, row: int = 1, model: ModelSource = DEFAULT_MODEL) -> Explanation:
    """Mutate every base of one pair, and write the table and the sequence logo into the folder `output`."""
    check_output_folder(output)
    result = explain_pair(pairs, row, model)
    metrics: dict[str, Any] = {"model": result.model, "row": row, "score": result.score}
    metrics |= {"score_replaced": result.score_replaced, "sites": result.sites}
    inputs = [*pair_files(pairs), *model_files(model)]
    write_report(output, "What a YY1 score rests on", explanation_sections(result), metrics, inputs=inputs)
    return result


def _read(sources: Sequence[TableSource]) -> dict[str, pd.DataFrame]:
    files = ("pairs" if isinstance(source, pd.DataFrame) else Path(source).name for source in sources)
    names = _distinct(Path(file.removesuffix(".gz")).stem for file in files)
    return {name: read_labelled_pairs(source) for name, source in zip(names, sources, strict=True)}


def _distinct(names: Iterable[str]) -> list[str]:
    """Numbered, if any two are the same."""
    names = list(names)
    return names if len(set(names)) == len(names) else [f"{place}: {name}" for place, name in enumerate(names, 1)]
