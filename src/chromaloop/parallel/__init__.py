"""The only place that knows of threads, forked processes and Dask. `run` shares a map's chromosomes among them."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from chromaloop.parallel.progress import Progress, no_progress, part_of
from chromaloop.parallel.threads import Item, Result, in_order, thread_count

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["Progress", "Result", "in_order", "no_progress", "part_of", "run", "thread_count", "without_blas_threads"]

WORTH_SHARING_CELLS = 3_000_000
"""A job with fewer pixels than this takes less time than starting processes does."""
CELLS_IN_MEMORY = 800_000_000
"""The pixels, of 4 bytes each, that all workers together may hold. Two workers are always allowed."""


def run(
    function: Callable[[Item, int], Result],
    jobs: Sequence[Item],
    cells: Sequence[int],
    threads: int,
    progress: Progress = no_progress,
    *,
    device: str = "cpu",
    cluster: "Client | None" = None,
) -> Iterator[tuple[Item, Result]]:
    """Yield each job with `function(job, threads)`, where `threads` is that job's share of the cores.

    `cells` gives each job's size in pixels. Results come in the order of the jobs, except from a Dask `cluster`, which
    returns them as they finish.
    """
    with without_blas_threads():
        if cluster is None:
            finished = enumerate(_run_here(function, jobs, cells, threads, device))
        else:
            from chromaloop.parallel.cluster import on_cluster

            finished = on_cluster(cluster, function, jobs)  # type: ignore[assignment]
        done, total = 0, max(sum(cells), 1)
        for index, result in finished:
            done += cells[index]
            yield jobs[index], result
            progress(str(jobs[index]), done / total)


def without_blas_threads() -> AbstractContextManager[object]:
    """We divide the work among the cores ourselves, so the linear algebra library's threads would only compete."""
    return threadpool_limits(1)


def _run_here(
    function: Callable[[Item, int], Result], jobs: Sequence[Item], cells: Sequence[int], threads: int, device: str
) -> Iterator[Result]:
    """Run several jobs side by side if they are even enough to keep the cores busy, or else one on all the threads."""
    workers = 1
    if sum(cells) >= WORTH_SHARING_CELLS:
        workers = min(threads, int(1.25 * sum(cells) / max(cells)), max(CELLS_IN_MEMORY // max(cells), 2))

    def work(index: int) -> Result:
        return function(jobs[index], threads // workers)

    if workers > 1 and _can_fork(device):
        from chromaloop.parallel.processes import in_processes

        return in_processes(work, range(len(jobs)), workers)
    return in_order(work, range(len(jobs)), workers)


def _can_fork(device: str) -> bool:
    """A lock that another thread holds would stay locked in the forked copy, and a GPU cannot be shared with one."""
    from multiprocessing import current_process

    alone = threading.active_count() == 1 and not current_process().daemon
    return alone and sys.platform == "linux" and device.lower() == "cpu"
