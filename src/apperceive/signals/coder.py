"""A cognit whose every setting is known, and its state as it codes one stream."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from apperceive.signals._feedback import Feedback, code_with_feedback, make_recall
from apperceive.signals.offset import centred
from apperceive.sparse.solver import Solver, WholeGram, adjoint
from apperceive.statespace import Information, RandomWalk, RandomWalkFilter
from apperceive.statespace.moving import MovingFilter
from apperceive.support.checks import (
    Array,
    as_numbers,
    for_kernel,
    output_type,
    refuse_complex,
    working_type,
)
from apperceive.support.threads import blocks, parallel_map, serial_blas

ATTENTIONS = ("adaptive", "filter", "none")

_BLOCK = 256  # Frames coded at a time, which bounds the memory.


class Channel:
    """How codes move and become frames: a dictionary and its noise, ready for the solver.

    With a `transition`, `model` is only the random walk that first prices are guessed from.
    """

    def __init__(
        self,
        atoms: Array,
        process_noise: ArrayLike,
        measurement_noise: ArrayLike,
        transition: Array | None = None,
    ) -> None:
        if transition is not None:
            atoms = atoms.astype(working_type(atoms, transition))
        self.transition = transition
        self.atoms = atoms
        self.process_noise = process_noise
        self.measurement_noise = measurement_noise
        self.model = RandomWalk(atoms, process_noise, measurement_noise)
        self.right = adjoint(self.model.basis, self.model.basis.dtype)

    def make_filter(self) -> RandomWalkFilter | MovingFilter:
        """Return a filter that has seen nothing."""
        if self.transition is None:
            return RandomWalkFilter(self.model)
        return MovingFilter(self.transition, self.atoms, self.process_noise, self.measurement_noise)

    @cached_property
    def gram(self) -> WholeGram:
        """The Gram matrix once the filter has settled."""
        return WholeGram(self.model.basis, self.right, self.model.steady_weights)

    @cached_property
    def power(self) -> Array:
        """The matrix that turns weights into the Gram matrix's diagonal."""
        return abs(self.right) ** 2

    @cached_property
    def energies(self) -> Array:
        """The diagonal of the Gram matrix of one complete frame."""
        return self.power.sum(axis=0)


@dataclass(frozen=True)
class Coder:
    """A channel and the prices of its atoms. With no feedback, every atom costs `alpha`."""

    channel: Channel
    alpha: float
    adaptive: bool = False
    feedback_gain: float = 0.1
    persistence: float = 0.98
    slack: float = 0.0  # The error in the optimality conditions at which a code is good enough.

    def encode(self, sequences: Array, n_jobs: int | None = None) -> Array:
        """Code (n_sequences, n_frames, n_features) frames, each sequence from a fresh start."""
        codes = np.empty(
            (*sequences.shape[:2], len(self.channel.atoms)),
            output_type(sequences, self.channel.right),
        )
        independent = self.channel.model.memoryless and not self.adaptive
        runs = blocks(sequences.shape[1], _BLOCK if independent else sequences.shape[1])
        parallel_map(
            lambda place: CognitStream(self).fill(sequences[place], codes[place]),
            [(index, run) for index in range(len(sequences)) for run in runs],
            n_jobs,
        )
        return codes


class CognitStream:
    """Codes frames as they arrive, in constant memory. `Cognit.stream` makes one."""

    def __init__(self, coder: Coder, mean: Array | None = None) -> None:
        self._coder, self._mean = coder, mean
        self._filter = coder.channel.make_filter()
        self._recall = make_recall(len(coder.channel.atoms), coder.channel.right.dtype)
        self._coupled: Solver | None = None

    def push(self, chunk: ArrayLike) -> Array:
        """Return the codes of the next (n_frames, n_features) frames, or of one (n_features,).

        However a sequence is cut into chunks, the codes are those of one `Cognit.transform`.
        """
        right, (n_atoms, n_features) = self._coder.channel.right, self._coder.channel.atoms.shape
        if np.shape(chunk) == (0, n_features):
            return np.empty((0, n_atoms), output_type(np.asarray(chunk), right))
        shapes = {2: f"(n_frames, {n_features})", 1: f"({n_features},)"}
        frames = as_numbers(chunk, "chunk", shapes=shapes, gaps=True)
        if frames.shape[-1] != n_features:
            raise ValueError(f"chunk must have {n_features} features; got shape {frames.shape}.")
        refuse_complex(frames, "chunk", right.dtype, "Fit on complex frames.")
        codes = np.empty((*frames.shape[:-1], n_atoms), output_type(frames, right))
        with serial_blas():
            self.fill(np.atleast_2d(centred(frames, self._mean)), np.atleast_2d(codes))
        return codes

    def fill(self, frames: Array, codes: Array) -> None:
        """Do the work of `push` on checked and centred frames, writing into `codes`."""
        done = 0
        for block in blocks(len(frames), _BLOCK):
            for posterior in self._posteriors(frames[block]):
                coded = self._code(posterior)
                codes[done : done + len(coded)] = coded
                done += len(coded)

    def _posteriors(self, frames: Array) -> Iterable[Information]:
        model = self._coder.channel.model
        if model.memoryless and not np.isnan(frames).any():  # Each frame says all there is to know.
            return [Information(model.basis, model.steady_weights[None], model.observe(frames))]
        return self._filter.update(frames)

    def _code(self, posterior: Information) -> Array:
        coder, channel, weights = self._coder, self._coder.channel, posterior.weights
        right = channel.right if posterior.right is None else posterior.right
        codes = posterior.vectors @ right
        coupled = posterior.left is not channel.model.basis
        weights = weights[:1] if (weights == weights[0]).all() else weights
        if coupled:
            solver = self._coupled_solver(posterior.left, right)
        elif np.array_equal(weights, channel.model.steady_weights[None]):
            solver = self._plain_solver
        else:
            solver = self._weighted_solver
        if not coder.adaptive:
            solver.solve_rows(
                codes, np.full((1, codes.shape[1]), coder.alpha), weights, slack=coder.slack
            )
            return codes

        if coupled:
            diagonals = np.einsum("ij,ji->i", posterior.left, right).real[None]
        else:
            diagonals = weights @ channel.power
        # An atom that gaps hide must not turn cheap, or it would grow wild where nothing is seen.
        diagonals = np.maximum(diagonals, 0.7 * channel.energies)
        settings = (
            coder.alpha,
            coder.persistence,
            coder.feedback_gain,
            channel.model.noise_var,
            coder.slack,
        )
        solved = code_with_feedback(
            solver.gram,
            (solver.work, solver.work if channel.model.memoryless else solver.second_work),
            weights,
            for_kernel(diagonals, np.float64),
            Feedback._make([*map(float, settings), not channel.model.memoryless]),
            self._recall,
            np.empty(codes.shape[1]),
            codes,
        )
        solver.confirm(solved)
        return codes

    def _coupled_solver(self, left: Array, right: Array) -> Solver:
        if self._coupled is None:
            self._coupled = Solver(left.copy(), right)
        self._coupled.gram.left[:], self._coupled.gram.known[:] = left, False
        return self._coupled

    @cached_property
    def _weighted_solver(self) -> Solver:
        channel = self._coder.channel
        return Solver(channel.model.basis, channel.right, channel.gram, weighted=True)

    @cached_property
    def _plain_solver(self) -> Solver:
        channel = self._coder.channel
        return Solver(channel.model.basis, channel.right, channel.gram)
