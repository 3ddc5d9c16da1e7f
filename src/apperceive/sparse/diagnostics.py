"""Measures of a dictionary. Equation numbers are those of Amiri (2014)."""

import numpy as np
from numpy.typing import ArrayLike

from apperceive.sparse.learner import unit_rows
from apperceive.sparse.solver import as_dictionary
from apperceive.support.checks import Array, check_choice, check_count, check_positive, working_type
from apperceive.support.threads import blocks


def _unit_atoms(dictionary: ArrayLike, n_features: int | None = None) -> Array:
    atoms = as_dictionary(dictionary, n_features)
    return unit_rows(atoms.astype(working_type(atoms)))


def mutual_coherence(dictionary: ArrayLike) -> float:
    """Return the largest |⟨a, b⟩| over pairs of different atoms scaled to unit norm (4.16)."""
    atoms = _unit_atoms(dictionary)
    adjoint, largest = atoms.conj().T, 0.0
    for block in blocks(len(atoms), 256):
        overlap = abs(atoms[block] @ adjoint[:, block.start :])
        np.fill_diagonal(overlap, 0)
        largest = max(largest, float(overlap.max()))
    return min(largest, 1.0)


def recovery_bound(
    dictionary: ArrayLike, n_nonzero: int, noise_var: float, *, norm: str = "l1"
) -> float:
    """Return the bound 4nσ² / (1 − M(2s − 1)) on the squared error of a recovered code (4.18).

    Here n is the atoms' length, σ² is `noise_var`, and M is the mutual coherence. The sparsest
    code (`norm="l0"`) has s = `n_nonzero`; for the ℓ1 solution s is twice that. The result is
    infinite when s < (1 + 1/M)/2 fails (4.17): then nothing is guaranteed.
    """
    atoms = as_dictionary(dictionary)
    s = check_count(n_nonzero, "n_nonzero")
    if check_choice(norm, "norm", ("l0", "l1")) == "l1":
        s *= 2
    noise_energy = atoms.shape[1] * check_positive(noise_var, "noise_var", or_zero=True)
    margin = 1 - mutual_coherence(atoms) * (2 * s - 1)
    return 4 * noise_energy / margin if margin > 0 else np.inf


def conformity(learnt: ArrayLike, original: ArrayLike) -> float:
    """Return the mean |⟨learnt, original⟩| over the best one-to-one pairing of unit atoms (4.22).

    The mean is over the original atoms; one left without a partner counts as zero.
    """
    from scipy.optimize import linear_sum_assignment  # Slow to import, and needed only here.

    originals = _unit_atoms(original)
    atoms = _unit_atoms(learnt, originals.shape[1])
    cost = -abs(atoms @ originals.conj().T)
    if len(atoms) == len(originals):  # Every pairing falls alike, and the search gets shorter.
        cost -= cost.min(axis=1, keepdims=True)
        cost -= cost.min(axis=0)
    ours, theirs = linear_sum_assignment(cost)
    return float(abs(np.vecdot(atoms[ours], originals[theirs])).sum() / len(originals))
