"""The part of a study's report that shows the loops' enrichment against time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from chromaloop.contacts.pileup import ratio
from chromaloop.differential.changes import Comparison, changed_in_any
from chromaloop.differential.experiment import Experiment
from chromaloop.differential.figures import time_course_plot
from chromaloop.html.page import Block, Figure, Table
from chromaloop.plotting.style import label
from chromaloop.study.sample_sheet import Sample, are_numbers, role_of

LOOPS_DRAWN = 7


def times_of(samples: Sequence[Sample]) -> pd.DataFrame | None:
    """Each sample's `time`, and the `series` that it belongs to. The result is None unless the times are numbers.

    A series is followed over time. It is a condition, if conditions have samples at several times. Otherwise it is a
    combination of the other columns of the design, or else the whole study.
    """
    factors = pd.DataFrame([dict(each.factors) for each in samples])
    column = next((name for name in factors.columns if role_of(name) == "time"), None)
    if column is None or not are_numbers(factors[column]) or pd.to_numeric(factors[column]).nunique() < 2:
        return None
    table = pd.DataFrame({"time": pd.to_numeric(factors[column]), "series": [each.condition for each in samples]})
    if table.groupby("series").time.nunique().max() == 1:
        others = [name for name in factors.columns if name != column and role_of(name) != "batch"]
        table["series"] = [", ".join(map(str, values)) for values in factors[others].to_numpy()]
    return table


def time_course(experiment: Experiment, results: Sequence[Comparison], times: pd.DataFrame) -> Iterator[Block]:
    """Draw the changed loops together, and the most significant of them one by one."""
    enrichment = ratio(*np.moveaxis(experiment.counts.strength, 2, 0))
    if (changed := changed_in_any(results)).any():
        pvalues = np.fmin.reduce([each.table.pvalue.to_numpy() for each in results])
        best = np.flatnonzero(changed)[np.argsort(pvalues[changed], kind="stable")[:LOOPS_DRAWN]]
        which = f"the {changed.sum():,} loops that changed in any test, relative to their surroundings"
        each_one = " The others show the most significant of them; a point is a sample, with its 95% counting interval."
    else:
        changed, best = np.isfinite(enrichment).any(1), np.zeros(0, int)
        which, each_one = f"all {changed.sum():,} loops, of which none changed significantly", ""
    if not changed.any():
        return
    titles = {
        row: f"{label(loop.chrom1)} {loop.start1 / 1e6:.3f}-{loop.start2 / 1e6:.3f} Mb"
        for row, (_, loop) in zip(best.tolist(), experiment.positions.iloc[best].iterrows(), strict=True)
    }
    yield Figure(
        "time_course",
        time_course_plot(experiment.counts, times, changed, titles),
        "Enrichment against time: a loop's contacts in 3 × 3 pixels over those that its ring predicts. The first panel "
        f"has a line for each of {which}.{each_one}",
    )
    values = pd.DataFrame(enrichment.round(3), columns=list(experiment.samples["sample"]))
    table = pd.concat([experiment.positions, values], axis=1)
    yield Table("time_course", table, "Each loop's enrichment in each sample.", shown=False)
