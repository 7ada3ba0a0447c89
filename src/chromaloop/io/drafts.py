"""Hidden folders in which outputs are written. Each is locked by its run, so a killed run's can be told and removed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = ".chromaloop-draft-"


@contextmanager
def locked(file: Path) -> Iterator[bool]:
    """Holds the lock for the block and yields True, or yields False if another run holds it.

    The system frees a lock when its process dies. A file system without locks counts as always free.
    """
    with ExitStack() as stack:
        free = True
        try:
            stack.enter_context(FileLock(file, timeout=0, fallback_to_soft=False))
        except Timeout:
            free = False
        except (OSError, NotImplementedError):
            pass
        yield free


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """An empty folder hidden in `folder`, removed after the block. Those that killed runs left there go first."""
    for other in drafts_in(folder):
        # Timeout, which means that the run is alive, is an OSError.
        with suppress(OSError, NotImplementedError), FileLock(other.with_name("lock"), timeout=0):
            shutil.rmtree(other.parent, ignore_errors=True)
    own = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=folder))
    try:
        # The content is made under the lock, so that no other run takes a new draft for an abandoned one.
        with locked(own / "lock"):
            (own / "content").mkdir()
            yield own / "content"
    finally:
        shutil.rmtree(own, ignore_errors=True)


def drafts_in(folder: Path) -> list[Path]:
    """What `draft_in` gave to any of this user's runs that has not cleaned up yet."""
    found = []
    for each in folder.glob(f"{_PREFIX}*"):
        with suppress(PermissionError):
            if (each / "content").is_dir():
                found.append(each / "content")
    return found
