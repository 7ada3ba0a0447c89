"""What the first lines of a text table say about it: the separator, the header and where the rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeVar

from chromaloop.io.tsv import from_text

T = TypeVar("T")

MISSING = ("", ".", "-", "na", "n/a", "#n/a", "nan", "none", "null")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC)!)")
NOT_A_ROW = re.compile(
    rf'^"?(?:(?!{_SPREADSHEET_ERROR.pattern})#|track +\w+=|browser +(?:position|pix|hide|dense|pack|squish|full)\b).*',
    re.MULTILINE,
)
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*(?:e[-+]?\d+)?", re.IGNORECASE)
_NUMBERS_APART = re.compile(r"\d\s+\d[\d.e+]*\s+\d|^\S+ +\d+ +\d")


class Layout(NamedTuple):
    separator: str
    """One character; a space stands for any run of white space."""
    skip: int
    """Lines before the first row."""
    header_line: str
    names: list[str] | list[int]
    """From the header, or 0, 1, 2 and so on without one."""
    fields: int
    """Cells in the longest row seen, with any empty ones at its end."""
    passed_over: list[int]
    """Lines, from 0, that are taken for titles or a header by their looks alone, and so might be damaged rows."""


def column_key(name: object) -> str:
    """What `PET Count`, `pet_count` and `#PETcount` have in common."""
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
    named = (number for number in filled if any(column_key(cell) in keys for cell in cells[number]))
    above = [number for number in filled if number <= first]
    header = max((number for number in named if number in above), key=lambda n: _width(cells[n]), default=None)
    if header is not None and _width(cells[header]) < min(width, 2):
        header = None
    known = header
    if header is None and numeric:
        wide = (n for n in reversed(above) if abs(_width(cells[n]) - width) <= (n in body) and _width(cells[n]) > 1)
        header = next((number for number in wide if not _is_row(cells[number], numeric, width)), None)
    if header is not None:
        first = header + 1
    passed_over = [number for number in body if number < first and number != known]

    rows = [cells[number] for number in body if number >= first]
    fields = max(map(len, rows), default=0)
    if header is None:
        width = _commonest([len(row) if separator == " " else _width(row) for row in rows], 0)
        return Layout(separator, first, "", list(range(width)), fields, passed_over)
    names = cells[header][: _width(cells[header])]
    names = names[1:] if names[0] == "#" and separator == " " else [names[0].lstrip("# "), *names[1:]]
    if len(names) == width - 1 and header in body and _are_row_numbers([row[0] for row in rows]):
        names.insert(0, "")
    names = [keys.get(column_key(name), from_text(name)) or f"column{place + 1}" for place, name in enumerate(names)]
    return Layout(separator, first, lines[header], names, max(fields, len(names)), passed_over)


def _separator(line: str) -> str:
    """Whichever comes first, since later cells hold lists, colours and decimal commas."""
    if "\t" in line.strip():
        return " " if _NUMBERS_APART.search(line.partition("\t")[0]) else "\t"
    mark = re.search("[,;]", re.sub(r'"[^"]*"', "x", line))
    return mark[0] if mark and not _NUMBERS_APART.search(mark.string[: mark.start()]) else " "


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    # The csv module refuses long cells, and their length says nothing about the layout.
    line = re.sub(r"(\w{1000})\w+", r"\1", line) if len(line) > csv.field_size_limit() else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _width(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    counts = Counter(place for row in rows for place, cell in enumerate(row) if _NUMBER.fullmatch(cell))
    return sorted(place for place, count in counts.items() if 2 * count >= len(rows))


def _is_row(cells: list[str], numeric: list[int], width: int) -> bool:
    """Generous, so that a damaged first row is reported and not passed over as a title."""
    if not numeric:
        return _width(cells) >= min(width, 2)
    hits = [place < len(cells) and _stands_for_a_number(cells[place]) for place in numeric]
    return hits[0] or 2 * sum(hits) >= len(hits)


def _stands_for_a_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _SPREADSHEET_ERROR.fullmatch(cell) or (cell and cell.lower() in MISSING))


def _are_row_numbers(cells: list[str]) -> bool:
    """R writes them without a name in the header."""
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _commonest(values: list[T], default: T) -> T:
    """Ties go to the later value, as titles come first."""
    return Counter(reversed(values)).most_common(1)[0][0] if values else default
