"""The figures of the most significant changed anchors: both maps, their ratio, and virtual 4C from the anchor."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from chromaloop.differential.changes import CHANGED, Comparison
from chromaloop.differential.counts import stripe_bins
from chromaloop.differential.methods import joined
from chromaloop.errors import ChromaloopError
from chromaloop.figures.plot import plot
from chromaloop.genome import Region
from chromaloop.html.page import Block, Figure, Note
from chromaloop.loops.matching import midpoints
from chromaloop.loops.table import ANCHOR_COLUMNS
from chromaloop.maps import ContactMap

ANCHORS_DRAWN = 3
MARGIN_BINS = 25

MapsByCondition = Mapping[str, Sequence[ContactMap]]

_FEATURES_IN_WORDS = {
    "loops": "its loops together are {} relative to their surroundings",
    "upstream": "its upstream stripe is {} relative to its flanks",
    "downstream": "its downstream stripe is {} relative to its flanks",
    "direction": "its downstream stripe is {} relative to its upstream one",
}


def anchor_figures(results: Sequence[Comparison], maps: MapsByCondition) -> Iterator[Block]:
    """Draw the anchors that changed most significantly between two conditions. An anchor is drawn only once."""
    pairs = [each for each in results if each.contrast.pair and len(each.changed_anchors)]
    if not pairs:
        return
    changed = pd.concat([each.changed_anchors.assign(result=number) for number, each in enumerate(pairs)])
    best = changed.sort_values("pvalue", kind="stable").drop_duplicates(["chrom", "position"]).head(ANCHORS_DRAWN)
    for rank, (_, anchor) in enumerate(best.iterrows(), 1):
        yield _anchor_figure(f"anchor_{rank}", anchor, pairs[anchor.result], maps)


def _anchor_figure(name: str, anchor: pd.Series, result: Comparison, maps: MapsByCondition) -> Block:
    a, b = result.conditions
    features, loops = _changed_features(anchor, result.fdr), _loops_of(anchor, result)
    changed = result.table.loc[result.table.change.isin(CHANGED), [*ANCHOR_COLUMNS, "change"]]
    changes = [_FEATURES_IN_WORDS[each].format(_percent(anchor[f"{each}_log2"])) for each in features]
    text = (
        f"The anchor at {Region(anchor.chrom, anchor.start, anchor.end)} changed (q\u00a0=\u00a0{anchor.qvalue:.2g}): "
        f"in {b}, compared with {a}, {joined(changes)}."
    )
    try:
        figure = plot(
            {a: maps[a], b: maps[b]},
            _region(anchor, loops, features, result.resolution, maps[a][0].chromsizes[anchor.chrom]),
            ratio=True,
            loops={"changes": changed} if len(changed) else None,
            viewpoint=int(anchor.position),
            resolution=result.resolution,
            # Like the test, the figure ignores stored weights. For a pull-down, that is what `auto` does.
            balance="auto" if result.experiment.counts.coverage.any() else "fresh",
            threads=1,
        )
    except ChromaloopError as error:
        # The test can use an anchor that has too little coverage for a virtual 4C. That must not cost the results.
        return Note(f"{text} It could not be drawn: {error}.")
    rings = " Rings mark loops that were gained or lost relative to their surroundings." * bool(len(changed))
    caption = f"{text} The pooled maps are at one depth, and the tracks are virtual 4C from the anchor.{rings}"
    return Figure(name, figure, caption, zoom=1.2)


def _changed_features(anchor: pd.Series, fdr: float) -> list[str]:
    """The anchor's significant features, or else its most nearly significant one."""
    qvalues = pd.Series({each: anchor[f"{each}_qvalue"] for each in _FEATURES_IN_WORDS}, dtype=float)
    return list(qvalues.index[qvalues < fdr]) or [str(qvalues.idxmin())]


def _loops_of(anchor: pd.Series, result: Comparison) -> pd.DataFrame:
    distances = np.abs(np.array(midpoints(result.table)) - anchor.position).min(0)
    return result.table[(result.table.chrom1 == anchor.chrom) & (distances <= result.experiment.tolerance)]


def _region(anchor: pd.Series, loops: pd.DataFrame, features: list[str], resolution: int, size: int) -> Region:
    """The stretch that holds what changed: the anchor's gained and lost loops, all its loops, or its stripes."""
    shown = loops if "loops" in features else loops[loops.change.isin(CHANGED)]
    stripe = 0 if features == ["loops"] else stripe_bins(resolution) * resolution
    ends = np.concatenate([[anchor.position - stripe, anchor.position + stripe], *midpoints(shown)])
    margin = MARGIN_BINS * resolution
    return Region(anchor.chrom, max(int(ends.min()) - margin, 0), min(int(ends.max()) + margin, size))


def _percent(log2: float) -> str:
    return f"{abs(2**log2 - 1):.0%} {'stronger' if log2 > 0 else 'weaker'}"
