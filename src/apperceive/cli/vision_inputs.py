"""What the `vision` commands are given: models, labels, priors and poses."""

import math
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import typer

from apperceive.models import load
from apperceive.support.checks import check_positive
from apperceive.vision import HMAX, BayesianHMAX, Cortex, stimuli
from apperceive.vision.cortex.priors import make_prior
from apperceive.vision.folders import Listing, as_label

Perceiver = Cortex | HMAX | BayesianHMAX

_MOST_ZOOM = 10


def built_in(names: Sequence[str] = stimuli.SHAPES) -> Cortex:
    """Learn built-in shapes. With a second example, the square and triangle fit at any angle."""
    turned = [(name, angle) for name, angle in (("square", 45), ("triangle", 180)) if name in names]
    examples = [(name, 0) for name in names] + turned
    images = [stimuli.shape(name, angle=angle) for name, angle in examples]
    # Figures so small are learnt in Python's own time, which threads only lengthen.
    return Cortex(n_jobs=1).fit(images, [name for name, _ in examples])


def open_model(path: Path | None) -> Perceiver:
    """Load a model file that `vision learn` wrote or, given none, learn the built-in shapes."""
    if path is None:
        return built_in()
    model = load(path)
    if not isinstance(model, Perceiver):
        raise ValueError(
            f"{path} holds a {model.kind}, which does not take images. Make a model with "
            "`apperceive vision learn`."
        )
    return model


def refuse(model: str, **options: object) -> None:
    """Refuse the options that are not None, as they do not apply to such a model."""
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"--{name.replace('_', '-')} does not apply to {model}. Leave it out.")


def name_skipped(listing: Listing) -> None:
    """Say on standard error what was passed over in the folders."""
    for path, reason in listing.skipped.items():
        typer.echo(f"Skipped {as_label(path)}: {reason}.", err=True)


def learnt(text: str, model: Perceiver) -> Hashable:
    """Return the class that is written as `text`, and refuse a text that names none."""
    classes = {as_label(label): label for label in model.classes_.tolist()}
    make_prior({as_label(text): 1}, None, list(classes), ())
    return classes[as_label(text)]


def class_prior(items: Sequence[str] | None, model: Perceiver) -> dict[Hashable, float] | None:
    """Read each LABEL=W. A label may itself hold `=`."""
    prior: dict[Hashable, float] = {}
    for item in items or ():
        name, sign, text = item.rpartition("=")
        if not sign or len(weights := _floats(text)) != 1 or weights[0] < 0:
            raise ValueError(
                f"--prior must be LABEL=W, where W is a number from 0 up, as in cat=0.8; got "
                f"{item!r}. Give each class its own --prior."
            )
        if prior.setdefault(learnt(name.strip(), model), weights[0]) != weights[0]:
            raise ValueError(f"The prior on {name!r} is given twice, and differs. Keep one.")
    make_prior(prior or None, None, model.classes_.tolist(), ())
    return prior or None


def numbers(text: str | None, option: str, *forms: str) -> list[float] | None:
    """Read numbers with commas between them, as many as in one of `forms`."""
    if text is None:
        return None
    if len(values := _floats(text)) not in [len(form.split(",")) for form in forms]:
        raise ValueError(f"{option} must be {' or '.join(forms)}, in pixels; got {text!r}.")
    return values


def _floats(text: str) -> list[float]:
    """Return the finite numbers in a list of them, or none if it holds anything else."""
    try:
        values = [float(word) for word in text.strip("()[] ").split(",")]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def pose(frame: str | None, size: float | None, centre: str | None, angle: float) -> dict[str, Any]:
    """Return the options of `imagine` as the arguments of `Cortex.imagine`."""
    if not math.isfinite(angle):
        raise ValueError(f"--angle must be a finite number of degrees; got {angle}.")
    sides = numbers(frame and frame.replace("x", ","), "--frame", "WIDTH", "WIDTH,HEIGHT") or [160]
    if any(side < 1 or side % 1 for side in sides):
        raise ValueError(f"--frame must be in whole pixels, at least 1; got {frame!r}.")
    if size is not None and check_positive(size, "--size") > _MOST_ZOOM * max(sides):
        raise ValueError(f"--size must be at most {_MOST_ZOOM} times the frame; got {size:g}.")
    return {
        "frame": (int(sides[-1]), int(sides[0])),
        "size": size,
        "centre": numbers(centre, "--centre", "X,Y"),
        "angle": angle,
    }
