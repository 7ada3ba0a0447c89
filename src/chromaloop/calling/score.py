"""`score_loops`: what each of several maps says of given loops."""

import numpy as np
import pandas as pd

from chromaloop.calling.call import DEFAULT_MODEL
from chromaloop.calling.caller import survey
from chromaloop.calling.measure import SCORE_COLUMNS, explain_missing, loops_on, score_columns, scores_in
from chromaloop.calling.scorers import scorer_for
from chromaloop.contacts.resolution import LONGEST_BP, choose_resolution, distance_range
from chromaloop.contacts.scan import offsets_between, scan_loops
from chromaloop.genome import Length, parse_length
from chromaloop.io.named import files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.io.tables import write_table
from chromaloop.loops.matching import bin_size, spans
from chromaloop.loops.table import ANCHOR_COLUMNS, LoopSource
from chromaloop.maps import Maps, as_maps, named_maps
from chromaloop.models.file import Model, load_model
from chromaloop.parallel import Progress, no_progress, part_of, thread_count


def score_loops(
    loops: LoopSource,
    maps: Maps,
    output: StrPath | None = None,
    *,
    resolution: Length | None = None,
    model: StrPath | Model = DEFAULT_MODEL,
    max_distance: Length | None = None,
    independent: bool = False,
    balance: str = "auto",
    drop_out_of_bounds: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Measure given loops in each of several maps.

    Parameters
    ----------
    loops : path or DataFrame
    maps : path, URI or cooler.Cooler; or a list or a dict of them
        A map without a name is called after its file.
    output : path, optional
        Where to write the table as TSV.
    independent : bool
        The loops were chosen without these maps, so q-values may be over the loops alone, and not over all pixels.
    resolution, model, max_distance, balance, drop_out_of_bounds, threads, device
        As in `chromaloop score`.
    progress : callable, optional

    Returns
    -------
    DataFrame
        The loops in their own order, with `NAME_score`, `_observed`, `_expected` and `_enrichment` for each map, of
        one window that is the same in every map, and the five evidence columns of `call_loops`. All are missing where
        the map does not observe the loop.

    Examples
    --------
    >>> scores = chromaloop.score_loops("loops.bedpe", {"wt": "simulated.cool", "ko": "mutant.cool"})
    >>> bool(scores.wt_enrichment.mean() > scores.ko_enrichment.mean())
    True
    """
    threads, named = thread_count(threads), named_maps(maps)
    opened = as_maps(named)
    if output is not None:
        check_output(output, files_among(loops, model, *(each.path for each in opened)))
    table = loops_on(loops, opened[0], drop_out_of_bounds)
    scorer = scorer_for(load_model(model, "map"), device)
    size = choose_resolution([[each] for each in opened], resolution, called_at=bin_size(table))
    longest = (
        parse_length(max_distance)
        if max_distance is not None
        else int(min(max(spans(table).max(initial=0), distance_range(size, None, None)[1]), LONGEST_BP))
    )
    offsets = offsets_between(min(distance_range(size, None, None)[0], longest // 2), longest, size)

    parts, missing = [table.filter([*ANCHOR_COLUMNS, "name"])], np.zeros(len(table), bool)
    for number, (name, each) in enumerate(zip(named, opened, strict=True)):
        values = np.full((len(table), len(SCORE_COLUMNS)), np.nan)
        step = part_of(progress, name, number / len(opened), 1 / len(opened))
        for stretch in scan_loops([each], table, size, longest, balance, threads, step):
            found = survey(stretch.band, scorer, offsets, threads, peaks=False)
            values[stretch.which] = scores_in(stretch, scorer, found, threads, independent)
        parts.append(score_columns(name, values))
        missing |= np.isnan(values[:, 0])
    explain_missing(table, missing, longest, "lack a score")
    scores = pd.concat(parts, axis=1)
    if output is not None:
        write_table(scores, output)
    return scores
