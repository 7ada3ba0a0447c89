"""Protecting a study's folder from a different study, and from two runs at the same time."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.map_paths import split_source
from chromaloop.io.output import StrPath
from chromaloop.study.sample_sheet import Sample, file_stem

INPUTS_FILE = "inputs.json"

Record = dict[str, Any]


def describe_inputs(sheet: StrPath | pd.DataFrame, samples: Sequence[Sample]) -> Record:
    """Return the content of INPUTS_FILE: the sheet's path (None for a DataFrame), and each sample with its map."""
    rows = []
    for sample in samples:
        size = None
        with suppress(OSError, ValueError):
            size = split_source(sample.map)[0].stat().st_size
        rows.append({"sample": sample.name, "condition": sample.condition, "map": sample.map, "bytes": size})
    return {"sheet": None if isinstance(sheet, pd.DataFrame) else os.path.realpath(sheet), "samples": rows}


@contextmanager
def claim(folder: Path, inputs: Record) -> Iterator[None]:
    """Lock the folder for the block. Refuse it if it is in use, or holds results that these inputs would destroy."""
    _check_same_study(folder, inputs)
    (folder / "work").mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            # The system releases this kind of lock when a run is killed. A soft lock, which is a file, would remain.
            stack.enter_context(FileLock(folder / "work" / "lock", timeout=0, fallback_to_soft=False))
        except Timeout:
            message = f"another study is running in {folder}; wait for it, or choose another folder"
            raise ChromaloopError(message) from None
        except OSError:
            pass  # This file system has no locks, so the study runs without one.
        # Another run may have finished between the first check and the lock.
        _check_same_study(folder, inputs)
        yield


def _check_same_study(folder: Path, now: Record) -> None:
    """Refuse inputs that would remove or replace the results of any sample in the folder."""
    # Without INPUTS_FILE, the report's metrics still name the samples and conditions, though not the maps.
    records = [file for file in (folder / INPUTS_FILE, folder / "metrics.json") if file.exists()]
    if not records:
        return
    try:
        before = json.loads(records[0].read_bytes())
        with_results = [
            row for row in before["samples"] if (folder / "calls" / f"{file_stem(row['sample'])}.bedpe").exists()
        ]
    except (ValueError, KeyError, TypeError):
        raise ChromaloopError(f"{folder} holds results that are not a study's; choose another folder") from None
    # A sheet at the same path that keeps at least one of the maps is taken for an edit of the earlier sheet.
    edited = before.get("sheet", now["sheet"]) == now["sheet"] and any(
        "map" in old and _same_map(old, new) for old in with_results for new in now["samples"]
    )
    lost = [old["sample"] for old in with_results if not any(_same_sample(old, new, edited) for new in now["samples"])]
    if lost:
        raise ChromaloopError(
            f"{folder} holds another study, whose results for {listing(lost)} this sheet would remove or replace; "
            f"choose another folder, or give them up by deleting their files in {folder / 'calls'}"
        )


def _same_sample(old: Record, new: Record, edited: bool) -> bool:
    """An edited sheet may change a sample's name or its map. Another sheet must keep its name, condition and map."""
    if edited:
        return old["sample"] == new["sample"] or _same_map(old, new)
    alike = (old["sample"], old["condition"]) == (new["sample"], new["condition"])
    return alike and ("map" not in old or _same_map(old, new))


def _same_map(old: Record, new: Record) -> bool:
    """A map that was moved or copied is recognised by its sample's name and its size in bytes."""
    return old["map"] == new["map"] or (old["sample"], old["bytes"]) == (new["sample"], new["bytes"])
