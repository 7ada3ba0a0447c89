"""Work on every core, and a way to report how far it has come."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from chromaloop.errors import ChromaloopError

WORTH_FORKING = 3_000_000
"""Cells of a map; fewer take less time than starting processes does."""

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, float], None]
"""Takes what is being done and the share of the job that is finished, 0 to 1."""


def no_progress(doing: str, share: float) -> None:
    pass


def part_of(progress: Progress, doing: str, start: float, length: float) -> Progress:
    """A step's own progress, as a part of the whole job's."""
    return lambda detail, share: progress(f"{doing}: {detail}", start + length * share)


def thread_count(threads: int | None) -> int:
    """`threads`, or every core that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise ChromaloopError(f"cannot work with {threads} threads; give 1 or more")
    return threads


def in_order(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """`map` on threads. Few items are in flight at once, so memory stays flat and an interrupt acts promptly."""
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def one_ahead(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """`map`, with the next result made in the background while this one is used, unless `threads` is 1."""
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(1) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            if pending:
                pending[0].result()
            pending.append(pool.submit(function, item))
            if len(pending) > 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def worker_count(cells: Sequence[int], threads: int, device: str = "cpu") -> int:
    """How many processes jobs of these sizes would keep busy; 1 where forking does not pay, or is not safe.

    A lock that another thread holds would stay locked in the copy, and a GPU cannot be shared with one.
    """
    if sum(cells) < WORTH_FORKING or sys.platform != "linux" or threading.active_count() > 1 or device.lower() != "cpu":
        return 1
    from multiprocessing import current_process

    return 1 if current_process().daemon else min(threads, int(1.25 * sum(cells) / max(cells)))


def in_processes(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """`map` in copies of this process, which unlike threads do not wait for each other's turn at the interpreter."""
    if workers == 1:
        yield from map(function, items)
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    others = set(active_children())
    pool = ProcessPoolExecutor(workers, get_context("fork"), _become_worker, (function,))
    try:
        yield from pool.map(_work_on, items)
    except BrokenProcessPool:
        raise ChromaloopError("a worker was killed, most likely for lack of memory; use fewer `threads`") from None
    finally:
        # After an error or a signal, the work in hand is not worth waiting for.
        for worker in set(active_children()) - others:
            worker.terminate()
        pool.shutdown(cancel_futures=True)


_work: list[Callable[[Any], Any]] = []


def _become_worker(function: Callable[[Any], Any]) -> None:
    """The copy inherits `function`, so it need not be picklable. It ends quietly on a signal, or with its parent."""
    from multiprocessing import parent_process

    def outlive_no_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    _work.append(function)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=outlive_no_parent, daemon=True).start()


def _work_on(item: Any) -> Any:
    return _work[-1](item)
