"""`chromaloop hubs`."""

import chromaloop
from chromaloop.cli import options
from chromaloop.cli.console import say, with_progress


def command(
    loops: options.Loops,
    output: options.Output,
    tolerance: options.Tolerance = None,
    fdr: options.Fdr = 0.05,
    seed: options.Seed = 0,
) -> None:
    """Find cliques and hubs: candidates for contacts of three or more anchors.

    Each is tested against random loops with the same degrees and distances. A contact map counts pairs, so it cannot
    prove that the anchors meet at the same time in one cell.

    \b
    Example:
      chromaloop hubs loops.bedpe -o hubs.tsv
    """
    table = with_progress(chromaloop.find_hubs, **locals())
    graph = table.attrs["graph"]
    say(f"{graph['loops']:,} loops join {graph['anchors']:,} anchors")
    kinds = (table.significant[table.kind == kind] for kind in ("clique", "hub"))
    cliques, hubs = (f"{each.sum():,} of {len(each):,}" for each in kinds)
    say(f"{cliques} cliques and {hubs} hubs at q < {fdr:g}: {output}")
    say("these are candidates: pairwise contacts do not prove that the anchors meet at the same time in one cell")
