"""Several maps taken together: their names, whether they can be compared, and the bin size to read them at."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.analysis.pairs import bin_size
from chromaloop.calling.plan import chosen_resolutions
from chromaloop.contacts.depth import COARSEST, measure_depth, usable_resolutions
from chromaloop.contacts.load import stored_resolution
from chromaloop.contacts.thinning import not_raw
from chromaloop.errors import ChromaloopError, listing
from chromaloop.genome import Length, format_length, parse_length
from chromaloop.io.coordinates import match_chromosomes
from chromaloop.io.loops import LoopSource, read_loops
from chromaloop.io.maps import ContactMap, MapSource, open_maps
from chromaloop.io.named import named_files

Maps = MapSource | Sequence[MapSource] | Mapping[str, MapSource]
"""One map, several, or several by name. A map without a name is called after its file."""

ROWS_TO_PROBE = 500
_BUILD = re.compile(r"([a-z]+)(\d+)")


def named_maps(maps: Maps) -> dict[str, MapSource]:
    if isinstance(maps, Mapping):
        return dict(maps)
    sources = list(maps) if isinstance(maps, Sequence) and not isinstance(maps, str) else [maps]
    opened = {Path(each.path): each for each in sources if isinstance(each, ContactMap)}
    paths = [source_of_map(each) for each in sources]
    # In `a.mcool::/resolutions/5000` the file names the sample, and in `all.h5::/a` the group does.
    stems = [re.sub(r"::/?resolutions/\d+$", "", path) for path in paths]
    files = named_files(stems)
    return {
        name: opened.get(file, f"{file}{path[len(stem) :]}")
        for (name, file), path, stem in zip(files.items(), paths, stems, strict=True)
    }


def source_of_map(source: MapSource) -> str:
    return source.path if isinstance(source, ContactMap) else str(source)


def open_alike(sources: Sequence[MapSource]) -> list[ContactMap]:
    """Maps of one assembly, by their chromosomes and by the build that they declare."""
    maps = open_maps(sources)
    builds: dict[str, tuple[str, ContactMap]] = {}
    for each in maps:
        # `hg38` and `GRCh38` are one assembly, so only names of one series can disagree.
        if build := _BUILD.fullmatch((each.assembly or "").lower()):
            number, first = builds.setdefault(build[1], (build[2], each))
            if number != build[2]:
                raise ChromaloopError(
                    f"{first.path} is of {first.assembly} and {each.path} of {each.assembly}; use maps of one assembly"
                )
    return maps


def check_same_bins(maps: Sequence[ContactMap]) -> None:
    """Some bin size must be stored in every map."""
    if not set.intersection(*(set(each.resolutions) for each in maps)):
        held = listing((f"{each.path}: {listing(map(format_length, each.resolutions), 3)}" for each in maps), 4)
        common = format_length(usable_resolutions(maps)[0]).replace(" ", "")
        raise ChromaloopError(f"the maps differ in their bins ({held}); bin them alike, or add --resolution {common}")


def check_raw(contact_map: ContactMap, resolution: int) -> None:
    """A quick look at the start of the longest chromosome with contacts."""
    stored = stored_resolution(contact_map, resolution)
    for chrom in sorted(contact_map.chromsizes, key=lambda name: -contact_map.chromsizes[name]):
        if rows := contact_map.occupied(chrom, stored)[:ROWS_TO_PROBE]:
            values = np.nan_to_num(contact_map.pixels(chrom, stored, rows.start, rows.stop, 50).values)
            if (values != np.rint(values)).any():
                raise not_raw(contact_map)
            if values.any():
                return


def require_depth(contact_map: ContactMap, resolution: int, chromosomes: list[str]) -> float:
    """Contacts in a pixel at 100 kb, which must not be zero."""
    if depth := measure_depth(contact_map, resolution, chromosomes):
        return depth
    raise ChromaloopError(f"{contact_map.path} has no contacts on the chromosomes to compare; leave it out")


def one_resolution(maps: Sequence[ContactMap], asked: Length) -> int:
    return chosen_resolutions(maps, parse_length(asked))[0]


def resolution_of_loops(loops: pd.DataFrame, maps: Sequence[ContactMap], coarsest: int | None = COARSEST) -> int | None:
    """The bin size that most of the loops were called at, if they are binned and all maps can be read at it."""
    if (size := bin_size(loops, coarsest or np.inf)) is None:
        return None
    return size if all(any(size % stored == 0 for stored in each.resolutions) for each in maps) else None


def loops_on(source: LoopSource, contact_map: ContactMap, drop_out_of_bounds: bool) -> pd.DataFrame:
    """The list under the map's chromosome names. Loops on chromosomes that the map lacks keep their rows."""
    loops = match_chromosomes(
        read_loops(source, ranked=False), contact_map.bounds, drop_out_of_bounds=drop_out_of_bounds, keep_others=True
    )
    return loops.reset_index(drop=True)
