"""Slow, plain routes to the answers, and seeded inputs. Nothing here imports the package."""

import numpy as np


def gaussian(rng, shape, field=float):
    """Return white noise of unit variance, circular if it is complex."""
    if field is float:
        return rng.normal(size=shape)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def unit_atoms(rng, n_atoms, n_features, field=float):
    atoms = gaussian(rng, (n_atoms, n_features), field)
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def sparse_rows(rng, atoms, n_rows, n_active=3, noise=0.02):
    field = complex if np.iscomplexobj(atoms) else float
    active = rng.random((n_rows, len(atoms))).argsort(axis=1) < n_active
    codes = gaussian(rng, active.shape, field) * active
    return codes @ atoms + noise * gaussian(rng, (n_rows, atoms.shape[1]), field)


def drifting_frames(rng, atoms, n_frames, n_active=3, step=0.1, noise=0.1):
    """Return noisy frames of a few atoms whose amplitudes follow a random walk."""
    field = complex if np.iscomplexobj(atoms) else float
    walk = 2 + np.cumsum(step * gaussian(rng, (n_frames, n_active), field), axis=0)
    clean = walk @ atoms[rng.choice(len(atoms), n_active, replace=False)]
    return clean + noise * gaussian(rng, clean.shape, field)


def with_gaps(rng, values, share):
    return np.where(rng.random(values.shape) < share, np.nan, values)


def covariance(rng, size, form, field=float):
    """Return a "scalar", "diagonal" or "full" covariance whose variances are about 1."""
    if form != "full":
        return rng.uniform(0.5, 2, size if form == "diagonal" else None)
    root = gaussian(rng, (size, 2 * size), field)
    return root @ root.conj().T / (2 * size)


def as_matrix(value, size):
    return np.asarray(value) if np.ndim(value) == 2 else np.eye(size) * value


def snr(estimate, clean):
    """Return the signal-to-noise ratio in decibels."""
    return 10 * np.log10(np.sum(abs(clean) ** 2) / np.sum(abs(estimate - clean) ** 2))


def lasso_objective(X, atoms, alpha, Z):
    misfit = np.nansum(abs(X - Z @ atoms) ** 2, axis=-1)
    return misfit / 2 + np.sum(alpha * abs(Z), axis=-1)


def optimality_error(pull, alpha, Z):
    """Return how far `pull`, the smooth part's negative gradient, is from alpha·∂|Z|."""
    errors = np.where(Z != 0, abs(pull - alpha * np.sign(Z)), abs(pull) - alpha)
    return np.maximum(errors, 0).max()


def assert_optimal(X, atoms, alpha, Z, tolerance=1e-9):
    """Check the lasso's optimality conditions, relative to the largest correlation."""
    assert np.isfinite(Z).all()
    seen, adjoint = ~np.isnan(X), atoms.conj().T
    pull = np.where(seen, X - Z @ atoms, 0) @ adjoint
    scale = abs(np.where(seen, X, 0) @ adjoint).max()
    assert optimality_error(pull, alpha, Z) <= tolerance * scale + 1e-13 * np.max(alpha)


def fista(gram, correlations, alpha, n_steps=3000):
    """Minimise ½ z·gram·zᴴ − Re(z·cᴴ) + Σ alpha |z| by restarted proximal gradients."""
    rate = 1 / np.linalg.norm(gram, 2)
    z = ahead = np.zeros_like(correlations)
    t = 1.0
    for _ in range(n_steps):
        moved = ahead + rate * (correlations - ahead @ gram)
        new = np.sign(moved) * np.maximum(abs(moved) - rate * alpha, 0)
        if np.vdot(ahead - new, new - z).real > 0:
            t = 1.0
        t_next = (1 + np.sqrt(1 + 4 * t * t)) / 2
        z, ahead, t = new, new + (t - 1) / t_next * (new - z), t_next
    return z


def literal_filter(frames, atoms, Q, R):
    """Yield each frame's (J, ψ) by Amiri's Algorithm 4, which for real input is Algorithm 3.

    He writes y = W z* with atoms in columns, so his z is the conjugate of the code, and the code's
    Q is conjugated too. R⁻¹ stands where he has 1/σ². Missing sensors are left out. The mean m of
    the code solves m @ J = ψ.
    """
    m, n = atoms.shape
    W, Q, R = atoms.T, as_matrix(Q, m).conj(), as_matrix(R, n)
    J, psi = np.zeros((m, m)), np.zeros(m)
    for y in frames:
        A = np.eye(m) - J @ np.linalg.inv(J + np.linalg.inv(Q))
        J, psi = A @ J, A @ psi
        seen = ~np.isnan(y)
        weighted = W[seen].T @ np.linalg.inv(R[np.ix_(seen, seen)]).conj()
        J, psi = J + weighted @ W[seen].conj(), psi + weighted @ y[seen].conj()
        yield J, psi.conj()
