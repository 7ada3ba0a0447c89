"""Writes docs/commands.md and docs/api.md from the code. A test fails when they are out of date."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import chromaloop
from chromaloop.cli.app import build_app

DOCS = Path(__file__).resolve().parents[1] / "docs"
GENERATED = "<!-- Written by scripts/write_reference.py. -->"
API_INTRODUCTION = """\
# Python API

Every name here is imported from `chromaloop`. Options mean what those of the [commands](commands.md) do, and lengths
are bp or text such as `"10kb"`. A map is its path, and a region is text or `(chrom, start, end)`. Loops and intervals
are DataFrames with bioframe's column names; wherever one is taken, so is a path. Bad input raises `ChromaloopError`.
Messages go to the `chromaloop` logger: `logging.basicConfig(level="INFO")` shows all that the commands print. The
[tutorial](tutorial.md#from-python) has an example. `LabelledMap`, `train_model` and `train_yy1` need
 the `train` extra."""


def commands_page() -> str:
    parts = ["# Commands", GENERATED, "Each also has `--help`. Sizes are written like `5000`, `10kb` or `1.5Mb`."]
    for name, command in _commands("chromaloop", typer.main.get_command(build_app())):
        text, _, example = inspect.cleandoc(command.help).partition("\b\n")
        arguments = [
            each.metavar if each.required else f"[{each.metavar.strip('[]')}]"
            for each in command.params
            if each.param_type_name == "argument"
        ]
        parts += [f"## {' '.join([name, *arguments])}", text.strip()]
        parts.append("```sh\n" + inspect.cleandoc(example.removeprefix("Example:").removeprefix("Examples:")) + "\n```")
        parts.append("\n".join(["| Argument | Meaning | Default |", "|---|---|---|", *map(_row, command.params)]))
    return "\n\n".join(parts) + "\n"


def api_page() -> str:
    parts = [API_INTRODUCTION, GENERATED]
    for name in dir(chromaloop):
        member = getattr(chromaloop, name)
        parts.append(f"## {name}")
        if name != "ChromaloopError":
            signature = inspect.signature(member)
            plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
            text = re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))
            parts.append(f"`{name}{text}`")
        parts.append(inspect.getdoc(member))
    return "\n\n".join(parts) + "\n"


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    children = getattr(command, "commands", {})
    if not children:
        yield name, command
    for child, each in children.items():
        yield from _commands(f"{name} {child}", each)


def _row(parameter: Any) -> str:
    names = [] if parameter.param_type_name == "argument" else [", ".join(parameter.opts + parameter.secondary_opts)]
    usage = " ".join(filter(None, [*names, parameter.metavar]))
    unset = parameter.default is None or parameter.default is False
    default = "required" if parameter.required else "" if unset else str(parameter.default)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{usage}`", parameter.help or "", default)) + " |"


PAGES = {"commands.md": commands_page, "api.md": api_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page(), encoding="utf-8")
