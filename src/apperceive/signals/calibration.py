"""Filling in the settings of a cognit that were left to the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from apperceive.signals import noise_levels
from apperceive.signals.budget import Budget
from apperceive.signals.coder import Channel, Coder
from apperceive.signals.identification import identify
from apperceive.signals.risk import Move, descend, is_better, scale, stein_risk, switch
from apperceive.signals.sampling import excerpts, find_hop, noise_like
from apperceive.sparse.activity import activity_alpha
from apperceive.sparse.learner import unit_rows
from apperceive.statespace.covariance import colour
from apperceive.statespace.random_walk import steady_information
from apperceive.support.checks import Array, Floats

_DYNAMICS = ("transition", "process_noise", "measurement_noise")
_ADAPTIVE, _PLAIN = 2.5, 1.15  # The usual alpha, in standard deviations of the noise.
_MARGIN, _FIRM_MARGIN = 0.5, 2.0  # Standard errors by which a setting must win.


@dataclass(frozen=True)
class Request:
    """The checked parameters of a cognit. None stands for "auto", and a structure's name for EM."""

    attention: str
    alpha: float | str | None = None  # a number, "activity" or None
    process_noise: ArrayLike | None = None
    measurement_noise: ArrayLike | None = None
    feedback_gain: float | None = None
    persistence: float | None = None
    transition: Array | str | None = None  # None is the random walk

    @property
    def per_atom(self) -> bool:
        """Whether something is asked for that has a meaning only once the atoms are fixed."""
        noises = (self.process_noise, self.measurement_noise)
        return self.transition is not None or any(isinstance(noise, str) for noise in noises)

    def plain(self) -> "Request":
        """Return the request for a random walk, with "auto" in the place of EM."""
        Q, R = (
            None if isinstance(noise, str) else noise
            for noise in (self.process_noise, self.measurement_noise)
        )
        return replace(self, process_noise=Q, measurement_noise=R, transition=None)


def calibrate(request: Request, sequences: Array, atoms: Array, n_jobs: int | None) -> Coder:
    """Return the coder for given atoms and (n_sequences, n_frames, n_features) frames."""
    if request.per_atom:
        request = _identified(request, sequences, atoms)
    coder = first_guess(request, sequences, atoms, n_jobs)
    hop = find_hop(sequences)
    runs = excerpts(sequences, 64, frames_to_score(hop))
    probe = colour(noise_like(runs, hop), coder.channel.model.noise_shape)

    def risk(trial: Coder) -> Floats:
        noise_var = trial.channel.model.noise_var
        return stein_risk(lambda y: trial.encode(y, n_jobs) @ atoms, runs, probe, noise_var)

    return tune(request, coder, sequences, risk)


def _identified(request: Request, sequences: Array, atoms: Array) -> Request:
    """Return the request with values for whatever was left to EM."""
    F, Q, R = request.transition, request.process_noise, request.measurement_noise
    if request.attention == "none" or (isinstance(Q, float) and np.inf == Q):
        F, Q = None, None
        request = replace(request, transition=None, process_noise=np.inf)
    # The usual rules for "auto" assume a random walk, so with a transition EM takes their place.
    wanted = [
        name
        for name, value in vars(request).items()
        if name in _DYNAMICS and (isinstance(value, str) or (value is None and F is not None))
    ]
    if not wanted:
        return request
    Q, R = ("scalar" if noise is None else noise for noise in (Q, R))
    found = identify(
        sequences, atoms, {"transition": F, "process_noise": Q, "measurement_noise": R}
    )
    return replace(request, **{name: found[name] for name in wanted})


def frames_to_score(hop: int | None) -> int:
    """Return how many frames to judge a setting on: more if they overlap, and so say less."""
    return 1024 if hop is None else 4096


def first_guess(request: Request, sequences: Array, atoms: Array, n_jobs: int | None) -> Coder:
    """Return a coder with what was asked for, the likeliest noise, and usual prices."""
    Q, R = request.process_noise, request.measurement_noise
    adaptive = request.attention == "adaptive"
    overlapping = find_hop(sequences) is not None
    if R is None:
        R = noise_levels.measurement_noise(sequences, atoms, Q, overlapping=overlapping)
    # Overlapping frames share their noise and move their content: a random walk only blurs them.
    if request.attention == "none" or (Q is None and adaptive and overlapping):
        Q = np.inf
    elif Q is None:
        Q = noise_levels.process_noise(sequences, atoms, R, in_play=adaptive)
    assert not isinstance(request.transition, str)
    channel = Channel(atoms, Q, R, request.transition)

    usual = _ADAPTIVE
    if not adaptive:  # The noise on ψ grows as the root of the information gathered.
        gathered = steady_information(np.maximum(channel.model.mode_noise, 1e-3))
        usual = _PLAIN * (np.sqrt(gathered @ channel.power).mean() or 1.0)
    given = {"feedback_gain": request.feedback_gain, "persistence": request.persistence}
    settings = {name: value for name, value in given.items() if value is not None}
    coder = Coder(channel, usual * np.sqrt(channel.model.noise_var), adaptive, **settings)
    if request.alpha == "activity":
        runs = excerpts(sequences, 20, 200)
        priced = unit_rows(atoms) if adaptive else atoms
        largest = abs(np.nan_to_num(runs) @ priced.conj().T).max() or 1.0
        alpha = activity_alpha(lambda a: replace(coder, alpha=a).encode(runs, n_jobs), largest)
        return replace(coder, alpha=alpha)
    return replace(coder, alpha=request.alpha) if isinstance(request.alpha, float) else coder


def tune(
    request: Request, coder: Coder, sequences: Array, risk: Callable[[Coder], Floats]
) -> Coder:
    """Move the settings that were left open for as long as the risk falls."""
    channel, budget = coder.channel, None
    if request.alpha is None:
        budget = Budget(channel.atoms, sequences)
        coder = budget.enforce(coder)
    moves = price_moves(request, coder)
    if coder.adaptive and request.process_noise is None and not channel.model.memoryless:
        channel = Channel(channel.atoms, np.inf, channel.measurement_noise)
        moves.append(switch("channel", channel))
    if not moves:
        return coder
    # The first guess also suits the codes, which the risk does not see: leave it on good evidence.
    margin = _FIRM_MARGIN if coder.adaptive else _MARGIN
    best, lowest = descend(coder, budget.restrict(moves) if budget else moves, risk, margin)
    if coder.adaptive and budget and request.feedback_gain is None:
        # Frames that are not sparse do best with no attention, at a far lower price.
        alpha = _PLAIN * np.sqrt(channel.model.noise_var)
        plain = budget.enforce(replace(best, channel=channel, alpha=alpha, feedback_gain=0.0))
        plain, found = descend(plain, budget.restrict(_alpha_moves(plain)), risk, _MARGIN)
        if is_better(found, lowest, 0):
            return plain
    return best


def price_moves(request: Request, start: Coder) -> list[Move]:
    """Return the directions in which to search the prices that were left open."""
    alpha, gain, persistence = [], [], []
    if request.alpha is None:
        alpha = _alpha_moves(start)
    if start.adaptive and request.feedback_gain is None:
        gain = [scale("feedback_gain", 3, 4), scale("feedback_gain", 1 / 3, 0.01)]
    if start.adaptive and request.persistence is None:
        persistence = [switch("persistence", value) for value in (0.8, 0.4, 0.0)]
    return [*persistence, *alpha, *gain, *alpha]


def _alpha_moves(start: Coder) -> list[Move]:
    return [scale("alpha", 1 / 1.3, start.alpha / 5), scale("alpha", 1.3, start.alpha * 20)]
