"""Refusals of matrices that are not contact counts from an all-against-all assay."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.contacts.balance import Sums
from chromaloop.contacts.noise import FAR_OFFSETS, NEAR_OFFSETS, dispersion, extra_noise
from chromaloop.errors import ChromaloopError

SCALED = 1.6
"""Whole numbers with a dispersion above this were multiplied by something."""
VIEWPOINT_FOLD = 8
MOST_VIEWPOINTS, LEAST_BACKGROUND = 0.04, 0.2
"""Even a strong pull-down has peaks in this share of its bins, or this share of its contacts between ordinary bins."""
_TRANSFORMS = {"log(1 + count)": np.e, "log2(1 + count)": 2.0, "log10(1 + count)": 10.0}


def are_counts(values: np.ndarray, whole: bool, source: str) -> bool:
    """True if a (bins, width) band holds counts, and False if it holds multiples of them, as a balanced map does.

    `whole` says that all values are whole numbers. Logarithms, roots and ratios to the expected are refused.
    """
    near, far = dispersion(values, NEAR_OFFSETS), dispersion(values, FAR_OFFSETS)
    # Multiplied counts are overdispersed everywhere. A deep and noisy map is overdispersed only where counts are high.
    at_no_counts = far.at_least - extra_noise(near, far) * far.mean
    units = [near.at_least] * (near.error < np.inf) + [at_no_counts] * (far.error < np.inf)
    counts = whole and min(units, default=1) < SCALED
    cause = None
    if not counts and not _falls_with_distance(values):
        cause = "do not fall with distance, as in a map of observed over expected"
    elif near.at_most < far.at_least / 2:
        cause = (
            "vary less near the diagonal than counts can, as in observed over expected or after a logarithm or a root"
        )
    if not whole and (transform := _transform(values)):
        cause = f"are {transform}"
    if cause:
        raise ChromaloopError(f"the values of {source} {cause}; give the raw counts")
    return counts


def check_not_viewpoints(counts: np.ndarray, source: str) -> None:
    """Refuse a (bins, width) band in which most contacts touch a few bins, each far above its neighbours."""
    near = counts[:, :64]
    # The cap keeps one huge pixel from passing for two viewpoints.
    cap = 50 * (np.median(near[::8, :5]) + 1)
    sums = Sums(near.clip(max=cap))
    coverage = sums.coverage(np.ones(len(near)))
    usual = np.sort(sliding_window_view(np.pad(coverage.astype(np.float32), 10, "reflect"), 21), axis=1)[:, 10]
    viewpoints = coverage > VIEWPOINT_FOLD * (usual + 2)
    few = 0 < viewpoints.sum() < MOST_VIEWPOINTS * len(counts)
    if few and sums.coverage(~viewpoints)[~viewpoints].sum() < LEAST_BACKGROUND * coverage.sum():
        raise ChromaloopError(
            f"{source} is viewpoint capture: most contacts touch {viewpoints.sum():,} of its {len(counts):,} bins; "
            "loops need an all-against-all or tiled map, so use a caller for viewpoints, such as CHiCAGO"
        )


def _falls_with_distance(values: np.ndarray) -> bool:
    """False only if a band of at least 200 bins by 100 offsets is clearly flat."""
    rows = values[:-100][values[:-100, :100].any(1)]
    if values.shape[1] < 100 or len(rows) < 100:
        return True
    return bool(rows[:, 5:10].mean() > 1.5 * rows[:, 50:100].mean())


def _transform(values: np.ndarray) -> str | None:
    """The name of the logarithm that gives these values from whole counts, if there is one."""
    sample = values[:: len(values) // 200 + 1]
    sample = np.unique(sample[(sample > 0) & (sample < 1.7)]).astype(np.float64)
    for name, base in _TRANSFORMS.items():
        counts = base**sample - 1
        if len(sample) > 1 and np.abs(counts - np.rint(counts)).max() < 1e-3:
            return name
    return None
