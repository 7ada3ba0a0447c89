"""Two things that Typer lacks: options with several values, and refusing a command line that it would misread."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from chromaloop.cli.console import FLAGS
from chromaloop.errors import ChromaloopError


class Command(TyperCommand):
    """A command in which an option whose metavar ends in `...` takes several values, as in `--a wt1 wt2`.

    A command with such an option must have no positional arguments.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options: list[Any] = [each for each in self.params if each.param_type_name == "option"]
        FLAGS.clear()
        FLAGS.update({each.name: max(each.opts, key=len) for each in options})
        args = _repeat_flags(
            args, [flag for each in options if str(each.metavar).endswith("...") for flag in each.opts]
        )
        # Typer would keep the last value of a repeated option and drop the others in silence.
        uses = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option in options:
            if uses[option] > 1 and not option.multiple and not option.is_flag:
                raise ChromaloopError(f"{FLAGS[option.name]} is given twice; give it once. {option.help}")
        rest = super().parse_args(ctx, list(args))
        # In `evaluate calls --reference a b`, Typer would take b for a second list of calls.
        positional = {Path(word) for each in self.params if each.nargs == -1 for word in ctx.params[each.name][1:]}
        repeatable = [flag for each in options if each.multiple for flag in each.opts]
        for place, word in enumerate(args):
            if (flag := _flag_in(word)) in repeatable:
                stray = args[place + (2 if word == flag else 1) :]
                if stray and Path(stray[0]) in positional:
                    raise ChromaloopError(
                        f"{flag} takes one value; repeat it before {stray[0]}, or put {stray[0]} before the options"
                    )
        return rest

    def get_short_help_str(self, limit: int = 45) -> str:
        """Show the whole first sentence in the list of commands. Typer would cut it at the end of the line."""
        return super().get_short_help_str(200)


def _flag_in(word: str) -> str | None:
    """Return the flag of `--a`, `--a=x` or `-ax`, and None for a word that is no option."""
    if word.startswith("--"):
        return word.partition("=")[0]
    return word[:2] if word.startswith("-") else None


def _repeat_flags(args: list[str], flags: Collection[str]) -> list[str]:
    """Rewrite `--a x y` as `--a x --a y`, for each of these flags."""
    words: list[str] = []
    current = ""
    for word in args:
        if flag := _flag_in(word):
            if words and words[-1] in flags:
                raise ChromaloopError(f"{current} has no value; give it one or more")
            current = flag
        elif current in flags and words[-1] != current:
            words.append(current)
        words.append(word)
    return words
