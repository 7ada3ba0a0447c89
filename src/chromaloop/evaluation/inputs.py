"""Reading and checking the inputs of `evaluate`: the calls, the references and the tracks."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.annotation.anchors import check_motifs, state_kinds, track_chromosomes
from chromaloop.contacts.resolution import distance_range
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, format_length
from chromaloop.io.bigwig import BigWig
from chromaloop.io.coordinates import Chromosomes
from chromaloop.io.named import check_list_count
from chromaloop.io.tables import source_of
from chromaloop.io.tracks import Track, TrackSource, read_bed, read_track
from chromaloop.loops.matching import anchor_bins, best_first, require_shared_chromosome, spans
from chromaloop.loops.table import LoopSource, read_loops

log = logging.getLogger(__name__)

MIN_CALLS_MISSED = 10

SELECTED = "selected_by_chromaloop"
"""A column that marks the calls among the caller's own candidates. It selects by q-value too, so no score can."""
_COUNTS = ("rows", "trans", "swapped", "duplicates", "other_chromosomes", "out_of_bounds")


@dataclass(frozen=True)
class CallSet:
    """One list of calls, best first. `rejected` are below `min_score`; `other_spans` counts calls out of range."""

    loops: pd.DataFrame
    rejected: pd.DataFrame
    ranked_by: str | None
    other_spans: int


@dataclass(frozen=True)
class Inputs:
    """All inputs as tables, with chromosomes named as in the map."""

    calls: dict[str, CallSet]
    references: dict[str, pd.DataFrame]
    peaks: dict[str, Track]
    motifs: pd.DataFrame | None
    states: pd.DataFrame | None

    @property
    def lists(self) -> dict[str, pd.DataFrame]:
        return {name: each.loops for name, each in self.calls.items()}

    def describe(self, map_name: str) -> pd.DataFrame:
        """A row for each input file, with the numbers of rows that were read, reordered and dropped."""
        kinds: dict[str, Mapping[str, Track | None]] = {
            "calls": self.lists,
            "reference": self.references,
            "peaks": self.peaks,
            "motifs": {"": self.motifs},
            "states": {"": self.states},
        }
        rows = [{"kind": "map", "name": "", "file": map_name}]
        for kind, tables in kinds.items():
            rows += [{"kind": kind, "name": name, **_facts(each)} for name, each in tables.items() if each is not None]
        return pd.DataFrame(rows, columns=["kind", "name", "file", *_COUNTS]).astype(dict.fromkeys(_COUNTS, "Int64"))


def read_calls(
    calls: Mapping[str, LoopSource], chromosomes: Chromosomes, other: str, only_shared: bool, drop_out_of_bounds: bool
) -> dict[str, pd.DataFrame]:
    """Read the lists to judge. Error messages refer to the source of `chromosomes` as `other`.

    With `only_shared`, chromosomes that any caller was not run on are left out of every list.
    """
    if not calls:
        raise ChromaloopError("there is nothing to evaluate; give at least one list of calls, or add `held_out=True`")
    check_list_count(calls, "call sets")
    drop = {"drop_out_of_bounds": drop_out_of_bounds}
    lists = {name: read_loops(source, chromosomes, other, **drop) for name, source in calls.items()}
    return _on_shared_chromosomes(lists) if only_shared else lists


def shared_distances(
    lists: Iterable[pd.DataFrame], resolution: int, min_distance: Length | None, max_distance: Length | None
) -> tuple[int, int]:
    """The range of spans to judge, in bp. By default, it is what `call` searches at the bin sizes of all the lists."""
    bins = [sizes for loops in lists if len(sizes := anchor_bins(loops))] or [np.array([resolution])]
    shortest = distance_range(int(max(map(np.min, bins))), min_distance, max_distance)[0]
    longest = distance_range(int(min(map(np.max, bins))), min_distance, max_distance)[1]
    if shortest > longest:
        raise ChromaloopError(
            f"`min_distance` is above `max_distance`, which is {format_length(longest)}; swap them, or raise that"
        )
    return shortest, longest


def read_inputs(
    lists: Mapping[str, pd.DataFrame],
    references: Mapping[str, LoopSource],
    peaks: Mapping[str, TrackSource],
    motifs: TrackSource | None,
    states: TrackSource | None,
    *,
    chromosomes: Chromosomes,
    other: str,
    distances: tuple[int, int],
    min_score: float | None,
    seed: int,
    drop_out_of_bounds: bool,
) -> Inputs:
    """Rank and cut the `lists` from `read_calls`, and read and check every other input."""
    check_list_count(references, "references")
    check_list_count(peaks, "tracks")
    drop = {"drop_out_of_bounds": drop_out_of_bounds}
    inputs = Inputs(
        {
            name: _call_set(loops, distances, None if place else min_score, seed)
            for place, (name, loops) in enumerate(lists.items())
        },
        {name: read_loops(source, chromosomes, other, ranked=False, **drop) for name, source in references.items()},
        {name: read_track(source, chromosomes, other, **drop) for name, source in peaks.items()},
        None if motifs is None else read_bed(motifs, chromosomes, other, **drop),
        None if states is None else read_bed(states, chromosomes, other, **drop),
    )
    _check(inputs)
    return inputs


def _on_shared_chromosomes(lists: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Drop the chromosomes that any caller skipped, since the best calls of a genome would beat those of a part."""
    skipped: set[str] = set()
    for loops, other in permutations(lists.values(), 2):
        shared = other.chrom1.isin(loops.chrom1.unique())
        # A short list can lack a chromosome by chance, so estimate how many calls it should have had there.
        if shared.any() and len(loops) * (~shared).sum() / shared.sum() >= MIN_CALLS_MISSED:
            skipped |= set(other.chrom1[~shared])
    if not skipped:
        return lists
    kept = {name: loops[~loops.chrom1.isin(skipped)] for name, loops in lists.items()}
    if all(loops.empty for loops in kept.values()):
        raise ChromaloopError("no chromosome has calls of every list; name the ones to compare with `chromosomes`")
    log.info("left out %s, where not every caller was run", listing(sorted(skipped)))
    for name, loops in kept.items():
        counts = lists[name].attrs["counts"]
        elsewhere = counts["other_chromosomes"] + len(lists[name]) - len(loops)
        loops.attrs["counts"] = counts | {"other_chromosomes": elsewhere}
    return kept


def _call_set(loops: pd.DataFrame, distances: tuple[int, int], min_score: float | None, seed: int) -> CallSet:
    source, lengths = source_of(loops), spans(loops)
    wanted = (lengths >= distances[0]) & (lengths <= distances[1])
    limits = " to ".join(map(format_length, distances))
    if len(loops) and not wanted.any():
        raise ChromaloopError(f"no loop in {source} spans {limits}; change `min_distance` or `max_distance`")
    if not wanted.all():
        log.info("%s: left out %s calls that do not span %s", source, f"{(~wanted).sum():,}", limits)
    ranked = best_first(loops[wanted], seed)
    ranked_by = loops.attrs["ranked_by"] if ranked.score.notna().any() else None
    if ranked_by is None:
        if min_score is not None and len(ranked):
            raise ChromaloopError(f"{source} has no scores; leave out `min_score`")
        ranked["score"] = -np.arange(len(ranked), dtype=float)
    if SELECTED in ranked:
        ranked = ranked.sort_values(SELECTED, ascending=False, kind="stable", ignore_index=True)
        kept = int(ranked[SELECTED].sum())
    else:
        kept = len(ranked) if min_score is None else int((ranked.score >= min_score).sum())
    return CallSet(ranked[:kept], ranked[kept:], ranked_by, int((~wanted).sum()))


def _check(inputs: Inputs) -> None:
    for reference in inputs.references.values():
        if reference.empty:
            raise ChromaloopError(
                f"the reference {source_of(reference)} holds no loops; check that it is the right file"
            )
    if inputs.motifs is not None:
        check_motifs(inputs.motifs)
    if inputs.states is not None:
        state_kinds(inputs.states)
    for loops in inputs.lists.values():
        for other in (*inputs.lists.values(), *inputs.references.values()):
            require_shared_chromosome(loops, other)
        for track in (*inputs.peaks.values(), inputs.motifs, inputs.states):
            if track is not None:
                track_chromosomes(loops, track)


def _facts(table: Track) -> dict:
    if isinstance(table, BigWig):
        return {"file": table.path.name}
    counts = table.attrs["counts"]
    rows = len(table) + counts["other_chromosomes"] + counts["out_of_bounds"]
    source = source_of(table)
    return {"file": "a table in memory" if source == "the table" else Path(source).name, "rows": rows} | counts
