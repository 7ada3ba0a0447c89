"""Work in forked copies of this process, which unlike threads do not wait for their turn at the interpreter."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from multiprocessing import active_children, get_context, parent_process
from typing import Any

from chromaloop.errors import ChromaloopError
from chromaloop.parallel.threads import Item, Result

_inherited: list[Callable[[Any], Any]] = []


def in_processes(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """`map` in `workers` processes. They inherit `function`, so it may refer to open files."""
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


def _become_worker(function: Callable[[Any], Any]) -> None:
    """Make this process end quietly on a signal, and also when its parent ends."""

    def end_with_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    _inherited.append(function)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _work_on(item: Any) -> Any:
    return _inherited[-1](item)
