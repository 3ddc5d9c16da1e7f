"""The joblib backend behind `--scheduler`.

joblib's own Dask backend runs everything on the client if it finds only one worker thread, as it
does while a queue grants the first job, and waits for ever for a task that has killed its workers.
"""

import logging
import pickle
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from joblib import ParallelBackendBase

try:
    import dask
    from distributed import Client, Future, KilledWorker
except ImportError:
    raise ValueError(
        "A scheduler needs Dask, which comes with the extra `cluster`. Install that, or run "
        "`pip install distributed`."
    ) from None

_PATIENCE = 10  # seconds
_LARGE = 100_000  # bytes

# The client logs a traceback when it loses its scheduler, which we report in one line.
logging.getLogger("distributed.client").addFilter(lambda record: record.exc_info is None)


class _Backend(ParallelBackendBase):
    """Submits batches of one call, whose first two arguments are a key and a task."""

    supports_retrieve_callback = True

    def __init__(self, client: Client, crashed: Callable[[Any], Any]) -> None:
        super().__init__(nesting_level=0)
        self.client, self.crashed = client, crashed
        self.arguments: dict[int, tuple[object, Future | None]] = {}
        self.sent: dict[Future, tuple[Any, ...]] = {}

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # Any number but 1 leaves the work to the cluster.

    def submit(self, func: Any, callback: Any = None) -> Future:
        ((attempt, (key, task, *rest), _),) = func.items
        large = {name: sent for name, v in task.arguments.items() if (sent := self._shared(v))}
        small = {name: v for name, v in task.arguments.items() if name not in large}
        call = partial(_rejoined, attempt, key, replace(task, arguments=small), rest)
        future = self.client.submit(call, large, key=_new_key())
        self.sent[future] = key, task
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future) -> list[Any]:
        key, task = self.sent.pop(out)
        try:
            return [out.result()]
        except KilledWorker:
            return [(key, self.crashed(task))]
        except (CancelledError, OSError):
            raise ValueError("The scheduler was lost. Run this again to resume.") from None
        finally:
            out.release()

    def _shared(self, value: object) -> Future | None:
        """Send a large argument once, as a task: scattered data would die with its worker."""
        if id(value) not in self.arguments:
            packed, future = pickle.dumps(value), None
            if len(packed) > _LARGE:
                future = self.client.submit(partial(pickle.loads, packed), key=_new_key())
            self.arguments[id(value)] = value, future
        return self.arguments[id(value)][1]


def _new_key() -> str:
    return f"apperceive-{uuid.uuid4().hex}"


def _rejoined(attempt: Any, key: str, task: Any, rest: list[Any], large: dict[str, Any]) -> Any:
    return attempt(key, replace(task, arguments=task.arguments | large), *rest)


@contextmanager
def connect(address: str, crashed: Callable[[Any], Any]) -> Iterator[ParallelBackendBase]:
    """Yield a backend on a scheduler. `crashed(task)` stands in for a task that kills workers."""
    try:
        if not address.strip():
            raise ValueError("the address is empty")
        client = Client(address.strip(), timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). Expected the address that "
            "`dask scheduler` prints, such as tcp://HOST:8786."
        ) from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
        if not client.nthreads():
            warnings.warn("The scheduler has no workers yet. Waiting for some.", stacklevel=2)
        yield _Backend(client, crashed)
