"""The plan of `vision see`: which images, in what order, and what is kept of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apperceive.cli.batch import Batch
from apperceive.reports.percept_summary import pictured
from apperceive.support.tasks import Task
from apperceive.vision.folders import natural_order
from apperceive.vision.images import count_frames


@dataclass(frozen=True)
class Shot:
    """One image to perceive, and what to make of its percept."""

    file: Path
    frame: int | None  # Its place in a file of several frames.
    output: Path | None
    pictured: bool

    def task(self, batch: Batch, function: Callable[..., Any], **arguments: Any) -> Task:
        """Return the task of calling `function(shot, folder, **arguments)`."""
        arguments |= {"shot": self, "folder": batch.folder}
        writes = [self.output] if self.output else []
        return Task(str(self.file), function, arguments, reads=[self.file], writes=writes)


def plan(paths: Sequence[Path], out: Path | None, *, video: bool, report: bool) -> list[Shot]:
    """Return the images in the order in which they are to be seen."""
    frames: list[tuple[Path, int | None]] = []
    for path in sorted(paths, key=natural_order) if video else paths:
        count = count_frames(path) if video else 1
        frames += [(path, index if count > 1 else None) for index in range(count)]
    names = [path.stem if index is None else f"{path.stem}-{index}" for path, index in frames]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
    outputs = [
        out and (out if len(names) == 1 else out.parent / f"{out.stem}-{name}{out.suffix}")
        for name in names
    ]
    shown = pictured(len(frames)) if report else []
    return [Shot(*frame, outputs[i], i in shown) for i, frame in enumerate(frames)]
