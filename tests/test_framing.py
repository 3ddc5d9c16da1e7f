"""Cutting a signal into frames and joining them again."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import gaussian, with_gaps
from scipy.signal.windows import hann

from apperceive.signals import Framer


@settings(max_examples=200)
@given(
    n_samples=st.integers(1, 200),
    sizes=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    channels=st.sampled_from([(), (1,), (3,)]),
    dtype=st.sampled_from("fdFD"),
    gaps=st.sampled_from([0, 0.3]),
)
def test_joining_unchanged_frames_gives_the_signal_back(n_samples, sizes, channels, dtype, gaps):
    rng = np.random.default_rng(n_samples)
    x = gaussian(rng, (n_samples, *channels), complex if dtype.isupper() else float)
    x = with_gaps(rng, x, gaps).astype(dtype)
    framer = Framer(max(sizes), min(sizes))
    joined = framer.inverse_transform(framer.fit_transform(x))
    assert_allclose(joined, x, rtol=4 * np.finfo(dtype).eps * max(sizes), strict=True)


def test_frames_start_every_hop_and_the_last_ends_with_the_signal():
    x = np.arange(11.0)
    assert_array_equal(Framer(4, 3).starts(11), [0, 3, 6, 7])
    assert_array_equal(Framer(4, 3).transform(x), [x[0:4], x[3:7], x[6:10], x[7:11]])


def test_channels_become_the_leading_axis(rng):
    x, framer = gaussian(rng, (50, 3)), Framer(16)
    assert_array_equal(framer.transform(x), [framer.transform(channel) for channel in x.T])


def test_overlaps_are_averaged_with_hann_weights(rng):
    frames, weights = gaussian(rng, (5, 8)), hann(10)[1:-1]
    total, weight = np.zeros((2, 20))
    for index, frame in enumerate(frames):
        total[3 * index : 3 * index + 8] += weights * frame
        weight[3 * index : 3 * index + 8] += weights
    assert_allclose(Framer(8, 3).inverse_transform(frames), total / weight)


def test_frames_can_be_changed_without_touching_the_signal():
    x = np.ones(32)
    Framer(8, 8).transform(x)[:] = 0
    assert x.all()


def test_a_signal_of_another_length_comes_back_when_that_length_is_given(rng):
    framer, x = Framer(16, 4).fit(np.ones(100)), gaussian(rng, 57)
    assert_allclose(framer.inverse_transform(framer.transform(x), n_samples=57), x)


def test_bad_sizes_are_named():
    with pytest.raises(ValueError, match=r"hop must be at most frame_length \(4\).*; got 5"):
        Framer(4, 5).fit(np.ones(20))
    with pytest.raises(ValueError, match="frame_length must be a whole number of at least 1"):
        Framer(0).transform(np.ones(20))
    with pytest.raises(ValueError, match=r"20 samples make 5 frames of 4; got .* \(3, 4\)"):
        Framer(4, 4).inverse_transform(np.ones((3, 4)), n_samples=20)
