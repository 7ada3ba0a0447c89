"""The labels in a loop table's `evidence` column."""

import pandas as pd

LABELS = ("dot", "stripe", "inferred")
"""The kinds of evidence, from the strongest to the weakest."""


def evidence_of(loops: pd.DataFrame) -> pd.Series | None:
    """Each loop's label, or NaN. The result is None if the list has no `evidence` column that uses these labels."""
    if "evidence" not in loops:
        return None
    labels = loops.evidence.where(loops.evidence.isin(LABELS))
    return labels if loops.empty or labels.notna().any() else None
