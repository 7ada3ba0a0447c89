"""Opening HDF5 files, following their links, and reading their columns quickly."""

from contextlib import suppress
from typing import Any

import h5py
import numpy as np
from zlib_ng import zlib_ng

from chromaloop.errors import ChromaloopError

_PLUGIN_NAMES = {32001: "Blosc", 32004: "LZ4", 32008: "bitshuffle", 32015: "zstd", 32026: "Blosc2", 307: "bzip2"}
_SHUFFLE_THEN_GZIP = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]


def open_hdf5(path: str) -> h5py.File:
    """HDF5 refuses a file that this process already has open with other flags, so the usual flags are tried first."""
    try:
        return h5py.File(path, "r")
    except OSError:
        # Some network file systems have no locks.
        return h5py.File(path, "r", locking=False)


def member(group: h5py.Group, name: str, path: str) -> Any:
    """`group[name]`. If that is a link to another file which cannot be opened, the error names that file."""
    try:
        return group[name]
    except KeyError:
        link = group.get(name, getlink=True)
        if isinstance(link, h5py.ExternalLink):
            raise ChromaloopError(
                f"{path} links to {link.filename}::{link.path}, which is missing or unreadable; put that file beside it"
            ) from None
        raise


def check_filters(dataset: object, path: str) -> None:
    """Make sure that HDF5 can decompress `dataset`. The package hdf5plugin is loaded if it is needed and installed."""
    for code in _filters(dataset) if isinstance(dataset, h5py.Dataset) else []:
        if not h5py.h5z.filter_avail(code):
            # It takes about 200 MB, so it is not part of a plain install.
            with suppress(ImportError):
                import hdf5plugin  # noqa: F401
        if not h5py.h5z.filter_avail(code):
            method = _PLUGIN_NAMES.get(code, f"HDF5 filter {code}")
            raise ChromaloopError(
                f"{path} is compressed with {method}, which needs a plugin; "
                "`pip install hdf5plugin` provides the common ones"
            )


def _filters(dataset: h5py.Dataset) -> list[int]:
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(index)[0] for index in range(properties.get_nfilters())]


class Column:
    """A one-dimensional dataset that several threads can read at once.

    HDF5 decompresses chunks while it holds a global lock. For cooler's usual compression, this class fetches the
    compressed chunks and decompresses them itself, which is over twice as fast and lets other threads run. It needs
    h5py 3.16 or later: older versions fetch a chunk without taking the lock, and threads then crash the process.
    """

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset, self._id, self._dtype = dataset, dataset.id, dataset.dtype
        usual = _filters(dataset) == _SHUFFLE_THEN_GZIP and self._dtype.str[0] == "<"
        self._chunk = dataset.chunks[0] if usual else 0

    def read(self, start: int, stop: int) -> np.ndarray:
        if not self._chunk or start >= stop:
            return self._dataset[start:stop]
        first, size = start - start % self._chunk, self._dtype.itemsize
        chunks = [self._id.read_direct_chunk((offset,)) for offset in range(first, stop, self._chunk)]
        if any(skipped_filters for skipped_filters, _ in chunks):
            return self._dataset[start:stop]
        inflated = b"".join([zlib_ng.decompress(chunk, bufsize=self._chunk * size) for _, chunk in chunks])
        # HDF5's shuffle filter stores the first byte of every value, then the second byte of every value, and so on.
        planes = np.frombuffer(inflated, np.uint8).reshape(len(chunks), size, self._chunk)
        used = [byte for byte in range(size) if planes[:, byte].max()]
        # Bin numbers are stored in 8 bytes but nearly always fit in 3, and int32 halves the memory that they take.
        dtype = np.dtype("<i4") if self._dtype.kind in "iu" and size > 4 and max(used, default=0) < 3 else self._dtype
        values = np.zeros((len(chunks), self._chunk, dtype.itemsize), np.uint8)
        for byte in used:
            values[:, :, byte] = planes[:, byte]
        return values.view(dtype).ravel()[start - first : stop - first]
