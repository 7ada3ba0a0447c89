"""Reading parts of a large binary file from several threads or forked processes.

The file is not mapped into memory. A mapping counts in full against a cluster's limit on address space, and it kills
the process if the file shrinks.
"""

import os
import re
import struct
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from chromaloop.errors import ChromaloopError

READ_AHEAD_BYTES = 16_384


class BinaryFile:
    """An open file. Each read names its own position, so readers do not disturb each other."""

    def __init__(self, path: str) -> None:
        self._path, self._descriptor = path, os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        self._seeking = threading.Lock()
        weakref.finalize(self, os.close, self._descriptor)
        self.size = os.fstat(self._descriptor).st_size

    def read(self, position: int, size: int) -> bytes:
        self.check_span(position, size)
        content = b""
        while len(content) < size:
            more = self._read_at(position + len(content), size - len(content))
            if not more:
                raise ChromaloopError(f"{self._path} shrank while it was being read; run again once it is complete")
            content += more
        return content

    def check_span(self, position: int, size: int) -> None:
        if not 0 <= position <= position + size <= self.size:
            raise ValueError("a position or a length leads out of the file")

    def _read_at(self, position: int, size: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self._descriptor, size, position)
        # Windows has no pread. It has no forks either, so a lock is enough to guard the file's position.
        with self._seeking:
            os.lseek(self._descriptor, position, os.SEEK_SET)
            return os.read(self._descriptor, size)


class Cursor:
    """Reads little-endian values one after another, from `position` on. A cursor belongs to one thread."""

    def __init__(self, file: BinaryFile, position: int) -> None:
        file.check_span(position, 0)
        self._file, self.position = file, position
        self._buffer, self._buffer_start = b"", position

    def skip(self, size: int) -> None:
        self._file.check_span(self.position, size)
        self.position += size

    def read(self, layout: str) -> tuple[Any, ...]:
        """The values that `layout` describes, in the notation of `struct`."""
        return struct.unpack(f"<{layout}", self._take(struct.calcsize(f"<{layout}")))

    def number(self, kind: str = "i") -> int:
        return self.read(kind)[0]

    def array(self, dtype: np.dtype, count: int) -> np.ndarray:
        return np.frombuffer(self._take(count * dtype.itemsize), dtype)

    def text(self) -> str:
        """A string that ends in a zero byte."""
        while (end := self._buffer.find(b"\0", self._offset)) < 0:
            self._read_ahead(2 * self._buffered)
        return self._take(end + 1 - self._offset)[:-1].decode(errors="replace")

    def records(self, pattern: re.Pattern[bytes], count: int) -> Iterator[re.Match[bytes]]:
        """The next `count` short records, each of which must match `pattern`. Read them all before anything else."""
        buffer, offset = self._buffer, self._offset
        for _ in range(count):
            if (record := pattern.match(buffer, offset)) is None:
                self.position = self._buffer_start + offset
                self._read_ahead(0)
                buffer = self._buffer
                if (record := pattern.match(buffer)) is None:
                    raise ValueError("a list breaks off")
            offset = record.end()
            yield record
        self.position = self._buffer_start + offset

    @property
    def _offset(self) -> int:
        return self.position - self._buffer_start

    @property
    def _buffered(self) -> int:
        return max(len(self._buffer) - self._offset, 0)

    def _take(self, size: int) -> bytes:
        self._file.check_span(self.position, size)
        if size > self._buffered:
            self._read_ahead(size)
        start = self._offset
        self.position += size
        return self._buffer[start : start + size]

    def _read_ahead(self, wanted: int) -> None:
        """Fill the buffer from the current position, with at least `wanted` bytes if the file has as many left."""
        size = min(max(wanted, READ_AHEAD_BYTES), self._file.size - self.position)
        if size <= self._buffered:
            raise ValueError("a value breaks off")
        self._buffer, self._buffer_start = self._file.read(self.position, size), self.position
