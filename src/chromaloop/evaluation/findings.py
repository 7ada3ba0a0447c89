"""The settings and results of an evaluation, from which its report is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from chromaloop.loops.evidence import ARTEFACTS, LABELS, artefacts_in_words
from chromaloop.plotting.views import MapView, Tile


@dataclass(frozen=True)
class Settings:
    """Lengths are in bp. `weights` names the balancing, and `pile_up_from` is the shortest span that APA includes."""

    resolution: int
    weights: str
    assay: str
    top: int
    tolerance: int
    min_distance: int
    max_distance: int
    min_score: float | None
    padding: int
    seed: int
    pile_up_from: int
    control_draws: int
    control_shifts: tuple[int, int]


@dataclass(frozen=True)
class Findings:
    """Everything that the report shows. An analysis whose input was not given has no table.

    Every table has a `call_set` column. Except for curves by rank, it also has a `scope`: `top` for the best N calls,
    or `all` for the whole list.
    """

    settings: Settings
    provenance: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    gallery: Mapping[str, Sequence[Tile]]
    view: MapView | None
    shown: Mapping[str, pd.DataFrame]
    """The loops to circle in `view`, by call set."""
    shown_reference: tuple[str, pd.DataFrame] | None

    @cached_property
    def lists(self) -> pd.DataFrame:
        return self.tables["call_sets"].set_index("call_set")

    @property
    def first(self) -> str:
        return self.lists.index[0]

    @property
    def evidence(self) -> list[int]:
        """The numbers of dots, stripes and inferred calls in the first list, or nothing if it has no such labels."""
        return self.lists.iloc[0].reindex(LABELS).dropna().tolist()

    @property
    def set_aside(self) -> str:
        """The calls that the caller set aside as artefacts, in words; empty if there are none or it is not known."""
        counts = self.provenance.get("artefacts")
        return artefacts_in_words(counts) if isinstance(counts, Mapping) else ""

    @property
    def listed_artefacts(self) -> str:
        """The calls that the first list holds although it labels them as artefacts, in words."""
        return artefacts_in_words(
            {label: self.lists[label].fillna(0).iloc[0] for label in ARTEFACTS if label in self.lists}
        )

    @property
    def called_with(self) -> dict[str, str]:
        """For each list that was called with tracks as evidence: "motifs", "peaks" or "motifs and peaks"."""
        tracks = self.lists.reindex(columns=["called_with"]).called_with.dropna()
        return dict(zip(tracks.index, tracks, strict=True))

    @cached_property
    def scopes(self) -> dict[str, str]:
        """The title of each scope. `top` is left out if it would hold all the calls of every list."""
        if self.settings.top >= self.lists.calls.max():
            return {"all": "All calls"}
        return {"top": f"Best {self.settings.top:,} calls", "all": "All calls"}

    @property
    def scope(self) -> str:
        """The scope at which lists are compared."""
        return next(iter(self.scopes))

    def marked(self, name: str) -> str:
        """A list's name, with an asterisk if it is too short for the comparison."""
        return name + "*" * bool(self.lists.short[name])

    def of_first(self, table: str, scope: str | None = None) -> pd.Series:
        """The first list's first row in `table`, by default in the scope at which lists are compared."""
        rows = self.tables[table]
        return rows[(rows.call_set == self.first) & (rows.scope == (scope or self.scope))].iloc[0]


def anchor_padding(call_sets: pd.DataFrame, padding: int) -> dict[str, int]:
    """The bp to add to each side of each list's anchors, so that all are as wide as the widest plus `padding`.

    Wider anchors hold more motifs, promoters and enhancers, so lists can only be compared at one width.
    """
    lacking = (call_sets.anchor_width.max() - call_sets.anchor_width).fillna(0)
    return {name: padding + int(bp) // 2 for name, bp in zip(call_sets.call_set, lacking, strict=True)}
