"""How many of a map's contacts lie at the distances at which loops are sought."""

import numpy as np

from chromaloop.maps import ContactMap
from chromaloop.maps.totals import Totals, sample_evenly

ROWS_PER_STRETCH = 128
MOST_STRETCHES = 128


def contacts_between(contact_map: ContactMap, stored: int, shortest: int, longest: int) -> Totals:
    """The contacts that span from `shortest` to `longest` bp, at a `stored` resolution. A long map is sampled."""
    stretches = [
        (chrom, first, min(first + ROWS_PER_STRETCH, rows.stop))
        for chrom in contact_map.chromsizes
        for rows in [contact_map.occupied(chrom, stored)]
        for first in rows[::ROWS_PER_STRETCH]
    ]
    parts = []
    for index, weight in sample_evenly(np.array([last - first for _, first, last in stretches]), MOST_STRETCHES):
        chrom, first, last = stretches[index]
        rows, columns, values = contact_map.pixels(chrom, stored, first, last, longest // stored + 1)
        parts.append(Totals.of(values[columns - rows >= shortest / stored], True, weight))
    return Totals.added(parts)._replace(exact=len(stretches) <= MOST_STRETCHES)
