"""One reading of some edges: a posed template, its beliefs, and the odds that it is there."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from apperceive.support.checks import Floats, Indices
from apperceive.vision.cortex import chain
from apperceive.vision.cortex.bending import Warp, warp_tokens
from apperceive.vision.cortex.edges import Points, free_within
from apperceive.vision.cortex.library import Library
from apperceive.vision.cortex.pyramid import Level
from apperceive.vision.cortex.templates import Tokens, view
from apperceive.vision.cortex.weights import WEIGHTS


class Kind(IntEnum):
    """How the contour was proposed."""

    COPY = 0  # A learnt example, moved, scaled and turned.
    BENT = 1  # The same, with its parts shifted towards the edges.
    WHOLE = 2  # An example whose outline was aligned with that of a whole patch of ink.


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A template placed on one level of the pyramid."""

    kind: Kind
    level: Level
    template: int
    warp: Warp
    source: Tokens  # In the template's box.
    tokens: Tokens  # In the level's pixels.
    in_frame: NDArray[np.bool_]
    beliefs: chain.Beliefs
    elements: Indices  # Those that it explains,
    ownership: Floats  # and the belief that each is its own.
    terms: dict[str, float]
    region: Points | None  # The outline of the patch of ink, if the kind is WHOLE.

    @property
    def log_odds(self) -> float:
        """The log odds against no object, before any prior of the user's."""
        return sum(
            WEIGHTS[name][self.kind] * value
            for name, value in self.terms.items()
            if name in WEIGHTS
        )

    @property
    def pose(self) -> tuple[complex, complex]:
        """The pair (a, t), in the image's pixels."""
        a, t = self.warp.pose
        return complex(a * self.level.zoom), complex(self.level.to_image(t))

    @property
    def explained(self) -> float:
        """The length of contour that it explains, in the image's pixels."""
        return 100 * self.terms["explained"] * self.level.zoom


def assess(
    library: Library,
    level: Level,
    template: int,
    warp: Warp,
    kind: Kind = Kind.COPY,
    outline: tuple[Points, Floats] | None = None,
) -> Hypothesis:
    """Run belief propagation for a warped template. `outline` is a patch's, with its costs."""
    edges, size = level.edges, abs(warp.pose[0])
    source = view(library.templates, template, size)
    tokens = warp_tokens(warp, source)
    links, in_frame = chain.link(edges, tokens)
    signed = edges.signed and bool(library.templates.signed[template])
    gains = chain.GAIN[:, None] ** (1 + 0.4 * tokens.turn)
    beliefs = chain.propagate(links, gains, tokens.linked, in_frame, signed)

    elements, owner = np.unique(links.element, return_inverse=True)
    ownership = np.minimum(np.bincount(owner, beliefs.linked, len(elements)) * 4, 1)
    explained = float(ownership @ edges.length[elements])
    terms = _contour_terms(tokens, links, beliefs, in_frame, signed, explained, warp)
    terms |= _scene_terms(level, tokens, explained, size)
    if kind != Kind.COPY:
        shear, shift = warp.strain
        terms |= {"shear": shear, "shift": 10 * shift, "log shift": math.log(shift + 0.003)}
    if outline is not None:
        costs = np.log(outline[1] + 0.03)
        terms |= {"rough outline": costs[0], "swollen outline": costs[1], "fine outline": costs[2]}
        own = library.outline_of(template)
        terms["own perimeter"] = math.log(abs(np.diff(own)).sum() / np.std(own))
        terms["patch perimeter"] = math.log(abs(np.diff(outline[0])).sum() / np.std(outline[0]))
        terms["perimeter gap"] = abs(terms["own perimeter"] - terms["patch perimeter"])
        f = library.outlines[2].features[library.entry[template]]
        terms["own variety"] = math.log(abs(f - f.mean(1, keepdims=True)).sum(0).mean() + 0.02)
        terms["own roughness"] = math.log(abs(np.diff(f)).sum(0).mean() + 0.02)
    kept = ownership > 0.25
    region = None if outline is None else outline[0]
    return Hypothesis(
        kind,
        level,
        template,
        warp,
        source,
        tokens,
        in_frame,
        beliefs,
        elements[kept],
        ownership[kept],
        terms,
        region,
    )


def _contour_terms(
    tokens: Tokens,
    links: chain.Links,
    beliefs: chain.Beliefs,
    in_frame: NDArray[np.bool_],
    signed: bool,
    explained: float,
    warp: Warp,
) -> dict[str, float]:
    """Summarise the beliefs. Lengths are in hundreds of pixels."""
    visible, length = beliefs.visible * in_frame, tokens.length / 100
    seen, hidden = visible * length, (1 - beliefs.visible) * in_frame * length
    weight = beliefs.linked / (beliefs.linked.sum() + 1)
    runs = np.where(tokens.linked, np.maximum(np.diff(visible, prepend=0), 0), visible * 0).sum()
    near = np.bincount(links.token, links.share, len(visible))
    a, t = warp.pose
    rows = np.array(
        [
            ((tokens.at - t) / abs(a) * tokens.normal.conj()).real,
            tokens.normal.real,
            tokens.normal.imag,
        ]
    )
    fixed = np.linalg.eigvalsh((rows * seen) @ rows.T)
    lr = beliefs.log_ratios
    return {
        "bias": 1.0,
        "log ratio": beliefs.log_ratio / 100,
        "root ratio": math.sqrt(max(beliefs.log_ratio, 0)) / 10,
        "tight": (lr[0] - lr[2]) / 100,
        "middle": (lr[1] - lr[2]) / 100,
        "explained": explained / 100,
        "root explained": math.sqrt(explained / 100),
        "hidden": hidden.sum(),
        "outside": length[~in_frame].sum(),
        "visible share": seen.sum() / length.sum(),
        "hidden share2": (1 - seen.sum() / length.sum()) ** 2,
        "corners": seen @ tokens.turn,
        "root corners": math.sqrt(seen @ tokens.turn),
        "hidden corners": hidden @ tokens.turn,
        "runs": runs / 10,
        "log runs": math.log1p(runs),
        "mixed polarity": min(length @ (beliefs.states[:, 1:] * in_frame[:, None])) * signed,
        "mixed share": min(length @ (beliefs.states[:, 1:] * in_frame[:, None]))
        * signed
        / (seen.sum() + 0.1),
        "unsigned": float(not signed),
        "unsigned explained": float(not signed) * explained / 100,
        "residual": math.log(weight @ links.across + 0.005),
        "angle": math.log(weight @ links.angle + 0.002),
        "near misses": hidden @ near,
        "near share": hidden @ near / (seen.sum() + 0.1),
        "fixed": math.log(max(fixed[0], 0) + 0.002),
        "fixed2": math.log(max(fixed[1], 0) + 0.002),
        "size": math.log(abs(a) / 90),
    }


def _scene_terms(level: Level, tokens: Tokens, explained: float, size: float) -> dict[str, float]:
    """Measure the edges around a contour that it leaves unexplained."""
    edges = level.edges
    inside, around = (
        max(float(edges.length[free_within(edges, tokens.at, margin)].sum()) - explained, 0)
        for margin in (3, 50)
    )
    return {
        "left inside": math.log1p(inside / 30),
        "left around": math.log1p(around / 100),
        "inside share": explained / (explained + inside + 1),
        "around share": explained / (explained + around + 1),
        "crowded": explained / 100 * math.log1p(around / 300),
        "crowded inside": explained / 100 * math.log1p(inside / size),
        "noise": level.noise * 10,
        "noisy explained": level.noise * 10 * explained / 100,
    }
