"""A map's contacts in all. A large file is sampled, since reading it whole would take minutes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Totals(NamedTuple):
    """The contacts within chromosomes and between them. They are not `exact` if they come from a sample of the file.

    `stated` is the sum of both as the file records it, or 0. `counts` is False if any value read was a fraction.
    """

    cis: float = 0.0
    trans: float = 0.0
    exact: bool = True
    counts: bool = True
    stated: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, cis: np.ndarray | bool, weight: float = 1.0) -> "Totals":
        """The totals of some pixels, each of which stands for `weight` pixels. `cis` marks those in one chromosome."""
        values = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
        within, both = (float(values.sum(dtype=np.float64, where=mask)) for mask in (cis, True))
        return cls(weight * within, weight * (both - within), weight == 1, bool((values == np.rint(values)).all()))

    @classmethod
    def added(cls, parts: "Iterable[Totals]") -> "Totals":
        cis, trans, exact, counts, _ = zip(cls(), *parts, strict=True)
        return cls(sum(cis), sum(trans), all(exact), all(counts))


def sample_evenly(sizes: np.ndarray, most: int) -> list[tuple[int, float]]:
    """Choose at most `most` of some parts of a file, and return each one's index and weight.

    The choices lie at even steps along the running sum of `sizes`. So a part's chance is in proportion to its size, and
    its weight is the inverse of that chance. If there are few enough parts, all are chosen, with a weight of 1.
    """
    if len(sizes) <= most:
        return [(index, 1.0) for index in range(len(sizes))]
    ends = np.cumsum(sizes, dtype=np.float64)
    step = ends[-1] / most
    # The place within each step varies, so that the steps cannot fall in with a period of the file, such as its rows.
    places = (np.arange(most) + np.random.default_rng(0).random(most)) * step
    chosen, times = np.unique(np.searchsorted(ends, places), return_counts=True)
    return list(zip(chosen.tolist(), (times * step / sizes[chosen]).tolist(), strict=True))
