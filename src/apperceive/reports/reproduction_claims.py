"""Estimates with 95% intervals, and the rules that turn them into verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

REPRODUCED, NOT_REPRODUCED, NOT_COMPARABLE = "reproduced", "not reproduced", "not comparable"
UNDECIDED = "the quick run is too small to decide"
DIRECTION_ONLY = "in direction only: the thesis's number is outside our interval"


@dataclass(frozen=True)
class Estimate:
    """A number, its 95% interval, and how many independent cases it rests on."""

    value: float
    low: float
    high: float
    n: int

    @classmethod
    def exact(cls, value: float) -> Self:
        """Return a number that involves no chance."""
        return cls(float(value), float(value), float(value), 1)

    @classmethod
    def mean(cls, values: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Return the mean with Student's interval. Only different `groups` count as independent."""
        values = np.ravel(values).astype(float)
        labels = np.arange(len(values)) if groups is None else np.ravel(groups)
        mean, members = values.mean(), np.unique(labels, return_inverse=True)[1]
        totals = np.bincount(members, values - mean)
        if (n := len(totals)) < 2:
            return cls(float(mean), math.nan, math.nan, n)
        margin = stats.t.ppf(0.975, n - 1) * math.sqrt(totals @ totals * n / (n - 1)) / len(values)
        return cls(float(mean), float(mean - margin), float(mean + margin), n)

    @classmethod
    def of_repeats(cls, values: ArrayLike) -> Self:
        """Return the mean of (conditions, repeats) values. Only repeats differ by chance."""
        table = np.asarray(values, float)
        error = math.sqrt(table.var(axis=1, ddof=1).mean() / table.size)
        mean, margin = float(table.mean()), stats.t.ppf(0.975, table.size - len(table)) * error
        return cls(mean, float(mean - margin), float(mean + margin), table.size)

    @classmethod
    def percent(cls, outcomes: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Return the share of true outcomes: Wilson's interval, widened if `groups` call for it."""
        hits = np.ravel(outcomes).astype(bool)
        low, high = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
        mean = cls.mean(hits, groups)
        if groups is not None:
            low, high = np.minimum(low, mean.low), np.maximum(high, mean.high)
        return cls(100 * mean.value, 100 * float(low), 100 * float(high), mean.n).within(0, 100)

    def within(self, least: float, most: float = math.inf) -> Self:
        """Return the estimate with its interval cut to the values that are possible."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return replace(self, low=low, high=high)

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "-"
        if self.low == self.high or math.isnan(self.low):
            return number(self.value)
        return f"{number(self.value)} [{number(self.low)}, {number(self.high)}]"


@dataclass(frozen=True)
class Claim:
    """A statement, what was measured to test it, and the rule that decides.

    Attributes
    ----------
    statement, measure : str
        What is claimed, and what `ours` is, with its unit.
    ours : Estimate
    thesis : float or None
        The thesis's own number for that measure, if its text gives one.
    low, high : float
        The claim holds if the whole interval lies strictly between these.
    tolerance : float or None
        If given, it holds instead if the estimate lies within this of `thesis`.
    obstacle : str
        Why no comparison can be made, if none can.
    scaled_down : bool or None
        If so, an interval that reaches both sides of a bound decides nothing. At full size, it
        means that the claim is not reproduced. None leaves it to the size of the run.
    """

    statement: str
    measure: str
    ours: Estimate
    thesis: float | None = None
    low: float = -math.inf
    high: float = math.inf
    tolerance: float | None = None
    obstacle: str = ""
    scaled_down: bool | None = None

    def __post_init__(self) -> None:
        if self.tolerance is not None and self.thesis is None:
            raise ValueError("A tolerance needs the thesis's number.")
        if not (self.rule or self.obstacle):
            raise ValueError(f"{self.statement!r} needs a rule, or the reason why it has none.")

    def unless(self, obstacle: str) -> Self:
        """Return the claim, as not comparable if there is an obstacle."""
        return replace(self, obstacle=self.obstacle or obstacle)

    @property
    def rule(self) -> str:
        """The condition for "reproduced", in words."""
        if self.tolerance is not None:
            return f"within {self.tolerance:g} of the thesis"
        sides = [
            f"{side} {bound:g}"
            for side, bound in (("above", self.low), ("below", self.high))
            if math.isfinite(bound)
        ]
        return f"interval {' and '.join(sides)}" if sides else ""

    @property
    def verdict(self) -> str:
        """One of the three verdicts."""
        return self._judge()[0]

    @property
    def reason(self) -> str:
        """Why the claim was not reproduced or not compared, or how far it was reproduced."""
        return self._judge()[1]

    def _judge(self) -> tuple[str, str]:
        ours = self.ours
        if self.obstacle:
            return NOT_COMPARABLE, self.obstacle
        if np.isnan([ours.value, ours.low, ours.high]).any():
            return NOT_COMPARABLE, "too few cases for an interval"
        low, high, thesis = self.low, self.high, self.thesis
        if self.tolerance is not None and thesis is not None:
            low, high = thesis - self.tolerance, thesis + self.tolerance
            if low <= ours.value <= high:
                return REPRODUCED, ""
        elif low < ours.low and ours.high < high:
            is_alike = thesis is None or ours.low <= thesis <= ours.high
            return REPRODUCED, "" if is_alike else DIRECTION_ONLY
        if ours.high < low or ours.low > high:
            return NOT_REPRODUCED, f"ours is too {'low' if ours.high < low else 'high'}"
        if self.scaled_down:
            return NOT_COMPARABLE, UNDECIDED
        return NOT_REPRODUCED, "the interval does not bear it out"


def overall(claims: Sequence[Claim]) -> str:
    """Return an experiment's verdict: it is reproduced if every claim that can be tested is."""
    verdicts = {claim.verdict for claim in claims}
    if NOT_REPRODUCED in verdicts:
        return NOT_REPRODUCED
    undecided = any(claim.reason == UNDECIDED for claim in claims)
    return REPRODUCED if REPRODUCED in verdicts and not undecided else NOT_COMPARABLE


def number(value: float) -> str:
    """Return three significant digits down to a millionth, or all those before the point."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{round(value, 6):z.3g}"
