"""The work of the `vision` commands for a Cortex."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from apperceive.cli.batch import Batch
from apperceive.cli.vision_inputs import built_in, open_model
from apperceive.cli.vision_seeing import Shot
from apperceive.reports.percept_glimpse import Glimpse
from apperceive.reports.percept_summary import CREDIT, Lesson, Sighting
from apperceive.support.checks import check_positive
from apperceive.support.progress import stage
from apperceive.support.wording import counted
from apperceive.vision import Cortex, Percept, stimuli
from apperceive.vision.folders import Listing, as_label
from apperceive.vision.images import Grey, read_frames, read_image


def open_cortex(path: Path | None, task: str) -> Cortex:
    """Open a model for a task that only a Cortex can do."""
    if not isinstance(model := open_model(path), Cortex):
        raise ValueError(
            f"{path} holds a model of the kind {model.kind}; only a cortex can {task}."
        )
    return model


def open_to_imagine(path: Path | None, label: str) -> Cortex:
    """Open a model or, given none, learn only the built-in shape that is asked for."""
    if path is None and label in stimuli.SHAPES:
        return built_in([label])
    return open_cortex(path, "imagine a shape from its label")


def describe(cortex: Cortex, path: Path | None) -> str:
    """Return the sentence with which a report says what the model knew."""
    if path is None:
        return f"The model knows the {len(stimuli.SHAPES)} built-in shapes. {CREDIT}"
    return f"The model {path.name} knows {counted(len(cortex.classes_), 'class')}."


def with_poses(cortex: Cortex, max_tilt: float | None, mirror: bool | None) -> Cortex:
    """Return the model with those of its limits changed that are given."""
    if max_tilt is not None:
        cortex.max_tilt = check_positive(max_tilt, "--max-tilt", or_zero=True)
    if mirror is not None:
        cortex.mirror = mirror
    return cortex


def learn(folder: Path, listing: Listing, model: Path, *, add: bool, **poses: Any) -> Lesson:
    """Learn the images of a folder, afresh or beside what `model` holds, and save the result."""
    if add and not model.exists():
        raise ValueError(f"There is no {model} to add to. Leave out --add to make it.")
    cortex = with_poses(open_cortex(model, "be added to") if add else Cortex(), **poses)
    labels = _labels_like(listing.labels, cortex) if add else listing.labels
    cortex.partial_fit(listing.paths, labels).save(model)
    return Lesson(folder, model, cortex, labels, listing.skipped)


def _labels_like(names: Sequence[str], cortex: Cortex) -> list[Any]:
    """Return the names of files or folders as labels of the kind that a model already has."""
    classes = {as_label(label): label for label in cortex.classes_.tolist()}
    kind = type(cortex.classes_[0].item())
    try:
        return [classes[name] if name in classes else kind(name) for name in names]
    except ValueError as error:
        raise ValueError(
            f"The model's classes are numbers, so new ones must be named by numbers too: {error}."
        ) from None


def see(
    cortex: Cortex,
    path: Path | None,
    shots: Sequence[Shot],
    report: Path | None,
    batch: Batch,
    *,
    video: bool,
    **priors: Any,
) -> list[Sighting]:
    """Perceive each image, alone or as the next frame, and write what is wanted of it."""
    if video:
        seen = _follow(cortex, shots, priors, batch)
    else:
        tasks = [shot.task(batch, _alone, cortex=cortex, priors=priors) for shot in shots]
        seen = batch.each(tasks, "Perceiving")
    if report:
        from apperceive.reports.percepts import write_report

        write_report(report, seen, describe(cortex, path), video=video)
    return seen


def _follow(
    cortex: Cortex, shots: Sequence[Shot], priors: dict[str, Any], batch: Batch
) -> list[Sighting]:
    if batch.scheduler is not None:
        raise ValueError("A video is followed frame by frame, on one core. Leave out --scheduler.")
    stream, sightings = cortex.stream(), []
    frames = (image for shot in shots if not shot.frame for image in read_frames(shot.file))
    with stage("Perceiving", len(shots)) as advance:
        for shot, image in zip(shots, frames, strict=True):
            sightings.append(_sight(stream.push, shot, Path(), image, priors))
            advance()
    return sightings


def _alone(cortex: Cortex, shot: Shot, folder: Path, priors: dict[str, Any]) -> Sighting:
    return _sight(cortex.perceive, shot, folder, read_image(folder / shot.file), priors)


def _sight(
    perceive: Callable[..., Percept], shot: Shot, folder: Path, image: Grey, priors: dict[str, Any]
) -> Sighting:
    try:
        percept = perceive(image, **priors)
    except ValueError as error:
        raise ValueError(f"{shot.file}: {error}") from None
    if shot.output:
        percept.save(folder / shot.output)
    glimpse = Glimpse.of(percept, image) if shot.pictured else None
    return Sighting.of(percept, shot.file, shot.frame, shot.output, glimpse)
