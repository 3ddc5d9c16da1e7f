"""One reading of some edges: a posed template, its beliefs, and the odds that it is there."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from apperceive.support.checks import Floats, Indices
from apperceive.vision.cortex import chain
from apperceive.vision.cortex.bending import Warp, warp_tokens
from apperceive.vision.cortex.claims import Claims
from apperceive.vision.cortex.edges import Points
from apperceive.vision.cortex.library import Library
from apperceive.vision.cortex.odds import log_odds
from apperceive.vision.cortex.pyramid import Level
from apperceive.vision.cortex.templates import Tokens, view
from apperceive.vision.cortex.terms import contour_terms, owned, scene_terms

_SPENT = 0.25  # The share of its elements that a hypothesis can lose to other objects.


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
    links: chain.Links
    beliefs: chain.Beliefs
    elements: Indices  # Those that it explains,
    ownership: Floats  # and the belief that each is its own.
    terms: dict[str, float]
    region: Points | None  # The outline of the patch of ink, if the kind is WHOLE.

    @cached_property
    def log_odds(self) -> float:
        """The log odds against no object, before any prior of the user's."""
        return log_odds(self.kind, self.terms)

    @cached_property
    def pose(self) -> tuple[complex, complex]:
        """The pair (a, t), in the image's pixels."""
        a, t = self.warp.pose
        return complex(a * self.level.zoom), complex(self.level.to_image(t))

    @property
    def is_spent(self) -> bool:
        """Whether objects found since have taken too many of its elements."""
        left = self.level.edges.length[self.elements]
        return bool(np.count_nonzero(left) < (1 - _SPENT) * len(left))

    def needs(self, other: "Hypothesis") -> bool:
        """Return whether another on the same level would take too many of its elements."""
        return self.level is other.level and np.isin(self.elements, other.elements).mean() > _SPENT

    @property
    def matched(self) -> Floats:
        """Each token's probability of having given rise to an edge element."""
        total = np.bincount(self.links.token, self.beliefs.linked, len(self.in_frame))
        return np.minimum(total, 1.0)

    @property
    def explained(self) -> float:
        """The length of contour that it explains, in the image's pixels."""
        return 100 * self.terms["root explained"] ** 2 * self.level.zoom


def assess(
    library: Library,
    claims: Claims,
    level: Level,
    template: int,
    warp: Warp,
    kind: Kind = Kind.COPY,
    outline: tuple[Points, dict[str, float]] | None = None,
) -> Hypothesis:
    """Run belief propagation for a warped template. `outline` is a patch's, with its terms."""
    edges, size = level.edges, abs(warp.pose[0])
    source = view(library.templates, template, size)
    tokens = warp_tokens(warp, source)
    links, in_frame = chain.link(edges, tokens)
    signed = edges.signed and bool(library.templates.signed[template])
    gains = chain.GAIN[:, None] ** (1 + 0.4 * tokens.turn)
    beliefs = chain.propagate(links, gains, tokens.linked, in_frame, signed)

    elements, ownership = owned(edges, links, beliefs)
    terms = contour_terms(
        tokens, links, beliefs, in_frame, signed, claims.covering(level.to_image(tokens.at))
    )
    terms |= scene_terms(edges, tokens, elements, ownership, level.noise)
    terms["size"] = math.log(size / 90)
    if kind != Kind.COPY:
        terms["shear"], terms["shift"] = warp.strain
    region, given = outline or (None, {})
    terms |= given
    return Hypothesis(
        kind,
        level,
        template,
        warp,
        source,
        tokens,
        in_frame,
        links,
        beliefs,
        elements,
        ownership,
        terms,
        region,
    )
