"""Finding the files that a map's name refers to."""

import os
import re
from pathlib import Path


def split_source(source: object) -> tuple[Path, str]:
    """Split `FILE::PART` into the file and the part. The part is empty if there is none."""
    file, _, part = (str(source), "", "") if os.path.lexists(str(source)) else str(source).partition("::")
    return _expand_home(file), part


def split_numbering(part: str) -> tuple[str, int | None]:
    """Split a closing `::from0` or `::from1` off `part`. It states the number of a HiC-Pro matrix's first bin."""
    stated = re.fullmatch(r"(?:(.*)::)?from([01])", part, re.IGNORECASE)
    return (stated[1] or "", int(stated[2])) if stated else (part, None)


def split_choices(part: str) -> tuple[str, dict[str, list[str]]]:
    """Split each closing `::COLUMN=VALUE` off `part`. They choose rows from a table of single cells."""
    name, *rest = part.split("::")
    choices: dict[str, list[str]] = {}
    for column, _, value in (each.partition("=") for each in rest):
        choices.setdefault(column.strip(), []).append(value.strip())
    return (name, choices) if all("=" in each for each in rest) else (part, {})


def bins_file(matrix: Path, part: str) -> Path | None:
    """The second file that a map needs: the bins of a HiC-Pro matrix, or the table that chooses an `.scool`'s cells.

    It is the file that `part` names or, without one, the file where HiC-Pro puts the bins.
    """
    part, _ = split_choices(split_numbering(part)[0])
    if part:
        named = _expand_home(part)
        places = [named, matrix.parent / named]
        fallback = named if re.search(r"/|\.bed(\.gz)?$", part) else None
        return next((place for place in places if place.is_file()), fallback)
    name = re.sub(r"(_iced)?(\.matrix)?(\.(txt|tsv|csv))?(\.gz)?$", "", matrix.name, count=1) + "_abs.bed"
    folder = matrix.absolute().parent
    folders = [matrix.parent, *([folder.parents[1] / "raw" / folder.name] if folder.parent.name == "iced" else [])]
    places = [each / f"{name}{suffix}" for each in folders for suffix in ("", ".gz")]
    return next((place for place in places if place.is_file()), None)


def raw_matrix(balanced: Path, bins: Path) -> Path | None:
    """The raw matrix from which a balanced one was made, if it lies beside that one or beside the bins file."""
    name = balanced.name.removesuffix(".gz").replace("_iced", "")
    beside_bins = bins.with_name(re.sub(r"(_abs|_ord)?\.bed(\.gz)?$", "", bins.name) + ".matrix")
    places = [Path(f"{each}{suffix}") for each in (balanced.with_name(name), beside_bins) for suffix in ("", ".gz")]
    # A balanced matrix and its gzipped copy would always agree, which proves nothing.
    itself = str(balanced.resolve()).removesuffix(".gz")
    return next((each for each in places if each.is_file() and str(each.resolve()).removesuffix(".gz") != itself), None)


def _expand_home(path: str) -> Path:
    return Path(path).expanduser() if path.startswith("~/") else Path(path)
