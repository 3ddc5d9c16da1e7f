"""`sparse_encode` against SPAMS, celer and PyLops."""

import warnings
from functools import partial

import numpy as np
import pylops
import spams
from celer import GroupLasso

from apperceive.sparse import sparse_encode
from benchmarks.inputs import complex_gabor, normal, sparse_signals, unit
from benchmarks.measure import duration, lasso_objective, race, row, table

ALPHA = 0.1
N_PEER_SIGNALS = 100  # The complex peers are timed on this many, and compared per signal.


def spams_lasso(X, D):
    return spams.lasso(X.T, D=D.T, lambda1=ALPHA, numThreads=1)


def celer_lasso(X, D, effort):
    """The complex lasso as a real group lasso, with a group for each atom."""
    design = np.stack([D.view(float), (1j * D).view(float)], axis=1).reshape(2 * len(D), -1).T
    model = GroupLasso(2, ALPHA / len(design), tol=10 ** (-effort / 2), fit_intercept=False)
    with warnings.catch_warnings(action="ignore"):
        return np.array([model.fit(design, x.view(float)).coef_ for x in X]).view(complex)


def pylops_lasso(X, D, effort):
    operator = pylops.MatrixMult(D.T.copy(), otherdims=(len(X),), dtype=complex)
    step, n_steps = 1 / np.linalg.norm(D, 2) ** 2, round(10 * 1.4**effort)
    codes = pylops.optimization.sparsity.fista(
        operator, X.T.ravel(), niter=n_steps, eps=2 * ALPHA, alpha=step, tol=0
    )[0]
    return codes.reshape(len(D), -1).T


def time_to_optimum(peer, X, D):
    """Time a peer at the least effort that comes within 1e-6 of the optimal objective."""
    optimum = lasso_objective(X, sparse_encode(X, D, ALPHA), D, ALPHA)
    for effort in range(2, 30):
        if lasso_objective(X, peer(X, D, effort), D, ALPHA) <= optimum * (1 + 1e-6):
            return race(partial(peer, X, D, effort), repeats=2)[0] / len(X)
    return np.inf


def main():
    rng = np.random.default_rng(0)
    real(rng)
    complex_(rng)


def real(rng):
    table("Real lasso", "Atoms × length", "Signals", "apperceive", "SPAMS", "Ratio", "Two threads")
    for n_atoms, length, n_active, n_signals, dtype in [
        (256, 64, 8, 10_000, np.float64),
        (256, 64, 8, 10_000, np.float32),
        (64, 32, 4, 50_000, np.float64),
        (1024, 256, 24, 2_000, np.float64),
    ]:
        D = unit(rng.normal(size=(n_atoms, length))).astype(dtype)
        X = sparse_signals(D, n_signals, n_active, rng).astype(dtype)
        ours = partial(sparse_encode, X, D, ALPHA)
        codes = ours(), spams_lasso(X, D).toarray().T
        own, peer = (lasso_objective(X, Z.astype(float), D, ALPHA) for Z in codes)
        assert own <= peer * (1 + 1e-6)
        one, two, other = race(
            partial(ours, n_jobs=1), partial(ours, n_jobs=2), partial(spams_lasso, X, D), repeats=9
        )
        size = f"{n_atoms} × {length}" + ", float32" * (dtype == np.float32)
        times = duration(one / n_signals), duration(other / n_signals)
        row(size, f"{n_signals:,}", *times, f"{other / one:.1f}x", f"{one / two:.2f}x")

    D = unit(rng.normal(size=(256, 64)))
    X = sparse_signals(D, 1000, 8, rng)
    one, other = race(
        lambda: [sparse_encode(x, D, ALPHA) for x in X],
        lambda: [spams_lasso(x[None], D) for x in X],
    )
    times = duration(one / len(X)), duration(other / len(X))
    row("256 × 64", "1 a call", *times, f"{other / one:.1f}x", "")


def complex_(rng):
    table("Complex lasso", "Dictionary", "apperceive", "celer", "PyLops", "Ratio", "Two threads")
    for name, D, n_active in [
        ("Gabor, 100 × 128", complex_gabor(), 5),
        ("Gabor, 400 × 256", complex_gabor(25, 16, 256), 10),
        ("Random, 128 × 32", unit(normal(rng, (128, 32), True)), 5),
    ]:
        X = sparse_signals(D, 2000, n_active, rng)
        ours = partial(sparse_encode, X, D, ALPHA)
        peers = [time_to_optimum(p, X[:N_PEER_SIGNALS], D) for p in (celer_lasso, pylops_lasso)]
        one, two = race(partial(ours, n_jobs=1), partial(ours, n_jobs=2), repeats=9) / len(X)
        row(name, *map(duration, [one, *peers]), f"{min(peers) / one:.0f}x", f"{one / two:.2f}x")
