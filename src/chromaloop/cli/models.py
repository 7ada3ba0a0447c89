"""`chromaloop models`."""

from collections.abc import Mapping
from typing import Annotated, Any

from typer import Argument

from chromaloop.errors import printable
from chromaloop.genome import format_length


def command(
    model: Annotated[str | None, Argument(metavar="[NAME|FILE]", help="The model to show. Default: all.")] = None,
) -> None:
    """Describe the bundled models, or a model file: training data, accuracy and limits.

    \b
    Example:
      chromaloop models cgloop
    """
    from chromaloop.models.file import bundled_names, load_model

    for name in [model] if model else bundled_names():
        card = load_model(name).card
        sections = {
            "data": card.data,
            "recipe": [_flat(card.recipe | {"architecture": card.architecture, "seed": card.seed})],
            "resolutions": [", ".join(map(format_length, card.resolutions))] if card.resolutions else [],
            "figures": figure_lines(card.figures),
            "limits": card.limits,
        }
        print(printable(f"{card.name}: {card.summary}"))
        for title, lines in sections.items():
            for index, line in enumerate(lines):
                print(printable(f"  {'' if index else title:<12}{line}"))
        print()


def figure_lines(figures: Mapping[str, Any]) -> list[str]:
    lines = []
    for name, value in figures.items():
        nested = isinstance(value, Mapping)
        lines += [name, *(f"  {line}" for line in figure_lines(value))] if nested else [f"{name}: {_flat(value)}"]
    return lines


def _flat(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_flat(each)}" for name, each in value.items() if each not in (None, []))
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
