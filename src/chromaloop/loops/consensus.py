"""One list of loops from the lists of several samples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.loops.evidence import ALL_LABELS, evidence_of
from chromaloop.loops.matching import Neighbours, as_points
from chromaloop.loops.table import ANCHOR_COLUMNS


def consensus(lists: Mapping[str, pd.DataFrame], tolerance: int, min_samples: int = 1) -> pd.DataFrame:
    """The merged loops by position, with their best `score`, `n_samples`, `samples` and `NAME_called` for each list.

    If the lists give their `evidence`, a last column has the strongest that any of a loop's calls has.
    """
    check_min_samples(min_samples, len(lists))
    calls = pd.concat([loops[[*ANCHOR_COLUMNS, "score"]] for loops in lists.values()], ignore_index=True)
    sample = np.repeat(np.arange(len(lists)), [len(loops) for loops in lists.values()])
    (points,) = as_points(calls)
    owner = group_calls(points, sample, calls.score.fillna(-np.inf).to_numpy(float), tolerance)
    called = np.zeros((len(calls), len(lists)), bool)
    called[owner, sample] = True
    kept = np.flatnonzero(called.sum(1) >= min_samples)
    kept = kept[np.lexsort(points[kept].T[::-1])]
    # A list may spell a chromosome in its own way; the first spelling stands for all.
    chrom = calls.chrom1.groupby(points[:, 0]).transform("first")
    merged = calls.assign(chrom1=chrom, chrom2=chrom, score=calls.score.groupby(owner).max()).iloc[kept]
    names = np.array(list(lists), object)
    facts = {"n_samples": called[kept].sum(1), "samples": [",".join(names[row]) for row in called[kept]]}
    flags = pd.DataFrame(called[kept].astype(np.int64), columns=[f"{name}_called" for name in lists])
    merged = merged.reset_index(drop=True)
    merged.insert(len(ANCHOR_COLUMNS), "name", ".")
    merged = merged.assign(**facts).join(flags)
    given = [evidence_of(loops) for loops in lists.values()]
    if any(labels is not None and len(labels) for labels in given):
        strength = np.full(len(calls), len(ALL_LABELS))
        for number, labels in enumerate(given):
            if labels is not None:
                places = labels.map({label: place for place, label in enumerate(ALL_LABELS)}).fillna(len(ALL_LABELS))
                np.minimum.at(strength, owner[sample == number], places.to_numpy(np.int64))
        merged["evidence"] = np.array([*ALL_LABELS, None])[strength[kept]]
    return merged


def check_min_samples(min_samples: int, samples: int) -> None:
    if not 1 <= min_samples <= samples:
        raise ChromaloopError(f"`min_samples` must be from 1 to the number of samples, {samples}, not {min_samples}")


def group_calls(
    points: np.ndarray, sample: np.ndarray, scores: np.ndarray, tolerance: int, precedence: np.ndarray | None = None
) -> np.ndarray:
    """(n,) for each call, the index of the call that represents its loop. All lists are merged by this one rule.

    `points` are from `as_points`, and `sample` numbers each call's list. The calls take turns: those of the lowest
    `precedence` first, and among those the call that most lists agree with. In its turn, a call that is still free
    takes the nearest free call of each other list within `tolerance` bp. So every call belongs to one loop, and a
    chain of neighbours does not grow into one loop.
    """
    if not len(points):
        return np.zeros(0, np.int64)
    call, other, _ = Neighbours(points, tolerance).of(points)
    gap = np.abs(points[call] - points[other]).sum(1)
    order = np.lexsort([*points[other].T, other != call, gap, call])
    call, other, gap = call[order], other[order], gap[order]
    nearest = np.unique(call * (sample.max() + 1) + sample[other], return_index=True)[1]
    support, spread = np.bincount(call[nearest]), np.bincount(call[nearest], gap[nearest])

    edges, others, samples = np.searchsorted(call, np.arange(len(points) + 1)), other.tolist(), sample.tolist()
    owner = [-1] * len(points)
    turns = [*points.T, -scores, spread, -support, *([] if precedence is None else [precedence])]
    for leader in np.lexsort(turns).tolist():
        if owner[leader] < 0:
            joined = set()
            for member in others[edges[leader] : edges[leader + 1]]:
                if owner[member] < 0 and samples[member] not in joined:
                    owner[member] = leader
                    joined.add(samples[member])
    return np.array(owner)
