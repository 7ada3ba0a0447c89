"""`chromaloop info`."""

import chromaloop
from chromaloop.cli import options
from chromaloop.errors import listing, printable
from chromaloop.genome import format_length


def command(contact_map: options.Map) -> None:
    """Show a map's resolutions, chromosomes, depth and weights, and the resolution that `call` would choose.

    \b
    Example:
      chromaloop info sample.mcool
    """
    info = chromaloop.map_info(contact_map)
    sizes = [f"{name} ({size / 1e6:.3g} Mb)" for name, size in info.chromosomes.items()]
    lines = [
        ("format", info.format),
        ("assembly", info.assembly or "not recorded"),
        ("chromosomes", f"{len(sizes):,}: {listing(sizes, 30)}"),
    ]
    for index, (size, names) in enumerate(info.weights.items()):
        depth = f", {info.depths[size]:.3g} contacts per pixel at 100 kb" if size in info.depths else ""
        lines.append(
            ("" if index else "resolutions", f"{format_length(size)}{depth}, weights: {listing(names) or 'none'}")
        )
    chosen = f"{format_length(info.resolution)}: " if info.resolution else "none: "
    for title, text in [*lines, ("call uses", chosen + info.reason)]:
        print(printable(f"{title:<13}{text}"))
