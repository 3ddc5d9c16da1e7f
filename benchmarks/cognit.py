"""The cognit's time a frame, against the thesis's algorithm as written, and against real time."""

from functools import partial

import numpy as np
import spams

from apperceive.experiments.gabor import (
    MEASUREMENT_NOISE,
    PROCESS_NOISE,
    gabor_dictionary,
    simulate,
)
from apperceive.signals import Cognit, Framer
from apperceive.sparse import learn_dictionary
from benchmarks import inputs
from benchmarks.measure import duration, race, row, table


def literal_cognit(Y, D, alpha):
    """Algorithm 3 in NumPy, with SPAMS's lasso in Gram form on each posterior."""
    identity, seen = np.eye(len(D)), D @ D.T / MEASUREMENT_NOISE
    J, psi, codes = 0 * identity, np.zeros(len(D)), []
    # In Gram form SPAMS reads only a signal's length and energy, and stops if that runs out.
    ample = np.full((D.shape[1], 1), 1e3)
    for y in Y:
        A = identity - J @ np.linalg.inv(J + identity / PROCESS_NOISE)
        J, psi = A @ J + seen, A @ psi + D @ y / MEASUREMENT_NOISE
        problem = {
            "Q": np.asfortranarray(J),
            "q": psi[:, None],
            "lambda1": alpha / MEASUREMENT_NOISE,
        }
        codes.append(spams.lasso(ample, numThreads=1, **problem))
    return codes


def against_the_thesis(n_atoms, length):
    D = gabor_dictionary(n_atoms, length)
    Y = simulate(D, 100, 100, random_state=1).frames.reshape(-1, length)
    noise = {"process_noise": PROCESS_NOISE, "measurement_noise": MEASUREMENT_NOISE, "n_jobs": 1}
    thesis = Cognit(D, attention="filter", alpha=0.4, **noise).fit(Y)
    adaptive = Cognit(D, **noise).fit(Y)
    literal = np.hstack([code.toarray() for code in literal_cognit(Y[:50], D, 0.4)]).T
    np.testing.assert_allclose(thesis.transform(Y[:50]), literal, atol=1e-5)

    times = race(
        partial(literal_cognit, Y[:1000], D, 0.4),
        partial(thesis.transform, Y),
        partial(adaptive.transform, Y),
    ) / [1000, len(Y), len(Y)]
    ours = (f"{duration(own)}, {times[0] / own:.0f}x" for own in times[1:])
    gappy = np.where(np.random.default_rng(0).random((1000, length)) < 0.01, np.nan, Y[:1000])
    (with_gaps,) = race(partial(adaptive.transform, gappy), repeats=2) / len(gappy)
    row(f"{n_atoms} × {length}", duration(times[0]), *ours, duration(with_gaps))


def streams():
    """Yield a name, a dictionary, and 14 streams of 2,000 frames."""
    rng, D = np.random.default_rng(0), inputs.complex_gabor()
    codes = np.zeros((14, 2000, len(D)), complex)
    for stream in codes:
        steps = 0.05 * inputs.normal(rng, (2000, 5), True)
        start = 3 * inputs.normal(rng, 5, True)
        stream[:, rng.choice(len(D), 5, replace=False)] = start + steps.cumsum(axis=0)
    yield (
        "Five drifting Gabor atoms",
        D,
        codes @ D + 0.3 * inputs.normal(rng, (14, 2000, 128), True),
    )
    if inputs.DATA:
        raw = inputs.ipix("f30_hh_bin07")
        for name, x in [
            ("IPIX at 0 dB", inputs.add_noise(raw, 0, 1)[0]),
            ("IPIX as recorded", raw),
        ]:
            D = learn_dictionary(Framer(128, 4).transform(x[: len(x) // 2]), 100)
            yield name, D, Framer(128, 1).transform(x[-14 * 2127 :].reshape(14, -1).T)


def main():
    methods = "NumPy and SPAMS", '"filter"', '"adaptive"', '"adaptive", 1% missing'
    table("Cognit, a frame", "Atoms × length", *methods)
    for size in [(50, 128), (24, 64), (150, 256)]:
        against_the_thesis(*size)

    table("14 complex streams", "Frames", "alpha", "Atoms in a code", "Multiple of real time")
    for name, D, Y in streams():
        for alpha in ("auto", "activity"):
            cognit = Cognit(D, alpha=alpha, n_jobs=2).fit(Y)
            n_active = np.count_nonzero(cognit.transform(Y[:, :200]), axis=2).mean()
            (seconds,) = race(partial(cognit.transform, Y), repeats=2)
            row(name, f'"{alpha}"', f"{n_active:.0f}", f"{Y.shape[1] / 1000 / seconds:.2f}")
