"""Learning a cognit's dictionary: a warm-up without attention, then with it (section 4.4.2)."""

from dataclasses import replace

import numpy as np

from apperceive.signals.calibration import Request, calibrate
from apperceive.signals.coder import Channel
from apperceive.signals.noise_levels import level_of
from apperceive.sparse import learn_dictionary
from apperceive.sparse.learner import AtomLearner, batch_size_for
from apperceive.support.checks import Array, working_type
from apperceive.support.progress import stage

_N_FRAMES = 8  # in each training sequence; the filter and the feedback settle in about four
# Atoms barely move under codes dense enough to fit anything, however clean the frames are. So
# learning assumes noise of at least this share of their root mean square.
_LEAST_NOISE = 0.3


def learn_atoms(
    request: Request,
    sequences: Array,
    n_atoms: int,
    n_batches: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Array:
    """Return a dictionary for (n_sequences, n_frames, n_features) frames."""
    n_sequences, n_frames, n_features = sequences.shape
    n_attending = 0 if request.attention == "none" else n_batches // 4
    atoms = learn_dictionary(
        sequences.reshape(-1, n_features),
        n_atoms,
        request.alpha if isinstance(request.alpha, float) else None,
        n_batches=n_batches - n_attending,
        random_state=rng,
        n_jobs=n_jobs,
    ).astype(working_type(sequences))
    if n_attending == 0:
        return atoms

    coder = calibrate(request, sequences, atoms, n_jobs)
    Q, R = coder.channel.process_noise, coder.channel.measurement_noise
    sigma = np.sqrt(coder.channel.model.noise_var)
    boost = max(_LEAST_NOISE * level_of(sequences) / sigma, 1.0)
    coder = replace(coder, feedback_gain=coder.feedback_gain / boost**2)
    if request.alpha is None:
        coder = replace(coder, alpha=max(coder.alpha, 3.5 * sigma) * boost)

    length = min(_N_FRAMES, n_frames)
    size = min(2 * batch_size_for(n_atoms), n_sequences * n_frames) // length
    learner = AtomLearner(atoms, n_attending)
    with stage("Learning atoms with attention", n_attending) as advance:
        for _ in range(n_attending):
            first = rng.integers(0, n_frames - length + 1, (size, 1))
            batch = sequences[rng.integers(0, n_sequences, (size, 1)), first + np.arange(length)]
            codes = replace(coder, channel=Channel(learner.atoms, Q, R)).encode(batch, n_jobs)
            learner.update(batch.reshape(-1, n_features), codes.reshape(-1, n_atoms))
            advance()
    return learner.atoms
