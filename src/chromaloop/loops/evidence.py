"""The labels in a loop table's `evidence` column."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

LABELS = ("dot", "stripe", "inferred")
"""Strongest first."""


def evidence_of(loops: "pd.DataFrame") -> "pd.Series | None":
    """A list's labels, some of which may be missing. None if it has no such column, or one of other words."""
    if "evidence" not in loops:
        return None
    labels = loops.evidence.where(loops.evidence.isin(LABELS))
    return labels if loops.empty or labels.notna().any() else None
