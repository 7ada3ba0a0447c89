"""Random loop graphs in which every anchor keeps its place and degree, and the loops keep their distances."""

from collections.abc import Iterator

import numpy as np

CLASSES_PER_OCTAVE = 2
FARTHEST_SWAP = 64
SETTLING_SWEEPS = 1_500
SWEEPS_BETWEEN_DRAWS = 40


class Rewiring:
    """A Metropolis chain in which two loops of one chromosome exchange an end.

    Exchanges keep the degrees exactly. Each class of distance has a weight, tuned while the chain settles, until the
    classes hold as many loops as they do in the real graph.
    """

    def __init__(self, edges: np.ndarray, chrom: np.ndarray, position: np.ndarray, rng: np.random.Generator) -> None:
        """`edges` is (n, 2) anchors, which are numbered in order of `chrom` and `position` (bp)."""
        self._chrom, self._position, self._rng = chrom, position, rng
        order = np.argsort(edges.ravel(), kind="stable")
        self._anchor = edges.ravel()[order]
        self._mate = np.argsort(order)[order ^ 1]
        lengths = np.abs(np.diff(position[edges])).ravel()
        self._shortest, self._longest = lengths.min(), lengths.max()
        self._wanted = np.bincount(self._classes(*edges.T))
        self._log_weight = np.zeros(len(self._wanted))

    def draws(self, count: int) -> Iterator[np.ndarray]:
        """Graphs as (n, 2) anchors, the lower first."""
        for sweep in range(SETTLING_SWEEPS):
            self._sweep()
            held = np.bincount(self._classes(*self._edges().T), minlength=len(self._wanted))
            gain = 0.3 * (1 - sweep / SETTLING_SWEEPS) ** 2
            self._log_weight += gain * (self._wanted - held) / (self._wanted + 10)
        for _ in range(count):
            for _ in range(SWEEPS_BETWEEN_DRAWS):
                self._sweep()
            yield self._edges()

    def _edges(self) -> np.ndarray:
        lower = np.flatnonzero(self._mate > np.arange(len(self._mate)))
        return np.column_stack([self._anchor[lower], self._anchor[self._mate[lower]]])

    def _classes(self, one: np.ndarray, two: np.ndarray) -> np.ndarray:
        octaves = np.log2(np.abs(self._position[one] - self._position[two]) / self._shortest)
        return (octaves * CLASSES_PER_OCTAVE).astype(np.int64)

    def _keys(self, one: np.ndarray, two: np.ndarray) -> np.ndarray:
        return np.minimum(one, two) * len(self._position) + np.maximum(one, two)

    def _sweep(self) -> None:
        """Many exchanges at once, of ends near each other. Any two that touch the same loop are both dropped."""
        rng, anchor, mate, ends = self._rng, self._anchor, self._mate, len(self._mate)
        first = rng.integers(ends, size=ends // 8 + 1)
        second = (first + (FARTHEST_SWAP ** rng.random(len(first))).astype(np.int64)) % ends
        touched = np.stack([first, mate[first], second, mate[second]])
        touched = touched[:, (np.bincount(touched.ravel(), minlength=ends)[touched] == 1).all(0)]

        a, b, c, d = anchor[touched]
        lengths = np.abs(self._position[np.stack([a, c])] - self._position[np.stack([d, b])])
        possible = (self._chrom[a] == self._chrom[c]) & ((lengths >= self._shortest) & (lengths <= self._longest)).all(
            0
        )
        touched = touched[:, possible]

        a, b, c, d = anchor[touched]
        weights = self._log_weight[self._classes(np.stack([a, c, a, c]), np.stack([d, b, b, d]))]
        touched = touched[:, weights[:2].sum(0) - weights[2:].sum(0) > -rng.exponential(size=len(a))]

        a, b, c, d = anchor[touched]
        new = self._keys(np.stack([a, c]), np.stack([d, b]))
        taken = np.sort(np.concatenate([self._keys(*self._edges().T), new.ravel()]))
        touched = touched[:, (np.searchsorted(taken, new, "right") - np.searchsorted(taken, new) == 1).all(0)]
        mate[touched] = touched[::-1]
