"""Expectation-maximisation (Amiri, chapter 5 and appendix B).

From a diffuse start, the likelihood is that of the samples after the diffuse phase: the density of
all samples over the density of that phase. So the phase's own gradient is taken off the sums. The
step is then uphill but may be too long, and is halved until the likelihood rises.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from apperceive.statespace._backward import Smoothed
from apperceive.statespace.covariance import clear_root, hermitian, standardise
from apperceive.statespace.expectation import Moments, Regression, Steps, expect, find_steps
from apperceive.statespace.inference import unknown_states
from apperceive.statespace.maximisation import PRIOR, Plan, constrain, maximise
from apperceive.statespace.parameters import Parameters
from apperceive.statespace.recursion import Run, run_filter, run_smoother
from apperceive.statespace.sequences import Sequences
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.progress import stage
from apperceive.support.threads import serial_blas

_N_HALVINGS = 12
_ROUNDING = 1e-11  # of the log-likelihood, for each observed entry


def run_em(
    parameters: Parameters, data: Sequences, plan: Plan, n_iter: int, tol: float
) -> tuple[Parameters, Floats, bool, str]:
    """Return the last model, the likelihoods on the way, whether they converged, and why not."""
    with serial_blas(), stage("Identifying the model", n_iter) as advance:
        parameters, data, run = _begin(parameters, data, plan)
        trace, n_entries = [run.log_likelihood], data.missing.size - np.count_nonzero(data.missing)
        steps, diffuse_steps = find_steps(data), run.diffuse_steps * (data.lengths > 0)
        phase, moments = _diffuse_phase(data, diffuse_steps), expect(parameters, steps, run)
        del run  # Its covariances would stay in memory beside those of each later one.
        for left in reversed(range(n_iter)):
            level, following = -np.inf, None
            for trial in _trials(parameters, moments, phase, plan):
                level, following = _try(trial, steps, diffuse_steps, last=left == 0)
                if level - trace[-1] >= -_ROUNDING * n_entries:
                    break
            if (gain := level - trace[-1]) >= 0:
                parameters, moments = trial, following or moments
                trace.append(level)
            if gain < -max(_ROUNDING, tol) * n_entries:
                reason = (
                    "No further step raises the likelihood within double precision: the model is "
                    "nearly singular. Hold some parameters, or use fewer states."
                )
                return parameters, np.array(trace), False, reason
            if gain <= tol * n_entries:
                return parameters, np.array(trace), True, "The likelihood has stopped rising."
            advance()
    return parameters, np.array(trace), False, f"It ran all {n_iter} iterations; raise n_iter."


def _begin(
    parameters: Parameters, data: Sequences, plan: Plan
) -> tuple[Parameters, Sequences, Run[Smoothed]]:
    p, learns_prior = constrain(parameters, plan), not plan.learn.isdisjoint(PRIOR)
    if data.missing[:, 0].all(axis=1).any() or data.missing[:, -1].all(axis=1).any():
        stays_flat = p.diffuse.all() and not learns_prior and np.linalg.slogdet(p.transition).sign
        data = _trimmed(data, start_too=bool(stays_flat))
    run = run_smoother(p, data)
    if not p.diffuse.any():
        return p, data, run
    if not learns_prior:
        data = replace(data, lengths=data.lengths * (data.lengths > run.diffuse_steps))
        if not data.lengths.any():
            raise ValueError(
                "Y ends within the diffuse phase, so it has no likelihood to raise. Give the model "
                "an initial_cov, or use more samples."
            )
    flags = run.tables.flags[run.index[data.lengths > 0, 0], 0].any(axis=0)
    if flags.any():
        states = np.flatnonzero(unknown_states(flags, len(p.transition), data.is_complex))
        raise ValueError(
            f"From a diffuse start, Y never fixes the state(s) {states.tolist()}, so EM has no "
            "expectation for them. Give the model an initial_cov."
        )
    if learns_prior:
        prior = maximise(p, expect(p, find_steps(data), run), replace(plan, learn=frozenset(PRIOR)))
        del run
        p = constrain(p, plan, diffuse=np.zeros_like(p.diffuse), **prior)
        run = run_smoother(p, data)
    return p, data, run


def _trimmed(data: Sequences, *, start_too: bool) -> Sequences:
    """Drop the empty steps at the end, and with `start_too` at the start: they say nothing."""
    seen: Any = np.einsum("stm->st", ~data.missing)  # `any`, but quick on a short axis
    n_steps = seen.shape[1]
    starts = seen.argmax(axis=1) * start_too
    lengths = (n_steps - seen[:, ::-1].argmax(axis=1) - starts) * seen.any(axis=1)
    if not starts.any():
        return replace(data, lengths=lengths)
    steps = np.arange(len(seen))[:, None], (starts[:, None] + np.arange(n_steps)) % n_steps
    return Sequences(data.samples[steps], data.controls[steps], lengths)


def _diffuse_phase(data: Sequences, diffuse_steps: Indices) -> Steps | None:
    lengths = np.minimum(diffuse_steps, data.lengths)
    if not lengths.any():
        return None
    head = np.s_[:, : lengths.max()]
    return find_steps(Sequences(data.samples[head], data.controls[head], lengths))


def _trials(
    p: Parameters, moments: Moments, phase: Steps | None, plan: Plan
) -> Iterator[Parameters]:
    """Yield the next model; from a diffuse start, then ever shorter steps towards it."""
    found = maximise(p, _without(moments, p, phase) if phase else moments, plan)
    if not np.isfinite(np.concatenate([[], *found.values()], axis=None)).all():
        return
    if not phase:
        yield constrain(p, plan, **found)
        return
    for share in 0.5 ** np.arange(_N_HALVINGS):
        step = {name: share * found[name] + (1 - share) * getattr(p, name) for name in found}
        if not any(_overshoots(step[name]) for name in plan.structures.keys() & step):
            yield constrain(p, plan, **step)


def _overshoots(covariance: Array) -> bool:
    """Return whether it is indefinite. A variance that was cut to zero could never come back."""
    if clear_root(covariance) is not None:
        return False
    return bool(np.linalg.eigvalsh(standardise(hermitian(covariance))[0])[0] < -1e-6)


def _without(moments: Moments, p: Parameters, phase: Steps) -> Moments:
    def less(whole: Regression, part: Regression, noise: Array) -> Regression:
        return replace(whole, rz=whole.rz - part.rz, rr=whole.rr - part.rr + part.count * noise)

    part = expect(p, phase, run_smoother(p, phase.data))
    return replace(
        moments,
        dynamics=less(moments.dynamics, part.dynamics, p.process_noise),
        sensors=less(moments.sensors, part.sensors, p.measurement_noise),
    )


def _try(
    trial: Parameters, steps: Steps, diffuse_steps: Indices, *, last: bool
) -> tuple[float, Moments | None]:
    """Return the trial's log-likelihood and, unless it is the `last`, the next iteration's sums.

    The first is minus infinity if the trial fails, or if its likelihood is of other samples.
    """
    try:
        run: Run[Any] = (
            run_filter(trial, steps.data, n_kept=0) if last else run_smoother(trial, steps.data)
        )
        if run.diffuse_steps.tolist() == diffuse_steps.tolist():
            return run.log_likelihood, None if last else expect(trial, steps, run)
    except ValueError:
        pass
    return -np.inf, None
