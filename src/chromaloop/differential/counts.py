"""The contacts in and around given loops: all that a comparison needs to know of a map."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chromaloop.contacts.band import IGNORED_DIAGONALS, Band
from chromaloop.contacts.enrichment import WINDOWS_AT_ONCE, background_ring, local_background, peak_radius
from chromaloop.contacts.load import make_band

# Stored weights were made in different ways for different files, which would pass for a change.
BALANCE_FOR_COMPARING = "fresh"
FOOTPRINT_BP = 10_000
FLANK = 7
SIZE = 2 * FLANK + 1


class Counts(NamedTuple):
    """One map under n loops. The last axis, of 2, holds contacts and expected contacts.

    backgrounds: (n, 2, 2): sums over the ring's quadrant between the anchors, then over the other three.
    windows: (n, 15, 15, 2) float32, centred on the loop.
    contacts: (n,) each loop's share of all contacts in the bands that were read; their sum measures the depth.
    dispersion: (n,) the variance over the mean of the counts around each loop.
    """

    backgrounds: np.ndarray
    windows: np.ndarray
    contacts: np.ndarray
    dispersion: np.ndarray

    @classmethod
    def unobserved(cls, loops: int) -> "Counts":
        return cls(
            np.zeros((loops, 2, 2)), np.zeros((loops, SIZE, SIZE, 2), np.float32), np.zeros(loops), np.ones(loops)
        )

    def fill(self, which: np.ndarray, part: Iterable[np.ndarray]) -> None:
        for whole, values in zip(self, part, strict=True):
            whole[which] = values


class Side(NamedTuple):
    """The maps of one condition. `windows` is their sum, and the other arrays have a first axis for the maps.

    `peaks` are the middles of the windows: the pixels that may belong to the loop.
    """

    name: str
    samples: list[str]
    peaks: np.ndarray
    backgrounds: np.ndarray
    windows: np.ndarray
    contacts: np.ndarray
    dispersion: np.ndarray


def count_loops(band: Band, rows: np.ndarray, columns: np.ndarray) -> Counts:
    """For the loops at these bins, of which there must be at least one."""
    band = _balanced_without(band, rows, columns)
    ring, result = _ring_parts(band.resolution), Counts.unobserved(len(rows))
    reach = ring.shape[1] // 2
    for start in range(0, len(rows), WINDOWS_AT_ONCE):
        part = slice(start, start + WINDOWS_AT_ONCE)
        i, j = rows[part], columns[part]
        around = np.stack(band.windows(i - reach, j - reach, ring.shape[1]), axis=3)
        result.backgrounds[part] = np.einsum("nijk,sij->nsk", around, ring)
        result.windows[part] = np.stack(band.windows(i - FLANK, j - FLANK, SIZE), axis=3)
    result.contacts[:] = band.counts[:, IGNORED_DIAGONALS:].sum(dtype=np.float64) / len(rows)
    result.dispersion[:] = band.dispersion
    return result


def gather(name: str, samples: Iterable[tuple[str, Counts]], resolution: int) -> Side:
    """Takes the samples one at a time, so that only one's windows are held beside the sum."""
    radius = int(np.clip(FOOTPRINT_BP // resolution, 1, FLANK))
    middle = slice(FLANK - radius, FLANK + radius + 1)
    names, peaks, backgrounds, contacts, noise, windows = [], [], [], [], [], np.zeros((), np.float32)
    for sample, counts in samples:
        names.append(sample)
        peaks.append(counts.windows[:, middle, middle].copy())
        backgrounds.append(counts.backgrounds)
        contacts.append(counts.contacts.sum())
        noise.append(counts.dispersion)
        windows = windows + counts.windows
    return Side(name, names, np.array(peaks), np.array(backgrounds), windows, np.array(contacts), np.array(noise))


def _balanced_without(band: Band, rows: np.ndarray, columns: np.ndarray) -> Band:
    """The band with the biases and decay that it would have if these loops were level with their rings.

    A loop adds to its anchors' coverage. Left in, part of any change would be taken for bias and divided out.
    """
    radius = peak_radius(band.resolution)
    down, across = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    expected = band.windows(rows - radius, columns - radius, len(down))[1]
    centre = expected[:, radius, radius]
    level = np.divide(local_background(band, rows, columns)[1], centre, out=np.ones(len(rows)), where=centre > 0)
    i, j, seen = rows[:, None, None] + down, columns[:, None, None] + across, expected > 0
    levelled = band.counts.copy()
    levelled[i[seen] - band.first, (j - i)[seen]] = (expected * level[:, None, None])[seen]
    plain = make_band(band.chrom, band.resolution, band.first, levelled)
    return replace(band, bias=plain.bias, decay=plain.decay)


def _ring_parts(resolution: int) -> np.ndarray:
    """(2, size, size) of 0 and 1: the background between the anchors, and the rest of it."""
    ring = background_ring(resolution)
    down, across = np.indices(ring.shape) - len(ring) // 2
    between = (down > 0) & (across < 0)
    return np.array([ring & between, ring & ~between], np.float64)
