"""Keeping a study's folder to one study, and to one run at a time."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.drafts import locked
from chromaloop.io.map_paths import split_source
from chromaloop.io.output import StrPath
from chromaloop.study.sample_sheet import Sample, file_stem

INPUTS_FILE = "inputs.json"

Record = dict[str, Any]


def describe_inputs(sheet: StrPath | pd.DataFrame, samples: Sequence[Sample]) -> Record:
    """The content of INPUTS_FILE: the sheet's path, or None for a table in memory, and each sample with its map."""
    rows = []
    for sample in samples:
        size = None
        with suppress(OSError, ValueError):
            size = split_source(sample.map)[0].stat().st_size
        rows.append({"sample": sample.name, "condition": sample.condition, "map": sample.map, "bytes": size})
    return {"sheet": None if isinstance(sheet, pd.DataFrame) else os.path.realpath(sheet), "samples": rows}


@contextmanager
def claim(folder: Path, inputs: Record) -> Iterator[None]:
    """Hold the folder for the block. Refuses one in use, or whose results these inputs would destroy."""
    _check_same_study(folder, inputs)
    (folder / "work").mkdir(parents=True, exist_ok=True)
    with locked(folder / "work" / "lock") as free:
        if not free:
            raise ChromaloopError(f"another study is running in {folder}; wait for it, or choose another folder")
        # Another run may have finished since the first look.
        _check_same_study(folder, inputs)
        yield


def _check_same_study(folder: Path, now: Record) -> None:
    if not (folder / INPUTS_FILE).exists() and not (folder / "metrics.json").exists():
        return
    try:
        # A report's metrics name the samples and conditions, though not the maps.
        source = next(file for file in (folder / INPUTS_FILE, folder / "metrics.json") if file.exists())
        before = json.loads(source.read_bytes())
        with_results = [
            row for row in before["samples"] if (folder / "calls" / f"{file_stem(row['sample'])}.bedpe").exists()
        ]
    except (ValueError, KeyError, TypeError):
        raise ChromaloopError(f"{folder} holds results that are not a study's; choose another folder") from None
    # Editing a sheet may rename a sample or give it a new map, so long as some map stays.
    edited = before.get("sheet", now["sheet"]) == now["sheet"] and any(
        "map" in old and _same_map(old, new) for old in with_results for new in now["samples"]
    )
    lost = [old["sample"] for old in with_results if not any(_continues(old, new, edited) for new in now["samples"])]
    if lost:
        raise ChromaloopError(
            f"{folder} holds another study, whose results for {listing(lost)} this sheet would remove or replace; "
            f"choose another folder, or give them up by deleting their files in {folder / 'calls'}"
        )


def _continues(old: Record, new: Record, edited: bool) -> bool:
    if edited:
        return old["sample"] == new["sample"] or _same_map(old, new)
    alike = (old["sample"], old["condition"]) == (new["sample"], new["condition"])
    return alike and ("map" not in old or _same_map(old, new))


def _same_map(old: Record, new: Record) -> bool:
    """A map that was moved or copied is known by its sample and size."""
    return old["map"] == new["map"] or (old["sample"], old["bytes"]) == (new["sample"], new["bytes"])
