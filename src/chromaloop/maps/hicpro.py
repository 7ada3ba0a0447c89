"""HiC-Pro's matrix, which refers by number to the bins in a second file."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.io.map_paths import raw_matrix
from chromaloop.io.tables import numbers, read_table, row_error
from chromaloop.maps.base import ContactMap, Pixels, grid_size
from chromaloop.maps.memory import MemoryMap
from chromaloop.maps.text import MAX_POSITION, check_count, check_file, read_triples

log = logging.getLogger(__name__)


def read_matrix(path: str, bins_path: Path, first_number: int | None) -> ContactMap:
    """Read a whole matrix. `first_number` is the number that it gives the first bin, if the user has stated it."""
    check_file(Path(path))
    table = read_table(bins_path)
    if table.shape[1] < 4 or table.empty:
        raise ChromaloopError(f"{bins_path} is not HiC-Pro's bins file; it must hold chromosome, start, end and number")
    starts, ends, ids = (numbers(table, column, whole=True) for column in table.columns[1:4])
    chrom_codes, names = pd.factorize(table.iloc[:, 0])
    index = pd.Index(ids)
    if (bad := (chrom_codes < 0) | (starts < 0) | (ends <= starts) | (ends > MAX_POSITION) | index.duplicated()).any():
        raise row_error(table, bad, "a bin needs a chromosome, an end after its start, and a number of its own")
    sizes = pd.Series(ends).groupby(chrom_codes).max().to_numpy()
    resolution = grid_size(str(bins_path), starts, ends, ends == sizes[chrom_codes])
    bin_numbers = (starts // resolution).astype(np.uint32)

    if first_number is None:
        first_number = _find_first_number(path, bins_path, int(ids.min()), int(ids.max()))
    if first_number != ids.min():
        log.info("%s: its bins are numbered from %d, unlike those of %s", path, first_number, bins_path.name)
        index += first_number - ids.min()

    parts: dict[str, list[Pixels]] = {name: [] for name in names}
    count, trans = 0, np.zeros(2)
    for chunk, pixels in read_triples(path):
        i, j = index.get_indexer(pixels.rows), index.get_indexer(pixels.columns)
        if (unknown := (i < 0) | (j < 0)).any():
            raise row_error(chunk, unknown, f"a bin is not in {bins_path}; give the bins file made with this matrix")
        cis = np.flatnonzero(chrom_codes[i] == chrom_codes[j])
        trans += np.bincount(i > j, np.nan_to_num(pixels.values) * (chrom_codes[i] != chrom_codes[j]), 2)
        for members in pd.Series(cis).groupby(chrom_codes[i[cis]]).indices.values():
            own = cis[members]
            parts[names[chrom_codes[i[own[0]]]]].append(
                Pixels(bin_numbers[i[own]], bin_numbers[j[own]], pixels.values[own])
            )
        count += len(cis)
        check_count(path, count)
    chromsizes = dict(zip(names, sizes.tolist(), strict=True))
    # If the two triangles hold the same, one is the other's mirror image.
    between = float(trans[0] if np.isclose(trans[0], trans[1], rtol=1e-6) else trans.sum())
    return MemoryMap(
        path, "HiC-Pro matrix", resolution, chromsizes, parts, sizes_known=True, sum_repeats=True, trans=between
    )


def _find_first_number(path: str, bins_path: Path, lowest: int, highest: int) -> int:
    """The number that the matrix gives the first bin. The bins file numbers them from `lowest` to `highest`.

    HiC-Pro counts from 1, but some versions of iced, which balances its matrices, write them counted from 0.
    """
    _, sample = next(read_triples(path))
    balanced = "_iced" in Path(path).name.lower() or (sample.values != np.rint(sample.values)).any()
    if lowest != 1 or not balanced:
        return lowest
    raw = raw_matrix(Path(path), bins_path)
    if raw and len(fitting := _numberings_that_fit(sample, raw)) == 1:
        return fitting[0]
    for _, pixels in read_triples(path):
        if min(pixels.rows.min(), pixels.columns.min()) == 0:
            return 0
        if max(pixels.rows.max(), pixels.columns.max()) >= highest:
            return 1
    raise ChromaloopError(
        f"{path} is balanced, and nothing shows whether its bins are numbered from 0 or from 1, which depends on the "
        f"version of iced; give HiC-Pro's raw matrix, or state it, as in {path}::{bins_path}::from1"
    )


def _numberings_that_fit(sample: Pixels, raw: Path) -> list[int]:
    """The first numbers, of 0 and 1, under which the raw matrix holds every pixel in a `sample` of the balanced one."""
    sample = sample.where(sample.values > 0)
    unseen = {first: _keys(sample.rows + 1 - first, sample.columns + 1 - first) for first in (0, 1)}
    for _, pixels in read_triples(str(raw)):
        held = _keys(pixels.rows, pixels.columns)
        unseen = {first: keys[~np.isin(keys, held)] for first, keys in unseen.items()}
        # Rows are in order, so the rest of the file need not be read.
        if pixels.rows[-1] > sample.rows.max(initial=0) + 1 and not all(map(len, unseen.values())):
            break
    return [first for first, keys in unseen.items() if not len(keys)]


def _keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One number for each pixel, which is the same in both triangles."""
    return np.minimum(rows, columns) << 32 | np.maximum(rows, columns)
