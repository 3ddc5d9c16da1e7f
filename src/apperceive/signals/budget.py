"""Keeping codes sparse, since their cost grows as the cube of their size."""

from dataclasses import replace

import numpy as np

from apperceive.signals.coder import Coder
from apperceive.signals.risk import Move
from apperceive.signals.sampling import excerpts
from apperceive.signals.sliding import bridge_gaps
from apperceive.sparse.learner import unit_rows
from apperceive.support.checks import Array

_ALWAYS_ALLOWED = 24  # real numbers in a code, so 12 complex atoms
_AFFORDABLE = (60, 24)  # real and complex atoms in a code of the denoiser's


def too_dense(coder: Coder, frames: Array) -> bool:
    """Return whether the codes of (n_sequences, n_frames, n_features) frames would take long."""
    share = 1.0
    if coder.channel.gram.orthogonal:  # Only frames with gaps need the solver.
        share = np.isnan(frames).any(axis=2).mean()
    if share == 0:
        return False
    sample = np.array([bridge_gaps(frame) for frame in excerpts(frames, 1, 16)[:, 0]])[:, None]
    most = _AFFORDABLE[np.iscomplexobj(frames)]
    return bool(share * np.mean(_sizes(coder, sample) ** 3) > most**3)


def _sizes(coder: Coder, runs: Array) -> Array:
    return np.count_nonzero(coder.encode(runs, n_jobs=1), axis=2)


class Budget:
    """The most atoms that codes may have on average: half the dictionary's effective rank.

    On a clean recording that is not sparse, the estimated error keeps falling a little as codes
    fill up with overlapping atoms that cancel each other. Such codes mean little, and their cost
    grows as the cube of their size. Orthogonal atoms have neither fault, and no limit.
    """

    def __init__(self, atoms: Array, sequences: Array) -> None:
        self.runs = excerpts(sequences, 32, 128)
        powers = np.linalg.svd(unit_rows(atoms), compute_uv=False) ** 2
        rank = powers.sum() ** 2 / (powers @ powers or 1)
        self.most = max(_ALWAYS_ALLOWED / (1 + np.iscomplexobj(atoms)), rank / 2)
        if rank > 0.999 * len(atoms):
            self.most = len(atoms)

    def allows(self, coder: Coder) -> bool:
        """Return whether the coder's codes keep within the budget."""
        if self.most >= len(coder.channel.atoms):
            return True
        return bool(_sizes(coder, self.runs).mean() <= self.most)

    def enforce(self, coder: Coder) -> Coder:
        """Return the coder with alpha raised as far as need be."""
        while not self.allows(coder):
            coder = replace(coder, alpha=1.3 * coder.alpha)
        return coder

    def restrict(self, moves: list[Move]) -> list[Move]:
        """Return the moves, each ending where it would break the budget."""

        def restricted(move: Move) -> Move:
            return lambda old: new if (new := move(old)) and self.allows(new) else None

        return [restricted(move) for move in moves]
