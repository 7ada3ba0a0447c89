"""The short scaffolds of a fragmented assembly, laid end to end in groups that are each called like one chromosome.

Alone, a scaffold has too few pixels for a decay, a noise or a false discovery rate of its own. The groups follow from
the scaffolds' lengths and names only, so a scaffold's calls do not depend on which others were asked for.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from chromaloop.contacts.scan import FEWEST_BINS
from chromaloop.genome import Region, chromosome_key, match_names
from chromaloop.maps.base import ContactMap, Pixels, WrappedMap, join_pixels

POSITIONS = ["start1", "end1", "start2", "end2"]
SHORT_BP = 3_000_000
MOST_LEFT_ALONE = 100
"""A genome with no more short chromosomes than this, such as yeast's, is not fragmented."""
GROUP_BP = 100_000_000
GAP_BINS = 20
"""Empty bins follow each scaffold, so that the windows around a loop hold nothing of the next one."""


class Group(NamedTuple):
    """The scaffolds' `names`, with their (n,) `starts` in the group and their (n,) `sizes`, both in bp."""

    names: list[str]
    starts: np.ndarray
    sizes: np.ndarray
    length: int


class Scaffolds:
    """The `groups` of a genome that is searched at these bin sizes. An ordinary genome has none."""

    def __init__(self, chromsizes: Mapping[str, int], resolutions: Sequence[int]) -> None:
        self.groups = _groups(chromsizes, resolutions)
        self.lengths = {name: group.length for name, group in self.groups.items()}
        self._order = {chrom: place for place, chrom in enumerate(chromsizes)} if self.groups else {}
        self._group_of = {chrom: name for name, group in self.groups.items() for chrom in group.names}

    def joined(self, maps: Sequence[ContactMap]) -> Sequence[ContactMap]:
        """The maps with each group as one more chromosome."""
        return [_Joined(each, self.groups) for each in maps] if self.groups else maps

    def covering(self, regions: Iterable[Region]) -> list[Region]:
        """The regions to call in the `joined` maps. One that lies on a scaffold gives way to the scaffold's group."""
        whole = {name: Region(name, 0, length) for name, length in self.lengths.items()}
        return list(dict.fromkeys(whole.get(self._group_of.get(each.chrom, ""), each) for each in regions))

    def members(self, chrom: str) -> list[str]:
        """The real chromosomes in one of the `joined` maps' chromosomes."""
        return self.groups[chrom].names if chrom in self.groups else [chrom]

    def placed(self, table: pd.DataFrame, chrom: str, positions: Sequence[str]) -> pd.DataFrame:
        """The table with its rows on scaffolds moved to their groups. `chrom` and `positions` name its columns."""
        if not self.groups:
            return table
        places = pd.concat(
            pd.DataFrame({"group": name, "start": group.starts, "size": group.sizes}, group.names)
            for name, group in self.groups.items()
        ).reindex(table[chrom])
        start, size = places["start"].fillna(0).to_numpy(), places["size"].to_numpy()
        # A position past a scaffold's end must not reach the next one.
        moved = {column: (np.fmin(table[column], size) + start).astype(np.int64) for column in positions}
        return table.assign(**moved, **{chrom: np.where(np.isnan(size), table[chrom], places["group"])})

    def restored(self, loops: pd.DataFrame, regions: Sequence[Region]) -> pd.DataFrame:
        """The loops of the `joined` maps on their real chromosomes, in order, and only those in the `regions`.

        The index keeps each loop's row in `loops`, which must be numbered from 0.
        """
        if not self.groups:
            return loops
        chroms, ends = loops.chrom1.to_numpy(object).copy(), loops[POSITIONS].to_numpy().copy()
        for name, rows in loops.groupby("chrom1").indices.items():
            if group := self.groups.get(str(name)):
                member = np.searchsorted(group.starts, ends[rows, 0], "right") - 1
                chroms[rows] = np.array(group.names, object)[member]
                ends[rows] = np.minimum(ends[rows] - group.starts[member, None], group.sizes[member, None])
        moved = dict(zip(POSITIONS, ends.T, strict=True))
        loops = loops.assign(chrom1=chroms, chrom2=chroms, **moved).astype({"chrom1": str, "chrom2": str})
        pairs = loops[["chrom1", "end1", "start2"]].reset_index()
        pairs = pairs.merge(pd.DataFrame(regions), left_on="chrom1", right_on="chrom")
        loops = loops.loc[np.unique(pairs["index"][(pairs.end1 > pairs.start) & (pairs.start2 < pairs.end)])]
        return loops.sort_values("chrom1", key=lambda names: names.map(self._order), kind="stable")

    def origin(self, chrom: str, position: int) -> tuple[str, int]:
        """The real chromosome at this position of the `joined` maps, and the position at which it starts there."""
        if (group := self.groups.get(chrom)) is None:
            return chrom, 0
        member = int(np.searchsorted(group.starts, position, "right")) - 1
        return group.names[member], int(group.starts[member])


def _groups(chromsizes: Mapping[str, int], resolutions: Sequence[int]) -> dict[str, Group]:
    """Scaffolds of about one length go together, so that their band is no wider than they need."""
    shortest = (FEWEST_BINS - 1) * min(resolutions)
    short = [chrom for chrom, size in chromsizes.items() if shortest < size < SHORT_BP]
    if len(short) <= MOST_LEFT_ALONE:
        return {}
    short.sort(key=lambda chrom: (-chromsizes[chrom], chromosome_key(chrom)))
    sizes, step = np.array([chromsizes[chrom] for chrom in short]), math.lcm(*resolutions)
    spaces = -(-(sizes + GAP_BINS * max(resolutions)) // step) * step
    starts, count = np.cumsum(spaces) - spaces, -(-sizes.sum() // GROUP_BP)
    groups, numbers = {}, starts * count // spaces.sum()
    for number in range(count):
        own = np.flatnonzero(numbers == number)
        group = Group([short[each] for each in own], starts[own] - starts[own[0]], sizes[own], int(spaces[own].sum()))
        groups[f"{group.names[0]} and {len(own) - 1} other scaffolds"] = group
    return groups


NO_SCAFFOLDS = Scaffolds({}, [1])


class _Joined(WrappedMap):
    """A map that has each of the `groups` as a chromosome, beside its own."""

    def __init__(self, inner: ContactMap, groups: Mapping[str, Group]) -> None:
        super().__init__(inner, inner.chromsizes | {name: group.length for name, group in groups.items()})
        self._groups = groups
        self._names = match_names([chrom for group in groups.values() for chrom in group.names], inner.chromsizes)

    def pixels(self, chrom: str, resolution: int, first: int, last: int, width: int) -> Pixels:
        if chrom not in self._groups:
            return self._inner.pixels(chrom, resolution, first, last, width)
        parts = []
        for name, start, stop in self._members(chrom, resolution, first, last):
            own = self._inner.pixels(name, resolution, max(first - start, 0), min(last, stop) - start, width)
            parts.append(Pixels(own.rows + start, own.columns + start, own.values))
        return join_pixels(parts)

    def weights(self, chrom: str, resolution: int, name: str) -> np.ndarray:
        if chrom not in self._groups:
            return self._inner.weights(chrom, resolution, name)
        weights = super().weights(chrom, resolution, name)
        for member, start, stop in self._members(chrom, resolution):
            weights[start:stop] = self._inner.weights(member, resolution, name)[: stop - start]
        return weights

    def occupied(self, chrom: str, resolution: int) -> range:
        if chrom not in self._groups:
            return self._inner.occupied(chrom, resolution)
        filled = any(self._inner.occupied(name, resolution) for name, _, _ in self._members(chrom, resolution))
        return range(self.bins(chrom, resolution) if filled else 0)

    def reach(self, chrom: str, resolution: int) -> np.ndarray | None:
        if chrom not in self._groups:
            return None
        reach = np.zeros(self.bins(chrom, resolution), np.int32)
        for _, start, stop in self._members(chrom, resolution):
            reach[start:stop] = np.arange(stop - start, 0, -1)
        return reach

    def _members(
        self, chrom: str, resolution: int, first: int = 0, last: float = math.inf
    ) -> list[tuple[str, int, int]]:
        """Each scaffold that has any of these bins: its name in this map, its first bin, and one past its last."""
        group = self._groups[chrom]
        starts, stops = group.starts // resolution, -(-(group.starts + group.sizes) // resolution)
        return [
            (self._names[group.names[each]], int(starts[each]), int(stops[each]))
            for each in np.flatnonzero((starts < last) & (stops > first)).tolist()
            if group.names[each] in self._names
        ]
