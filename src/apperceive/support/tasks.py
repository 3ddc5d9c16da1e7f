"""Many independent tasks, through joblib: on this machine's cores, or on a Dask cluster."""

import hashlib
import inspect
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np

from apperceive.support.progress import stage
from apperceive.support.tasks_store import Store, code_version, stamps
from apperceive.support.threads import n_threads, serial_blas

Digests = dict[int, tuple[str, object]]  # By id. Holding the object keeps its id from being reused.


@dataclass(frozen=True, eq=False)
class Task:
    """One call, whose result depends only on what is listed here.

    Attributes
    ----------
    name
        What messages call it.
    function, arguments
        A function of a module, and its keyword arguments. If it has a parameter `n_jobs`, the
        runner gives it the threads that it may use.
    seed
        If given, the function also gets `rng`, a generator made from this seed and the name.
    reads, writes
        The files that it reads and writes. A kept result is reused only while they are unchanged.
    """

    name: str
    function: Callable[..., Any]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()

    def __post_init__(self) -> None:
        if not inspect.isfunction(self.function) or self.function.__closure__:
            raise ValueError(
                f"A task needs a plain function, not a closure or partial; got {self.function!r}. "
                "Pass its inputs as arguments."
            )

    def __call__(self, n_jobs: int = 1) -> Any:
        """Run the task here and now."""
        extras: dict[str, Any] = {}
        if self.seed is not None:
            digest = hashlib.sha256(self.name.encode(errors="surrogatepass")).digest()
            extras["rng"] = np.random.default_rng([self.seed, int.from_bytes(digest)])
        if "n_jobs" in inspect.signature(self.function).parameters:
            extras["n_jobs"] = n_jobs
        return self.function(**self.arguments, **extras)


@dataclass(frozen=True)
class Failure:
    """What a task that went wrong gives in place of its result."""

    name: str
    message: str


class Runner:
    """Runs tasks so that neither the workers, nor an interruption, nor a bad task changes the rest.

    Use it in a `with` block, which holds the connection to the scheduler.

    Parameters
    ----------
    n_jobs : int, optional
        Local cores; all by default.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    store : Store, optional
        Where each result is kept as it arrives, and looked for before its task is run.
    processes : bool
        Whether local work goes to processes. Threads start at once, and suit compiled code.

    Attributes
    ----------
    n_at_once : int
        The most local tasks that run side by side, and share the cores. Lower it to save memory.
    n_run, n_resumed : int
        The tasks so far that were run, and those found in the store.
    failures : list of Failure
    """

    def __init__(
        self,
        n_jobs: int | None = None,
        scheduler: str | None = None,
        store: Store | None = None,
        *,
        processes: bool = True,
    ) -> None:
        self.n_cores, self.scheduler = n_threads(n_jobs), scheduler
        self.store, self.processes = store, processes
        self.n_at_once = self.n_cores
        self.n_run = self.n_resumed = 0
        self.failures: list[Failure] = []
        self._cluster: Any = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if self.scheduler is not None:
            from apperceive.support.tasks_dask import connect

            self._cluster = self._stack.enter_context(connect(self.scheduler, _crashed))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, tasks: Sequence[Task], label: str = "Working") -> list[Any]:
        """Return each task's result, or a `Failure`, in order. Equal tasks are run once."""
        digests: Digests = {}
        keys = [_key(task, digests) for task in tasks]
        wanted = dict(zip(keys, tasks, strict=True))
        results = self.store.find(wanted) if self.store else {}
        self.n_resumed += len(results)
        waiting = {key: task for key, task in wanted.items() if key not in results}
        with stage(label, len(waiting)) as advance, serial_blas(), warnings.catch_warnings():
            # joblib renews a process that has grown, which loses nothing.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            for key, result in self._despite_crashes(waiting):
                results[key] = result
                self.n_run += 1
                if isinstance(result, Failure):
                    self.failures.append(result)
                elif self.store and _key(wanted[key], digests) == key:  # No file changed meanwhile.
                    self.store.keep(key, result, wanted[key].writes)
                advance()
        return [results[key] for key in keys]

    def _despite_crashes(self, tasks: Mapping[str, Task]) -> Iterator[tuple[str, Any]]:
        """Yield results. A process that dies breaks the pool, so suspects are then tried alone."""
        waiting, n_suspects = dict(tasks), 0
        while waiting:
            batch = dict([next(iter(waiting.items()))]) if n_suspects else dict(waiting)
            try:
                for key, result in self._dispatch(batch, apart=n_suspects > 0):
                    del waiting[key]
                    yield key, result
            except BrokenExecutor:
                if not n_suspects:
                    n_suspects = self.n_cores
                    continue
                for key in batch:
                    yield key, _crashed(waiting.pop(key))
            n_suspects = max(n_suspects - 1, 0)

    def _dispatch(self, tasks: Mapping[str, Task], *, apart: bool) -> Iterator[tuple[str, Any]]:
        width = self.n_cores if apart else min(self.n_at_once, len(tasks))
        settings = {"backend": "loky" if self.processes else "threading", "n_jobs": width}
        n_jobs, version = max(self.n_cores // width, 1), None
        if self.scheduler is not None:
            if self._cluster is None:
                raise ValueError("A Runner with a scheduler must be used in a `with` block.")
            settings = {"backend": self._cluster, "n_jobs": -1, "pre_dispatch": "all"}
            n_jobs, version = 1, code_version()
        parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1, **settings)
        return parallel(joblib.delayed(_attempt)(*item, n_jobs, version) for item in tasks.items())


def _attempt(key: str, task: Task, n_jobs: int, version: str | None) -> tuple[str, Any]:
    try:
        if version not in (None, code_version()):
            raise ValueError(
                "A worker has another version of apperceive. Install the same one everywhere, "
                "and restart the workers."
            )
        return key, task(n_jobs)
    except (ValueError, OSError, MemoryError) as error:
        lead = "Out of memory. " * isinstance(error, MemoryError)
        return key, Failure(task.name, f"{lead}{error}".strip())
    except Exception as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # Ctrl-C, inside the compiler.
            raise
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        return key, Failure(task.name, f"{type(error).__name__} in {where}: {error}")


def _crashed(task: Task) -> Failure:
    return Failure(task.name, "Its worker died, as happens when memory runs out.")


def _key(task: Task, digests: Digests) -> str:
    """Return a digest of all that a result depends on. Shared arguments are hashed once."""
    for value in task.arguments.values():
        if id(value) not in digests:
            essence = value._essence() if hasattr(value, "_essence") else value
            digests[id(value)] = joblib.hash(essence, "sha1"), value
    arguments = {name: digests[id(value)][0] for name, value in task.arguments.items()}
    code = task.function.__code__
    source = stamps([Path(code.co_filename)]), code.co_qualname, code.co_firstlineno
    parts = task.name, task.seed, source, arguments, stamps(task.reads), list(map(str, task.writes))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
