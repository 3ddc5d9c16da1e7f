"""What is learnt: each example's contour as chains of tokens, at several sizes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apperceive.support.arithmetic import squared
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel, routine
from apperceive.vision.cortex.edges import Edges, Points, Values, dot, find_edges, pixel_of
from apperceive.vision.cortex.pyramid import noise_level
from apperceive.vision.cortex.strokes import find_stroke, middles
from apperceive.vision.figure import fit_within
from apperceive.vision.images import Grey

# Detail is lost as a figure shrinks, so its tokens are taken anew at each of these sizes.
VIEW_SIZES = 14 * 2 ** (np.arange(8) / 2)
SPACING = 2.0  # The least distance between tokens, in pixels of their view.
N_PROBES = 32

_PROBE_VIEW = 4
_PAD = 4


class Tokens(NamedTuple):
    """Oriented points along contours. In a template, the box is centred on 0 and 1 across."""

    at: Points
    normal: Points
    length: Values  # The contour that each stands for.
    turn: Values  # From 0 on a straight line to 1 at a corner.
    linked: NDArray[np.bool_]  # Whether each continues the contour of the one before.


class Templates(NamedTuple):
    """The tokens of all templates, end to end. An example gives one, or two if it is a drawing."""

    tokens: Tokens
    starts: Indices  # (n_templates · n_views + 1,)
    probes: Points  # (n_templates, 2, N_PROBES): places and normals, evenly spread, for the search
    detail: Floats  # (n_templates,): a weight for the probes, which grows with the contour's length
    example: Indices
    mirrored: NDArray[np.bool_]
    signed: NDArray[np.bool_]


class Template(NamedTuple):
    """One template before it joins the others."""

    views: list[Tokens]
    signed: bool


def learn(figure: Grey) -> list[Template]:
    """Return the templates of a cropped figure: its edges and, in a drawing, its strokes."""
    images = [fit_within(figure, size) for size in VIEW_SIZES]
    noise = noise_level(figure) / max(figure.shape)
    steps = [
        find_edges(np.pad(each, _PAD), noise * min(max(each.shape), max(figure.shape)))
        for each in images
    ]
    readings = [steps]
    if find_stroke(steps[-2]) or find_stroke(steps[-3]):
        readings.append(
            [middles(e, found) if (found := find_stroke(e, force=True)) else e for e in steps]
        )
    return [
        Template(
            [_tokens(e, each.shape, figure.shape) for e, each in zip(edges, images, strict=True)],
            edges is steps,
        )
        for edges in readings
    ]


def assemble(examples: Sequence[list[Template]], *, mirror: bool) -> Templates:
    """Join the templates of all examples, and add their mirror images if asked."""
    entries = [
        (number, flip, template.signed, [_flipped(v) if flip else v for v in template.views])
        for flip in (False, True)[: 1 + mirror]
        for number, example in enumerate(examples)
        for template in example
    ]
    example, mirrored, signed, views = zip(*entries, strict=True)
    flat = [view for group in views for view in group]
    return Templates(
        Tokens(*map(np.concatenate, zip(*flat, strict=True))),
        np.cumsum([0, *(len(view.at) for view in flat)]),
        np.array([_probes(group[_PROBE_VIEW]) for group in views]),
        np.array([(group[_PROBE_VIEW].length.sum() / 4) ** 0.3 for group in views], float),
        np.array(example),
        np.array(mirrored),
        np.array(signed),
    )


def view(templates: Templates, template: int, size: float) -> Tokens:
    """Return a template's tokens as they are at about `size` pixels."""
    start, stop = view_range(templates.starts, template, size)
    return Tokens._make(field[start:stop] for field in templates.tokens)


@routine
def view_range(starts: Indices, template: int, size: float) -> tuple[int, int]:
    """Return where the tokens of a template's view nearest to `size` start and stop."""
    step = int(2 * math.log2(max(size, VIEW_SIZES[0]) / VIEW_SIZES[0]) + 0.5)
    entry = template * len(VIEW_SIZES) + min(step, len(VIEW_SIZES) - 1)
    return starts[entry], starts[entry + 1]


def _flipped(tokens: Tokens) -> Tokens:
    return tokens._replace(at=-tokens.at.conj(), normal=-tokens.normal.conj())


def _probes(tokens: Tokens) -> Points:
    chosen = (np.arange(N_PROBES) + 0.5) * len(tokens.at) // N_PROBES
    return np.array([tokens.at, tokens.normal])[:, chosen.astype(int)]


def _tokens(edges: Edges, shape: tuple[int, ...], true_shape: tuple[int, ...]) -> Tokens:
    """Chain the elements of a view, and undo the rounding of its sides to whole pixels."""
    n = len(edges.at)
    found = Tokens._make(
        [*np.empty((2, n), np.complex64), *np.zeros((2, n), np.float32), np.empty(n, bool)]
    )
    count = _walk(edges, np.zeros(n, bool), found)
    at, normal, length, turn, linked = Tokens._make(field[:count] for field in found)
    _mark_turns(normal, linked, turn)
    x, y = (
        (part - _PAD - (side - 1) / 2) * (true_side / side / max(true_shape))
        for part, side, true_side in zip(
            (at.real, at.imag), shape[::-1], true_shape[::-1], strict=True
        )
    )
    return Tokens(x + 1j * y, normal, length / max(shape), turn, linked)


@kernel
def _walk(edges: Edges, visited: NDArray[np.bool_], out: Tokens) -> int:
    """Follow each contour in turn, dropping a token after every SPACING pixels."""
    count = 0
    for first in range(len(visited)):
        element, linked, since = first, False, SPACING
        heading = 1j * edges.normal[first]
        while element >= 0 and not visited[element]:
            visited[element] = True
            normal = edges.normal[element]
            if not edges.signed and dot(1j * normal, heading) < 0:
                normal = -normal
            if since >= SPACING - 0.05:
                out.at[count], out.normal[count], out.linked[count] = (
                    edges.at[element],
                    normal,
                    linked,
                )
                count, linked, since = count + 1, True, 0.0
            out.length[count - 1] += edges.length[element]
            heading = 1j * normal
            following = _next(edges, visited, element, heading)
            since += math.sqrt(squared(edges.at[following] - edges.at[element]))
            element = following
    return count


@routine
def _next(edges: Edges, visited: NDArray[np.bool_], element: int, heading: complex) -> int:
    here = edges.at[element]
    y, x = pixel_of(edges.grid, here)
    best, least = -1, np.inf
    for v in range(y - 2, y + 3):
        for u in range(x - 2, x + 3):
            other = edges.grid[v, u]
            if other < 0 or visited[other]:
                continue
            step, agreement = edges.at[other] - here, dot(1j * edges.normal[other], heading)
            agreement = agreement if edges.signed else abs(agreement)
            cost = squared(step) - agreement
            if dot(step, heading) > -0.3 and agreement > -0.5 and cost < least:
                best, least = other, cost
    return best


@kernel
def _mark_turns(normal: Points, linked: NDArray[np.bool_], turn: Values) -> None:
    for token in range(len(normal)):
        before, after = token, token
        for _ in range(2):
            before -= int(linked[before])
            after += int(after + 1 < len(normal) and linked[after + 1])
        turn[token] = min(1.0, squared(normal[after] - normal[before]) / 0.6**2)
