"""How a long job reports how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes what is being done and the share of the job that is finished, 0 to 1."""


def no_progress(doing: str, share: float) -> None:
    pass


def part_of(progress: Progress, doing: str, start: float, length: float) -> Progress:
    """A step's own progress, as a part of the whole job's."""
    return lambda detail, share: progress(f"{doing}: {detail}", start + length * share)
