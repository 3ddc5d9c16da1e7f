"""The simulations of Amiri's sections 4.4.1 and 4.4.2."""

import numpy as np
import pytest
from oracles import literal_filter, snr
from scipy.optimize import minimize_scalar

from apperceive.experiments.gabor import (
    MEASUREMENT_NOISE,
    PROCESS_NOISE,
    gabor_dictionary,
    simulate,
)
from apperceive.signals import Cognit
from apperceive.sparse import conformity

SETTLED = slice(20, 50)


def code_error(codes, truth):
    return np.sum((codes - truth.codes)[:, SETTLED] ** 2, axis=2).mean()


def best_filter_error(atoms, truth):
    def error(log_alpha):
        cognit = Cognit(atoms, None, "filter", np.exp(log_alpha), PROCESS_NOISE, MEASUREMENT_NOISE)
        return code_error(cognit.fit_transform(truth.frames), truth)

    best = minimize_scalar(error, bounds=(-2, 1), options={"xatol": 0.05})
    assert -1.9 < best.x < 0.9, "The best alpha must lie inside the range."
    return best.fun


def told_the_support(atoms, truth):
    codes = np.zeros_like(truth.codes)
    for frames, true_codes, estimates in zip(truth.frames, truth.codes, codes, strict=True):
        support = true_codes[0] != 0
        span = np.linalg.qr(atoms[support].T).Q  # The rest of a frame is noise alone.
        steps = literal_filter(
            frames @ span, atoms[support] @ span, PROCESS_NOISE, MEASUREMENT_NOISE
        )
        estimates[:, support] = [np.linalg.solve(J, psi) for J, psi in steps]
    return codes


def test_the_simulation_has_the_noise_of_the_thesis():
    atoms = gabor_dictionary()
    truth = simulate(atoms, 100)
    steps = np.diff(truth.codes, axis=1)
    assert set(np.count_nonzero(truth.codes, axis=2).ravel()) == {3, 4, 5}
    assert steps[steps != 0].var() == pytest.approx(0.05, rel=0.05)
    assert snr(truth.frames, truth.codes @ atoms) == pytest.approx(6, abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_default_attention_nears_a_filter_told_the_support_and_halves_the_thesis_error(seed):
    atoms = gabor_dictionary(random_state=seed)
    truth = simulate(atoms, 150, random_state=seed + 10)
    error = code_error(Cognit(atoms).fit_transform(truth.frames), truth)
    assert error <= 1.5 * code_error(told_the_support(atoms, truth), truth)
    assert error <= 0.5 * best_filter_error(atoms, truth)


@pytest.mark.parametrize("switch_rate", [0.01, 0.05, 0.3])
def test_default_attention_is_no_worse_than_the_filter_when_atoms_switch(switch_rate):
    atoms = gabor_dictionary()
    truth = simulate(atoms, 80, switch_rate=switch_rate, random_state=1)
    error = code_error(Cognit(atoms).fit_transform(truth.frames), truth)
    assert error <= best_filter_error(atoms, truth)


def test_a_learnt_dictionary_conforms_to_the_one_behind_the_frames():
    atoms = gabor_dictionary()
    frames = simulate(atoms, 2000, n_frames=20, random_state=10).frames
    assert conformity(Cognit(n_atoms=50).fit(frames).dictionary_, atoms) >= 0.995
