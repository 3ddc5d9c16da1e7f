"""The information filter of a random walk seen through a matrix (Amiri, Algorithms 3 and 4).

    z[t+1] = z[t] + γ,  γ ~ N(0, Q)        y[t] = z[t] @ W + ω,  ω ~ N(0, R)

The information matrix J does not depend on the data, and one basis B keeps it diagonal for ever:
the modes u = z @ B are independent random walks, each seen through noise of the same variance.
With j and ψ for a mode's information, and q for its process noise over that variance,

    a = 1 / (1 + q·j),   j ← a·j + 1,   ψ ← a·ψ + (the mode's observation).

A frame with some entries missing couples the modes; the filter then runs on full matrices until
the coupling has died away.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from apperceive.statespace.covariance import colour, hermitian, mean_variance, whiten
from apperceive.support.checks import Array, Floats, for_kernel, refuse_complex, working_type
from apperceive.support.jit import kernel


@dataclass(frozen=True, eq=False)
class Information:
    """The posterior over z after each of some frames, in factors.

    It is Gaussian with σ²J = left · diag(weights[t]) · Bᴴ and σ²ψ = vectors[t] · Bᴴ, where σ² is
    the mean variance of R; its mean m solves m @ J = ψ. While the modes are independent, left is B.
    """

    left: Array  # (n_states, n_modes)
    weights: Floats  # (n_frames, n_modes)
    vectors: Array  # (n_frames, n_modes)
    right: Array | None = None  # (n_modes, n_states), in the place of Bᴴ if it is given


def steady_information(mode_noise: Floats) -> Floats:
    """Return the fixed point of j for modes with this positive process noise q."""
    return 0.5 + np.sqrt(0.25 + 1 / mode_noise)


class RandomWalk:
    """The model above in the basis of its modes.

    Covariances are scalar, diagonal or full. An infinite `process_noise` makes frames independent.
    """

    def __init__(
        self, observation: Array, process_noise: ArrayLike, measurement_noise: ArrayLike
    ) -> None:
        Q, R = np.asarray(process_noise), np.asarray(measurement_noise)
        self.noise_var = mean_variance(R)
        self.noise_shape = R / self.noise_var
        self.memoryless = bool(np.isinf(Q).all())
        seen = whiten(observation.astype(working_type(observation, Q, R)), self.noise_shape)
        self.rotation: Array | None = None  # (n_features, n_modes), from whitened frames to modes
        if self.memoryless:
            self.basis, self.mode_noise = seen, np.full(seen.shape[1], np.inf)
            return

        left, gains, right = np.linalg.svd(seen, full_matrices=False)
        rank = max(1, np.count_nonzero(gains > 1e-13 * gains[0]))
        basis, rotation = left[:, :rank] * gains[:rank], right[:rank].conj().T
        if Q.ndim == 0:
            variances = Q * gains[:rank] ** 2
        else:
            spread = Q.conj() @ basis if Q.ndim == 2 else Q[:, None] * basis
            variances, axes = np.linalg.eigh(basis.conj().T @ spread)
            basis, rotation = basis @ axes, rotation @ axes
        self.basis, self.rotation = basis, rotation
        self.mode_noise = np.maximum(variances, 0) / self.noise_var

    @cached_property
    def steady_weights(self) -> Floats:
        """The j at which each mode settles; zero for one that takes thousands of frames."""
        slow = self.mode_noise < 1e-6
        return np.where(slow, 0.0, steady_information(np.where(slow, 1.0, self.mode_noise)))

    def observe(self, frames: Array) -> Array:
        """Return each mode's observation. A gap makes NaN of every mode that it touches."""
        white = whiten(frames, self.noise_shape)
        return white if self.rotation is None else white @ self.rotation

    def observe_part(self, frame: Array) -> tuple[Array, Array]:
        """Return the information matrix and vector over the modes of one frame with gaps."""
        seen, shape = ~np.isnan(frame), self.noise_shape
        modes = np.eye(len(frame)) if self.rotation is None else self.rotation.conj().T
        part = shape[np.ix_(*[seen] * shape.ndim)] if shape.ndim else shape
        modes = whiten(colour(modes, shape)[:, seen], part)
        return modes @ modes.conj().T, whiten(frame[seen], part) @ modes.conj().T


@kernel
def _filter_modes(
    noise: Floats, steady: Floats, j: Floats, psi: Array, weights: Floats, vectors: Array
) -> None:
    """Overwrite the observations in `vectors` with ψ, and write j into `weights`."""
    for t in range(len(vectors)):
        for i in range(len(j)):
            keep = 1.0 / (1.0 + noise[i] * j[i]) if j[i] > 0 else 0.0
            value = vectors[t, i]
            seen = value == value
            updated = keep * j[i] + seen
            # Once it is as good as settled, j is made exactly so, and J need not be recomputed.
            j[i] = weights[t, i] = (
                steady[i] if abs(updated - steady[i]) < 1e-12 * steady[i] else updated
            )
            psi[i] = vectors[t, i] = keep * psi[i] + (value if seen else 0.0)


class RandomWalkFilter:
    """The filter's state for one sequence, from a diffuse start (J = 0, ψ = 0)."""

    def __init__(self, model: RandomWalk) -> None:
        self.model = model
        self._j: Array = np.zeros(model.basis.shape[1])  # a full matrix while modes are coupled
        self._psi = np.zeros(model.basis.shape[1], model.basis.dtype)

    def update(self, frames: Array) -> Iterator[Information]:
        """Take in (n_frames, n_features) frames, yielding their posteriors a run at a time."""
        refuse_complex(frames, "the input", self._psi.dtype, "Make the model complex.")
        model, missing = self.model, np.isnan(frames)
        couples: Any = np.zeros(len(frames), bool)
        if missing.any() and (model.rotation is not None or model.noise_shape.ndim == 2):
            couples = missing.any(axis=1) & ~missing.all(axis=1)
        start = 0
        while start < len(frames):
            if couples[start] or self._j.ndim == 2:
                yield self._coupled_step(frames[start])
                start += 1
                continue
            stop = start + (int(couples[start:].argmax()) or len(frames))
            vectors = for_kernel(model.observe(frames[start:stop]), self._psi.dtype)
            weights = np.empty(vectors.shape)
            _filter_modes(
                model.mode_noise, model.steady_weights, self._j, self._psi, weights, vectors
            )
            yield Information(model.basis, weights, vectors)
            start = stop

    def _coupled_step(self, frame: Array) -> Information:
        model, identity = self.model, np.eye(len(self._psi))
        if np.isnan(frame).any():
            J, psi = model.observe_part(frame)
        else:
            J, psi = identity, model.observe(frame)
        if not model.memoryless:
            before = self._j if self._j.ndim == 2 else np.diag(self._j)
            spread = identity + model.mode_noise[:, None] * before
            kept = np.linalg.solve(spread.T, np.vstack([before, self._psi]).T).T
            J, psi = J + hermitian(kept[:-1]), psi + kept[-1]

        gains = np.linalg.norm(model.basis, axis=0)
        effect = abs(J) * np.outer(gains, gains)
        settled = (effect * (1 - identity)).max() <= 1e-13 * effect.max()
        self._j = J.diagonal().real.copy() if settled or model.memoryless else J
        self._psi = psi.astype(self._psi.dtype)
        return Information(model.basis @ J, np.ones((1, len(psi))), psi[None])
