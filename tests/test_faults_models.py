"""Damaged, foreign and newer model files of every kind."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from commands import run
from numpy.lib import format as npy

from apperceive import load
from apperceive.models import _KINDS
from apperceive.support import model_file

STORED = sorted(Path(__file__).parent.glob("models/*_v1.npz"))
each_kind = pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def parts_of(stored):
    with np.load(stored) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").item()), arrays


def test_every_kind_has_a_stored_file():
    assert {load(stored).kind for stored in STORED} == set(_KINDS)


@each_kind
def test_a_file_cut_short_or_with_a_wrong_byte_is_refused(stored, path):
    whole = stored.read_bytes()
    with zipfile.ZipFile(stored) as archive:
        ends = [member.header_offset for member in archive.infolist()[1:]]
    cut = [whole[: len(whole) * eighth // 8] for eighth in range(8)]
    wrong = [whole[: end - 1] + bytes([whole[end - 1] ^ 1]) + whole[end:] for end in ends[:4]]
    for content in cut + wrong:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.npz .* damaged"):
            load(path)


@each_kind
def test_a_missing_or_pickled_array_is_refused(stored, path):
    header, arrays = parts_of(stored)
    name = max(arrays, key=lambda name: arrays[name].size)
    lost = arrays.pop(name)
    for stand_in in ({}, {name: lost.astype(object)}):
        np.savez(path, header=json.dumps(header), **arrays, **stand_in)
        with pytest.raises(ValueError, match="damaged"):
            load(path)


@each_kind
def test_a_newer_format_is_named_whatever_else_has_changed(stored, path):
    np.savez(path, header=json.dumps(parts_of(stored)[0] | {"format_version": 2}))
    with pytest.raises(ValueError, match=r"has model format 2, .* Upgrade apperceive"):
        load(path)


@each_kind
def test_a_model_for_another_job_is_refused_by_its_kind(stored, path):
    np.save(signal := path.with_name("in.npy"), np.arange(20.0))
    kind = load(stored).kind
    commands = {
        "denoiser": ["signal", "denoise", signal, path],
        "radar-detector": ["radar", "detect", signal],
        "cortex": ["vision", "imagine", "cat"],
    }
    for wanted, command in commands.items():
        if kind != wanted:
            status, _, err = run(*command, "--model", stored)
            assert status == 2
            assert kind in err


def test_an_array_that_claims_more_than_memory_is_refused(path):
    member = io.BytesIO()
    npy.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (2**50,)})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.npy", member.getvalue())
    with pytest.raises(ValueError, match=r"model\.npz is damaged"):
        load(path)


def test_the_limit_is_named_and_no_model_past_it_is_saved(path, monkeypatch):
    model = load(STORED[0])
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 10)
    for use in (lambda: load(STORED[0]), lambda: model.save(path)):
        with pytest.raises(ValueError, match="the limit for a model is 10"):
            use()
    assert not path.exists()
