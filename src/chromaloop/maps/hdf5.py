"""Fast slices of a cooler's pixel columns."""

import h5py
import numpy as np
from zlib_ng import zlib_ng

_SHUFFLE_THEN_GZIP = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]


class Column:
    """A one-dimensional dataset.

    HDF5 inflates chunks under a global lock. For cooler's usual layout we take the raw chunks from it and inflate
    them here, which is over twice as fast on one thread and lets other threads run. Taking a raw chunk
    holds that lock only from h5py 3.16 on; with an older h5py, threads crash the process.
    """

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset, self._id, self._dtype = dataset, dataset.id, dataset.dtype
        properties = dataset.id.get_create_plist()
        filters = [properties.get_filter(index)[0] for index in range(properties.get_nfilters())]
        usual = filters == _SHUFFLE_THEN_GZIP and self._dtype.str[0] == "<"
        self._chunk = dataset.chunks[0] if usual else 0

    def read(self, start: int, stop: int) -> np.ndarray:
        if not self._chunk or start >= stop:
            return self._dataset[start:stop]
        first, size = start - start % self._chunk, self._dtype.itemsize
        chunks = [self._id.read_direct_chunk((offset,)) for offset in range(first, stop, self._chunk)]
        if any(skipped_filters for skipped_filters, _ in chunks):
            return self._dataset[start:stop]
        inflated = b"".join([zlib_ng.decompress(chunk, bufsize=self._chunk * size) for _, chunk in chunks])
        planes = np.frombuffer(inflated, np.uint8).reshape(len(chunks), size, self._chunk)
        used = [byte for byte in range(size) if planes[:, byte].max()]
        # Bin numbers are stored in 8 bytes and nearly always fit 3.
        dtype = np.dtype("<i4") if self._dtype.kind in "iu" and size > 4 and max(used, default=0) < 3 else self._dtype
        values = np.zeros((len(chunks), self._chunk, dtype.itemsize), np.uint8)
        for byte in used:
            values[:, :, byte] = planes[:, byte]
        return values.view(dtype).ravel()[start - first : stop - first]
