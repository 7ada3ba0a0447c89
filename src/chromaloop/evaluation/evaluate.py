"""Judge lists of loops against their map and against independent data, and write the report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from chromaloop import __version__
from chromaloop.calling.call import MapCalls, call_map
from chromaloop.calling.plan import DEFAULT_BALANCE
from chromaloop.contacts.assay import HI_C, PULL_DOWN, is_pull_down
from chromaloop.contacts.load import weight_choices
from chromaloop.contacts.resolution import choose_resolution, distance_range
from chromaloop.errors import ChromaloopError
from chromaloop.evaluation.apa import shortest_span
from chromaloop.evaluation.findings import Findings, Settings
from chromaloop.evaluation.inputs import SELECTED, read_calls, read_inputs, shared_distances
from chromaloop.evaluation.on_map import busiest_region, map_analyses, map_view
from chromaloop.evaluation.support import CONTROL_DRAWS, CONTROL_SHIFTS
from chromaloop.evaluation.tables import summary, table_analyses
from chromaloop.genome import Length, Locus, parse_length, parse_region, parse_regions
from chromaloop.io.named import Named, by_name, files_among
from chromaloop.io.output import StrPath, check_output, check_output_folder
from chromaloop.io.tracks import TrackSource
from chromaloop.loops.matching import bin_size, parse_tolerance, tolerance_for
from chromaloop.loops.table import LoopSource
from chromaloop.maps import MapSource, as_maps
from chromaloop.parallel import Progress, no_progress, part_of, thread_count

_IN_METRICS = ("inputs", "call_sets", "summary", "apa", "support", "motifs", "overlap", "classes", "spans", "held_out")


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`: its `tables` by name, and the report's `page` if one was written.

    `tables["summary"]` has the main figures of each call set, at its best `top` calls and in full. With
    `saturation`, the `verdict` is one sentence on whether the library is deep enough.
    """

    page: Path | None
    top: int
    tables: Mapping[str, pd.DataFrame]
    verdict: str | None = None


def evaluate(
    calls: "Named | MapSource | None" = None,
    contact_map: MapSource | Sequence[MapSource] | None = None,
    output: StrPath | None = None,
    *,
    held_out: bool = False,
    saturation: bool = False,
    references: "Named | None" = None,
    peaks: "Named | None" = None,
    motifs: TrackSource | None = None,
    states: TrackSource | None = None,
    resolution: Length | None = None,
    provenance: Mapping[str, Any] | None = None,
    top: int | None = None,
    tolerance: Length | None = None,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
    min_score: float | None = None,
    padding: Length = 0,
    show_region: "Locus | None" = None,
    chromosomes: str | Sequence[str] | None = None,
    assay: str = "auto",
    balance: str = "auto",
    drop_out_of_bounds: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Judge and compare lists of loops, with every analysis whose input is given.

    Parameters
    ----------
    calls, references, peaks : path, DataFrame or dict of them
        The lists to judge, independent loops, and tracks. The first list gets the report's headlines and gallery.
    contact_map
        A map, or several to sum.
    output : path, optional
        A folder for `report.html`, `metrics.json`, `tables/` and `figures/`. Without it, nothing is drawn.
    held_out : bool
        Also call loops on half of the map's contacts, and count those that the other half confirms. The map alone
        will then do, in place of `calls`; the list that is judged is that of `call_loops`.
    saturation : bool
        Also count the loops and dots in a half and a quarter of the contacts, and forecast them for twice and four
        times as many, in `tables["saturation"]`. Here too the map alone will do.
    provenance : dict, optional
        The settings that the first list was called with, for the report's methods.
    top : int, optional
        Lists are compared at this many best calls. Default: about their median length.
    motifs, states, resolution, tolerance, min_distance, max_distance, min_score, padding
        As the options of `chromaloop evaluate`.
    show_region, chromosomes, assay, balance, drop_out_of_bounds, seed, threads, progress
        Likewise.

    Returns
    -------
    Evaluation
        Its `tables` hold every number.

    Examples
    --------
    >>> result = chromaloop.evaluate("loops.bedpe", "simulated.cool", references="planted.bedpe")
    >>> result.tables["summary"].columns[:5].tolist()
    ['call_set', 'scope', 'calls', 'apa', 'apa_oe']
    >>> chromaloop.evaluate("simulated.cool", held_out=True).tables["held_out"].evidence.tolist()
    ['dot', 'stripe', 'inferred', 'all']
    >>> chromaloop.evaluate("simulated.cool", saturation=True).tables["saturation"].fraction.tolist()
    [0.25, 0.5, 1.0, 2.0, 4.0]
    """
    if contact_map is None:
        if not (held_out or saturation) or calls is None:
            raise ChromaloopError(
                "no map was given; name the calls' map with `contact_map`, or give a map and `held_out=True` or "
                "`saturation=True`"
            )
        calls, contact_map = None, cast(MapSource, calls)
    sources, references, peaks = (
        by_name(cast(Named, calls), "calls"),
        by_name(references, "reference"),
        by_name(peaks, "track"),
    )
    tolerance = None if tolerance is None else parse_tolerance(tolerance)
    padding, threads = parse_length(padding), thread_count(threads)
    if top is not None and top < 1:
        raise ChromaloopError(f"cannot compare the best {top} calls; give `top` as 1 or more")
    if output is not None:
        check_output_folder(output)
    maps = as_maps(contact_map)
    map_name = " + ".join(Path(each.path).name for each in maps)
    files = files_among(
        *(each.path for each in maps), *sources.values(), *references.values(), *peaks.values(), motifs, states
    )
    for file in [] if output is None else [*Path(output).glob("report.html"), *Path(output).glob("metrics.json")]:
        check_output(file, files)
    shown_region = parse_region(show_region, maps[0].chromsizes) if show_region is not None else None
    regions = parse_regions(maps[0].chromsizes, chromosomes=chromosomes)
    sizes = {region.chrom: region.end for region in regions}
    bounds = sizes if maps[0].sizes_known else list(sizes)
    assay = PULL_DOWN if is_pull_down(maps, assay) else HI_C
    depth_tables, conclusion = {}, None
    if saturation or (held_out and not sources):
        found = call_map(
            maps,
            resolution=resolution,
            chromosomes=chromosomes,
            min_score=None if sources else min_score,
            min_distance=min_distance,
            max_distance=max_distance,
            assay=assay,
            balance=DEFAULT_BALANCE if balance == "auto" else balance,
            threads=threads,
            progress=part_of(progress, "calling", 0, 0.3),
        )
        if saturation:
            from chromaloop.evaluation.saturation import saturation_table, verdict

            curve = saturation_table(maps, found, seed, threads, part_of(progress, "thinning", 0.3, 0.4))
            depth_tables, conclusion = {"saturation": curve}, verdict(curve)
        progress = part_of(progress, "judging", *((0.7, 0.3) if saturation else (0.3, 0.7)))
        if not sources:
            sources, provenance = _candidates(found), found.provenance
            resolution, min_score = _commonest_bin_size(found), found.settings["min_score"]
    progress("reading the tables", 0)
    other = "the choice of `chromosomes`" if chromosomes else "the map"
    lists = read_calls(sources, bounds, other, not chromosomes, drop_out_of_bounds)
    called_at = max(bin_size(each) or 0 for each in lists.values())
    resolution = choose_resolution([maps], resolution, called_at=called_at, allow_coarse=not held_out)
    distances = shared_distances(lists.values(), resolution, min_distance, max_distance)
    inputs = read_inputs(
        lists,
        references,
        peaks,
        motifs,
        states,
        chromosomes=bounds,
        other=other,
        distances=distances,
        min_score=min_score,
        seed=seed,
        drop_out_of_bounds=drop_out_of_bounds,
    )
    weight_choices(maps, resolution, balance)
    top = top or default_top([len(loops) for loops in inputs.lists.values()])
    settings = Settings(
        resolution=resolution,
        weights=balance,
        assay=assay,
        top=top,
        tolerance=tolerance_for(inputs.lists.values(), tolerance),
        min_distance=distances[0],
        max_distance=distances[1],
        min_score=min_score,
        padding=padding,
        seed=seed,
        pile_up_from=shortest_span() * resolution,
        control_draws=CONTROL_DRAWS,
        control_shifts=CONTROL_SHIFTS,
    )
    shown = {name: loops.head(top) for name, loops in inputs.lists.items()}
    if shown_region is None and (filled := [loops for loops in shown.values() if len(loops)]):
        shown_region = busiest_region(filled[0], maps[0].chromsizes, resolution)
    view = map_view(maps, shown_region, settings, threads) if shown_region and output else None

    progress("comparing the lists", 0.1)
    tables = table_analyses(inputs, settings) | depth_tables
    if held_out:
        from chromaloop.evaluation.held_out import held_out_tables

        spans, step = distance_range(resolution, min_distance, max_distance), part_of(progress, "held out", 0.2, 0.4)
        tables |= held_out_tables(maps, regions, resolution, spans, balance, seed, threads, step, assay)
    step = part_of(progress, "piling up", *((0.6, 0.2) if held_out else (0.2, 0.6)))
    pile_ups, gallery, weights = map_analyses(inputs, maps, settings, threads, step)
    settings = replace(settings, weights=weights)
    tables |= pile_ups
    tables |= {"summary": summary(inputs, tables, top), "inputs": inputs.describe(map_name)}
    if output is None:
        return Evaluation(None, top, tables, conclusion)

    from chromaloop.evaluation.multiqc import multiqc_tables
    from chromaloop.evaluation.report import evaluation_page
    from chromaloop.html.page import write_report

    progress("drawing the figures", 0.8)
    reference = next(iter(inputs.references.items()), None)
    findings = Findings(settings, provenance or {}, tables, gallery, view, shown, reference)
    metrics: dict[str, Any] = {"version": __version__, "settings": asdict(settings), "provenance": findings.provenance}
    metrics |= {name: tables[name] for name in _IN_METRICS if name in tables}
    metrics |= depth_tables | ({"verdict": conclusion} if conclusion else {})
    title = f"Loops in {map_name}"
    headlines = multiqc_tables([each.path for each in maps], tables)
    page = write_report(output, title, evaluation_page(findings), metrics, inputs=files, multiqc=headlines)
    return Evaluation(page, top, tables, conclusion)


def report_calls(
    loops: MapCalls,
    maps: Sequence[MapSource],
    output: StrPath,
    *,
    references: Mapping[str, LoopSource] | None = None,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Write the report of `call`, and return its path. Candidates below the threshold appear only in its gallery."""
    settings = loops.settings
    evaluate(
        _candidates(loops),
        maps,
        output,
        references=references,
        resolution=_commonest_bin_size(loops),
        provenance=loops.provenance,
        min_distance=settings["min_distance"],
        max_distance=settings["max_distance"],
        min_score=settings["min_score"],
        assay=settings["assay"],
        balance=settings["balance"],
        threads=threads,
        progress=progress,
    )
    return Path(output) / "report.html"


def default_top(lengths: Sequence[int]) -> int:
    """The length of a single list, or the median length of several, rounded down to 1, 2 or 5 times a power of ten."""
    filled = sorted(length for length in lengths if length)
    if len(filled) < 2:
        return sum(filled)
    median = filled[(len(filled) - 1) // 2]
    decade = 10 ** (len(str(median)) - 1)
    return max(step * decade for step in (1, 2, 5) if step * decade <= median)


def _candidates(loops: MapCalls) -> dict[str, LoopSource]:
    return {"chromaloop": loops.candidates.assign(**{SELECTED: loops.plan.selects(loops.candidates)})}


def _commonest_bin_size(calls: MapCalls) -> int:
    """In bp. Loops that only fine bins could show would look like noise in a pile-up of coarse ones."""
    return bin_size(calls.candidates[calls.plan.selects(calls.candidates)]) or calls.plan.resolution
