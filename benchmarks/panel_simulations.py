"""The panel's simulated maps. A seed decides everything about a map, from its bin size to its artefacts."""

import sys
from dataclasses import dataclass

import numpy as np
from common import ROOT

sys.path.append(str(ROOT / "tests"))
from planted import rearranged_mean
from structured import add_dot, structured_mean

SEEDS = {"tuning": range(60), "unseen": range(1_000, 1_120)}
BINS = 1_200
REACH_BP = 3_300_000


@dataclass(frozen=True)
class Simulated:
    """A (bins, width) band of counts, and the truth about it.

    dots, junctions: (n, 2) positions in bp.
    dot_width: the standard deviation of a typical dot, in bp.
    traits: what was drawn, in words.
    """

    counts: np.ndarray
    resolution: int
    dots: np.ndarray
    dot_width: float
    junctions: np.ndarray
    traits: str


def simulate(seed: int) -> Simulated:
    rng = np.random.default_rng(seed)
    resolution = int(rng.choice([1_000, 2_000, 5_000, 5_000, 10_000, 10_000, 10_000, 20_000]))
    depth, slope = _between(rng, 0.5, 200), rng.uniform(-1.4, -0.7)
    scale = (10_000 / resolution) ** 0.5 * _between(rng, 0.7, 1.5)
    mean, corners = structured_mean(
        rng,
        BINS,
        min(BINS, REACH_BP // resolution),
        near=depth / 10**slope,
        scale=scale,
        slope=slope,
        bias=rng.uniform(0.1, 0.6),
        domains=rng.uniform(1.1, 2.2),
        compartments=rng.uniform(1, 2),
        stripes=rng.uniform(0, 0.5),
    )
    traits = [f"{resolution // 1000} kb", f"depth {depth:.2g}" if depth < 10 else f"depth {depth:.0f}"]

    spread, strength = _between(rng, 0.4, 2.2), _between(rng, 2, 8)
    dots = _dot_positions(rng, corners, scale, mean) if rng.random() < 0.85 else np.zeros((0, 2))
    junctions = np.zeros((0, 2))
    if rng.random() < 0.35:
        kind, share = str(rng.choice(["deletion", "duplication", "inversion"])), rng.uniform(0.25, 0.9)
        start, length = rng.uniform(200, BINS - 400), _between(rng, 20, 120)
        mean *= _rearranged(kind, start, length, share, slope, mean.shape)
        junctions = np.array([[start, start + length]]) - 0.5
        dots = dots[np.abs(dots - junctions).max(1) > 15]
        traits.append(f"{kind} in {share:.0%}")
    for row, column in dots:
        add_dot(mean, row, column, spread * _between(rng, 0.8, 1.25), 1 + (strength - 1) * _between(rng, 0.5, 2), 10)
    if len(dots):
        traits.append(f"{strength:.1f}-fold dots of {spread:.1f} bins")

    if rng.random() < 0.25:
        _add_ridges(rng, mean)
        traits.append("ridges")
    if rng.random() < 0.4:
        noise = _between(rng, 0.05, 0.5)
        mean *= rng.gamma(noise**-2, noise**2, mean.shape)
        traits.append(f"noise {noise:.2f}")
    counts = rng.poisson(mean)
    if rng.random() < 0.25:
        share, copies = _between(rng, 0.01, 0.5), _between(rng, 1, 8)
        _add_duplicates(rng, counts, share, copies)
        traits.append(f"{share:.0%} with {copies:.1f} duplicates")
    if rng.random() < 0.25:
        _add_hot_pixels(rng, counts, mean)
        traits.append("hot pixels")
    dots, junctions = ((each + 0.5) * resolution for each in (dots, junctions))
    return Simulated(counts, resolution, dots, spread * resolution, junctions, ", ".join(traits))


def _between(rng: np.random.Generator, low: float, high: float, size: int | None = None):
    """A draw that is uniform on a log scale."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _dot_positions(rng: np.random.Generator, corners: list, scale: float, mean: np.ndarray) -> np.ndarray:
    """(n, 2) in bins: some of the domains' corners, and as many places elsewhere. None lies on an empty bin."""
    at_corners = np.array(corners)[rng.random(len(corners)) < rng.uniform(0.2, 0.9)]
    spans = np.minimum(_between(rng, 8, 150, len(at_corners)) * scale, mean.shape[1] - 20).astype(int)
    starts = rng.integers(BINS - spans)
    pixels = np.unique(np.concatenate([at_corners, np.column_stack([starts, starts + spans])]), axis=0)
    pixels = pixels[mean[pixels[:, 0], pixels[:, 1] - pixels[:, 0]] > 0]
    return pixels + rng.uniform(-0.5, 0.5, pixels.shape)


def _rearranged(kind: str, start: float, length: float, share: float, slope: float, shape: tuple) -> np.ndarray:
    """The fold change of each pixel if `share` of the molecules lack, repeat or invert `length` bins from `start`."""
    changed, normal = (rearranged_mean(kind, start, length, each, *shape, slope) for each in (share, 0))
    return changed / np.where(normal > 0, normal, 1)


def _add_ridges(rng: np.random.Generator, mean: np.ndarray) -> None:
    """Add jets: ridges that leave the diagonal at a right angle, and fade with distance."""
    rows, offsets = np.ogrid[: mean.shape[0], : mean.shape[1]]
    for centre in rng.uniform(0, BINS, rng.integers(3, 20)):
        spread, length, fold = _between(rng, 0.5, 3), _between(rng, 30, 200), _between(rng, 1.5, 5)
        mean *= 1 + (fold - 1) * np.exp(
            -((rows + offsets / 2 - centre) ** 2) / (2 * spread**2) - (offsets / length) ** 2
        )


def _add_duplicates(rng: np.random.Generator, counts: np.ndarray, share: float, copies: float) -> None:
    """Give `share` of the contacts a geometric number of PCR duplicates, `copies` on average."""
    families = rng.binomial(counts, share)
    counts[families > 0] += rng.negative_binomial(families[families > 0], 1 / (1 + copies))


def _add_hot_pixels(rng: np.random.Generator, counts: np.ndarray, mean: np.ndarray) -> None:
    number = rng.integers(3, 40)
    pixels = rng.integers(BINS, size=number), _between(rng, 5, mean.shape[1], number).astype(int)
    counts[pixels] += ((mean[pixels] + 2) * _between(rng, 4, 100, number)).astype(int) * (mean[pixels] > 0)
