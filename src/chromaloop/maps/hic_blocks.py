"""Decoding the compressed blocks of pixels in a `.hic` file.

A block spans a thousand rows or more, so neighbouring requests often need the same block. Recently decoded blocks are
therefore cached. All open files share one cache, so that memory does not grow with the number of samples.
"""

import struct
import threading
from collections import OrderedDict

import numpy as np
from isal import isal_zlib

from chromaloop.maps.base import Pixels
from chromaloop.maps.hic_index import HicIndex

CACHE_BYTES = 96_000_000
_BYTES_PER_ENTRY = 2_000
_SPARSE, _DENSE = 1, 2
_EMPTY_SHORT = -(2**15)
_RECORD_OF_VERSION_6 = np.dtype([("x", "<i4"), ("y", "<i4"), ("value", "<f4")])


class _CacheEntry:
    """One block's place in the cache. A thread holds `lock` while it decodes the block, so that no other does."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pixels: Pixels | None = None
        self.size = 0


class _BlockCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[object, _CacheEntry] = OrderedDict()
        self._bytes = 0

    def entry(self, key: object) -> _CacheEntry:
        with self._lock:
            entry = self._entries.setdefault(key, _CacheEntry())
            self._entries.move_to_end(key)
            return entry

    def record_size(self, key: object, entry: _CacheEntry, size: int) -> None:
        """Record a decoded block's `size` in bytes, and drop the least recently used blocks until the rest fit."""
        with self._lock:
            if self._entries.get(key) is entry:
                entry.size = size
                self._bytes += size
            while self._bytes > CACHE_BYTES:
                self._bytes -= self._entries.popitem(last=False)[1].size


_cache = _BlockCache()


def read_blocks(index: HicIndex, blocks: np.ndarray, width: int, bins: int) -> list[Pixels]:
    """For each of `blocks`, its pixels with 0 <= column - row < width and column < bins.

    The arrays are shared with other threads through the cache, and must not be changed.
    """

    def read(key: tuple[object, int, int, int], entry: _CacheEntry) -> Pixels:
        with entry.lock:
            if entry.pixels is None:
                whole = decode(index.file.read(*key[-2:]), index.version)
                # Negative distances become huge when read as unsigned, so this also drops the lower triangle.
                near = ((whole.columns - whole.rows).view(np.uint32) < width) & (whole.columns < bins)
                entry.pixels = whole.where(near)
                _cache.record_size(key, entry, _BYTES_PER_ENTRY + sum(values.nbytes for values in entry.pixels))
            return entry.pixels

    keys = [(index.identity, width, position, size) for _, position, size in blocks.tolist()]
    entries = [(key, _cache.entry(key)) for key in keys]
    # Blocks that another thread is decoding come last, so that this one works instead of waiting.
    for key, entry in entries:
        if not entry.lock.locked():
            read(key, entry)
    return [read(key, entry) for key, entry in entries]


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
    if data[at - 1] == _SPARSE:
        x, y, values = _decode_sparse(data, at, "i" if wide_x else "h", "i" if wide_y else "h", value)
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


def _decode_sparse(
    data: bytes, at: int, x_type: str, y_type: str, value: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The x, y and value of each pixel in a sparse block, which lists each y with its records of x and value."""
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
