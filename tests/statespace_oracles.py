"""Direct conditioning of a state-space model's joint Gaussian. Nothing here imports the package."""

from types import SimpleNamespace

import mpmath
import numpy as np
from oracles import as_matrix, covariance, gaussian
from scipy.linalg import block_diag


def random_model(rng, n, m, field=float, forms=("full", "full"), radius=0.9, n_controls=0):
    """Return the arguments of a model with a proper prior."""
    F = gaussian(rng, (n, n), field)
    model = {
        "transition": radius * F / abs(np.linalg.eigvals(F)).max(),
        "observation": gaussian(rng, (m, n), field),
        "process_noise": covariance(rng, n, forms[0], field),
        "measurement_noise": covariance(rng, m, forms[1], field),
        "initial_mean": gaussian(rng, n, field),
        "initial_cov": covariance(rng, n, "full", field),
    }
    if n_controls:
        model["control"] = gaussian(rng, (n, n_controls), field)
        model["feedthrough"] = gaussian(rng, (m, n_controls), field)
    return model


def diffuse(model):
    return model | {"initial_mean": None, "initial_cov": None}


def low_rank(rng, size, rank, field=float):
    root = gaussian(rng, (size, rank), field)
    return root @ root.conj().T


def condition(model, Y, controls=None, *, exact=False):
    """Return the posterior of all states given all of Y, and Y's log density.

    With `exact`, the arithmetic has 150 digits, and a diffuse prior is one of variance 1e40.
    """
    is_complex = any(np.iscomplexobj(item) for item in [Y, *model.values()])
    (m, n), T = np.shape(model["observation"]), len(Y)
    lift = np.vectorize(mpmath.mpmathify, otypes=[object]) if exact else np.asarray
    flat = model["initial_cov"] is None
    F, H = lift(model["transition"]), lift(model["observation"])
    P0 = np.eye(n) * 1e40 if flat else as_matrix(model["initial_cov"], n)
    pushes = np.zeros((T, n), complex if is_complex else float)
    pushes[0] = 0 if flat else model["initial_mean"]
    if controls is not None:
        pushes[1:], Y = controls[:-1] @ model["control"].T, Y - controls @ model["feedthrough"].T
    seen = ~np.isnan(Y).ravel()
    R = np.kron(np.eye(T), as_matrix(model["measurement_noise"], m))[np.ix_(seen, seen)]
    noise = lift(block_diag(P0, *[as_matrix(model["process_noise"], n)] * (T - 1)))
    with mpmath.workdps(150):
        powers = [lift(np.eye(n))]
        for _ in range(T):
            powers.append(F @ powers[-1])
        A = np.block([[powers[t - s] * int(s <= t) for s in range(T)] for t in range(T)])
        mean, cov = A @ pushes.ravel(), A @ noise @ A.conj().T
        sensors = np.kron(np.eye(T), H)[seen]
        cross, error = cov @ sensors.conj().T, Y.ravel()[seen] - sensors @ mean
        S, cost = sensors @ cross + R, 0.0
        if seen.any():
            inverse, log_det = _invert(S, exact)
            mean, cov = mean + cross @ inverse @ error, cov - cross @ inverse @ cross.conj().T
            cost = complex(error.conj() @ inverse @ error).real + log_det
    dtype = complex if is_complex else float
    cov, steps = cov.astype(dtype).reshape(T, n, T, n), np.arange(T)
    cost += seen.sum() * np.log(np.pi if is_complex else 2 * np.pi)
    return SimpleNamespace(
        means=mean.astype(dtype).reshape(T, n),
        covariances=cov[steps, :, steps],
        lagged=cov[steps[1:], :, steps[:-1]],
        log_likelihood=-cost if is_complex else -cost / 2,
    )


def _invert(S, exact):
    if not exact:
        return np.linalg.inv(S), np.linalg.slogdet(S).logabsdet
    rows, log_det = np.hstack([S, np.eye(len(S))]), 0.0
    for i in range(len(S)):
        log_det += float(mpmath.log(abs(rows[i, i])))
        own = rows[i] / rows[i, i]
        rows -= np.outer(rows[:, i], own)
        rows[i] = own
    return rows[:, len(S) :], log_det


def assert_same_gaussians(found, means, covariances, tolerance=1e-8):
    """Compare in units of the standard deviations. A variance over 1e25 must be called unknown."""
    variances = covariances.diagonal(axis1=-2, axis2=-1).real
    known = variances < 1e25
    assert np.array_equal(~np.isnan(found[0]), known)
    assert np.array_equal(np.isinf(np.diagonal(found[1], axis1=-2, axis2=-1)), ~known)
    scale, pairs = np.sqrt(abs(variances)), known[..., None] & known[..., None, :]
    assert (abs(found[0] - means) <= tolerance * (scale + abs(means)))[known].all()
    limit = tolerance * scale[..., None] * scale[..., None, :]
    assert (abs(found[1] - covariances) <= limit)[pairs].all()


def assert_covariances(matrices):
    """They are finite, equal their conjugate transposes, and have no negative variance."""
    matrices = np.asarray(matrices)
    assert np.isfinite(matrices).all()
    assert np.array_equal(matrices, matrices.conj().swapaxes(-1, -2))
    values = np.linalg.eigvalsh(matrices)
    assert (values[..., 0] >= -1e-14 * values[..., -1]).all()


def textbook_smoother(model, Y):
    """Return filtered and smoothed means and covariances by Algorithm 5, with no steady state."""
    F, H = model["transition"], model["observation"]
    Q, R = as_matrix(model["process_noise"], len(F)), as_matrix(model["measurement_noise"], len(H))
    mean, P, means, covariances = model["initial_mean"], model["initial_cov"], [], []
    for y in Y:
        seen = ~np.isnan(y)
        S = H[seen] @ P @ H[seen].conj().T + R[np.ix_(seen, seen)]
        G = P @ H[seen].conj().T @ np.linalg.inv(S)
        means.append(mean + G @ (y[seen] - H[seen] @ mean))
        P = P - G @ S @ G.conj().T
        covariances.append((P + P.conj().T) / 2)
        mean, P = F @ means[-1], F @ covariances[-1] @ F.conj().T + Q
    filtered = np.array(means), np.array(covariances)
    for t in reversed(range(len(Y) - 1)):
        ahead = F @ covariances[t] @ F.conj().T + Q
        J = covariances[t] @ F.conj().T @ np.linalg.inv(ahead)
        means[t] = means[t] + J @ (means[t + 1] - F @ means[t])
        covariances[t] = covariances[t] + J @ (covariances[t + 1] - ahead) @ J.conj().T
    return filtered, (np.array(means), np.array(covariances))
