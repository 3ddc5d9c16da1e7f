"""A stream gives the codes of one batch call, in constant memory."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import covariance, drifting_frames, unit_atoms, with_gaps

from apperceive.signals import Cognit


@pytest.fixture
def fitted(rng, attention):
    atoms = unit_atoms(rng, 12, 8)
    Y = drifting_frames(rng, atoms, 100)
    return Cognit(atoms, attention=attention).fit(Y), Y


@pytest.mark.parametrize("attention", ["none", "filter", "adaptive"])
@pytest.mark.parametrize("field", [float, complex])
@settings(max_examples=30)
@given(
    seed=st.integers(0, 2**32),
    cuts=st.lists(st.integers(0, 300), min_size=1, max_size=12),
    n_atoms=st.sampled_from([5, 14]),
    process_noise=st.sampled_from([0.01, np.inf]),
    form=st.sampled_from(["scalar", "diagonal", "full"]),
    gaps=st.booleans(),
)
def test_any_chunking_gives_the_batch_codes(
    field, attention, seed, cuts, n_atoms, process_noise, form, gaps
):
    rng = np.random.default_rng(seed)
    atoms = unit_atoms(rng, n_atoms, 8, field)
    Y = drifting_frames(rng, atoms, 300)
    if gaps:
        Y = with_gaps(rng, Y, 0.005)
        Y[rng.integers(0, 300, 5)] = np.nan
    R = 0.01 * covariance(rng, 8, form, field)
    prices = {"feedback_gain": 0.15, "persistence": 0.9}
    cognit = Cognit(atoms, None, attention, 0.25, process_noise, R, **prices).fit(Y)
    stream = cognit.stream()
    codes = np.concatenate([stream.push(chunk) for chunk in np.split(Y, sorted(cuts))])
    assert_allclose(codes, cognit.transform(Y), rtol=0, atol=1e-8)


def test_single_frames_may_come_in_one_reused_buffer(fitted):
    cognit, Y = fitted
    stream, buffer, codes = cognit.stream(), np.empty(8), []
    for buffer[:] in Y:
        codes.append(stream.push(buffer))
    assert_allclose(codes, cognit.transform(Y), atol=1e-9)


def test_streams_of_one_cognit_do_not_share_state(fitted):
    cognit, Y = fitted
    first, second = cognit.stream(), cognit.stream()
    first.push(Y[:50])
    second.push(-Y)
    assert_allclose(first.push(Y[50:]), cognit.transform(Y)[50:], atol=1e-9)


def test_a_pickled_stream_goes_on_where_it_stopped(fitted):
    cognit, Y = fitted
    stream = cognit.stream()
    stream.push(Y[:50])
    assert_allclose(pickle.loads(pickle.dumps(stream)).push(Y[50:]), stream.push(Y[50:]), atol=1e-9)


def test_a_refused_chunk_leaves_the_stream_as_it_was(fitted):
    cognit, Y = fitted
    stream, twin = cognit.stream(), cognit.stream()
    for chunk, message in [
        (Y[:, :5], r"chunk must have 8 features; got shape \(100, 5\)"),
        (Y * 1j, "This stream is real but chunk is complex"),
        (Y + np.inf, "chunk must be finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            stream.push(chunk)
    assert_array_equal(stream.push(Y), twin.push(Y))


def test_memory_does_not_grow_with_the_stream(fitted):
    cognit, Y = fitted
    stream, chunk = cognit.stream(), np.tile(Y, (10, 1))

    def held_after(n_pushes):
        for _ in range(n_pushes):
            stream.push(chunk)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    stream.push(Y)
    tracemalloc.start()
    try:
        early, late = held_after(10), held_after(200)
    finally:
        tracemalloc.stop()
    assert late - early < 200 * len(chunk)  # Under a byte a frame.
