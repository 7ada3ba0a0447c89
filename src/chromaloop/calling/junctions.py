"""Junctions of deletions, duplications and inversions, which put distant bins side by side and so pass for loops.

The two breakpoints cut the map into four quadrants. A junction enriches one of them with a copy of the diagonal, scaled
by the share of the molecules that have it. Each quadrant is cut into 2 × 2 blocks, and each block is compared with its
mirror images in the two neighbouring quadrants. The four blocks must agree on the share. A dot enriches only the block
at the corner, a stripe only those along one edge, and a domain gives a share that grows away from the corner.

A junction must also leave a second trace, which the blocks do not measure. A deletion lowers the coverage between the
breakpoints, a duplication raises it, and an inversion enriches the opposite quadrant too. Only a very clear
quadrant passes for an inversion without that.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chromaloop.contacts.balance import LOWEST_COVERAGE, Sums
from chromaloop.contacts.band import Band
from chromaloop.contacts.enrichment import UNEVENNESS, excess_zscores
from chromaloop.contacts.scaffolds import Scaffolds
from chromaloop.genome import Region

KINDS = np.array([["inversion", "deletion"], ["duplication", "inversion"]])
"""The kind for each quadrant: before or after the left breakpoint (down), and the right one (across)."""
SLACK_BINS = 3
"""How far from a call the breakpoints may lie."""
BLOCK_BINS = (2, 3, 4, 5)
"""The sides of the blocks. A call gets the largest that fits four times between its anchors."""
SHARES = (0.1, 1.5)
"""The range of the share of the molecules. It can exceed 1, as the diagonal is brighter in some places than others."""
AGREEMENT = (0.2, 2.0)
"""The range of each block's share over that of the block at the corner. A dot gives less, and a domain gives more."""
DOMAIN_RISE = 1.25
"""The furthest block's share over that of the blocks beside it is 1 for a junction, and 1.5 for a flat domain."""
LEAST_STRENGTH = 17.0
"""The least product of the z-scores of the enriched quadrant and of the second trace."""
EMPTY_BY_CHANCE = 5.0
"""An empty block in which more contacts than this are expected was cut out of the map, and counts as unobserved."""
JUNCTION_REACH_BINS = 16
"""How far from its corner an enriched quadrant gives further calls."""
CALLS_AT_ONCE = 256


class Junction(NamedTuple):
    """The breakpoints of a rearrangement in bp, and its kind: a deletion, a duplication or an inversion."""

    chrom: str
    left: int
    right: int
    kind: str

    def __str__(self) -> str:
        return f"{Region(self.chrom, self.left, self.right)} ({self.kind})"

    def is_near(self, other: "Junction", resolution: int) -> bool:
        """Whether the two are so close, in bins of this size, that they must be one."""
        gap = max(abs(self.left - other.left), abs(self.right - other.right))
        return self.chrom == other.chrom and gap <= JUNCTION_REACH_BINS * resolution

    def explains(self, rows: np.ndarray, columns: np.ndarray, resolution: int | np.ndarray) -> np.ndarray:
        """(n,) bool: whether these pixels lie near the corner of a quadrant that the junction enriches."""
        from_corner = np.column_stack([rows - self.left / resolution, columns - self.right / resolution]) + 0.5
        into_quadrants = (2 * np.argwhere(self.kind == KINDS) - 1)[:, None] * from_corner
        return ((into_quadrants > -SLACK_BINS) & (into_quadrants < JUNCTION_REACH_BINS)).all(axis=2).any(axis=0)


def restored_junctions(
    found: Iterable[Junction], scaffolds: Scaffolds, regions: Iterable[Region], resolution: int
) -> list[Junction]:
    """The distinct junctions on the regions' chromosomes, with those in groups of scaffolds put back on their own."""
    junctions, wanted = set(), {each.chrom for each in regions}
    for each in found:
        chrom, start = scaffolds.origin(each.chrom, (each.left + each.right) // 2)
        junctions.add(Junction(chrom, max(each.left - start, 0), each.right - start, each.kind))
    distinct: list[Junction] = []
    # Several bin sizes or pools may each have placed one junction a little differently.
    for each in sorted(each for each in junctions if each.chrom in wanted):
        if not any(each.is_near(other, resolution) for other in distinct):
            distinct.append(each)
    return distinct


def find_junctions(band: Band, rows: np.ndarray, columns: np.ndarray) -> tuple[list[Junction], np.ndarray]:
    """The junctions at these calls, strongest first, and (n,) bool: the calls that they explain."""
    blocks = np.minimum((columns - rows + 1) // 4, BLOCK_BINS[-1]) * _bright(band, rows, columns)
    steps, found = _coverage_steps(band), []
    for block in BLOCK_BINS:
        suspects = np.flatnonzero(blocks == block)
        for start in range(0, len(suspects), CALLS_AT_ONCE):
            part = suspects[start : start + CALLS_AT_ONCE]
            found += _junctions_near(band, rows[part], columns[part], block, steps)

    junctions: list[Junction] = []
    explained = np.zeros(len(rows), bool)
    for _, junction in sorted(found, reverse=True):
        # A bright junction passes the test at several neighbouring corners.
        if not any(junction.is_near(each, band.resolution) for each in junctions):
            junctions.append(junction)
            explained |= junction.explains(rows, columns, band.resolution)
    return junctions, explained


def _bright(band: Band, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n,) bool: whether the 5 × 5 pixels have the excess that the least share would give. This saves time."""
    counts, expected = (each.sum(axis=(1, 2)) for each in band.windows(rows - 2, columns - 2, 5))
    usual = band.decay[(columns - rows).clip(0, band.width - 1)]
    return (counts - expected) * usual > SHARES[0] * _diagonal(band, np.array(5)) * expected


def _junctions_near(
    band: Band, rows: np.ndarray, columns: np.ndarray, block: int, steps: np.ndarray
) -> list[tuple[float, Junction]]:
    """(strength, junction) for each junction whose corner is within SLACK_BINS of one of these calls."""
    shifts = np.arange(-SLACK_BINS, SLACK_BINS + 1)
    counts, expected, added_if_clonal = _block_sums(band, rows, columns, block, shifts)
    expected *= (counts > 0) | (expected < EMPTY_BY_CHANCE)
    levels = (counts + 0.5) / (expected + 0.5)
    shares = (counts - expected * np.maximum(levels[:, ::-1], levels[:, :, ::-1])) / np.maximum(added_if_clonal, 1e-30)
    least, most, at_corner = shares.min(axis=0), shares.max(axis=0), shares[0]
    fits = (at_corner > SHARES[0]) & (least > AGREEMENT[0] * at_corner) & (most < AGREEMENT[1] * at_corner)
    # A loop at a domain's corner raises the first block, but the domain still gives most in the block furthest away.
    noise = 2 * np.sqrt(counts[-1] * band.dispersion) / np.maximum(added_if_clonal[-1], 1e-30)
    fits &= shares[-1] - noise < DOMAIN_RISE * shares[1:-1].max(axis=0)
    down, across, corner = np.nonzero(fits)

    def zscore(down: np.ndarray, across: np.ndarray) -> np.ndarray:
        """For the four blocks of these quadrants together, each against the less favourable of its mirror images."""
        own, *mirrors = (
            (counts[:, vertical, horizontal, corner], expected[:, vertical, horizontal, corner])
            for vertical, horizontal in ((down, across), (1 - down, across), (down, 1 - across))
        )
        zscores = np.minimum(*(excess_zscores(*own, *mirror, band.dispersion) for mirror in mirrors))
        # A quadrant that is much brighter than the diagonal is a repeat, and not a junction.
        return zscores.sum(axis=0) / 2 * (most[down, across, corner] < SHARES[1])

    call, row_shift, column_shift = np.unravel_index(corner, (len(rows), len(shifts), len(shifts)))
    ends = np.stack([rows[call] + shifts[row_shift], columns[call] + shifts[column_shift]])
    kinds = KINDS[down, across]
    rise_inside = steps[(ends - band.first).clip(0, len(steps) - 1)] * [[1], [-1]]
    coverage = np.sqrt((rise_inside * np.where(kinds == "deletion", -1, 1)).clip(0).prod(axis=0))
    # An inversion whose other end is elsewhere enriches one quadrant, which must then be strong enough alone.
    opposite = zscore(1 - down, 1 - across).clip(1)
    strengths = zscore(down, across) * np.where(kinds == "inversion", opposite, coverage)
    lefts, rights = (ends * band.resolution).tolist()
    return [
        (strengths[each], Junction(band.chrom, lefts[each], rights[each], str(kinds[each])))
        for each in np.flatnonzero(strengths > LEAST_STRENGTH)
    ]


def _block_sums(band: Band, rows: np.ndarray, columns: np.ndarray, block: int, shifts: np.ndarray) -> list[np.ndarray]:
    """The contacts, the expected contacts, and those that a junction in all molecules would add.

    Each is (4, 2, 2, corners): the blocks, of which the first touches the corner; the quadrants, as in KINDS; and the
    corners, by call, shift of the row and shift of the column. A corner lies at the start of its two bins.
    """
    reach = 2 * block + SLACK_BINS
    counts, expected = band.windows(rows - reach, columns - reach, 2 * reach)
    bins = np.arange(-reach, reach)
    decay = band.decay[((columns - rows)[:, None, None] + bins - bins[:, None]).clip(0, band.width - 1)]
    # Along one axis, (near or far, before or after, shifts, bins): whether a bin is in that half of the quadrant.
    block_index = np.array([-1, 1])[:, None, None] * (bins + 0.5 - shifts[:, None]) // block
    halves = np.stack([block_index == 0, block_index == 1]).reshape(-1, len(bins)).astype(np.float32)
    shape = (len(rows), *(2, 2, len(shifts)) * 2)
    counts, expected, bias = (
        (halves @ each @ halves.T).reshape(shape).transpose(1, 4, 2, 5, 0, 3, 6).reshape(4, 2, 2, -1)
        for each in (counts, expected, expected / np.maximum(decay, 1e-30))
    )
    from_corner = np.arange(2 * block) + 0.5
    diagonal = _diagonal(band, from_corner[:, None] + from_corner).reshape(2, block, 2, block).mean(axis=(1, 3))
    return [counts, expected, bias * diagonal.reshape(4, 1, 1, 1).astype(np.float32)]


def _diagonal(band: Band, distances: np.ndarray) -> np.ndarray:
    """The expected counts at these distances in bins. The diagonals that the band leaves out get the nearest value."""
    known = np.flatnonzero(band.decay)
    return np.interp(distances, known, band.decay[known])


def _coverage_steps(band: Band) -> np.ndarray:
    """(bins + 1,) z-scores of the rise in log coverage at the start of each bin, among all such rises in the band."""
    coverage = band.bias if band.weights != "none" else Sums(band.counts).coverage(band.bias)
    observed, side = band.bias > 0, 2 * BLOCK_BINS[-1]
    logs = np.log(np.maximum(coverage, LOWEST_COVERAGE * np.median(coverage[observed])))
    means = sliding_window_view(np.pad(logs, side, mode="edge"), side).mean(axis=1)
    steps = means[side:] - means[:-side]
    # The factor turns the median absolute deviation into a standard deviation.
    return steps / max(1.48 * np.median(abs(steps[:-1][observed])), UNEVENNESS)
