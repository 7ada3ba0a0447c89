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

Every name here is imported from `chromaloop`. The examples run in the folder that `chromaloop demo` writes, with BED
files of your own. The [tutorial](tutorial.md#from-python) has a longer one.

- A **map** is a path, a URI or a `cooler.Cooler`.
- **Loops and intervals** are DataFrames with bioframe's column names; wherever one is taken, so is a path.
- A **length** is bp or text such as `"10kb"`. A **region** is text or `(chrom, start, end)`; several are a list or a
  bioframe view.
- Other arguments mean what the options of the [commands](commands.md) do. `progress` is called with a description and
  the share done.
- Bad input raises `ChromaloopError`. Messages go to the `chromaloop` logger: `logging.basicConfig(level="INFO")` shows
  all that the commands print.
- `LabelledMap`, `train_model` and `train_yy1` need the `train` extra."""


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
    for name in sorted(dir(chromaloop), key=lambda name: not name.islower()):
        member = getattr(chromaloop, name)
        parts.append(f"## {name}")
        # Users get a result class back, and never build one.
        if inspect.isfunction(member) or "Parameters\n" in inspect.getdoc(member):
            parts.append(f"`{name}{_signature(member)}`")
        parts.append(_markdown(inspect.getdoc(member)))
        if inspect.isclass(member):
            parts += _methods(member)
    return "\n\n".join(parts) + "\n"


def _methods(kind: type) -> Iterator[str]:
    for name, method in vars(kind).items():
        if inspect.isfunction(method) and method.__doc__ and not name.startswith("_"):
            yield f"`.{name}{_signature(method).replace('self, ', '').replace('self', '')}`: {inspect.getdoc(method)}"


def _signature(function: Any) -> str:
    plain = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))


def _markdown(docstring: str) -> str:
    """A NumPy-style docstring with its parameters as a list, and its example as a block of code."""
    summary, *rest = re.split(r"(?m)^(\w+)\n-{3,}\n", docstring)
    parts = [summary.strip()]
    for title, text in zip(rest[::2], rest[1::2], strict=True):
        if title.startswith("Example"):
            parts.append("```pycon\n" + re.sub(r" +# doctest:.*", "", text.strip()) + "\n```")
            continue
        lines = []
        for head, body in re.findall(r"(?m)^(\S.*)\n?((?: +.*\n?)*)", text):
            names, _, kind = head.partition(" : ")
            lead = f"{title} `{names}`" if title in ("Returns", "Raises") else f"`{names}`"
            lines.append(f"- {lead}{f' ({kind})' * bool(kind)}: {' '.join(body.split())}".removesuffix(": "))
        if parts[-1].startswith("- "):
            lines.insert(0, parts.pop())
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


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
