"""Options with several values, and refusal of command lines that Typer would silently misread."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from chromaloop.cli.console import FLAGS
from chromaloop.errors import ChromaloopError


class Command(TyperCommand):
    """An option whose placeholder ends in `...` takes several values, as a shell's wildcard gives them.

    A command with such an option must have no positional arguments.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        FLAGS.clear()
        FLAGS.update(
            {str(each.name): max(each.opts, key=len) for each in self.params if each.param_type_name == "option"}
        )
        options = [each for each in self.params if each.param_type_name == "option" and not getattr(each, "is_flag", 0)]
        uses, others = _values_by_use(options, args)
        for option, values in uses:
            name = max(option.opts, key=len)
            if not option.multiple and sum(each is option for each, _ in uses) > 1:
                raise ChromaloopError(f"{name} is given twice; give it once. {getattr(option, 'help', '')}")
            if _takes_several(option) and not values:
                raise ChromaloopError(f"{name} has no value; give it one or more")
        if any(map(_takes_several, options)):
            args = others + [word for use in uses for word in _spelled_out(*use)]
        rest = super().parse_args(ctx, args)
        # In `evaluate calls --reference a b`, b would be judged as a second list of calls.
        later = {Path(word) for each in self.params if each.nargs == -1 for word in ctx.params[each.name][1:]}
        for option, values in uses:
            if option.multiple and len(values) > 1 and Path(stray := values[1]) in later:
                raise ChromaloopError(
                    f"{option.opts[0]} takes one value; repeat it before {stray}, or put {stray} before the options"
                )
        return rest

    def get_short_help_str(self, limit: int = 45) -> str:
        """The whole first sentence, which Typer would cut to the line."""
        return super().get_short_help_str(200)


def _values_by_use(options: list[Any], args: list[str]) -> tuple[list[tuple[Any, list[str]]], list[str]]:
    """Each use of an option with the words that follow it, and all other words."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    for option in options:
        parser.add_argument(*option.opts, dest=option.name, nargs="*", action="append", default=[])
    words = [part for word in args for part in (word.split("=", 1) if word.startswith("--") else [word])]
    found, others = parser.parse_known_args(words)
    return [(option, values) for option in options for values in getattr(found, option.name)], others


def _takes_several(option: Any) -> bool:
    return str(option.metavar).endswith("...")


def _spelled_out(option: Any, values: list[str]) -> list[str]:
    """`--a x y` as `--a x --a y`."""
    if _takes_several(option):
        return [word for value in values for word in (option.opts[0], value)]
    return [option.opts[0], *values]
