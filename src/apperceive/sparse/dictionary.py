"""Learning a dictionary from independent rows."""

import numpy as np
from numpy.typing import ArrayLike

from apperceive.sparse.encode import encode_rows
from apperceive.sparse.learner import RULES, AtomLearner, batch_size_for, initial_atoms, unit_rows
from apperceive.sparse.solver import as_dictionary
from apperceive.support.checks import (
    Array,
    Seed,
    as_generator,
    as_numbers,
    check_choice,
    check_count,
    check_positive,
    output_type,
    rms,
    working_type,
)
from apperceive.support.progress import stage
from apperceive.support.threads import serial_blas


def learn_dictionary(
    X: ArrayLike,
    n_atoms: int | None = None,
    alpha: float | None = None,
    *,
    n_batches: int = 220,
    batch_size: int | None = None,
    rule: str = "block",
    learning_rate: float = 1.0,
    init: ArrayLike | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Array:
    """Return unit-norm atoms D that lower the mean over rows of min ½‖x − z @ D‖² + alpha·‖z‖₁.

    Parameters
    ----------
    X : (n_samples, n_features), real or complex
        NaN marks a missing entry.
    n_atoms : int, optional
        By default, as many as `init` has, or else `n_features`.
    alpha : float, optional
        In the units of X. By default, 1.2 times the root mean square of its entries.
    n_batches, batch_size : int
        The work to do. A batch has two rows an atom by default, and at least 512.
    rule : {"block", "gradient"}
        Online block-coordinate descent, which also replaces unused and duplicate atoms, or the
        gradient rule of Amiri's 4.20 and 4.29, which needs many more batches.
    learning_rate : float
        Scales the step of either rule. It has no units.
    init : (n_atoms, n_features), optional
        Atoms to start from; by default, rows of X.
    random_state : int, Generator or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Returns
    -------
    D : (n_atoms, n_features), in the precision of X
    """
    X = as_numbers(X, "X", shapes={2: "(n_samples, n_features)"}, gaps=True)
    check_count(n_batches, "n_batches")
    check_choice(rule, "rule", RULES)
    check_positive(learning_rate, "learning_rate")
    rng = as_generator(random_state)
    if init is None:
        atoms = initial_atoms(X, X.shape[1] if n_atoms is None else n_atoms, rng)
    else:
        atoms = as_dictionary(init, X.shape[1])
        atoms = unit_rows(atoms.astype(working_type(X, atoms)))
        if n_atoms not in (None, len(atoms)):
            raise ValueError(f"init must have n_atoms = {n_atoms} rows; got {len(atoms)}.")
    level = rms(X, "X")
    alpha = 1.2 * level if alpha is None else check_positive(alpha, "alpha", or_zero=True)
    size = batch_size_for(len(atoms)) if batch_size is None else batch_size
    size = min(check_count(size, "batch_size"), len(X))

    learner = AtomLearner(atoms, n_batches, rule, learning_rate)
    order, used = np.empty(0, np.int64), False
    with serial_blas(), stage("Learning atoms", n_batches) as advance:
        for _ in range(n_batches):
            if len(order) < size:
                order = rng.permutation(len(X))
            batch, order = X[order[:size]].astype(atoms.dtype, copy=False), order[size:]
            codes = encode_rows(batch, learner.atoms, alpha, n_jobs=n_jobs)
            learner.update(batch, codes)
            used = used or bool(codes.any())
            advance()
    if not used and alpha > 2 * level > 0:
        raise ValueError(
            f"alpha = {alpha:g} is so large that every code is zero, and nothing was learnt. It is "
            f"in the units of X, whose root mean square is {level:.3g}. Lower or omit it."
        )
    return learner.atoms.astype(output_type(X, atoms))
