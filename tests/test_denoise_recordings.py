"""`denoise` with its defaults against classical methods, on real recordings with noise added."""

from functools import cache

import numpy as np
import pytest
import pywt
from oracles import gaussian, snr
from scipy.signal import welch

from apperceive.signals import denoise

ECG = [("ecg/mitbih_100.npy", 0), ("ecg/mitbih_100.npy", 6)]
RADAR = [("ipix/f30_hh_bin07.npy", 0), ("ipix/f40_hh_bin07.npy", 0)]


@cache
def experiment(path, input_snr):
    """Return the clean signal, the noise variance, the noisy signal and the SNR of `denoise`."""
    raw = np.load(path).astype(float)
    field = float if path.parent.name == "ecg" else complex
    clean = raw[:60_000, 0] if field is float else raw @ [1, 1j]
    clean = clean - clean.mean()
    variance = clean.var() / 10 ** (input_snr / 10)
    x = clean + np.sqrt(variance) * gaussian(np.random.default_rng(0), len(clean), field)
    return clean, variance, x, snr(denoise(x), clean)


def bayes_shrink(x, variance):
    smooth, *details = pywt.wavedec(x, "sym8")
    shrunk = [
        pywt.threshold(band, variance / np.sqrt(max(np.mean(band**2) - variance, 1e-12)))
        for band in details
    ]
    return pywt.waverec([smooth, *shrunk], "sym8")[: len(x)]


def shift_averaged_wavelets(x, variance):
    return np.mean([np.roll(bayes_shrink(np.roll(x, n), variance), -n) for n in range(16)], axis=0)


def wiener(x, clean, variance):
    frequencies, power = welch(clean, nperseg=1024, detrend=False, return_onesided=False)
    power = np.interp(np.fft.fftfreq(len(x)), frequencies, power, period=1)
    return np.fft.ifft(np.fft.fft(x) * power / (power + variance))


@pytest.mark.parametrize(("name", "input_snr"), ECG)
def test_the_ecg_beats_shift_averaged_wavelets(recordings, name, input_snr):
    clean, variance, x, achieved = experiment(recordings / name, input_snr)
    assert achieved >= snr(shift_averaged_wavelets(x, variance), clean) + 2.5


@pytest.mark.parametrize(("name", "input_snr"), RADAR)
def test_radar_targets_beat_a_wiener_filter_told_the_spectrum(recordings, name, input_snr):
    clean, variance, x, achieved = experiment(recordings / name, input_snr)
    assert achieved >= snr(wiener(x, clean, variance), clean) + 1.5


@pytest.mark.parametrize(("name", "input_snr"), ECG + RADAR)
def test_default_attention_costs_no_accuracy(recordings, name, input_snr):
    clean, _, x, achieved = experiment(recordings / name, input_snr)
    assert achieved >= snr(denoise(x, attention="none"), clean) - 0.1
