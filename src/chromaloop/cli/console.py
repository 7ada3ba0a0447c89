"""What the user sees on stderr: log lines, progress and failures."""

import logging
import re
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from chromaloop.errors import printable
from chromaloop.parallel import Progress

SECONDS_BETWEEN_PLAIN_LINES = 30
Result = TypeVar("Result")

FLAGS: dict[str, str] = {}
"""For the running command, the flag that sets each Python argument."""
_ARGUMENT = re.compile(r"""`(\w+)(?:=["']?([^`"']*)["']?)?`""")


def say(message: str) -> None:
    """Print one line on stderr. An argument in backticks, such as `min_score` or `min_score=0`, becomes its flag."""
    print(printable(_ARGUMENT.sub(_as_flag, message)), file=sys.stderr)


def _as_flag(argument: re.Match[str]) -> str:
    name, value = argument.groups()
    if name not in FLAGS:
        return argument[0]
    return FLAGS[name] if value in (None, "True") else f"{FLAGS[name]} {value}"


def fail(message: str, status: int = 1) -> NoReturn:
    say(f"error: {message}")
    sys.exit(status)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def start_logging() -> None:
    logger = logging.getLogger("chromaloop")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(logging.INFO)


def with_progress(function: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Result:
    """Call `function` and show its progress, as a bar on a terminal and as an occasional line elsewhere."""
    if not sys.stderr.isatty():
        return function(*arguments, **keywords, progress=_plain_progress())
    from rich import console, progress

    # Rich must not refresh the bar from a thread of its own, because the work does not fork while other threads run.
    due = _throttle(0.1)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True, soft_wrap=True), transient=True, auto_refresh=False
    ) as bar:
        task = bar.add_task("starting", total=1)
        return function(
            *arguments,
            **keywords,
            progress=lambda doing, share: bar.update(task, description=doing, completed=share, refresh=due()),
        )


def _throttle(seconds: float) -> Callable[[], bool]:
    """Return a function that returns True at most once in this many seconds."""
    last = time.monotonic()

    def due() -> bool:
        nonlocal last
        if time.monotonic() - last < seconds:
            return False
        last = time.monotonic()
        return True

    return due


def _plain_progress() -> Progress:
    due = _throttle(SECONDS_BETWEEN_PLAIN_LINES)

    def report(doing: str, share: float) -> None:
        if due():
            say(f"{share:.0%}: {doing}")

    return report
