"""Learning a cognit's dictionary: a warm-up without attention, then with it (section 4.4.2)."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from apperceive.signals.calibration import Request, first_guess, frames_to_score, tune
from apperceive.signals.coder import Channel, Coder
from apperceive.signals.noise_levels import level_of
from apperceive.signals.risk import group_means, split_noise
from apperceive.signals.sampling import excerpts, find_hop, noise_like
from apperceive.sparse import learn_dictionary
from apperceive.sparse.learner import AtomLearner, batch_size_for
from apperceive.statespace.covariance import colour
from apperceive.support.checks import Array, Floats, working_type
from apperceive.support.progress import stage

_N_FRAMES = 8  # in each training sequence; the filter settles in about four
# Atoms barely move under codes dense enough to fit anything, however clean the frames are. So
# learning assumes noise of at least this share of their root mean square.
_LEAST_NOISE = 0.3


def train(
    request: Request,
    sequences: Array,
    n_atoms: int,
    n_batches: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Coder:
    """Return a coder, with its atoms learnt, for (n_sequences, n_frames, n_features) frames."""

    def learn(frames: Array, n_batches: int) -> Array:
        alpha = request.alpha if isinstance(request.alpha, float) else None
        rows = frames.reshape(-1, frames.shape[-1])
        atoms = learn_dictionary(
            rows, n_atoms, alpha, n_batches=n_batches, random_state=rng, n_jobs=n_jobs
        )
        return atoms.astype(working_type(atoms))

    n_attending = 0 if request.attention == "none" else n_batches // 4
    guess = first_guess(request, sequences, learn(sequences, n_batches - n_attending), n_jobs)
    risk = _honest_risk(
        sequences, guess.channel, partial(learn, n_batches=n_batches // 4 + 1), n_jobs
    )
    tuned = tune(request, guess, sequences, risk)
    if n_attending == 0 or (tuned.adaptive and tuned.feedback_gain == 0):  # It was of no use.
        return tuned

    atoms = _learn_attending(request, tuned, sequences, n_attending, rng, n_jobs)
    if tuned.channel is not guess.channel:  # Tuning turned the filter off.
        request = replace(request, process_noise=np.inf)
    final = first_guess(request, sequences, atoms, n_jobs)
    ratio = tuned.alpha / guess.alpha if request.alpha is None else 1.0
    return replace(tuned, channel=final.channel, alpha=final.alpha * ratio)


def _honest_risk(
    sequences: Array, channel: Channel, learn: Callable[[Array], Array], n_jobs: int | None
) -> Callable[[Coder], Floats]:
    """Return a risk that counts the noise which learnt atoms take in: see `split_noise`."""

    @cache
    def copies() -> tuple[Array, Array, Array]:
        runs, hop = excerpts(sequences, 256, 16384), find_hop(sequences)
        noise = noise_like(runs, hop, gaussian=True)
        noisier, witness = split_noise(runs, colour(noise, np.asarray(channel.measurement_noise)))
        n_frames = frames_to_score(hop)
        return learn(noisier), excerpts(noisier, 64, n_frames), excerpts(witness, 64, n_frames)

    def risk(trial: Coder) -> Floats:
        atoms, noisier, witness = copies()
        stand_in = Channel(atoms, trial.channel.process_noise, trial.channel.measurement_noise)
        clean = replace(trial, channel=stand_in).encode(noisier, n_jobs) @ atoms
        return group_means(abs(clean - witness) ** 2 / channel.model.noise_var)

    return risk


def _learn_attending(
    request: Request,
    coder: Coder,
    sequences: Array,
    n_batches: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Array:
    """Go on learning from short runs of frames, which the coder attends to."""
    (n_sequences, n_frames, n_features), channel = sequences.shape, coder.channel
    sigma, level = np.sqrt(channel.model.noise_var), level_of(sequences)
    boost = max(_LEAST_NOISE * level / sigma, 1.0)
    coder = replace(coder, feedback_gain=coder.feedback_gain / boost**2)
    if request.alpha is None:
        coder = replace(coder, alpha=max(coder.alpha * boost, 1.2 * level))

    length = min(_N_FRAMES, n_frames)
    size = min(2 * batch_size_for(len(channel.atoms)), n_sequences * n_frames) // length
    learner = AtomLearner(channel.atoms, n_batches)
    with stage("Learning atoms with attention", n_batches) as advance:
        for _ in range(n_batches):
            first = rng.integers(0, n_frames - length + 1, (size, 1))
            batch = sequences[rng.integers(0, n_sequences, (size, 1)), first + np.arange(length)]
            channel = Channel(learner.atoms, channel.process_noise, channel.measurement_noise)
            codes = replace(coder, channel=channel).encode(batch, n_jobs)
            learner.update(batch.reshape(-1, n_features), codes.reshape(size * length, -1))
            advance()
    return learner.atoms
