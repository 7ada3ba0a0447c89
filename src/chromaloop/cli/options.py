"""Options that several commands share, so that each has one meaning. Typer names a flag after its parameter."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from chromaloop.errors import ChromaloopError

MAP_HELP = "Contact map: .cool, .mcool, .hic, Juicer's dump or HiC-Pro's matrix."


def _file(text: str) -> Path:
    """Refuse a name that ends in a slash. `Path` would drop the slash, and write a file where a folder was meant."""
    if text == "-" or text.endswith("/"):
        raise ChromaloopError(f"{text} is not a file name; give one for the output")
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
    str | None, Option(metavar="SIZE", help="Bin size, such as 10kb. Default: chosen from the depth.")
]
Chromosomes = Annotated[
    str | None, Option(metavar="NAMES", help="Use only these chromosomes, such as chr21,chr22. Default: all.")
]
Balance = Annotated[
    str, Option(metavar="NAME", help="Balancing weights: auto, fresh (computed anew), none, or a column's name.")
]
Assay = Annotated[
    str,
    Option(metavar="KIND", help="hi-c, or pull-down for HiChIP, PLAC-seq and ChIA-PET. auto goes by the coverage."),
]
Model = Annotated[str, Option(metavar="NAME|FILE", help="A bundled model's name, or a model file.")]
MinScore = Annotated[
    float | None, Option(metavar="S", help="The lowest score to keep, from 0 to 1. Default: set by the model.")
]
MinDistance = Annotated[
    str | None, Option(metavar="SIZE", help="The shortest loop. Default: 30kb, or 5 bins for bins under 5kb.")
]
MaxDistance = Annotated[
    str | None, Option(metavar="SIZE", help="The longest loop. Default: the shorter of 3Mb and 1,000 bins.")
]
Threads = Annotated[int | None, Option(metavar="N", min=1, help="Cores to use. Default: all.")]
Device = Annotated[str, Option(metavar="cpu|cuda", help="Run the neural networks on the CPU or on a GPU.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The seed for random numbers.")]
DropOutOfBounds = Annotated[
    bool,
    Option("--drop-out-of-bounds", help="Drop and count rows that lie past a chromosome's end, instead of stopping."),
]
Peaks = Annotated[
    list[str] | None,
    Option(metavar="[NAME=]FILE", help="Peaks (BED, narrowPeak, broadPeak) or a bigWig. May be repeated."),
]
Motifs = Annotated[Path | None, Option(metavar="BED", help="CTCF motifs, with strands in column 6.")]
AnchorMotifs = Annotated[
    Path | None,
    Option(metavar="BED", help="CTCF motifs with strands, as evidence for anchors. Adds each anchor's motif."),
]
AnchorPeaks = Annotated[
    Path | None, Option(metavar="BED", help="Peaks, such as CTCF's or cohesin's, as evidence for anchors.")
]
States = Annotated[Path | None, Option(metavar="BED", help="ChromHMM states, with names in column 4.")]
Genes = Annotated[Path | None, Option(metavar="GTF|BED", help="Genes: GTF, GFF3, or BED with names.")]
Padding = Annotated[str, Option(metavar="SIZE", help="Widen anchors by this much on each side.")]
Tolerance = Annotated[
    str | None,
    Option(
        metavar="SIZE", help="Anchors match if their midpoints are this close. Default: one bin, and at least 10kb."
    ),
]
Vmin = Annotated[float | None, Option(metavar="X", help="The low end of the colour scale.")]
Vmax = Annotated[float | None, Option(metavar="X", help="The high end of the colour scale.")]
Cmap = Annotated[str | None, Option(metavar="NAME", help="The colours, as a matplotlib colour map such as magma_r.")]
Width = Annotated[float | None, Option(metavar="MM", help="The figure's width, such as 89. Fonts keep their size.")]
Loops = Annotated[Path, Argument(metavar="LOOPS", help="A loop list from any caller.")]
Only = Annotated[
    str | None,
    Option(metavar="LABELS", help="Keep only the loops with this evidence or change, such as dot or gained,lost."),
]
Fdr = Annotated[float, Option(metavar="Q", help="A result counts as significant below this q-value.")]
MinSamples = Annotated[int, Option(metavar="N", min=1, help="Keep the loops that at least this many samples called.")]
