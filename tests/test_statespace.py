"""The filter and the smoother against direct conditioning and against statsmodels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import as_matrix, gaussian, with_gaps
from scipy.linalg import expm
from statespace_oracles import (
    assert_same_gaussians,
    condition,
    diffuse,
    low_rank,
    random_model,
    textbook_smoother,
)
from statsmodels.tsa.statespace.kalman_smoother import (
    SMOOTHER_STATE,
    SMOOTHER_STATE_AUTOCOV,
    SMOOTHER_STATE_COV,
    KalmanSmoother,
)

from apperceive.statespace import LinearGaussian

FORMS = st.sampled_from(["scalar", "diagonal", "full"])
FIELDS = st.sampled_from([float, complex])
WANTED = SMOOTHER_STATE | SMOOTHER_STATE_COV | SMOOTHER_STATE_AUTOCOV
SEEDS = st.integers(0, 2**32)


def assert_close(found, expected, atol=1e-9):
    assert_allclose(found, expected, rtol=1e-9, atol=atol)


def assert_smoothed_as_conditioned(arguments, Y, controls=None):
    found, whole = (
        LinearGaussian(**arguments).smooth(Y, controls),
        condition(arguments, Y, controls),
    )
    assert_close(found.means, whole.means)
    assert_close(found.covariances, whole.covariances)
    assert_close(found.lag_one_covariances, whole.lagged)
    assert_close(found.log_likelihood, whole.log_likelihood)


@settings(max_examples=200)
@given(
    SEEDS,
    st.tuples(st.integers(1, 6), st.integers(1, 6), st.integers(1, 8), st.integers(0, 2)),
    st.tuples(FIELDS, FIELDS),
    st.tuples(FORMS, FORMS),
    st.sampled_from([0, 0.3, 0.8]),
    st.sets(st.sampled_from(["transition", "process_noise", "initial_cov"])),
)
def test_the_posterior_is_that_of_direct_conditioning(seed, sizes, fields, forms, gaps, singular):
    rng, (n, m, T, k) = np.random.default_rng(seed), sizes
    arguments = random_model(rng, n, m, fields[0], forms, n_controls=k)
    for name in sorted(singular):
        arguments[name] = low_rank(rng, n, rng.integers(n), fields[0]) / (2 * n)
    Y = with_gaps(rng, gaussian(rng, (T, m), fields[1]), gaps)
    U = gaussian(rng, (T, k)) if k else None
    assert_smoothed_as_conditioned(arguments, Y, U)
    model = LinearGaussian(**arguments)
    filtered, stream = model.filter(Y, U), model.stream(complex_samples=fields[1] is complex)
    for t in range(T):
        part = condition(arguments, Y[: t + 1], U[: t + 1] if k else None)
        estimate = stream.push(Y[t], U[t] if k else None)
        assert_close([filtered.means[t], estimate.mean], [part.means[t]] * 2)
        assert_close([filtered.covariances[t], estimate.covariance], [part.covariances[t]] * 2)
        assert_close(estimate.log_likelihood, part.log_likelihood)
    assert_close([filtered.log_likelihood, model.log_likelihood(Y, U)], part.log_likelihood)


@settings(max_examples=40)
@given(SEEDS, FIELDS, st.sampled_from([0.05, 0.5, 0.95, 2]), st.booleans())
def test_wide_models_with_process_noise_of_any_rank(seed, field, rank, singular_transition):
    rng = np.random.default_rng(seed)
    n, m = rng.integers([10, 1], [56, 20]).tolist()
    arguments = random_model(rng, n, m, field)
    arguments["process_noise"] = low_rank(rng, n, int(rank * n), field) / n
    arguments["transition"][:, : 3 * singular_transition] = 0
    Y = with_gaps(rng, gaussian(rng, (4, m), field), 0.2)
    assert_smoothed_as_conditioned(arguments, Y)


@settings(max_examples=40)
@given(SEEDS, FIELDS, st.sampled_from(["banded", "companion", "scattered"]), st.booleans())
def test_zeros_in_the_model_are_passed_over_without_loss(seed, field, pattern, thin_noise):
    rng = np.random.default_rng(seed)
    n, m, below, above = rng.integers([6, 1, 0, 0], [60, 20, 6, 6]).tolist()
    arguments, (i, j) = random_model(rng, n, m, field), np.indices((n, n))
    arguments["transition"] *= {
        "banded": (j - i <= above) & (i - j <= below),
        "companion": (i == above) | (i == j + 1),
        "scattered": rng.random((n, n)) < 1 / n,
    }[pattern]
    arguments["observation"] *= rng.random((m, n)) < 0.1
    arguments["process_noise"] = np.where(np.arange(n) < 3, 1.0, 1.0 - thin_noise)
    Y = with_gaps(rng, gaussian(rng, (4, m), field), 0.2)
    assert_smoothed_as_conditioned(arguments, Y)


@settings(max_examples=60)
@given(
    SEEDS,
    st.tuples(st.integers(1, 4), st.integers(1, 3), st.integers(1, 4)),
    FIELDS,
    st.sampled_from([0, 0.4]),
    st.sampled_from([0, 0.5]),
)
def test_a_diffuse_start_is_the_limit_of_a_vast_prior(seed, sizes, field, gaps, zeros):
    rng, (n, m, T) = np.random.default_rng(seed), sizes
    arguments = diffuse(random_model(rng, n, m, field))
    for name in ("transition", "observation"):  # Zeros hide states, and make F singular.
        arguments[name] *= rng.random(arguments[name].shape) >= zeros
    Y = with_gaps(rng, gaussian(rng, (T, m), field), gaps)
    model = LinearGaussian(**arguments)
    filtered, smoothed = model.filter(Y), model.smooth(Y)
    parts = [condition(arguments, Y[: t + 1], exact=True) for t in range(T)]
    for t, part in enumerate(parts):
        found = filtered.means[t], filtered.covariances[t]
        assert_same_gaussians(found, part.means[t], part.covariances[t])
    assert_same_gaussians((smoothed.means, smoothed.covariances), part.means, part.covariances)
    pairs = smoothed.known[1:, :, None] & smoothed.known[:-1, None, :]
    assert_array_equal(np.isfinite(smoothed.lag_one_covariances), pairs)
    assert_allclose(smoothed.lag_one_covariances[pairs], part.lagged[pairs], 1e-7, 1e-9)
    totals = [0, *(part.log_likelihood for part in parts)]
    assert_close(filtered.log_likelihood, totals[-1] - totals[filtered.diffuse_steps])
    assert filtered.log_likelihood > -40 * T  # No sample with a vast variance is left in it.


def statsmodels_smoother(arguments, Y):
    m, n = arguments["observation"].shape
    peer = KalmanSmoother(m, n, tolerance=0, smoother_output=WANTED)
    peer.bind(np.ascontiguousarray(Y))
    peer["transition"], peer["design"] = arguments["transition"], arguments["observation"]
    peer["selection"], peer["state_cov"] = np.eye(n), as_matrix(arguments["process_noise"], n)
    peer["obs_cov"] = as_matrix(arguments["measurement_noise"], m)
    if arguments["initial_cov"] is None:
        peer.initialize_diffuse()
    else:
        peer.initialize_known(arguments["initial_mean"], arguments["initial_cov"])
    return peer.smooth()


@pytest.mark.parametrize("start", [dict, diffuse])
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(("n", "m"), [(1, 1), (4, 2), (3, 7), (13, 9), (35, 40)])
def test_real_models_equal_statsmodels(rng, n, m, gaps, start):
    arguments = start(random_model(rng, n, m))
    model = LinearGaussian(**arguments)
    Y = with_gaps(rng, model.sample(200, random_state=1).observations, gaps)
    peer, filtered, smoothed = statsmodels_smoother(arguments, Y), model.filter(Y), model.smooth(Y)
    d = peer.nobs_diffuse
    assert filtered.diffuse_steps == d
    assert_close(filtered.log_likelihood, peer.llf_obs[d:].sum())
    for ours, theirs in [
        (filtered.means[d:], peer.filtered_state.T[d:]),
        (filtered.covariances[d:], peer.filtered_state_cov.T[d:]),
        (smoothed.means, peer.smoothed_state.T),
        (smoothed.covariances[d:], peer.smoothed_state_cov.T[d:]),
        (smoothed.lag_one_covariances[d:], peer.smoothed_state_autocov.transpose(2, 0, 1)[d:-1]),
    ]:
        assert_close(ours, theirs, atol=1e-7)


def test_an_arma_model_with_no_measurement_noise_equals_statsmodels(rng):
    loading = np.array([1, 0.6, -0.2])
    arguments = {
        "transition": np.array([[0.5, 1, 0], [-0.3, 0, 1], [0, 0, 0]]),
        "observation": np.eye(1, 3),
        "process_noise": np.outer(loading, loading),
        "measurement_noise": 0.0,
        "initial_mean": np.zeros(3),
        "initial_cov": np.eye(3),
    }
    Y = with_gaps(rng, gaussian(rng, (900, 1)), 0.003)
    ours, peer = LinearGaussian(**arguments).smooth(Y), statsmodels_smoother(arguments, Y)
    assert_close(ours.log_likelihood, peer.llf_obs.sum())
    assert_close(ours.means, peer.smoothed_state.T)
    assert_close(ours.covariances, peer.smoothed_state_cov.T)


@pytest.mark.parametrize("drift", [1, 1e-3])
def test_the_steady_state_does_not_change_the_answer(rng, field, drift):
    arguments = random_model(rng, 3, 2, field, radius=1)
    arguments["process_noise"] *= drift
    Y = gaussian(rng, (5000, 2), field)
    Y[[1500, 3000, 3001]] = Y[4000:, 0] = np.nan
    model = LinearGaussian(**arguments)
    found = model.filter(Y), model.smooth(Y)
    for ours, literal in zip(found, textbook_smoother(arguments, Y), strict=True):
        assert len(ours.covariances.distinct) < 4500
        assert_same_gaussians((ours.means, ours.covariances), *literal, tolerance=1e-10)


def test_the_information_filter_is_algorithm_2(rng, field):
    arguments = diffuse(random_model(rng, 5, 2, field))
    F, H, Q, R = list(arguments.values())[:4]
    Y = with_gaps(rng, gaussian(rng, (80, 2), field), 0.05)
    found = LinearGaussian(**arguments).information_filter(Y)
    J, psi, back = np.zeros((5, 5)), np.zeros(5), np.linalg.inv(F).conj().T
    for t, y in enumerate(Y):
        M = back @ J @ back.conj().T
        keep = np.eye(5) - M @ np.linalg.inv(M + np.linalg.inv(Q))
        seen = ~np.isnan(y)
        weighted = H[seen].conj().T @ np.linalg.inv(R[np.ix_(seen, seen)])
        J, psi = keep @ M + weighted @ H[seen], keep @ back @ psi + weighted @ y[seen]
        assert_close(found.matrices[t], J)
        assert_close(found.vectors[t], psi)


@pytest.mark.parametrize("start", [dict, diffuse])
def test_sequences_are_filtered_as_if_alone(rng, field, start):
    model = LinearGaussian(**start(random_model(rng, 3, 2, field, n_controls=1)))
    Y, U = gaussian(rng, (4, 300, 2), field), gaussian(rng, (4, 300, 1))
    Y[1, :3] = Y[3, 200, 0] = np.nan
    for method in (model.filter, model.smooth):
        alone = [method(y, u) for y, u in zip(Y, U, strict=True)]
        together = method(Y, U)
        assert_close(together.means, [one.means for one in alone])
        assert_close(together.covariances, [one.covariances for one in alone])
        assert_close(together.sequence_log_likelihoods, [one.log_likelihood for one in alone])
        assert_close(together.log_likelihood, sum(one.log_likelihood for one in alone))
        ragged = method([Y[0, :50], Y[1]], [U[0, :50], U[1]])
        assert_close(ragged.means[0, :50], method(Y[0, :50], U[0, :50]).means)
        assert_close(ragged.means[1], alone[1].means)
        assert np.isnan(ragged.means[0, 50:]).all()
        assert np.isnan(ragged.covariances[0, 50:]).all()


@pytest.mark.parametrize("n", [4, 7, 8])
@pytest.mark.parametrize("gaps", [0, 0.003, 0.01, 0.3])
def test_long_sequences_with_their_own_gaps_do_not_overwrite_each_other(rng, field, n, gaps):
    arguments = random_model(rng, n, 2, field, radius=0.5)
    Y = [with_gaps(rng, gaussian(rng, (length, 2), field), gaps) for length in (400, 1, 90, 300)]
    model = LinearGaussian(**arguments)
    found, ahead = model.smooth(Y), model.forecast(Y, 150).states
    for s, y in enumerate(Y):
        longer = np.vstack([y, np.full((150, 2), np.nan)])
        means, covariances = textbook_smoother(arguments, longer)[1]
        assert_close(np.vstack([found.means[s, : len(y)], ahead.means[s]]), means)
        assert_close(np.vstack([found.covariances[s, : len(y)], ahead.covariances[s]]), covariances)
        alone = model.smooth(y).lag_one_covariances
        assert_close(found.lag_one_covariances[s, : len(y) - 1], alone)


def test_a_short_sequence_is_not_run_on_to_the_end_of_a_long_one(rng):
    model = LinearGaussian(1.5, 1, 1, 1)
    Y = [gaussian(rng, 3), gaussian(rng, 3000)]  # Unobserved for that long, the state overflows.
    assert_close(model.log_likelihood(Y), sum(map(model.log_likelihood, Y)))
    lagged = model.smooth(Y).lag_one_covariances
    assert_close(lagged[0, :2], model.smooth(Y[0]).lag_one_covariances)
    assert np.isnan(lagged[0, 2:]).all()
    informed = model.information_filter(Y)
    assert np.isnan([informed.vectors[0, 3:, 0], informed.matrices[0, 3:, 0, 0]]).all()


@pytest.mark.parametrize("n_harmonics", [3, 6])
def test_yearly_harmonics_in_daily_data_are_smoothed_to_least_squares(rng, field, n_harmonics):
    turns = 2 * np.pi * np.arange(-n_harmonics, n_harmonics + 1) / 365.25
    F = expm(np.diag(1j * turns) if field is complex else np.fliplr(np.diag(turns)))
    design = np.array([np.linalg.matrix_power(F, t).sum(axis=0) for t in range(800)])
    Y = gaussian(rng, (2, 800), field) + np.array([[0], [1000]])
    found = LinearGaussian(F, design[0], 0, 1).smooth(Y[:, :, None])
    assert_close(found.means[:, 0], np.linalg.lstsq(design, Y.T)[0].T)
    assert_close(found.covariances[1, 0], np.linalg.inv(design.conj().T @ design), atol=1e-10)
    assert (found.diffuse_steps >= len(F)).all()


def test_a_forecast_is_the_posterior_of_missing_samples(rng, field):
    arguments = random_model(rng, 3, 2, field, n_controls=2)
    Y, U = gaussian(rng, (6, 2), field), gaussian(rng, (10, 2))
    model, H = LinearGaussian(**arguments), arguments["observation"]
    found = model.forecast(Y, 4, U)
    whole = condition(arguments, np.vstack([Y, np.full((4, 2), np.nan)]), U)
    assert_close(found.states.means, whole.means[6:])
    assert_close(found.states.covariances, whole.covariances[6:])
    assert_close(found.observations.means, whole.means[6:] @ H.T + U[6:] @ model.feedthrough.T)
    spread = H @ whole.covariances[6:] @ H.conj().T + model.measurement_noise
    assert_close(found.observations.covariances, spread)
    ragged = model.forecast([Y[:2], Y], 4, [U[:6], U]).observations
    assert_close(ragged.means[0], model.forecast(Y[:2], 4, U[:6]).observations.means)


def test_samples_have_the_model_s_distribution(rng, field):
    arguments = random_model(rng, 3, 2, field, n_controls=1)
    model, U = LinearGaussian(**arguments), gaussian(rng, (4, 1))
    drawn = model.sample(4, 100_000, U, random_state=0)
    prior = condition(arguments, np.full((4, 2), np.nan), U)
    noise = drawn.observations - drawn.states @ model.observation.T - U @ model.feedthrough.T
    assert_allclose(drawn.states.mean(axis=0), prior.means, atol=0.03)
    for t in range(4):
        assert_allclose(np.cov(drawn.states[:, t].T), prior.covariances[t], rtol=0.03, atol=0.03)
        assert_allclose(np.cov(noise[:, t].T), model.measurement_noise, atol=0.03)
    if field is complex:
        assert abs(np.mean(noise**2)) < 0.02
    assert_array_equal(model.sample(4, 100_000, U, random_state=0).states, drawn.states)
