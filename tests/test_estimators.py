"""The estimators keep scikit-learn's conventions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import drifting_frames, gaussian, snr, unit_atoms
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from apperceive.signals import Cognit, Denoiser, Framer
from apperceive.support.checks import as_numbers


def excuses(cognit):
    reasons = {
        "check_complex_data": "Complex frames are welcome.",
        "check_dtype_object": "Bad input raises ValueError, where it expects TypeError.",
        "check_n_features_in_after_fitting": "The message calls the frames Y, where it expects X.",
        "check_estimators_empty_data_messages": "The message says 'is empty', not '0 feature(s)'.",
        "check_fit2d_predict1d": "The message gives the shapes, not 'Reshape your data'.",
    }
    for kind in ("tag", "array", "matrix"):
        reasons[f"check_estimator_sparse_{kind}"] = "The refusal says 'dense', not 'sparse'."
    if cognit.attention != "none":
        reasons |= dict.fromkeys(
            ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
            "With attention, a frame's code depends on the frames before it.",
        )
    return reasons


@parametrize_with_checks(
    [Cognit(attention=name, n_batches=4) for name in ("none", "filter", "adaptive")],
    expected_failed_checks=excuses,
)
def test_a_cognit_passes_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_clones_and_pickles_of_a_cognit_give_its_codes(rng, field, attention):
    atoms = unit_atoms(rng, 6, 8, field)
    Y = drifting_frames(rng, atoms, 60)
    cognit = Cognit(atoms, attention=attention, measurement_noise=np.full(8, 0.01)).fit(Y)
    assert_array_equal(clone(cognit).fit_transform(Y), cognit.transform(Y))
    assert_array_equal(pickle.loads(pickle.dumps(cognit)).transform(Y), cognit.transform(Y))


def test_clones_and_pickles_of_a_denoiser_give_its_signal(rng):
    x = 3 * np.sin(np.arange(500) / 3) + gaussian(rng, 500)
    denoiser = Denoiser(32).fit(x)
    assert_array_equal(clone(denoiser).fit_transform(x), denoiser.transform(x))
    assert_array_equal(pickle.loads(pickle.dumps(denoiser)).transform(x), denoiser.transform(x))


def test_fitting_again_forgets_the_first_data(rng):
    Y = gaussian(rng, (30, 4))
    cognit = Cognit(n_batches=4).fit(gaussian(rng, (20, 6), complex))
    assert_array_equal(cognit.fit_transform(Y), Cognit(n_batches=4).fit_transform(Y))


@pytest.mark.parametrize("shape", [(2003,), (2003, 2)])
def test_a_pipeline_of_a_framer_and_a_cognit_cleans_a_signal(rng, shape):
    clean = np.broadcast_to(3 * np.sin(np.arange(2003) / 3), shape[::-1]).T
    x = clean + gaussian(rng, shape)
    pipeline = make_pipeline(Framer(32, 4), Cognit(n_atoms=8, n_batches=40)).fit(x)
    assert snr(pipeline.inverse_transform(pipeline.transform(x)), clean) > snr(x, clean) + 6


def test_a_framer_needs_no_fit(rng):
    x = gaussian(rng, 64)
    assert_allclose(Framer(16).inverse_transform(Framer(16).transform(x)), x)


@pytest.mark.parametrize(
    "use",
    [
        lambda path: Cognit().transform(np.ones((9, 4))),
        lambda path: Cognit().stream(),
        lambda path: Cognit().save(path),
        lambda path: Denoiser().transform(np.ones(99)),
        lambda path: Denoiser().encode(np.ones(99)),
        lambda path: Denoiser().save(path),
    ],
)
def test_an_unfitted_model_says_so(use, tmp_path):
    with pytest.raises(NotFittedError):
        use(tmp_path / "model.npz")


def test_a_real_list_with_none_for_a_gap_stays_real():
    array = as_numbers([1, None, 3], "x", shapes={1: "(n,)"}, gaps=True)
    assert array.dtype == np.float64
    assert np.isnan(array).tolist() == [False, True, False]
