"""Models come back from their files as they were, and other files are refused clearly."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from oracles import covariance, drifting_frames, gaussian, unit_atoms

from apperceive import load
from apperceive.signals import Cognit, Denoiser


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


@pytest.fixture
def saved(rng, path):
    Cognit(np.eye(3), attention="filter").fit(gaussian(rng, (20, 3))).save(path)
    return path


def rewrite(path, header_changes=(), array_changes=()):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].item()) | dict(header_changes)
    np.savez(path, **arrays | {"header": json.dumps(header)} | dict(array_changes))


@pytest.mark.parametrize("noise", ["auto", "scalar", "diagonal", "full", "infinite"])
def test_a_cognit_comes_back_with_its_parameters_and_codes(rng, field, attention, noise, path):
    atoms = unit_atoms(rng, 5, 6, field)
    Y = drifting_frames(rng, atoms, 40)
    Q, R = (np.inf if noise == "infinite" else "auto"), "auto"
    if noise not in ("auto", "infinite"):
        Q, R = (0.01 * covariance(rng, size, noise, field) for size in atoms.shape)
    cognit = Cognit(atoms, None, attention, "auto", Q, R).fit(Y)
    cognit.save(path)
    loaded = load(path)
    assert_equal(loaded.get_params(), cognit.get_params())
    assert_array_equal(loaded.transform(Y), cognit.transform(Y), strict=True)
    assert_array_equal(loaded.stream().push(Y), cognit.stream().push(Y))
    assert_array_equal(loaded.fit_transform(Y), cognit.transform(Y))


@pytest.mark.parametrize(
    "seed", [None, np.int64(3), np.random.default_rng(0), np.random.RandomState(0)], ids=type
)
def test_a_learnt_cognit_is_saved_whatever_its_seed(rng, seed, path):
    Y = gaussian(rng, (30, 4)).astype(np.float32)
    cognit = Cognit(n_atoms=np.int64(3), n_batches=4, random_state=seed).fit(Y)
    cognit.save(path)
    assert_array_equal(load(path).transform(Y), cognit.transform(Y), strict=True)


@pytest.mark.parametrize("n_atoms", ["auto", 6])
def test_a_denoiser_comes_back_with_its_parameters_and_output(rng, field, attention, n_atoms, path):
    x = 3 * np.sin(np.arange(300) / 2)[:, None] + gaussian(rng, (300, 2), field)
    denoiser = Denoiser(16, n_atoms=n_atoms, attention=attention).fit(x)
    denoiser.save(path)
    loaded = load(path)
    assert loaded.get_params() == denoiser.get_params()
    assert_array_equal(loaded.transform(x), denoiser.transform(x), strict=True)
    assert_array_equal(loaded.encode(x), denoiser.encode(x), strict=True)


def test_the_file_is_plain_arrays_and_a_json_header(saved):
    with np.load(saved, allow_pickle=False) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].item(), parse_constant=pytest.fail)
    assert (header["kind"], header["format_version"]) == ("cognit", 1)


def test_the_file_has_exactly_the_name_given(saved):
    load(saved).save(str(saved.with_name("no suffix")))
    assert {file.name for file in saved.parent.iterdir()} == {"model.npz", "no suffix"}


def test_a_file_cut_short_is_refused(saved):
    whole = saved.read_bytes()
    for length in range(0, len(whole), 97):
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="not an apperceive model file, or is damaged"):
            load(saved)


def test_a_damaged_byte_is_refused_or_harmless(saved):
    whole, Y = saved.read_bytes(), np.ones((3, 3))
    expected = load(saved).transform(Y)
    for place in range(len(whole) - 260, len(whole)):  # The archive's table of contents.
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            model = load(saved)
        except ValueError:
            continue
        assert_array_equal(model.transform(Y), expected)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(b"time,value\n0,1\n"),
        lambda file: np.save(file, np.eye(3)),
        lambda file: np.savez(file, x=np.eye(3)),
        lambda file: np.savez(file, header=np.eye(3)),
        lambda file: np.savez(file, header='{"product": "other"}'),
        lambda file: pickle.dump(Cognit(), file),
    ],
    ids=["text", "npy", "npz", "numeric header", "foreign header", "pickle"],
)
def test_a_foreign_file_is_refused(path, write):
    with path.open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match=r"model\.npz is not an apperceive model file"):
        load(path)


def test_a_pickled_array_inside_a_model_is_refused(saved):
    rewrite(saved, array_changes={"state.fitted.dictionary_": np.eye(3).astype(object)})
    with pytest.raises(ValueError, match="damaged"):
        load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "has model format 99, .* Upgrade apperceive"),
        ({"kind": "oracle"}, "unknown kind 'oracle'. Upgrade apperceive"),
        ({"state": {"parameters": {}}}, "is damaged: its cognit is incomplete"),
    ],
)
def test_a_newer_or_incomplete_model_says_so(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=message):
        load(saved)


def test_a_missing_file_or_a_folder_is_named(path):
    for place in (path, path.parent):
        with pytest.raises(ValueError, match=f"Cannot read .*{place.name}"):
            load(place)
