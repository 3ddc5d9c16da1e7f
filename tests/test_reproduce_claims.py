"""Intervals and verdicts follow their stated rules."""

import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats.proportion import proportion_confint

from apperceive.reports.reproduction import Finding, Outcome
from apperceive.reports.reproduction_claims import Claim, Estimate, overall

YES, NO, OPEN = "reproduced", "not reproduced", "not comparable"


def claim(low_end, high_end, **rule):
    return Claim("", "", Estimate((low_end + high_end) / 2, low_end, high_end, 9), **rule)


def test_a_mean_has_students_interval(rng):
    values = rng.normal(size=7)
    found = Estimate.mean(values)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_cases_of_one_group_do_not_count_as_independent(rng):
    groups = rng.integers(0, 8, 200)
    values = rng.normal(size=8)[groups] + rng.normal(size=200)
    fit = OLS(values, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    found = Estimate.mean(values, groups)
    assert (found.low, found.high, found.n) == pytest.approx([*fit.conf_int()[0], 8])


def test_fixed_conditions_do_not_widen_the_interval_of_their_repeats(rng):
    values = rng.normal(size=(3, 4)) + np.array([[0], [50], [900]])
    fit = OLS(values.ravel(), np.eye(3).repeat(4, axis=0)).fit()
    found = Estimate.of_repeats(values)
    assert (found.low, found.high) == pytest.approx(fit.t_test(np.ones(3) / 3).conf_int()[0])


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_a_share_has_wilsons_interval(hits):
    found = Estimate.percent(np.arange(20) < hits)
    expected = 100 * np.array(proportion_confint(hits, 20, method="wilson"))
    assert (found.value, found.low, found.high) == pytest.approx([5 * hits, *expected], abs=1e-9)


def test_a_share_that_is_all_or_nothing_in_each_group_has_a_wide_interval():
    groups = np.arange(400) // 100
    found = Estimate.percent(groups < 2, groups)
    assert (found.low, found.high) == (0, 100)


@pytest.mark.parametrize(
    ("ends", "rule", "verdict"),
    [
        ((0.1, 2), {"low": 0}, YES),
        ((0, 0), {"low": 0}, NO),
        ((-0.1, 2), {"low": 0}, NO),
        ((-0.1, 2), {"low": 0, "scaled_down": True}, OPEN),
        ((-2, -1), {"low": 0, "scaled_down": True}, NO),
        ((-2, -1), {"high": 0}, YES),
        ((-2, 1), {"low": -3, "high": 3}, YES),
        ((-2, 4), {"low": -3, "high": 3}, NO),
        ((80, 82), {"thesis": 83, "tolerance": 2}, YES),
        ((80, 81), {"thesis": 83, "tolerance": 2}, NO),
        ((40, 84), {"thesis": 83, "tolerance": 2}, NO),
        ((40, 84), {"thesis": 83, "tolerance": 2, "scaled_down": True}, OPEN),
        ((1, 9), {"thesis": 7, "low": 0}, YES),
        ((1, 2), {"low": 0, "obstacle": "other data"}, OPEN),
        ((math.nan, math.nan), {"high": 0}, OPEN),
    ],
)
def test_the_verdict_follows_from_the_interval(ends, rule, verdict):
    judged = claim(*ends, **rule)
    assert judged.verdict == verdict
    assert bool(judged.reason) == (verdict != YES)


def test_an_effect_far_from_the_thesiss_is_reproduced_in_direction_only():
    small = claim(0.1, 0.9, thesis=7.5, low=0)
    finding = Finding("", "", "", Outcome("", "", [small, claim(1, 2, low=0)]))
    assert small.verdict == finding.verdict == YES
    assert finding.note.startswith("in direction only")


def test_one_case_decides_nothing():
    assert Claim("", "", Estimate.mean([5.0]), low=0).verdict == OPEN


def test_a_claim_needs_a_rule_or_a_reason():
    with pytest.raises(ValueError, match="needs a rule"):
        claim(1, 2)


def test_an_experiment_is_reproduced_only_if_every_testable_claim_is():
    holds, fails = claim(1, 2, low=0), claim(1, 2, high=0)
    untestable, undecided = holds.unless("other data"), claim(-1, 1, low=0, scaled_down=True)
    assert overall([holds, untestable]) == YES
    assert overall([holds, undecided, fails]) == NO
    assert overall([holds, undecided]) == overall([untestable]) == overall([]) == OPEN
