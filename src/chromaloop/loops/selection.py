"""Keeping only the loops with certain labels, such as "dot" or "gained,lost"."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import comma_list
from chromaloop.io.tables import find_column, source_of
from chromaloop.loops.evidence import ALL_LABELS, ARTEFACTS, artefacts_in_words, count_artefacts

log = logging.getLogger(__name__)

Labels = str | Sequence[str]
"""Values of `evidence` or `change`, as a list or separated by commas."""

_LABELS = {"evidence": ALL_LABELS, "change": ("gained", "lost", "changed", "stable", "inconclusive", "untested")}


def only_loops(loops: pd.DataFrame, only: Labels | None) -> pd.DataFrame:
    """The loops that have the labels in `only`, or all of them if it is None."""
    return only_in_lists([loops], only)[0]


def without_artefacts(loops: pd.DataFrame) -> pd.DataFrame:
    """The loops that are not labelled as artefacts, as some rows of a study's or a comparison's table are."""
    if "evidence" not in loops or not (words := artefacts_in_words(count_artefacts(loops))):
        return loops
    log.info("%s: left out the calls that are labelled as artefacts: %s", source_of(loops), words)
    return loops[~loops.evidence.isin(ARTEFACTS)].reset_index(drop=True)


def loops_to_analyse(loops: pd.DataFrame, only: Labels | None) -> pd.DataFrame:
    """`only_loops`, and without the artefacts unless `only` names one of their labels."""
    loops = only_loops(loops, only)
    return loops if only is not None and "evidence" in _by_column(only) else without_artefacts(loops)


def only_in_lists(lists: Sequence[pd.DataFrame], only: Labels | None) -> list[pd.DataFrame]:
    """The loops of each list that have the labels in `only`. Those that are dropped are counted in the log.

    A loop needs one of the labels given for `evidence`, and one of those given for `change`. A list that lacks such a
    column, as a reference list does, is not filtered by it, but at least one list must have the column.
    """
    selected = list(lists)
    for column, labels in ({} if only is None else _by_column(only)).items():
        if not any(find_column(loops, column) for loops in lists):
            files = listing(map(source_of, lists)) or "no list of loops"
            raise ChromaloopError(
                f"`only={labels[0]}` needs loops with a column `{column}`, and got {files}; "
                f"give a table from chromaloop {'call' if column == 'evidence' else 'compare'}"
            )
        selected = [_with_labels(loops, column, labels) for loops in selected]
    return selected


def _by_column(only: Labels) -> dict[str, list[str]]:
    asked, known = [label.lower() for label in comma_list(only)], [*_LABELS["evidence"], *_LABELS["change"]]
    if unknown := [label for label in asked or [""] if label not in known]:
        raise ChromaloopError(f"`only` knows no label {unknown[0]!r}; choose from {', '.join(known)}")
    chosen = {column: [label for label in labels if label in asked] for column, labels in _LABELS.items()}
    return {column: labels for column, labels in chosen.items() if labels}


def _with_labels(loops: pd.DataFrame, column: str, labels: list[str]) -> pd.DataFrame:
    if not (own := find_column(loops, column)):
        log.info("%s has no %s, so none of its loops are dropped for that", source_of(loops), column)
        return loops
    values = loops[own].astype("string").str.strip().str.lower().fillna(f"without {column}")
    kept = values.isin(labels).to_numpy()
    dropped = listing(f"{count:,} {label}" for label, count in values[~kept].value_counts().items())
    level = logging.INFO if kept.any() else logging.WARNING
    counts = f"{np.sum(kept):,} of {len(loops):,}", " or ".join(labels), dropped or "none"
    log.log(level, "%s: kept %s loops as %s; dropped %s", source_of(loops), *counts)
    return loops[kept].reset_index(drop=True)
