"""Online learning of a dictionary from batches of rows and their codes."""

import numpy as np

from apperceive.sparse._update import Sums, accumulate, update_atoms
from apperceive.sparse.solver import MAX_ATOMS
from apperceive.support.checks import Array, check_count, for_kernel, working_type

RULES = ("block", "gradient")

_MEMORY = 0.8  # Share of the running sums that each batch keeps.
_STEP = 0.25  # Share of the way to a batch's own optimum that the first update goes.
_REVIEW_EVERY = 10  # Batches between searches for idle atoms.
_IDLE = 0.15  # An atom is idle if its codes have less than this share of the median energy.


def unit_rows(rows: Array) -> Array:
    """Scale each row to unit norm. A row of zeros stays as it is."""
    norms = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(norms > 0, norms, 1)


def batch_size_for(n_atoms: int) -> int:
    """Return how many rows a batch needs for each atom to be used often enough."""
    return max(512, 2 * n_atoms)


def check_n_atoms(n_atoms: int) -> None:
    """Refuse a number of atoms that no dictionary may have."""
    if check_count(n_atoms, "n_atoms") > MAX_ATOMS:
        raise ValueError(f"n_atoms must be at most {MAX_ATOMS}; got {n_atoms}.")


def initial_atoms(X: Array, n_atoms: int, rng: np.random.Generator) -> Array:
    """Draw unit atoms from the rows of X, a little perturbed so that no two are equal."""
    check_n_atoms(n_atoms)
    rows = X[np.resize(rng.choice(len(X), min(n_atoms, len(X)), replace=False), n_atoms)]
    rows = unit_rows(np.where(np.isnan(rows), 0, rows).astype(working_type(X)))
    return unit_rows(rows + 0.05 * unit_rows(rng.normal(size=rows.shape)))


class AtomLearner:
    """Improves unit-norm `atoms` over `n_batches` calls of `update`, whoever makes the codes.

    The "block" rule is block-coordinate descent on running sums, with a step that falls to zero
    by the last batch; until near the end it also replaces idle atoms. The "gradient" rule is
    Amiri's 4.20 and 4.29, with the rate taken relative to the codes' energy.
    """

    def __init__(
        self, atoms: Array, n_batches: int, rule: str = "block", learning_rate: float = 1.0
    ) -> None:
        self.atoms = np.array(atoms, working_type(atoms), order="C")
        self.n_batches = n_batches
        self.rule = rule
        self.learning_rate = learning_rate
        self._sums = Sums(
            np.zeros((len(atoms), len(atoms)), self.atoms.dtype),
            np.zeros_like(self.atoms),
            np.roll(self.atoms, 1, axis=0) * 1e-100,
            np.zeros(len(atoms)),
        )
        self._n_summed = 0.0
        self._n_done = 0

    def update(self, X: Array, Z: Array) -> None:
        """Learn from rows X, which may have gaps, and their codes Z under the present atoms."""
        atoms, (usage, pull, scatter, gain) = self.atoms, self._sums
        residuals, Z = np.array(X, atoms.dtype, order="C"), for_kernel(Z, atoms.dtype)
        probes = unit_rows(scatter - np.vecdot(atoms, scatter)[:, None] * atoms)
        spare, active = np.empty_like(atoms[0]), np.empty(len(atoms) + 1, np.int64)
        usage *= _MEMORY
        gain *= _MEMORY
        scatter *= _MEMORY
        pull[:] = 0  # The last update spent it.
        accumulate(residuals, Z, atoms, probes, self._sums, spare, active)
        self._n_summed = _MEMORY * self._n_summed + 1

        progress = self._n_done / self.n_batches
        self._n_done += 1
        if self.rule == "gradient":
            energy = usage.diagonal().real.max() / self._n_summed
            if energy > 0:
                self.atoms = unit_rows(atoms + self.learning_rate / energy * pull)
            return
        pull *= self.learning_rate * _STEP * self._n_summed * (1 - progress)
        update_atoms(atoms, usage, pull, np.empty_like(atoms), spare, active)
        if self._n_done % _REVIEW_EVERY == 0 and progress < 0.8:
            self._reassign(Z, residuals, probes, bold=progress < 0.5)

    def _reassign(self, Z: Array, residuals: Array, probes: Array, *, bold: bool) -> None:
        """Move the atoms that are worth least to where the most is left unexplained.

        An atom is worth the error that would be left if its nearest neighbour stood in for it, so
        unused atoms and duplicates are worth nothing. It becomes one half of an overloaded atom
        if that gains more, or else, if it is idle, takes on one of the worst-coded rows.
        While there is time to split them again, `bold` also merges near twins, true or false.
        """
        atoms, (usage, _, _, gain) = self.atoms, self._sums
        energy = usage.diagonal().real.copy()
        overlap = abs(atoms @ atoms.conj().T) ** 2
        np.fill_diagonal(overlap, 0)
        worth = energy * (1 - overlap.max(axis=1))
        usual_gain = 2 * np.median(abs(gain))
        idle = (energy <= _IDLE * np.median(energy)) | (worth <= usual_gain)
        if bold:
            idle |= worth <= _IDLE * np.median(worth)
        errors = np.linalg.norm(residuals, axis=1)
        worst_rows = [row for row in np.argsort(errors) if errors[row] > 0]
        settled = np.zeros(len(atoms), bool)

        for j in np.argsort(worth):
            if settled[j]:
                continue
            settled[[j, overlap[j].argmax()]] = True
            host = np.argmax(np.where(settled, -np.inf, gain))
            bar = min(worth[j], usual_gain) if idle[j] else worth[j]
            if not settled[host] and gain[host] > max(bar, 0):
                offset = probes[host] * min(np.sqrt(gain[host] / energy[host]), 1)
                atoms[[j, host]] = unit_rows(atoms[host] + [offset, -offset])
                settled[host], gain[host] = True, 0
            elif idle[j] and worst_rows:
                row = worst_rows.pop()
                strongest = np.argmax(abs(Z[row]))
                atoms[j] = unit_rows(residuals[row] + Z[row, strongest] * atoms[strongest])
            else:
                break
            usage[j, :] = usage[:, j] = gain[j] = 0
