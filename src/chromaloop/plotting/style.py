"""The look that all figures share, and saving them."""

import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from chromaloop.errors import ChromaloopError, listing, printable
from chromaloop.io.output import StrPath

log = logging.getLogger(__name__)

# Okabe and Ito's colour-blind-safe set without its yellow, then five of Paul Tol's muted set.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000",
    "#332288", "#999933", "#882255", "#44AA99", "#DDCC77",
)  # fmt: skip
GREY = "#7a828a"
CHANGE_COLOURS = {
    "untested": "#dfe3e7",
    "inconclusive": "#c3c9cf",
    "stable": "#3d444b",
    "gained": "#D55E00",
    "lost": "#0072B2",
}
SMALL = 7
"""The font size, in points, for figures that are meant to be printed without scaling."""
FORMATS = ("pdf", "svg", "png")
LONGEST_LABEL = 28

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "axes.formatter.useoffset": False,
    # The Unicode minus makes a PDF embed its font twice, and embedding is the slowest part of saving a figure.
    "axes.unicode_minus": False,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.08,
    "font.size": 8.5,
    "image.interpolation": "none",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "pdf.fonttype": 42,
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "svg.hashsalt": "chromaloop",
    # Names come from users, so `$` must not start mathtext. Log axes therefore need `plain_log_ticks`.
    "text.parse_math": False,
}
_MISSING_LETTER = re.compile(r"Glyph (\d+) .*missing from font")
_NO_DATES: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}

_FONT_SETTINGS: tuple[Any, ...] = tuple(
    f"font.{name}" for name in ("family", "sans-serif", "serif", "monospace", "cursive", "fantasy")
)
_FALLBACK_FONT = "DejaVu Sans"
"""This font comes with matplotlib, and has the signs that the user's font may lack, such as ≥."""


@contextmanager
def _our_style() -> Iterator[None]:
    fonts = {name: matplotlib.rcParams[name] for name in _FONT_SETTINGS}
    fonts["font.family"] = list(dict.fromkeys([*fonts["font.family"], _FALLBACK_FONT]))
    with matplotlib.style.context(["default", _STYLE | fonts]):
        yield


styled = _our_style()
"""The decorator of every function that draws. It applies our style in the user's font, and then restores theirs."""


class NotebookFigure(Figure):
    """A figure that displays itself in a notebook. A plain `Figure` does so only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        render(self, image, "png")
        return image.getvalue()


def panels(count: int, width: float = 3.0, height: float = 2.6, columns: int = 3) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels of the given size in inches, `columns` to a row."""
    columns = max(1, min(columns, count))
    rows = -(-count // columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[cell]) for cell in range(count)]


def place(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Add a panel at a fixed place, in inches from the top left. Automatic layout handles square panels badly."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))


def colours(names: Iterable[str]) -> dict[str, str]:
    return {name: PALETTE[number % len(PALETTE)] for number, name in enumerate(names)}


def label(name: object) -> str:
    """A user's name, made printable and short enough for a figure."""
    text = printable(str(name))
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def wrapped(name: str, letters: int) -> str:
    """Wrap a `label` into lines of at most `letters` characters, breaking after an underscore or a space if possible.

    A range at the end of the name, as in `score 0.5 to 1`, is never shortened.
    """
    lines, (start, *limits) = [""], re.split(r"( [-+.,\w]{1,24} to [-+.,\w]{1,24})$", str(name))
    for word in re.findall(rf"[^_ ]{{1,{max(letters, 1)}}}[_ ]?|[_ ]", label(start) + printable("".join(limits))):
        if lines[-1] and len(lines[-1] + word.rstrip()) > letters:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def legend(figure: Figure, lines: dict[str, str], dashed: str | None = None) -> None:
    """Add one legend above all panels, with a line for each name and colour, and a grey line called `dashed`."""
    handles = [Line2D([], [], color=colour, linewidth=2.5) for colour in lines.values()]
    names = [label(name) for name in lines]
    if dashed:
        handles.append(Line2D([], [], color=GREY, linestyle="--", linewidth=1))
        names.append(dashed)
    fitting = max(1, int(figure.get_figwidth() / (0.55 + 0.06 * max(map(len, names)))))
    rows = -(-len(names) // fitting)
    figure.set_figheight(figure.get_figheight() + 0.2 * rows)
    figure.legend(handles, names, loc="outside upper center", ncols=-(-len(names) // rows), columnspacing=1.2)


def megabase_ticks(axis: Any, length: float = 3) -> None:
    """Label an axis that is in bp, and `length` inches long, in Mb."""
    axis.set_major_locator(MaxNLocator(min(max(int(2.2 * length), 2), 7), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda bp, _: f"{bp / 1e6:.9g}")


def small_ticks(panel: Axes) -> None:
    panel.tick_params(labelsize=SMALL - 0.5, length=2, width=0.6, pad=1.5)


def plain_log_ticks(axis: Any) -> None:
    """Label a log axis without mathtext."""
    axis.set_major_formatter(lambda at, _: f"{at:,.0f}" if at >= 100 else f"{at:.3g}" if at >= 1 else f"{at:.2g}")
    axis.set_minor_formatter(lambda at, _: "")


def figure_format(path: StrPath) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise ChromaloopError(f"cannot tell a figure format from {path}; end its name in one of {listing(FORMATS)}")
    return suffix


@styled
def render(figure: Figure, target: Path | IO[bytes], file_format: str) -> None:
    """Save a figure. Matplotlib's warnings of letters that the font lacks become one line in the log."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _MISSING_LETTER.pattern)
        figure.savefig(target, format=file_format, metadata=_NO_DATES.get(file_format))
    missing = []
    for each in caught:
        if found := _MISSING_LETTER.match(str(each.message)):
            missing.append(chr(int(found[1])))
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    # An SVG holds text, which the program that opens it draws in any font that has the letters.
    if missing and file_format != "svg":
        _warn_of_missing_letters("".join(dict.fromkeys(missing)))


@cache
def _warn_of_missing_letters(letters: str) -> None:
    """This is cached so that a report, whose figures all show the same names, warns once."""
    advice = "name a font that has them as font.family in your matplotlibrc, or save as SVG"
    log.warning("the font lacks the letters %s, which are drawn as boxes; %s", letters, advice)
