"""The headline numbers of a study, for MultiQC."""

from collections.abc import Iterator, Sequence

import pandas as pd

from chromaloop.differential.changes import Comparison
from chromaloop.html.multiqc import Column, MultiqcTable

_SAMPLES = {
    "contacts": Column("Contacts", "Contacts at the distances searched for loops"),
    "loops": Column("Own loops", "Loops called in this sample alone"),
    "shared": Column("Shared loops", "Those that another sample of the study also calls"),
}
_COMPARISONS = {
    "gained": Column("Gained", "Loops that are significantly stronger"),
    "lost": Column("Lost", "Loops that are significantly weaker"),
    "changed": Column("Changed", "Loops that differ between any of the conditions"),
    "stable": Column("Stable", "Loops shown to change little"),
    "inconclusive": Column("Inconclusive", "Loops shown neither to change nor to be stable"),
    "anchors": Column("Changed anchors", "Anchors whose loops and stripes changed"),
}


def multiqc_tables(samples: pd.DataFrame, results: Sequence[Comparison]) -> Iterator[MultiqcTable]:
    used = samples.dropna(subset="loops").set_index("sample")
    yield MultiqcTable("samples", "samples", "The samples of a study.", _SAMPLES, used, general=True)
    if results:
        rows = [each.tally | {"anchors": len(each.changed_anchors)} for each in results]
        table = pd.DataFrame(rows, [each.contrast.name for each in results])
        yield MultiqcTable("comparisons", "comparisons", "Loops that change between conditions.", _COMPARISONS, table)
