"""Opening contact map files. `as_map` recognises a file's format by its content."""

import os
import re
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from chromaloop.errors import ChromaloopError
from chromaloop.io.map_paths import bins_file, split_numbering, split_source
from chromaloop.io.named import as_list, named_files
from chromaloop.io.output import StrPath
from chromaloop.maps.aligned import align
from chromaloop.maps.base import ContactMap, Pixels
from chromaloop.maps.convert import refuse_other_forms

__all__ = ["ContactMap", "MapSource", "Maps", "Pixels", "as_map", "as_maps", "named_maps"]


@runtime_checkable
class Cooler(Protocol):
    """The part of a `cooler.Cooler` that is used here. It is a protocol so that cooler need not be installed."""

    @property
    def uri(self) -> str: ...


MapSource = StrPath | Cooler | ContactMap
"""A path, a URI such as `sample.mcool::/resolutions/5000`, or a `cooler.Cooler`."""

Maps = MapSource | Sequence[MapSource] | Mapping[str, MapSource]
"""One map, several, or several by name."""

_ASSEMBLY_NAME = re.compile(r"([a-z]+)(\d+)")
_SUFFIXES = (".cool", ".mcool", ".scool", ".hic")


def as_map(source: MapSource, chromosome: str | None = None) -> ContactMap:
    """Open a map read-only.

    `source` may end in `::PART`, which names a cooler's group, a group of an `.scool`'s cells, HiC-Pro's bins file or
    a dump's chromosome. `chromosome` is used only for a dump whose chromosome is named neither there nor by its file.
    """
    if isinstance(source, ContactMap):
        return source
    source = uri_of(source)
    if str(source).startswith(("http:/", "https:/", "ftp:/", "s3:/", "gs:/")):
        raise ChromaloopError(f"{source} is an address; download the map and give its file")
    file, part = split_source(source)
    path, start = str(file), _first_bytes(file)
    if start.startswith(b"\x89HDF"):
        return _open_cooler(path, part)
    if start.startswith(b"HIC\0"):
        from chromaloop.maps.hic import HicMap

        if part:
            raise ChromaloopError(f"a .hic file has no groups; leave out ::{part} and use `resolution`")
        return HicMap(path)
    if path.lower().removesuffix(".gz").endswith(_SUFFIXES):
        if start.startswith(b"\x1f\x8b"):
            raise ChromaloopError(f"{path} is gzipped; unpack it with gunzip first")
        raise ChromaloopError(f"{path} is neither a cooler nor a .hic file, despite its name; check where it came from")
    refuse_other_forms(path)
    from chromaloop.maps.hicpro import read_matrix
    from chromaloop.maps.text import read_dump

    if bins := bins_file(file, part):
        return read_matrix(path, bins, split_numbering(part)[1])
    return read_dump(path, split_numbering(part)[0], chromosome)


def as_maps(sources: Maps, chromosome: str | None = None) -> list[ContactMap]:
    """Open maps of one assembly to be used together. All get the same `chromsizes`, spelt as in the first map."""
    several = list(sources.values()) if isinstance(sources, Mapping) else as_list(sources)
    if not several:
        raise ChromaloopError("give at least one map")
    named = [split_source(uri_of(each)) for each in several if not isinstance(each, ContactMap)]
    places = [(file.resolve(), part.strip("/")) for file, part in named]
    if twice := [file for (file, _), place in zip(named, places, strict=True) if places.count(place) > 1]:
        raise ChromaloopError(f"the map {twice[0]} is given twice, and its contacts would count twice; drop one")
    opened = [as_map(source, chromosome) for source in several]
    refuse_shared_cells(opened)
    maps = align(opened)
    builds: dict[str, tuple[str, ContactMap]] = {}
    for each in maps:
        # `hg38` and `GRCh38` are the same assembly, so only names with the same prefix, such as hg19, are compared.
        if build := _ASSEMBLY_NAME.fullmatch((each.assembly or "").lower()):
            number, first = builds.setdefault(build[1], (build[2], each))
            if number != build[2]:
                raise ChromaloopError(
                    f"{first.path} is of {first.assembly} and {each.path} of {each.assembly}; use maps of one assembly"
                )
    return maps


def refuse_shared_cells(maps: Iterable[ContactMap]) -> None:
    """Refuse two groups of one `.scool` that have a cell in common."""
    owners: dict[tuple[Path, str], ContactMap] = {}
    for each in maps:
        file = split_source(each.path)[0].resolve()
        for cell in each.cells:
            if (other := owners.setdefault((file, cell), each)) is not each:
                raise ChromaloopError(
                    f"{other.path} and {each.path} share cells, such as {cell}, whose contacts would count twice; "
                    "put each cell in one group"
                )


def named_maps(maps: Maps) -> dict[str, MapSource]:
    """The maps by name. Names come from a dict's keys or from `NAME=FILE`, and otherwise from the file's name."""
    if isinstance(maps, Mapping):
        return dict(maps)
    sources = as_list(maps)
    uris = [uri_of(each) for each in sources]
    # A sample is named after its file in `a.mcool::/resolutions/5000`, but after its group in `all.h5::/a`.
    stems = [re.sub(r"::/?resolutions/\d+$", "", uri) for uri in uris]
    return {
        name: source if isinstance(source, ContactMap) else f"{file}{uri[len(stem) :]}"
        for (name, file), source, uri, stem in zip(named_files(stems).items(), sources, uris, stems, strict=True)
    }


def uri_of(source: MapSource) -> str:
    if isinstance(source, ContactMap):
        return source.path
    if isinstance(source, Cooler):
        return source.uri.removesuffix("::/")
    if not isinstance(source, str | os.PathLike):
        raise ChromaloopError(f"give a map as its path or as a Cooler, not as a {type(source).__name__}")
    return str(source)


def _open_cooler(path: str, part: str) -> ContactMap:
    from chromaloop.maps.cool import CoolMap, reading
    from chromaloop.maps.cool_groups import is_group_of_cells

    with reading(path):
        if not is_group_of_cells(path, part):
            return CoolMap(path, part)
    from chromaloop.maps.scool import PooledCells

    return PooledCells(path, "" if part.strip("/") in ("", "cells") else part)


def _first_bytes(path: Path) -> bytes:
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a pipe or a device"
            raise ChromaloopError(f"{path} is {kind}; give the map's file")
        with path.open("rb") as file:
            start = file.read(512)
    except OSError as error:
        raise ChromaloopError(f"cannot read the map {path}: {error.strerror}; check the path") from error
    if not start:
        raise ChromaloopError(f"{path} is empty; copy or download it again")
    return start
