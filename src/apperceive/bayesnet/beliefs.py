"""The results of inference."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from apperceive.bayesnet.errors import UnknownNameError, unknown_state, unknown_variable
from apperceive.bayesnet.layout import Layout
from apperceive.support.checks import Floats, Indices
from apperceive.support.wording import counted

_SHOWN_VARIABLES = 40


class Distribution(dict[str, float]):
    """The probability of each state of one variable."""

    __slots__ = ("variable",)
    variable: str

    def __missing__(self, state: str) -> float:
        if str(state) in self:  # as in evidence, where 1 stands for "1"
            return self[str(state)]
        raise unknown_state(state, self.variable, self)


@dataclass(frozen=True, eq=False, repr=False)
class Beliefs(Mapping[str, Distribution]):
    """The posterior of each variable: `beliefs[name][state]` is a probability.

    Attributes
    ----------
    evidence : dict
        The observed state of a variable, or the likelihood of each of its states.
    log_evidence : float or None
        The natural logarithm of the probability of the evidence. Only `infer` gives it.
    exact : bool
        Whether these are the true marginals.
    converged : bool
        False if propagation stopped while its messages were still changing.
    """

    _layout: Layout
    _reported: Mapping[str, int]
    _probabilities: Floats
    evidence: Mapping[str, str | dict[str, float]]
    log_evidence: float | None
    exact: bool
    converged: bool

    def __getitem__(self, name: str) -> Distribution:
        variable, layout = self._number(name), self._layout
        values = self._probabilities[layout.states_of[variable]].tolist()
        # A keyword would put zip on its slow path, which shows when all beliefs are read.
        result = Distribution(zip(layout.nodes[variable].states, values))  # noqa: B905
        result.variable = name
        return result

    def __iter__(self) -> Iterator[str]:
        return iter(self._reported)

    def __contains__(self, name: object) -> bool:
        return name in self._reported

    def __len__(self) -> int:
        return len(self._reported)

    def __repr__(self) -> str:
        names = list(self)[:_SHOWN_VARIABLES]
        lines = [
            f"  {name}: " + ", ".join(f"{state} {p:.4g}" for state, p in self[name].items())
            for name in names
        ]
        more = [f"  and {len(self) - len(names):,} more"] * (len(self) > len(names))
        return "\n".join([f"Beliefs ({self.status}):", *lines, *more])

    @property
    def status(self) -> str:
        """How far the beliefs can be trusted, in a few words."""
        return "exact"

    def array(self, name: str) -> Floats:
        """Return a variable's beliefs in the order of its states."""
        return self._probabilities[self._layout.states_of[self._number(name)]].copy()

    def likeliest(self, name: str) -> str:
        """Return a variable's most probable state."""
        belief = self[name]
        return max(belief, key=belief.__getitem__)

    def _number(self, name: str) -> int:
        if name not in self._reported:
            if name in self._layout.index:
                raise UnknownNameError(f"{name!r} was not among the variables asked for.")
            raise unknown_variable(name, self._layout.index)
        return self._reported[name]


@dataclass(frozen=True, eq=False, repr=False)
class Propagation(Beliefs):
    """Beliefs with the messages behind them. Each message is scaled to sum to one.

    Attributes
    ----------
    n_iterations : int
        The passes through the schedule that were completed.
    change : float
        The most that a message or a belief moved in the last of them. Without loops, a
        message's move is that of its logarithm, and the exact pass of "auto" counts as none.
    """

    _log_messages: Floats  # π and λ, over the states of each slot
    _slot_start: Indices
    n_iterations: int
    change: float

    @property
    def status(self) -> str:
        """How far the beliefs can be trusted, in a few words."""
        count = counted(self.n_iterations, "iteration")
        if not self.converged:
            return f"approximate, NOT converged after {count}, last change {self.change:.2g}"
        return "exact" if self.exact else f"approximate, converged in {count}"

    def prediction(self, name: str) -> Floats:
        """Return π(x), a variable's support from its parents."""
        return self._message(0, name, None)

    def likelihood(self, name: str) -> Floats:
        """Return λ(x), a variable's support from its children and its own evidence."""
        return self._message(1, name, None)

    def pi_message(self, parent: str, child: str) -> Floats:
        """Return the message from `parent` down to `child`, over the parent's states."""
        return self._message(0, child, parent)

    def lambda_message(self, child: str, parent: str) -> Floats:
        """Return the message from `child` up to `parent`, over the parent's states."""
        return self._message(1, child, parent)

    def _message(self, which: int, child: str, parent: str | None) -> Floats:
        variable = self._layout.number(child)
        parents = self._layout.nodes[variable].parents
        if parent is not None and parent not in parents:
            self._layout.number(parent)
            raise ValueError(f"{parent!r} is not a parent of {child!r}. The sender is named first.")
        place = len(parents) if parent is None else parents.index(parent)
        slot = self._layout.family_start[variable] + place
        return np.exp(
            self._log_messages[which, self._slot_start[slot] : self._slot_start[slot + 1]]
        )
