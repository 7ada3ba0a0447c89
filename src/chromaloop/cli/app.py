"""The `chromaloop` command. It runs the subcommand, and reports every expected failure in one line."""

import os
import signal
import sys
import threading
from importlib import import_module
from types import FrameType
from typing import Annotated, NoReturn

import typer

from chromaloop import __version__
from chromaloop.cli.console import fail, start_logging
from chromaloop.cli.parsing import Command
from chromaloop.errors import ChromaloopError

# Each name is a module in this folder. Its `command` is a function, or a Typer if it has subcommands of its own.
COMMANDS = (
    "demo", "info", "call", "evaluate", "annotate", "links", "plot", "pileup", "score", "merge", "compare", "hubs",
    "export", "study", "train", "models", "yy1",
)  # fmt: skip

_signals: list[int] = []


class Stopped(BaseException):
    """Raised on a signal, so that unfinished outputs are removed. Typer would swallow a KeyboardInterrupt."""


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_overview)
    for name in commands:
        command = import_module(f"chromaloop.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=Command)(command)
    return app


def main() -> None:
    _catch_signals()
    start_logging()
    # Importing only the command that was asked for keeps the start quick.
    named = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        sys.exit(_run(named or COMMANDS))
    except ChromaloopError as error:
        fail(str(error))
    except OSError as error:
        # If writing to stdout failed, Python would try again at exit and print a traceback. Discard what is left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        fail("out of memory; try a coarser --resolution or a smaller input")
    except Stopped as stop:
        fail("interrupted; no unfinished output was kept", status=128 + stop.args[0])
    except Exception as error:
        # Typer's usage errors have no public base class that all its versions share.
        if not hasattr(error, "format_message"):
            raise
        if "Usage:" in error.format_message():
            print(error.format_message())
            sys.exit(2)
        fail(f"{_sentence(error.format_message())} See `{_command_path(error, named)} --help`.", status=2)


def _sentence(message: str) -> str:
    return message if message.endswith((".", "?")) else f"{message}."


def _command_path(error: Exception, named: tuple[str, ...]) -> str:
    context = getattr(error, "ctx", None)
    return context.command_path if context else " ".join(["chromaloop", *named])


def _run(commands: tuple[str, ...]) -> int | None:
    try:
        status = build_app(commands)(prog_name="chromaloop", standalone_mode=False)
        sys.stdout.flush()
    except Exception:
        # Compiled libraries turn an interruption into errors of their own, such as an ImportError.
        if _signals:
            raise Stopped(_signals[0]) from None
        raise
    return status


def _catch_signals() -> None:
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _stop)
    sys.unraisablehook = _repeat_ignored_signal


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    _signals.append(number)
    raise Stopped(number)


def _repeat_ignored_signal(ignored: "sys.UnraisableHookArgs") -> None:
    """Python ignores an exception that is raised inside a finaliser. Send the signal again, or the run would go on."""
    if isinstance(ignored.exc_value, Stopped):
        timer = threading.Timer(0.05, signal.raise_signal, ignored.exc_value.args)
        timer.daemon = True
        timer.start()
    else:
        sys.__unraisablehook__(ignored)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"chromaloop {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find chromatin loops in Hi-C and Micro-C maps, judge them, and compare them between samples.

    \b
    Example:
      chromaloop call sample.mcool -o loops.bedpe
    """
