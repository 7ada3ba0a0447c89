"""DNA as arrays of codes: A, C, G and T are 0 to 3, and anything else is N."""

from collections.abc import Iterable, Sequence

import numpy as np

from chromaloop.yy1.sequences import ANCHOR_BP

LETTERS = "ACGTN"
N = 4
CORE = slice(251, 255)
"""Where the motif's core, CCAT, lies in a window of 506 bp that is centred on it."""

_CODES = bytes(LETTERS.index(letter) if letter in LETTERS else N for letter in (chr(k).upper()[0] for k in range(256)))
_COMPLEMENT = np.array([3, 2, 1, 0, N], np.uint8)


def encode(letters: str | bytes) -> np.ndarray:
    """Convert letters of either case to uint8 codes."""
    return np.frombuffer((letters.encode() if isinstance(letters, str) else letters).translate(_CODES), np.uint8)


def encode_each(sequences: Iterable[str]) -> list[np.ndarray]:
    return [encode(sequence) for sequence in sequences]


def decode(bases: np.ndarray) -> str:
    return np.frombuffer(LETTERS.encode(), np.uint8)[bases].tobytes().decode()


def reverse_complement(bases: np.ndarray) -> np.ndarray:
    """Reverse and complement the codes along the last axis."""
    return _COMPLEMENT.take(bases[..., ::-1])


def middles(sequences: Sequence[np.ndarray]) -> np.ndarray:
    """The middle 506 bp of each sequence, with shape (n, 506)."""
    return np.stack([bases[(len(bases) - ANCHOR_BP) // 2 :][:ANCHOR_BP] for bases in sequences])
