"""Letting parts give: a smooth warp of a template, fitted to the edges around it.

The warp is an affine map plus a displacement for each of 16 overlapping parts, under a Gaussian
prior. It is a proposal, like the pose: the chain judges the contour that it leads to.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apperceive.support.checks import Floats
from apperceive.support.jit import kernel, routine
from apperceive.vision.cortex.edges import Edges, Points, Values, dot, free_within
from apperceive.vision.cortex.templates import Tokens

Complex = NDArray[np.complex128]

_STEPS = np.linspace(-0.45, 0.45, 4)  # The parts' centres in a template's box, on either axis.
_PART_WIDTH = 0.22
_STIFFNESS = np.array(
    [1e-9, 1e-9, 0.002, *[0.003] * len(_STEPS) ** 2]
)  # Shift, similarity, shear, parts.
_REACHES = (0.07, 0.05, 0.04, 0.03, 0.02, 0.015, 0.012)  # Of a match, as shares of the size.
_MOST_TOKENS, _MOST_ELEMENTS = 80, 300


class Warp(NamedTuple):
    """The map u → t + a·u + shear·ū + Σ_k shift_k · weight_k(u)."""

    coefficients: Complex

    @property
    def pose(self) -> Complex:
        """The pair (a, t)."""
        return self.coefficients[1::-1]

    @property
    def strain(self) -> tuple[float, float]:
        """The shear and the parts' root mean square shift, as shares of the size."""
        shares = abs(self.coefficients / self.coefficients[1])
        return float(shares[2]), math.sqrt(np.mean(shares[3:] ** 2))

    def __call__(self, at: Points) -> Points:
        """Return where points of the template go."""
        return (_basis(at) @ self.coefficients).astype(np.complex64)


def rigid(pose: Complex) -> Warp:
    """Return the warp that is just the pose (a, t)."""
    coefficients = np.zeros(len(_STIFFNESS), complex)
    coefficients[:2] = pose[::-1]
    return Warp(coefficients)


def part_weights(at: Points) -> Floats:
    """Return how much each point, in a template's box, belongs to each part."""
    x, y = (
        np.exp(-0.5 * ((part[:, None] - _STEPS) / _PART_WIDTH) ** 2) for part in (at.real, at.imag)
    )
    return (y[:, :, None] * x[:, None]).reshape(len(at), -1)


def warp_tokens(warp: Warp, tokens: Tokens) -> Tokens:
    """Move a template's tokens into the image."""
    a, t = warp.pose
    if warp.coefficients[2:].any():
        at = warp(tokens.at)
        normal: Points = -1j * (warp(tokens.at + 0.01j * tokens.normal) - at)
    else:
        at, normal = complex(a) * tokens.at + complex(t), complex(a) * tokens.normal
    return tokens._replace(
        at=at, normal=normal / abs(normal), length=tokens.length * np.float32(abs(a))
    )


def warp_through(at: Points, targets: Points) -> Warp:
    """Return the likeliest warp that takes points of a template to `targets`."""
    return Warp(_fitter(_basis(at)) @ targets)


def bend(edges: Edges, tokens: Tokens, warp: Warp, *, settled: bool) -> Warp:
    """Fit the warp to the edges. A `settled` one is close already, and starts with less reach."""
    stride = 1 + len(tokens.at) // _MOST_TOKENS
    basis = _basis(tokens.at[::stride])
    ahead = _basis((tokens.at + 0.01j * tokens.normal)[::stride]) - basis
    size, at = abs(warp.pose[0]), basis @ warp.coefficients
    ids = free_within(edges, at, 0.15 * size)
    ids = ids[:: 1 + len(ids) // _MOST_ELEMENTS]
    if not len(ids):
        return warp
    nearby = np.array(
        [edges.at[ids].real, edges.at[ids].imag, edges.normal[ids].real, edges.normal[ids].imag]
    )
    fitter, weights, pulls = _fitter(basis), np.empty(len(at)), np.empty(len(at), complex)
    work, owner = np.empty((2, len(ids)), np.float32), np.empty(len(ids), np.int32)
    for reach in _REACHES[3 * settled :]:
        at, tangent = basis @ warp.coefficients, ahead @ warp.coefficients
        normal = -1j * tangent / np.maximum(abs(tangent), 1e-9)
        _pull(nearby, at, normal, max(reach * size, 1.0), work, owner, weights, pulls)
        warp = Warp(fitter @ (at + pulls / (weights + 0.1)))
    return warp


def _basis(at: Points) -> Complex:
    basis = np.ones((len(at), len(_STIFFNESS)), complex)
    basis[:, 1], basis[:, 2], basis[:, 3:] = at, at.conj(), part_weights(at)
    return basis


def _fitter(basis: Complex) -> Complex:
    """Return the matrix that takes the targets of some points to the likeliest coefficients."""
    adjoint = basis.conj().T / len(basis)
    return np.linalg.inv(adjoint @ basis + np.diag(_STIFFNESS)) @ adjoint


@kernel
def _pull(
    nearby: Values,
    at: Complex,
    normal: Complex,
    reach: float,
    work: Values,
    owner: NDArray[np.int32],
    weights: Floats,
    pulls: Complex,
) -> None:
    """Draw each token to its best element, and each element's best token to it."""
    xs, ys, nxs, nys = nearby[0], nearby[1], nearby[2], nearby[3]
    misfit, least, scale = work[0], work[1], np.float32(1 / reach**2)
    for e in range(len(xs)):
        least[e] = 1e30
    for i in range(len(at)):
        x, y = np.float32(at[i].real), np.float32(at[i].imag)
        nx, ny = np.float32(normal[i].real), np.float32(normal[i].imag)
        for e in range(len(xs)):
            dx, dy, sine = xs[e] - x, ys[e] - y, nxs[e] * ny - nys[e] * nx
            misfit[e] = (dx * dx + dy * dy) * scale + np.float32(4) * sine * sine
        for e in range(len(xs)):
            closer = misfit[e] < least[e]
            least[e], owner[e] = (misfit[e], np.int32(i)) if closer else (least[e], owner[e])
        best, lowest = 0, misfit[0]
        for e in range(len(xs)):
            if misfit[e] < lowest:
                best, lowest = e, misfit[e]
        weights[i] = 1 / (1 + lowest / 2) ** 2
        pulls[i] = weights[i] * _towards(nearby, best, at[i])
    for e in range(len(xs)):
        weight = min(len(at) / len(xs), 1.0) / (1 + least[e] / 2) ** 2
        weights[owner[e]] += weight
        pulls[owner[e]] += weight * _towards(nearby, e, at[owner[e]])


@routine
def _towards(nearby: Values, element: int, at: complex) -> complex:
    """Return the step to an element: all the way across its contour, and part of the way along."""
    miss = complex(nearby[0, element], nearby[1, element]) - at
    normal = complex(nearby[2, element], nearby[3, element])
    return 0.5 * miss + 0.5 * dot(miss, normal) * normal
