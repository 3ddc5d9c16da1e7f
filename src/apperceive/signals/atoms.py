"""Fixed dictionaries for the sliding frames of a sampled signal, and atoms at another rate."""

import numpy as np
from scipy.fft import dct, idct

from apperceive.signals.band import on_waves
from apperceive.sparse.learner import unit_rows
from apperceive.support.checks import Array, float_type


def waves(frame_length: int, is_complex: bool) -> Array:
    """Return the orthonormal Fourier atoms, or their real counterpart, the cosines."""
    return on_waves(np.eye(frame_length, dtype=float_type(is_complex))).T


def pulses(frame_length: int) -> Array:
    """Return bumps of several widths, steps, and slow waves: atoms for sudden events."""
    time = np.arange(frame_length)
    atoms = [waves(frame_length, False)[:4], np.eye(frame_length)]
    steps = (time >= time[1:, None]).astype(float)
    atoms.append(steps - steps.mean(axis=1, keepdims=True))
    for width in 2 ** np.arange(np.log2(frame_length) - 2):
        atoms.append(np.exp(-0.5 * ((time - time[:: int(width), None]) / width) ** 2))
    return unit_rows(np.vstack(atoms))


def resampled(atoms: Array, frame_length: int) -> Array:
    """Return the same waveforms in `frame_length` samples, less those too fast to be shown so."""
    old_length, is_complex = atoms.shape[1], np.iscomplexobj(atoms)
    if len(atoms) == old_length and np.allclose(atoms, waves(old_length, is_complex)):
        return waves(frame_length, is_complex)
    new = idct(dct(unit_rows(atoms), norm="ortho"), n=frame_length, norm="ortho")
    kept = np.linalg.norm(new, axis=1)
    return unit_rows(new[kept >= 0.5 * kept.max()])
