"""Merging and exporting loop lists. Neither needs a map."""

from pathlib import Path

import pandas as pd

from chromaloop.errors import ChromaloopError
from chromaloop.genome import Length
from chromaloop.io.named import Named, by_name, files_among
from chromaloop.io.output import StrPath, check_output
from chromaloop.loops.browsers import check_format, write_for_browser
from chromaloop.loops.consensus import consensus
from chromaloop.loops.matching import require_shared_chromosome, tolerance_for
from chromaloop.loops.selection import Labels, only_loops
from chromaloop.loops.table import LoopSource, read_loops, write_loops


def merge_loops(
    calls: Named,
    output: StrPath | None = None,
    *,
    tolerance: Length | None = None,
    min_samples: int = 1,
) -> pd.DataFrame:
    """Merge lists of loops into one consensus list.

    Parameters
    ----------
    calls : dict of path or DataFrame, or list of paths
        The lists by name.
    output : path, optional
        A BEDPE file to write.
    tolerance : int or str, optional
        Two calls are one loop if both midpoints are this close. Default: one bin of the coarsest list, and at least
        10 kb.
    min_samples : int
        Keep the loops that this many lists have.

    Returns
    -------
    DataFrame
        The loops, with `n_samples`, `samples`, `NAME_called` for each list, and the strongest `evidence` that any
        list gives.

    Examples
    --------
    >>> set(chromaloop.merge_loops(["loops.bedpe", "planted.bedpe"], min_samples=2).n_samples)
    {2}
    """
    sources = by_name(calls, "calls")
    if not sources:
        raise ChromaloopError("give at least one list of loops")
    if output is not None:
        check_output(output, files_among(*sources.values()))
    lists = {name: read_loops(source) for name, source in sources.items()}
    longest = max(lists.values(), key=len)
    for loops in lists.values():
        require_shared_chromosome(longest, loops)
    merged = consensus(lists, tolerance_for(lists.values(), tolerance), min_samples)
    if output is not None:
        write_loops(merged, output)
    return merged


def export_loops(
    loops: LoopSource, output: StrPath, *, to: str, name: str | None = None, only: Labels | None = None
) -> int:
    """Write loops in the format of a genome browser.

    Parameters
    ----------
    loops, output
        The loops, and the file to write.
    to : {"juicebox", "ucsc", "washu", "igv", "higlass"}
        The browser.
    name : str, optional
        The track's name, in the formats that have one. Default: that of `output`.
    only : str or list of str, optional
        Keep only the loops with this `evidence` or `change`, such as "dot" or "gained,lost".

    Returns
    -------
    int
        The number of loops written.

    Examples
    --------
    >>> written = chromaloop.export_loops("loops.bedpe", "loops.interact", to="ucsc")
    """
    check_format(to.lower(), output)
    check_output(output, files_among(loops))
    table = only_loops(read_loops(loops), only)
    write_for_browser(table, output, to.lower(), name or Path(output).name.partition(".")[0] or "loops")
    return len(table)
