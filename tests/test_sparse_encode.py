"""`sparse_encode` reaches the optimum, whatever the dictionary and however the arrays come."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    assert_optimal,
    fista,
    gaussian,
    lasso_objective,
    sparse_rows,
    unit_atoms,
    with_gaps,
)
from sklearn.linear_model import Lasso

from apperceive.sparse import sparse_encode

FAMILIES = ["random", "ties", "duplicates", "twins", "zeros", "low rank", "uneven", "orthogonal"]


def hard_problem(rng, family, n_atoms, n_features, field):
    atoms, X = unit_atoms(rng, n_atoms, n_features, field), gaussian(rng, (4, n_features), field)
    half = n_atoms // 2
    if family == "ties":
        values = [-1, 0, 1] if field is float else [-1, 0, 1, 1j, -1j]
        atoms, X = (rng.choice(values, a.shape).astype(field) for a in (atoms, X))
    elif family == "duplicates":
        atoms = atoms[rng.integers(0, half + 1, n_atoms)] * rng.choice([-1, 1], (n_atoms, 1))
    elif family == "twins":
        spread = 10 ** rng.uniform(-12, -2, (half, 1))
        atoms[:half] = atoms[n_atoms - half :] + spread * atoms[:half]
    elif family == "zeros":
        atoms[rng.random(n_atoms) < 0.4], X[0] = 0, 0
    elif family == "low rank":
        atoms = gaussian(rng, (n_atoms, 2), field) @ gaussian(rng, (2, n_features), field)
    elif family == "uneven":
        atoms *= 10 ** rng.uniform(-2, 2, (n_atoms, 1))
    elif family == "orthogonal":
        atoms = np.linalg.qr(atoms.T).Q.T
        atoms = atoms * rng.uniform(0.5, 2, (len(atoms), 1))
    return X, atoms


@pytest.fixture
def problem(rng, field):
    atoms = unit_atoms(rng, 24, 12, field)
    return sparse_rows(rng, atoms, 20), atoms


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("field", [float, complex])
@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32),
    n_atoms=st.integers(1, 40),
    n_features=st.integers(1, 16),
    alpha=st.sampled_from([1.0, 0.3, 0.05, 1e-3, 1e-6]),
    weight_axes=st.integers(0, 2),
    warm=st.booleans(),
    gaps=st.booleans(),
)
def test_every_row_is_optimal(
    field, family, seed, n_atoms, n_features, alpha, weight_axes, warm, gaps
):
    rng = np.random.default_rng(seed)
    X, atoms = hard_problem(rng, family, n_atoms, n_features, field)
    shape = (len(X), len(atoms))
    if weight_axes:
        alpha = alpha * rng.uniform(0.2, 2, shape[-weight_axes:])
    init = gaussian(rng, shape, field) * (rng.random(shape) < 0.5) if warm else None
    X = with_gaps(rng, X, 0.3 * gaps)
    assert_optimal(X, atoms, alpha, sparse_encode(X, atoms, alpha, init=init))


@pytest.mark.parametrize("alpha", [0.0, 1e-12, 1e-9])
@pytest.mark.parametrize("n_atoms", [6, 12, 48])
def test_a_vanishing_alpha_gives_least_squares(rng, field, n_atoms, alpha):
    atoms, X = unit_atoms(rng, n_atoms, 12, field), gaussian(rng, (50, 12), field)
    projected = X @ np.linalg.pinv(atoms) @ atoms
    assert_allclose(sparse_encode(X, atoms, alpha) @ atoms, projected, atol=1e-6)


def test_some_atoms_may_be_free_of_charge(problem):
    X, atoms = problem
    alpha = np.where(np.arange(len(atoms)) < 4, 0, 0.1)
    assert_optimal(X, atoms, alpha, sparse_encode(X, atoms, alpha))


@pytest.mark.parametrize("alpha", [0.1, 1e-3])
def test_coherent_gabor_atoms_are_no_obstacle(rng, field, alpha):
    time = np.arange(128) - np.repeat(np.linspace(32, 96, 10), 10)[:, None]
    frequencies = np.tile(np.linspace(0.05, 0.14, 10), 10)[:, None]
    atoms = np.exp(-0.5 * (time / 8) ** 2 + 2j * np.pi * frequencies * time)
    atoms = atoms.real if field is float else atoms
    atoms = atoms / np.linalg.norm(atoms, axis=1, keepdims=True)
    X = sparse_rows(rng, atoms, 40, n_active=5)
    assert_optimal(X, atoms, alpha, sparse_encode(X, atoms, alpha))


def test_real_codes_are_those_of_scikit_learn(rng):
    atoms = unit_atoms(rng, 40, 20)
    X = sparse_rows(rng, atoms, 20)
    peer = Lasso(0.1 / 20, fit_intercept=False, tol=1e-13, max_iter=100_000).fit(atoms.T, X.T)
    assert_allclose(sparse_encode(X, atoms, 0.1), peer.coef_, atol=1e-8)


def test_codes_are_those_of_fista(problem):
    X, atoms = problem
    expected = fista(atoms @ atoms.conj().T, X @ atoms.conj().T, 0.1)
    assert_allclose(sparse_encode(X, atoms, 0.1), expected, atol=1e-8)


@pytest.mark.parametrize("shape", [(4,), (1, 4), (3, 4)])
def test_four_tied_atoms_all_enter(field, shape):
    assert_allclose(sparse_encode(np.ones(shape, field), np.eye(4), 0.1), np.full(shape, 0.9))


def test_duplicate_and_zero_atoms_leave_the_objective_as_it_was(problem):
    X, atoms = problem
    padded = np.vstack([0 * atoms[:1], atoms, atoms])
    codes = sparse_encode(X, padded, 0.1)
    best = lasso_objective(X, atoms, 0.1, sparse_encode(X, atoms, 0.1))
    assert_allclose(lasso_objective(X, padded, 0.1, codes), best, rtol=1e-10)
    assert not codes[:, 0].any()


@pytest.mark.parametrize("alpha", [0.0, 0.1])
@pytest.mark.parametrize("value", [0.0, np.nan])
def test_an_empty_signal_has_a_zero_code(problem, value, alpha):
    X, atoms = problem
    assert not sparse_encode(np.full_like(X, value), atoms, alpha).any()


def test_a_missing_entry_is_a_column_left_out(rng, problem):
    X, atoms = with_gaps(rng, problem[0], 0.2), problem[1]
    for x, z in zip(X, sparse_encode(X, atoms, 0.1), strict=True):
        seen = ~np.isnan(x)
        assert_allclose(z, sparse_encode(x[seen], atoms[:, seen], 0.1), atol=1e-9)


def test_gaps_are_filled_in(rng, field):
    atoms = unit_atoms(rng, 48, 40, field)
    X = sparse_rows(rng, atoms, 30, noise=0)
    assert_allclose(sparse_encode(with_gaps(rng, X, 0.2), atoms, 1e-5) @ atoms, X, atol=1e-3)


def test_masked_entries_are_gaps(rng, problem):
    X, atoms = problem
    mask = rng.random(X.shape) < 0.2
    assert_array_equal(
        sparse_encode(np.ma.array(X, mask=mask), atoms, 0.1),
        sparse_encode(np.where(mask, np.nan, X), atoms, 0.1),
    )


LAYOUTS = {
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "fortran": np.asfortranarray,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "lists": np.ndarray.tolist,
    "objects": lambda a: a.astype(object),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_of_the_arrays_does_not_matter(problem, layout):
    X, atoms = problem
    alpha, expected = np.full((len(X), len(atoms)), 0.1), sparse_encode(X, atoms, 0.1)
    X, atoms, alpha, init = map(LAYOUTS[layout], (X, atoms, alpha, expected / 2))
    assert_allclose(sparse_encode(X, atoms, alpha, init=init), expected, atol=1e-10)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.int64])
def test_integers_are_coded_as_their_values(rng, dtype):
    X, atoms = rng.integers(0, 200, (2, 6, 8)).astype(dtype)
    assert_array_equal(sparse_encode(X, atoms, 1), sparse_encode(1.0 * X, 1.0 * atoms, 1.0))


@pytest.mark.parametrize("atom_type", "fdFD")
@pytest.mark.parametrize("data_type", "fdFD")
def test_codes_have_the_precision_of_the_data_and_are_complex_if_anything_is(
    rng, data_type, atom_type
):
    X = gaussian(rng, (10, 8), complex if data_type.isupper() else float).astype(data_type)
    atoms = unit_atoms(rng, 12, 8, complex if atom_type.isupper() else float).astype(atom_type)
    codes = sparse_encode(X, atoms, 0.1)
    assert codes.dtype.char == (data_type.upper() if atom_type.isupper() else data_type)
    assert_optimal(X, atoms.astype(complex), 0.1, codes, 1e-6 if data_type in "fF" else 1e-9)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_codes_follow_the_units_of_the_data_and_of_the_atoms(problem, scale):
    X, atoms = problem
    expected = sparse_encode(X, atoms, 0.1)
    assert_allclose(sparse_encode(scale * X, atoms, scale * 0.1) / scale, expected, atol=1e-9)
    assert_allclose(sparse_encode(X, scale * atoms, scale * 0.1) * scale, expected, atol=1e-9)


def test_each_atom_may_have_units_of_its_own(rng, problem):
    X, atoms = problem
    sizes = 10 ** rng.uniform(-4, 4, len(atoms))
    codes = sparse_encode(X, atoms * sizes[:, None], 0.1 * sizes)
    assert_allclose(codes * sizes, sparse_encode(X, atoms, 0.1), atol=1e-6)


@pytest.mark.parametrize("size", [1e-9, 1.0, 1e9])
def test_a_wild_start_does_not_change_the_optimum(rng, field, problem, size):
    X, atoms = problem
    init = size * gaussian(rng, (len(X), len(atoms)), field)
    assert_optimal(X, atoms, 0.1, sparse_encode(X, atoms, 0.1, init=init))


def test_inputs_are_never_written_to(rng, field, problem):
    X, atoms = with_gaps(rng, problem[0], 0.1), problem[1]
    shape = (len(X), len(atoms))
    inputs = [X, atoms, np.full(shape, 0.1), gaussian(rng, shape, field)]
    copies = [array.copy() for array in inputs]
    sparse_encode(*inputs[:3], init=inputs[3])
    for array, copy in zip(inputs, copies, strict=True):
        assert_array_equal(array, copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones((2, 5))}, r"shape \(n_atoms, 5\) to match the data; got \(6, 4\)"),
        ({"dictionary": np.ones((4, 6))}, r"Atoms are rows: pass dictionary\.T"),
        ({"X": np.ones((2, 2, 4))}, r"X must have shape .*; got \(2, 2, 4\)"),
        ({"X": np.ones((0, 4))}, r"X is empty: its shape is \(0, 4\)"),
        ({"X": [[1, 2, np.inf, 4]]}, r"X must be finite; got inf at \[0, 2\]\. Mark .* NaN"),
        ({"X": [[1, 2, 3, 4], [1]]}, "X must be a dense, rectangular array"),
        ({"X": [["a"] * 4]}, "X must hold real or complex numbers"),
        ({"dictionary": np.full((6, 4), np.nan)}, "dictionary must be finite; got nan"),
        ({"alpha": -0.1}, "alpha must be real and non-negative; got -0.1"),
        ({"alpha": 1j}, "alpha must be real and non-negative"),
        ({"alpha": np.inf}, r"alpha must be finite; got inf\."),
        ({"alpha": [0.1, 0.2]}, r"alpha must be a number, or have shape \(6,\) or \(2, 6\)"),
        ({"init": np.ones((2, 5))}, r"init must have the shape \(2, 6\)"),
        ({"init": np.ones((2, 6), complex)}, "be real if they are"),
        ({"n_jobs": 0}, "n_jobs must be None or a non-zero integer; got 0"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"X": np.ones((2, 4)), "dictionary": np.ones((6, 4)), "alpha": 0.1}
    with pytest.raises(ValueError, match=message):
        sparse_encode(**arguments | change)
