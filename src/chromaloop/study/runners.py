"""Where a study's tasks run: here, or on the workers of a Dask scheduler."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from chromaloop.differential.measure import workers_for
from chromaloop.errors import ChromaloopError
from chromaloop.maps import ContactMap
from chromaloop.parallel import in_processes
from chromaloop.study.checkpoints import Arrays
from chromaloop.study.tasks import Task, run_task

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

Outcomes = Iterator[tuple[Task, Arrays | ChromaloopError]]
"""Tasks as they finish, each with its arrays or with what is wrong."""
Runner = Callable[[Sequence[Task]], Outcomes]

SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_CHECKS = 2


@contextmanager
def runner(scheduler: str | None, threads: int, opened: Mapping[str, ContactMap]) -> Iterator[Runner]:
    """`threads` and the `opened` maps, by sample, serve a run without a scheduler."""
    if scheduler is None:
        yield partial(_run_here, threads, opened)
        return
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise ChromaloopError(
            "`scheduler` needs Dask; run `pip install '.[cluster]'` in chromaloop's source folder"
        ) from None
    # Dask logs a traceback for each failure that is also raised, and reported below in one line.
    with silence_logging_cmgr(logging.CRITICAL):
        try:
            client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise ChromaloopError(
                f"no Dask scheduler answers at {scheduler!r}; give the address that it printed, like tcp://node1:8786"
            ) from error
        with client:
            yield partial(_run_on_workers, client)


def _attempt(task: Task, opened: Mapping[str, ContactMap], threads: int) -> Arrays | ChromaloopError:
    try:
        return run_task(task, opened, threads)
    except ChromaloopError as error:
        return error


def _run_here(threads: int, opened: Mapping[str, ContactMap], tasks: Sequence[Task]) -> Outcomes:
    if not tasks:
        return iter(())
    settings, sizes = tasks[0].settings, next(iter(opened.values())).chromsizes
    cells = [sizes.get(task.chrom, 1) * settings.max_distance // settings.resolution**2 + 1 for task in tasks]
    workers = workers_for(cells, len(tasks[0].inputs), threads, settings.device)
    return zip(
        tasks, in_processes(lambda task: _attempt(task, opened, threads // workers), tasks, workers), strict=True
    )


def _run_on_workers(client: "Client", tasks: Sequence[Task]) -> Outcomes:
    """The scheduler runs again whatever a lost worker held."""
    from distributed import KilledWorker, wait

    starved = False
    try:
        pending = {client.submit(_attempt, task, {}, 1, pure=False): task for task in tasks}
        while pending:
            try:
                with client.as_current():
                    finished = wait(list(pending), SECONDS_BETWEEN_CHECKS, "FIRST_COMPLETED").done
            except TimeoutError:
                if (idle := not client.nthreads()) and not starved:
                    log.warning("the scheduler has no workers; waiting for some (Ctrl-C keeps what is finished)")
                starved = idle
                continue
            for future in finished:
                task = pending.pop(future)
                try:
                    outcome = future.result()
                except KilledWorker:
                    outcome = ChromaloopError(f"{task.chrom} killed every worker that tried it; give them more memory")
                future.release()
                yield task, outcome
    except Exception as error:  # Whatever a worker or the scheduler raised arrives as its own class.
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0].rstrip(':')}"
        raise ChromaloopError(
            f"the cluster failed ({cause}); check that the scheduler is up and that it and the workers have "
            "chromaloop, then run again: finished work is kept"
        ) from error
