"""Results do not depend on threads, and the pool survives errors, nesting and a fork."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracles import drifting_frames, gaussian, sparse_rows, unit_atoms, with_gaps
from threadpoolctl import threadpool_info, threadpool_limits

from apperceive.signals import Cognit, denoise
from apperceive.sparse import learn_dictionary, sparse_encode
from apperceive.support.threads import n_threads, parallel_map, serial_blas

pytestmark = pytest.mark.skipif(n_threads(None) < 2, reason="Only one thread is allowed here.")


@pytest.fixture
def problem(rng, field):
    atoms = unit_atoms(rng, 128, 24, field)
    X = sparse_rows(rng, atoms, 1500)
    X[700, 3] = np.nan
    return X, atoms


@pytest.mark.parametrize("n_jobs", [None, 2, 64, -1, -2])
def test_codes_have_the_same_bits_for_any_n_jobs(problem, n_jobs):
    expected = sparse_encode(*problem, 0.1, n_jobs=1)
    assert_array_equal(sparse_encode(*problem, 0.1, n_jobs=n_jobs), expected)


def test_learnt_atoms_have_the_same_bits_for_any_n_jobs(problem):
    options = {"n_atoms": 128, "n_batches": 12, "batch_size": 1024}
    assert_array_equal(*(learn_dictionary(problem[0], n_jobs=n, **options) for n in (1, 2)))


def test_a_cognit_gives_the_same_bits_for_any_n_jobs(rng, field, attention):
    atoms = unit_atoms(rng, 10, 12, field)
    Y = np.array([drifting_frames(rng, atoms, 300) for _ in range(3)])
    cognits = [Cognit(atoms, attention=attention, n_jobs=n) for n in (1, 2)]
    assert_array_equal(*(cognit.fit_transform(Y) for cognit in cognits))


def test_denoise_gives_the_same_bits_for_any_n_jobs(rng, field):
    x = with_gaps(rng, 3 * np.sign(np.sin(np.arange(1500) / 9)) + gaussian(rng, 1500, field), 0.01)
    assert_array_equal(denoise(x, n_jobs=1), denoise(x, n_jobs=2))


def test_several_threads_may_encode_at_once(problem):
    alphas = np.linspace(0.1, 0.3, 8)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda alpha: sparse_encode(*problem, alpha), alphas))
    assert_array_equal(found, [sparse_encode(*problem, alpha, n_jobs=1) for alpha in alphas])


def test_several_threads_may_share_one_cognit(rng, attention):
    atoms = unit_atoms(rng, 10, 12)
    sequences = [drifting_frames(rng, atoms, 300) for _ in range(6)]
    cognit = Cognit(atoms, attention=attention).fit(sequences[0])
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(cognit.transform, sequences))
    assert_array_equal(found, cognit.transform(sequences))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="Needs fork.")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_can_encode_after_its_parent_has(problem):
    expected = sparse_encode(*problem, 0.1, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(sparse_encode, (*problem, 0.1), {"n_jobs": 2})
        assert_array_equal(child.get(timeout=120), expected)


def test_two_items_really_run_side_by_side():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(parallel_map(lambda _: meeting.wait(), range(2), 2)) == [0, 1]


def test_nested_maps_keep_their_order():
    table = parallel_map(lambda a: parallel_map(lambda b: a * b, range(20), 2), range(20), 2)
    assert_array_equal(table, np.outer(range(20), range(20)))


def test_an_error_reaches_the_caller_and_the_pool_lives_on():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda a: 1 / (a - 5), range(50), 2)
    assert parallel_map(abs, [-1, -2], 2) == [1, 2]


def test_blas_gets_its_threads_back_when_the_last_holder_leaves():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        with serial_blas():
            with serial_blas():
                pass
            assert blas_threads() <= {1}
        assert blas_threads() == before
