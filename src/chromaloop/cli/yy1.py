"""`chromaloop yy1`: loops between YY1 sites, from DNA sequence."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress
from chromaloop.cli.parsing import Command

command = Typer(no_args_is_help=True, rich_markup_mode=None)

Pairs = Annotated[Path, Argument(metavar="PAIRS", help="A table with seq1 and seq2, or the first anchors as FASTA.")]
SecondFasta = Annotated[Path | None, Argument(metavar="FASTA2", help="The second anchors, in the same order.")]
Labelled = Annotated[list[Path], Argument(metavar="PAIRS...", help="Tables with label (1 or 0), seq1 and seq2.")]
Genome = Annotated[Path, Option("--genome", metavar="FASTA", help="The loops' genome, whole or as regions.")]
PEAKS = Option("--peaks", metavar="BED", help="YY1 ChIP-seq peaks.")


@command.callback()
def overview() -> None:
    """Predict YY1-mediated loops from DNA sequence.

    \b
    Example:
      chromaloop yy1 predict pairs.tsv -o scores.tsv
    """


@command.command(cls=Command)
def predict(
    pairs: Pairs,
    output: options.Output,
    second: SecondFasta = None,
    model: options.Model = "yy1",
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Score pairs of sequences, each of 506 to 1,000 bp around a YY1 site.

    A high score means that both sequences look like anchors of YY1 loops. It does not show that they loop together.

    \b
    Examples:
      chromaloop yy1 predict pairs.tsv -o scores.tsv
      chromaloop yy1 predict left.fa right.fa -o scores.tsv
    """
    from chromaloop.yy1.predict import write_predictions

    source = (pairs, second) if second else pairs
    with_progress(write_predictions, source, output, model, threads=threads, device=device)


@command.command(cls=Command)
def annotate(
    loops: options.Loops,
    genome: Genome,
    output: options.Output,
    peaks: Annotated[Path | None, PEAKS] = None,
    model: options.Model = "yy1",
    drop_out_of_bounds: options.DropOutOfBounds = False,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Add to each loop the strongest YY1 site of each anchor, and the score of that pair.

    Anchors over 1 kb need --peaks, since sequence alone does not show where in them YY1 binds.

    \b
    Example:
      chromaloop yy1 annotate loops.bedpe --genome hg19.fa --peaks yy1.narrowPeak -o loops.yy1.bedpe
    """
    table = with_progress(chromaloop.annotate_yy1, **locals())
    rest = "; the `yy1_reason` column says why the others have none" if table.yy1_score.hasnans else ""
    say(f"wrote {output}: {table.yy1_score.count():,} of {len(table):,} loops have a score{rest}")


@command.command(cls=Command)
def explain(
    pairs: Pairs,
    output: options.OutputFolder,
    second: SecondFasta = None,
    row: Annotated[int, Option(metavar="N", min=1, help="The pair to explain, counted from 1.")] = 1,
    model: options.Model = "yy1",
) -> None:
    """Show what every single-base change does to one pair's score and to its YY1 motifs, as tables and logos.

    \b
    Example:
      chromaloop yy1 explain pairs.tsv --row 3 -o why
    """
    result = chromaloop.explain_yy1((pairs, second) if second else pairs, output, row, model)
    replaced = "" if result.sites.empty else f", and {result.score_replaced:.3f} with its YY1 sites replaced"
    say(f"wrote {output / 'report.html'}: row {row:,} scores {result.score:.3f}{replaced}")


@command.command(cls=Command)
def dataset(
    loops: options.Loops,
    peaks: Annotated[Path, PEAKS],
    genome: Genome,
    output: options.Output,
    negatives: Annotated[Path | None, Option(metavar="LOOPS", help="Pairs that do not loop.")] = None,
    confidence: Annotated[
        str | None, Option(metavar="COLUMN", help="Each loop's probability. Default: found by name, or else 1.")
    ] = None,
    min_confidence: Annotated[
        float, Option(metavar="P", min=0.01, max=1, help="The lowest confidence of a positive.")
    ] = 0.9,
    seed: options.Seed = 0,
    drop_out_of_bounds: options.DropOutOfBounds = False,
) -> None:
    """Make labelled pairs for training from your own loops, peaks and genome.

    Positives are confident loops with one peak in each anchor. Negatives have confidence 0 or come from --negatives;
    if there are none, they are the positives shifted along their chromosomes.

    \b
    Example:
      chromaloop yy1 dataset hichip.csv --peaks yy1.narrowPeak --genome hg19.fa -o pairs.tsv.gz
    """
    pairs = with_progress(chromaloop.make_dataset, **locals())
    say(f"wrote {output}: {len(pairs):,} pairs")


@command.command(cls=Command)
def train(
    files: Labelled,
    output: options.OutputFile,
    architecture: Annotated[
        str, Option(metavar="NAME", help="anchor-cnn, capsnet, capsnet-no-bigru or capsnet-no-multi-scale.")
    ] = "anchor-cnn",
    without: Annotated[
        list[Path] | None, Option(metavar="PAIRS", help="Leave out this file's pairs. May be repeated.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", min=2, help="Also cross-validate, into FILE.folds.tsv.")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Cross-validate the paper's two ablations too.")] = False,
    epochs: Annotated[
        int | None, Option(metavar="N", min=1, help="The limit on epochs. Default: 20, or 200 with --as-published.")
    ] = None,
    as_published: Annotated[
        bool, Option("--as-published", help="Start from random weights, and use the paper's constant learning rate.")
    ] = False,
    bfloat16: Annotated[bool, Option("--bfloat16", help="Faster on processors with bfloat16, slow on others.")] = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Train a model on labelled pairs. Needs PyTorch. If interrupted, the same command resumes.

    \b
    Examples:
      chromaloop yy1 train pairs.tsv.gz -o mine.model
      chromaloop yy1 train pairs.tsv.gz --architecture capsnet --folds 10 --ablations -o capsnet.model
    """
    model = with_progress(chromaloop.train_yy1, **locals() | {"without": without or ()})
    held_out = model.card.figures["validation"]
    say(f"wrote {output}: AUC {held_out['auc']:.4f} on the {held_out['pairs']:,} pairs that chose its epoch")


@command.command(cls=Command)
def evaluate(
    tests: Labelled,
    output: options.OutputFolder,
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="NAME|FILE", help="A model to judge. May be repeated. Default: yy1."),
    ] = None,
    trainings: Annotated[
        list[Path] | None, Option("--train", metavar="PAIRS", help="The training pairs of each test file, in order.")
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Judge models on labelled pairs, with controls for shortcuts, in one report.

    \b
    Example:
      chromaloop yy1 evaluate test.tsv.gz --train train.tsv.gz --model yy1 --model capsnet-k562 -o report
    """
    arguments = locals() | {"models": models or "yy1", "trainings": trainings or ()}
    result = with_progress(chromaloop.evaluate_yy1, **arguments)
    for line in result.metrics.itertuples():
        say(f"{line.model} on {line.set}: AUC {line.auc:.4f}, accuracy {line.accuracy:.4f}")
    say(f"wrote {output / 'report.html'}")
