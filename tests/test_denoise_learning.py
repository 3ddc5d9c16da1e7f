"""The band of a signal's frames, and the atoms that are learnt in it."""

import numpy as np
import pytest
from oracles import gaussian, snr

from apperceive.signals import Denoiser
from apperceive.signals.band import Band
from apperceive.signals.lesson import Lesson

TIME = np.arange(20_000)


def test_a_band_keeps_a_tone_and_drops_most_of_the_noise(rng, field):
    tone = np.cos(0.9 * TIME) if field is float else np.exp(-0.9j * TIME)
    noise = gaussian(rng, len(TIME), field)
    band = Band.above_noise((tone + noise)[None], 100)
    frames = tone.reshape(-1, 100)
    assert snr(band.frames(band.coordinates(frames)), frames) > 15
    assert np.sum(abs(band.coordinates(noise.reshape(-1, 100))) ** 2) < 0.5 * len(TIME)


def test_a_band_is_widened_by_a_weak_wave_that_follows_the_codes(rng, field):
    spectra = np.zeros((20, 16))
    spectra[:, 2], spectra[:, 11] = 1, 0.1 * rng.choice([-1, 1], 20)
    atoms = Band(np.ones(16, bool)).frames(spectra.astype(field))
    codes = [gaussian(rng, (2000, 20), field) * (rng.random((2000, 20)) < 0.1) for _ in range(2)]
    frames = [z @ atoms + gaussian(rng, (2000, 16), field) for z in codes]
    kept = Band(np.arange(16) == 2).widened(frames, codes).kept
    assert kept[[2, 11]].all()
    assert kept.sum() <= 5


def test_frames_with_rare_gaps_are_not_learnt_from(rng):
    filled = np.isin(TIME, [100, 5000])
    expected = [start for start in TIME[:-15] if not filled[start : start + 16].any()]
    assert Lesson(gaussian(rng, (1, len(TIME))), filled[None], 16, 0, 1).starts.tolist() == expected


@pytest.mark.parametrize("shape", [(8,), (40,), (40, 3)])
@pytest.mark.parametrize("frame_length", [1, 2, 8])
def test_atoms_are_learnt_from_the_least_of_frames(rng, field, shape, frame_length):
    x = gaussian(rng, shape, field)
    x[3] = np.nan
    denoiser = Denoiser(frame_length, n_atoms=5)
    assert np.isfinite(denoiser.fit_transform(x)).all()
    assert denoiser.cognit_.dictionary_.shape == (5, frame_length)


def test_too_many_atoms_are_refused_before_any_is_drawn(rng):
    with pytest.raises(ValueError, match="n_atoms must be at most 16384"):
        Denoiser(n_atoms=10**10).fit(gaussian(rng, 100))


def test_a_long_signal_of_repeated_wideband_pulses_is_learnt(rng):
    clean = np.convolve(rng.random(len(TIME)) < 0.004, 2 * rng.choice([-1, 1], 24), "same")
    x = clean + gaussian(rng, len(TIME))
    assert snr(Denoiser().fit_transform(x), clean) > snr(x, clean) + 12


def test_the_sharp_edges_of_a_square_wave_are_learnt(rng):
    clean = np.sign(np.sin(2 * np.pi * TIME / 333.3))
    assert snr(Denoiser().fit_transform(clean + 0.56 * gaussian(rng, len(TIME))), clean) > 20


@pytest.mark.parametrize("seed", range(3))
def test_symbols_that_last_a_power_of_two_are_learnt(seed):
    rng = np.random.default_rng(seed)
    clean = np.repeat(rng.choice([-1, 1], len(TIME) // 16), 16) * np.exp(0.5j * TIME)
    x = clean + 0.56 * gaussian(rng, len(TIME), complex)
    assert snr(Denoiser().fit_transform(x), clean) > 17
