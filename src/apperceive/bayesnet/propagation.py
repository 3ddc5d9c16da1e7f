"""Belief propagation: exact without loops, and an approximation with them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from apperceive.bayesnet import _messages
from apperceive.bayesnet._table_sums import Scratch
from apperceive.bayesnet.beliefs import Propagation
from apperceive.bayesnet.evidence import Findings
from apperceive.bayesnet.layout import Layout, starts
from apperceive.bayesnet.schedules import SCHEDULES, Schedules
from apperceive.support.checks import Indices, check_choice, check_positive

TOLERANCE = 1e-8
MAX_ITERATIONS = 500

_PATIENCE, _LATE_DAMPING = 30, 0.4  # undamped iterations, and what follows, if it is left to us


@dataclass(frozen=True)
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
        self.layout, self.schedules = layout, Schedules(layout)
        slot_sizes = layout.sizes[layout.family]
        is_link = np.ones(len(layout.family), bool)
        is_link[layout.family_start[1:] - 1] = False
        senders = layout.family[is_link]
        positive = np.where(layout.values > 0, layout.values, 1)
        self.links = _messages.Links(
            kinds=layout.kinds,
            family_start=layout.family_start,
            slot_start=starts(slot_sizes),
            slots=is_link.nonzero()[0][senders.argsort(kind="stable")],
            slots_start=starts(np.bincount(senders, minlength=len(layout.sizes))),
            state_start=np.array(layout.state_start, np.int64),
            values=layout.values,
            value_start=layout.value_start,
            log_floors=np.log(np.minimum.reduceat(positive, layout.value_start[:-1])),
        )
        self.flat_messages = np.repeat(-np.log(slot_sizes), slot_sizes)
        self.flat_beliefs = np.repeat(1 / layout.sizes, layout.sizes)
        # Room for any node's messages, or for the joints of its first 0, 1, ... parents.
        most_rows = max(len(node.rows) for node in layout.nodes)
        self.work_size = 2 * most_rows + len(self.flat_messages)

    def run(self, findings: Findings, rules: Rules, max_iterations: int) -> Propagation:
        """Repeat the schedule until nothing changes."""
        run = _Run(self, findings, rules)
        order = np.concatenate(run.steps)
        while run.n_iterations < max_iterations and not run.converged:
            if run.n_iterations == _PATIENCE and rules.damping is None and rules.schedule == "auto":
                run.damping = _LATE_DAMPING
            run.end_iteration(run.update(order))
        return run.result()

    def steps(self, findings: Findings, rules: Rules) -> Iterator[Propagation]:
        """Yield the state after each step of the schedule, without end."""
        run, change = _Run(self, findings, rules), 0.0
        for step in itertools.cycle(range(len(run.steps))):
            change = max(change, run.update(run.steps[step]))
            if step == len(run.steps) - 1:
                run.end_iteration(change)
                change = 0.0
            yield run.result()


class _Run:
    """Messages under way, from a flat start."""

    def __init__(self, engine: MessageEngine, findings: Findings, rules: Rules) -> None:
        self.engine, self.findings, self.rules = engine, findings, rules
        self.steps = [step for step in engine.schedules.steps(rules.schedule) if len(step)]
        self.n_iterations, self.change, self.converged = 0, math.inf, False
        self.damping = float(rules.damping or 0)
        is_pearls = not (rules.pi_as_belief or rules.lambda_from_belief)
        self.can_be_exact = is_pearls and bool(engine.schedules.rings)

        layout = engine.layout
        log_evidence = np.zeros(len(engine.flat_beliefs))
        for variable, state in findings.hard.items():
            log_evidence[layout.states_of(variable)] = -np.inf
            log_evidence[layout.state_start[variable] + state] = 0
        with np.errstate(divide="ignore"):
            for variable, likelihoods in findings.soft.items():
                log_evidence[layout.states_of(variable)] = np.log(likelihoods)
        messages = np.array([engine.flat_messages, engine.flat_messages])
        work = Scratch(*np.empty((4, engine.work_size)))
        self.state = _messages.State(messages, engine.flat_beliefs.copy(), log_evidence, work)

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
        self.n_iterations, self.change = self.n_iterations + 1, change
        # Damping shortens every move, which must not pass for convergence.
        self.converged = change <= self.rules.tolerance * (1 - self.damping)

    def result(self) -> Propagation:
        """Return a copy of the present state."""
        is_two_pass = self.rules.schedule == "auto" and not self.damping
        settled = self.change <= TOLERANCE * (1 - self.damping)
        exact = self.can_be_exact and (settled or (is_two_pass and self.n_iterations > 0))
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
