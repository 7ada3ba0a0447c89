"""`chromaloop demo`."""

from pathlib import Path

from chromaloop.cli import options
from chromaloop.cli.console import say


def command(output: options.OutputFolder = Path("chromaloop-demo")) -> None:
    """Simulate a small map with planted loops, call them, and write a report. Needs no download.

    \b
    Example:
      chromaloop demo -o chromaloop-demo
    """
    from chromaloop.demo import run_demo

    say("simulating a 20 Mb map with planted loops")
    demo = run_demo(output)
    print(f"Found {demo.found} of the {demo.planted} planted loops, in {demo.called} calls: {output / 'loops.bedpe'}")
    print("This map is simulated, so that says nothing about accuracy on real ones.")
    print(f"Open the report: {demo.page}")
    print("For a real map: chromaloop call sample.mcool -o loops.bedpe --report")
