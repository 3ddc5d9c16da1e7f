"""EM never lowers the likelihood, ends at a maximum of it, and stays finite."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import gaussian, with_gaps
from statespace_oracles import assert_covariances, diffuse, random_model

from apperceive.statespace import LinearGaussian

MATRICES = ["transition", "observation", "control", "feedthrough"]
NOISES = ["process_noise", "measurement_noise"]
PRIOR = ["initial_mean", "initial_cov"]


def assert_sound(fit, Y, controls=None):
    assert np.isfinite(fit.log_likelihoods).all()
    assert (np.diff(fit.log_likelihoods) >= 0).all()
    assert_allclose(fit.log_likelihoods[-1], fit.model.log_likelihood(Y, controls), rtol=1e-6)
    for name in NOISES:
        assert_covariances(getattr(fit.model, name))


@settings(max_examples=60)
@given(
    st.integers(0, 2**32),
    st.tuples(st.integers(1, 3), st.integers(1, 4)),
    st.sampled_from([float, complex]),
    st.sets(st.sampled_from(MATRICES + NOISES + PRIOR), min_size=1),
    st.sampled_from(["scalar", "diagonal", "full"]),
    st.sampled_from([dict, diffuse]),
    st.sampled_from([0, 0.3]),
)
def test_every_step_is_uphill(seed, sizes, field, learn, structure, start, gaps):
    rng = np.random.default_rng(seed)
    truth = LinearGaussian(**random_model(rng, *sizes, field, n_controls=1))
    U = [gaussian(rng, (length, 1)) for length in (60, 35, 2)]
    Y = [with_gaps(rng, truth.sample(len(u), None, u, rng).observations, gaps) for u in U[:2]]
    Y.append(
        gaussian(rng, (2, sizes[1])) * (np.nan if start is diffuse and learn & {*PRIOR} else 1)
    )
    model = LinearGaussian(**start(random_model(rng, *sizes, field, n_controls=1)))
    fit = model.em(Y, 5, controls=U, learn=learn, structure=structure)
    assert_sound(fit, Y, U)
    assert fit.converged or len(fit.log_likelihoods) == 6  # It was not stopped by a fall.
    for name in {*MATRICES, *NOISES} - learn:
        assert_array_equal(getattr(fit.model, name), getattr(model, name))
    for name in learn & {*NOISES} if structure != "full" else ():
        variances = getattr(fit.model, name).diagonal()
        assert_array_equal(getattr(fit.model, name), np.diag(variances))
        assert structure == "diagonal" or (variances == variances[0]).all()


@pytest.mark.parametrize(("field", "start"), [(float, diffuse), (complex, dict)])
@pytest.mark.parametrize("name", MATRICES + NOISES)
def test_it_converges_to_where_the_likelihood_has_no_slope(rng, field, name, start):
    arguments = start(random_model(rng, 2, 3, field, radius=0.6, n_controls=1))
    for noise in NOISES:  # EM would creep for ever towards a maximum that is singular.
        arguments[noise] += 2 * np.eye(len(arguments[noise]))
    model, U = LinearGaussian(**arguments), gaussian(rng, (2, 150, 1), field)
    Y = with_gaps(rng, model.sample(150, 2, U, rng).observations, 0.15)
    fit = model.em(Y, 2000, controls=U, learn=name, tol=1e-11)
    assert fit.converged
    value = getattr(fit.model, name)
    step = 1e-5 * gaussian(rng, value.shape, field)
    step = step + step.conj().T if name in NOISES else step
    up, down = (replace(fit.model, **{name: value + s}).log_likelihood(Y, U) for s in (step, -step))
    assert abs(up - down) / 2e-5 < 0.03


def test_a_known_model_is_recovered_from_several_sequences_with_gaps(rng, field):
    truth = LinearGaussian(**random_model(rng, 2, 4, field, ("full", "diagonal")))
    Y = truth.sample(12, 2000, random_state=0).observations
    Y[::2, 5:9, 0] = Y[::3, 7, 1:] = np.nan
    start = LinearGaussian(0.5 * np.eye(2), truth.observation, 3.0, 3.0, np.zeros(2), 1.0)
    learn = ["transition", *NOISES, *PRIOR]
    fit = start.em(Y, 300, learn=learn, structure={"measurement_noise": "diagonal"}, tol=1e-6)
    assert fit.converged
    for name in learn:
        found, true = getattr(fit.model, name), getattr(truth, name)
        assert_allclose(found, true, atol=0.2 if name in PRIOR else 0.06)


@pytest.mark.parametrize("start", [dict, diffuse])
def test_learning_everything_finds_the_true_poles(rng, field, start):
    truth = LinearGaussian(**random_model(rng, 2, 4, field))
    Y = truth.sample(5000, random_state=0).observations
    fit = LinearGaussian(**start(random_model(rng, 2, 4, radius=0.5))).em(Y, 200, tol=1e-6)
    assert_sound(fit, Y)
    assert fit.log_likelihoods[-1] > truth.log_likelihood(Y)
    assert_allclose(np.poly(fit.model.transition), np.poly(truth.transition), atol=0.06)


@pytest.mark.parametrize("start", [dict, diffuse])
@pytest.mark.parametrize("structure", ["diagonal", "full"])
@pytest.mark.parametrize("case", ["constant", "zero", "twin", "absent", "short", "silence"])
def test_degenerate_data_give_finite_covariances(rng, field, case, structure, start):
    Y = gaussian(rng, (3 if case == "short" else 60, 3), field) * (case != "silence")
    Y[:, 0] = {"constant": 5.0, "zero": 0.0, "twin": Y[:, 1], "absent": np.nan}.get(case, Y[:, 0])
    fit = LinearGaussian(**start(random_model(rng, 2, 3))).em(Y, 60, structure=structure)
    assert_sound(fit, Y)
    assert fit.log_likelihoods[-1] > fit.log_likelihoods[0]
    assert fit.reason


@pytest.mark.parametrize("start", [dict, diffuse])
def test_the_fit_does_not_depend_on_units(rng, start):
    model = LinearGaussian(**start(random_model(rng, 2, 3)))
    Y = with_gaps(rng, gaussian(rng, (200, 3)), 0.1)
    units = np.array([1e-12, 1, 1e15])
    scaled = replace(
        model,
        observation=model.observation * units[:, None],
        measurement_noise=model.measurement_noise * np.outer(units, units),
    )
    one, other = model.em(Y, 20).model, scaled.em(Y * units, 20).model
    assert_allclose(other.transition, one.transition, atol=1e-9)
    assert_allclose(other.measurement_noise / np.outer(units, units), one.measurement_noise)


def test_a_state_with_no_noise_keeps_none(rng):
    truth = LinearGaussian([[0.6, -0.3], [1, 0]], [1, 0], [1, 0], 0.1)
    Y = truth.sample(3000, random_state=0).observations
    Y[:1500] = np.nan  # Run backwards through this gap, the diffuse state would overflow.
    start = replace(truth, transition=[[0.1, 0.1], [1, 0]], process_noise=[3, 0])
    fit = start.em(Y, learn=["transition", "process_noise"])
    assert_sound(fit, Y)
    assert_array_equal(fit.model.transition[1], [1, 0])
    assert_allclose(fit.model.transition[0], [0.6, -0.3], atol=0.06)
    assert_allclose(fit.model.process_noise, [[1, 0], [0, 0]], rtol=0.1)


def test_it_says_why_it_stopped(rng):
    Y, model = gaussian(rng, 500).cumsum() + gaussian(rng, 500), LinearGaussian(1, 1, 5, 5)
    short, full = model.em(Y, 2, learn=NOISES), model.em(Y, 500, learn=NOISES)
    assert (short.converged, len(short.log_likelihoods)) == (False, 3)
    assert "raise n_iter" in short.reason
    assert full.converged
    assert len(full.log_likelihoods) < 200


@pytest.mark.parametrize(
    ("observation", "Y", "options", "message"),
    [
        ([1, 0], np.arange(9.0), {}, r"never fixes the state\(s\) \[1\]"),
        (np.eye(2), np.ones((1, 2)), {}, "ends within the diffuse phase"),
        (np.eye(2), np.full((5, 2), np.nan), {}, "holds no data"),
        (np.eye(2), np.eye(2), {"learn": "Q"}, "must be one of 'transition'"),
        (np.eye(2), np.eye(2), {"learn": "control"}, "give the model one"),
        (np.eye(2), np.eye(2), {"structure": "diag"}, "structure must be one of"),
        (np.eye(2), np.eye(2), {"n_iter": 0}, "n_iter"),
    ],
)
def test_what_cannot_be_fitted_is_refused(observation, Y, options, message):
    with pytest.raises(ValueError, match=message):
        LinearGaussian(np.eye(2), observation, 1, 1).em(Y, **options)
