"""Pile up groups of loops in several samples, against the expected counts or against shifted controls."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from chromaloop.contacts.band import IGNORED_DIAGONALS
from chromaloop.contacts.pileup import Piler, flank_bins, ratio
from chromaloop.contacts.resolution import choose_resolution, distance_range
from chromaloop.contacts.scan import MARGIN_BINS, scan_loops
from chromaloop.errors import ChromaloopError, listing
from chromaloop.figures.grid import TABLES, UNITS, PileUpGrid
from chromaloop.figures.groups import group_loops, site_pairs
from chromaloop.figures.samples import SampleSources, all_maps, as_samples, common_balance
from chromaloop.figures.saving import check_colour_maps, check_figure, check_limits, inches
from chromaloop.genome import Length, Lengths, format_length, parse_length
from chromaloop.io.named import check_list_count, files_among
from chromaloop.io.output import StrPath
from chromaloop.io.tables import source_of
from chromaloop.io.tracks import TrackSource, read_bed
from chromaloop.loops.matching import bin_size, midpoints, spans
from chromaloop.loops.selection import Labels, loops_to_analyse
from chromaloop.loops.table import LoopSource, NotLoopsError, read_loops
from chromaloop.maps import ContactMap
from chromaloop.parallel import Progress, no_progress, part_of, thread_count

log = logging.getLogger(__name__)

CONTROLS_PER_LOOP = 10
SHIFT_RANGE = 100
"""A control is its loop moved along the diagonal by the width of one window, and by up to this many more bins."""
JACKKNIFE_BLOCKS = 30
FEWEST_FOR_AN_INTERVAL = 3


def pile_up_groups(
    loops: LoopSource,
    maps: SampleSources,
    output: StrPath | None = None,
    *,
    partners: TrackSource | None = None,
    only: Labels | None = None,
    by: str | None = None,
    edges: Lengths | None = None,
    motifs: TrackSource | None = None,
    padding: Length = 0,
    control: str = "expected",
    flank: Length = 10,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    cmap: str | None = None,
    width: float | None = None,
    resolution: Length | None = None,
    assay: str = "auto",
    balance: str = "auto",
    drop_out_of_bounds: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> PileUpGrid:
    """Average each of several maps around each group of loops, and measure the enrichment.

    Parameters
    ----------
    loops : path or DataFrame
        Loops, or sites as BED, of which all pairs from `min_distance` to `max_distance` are taken.
    maps
        A map, a list of them, or a dict of names to a map or to a list of replicates, which are pooled.
    output : path, optional
        A PDF, SVG or PNG file to write, with the numbers beside it. Without one, nothing is drawn.
    partners : path or DataFrame, optional
        A second set of sites. Each pair then joins one of the sites in `loops` to one of these.
    by : str, optional
        "distance", "orientation", "none", or a column of the loops. Default: "distance" for sites, and else "none".
    only, edges, motifs, padding, control, flank, min_distance, max_distance, vmin, vmax, cmap, width
        As the options of `chromaloop pileup`.
    resolution, assay, balance, drop_out_of_bounds, seed, threads
        Likewise.
    progress : callable, optional
        Called with a description and the share that is done.

    Returns
    -------
    PileUpGrid
        With the `table` of enrichments, the `matrices`, and `plot()`.

    Examples
    --------
    >>> grid = chromaloop.pile_up_groups("loops.bedpe", {"WT": "simulated.cool"}, by="distance", edges="0,300kb,3Mb")
    >>> grid.table.group.tolist()
    ['< 300 kb', '300 kb–3 Mb']
    """
    if control not in UNITS:
        raise ChromaloopError(f"there is no `control` {control!r}; choose from {listing(UNITS)}")
    samples = as_samples(maps)
    check_list_count(samples, "samples")
    check_limits(vmin=vmin, vmax=vmax)
    inches(width)
    inputs = files_among(loops, partners, motifs, *(each.path for each in all_maps(samples)))
    if output is not None:
        check_figure(output, TABLES, inputs)
        check_colour_maps(cmap)
    table, sites, size = _read_loops_or_sites(
        loops, partners, only, list(samples.values()), resolution, (min_distance, max_distance), drop_out_of_bounds
    )
    if sites:
        # Far pairs outnumber near ones and seldom form loops, so in one pile-up they would drown those that do.
        by = by or "distance"
        if motifs is None and any((each.strand != ".").any() for each in sites):
            motifs = pd.concat(sites, ignore_index=True)
    groups = group_loops(table, by, edges, motifs, padding)
    table, groups = table[groups.codes >= 0], groups[groups.codes >= 0]
    if table.empty:
        raise ChromaloopError("no loop lies within the `edges`; choose others, or leave them out")

    bins, balance = flank_bins(flank, size), common_balance(samples, size, balance)
    shifts = _shifts(len(table), bins, seed) if control == "shifted" else None
    # The far corner of a window lies two flanks beyond its loop. `scan_loops` already reads MARGIN_BINS of that.
    reach = int(spans(table).max()) + (max(2 * bins - MARGIN_BINS, 0) + IGNORED_DIAGONALS) * size
    # Fresh weights depend on how far the band reaches. Reading as far as `call` does makes them the same for any list.
    reach = max(reach, distance_range(size, min_distance, max_distance)[1])
    order = np.lexsort([midpoints(table)[0], pd.factorize(table.chrom1, sort=True)[0]])
    rows, matrices = [], {}
    for number, (name, replicates) in enumerate(samples.items()):
        share = part_of(progress, name, number / len(samples), 1 / len(samples))
        piler = Piler(groups.codes, len(groups.categories), bins, shifts)
        for found in scan_loops(replicates, table, size, reach, balance, thread_count(threads), share, assay):
            piler.add(found)
        means, centres = _against_control(piler, control)
        for code, group in enumerate(groups.categories):
            own = order[groups.codes[order] == code]
            matrices[name, group] = means[code]
            rows.append((name, group, len(own), piler.piled_up[own].sum(), *_enrichment_with_interval(centres[own])))
    summary = pd.DataFrame(rows, columns=["sample", "group", "loops", "piled_up", "enrichment", "low", "high"])
    if not summary.piled_up.any():
        raise ChromaloopError(f"no map has contacts around the loops of {source_of(table)}; check their assembly")
    grid = PileUpGrid(summary, matrices, size, control, inputs)
    if output is not None:
        grid.plot(output, vmin=vmin, vmax=vmax, cmap=cmap, width=width)
    return grid


def _read_loops_or_sites(
    source: LoopSource,
    partners: TrackSource | None,
    only: Labels | None,
    samples: Sequence[Sequence[ContactMap]],
    resolution: Length | None,
    distances: tuple[Length | None, Length | None],
    drop: bool,
) -> tuple[pd.DataFrame, list[pd.DataFrame], int]:
    """Read the loops to pile up. Also return the sets of sites that they were paired from, if any, and the bin size."""
    bounds = samples[0][0].bounds
    try:
        loops, sites = read_loops(source, bounds, drop_out_of_bounds=drop, ranked=False), []
    except NotLoopsError:
        sites = [read_bed(each, bounds, drop_out_of_bounds=drop) for each in (source, partners) if each is not None]
    if partners is not None and not sites:
        raise ChromaloopError(f"{source_of(loops)} holds loops, and `partners` pairs sites; give two BED files")
    size = choose_resolution(samples, resolution, called_at=None if sites else bin_size(loops), allow_coarse=True)
    shortest, longest = distance_range(size, *distances)
    loops = loops_to_analyse(site_pairs(sites, size, shortest, longest) if sites else loops, only)
    if only is not None and loops.empty:
        raise ChromaloopError(f"no loop of {source_of(loops)} has those labels; choose others for `only`")
    if not sites:
        shortest = parse_length(distances[0] or 0)
        within = (spans(loops) >= shortest) & (spans(loops) <= longest)
        if not within.all():
            limits = format_length(shortest), format_length(longest)
            log.info("left out %s loops that do not span %s to %s", f"{np.sum(~within):,}", *limits)
        loops = loops[within]
    if loops.empty:
        raise ChromaloopError(
            f"{source_of(loops)} gives no pair {format_length(shortest)} to {format_length(longest)} apart; "
            "check the file, `min_distance` and `max_distance`"
        )
    return loops, sites, size


def _shifts(count: int, flank: int, seed: int) -> np.ndarray:
    """(CONTROLS_PER_LOOP, count) shifts along the diagonal, in bins. Every sample uses the same ones."""
    draws = np.random.default_rng(seed).integers(-SHIFT_RANGE, SHIFT_RANGE, (CONTROLS_PER_LOOP, count), np.int16)
    return draws + np.where(draws < 0, -2 * flank, 2 * flank + 1).astype(np.int16)


def _against_control(piler: Piler, control: str) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean window over its control, and (loops, 2, 2) `Stack.centres` of each loop and its control."""
    if control == "shifted":
        loops, controls = piler.contacts, piler.controls
        return ratio(loops.by_group.mean, controls.by_group.mean), np.stack([loops.centres, controls.centres], axis=1)
    # The control of observed over expected is 1 in every pixel, so its sum equals the number of pixels.
    centres = piler.over_expected.centres
    return piler.over_expected.by_group.mean, np.stack([centres, centres[:, [1, 1]]], axis=1)


def _enrichment_with_interval(centres: np.ndarray) -> tuple[float, float, float]:
    """The mean central pixel of the loops over that of their controls, and its 95% interval.

    The loops must be in order of position. Neighbouring loops share anchors and pixels, so the jackknife leaves out a
    block of neighbours at a time.
    """
    centres = centres[centres[:, 0, 1] > 0]
    blocks = np.array([part.sum(0) for part in np.array_split(centres, min(max(len(centres), 1), JACKKNIFE_BLOCKS))])
    total, count = blocks.sum(0), len(blocks)
    sums = np.concatenate([total[None], total - blocks])
    estimate, *without_one = ratio(*ratio(sums[..., 0], sums[..., 1]).T)
    if count < FEWEST_FOR_AN_INTERVAL or not np.min(without_one) > 0:
        return estimate, np.nan, np.nan
    margin = np.exp(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(np.log(without_one))))
    return estimate, estimate / margin, estimate * margin
