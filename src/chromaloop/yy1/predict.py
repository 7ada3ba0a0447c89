"""Scores for a stream of sequence pairs."""

import logging
from collections.abc import Iterator

import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.named import as_list, files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import write_table
from chromaloop.parallel import Progress, in_order, no_progress, thread_count
from chromaloop.yy1.bases import encode_each
from chromaloop.yy1.predictor import DEFAULT_MODEL, TOO_LONG, WHY_TOO_LONG, ModelSource, Predictor
from chromaloop.yy1.sequences import SIDES, PairSource, read_pairs

log = logging.getLogger(__name__)

PAIRS_PER_TASK = 512
DECIMALS = 6


def predict_pairs(
    pairs: PairSource, model: ModelSource = DEFAULT_MODEL, *, threads: int | None = None, device: str = "cpu"
) -> pd.DataFrame:
    """Score pairs of DNA sequences as the two anchors of a YY1 loop.

    The default model reads 506 to 1,000 bp. A longer sequence gets no score, and an input of only such pairs is
    refused: for wider anchors, use `annotate_yy1` with peaks.

    Parameters
    ----------
    pairs : DataFrame, path, or tuple of two paths
        A table with the columns `seq1` and `seq2`, or two FASTA files whose records pair up in order.
    model : str, path or Model
        A bundled model's name, a model file, or a loaded model.
    threads, device
        Cores to use (default: all), and "cpu" or "cuda".

    Returns
    -------
    DataFrame
        In the input's order: `row`, the input's other columns (with `input_` in front if the name is taken), `score`,
        each anchor's site, and `reason` where the score is NaN.

    Examples
    --------
    >>> import chromaloop, pandas as pd
    >>> anchor = "GC" * 123 + "GGCCGCCATCTTG" + "GC" * 124
    >>> chromaloop.predict_pairs(pd.DataFrame({"seq1": [anchor], "seq2": [anchor]})).site1.tolist()
    [251]
    """
    return pd.concat(_scored(pairs, Predictor(model, device), threads), ignore_index=True)


def write_predictions(
    pairs: PairSource,
    output: StrPath,
    model: ModelSource = DEFAULT_MODEL,
    *,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> None:
    """Write the result of `predict_pairs` to a TSV file as it is computed, so that memory use stays constant."""
    check_output(output, files_among(*as_list(pairs), model))
    predictor = Predictor(model, device)
    predictor.warn_of_limits()
    rows = unscored = 0

    def counted() -> Iterator[pd.DataFrame]:
        nonlocal rows, unscored
        for part in _scored(pairs, predictor, threads):
            rows, unscored = rows + len(part), unscored + int(part.score.isna().sum())
            progress(f"{rows:,} pairs so far", 0)
            yield part

    write_table(counted(), output)
    rest = "; the `reason` column says why the others have none" if unscored else ""
    log.info("wrote %s: %s of %s pairs have a score%s", output, f"{rows - unscored:,}", f"{rows:,}", rest)


def _scored(pairs: PairSource, predictor: Predictor, threads: int | None) -> Iterator[pd.DataFrame]:
    def tasks() -> Iterator[pd.DataFrame]:
        done = 0
        for chunk in read_pairs(pairs):
            chunk = chunk.set_axis(pd.RangeIndex(done, done + len(chunk)))
            done += len(chunk)
            yield from (chunk.iloc[at : at + PAIRS_PER_TASK] for at in range(0, len(chunk), PAIRS_PER_TASK))

    def score(part: pd.DataFrame) -> pd.DataFrame:
        found = predictor.predict(*(encode_each(part[side].tolist()) for side in SIDES)).set_axis(part.index)
        kept = part.drop(columns=list(SIDES))
        kept = kept.rename(columns={name: f"input_{name}" for name in ("row", *found.columns)})
        return pd.concat([pd.DataFrame({"row": part.index + 1}, part.index), kept, found.round(DECIMALS)], axis=1)

    all_too_long = True
    for part in in_order(score, tasks(), thread_count(threads)):
        all_too_long = all_too_long and all(TOO_LONG in str(reason) for reason in part.reason)
        yield part
    if all_too_long:
        raise ChromaloopError(f"every pair has a sequence over 1 kb, {WHY_TOO_LONG}")
