"""Pairs of DNA sequences, from a table or two FASTA files, and genomes from FASTA."""

import codecs
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import dnaio
import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.output import StrPath
from chromaloop.io.tables import find_column, read_chunks, row_error, source_of
from chromaloop.io.text import open_input

PairSource = StrPath | tuple[StrPath, StrPath] | pd.DataFrame
"""A table with `seq1` and `seq2`, in a file or in memory, or two FASTA files whose records pair up in order."""

ANCHOR_BP = 506
MAX_ANCHOR_BP = 100_000
MAX_CHROMOSOME_BP = 1_000_000_000
BLOCK_BYTES = 4_000_000
SIDES = ("seq1", "seq2")

_SPELLINGS = {"seq1": ("seq1", "sequence1"), "seq2": ("seq2", "sequence2"), "label": ("label", "lable")}
_LABELS = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}
_REGION = re.compile(r"(.+):(\d[\d,]*)-(\d[\d,]*)(/rc)?")


class Contig(NamedTuple):
    """A FASTA record's letters and where they lie. `whole` is false if it is named as a region."""

    chrom: str
    start: int
    letters: bytes
    whole: bool


def read_pairs(source: PairSource) -> Iterator[pd.DataFrame]:
    """Yield the pairs in order, a few MB at a time. `seq1` and `seq2` are checked, and other columns are kept."""
    if isinstance(source, tuple):
        chunks = _fasta_pairs(*source)
    elif isinstance(source, list):
        raise ChromaloopError("give pairs as a DataFrame with the columns seq1 and seq2, or two FASTA files as a tuple")
    else:
        chunks = read_chunks(source, expect=_SPELLINGS["seq1"] + _SPELLINGS["seq2"])
    rows, name = 0, "the table"
    for chunk in chunks:
        name = source_of(chunk)
        if len(chunk):
            yield _checked(_named(chunk), rows)
            rows += len(chunk)
    if not rows:
        raise ChromaloopError(f"{name} holds no pairs; check that it is the right file")


def read_labelled_pairs(source: PairSource) -> pd.DataFrame:
    """All pairs as `label seq1 seq2`, in upper case. A label is 1 for a loop and 0 for none, and both occur."""
    parts = []
    for chunk in read_pairs(source):
        if "label" not in chunk:
            raise ChromaloopError(
                f"{source_of(chunk)} has no `label` column; add one, with 1 for a loop and 0 for none"
            )
        labels = chunk["label"].astype(str).str.lower().map(_LABELS)
        if labels.hasnans:
            raise row_error(chunk, labels.isna(), "the label must be 1 for a loop or 0 for none")
        parts.append(pd.DataFrame({"label": labels.astype(int), **{side: chunk[side].str.upper() for side in SIDES}}))
    pairs = pd.concat(parts, ignore_index=True)
    if pairs.label.nunique() < 2:
        raise ChromaloopError(f"every pair in {source_of(chunk)} has label {pairs.label[0]}; give pairs of both labels")
    return pairs


def read_genome(path: StrPath) -> Iterator[Contig]:
    """Yield one record at a time, so that no index is needed. A record named `chr1:1001-2000` starts at 1,000."""
    for name, letters in _records(path, MAX_CHROMOSOME_BP):
        region = _REGION.fullmatch(name)
        if not region:
            yield Contig(name, 0, letters, whole=True)
            continue
        first, last = (int(region[place].replace(",", "")) for place in (2, 3))
        if len(letters) > last - first + 1:
            raise ChromaloopError(
                f"{path}: record {name!r} holds {len(letters):,} bp, more than its name says; rename it"
            )
        if region[4]:
            letters = letters.translate(bytes.maketrans(b"ACGTacgt", b"TGCAtgca"))[::-1]
        # samtools counts from 1. bedtools counts from 0, so its records are one base shorter than their names read.
        from_zero = len(letters) == last - first or first == 0
        yield Contig(region[1], first if from_zero else first - 1, letters, whole=False)


def _named(chunk: pd.DataFrame) -> pd.DataFrame:
    found = {column: name for name, spellings in _SPELLINGS.items() if (column := find_column(chunk, *spellings))}
    if not set(SIDES) <= set(found.values()):
        if chunk.iloc[:, 0].astype(str).str.startswith(">").any() or str(chunk.columns[0]).startswith(">"):
            raise ChromaloopError(f"{source_of(chunk)} is FASTA; give two FASTA files, one for each anchor")
        has = f"its columns are {listing(chunk.columns, 6)}" if isinstance(chunk.columns[0], str) else "none was found"
        raise ChromaloopError(f"{source_of(chunk)} needs a header with columns `seq1` and `seq2`; {has}")
    return chunk.rename(columns=found)


def _checked(chunk: pd.DataFrame, rows_before: int) -> pd.DataFrame:
    for side in SIDES:
        cells = chunk[side].astype("string").fillna("")
        lengths = cells.str.len().to_numpy(int)
        strange = ~cells.str.fullmatch("[ACGTNacgtn]*").to_numpy(bool)
        bad = strange | (lengths < ANCHOR_BP) | (lengths > MAX_ANCHOR_BP)
        if bad.any():
            row = int(np.argmax(bad))
            if letter := re.search("[^ACGTNacgtn]", cells.iloc[row]):
                problem = f"has {letter[0]!r} at base {letter.start() + 1:,}; use only A, C, G, T and N"
            else:
                problem = f"is {lengths[row]:,} bp; give {ANCHOR_BP} to {MAX_ANCHOR_BP:,} bp around the site"
            if "files" in chunk.attrs:
                file, name = chunk.attrs["files"][side], chunk[side.replace("seq", "name")].iloc[row]
                raise ChromaloopError(f"{file}, row {rows_before + row + 1}: record {name[:60]!r} {problem}")
            raise row_error(chunk, bad, f"{side} of row {rows_before + row + 1} {problem}")
    return chunk


def _fasta_pairs(first: StrPath, second: StrPath) -> Iterator[pd.DataFrame]:
    def frame(rows: list[tuple[str, ...]]) -> pd.DataFrame:
        chunk = pd.DataFrame(rows, columns=["name1", "name2", *SIDES])
        chunk.attrs = {"source": str(first), "files": dict(zip(SIDES, map(str, (first, second)), strict=True))}
        return chunk

    rows: list[tuple[str, ...]] = []
    size = 0
    for count, (one, two) in enumerate(zip_longest(_records(first, MAX_ANCHOR_BP), _records(second, MAX_ANCHOR_BP))):
        if one is None or two is None:
            short, long = (first, second) if one is None else (second, first)
            raise ChromaloopError(
                f"{short} ends after {count:,} records but {long} goes on; they must pair up in order"
            )
        rows.append((one[0], two[0], one[1].decode(errors="replace"), two[1].decode(errors="replace")))
        size += len(one[1]) + len(two[1])
        if size >= BLOCK_BYTES:
            yield frame(rows)
            rows, size = [], 0
    yield frame(rows)


def _records(path: StrPath, longest: int) -> Iterator[tuple[str, bytes]]:
    """Each FASTA record's name, up to the first space, and its letters. A record over `longest` bp is refused."""
    try:
        with open_input(path) as stream:
            if stream.peek(3).startswith(codecs.BOM_UTF8):
                stream.read(3)
            reader: Any = dnaio.FastaReader(stream, sequence_class=_record)
            for name, letters in reader:
                if len(letters) > longest:
                    raise ChromaloopError(
                        f"{path}: record {name!r} is over {longest:,} bp, the limit here; cut it down"
                    )
                yield name, letters
    except dnaio.FastaFormatError:
        raise ChromaloopError(f"{path} is not FASTA, which starts with a line like `>name`; check the file") from None
    except UnicodeDecodeError:
        raise ChromaloopError(f"{path} is not FASTA in plain text; save it as ASCII or UTF-8") from None
    if not reader.number_of_records:
        raise ChromaloopError(f"{path} holds no sequences; check that it is the right file")


def _record(header: str, letters: str, qualities: None) -> tuple[str, bytes]:
    return "".join(header.split()[:1]), letters.encode().translate(None, b" \t")
