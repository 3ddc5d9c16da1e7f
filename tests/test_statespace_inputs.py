"""Long, ill-conditioned, singular and oddly stored inputs, and those that must be refused."""

import copy
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import gaussian, with_gaps
from statespace_oracles import (
    assert_covariances,
    assert_same_gaussians,
    condition,
    diffuse,
    random_model,
)

from apperceive.experiments.gabor import gabor_dictionary
from apperceive.statespace import LinearGaussian

LINE = np.array([[1.0, 1], [0, 1]])


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_million_steps_keep_covariances_definite(rng, gaps):
    model = LinearGaussian(LINE, np.eye(2), [1e-10, 1], [1, 1e-10], np.zeros(2), 1e10)
    Y = with_gaps(rng, model.sample(10**6, random_state=0).observations, gaps)
    for posterior in (model.filter(Y), model.smooth(Y)):
        assert_covariances(posterior.covariances.distinct)
        assert np.isfinite(posterior.means).all()


def test_settled_covariances_are_stored_once(rng, field):
    model = LinearGaussian(**random_model(rng, 4, 2, field))
    posterior = model.smooth(gaussian(rng, (10**6, 2)))
    assert posterior.covariances.shape == (10**6, 4, 4)
    assert len(posterior.covariances.distinct) < 1000
    assert_covariances(posterior.covariances[::1000])


def test_a_line_with_no_process_noise_is_least_squares(rng):
    time = np.arange(200_000.0)
    y = 3 + 0.5 * time + gaussian(rng, len(time))
    found = LinearGaussian(LINE, [1, 0], 0, 1).smooth(y)
    (slope, start), spread = np.polyfit(time, y, 1, cov="unscaled")
    assert_allclose(found.means[0], [start, slope], rtol=1e-8)
    assert_allclose(found.covariances[0], spread[::-1, ::-1], rtol=1e-8)


@pytest.mark.parametrize("name", ["process_noise", "measurement_noise", "initial_cov"])
@pytest.mark.parametrize("largest", [1, 1e10])
def test_a_condition_number_of_1e10(rng, field, name, largest):
    arguments = random_model(rng, 3, 3, field)
    axes = np.linalg.qr(gaussian(rng, (3, 3), field)).Q
    matrix = axes * (largest * np.array([1, 1e-5, 1e-10])) @ axes.conj().T
    arguments[name] = (matrix + matrix.conj().T) / 2
    model = LinearGaussian(**arguments)
    Y = with_gaps(rng, model.sample(2000, random_state=0).observations, 0.1)
    for posterior in (model.filter(Y), model.smooth(Y)):
        assert_covariances(posterior.covariances)
    found, exact = model.smooth(Y[:5]), condition(arguments, Y[:5], exact=True)
    assert_same_gaussians((found.means, found.covariances), exact.means, exact.covariances, 1e-5)
    assert_allclose(found.log_likelihood, exact.log_likelihood, atol=1e-4)


@pytest.mark.parametrize("prior", [1e10, 1e20])
def test_a_vast_prior_does_not_drown_a_precise_sensor(rng, prior):
    arguments = random_model(rng, 2, 1) | {"transition": LINE, "observation": np.eye(1, 2)}
    arguments |= {"process_noise": 1e-12, "measurement_noise": 1e-10, "initial_cov": prior}
    Y = np.arange(6.0)[:, None] + 1e-5 * gaussian(rng, (6, 1))
    found, exact = LinearGaussian(**arguments).smooth(Y), condition(arguments, Y, exact=True)
    assert_same_gaussians((found.means, found.covariances), exact.means, exact.covariances)
    assert_allclose(found.log_likelihood, exact.log_likelihood, rtol=1e-9)


@pytest.mark.parametrize("start", [dict, diffuse])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_each_state_and_sensor_may_have_its_own_units(rng, field, start, scale):
    model = LinearGaussian(**start(random_model(rng, 4, 3, field)))
    Y = gaussian(rng, (300, 3), field)
    Y[:50] = with_gaps(rng, Y[:50], 0.4)
    a, b = scale * np.array([1e-9, 1e12, 1, 1e4]), scale * np.array([1e8, 1e-11, 1])
    scaled = LinearGaussian(
        model.transition * a[:, None] / a,
        model.observation * b[:, None] / a,
        model.process_noise * np.outer(a, a),
        model.measurement_noise * np.outer(b, b),
        *([model.initial_mean * a, model.initial_cov * np.outer(a, a)] if start is dict else []),
    )
    one, other = model.smooth(Y), scaled.smooth(Y * b)
    found = other.means / a, other.covariances / np.outer(a, a)
    assert_same_gaussians(found, one.means, np.asarray(one.covariances), 1e-10)
    shift = (~np.isnan(Y[one.diffuse_steps :]) @ np.log(b)).sum() * (1 + (field is complex))
    assert_allclose(other.log_likelihood + shift, one.log_likelihood, rtol=1e-10)


@pytest.mark.parametrize("hidden", [0.3, 1, 1.5])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_direction_that_is_never_seen_stays_unknown(rng, field, hidden, gaps):
    seen = diffuse(random_model(rng, 2, 2, field))
    F, H = np.diag([0, 0, hidden]).astype(field), np.pad(seen["observation"], [(0, 0), (0, 1)])
    F[:2, :2] = seen["transition"]
    mix = np.eye(3, dtype=field)
    mix[1:, 1:] = np.linalg.qr(gaussian(rng, (2, 2), field)).Q  # State 0 is free of it.
    model = LinearGaussian(mix @ F @ mix.conj().T, H @ mix.conj().T, 1, 1)
    smaller = LinearGaussian(F[:2, :2], H[:, :2], 1, 1)
    Y = with_gaps(rng, gaussian(rng, (3000, 2), field), gaps)
    found, expected = model.smooth(Y), smaller.smooth(Y)
    assert (found.known == [True, False, False]).all()
    assert np.isinf(found.variances[:, 1:]).all()
    assert_allclose(found.means[:, 0], expected.means[:, 0], atol=1e-9)
    assert_allclose(found.log_likelihood, expected.log_likelihood)
    ahead, plain = model.forecast(Y, 3).observations, smaller.forecast(Y, 3).observations
    assert_allclose(ahead.means, plain.means, atol=1e-9)
    assert_allclose(ahead.covariances, plain.covariances, atol=1e-9)


def test_a_diffuse_start_with_feeble_sensors_first_is_least_squares(rng):
    H = gabor_dictionary().T
    y = gaussian(rng, (1, len(H)))
    found = LinearGaussian(np.eye(50), H, 1, 1).filter(y)
    assert_allclose(found.means[0], np.linalg.lstsq(H, y[0])[0], atol=1e-9)


def test_an_infinite_variance_makes_one_state_diffuse(rng):
    arguments, Y = random_model(rng, 2, 1), gaussian(rng, (5, 1))
    found = LinearGaussian(**arguments | {"initial_cov": [np.inf, 2]}).smooth(Y)
    exact = condition(arguments | {"initial_cov": np.array([1e40, 2])}, Y, exact=True)
    assert_same_gaussians((found.means, found.covariances), exact.means, exact.covariances)
    assert found.diffuse_steps == 1


def test_noiseless_twin_sensors_count_once_and_must_agree(rng):
    arguments = random_model(rng, 3, 1) | {"measurement_noise": 0.0}
    twins = LinearGaussian(**arguments | {"observation": arguments["observation"] * [[1], [0.3]]})
    Y = gaussian(rng, (100, 1))
    one, two = LinearGaussian(**arguments).smooth(Y), twins.smooth(Y * [1, 0.3])
    assert_allclose(two.means, one.means, atol=1e-10)
    assert_allclose(two.log_likelihood, one.log_likelihood)
    with pytest.raises(ValueError, match="step 0 is impossible"):
        twins.filter(Y * [1, 0.4])


def test_a_scalar_covariance_is_that_multiple_of_the_identity(rng):
    model, Y = LinearGaussian(**random_model(rng, 3, 2)), gaussian(rng, (9, 2))
    short = replace(model, process_noise=2, measurement_noise=3, initial_cov=4)
    full = replace(short, process_noise=2 * np.eye(3), measurement_noise=3 * np.eye(2))
    assert_array_equal(short.smooth(Y).covariances, full.smooth(Y).covariances)


def test_storage_does_not_matter_and_inputs_are_not_written_to(rng):
    model = LinearGaussian(**random_model(rng, 3, 2))
    whole = rng.integers(-9, 9, (40, 2))
    Y, expected = whole.astype(float), model.smooth(whole).means
    Y.flags.writeable = False
    for same in (Y, np.asfortranarray(Y), np.repeat(Y, 2, axis=0)[::2], Y.tolist(), list(Y)):
        assert_array_equal(model.smooth(same).means, expected)
    single = model.smooth(Y.astype(np.float32))
    assert single.means.dtype == single.covariances.dtype == np.float32
    assert_allclose(single.means, expected, atol=1e-5)
    masked = model.smooth(np.ma.masked_less(Y, -5)).means
    assert_array_equal(masked, model.smooth(np.where(Y < -5, np.nan, Y)).means)
    with pytest.raises(ValueError, match="read-only"):
        model.transition[0, 0] = 1


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copied_model_is_read_only_too(copier):
    model = copier(LinearGaussian(0.5, 1, 1, 1, initial_cov=2))
    assert_allclose(model.filter([3]).means, [[2]])
    with pytest.raises(ValueError, match="read-only"):  # The filter would not see the change.
        model.transition[0, 0] = 1
    with pytest.raises(ValueError, match="read-only"):
        model.filter([3]).covariances[0] = 1


@pytest.mark.parametrize("unit", [1e-23, 1e21])
def test_variances_beyond_single_precision_stay_double(unit):
    model, y = LinearGaussian(1, 1, unit**2, unit**2), np.full(1, unit, np.float32)
    assert model.filter(y).means.dtype == np.float32
    assert_allclose(model.filter(y).variances, [[unit**2]])
    assert_allclose(model.information_filter(y).matrices, [[[unit**-2]]])


def test_one_sensor_s_sequences_may_be_flat_lists_or_arrays():
    model = LinearGaussian(0.5, 1, 1, 1, initial_cov=2)
    expected = model.log_likelihood([1]) + model.log_likelihood([2, 3])
    for Y in ([[1], [2, 3]], [np.array([1]), np.array([2, 3])]):
        assert_allclose(model.log_likelihood(Y), expected)
    with pytest.raises(ValueError, match=r"got \(2, 3\)"):
        model.filter([[1, 2, 3], [4, 5, 6]])


def test_a_stream_that_met_an_impossible_sample_says_it_has_stopped():
    stream = LinearGaussian(1, [1, 1], 1, 0, initial_cov=1).stream()
    for sample, message in [([1, 2], "impossible"), ([2, 2], "earlier error")]:
        with pytest.raises(ValueError, match=message):
            stream.push(sample)


def test_shared_covariances_act_like_an_array(rng):
    shared = LinearGaussian(**random_model(rng, 3, 2)).filter(np.ones((2, 99, 2))).covariances
    whole = np.asarray(shared)
    for key in [1, np.s_[::-1], np.s_[0, -1], np.s_[..., 0, 1], np.s_[:, [3, 1], None], whole > 0]:
        assert_array_equal(shared[key], whole[key], strict=True)
    assert_array_equal(2 * shared @ shared - shared.swapaxes(2, 3), 2 * whole @ whole - whole)
    assert_array_equal(list(shared), pickle.loads(pickle.dumps(shared)))


def test_a_stream_survives_a_copy_and_a_refused_sample(rng):
    model, Y = LinearGaussian(**diffuse(random_model(rng, 3, 2))), gaussian(rng, (200, 2))
    stream, expected = model.stream(), model.filter(Y)
    estimates = [stream.push(y) for y in Y[:100]]
    for bad, message in [([1, np.inf], "finite"), ([1j, 0], "complex"), ([1.0], r"shape \(2,\)")]:
        with pytest.raises(ValueError, match=message):
            stream.push(np.array(bad))
    for twin in (copy.deepcopy(stream), pickle.loads(pickle.dumps(stream)), stream):
        found = estimates + [twin.push(y) for y in Y[100:]]
        assert_array_equal([estimate.mean for estimate in found], expected.means)
        assert_array_equal([estimate.covariance for estimate in found], expected.covariances)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("transition", np.ones((2, 3)), "square"),
        ("transition", [[1, np.nan], [0, 1]], "finite"),
        ("observation", np.ones((2, 3)), r"shape \(n_sensors, 2\)"),
        ("process_noise", np.eye(3), r"\(2, 2\)"),
        ("process_noise", [[1, 2], [2, 1]], "semi-definite"),
        ("process_noise", np.diag([1e10, -1e-8]), "semi-definite"),
        ("measurement_noise", -1, "semi-definite"),
        ("measurement_noise", [[1, 0.5j], [0.5j, 1]], "conjugate transpose"),
        ("initial_mean", np.ones(3), r"shape \(2,\)"),
        ("initial_cov", [[1, 0.5], [0, 1]], "conjugate transpose"),
        ("initial_cov", [[1, 0], [1]], "rectangular"),
        ("initial_cov", [[np.inf, 1], [1, 2]], "zeros in the row"),
        ("initial_cov", None, "Give both"),
        ("control", np.ones((3, 1)), r"shape \(2, n_controls\)"),
    ],
)
def test_a_bad_matrix_is_refused_by_name(rng, name, value, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        LinearGaussian(**random_model(rng, 2, 2) | {name: value})


@pytest.mark.parametrize(
    ("Y", "controls", "message"),
    [
        (np.ones((5, 3)), np.ones(5), r"Y must have shape \(n_steps, 2\)"),
        (np.ones(2), np.ones(1), r"Y must have shape \(n_steps, 2\)"),
        (np.ones((0, 2)), None, "Y is empty"),
        ([np.ones((3, 2)), np.ones((4, 1))], None, r"Y\[1\] must have shape"),
        ([[1, np.inf]], [1], "Y must be finite"),
        (np.ones((5, 2)), None, "controls are needed"),
        (np.ones((5, 2)), np.ones(4), r"expected \[5\] rows; got \[4\] rows"),
        (np.ones((1, 2)), [np.nan], "controls must be finite"),
    ],
)
def test_bad_data_are_refused_by_name(rng, Y, controls, message):
    with pytest.raises(ValueError, match=message):
        LinearGaussian(**random_model(rng, 2, 2, n_controls=1)).filter(Y, controls)


def test_a_state_before_a_very_long_first_gap_is_unknown(rng):
    model, y = LinearGaussian(0.5, 1, 1, 1), gaussian(rng, 50)
    found = model.smooth(np.r_[np.full(2000, np.nan), y])
    assert not found.known[:1000].any()
    assert_allclose(found.means[2000:], model.smooth(y).means)
    assert model.smooth(y).known.all()  # The overflow is not left behind in the work space.


def test_overflow_is_an_error_and_not_a_number():
    with pytest.raises(ValueError, match="overflows at step"):
        LinearGaussian(2, 1, 1, 1, 0, 1).filter(np.full(2000, np.nan))


@pytest.mark.parametrize(
    ("ask", "matrices_a_step"),
    [
        (LinearGaussian.log_likelihood, 0),
        (lambda model, Y: model.forecast(Y, 3), 0),
        (LinearGaussian.filter, 1),
        (LinearGaussian.smooth, 3),
        (lambda model, Y: model.em(Y, 3), 3),
    ],
)
def test_the_memory_that_gaps_cost(rng, ask, matrices_a_step):
    model = LinearGaussian(**random_model(rng, 32, 2))
    Y = with_gaps(rng, gaussian(rng, (2000, 2)), 0.2)
    ask(model, Y[:9])  # Compiling takes memory, too.
    tracemalloc.start()
    ask(model, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (matrices_a_step + 0.5) * len(Y) * model.transition.nbytes
