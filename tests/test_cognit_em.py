"""A cognit whose covariances and transition are identified by EM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    covariance,
    drifting_frames,
    gaussian,
    optimality_error,
    snr,
    unit_atoms,
    with_gaps,
)
from sklearn.base import clone

from apperceive import load
from apperceive.signals import Cognit, Framer
from apperceive.statespace import LinearGaussian


def turning(rng, atoms, n_frames, noise=0.3):
    """Clean and noisy frames of four atoms whose amplitudes rotate, and their transition."""
    field = complex if np.iscomplexobj(atoms) else float
    F, Q = np.zeros((len(atoms),) * 2, field), np.zeros(len(atoms))
    F[:4, :4], Q[:4] = 0.995 * np.linalg.qr(gaussian(rng, (4, 4), field)).Q, 0.01
    drawn = LinearGaussian(F, atoms.T, Q, noise**2, initial_cov=100 * Q).sample(
        n_frames, random_state=rng
    )
    return drawn.states @ atoms, drawn.observations, F


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_full_covariances_are_recovered(rng, field, unit):
    atoms = unit_atoms(rng, 3, 6, field)
    Q, R = 0.3 * covariance(rng, 3, "full", field), 0.1 * covariance(rng, 6, "full", field)
    Y = LinearGaussian(np.eye(3), atoms.T, Q, R).sample(64, 100, random_state=0).observations
    cognit = Cognit(atoms, process_noise="full", measurement_noise="full").fit(unit * Y)
    assert_allclose(cognit.process_noise_ / unit**2, Q, atol=0.04)
    assert_allclose(cognit.measurement_noise_ / unit**2, R, atol=0.02)


def test_a_diagonal_shows_the_noisy_sensor_despite_gaps(rng):
    atoms, R = unit_atoms(rng, 3, 6), np.array([1, 0.01, 0.01, 0.01, 0.01, 0.01])
    Y = LinearGaussian(np.eye(3), atoms.T, 0.01, R).sample(2000, random_state=0).observations
    cognit = Cognit(atoms, attention="none", measurement_noise="diagonal")
    assert_allclose(cognit.fit(with_gaps(rng, Y, 0.05)).measurement_noise_, R, rtol=0.3)
    assert cognit.process_noise_ == np.inf


def test_an_identified_transition_cleans_frames_that_a_random_walk_cannot(rng, field):
    atoms = unit_atoms(rng, 8, 12, field)
    clean, Y, F = turning(rng, atoms, 1000)
    moving = Cognit(atoms, transition="auto", process_noise="diagonal").fit(Y[:640])
    misses = abs(np.linalg.eigvals(moving.transition_)[:, None] - np.linalg.eigvals(F[:4, :4]))
    assert misses.min(axis=0).max() < 0.02
    still = Cognit(atoms).fit(Y[:640])
    ours, plain = (snr(c.transform(Y[640:]) @ atoms, clean[640:]) for c in (moving, still))
    assert ours > plain + 3


@pytest.mark.parametrize("hop", [2, 8])
def test_a_full_measurement_noise_does_not_swallow_a_tone(rng, hop):
    tone, framer = 3 * np.exp(0.3j * np.arange(1600)), Framer(8, hop)
    Y, waves = framer.transform(tone + gaussian(rng, 1600, complex)), np.fft.fft(np.eye(8))
    cognit = Cognit(waves, process_noise="full", measurement_noise="full").fit(Y)
    assert 0.7 < np.linalg.eigvalsh(cognit.measurement_noise_)[-1] < 2  # The tone's would be 72.
    assert snr(cognit.transform(Y) @ waves, framer.transform(tone)) > 11


@pytest.mark.parametrize("n_atoms", [4, 9])
def test_the_identity_transition_is_the_random_walk(rng, field, attention, n_atoms):
    atoms = unit_atoms(rng, n_atoms, 6, field)
    Y = with_gaps(rng, drifting_frames(rng, atoms, 90), 0.01)
    noises = (
        0.01 * covariance(rng, n_atoms, "full", field),
        0.01 * covariance(rng, 6, "full", field),
    )
    cognit = Cognit(atoms, None, attention, 0.2, *noises, feedback_gain=0.1, persistence=0.9)
    moving = clone(cognit).set_params(transition=np.eye(n_atoms))
    assert_allclose(moving.fit_transform(Y), cognit.fit_transform(Y), atol=1e-6)


def test_codes_are_optimal_under_the_filter_with_a_transition(rng, field):
    atoms = unit_atoms(rng, 6, 8, field)
    _, Y, F = turning(rng, atoms, 40)
    Z = Cognit(atoms, None, "filter", 0.3, 0.01, 0.1, transition=F).fit_transform(Y)
    known = LinearGaussian(F, atoms.T, 0.01, 0.1).information_filter(Y)
    pull = 0.1 * (known.vectors - np.einsum("tij,tj->ti", known.matrices, Z))
    assert Z.any()
    assert optimality_error(pull, 0.3, Z) < 1e-6


def test_an_identified_cognit_streams_saves_and_loads(rng, field, tmp_path):
    Y = turning(rng, unit_atoms(rng, 5, 6, field), 300)[1]
    cognit = Cognit(transition="auto", process_noise="full", measurement_noise="full", n_batches=8)
    Z, stream = cognit.fit_transform(Y), cognit.stream()
    assert_allclose(np.vstack([stream.push(Y[:77]), stream.push(Y[77:])]), Z, atol=1e-7)
    cognit.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert loaded.get_params() == cognit.get_params()
    assert_array_equal(loaded.transform(Y), Z)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"measurement_noise": "full"}, "full measurement_noise takes at least 24 pairs"),
        ({"process_noise": "ful"}, "process_noise must be one of 'auto', 'diagonal', 'full'"),
        ({"transition": "full"}, "transition must be one of 'auto'"),
        ({"transition": np.eye(2)}, r"transition must have shape \(3, 3\)"),
        ({"transition": np.eye(6), "dictionary": None}, "needs its dictionary"),
    ],
)
def test_bad_requests_are_refused(rng, settings, message):
    with pytest.raises(ValueError, match=message):
        Cognit(unit_atoms(rng, 3, 6)).set_params(**settings).fit(gaussian(rng, (20, 6)))
