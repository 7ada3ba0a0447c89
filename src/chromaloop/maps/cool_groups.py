"""Finding the coolers of one map in an HDF5 file."""

import posixpath

import h5py
import numpy as np

from chromaloop.errors import ChromaloopError, listing
from chromaloop.maps.base import grid_size
from chromaloop.maps.convert import other_hdf5
from chromaloop.maps.hdf5 import check_filters, member, open_hdf5

TABLES = ("chroms", "bins", "pixels", "indexes")


def find_coolers(file: h5py.File, group: str, path: str) -> dict[int, h5py.Group]:
    """The map's coolers by bin size: a single one, or siblings that are each named after their resolution.

    Only `group` is searched, or the whole file if `group` is empty.
    """
    name = "/" + group.strip("/")
    found = _coolers_in(member(file, name, path), name, path) if name in file else {}
    if not found:
        held = _coolers_in(file, "/", path)
        if not held:
            raise other_hdf5(path, file)
        raise ChromaloopError(f"{path} has no cooler at ::{group}; it holds {listing(held)}")
    if len(found) > 1 and not _are_resolutions(found):
        raise ChromaloopError(f"{path} holds several maps ({listing(found)}); name one, as in {path}::{min(found)}")
    coolers = list(found.values())
    for table in (member(cooler, table, path) for cooler in coolers for table in TABLES):
        for column in table:
            check_filters(member(table, column, path), path)
    return _by_bin_size(coolers, path)


def is_group_of_cells(path: str, part: str) -> bool:
    """Whether the file is an `.scool`, and `part` is anything but the name of one cooler in it."""
    with open_hdf5(path) as file:
        is_scool = {"cells", "chroms", "bins"} <= set(file) and "pixels" not in file
        return is_scool and f"{part}/pixels" not in file


def measure_bins(cooler: h5py.Group, path: str) -> int:
    """The bin size in bp, from the table of bins."""
    starts, ends = (cooler["bins"][column][:].astype(np.int64) for column in ("start", "end"))
    last = np.zeros(len(starts), bool)
    last[cooler["indexes/chrom_offset"][1:] - 1] = True
    return grid_size(path, starts, ends, last)


def _coolers_in(group: object, name: str, path: str) -> dict[str, h5py.Group]:
    """The coolers in or below `group`, by the names that lead to them.

    The name is passed along because h5py calls the target of an external link by its name in the other file.
    """
    if not isinstance(group, h5py.Group):
        return {}
    if set(TABLES) <= set(group):
        return {name: group}
    found: dict[str, h5py.Group] = {}
    for child in group:
        found |= _coolers_in(member(group, child, path), posixpath.join(name, child), path)
    return found


def _are_resolutions(coolers: dict[str, h5py.Group]) -> bool:
    parents, names = zip(*map(posixpath.split, coolers), strict=True)
    sizes = {str(each.attrs.get("bin-size")) for each in coolers.values()}
    return len(set(parents)) == 1 and len(sizes) == len(coolers) and all(name.isdigit() for name in names)


def _by_bin_size(coolers: list[h5py.Group], path: str) -> dict[int, h5py.Group]:
    """An `.mcool` may keep the restriction fragments from which its regular bins were made; those are left out."""
    stated = {str(each.attrs.get("bin-size")): each for each in coolers}
    regular = {int(size): each for size, each in stated.items() if size.isdigit() and int(size) > 0}
    # Some writers leave the attribute out although their bins are regular.
    return regular or {measure_bins(each, path): each for each in coolers}
