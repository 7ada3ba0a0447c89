"""Options that several commands share, so that each has one name and one meaning."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from chromaloop.errors import ChromaloopError

MAP_HELP = "Contact map: .cool, .mcool, .hic, Juicer's dump or HiC-Pro's matrix."


def _file(text: str) -> Path:
    """Path drops a final slash, and would make a file of the folder that was meant."""
    if text == "-" or text.endswith("/"):
        raise ChromaloopError(f"{text} names no file; give a file name for the output")
    return Path(text)


def _file_or_stdout(text: str) -> Path:
    return Path("/dev/stdout") if text == "-" else _file(text)


Map = Annotated[str, Argument(metavar="MAP", help=MAP_HELP)]
Samples = Annotated[
    list[str],
    Argument(metavar="[NAME=]MAP[,MAP]...", help="A map for each sample. Replicates joined by commas are pooled."),
]
Output = Annotated[
    Path, Option("--output", "-o", metavar="FILE", parser=_file_or_stdout, help="File to write, or - for stdout.")
]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="FILE", parser=_file, help="File to write.")]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder to write.")]
Resolution = Annotated[
    str | None, Option("--resolution", metavar="SIZE", help="Bin size, such as 10kb. Default: chosen from the depth.")
]
Chromosomes = Annotated[
    str | None, Option("--chromosomes", metavar="NAMES", help="Only these, such as chr21,chr22. Default: all.")
]
Balance = Annotated[
    str,
    Option("--balance", metavar="NAME", help="Weights: auto, a stored column's name, fresh (made in memory) or none."),
]
Model = Annotated[str, Option("--model", metavar="NAME|FILE", help="A bundled model's name, or a model file.")]
MinScore = Annotated[
    float | None, Option("--min-score", metavar="S", help="Lowest score to keep, 0 to 1. Default: the model's own.")
]
MinDistance = Annotated[
    str | None, Option("--min-distance", metavar="SIZE", help="Shortest loop. Default: 30kb, or 5 bins under 5kb.")
]
MaxDistance = Annotated[
    str | None, Option("--max-distance", metavar="SIZE", help="Longest loop. Default: 3Mb, and at most 1,000 bins.")
]
Threads = Annotated[int | None, Option("--threads", metavar="N", min=1, help="Cores to use. Default: all.")]
Device = Annotated[str, Option("--device", metavar="cpu|cuda", help="Where the networks run.")]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="Seed of all random draws.")]
DropOutOfBounds = Annotated[
    bool,
    Option("--drop-out-of-bounds", help="Drop and count rows that lie past a chromosome's end, instead of stopping."),
]
Peaks = Annotated[
    list[str] | None,
    Option("--peaks", metavar="[NAME=]FILE", help="Peaks (BED, narrowPeak, broadPeak) or a bigWig. May be repeated."),
]
Motifs = Annotated[Path | None, Option("--motifs", metavar="BED", help="CTCF motifs, with strands in column 6.")]
States = Annotated[Path | None, Option("--states", metavar="BED", help="ChromHMM states, with names in column 4.")]
Genes = Annotated[Path | None, Option("--genes", metavar="GTF|BED", help="Genes: GTF, GFF3, or BED with names.")]
Padding = Annotated[str, Option("--padding", metavar="SIZE", help="Widen anchors by this much on each side.")]
Tolerance = Annotated[
    str | None,
    Option(
        "--tolerance",
        metavar="SIZE",
        help="Two anchors match if their midpoints are this close. Default: one bin of the calls, and at least 10kb.",
    ),
]
Vmin = Annotated[float | None, Option("--vmin", metavar="X", help="The low end of the colour scale.")]
Vmax = Annotated[float | None, Option("--vmax", metavar="X", help="The high end of the colour scale.")]
Width = Annotated[
    float | None, Option("--width", metavar="MM", help="The figure's width, such as 89 or 183. Text keeps its size.")
]
Loops = Annotated[Path, Argument(metavar="LOOPS", help="Loop list from any caller.")]
Fdr = Annotated[float, Option("--fdr", metavar="Q", help="A result counts as significant below this q-value.")]
MinSamples = Annotated[
    int, Option("--min-samples", metavar="N", min=1, help="Keep the loops that at least this many samples called.")
]
