"""FISTA reaches the optimum that the exact solver finds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import gaussian, unit_atoms

from apperceive.sparse import sparse_encode

fista = pytest.importorskip("apperceive.sparse.fista")


def objective(X, Z, atoms, alpha):
    return 0.5 * np.nansum(abs(X - Z @ atoms) ** 2, axis=1) + np.sum(
        alpha * abs(Z).astype(float), axis=1
    )


def assert_optimal(X, atoms, alpha, within, **settings):
    Z = sparse_encode(X, atoms, alpha, solver="fista", **settings)
    X = X.astype(np.result_type(X, float))
    least = objective(X, sparse_encode(X, atoms, alpha), atoms, alpha)
    assert (objective(X, Z, atoms, alpha) <= least * (1 + within)).all()
    return Z


@pytest.mark.parametrize("n_atoms", [10, 40], ids=["by the Gram matrix", "by the atoms"])
def test_every_row_is_within_its_tolerance_of_the_optimum(rng, field, n_atoms):
    X, atoms = gaussian(rng, (8, 12), field), unit_atoms(rng, n_atoms, 12, field)
    assert_optimal(X, atoms, 0.2, 1e-6)
    assert_optimal(X, atoms, 0.2, 1e-11, tol=1e-11)


def test_a_looser_tolerance_stops_sooner_and_still_holds(rng):
    X, atoms = gaussian(rng, (8, 12)), unit_atoms(rng, 40, 12)
    rough = assert_optimal(X, atoms, 0.05, 0.1, tol=0.1)
    assert abs(rough - sparse_encode(X, atoms, 0.05)).max() > 1e-3


def test_gaps_prices_and_awkward_atoms_need_no_care(rng):
    X, atoms = gaussian(rng, (8, 12)), unit_atoms(rng, 40, 12) * rng.uniform(1e-3, 1e3, (40, 1))
    atoms[0], atoms[1], X[0], X[1] = 0, atoms[2], 0, np.nan
    X[2:, ::5] = np.nan
    Z = assert_optimal(X, atoms, rng.uniform(1, 50, (8, 40)), 1e-6)
    assert not Z[:2].any()


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_single_precision_stays_single_in_any_units(rng, scale):
    X, atoms = (scale * gaussian(rng, (8, 12))).astype(np.float32), unit_atoms(rng, 40, 12)
    assert assert_optimal(X, atoms, 0.2 * scale, 1e-4).dtype == np.float32


def test_rows_leave_the_batch_without_disturbing_the_others(rng, monkeypatch):
    monkeypatch.setattr(fista, "_CPU_ENTRIES", 64 * 40)
    X, atoms = gaussian(rng, (150, 12)), unit_atoms(rng, 40, 12)
    Z = assert_optimal(X, atoms, 0.2, 1e-6)
    assert_allclose(sparse_encode(X[7], atoms, 0.2, solver="fista"), Z[7], atol=1e-9)


def test_a_start_at_the_optimum_stays_there(rng):
    X, atoms = gaussian(rng, (8, 12)), 3 * unit_atoms(rng, 40, 12)
    exact = sparse_encode(X, atoms, 0.05)
    found = sparse_encode(X, atoms, 0.05, solver="fista", init=exact, tol=0.5)
    assert_allclose(found, exact, atol=1e-9)


def test_rows_that_would_take_too_long_are_solved_exactly(rng, monkeypatch):
    monkeypatch.setattr(fista, "MAX_STEPS", 1)
    X, atoms = gaussian(rng, (8, 12)), unit_atoms(rng, 40, 12)
    assert_array_equal(sparse_encode(X, atoms, 1e-3, solver="fista"), sparse_encode(X, atoms, 1e-3))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 0.0, "solver": "fista"}, "alpha to be positive"),
        ({"alpha": 1.0, "solver": "fista", "tol": 0}, "tol must be a positive"),
        ({"alpha": 1.0, "solver": "ista"}, "'active-set', 'fista'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        sparse_encode(np.ones((2, 3)), np.eye(3), **settings)
