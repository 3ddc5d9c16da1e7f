"""Filling in the settings of a cognit that were left to the data."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from apperceive.signals import noise_levels
from apperceive.signals.coder import Channel, Coder
from apperceive.signals.framing import cut
from apperceive.signals.risk import (
    Move,
    descend,
    fresh_generator,
    scale,
    stein_risk,
    switch,
    white_noise,
)
from apperceive.sparse.activity import activity_alpha
from apperceive.statespace.covariance import colour
from apperceive.support.checks import Array, Floats


@dataclass(frozen=True)
class Request:
    """The checked parameters of a cognit. None stands for "auto"."""

    attention: str
    alpha: float | str | None = None  # a number, "activity" or None
    process_noise: ArrayLike | None = None
    measurement_noise: ArrayLike | None = None
    feedback_gain: float | None = None
    persistence: float | None = None


def calibrate(request: Request, sequences: Array, atoms: Array, n_jobs: int | None) -> Coder:
    """Return the coder for these atoms and (n_sequences, n_frames, n_features) frames."""
    runs = noise_levels.excerpts(sequences, 64, 1024)
    hop = _find_hop(runs)
    coder = first_guess(request, _identify(request, sequences, atoms, overlapping=hop is not None))
    if request.alpha == "activity":
        coder = replace(coder, alpha=_activity_alpha(coder, runs, n_jobs))
    moves = price_moves(request, coder)
    if coder.adaptive and request.process_noise is None and not coder.channel.model.memoryless:
        independent = Channel(atoms, np.inf, coder.channel.measurement_noise)
        moves.insert(0, switch("channel", independent))
    if not moves or np.isnan(runs).all():
        return coder

    rng, is_complex = fresh_generator(), np.iscomplexobj(runs)
    if hop is None:
        probe = white_noise(runs.shape, is_complex, rng)
    else:
        starts = hop * np.arange(runs.shape[1])
        noise = white_noise((len(runs), starts[-1] + runs.shape[2]), is_complex, rng)
        probe = cut(noise, starts, runs.shape[2])
    probe = colour(probe, coder.channel.model.noise_shape)

    def risk(trial: Coder) -> Floats:
        noise_var = trial.channel.model.noise_var
        return stein_risk(lambda y: trial.encode(y, n_jobs) @ atoms, runs, probe, noise_var)

    # The first guess also suits the codes, which the risk does not see: leave it on good evidence.
    return descend(coder, moves, risk, margin=2.0 if coder.adaptive else 0.5)[0]


def first_guess(request: Request, channel: Channel) -> Coder:
    """Return a coder with what was asked for, and usual values for the rest."""
    adaptive, alpha = request.attention == "adaptive", request.alpha
    if not isinstance(alpha, float):
        alpha = 2.6 * np.sqrt(channel.model.noise_var)
        if not adaptive:
            alpha *= 0.5 * (np.linalg.norm(channel.atoms, axis=1).mean() or 1.0)
    given = {"feedback_gain": request.feedback_gain, "persistence": request.persistence}
    return Coder(channel, alpha, adaptive, **{k: v for k, v in given.items() if v is not None})


def price_moves(request: Request, start: Coder) -> list[Move]:
    """Return the directions in which to search the prices that were left open."""
    alpha, gain, persistence = [], [], []
    if request.alpha is None:
        alpha = [scale("alpha", 1 / 1.3, start.alpha / 20), scale("alpha", 1.3, start.alpha * 20)]
    if start.adaptive and request.feedback_gain is None:
        gain = [scale("feedback_gain", 3, 4), scale("feedback_gain", 1 / 3, 0.01)]
    if start.adaptive and request.persistence is None:
        persistence = [switch("persistence", 0.4), switch("persistence", 0.0)]
    return [*persistence, *alpha, *gain, *alpha] if gain else [*persistence, *alpha]


def _identify(request: Request, sequences: Array, atoms: Array, *, overlapping: bool) -> Channel:
    Q, R, adaptive = (
        request.process_noise,
        request.measurement_noise,
        request.attention == "adaptive",
    )
    if R is None:
        R = noise_levels.measurement_noise(sequences, atoms, Q, overlapping=overlapping)
    if request.attention == "none" or (Q is None and adaptive and overlapping):
        Q = np.inf
    elif Q is None:
        Q = noise_levels.process_noise(sequences, atoms, R, in_play=adaptive)
    return Channel(atoms, Q, R)


def _activity_alpha(coder: Coder, runs: Array, n_jobs: int | None) -> float:
    runs = noise_levels.excerpts(runs, 20, 200)
    largest = abs(np.nan_to_num(runs) @ coder.channel.atoms.conj().T).max()
    return activity_alpha(lambda a: replace(coder, alpha=a).encode(runs, n_jobs), largest or 1.0)


def _find_hop(runs: Array) -> int | None:
    """Return the hop if the frames are overlapping windows of one signal.

    Their content then moves and their noise is shared, so the random walk would only blur them.
    Differences along both axes remove each frame's mean and whatever stands still.
    """
    changes = np.diff(np.diff(runs[:, :16], axis=1), axis=2)
    for hop in range(1, changes.shape[2] - 2):
        earlier, later = changes[:, :-1, hop:], changes[:, 1:, :-hop]
        seen = ~np.isnan(earlier + later)
        earlier, later = earlier[seen], later[seen]
        size = np.linalg.norm(earlier) * np.linalg.norm(later)
        if len(earlier) >= 32 and np.vdot(earlier, later).real > 0.98 * size > 0:
            return hop
    return None
