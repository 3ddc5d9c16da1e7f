"""The work of `vision learn` and `vision see` for an HMAX or a Bayesian HMAX."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from apperceive.cli import vision_inputs as inputs
from apperceive.cli.batch import Batch
from apperceive.cli.vision_seeing import Shot
from apperceive.reports import hmax_summary
from apperceive.reports.hmax_summary import Verdict
from apperceive.reports.percept_summary import pictured
from apperceive.support.checks import Array, check_choice
from apperceive.support.wording import counted
from apperceive.vision import HMAX, BayesianHMAX, Response
from apperceive.vision.export import save_arrays
from apperceive.vision.hmax.classic import MOST_PIXELS_KEPT
from apperceive.vision.images import Grey, read_image

STEPS = 4


def unfitted(kind: str, **given: Any) -> HMAX | BayesianHMAX:
    """Return a model of a kind, with those of its parameters that are given."""
    if kind == HMAX.kind:
        inputs.refuse("an HMAX", variant=given["variant"])
    model = HMAX() if kind == HMAX.kind else BayesianHMAX()
    return model.set_params(**{name: value for name, value in given.items() if value is not None})


@dataclass(frozen=True)
class Feedback:
    """The options of `vision see` that only a Bayesian HMAX takes; None is not given."""

    steps: int | None
    schedule: str | None
    accumulate: bool | None
    clamp: Sequence[str] | None

    def arguments(self, model: BayesianHMAX) -> dict[str, Any]:
        """Return the options as `propagate` takes them."""
        return {
            "n_steps": self.steps or STEPS,
            "schedule": self.schedule or "upward",
            "accumulate": bool(self.accumulate),
            "clamp": _clamps(self.clamp or (), model),
        }

    def describe(self) -> str:
        """Return a sentence on how the messages were passed."""
        words = (
            f"{counted(self.steps or STEPS, 'step')} of the {self.schedule or 'upward'} schedule"
        )
        held = f" Clamped: {', '.join(self.clamp)}." if self.clamp else ""
        return f" It ran {words}{', with accumulation' * bool(self.accumulate)}.{held}"


def _clamps(items: Sequence[str], model: BayesianHMAX) -> dict[str, Any]:
    """Read each LAYER=IMAGE, or LAYER=LABEL for the top layer."""
    clamps: dict[str, Any] = {}
    for item in items:
        layer, _, name = item.partition("=")
        layer = layer.strip().upper()
        if not name or layer in clamps:
            raise ValueError(
                f"--clamp must be LAYER=IMAGE, as in S2=square.png, once for a layer; got {item!r}."
            )
        if check_choice(layer, "The layer of --clamp", model.layers_) == model.layers_[-1]:
            clamps[layer] = inputs.learnt(name, model)
        else:
            clamps[layer] = model.feedforward(name)[layer].belief
    return clamps


def see(
    model: HMAX | BayesianHMAX,
    shots: Sequence[Shot],
    prior: Sequence[str] | None,
    feedback: Feedback,
    report: Path | None,
    batch: Batch,
) -> list[Verdict]:
    """Classify each image, and write the arrays and the report that are wanted."""
    drawn = []
    if report:
        from apperceive.reports.hmax import DETAILED, write_report

        drawn = [shots[number] for number in pictured(len(shots), DETAILED)]
    name, known = hmax_summary.NAMES[model.kind], counted(len(model.classes_), "class")
    lead = f"The {name} knows {known}."
    if isinstance(model, HMAX):
        inputs.refuse("an HMAX, which has no feedback", prior=prior or None, **vars(feedback))
        tasks = [shot.task(batch, _correlate, model=model, drawn=shot in drawn) for shot in shots]
    else:
        weights, arguments = inputs.class_prior(prior, model), feedback.arguments(model)
        wanted = any(vars(feedback).values()) or report or shots[0].output
        shared = {"model": model, "prior": weights, "arguments": arguments if wanted else None}
        tasks = [shot.task(batch, _infer, drawn=shot in drawn, **shared) for shot in shots]
        lead += feedback.describe()
    verdicts = batch.each(tasks, "Perceiving")
    if report:
        write_report(report, verdicts, model.kind, lead)
    return verdicts


def _correlate(model: HMAX, shot: Shot, folder: Path, drawn: bool) -> Verdict:
    image, views = read_image(folder / shot.file), []
    features = model.transform([image])
    correlations = model.correlate(features)[0]
    scores = dict(zip(model.classes_.tolist(), correlations.tolist(), strict=True))
    if drawn and (model.frame or image.size <= MOST_PIXELS_KEPT):
        from apperceive.reports.hmax_views import View

        views = [View.of_activity(model, image, scores)]
    if shot.output:
        _save(
            folder / shot.output, model.classes_, {"correlations": correlations, "C2": features[0]}
        )
    return Verdict(shot.file, image.shape, _is_blank(image), scores, (), views, shot.output)


def _infer(
    model: BayesianHMAX,
    shot: Shot,
    folder: Path,
    drawn: bool,
    prior: Any,
    arguments: dict[str, Any] | None,
) -> Verdict:
    image, views = read_image(folder / shot.file), []
    scores = model.feedforward(image, prior).probabilities
    steps = model.propagate(image, prior=prior, **arguments) if arguments else []
    if drawn:
        from apperceive.reports.hmax_views import View

        views = [View.of_response(model, image, step) for step in steps]
    if shot.output:
        arrays = {"probabilities": np.array([*scores.values()]), **_arrays(steps)}
        _save(folder / shot.output, model.classes_, arrays)
    course = [step.probabilities for step in steps]
    return Verdict(shot.file, image.shape, _is_blank(image), scores, course, views, shot.output)


def _is_blank(image: Grey) -> bool:
    return bool(image.min() == 1)


def _arrays(steps: Sequence[Response]) -> dict[str, Array]:
    """Return the classes and the edges of each step, and every belief of the last."""
    return {
        "step_probabilities": np.array([[*step.probabilities.values()] for step in steps]),
        "edges": np.array([step.edges for step in steps]),
        **{
            "_".join(map(str, (name, *np.ravel(key)))): belief
            for name, layer in steps[-1].layers.items()
            for key, belief in layer.belief.items()
        },
    }


def _save(path: Path, classes: Array, arrays: dict[str, Any]) -> None:
    save_arrays(path, {"classes": classes.astype(str)} | arrays)
