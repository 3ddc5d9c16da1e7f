"""Illusory contours with nothing clamped, and the controls that Durá-Bernal proposes."""

from typing import Any

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.shapes import Shapes
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Curves, Maps
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array
from apperceive.vision import Cortex, contour_index, stimuli

_FIGURES, _ROTATIONS = ("square", "triangle"), (0, 2, 4, 10, 20)
_INDEX = "Belief in the gaps, over that in a real side"


def learn(shapes: Shapes) -> Cortex:
    """Learn each shape from one upright image."""
    return Cortex(n_jobs=1).fit(*shapes.lesson())


def perceive(cortex: Cortex, count: int, seed: int, **options: Any) -> dict[str, Array]:
    """Show Kanizsa figures in random poses, which are the same for all options."""
    rng, trials = np.random.default_rng(seed), []
    for _ in range(count):
        support, size, tilt, x, y = rng.uniform([0.5, 64, -20, 76, 76], [0.7, 80, 20, 83, 83])
        figure = stimuli.kanizsa(support=support, size=size, tilt=tilt, centre=(x, y), **options)
        percept, real = cortex.perceive(figure), cortex.perceive(figure.real).edges
        indices = [contour_index(each, figure, real) for each in (percept.edges, percept.seen)]
        trials.append([percept.label == options["figure"], *indices])
    first, index, seen = np.transpose(trials)
    pictures = {"image": 1 - figure.image, "contours": percept.contours}
    return {"first": first, "index": index, "seen": seen, **pictures}


def _shown(setup: Setup, cases: dict[str, dict[str, Any]]) -> Steps[tuple[dict[str, Any], str]]:
    (cortex,) = yield [setup.task("Learning Cortex", learn, shapes=setup.shapes)]
    shared = {"cortex": cortex, "count": setup.size(16, 200), "seed": setup.seed}
    results = yield [setup.task("Kanizsa", perceive, **shared, **case) for case in cases.values()]
    return dict(zip(cases, results, strict=True)), (
        f"Cortex learns each shape from one image, and is told nothing of the scenes: "
        f"{shared['count']} of each kind, with support from 0.5 to 0.7 and tilts of up to 20°."
    )


def _gallery(found: dict[str, Any]) -> Maps:
    rows = {
        label: {name: each[key] for name, each in found.items()}
        for label, key in (("Input", "image"), ("Contours", "contours"))
    }
    caption = "The last scene of each kind, and the contours that the model believes in."
    return Maps("Percepts", caption, "Ink, or belief", rows)


@experiment("ours", "completion", "Completion without clamping")
def without_clamping(setup: Setup) -> Steps[Outcome]:
    """Test whether Kanizsa figures are named and completed from the image alone."""
    found, method = yield from _shown(setup, {f: {"figure": f, "rotation": 0} for f in _FIGURES})
    claims = []
    for figure, each in found.items():
        named, gain = Estimate.percent(each["first"]), Estimate.mean(each["index"] - each["seen"])
        claims += [
            Claim(f"The {figure} is seen", "Scenes in which it ranks first (%)", named, low=50),
            Claim(
                f"Feedback supplies the {figure}'s sides",
                f"{_INDEX}: after minus before",
                gain,
                low=0.5,
            ),
        ]
    return Outcome(method, setup.shapes.description, claims, [_gallery(found)])


@experiment("ours", "controls", "Controls of completion")
def controls(setup: Setup) -> Steps[Outcome]:
    """Turn the inducers out of line, as Durá-Bernal's section 6.1.2.6 suggests."""
    cases = {f"Turned {angle}°": {"figure": "square", "rotation": angle} for angle in _ROTATIONS}
    others = {"Turned 180°": {"figure": "square", "rotation": 180}}
    others |= {"Triangle, 180°": {"figure": "triangle", "rotation": 180}}
    others |= {"Crosses": {"figure": "square", "inducer": "cross"}}
    found, method = yield from _shown(setup, cases | others)
    index = {name: Estimate.mean(each["index"]) for name, each in found.items()}
    fall = Estimate.mean(found["Turned 20°"]["index"] - found["Turned 0°"]["index"])
    named = Estimate.percent([found[name]["first"] for name in ("Turned 180°", "Triangle, 180°")])
    claims = [
        Claim("Inducers turned outwards give no square", _INDEX, index["Turned 180°"], high=0.1),
        Claim("Nor a triangle", _INDEX, index["Triangle, 180°"], high=0.1),
        Claim("Neither figure is named", "Scenes in which it ranks first (%)", named, high=15),
        Claim("A turn of 20° weakens the contour", f"{_INDEX}: turned minus aligned", fall, high=0),
        Claim(
            "Aligned crosses, in which people see little illusion",
            _INDEX,
            index["Crosses"],
            obstacle="shown as a limit: the model makes no claim to match people here",
        ),
    ]
    curve = Curves(
        "Turning the inducers",
        "1 is as strong as a real contour.",
        "Turn of each inducer (degrees)",
        _ROTATIONS,
        "Contour index",
        {"": {"": [index[name] for name in cases]}},
    )
    gallery = _gallery({name: found[name] for name in [*list(cases)[1::2], *others]})
    return Outcome(method, setup.shapes.description, claims, [curve, gallery])
