"""EM's maximisation step, for the parameters and the structures that were asked for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from apperceive.statespace.covariance import adjoint, hermitian, standardise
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
    samples = data.samples.reshape(-1, len(R))
    steps, levels = _mean_power(np.diff(samples, axis=0)), _mean_power(samples)
    least = np.where(steps > 0, steps + 1e-16 * levels, levels)
    least = _LEAST_NOISE * np.where(least > 0, least, standardise(R)[1] ** 2)
    least = np.full_like(least, least.min()) if form == "scalar" else least
    # The start must itself be allowed, or the first step could lower the likelihood.
    correlations, units = standardise(R)
    room = np.linalg.eigvalsh(correlations)[0]
    return np.minimum(least, room * units**2) if room > 0 else None


def _mean_power(rows: Array) -> Floats:
    gaps = np.isnan(rows)
    rows = np.where(gaps, 0, rows)
    counts = len(rows) - np.einsum("tm->m", gaps, dtype=np.int64)
    return np.einsum("tm,tm->m", rows, rows.conj()).real / np.maximum(counts, 1)


def _structured(covariance: Array, form: str) -> Array:
    variances = covariance.diagonal().real
    if form == "full":
        return hermitian(covariance)
    return np.diag(variances) if form == "diagonal" else variances.mean() * np.eye(len(variances))


def _raised(covariance: Array, form: str, least: Floats | None) -> Array:
    """Return the likeliest covariance that exceeds `least`, or is at least semi-definite."""
    variances = covariance.diagonal().real
    if form != "full":
        return np.diag(np.maximum(variances, 0 if least is None else least))
    if least is None:
        covariance = covariance * np.outer(variances > 0, variances > 0)
    scaled, units = standardise(covariance if least is None else covariance - np.diag(least))
    if np.linalg.eigvalsh(scaled)[0] >= 0:
        return covariance
    if least is None:
        values, axes = np.linalg.eigh(scaled)
        root = axes * np.sqrt(np.maximum(values, 0)) * (units * (variances > 0))[:, None]
        return hermitian(root @ adjoint(root))
    units = np.sqrt(least)
    values, axes = np.linalg.eigh(covariance / np.outer(units, units))
    root = axes * np.sqrt(np.maximum(1 - values, 0)) * units[:, None]
    return hermitian(covariance + root @ adjoint(root))


def constrain(parameters: Parameters, plan: Plan) -> Parameters:
    """Give the learnt covariances their structure, and keep them from collapsing."""
    changes: dict[str, Any] = {}
    for name, form in plan.structures.items():
        least = plan.least_noise if name == "measurement_noise" else None
        changes[name] = _raised(_structured(getattr(parameters, name), form), form, least)
    return replace(parameters, **changes)


def maximise(parameters: Parameters, moments: Moments, plan: Plan) -> dict[str, Array]:
    """Return the new value of each learnt parameter, before `constrain`."""
    found = _regress(parameters, moments.dynamics, _DYNAMICS, plan)
    found |= _regress(parameters, moments.sensors, _SENSORS, plan)
    starts = moments.first_means
    mean = starts.mean(axis=0) if "initial_mean" in plan.learn else parameters.initial_mean
    scatter = (starts - mean).T @ (starts - mean).conj() / len(starts)
    found |= {"initial_mean": mean, "initial_cov": moments.first_cov + scatter}
    return {name: value for name, value in found.items() if name in plan.learn}


def _regress(
    parameters: Parameters, sums: Regression, names: tuple[str, ...], plan: Plan
) -> dict[str, Array]:
    if sums.count == 0:
        return {}
    on_state, on_inputs, noise = (getattr(parameters, name) for name in names)
    n, change = on_state.shape[1], np.zeros_like(sums.rz)
    free = np.repeat([name in plan.learn for name in names[:2]], [n, on_inputs.shape[1]])
    if free.any():  # Where the regressors do not vary, the matrix stays as it is.
        scaled, units = standardise(sums.zz[np.ix_(free, free)])
        values, axes = np.linalg.eigh(scaled)
        kept = values > 1e-14 * values[-1]
        root = axes[:, kept] / np.sqrt(values[kept]) / units[:, None]
        change[:, free] = sums.rz[:, free] @ root @ adjoint(root)
    noisy = noise.diagonal().real > 0  # An exact equation has no residual, only rounding.
    change *= noisy[:, None]
    misfit = (sums.rr - change @ adjoint(sums.rz)) * np.outer(noisy, noisy)
    found = (on_state + change[:, :n], on_inputs + change[:, n:], misfit / sums.count)
    return dict(zip(names, found, strict=True))
