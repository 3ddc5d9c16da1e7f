"""Learning a dictionary, and measuring one."""

from itertools import combinations, permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import gaussian, lasso_objective, sparse_rows, unit_atoms, with_gaps
from scipy.linalg import hadamard

from apperceive.sparse import (
    conformity,
    learn_dictionary,
    mutual_coherence,
    recovery_bound,
    sparse_encode,
)


@pytest.fixture
def planted(rng, field):
    atoms = unit_atoms(rng, 24, 16, field)
    return sparse_rows(rng, atoms, 2000, n_active=2), atoms


def worst_match(learnt, atoms):
    return abs(atoms @ learnt.conj().T).max(axis=1).min()


def test_every_planted_atom_is_found_with_defaults(planted):
    X, atoms = planted
    learnt = learn_dictionary(X, 24)
    assert_allclose(np.linalg.norm(learnt, axis=1), 1)
    assert worst_match(learnt, atoms) > 0.99


def test_atoms_are_found_through_gaps(rng, planted):
    X, atoms = planted
    assert worst_match(learn_dictionary(with_gaps(rng, X, 0.2), 24), atoms) > 0.98


@pytest.mark.parametrize("fault", ["duplicate", "zero", "unused"])
def test_useless_atoms_of_a_start_are_replaced(planted, fault):
    X, atoms = (np.pad(array, [(0, 0), (0, 3)]) for array in planted)
    init = atoms.copy()
    init[:3] = {"duplicate": atoms[3], "zero": 0, "unused": np.eye(19)[-3:]}[fault]
    assert worst_match(learn_dictionary(X, init=init), atoms) > 0.99


def test_the_gradient_rule_takes_the_step_of_equations_4_20_and_4_29(rng, field, planted):
    X, start = planted[0][:200], unit_atoms(rng, 24, 16, field)
    Z = sparse_encode(X, start, 0.1)
    W = start.T
    change = sum(np.outer(y - W @ z.conj(), z) for y, z in zip(X, Z.conj(), strict=True))
    W = W + 0.3 / (abs(Z) ** 2).sum(axis=0).max() * change
    options = {"n_batches": 1, "rule": "gradient", "learning_rate": 0.3}
    stepped = learn_dictionary(X, alpha=0.1, init=start, **options)
    assert_allclose(stepped, (W / np.linalg.norm(W, axis=0)).T, atol=1e-12)


@pytest.mark.parametrize("rule", ["block", "gradient"])
def test_learning_lowers_the_objective_on_unseen_rows(rng, field, planted, rule):
    (seen, unseen), start = np.split(planted[0], 2), unit_atoms(rng, 24, 16, field)
    learnt = learn_dictionary(seen, alpha=0.1, init=start, rule=rule, n_batches=40)
    before, after = (
        lasso_objective(unseen, atoms, 0.1, sparse_encode(unseen, atoms, 0.1)).mean()
        for atoms in (start, learnt)
    )
    assert after < 0.7 * before


@pytest.mark.parametrize("rule", ["block", "gradient"])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_default_does_not_depend_on_units(planted, rule, scale):
    X, options = planted[0], {"n_batches": 30, "rule": rule}
    expected = learn_dictionary(X, 24, **options)
    assert_allclose(learn_dictionary(scale * X, 24, **options), expected, atol=1e-6)


def test_the_seed_alone_decides_the_result(planted):
    first, again, other = (
        learn_dictionary(planted[0], n_batches=5, random_state=seed) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_single_precision_stays_single_and_inputs_stay_as_they_were(rng, field, planted):
    dtype = np.float32 if field is float else np.complex64
    X, init = with_gaps(rng, planted[0], 0.1).astype(dtype), 2 * planted[1]
    copies = X.copy(), init.copy()
    assert learn_dictionary(X, init=init, n_batches=3).dtype == dtype
    assert_array_equal(X, copies[0])
    assert_array_equal(init, copies[1])


@pytest.mark.parametrize("rule", ["block", "gradient"])
@pytest.mark.parametrize(
    "X",
    [np.zeros((9, 4)), np.ones((9, 4)), [[1, 2, 3]], [[1], [-2]], [[1, np.nan], [2, np.nan]]],
    ids=["zeros", "equal rows", "one row", "one feature", "dead feature"],
)
def test_meagre_data_still_give_unit_atoms(X, rule):
    atoms = learn_dictionary(X, 6, n_batches=40, rule=rule)
    assert_allclose(np.linalg.norm(atoms, axis=1), np.ones(6))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones(4)}, r"X must have shape \(n_samples, n_features\); got \(4,\)"),
        ({"X": np.full((5, 4), np.nan)}, "X holds no data"),
        ({"n_atoms": 2.5}, "n_atoms must be a whole number of at least 1; got 2.5"),
        ({"alpha": -1}, "alpha must be a non-negative, finite number; got -1"),
        ({"rule": "svd"}, "rule must be one of 'block', 'gradient'; got 'svd'"),
        ({"batch_size": 0}, "batch_size must be a whole number"),
        ({"n_atoms": 3, "init": np.eye(4)}, "init must have n_atoms = 3 rows; got 4"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        learn_dictionary(**{"X": np.ones((5, 4))} | change)


def test_coherence_is_the_largest_cosine_between_two_atoms(rng, field):
    atoms = gaussian(rng, (7, 5), field)
    cosines = [
        abs(np.vdot(a, b)) / (np.linalg.norm(a) * np.linalg.norm(b))
        for a, b in combinations(atoms, 2)
    ]
    assert mutual_coherence(atoms) == pytest.approx(max(cosines))
    assert mutual_coherence(atoms[:1]) == 0


@pytest.mark.parametrize("pair", [(3, 599), (300, 301), (255, 256)])
def test_coherence_finds_one_close_pair_among_many_atoms(pair):
    atoms = np.eye(600)
    atoms[pair] = 0.75
    assert mutual_coherence(atoms) == pytest.approx(0.6)


def test_the_recovery_bound_of_spikes_and_walsh_functions_is_as_worked_by_hand():
    atoms = np.vstack([np.eye(64), hadamard(64)])  # The coherence is 1/8.
    assert recovery_bound(atoms, 2, 0.5, norm="l0") == pytest.approx(128 / (1 - 3 / 8))
    assert recovery_bound(atoms, 2, 0.5) == pytest.approx(128 / (1 - 7 / 8))
    assert recovery_bound(atoms, 3, 0.5) == np.inf


def test_conformity_is_the_best_over_all_pairings(rng, field):
    learnt, original = unit_atoms(rng, 5, 4, field), unit_atoms(rng, 5, 4, field)
    best = max(abs(np.vecdot(learnt[list(p)], original)).mean() for p in permutations(range(5)))
    assert conformity(learnt, original) == pytest.approx(best)


def test_conformity_ignores_order_size_and_phase_but_counts_absent_atoms(rng, field):
    atoms = unit_atoms(rng, 8, 6, field)
    disguised = rng.permutation(atoms) * gaussian(rng, (8, 1), field)
    assert conformity(disguised, atoms) == pytest.approx(1)
    assert conformity(disguised[:6], atoms) == pytest.approx(6 / 8)


def test_an_alpha_that_silences_every_code_is_refused(rng):
    with pytest.raises(ValueError, match="every code is zero"):
        learn_dictionary(1e-3 * rng.normal(size=(50, 8)), 4, alpha=0.15, n_batches=3)
