"""Finished work kept on disk under a digest of all that it depends on, so that a second run can skip it."""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from chromaloop.io.map_paths import bins_file, split_source
from chromaloop.io.output import whole_file
from chromaloop.maps import ContactMap

Arrays = dict[str, np.ndarray]

_OURS = re.compile(r"([0-9a-f]{32})\.npz")


def digest(*parts: object) -> str:
    """Of values that JSON can hold, and of bytes."""
    text = json.dumps(parts, sort_keys=True, default=lambda content: hashlib.sha256(content).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def fingerprint(source: str, contact_map: ContactMap) -> list[object]:
    """What changes when the map that was opened from `source` does. Hashing its content would take as long as the work.

    It covers the map's file, its bins file and the files that it links to. A group of single cells counts by their
    names, so that other edits to the table of cells lose no work.
    """
    file, part = split_source(source)
    files = [file, None if contact_map.cells else bins_file(file, part), *map(Path, contact_map.files())]
    return [source, digest(contact_map.cells), *(file_stamp(each) for each in files if each)]


def file_stamp(file: Path) -> list[int]:
    """A file's size and the time of its last change; nothing if it is missing."""
    return [file.stat().st_size, file.stat().st_mtime_ns] if file.is_file() else []


class Checkpoints:
    """Arrays in `.npz` files, each of which is whole or absent."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def holds(self, key: str) -> bool:
        """A damaged file counts as absent."""
        try:
            with zipfile.ZipFile(self._folder / f"{key}.npz") as archive:
                return archive.testzip() is None
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error):
            return False

    def load(self, key: str) -> Arrays:
        with np.load(self._folder / f"{key}.npz", allow_pickle=False) as archive:
            return dict(archive)

    def save(self, key: str, arrays: Mapping[str, np.ndarray]) -> None:
        with whole_file(self._folder / f"{key}.npz") as draft:
            np.savez(draft, allow_pickle=False, **arrays)

    def keep_only(self, keys: Collection[str]) -> None:
        for file in self._folder.iterdir():
            if (match := _OURS.fullmatch(file.name)) and match[1] not in keys:
                file.unlink()
