"""Belief propagation: exact without loops, and an approximation with them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from apperceive.bayesnet import _messages
from apperceive.bayesnet._links import Links, connect
from apperceive.bayesnet._table_sums import Scratch
from apperceive.bayesnet.beliefs import Propagation
from apperceive.bayesnet.evidence import Findings
from apperceive.bayesnet.layout import Layout
from apperceive.support.checks import Indices, check_choice, check_positive

SCHEDULES = ("auto", "complete", "upward", "up-down")
TOLERANCE = 1e-8
MAX_ITERATIONS = 500

_PATIENCE, _LATE_DAMPING = 30, 0.4  # undamped iterations, and what follows, if it is left to us


@dataclass(slots=True)
class Rules:
    """How messages are passed; see `Network.propagate`."""

    schedule: str
    damping: float | None
    pi_as_belief: bool
    lambda_from_belief: bool
    tolerance: float = TOLERANCE

    def __post_init__(self) -> None:
        check_choice(self.schedule, "schedule", SCHEDULES)
        check_positive(self.tolerance, "tolerance", or_zero=True)
        if self.damping is not None and check_positive(self.damping, "damping", or_zero=True) >= 1:
            raise ValueError(f"damping must be at least 0 and below 1; got {self.damping!r}.")


class MessageEngine:
    """The links of one network, ready for any number of runs."""

    def __init__(self, layout: Layout) -> None:
        n, n_slots = len(layout.nodes), len(layout.family)
        self.layout = layout
        self.links = Links(
            kinds=layout.kinds,
            family=layout.family,
            family_start=layout.family_start,
            state_start=layout.state_start,
            values=layout.values,
            value_start=layout.value_start,
            slot_start=np.empty(n_slots + 1, np.int64),
            slots=np.empty(n_slots - n, np.int64),
            slots_start=np.empty(n + 1, np.int64),
            log_floors=np.empty(n),
        )
        orders = np.empty((5, n), np.int64)
        self.upward, self.heights, self.inward = orders[0], orders[1], orders[2]
        self.has_loops, self.n_below_top, self.message_size, most_rows = connect(
            self.links, self.upward, self.heights, self.inward, orders[3:]
        )
        # Room for any node's messages, or for the joints of its first 0, 1, ... parents.
        self.work_size = 2 * most_rows + self.message_size

    def order(self, schedule: str) -> Indices:
        """Return the nodes that one iteration updates, in turn."""
        if schedule == "auto" and not self.has_loops:
            return np.concatenate([self.inward, self.inward[::-1]])
        if schedule in ("complete", "upward"):
            return self.upward
        return np.concatenate([self.upward, self.upward[: self.n_below_top][::-1]])

    def run(self, findings: Findings, rules: Rules, max_iterations: int) -> Propagation:
        """Repeat the schedule until nothing changes."""
        run = _Run(self, findings, rules)
        order = self.order(rules.schedule)
        while run.n_iterations < max_iterations and not run.converged:
            if run.n_iterations == _PATIENCE and rules.damping is None and rules.schedule == "auto":
                run.damping = _LATE_DAMPING
            run.end_iteration(run.update(order))
        return run.result()

    def steps(self, findings: Findings, rules: Rules) -> Iterator[Propagation]:
        """Yield the state after each step of the schedule, without end."""
        run, change, order = _Run(self, findings, rules), 0.0, self.order(rules.schedule)
        new_layers = np.flatnonzero(np.diff(self.heights[order])) + 1
        steps = [order] if rules.schedule == "complete" else np.split(order, new_layers)
        for step in itertools.cycle(steps):
            change = max(change, run.update(step))
            if step is steps[-1]:
                run.end_iteration(change)
                change = 0.0
            yield run.result()


class _Run:
    """Messages under way, from a flat start."""

    def __init__(self, engine: MessageEngine, findings: Findings, rules: Rules) -> None:
        self.engine, self.findings, self.rules = engine, findings, rules
        self.n_iterations, self.change, self.converged = 0, math.inf, False
        self.damping = float(rules.damping or 0)
        is_pearls = not (rules.pi_as_belief or rules.lambda_from_belief)
        self.can_be_exact = is_pearls and not engine.has_loops
        self.is_two_pass = self.can_be_exact and rules.schedule == "auto" and not self.damping
        n_states, work = engine.layout.n_states, np.empty((4, engine.work_size))
        self.state = _messages.State(
            messages=np.empty((2, engine.message_size)),
            beliefs=np.empty(n_states),
            log_evidence=np.empty(n_states),
            work=Scratch(work[0], work[1], work[2], work[3]),
        )
        _messages.flatten(engine.links, self.state, findings.states, findings.likelihoods)
        if self.can_be_exact and not self.is_two_pass:
            self.before = self.state.messages.copy()

    def update(self, order: Indices) -> float:
        """Let the nodes send their messages, and return the largest change."""
        rules, messages = self.rules, self.state.messages
        change = _messages.update(
            self.engine.links,
            self.state,
            messages.copy() if rules.schedule == "complete" else messages,
            order,
            self.damping,
            bool(rules.pi_as_belief),
            bool(rules.lambda_from_belief),
        )
        if change == math.inf:
            raise self.findings.impossible()
        return change

    def end_iteration(self, change: float) -> None:
        """Note a whole pass through the schedule."""
        if self.is_two_pass:  # Another pass would move nothing.
            change = 0.0
        elif self.can_be_exact:
            # A move from 1e-10 to 1e-40 can still overturn a belief further on.
            now = self.state.messages.clip(min=-1e300)
            change, self.before = max(change, float(abs(now - self.before).max())), now
        self.n_iterations, self.change = self.n_iterations + 1, change
        # Damping shortens every move, which must not pass for convergence.
        self.converged = change <= self.rules.tolerance * (1 - self.damping)

    def result(self) -> Propagation:
        """Return a copy of the present state."""
        exact = self.can_be_exact and self.change <= TOLERANCE * (1 - self.damping)
        return Propagation(
            self.engine.layout,
            self.engine.layout.index,
            self.state.beliefs.copy(),
            evidence=self.findings.given,
            log_evidence=None,
            exact=exact,
            converged=self.converged or exact,
            _log_messages=self.state.messages.copy(),
            _slot_start=self.engine.links.slot_start,
            n_iterations=self.n_iterations,
            change=self.change,
        )
