"""Junctions of deletions, duplications and inversions, which put distant bins side by side and so pass for loops.

A junction lights a quadrant, in which contacts fall from the corner as they do from the diagonal. A loop is a dot,
with shoulders on every side. Each bright call is fitted both ways.
"""

from typing import NamedTuple

import numpy as np

from chromaloop.calling.cluster import Scored
from chromaloop.contacts.band import Band
from chromaloop.genome import Region

REACH = 9
DOWN, ACROSS = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1).astype(np.float32)
CORNERS = np.mgrid[-3:3.1:0.5, -3:3.1:0.5].reshape(2, -1).T.astype(np.float32)
"""Where the two breakpoints may lie, in bins from the centre of the call."""
KINDS = {"deletion": [(-1, 1)], "duplication": [(1, -1)], "inversion": [(-1, -1), (1, 1)]}
"""The lit quadrants, by their directions along the rows and the columns."""
RAREST = 0.15
"""The smallest share of the molecules that a junction is looked for in."""
LEAST_GAIN = 25.0
"""How much lower the junction's deviance must be than the loop's."""
GAIN_PER_STEP = 100.0
"""What a matching step in coverage, as a natural log, adds to that gain. In a shallow map it is the best evidence."""
SHORTEST = 7
"""In bins. Nearer the diagonal there is no room for a quadrant."""
LEAST_SCORE = 0.3
GLOW = 16
"""Bins from the corner within which a lit quadrant gives further calls."""
CALLS_AT_ONCE = 2_000


class Junction(NamedTuple):
    """The breakpoints of a rearrangement, in bp, and its kind: a key of KINDS."""

    chrom: str
    left: int
    right: int
    kind: str

    def __str__(self) -> str:
        return f"{Region(self.chrom, self.left, self.right)} ({self.kind})"

    def explains(self, rows: np.ndarray, columns: np.ndarray, resolution: int | np.ndarray) -> np.ndarray:
        """(n,) bool: whether these pixels lie in the glow of a quadrant that the junction lights."""
        down, across = rows + 0.5 - self.left / resolution, columns + 0.5 - self.right / resolution
        lit = np.any([(up * down > -3.5) & (right * across > -3.5) for up, right in KINDS[self.kind]], axis=0)
        return lit & (np.maximum(abs(down), abs(across)) <= GLOW)


def find_junctions(band: Band, calls: Scored) -> tuple[list[Junction], np.ndarray]:
    """The junctions among the calls, surest first, and (n,) bool: the calls that they account for."""
    rows, columns, scores = calls
    junctions: list[Junction] = []
    explained = np.zeros(len(rows), bool)
    if not len(rows):
        return junctions, explained
    decay = _decay_from_zero(band)
    counts, expected = (each.reshape(len(rows), -1) for each in band.windows(rows - 2, columns - 2, 5))
    excess = (counts - expected).sum(1) * band.decay[(columns - rows).clip(0, band.width - 1)]
    bright = (excess > RAREST * 9 * decay[3] * expected.mean(1)) & (columns - rows >= SHORTEST)
    suspects = np.flatnonzero(bright & (scores >= LEAST_SCORE))
    suspects = suspects[_unlike_a_domain(band, rows[suspects], columns[suspects])]
    shapes = _junction_shapes(decay) if len(suspects) else np.zeros(0)
    fits = []
    for start in range(0, len(suspects), CALLS_AT_ONCE):
        part = suspects[start : start + CALLS_AT_ONCE]
        gains, best = _fit_both_ways(band, rows[part], columns[part], shapes)
        fits += [fit for fit in zip(part, gains, best, strict=True) if fit[1] > 0]
    for call, _, shape in sorted(fits, key=lambda fit: -fit[1]):
        if explained[call]:
            continue
        kind, corner = list(KINDS)[shape // len(CORNERS)], CORNERS[shape % len(CORNERS)] + (rows[call], columns[call])
        left, right = (round((place + 0.5) * band.resolution) for place in corner)
        junctions.append(Junction(band.chrom, left, right, kind))
        explained |= junctions[-1].explains(rows, columns, band.resolution)
    return junctions, explained


def _unlike_a_domain(band: Band, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n,) bool: a step in coverage, or a quadrant clearly brighter than the one between the anchors."""
    counts, expected = (
        each.reshape(-1, 3, 5, 3, 5)[:, ::2, :, ::2].sum((2, 4)).reshape(-1, 4) + 1
        for each in band.windows(rows - 7, columns - 7, 15)
    )
    inner = counts[:, 2:3] / expected[:, 2:3]
    brighter = 2 * (np.sqrt(counts) - np.sqrt(expected * inner)).max(1) > 3
    return brighter | (abs(_coverage_step(band, rows, columns)) > 0.08) | (band.weights == "none")


def _fit_both_ways(
    band: Band, rows: np.ndarray, columns: np.ndarray, shapes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(n,) each: by how much a junction beats a loop, beyond what is asked of it, and its index in `shapes`."""
    windows = band.windows(rows - REACH, columns - REACH, 2 * REACH + 1)
    counts, expected = (each.reshape(len(rows), -1) for each in windows)
    offsets = ((columns - rows)[:, None] + (ACROSS - DOWN).astype(int)).clip(0, band.width - 1)
    bias = expected / np.maximum(band.decay[offsets], 1e-30)

    # A score test picks the shape that best explains what a uniform level does not.
    weights = bias / (expected + 0.3)
    norm = (expected**2 / (expected + 0.3)).sum(1, keepdims=True) + 1e-9
    level = (expected * counts / (expected + 0.3)).sum(1, keepdims=True) / norm
    spread = (weights * bias) @ (shapes**2).T - ((weights * expected) @ shapes.T) ** 2 / norm
    slope = (weights * (counts - level * expected)) @ shapes.T
    best = (slope / np.sqrt(np.maximum(spread, 1e-9))).argmax(1)
    share = (slope / np.maximum(spread, 1e-9))[np.arange(len(best)), best]

    gains = np.full(len(rows), -np.inf)
    likely = share > RAREST
    counts, expected, bias, corners = (
        counts[likely],
        expected[likely],
        bias[likely],
        CORNERS[best[likely] % len(CORNERS)],
    )
    domains = np.stack([expected * _lit(corners, up, right) for up in (-1, 1) for right in (-1, 1)], axis=1)
    junction, share = _fit(counts, expected, domains, (shapes[best[likely]] * bias)[:, None])
    loop = np.minimum(
        *(_fit(counts, expected, domains, _dot(at) * expected[:, None])[0] for at in (0 * corners, corners))
    )
    noise = np.maximum(junction / np.maximum((expected > 0).sum(1), 1), band.dispersion)
    step, kind = _coverage_step(band, rows[likely], columns[likely]), best[likely] // len(CORNERS)
    matching = np.choose(kind, [-step, step, 0.07]).clip(-0.4, 0.4)
    gain = (loop - junction) / noise + GAIN_PER_STEP * matching - LEAST_GAIN
    gains[likely] = np.where(share > RAREST, gain, -np.inf)
    return gains, best


def _coverage_step(band: Band, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(n,) the log of the mean bias just inside the two bins over that just outside; the lesser of the two steps."""
    totals, covered = (np.concatenate([[0], np.cumsum(each, dtype=np.float64)]) for each in (band.bias, band.bias > 0))
    length = np.minimum(columns - rows - 2, 30).clip(1)

    def mean(start: np.ndarray, bins: np.ndarray | int) -> np.ndarray:
        first, last = ((edge - band.first).clip(0, len(band.bias)) for edge in (start, start + bins))
        return (totals[last] - totals[first] + 1) / (covered[last] - covered[first] + 1)

    steps = np.log(
        [mean(rows + 2, length) / mean(rows - 31, 30), mean(columns - 1 - length, length) / mean(columns + 2, 30)]
    )
    return np.clip(0, steps.min(0), steps.max(0))


def _decay_from_zero(band: Band) -> np.ndarray:
    """The decay out to 4 REACH bins, continued as a power law to the first diagonals, which the band leaves out."""
    known = np.flatnonzero(band.decay)
    distances = np.maximum(np.arange(4 * REACH + 1), 0.5)
    logs = np.interp(np.log(distances), np.log(known), np.log(band.decay[known]))
    return np.exp(logs + np.log(np.maximum(known[0] / distances, 1))).astype(np.float32)


def _lit(corners: np.ndarray, up: int, right: int) -> np.ndarray:
    """(n, pixels): the share of each pixel that lies in this quadrant of each of the (n, 2) corners."""
    return (up * (DOWN - corners[:, :1]) + 0.5).clip(0, 1) * (right * (ACROSS - corners[:, 1:]) + 0.5).clip(0, 1)


def _junction_shapes(decay: np.ndarray) -> np.ndarray:
    """(kinds × corners, pixels): the contacts that a junction in every molecule would add."""
    distances = np.maximum(abs(DOWN - CORNERS[:, :1]), 0.25) + np.maximum(abs(ACROSS - CORNERS[:, 1:]), 0.25)
    contacts = np.interp(distances, np.arange(len(decay)), decay).astype(np.float32)
    return np.concatenate([sum(_lit(CORNERS, *each) for each in lit) * contacts for lit in KINDS.values()])


def _dot(centres: np.ndarray) -> np.ndarray:
    """(n, 4, pixels): a sharp dot, a broad one, and a stripe from each anchor."""
    down, across = DOWN - centres[:, :1], ACROSS - centres[:, 1:]
    dots = [np.exp(-(down**2 + across**2) / (2 * width**2)) for width in (0.8, 2.0)]
    return np.stack([*dots, np.exp(-(down**2) / 1.3) * (across <= 0), np.exp(-(across**2) / 1.3) * (down >= 0)], axis=1)


def _fit(counts: np.ndarray, expected: np.ndarray, *terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The deviance of a Poisson fit of the terms' sum, plus 2 for each term, and the last term's coefficient."""
    design, mean = np.concatenate(terms, axis=1), (counts + 3 * expected) / 4 + 0.1
    for _ in range(3):
        weighted = design / mean[:, None]
        gram = weighted @ design.swapaxes(1, 2) + 1e-4 * np.eye(design.shape[1])
        coefficients = np.linalg.solve(gram, weighted @ counts[:, :, None]).astype(np.float32)
        mean = np.maximum((coefficients.swapaxes(1, 2) @ design)[:, 0], 0.05 * expected + 1e-9)
    deviance = 2 * (counts * np.log(np.maximum(counts, 1e-9) / mean) - counts + mean).sum(1)
    return deviance + 2 * design.shape[1], coefficients[:, -1, 0]
