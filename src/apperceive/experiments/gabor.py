"""The simulation of Amiri's section 4.4: a few Gabor atoms whose amplitudes drift, in noise."""

from dataclasses import dataclass

import numpy as np

from apperceive.support.checks import Array, Floats, Seed

PROCESS_NOISE = 0.05  # The variances of section 4.4.1, which give a signal-to-noise ratio of 6 dB.
MEASUREMENT_NOISE = 0.1


@dataclass(frozen=True, eq=False)
class Simulation:
    """Noisy frames and the codes behind them."""

    frames: Floats  # (n_sequences, n_frames, n_features)
    codes: Floats  # (n_sequences, n_frames, n_atoms)


def gabor_dictionary(n_atoms: int = 50, n_features: int = 128, random_state: Seed = 0) -> Floats:
    """Return unit-norm real Gabor atoms of random centre, width, frequency and phase.

    The thesis gives no ranges. With these, the default size has a mutual coherence near 0.92,
    where the thesis reports 0.79.
    """
    rng = np.random.default_rng(random_state)
    centre, width, frequency, phase = rng.uniform(
        [n_features / 8, n_features / 32, 0.02, 0],
        [n_features * 7 / 8, n_features / 8, 0.25, 2 * np.pi],
        (n_atoms, 4),
    ).T[:, :, None]
    time = np.arange(n_features) - centre
    atoms = np.exp(-0.5 * (time / width) ** 2) * np.cos(2 * np.pi * frequency * time + phase)
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def thinned_dictionary(random_state: Seed = 0) -> Floats:
    """Return 50 Gabor atoms that overlap by 0.8 at most, for the thesis's coherence of 0.79."""
    kept = np.empty((0, 128))
    for atom in gabor_dictionary(200, random_state=random_state):
        if len(kept) < 50 and abs(kept @ atom).max(initial=0) <= 0.8:
            kept = np.vstack([kept, atom])
    return kept


def told_the_support(Y: Floats, D: Floats, support: Array) -> Floats:
    """Return the codes of a Kalman filter on the atoms that are truly active."""
    H, codes = D[support].T, np.zeros((len(Y), len(D)))
    mean, covariance = np.zeros(H.shape[1]), 1e6 * np.eye(H.shape[1])
    for y, code in zip(Y, codes, strict=True):
        covariance = np.linalg.inv(np.linalg.inv(covariance) + H.T @ H / MEASUREMENT_NOISE)
        code[support] = mean = mean + covariance @ H.T @ (y - H @ mean) / MEASUREMENT_NOISE
        covariance = covariance + PROCESS_NOISE * np.eye(len(mean))
    return codes


def simulate(
    dictionary: Floats,
    n_sequences: int = 1,
    n_frames: int = 50,
    switch_rate: float = 0.0,
    random_state: Seed = 0,
) -> Simulation:
    """Draw sequences in which 3 to 5 atoms follow a random walk.

    They start at the largest of `n_atoms` Laplacian draws, as in the thesis. In each frame, each
    active atom hands over to a new one, at a fresh amplitude, with chance `switch_rate`.
    """
    rng = np.random.default_rng(random_state)
    n_atoms, n_features = dictionary.shape
    codes = np.zeros((n_sequences, n_frames, n_atoms))

    def amplitudes(n_active: int) -> Floats:
        draws = rng.laplace(size=len(dictionary))
        return rng.permutation(draws[np.argsort(-abs(draws))[:n_active]])

    for sequence in codes:
        values = amplitudes(int(rng.integers(3, 6)))
        active = rng.choice(n_atoms, len(values), replace=False)
        for code in sequence:
            code[active] = values
            values = values + rng.normal(0, np.sqrt(PROCESS_NOISE), len(values))
            for slot in np.flatnonzero(rng.random(len(values)) < switch_rate):
                active[slot] = rng.choice(np.setdiff1d(np.arange(n_atoms), active))
                values[slot] = amplitudes(len(values))[0]
    noise = rng.normal(0, np.sqrt(MEASUREMENT_NOISE), (n_sequences, n_frames, n_features))
    return Simulation(codes @ dictionary + noise, codes)
