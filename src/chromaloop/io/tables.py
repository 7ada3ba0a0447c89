"""Text tables in and out, however people and their spreadsheets saved them."""

import csv
import gzip
import io
import logging
import re
import zlib
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.output import StrPath
from chromaloop.io.table_layout import MISSING, NOT_A_ROW, Layout, column_key, find_layout
from chromaloop.io.tsv import from_text, write_columns

log = logging.getLogger(__name__)

MAX_TABLE_BYTES = 1_000_000_000
MAX_LINE_BYTES = 16_000_000
MAX_COLUMNS = 2_000
CHUNK_BYTES = 4_000_000
LINES_THAT_SET_THE_LAYOUT = 200

TableSource = StrPath | pd.DataFrame

_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf)"
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"


def read_table(source: TableSource, expect: Collection[str] = (), *, name_comments: bool = False) -> pd.DataFrame:
    """A whole table of at most MAX_TABLE_BYTES of text. See `read_chunks` for its form.

    `name_comments` warns of each `#` line among the rows, for tables in which a row could be meant to start so.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    with closing(_chunks(source, expect, False, MAX_TABLE_BYTES, name_comments)) as chunks:
        return pd.concat(chunks)


def read_chunks(source: TableSource, expect: Collection[str] = (), *, numeric: bool = False) -> Iterator[pd.DataFrame]:
    """A table of any size, a few MB at a time; always at least one chunk, which may be empty.

    Cells are text, and empty ones NaN: convert a column with `numbers`. With `numeric`, columns of
    plain numbers arrive converted, which is several times faster. The index is the line in the file.
    Columns bear the header's names, or 0, 1, 2 and so on without a header. A header name that is one
    of `expect` but for case and punctuation takes that spelling. A table with no column of numbers has
    a header only if it holds one of those names. A DataFrame is one chunk, with its own index and numbers.
    """
    return iter([_from_frame(source)]) if isinstance(source, pd.DataFrame) else _chunks(source, expect, numeric, None)


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The column called by the first of `names` that the table has, whatever its case and punctuation."""
    columns = {column_key(column): column for column in reversed(table.columns) if isinstance(column, str)}
    return next((columns[column_key(name)] for name in names if column_key(name) in columns), None)


def source_of(table: pd.DataFrame) -> str:
    """The file that a table came from, for a message."""
    return table.attrs.get("source", "the table")


def row_error(table: pd.DataFrame, bad: pd.Series | np.ndarray, problem: str) -> ChromaloopError:
    """An error that names the file and line of the first row where `bad` is true."""
    label = table.index[int(np.argmax(np.asarray(bad)))]
    return ChromaloopError(f"{source_of(table)}, {'line' if table.index.name == 'line' else 'row'} {label}: {problem}")


def numbers(table: pd.DataFrame, column: str | int, *, whole: bool = False, missing: bool = False) -> np.ndarray:
    """A column as float64, or as int64 if `whole`. With `missing`, cells such as `.` and `NA` become NaN."""
    cells = table[column]
    if pd.api.types.is_signed_integer_dtype(cells) and not cells.hasnans:
        return cells.to_numpy(np.int64 if whole else np.float64)
    values, bad = parse_numbers(cells, whole=whole)
    if whole:
        bad = bad | (values != np.rint(values)) | (np.abs(values) >= 2**53)
    elif not missing:
        bad = bad | ~np.isfinite(values)
    if bad.any():
        cell = cells.iloc[int(np.argmax(bad))]
        name = column if isinstance(column, str) else f"column {column + 1}"
        found = "is empty" if pd.isna(cell) else f"holds {str(cell)[:40]!r}"
        wanted = "a whole number" if whole else "a number, such as 1234.5"
        raise row_error(table, bad, f"{name} {found}; it must be {wanted}")
    return values.astype(np.int64) if whole else values


def parse_numbers(cells: pd.Series, *, whole: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Cells as float64, and which of them are neither a number nor a mark for a missing one."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan), np.zeros(len(cells), bool)
    text = cells.astype("string").fillna("")
    plain_text = text.to_numpy(object)
    # Python would read `1_000` as a number, but in a table it is a name.
    with suppress(ValueError):
        if "_" not in "".join(plain_text):
            return plain_text.astype(np.float64), np.zeros(len(text), bool)
    values, bad = np.full(len(text), np.nan), np.zeros(len(text), bool)
    plain = text.str.fullmatch(_NUMBER).to_numpy(bool)
    values[plain] = text[plain].to_numpy(object).astype(np.float64)
    if (odd := ~plain & ~text.isin(MISSING).to_numpy(bool)).any():
        values[odd], bad[odd] = _parse_spreadsheet_numbers(text[odd], whole)
    return values, bad


def _parse_spreadsheet_numbers(text: pd.Series, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    text = text.str.strip().str.lower().str.replace("−", "-")
    grouped = text.str.fullmatch(_THOUSANDS)
    if whole:
        text = text.mask(grouped, text.str.replace(",", ""))
    # `1,234` could be either; it has a decimal comma only if another cell can mean nothing else.
    elif (text.str.fullmatch(r"[-+]?\d+,\d+(?:e[-+]?\d+)?") & ~grouped).any():
        text = text.str.replace(",", ".")
    good = text.str.fullmatch(_NUMBER).to_numpy(bool)
    values = text.where(good, "nan").to_numpy(object).astype(np.float64)
    return values, ~good & ~text.isin(MISSING).to_numpy(bool)


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: StrPath, *, missing: str = "NA") -> None:
    """Write TSV or, by the name, CSV and gzip; whole or not at all. Takes a frame or a stream of chunks.

    Text that a spreadsheet would run as a formula gets a `'` in front.
    """
    write_columns(map(as_columns, [table] if isinstance(table, pd.DataFrame) else table), path, missing)


def as_columns(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each column as an array of numbers, or else of objects with None for a missing one."""
    return {
        str(name): cells.to_numpy()
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iufb"
        else np.where(cells.isna(), None, cells.to_numpy(object))  # type: ignore[call-overload]
        for name, cells in table.items()
    }


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """A user's frame as its file would be read: no empty rows, no categories, no two columns of one name."""
    _check_names(source_of(frame), frame.columns)
    table = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
    table.attrs = {"source": source_of(frame)}
    return _without_empty_rows(table)


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table.dropna(how="all") if table.shape[1] and table.iloc[:, 0].hasnans else table


def _chunks(
    path: StrPath, expect: Collection[str], numeric: bool, limit: int | None, name_comments: bool = False
) -> Generator[pd.DataFrame, None, None]:
    with closing(_blocks(path, limit)) as blocks:
        head = next(blocks, "")
        # A long run of comments, such as a list of contigs, must not use up the sample.
        sample = LINES_THAT_SET_THE_LAYOUT + re.match(r"(?:#.*\n)*", head)[0].count("\n")  # type: ignore[index]
        try:
            layout = find_layout(head.split("\n", sample)[:sample], expect)
        except csv.Error as error:
            raise ChromaloopError(f"{path} is not a table ({error}); give tab- or comma-separated text") from None
        _check_columns(path, layout)
        if layout.passed_over:
            places = listing(number + 1 for number in layout.passed_over)
            log.warning("%s: took line %s for a title or header, not a row", path, places)
        line = layout.skip + 1
        for block in chain(head.split("\n", layout.skip)[layout.skip :] or [""], blocks):
            if name_comments:
                _name_comments(path, block, line, layout)
            chunk = _parse(path, block, line, layout, numeric)
            chunk.attrs["source"] = str(path)
            yield chunk
            line += block.count("\n")


def _name_comments(path: StrPath, block: str, line: int, layout: Layout) -> None:
    rows = enumerate(block.split("\n"), line)
    comments = [f"{number} ({row.split(layout.separator)[0][:30]!r})" for number, row in rows if NOT_A_ROW.match(row)]
    if comments:
        log.warning("%s: line %s not used, since # starts a comment", path, listing(comments, len(comments)))


def _blocks(path: StrPath, limit: int | None) -> Generator[str, None, None]:
    """The file's text in runs of whole lines, each ending in a newline."""
    too_big = f"{path} holds more than {(limit or 0) / 1e9:g} GB of text; filter or split it first"
    try:
        if limit and Path(path).stat().st_size > limit:
            raise ChromaloopError(too_big)
        with Path(path).open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            text = io.TextIOWrapper(stream, encoding="utf-8-sig")
            total = 0
            while block := text.read(CHUNK_BYTES):
                rest = text.readline(MAX_LINE_BYTES)
                total += len(block) + len(rest)
                if len(rest) == MAX_LINE_BYTES:
                    raise ChromaloopError(f"{path} has a line of over {MAX_LINE_BYTES:,} characters; it is not a table")
                if limit and total > limit:
                    raise ChromaloopError(too_big)
                if "\0" in block:
                    raise UnicodeError
                # A GFF3 file can end with the genome's sequence.
                rows, sequence, _ = (block + rest).partition("##FASTA\n")
                yield rows.removesuffix("\n") + "\n"
                if sequence:
                    return
    except UnicodeError:
        raise ChromaloopError(f"{path} is not UTF-8 text; save it as tab-separated text or CSV UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ChromaloopError(f"{path} is a damaged or incomplete gzip file; copy or download it again") from None
    except OSError as error:
        raise ChromaloopError(f"cannot read {path}: {error.strerror}; check the path") from None


def _check_columns(path: StrPath, layout: Layout) -> None:
    if layout.fields > MAX_COLUMNS:
        raise ChromaloopError(f"{path} has {layout.fields:,} columns; tables can have at most {MAX_COLUMNS:,}")
    _check_names(path, pd.Index(layout.names))


def _check_names(path: StrPath, names: pd.Index) -> None:
    if names.has_duplicates:
        raise ChromaloopError(f"{path} has two columns called {names[names.duplicated()][0]!r}; rename one")


def _parse(path: StrPath, block: str, line: int, layout: Layout, numeric: bool) -> pd.DataFrame:
    """The rows of `block`, which starts at `line`. Other lines are blanked, not removed, to keep the count."""
    if "#" in block or "track " in block or "browser " in block:
        block = NOT_A_ROW.sub("", block)
    if layout.header_line and layout.header_line in block:
        block = re.sub(f"(?m)^{re.escape(layout.header_line)}$", "", block)
    # A first row of full width stops pandas from taking a longer row's first cell for an index.
    ruler = layout.separator.join("0" * max(layout.fields, 1))
    try:
        table = pd.read_csv(
            io.BytesIO(f"{ruler}\n{block}".encode()),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=None,
            dtype=None if numeric else str,
            keep_default_na=numeric,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).iloc[1:]
    except pd.errors.ParserError as error:
        if place := re.search(r"in line (\d+), saw", str(error)):
            raise ChromaloopError(f"{path}, line {line + int(place[1]) - 2}: {_too_wide(layout)}") from None
        table = None
    if table is None or ('"' in block and len(table) != block.count("\n")):
        odd = next((number for number, text in enumerate(block.split("\n")) if text.count('"') % 2), 0)
        raise ChromaloopError(f"{path}, line {line + odd}: a quote is not closed; keep each row on one line")
    table.index = pd.RangeIndex(line, line + len(table), name="line")
    # Stripping every cell takes longer than parsing, so it is done only if a space touches the edge of a cell.
    edges = (f" {layout.separator}", " \n", '" ', f' "{layout.separator}', ' "\n')
    if layout.separator != " " and " " in block and any(edge in block for edge in edges):
        table = table.apply(lambda cells: cells if cells.dtype.kind in "iufb" else cells.str.strip().replace("", None))
    if re.search("'[-=+@' ]", block):
        table = table.apply(lambda cells: cells if cells.dtype.kind in "iufb" else _unguarded(cells))
    table = _without_empty_rows(table)
    spare = table.iloc[:, len(layout.names) :].notna().any(axis=1)
    if spare.any():
        raise ChromaloopError(f"{path}, line {spare.idxmax()}: {_too_wide(layout)}")
    return table.iloc[:, : len(layout.names)].set_axis(layout.names, axis=1)


def _unguarded(cells: pd.Series) -> pd.Series:
    return cells.map(from_text, na_action="ignore").astype(cells.dtype)


def _too_wide(layout: Layout) -> str:
    return f"this row has more than the table's {len(layout.names)} columns; look for a stray separator"
