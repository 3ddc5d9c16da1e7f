"""Expectation-maximisation (Amiri, chapter 5 and appendix B).

From a diffuse start, the likelihood is that of the samples after the diffuse phase: the density of
all samples over the density of that phase. So the phase's own gradient is taken off the sums. The
step is then uphill but may be too long, and is halved until the likelihood rises.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from apperceive.statespace.covariance import hermitian, standardise
from apperceive.statespace.expectation import Moments, Regression, expect
from apperceive.statespace.inference import unknown_states
from apperceive.statespace.maximisation import PRIOR, Plan, constrain, maximise
from apperceive.statespace.parameters import Parameters
from apperceive.statespace.recursion import Run, run_filter, run_smoother
from apperceive.statespace.sequences import Sequences
from apperceive.support.checks import Array, Floats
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
        trace, n_entries = [run.log_likelihoods.sum()], np.count_nonzero(~data.missing)
        for left in reversed(range(n_iter)):
            gain = -np.inf
            for trial in _trials(parameters, data, run, plan):
                found = _try(trial, data, run, last=left == 0)
                gain = found.log_likelihoods.sum() - trace[-1] if found else -np.inf
                if gain >= -_ROUNDING * n_entries:
                    break
            if gain >= 0 and found:
                parameters, run = trial, found
                trace.append(run.log_likelihoods.sum())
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
) -> tuple[Parameters, Sequences, Run]:
    p, learns_prior = constrain(parameters, plan), not plan.learn.isdisjoint(PRIOR)
    invertible = np.linalg.slogdet(p.transition).sign != 0
    if data.missing.any():
        data = _trimmed(data, start_too=bool(p.diffuse.all() and invertible and not learns_prior))
    run = run_smoother(p, data)
    if p.diffuse.any() and not learns_prior:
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
    if p.diffuse.any() and learns_prior:
        prior = maximise(p, expect(p, data, run), replace(plan, learn=frozenset(PRIOR)))
        p = constrain(replace(p, diffuse=np.zeros_like(p.diffuse), **prior), plan)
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


def _trials(p: Parameters, data: Sequences, run: Run, plan: Plan) -> Iterator[Parameters]:
    """Yield the next model; from a diffuse start, then ever shorter steps towards it."""
    moments = expect(p, data, run)
    phase = replace(data, lengths=np.minimum(run.diffuse_steps, data.lengths))
    if phase.lengths.any():
        moments = _without(moments, p, phase)
    found = maximise(p, moments, plan)
    if not all(np.isfinite(value).all() for value in found.values()):
        return
    if not phase.lengths.any():
        yield constrain(replace(p, **found), plan)
        return
    for share in 0.5 ** np.arange(_N_HALVINGS):
        step = {name: share * found[name] + (1 - share) * getattr(p, name) for name in found}
        if not any(_overshoots(step[name]) for name in plan.structures.keys() & step):
            yield constrain(replace(p, **step), plan)


def _overshoots(covariance: Array) -> bool:
    """Return whether it is indefinite. A variance that was cut to zero could never come back."""
    return bool(np.linalg.eigvalsh(standardise(hermitian(covariance))[0])[0] < -1e-6)


def _without(moments: Moments, p: Parameters, phase: Sequences) -> Moments:
    def less(whole: Regression, part: Regression, noise: Array) -> Regression:
        return replace(whole, rz=whole.rz - part.rz, rr=whole.rr - part.rr + part.count * noise)

    head = np.s_[:, : phase.lengths.max()]
    phase = Sequences(phase.samples[head], phase.controls[head], phase.lengths)
    part = expect(p, phase, run_smoother(p, phase))
    return replace(
        moments,
        dynamics=less(moments.dynamics, part.dynamics, p.process_noise),
        sensors=less(moments.sensors, part.sensors, p.measurement_noise),
    )


def _try(trial: Parameters, data: Sequences, before: Run, *, last: bool) -> Run | None:
    """Return the trial's run, unless it fails or its likelihood is of other samples."""
    try:
        run = run_filter(trial, data) if last else run_smoother(trial, data)
    except ValueError:
        return None
    return (
        run
        if np.array_equal(run.diffuse_steps, before.diffuse_steps * (data.lengths > 0))
        else None
    )
