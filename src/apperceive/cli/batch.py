"""One command over many files, which resumes, and which one bad file does not stop."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from apperceive.reports.text import dumps
from apperceive.support.tasks import Failure, Runner, Task
from apperceive.support.tasks_store import Store


class Batch(Runner):
    """A runner whose `with` block should hold all the output, for it ends by naming bad files.

    Results are kept only until a run has ended well.

    Attributes
    ----------
    folder : Path
        What a task must put before a path, since a cluster's workers have their own directory.
    """

    def __init__(self, n_files: int, n_jobs: int | None, scheduler: str | None) -> None:
        super().__init__(n_jobs, scheduler, Store() if n_files > 1 else None, processes=False)
        self.folder = Path() if scheduler is None else Path.cwd()
        self._results: list[Any] = []

    def each(self, tasks: Sequence[Task], label: str) -> list[Any]:
        """Run a task for each file, and return the results of those that did not fail."""
        self._results = self.run(tasks, label)
        if good := [result for result in self._results if not isinstance(result, Failure)]:
            return good
        raise ValueError("\n".join(dict.fromkeys(failure.message for failure in self.failures)))

    def to_json(self, facts: Iterable[object], **blank: object) -> str:
        """Return a list of the good files' facts, with an object in the place of each bad file."""
        if not self.failures:
            return dumps(list(facts))
        good = iter(facts)
        entries = [
            {"file": r.name, **blank, "error": r.message} if isinstance(r, Failure) else next(good)
            for r in self._results
        ]
        return dumps(entries)

    def __exit__(self, *raised: object) -> None:
        super().__exit__()
        error = raised[0]
        if self.failures and error is None:
            named = {failure.name: _named(failure) for failure in reversed(self.failures)}
            count = "One file was" if len(named) == 1 else f"{len(named)} files were"
            raise ValueError("\n".join([f"{count} left out.", *(named[n] for n in sorted(named))]))
        if error is None and self.store:
            self.store.forget()


def _named(failure: Failure) -> str:
    is_named = Path(failure.name).name in failure.message
    return failure.message if is_named else f"{failure.name}: {failure.message}"
