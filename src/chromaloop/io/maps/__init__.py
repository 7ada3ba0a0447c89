"""Contact map files. `open_map` tells the format from the content."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from chromaloop.errors import ChromaloopError
from chromaloop.io.map_paths import split_source
from chromaloop.io.maps.aligned import align
from chromaloop.io.maps.base import ContactMap, Pixels, foreign
from chromaloop.io.maps.convert import refuse_other_text
from chromaloop.io.output import StrPath

__all__ = ["ContactMap", "MapSource", "Pixels", "open_map", "open_maps"]

MapSource = StrPath | ContactMap

_SUFFIXES = (".cool", ".mcool", ".scool", ".hic")


def open_map(source: MapSource, chromosome: str | None = None) -> ContactMap:
    """Open a map read-only.

    What follows `::` in `source` is a cooler's group, HiC-Pro's bins file or a dump's chromosome. `chromosome`
    names a dump that is named neither there nor by its file.
    """
    if isinstance(source, ContactMap):
        return source
    if not isinstance(source, str | os.PathLike):
        raise ChromaloopError(f"give a map as its path, not as a {type(source).__name__}; a Cooler's path is its .uri")
    if str(source).startswith(("http:/", "https:/", "ftp:/", "s3:/", "gs:/")):
        raise ChromaloopError(f"{source} is an address; download the map and give its file")
    file, part = split_source(source)
    path, start = str(file), _first_bytes(file)
    if start.startswith(b"\x89HDF"):
        from chromaloop.io.maps.cool import CoolMap

        return CoolMap(path, part)
    if start.startswith(b"HIC\0"):
        from chromaloop.io.maps.hic import HicMap

        if part:
            raise ChromaloopError(f"a .hic file has no groups; leave out ::{part} and use --resolution")
        return HicMap(path)
    gzipped = start.startswith(b"\x1f\x8b")
    if path.lower().removesuffix(".gz").endswith(_SUFFIXES):
        if gzipped:
            raise ChromaloopError(f"{path} is gzipped; unpack it with gunzip first")
        raise ChromaloopError(f"{path} is neither a cooler nor a .hic file, despite its name; check where it came from")
    if b"\0" in start and not gzipped and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise foreign(path, "it is a binary file of another kind")
    refuse_other_text(path, gzipped)
    from chromaloop.io.maps.text import open_text_map

    return open_text_map(path, part, chromosome)


def open_maps(sources: MapSource | Sequence[MapSource], chromosome: str | None = None) -> list[ContactMap]:
    """Maps of one assembly, all with the same `chromsizes`, in the first one's spelling."""
    several = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
    if not several:
        raise ChromaloopError("give at least one map")
    named = [split_source(each) for each in several if isinstance(each, str | os.PathLike)]
    places = [(file.resolve(), part) for file, part in named]
    if twice := [file for (file, _), place in zip(named, places, strict=True) if places.count(place) > 1]:
        raise ChromaloopError(f"the map {twice[0]} is given twice, and its contacts would count twice; drop one")
    return align([open_map(source, chromosome) for source in several])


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
