"""Work on the workers of a Dask scheduler."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from chromaloop.errors import ChromaloopError
from chromaloop.parallel.threads import Item, Result

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_CHECKS = 2


@contextmanager
def connect(scheduler: str | None) -> Iterator["Client | None"]:
    """A client of the scheduler at this address, or None if there is no address."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise ChromaloopError(
            "`scheduler` needs Dask; run `pip install '.[cluster]'` in chromaloop's source folder"
        ) from None
    # Dask logs a traceback for each failure that it also raises. We report those failures in one line.
    with silence_logging_cmgr(logging.CRITICAL):
        try:
            client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise ChromaloopError(
                f"no Dask scheduler answers at {scheduler!r}; give the address that it printed, like tcp://node1:8786"
            ) from error
        with client:
            yield client


def on_cluster(
    client: "Client", function: Callable[[Item, int], Result], jobs: Sequence[Item]
) -> Iterator[tuple[int, Result]]:
    """Yield each job's index and result as it finishes. The scheduler runs again whatever a lost worker held."""
    from distributed import KilledWorker, wait

    had_no_workers = False
    try:
        with warnings.catch_warnings():
            # A job may carry data. Dask advises scattering it, but scattered data is lost with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            pending = {client.submit(function, job, 1, pure=False): index for index, job in enumerate(jobs)}
        while pending:
            try:
                with client.as_current():
                    finished = wait(list(pending), SECONDS_BETWEEN_CHECKS, "FIRST_COMPLETED").done
            except TimeoutError:
                if (no_workers := not client.nthreads()) and not had_no_workers:
                    log.warning("the scheduler has no workers; waiting for some (Ctrl-C keeps what is finished)")
                had_no_workers = no_workers
                continue
            for future in finished:
                index = pending.pop(future)
                result = future.result()
                future.release()
                yield index, result
    except ChromaloopError:
        raise
    except KilledWorker:
        raise ChromaloopError(f"{jobs[index]} killed every worker that tried it; give them more memory") from None
    except Exception as error:  # Whatever a worker or the scheduler raised arrives as its own class.
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0].rstrip(':')}"
        raise ChromaloopError(
            f"the cluster failed ({cause}); check that the scheduler is up and that it and the workers have "
            "chromaloop, then run again: finished work is kept"
        ) from error
