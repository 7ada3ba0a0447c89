"""`compare_maps`: from the maps of two conditions to the loops that changed."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.calling.call import DEFAULT_MODEL, check_min_score
from chromaloop.calling.caller import CALL
from chromaloop.calling.junctions import Junction
from chromaloop.calling.measure import explain_missing, loops_on
from chromaloop.calling.scorers import scorer_for
from chromaloop.calling.table import loop_columns
from chromaloop.contacts.depth import require_depth, shallowness_advice
from chromaloop.contacts.resolution import choose_resolution, distance_range
from chromaloop.contacts.scan import Piece, loops_by_piece, offsets_between, pieces_of
from chromaloop.differential.changes import Comparison, comparisons
from chromaloop.differential.contrast import Contrast
from chromaloop.differential.counts import Counts
from chromaloop.differential.experiment import Experiment
from chromaloop.differential.measure import Bands, Caller, call_and_count, count_given, mention_junctions, workers_for
from chromaloop.errors import ChromaloopError
from chromaloop.fdr import FDR, check_fdr
from chromaloop.genome import Length, comma_list, parse_regions
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output, check_output_folder, report_folder
from chromaloop.io.tables import write_table
from chromaloop.loops.matching import TOLERANCE, bin_size
from chromaloop.loops.table import LoopSource
from chromaloop.maps import ContactMap, Maps, as_maps, named_maps
from chromaloop.models.file import Model, load_model
from chromaloop.parallel import Progress, Result, in_processes, no_progress, thread_count

log = logging.getLogger(__name__)

Sides = tuple[dict[str, ContactMap], dict[str, ContactMap]]

NO_REPLICATES = (
    "without replicates the test covers counting noise only: a change means that these maps differ, "
    "not that the conditions do"
)


def compare_maps(
    a: Maps,
    b: Maps,
    output: StrPath | None = None,
    *,
    names: str | Sequence[str] = "a,b",
    loops: LoopSource | None = None,
    report: StrPath | bool | None = None,
    fdr: float = FDR,
    resolution: Length | None = None,
    chromosomes: str | list[str] | None = None,
    model: StrPath | Model = DEFAULT_MODEL,
    min_score: float | None = None,
    min_distance: Length | None = None,
    max_distance: Length | None = None,
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Comparison:
    """Test each loop, and each anchor, for a change in enrichment between two conditions.

    Parameters
    ----------
    a, b : map, or list or dict of maps
        The replicates of each condition. Changes are from `a` to `b`.
    output : path, optional
        A TSV file for the table.
    names : two strings, or one with a comma between them
        What the table and the report call the two conditions.
    loops : path or DataFrame, optional
        The loops to test, chosen without regard to how these maps differ. By default, every loop that is called in
        either condition or in the sum of all maps.
    report : path or bool, optional
        A folder for the report, or True for one named after `output`.
    fdr, resolution, chromosomes, model, min_score, min_distance, max_distance
        As the options of `chromaloop compare`.
    drop_out_of_bounds, threads, device, progress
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
    threads, pair = thread_count(threads), _two_names(names)
    check_fdr(fdr)
    check_min_score(min_score)
    if loops is not None and (model, min_score, min_distance) != (DEFAULT_MODEL, None, None):
        raise ChromaloopError("`model`, `min_score` and `min_distance` choose loops; leave out either them or `loops`")
    if isinstance(report, bool):
        if report and output is None:
            raise ChromaloopError('there is no output to name the report after; give its folder, as `report="folder"`')
        report = report_folder(Path(output)) if report and output else None
    sides = _open_sides(a, b)
    maps, in_b = sides[0] | sides[1], [0] * len(sides[0]) + [1] * len(sides[1])
    opened = list(maps.values())
    inputs = files_among(loops, model, *(each.path for each in opened))
    if output is not None:
        check_output(output, inputs)
    if report is not None:
        check_output_folder(report)
    regions = parse_regions(opened[0].chromsizes, chromosomes=chromosomes)
    wanted = [region.chrom for region in regions]
    table = None if loops is None else loops_on(loops, opened[0], drop_out_of_bounds)
    called_at = None if table is None else bin_size(table)
    size = choose_resolution([list(side.values()) for side in sides], resolution, called_at=called_at)
    depth = sum(require_depth(each, size, wanted) for each in opened)
    shortest, longest = distance_range(size, min_distance, max_distance)
    offsets = offsets_between(shortest if table is None else 0, longest, size)
    pieces = [piece for region in regions for piece in pieces_of(opened, region, size, offsets)]

    settings: dict[str, object] = {"resolution": size, "max_distance": longest, "fdr": fdr}
    reader, tolerance = _Reader(maps, in_b, threads, device, progress), max(size, TOLERANCE)
    if table is None:
        loaded = load_model(model, "map")
        threshold = loaded.card.settings["min_score"] if min_score is None else min_score
        settings |= {"model": loaded.card.name, "min_score": threshold, "min_distance": shortest}
        table, counts = reader.call(pieces, Caller(scorer_for(loaded, device), threshold, tolerance))
        if table.empty:
            log.warning("no loops to compare: %s", shallowness_advice(depth, size) or "lower `min_score`")
    else:
        table = table if chromosomes is None else table[table.chrom1.isin(wanted)].reset_index(drop=True)
        counts = reader.count(pieces, table, size)
    mention_junctions(reader.junctions, size)

    progress("testing", 0.9)
    contacts = np.rint(reader.contacts).astype(np.int64)
    samples = pd.DataFrame({"sample": list(maps), "condition": [pair[side] for side in in_b], "contacts": contacts})
    design = np.column_stack([np.ones(len(maps)), in_b])
    contrast = Contrast("changes", f"{pair[1]} against {pair[0]}", design, np.array([[0.0, 1.0]]), pair)
    [result] = comparisons(Experiment(table, counts, samples, size, tolerance), [contrast], fdr)
    explain_missing(table, (result.table.change == "untested").to_numpy(), longest, "were not tested")
    if not result.replicated:
        log.warning(NO_REPLICATES)
    if report is not None:
        from chromaloop.differential.report import write_comparison

        write_comparison(report, result, settings, inputs)
    if output is not None:
        write_table(result.table, output)
    return result


class _Reader:
    """Goes through the pieces of the maps, and keeps each map's `contacts` and the `junctions` that it met."""

    def __init__(
        self, maps: Mapping[str, ContactMap], in_b: list[int], threads: int, device: str, progress: Progress
    ) -> None:
        self._maps, self._in_b, self._threads, self._progress = maps, in_b, threads, progress
        self._device = device
        self.contacts = np.zeros(len(maps))
        self.junctions: list[Junction] = []

    def call(self, pieces: list[Piece], caller: Caller) -> tuple[pd.DataFrame, Counts]:
        calls: dict[str, np.ndarray] = {}
        parts = [Counts.unobserved(0, len(self._maps), 2)]
        for piece, found in self._each(pieces, lambda bands: call_and_count(bands, caller)):
            chrom = piece.region.chrom
            calls[chrom] = np.concatenate([calls.get(chrom, np.zeros(0, CALL)), found.loops])
            parts.append(found.counts)
            self.junctions += found.junctions
        return pd.DataFrame(loop_columns(calls, next(iter(self._maps.values())).chromsizes)), Counts.join(parts)

    def count(self, pieces: list[Piece], loops: pd.DataFrame, resolution: int) -> Counts:
        counts, held = Counts.unobserved(len(loops), len(self._maps), 2), loops_by_piece(loops, pieces, resolution)
        for piece, (part, junctions) in self._each(
            list(held), lambda bands: count_given(bands, *held[bands.piece][1:])
        ):
            counts.fill(held[piece][0], part)
            self.junctions += junctions
        return counts

    def _each(self, pieces: list[Piece], function: Callable[[Bands], Result]) -> Iterator[tuple[Piece, Result]]:
        cells = [piece.cells for piece in pieces]
        workers = workers_for(cells, len(self._maps), self._threads, self._device)

        def work(piece: Piece) -> tuple[Result, np.ndarray]:
            bands = Bands(self._maps, self._in_b, piece, self._threads // workers)
            return function(bands), bands.contacts

        results = in_processes(work, pieces, workers)
        for piece, done, (result, contacts) in zip(pieces, accumulate(cells), results, strict=True):
            self._progress(piece.region.chrom, 0.9 * done / sum(cells))
            self.contacts += contacts
            yield piece, result


def _two_names(names: str | Sequence[str]) -> tuple[str, str]:
    given = [str(name).strip() for name in (comma_list(names) if isinstance(names, str) else names)]
    if len(given) != 2 or not all(given) or given[0] == given[1]:
        raise ChromaloopError("`names` must be two different names, such as wt,ko")
    return given[0], given[1]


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
