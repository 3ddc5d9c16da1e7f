"""From the objects believed in, down to a percept."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from apperceive.support.checks import Floats
from apperceive.vision.cortex.bending import part_weights, rigid, warp_tokens
from apperceive.vision.cortex.drawing import Strokes
from apperceive.vision.cortex.edges import Points
from apperceive.vision.cortex.hypothesis import Hypothesis
from apperceive.vision.cortex.library import Library
from apperceive.vision.cortex.outlines import encloses
from apperceive.vision.cortex.percept import Marks, PerceivedObject, Percept, Pose
from apperceive.vision.cortex.pyramid import Level
from apperceive.vision.cortex.scene import Reading, Scene
from apperceive.vision.cortex.templates import Tokens, view

_SHARED = 0.5  # The chance that another member of a class has a token that is not seen.
_SLIGHT = 0.015  # A strain, as a share of the size, that hardly makes a copy another member.


@dataclass(frozen=True, eq=False)
class Believed:
    """An object's beliefs, in the image's pixels."""

    template: int
    a: complex
    t: complex
    classes: Floats
    source: Tokens
    tokens: Tokens
    outline: Points
    visible: Floats
    matched: Floats  # The chance that a token gave rise to an edge element,
    hidden: Floats  # and that it is there and gave none.
    owned: list[Strokes]
    evidence: float
    rank: float


def believed(scene: Scene, reading: Reading) -> Believed:
    """Return the beliefs that follow from a reading."""
    found, library = reading.hypothesis, scene.library
    level, (a, t), visible = found.level, found.pose, found.beliefs.visible * found.in_frame
    tokens = found.tokens._replace(
        at=level.to_image(found.tokens.at), length=found.tokens.length * level.zoom
    )
    owned = _elements(level, found.elements, found.ownership * reading.classes.sum())
    prior = scene.prior.classes[library.label[found.template]] + scene.prior.at(t)
    matched = found.matched
    return Believed(
        found.template,
        a,
        t,
        reading.classes,
        found.source,
        tokens,
        level.to_image(found.warp(library.outline_of(found.template))),
        visible,
        matched,
        (1 - matched) * _shared(found),
        [owned],
        found.explained,
        found.explained * float(np.exp(prior)),
    )


def unseen(library: Library, template: int, a: complex, t: complex, classes: Floats) -> Believed:
    """Return the beliefs about an object of which nothing is in view."""
    warp, source = rigid(np.array([a, t])), view(library.templates, template, abs(a))
    tokens, outline = warp_tokens(warp, source), warp(library.outline_of(template))
    nothing = np.zeros(len(tokens.at))
    return Believed(
        template, a, t, classes, source, tokens, outline, nothing, nothing, 1 - nothing, [], 0, 0
    )


def compose(
    library: Library,
    classes: Sequence[Hashable],
    beliefs: list[Believed],
    shape: tuple[int, int],
    levels: Sequence[Level] = (),
) -> Percept:
    """Return the percept. Whatever is less likely than not is drawn as faintly, and not listed."""
    beliefs = sorted(
        beliefs, key=lambda each: (each.classes.sum() < 0.5, -each.rank, -each.classes.sum())
    )
    listed = [each for each in beliefs if each.classes.sum() >= 0.5]
    first = beliefs[0].classes if beliefs else np.zeros(len(classes))
    finest = [level for level in levels if level.zoom == levels[0].zoom][-1:]
    marks = Marks(
        [_elements(level, slice(None), np.ones(len(level.edges.at))) for level in finest],
        [_contour(each, each.hidden) for each in beliefs],
        [strokes for each in beliefs for strokes in each.owned],
        [_contour(each, each.hidden + each.matched) for each in beliefs],
    )
    objects = tuple(_describe(library, classes, each, listed) for each in listed)
    return Percept(objects, _named(classes, first), max(1 - float(first.sum()), 0.0), shape, marks)


def _shared(found: Hypothesis) -> float:
    """Return the chance that an unseen token is there: 1 for a copy, and less if it is bent."""
    return _SHARED + (1 - _SHARED) * math.exp(-((math.hypot(*found.warp.strain) / _SLIGHT) ** 2))


def _named(classes: Sequence[Hashable], probabilities: Floats) -> dict[Hashable, float]:
    return dict(zip(classes, np.minimum(probabilities, 1).tolist(), strict=True))


def _elements(level: Level, chosen: np.ndarray | slice, belief: Floats) -> Strokes:
    at, normal = level.to_image(level.edges.at[chosen]), level.edges.normal[chosen]
    length = level.zoom / np.maximum(abs(normal.real), abs(normal.imag))
    return Strokes(at, normal, length, belief)


def _contour(found: Believed, belief: Floats) -> Strokes:
    tokens = found.tokens
    return Strokes(
        tokens.at, tokens.normal, 1.3 * tokens.length, np.minimum(belief * found.classes.sum(), 1)
    )


def _describe(
    library: Library, classes: Sequence[Hashable], found: Believed, others: list[Believed]
) -> PerceivedObject:
    at, probabilities = found.tokens.at, _named(classes, found.classes)
    label = classes[library.label[found.template]]
    angle = -float(np.angle(found.a, deg=True)) + 0.0
    weights = part_weights(found.source.at)
    weights = (weights == weights.max(axis=1, keepdims=True)).T
    weights = weights[weights.sum(axis=1) > 2]
    return PerceivedObject(
        label=label,
        probability=probabilities[label],
        pose=Pose(
            found.t.real,
            found.t.imag,
            abs(found.a),
            angle,
            bool(library.templates.mirrored[found.template]),
        ),
        box=(
            float(at.real.min()),
            float(at.imag.min()),
            float(at.real.max()),
            float(at.imag.max()),
        ),
        evidence=found.evidence,
        behind=tuple(
            number
            for number, other in enumerate(others)
            if other is not found and _covered(found, other) > 0.5 > _covered(other, found)
        ),
        example=int(library.templates.example[found.template]),
        probabilities=probabilities,
        contour=_xy(at),
        visible=found.visible,
        parts=weights @ np.column_stack([_xy(at), found.visible]) / weights.sum(axis=1)[:, None],
        outline=_xy(found.outline),
    )


def _covered(found: Believed, other: Believed) -> float:
    """Return the share of one object's contour inside another's outline that is hidden."""
    if abs(found.t - other.t) > abs(found.a) + abs(other.a):
        return 0.0
    inside = encloses(other.outline, found.tokens.at)
    return float((1 - found.visible[inside]).sum() / (inside.sum() + 2))


def _xy(at: Points) -> Floats:
    return np.column_stack([at.real, at.imag]).astype(float)
