"""`compare_maps`: from the maps of two conditions to the loops that changed."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from chromaloop.calling.call import DEFAULT_MODEL, call_loops
from chromaloop.calling.measure import explain_missing, loops_on
from chromaloop.contacts.depth import require_depth
from chromaloop.contacts.resolution import choose_resolution
from chromaloop.contacts.scan import scan_loops
from chromaloop.differential.changes import Comparison, differential_loops
from chromaloop.differential.counts import BALANCE_FOR_COMPARING, Counts, count_loops, gather
from chromaloop.differential.thinning import ThinnedMap, check_raw
from chromaloop.errors import ChromaloopError
from chromaloop.fdr import FDR, check_fdr
from chromaloop.genome import Length, parse_length, parse_regions
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output, check_output_folder, report_folder
from chromaloop.io.tables import write_table
from chromaloop.loops.matching import bin_size
from chromaloop.loops.table import LoopSource
from chromaloop.maps import ContactMap, Maps, as_maps, named_maps
from chromaloop.models.file import Model
from chromaloop.parallel import Progress, no_progress, part_of, thread_count

log = logging.getLogger(__name__)

Sides = tuple[dict[str, ContactMap], dict[str, ContactMap]]

WORTH_MENTIONING = 0.95
NO_REPLICATES = "without replicates the test covers counting noise only, not the variation between samples"


def compare_maps(
    a: Maps,
    b: Maps,
    output: StrPath | None = None,
    *,
    loops: LoopSource | None = None,
    report: StrPath | bool | None = None,
    fdr: float = FDR,
    resolution: Length | None = None,
    chromosomes: str | list[str] | None = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    min_distance: Length = "30kb",
    max_distance: Length = "3Mb",
    drop_out_of_bounds: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Comparison:
    """Test each loop for a change in enrichment between two conditions.

    Parameters
    ----------
    a, b : map, or list or dict of maps
        The replicates of each condition. Changes are from `a` to `b`.
    output : path, optional
        A TSV file for the table.
    loops : path or DataFrame, optional
        The loops to test. Without them, the deeper side is thinned to the other's depth, and loops are called on the
        sum of all maps.
    report : path or bool, optional
        A folder for the report, or True for one named after `output`.
    fdr, resolution, chromosomes, model, min_score, min_distance, max_distance
        As the options of `chromaloop compare`.
    drop_out_of_bounds, seed, threads, device, progress
        Likewise.

    Returns
    -------
    Comparison
        Its `table` has a row for every loop, with `log2_fold_change`, `qvalue` and `change`.

    Examples
    --------
    >>> changes = chromaloop.compare_maps("simulated.cool", "mutant.cool", loops="planted.bedpe").table
    >>> lost = changes[changes.change == "lost"]
    """
    longest, threads = parse_length(max_distance), thread_count(threads)
    check_fdr(fdr)
    if loops is not None and (model, min_score, parse_length(min_distance)) != (DEFAULT_MODEL, None, 30_000):
        raise ChromaloopError("`model`, `min_score` and `min_distance` choose loops; leave out either them or `loops`")
    if isinstance(report, bool):
        if report and output is None:
            raise ChromaloopError('there is no output to name the report after; give its folder, as `report="folder"`')
        report = report_folder(Path(output)) if report and output else None
    sides = _open_sides(a, b)
    maps = [each for side in sides for each in side.values()]
    inputs = files_among(loops, model, *(each.path for each in maps))
    if output is not None:
        check_output(output, inputs)
    if report is not None:
        check_output_folder(report)
    wanted = [region.chrom for region in parse_regions(maps[0].chromsizes, chromosomes=chromosomes)]
    table = None if loops is None else loops_on(loops, maps[0], drop_out_of_bounds)
    called_at = None if table is None else bin_size(table)
    size = choose_resolution([list(side.values()) for side in sides], resolution, called_at=called_at)
    for each in maps:
        check_raw(each, size)
    depths = [sum(require_depth(each, size, wanted) for each in side.values()) for side in sides]

    calling = 0.4 * (table is None)
    if table is None:
        # The test sees the very contacts that chose the loops. Any others would pull their side towards weaker loops.
        sides = _evened(sides, depths, seed)
        table = call_loops(
            [each for side in sides for each in side.values()],
            resolution=size,
            chromosomes=chromosomes,
            model=model,
            min_score=min_score,
            min_distance=min_distance,
            max_distance=longest,
            threads=threads,
            device=device,
            progress=part_of(progress, "calling", 0, calling),
        )
    elif chromosomes is not None:
        table = table[table.chrom1.isin(wanted)].reset_index(drop=True)
    each_map = (0.9 - calling) / len(maps)

    def counted(side: Mapping[str, ContactMap], chosen: pd.DataFrame, before: int) -> Iterator[tuple[str, Counts]]:
        for number, (name, each) in enumerate(side.items(), before):
            counts = Counts.unobserved(len(chosen))
            step = part_of(progress, name, calling + number * each_map, each_map)
            for stretch in scan_loops([each], chosen, size, longest, BALANCE_FOR_COMPARING, threads, step):
                counts.fill(stretch.which, count_loops(stretch.band, stretch.rows, stretch.columns))
            yield name, counts

    first = gather("a", counted(sides[0], table, 0), size)
    second = gather("b", counted(sides[1], table, len(sides[0])), size)
    progress("testing", 0.9)
    result = differential_loops(table, first, second, size, fdr)
    explain_missing(table, (result.table.change == "untested").to_numpy(), longest, "were not tested")
    if not result.replicated:
        log.warning(NO_REPLICATES)
    if report is not None:
        from chromaloop.differential.report import write_comparison

        write_comparison(report, result, called=loops is None, inputs=inputs)
    if output is not None:
        write_table(result.table, output)
    return result


def _open_sides(a: Maps, b: Maps) -> Sides:
    named = named_maps(a), named_maps(b)
    if not all(named):
        raise ChromaloopError("give at least one map for each of `a` and `b`")
    opened = iter(as_maps([*named[0].values(), *named[1].values()]))
    clash = named[0].keys() & named[1].keys()
    first, second = (
        {f"{side}/{name}" if clash else name: next(opened) for name in maps}
        for side, maps in zip("ab", named, strict=True)
    )
    return first, second


def _evened(sides: Sides, depths: list[float], seed: int) -> Sides:
    """The maps of the deeper side thinned, so that both sides weigh the same."""
    deeper, share = int(depths[1] > depths[0]), min(depths) / max(depths)
    if share < WORTH_MENTIONING:
        log.info(
            "kept %.0f%% of the contacts of %s, for equal depth; with `loops` all are used", 100 * share, "ab"[deeper]
        )
    thinned: dict[str, ContactMap] = {
        name: ThinnedMap(each, share, (seed, number)) for number, (name, each) in enumerate(sides[deeper].items())
    }
    return (sides[0], thinned) if deeper else (thinned, sides[1])
