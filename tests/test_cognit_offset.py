"""A cognit that learns from raw counts, whose offset dwarfs the signal."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import gaussian, sparse_rows, unit_atoms, with_gaps

from apperceive import load
from apperceive.signals import Cognit, Framer
from apperceive.sparse import sparse_encode


def clean_frames(cognit, Y):
    return cognit.inverse_transform(cognit.fit_transform(Y))


@pytest.mark.parametrize("attention", ["none", "adaptive"])
def test_frames_with_a_large_offset_come_back_cleaner(rng, attention):
    clean = 136 + 136j + 3 * np.exp(0.3j * np.arange(1500))
    noisy = clean + 3 * gaussian(rng, clean.shape, complex)
    framer, cognit = Framer(32, 4).fit(noisy), Cognit(attention=attention)
    estimate = framer.inverse_transform(clean_frames(cognit, framer.transform(noisy)))
    assert np.mean(abs(estimate - clean) ** 2) < 0.5 * np.mean(abs(noisy - clean) ** 2)


@pytest.mark.parametrize("offset", [50.0, 50.0 * np.arange(16)], ids=["common", "each its own"])
def test_an_offset_costs_no_accuracy(rng, field, offset):
    clean = sparse_rows(rng, unit_atoms(rng, 16, 16, field), 1000, noise=0)
    Y = with_gaps(rng, clean + 0.1 * gaussian(rng, clean.shape, field), 0.01)
    without, beside = (
        np.mean(abs(clean_frames(Cognit(n_batches=60), Y + level) - level - clean) ** 2)
        for level in (0, offset)
    )
    assert beside < 1.15 * without


def test_the_mean_is_kept_by_streams_files_and_single_precision(rng, tmp_path):
    Y = (9 + gaussian(rng, (60, 4))).astype(np.float32)
    cognit = Cognit(n_batches=4).fit(Y)
    cognit.save(tmp_path / "model.npz")
    codes = cognit.transform(Y)
    assert_allclose(cognit.mean_, 9, atol=0.3)
    assert_array_equal(load(tmp_path / "model.npz").stream().push(Y), codes, strict=True)
    assert cognit.inverse_transform(codes).dtype == np.float32


def test_a_given_dictionary_gets_a_mean_only_on_request(rng):
    atoms, Y = unit_atoms(rng, 6, 8), 9 + gaussian(rng, (60, 8))
    for centre, mean in (("auto", 0), (True, Y.mean())):
        codes = Cognit(atoms, attention="none", alpha=0.3, centre=centre).fit_transform(Y)
        assert_allclose(codes, sparse_encode(Y - mean, atoms, 0.3), atol=1e-9)


def test_frames_with_no_offset_get_no_mean(rng):
    assert not Cognit(n_batches=4).fit(gaussian(rng, (100, 4))).mean_.any()
