"""The noise levels of a cognit, from its frames."""

import numpy as np
from numpy.typing import ArrayLike

from apperceive.signals.coder import Channel, Coder
from apperceive.signals.noise_floor import QUIETEST
from apperceive.signals.sampling import excerpts, noise_like
from apperceive.signals.sliding import bridge_gaps
from apperceive.sparse.encode import encode_rows
from apperceive.sparse.learner import unit_rows
from apperceive.statespace import RandomWalk, fit_noise
from apperceive.statespace.covariance import mean_variance
from apperceive.support.checks import Array, rms

_SPELL = 8  # Frames over which the atoms in play are taken to stay the same.


def level_of(frames: Array) -> float:
    """Return the root mean square that sets the scale of the settings; 1 for silence."""
    return (0.0 if np.isnan(frames).all() else rms(frames, "frames")) or 1.0


def measurement_noise(
    sequences: Array, atoms: Array, process_noise: ArrayLike | None, *, overlapping: bool
) -> float:
    """Return the variance of the white noise on the frames.

    This is the maximum-likelihood value under the random walk. That model takes whatever jumps
    from frame to frame for noise, so where sparse codes leave far less unexplained, their residual
    is used instead. It also is for frames that overlap or have gaps.
    """
    runs, frames = excerpts(sequences, 256, 4096), excerpts(sequences, 1, 4096)[:, 0]
    sounding = frames[(abs(frames) > 0).any(axis=1)]  # Padding says nothing about the noise.
    frames = sounding if len(sounding) else frames
    level = level_of(frames)
    variance = _residual_variance(excerpts(frames[None], 1, 256)[:, 0], atoms, level)
    runs = runs[np.all(np.any(runs, axis=2), axis=1) & ~np.isnan(runs).any(axis=(1, 2))]
    if len(runs) and runs.shape[1] > 1 and not overlapping:
        Q = np.asarray(np.inf if process_noise is None else process_noise)
        fitted = bool(np.isinf(Q).all())
        model = RandomWalk(atoms, _unit_step(atoms, level) if fitted else Q, level**2)
        likeliest = fit_noise([(model, runs)], process=fitted).measurement * level**2
        variance = likeliest if variance > 0.8 * likeliest else variance
    return max(variance, (QUIETEST * level) ** 2)


def process_noise(
    sequences: Array, atoms: Array, measurement_noise: ArrayLike, *, in_play: bool
) -> float:
    """Return the maximum-likelihood variance of a code's step from one frame to the next.

    The thesis lets every atom move. With `in_play`, only those move that a short spell of frames
    uses, so that the many idle atoms do not make the filter slow on the few active ones.
    """
    runs = excerpts(sequences, _SPELL, 512) if in_play else excerpts(sequences, 256, 4096)
    if runs.shape[1] < 2:
        return np.inf
    step, gaps = _unit_step(atoms, level_of(runs)), np.isnan(runs).any()
    sigma = np.sqrt(mean_variance(measurement_noise))
    if gaps and not in_play:
        runs = excerpts(runs, 64, 512)

    # Gaps are filled with fresh noise on sparse codes: first of single frames, then filtered.
    variance = np.inf
    for _ in range(3 if gaps else 1):
        filled, cases = runs, []
        if in_play or gaps:
            codes = _rough_codes(runs, Channel(atoms, variance, measurement_noise))
            filled = np.where(np.isnan(runs), codes @ atoms + sigma * noise_like(runs), runs)
        if in_play:
            energies = (abs(codes) ** 2).mean(axis=1) * np.linalg.norm(atoms, axis=1) ** 2
            cases = [
                (RandomWalk(atoms[used], step, measurement_noise), run[None])
                for run, used in zip(filled, energies > 4 * sigma**2, strict=True)
                if used.any()
            ]
        cases = cases or [(RandomWalk(atoms, step, measurement_noise), filled)]
        variance = fit_noise(cases, measurement=False).process * step
    return variance


def _rough_codes(runs: Array, channel: Channel) -> Array:
    """Return codes at usual prices; those of nearly empty frames lie between their neighbours'."""
    coder = Coder(channel, 3 * np.sqrt(channel.model.noise_var), adaptive=True)
    codes = coder.encode(runs, n_jobs=1)
    for run, empty in zip(codes, np.isnan(runs).mean(axis=2) > 0.75, strict=True):
        if empty.any() and not empty.all():
            run[empty] = np.nan
            run[:] = np.apply_along_axis(bridge_gaps, 0, run)
    return codes


def _unit_step(atoms: Array, level: float) -> float:
    """Return a process noise in the right units, for the search to start from."""
    return (level / (np.linalg.norm(atoms, axis=1).max() or 1.0)) ** 2


def _residual_variance(frames: Array, atoms: Array, level: float) -> float:
    """Return the noise variance that sparse codes of independent frames leave.

    Generalised cross-validation picks alpha, at which the residual gives a first value (Reid,
    Tibshirani and Friedman, 2016). The lasso's shrinkage inflates it, so it is then refitted with
    the shrinkage lifted from the atoms that stand clear of the noise.
    """
    atoms, seen = unit_rows(atoms), ~np.isnan(frames)

    def fit(codes: Array, prices: Array | float) -> tuple[float, float]:
        freedom = (codes != 0).astype(float)
        if np.iscomplexobj(codes):  # Shrinkage holds back the phase of a small coefficient.
            freedom *= (1 + abs(codes) / (abs(codes) + prices)) / 2
        misfit = np.sum(abs((frames - codes @ atoms)[seen]) ** 2)
        return float(misfit), float(seen.sum() - freedom.sum())

    variance, lowest, codes = level**2, np.inf, None
    for alpha in 4 * level * 0.6 ** np.arange(30):
        codes = encode_rows(frames, atoms, alpha, codes)
        misfit, spare = fit(codes, alpha)
        if spare <= 0.25 * seen.sum() or misfit / spare**2 > 1.02 * lowest:
            break
        if misfit / spare**2 < lowest:
            variance, lowest = misfit / spare, misfit / spare**2
    for _ in range(4):
        sigma = max(np.sqrt(variance), QUIETEST * level)
        price = np.sqrt(2 * np.log(len(atoms) + 1)) * sigma
        codes = encode_rows(frames, atoms, price)
        for _ in range(2):
            lifted = price / (1 + abs(codes / sigma) ** 2)
            codes = encode_rows(frames, atoms, lifted, codes)
        misfit, spare = fit(codes, lifted)
        if spare > 0.25 * seen.sum():
            variance = min(variance, misfit / spare)
    return variance
