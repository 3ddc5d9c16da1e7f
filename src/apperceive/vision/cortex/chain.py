"""Belief propagation in the generative model of one posed contour.

From the top, the model has a precision j, a state s_i for each token, and the edge element e_i
that each visible token gives rise to:

    p(j, s, e | pose) / p(background) = P(j) · Π_i P(s_i | s_{i-1}) · ψ_j(e_i | s_i)

A token is hidden, or visible with the light side on its left or on its right. A hidden token has
ψ = HIDDEN. A visible one has ψ = MISSED for giving no element, and gain · fit_j(i, e) for giving
element e. The graph is a tree once j is fixed, so one pass up and one down are exact.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel
from apperceive.vision.cortex.edges import Edges, dot, pixel_of
from apperceive.vision.cortex.templates import Tokens

# Each precision: the deviation across the contour (px) and in angle (rad), and the gain.
ACROSS = np.array([0.25, 0.5, 1.0])
ANGLE = np.array([0.2, 0.28, 0.4])
GAIN = np.array([22.0, 11.0, 5.5])
ALONG = 1.0
HIDDEN, MISSED = 0.85, 0.15

# States: hidden, visible with the template's polarity, visible with the opposite one.
START = np.array([0.4, 0.3, 0.3])
TRANSITION = np.array([[0.92, 0.04, 0.04], [0.05, 0.948, 0.002], [0.05, 0.002, 0.948]])

_WINDOW = 2


class Links(NamedTuple):
    """The pairs of a token and an element within its window."""

    token: Indices
    element: Indices
    opposite: NDArray[np.bool_]  # Whether their polarities differ.
    across: Floats  # The squared distance across the token's contour.
    angle: Floats  # The squared angle between them.
    share: Floats  # The element's length, weighted by its distance along the contour.


@dataclass(frozen=True, eq=False)
class Beliefs:
    """The posterior given one posed contour."""

    log_ratios: Floats  # (n_precisions,): log likelihood ratio against the background
    precision: Floats  # (n_precisions,)
    states: Floats  # (n_tokens, 3)
    linked: Floats  # (n_links,): the probability that the token gave rise to the element

    @property
    def log_ratio(self) -> float:
        """The log likelihood ratio with the precision summed out."""
        return float(np.logaddexp.reduce(self.log_ratios)) - math.log(len(self.log_ratios))

    @property
    def visible(self) -> Floats:
        """Each token's probability of being visible."""
        return 1 - self.states[:, 0]


def link(edges: Edges, tokens: Tokens) -> tuple[Links, NDArray[np.bool_]]:
    """Return the links of posed tokens, and which tokens lie within the frame."""
    most = len(tokens.at) * (2 * _WINDOW + 1) ** 2
    links = Links._make(np.empty(most, kind) for kind in (int, int, bool, float, float, float))
    in_frame = np.empty(len(tokens.at), bool)
    count = _link(edges, tokens, links, in_frame)
    return Links._make(field[:count].copy() for field in links), in_frame


def propagate(
    links: Links,
    gains: Floats,
    chained: NDArray[np.bool_],
    in_frame: NDArray[np.bool_],
    signed: bool,
) -> Beliefs:
    """Pass messages up from the elements to the precision, and down again.

    `gains` is (n_precisions, n_tokens). A token that is not `chained` starts a new contour, and
    one outside the frame sees nothing. Unless `signed`, an element suits either polarity.
    """
    misfit = links.across / ACROSS[:, None] ** 2 + links.angle / ANGLE[:, None] ** 2
    potentials = gains[:, links.token] * links.share * np.exp(-0.5 * misfit)
    upward, states = np.empty((2, len(GAIN), len(chained), 3))
    log_ratios = np.empty(len(GAIN))
    _sum_product(links, potentials, chained, in_frame, signed, upward, states, log_ratios)
    precision = np.exp(log_ratios - log_ratios.max())
    precision /= precision.sum()
    states = (precision @ states.reshape(len(GAIN), -1)).reshape(-1, 3)
    return Beliefs(log_ratios, precision, states, precision @ potentials)


@kernel
def _link(edges: Edges, tokens: Tokens, links: Links, in_frame: NDArray[np.bool_]) -> int:
    count = 0
    for token in range(len(in_frame)):
        at, normal = tokens.at[token], tokens.normal[token]
        y, x = pixel_of(edges.grid, at)
        in_frame[token] = (
            min(pixel_of(edges.grid, at + normal)[0], pixel_of(edges.grid, at - normal)[0], y) >= 0
        )
        if not in_frame[token]:
            continue
        for v in range(y - _WINDOW, y + _WINDOW + 1):
            for u in range(x - _WINDOW, x + _WINDOW + 1):
                element = edges.grid[v, u]
                if element < 0 or edges.length[element] == 0:
                    continue
                miss, agreement = edges.at[element] - at, dot(edges.normal[element], normal)
                if abs(agreement) < 0.5:
                    continue
                links.token[count], links.element[count] = token, element
                links.opposite[count] = agreement < 0
                links.across[count] = dot(miss, normal) ** 2
                links.angle[count] = 2 - 2 * abs(agreement)
                along = math.exp(-0.5 * (dot(miss, 1j * normal) / ALONG) ** 2)
                links.share[count] = (
                    edges.length[element] * along / (ALONG * math.sqrt(2 * math.pi))
                )
                count += 1
    return count


@kernel
def _sum_product(
    links: Links,
    potentials: Floats,
    chained: NDArray[np.bool_],
    in_frame: NDArray[np.bool_],
    signed: bool,
    upward: Floats,
    states: Floats,
    log_ratios: Floats,
) -> None:
    """For each precision, fill in the states' beliefs, and turn potentials into links' beliefs."""
    n = len(chained)
    for j in range(len(log_ratios)):
        up, belief = upward[j], states[j]

        # From the elements to their tokens.
        for i in range(n):
            up[i, 0] = HIDDEN if in_frame[i] else 1.0
            up[i, 1] = up[i, 2] = MISSED if in_frame[i] else 1.0
        for k in range(len(links.token)):
            for s in (1, 2):
                if not signed or s == 1 + links.opposite[k]:
                    up[links.token[k], s] += potentials[j, k]

        # Forward along the chain.
        log_ratios[j] = 0.0
        for i in range(n):
            total = 0.0
            for s in range(3):
                prior = START[s]
                if chained[i]:
                    prior = 0.0
                    for before in range(3):
                        prior += belief[i - 1, before] * TRANSITION[before, s]
                belief[i, s] = prior * up[i, s]
                total += belief[i, s]
            for s in range(3):
                belief[i, s] /= total
            log_ratios[j] += math.log(total)

        # Backward.
        for i in range(n - 2, -1, -1):
            if chained[i + 1]:
                p, q, r = belief[i, 0], belief[i, 1], belief[i, 2]
                belief[i, 0] = belief[i, 1] = belief[i, 2] = 0.0
                for s in range(3):
                    a, b, c = p * TRANSITION[0, s], q * TRANSITION[1, s], r * TRANSITION[2, s]
                    ratio = belief[i + 1, s] / (a + b + c)
                    belief[i, 0] += a * ratio
                    belief[i, 1] += b * ratio
                    belief[i, 2] += c * ratio

        # From the tokens down to their elements.
        for k in range(len(links.token)):
            i, down = links.token[k], 0.0
            for s in (1, 2):
                if not signed or s == 1 + links.opposite[k]:
                    down += belief[i, s] / up[i, s]
            potentials[j, k] *= down
