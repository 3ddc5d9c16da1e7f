"""Learning atoms from the sliding frames of a noisy signal."""

import numpy as np

from apperceive.signals.band import Band
from apperceive.signals.framing import cut
from apperceive.sparse.encode import encode_rows
from apperceive.sparse.learner import AtomLearner, initial_atoms, unit_rows
from apperceive.support.checks import Array, Indices, rms
from apperceive.support.progress import stage

_MOST_ACTIVE = 12  # Learning raises alpha rather than let codes have more atoms than this.
_SLACK = 0.1  # Codes that are this share of alpha from the optimum teach as much as exact ones.
_RATE = 1.5  # Few batches need long steps.
_ROUND, _MOST_ROUNDS = 40, 4  # The batches of a round of refinement, and the most rounds.
_SETTLED = 0.006  # A round that lowers the cost by less is the last.


class Lesson:
    """The frames at every offset of (n_signals, n_samples) signals, to learn atoms from.

    The signals have unit noise and no gaps. `filled` marks the samples that were gaps. The atoms
    keep to the band that stands above the noise, unless the signals are `wideband`.
    """

    def __init__(
        self,
        signals: Array,
        filled: Array,
        frame_length: int,
        seed: int,
        n_jobs: int | None,
        *,
        wideband: bool = False,
    ) -> None:
        self.samples, self.frame_length, self.n_jobs = signals.ravel(), frame_length, n_jobs
        self.rng, whole = np.random.default_rng(seed), Band(np.ones(frame_length, bool))
        self.band = whole if wideband else Band.above_noise(signals, frame_length)
        self.starts = _fullest_starts(filled, frame_length)
        self.least_alpha = 2.0 if np.iscomplexobj(signals) else 2.5
        self.alpha = max(self.least_alpha, 1.5 * rms(signals, "x"))

    def learn(self, n_atoms: int, n_batches: int) -> Array:
        """Return atoms that start as frames, a louder one being more likely."""
        frames = self._draw(4 * n_atoms)
        odds = np.linalg.norm(frames, axis=1) + 1e-9
        chosen = self.rng.choice(len(frames), n_atoms, replace=False, p=odds / odds.sum())
        start = initial_atoms(frames[chosen], n_atoms, self.rng)
        return self.band.frames(self._train(start, n_batches))

    def refine(self, atoms: Array) -> Array:
        """Widen the band as far as the atoms bear out, and improve them until they settle."""
        if not self.band.kept.all():
            self._widen(atoms)
        atoms, test = unit_rows(self.band.coordinates(atoms)), self._draw(1024)
        for _ in range(_MOST_ROUNDS):
            before, atoms = atoms, self._train(atoms, _ROUND)
            if self._cost(test, before) - self._cost(test, atoms) < _SETTLED:
                break
        return self.band.frames(atoms)

    def _widen(self, atoms: Array) -> None:
        places = self.rng.integers(0, (len(self.starts) + 1) // 2, max(1024, 12 * len(atoms)))
        halves = [cut(self.samples, self.starts[at], self.frame_length) for at in (places, ~places)]
        inside = unit_rows(self.band.coordinates(atoms))
        codes = [self._encode(self.band.coordinates(frames), inside) for frames in halves]
        self.band = self.band.widened(halves, codes)

    def _train(self, atoms: Array, n_batches: int) -> Array:
        learner = AtomLearner(atoms, n_batches, learning_rate=_RATE)
        with stage("Learning atoms", n_batches) as advance:
            for _ in range(n_batches):
                batch = self._draw(max(256, 4 * len(atoms)))
                codes = self._encode(batch, learner.atoms)
                learner.update(batch, codes)
                crowded = np.count_nonzero(codes != 0) > _MOST_ACTIVE * len(codes)
                self.alpha = max(self.least_alpha, self.alpha * (1.1 if crowded else 0.8))
                advance()
        return learner.atoms

    def _draw(self, n_frames: int) -> Array:
        starts = self.rng.choice(self.starts, n_frames)
        return self.band.coordinates(cut(self.samples, starts, self.frame_length))

    def _encode(self, frames: Array, atoms: Array) -> Array:
        return encode_rows(frames, atoms, self.alpha, n_jobs=self.n_jobs, slack=_SLACK * self.alpha)

    def _cost(self, frames: Array, atoms: Array) -> float:
        """Return twice the lasso's objective for each sample, in units of the noise variance."""
        codes = self._encode(frames, atoms)
        cost = np.linalg.norm(frames - codes @ atoms) ** 2 + 2 * self.alpha * abs(codes).sum()
        return float(cost) / (len(frames) * self.frame_length)


def _fullest_starts(filled: Array, frame_length: int) -> Indices:
    """Return where frames start in the flattened signals, less those with unusually many gaps."""
    counts = np.pad(filled, [(0, 0), (1, 0)]).cumsum(axis=1, dtype=np.int32)
    counts = counts[:, frame_length:] - counts[:, :-frame_length]
    signal, offset = np.nonzero(counts <= (2 * np.median(counts) if filled.any() else 0))
    return signal * filled.shape[1] + offset
