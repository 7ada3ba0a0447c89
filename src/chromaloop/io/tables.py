"""Reading and writing text tables, in the forms that people and their spreadsheets save."""

import csv
import io
import logging
import re
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.output import StrPath, format_suffix
from chromaloop.io.table_layout import MISSING, NOT_A_ROW, Layout, column_key, find_layout
from chromaloop.io.text import ESCAPED_SIGNS, escape_cell, open_input, open_output, unescape_cell

log = logging.getLogger(__name__)

MAX_TABLE_BYTES = 1_000_000_000
MAX_LINE_BYTES = 16_000_000
MAX_COLUMNS = 2_000
CHUNK_BYTES = 4_000_000
LAYOUT_SAMPLE_LINES = 200

TableSource = StrPath | pd.DataFrame

_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf)"
_NO_NUMBER = {".", "NA", str(None), str(pd.NA)}
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"


def read_table(source: TableSource, expect: Collection[str] = (), *, name_comments: bool = False) -> pd.DataFrame:
    """Read a whole table, in the form that `read_chunks` describes. It can have up to MAX_TABLE_BYTES of text.

    `name_comments` warns of each `#` line among the rows. Use it where a user might have meant such a line as a row.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    with closing(_chunks(source, expect, False, MAX_TABLE_BYTES, name_comments)) as chunks:
        return pd.concat(chunks)


def read_chunks(source: TableSource, expect: Collection[str] = (), *, numeric: bool = False) -> Iterator[pd.DataFrame]:
    """Read a table of any size, a few MB at a time. There is always at least one chunk, which may be empty.

    Cells are text, or NaN if they are empty; `numbers` converts a column. With `numeric`, pandas converts the columns
    of plain numbers as it reads them, which is faster. The index holds each row's line number in the file.

    Columns have the header's names, or are numbered from 0 if there is no header. A line with one of the names in
    `expect`, in any case and punctuation, is taken for the header, and that column is spelled as in `expect`. A
    DataFrame is returned as one chunk, and keeps its index and its numbers.
    """
    return iter([_from_frame(source)]) if isinstance(source, pd.DataFrame) else _chunks(source, expect, numeric, None)


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The table's own spelling of the first of `names` that it has, ignoring case and punctuation."""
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
    """The cells as float64, and a mask of those that are neither a number nor a mark for a missing one."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan), np.zeros(len(cells), bool)
    plain = ["nan" if cell in _NO_NUMBER else cell for cell in map(str, cells.tolist())]
    # Most columns convert in one step. Python would read `1_000` as a number, but in a table it is a name.
    with suppress(ValueError):
        if "_" not in "".join(plain):
            return np.fromiter(map(float, plain), np.float64, len(plain)), np.zeros(len(cells), bool)

    text = pd.Series(plain, dtype="string").str.strip().str.lower().str.replace("−", "-")
    grouped = text.str.fullmatch(_THOUSANDS)
    if whole:
        text = text.mask(grouped, text.str.replace(",", ""))
    # The comma of `1,234` is ambiguous. It is read as a decimal comma only if another cell, such as `0,5`, shows that.
    elif (text.str.fullmatch(r"[-+]?\d+,\d+(?:e[-+]?\d+)?") & ~grouped).any():
        text = text.str.replace(",", ".")
    good = text.str.fullmatch(_NUMBER).to_numpy(bool)
    values = text.where(good, "nan").to_numpy(object).astype(np.float64)
    return values, ~good & ~text.isin(MISSING).to_numpy(bool)


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: StrPath, *, missing: str = "NA") -> None:
    """Write a table, or a stream of its chunks, as TSV. The file's name can ask for CSV and for gzip.

    Text that a spreadsheet would run as a formula gets a `'` in front.
    """
    separator = "," if format_suffix(path) == ".csv" else "\t"
    with open_output(path) as file:
        for number, chunk in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            escaped = _map_text(chunk, escape_cell, ESCAPED_SIGNS).rename(columns=lambda name: escape_cell(str(name)))
            escaped.to_csv(file, sep=separator, na_rep=missing, header=number == 0, index=False, lineterminator="\n")


def _map_text(table: pd.DataFrame, function: Callable[[str], str | None], signs: str) -> pd.DataFrame:
    """The table with `function` applied to its cells of text. Columns without any of the `signs` are left alone."""
    mapped = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        cells = table.iloc[:, place].tolist() if dtype.kind == "O" else []
        text = "".join(map(str, cells))
        if any(sign in text for sign in signs):
            cells = [function(cell) if isinstance(cell, str) else cell for cell in cells]
            column = pd.Series(cells, table.index, dtype if dtype == "str" else object)
            mapped.isetitem(place, column)  # type: ignore[arg-type]
    return mapped


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """A user's DataFrame as it would be read from a file, so without empty rows or categorical columns."""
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
        sample = LAYOUT_SAMPLE_LINES + re.match(r"(?:#.*\n)*", head)[0].count("\n")  # type: ignore[index]
        try:
            layout = find_layout(head.split("\n", sample)[:sample], expect)
        except csv.Error as error:
            raise ChromaloopError(f"{path} is not a table ({error}); give tab- or comma-separated text") from None
        if layout.fields > MAX_COLUMNS:
            raise ChromaloopError(f"{path} has {layout.fields:,} columns; tables can have at most {MAX_COLUMNS:,}")
        _check_names(path, pd.Index(layout.names))
        if layout.guessed_titles:
            places = listing(number + 1 for number in layout.guessed_titles)
            log.warning("%s: took line %s for a title or header, not a row", path, places)
        line = layout.skip + 1
        for block in chain(head.split("\n", layout.skip)[layout.skip :] or [""], blocks):
            if name_comments:
                _warn_of_comments(path, block, line, layout)
            chunk = _parse(path, block, line, layout, numeric)
            chunk.attrs["source"] = str(path)
            yield chunk
            line += block.count("\n")


def _warn_of_comments(path: StrPath, block: str, line: int, layout: Layout) -> None:
    rows = enumerate(block.split("\n"), line)
    comments = [f"{number} ({row.split(layout.separator)[0][:30]!r})" for number, row in rows if NOT_A_ROW.match(row)]
    if comments:
        log.warning("%s: line %s not used, since # starts a comment", path, listing(comments, len(comments)))


def _blocks(path: StrPath, limit: int | None) -> Generator[str, None, None]:
    """The file's text in blocks of whole lines. A file with more than `limit` characters is refused."""
    with open_input(path) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        total, size = 0, Path(path).stat().st_size
        try:
            while block := text.read(CHUNK_BYTES):
                rest = text.readline(MAX_LINE_BYTES)
                total += len(block) + len(rest)
                if len(rest) == MAX_LINE_BYTES:
                    raise ChromaloopError(f"{path} has a line of over {MAX_LINE_BYTES:,} characters; it is not a table")
                if limit and max(total, size) > limit:
                    raise ChromaloopError(
                        f"{path} holds more than {limit / 1e9:g} GB of text; filter or split it first"
                    )
                if "\0" in block:
                    raise UnicodeError
                # A GFF3 file can end with the genome's sequence.
                rows, sequence, _ = (block + rest).partition("##FASTA\n")
                yield rows.removesuffix("\n") + "\n"
                if sequence:
                    return
        except UnicodeError:
            raise ChromaloopError(f"{path} is not UTF-8 text; save it as tab-separated text or CSV UTF-8") from None


def _check_names(path: StrPath, names: pd.Index) -> None:
    if names.has_duplicates:
        raise ChromaloopError(f"{path} has two columns called {names[names.duplicated()][0]!r}; rename one")


def _parse(path: StrPath, block: str, line: int, layout: Layout, numeric: bool) -> pd.DataFrame:
    """The rows of `block`, which starts at `line`. Comments are emptied, not removed, so that line numbers hold."""
    if "#" in block or "track " in block or "browser " in block:
        block = NOT_A_ROW.sub("", block)
    if layout.header_line and layout.header_line in block:
        block = re.sub(f"(?m)^{re.escape(layout.header_line)}$", "", block)
    # A first row of full width stops pandas from taking a longer row's first cell for an index.
    full_row = layout.separator.join("0" * max(layout.fields, 1))
    try:
        table = pd.read_csv(
            io.BytesIO(f"{full_row}\n{block}".encode()),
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
    if " " in block and layout.separator != " ":
        table = _map_text(table, lambda cell: cell.strip() or None, " \t\xa0")
    if re.search("'[-=+@' ]", block):
        table = _map_text(table, unescape_cell, "'")
    table = _without_empty_rows(table)
    spare = table.iloc[:, len(layout.names) :].notna().any(axis=1)
    if spare.any():
        raise ChromaloopError(f"{path}, line {spare.idxmax()}: {_too_wide(layout)}")
    return table.iloc[:, : len(layout.names)].set_axis(layout.names, axis=1)


def _too_wide(layout: Layout) -> str:
    return f"this row has more than the table's {len(layout.names)} columns; look for a stray separator"
