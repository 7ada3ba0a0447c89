"""`compare_maps`: from the maps of two conditions to the loops that changed."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from chromaloop.analysis.counting import Counts, gather
from chromaloop.analysis.differential import Comparison, differential_loops
from chromaloop.analysis.fdr import FDR, check_fdr
from chromaloop.calling.call import DEFAULT_MODEL, call_loops
from chromaloop.calling.plan import chosen_regions
from chromaloop.contacts.depth import depth_needed, usable_resolutions
from chromaloop.contacts.thinning import ThinnedMap
from chromaloop.errors import ChromaloopError
from chromaloop.genome import Length, format_length, parse_length
from chromaloop.io.loops import LoopSource
from chromaloop.io.maps import ContactMap, MapSource
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output, check_output_folder, report_folder
from chromaloop.io.tables import write_table
from chromaloop.models.file import Model
from chromaloop.parallel import Progress, no_progress, part_of, thread_count
from chromaloop.workflows.measure import BALANCE_FOR_COMPARING, counts_in, explain_missing, stretches
from chromaloop.workflows.samples import (
    Maps,
    check_raw,
    check_same_bins,
    loops_on,
    named_maps,
    one_resolution,
    open_alike,
    require_depth,
    resolution_of_loops,
    source_of_map,
)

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
    """Test each loop for a change from the replicates `a` to the replicates `b`.

    The result's `table` has a row for every loop, and is written as TSV to `output`. `report` is a folder, or True
    for one named after `output`. Without `loops`, the deeper side is thinned to the other's depth, and they are called
    on the sum of all maps.
    """
    longest, threads = parse_length(max_distance), thread_count(threads)
    check_fdr(fdr)
    if loops is not None and (model, min_score, parse_length(min_distance)) != (DEFAULT_MODEL, None, 30_000):
        raise ChromaloopError("--model, --min-score and --min-distance choose loops; leave out either them or --loops")
    if isinstance(report, bool):
        if report and output is None:
            raise ChromaloopError("there is no output to name the report after; give its folder, as report='folder'")
        report = report_folder(Path(output)) if report and output else None
    sources = named_maps(a), named_maps(b)
    sides = _open_sides(sources)
    maps = [each for side in sides for each in side.values()]
    inputs = files_among(loops, model, *(source_of_map(each) for side in sources for each in side.values()))
    if output is not None:
        check_output(output, inputs)
    if report is not None:
        check_output_folder(report)
    if resolution is None:
        check_same_bins(maps)
    wanted = [region.chrom for region in chosen_regions(maps[0], chromosomes, None)]
    table = None if loops is None else loops_on(loops, maps[0], drop_out_of_bounds)
    asked = resolution or (None if table is None else resolution_of_loops(table, maps))
    size = one_resolution(maps, asked or usable_resolutions(maps)[0])
    for each in maps:
        check_raw(each, size)
    depths = [sum(require_depth(each, size, wanted) for each in side.values()) for side in sides]
    if not asked:
        size = _suited_resolution(maps, 2 * min(depths) / size**2)
    log.info("comparing at %s", format_length(size))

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
            for stretch in stretches(each, chosen, size, longest, BALANCE_FOR_COMPARING, threads, step):
                counts.fill(stretch.which, counts_in(stretch))
            yield name, counts

    first = gather("a", counted(sides[0], table, 0), size)
    second = gather("b", counted(sides[1], table, len(sides[0])), size)
    progress("testing", 0.9)
    result = differential_loops(table, first, second, size, fdr)
    explain_missing(table, (result.table.change == "untested").to_numpy(), longest, "were not tested")
    if not result.replicated:
        log.warning(NO_REPLICATES)
    if report is not None:
        from chromaloop.report.comparison import write_comparison

        write_comparison(report, result, called=loops is None, inputs=inputs)
    if output is not None:
        write_table(result.table, output)
    return result


def _open_sides(sources: tuple[dict[str, MapSource], dict[str, MapSource]]) -> Sides:
    for side, maps in zip("ab", sources, strict=True):
        if not maps:
            raise ChromaloopError(f"give at least one map for --{side}")
        files = [each if isinstance(each, ContactMap) else Path(each).resolve() for each in maps.values()]
        if len(set(files)) < len(files):
            raise ChromaloopError(f"--{side} has the same map twice, which would pass for perfect replicates; drop one")
    opened = iter(open_alike([*sources[0].values(), *sources[1].values()]))
    clash = sources[0].keys() & sources[1].keys()
    first, second = (
        {f"{side}/{name}" if clash else name: next(opened) for name in maps}
        for side, maps in zip("ab", sources, strict=True)
    )
    return first, second


def _suited_resolution(maps: list[ContactMap], density: float) -> int:
    """The finest usual bin size that is deep enough, with `density` contacts per square bp at 100 kb."""
    options = usable_resolutions(maps)
    return next((size for size in options if density * size**2 >= depth_needed(size)), options[-1])


def _evened(sides: Sides, depths: list[float], seed: int) -> Sides:
    """The maps of the deeper side thinned, so that both sides weigh the same."""
    deeper, share = int(depths[1] > depths[0]), min(depths) / max(depths)
    if share < WORTH_MENTIONING:
        log.info(
            "kept %.0f%% of the contacts of %s, for equal depth; with --loops all are used", 100 * share, "ab"[deeper]
        )
    thinned: dict[str, ContactMap] = {
        name: ThinnedMap(each, share, (seed, number)) for number, (name, each) in enumerate(sides[deeper].items())
    }
    return (sides[0], thinned) if deeper else (thinned, sides[1])
