"""Finding the YY1 motif, and cutting the window that a network reads around it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chromaloop.yy1.bases import CORE, N, encode, middles, reverse_complement
from chromaloop.yy1.sequences import ANCHOR_BP

# Percentages of A, C, G and T in GGCCGCCATCTTG, fitted to looping training anchors by recipes/yy1_motif.py.
MATRIX = np.array(
    [
        [24,  4,  8, 28, 11,   0,   0, 100,   0,  2,  0,   0,  4],
        [11,  0, 57, 47,  0, 100, 100,   0,   0, 55,  2,   0,  8],
        [33, 76, 19, 12, 77,   0,   0,   0,   0, 19,  0,   0, 75],
        [31, 20, 16, 13, 12,   0,   0,   0, 100, 24, 98, 100, 14],
    ]
).T  # fmt: skip
BEFORE_CORE = 5
CORE_LETTERS = "CCAT"

# Matches are whole hundredths of a bit, so that equal sites tie exactly on either strand. N counts as the worst base.
_CENTIBITS = np.rint(100 * np.log2((MATRIX + 1) / 26)).astype(np.int64)
_CENTIBITS = np.column_stack([_CENTIBITS, _CENTIBITS.min(1)])
_AROUND = np.arange(len(MATRIX)) - BEFORE_CORE


class Sites(NamedTuple):
    """The strongest site of each of n sequences. If there is none, `bits` is NaN and the window is the middle."""

    core: np.ndarray
    """The leftmost base of the core, CCAT, counted from 0. It is -1 if there is no site."""
    minus: np.ndarray
    bits: np.ndarray
    start: np.ndarray
    """The leftmost base of the window."""
    windows: np.ndarray
    """Base codes (n, 506), on the motif's strand."""


def find_sites(sequences: Sequence[np.ndarray], within: np.ndarray | None = None) -> Sites:
    """Find the CCAT in each sequence that best matches the motif. The site does not depend on the strand given.

    The window is centred on the core. Near the end of a sequence it moves inward, and is never padded. `within`, of
    shape (n, 2), limits the middle of each core to a half-open interval. Among equal sites, the most central one wins.
    """
    count = len(sequences)
    lengths = np.array([len(bases) for bases in sequences])
    within = np.column_stack([np.zeros(count, int), lengths]) if within is None else within
    row, core, minus, strength = all_sites(sequences)
    inside = (core + 2 >= within[row, 0]) & (core + 2 < within[row, 1])
    row, core, minus, strength = row[inside], core[inside], minus[inside], strength[inside]
    rank = strength * (2 * lengths.max() + 1) - np.abs(2 * core + 4 - within[row].sum(1))
    best = np.full(count, np.iinfo(np.int64).min)
    np.maximum.at(best, row, rank)

    sites = Sites(
        np.full(count, -1),
        np.zeros(count, bool),
        np.full(count, np.nan),
        (lengths - ANCHOR_BP) // 2,
        middles(sequences),
    )
    for winner in np.flatnonzero(rank == best[row]):
        at = row[winner]
        start, window = window_at(sequences[at], core[winner], minus[winner])
        # Break any remaining tie by the windows' bases, which do not depend on the strand given.
        if sites.core[at] < 0 or window.tobytes() < sites.windows[at].tobytes():
            sites.core[at], sites.minus[at], sites.bits[at] = core[winner], minus[winner], strength[winner] / 100
            sites.start[at], sites.windows[at] = start, window
    return sites


def all_sites(sequences: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each CCAT: its sequence, its leftmost base, whether it is on the minus strand, and its match in centibits."""
    gap = np.full(len(MATRIX), N, np.uint8)
    joined = np.concatenate([gap, *(part for bases in sequences for part in (bases, gap))])
    starts = np.cumsum([len(gap), *(len(bases) + len(gap) for bases in sequences)])
    core = encode(CORE_LETTERS)
    plus, minus = _occurrences(joined, core), _occurrences(joined, reverse_complement(core))
    words = np.concatenate(
        [joined[plus[:, None] + _AROUND], reverse_complement(joined[minus[:, None] + 3 - _AROUND[::-1]])]
    )
    places = np.concatenate([plus, minus])
    row = np.searchsorted(starts, places, side="right") - 1
    strength = _CENTIBITS[np.arange(len(MATRIX)), words].sum(1)
    return row, places - starts[row], np.arange(len(places)) >= len(plus), strength


def motif_places(core: int, minus: bool) -> np.ndarray:
    """The 13 positions of a site, in the motif's order. Near a sequence's end some lie outside it."""
    return core + 3 - _AROUND if minus else core + _AROUND


def site_bits(sequences: np.ndarray, core: int, minus: bool) -> np.ndarray:
    """The match at one place in each of (n, length) sequences, whether or not its core is intact."""
    padded = np.pad(sequences, [(0, 0), (len(MATRIX),) * 2], constant_values=N)
    words = padded[:, np.sort(motif_places(core, minus)) + len(MATRIX)]
    return _CENTIBITS[np.arange(len(MATRIX)), reverse_complement(words) if minus else words].sum(1) / 100


def window_at(bases: np.ndarray, core: int, minus: bool) -> tuple[int, np.ndarray]:
    """The leftmost base of the window around a core, and the window on the core's strand."""
    start = min(max(core - CORE.start, 0), len(bases) - ANCHOR_BP)
    window = bases[start : start + ANCHOR_BP]
    return start, reverse_complement(window) if minus else window


def _occurrences(bases: np.ndarray, word: np.ndarray) -> np.ndarray:
    last = len(bases) - len(word) + 1
    return np.flatnonzero(np.logical_and.reduce([bases[k : last + k] == base for k, base in enumerate(word)]))
