"""Dictionaries for the sliding frames of a sampled signal."""

import numpy as np
from scipy.fft import dct, fft, idct

from apperceive.signals.framing import cut
from apperceive.sparse.encode import encode_rows
from apperceive.sparse.learner import AtomLearner, initial_atoms, unit_rows
from apperceive.support.checks import Array, rms
from apperceive.support.progress import stage

_MOST_ACTIVE = 12  # Learning raises alpha rather than let codes have more atoms than this.


def waves(frame_length: int, is_complex: bool) -> Array:
    """Return the orthonormal Fourier atoms, or their real counterpart, the cosines."""
    return (fft if is_complex else dct)(np.eye(frame_length), norm="ortho", axis=0)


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


def learn(
    signals: Array,
    frame_length: int,
    start: Array | int,
    n_batches: int,
    seed: int,
    n_jobs: int | None,
) -> Array:
    """Learn atoms from frames at every offset of (n_signals, n_samples) signals with unit noise.

    `start` is the atoms to begin with, or their number.
    """
    (n_signals, n_samples), rng = signals.shape, np.random.default_rng(seed)

    def draw(n_frames: int) -> Array:
        offsets = rng.integers(0, n_samples - frame_length + 1, n_frames)
        starts = rng.integers(0, n_signals, n_frames) * n_samples + offsets
        return cut(signals.reshape(-1), starts, frame_length)

    if isinstance(start, int):
        start = initial_atoms(draw(start), start, rng)
    lowest = 2.0 if np.iscomplexobj(signals) else 2.5
    alpha = max(lowest, 1.5 * rms(signals, "x"))
    learner = AtomLearner(start, n_batches)
    with stage("Learning atoms", n_batches) as advance:
        for _ in range(n_batches):
            batch = draw(max(256, 4 * len(start)))
            codes = encode_rows(batch, learner.atoms, alpha, n_jobs=n_jobs)
            learner.update(batch, codes)
            crowded = np.count_nonzero(codes) > _MOST_ACTIVE * len(codes)
            alpha = max(lowest, alpha * (1.1 if crowded else 0.8))
            advance()
    return learner.atoms
