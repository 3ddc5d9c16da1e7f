"""A cognit that learns from raw counts, whose offset dwarfs the signal."""

import numpy as np
import pytest
from oracles import gaussian

from apperceive.signals import Cognit, Framer


@pytest.mark.parametrize("attention", ["none", "adaptive"])
def test_frames_with_a_large_offset_come_back_cleaner(rng, attention):
    clean = 136 + 136j + 3 * np.exp(0.3j * np.arange(1500))
    noisy = clean + 3 * gaussian(rng, clean.shape, complex)
    framer, cognit = Framer(32, 4).fit(noisy), Cognit(attention=attention)
    codes = cognit.fit_transform(framer.transform(noisy))
    estimate = framer.inverse_transform(cognit.inverse_transform(codes))
    assert np.mean(abs(estimate - clean) ** 2) < 0.5 * np.mean(abs(noisy - clean) ** 2)
