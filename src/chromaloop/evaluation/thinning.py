"""Drawing a random part of a map's contacts, as if it had been sequenced less deeply."""

import numpy as np

from chromaloop.errors import ChromaloopError

LEAST_WHOLE = 0.9


def thin(counts: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """A copy of `counts` in which each contact is kept with a chance of `fraction`."""
    kept, filled = np.zeros(counts.shape, counts.dtype), np.flatnonzero(counts > 0.5)
    np.put(kept, filled, rng.binomial(np.rint(counts.take(filled)).astype(np.int64), fraction))
    return kept


def check_single_contacts(counts: np.ndarray, raw: bool, source: str, option: str) -> None:
    """Refuse values that are not independent contacts, since a random part of them would share the whole's noise."""
    if not raw and (values := counts[counts > 0]).size and (values % 1 == 0).mean() < LEAST_WHOLE:
        raise ChromaloopError(
            f"the values of {source} are normalised or too noisy to be single contacts, of which `{option}` draws a "
            "random part; give raw counts, without duplicates"
        )
