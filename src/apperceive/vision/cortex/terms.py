"""The terms that turn a contour's beliefs into the odds that an object is there.

The chain's likelihood ratio takes the background for independent edge elements. Real clutter is
made of contours, so the ratio overstates, above all along straight lines. So the odds come from
summaries of the posterior, which `odds.py` weighs.
Lengths are in hundreds of pixels.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apperceive.support.arithmetic import squared
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel
from apperceive.vision.cortex.chain import Beliefs, Links
from apperceive.vision.cortex.edges import Edges, Values, free_within
from apperceive.vision.cortex.elastic import Match
from apperceive.vision.cortex.patches import Figure
from apperceive.vision.cortex.templates import Tokens

_AROUND = 50  # Pixels beyond a contour's box in which clutter is counted.


class _Sums(NamedTuple):
    light: float  # Visible length with the template's polarity,
    dark: float  # and with the opposite one.
    hidden: float
    outside: float
    corners: float
    hidden_corners: float
    detail: float
    runs: float
    parallel: float  # The visible length, less what runs in other directions than most.
    across: float
    angle: float


def owned(edges: Edges, links: Links, beliefs: Beliefs) -> tuple[Indices, Floats]:
    """Return the elements that a contour explains, and the belief that each is its own."""
    elements, shares = np.empty_like(links.element), np.empty(len(links.element))
    count = _own(
        links.element, beliefs.linked, np.zeros(len(edges.at), np.float32), elements, shares
    )
    return elements[:count], shares[:count]


def contour_terms(
    tokens: Tokens,
    links: Links,
    beliefs: Beliefs,
    in_frame: NDArray[np.bool_],
    signed: bool,
    covering: NDArray[np.int32],
) -> dict[str, float]:
    """Summarise what is seen of a contour, and how well it fits.

    `covering` numbers the object found before, if any, that covers each token.
    """
    sums = _Sums(*_add_up(tokens, links, beliefs.states, beliefs.linked, in_frame))
    seen = sums.light + sums.dark
    whole = seen + sums.hidden + sums.outside
    covered = covered_corners = inside = 0.0
    if covering.any():
        length = tokens.length * in_frame / 100
        behind = length * beliefs.states[:, 0] * (covering > 0)
        covered, covered_corners = float(behind.sum()), float(behind @ tokens.turn)
        inside = float(np.bincount(covering, length * beliefs.visible)[1:].max() / (seen + 0.01))
    share = seen / whole
    missing_corners = max(sums.hidden_corners - covered_corners, 0)
    mixed = min(sums.light, sums.dark) * signed
    return {
        "constant": 1.0,
        "root tight ratio": math.sqrt(max(beliefs.log_ratios[0], 0) / 100),
        "outside": sums.outside / whole,
        "covered": covered / whole * (1 - inside),
        "inside another": inside,
        "cut of another": inside * min(4 * (1 - share), 1),
        "share seen": share,
        "missing": math.log((sums.hidden - covered) / whole + 0.03),
        "little seen": max(0.5 - share, 0),
        "corners": math.sqrt(sums.corners),
        "detail": math.sqrt(sums.detail),
        "hidden corners": math.sqrt(missing_corners),
        "corner share": (sums.corners + 0.02) / (sums.corners + missing_corners + 0.04),
        "directions": math.log(1.02 - sums.parallel / (seen + 1e-6)),
        "runs": math.log1p(sums.runs),
        "mixed polarity": mixed / (seen + 0.1),
        "strokes": float(not signed),
        "residual": math.log(sums.across + 0.005),
        "angle": math.log(sums.angle + 0.002),
    }


def scene_terms(
    edges: Edges, tokens: Tokens, elements: Indices, ownership: Floats, noise: float
) -> dict[str, float]:
    """Compare the length that a contour explains with what it leaves, in its box and around it."""
    explained = float(ownership @ edges.length[elements])
    inside, around = (
        max(float(edges.length[free_within(edges, tokens.at, margin)].sum()) - explained, 0)
        for margin in (3, _AROUND)
    )
    root = math.sqrt(explained / 100)
    return {
        "root explained": root,
        "left inside": math.log1p(inside / 30),
        "left around": math.log1p(around / 100),
        "share of the scene": explained / (explained + around + 1),
        "noise": min(5 * noise, 1.5),
        "noisy explained": min(5 * noise, 1.5) * root,
    }


def outline_terms(figure: Figure, match: Match) -> dict[str, float]:
    """Give how well a patch's outline fits an example's, and how cluttered its surroundings are."""
    return {
        "outline score": match.score / 10,
        "outline lead": match.lead,
        "crumbs": math.log1p(figure.crumbs),
    }


@kernel
def _own(
    linked: Indices, beliefs: Floats, totals: Values, elements: Indices, shares: Floats
) -> int:
    """Add up each element's links. A token stands for several elements, so a quarter is all."""
    for k in range(len(linked)):
        totals[linked[k]] += 4 * beliefs[k]
    count = 0
    for element in linked:
        if totals[element] > 0.25:
            elements[count], shares[count] = element, min(totals[element], 1.0)
            count += 1
        totals[element] = 0
    return count


@kernel
def _add_up(
    tokens: Tokens, links: Links, states: Floats, linked: Floats, in_frame: NDArray[np.bool_]
) -> tuple[float, ...]:
    light = dark = hidden = outside = corners = hidden_corners = detail = runs = 0.0
    direction = 0j
    for i in range(len(states)):
        length = tokens.length[i] / 100
        if not in_frame[i]:
            outside += length
            continue
        light, dark = light + length * states[i, 1], dark + length * states[i, 2]
        direction += length * (1 - states[i, 0]) * tokens.normal[i] * tokens.normal[i]
        hidden += length * states[i, 0]
        corners += length * (1 - states[i, 0]) * tokens.turn[i]
        hidden_corners += length * states[i, 0] * tokens.turn[i]
        if tokens.linked[i]:
            runs += abs(states[i - 1, 0] - states[i, 0]) / 2
        if (
            2 <= i < len(states) - 2
            and tokens.linked[i - 1]
            and tokens.linked[i]
            and tokens.linked[i + 1]
            and tokens.linked[i + 2]
        ):
            before, here, after = tokens.normal[i - 2], tokens.normal[i], tokens.normal[i + 2]
            change = squared(after * here.conjugate() - here * before.conjugate())
            detail += (
                length
                * (1 - max(states[i - 2, 0], states[i, 0], states[i + 2, 0]))
                * min(change / 0.25, 1.0)
            )
    across = angle = 0.0
    total = 1.0
    for k in range(len(linked)):
        across, angle = across + linked[k] * links.across[k], angle + linked[k] * links.angle[k]
        total += linked[k]
    return (
        light,
        dark,
        hidden,
        outside,
        corners,
        hidden_corners,
        detail,
        runs,
        math.sqrt(squared(direction)),
        across / total,
        angle / total,
    )
