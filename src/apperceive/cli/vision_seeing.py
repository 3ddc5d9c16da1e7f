"""The work of `vision see`: which images, in what order, and what is kept of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apperceive.reports.percept_glimpse import Glimpse
from apperceive.reports.percept_summary import Sighting, pictured
from apperceive.support.progress import stage
from apperceive.support.threads import parallel_map
from apperceive.vision import Cortex, Percept
from apperceive.vision.folders import natural_order
from apperceive.vision.images import Grey, count_frames, read_frames, read_image


@dataclass(frozen=True)
class Shot:
    """One image to perceive, and what to make of its percept."""

    file: Path
    frame: int | None  # Its place in a file of several frames.
    output: Path | None
    pictured: bool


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


def look(
    cortex: Cortex,
    shots: Sequence[Shot],
    priors: dict[str, Any],
    *,
    video: bool,
    n_jobs: int | None,
) -> list[Sighting]:
    """Perceive each image, alone or as the next frame, and write its percept if that is wanted."""
    perceive: Callable[..., Percept] = cortex.stream().push if video else cortex.perceive
    with stage("Perceiving", len(shots)) as advance:

        def sight(shot: Shot, image: Grey) -> Sighting:
            try:
                percept = perceive(image, **priors)
            except ValueError as error:
                raise ValueError(f"{shot.file}: {error}") from None
            if shot.output:
                percept.save(shot.output)
            glimpse = Glimpse.of(percept, image) if shot.pictured else None
            advance()
            return Sighting.of(percept, shot.file, shot.frame, shot.output, glimpse)

        if not video:
            return parallel_map(lambda shot: sight(shot, read_image(shot.file)), shots, n_jobs)
        frames = (image for shot in shots if not shot.frame for image in read_frames(shot.file))
        return [sight(shot, image) for shot, image in zip(shots, frames, strict=True)]
