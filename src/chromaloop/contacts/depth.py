"""How deep a map is, and how deep it must be."""

from collections.abc import Sequence

import numpy as np

from chromaloop.contacts.load import read_counts, stored_resolution
from chromaloop.errors import ChromaloopError
from chromaloop.genome import format_length
from chromaloop.maps import ContactMap

COARSEST = 25_000
SAMPLE_BP, SAMPLE_BINS = 1_000_000, 150
FEWEST_SAMPLES, MOST_SAMPLES, ENOUGH_CONTACTS = 4, 16, 3_000


def depth_needed(resolution: int) -> float:
    """Below this many contacts in a pixel at 100 kb, a coarser resolution finds about as many of a map's loops."""
    return 1.0 if resolution < 10_000 else 0.2 * resolution / 10_000


def shallowness_advice(depth: float, resolution: int) -> str | None:
    """What to try when `depth` contacts per pixel at 100 kb are too few for this resolution; None if they are not."""
    if depth >= depth_needed(resolution):
        return None
    problem = f"{depth:.2g} contacts per pixel at 100 kb are too few for bins of {format_length(resolution)}"
    for coarser in range(2 * resolution, COARSEST + 1, resolution):
        if coarser >= 5_000 and depth * (coarser / resolution) ** 2 >= depth_needed(coarser):
            return f"{problem}; try `resolution='{format_length(coarser).replace(' ', '')}'`"
    return (
        f"{problem}, and the map is too shallow for any bin size: it needs about "
        f"{np.ceil(shortfall(depth, resolution)):,.0f} times as many contacts; "
        "pool replicates, or sequence deeper"
    )


def shortfall(depth: float, resolution: int) -> float:
    """The depth needed at the coarsest multiple of this bin size, over the depth there. Above 1, nothing is called."""
    factor = max(COARSEST // resolution, 1)
    return depth_needed(factor * resolution) / (depth * factor**2)


def measure_depth(
    contact_map: ContactMap, resolution: int, chromosomes: Sequence[str] | None = None, distance: int = 100_000
) -> float:
    """Mean count of a pixel about `distance` bp from the diagonal, outside gaps, in a few stretches of the map.

    The stretches lie on a fixed grid, so the same contacts give the same depth in any format.
    """
    stored = stored_resolution(contact_map, resolution)
    centre, length = max(round(distance / resolution), 2), max(SAMPLE_BP // resolution, SAMPLE_BINS)
    longest_first = sorted(chromosomes or contact_map.chromsizes, key=lambda name: -contact_map.chromsizes[name])
    contacts = pairs = samples = 0.0
    for chrom in longest_first:
        occupied, bins = contact_map.occupied(chrom, stored), contact_map.bins(chrom, resolution)
        starts = np.arange(0, bins, length)
        for start in spread_out(starts):
            rows = range(start, min(start + length, bins))
            if len(rows) <= centre or not _overlap(rows, resolution, occupied, stored):
                continue
            counts, _ = read_counts(contact_map, chrom, resolution, rows, max(2 * centre, 130))
            covered = _outside_gaps(counts)
            for offset in range(centre - centre // 5, centre + centre // 5 + 1):
                both = covered[:-offset] & covered[offset:]
                contacts += _without_outliers(counts[:-offset, offset][both]).sum(dtype=np.float64) * offset / centre
                pairs += both.sum()
            samples += covered.sum() / length
            if samples + 0.5 >= (FEWEST_SAMPLES if contacts >= ENOUGH_CONTACTS else MOST_SAMPLES):
                return float(contacts / max(pairs, 1)) * centre * resolution / distance
    return float(contacts / max(pairs, 1)) * centre * resolution / distance


def require_depth(contact_map: ContactMap, resolution: int, chromosomes: list[str]) -> float:
    """`measure_depth`, which must not be zero."""
    if depth := measure_depth(contact_map, resolution, chromosomes):
        return depth
    raise ChromaloopError(f"{contact_map.path} has no contacts on the chromosomes to compare; leave it out")


def _overlap(rows: range, resolution: int, others: range, their_resolution: int) -> bool:
    start = max(rows.start * resolution, others.start * their_resolution)
    return start < min(rows.stop * resolution, others.stop * their_resolution)


def _outside_gaps(counts: np.ndarray) -> np.ndarray:
    """(bins,) bool. In a sparse map many bins are empty by chance, so there only a long empty run is a gap."""
    covered = counts[:, 1:].max(1) > 0
    if not covered.any() or np.count_nonzero(counts[:, 1:]) > 4 * covered.sum():
        return covered
    return np.convolve(covered, np.ones(21))[10:-10] > 0


def _without_outliers(counts: np.ndarray) -> np.ndarray:
    return counts.clip(max=20 * (np.sort(counts)[len(counts) * 9 // 10] + 1)) if len(counts) else counts


def spread_out(starts: np.ndarray) -> list[int]:
    """The starts of a chromosome's stretches, ordered by steps of the golden ratio so that the first few lie apart."""
    return starts[np.argsort((np.arange(len(starts)) * 0.618034 + 0.5) % 1)].tolist()
