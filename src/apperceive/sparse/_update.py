"""Kernels of the block-coordinate dictionary update (Mairal, Bach, Ponce and Sapiro, 2010)."""

from typing import NamedTuple

import numpy as np

from apperceive.sparse._gram import subtract_rows
from apperceive.support.arithmetic import squared
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import kernel, routine


class Sums(NamedTuple):
    """Sums over rows x with codes z and residuals r = x − z @ atoms.

    An atom that stands in for two leaves residuals along their difference. Its probe is a unit
    vector that finds that direction by power iteration, one step a batch.
    """

    usage: Array  # (n_atoms, n_atoms) zᴴz
    pull: Array  # (n_atoms, n_features) zᴴr
    scatter: Array  # (n_atoms, n_features) the probe times the covariance of the atom's residuals
    gain: Floats  # (n_atoms,) residual energy along the probe, beyond that of any direction


@routine
def _support(z: Array, active: Indices) -> int:
    k = 0
    for j in range(len(z)):
        active[np.uint64(k)] = j
        k += z[j] != 0
    return k


@routine
def _energy(x: Array) -> float:
    total = 0.0
    for f in range(len(x)):
        total += squared(x[f])
    return total


@kernel
def accumulate(
    X: Array, Z: Array, atoms: Array, probes: Array, sums: Sums, spare: Array, active: Indices
) -> None:
    """Overwrite X with its residuals X − Z @ atoms, and add the batch to `sums`.

    A missing entry has a residual of zero, as if the atoms had filled it in.
    """
    for t in range(len(X)):
        z, residual = Z[t], X[t]
        k = _support(z, active)
        subtract_rows(residual, atoms, z, active, k, spare)
        for f in range(len(residual)):
            residual[f] = residual[f] if residual[f] == residual[f] else 0.0
        background, strongest = _energy(residual) / len(residual), 0.0
        for j in active[:k]:
            strongest = max(strongest, _energy(z[j : j + 1]))

        for j in active[:k]:
            weight, usage, pull = z[j].conjugate(), sums.usage[j], sums.pull[j]
            for a in range(k):
                i = np.uint64(active[a])
                usage[i] += weight * z[i]
            for f in range(len(pull)):
                pull[f] += weight * residual[f]
            if _energy(z[j : j + 1]) < 0.1 * strongest:
                continue
            probe, scatter, along = probes[j], sums.scatter[j], 0.0
            for f in range(len(probe)):
                along += (weight * residual[f] * probe[f].conjugate()).real
            for f in range(len(probe)):
                scatter[f] += (along / strongest * weight) * residual[f]
            sums.gain[j] += (along * along - _energy(z[j : j + 1]) * background) / strongest


@kernel
def update_atoms(
    atoms: Array, usage: Array, pull: Array, moves: Array, spare: Array, active: Indices
) -> None:
    """Move each atom in turn to its best place on the unit sphere, given the others."""
    for j in range(len(atoms)):
        atom, target, weight = atoms[j], pull[j], usage[j, j].real
        subtract_rows(target, moves, usage[j], active, _support(usage[j, :j], active), spare)
        for f in range(len(atom)):
            target[f] += weight * atom[f]
        norm = np.sqrt(_energy(target))
        for f in range(len(atom)):
            new = target[f] * (1 / norm) if weight > 0 and norm > 0 else atom[f]
            moves[j, f], atom[f] = new - atom[f], new
