"""What a cognit's codes are, and how it sets itself up from the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    as_matrix,
    assert_optimal,
    covariance,
    drifting_frames,
    fista,
    gaussian,
    literal_filter,
    optimality_error,
    snr,
    sparse_rows,
    unit_atoms,
    with_gaps,
)
from scipy.optimize import brentq

from apperceive.signals import Cognit
from apperceive.sparse import sparse_encode

FORMS = ["scalar", "diagonal", "full"]


@pytest.fixture
def problem(rng, field):
    atoms = unit_atoms(rng, 10, 16, field)
    return drifting_frames(rng, atoms, 120), atoms


@pytest.mark.parametrize("gaps", ["no gaps", "partial", "whole"])
@pytest.mark.parametrize("n_atoms", [5, 14])
@pytest.mark.parametrize("measurement", FORMS)
@pytest.mark.parametrize("process", FORMS)
def test_filter_codes_are_optimal_for_the_literal_filter(
    rng, field, process, measurement, n_atoms, gaps
):
    atoms = unit_atoms(rng, n_atoms, 8, field)
    Q = 0.05 * covariance(rng, n_atoms, process, field)
    R = 0.1 * covariance(rng, 8, measurement, field)
    Y = drifting_frames(rng, atoms, 30, noise=0.3)
    if gaps == "partial":
        Y[:12] = with_gaps(rng, Y[:12], 0.3)
    if gaps != "no gaps":
        Y[[0, 7, 8, 29]] = np.nan
    codes = Cognit(atoms, None, "filter", 0.2, Q, R).fit_transform(Y)
    variance = as_matrix(R, 8).diagonal().real.mean()
    for z, (J, psi) in zip(codes, literal_filter(Y, atoms, Q, R), strict=True):
        assert optimality_error(variance * (psi - z @ J), 0.2, z) < 1e-9


def test_filter_codes_are_those_of_the_literal_filter_and_fista(problem):
    Y, atoms = problem[0][:12], problem[1]
    expected = [fista(J, psi, 0.2 / 0.1, 400) for J, psi in literal_filter(Y, atoms, 0.05, 0.1)]
    codes = Cognit(atoms, None, "filter", 0.2, 0.05, 0.1).fit_transform(Y)
    assert_allclose(codes, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("complex_part", ["frames", "atoms", "process", "measurement"])
def test_one_complex_part_makes_the_whole_filter_complex(rng, complex_part):
    def field(part):
        return complex if part == complex_part else float

    Y, atoms = gaussian(rng, (20, 6), field("frames")), unit_atoms(rng, 8, 6, field("atoms"))
    Q = covariance(rng, 8, "full", field("process"))
    R = covariance(rng, 6, "full", field("measurement"))
    codes = Cognit(atoms, None, "filter", 0.2, Q, R).fit(Y.real).transform(Y)
    for z, (J, psi) in zip(codes, literal_filter(Y, atoms, Q, R), strict=True):
        assert optimality_error(R.trace().real / 6 * (psi - z @ J), 0.2, z) < 1e-9


def test_without_process_noise_the_filter_codes_the_running_mean(problem):
    Y, atoms = problem
    counts = np.arange(1, len(Y) + 1)[:, None]
    codes = Cognit(atoms, None, "filter", 0.2, 0.0).fit_transform(Y)
    assert_optimal(Y.cumsum(axis=0) / counts, atoms, 0.2 / counts, codes)


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    "options", [{"attention": "none"}, {"attention": "filter", "process_noise": np.inf}]
)
def test_without_the_filter_codes_are_those_of_sparse_encode(rng, field, options, gaps):
    atoms = gaussian(rng, (20, 12), field)
    Y = with_gaps(rng, sparse_rows(rng, atoms, 300), gaps)
    codes = Cognit(atoms, alpha=0.3, **options).fit_transform(Y)
    assert_allclose(codes, sparse_encode(Y, atoms, 0.3), atol=1e-9)


def test_adaptive_attention_without_gain_or_filter_is_sparse_encode(problem):
    Y, atoms = problem
    codes = Cognit(atoms, alpha=0.2, process_noise=np.inf, feedback_gain=0).fit_transform(Y)
    assert_allclose(codes, sparse_encode(Y, atoms, 0.2), atol=1e-9)


@pytest.mark.parametrize("overlap", [0, 1e-7])
def test_atoms_that_are_nearly_orthogonal_are_not_taken_to_be_so(rng, field, overlap):
    atoms = np.linalg.qr(gaussian(rng, (12, 12), field)).Q * rng.uniform(0.1, 10, (12, 1))
    atoms[5] += overlap * atoms[2]
    Y = gaussian(rng, (40, 12), field)
    assert_optimal(Y, atoms, 0.1, Cognit(atoms, attention="none", alpha=0.1).fit_transform(Y))


def test_sequences_are_coded_independently_and_causally(problem, attention):
    Y, atoms = problem[0].reshape(3, 40, -1), problem[1]
    cognit = Cognit(atoms, attention=attention).fit(Y)
    for frames, codes in zip(Y, cognit.transform(Y), strict=True):
        assert_allclose(cognit.transform(frames[:25]), codes[:25], atol=1e-9)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_noise_levels_of_a_random_walk_are_recovered(rng, field, gaps):
    atoms = unit_atoms(rng, 6, 24, field)
    Y = drifting_frames(rng, atoms, 1500, n_active=6, step=0.2, noise=0.3)
    cognit = Cognit(atoms, attention="filter", alpha=0.1).fit(with_gaps(rng, Y, gaps))
    assert cognit.measurement_noise_ == pytest.approx(0.09, rel=0.1)
    assert cognit.process_noise_ == pytest.approx(0.04, rel=0.2)


@pytest.mark.parametrize("attention", ["filter", "adaptive"])
def test_two_missing_frames_barely_move_the_process_noise(problem, attention):
    Y, atoms = problem
    expected = Cognit(atoms, attention=attention).fit(Y).process_noise_
    Y[[30, 90]] = np.nan
    found = Cognit(atoms, attention=attention).fit(Y).process_noise_
    assert found == pytest.approx(expected, rel=0.5)


def test_silent_frames_do_not_lower_the_noise_of_the_others(problem):
    Y, atoms = problem
    cognit = Cognit(atoms).fit(np.pad(Y, [(0, len(Y)), (0, 0)]))
    assert cognit.measurement_noise_ == pytest.approx(0.01, rel=0.25)


def test_codes_that_jump_are_not_taken_for_noise(rng, field):
    atoms = unit_atoms(rng, 64, 32, field)
    cognit = Cognit(atoms).fit(sparse_rows(rng, atoms, 500, noise=0.05))
    assert np.sqrt(cognit.measurement_noise_) == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize("n_atoms", [16, 48])
def test_frames_that_are_not_sparse_come_out_no_worse_than_they_went_in(rng, attention, n_atoms):
    atoms = unit_atoms(rng, n_atoms, 24)
    clean = gaussian(rng, (400, n_atoms)) @ atoms
    Y = clean + 0.1 * gaussian(rng, clean.shape)
    cognit = Cognit(atoms, attention=attention, measurement_noise=0.01).fit(Y)
    assert snr(cognit.inverse_transform(cognit.transform(Y)), clean) > snr(Y, clean) - 0.5


def test_the_activity_rule_doubles_the_alpha_at_which_the_curve_turns(rng):
    # With orthonormal atoms the share of active ones is the share of |y| above alpha, and these
    # sizes make that curve a tanh of log(alpha) which turns at 0.7.
    shares = (np.arange(3200) + 0.5) / 3200
    sizes = 0.7 * np.exp(np.arctanh(2 * shares - 1))
    Y = (rng.permutation(sizes) * rng.choice([-1, 1], 3200)).reshape(200, 16)
    turn = brentq(lambda alpha: np.mean(abs(Y) > alpha) - 0.5, 0, 100)
    cognit = Cognit(np.eye(16), attention="none", alpha="activity").fit(Y)
    assert cognit.alpha_ == pytest.approx(2 * turn, rel=0.02)


def test_a_given_dictionary_stays_fixed_and_is_not_shared(problem, attention):
    Y, atoms = problem[0], 3 * problem[1]
    copies = Y.copy(), atoms.copy()
    cognit = Cognit(atoms, attention=attention).fit(Y)
    codes = cognit.transform(Y)
    assert_array_equal(Y, copies[0])
    assert_array_equal(atoms, copies[1])
    atoms[:] = 0
    assert_array_equal(cognit.dictionary_, copies[1])
    assert_allclose(cognit.inverse_transform(codes), codes @ copies[1])


@pytest.mark.parametrize("alpha", ["auto", "activity"])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_codes_follow_the_units_of_the_frames_and_of_the_atoms(problem, attention, alpha, scale):
    def codes(Y, atoms):
        return Cognit(atoms, attention=attention, alpha=alpha).fit_transform(Y)

    Y, atoms = problem
    expected = codes(Y, atoms)
    assert_allclose(codes(scale * Y, atoms) / scale, expected, atol=1e-4)
    assert_allclose(codes(Y, scale * atoms) * scale, expected, atol=1e-4)


def test_learning_does_not_depend_on_units(problem, attention):
    small, large = (
        Cognit(n_atoms=4, attention=attention, n_batches=16).fit_transform(s * problem[0]) / s
        for s in (2.0**-40, 2.0**40)
    )
    assert_allclose(small, large, atol=1e-4)


def test_single_precision_stays_single(field, problem, attention):
    Y, atoms = problem
    single = Y.astype(np.float32 if field is float else np.complex64)
    cognit = Cognit(atoms, attention=attention).fit(single)
    codes = cognit.transform(single)
    assert codes.dtype == cognit.inverse_transform(codes).dtype == single.dtype
    assert cognit.stream().push(single).dtype == single.dtype
    assert_allclose(codes, cognit.transform(Y), atol=1e-4)


ODD_FRAMES = {
    "one frame": np.array([[1.0, 2, 3, 4]]),
    "two frames": np.array([[1.0, 2, 3, 4], [2, 2, 0, 1]]),
    "zeros": np.zeros((20, 4)),
    "constant": np.ones((20, 4)),
    "one feature": np.sin(np.arange(20.0))[:, None],
    "dead feature": np.sin(np.arange(80.0)).reshape(20, 4) * [1, 1, np.nan, 1],
    "missing frames": np.sin(np.arange(80.0)).reshape(20, 4) * np.tile([np.nan, 1], 10)[:, None],
    "one entry": np.pad([[1.0]], [(0, 19), (0, 3)], constant_values=np.nan),
}


@pytest.mark.parametrize("alpha", ["auto", "activity"])
@pytest.mark.parametrize("learnt", [False, True])
@pytest.mark.parametrize("name", ODD_FRAMES)
def test_odd_frames_get_finite_codes(rng, name, learnt, attention, alpha):
    Y = ODD_FRAMES[name]
    atoms = None if learnt else unit_atoms(rng, 6, Y.shape[1])
    codes = Cognit(atoms, 6, attention, alpha, n_batches=12).fit_transform(Y)
    assert codes.shape == (len(Y), 6)
    assert np.isfinite(codes).all()
    assert name != "zeros" or not codes.any()


@pytest.mark.parametrize("n_zero", [1, 10])
def test_zero_atoms_stay_unused(problem, attention, n_zero):
    Y, atoms = problem
    atoms[:n_zero] = 0
    codes = Cognit(atoms, attention=attention).fit_transform(Y)
    assert_allclose(codes[:, :n_zero], 0)
    assert np.isfinite(codes).all()


@pytest.mark.parametrize("attention", ["filter", "adaptive"])
def test_the_filter_bridges_missing_frames(rng, field, attention):
    atoms = unit_atoms(rng, 10, 16, field)
    clean = drifting_frames(rng, atoms, 200, step=0.03, noise=0)
    Y = clean + 0.1 * gaussian(rng, clean.shape, field)
    Y[10::10] = np.nan
    cognit = Cognit(atoms, attention=attention).fit(Y)
    assert snr(cognit.inverse_transform(cognit.transform(Y))[10::10], clean[10::10]) > 15


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"attention": "kalman"}, "one of 'adaptive', 'filter', 'none'; got 'kalman'"),
        ({"alpha": "best"}, "alpha must be one of 'auto', 'activity'; got 'best'"),
        ({"alpha": -1}, "alpha must be a non-negative, finite number; got -1"),
        ({"n_atoms": 2}, "n_atoms is 2, but the dictionary has 3 atoms"),
        ({"dictionary": np.ones((4, 3))}, r"pass dictionary\.T"),
        ({"process_noise": np.ones(4)}, r"process_noise .* shape \(3,\) or \(3, 3\); got \(4,\)"),
        ({"process_noise": -1}, "process_noise must be positive semi-definite"),
        ({"measurement_noise": 0}, "measurement_noise must be positive definite"),
        ({"measurement_noise": np.tri(4)}, "must equal its own conjugate transpose"),
        ({"persistence": 2}, "persistence must be from 0 to 1; got 2"),
    ],
)
def test_bad_parameters_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        Cognit(**{"dictionary": np.eye(3, 4)} | change).fit(np.ones((5, 4)))


@pytest.mark.parametrize(
    ("method", "values", "message"),
    [
        ("fit", np.ones(4), r"Y must have shape \(n_frames, n_features\) or .*; got \(4,\)"),
        ("fit", np.full((5, 4), np.nan), "Y holds no data"),
        ("transform", np.full((5, 4), np.inf), "Y must be finite"),
        ("transform", np.ones((5, 3)), "has 3 features, but Cognit is expecting 4"),
        ("inverse_transform", np.ones((5, 4)), "Z must have 3 atoms on its last axis"),
    ],
)
def test_bad_frames_are_named(method, values, message):
    cognit = Cognit(np.eye(3, 4)).fit(np.ones((5, 4)))
    with pytest.raises(ValueError, match=message):
        getattr(cognit, method)(values)
