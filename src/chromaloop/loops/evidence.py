"""What a loop table says of the evidence for its loops: their labels, and the tracks that they were called with."""

from collections.abc import Mapping

import pandas as pd

LABELS = ("dot", "stripe", "inferred")
"""The kinds of evidence, from the strongest to the weakest."""
ARTEFACTS = ("junction", "spike", "ridge")
"""The labels of the calls that are set aside, because something other than a loop explains their contacts."""
ALL_LABELS = (*LABELS, *ARTEFACTS)
TRACK_COLUMNS = {"motifs": "motif1_strand", "peaks": "peak1_summit"}
"""A column that each of these options of `call` adds."""


def evidence_of(loops: pd.DataFrame) -> pd.Series | None:
    """Each loop's label, or NaN. The result is None if the list has no `evidence` column that uses these labels."""
    if "evidence" not in loops:
        return None
    labels = loops.evidence.where(loops.evidence.isin(ALL_LABELS))
    return labels if loops.empty or labels.notna().any() else None


def count_artefacts(loops: pd.DataFrame) -> dict[str, int]:
    """How many of the loops have each of the labels in ARTEFACTS."""
    return {label: int((loops.evidence == label).sum()) for label in ARTEFACTS}


def artefacts_in_words(counts: Mapping[str, int]) -> str:
    """Such as "3 at junctions of rearrangements, 2 on ridges"; empty if there are none."""
    places = {"junction": "at junctions of rearrangements", "spike": "at spikes", "ridge": "on ridges"}
    return ", ".join(f"{counts[label]:,} {place}" for label, place in places.items() if counts.get(label))


def tracks_behind(loops: pd.DataFrame) -> str:
    """Whether the list was called with "motifs", "peaks" or "motifs and peaks", as its columns show; else empty."""
    return " and ".join(kind for kind, column in TRACK_COLUMNS.items() if column in loops)
