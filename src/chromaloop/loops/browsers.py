"""Loop lists in the formats of genome browsers."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.output import StrPath
from chromaloop.io.tables import find_column, numbers, row_error
from chromaloop.io.text import open_output
from chromaloop.loops.evidence import ARTEFACTS, evidence_of
from chromaloop.loops.table import ANCHOR_COLUMNS

Lines = Iterator[Sequence[object]]

PLAIN_COLOUR = "0,0,0"
CHANGE_COLOURS = {
    "gained": "213,94,0",
    "lost": "0,114,178",
    "stable": "130,130,130",
    "inconclusive": "170,170,170",
    "changed": "204,121,167",
    "untested": "200,200,200",
}
EVIDENCE_COLOURS = {"dot": "0,0,0", "stripe": "0,158,115", "inferred": "86,180,233"}
EVIDENCE_COLOURS |= dict.fromkeys(ARTEFACTS, "200,200,200")
LONGEST_NAME = 60

_BARE_CHROMOSOME = re.compile(r"\d+[LR]?|[XYZWM]|[IVX]+")


def check_format(browser: str, path: StrPath) -> None:
    if browser not in _FORMATS:
        raise ChromaloopError(f"cannot export to {browser!r}; choose from {listing(_FORMATS)}")
    name = Path(path).name.lower()
    if browser == "washu" and name.endswith(".gz"):
        raise ChromaloopError("tabix cannot index plain gzip; leave out the .gz, and run bgzip on the file")


def write_for_browser(loops: pd.DataFrame, path: StrPath, browser: str, track: str) -> None:
    """Write a list from `read_loops`. A comparison is coloured by its changes, and shows log2 fold changes."""
    check_format(browser, path)
    odd = loops.chrom1.str.contains(r"[\s:,]")
    if odd.any():
        problem = f"browsers cannot read the chromosome name {loops.chrom1[odd].iloc[0]!r}; remove its spaces, : and ,"
        raise row_error(loops, odd, problem)
    lines = _FORMATS[browser](_features(loops), _safe_name(track))
    with open_output(path) as file:
        file.writelines("\t".join(map(str, line)) + "\n" for line in lines)


def _features(loops: pd.DataFrame) -> pd.DataFrame:
    """The anchors in order of position, with a `name`, a finite `value`, a `shade` from 0 to 1000 and a `colour`.

    `size` equals `value`, except that a fold change loses its sign. The list's `evidence` is kept if it has any.
    """
    change, log2 = find_column(loops, "change"), find_column(loops, "log2_fold_change")
    scores = pd.Series(numbers(loops, log2, missing=True), loops.index) if log2 else loops.score
    finite = scores[np.isfinite(scores)]
    values = scores.clip(finite.min(), finite.max()).replace([np.inf, -np.inf], np.nan).fillna(0 if len(finite) else 1)
    sizes = values.abs() if log2 else values
    shades = sizes if not log2 and values.between(0, 1).all() else sizes.rank(pct=True)
    names = loops["name"].fillna(".").astype(str) if "name" in loops else pd.Series(".", loops.index)
    evidence, colours = evidence_of(loops), pd.Series(PLAIN_COLOUR, loops.index)
    kinds, palette = (loops[change], CHANGE_COLOURS) if change else (evidence, EVIDENCE_COLOURS)
    if kinds is not None:
        names, colours = names.mask(names == ".", kinds.fillna(".").astype(str)), kinds.map(palette).fillna(colours)
    features = loops[ANCHOR_COLUMNS].assign(
        end1=np.maximum(loops.end1, loops.start1 + 1),
        end2=np.maximum(loops.end2, loops.start2 + 1),
        name=[_safe_name(name).replace(" ", "_") for name in names],
        value=_six_digits(values),
        size=_six_digits(sizes),
        shade=(1000 * shades).round().astype(np.int64),
        colour=colours,
        **({} if evidence is None else {"evidence": evidence.fillna(".")}),
    )
    return features.sort_values(["chrom1", "start1", "start2"], kind="stable")


def _six_digits(values: pd.Series) -> list[str]:
    return [np.format_float_positional(value, 6, fractional=False, trim="-") for value in values]


def _safe_name(text: str) -> str:
    """The text with `_` for unsafe characters, since track lines have no escapes and browsers show names as HTML."""
    return re.sub(r"[^\w .:+/()-]|^[-+]", "_", text.strip())[:LONGEST_NAME] or "."


def _with_ucsc_names(features: pd.DataFrame) -> pd.DataFrame:
    """Rename Ensembl's `1` and `MT` to UCSC's `chr1` and `chrM`."""
    names = features.chrom1.replace("MT", "M")
    names = names.mask(names.str.fullmatch(_BARE_CHROMOSOME.pattern), "chr" + names)
    return features.assign(chrom1=names, chrom2=names)


def _rows(features: pd.DataFrame, *columns: str) -> Lines:
    """Rows of these columns. Any `evidence` comes last, since browsers accept columns after those that they know."""
    return features[[*columns, *_evidence_column(features)]].itertuples(index=False, name=None)


def _evidence_column(features: pd.DataFrame) -> list[str]:
    return ["evidence"] if "evidence" in features else []


def _coloured_bedpe(features: pd.DataFrame) -> Lines:
    return _rows(features.assign(strand="."), *ANCHOR_COLUMNS, "name", "value", "strand", "strand", "colour")


def _juicebox(features: pd.DataFrame, track: str) -> Lines:
    yield (
        "#chr1",
        "x1",
        "x2",
        "chr2",
        "y1",
        "y2",
        "name",
        "score",
        "strand1",
        "strand2",
        "color",
        *_evidence_column(features),
    )
    yield from _coloured_bedpe(features)


def _igv(features: pd.DataFrame, track: str) -> Lines:
    yield (f'track name="{track}"',)
    yield ("#columns color=11",)
    yield from _coloured_bedpe(features)


def _higlass(features: pd.DataFrame, track: str) -> Lines:
    """When zoomed out, HiGlass keeps the loops that are highest in column 8, so a loss is written without its sign."""
    return _rows(features, *ANCHOR_COLUMNS, "name", "size")


def _ucsc(features: pd.DataFrame, track: str) -> Lines:
    settings = f'name="{track}" description="{track}" visibility=full maxHeightPixels=200:100:20'
    # UCSC draws an arc in its shade or in its colour, not both.
    shading = " useScore=on" if (features.colour == PLAIN_COLOUR).all() else ""
    yield (f"track type=interact {settings}{shading}",)
    table = _with_ucsc_names(features).assign(
        start=np.minimum(features.start1, features.start2), end=np.maximum(features.end1, features.end2), none="."
    )
    # The format allows no extra column, so the evidence goes in the one that is meant for an experiment's name.
    evidence = "evidence" if "evidence" in features else "none"
    whole = ["chrom1", "start", "end", "name", "shade", "value", evidence, "colour"]
    ends = [*ANCHOR_COLUMNS[:3], "none", "none", *ANCHOR_COLUMNS[3:], "none", "none"]
    yield from table.sort_values(["chrom1", "start"], kind="stable")[whole + ends].itertuples(index=False, name=None)


def _washu(features: pd.DataFrame, track: str) -> Lines:
    records = []
    for chrom, start1, end1, _, start2, end2, value, *rest in _rows(
        _with_ucsc_names(features), *ANCHOR_COLUMNS, "value"
    ):
        records.append((chrom, start1, end1, f"{chrom}:{start2}-{end2},{value}", *rest))
        records.append((chrom, start2, end2, f"{chrom}:{start1}-{end1},{value}", *rest))
    # Older readers want an identifier and a strand, and newer ones ignore them.
    return ((*record[:4], number, ".", *record[4:]) for number, record in enumerate(sorted(records), 1))


_FORMATS: dict[str, Callable[[pd.DataFrame, str], Lines]] = {
    "juicebox": _juicebox,
    "ucsc": _ucsc,
    "washu": _washu,
    "igv": _igv,
    "higlass": _higlass,
}
