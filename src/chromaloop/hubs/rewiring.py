"""Random loop graphs in which every anchor keeps its place and degree, and the loops keep their distances."""

from collections.abc import Iterator

import numpy as np

from chromaloop.hubs.graph import loop_keys

CLASSES_PER_OCTAVE = 2
BLOCK = 32
"""A loop exchanges an end with another loop in the same block of this many neighbours."""
BURN_IN_SWEEPS = 300
SWEEPS_BETWEEN_DRAWS = 4

# XOR with a mask pairs up the places in a block. Row `mask - 1` lists the lower place of each pair.
_PLACES = np.array([[place for place in range(BLOCK) if place < place ^ mask] for mask in range(1, BLOCK)])


class Rewiring:
    """A Metropolis chain in which two loops of one chromosome exchange an end.

    Exchanges keep every anchor's degree. Each class of distance has a weight, which is tuned during the burn-in until
    the class holds as many loops as it does in the real graph.
    """

    def __init__(self, edges: np.ndarray, chrom: np.ndarray, position: np.ndarray, rng: np.random.Generator) -> None:
        """`edges` is (n, 2) anchors, which are numbered in order of `chrom` and `position` (bp)."""
        lengths = np.abs(np.diff(position[edges])).ravel()
        self._rng, self._shortest, self._longest = rng, lengths.min(), lengths.max()
        # Sort the loop ends along one axis, on which chromosomes lie too far apart for a loop to join them.
        order = np.argsort(edges.ravel(), kind="stable")
        self._anchor, self._mate = edges.ravel()[order], np.argsort(order)[order ^ 1]
        self._position = (chrom * (position.max() + self._longest + 1) + position)[self._anchor]
        self._wanted = np.bincount(self._classes(lengths))
        self._log_weight = np.zeros(len(self._wanted))

    def draws(self, count: int) -> Iterator[np.ndarray]:
        """Yield random graphs, each as (n, 2) anchors with the lower one first."""
        for sweep in range(BURN_IN_SWEEPS):
            ends, mates = self._sweep()
            held = np.bincount(self._classes(self._lengths(ends, mates)), minlength=len(self._wanted))
            gain = 1.5 * (1 - sweep / BURN_IN_SWEEPS) ** 2
            self._log_weight += gain * np.log((self._wanted + 10) / (held + 10))
        for _ in range(count):
            for _ in range(SWEEPS_BETWEEN_DRAWS):
                ends, mates = self._sweep()
            yield self._anchor[np.column_stack([np.minimum(ends, mates), np.maximum(ends, mates)])]

    def _lengths(self, ends: np.ndarray, mates: np.ndarray) -> np.ndarray:
        return np.abs(self._position[ends] - self._position[mates])

    def _classes(self, lengths: np.ndarray) -> np.ndarray:
        octaves = np.log2(lengths.astype(np.float32) / np.float32(self._shortest))
        return (octaves * CLASSES_PER_OCTAVE).astype(np.int64)

    def _sweep(self) -> tuple[np.ndarray, np.ndarray]:
        """Offer every loop one exchange, and return the two ends of each afterwards.

        A coin picks one end of each loop, and neighbours among those ends swap their mates. The same ends are as
        likely to be picked after the swap as before, so the proposal is symmetric.
        """
        coins = self._rng.integers(2, size=len(self._mate), dtype=bool)
        ends = np.flatnonzero(coins ^ coins[self._mate] ^ (self._mate > np.arange(len(coins))))
        mates = self._mate[ends]
        pairs = self._neighbours(len(ends))

        new = self._lengths(ends[pairs], mates[pairs[::-1]])
        possible = np.flatnonzero(((new >= self._shortest) & (new <= self._longest)).all(0))
        pairs, new = pairs.take(possible, 1), new.take(possible, 1)
        old = self._lengths(ends[pairs], mates[pairs])
        gain = (self._log_weight[self._classes(new)] - self._log_weight[self._classes(old)]).sum(0)
        pairs = pairs.compress(gain > -self._rng.standard_exponential(len(gain)), 1)

        here, there = self._anchor[ends], self._anchor[mates]
        made = loop_keys(here[pairs], there[pairs[::-1]])
        keys = np.sort(np.concatenate([loop_keys(here, there), made.ravel()]))
        doubled = np.append(keys[1:][keys[1:] == keys[:-1]], keys[-1] + 1)
        pairs = pairs.compress((doubled[np.searchsorted(doubled, made)] != made).all(0), 1)

        mates[pairs] = mates[pairs[::-1]]
        self._mate[ends], self._mate[mates] = mates, ends
        return ends, mates

    def _neighbours(self, count: int) -> np.ndarray:
        """Draw (2, about count / 2) disjoint pairs of the numbers below `count`, mostly of numbers that are close."""
        starts = np.arange(-self._rng.integers(BLOCK), count, BLOCK)[:, None]
        # Close exchanges are the likeliest to be accepted; the rare far ones free loops that are stuck.
        masks = (BLOCK ** self._rng.random(len(starts)) ** 3).astype(np.int64)
        places = _PLACES[masks - 1]
        pairs = np.stack([starts + places, starts + (places ^ masks[:, None])]).reshape(2, -1)
        return pairs.compress((pairs[0] >= 0) & (pairs[1] < count), 1)
