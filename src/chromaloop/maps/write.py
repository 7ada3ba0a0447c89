"""Writing a band of counts as a `.cool` file, in version 3 of cooler's schema."""

import h5py
import numpy as np

from chromaloop.io.output import StrPath


def write_cool(counts: np.ndarray, chrom: str, resolution: int, path: StrPath) -> None:
    """Write one chromosome. `counts` has shape (bins, width), and `counts[i, d]` is the count of bins i and i + d."""
    bins, (rows, offsets) = len(counts), np.nonzero(counts)
    values, edges = counts[rows, offsets].astype(np.int32), np.arange(bins + 1, dtype=np.int32) * resolution
    columns = {
        "chroms/name": np.array([chrom.encode()]),
        "chroms/length": edges[-1:],
        "bins/chrom": np.zeros(bins, h5py.enum_dtype({chrom: 0}, np.int32)),
        "bins/start": edges[:-1],
        "bins/end": edges[1:],
        "pixels/bin1_id": rows,
        "pixels/bin2_id": rows + offsets,
        "pixels/count": values,
        "indexes/chrom_offset": np.array([0, bins]),
        "indexes/bin1_offset": np.searchsorted(rows, np.arange(bins + 1)),
    }
    with h5py.File(path, "w") as file:
        for name, column in columns.items():
            file.create_dataset(name, data=column, maxshape=(None,), shuffle=True, compression="gzip")
        file.attrs.update({"format": "HDF5::Cooler", "format-version": 3, "storage-mode": "symmetric-upper"})
        file.attrs.update({"bin-type": "fixed", "bin-size": resolution, "generated-by": "chromaloop"})
        file.attrs.update({"nchroms": 1, "nbins": bins, "nnz": len(values), "sum": values.sum(dtype=np.int64)})
