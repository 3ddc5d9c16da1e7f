"""`LinearGaussian` against statsmodels, dynamax and filterpy."""

import os
import time
from functools import partial

import numpy as np
from filterpy.kalman import KalmanFilter
from statsmodels.tsa.statespace.kalman_smoother import (
    SMOOTHER_STATE,
    SMOOTHER_STATE_AUTOCOV,
    SMOOTHER_STATE_COV,
    KalmanSmoother,
)

from apperceive.statespace import LinearGaussian
from benchmarks.measure import duration, race, row, table

# States, sensors and steps. The first two are the main workloads.
SIZES = [(4, 2, 100_000), (50, 64, 5_000), (12, 5, 5_000), (6, 100, 1_000)]
SIZES += [(40, 3, 1_000), (120, 30, 300), (250, 20, 100), (4, 2, 200)]
PERIODS = (12, 52)


def workload(n, m, n_steps):
    """A stable model with dense matrices, its samples, and those with a tenth missing."""
    rng = np.random.default_rng(0)
    F, H = 0.95 * np.linalg.qr(rng.normal(size=(n, n))).Q, rng.normal(size=(m, n))
    Q, R = (np.atleast_2d(np.cov(rng.normal(size=(size, 4 * size)))) for size in (n, m))
    return with_samples(LinearGaussian(F, H, 0.1 * Q, R, np.zeros(n), 1.0), n_steps, rng)


def seasonal(period):
    """A level, its slope and a season, in one sensor. Only three states have process noise."""
    F, H, Q = np.eye(period + 1, k=-1), np.zeros(period + 1), np.zeros(period + 1)
    F[:3] = 0
    F[:2, :2], F[2, 2:], H[[0, 2]], Q[:3] = [[1, 1], [0, 1]], -1, 1, [0.1, 0.001, 0.05]
    return with_samples(LinearGaussian(F, H, Q, 1.0, 0.0, 100.0), 1000, np.random.default_rng(0))


def with_samples(model, n_steps, rng):
    Y = model.sample(n_steps, random_state=rng).observations
    return model, Y, np.where(rng.random(Y.shape) < 0.1, np.nan, Y)


def statsmodels_calls(model, Y):
    """Its filter, and its smoother asked for no more than ours returns."""
    m, n = model.observation.shape
    wanted = SMOOTHER_STATE | SMOOTHER_STATE_COV | SMOOTHER_STATE_AUTOCOV
    peer = KalmanSmoother(m, n, smoother_output=wanted)
    peer.bind(Y)
    peer["transition"], peer["design"] = model.transition, model.observation
    peer["selection"], peer["state_cov"] = np.eye(n), model.process_noise
    peer["obs_cov"] = model.measurement_noise
    peer.initialize_known(model.initial_mean.copy(), model.initial_cov.copy())
    return lambda: peer.filter().filtered_state.T, lambda: peer.smooth().smoothed_state.T


def dynamax_calls(model, Y):
    """Its filter, smoother and EM step, compiled and in double precision.

    In spite of the flag, its large matrix products use all cores. That counts in its favour.
    """
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import jax
    from dynamax.linear_gaussian_ssm import LinearGaussianSSM

    jax.config.update("jax_enable_x64", True)
    peer = LinearGaussianSSM(*model.observation.shape[::-1], 0, False, False)
    start, properties = peer.initialize(
        initial_mean=model.initial_mean,
        initial_covariance=model.initial_cov,
        dynamics_weights=model.transition,
        dynamics_covariance=model.process_noise,
        emission_weights=model.observation,
        emission_covariance=model.measurement_noise,
    )

    def em_step(parameters, Y):
        sums = jax.vmap(partial(peer.e_step, parameters))(Y[None], None)[0]
        return peer.m_step(parameters, properties, sums, None)[0]

    def call(function, pick):
        compiled = jax.jit(function)
        return lambda: pick(jax.block_until_ready(compiled(start, Y)))

    return (
        call(peer.filter, lambda found: found.filtered_means),
        call(peer.smoother, lambda found: found.smoothed_means),
        call(em_step, lambda found: found.dynamics.weights),
    )


def own_calls(model, Y):
    return (
        lambda: model.filter(Y).means,
        lambda: model.smooth(Y).means,
        lambda: model.em(Y, n_iter=1).model.transition,
    )


def compare(size, task, ours, peers, *, same_result=True):
    """Print a row against the peers. The check of the results is also the warm-up."""
    expected, start = ours(), time.perf_counter()
    for peer in peers.values():
        found = peer()
        assert not same_result or np.allclose(found, expected, rtol=0, atol=1e-5)
    slow = time.perf_counter() - start > 0.3
    own, *others = race(ours, *peers.values(), repeats=2 if slow else 5)
    times = (f"{name} {duration(other)}" for name, other in zip(peers, others, strict=True))
    row(*size, task, duration(own), ", ".join(times), f"{min(others) / own:.1f}x")


def filterpy_steps(model, Y):
    peer = KalmanFilter(*model.observation.shape[::-1])
    peer.F, peer.H = model.transition, model.observation
    peer.Q, peer.R = model.process_noise, model.measurement_noise
    for y in Y:
        peer.update(y)
        mean = peer.x
        peer.predict()
    return mean.ravel()


def own_steps(model, Y):
    stream = model.stream()
    for y in Y:
        estimate = stream.push(y)
    return estimate.mean


def dense(size):
    model, Y, gappy = workload(*size)
    ours, first, second = (
        calls(model, Y) for calls in (own_calls, statsmodels_calls, dynamax_calls)
    )
    for i, task in enumerate(["filter", "smoother"]):
        compare(size, task, ours[i], {"statsmodels": first[i], "dynamax": second[i]})
    compare(size, "EM step", ours[2], {"dynamax": second[2]})
    if size == SIZES[-1]:  # One step is mostly checks, and the likelihood of the new model.
        peers = {"dynamax": lambda: [second[2]() for _ in range(20)]}
        compare(size, "20 EM steps", partial(model.em, Y, 20, tol=0), peers, same_result=False)

    # dynamax cannot take gaps, and statsmodels has no EM for a general model.
    against_statsmodels(size, model, gappy, ", gaps")
    peers = {"statsmodels' smoother alone": statsmodels_calls(model, gappy)[1]}
    compare(size, "EM step, gaps", own_calls(model, gappy)[2], peers, same_result=False)

    steps = np.resize(Y, (2000, size[1]))
    peers = {"filterpy": partial(filterpy_steps, model, steps)}
    compare((*size[:2], len(steps)), "stream", partial(own_steps, model, steps), peers)


def against_statsmodels(size, model, Y, note):
    ours, theirs = own_calls(model, Y), statsmodels_calls(model, Y)
    for i, task in enumerate(["filter", "smoother"]):
        compare(size, task + note, ours[i], {"statsmodels": theirs[i]})


def main():
    header = ("States", "Sensors", "Steps", "Task", "apperceive", "Peers", "Ratio to the fastest")
    table("Dense state-space models", *header)
    for size in SIZES:
        dense(size)
    table("Seasonal models", *header)
    for model, Y, gappy in map(seasonal, PERIODS):
        size = len(model.transition), 1, len(Y)
        against_statsmodels(size, model, Y, "")
        against_statsmodels(size, model, gappy, ", gaps")


if __name__ == "__main__":
    main()
