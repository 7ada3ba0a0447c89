"""One self-contained HTML page, with its figures, tables and metrics beside it as files."""

import base64
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.figure
import numpy as np
import pandas as pd

from chromaloop import __version__
from chromaloop.html.multiqc import MultiqcTable
from chromaloop.io.output import StrPath, whole_folder
from chromaloop.io.tables import write_table
from chromaloop.plotting.style import render, styled

ROWS_SHOWN = 40


@dataclass(frozen=True)
class Figure:
    """A figure for the page, also saved as `figures/NAME.pdf` and `.svg`. Its caption says what a good result is."""

    name: str
    figure: matplotlib.figure.Figure
    caption: str
    zoom: float = 1
    """How much larger the page shows it than other figures, for one whose small type is meant for print."""


@dataclass(frozen=True)
class Table:
    """A table, saved whole as `tables/NAME.tsv`. The page shows its first rows or, if not `shown`, lists it last."""

    name: str
    frame: pd.DataFrame
    caption: str = ""
    shown: bool = True
    labels: Mapping[str, str] = field(default_factory=dict)
    """The headings of columns on the page. Other columns are headed by their name, with spaces for underscores."""


@dataclass(frozen=True)
class Headline:
    """A number in large type, with its meaning. Consecutive headlines share a row."""

    value: str
    label: str
    meaning: str = ""


@dataclass(frozen=True)
class Note:
    """A paragraph set apart: a caveat, or what to add to get an analysis that is missing."""

    text: str


Block = str | Note | Headline | Figure | Table


@dataclass(frozen=True)
class Section:
    """A titled part of the page, left out if it has nothing to show. The first section follows the page's title.

    A plain string among the blocks is a paragraph. No text is read as markup.
    """

    title: str
    blocks: Sequence[Block]


def write_report(
    folder: StrPath,
    title: str,
    sections: Sequence[Section],
    metrics: Mapping[str, Any],
    *,
    inputs: Iterable[StrPath | None] = (),
    multiqc: Iterable[MultiqcTable] = (),
) -> Path:
    """Write `report.html`, `metrics.json`, `tables/`, `figures/` and `multiqc/`, all or none; return the page's path.

    `metrics` may hold NumPy values and DataFrames; NaN becomes null. No file in `inputs` is ever replaced.
    The figures and tables of an earlier report in the folder, which its metrics list as `files`, are removed.
    """
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    with whole_folder(folder, inputs, _earlier_files(Path(folder))) as draft:
        views, other_tables = [], []
        for section in sections:
            saved = [_save(block, draft) for block in section.blocks]
            other_tables += [each for each in saved if each["kind"] == "file"]
            if shown := [each for each in saved if each["kind"] != "file"]:
                views.append({"title": section.title, "blocks": shown})
        page = template.render(title=title, sections=views, other_tables=other_tables, version=__version__)
        (draft / "report.html").write_text(page, encoding="utf-8", errors="replace")
        for table in multiqc:
            (draft / "multiqc").mkdir(exist_ok=True)
            content = json.dumps(table.content(), indent=1)
            (draft / "multiqc" / f"chromaloop_{table.name}_mqc.json").write_text(content + "\n", encoding="utf-8")
        written = sorted(file.relative_to(draft).as_posix() for file in draft.glob("*/*"))
        facts = plain({**metrics, "files": written})
        (draft / "metrics.json").write_text(json.dumps(facts, indent=1) + "\n", encoding="utf-8")
    return Path(folder) / "report.html"


def plain(value: Any) -> Any:
    """Convert `value` to the types that strict JSON allows."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _earlier_files(folder: Path) -> set[str]:
    try:
        return set(json.loads((folder / "metrics.json").read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _save(block: Block, folder: Path) -> dict[str, Any]:
    """Write a block's own files, and return what the template needs to show it."""
    if isinstance(block, str):
        return {"kind": "text", "text": block}
    if isinstance(block, Figure):
        return _save_figure(block, folder / "figures")
    if isinstance(block, Table):
        return _save_table(block, folder / "tables")
    return {"kind": type(block).__name__.lower(), **vars(block)}


@styled
def _save_figure(block: Figure, folder: Path) -> dict[str, Any]:
    folder.mkdir(exist_ok=True)
    svg = io.BytesIO()
    render(block.figure, svg, "svg")
    (folder / f"{block.name}.svg").write_bytes(svg.getvalue())
    # Saving the SVG has fixed the layout. Removing the layout engine stops matplotlib from drawing the PDF twice.
    block.figure.set_layout_engine(None)
    render(block.figure, folder / f"{block.name}.pdf", "pdf")
    image = base64.b64encode(svg.getvalue()).decode()
    width = round(block.figure.get_figwidth() * 112 * block.zoom)
    return {"kind": "figure", "name": block.name, "caption": block.caption, "image": image, "width": width}


def _save_table(block: Table, folder: Path) -> dict[str, Any]:
    folder.mkdir(exist_ok=True)
    write_table(block.frame, folder / f"{block.name}.tsv")
    frame = block.frame.head(ROWS_SHOWN if block.shown else 0)
    return {
        "kind": "table" if len(frame) else "file",
        "name": block.name,
        "caption": block.caption,
        "total": len(block.frame),
        "headings": [block.labels.get(column, str(column).replace("_", " ")) for column in frame.columns],
        "numeric": [dtype.kind in "iuf" for dtype in frame.dtypes],
        "rows": [[_cell(value) for value in row] for row in frame.itertuples(index=False)],
    }


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        if abs(float(value)) >= 100:
            return f"{value:,.0f}"
        return f"{value:#.3g}" if value else "0"
    return str(value)
