"""Lengths, chromosome names and regions as people type them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from chromaloop.errors import ChromaloopError, listing

if TYPE_CHECKING:
    import pandas as pd

Length = str | int | float
"""A number of bp, or text such as `10kb`."""

Lengths = Length | Sequence[Length]

Locus: TypeAlias = "str | tuple[str, Length, Length] | pd.DataFrame"
"""Text such as `chr8:127M-130M`, a chromosome with a start and an end, or a bioframe view of one row."""

Loci: TypeAlias = "Locus | Sequence[Locus]"
"""One region, a list of them, or a bioframe view."""

SHORTEST_REGION = 1_000

_UNITS = {"": 1, "k": 1_000, "m": 1_000_000, "g": 1_000_000_000}
_LENGTH = re.compile(r"((?:\d{1,3}(?:,\d{3})+|\d*)\.?\d*(?:e\+?\d{1,2})?)\s*([kmg]?)(?:bp?)?", re.IGNORECASE)


class Region(NamedTuple):
    """A stretch of a chromosome, in zero-based, half-open bp."""

    chrom: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.chrom}:{self.start:,}-{self.end:,}"


def parse_length(text: Length) -> int:
    """The number of base pairs in a length such as `10kb`, `1.5M`, `5,000` or `1e4`."""
    match = _LENGTH.fullmatch(str(text).strip())
    if match and match[1].lstrip(".")[:1].isdigit():
        length = Decimal(match[1].replace(",", "")) * _UNITS[match[2].lower()]
        if length == int(length):
            return int(length)
    raise ChromaloopError(f"{text!r} is not a length in whole base pairs; write it like 5000, 10kb or 1.5Mb")


def parse_lengths(lengths: Lengths) -> list[int]:
    """The distinct lengths in bp, in ascending order. Takes one length, a list, or text such as `5kb,10kb`."""
    # The comma in `10,000` separates thousands, but the one in `5000,10000` separates two lengths.
    items = re.sub(r",(?=000(?!\d)|500(?![\dkK]))", "", lengths) if isinstance(lengths, str) else lengths
    return sorted(set(map(parse_length, comma_list(items))))


def parse_bins(length: Length, resolution: int) -> int:
    """A number of bins. A plain integer already counts bins, and a length with a unit, like `100kb`, is converted."""
    has_unit = isinstance(length, str) and not length.strip().isdigit()
    return parse_length(length) // (resolution if has_unit else 1)


def comma_list(value: Lengths) -> list[str]:
    items = map(str, value) if isinstance(value, Iterable) and not isinstance(value, str) else str(value).split(",")
    return [item.strip() for item in items if item.strip()]


def format_length(bp: int) -> str:
    """A length for people to read, such as `10 kb` for 10,000."""
    for unit, size in (("Mb", 1_000_000), ("kb", 1_000)):
        if bp >= size:
            return f"{bp / size:g} {unit}"
    return f"{bp} bp"


def chromosome_key(name: str) -> str:
    """A chromosome's name without case or prefix, so that `chr1`, `Chr1` and `1` are equal."""
    key = name.strip().lower().removeprefix("chr")
    return "m" if key == "mt" else key


def match_names(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Map each of `names` to its spelling in `known`, preferring an exact match. Unknown names are left out."""
    spellings = defaultdict(list)
    for name in known:
        spellings[chromosome_key(name)].append(name)
    matched = {}
    for name in names:
        found = spellings[chromosome_key(name)]
        if len(found) > 1 and name not in found:
            raise ChromaloopError(f"chromosome {name!r} could be any of {listing(found)}; write it exactly")
        if found:
            matched[name] = name if name in found else found[0]
    return matched


def shared_names(names: Collection[str], known: Collection[str], source: object, other: object) -> dict[str, str]:
    """Like `match_names`, but it is an error if the inputs `source` and `other` have no chromosome in common."""
    matched = match_names(names, known)
    if len(names) and len(known) and not matched:
        raise ChromaloopError(
            f"{source} ({listing(names, 4)}) has no chromosome in common with {other} ({listing(known, 4)}); "
            "check that both are of the same assembly and name chromosomes alike"
        )
    return matched


def first_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each of `names`, the first of them that means the same chromosome."""
    first: dict[str, str] = {}
    return {name: first.setdefault(chromosome_key(name), name) for name in names}


def find_chromosome(name: str, known: Collection[str]) -> str:
    """The member of `known` that `name` means."""
    if matched := match_names([name], known):
        return matched[name]
    raise ChromaloopError(f"there is no chromosome {name!r}; choose from {listing(known, 30)}")


def region_texts(regions: Loci) -> list[str]:
    """Each region as `chrom:start-end` or `chrom`."""
    given: Any = regions
    if isinstance(given, str):
        return [given]
    if hasattr(given, "columns"):
        if not {"chrom", "start", "end"} <= set(given.columns):
            raise ChromaloopError("a table of regions needs the columns chrom, start and end, as a bioframe view has")
        return region_texts(list(zip(given["chrom"], given["start"], given["end"], strict=True)))
    if not isinstance(given, Iterable):
        raise ChromaloopError(f"{given!r} is not a region; write it like 'chr8:127M-130M'")
    items = list(given)
    if len(items) == 3 and all(_LENGTH.fullmatch(str(each)) for each in items[1:]) and not _are_names(items):
        return ["{}:{}-{}".format(*items)]
    return [text for item in items for text in region_texts(item)]


def _are_names(items: list[Any]) -> bool:
    """Whether three items are chromosomes, as in `["1", "2", "3"]`, and not a region."""
    return all(isinstance(each, str) and len(each) < 3 for each in items)


def parse_regions(
    chromsizes: Mapping[str, int], regions: "Loci | None" = None, chromosomes: str | Sequence[str] | None = None
) -> list[Region]:
    """The chosen `regions` or `chromosomes`, in the order of `chromsizes`. The default is every chromosome."""
    if regions is not None and chromosomes is not None:
        raise ChromaloopError("give either `region` or `chromosomes`, not both")
    if regions is not None:
        chosen = {parse_region(text, chromsizes) for text in region_texts(regions)}
    else:
        names = chromsizes if chromosomes is None else [find_chromosome(n, chromsizes) for n in comma_list(chromosomes)]
        chosen = {Region(name, 0, chromsizes[name]) for name in names}
    if not chosen:
        raise ChromaloopError("no chromosome or region was given; write them like chr21,chr22 or chr8:127M-130M")
    order = {name: place for place, name in enumerate(chromsizes)}
    return sorted(chosen, key=lambda region: (order[region.chrom], region.start, region.end))


def parse_region(region: Locus, chromsizes: Mapping[str, int]) -> Region:
    """Parse `chr8:127M-130M` or `chr8`. The region is named as in `chromsizes`, and cut at the chromosome's end."""
    texts = region_texts(region)
    if len(texts) != 1:
        raise ChromaloopError(f"{len(texts)} regions were given where one is needed; choose one")
    [text] = texts
    name, colon, span = text.strip().rpartition(":")
    bounds = re.split("[-–]", span)
    if text in chromsizes or not colon or len(bounds) != 2:
        chrom = find_chromosome(text, chromsizes)
        return Region(chrom, 0, chromsizes[chrom])
    chrom = find_chromosome(name, chromsizes)
    if _shares_its_unit(*bounds):
        raise ChromaloopError(f"region {text!r} is ambiguous; give each end its own unit, as in {chrom}:1.5M-3M")
    start, end = map(parse_length, bounds)
    if start >= end:
        raise ChromaloopError(f"region {text!r} must end after it starts; write it like {chrom}:1.5M-3M")
    if end < SHORTEST_REGION < chromsizes[chrom]:
        raise ChromaloopError(f"region {text!r} is only {end - start} bp long; add units, as in {chrom}:1.5M-3M")
    if start >= chromsizes[chrom]:
        raise ChromaloopError(f"region {text!r} starts past the end of {chrom}, at {chromsizes[chrom]:,} bp")
    return Region(chrom, start, min(end, chromsizes[chrom]))


def _shares_its_unit(start: str, end: str) -> bool:
    """Whether the end's unit could be meant for both, as in `31-33Mb`."""
    match = re.fullmatch(r"(\d+\.?\d*)\s*-\s*(\d+\.?\d*)\s*[kmg]b?p?", f"{start}-{end}".strip(), re.IGNORECASE)
    return match is not None and 0 < float(match[1]) < float(match[2])
