"""Accuracy on the simulations of Amiri's section 4.4, with a new dictionary in each run."""

import numpy as np

from apperceive.experiments.gabor import (
    MEASUREMENT_NOISE,
    PROCESS_NOISE,
    gabor_dictionary,
    simulate,
    thinned_dictionary,
    told_the_support,
)
from apperceive.signals import Cognit
from apperceive.sparse import conformity, learn_dictionary, mutual_coherence
from benchmarks.measure import row, table

FIRST_SEED = 10_000  # The constants of the library were chosen on seeds below 1,000.
ALPHAS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
TRUE_NOISE = {"process_noise": PROCESS_NOISE, "measurement_noise": MEASUREMENT_NOISE}


def interval(values, digits=2):
    error = 1.96 * np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def code_errors(make_dictionary, switch_rate, n_runs):
    """Return each method's squared code error over frames 21 to 50, at its best alpha."""
    errors = []
    for seed in range(FIRST_SEED, FIRST_SEED + n_runs):
        D = make_dictionary(random_state=seed)
        run = simulate(D, switch_rate=switch_rate, random_state=seed + n_runs)
        Y, Z = run.frames[0], run.codes[0]
        methods = [
            {"attention": "none"},
            {"attention": "filter", **TRUE_NOISE},
            {"attention": "filter"},
        ]
        codes = [Cognit(D, alpha=a, **m).fit_transform(Y) for m in methods for a in ALPHAS]
        codes += [Cognit(D).fit_transform(Y), told_the_support(Y, D, Z[0] != 0)]
        errors.append([((code - Z)[20:] ** 2).sum(axis=1).mean() for code in codes])
    *swept, adaptive, oracle = np.transpose(errors)
    best = [min(sweep, key=np.mean) for sweep in np.reshape(swept, (3, len(ALPHAS), -1))]
    methods = [*best, adaptive] if switch_rate else [*best, adaptive, oracle]
    cells = [f"{interval(values, 3)} ({np.median(values):.2f})" for values in methods]
    return cells + [""] * bool(switch_rate)


def main():
    methods = '"none"', '"filter", true Q and R', '"filter", fitted', "Defaults", "Told the support"
    table("Code error (section 4.4.1): mean (median)", "Coherence", "Switch rate", *methods)
    for make, switch_rate, n_runs in [
        (thinned_dictionary, 0, 200),
        (gabor_dictionary, 0, 400),
        (gabor_dictionary, 0.02, 100),
        (gabor_dictionary, 0.1, 100),
    ]:
        coherence = np.mean([mutual_coherence(make(random_state=seed)) for seed in range(50)])
        row(f"{coherence:.2f}", switch_rate, *code_errors(make, switch_rate, n_runs))

    found = {}
    for seed in range(FIRST_SEED, FIRST_SEED + 20):
        D = gabor_dictionary(random_state=seed)
        Y = simulate(D, 1000, 20, random_state=seed + 20).frames
        X = Y.reshape(-1, Y.shape[2])
        learnt = {
            f'`Cognit`, "{attention}"': Cognit(n_atoms=50, attention=attention).fit(Y).dictionary_
            for attention in ("adaptive", "filter", "none")
        }
        learnt["`learn_dictionary`"] = learn_dictionary(X, 50)
        learnt["The gradient rule, 1,500 batches"] = learn_dictionary(
            X, 50, rule="gradient", n_batches=1500
        )
        for name, atoms in learnt.items():
            found.setdefault(name, []).append(conformity(atoms, D))
        found.setdefault("(mutual coherence)", []).append(mutual_coherence(D))
    table("Conformity (section 4.4.2)", "Learner", "Mean", "Median", "Lowest")
    for name, values in found.items():
        row(name, interval(values, 4), f"{np.median(values):.4f}", f"{min(values):.4f}")
