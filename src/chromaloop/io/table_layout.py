"""Finding a text table's separator, its header and its first row.

pandas parses the rows, but must be told these. Its own detection looks at one line, and so is misled by a title, a
comment or a decimal comma. It also cannot tell whether there is a header.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeVar

from chromaloop.io.text import unescape_cell

T = TypeVar("T")

MISSING = ("", ".", "-", "na", "n/a", "#n/a", "nan", "none", "null")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC)!)")
NOT_A_ROW = re.compile(
    rf'^"?(?:(?!{_SPREADSHEET_ERROR.pattern})#|track +\w+=|browser +(?:position|pix|hide|dense|pack|squish|full)\b).*',
    re.MULTILINE,
)
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*(?:e[-+]?\d+)?", re.IGNORECASE)
_NUMBERS_BETWEEN_SPACES = re.compile(r"\d\s+\d[\d.e+]*\s+\d|^\S+ +\d+ +\d")


class Layout(NamedTuple):
    separator: str
    """This is one character. A space stands for any run of white space."""
    skip: int
    """The number of lines before the first row."""
    header_line: str
    names: list[str] | list[int]
    """The header's names, or the numbers from 0 if there is no header."""
    fields: int
    """The number of cells in the longest row seen, counting any empty ones at its end."""
    guessed_titles: list[int]
    """The lines, counted from 0, that only look like a title or a header. They might be damaged rows."""


def column_key(name: object) -> str:
    """A column's name without case or punctuation, so that `PET Count`, `pet_count` and `#PETcount` are equal."""
    return re.sub(r"[\W_]", "", str(name)).lower()


def find_layout(lines: Sequence[str], expect: Collection[str]) -> Layout:
    """The layout of a table that starts with `lines`. A line with one of the names in `expect` is its header."""
    filled = [number for number, line in enumerate(lines) if line.strip(' \t,;"')]
    body = [number for number in filled if not NOT_A_ROW.match(lines[number])]
    separator = _commonest([_separator(lines[number]) for number in body or filled], " ")
    cells = {number: _split(lines[number], separator) for number in filled}
    keys = {column_key(name): name for name in expect}

    numeric = _numeric_columns([cells[number] for number in body[len(body) // 2 :]])
    width = _commonest([_width(cells[number]) for number in body], 0)
    first = next((number for number in body if _is_row(cells[number], numeric, width)), len(lines))

    # The header is the widest line with an expected name, or else the last line of words that is as wide as the rows.
    named = (number for number in filled if any(column_key(cell) in keys for cell in cells[number]))
    above = [number for number in filled if number <= first]
    header = max((number for number in named if number in above), key=lambda n: _width(cells[n]), default=None)
    if header is not None and _width(cells[header]) < min(width, 2):
        header = None
    header_by_name = header
    if header is None and numeric:
        wide = (n for n in reversed(above) if abs(_width(cells[n]) - width) <= (n in body) and _width(cells[n]) > 1)
        header = next((number for number in wide if not _is_row(cells[number], numeric, width)), None)
    if header is not None:
        first = header + 1
    guessed_titles = [number for number in body if number < first and number != header_by_name]

    rows = [cells[number] for number in body if number >= first]
    fields = max(map(len, rows), default=0)
    if header is None:
        width = _commonest([len(row) if separator == " " else _width(row) for row in rows], 0)
        return Layout(separator, first, "", list(range(width)), fields, guessed_titles)
    names = cells[header][: _width(cells[header])]
    names = names[1:] if names[0] == "#" and separator == " " else [names[0].lstrip("# "), *names[1:]]
    if len(names) == width - 1 and header in body and _are_row_numbers([row[0] for row in rows]):
        names.insert(0, "")
    names = [
        keys.get(column_key(name), unescape_cell(name)) or f"column{place + 1}" for place, name in enumerate(names)
    ]
    return Layout(separator, first, lines[header], names, max(fields, len(names)), guessed_titles)


def _separator(line: str) -> str:
    """A line's first separator. Later ones cannot be trusted, as cells can hold lists, colours and decimal commas."""
    if "\t" in line.strip():
        return " " if _NUMBERS_BETWEEN_SPACES.search(line.partition("\t")[0]) else "\t"
    mark = re.search("[,;]", re.sub(r'"[^"]*"', "x", line))
    return mark[0] if mark and not _NUMBERS_BETWEEN_SPACES.search(mark.string[: mark.start()]) else " "


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    # The csv module refuses long cells, and their length says nothing about the layout.
    line = re.sub(r"(\w{1000})\w+", r"\1", line) if len(line) > csv.field_size_limit() else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _width(cells: list[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    counts = Counter(place for row in rows for place, cell in enumerate(row) if _NUMBER.fullmatch(cell))
    return sorted(place for place, count in counts.items() if 2 * count >= len(rows))


def _is_row(cells: list[str], numeric: list[int], width: int) -> bool:
    """Whether a line has numbers where the rows do. This is lenient, so that a damaged row is not taken for a title."""
    if not numeric:
        return _width(cells) >= min(width, 2)
    hits = [place < len(cells) and _stands_for_a_number(cells[place]) for place in numeric]
    return hits[0] or 2 * sum(hits) >= len(hits)


def _stands_for_a_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _SPREADSHEET_ERROR.fullmatch(cell) or (cell and cell.lower() in MISSING))


def _are_row_numbers(cells: list[str]) -> bool:
    """Whether the cells are row numbers, which R writes in a first column that has no name in the header."""
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _commonest(values: list[T], default: T) -> T:
    """The most frequent value. A tie goes to the later one, because the first lines may be titles."""
    return Counter(reversed(values)).most_common(1)[0][0] if values else default
