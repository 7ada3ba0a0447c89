"""From map files to a band."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from chromaloop.contacts.balance import Sums, find_bias
from chromaloop.contacts.band import Band, Spikes, ahead
from chromaloop.contacts.checks import are_counts, check_not_viewpoints
from chromaloop.contacts.pulldown import PEAK_LEVEL, fit_pull_down, height_levels
from chromaloop.contacts.recover import recover_counts
from chromaloop.contacts.spikes import find_outliers
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Region, format_length
from chromaloop.maps import ContactMap
from chromaloop.parallel import in_order

ROWS_PER_READ = 512
MAX_WIDTH = 12_000
MAX_BINS = 20_000_000
MAX_CELLS = 1_000_000_000
CELLS_PER_RECOVERY = 100_000_000
TRUSTED_WEIGHTS = ("weight", "kr", "scale", "ice", "gw_kr", "gw_scale", "vc")


class Contacts(NamedTuple):
    """A band's counts before balancing. `first`, `counts` and `raw` are as in `Band`."""

    first: int
    counts: np.ndarray
    raw: bool


def load_band(
    maps: ContactMap | Sequence[ContactMap],
    region: Region,
    resolution: int,
    max_distance: int,
    balance: str = "fresh",
    threads: int = 1,
    reach: np.ndarray | None = None,
    pull_down: bool = False,
) -> Band:
    """The contacts within `region` that span at most `max_distance` bp. Several maps are summed.

    `balance` is `fresh`, `auto`, `none` or a stored vector's name. `reach` is as in `Band`, for the region's bins.
    """
    maps = [maps] if isinstance(maps, ContactMap) else maps
    width = max_distance // resolution + 1
    contacts = pooled(read_contacts(each, region, resolution, width, threads) for each in maps)
    if reach is not None:
        reach = reach[contacts.first - region.start // resolution :][: len(contacts.counts)]
    return band_of(contacts, maps, region.chrom, resolution, balance, threads, reach, pull_down)


def read_contacts(contact_map: ContactMap, region: Region, resolution: int, width: int, threads: int = 1) -> Contacts:
    """One map's contacts in `region`, out to `width` bins from the diagonal, without the empty bins at either end."""
    first, last = region.start // resolution, -(-region.end // resolution)
    width = max(min(width, last - first), 1)
    check_band_size(last, width, resolution)
    if (last - first) * width > MAX_CELLS:
        raise ChromaloopError(
            f"{region} is too long to hold at {format_length(resolution)}; use a coarser `resolution`"
        )
    counts, raw = read_counts(contact_map, region.chrom, resolution, range(first, last), width, threads)
    covered = _covered_rows(counts)
    check_not_viewpoints(counts[covered], f"{contact_map.path} on {region.chrom}")
    return Contacts(first + covered.start, counts[covered], raw)


def pooled(parts: Iterable[Contacts]) -> Contacts:
    """The sum of several maps' contacts. This is the one meaning of pooling: the sum is balanced like any map."""

    def added(one: Contacts, other: Contacts) -> Contacts:
        if not (one.counts.any() and other.counts.any()):
            return one if one.counts.any() else other
        first, last = min(one.first, other.first), max(each.first + len(each.counts) for each in (one, other))
        counts = np.zeros((last - first, one.counts.shape[1]), np.float32)
        for each in (one, other):
            counts[each.first - first :][: len(each.counts)] += each.counts
        return Contacts(first, counts, one.raw and other.raw)

    return reduce(added, parts)


def band_of(
    contacts: Contacts,
    maps: Sequence[ContactMap],
    chrom: str,
    resolution: int,
    balance: str,
    threads: int = 1,
    reach: np.ndarray | None = None,
    pull_down: bool = False,
) -> Band:
    """Balance the contacts that were read from `maps`. The band takes their array over."""
    first, counts, raw = contacts
    if (within_scaffolds := maps[0].reach(chrom, resolution)) is not None:
        reach = within_scaffolds[first : first + len(counts)]
    names = weight_choices(maps, resolution, balance)
    stored = ((name, maps[0].weights(chrom, resolution, name)[first : first + len(counts)]) for name in names)
    return make_band(chrom, resolution, first, counts, balance, stored, reach, threads, raw, pull_down)


def _covered_rows(counts: np.ndarray) -> slice:
    """From the first to the last bin with a contact, so that a map of one locus costs what the locus does."""
    if counts[0].any() and counts[-1].any():
        return slice(0, len(counts))
    rows = np.flatnonzero(counts.max(1))
    if not len(rows):
        return slice(0, 1)
    tail = rows[-counts.shape[1] :]
    ends = tail + counts.shape[1] - np.argmax(counts[tail, ::-1] > 0, axis=1)
    return slice(int(rows[0]), int(ends.max()))


def make_band(
    chrom: str,
    resolution: int,
    first: int,
    counts: np.ndarray,
    balance: str = "fresh",
    stored: Iterator[tuple[str, np.ndarray]] | None = None,
    reach: np.ndarray | None = None,
    threads: int = 1,
    raw: bool = True,
    pull_down: bool = False,
) -> Band:
    """Balance `counts`, (bins, width) float32, and fit their decay. The band takes the array over.

    Outliers take no part in the biases or the decay. Those without shoulders stay lowered, and become the `spikes`.
    """
    if reach is not None:
        counts *= np.arange(counts.shape[1]) < reach[:, None]
    outliers = find_outliers(counts, resolution)
    cells = outliers.rows, outliers.offsets
    as_read = counts[cells]
    counts[cells] = np.rint(outliers.predicted)
    sums = Sums(counts, reach, threads)
    bias, weights = find_bias(sums, stored or (), balance.lower())
    bad = np.flatnonzero(bias == 0)
    if len(bad) > len(bias) / 8:
        counts *= ahead(bias > 0, counts.shape[1])
    else:
        offsets = np.arange(counts.shape[1])
        rows = bad[:, None] - offsets
        counts[rows[rows >= 0], np.broadcast_to(offsets, rows.shape)[rows >= 0]] = 0
    counts[bad] = 0
    levels = height_levels(bias, resolution) if pull_down else None
    # The product of two high peaks is so far off that one such pixel would dent the decay at its distance.
    decay = sums.decay(bias if levels is None else bias * (levels < PEAK_LEVEL))
    observed = bias[outliers.rows] * bias[outliers.rows + outliers.offsets] > 0
    counts[cells] = outliers.kept * observed
    rows, lowered = first + outliers.rows, observed & (outliers.kept < as_read)
    spikes = Spikes(rows[lowered], (rows + outliers.offsets)[lowered], (as_read - outliers.kept)[lowered])
    factors = fit_pull_down(counts, bias, decay, levels, reach) if levels is not None and decay.any() else None
    return Band(chrom, resolution, first, counts, bias, decay, reach, weights, raw, spikes, factors)


def read_counts(
    contact_map: ContactMap, chrom: str, resolution: int, rows: range, width: int, threads: int = 1
) -> tuple[np.ndarray, bool]:
    """(len(rows), width) float32 counts among the bins in `rows`, and whether the file held the counts themselves."""
    stored = stored_resolution(contact_map, resolution)
    factor = resolution // stored
    counts, raw = _read_values(contact_map, chrom, stored, factor, rows, width, threads)
    covered = _covered_rows(counts)
    if are_counts(counts[covered], raw, f"{contact_map.path} on {chrom}"):
        return counts, True
    if factor == 1:
        recover_counts(counts[covered])
        return counts, False
    # A sum of balanced pixels mixes several weights, so the counts must come back before the bins are merged.
    step = max(CELLS_PER_RECOVERY // (width * factor**2), 1)
    for start in range(covered.start, covered.stop, step):
        stop = min(start + step, covered.stop)
        end = min(stop + width, covered.stop)
        fine_rows = range((rows.start + start) * factor, (rows.start + end) * factor)
        fine, _ = _read_values(contact_map, chrom, stored, 1, fine_rows, width * factor, threads)
        recover_counts(fine)
        counts[start:stop] = _merge_bins(fine[: (stop - start) * factor], factor)
    return counts, False


def _merge_bins(fine: np.ndarray, factor: int) -> np.ndarray:
    """(factor × bins, factor × width) to (bins, width)."""
    bins, width = len(fine) // factor, fine.shape[1] // factor
    shifted = np.zeros((bins, fine.shape[1]), np.float32)
    for place in range(factor):
        shifted[:, place:] += fine[place::factor, : fine.shape[1] - place]
    return shifted.reshape(bins, width, factor).sum(2)


def _read_values(
    contact_map: ContactMap, chrom: str, stored: int, factor: int, rows: range, width: int, threads: int
) -> tuple[np.ndarray, bool]:
    """As `read_counts`, for bins of `factor` times the stored size, with the values as the file has them."""
    counts = np.zeros((len(rows), width), np.float32)

    def fill(start: int) -> bool:
        stop = min(start + max(ROWS_PER_READ // factor, 1), rows.stop)
        i, j, values = contact_map.pixels(chrom, stored, start * factor, stop * factor, width * factor)
        if not len(values):
            return True
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            values = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
        if values.min() < 0:
            raise ChromaloopError(f"{contact_map.path} has negative values, as a ratio map does; give the raw counts")
        if factor > 1:
            i, j = i // factor, j // factor
        if factor > 1 or stop + width > rows.stop:
            keep = (j < rows.stop) & (j - i < width)
            i, j, values = i[keep], j[keep], values[keep]
        cells = counts[start - rows.start : stop - rows.start].ravel()
        index = (i - start) * (width - 1) + (j - start)
        # Values are added, because merged bins share a cell and some files store one pixel in several parts.
        np.add.at(cells, index, values.astype(np.float32, copy=False))
        return values.dtype.kind != "f" or bool((values == np.rint(values)).all())

    occupied = contact_map.occupied(chrom, stored)
    starts = range(
        max(rows.start, occupied.start // factor),
        min(rows.stop, -(-occupied.stop // factor)),
        max(ROWS_PER_READ // factor, 1),
    )
    return counts, all(list(in_order(fill, starts, threads)))


def stored_resolution(contact_map: ContactMap, resolution: int) -> int:
    """The coarsest stored resolution that `resolution` is a multiple of."""
    divisors = [stored for stored in contact_map.resolutions if resolution > 0 and resolution % stored == 0]
    if not divisors:
        held = listing(map(format_length, contact_map.resolutions))
        raise ChromaloopError(
            f"{contact_map.path} cannot be read at {format_length(resolution)}; it has {held}: "
            "choose one of these or a multiple"
        )
    return divisors[-1]


def weight_choices(maps: Sequence[ContactMap], resolution: int, balance: str) -> list[str]:
    """The stored vectors that `balance` allows, best first. None fits a sum of maps or a coarsened one."""
    if not isinstance(balance, str):
        raise ChromaloopError(f"balance takes a name, not {balance!r}; give 'auto', 'fresh', 'none' or a column's")
    if balance.lower() in ("fresh", "none"):
        return []
    applies = len(maps) == 1 and resolution in maps[0].resolutions
    held = maps[0].weight_names(resolution) if applies else []
    by_lower_case = {name.lower(): name for name in held}
    if balance.lower() == "auto":
        return [by_lower_case[name] for name in TRUSTED_WEIGHTS if name in by_lower_case]
    if balance.lower() not in by_lower_case:
        raise ChromaloopError(
            f"there are no weights {balance!r} for this map at {format_length(resolution)}; "
            f"choose from {listing(['auto', 'fresh', 'none', *held], 20)}"
        )
    return [balance if balance in held else by_lower_case[balance.lower()]]


def check_band_size(bins: int, width: int, resolution: int) -> None:
    if width > MAX_WIDTH:
        raise ChromaloopError(
            f"{format_length(width * resolution)} is {width:,} bins of {format_length(resolution)}, and the limit is "
            f"{MAX_WIDTH:,}; lower `max_distance` or use a coarser `resolution`"
        )
    if bins > MAX_BINS:
        raise ChromaloopError(
            f"a chromosome has {bins:,} bins of {format_length(resolution)}, and the limit is {MAX_BINS:,}; "
            "use a coarser `resolution`"
        )
