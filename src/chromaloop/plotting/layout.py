"""Where the maps of a locus and their colour bars go. Everything is in inches, from the top left corner."""

from collections.abc import Sequence
from typing import NamedTuple

GAP = 0.06
"""The space between panels that are above one another."""
_BETWEEN = 0.12
_BAR_ROOM = 0.58
"""The width that a colour bar takes, with its numbers and its title."""
_BAR_WIDTH, _SHORTEST_BAR, _LONGEST_BAR = 0.07, 0.5, 1.3
_GOOD_SQUARE, _SMALLEST_SQUARE = 1.45, 1.0
_GOOD_TRIANGLE, _MOST_STRETCH = 0.75, 2


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class Grid(NamedTuple):
    """Maps in rows. The maps that share a colour scale are a group, and `counts` holds the size of each group.

    Each group begins a new row of up to `columns` maps. If `columns` is 0, all groups stand in one row.
    """

    counts: Sequence[int]
    columns: int

    def side(self, width: float) -> float:
        """The width of each map, if the maps and their colour bars fill `width`."""
        if self.columns:
            return (width - _BAR_ROOM + _BETWEEN) / self.columns - _BETWEEN
        return (width - _BAR_ROOM * len(self.counts) + _BETWEEN) / sum(self.counts) - _BETWEEN

    def boxes(self, first: Box, heading: float) -> tuple[list[Box], list[Box]]:
        """The box of each map, beginning with `first`, and of each group's colour bar, which stands beside that group.

        `heading` is the room above each row of maps.
        """
        maps: list[Box] = []
        bars: list[Box] = []
        left, top, side, height = first
        across, down = side + _BETWEEN, height + GAP + heading
        for count in self.counts:
            columns = self.columns or count
            # A short row of ratios is moved to the right, which puts each ratio under its sample.
            indent = max(columns - count, 0)
            places = [divmod(number + indent, columns) for number in range(count)]
            maps += [Box(left + column * across, top + row * down, side, height) for row, column in places]
            bar = min(max(maps[-1].top + height - top, _SHORTEST_BAR), _LONGEST_BAR)
            bars.append(Box(left + columns * across - _BETWEEN + GAP, top, _BAR_WIDTH, bar))
            if self.columns:
                top = max(maps[-1].top + height, top + bar) + GAP + heading
            else:
                left += columns * across + _BAR_ROOM
        return maps, bars


def square_grid(counts: Sequence[int], width: float) -> Grid:
    """Up to three squares in one row if they are large enough there, and otherwise a row or more for each group."""
    if sum(counts) <= 3 and Grid(counts, 0).side(width) >= _GOOD_SQUARE:
        return Grid(counts, 0)
    most = 2 if max(counts) == 4 else min(max(counts), 3)
    grids = [Grid(counts, columns) for columns in range(most, 0, -1)]
    return next((grid for grid in grids if grid.side(width) >= _SMALLEST_SQUARE), grids[-1])


def triangle_height(side: float, share: float) -> float:
    """The height of a turned map that is `side` wide, and reaches out to this `share` of the region's length.

    A low strip is stretched, so that it does not vanish above its tracks.
    """
    true_height = side * share / 2
    return true_height if share == 1 else max(true_height, min(_GOOD_TRIANGLE, _MOST_STRETCH * true_height))
