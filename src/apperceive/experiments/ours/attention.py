"""Adaptive attention, on the simulation of Amiri's section 4.4.1."""

import numpy as np

from apperceive.experiments import gabor
from apperceive.experiments.amiri.simulation import DATA, METHODS, encode
from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Curves, along
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.signals import Cognit
from apperceive.support.checks import Array

_ALPHAS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
_SWITCH_RATES = {"Steady atoms": 0.0, "Atoms replaced with chance 0.02 a frame": 0.02}
_RUNS_A_TASK, _SETTLED = 20, slice(20, None)


def code_errors(switch_rate: float, rng: np.random.Generator) -> Array:
    """Return squared errors, (runs, methods, frames): two sweeps of alpha, defaults, the oracle."""
    errors = []
    for _ in range(_RUNS_A_TASK):
        atoms = gabor.thinned_dictionary(rng)
        run = gabor.simulate(atoms, switch_rate=switch_rate, random_state=rng)
        frames, truth = run.frames[0], run.codes[0]
        codes = [encode(frames, atoms, kind, alpha) for kind in METHODS for alpha in _ALPHAS]
        codes.append(Cognit(atoms, n_jobs=1).fit_transform(frames))
        codes.append(gabor.told_the_support(frames, atoms, truth[0] != 0))
        errors.append(((codes - truth) ** 2).sum(axis=2))
    return np.array(errors)


@experiment("ours", "attention", "Adaptive attention")
def adaptive_attention(setup: Setup) -> Steps[Outcome]:
    """Compare the default cognit with the thesis's methods, each at its best price."""
    n_tasks = setup.size(60, 1000) // _RUNS_A_TASK
    results = yield [
        setup.task(f"{name} {k}", code_errors, switch_rate=rate)
        for name, rate in _SWITCH_RATES.items()
        for k in range(n_tasks)
    ]
    panels, settled = {}, []
    for (title, rate), errors in zip(
        _SWITCH_RATES.items(), np.split(np.concatenate(results), 2), strict=True
    ):
        *swept, adaptive, oracle = errors.swapaxes(0, 1)
        plain, thesis = (
            min(sweep, key=lambda each: each[:, _SETTLED].mean())
            for sweep in (swept[: len(_ALPHAS)], swept[len(_ALPHAS) :])
        )
        curves = {"Sparse coding": plain, "The thesis's cognit": thesis, "Adaptive": adaptive}
        curves |= {} if rate else {"Told the support": oracle}
        panels[title] = {name: along(each) for name, each in curves.items()}
        settled.append([each[:, _SETTLED].mean(axis=1) for each in (adaptive, thesis, oracle)])
    (adaptive, thesis, oracle), (switching, rival, _) = settled
    claims = [
        Claim(
            statement, f"Ratio of a run's code errors: {measure}", Estimate.mean(ratio), high=bound
        )
        for statement, measure, ratio, bound in (
            ("It halves the thesis's error", "adaptive over the thesis's", adaptive / thesis, 0.5),
            ("It nears a filter told the support", "adaptive over that", adaptive / oracle, 1.5),
            (
                "It still leads when atoms switch",
                "adaptive over the thesis's",
                switching / rival,
                1,
            ),
        )
    ]
    method = (
        f"{n_tasks * _RUNS_A_TASK} runs of each kind, scored on frames 21 to 50. The default "
        "cognit also lowers the price of atoms that it used lately, and is told only the atoms. "
        "Its rivals know the noise too, and get the best of six prices."
    )
    caption = "The distance from the true code as frames arrive; lower is better."
    x = np.arange(1, 51)
    chart = Curves("Error of the code", caption, "Frame", x, "Squared error", panels)
    return Outcome(method, DATA, claims, [chart])
