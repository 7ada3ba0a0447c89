"""Reading a `.hic` file's header, its index of blocks and its normalisation vectors.

A damaged file raises ValueError, which `HicMap` turns into a message for the user.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chromaloop.errors import ChromaloopError
from chromaloop.maps.binary import BinaryFile, Cursor

VERSIONS = range(6, 10)
MOST_FRAGMENT_RESOLUTIONS = 100
_MATRIX_ENTRY = re.compile(rb"(\d+)_(\d+)\0(.{8}).{4}", re.DOTALL)
_BLOCK_ENTRY = np.dtype([("number", "<i4"), ("position", "<i8"), ("size", "<i4")])


class BlockLayout(NamedTuple):
    """The blocks that hold a chromosome's cis contacts at one resolution, and the area in bins that each covers.

    A block covers the distances from the diagonal (column - row) between `nearest` and `farthest`, and the positions
    along the chromosome from `start` up to `stop`. A pixel's position is row + `slant` × (column - row). Up to
    version 8, `slant` is 0 and the position is the row. In version 9 it is 0.5, so the position is the midpoint of
    row and column.
    """

    blocks: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    nearest: np.ndarray
    farthest: np.ndarray
    slant: float

    def blocks_in_band(self, first: int, last: int, width: int) -> np.ndarray:
        """The blocks that may hold a pixel with first <= row < last and column - row < width."""
        top, bottom = self._row_bounds(width)
        return self.blocks[(self.nearest < width) & (top < last) & (bottom > first)]

    def occupied_rows(self, bins: int) -> range:
        """The range of rows in which the blocks may hold pixels, on a chromosome of `bins` bins."""
        top, bottom = self._row_bounds(bins)
        return range(max(int(top.min()), 0), min(int(bottom.max()) + 1, bins)) if len(self.blocks) else range(0)

    def _row_bounds(self, width: int) -> tuple[np.ndarray, np.ndarray]:
        return self.start - self.slant * np.minimum(self.farthest, width), self.stop - self.slant * self.nearest


class HicIndex:
    """The index of an open `.hic` file. Any thread may call its methods.

    Chromosomes are numbered in the order of the header, in which the pseudo-chromosome `All` also has a number.
    """

    def __init__(self, path: str) -> None:
        self.file = BinaryFile(path)
        self.identity = object()
        """The key of this open file in the cache of blocks. Using the index itself would keep the file open."""
        header = Cursor(self.file, 4)
        self.version, footer = header.read("iq")
        if self.version < 1:
            raise ValueError("the version is blank")
        if self.version not in VERSIONS:
            raise ChromaloopError(f"{path} is a .hic of version {self.version}; convert it to 8 or 9")
        # Version 9 stores lengths in 8 bytes instead of 4, and values in 4 bytes instead of 8.
        self._length, self._value = ("q", "f") if self.version >= 9 else ("i", "d")
        self.assembly = header.text()
        self._vector_list = header.read("qq") if self.version >= 9 else None
        attributes = {header.text(): header.text() for _ in range(header.number())}
        self._strips_double = attributes.get("v9-depth-base", "2") == "2"
        self.chromsizes = {header.text(): header.number(self._length) for _ in range(header.number())}
        self.resolutions = [header.number() for _ in range(header.number())]
        has_bins = self.resolutions or 0 < header.number() <= MOST_FRAGMENT_RESOLUTIONS
        sizes = [size for name, size in self.chromsizes.items() if name.lower() != "all"]
        if not (has_bins and sizes and all(self.chromsizes)) or min(sizes + self.resolutions) < 1:
            raise ValueError("the header has blanks")
        self._footer = footer
        self._matrix_positions, self._end_of_matrices = self._list_matrices()
        if max(self._matrix_positions, default=0) >= len(self.chromsizes):
            raise ValueError("the header lacks chromosomes that have contacts")
        self._matrices: dict[tuple[int, int], BlockLayout] = {}

    def matrix(self, chromosome: int, resolution: int) -> BlockLayout:
        if (chromosome, resolution) not in self._matrices:
            blocks = self.list_blocks(self._matrix_positions.get(chromosome), resolution)
            self._matrices[chromosome, resolution] = self._locate(*blocks)
        return self._matrices[chromosome, resolution]

    def vector_names(self, resolution: int) -> list[str]:
        return sorted(name for name, size in self._vectors if size == resolution)

    def vector(self, name: str, resolution: int, chromosome: int) -> np.ndarray:
        """A normalisation vector as stored. It may be longer than the chromosome, and is empty if it is missing."""
        position = self._vectors.get((name, resolution), {}).get(chromosome)
        return np.zeros(0) if position is None else self._vector_at(position)

    def every_matrix(self) -> np.ndarray:
        """(n, 3) for each matrix, cis or trans: the numbers of its two chromosomes, and its position in the file."""
        entries, _ = self._matrix_entries()
        rows = [(int(entry[1]), int(entry[2]), int.from_bytes(entry[3], "little")) for entry in entries]
        return np.array(rows, np.int64).reshape(-1, 3)

    def _list_matrices(self) -> tuple[dict[int, int], int]:
        """The file position of each chromosome's cis matrix, and the position at which the list of matrices ends."""
        entries, cursor = self._matrix_entries()
        positions = {int(entry[1]): int.from_bytes(entry[3], "little") for entry in entries if entry[1] == entry[2]}
        return positions, cursor.position

    def _matrix_entries(self) -> tuple[Iterator[re.Match[bytes]], Cursor]:
        cursor = Cursor(self.file, self._footer)
        size, count = cursor.read(f"{self._length}i")
        if not size or count < 0 or (count == 0 and not 0 < size <= self.file.size - self._footer):
            raise ValueError("no footer is here, as after a download that reserved its space and broke off")
        return cursor.records(_MATRIX_ENTRY, count), cursor

    def list_blocks(self, position: int | None, resolution: int) -> tuple[np.ndarray, int, int]:
        """Describe the matrix at this position in the file, which is None for an empty one.

        Returns its blocks sorted by number, the side of a block in bins, and the number of blocks along the chromosome.
        """
        if position is None:
            return np.zeros(0, _BLOCK_ENTRY), 1, 1
        cursor = Cursor(self.file, position)
        for _ in range(cursor.read("iii")[2]):
            unit = cursor.text()
            size, side, across, count = cursor.read("20xiiii")
            if (unit, size) == ("BP", resolution):
                blocks = cursor.array(_BLOCK_ENTRY, count)
                blank = (blocks["number"] < 0) | (blocks["position"] < 1) | (blocks["size"] < 0)
                if blank.any() or (count and min(side, across) < 1):
                    raise ValueError("the list of blocks has blanks")
                blocks = blocks[blocks["size"] > 0]
                return blocks[np.argsort(blocks["number"], kind="stable")], side, across
            cursor.skip(count * _BLOCK_ENTRY.itemsize)
        raise ValueError("the matrix lacks a resolution that the header names")

    def _locate(self, blocks: np.ndarray, side: int, across: int) -> BlockLayout:
        """Work out from the blocks' numbers which area of the matrix each one covers."""
        major, minor = np.divmod(blocks["number"].astype(np.float64), across)
        if self.version < 9:
            # The blocks are squares in a grid.
            row, apart = np.minimum(major, minor), np.abs(major - minor)
            return BlockLayout(blocks, row * side, (row + 1) * side, (apart - 1) * side + 1, (apart + 1) * side, 0)
        # The blocks lie in strips parallel to the diagonal, and each strip is twice as wide as the one before. One bin
        # is added on both sides to allow for rounding. If the file states another ratio of widths, every strip is
        # assumed to cover all distances.
        nearest, farthest = np.zeros(len(blocks)), np.full(len(blocks), np.inf)
        if self._strips_double:
            depth = np.minimum(major, 32)
            nearest, farthest = (2**depth - 1) * 2**0.5 * side - 1, (2 ** (depth + 1) - 1) * 2**0.5 * side + 1
        return BlockLayout(blocks, minor * side, (minor + 1) * side, nearest, farthest, 0.5)

    def _vector_at(self, position: int) -> np.ndarray:
        cursor = Cursor(self.file, position)
        return cursor.array(np.dtype(f"<{self._value}"), cursor.number(self._length)).astype(np.float64)

    @cached_property
    def _vectors(self) -> dict[tuple[str, int], dict[int, int]]:
        """The file position of each normalisation vector, by its name and resolution and then by chromosome."""
        vectors: dict[tuple[str, int], dict[int, int]] = {}
        if (cursor := self._find_vector_list()) is None:
            return vectors
        for _ in range(cursor.number()):
            name, chromosome, unit = cursor.text(), cursor.number(), cursor.text()
            resolution, position, _ = cursor.read(f"iq{self._length}")
            if unit == "BP":
                vectors.setdefault((name, resolution), {})[chromosome] = position
        if vectors:
            # The vectors are at the end of the file, so reading the last one shows whether the file is truncated.
            self._vector_at(max(max(positions.values()) for positions in vectors.values()))
        return vectors

    def _find_vector_list(self) -> Cursor | None:
        if self._vector_list:
            position, length = self._vector_list
            return Cursor(self.file, position) if position > 0 and length > 0 else None
        cursor = Cursor(self.file, self._end_of_matrices)
        # Before version 9, the list is found by skipping the raw and then the normalised expected values. A file that
        # was never normalised ends after the raw ones.
        for labels in (1, 2):
            for _ in range(cursor.number()):
                for _ in range(labels):
                    cursor.text()
                cursor.skip(cursor.read("ii")[1] * 8)
                cursor.skip(cursor.number() * 12)
            if cursor.position == self.file.size:
                return None
        return cursor
