"""`chromaloop info`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import chromaloop
from chromaloop.cli import options
from chromaloop.errors import listing, printable
from chromaloop.genome import format_length

if TYPE_CHECKING:
    from chromaloop.contacts.summary import MapInfo


def command(contact_map: options.Map) -> None:
    """Show a map's contacts, chromosomes, resolutions, depth and weights, and the resolution that `call` would choose.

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
        *_totals(info),
    ]
    for index, (size, names) in enumerate(info.weights.items()):
        depth = f", {info.depths[size]:.3g} contacts per pixel at 100 kb" if size in info.depths else ""
        lines.append(
            ("" if index else "resolutions", f"{format_length(size)}{depth}, weights: {listing(names) or 'none'}")
        )
    chosen = f"{format_length(info.resolution)}: " if info.resolution else "none: "
    for title, text in [*lines, ("call uses", chosen + info.reason)]:
        print(printable(f"{title:<13}{text}"))


def _totals(info: "MapInfo") -> Iterator[tuple[str, str]]:
    def count(name: str) -> str:
        value = getattr(info, name)
        return f"about {float(f'{value:.2g}'):,.0f}" if name in info.estimated else f"{value:,}"

    if info.contacts is None:
        yield "contacts", "unknown, since the file holds balanced values and not counts"
        return
    yield "contacts", count("contacts")
    if info.cis_share is None:
        yield "cis share", "unknown, since the file holds no contacts between chromosomes"
    else:
        yield "cis share", f"about {info.cis_share:.0%}" if "cis_share" in info.estimated else f"{info.cis_share:.1%}"
    if info.searched:
        shortest, longest = map(format_length, info.searched)
        yield "in range", f"{count('contacts_in_range')} contacts span {shortest} to {longest}, where loops are sought"
    if info.estimated:
        yield "", '("about" marks an estimate from a sample of the file)'
