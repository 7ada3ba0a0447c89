"""The settings and results of an evaluation, from which its report is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from chromaloop.loops.evidence import LABELS
from chromaloop.plotting.views import MapView, Tile


@dataclass(frozen=True)
class Settings:
    """Lengths are in bp. `weights` names what balanced the map; `pile_up_from` is the shortest span with an APA."""

    resolution: int
    weights: str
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
    """Tables have a `call_set` column, and a `scope` of `top` or `all` unless they run along the ranks.

    An analysis whose input was not given has no table.
    """

    settings: Settings
    provenance: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    gallery: Mapping[str, Sequence[Tile]]
    view: MapView | None
    shown: Mapping[str, pd.DataFrame]
    """The loops to ring in `view`, by call set."""
    shown_reference: tuple[str, pd.DataFrame] | None

    @cached_property
    def lists(self) -> pd.DataFrame:
        return self.tables["call_sets"].set_index("call_set")

    @property
    def first(self) -> str:
        return self.lists.index[0]

    @property
    def evidence(self) -> list[int]:
        """The first list's dots, stripes and inferred calls; empty if it does not say."""
        return self.lists.iloc[0].reindex(LABELS).dropna().tolist()

    @cached_property
    def scopes(self) -> dict[str, str]:
        """The scopes that differ, with their titles."""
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
        """The first list's first row, by default at the scope of the comparison."""
        rows = self.tables[table]
        return rows[(rows.call_set == self.first) & (rows.scope == (scope or self.scope))].iloc[0]


def anchor_padding(call_sets: pd.DataFrame, padding: int) -> dict[str, int]:
    """The bp to add on each side of each list's anchors: `padding`, and what makes them as wide as the widest list's.

    Wider anchors hold more motifs, promoters and enhancers, so only lists of one width can be compared.
    """
    lacking = (call_sets.anchor_width.max() - call_sets.anchor_width).fillna(0)
    return {name: padding + int(bp) // 2 for name, bp in zip(call_sets.call_set, lacking, strict=True)}
