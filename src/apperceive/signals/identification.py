"""A cognit's covariances and transition, identified by EM (Amiri, section 5.3)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from apperceive.signals import noise_levels
from apperceive.signals.sampling import excerpts, find_hop
from apperceive.statespace import LinearGaussian
from apperceive.statespace.covariance import mean_variance
from apperceive.support.checks import Array

FORMS = ("diagonal", "full")

_RUN, _TOTAL = 256, 8192  # EM sees runs of at most this many frames, and this many in all.
_N_ITER, _TOLERANCE = 100, 1e-5


def identify(sequences: Array, atoms: Array, asked: dict[str, Any]) -> dict[str, Any]:
    """Return the likeliest value of each parameter that `asked` gives as a structure's name.

    Its keys are transition, process_noise and measurement_noise. No transition is a random walk.
    """
    form, hop = asked["measurement_noise"], find_hop(sequences)
    if not isinstance(form, str):
        return _fit(_runs(sequences), atoms, asked)[0]
    if hop is None:
        runs = _runs(sequences)
        found, model = _fit(runs, atoms, asked)
        if asked["transition"] is not None or not _leaves_signal(model, runs):
            return found
    else:
        runs = _runs(sequences[:, :: -(-sequences.shape[2] // hop)])
    # R would take in signal that a random walk cannot follow, or miss the noise that frames share.
    # So it is found apart, from frames that do not overlap and codes that may move freely.
    free = {"transition": "full", "process_noise": "diagonal", "measurement_noise": form}
    R = _fit(runs, atoms, free, checked=["measurement_noise"])[0]["measurement_noise"]
    held = {"measurement_noise": R}
    return _fit(_runs(sequences), atoms, asked | held)[0] | held


def _runs(sequences: Array) -> Array:
    n_frames = sequences.shape[1]
    return excerpts(sequences, n_frames // -(-n_frames // _RUN), _TOTAL)


def _fit(
    runs: Array, atoms: Array, asked: dict[str, Any], checked: list[str] | None = None
) -> tuple[dict[str, Any], LinearGaussian]:
    forms = {name: value for name, value in asked.items() if isinstance(value, str)}
    _check_enough(runs, len(atoms), {name: forms[name] for name in checked or forms})
    F, Q, R = asked["transition"], asked["process_noise"], asked["measurement_noise"]
    if isinstance(R, str):
        R = noise_levels.measurement_noise(runs, atoms, None, overlapping=False)
    energy = np.linalg.norm(atoms) ** 2 / len(atoms) or 1.0
    size = noise_levels.level_of(runs) ** 2 * atoms.shape[1] / energy
    # EM raises a variance that starts too low very slowly, so Q starts high, as in the thesis.
    step = max(mean_variance(R) / energy, 0.1 * size / len(atoms))
    F = np.eye(len(atoms)) if F is None or isinstance(F, str) else F
    Q = step if isinstance(Q, str) else Q
    # The prior is broad but proper, since an overcomplete dictionary never fixes every atom.
    start = LinearGaussian(F, atoms.T, Q, R, initial_cov=size)
    noises = {name: form for name, form in forms.items() if name != "transition"}
    model = start.em(runs, _N_ITER, learn=forms, structure=noises, tol=_TOLERANCE).model
    return {name: _compact(getattr(model, name), form) for name, form in forms.items()}, model


def _leaves_signal(walk: LinearGaussian, runs: Array) -> bool:
    """Return whether the innovations along R's strongest direction are far from white."""
    errors = np.nan_to_num(runs[:, 1:] - walk.filter(runs).means[:, :-1] @ walk.observation.T)
    along = errors @ np.linalg.eigh(walk.measurement_noise)[1][:, -1].conj()
    likeness = max(abs(np.vdot(along[:, :-lag], along[:, lag:])) for lag in (1, 2))
    return bool(likeness > (0.2 + 3 / np.sqrt(along.size)) * np.vdot(along, along).real)


def _compact(matrix: Array, form: str) -> ArrayLike:
    if form == "scalar":
        return mean_variance(matrix)
    return matrix.diagonal().real.copy() if form == "diagonal" else matrix.copy()


def _check_enough(runs: Array, n_atoms: int, forms: dict[str, str]) -> None:
    seen: Any = ~np.isnan(runs).all(axis=2)
    n_steps = np.count_nonzero(seen[:, 1:] & seen[:, :-1])
    for name, form in forms.items():
        size = runs.shape[2] if name == "measurement_noise" else n_atoms
        least = 4 * (size if form == "full" else 2)
        if n_steps < least:
            raise ValueError(
                f"Identifying a {form} {name} takes at least {least} pairs of successive frames; "
                f"got {n_steps}. Give more frames, or give {name} a value."
            )
