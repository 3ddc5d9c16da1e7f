"""The exact lasso solver, real or complex, for the packages that build on sparse coding."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numba import types
from numba.extending import overload

from apperceive.sparse._active_set import LOOSEST, Work, make_work
from apperceive.sparse._complex_lasso import solve_complex
from apperceive.sparse._gram import Gram, reweight
from apperceive.sparse._real_lasso import solve_real
from apperceive.support.arithmetic import squared
from apperceive.support.checks import Array, Floats, as_numbers, for_kernel
from apperceive.support.jit import OPTIONS, aligned_empty, kernel, routine
from apperceive.support.threads import blocks, parallel_map

MAX_ATOMS = 2**14  # whose Gram matrix takes 2 GiB if real


def as_dictionary(dictionary: object, n_features: int | None = None) -> Array:
    """Check a dictionary, and that its atoms are as long as the rows that it is to code."""
    atoms = as_numbers(dictionary, "dictionary", shapes={2: "(n_atoms, n_features)"})
    if n_features not in (None, atoms.shape[1]):
        advice = " Atoms are rows: pass dictionary.T." if len(atoms) == n_features else ""
        raise ValueError(
            f"The dictionary must have shape (n_atoms, {n_features}) to match the data; "
            f"got {atoms.shape}.{advice}"
        )
    if len(atoms) > MAX_ATOMS:
        raise ValueError(f"A dictionary may have at most {MAX_ATOMS} atoms; got {len(atoms)}.")
    return atoms


def _descend(gram: Gram, c: Array, alpha: Floats, z: Array, work: Work, slack: float) -> bool:
    """Run the solver for the type of c. A kernel compiles only that one."""
    return (solve_complex if np.iscomplexobj(c) else solve_real)(gram, c, alpha, z, work, slack)


@overload(_descend, strict=False, jit_options=OPTIONS)
def _pick_solver(*argument_types: types.Array) -> Callable[..., bool]:
    return solve_complex if isinstance(argument_types[1].dtype, types.Complex) else solve_real


@routine
def solve(
    gram: Gram, c: Array, alpha: Floats, z: Array, work: Work, slack: float, resume: bool
) -> bool:
    """Overwrite the start z with the minimiser of ½ z·G·zᴴ − Re(z·cᴴ) + Σ alpha_j |z_j|.

    Returns whether it was reached, and leaves c − z·G in `work.residuals`. A positive `slack` is
    an error in the optimality conditions at which to stop early. With `resume`, z must be the last
    solution found in this `work` and G must be unchanged, which saves factoring its support.
    """
    diagonal = gram.diagonal
    if len(diagonal) > 0:
        for j in range(len(z)):
            size = np.sqrt(squared(c[j]))
            z[j] = c[j] * ((size - alpha[j]) / (size * diagonal[j]) if size > alpha[j] else 0.0)
        for j in range(len(z)):
            work.residuals[j] = c[j] - z[j] * diagonal[j]
        return True
    work.factored[0] *= resume
    for _ in range(2):
        if _descend(gram, c, alpha, z, work, slack):
            return True
        # Atoms that depend on each other to within rounding: start again, and stop short of them.
        for j in range(len(z)):
            z[j], slack = 0.0, max(slack, 0.4 * LOOSEST * abs(c[j]))
    return False


@kernel
def _solve_rows(
    gram: Gram,
    work: Work,
    weights: Floats,
    alpha: Floats,
    starts: Array,
    codes: Array,
    slack: float,
) -> bool:
    c, solved = work.correlations, True
    for t in range(len(codes)):
        z = codes[t]
        for j in range(len(c)):
            c[j], z[j] = z[j], 0.0
        if t < len(starts):
            for j in range(len(c)):
                z[j] = starts[t, j]
        if t < len(weights):
            reweight(gram, weights[t])
        solved &= solve(gram, c, alpha[min(t, len(alpha) - 1)], z, work, slack, False)
    return solved


class WholeGram:
    """Every row of G at its usual weights, one by default, for many lassos to share."""

    def __init__(
        self, left: Array, right: Array, weights: Floats | None = None, n_jobs: int | None = 1
    ) -> None:
        self.weights = np.ones(len(right)) if weights is None else weights
        left = left if weights is None else left * weights
        self.diagonal = _diagonal_alone(left, right)
        self.orthogonal = len(self.diagonal) > 0
        if self.orthogonal:
            self.rows = np.zeros((len(left), len(left)), right.dtype)
            np.fill_diagonal(self.rows, self.diagonal)
        else:
            self.rows = aligned_empty((len(left), len(left)), right.dtype)
            parts = blocks(len(left), 256)
            parallel_map(lambda at: np.matmul(left[at], right, out=self.rows[at]), parts, n_jobs)


def _diagonal_alone(left: Array, right: Array) -> Floats:
    """Return the diagonal of left · right if the rest is zero, and otherwise nothing.

    Only then does the product scale an arbitrary vector as its diagonal does.
    """
    if len(left) > len(right):
        return np.empty(0)
    diagonal = np.einsum("ij,ji->i", left, right).real.copy()
    norms = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    probe = (2 + np.sin(np.arange(len(left)) ** 2)) / norms
    alone = (abs(probe @ left @ right - probe * diagonal) <= 1e-12 * norms).all()
    return diagonal if alone else np.empty(0)


class Solver:
    """One thread's solver for lassos whose Gram matrix is G = left · diag(weights) · right.

    Threads may share one `whole`. Unless the solver is `weighted`, the weights must be its own.
    """

    def __init__(
        self, left: Array, right: Array, whole: WholeGram | None = None, *, weighted: bool = False
    ) -> None:
        n_atoms, rank = left.shape
        shared, usual = None if weighted else whole, whole.weights if whole else np.ones(rank)
        self.gram = Gram(
            for_kernel(left, right.dtype),
            usual.copy(),
            right,
            shared.rows if shared else aligned_empty((n_atoms, n_atoms), right.dtype),
            np.full(n_atoms, bool(shared)),
            whole.rows if whole else right[:0],
            usual,
            shared.diagonal if shared else usual[:0],
            np.empty(rank, np.int64),
            np.empty(rank, right.dtype),
            aligned_empty((n_atoms,), right.dtype),
        )
        self.work = make_work(n_atoms, rank, right.dtype)

    @cached_property
    def second_work(self) -> Work:
        """Work space for a second series of solutions that each resume the last."""
        n_atoms, rank = self.gram.left.shape
        return make_work(n_atoms, rank, self.gram.right.dtype)

    def solve_rows(
        self,
        codes: Array,
        alpha: Array,
        weights: Array | None = None,
        starts: Array | None = None,
        slack: float = 0.0,
    ) -> None:
        """Overwrite each row of correlations in `codes` with its code.

        `alpha` is (1, n_atoms) or (n_rows, n_atoms), and `weights` is (n_rows, rank).
        """
        self.confirm(
            _solve_rows(
                self.gram,
                self.work,
                np.empty((0, 0)) if weights is None else for_kernel(weights, np.float64),
                for_kernel(alpha, np.float64),
                codes[:0] if starts is None else for_kernel(starts, codes.dtype),
                codes,
                float(slack),
            )
        )

    @staticmethod
    def confirm(solved: bool) -> None:
        """Raise unless a kernel reached every optimum."""
        if not solved:
            raise ValueError(
                "The optimum cannot be reached in double precision: alpha is too small for atoms "
                "that so nearly depend on each other. Raise alpha, or remove such atoms."
            )


def adjoint(matrix: Array, dtype: np.dtype) -> Array:
    """Return the conjugate transpose, laid out for a `Solver`."""
    return np.conjugate(matrix.T, out=aligned_empty(matrix.shape[::-1], dtype))
