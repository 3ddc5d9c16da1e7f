"""`denoise` with its defaults against wavelets and a Wiener filter that is told the spectrum."""

import numpy as np
import pywt
from scipy.signal import chirp, square, welch
from skimage.restoration import denoise_wavelet

from apperceive.signals import denoise
from benchmarks import inputs
from benchmarks.measure import row, snr, table

SEEDS = (1, 2, 3)


def wavelets(noisy):
    """BayesShrink with sym8, averaged over 16 shifts; I and Q apart."""
    if np.iscomplexobj(noisy):
        return wavelets(noisy.real) + 1j * wavelets(noisy.imag)
    shifted = (denoise_wavelet(np.roll(noisy, s), wavelet="sym8") for s in range(16))
    return np.mean([np.roll(clean, -s) for s, clean in enumerate(shifted)], axis=0)


def wiener(noisy, clean, noise_var):
    frequencies, power = welch(clean, nperseg=1024, return_onesided=False, detrend=False)
    power = np.interp(np.fft.fftfreq(len(clean)), frequencies, power, period=1)
    return np.fft.ifft(np.fft.fft(noisy) * power / (power + noise_var))


def signals():
    if inputs.DATA:
        yield from (("ECG", inputs.ecg(), level) for level in (0, 6))
        yield from ((f"IPIX #{n}, target bin", inputs.ipix(f"f{n}_hh_bin07"), 0) for n in (30, 40))
    for name in ("Piece-Regular", "Piece-Polynomial"):
        yield name, pywt.data.demo_signal(name, 4096), 6
    yield "Quadratic chirp", chirp(np.arange(8192), 0.01, 8192, 0.3, "quadratic"), 0
    time, symbols = np.arange(24_000), np.random.default_rng(0).choice([-1, 1], 3000)
    yield "BPSK, 8 samples a symbol", np.repeat(symbols, 8) * np.exp(1.1j * time), 5
    yield "Square wave, period 217.7", square(2 * np.pi * time / 217.7), 5


def main():
    header = "Defaults", '"none"', "Wavelets", "Wiener"
    table("Denoising: output SNR in dB", "Signal", "Samples", "Input", *header)
    for name, clean, level in signals():
        results = []
        for seed in SEEDS:
            noisy, noise_var = inputs.add_noise(clean, level, seed)
            estimates = [denoise(noisy), denoise(noisy, attention="none")]
            estimates += [wavelets(noisy), wiener(noisy, clean, noise_var)]
            results.append([snr(clean, estimate) for estimate in estimates])
        row(name, f"{len(clean):,}", level, *(f"{r:.1f}" for r in np.mean(results, axis=0)))
