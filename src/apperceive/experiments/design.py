"""What an experiment is.

It is a generator that takes a `Setup`. Each list of tasks that it yields is answered with their
results, and it returns an `Outcome`. So the tasks of all experiments can share the workers, and
one that several ask for is run once.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from apperceive.experiments.seas import Seas
from apperceive.experiments.shapes import Shapes
from apperceive.reports.reproduction import Outcome
from apperceive.support.tasks import Task

Value = TypeVar("Value")
Steps: TypeAlias = Generator[list[Task], list[Any], Value]

PICTURE_ONLY = "the thesis gives a picture and no measure"

_WORKS = {
    "amiri": "Amiri (2014)",
    "dura": "Durá-Bernal (2011)",
    "ours": "This package's own claims",
}


@dataclass(frozen=True)
class Setup:
    """The size of a run, its seed and its data."""

    full: bool = False
    seed: int = 0
    seas: Seas = field(default_factory=Seas.simulated)
    shapes: Shapes = field(default_factory=Shapes)

    def size(self, quick: Value, full: Value) -> Value:
        """Return the one of two settings that this run takes."""
        return full if self.full else quick

    def seed_of(self, trial: int) -> int:
        """Return the seed of a trial whose tasks must share their random numbers."""
        return 1000 * self.seed + trial

    def task(self, name: str, function: Callable[..., Any], /, **arguments: Any) -> Task:
        """Return a task that is seeded by its name, and knows the files that it reads."""
        sources = [each for each in arguments.values() if isinstance(each, Seas | Shapes)]
        files = [file for source in sources for file in source.files]
        seeded = "rng" in function.__code__.co_varnames[: function.__code__.co_argcount]
        return Task(name, function, arguments, self.seed if seeded else None, files)


@dataclass(frozen=True)
class Experiment:
    """A function of a `Setup`, and the figures and tables that it stands for."""

    work: str  # "amiri", "dura" or "ours"
    covers: tuple[str, ...]  # Such as "4.5" for a figure, "table-4.1", or a word for one of ours.
    title: str
    steps: Callable[[Setup], Steps[Outcome]]

    @property
    def names(self) -> list[str]:
        """Every name that selects it. The first is its own."""
        return [f"{self.work}-{each}" for each in self.covers]

    @property
    def source(self) -> str:
        """Where its claims are made."""
        figures = [each for each in self.covers if each[0].isdigit()]
        tables = [each.removeprefix("table-") for each in self.covers if each.startswith("table-")]
        places = [
            f"{kind}s {each[0]} {'to' if each[2:] else 'and'} {each[-1]}"
            if each[1:]
            else f"{kind} {each[0]}"
            for kind, each in (("Table", tables), ("Figure", figures))
            if each
        ]
        return ", ".join([_WORKS[self.work], *places])


def experiment(
    work: str, covers: str, title: str
) -> Callable[[Callable[[Setup], Steps[Outcome]]], Experiment]:
    """Make an experiment of a generator. `covers` lists its figures, with spaces between."""
    return lambda steps: Experiment(work, tuple(covers.split()), title, steps)
