"""`chromaloop call`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress
from chromaloop.errors import ChromaloopError
from chromaloop.io.output import check_output, check_output_folder, report_folder


def command(
    maps: Annotated[list[str], Argument(metavar="MAP", help=options.MAP_HELP)],
    output: options.Output,
    resolution: Annotated[
        str | None,
        Option(metavar="SIZE", help="Bin size, or several to merge, such as 5kb,10kb. Default: chosen from the depth."),
    ] = None,
    chromosomes: options.Chromosomes = None,
    region: Annotated[str | None, Option(metavar="LOCUS", help="Call only here, such as chr8:127M-130M.")] = None,
    exclude: Annotated[Path | None, Option(metavar="BED", help="Drop loops with an anchor in this file.")] = None,
    anchors: Annotated[
        Path | None, Option(metavar="BED", help="Test only pairs of these sites, such as CTCF peaks, for more power.")
    ] = None,
    pool: Annotated[bool, Option("--pool", help="Sum several maps, such as replicates, as they are read.")] = False,
    assay: options.Assay = "auto",
    motifs: options.AnchorMotifs = None,
    peaks: options.AnchorPeaks = None,
    model: options.Model = "default",
    min_score: options.MinScore = None,
    fdr: Annotated[
        float | None, Option(metavar="Q", help="Keep the loops below this q-value, whatever their score.")
    ] = None,
    min_distance: options.MinDistance = None,
    max_distance: options.MaxDistance = None,
    balance: options.Balance = "fresh",
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Score every pixel in range, not only the candidates. This is slow.")
    ] = False,
    artefacts: Annotated[
        bool, Option("--artefacts", help="Also list the calls that are set aside as junctions, spikes or ridges.")
    ] = False,
    report: Annotated[
        bool, Option("--report", help="Also write a report, to a folder named after the output.")
    ] = False,
    drop_out_of_bounds: options.DropOutOfBounds = False,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Find the loops of a contact map, and write them as BEDPE.

    \b
    Example:
      chromaloop call sample.mcool -o loops.bedpe
    """
    settings = {name: value for name, value in locals().items() if name not in ("maps", "output", "pool", "report")}
    started = time.monotonic()
    if len(maps) > 1 and not pool:
        raise ChromaloopError(f"{len(maps)} maps were given; add --pool to sum them, or call them one at a time")
    check_output(output, [*maps, exclude, anchors, motifs, peaks, model])
    if report:
        check_output_folder(report_folder(output))

    from chromaloop.calling.call import call_map
    from chromaloop.loops.evidence import ARTEFACTS, LABELS
    from chromaloop.loops.table import write_loops

    calls = with_progress(call_map, maps, **settings)
    write_loops(calls.loops, output)
    kinds = ", ".join(f"{(calls.loops.evidence == label).sum():,} {label}" for label in LABELS)
    counts = calls.loops.attrs["artefacts"]
    if set_aside := ", ".join(f"{counts[label]:,} {label}" for label in ARTEFACTS if counts[label]):
        kinds += f", {set_aside}" if artefacts else f"; set aside {set_aside}, which --artefacts lists"
    seconds = time.monotonic() - started
    say(f"{len(calls.loops):,} loops at {calls.settings['resolution']} in {seconds:.1f} s ({kinds}): {output}")
    if report:
        from chromaloop.evaluation.evaluate import report_calls

        page = with_progress(report_calls, calls, maps, report_folder(output), threads=threads)
        say(f"report: {page}")
