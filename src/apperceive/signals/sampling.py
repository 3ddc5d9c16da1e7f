"""Looking at a sample of the frames: excerpts, their overlap, and noise shaped like them."""

import numpy as np

from apperceive.signals.framing import cut
from apperceive.support.checks import Array


def excerpts(sequences: Array, n_frames: int, total: int) -> Array:
    """Return evenly spread runs of up to `n_frames`, about `total` frames in all, in double."""
    n_frames = min(n_frames, sequences.shape[1])
    per_sequence = sequences.shape[1] // n_frames
    n_runs = len(sequences) * per_sequence
    chosen = np.linspace(0, n_runs - 1, min(n_runs, max(total // n_frames, 1))).astype(int)
    index, run = np.divmod(chosen[:, None], per_sequence)
    runs = sequences[index, run * n_frames + np.arange(n_frames)]
    return runs.astype(np.promote_types(runs.dtype, np.float64), copy=False)


def find_hop(sequences: Array) -> int | None:
    """Return the hop if the frames are overlapping windows of one signal.

    Differences along both axes remove each frame's mean and whatever stands still.
    """
    changes = np.diff(np.diff(excerpts(sequences, 16, 64), axis=1), axis=2)
    for hop in range(1, changes.shape[2] - 2):
        earlier, later = changes[:, :-1, hop:], changes[:, 1:, :-hop]
        seen = ~np.isnan(earlier + later)
        earlier, later = earlier[seen], later[seen]
        size = np.linalg.norm(earlier) * np.linalg.norm(later)
        if len(earlier) >= 32 and np.vdot(earlier, later).real > 0.98 * size > 0:
            return hop
    return None


def noise_like(runs: Array, hop: int | None = None, *, gaussian: bool = False) -> Array:
    """Return white noise of unit variance, which frames share if they overlap by a `hop`.

    Unless it is `gaussian`, its entries have unit modulus, which makes the steadiest probe.
    """
    # Users simulate their noise with small seeds, and this must be independent of theirs.
    rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=[2**31]))
    shape = runs.shape if hop is None else (len(runs), hop * (runs.shape[1] - 1) + runs.shape[2])
    noise = rng.normal(size=shape)
    if np.iscomplexobj(runs):
        noise = (noise + 1j * rng.normal(size=shape)) / np.sqrt(2)
    if not gaussian:
        noise = np.sign(noise)
    return noise if hop is None else cut(noise, hop * np.arange(runs.shape[1]), runs.shape[2])


def more_gaps(signals: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Return a mask of gaps as long as those of the signals, at random, over a tenth at most."""
    missing = np.isnan(signals)
    edges = np.flatnonzero(np.diff(missing.ravel(), prepend=False, append=False))
    mask = np.zeros(np.prod(shape), bool)
    if len(edges):
        lengths = np.minimum(edges[1::2] - edges[::2], max(len(mask) // 40, 1))
        n_gaps = max(round(min(missing.mean(), 0.1) * len(mask) / lengths.mean()), 1)
        for first, length in zip(
            rng.integers(0, len(mask), n_gaps), rng.choice(lengths, n_gaps), strict=True
        ):
            mask[first : first + length] = True
    mask = mask.reshape(shape)
    # Gaps at the ends are the hardest. They are made longer, as they cannot be moved.
    lead, tail = (
        min(2 * int(end.argmin()), shape[1] // 8) for end in (missing[0], missing[-1, ::-1])
    )
    mask[0, :lead] = mask[-1, shape[1] - tail :] = True
    return mask
