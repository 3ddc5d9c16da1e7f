"""`denoise` and `Denoiser` on synthetic signals whose clean form is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import gaussian, snr, with_gaps
from scipy.signal import butter, lfilter

from apperceive.signals import Denoiser, denoise

TIME = np.arange(2000)

SHAPES = {
    "tones": np.sin(0.2 * TIME) + 0.5 * np.sin(0.53 * TIME),
    "chirp": np.sin(1e-4 * TIME**2),
    "steps": np.sign(np.sin(TIME / 37 + 0.1)),
    "pulses": 3 * np.exp(-0.5 * ((TIME % 151 - 70) / 3) ** 2),
    "ramp": TIME / 500,
    "complex tone": np.exp(-0.9j * TIME),
    "complex chirp": np.exp(2e-4j * TIME**2),
}


def noisy(rng, clean, level=0.4):
    return clean + level * gaussian(rng, clean.shape, complex if np.iscomplexobj(clean) else float)


@pytest.fixture
def tone(field):
    return SHAPES["tones" if field is float else "complex tone"][:800]


@pytest.mark.parametrize("name", SHAPES)
def test_most_of_the_noise_goes(rng, name):
    clean = SHAPES[name]
    x = noisy(rng, clean)
    assert snr(denoise(x), clean) > snr(x, clean) + 6


@pytest.mark.parametrize("name", SHAPES)
def test_a_clean_signal_comes_back_nearly_unchanged(name):
    assert snr(denoise(SHAPES[name]), SHAPES[name]) > 40


def test_every_attention_lowers_the_noise(rng, tone, attention):
    x = noisy(rng, tone)
    assert snr(denoise(x, attention=attention), tone) > snr(x, tone) + 3


def test_noise_alone_is_measured_and_removed(rng, field):
    x = 0.3 * gaussian(rng, 2000, field)
    denoiser = Denoiser().fit(x)
    assert denoiser.noise_level_ == pytest.approx([0.3], rel=0.1)
    assert denoiser.transform(x).std() < 0.05


@pytest.mark.parametrize("shape", [(100,), (100, 1), (100, 2)])
@pytest.mark.parametrize(("given", "returned"), ["ff", "dd", "FF", "DD", "hd", "Bd"])
def test_shape_and_precision_are_kept_and_the_input_is_untouched(rng, shape, given, returned):
    x = rng.integers(0, 200, shape).astype(given)
    copy, clean = x.copy(), denoise(x, frame_length=8)
    assert (clean.shape, clean.dtype.char) == (shape, returned)
    assert_array_equal(x, copy)


def test_each_channel_is_denoised_as_if_alone(rng):
    x = noisy(rng, np.column_stack([SHAPES["tones"], SHAPES["steps"]])[:500]) * [1e-3, 1e3]
    assert_array_equal(denoise(x), np.column_stack([denoise(channel) for channel in x.T]))


@pytest.mark.parametrize("pattern", ["scattered", "runs", "ends", "every fourth"])
def test_gaps_are_filled_better_than_the_lost_samples_were(rng, tone, pattern):
    time, x = TIME[: len(tone)], noisy(rng, tone, 0.3)
    lost = {
        "scattered": rng.random(len(time)) < 0.2,
        "runs": time % 200 // 10 == 7,
        "ends": (time < 5) | (time >= 795),
        "every fourth": time % 4 == 0,
    }[pattern]
    filled = denoise(np.where(lost, np.nan, x))
    assert snr(filled[lost], tone[lost]) > snr(x, tone)
    assert snr(filled, tone) > snr(x, tone) + 3


def test_losing_every_other_sample_does_not_add_noise(rng):
    clean = np.sin(0.2 * TIME)
    x = noisy(rng, clean, 0.3)
    assert snr(denoise(np.where(TIME % 2, np.nan, x)), clean) > snr(x, clean)


@pytest.mark.parametrize("height", [1e2, 1e4, 1e9])
def test_one_wild_sample_does_not_spoil_the_signal_far_from_it(rng, height):
    clean, far = np.sin(0.2 * TIME), abs(TIME - 1000) > 300
    x = noisy(rng, clean, 0.3)
    x[1000] = height
    assert snr(denoise(x)[far], clean[far]) > snr(x[far], clean[far]) + 6


def test_a_gap_far_longer_than_any_frame_is_filled_within_the_signal_range(rng):
    x = noisy(rng, SHAPES["tones"])
    x[300:1700] = np.nan
    assert abs(denoise(x)).max() < np.nanmax(abs(x))


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("value", [0.0, 0.1, -3e9, 1 + 2j])
def test_a_constant_stays_constant(rng, value, gaps):
    x = np.full(200, value)
    assert_allclose(denoise(with_gaps(rng, x, gaps)), x, rtol=1e-12)


@pytest.mark.parametrize("n_samples", [8, 9, 17, 40])
def test_very_short_signals_stay_in_range(rng, field, attention, n_samples):
    x = gaussian(rng, n_samples, field)
    assert abs(denoise(x, attention=attention)).max() <= 1.5 * abs(x).max()


def test_one_sample_among_gaps_fills_them_all():
    assert_allclose(denoise(np.where(TIME[:50] == 7, 2.0, np.nan)), 2)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e6)])
def test_units_and_offset_do_not_matter(rng, tone, scale, offset):
    x = noisy(rng, tone)
    assert_allclose((denoise(scale * x + offset) - offset) / scale, denoise(x), atol=1e-6)


def test_a_given_noise_level_is_in_the_units_of_the_signal(rng, tone):
    x = 1e3 * noisy(rng, tone)
    assert snr(denoise(x, noise_level=400), 1e3 * tone) > snr(x, 1e3 * tone) + 6
    assert snr(denoise(x, noise_level=0.4), x) > 40


@pytest.mark.parametrize(("n_samples", "gain"), [(20, -0.5), (2000, 6)])
def test_a_fitted_denoiser_suits_recordings_of_another_size_and_length(rng, n_samples, gain):
    denoiser = Denoiser(64).fit(noisy(rng, SHAPES["tones"][:800]))
    clean = np.tile(1e4 * SHAPES["tones"][-n_samples:, None], 20)
    x = noisy(rng, clean, 4e3)
    assert snr(denoiser.transform(x), clean) > snr(x, clean) + gain


def test_codes_are_in_the_units_of_the_signal_and_decode_to_it(rng, tone):
    x = 50 * noisy(rng, tone)
    denoiser = Denoiser(32, 4, n_atoms=12).fit(x)
    codes = denoiser.encode(x)
    assert codes.shape == (len(denoiser.framer_.starts(len(x))), 12)
    decoded = denoiser.framer_.inverse_transform(denoiser.cognit_.inverse_transform(codes))
    assert snr(decoded, denoiser.transform(x)) > 20  # Only the mean and the drift are left out.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.ones((2, 100))}, r"got shape \(2, 100\)\. Time runs down .*: pass x\.T"),
        ({"x": np.ones(7)}, "x must have at least 8 samples"),
        ({"x": np.ones((9, 2, 2))}, r"x must have shape \(n_samples,\) or \(n_samples, n_chan"),
        ({"x": []}, "x is empty"),
        ({"x": [1.0] * 9 + [np.inf]}, r"x must be finite; got inf at \[9\]"),
        ({"x": np.ones((20, 2)) * [1, np.nan]}, "Channel 1 of x holds no data"),
        ({"frame_length": 200}, "frame_length must be at most 100 for this signal"),
        ({"noise_level": -1}, "noise_level must be a positive, finite number; got -1"),
        ({"attention": None}, "attention must be one of"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        denoise(**{"x": np.ones(100)} | change)


@pytest.mark.parametrize("frequency", [0.31, 1.2])
def test_a_model_does_not_erase_a_signal_unlike_its_own(rng, frequency):
    denoiser = Denoiser().fit(noisy(rng, np.sin(0.3 * TIME)))
    other = np.sin(frequency * TIME)
    x = noisy(rng, other)
    assert snr(denoiser.transform(x), other) > snr(x, other) + 3


def test_filtered_noise_is_named_with_the_level_that_removes_it(rng):
    tone = np.sin(0.05 * TIME)
    x = tone + 0.5 * lfilter(*butter(6, 0.7), rng.normal(size=len(TIME)))
    with pytest.warns(UserWarning, match=r"noise_level=0\.[45]"):
        denoise(x, frame_length=16)
    assert snr(denoise(x, noise_level=0.5), tone) > 15


def test_clean_symbols_of_two_samples_come_back_unchanged(rng):
    for symbols in rng.choice([-1.0, 1.0], (6, 500)):
        x = np.repeat(symbols, 2)
        assert_allclose(denoise(x, frame_length=16), x, atol=1e-3)


@pytest.mark.parametrize("gaps", [0, 0.02])
def test_noise_of_less_than_a_quantisation_step_is_measured_and_removed(rng, gaps):
    clean = np.where(TIME % 1000 < 200, 3 * np.sin(0.05 * TIME), 0)
    x = np.rint(noisy(rng, clean, 0.4))
    denoiser = Denoiser()
    result = denoiser.fit_transform(np.where(rng.random(len(x)) < gaps, np.nan, 0.1 * x + 7))
    assert denoiser.noise_level_ == pytest.approx([0.1 * np.std(x - clean)], rel=0.15)
    assert snr(10 * (result - 7), clean) > snr(x, clean) + 6


@pytest.mark.parametrize("kind", ["step", "square", "clock", "rare pulses", "spikes", "telegraph"])
def test_clean_signals_that_mostly_hold_still_come_back_unchanged(rng, kind):
    chance = rng.random(len(TIME))
    x = {
        "step": TIME > 100,
        "square": TIME % 11 < 5,
        "clock": TIME % 7.3 < 1,
        "rare pulses": chance < 0.01,
        "spikes": (chance < 0.08) * rng.normal(size=len(TIME)),
        "telegraph": np.cumsum(chance < 0.2) % 2,
    }[kind].astype(float)
    assert_allclose(denoise(x, frame_length=16), x, atol=1e-3)
