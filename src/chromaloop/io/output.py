"""Checking output paths, and making outputs appear whole: each is written in a hidden folder, and then renamed."""

import errno
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from chromaloop.errors import ChromaloopError
from chromaloop.io.map_paths import bins_file, split_source

StrPath = str | os.PathLike[str]

_DRAFT_PREFIX = ".chromaloop-draft-"
_NEVER_WRITTEN = (".cool", ".mcool", ".scool", ".hic", ".bw", ".bigwig", ".fa", ".fasta", ".xls", ".xlsx")


def check_output(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse a file that cannot be written, is one of the inputs, or has the suffix of a format we never write."""
    _check_place(Path(path), inputs)
    check_suffix(path)


def _check_place(path: Path, inputs: Iterable[StrPath | None]) -> None:
    if path.is_dir():
        raise ChromaloopError(f"{path} is a folder; give a file name for the output")
    if _is_among(path, inputs):
        raise ChromaloopError(f"{path} is one of the inputs; choose another name for the output")
    if _is_stream(path):
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise ChromaloopError(f"{path} is read-only; choose another name for the output")
    _check_writable(path.resolve().parent, path)


def check_suffix(path: StrPath) -> None:
    """Refuse a suffix such as `.mcool`. It is probably a slip, and writing there could overwrite the user's map."""
    if (suffix := format_suffix(path)) in _NEVER_WRITTEN:
        raise ChromaloopError(f"chromaloop writes no {suffix} files; give the output another name than {path}")


def format_suffix(path: StrPath) -> str:
    """Return the suffix that tells the format: `.csv` for `LOOPS.CSV.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def check_output_folder(path: StrPath, study: bool = False) -> None:
    """Refuse a folder that cannot be made or written to. Only a `study` may write to a folder that holds a study."""
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise ChromaloopError(f"{path} is a file; give a folder for the output")
    if not study and all((path / name).exists() for name in ("report.html", "consensus.bedpe", "scores.tsv", "calls")):
        raise ChromaloopError(f"{path} holds a study, whose report would be replaced; choose another folder")
    _check_writable(path if path.exists() else path.resolve().parent, path)


def report_folder(output: Path) -> Path:
    """Return the folder for an output's report: `loops_report` beside `loops.bedpe.gz`."""
    if _is_stream(output):
        raise ChromaloopError(f"a report cannot be named after {output}; write to a file, or ask for no report")
    return output.with_name(f"{Path(output.name.removesuffix('.gz')).stem}_report")


@contextmanager
def whole_file(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path with the same file name. If the block succeeds, that file replaces `path`."""
    path = Path(path)
    stream, target = _is_stream(path), path.resolve()
    try:
        with _draft_folder(None if stream else target.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            if stream:
                _copy_to_stream(draft, path)
                return
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _unwritable(path, error) from error


def _draft_folder(parent: Path | None) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=parent, ignore_cleanup_errors=True)


def _copy_to_stream(draft: Path, stream: Path) -> None:
    # Write through the descriptor that is already open. If the shell has redirected it to a file, opening /dev/stdout
    # again would write from a position of its own, over the output of other commands.
    descriptor = _descriptor(stream)
    if descriptor == 1:
        sys.stdout.flush()
    with (
        draft.open("rb") as source,
        stream.open("ab") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as sink,
    ):
        shutil.copyfileobj(source, sink)


@contextmanager
def whole_folder(path: StrPath, inputs: Iterable[StrPath | None] = (), earlier: Container[str] = ()) -> Iterator[Path]:
    """Yield an empty temporary folder. If the block succeeds, its files move into `path`.

    Other files in `path` stay, except those that `earlier` names, such as `tables/apa.tsv`. They are left over in a
    subfolder from an earlier run, and would be mistaken for this run's. No file in `inputs` is replaced or removed.
    """
    target = Path(path).resolve()
    try:
        with _draft_folder(target if target.exists() else target.parent) as folder:
            # The temporary folder itself is readable by its owner only, so the output is a new folder inside it.
            draft = Path(folder, "output")
            draft.mkdir()
            yield draft
            if target.exists():
                _move_into(target, draft, list(inputs), earlier)
            else:
                draft.rename(target)
    except OSError as error:
        raise _unwritable(Path(path), error) from error


def _move_into(target: Path, draft: Path, inputs: list[StrPath | None], earlier: Container[str]) -> None:
    moves = {file: target / file.relative_to(draft) for file in draft.rglob("*") if file.is_file()}
    for destination in moves.values():
        destination.parent.mkdir(parents=True, exist_ok=True)
        _check_place(destination, inputs)
    for file, destination in moves.items():
        file.replace(destination)
    for file in set(target.glob("*/*")) - set(moves.values()):
        if file.relative_to(target).as_posix() in earlier and not _is_among(file, inputs):
            file.unlink()


def _is_among(path: Path, inputs: Iterable[StrPath | None]) -> bool:
    sources = map(split_source, filter(None, inputs))
    files = (each for file, part in sources for each in (file, bins_file(file, part)))
    return path.is_file() and any(each and each.is_file() and each.samefile(path) for each in files)


def _is_stream(path: Path) -> bool:
    """Pipes and devices, such as /dev/stdout, must be written to and never replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    """Return the file descriptor that a name such as /dev/stdout or /dev/fd/3 stands for."""
    match = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path))
    return int(match[1]) if match else {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}.get(str(path))


def _check_writable(folder: Path, output: Path) -> None:
    if not folder.is_dir():
        raise ChromaloopError(f"cannot write {output}: the folder {folder} does not exist; make it first")
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(output, error) from error


def _unwritable(path: Path, error: OSError) -> ChromaloopError:
    advice = "free some space, or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "choose"
    return ChromaloopError(f"cannot write {path}: {error.strerror or error}; {advice} another place for it")
