"""Inputs that the user can name, as in `CTCF=loops.bedpe`."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from chromaloop.errors import ChromaloopError
from chromaloop.io.output import StrPath

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "StrPath | pd.DataFrame"
Named: TypeAlias = "Source | Sequence[StrPath] | Mapping[str, Source]"
"""A file or a table, several files as `[NAME=]FILE`, or files and tables by name."""

MAX_LISTS = 12

_SUFFIXES = re.compile(r"(?<=.)(\.[a-z]\w{1,9})?(\.b?gz)?$", re.IGNORECASE)


def as_list(items: object) -> list[Any]:
    """`items` as a list; a string or any other single item becomes a list of one."""
    return list(items) if isinstance(items, Sequence) and not isinstance(items, str) else [items]


def by_name(sources: "Named | None", unnamed: str) -> dict[str, Source]:
    """The files and tables by name. A single table is called `unnamed`."""
    if sources is None or isinstance(sources, Mapping):
        return dict(sources or {})
    if not isinstance(sources, Sequence | os.PathLike):
        return {unnamed: sources}
    files = files_among(sources) or list(sources)  # type: ignore[arg-type]
    if len(files_among(*files)) < len(files):
        raise ChromaloopError("several tables need names; give them as a dict")
    return dict(named_files([str(file) for file in files]))


def named_files(arguments: Sequence[str]) -> dict[str, Path]:
    """Parse `NAME=FILE` or `FILE`. The default name is the file's stem, with its folder if two stems are equal."""
    given = []
    for argument in arguments:
        name, equals, file = argument.partition("=")
        if not equals or "::" in name or os.path.lexists(argument):
            name, file = "", argument
        elif not name.strip() or not file:
            raise ChromaloopError(f"cannot read {argument!r}; write NAME=FILE with no space around the =, or just FILE")
        given.append((name.strip(), Path(file).expanduser()))
    stems = [name or _SUFFIXES.sub("", path.name, count=1) for name, path in given]
    files: dict[str, Path] = {}
    for (name, path), stem in zip(given, stems, strict=True):
        name = name or (stem if stems.count(stem) == 1 else f"{path.absolute().parent.name}/{stem}")
        if name in files:
            raise ChromaloopError(f"two files are called {name!r}; give each a name of its own, as NAME=FILE")
        files[name] = path
    return files


def check_list_count(sources: Mapping[str, object], what: str) -> None:
    if len(sources) > MAX_LISTS:
        raise ChromaloopError(f"{len(sources)} {what} are more than figures can tell apart; give at most {MAX_LISTS}")


def files_among(*sources: object) -> list[StrPath]:
    """The sources that are paths, leaving out DataFrames and None."""
    return [source for source in sources if isinstance(source, str | os.PathLike)]
