"""The pixels in a `.hic` file's compressed blocks.

A block spans a thousand rows or more, so neighbouring requests need the same ones. The latest are kept, for all
open files together, so that memory does not grow with the number of samples.
"""

import struct
import threading
from collections import OrderedDict

import numpy as np
from isal import isal_zlib

from chromaloop.maps.base import Pixels
from chromaloop.maps.hic_index import HicIndex

KEPT_BYTES = 96_000_000
_BYTES_PER_ENTRY = 2_000
_ROWS, _DENSE = 1, 2
_EMPTY_SHORT = -(2**15)
_RECORD_OF_VERSION_6 = np.dtype([("x", "<i4"), ("y", "<i4"), ("value", "<f4")])


class _Slot:
    """One block's pixels. The thread that decodes them holds `lock`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pixels: Pixels | None = None
        self.size = 0


class _RecentBlocks:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: OrderedDict[object, _Slot] = OrderedDict()
        self._bytes = 0

    def slot(self, key: object) -> _Slot:
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
            return slot

    def count(self, key: object, slot: _Slot, size: int) -> None:
        """Note a filled slot's `size` in bytes, and forget the oldest slots until the rest fit."""
        with self._lock:
            if self._slots.get(key) is slot:
                slot.size = size
                self._bytes += size
            while self._bytes > KEPT_BYTES:
                self._bytes -= self._slots.popitem(last=False)[1].size


_recent = _RecentBlocks()


def read_blocks(index: HicIndex, blocks: np.ndarray, width: int, bins: int) -> list[Pixels]:
    """For each of `blocks`, its pixels with 0 <= column - row < width and column < bins. Threads share the arrays."""

    def read(key: tuple[object, int, int, int], slot: _Slot) -> Pixels:
        with slot.lock:
            if slot.pixels is None:
                whole = decode(index.file.read(*key[-2:]), index.version)
                # Read as unsigned, the lower triangle is far outside the band.
                near = ((whole.columns - whole.rows).view(np.uint32) < width) & (whole.columns < bins)
                slot.pixels = whole.where(near)
                _recent.count(key, slot, _BYTES_PER_ENTRY + sum(values.nbytes for values in slot.pixels))
            return slot.pixels

    keys = [(index.identity, width, position, size) for _, position, size in blocks.tolist()]
    slots = [(key, _recent.slot(key)) for key in keys]
    # Blocks that another thread is decoding come last, so that this one works instead of waiting.
    for key, slot in slots:
        if not slot.lock.locked():
            read(key, slot)
    return [read(key, slot) for key, slot in slots]


def decode(block: bytes, version: int) -> Pixels:
    """A compressed block's pixels, as int32, int32 and float32. The format calls our rows x and our columns y."""
    data = isal_zlib.decompress(block, bufsize=4 * len(block))
    if version < 7:
        records = np.frombuffer(data, _RECORD_OF_VERSION_6, struct.unpack_from("<i", data)[0], 4)
        return Pixels(*(records[field].copy() for field in ("x", "y", "value")))
    _, x_origin, y_origin, floats = struct.unpack_from("<iii?", data)
    wide_x, wide_y = struct.unpack_from("??", data, 13) if version >= 9 else (False, False)
    at = 16 if version >= 9 else 14
    value = "<f4" if floats else "<i2"
    if data[at - 1] == _ROWS:
        x, y, values = _rows(data, at, "i" if wide_x else "h", "i" if wide_y else "h", value)
    elif data[at - 1] == _DENSE:
        count, width = struct.unpack_from("<ih", data, at)
        if width < 1:
            raise ValueError("a dense block has no width")
        values = np.frombuffer(data, value, count, at + 6)
        filled = np.flatnonzero(~np.isnan(values) if floats else values != _EMPTY_SHORT)
        (y, x), values = np.divmod(filled.astype(np.int32), width), values[filled]
    else:
        raise ValueError("an unknown kind of block")
    x += x_origin
    y += y_origin
    return Pixels(x, y, values.astype(np.float32))


def _rows(data: bytes, at: int, x_type: str, y_type: str, value: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A sparse block lists each y, its number of records, and then those records."""
    record, head = np.dtype([("x", f"<{x_type}"), ("value", value)]), struct.Struct(f"<{y_type}{x_type}")
    (count,) = struct.unpack_from(f"<{y_type}", data, at)
    at += struct.calcsize(y_type)
    rows, lengths, runs = [], [], []
    unpack, head_size, record_size = head.unpack_from, head.size, record.itemsize
    for _ in range(count):
        row, length = unpack(data, at)
        start = at + head_size
        at = start + length * record_size
        rows.append(row)
        lengths.append(length)
        runs.append(data[start:at])
    if at > len(data):
        raise ValueError("a block breaks off")
    records = np.frombuffer(b"".join(runs), record)
    return records["x"].astype(np.int32), np.repeat(np.array(rows, np.int32), lengths), records["value"]
