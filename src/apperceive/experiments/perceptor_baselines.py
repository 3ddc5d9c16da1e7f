"""The rivals of the perceptors in Amiri's chapter 6: its classic approach, and two of ours."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from sklearn.ensemble import HistGradientBoostingClassifier

from apperceive.support.checks import Array, Floats, Indices

PRF, FRAME = 1000.0, 64  # Hz, pulses

_N_PARTICLES, _WANDER = 100, 0.05
_BAND = 20.0  # Hz


def doppler_peaks(windows: Array, hop: int = 1) -> Floats:
    """Return TD: the (n_windows, n_frames) peaks of the frames' amplitude spectra."""
    frames = sliding_window_view(windows, FRAME, axis=1)[:, ::hop]
    return np.array([abs(fft.fft(each)).max(axis=1) for each in frames])


def particle_tracks(peaks: Floats, seed: int = 0) -> Indices:
    """Return TD+PF: the bin with most particles, given (n_scenes, n_bins, n_frames) peaks."""
    rng, (n_scenes, n_bins, _) = np.random.default_rng(seed), peaks.shape
    counts, picks = np.full((n_scenes, n_bins), _N_PARTICLES / n_bins), []
    for frame in np.moveaxis(peaks, 2, 0):
        moved = (1 - _WANDER) * counts + _WANDER * _N_PARTICLES / n_bins
        weights = moved * frame.astype(float)
        counts = rng.multinomial(_N_PARTICLES, weights / weights.sum(axis=1, keepdims=True))
        picks.append(counts.argmax(axis=1))
    return np.transpose(picks)


def slow_share(windows: Array) -> Floats:
    """Return the share of each window's power within 20 Hz of zero, which needs no training."""
    length = windows.shape[1]
    power = abs(fft.fft(windows * np.hanning(length))) ** 2
    return power[:, abs(fft.fftfreq(length, 1 / PRF)) <= _BAND].sum(axis=1) / power.sum(axis=1)


def boosted_trees(lesson: Array, labels: Array, windows: Array, seed: int = 0) -> Floats:
    """Return the log odds of trees that learn the spectra and lag correlations of a `lesson`."""

    def features(rows: Array) -> Floats:
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        spectra = np.log(abs(fft.fft(rows * np.hanning(rows.shape[1]))) ** 2 + 1e-12)
        lags = np.transpose([np.vecdot(rows[:, :-lag], rows[:, lag:]) for lag in 2 ** np.arange(6)])
        return np.hstack([spectra, lags.real, lags.imag, abs(lags)])

    model = HistGradientBoostingClassifier(early_stopping=False, random_state=seed)
    return model.fit(features(lesson), labels).decision_function(features(windows))
