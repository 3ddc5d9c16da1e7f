"""A Bayesian network of named variables, and all that can be asked of it."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from apperceive.bayesnet.beliefs import Beliefs, Propagation
from apperceive.bayesnet.bif_writer import write_bif
from apperceive.bayesnet.errors import unknown_variable
from apperceive.bayesnet.evidence import Evidence, checked_evidence
from apperceive.bayesnet.junction import MEMORY_LIMIT, ExactEngine
from apperceive.bayesnet.layout import Layout
from apperceive.bayesnet.propagation import MAX_ITERATIONS, TOLERANCE, MessageEngine, Rules
from apperceive.bayesnet.rows import States
from apperceive.bayesnet.sampling import sample_cases
from apperceive.bayesnet.tables import FULL, Table, expand
from apperceive.bayesnet.variables import (
    Node,
    Variable,
    checked_node,
    checked_states,
    parents_first,
)
from apperceive.support.checks import Floats, Seed, as_generator, check_count, check_positive

if TYPE_CHECKING:
    import pandas as pd

MAX_EXPANDED = 1_000_000  # entries of a Noisy-OR or weighted sum, written out


class Network:
    """A directed graph of discrete variables, each with its probabilities given its parents.

    Iterating gives the variables' names, and `network[name]` a `Variable`.

    Parameters
    ----------
    variables : iterable of Variable
        In any order. More can follow through `add`.
    name : str
    """

    def __init__(self, variables: Iterable[Variable] = (), name: str = "unnamed") -> None:
        if not isinstance(name, str):
            raise ValueError(f"A network's name must be a string; got {name!r}.")
        self.name = name
        self._states: dict[str, States] = {}
        variables = list(variables)
        for variable in variables:
            if not isinstance(variable, Variable):
                raise ValueError(f"A network is made of Variable objects; got {variable!r}.")
            self._states[variable.name] = checked_states(
                variable.name, variable.states, self._states
            )
        self._nodes = {
            v.name: checked_node(v, self._states[v.name], self._states) for v in variables
        }
        parents_first(self._nodes)
        if self._nodes:
            self._layout = Layout(self._nodes)

    def add(
        self, name: str, states: Sequence[str] | int, table: Table, parents: Sequence[str] = ()
    ) -> Self:
        """Add a variable after its parents, and return the network.

        Parameters
        ----------
        name : str
        states : sequence of str, or int
            The states' names. A number n stands for "0" to "n − 1".
        table : array, mapping, NoisyOr or WeightedSum
            An array has an axis for each parent, then one for `states`, which sums to one.
            A mapping takes each tuple of the parents' states to such a row.
        parents : sequence of str
        """
        variable = Variable(name, states, table, parents)
        node = checked_node(variable, checked_states(name, states, self._states), self._states)
        self._nodes[name], self._states[name] = node, node.states
        for compiled in ("_layout", "_exact", "_messages"):
            self.__dict__.pop(compiled, None)
        return self

    def __getitem__(self, name: str) -> Node:
        if name not in self._nodes:
            raise unknown_variable(name, self._nodes)
        return self._nodes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def __len__(self) -> int:
        return len(self._nodes)

    def __reduce__(self) -> tuple[type[Self], tuple[list[Node], str]]:
        """Let copies and pickles be built anew, so that they share nothing that `add` changes."""
        return type(self), (list(self._nodes.values()), self.name)

    def __repr__(self) -> str:
        n_links = sum(len(node.parents) for node in self._nodes.values())
        return f"<Network {self.name!r}: {len(self):,} variables, {n_links:,} links>"

    def infer(
        self,
        evidence: Evidence | None = None,
        variables: Iterable[str] | None = None,
        *,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Beliefs:
        """Return the exact posterior of each variable, from a junction tree.

        Parameters
        ----------
        evidence : mapping, optional
            From a variable's name to its observed state (hard evidence), or to the likelihood of
            an observation under each of its states, in order or by name (soft evidence).
        variables : iterable of str, optional
            The variables to report; all by default. Fewer may need a far smaller tree.
        memory_limit : float
            In bytes. A larger tree raises `TreeTooLargeError` before it is allocated.

        Raises
        ------
        ImpossibleEvidenceError
            If the evidence has a probability of zero.
        """
        layout, limit = self._layout, check_positive(memory_limit, "memory_limit")
        findings, reported, wanted = checked_evidence(evidence, layout), layout.index, None
        if variables is not None:
            names = [variables] if isinstance(variables, str) else variables
            reported = {name: layout.number(name) for name in names}
            wanted = list(reported.values())
        beliefs, log_evidence = self._exact.infer(findings, wanted, limit)
        return Beliefs(layout, reported, beliefs, findings.given, log_evidence, True, True)

    def propagate(
        self,
        evidence: Evidence | None = None,
        *,
        schedule: str = "auto",
        damping: float | None = None,
        tolerance: float = TOLERANCE,
        max_iterations: int = MAX_ITERATIONS,
        pi_as_belief: bool = False,
        lambda_from_belief: bool = False,
    ) -> Propagation:
        """Run Pearl's belief propagation, which is approximate if the network has loops.

        Check the result's `converged` and `exact`.

        Parameters
        ----------
        evidence : mapping, optional
            As for `infer`.
        schedule : {"auto", "complete", "upward", "up-down"}
            In an iteration, "complete" updates all nodes at once, "upward" each layer from the
            bottom, and "up-down" each layer up and down again. "auto" is "up-down" if there are
            loops, and otherwise an order that is exact after one iteration.
        damping : float, optional
            From 0 to below 1: a message becomes old**damping * new**(1 − damping). By default
            there is none, except that "auto" turns to 0.4 after 30 iterations.
        tolerance : float
            The run has converged once no message or belief moves by more in an iteration.
        max_iterations : int
        pi_as_belief : bool
            Send a node's belief as its π messages (Durá-Bernal 2011, section 4.5.1).
        lambda_from_belief : bool
            Compute λ messages from a node's belief in place of its λ (ibid., equation 4.12).
        """
        rules = Rules(schedule, damping, pi_as_belief, lambda_from_belief, tolerance)
        limit = check_count(max_iterations, "max_iterations")
        return self._messages.run(checked_evidence(evidence, self._layout), rules, limit)

    def steps(
        self,
        evidence: Evidence | None = None,
        *,
        schedule: str = "complete",
        damping: float = 0.0,
        pi_as_belief: bool = False,
        lambda_from_belief: bool = False,
    ) -> Iterator[Propagation]:
        """Yield the beliefs and messages of `propagate` after each time step, without end.

        A step updates all nodes under "complete", and one layer under "upward" and "up-down".
        Messages and beliefs are flat until their node's first update.
        """
        rules = Rules(schedule, damping, pi_as_belief, lambda_from_belief)
        return self._messages.steps(checked_evidence(evidence, self._layout), rules)

    def sample(self, n_samples: int, random_state: Seed = None) -> "pd.DataFrame":
        """Draw independent cases: one a row, with a categorical column for each variable."""
        n_samples = check_count(n_samples, "n_samples")
        return sample_cases(self._nodes, n_samples, as_generator(random_state))

    def table(self, name: str) -> Floats:
        """Return a variable's full table, with an axis for each parent and then its own."""
        node = self[name]
        shape = [len(self._states[member]) for member in (*node.parents, name)]
        if node.kind != FULL and math.prod(shape) > MAX_EXPANDED:
            raise ValueError(
                f"The {type(node.table).__name__} of {name!r} has {len(node.parents):,} parents; "
                f"as a full table it would pass the limit of {MAX_EXPANDED:,} entries. "
                "Inference and sampling do not need one."
            )
        return expand(node.kind, node.rows, shape[:-1]).reshape(shape)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write a BIF file, gzipped if it ends in `.gz`. All tables are written out in full."""
        tables = {name: self.table(name) for name in self._layout.index}
        write_bif(path, self.name, self._nodes, tables)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self._nodes)

    @cached_property
    def _exact(self) -> ExactEngine:
        return ExactEngine(self._layout)

    @cached_property
    def _messages(self) -> MessageEngine:
        return MessageEngine(self._layout)
