"""Seeded workloads, and the public recordings if APPERCEIVE_DATA names their folder."""

import os
from pathlib import Path

import numpy as np

DATA = Path(os.environ["APPERCEIVE_DATA"]) if "APPERCEIVE_DATA" in os.environ else None


def normal(rng, shape, is_complex):
    values = rng.normal(size=shape)
    return (values + 1j * rng.normal(size=shape)) / np.sqrt(2) if is_complex else values


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def complex_gabor(n_centres=10, n_frequencies=10, length=128):
    """Atoms of width 8 over the middle half of the frame, at frequencies of 0.05 to 0.14."""
    time = np.arange(length) - np.linspace(length / 4, 3 * length / 4, n_centres)[:, None, None]
    frequency = np.linspace(0.05, 0.14, n_frequencies)[:, None]
    return unit(np.exp(-0.5 * (time / 8) ** 2 + 2j * np.pi * frequency * time).reshape(-1, length))


def sparse_signals(dictionary, n_signals, n_active, rng):
    """Sums of a few atoms with normal amplitudes, in noise of standard deviation 0.02."""
    is_complex = np.iscomplexobj(dictionary)
    codes = np.zeros((n_signals, len(dictionary)), dictionary.dtype)
    for code in codes:
        code[rng.choice(len(code), n_active, replace=False)] = normal(rng, n_active, is_complex)
    return codes @ dictionary + 0.02 * normal(rng, (n_signals, dictionary.shape[1]), is_complex)


def add_noise(clean, snr_db, seed):
    """Return the noisy signal and the noise's variance."""
    variance = np.var(clean) / 10 ** (snr_db / 10)
    noise = normal(np.random.default_rng(seed), clean.shape, np.iscomplexobj(clean))
    return clean + np.sqrt(variance) * noise, variance


def ecg():
    x = np.load(DATA / "ecg" / "mitbih_100.npy")[:60_000, 0] / 200
    return x - x.mean()


def ipix(name):
    x = np.load(DATA / "ipix" / f"{name}.npy") @ [1, 1j]
    return x - x.mean()
