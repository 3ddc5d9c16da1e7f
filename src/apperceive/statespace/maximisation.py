"""EM's maximisation step, for the parameters and the structures that were asked for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from apperceive.statespace.covariance import (
    adjoint,
    clear_root,
    hermitian,
    inverse_root,
    square_root,
    standardise,
)
from apperceive.statespace.expectation import Moments, Regression
from apperceive.statespace.parameters import Parameters
from apperceive.statespace.sequences import Sequences
from apperceive.support.checks import Array, Floats, check_choice

STRUCTURES = ("scalar", "diagonal", "full")
PRIOR = ("initial_mean", "initial_cov")

_DYNAMICS = ("transition", "control", "process_noise")
_SENSORS = ("observation", "feedthrough", "measurement_noise")
_COVARIANCES = ("process_noise", "measurement_noise", "initial_cov")

# A constant or repeated sensor would drive R to zero and the likelihood to infinity. So R is held
# above this share of each sensor's mean squared step.
_LEAST_NOISE = 1e-10


@dataclass(frozen=True, eq=False)
class Plan:
    """What EM may change."""

    learn: frozenset[str]
    structures: dict[str, str]  # of the covariances that are learnt
    least_noise: Floats | None  # (n_sensors,): R must exceed this diagonal


def make_plan(
    parameters: Parameters,
    data: Sequences,
    learn: str | Collection[str] | None,
    structure: str | Mapping[str, str],
) -> Plan:
    """Check a user's wishes."""
    names, p = (*_DYNAMICS, *_SENSORS, *PRIOR), parameters
    if data.missing.all():
        raise ValueError("Y holds no data: every entry is missing (NaN).")
    if learn is None:
        held = {name for name in ("control", "feedthrough") if not getattr(p, name).any()}
        learn = set(names) - held - set(PRIOR if p.diffuse.any() else ())
    chosen = [learn] if isinstance(learn, str) or not isinstance(learn, Collection) else learn
    learnt = frozenset(check_choice(name, "Each name in learn", names) for name in chosen)
    for name in learnt & {"control", "feedthrough"}:
        if not p.control.size:
            raise ValueError(f"To learn {name}, give the model one to start from; zeros will do.")
    forms = structure if isinstance(structure, Mapping) else dict.fromkeys(_COVARIANCES, structure)
    for name, form in forms.items():
        check_choice(name, "Each key of structure", _COVARIANCES)
        check_choice(form, "structure", STRUCTURES)
    structures = {name: forms.get(name, "full") for name in _COVARIANCES if name in learnt}
    of_R = structures.get("measurement_noise")
    return Plan(learnt, structures, _least_noise(p, data, of_R) if of_R else None)


def _least_noise(p: Parameters, data: Sequences, form: str) -> Floats | None:
    R = _structured(p.measurement_noise, form)
    correlations, units = standardise(R)
    samples = data.samples.reshape(-1, len(R))
    steps, levels = _mean_power(samples[1:] - samples[:-1]), _mean_power(samples)
    least = np.where(steps > 0, steps + 1e-16 * levels, levels)
    least = _LEAST_NOISE * np.where(least > 0, least, units**2)
    least = np.full_like(least, least.min()) if form == "scalar" else least
    # The start must itself be allowed, or the first step could lower the likelihood.
    room = np.linalg.eigvalsh(correlations)[0]
    return np.minimum(least, room * units**2) if room > 0 else None


def _mean_power(rows: Array) -> Floats:
    gaps, counts = np.isnan(rows), len(rows)
    if gaps.any():
        rows, counts = np.where(gaps, 0, rows), counts - np.einsum("tm->m", gaps, dtype=np.int64)
    return np.einsum("tm,tm->m", rows, rows.conj()).real / np.maximum(counts, 1)


def _structured(covariance: Array, form: str) -> Array:
    if form == "full":
        return hermitian(covariance)
    variances = covariance.diagonal().real
    return np.diag(variances) if form == "diagonal" else variances.mean() * np.eye(len(variances))


def _raised(covariance: Array, form: str, least: Floats | None) -> Array:
    """Return the likeliest covariance that exceeds `least`, or is at least semi-definite."""
    variances = covariance.diagonal().real
    if form != "full":
        return np.diag(np.maximum(variances, 0 if least is None else least))
    excess = covariance if least is None else covariance - np.diag(least)
    if clear_root(excess) is not None:
        return covariance
    if least is None:
        root = square_root(covariance * np.outer(variances > 0, variances > 0))
        return hermitian(adjoint(root) @ root)
    if np.linalg.eigvalsh(standardise(excess)[0])[0] >= 0:
        return covariance
    units = np.sqrt(least)
    values, axes = np.linalg.eigh(covariance / np.outer(units, units))
    root = axes * np.sqrt(np.maximum(1 - values, 0)) * units[:, None]
    return hermitian(covariance + root @ adjoint(root))


def constrain(parameters: Parameters, plan: Plan, **changes: Array) -> Parameters:
    """Make `changes`, give the learnt covariances their structure, and keep them from collapse."""
    values = {name: getattr(parameters, name) for name in Parameters.__match_args__} | changes
    for name, form in plan.structures.items():
        least = plan.least_noise if name == "measurement_noise" else None
        values[name] = _raised(_structured(values[name], form), form, least)
    return Parameters(**values)


def maximise(parameters: Parameters, moments: Moments, plan: Plan) -> dict[str, Array]:
    """Return the new value of each learnt parameter, before `constrain`."""
    found = _regress(parameters, moments.dynamics, _DYNAMICS, plan)
    found |= _regress(parameters, moments.sensors, _SENSORS, plan)
    starts, mean = moments.first_means, parameters.initial_mean
    if "initial_mean" in plan.learn:
        mean = found["initial_mean"] = starts.sum(axis=0) / len(starts)
    if "initial_cov" in plan.learn:
        scatter = starts - mean
        found["initial_cov"] = (moments.first_covs + scatter.T @ scatter.conj()) / len(starts)
    return {name: value for name, value in found.items() if name in plan.learn}


def _regress(
    parameters: Parameters, sums: Regression, names: tuple[str, ...], plan: Plan
) -> dict[str, Array]:
    if sums.count == 0:
        return {}
    on_state, on_inputs, noise = (getattr(parameters, name) for name in names)
    n, change = on_state.shape[1], np.zeros(sums.rz.shape, sums.rz.dtype)
    free = slice(0 if names[0] in plan.learn else n, None if names[1] in plan.learn else n)
    if (zz := sums.zz[free, free]).size:
        root = _pseudo_inverse_root(zz)
        change[:, free] = sums.rz[:, free] @ root @ adjoint(root)
    misfit = sums.rr - change @ adjoint(sums.rz)
    if np.count_nonzero(noise.diagonal()) < len(noise):
        exact = noise.diagonal() == 0  # Such an equation has no residual, only rounding.
        change[exact] = misfit[exact] = misfit[:, exact] = 0
    found = (on_state + change[:, :n], on_inputs + change[:, n:], misfit / sums.count)
    return dict(zip(names, found, strict=True))


def _pseudo_inverse_root(zz: Array) -> Array:
    """Leave out the directions in which the regressors do not vary: there the matrix is held."""
    if (root := inverse_root(zz)) is not None:
        return root
    scaled, units = standardise(zz)
    values, axes = np.linalg.eigh(scaled)
    kept = values > 1e-14 * values[-1]
    return axes[:, kept] / np.sqrt(values[kept]) / units[:, None]
