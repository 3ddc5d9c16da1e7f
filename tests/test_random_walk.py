"""The random walk's filter and noise levels, against dense textbook forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import as_matrix, covariance, gaussian, literal_filter, unit_atoms, with_gaps
from scipy.linalg import block_diag
from scipy.optimize import minimize

from apperceive.statespace import RandomWalk, RandomWalkFilter, fit_noise

FORMS = ["scalar", "diagonal", "full"]


def simulate(rng, atoms, Q, R, shape):
    field = complex if np.iscomplexobj(atoms) else float
    steps, noise = (
        gaussian(rng, (*shape, size), field) @ np.linalg.cholesky(as_matrix(C, size)).T
        for C, size in zip((Q, R), atoms.shape, strict=True)
    )
    return steps.cumsum(axis=-2) @ atoms + noise


def dense_cost(sequences, atoms, Q, R):
    """Return the negative log likelihood, up to a factor, with a flat prior on the first state."""
    (m, n), n_frames = atoms.shape, sequences.shape[1]
    W, times = atoms.T, np.arange(n_frames)
    walk = np.kron(np.minimum.outer(times, times), W @ as_matrix(Q, m) @ W.conj().T)
    total = walk + block_diag(*[as_matrix(R, n)] * n_frames)
    contrasts = np.linalg.svd(np.tile(W, (n_frames, 1))).U[:, min(m, n) :].conj().T
    C, y = contrasts @ total @ contrasts.conj().T, contrasts @ sequences.reshape(-1, len(walk)).T
    return len(sequences) * np.linalg.slogdet(C).logabsdet + np.vdot(y, np.linalg.solve(C, y)).real


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("n_atoms", [4, 9])
@pytest.mark.parametrize("measurement", FORMS)
@pytest.mark.parametrize("process", FORMS)
def test_information_is_that_of_algorithms_3_and_4(rng, field, process, measurement, n_atoms, gaps):
    atoms = unit_atoms(rng, n_atoms, 6, field)
    Q, R = covariance(rng, n_atoms, process, field), 0.2 * covariance(rng, 6, measurement, field)
    frames = simulate(rng, atoms, Q, R, (60,))
    if gaps:  # Early on, so that the filter has time to settle again.
        frames[:10] = with_gaps(rng, frames[:10], 0.3)
        frames[[4, 5, 50]] = np.nan
    model = RandomWalk(atoms, Q, R)
    right = model.basis.conj().T / model.noise_var
    found = [
        (posterior.left * weights @ right, vector @ right)
        for posterior in RandomWalkFilter(model).update(frames)
        for weights, vector in zip(posterior.weights, posterior.vectors, strict=True)
    ]
    for ours, literal in zip(found, literal_filter(frames, atoms, Q, R), strict=True):
        assert_allclose(ours[0], literal[0], rtol=0, atol=1e-9)
        assert_allclose(ours[1], literal[1], rtol=0, atol=1e-9)


@pytest.mark.parametrize("fitted", [(1, 1), (1, 0), (0, 1)], ids=["both", "process", "measurement"])
@pytest.mark.parametrize("n_atoms", [2, 5])
@pytest.mark.parametrize("form", FORMS)
def test_fitted_noise_maximises_the_dense_likelihood(rng, field, form, n_atoms, fitted):
    atoms = unit_atoms(rng, n_atoms, 3, field)
    Q, R = covariance(rng, n_atoms, form, field), covariance(rng, 3, form, field)
    sequences = simulate(rng, atoms, 0.4 * Q, 2 * R, (40, 10))

    def cost(logs):
        q, r = np.exp(logs * fitted)
        return dense_cost(sequences, atoms, q * Q, r * R)

    expected = np.exp(minimize(cost, [0.0, 0.0], method="L-BFGS-B", tol=1e-13).x)
    cases = [(RandomWalk(atoms, Q, R), part) for part in np.split(sequences, [1])]
    found = fit_noise(cases, process=bool(fitted[0]), measurement=bool(fitted[1]))
    assert_allclose([found.process, found.measurement], expected, rtol=1e-3)


@pytest.mark.parametrize(("q", "r"), [(0.05, 0.1), (1e-13, 1e-11), (3e9, 1e9)])
def test_noise_levels_are_recovered(rng, field, q, r):
    atoms = unit_atoms(rng, 6, 10, field)
    found = fit_noise([(RandomWalk(atoms, 1.0, 1.0), simulate(rng, atoms, q, r, (4, 1000)))])
    assert_allclose([found.process, found.measurement], [q, r], rtol=0.1)


def test_fit_noise_with_nothing_to_fit_leaves_both_factors_at_one(rng):
    cases = [(RandomWalk(np.eye(3), 1.0, 1.0), 5 * gaussian(rng, (1, 20, 3)).cumsum(axis=1))]
    found = fit_noise(cases, process=False, measurement=False)
    assert (found.process, found.measurement) == (1, 1)


def test_filtering_leaves_the_frames_as_they_were(rng):
    frames = gaussian(rng, (9, 3))
    copy = frames.copy()
    list(RandomWalkFilter(RandomWalk(np.eye(3), np.inf, 1.0)).update(frames))
    assert_allclose(frames, copy, rtol=0)


def test_a_real_model_does_not_silently_drop_the_imaginary_part(rng):
    frames, model = gaussian(rng, (5, 3), complex), RandomWalk(np.eye(3), np.inf, 1.0)
    with pytest.raises(ValueError, match="complex"):
        list(RandomWalkFilter(model).update(frames))
