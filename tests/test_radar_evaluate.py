from itertools import combinations

import numpy as np
import pytest
from radar_inputs import float_at, sea
from sklearn.metrics import roc_curve

from apperceive.radar import (
    Detector,
    Recording,
    Scores,
    Sighting,
    Target,
    evaluate,
    measure_sensitivity,
    metrics,
    simulate,
)
from apperceive.radar.detector import empirical_threshold


class Echo(Detector):
    """Takes I as the score, and notes what it was shown."""

    def __init__(self):
        self.shown = []

    def score(self, recording, reference=None):
        self.shown.append(recording)
        scores = recording.samples.real
        return Scores(np.arange(len(scores)) / recording.prf, scores, 0 * scores)


def scored(scores, name="a"):
    return Recording(scores + 0j, 10, ranges=np.arange(scores.shape[1]), name=name)


def test_a_detector_sees_no_name_no_ranges_and_no_order():
    spy, scores = Echo(), np.tile(np.arange(14.0), (600, 1))
    result = evaluate(scored(scores), [Sighting("a", 13, guard_bins=(12,))], method=spy).pooled
    (shown,) = spy.shown
    assert (shown.name, shown.ranges) == ("", None)
    assert shown.samples[0].real.tolist() != list(range(14))
    assert (result.threshold, result.detection_rate.value, result.five_bin_error.value) == (
        11,
        1,
        0,
    )


def test_the_test_clutter_does_not_set_the_threshold(rng):
    calm = rng.normal(size=(1000, 6))
    rising, truth = calm + 5 * (np.arange(1000) >= 690)[:, None], [Sighting("a", None)]
    before, after = (evaluate(scored(x), truth, method=Echo()).pooled for x in (calm, rising))
    assert before.threshold == after.threshold
    assert before.false_alarm_rate.value < 0.02 < 0.9 < after.false_alarm_rate.value

    both, truth = [scored(calm), scored(calm + 5, "b")], [*truth, Sighting("b", None)]
    first, second = evaluate(both, truth, method=Echo(), split="recording").recordings
    assert second.threshold == pytest.approx(np.quantile(calm, 0.99))
    assert first.threshold == pytest.approx(second.threshold + 5)


def test_the_five_bin_error_is_that_of_every_choice_of_bins(rng):
    scores, labels = rng.integers(0, 6, (40, 8)), np.tile([1, -1, 0, 0, 0, 0, 0, 0], (40, 1))
    wanted = [np.mean([max(c) >= row[0] for c in combinations(row[2:], 4)]) for row in scores]
    assert metrics.five_bin_errors(scores, labels)[0] == pytest.approx(wanted)
    errors, scenes = metrics.five_bin_errors(rng.normal(size=(4000, 2)), np.tile([1, 0], (4000, 1)))
    assert errors.sum() / scenes.sum() == pytest.approx(0.8, abs=0.02)


def test_the_roc_counts_pairs(rng):
    targets, clutter = rng.normal(1, 1, 200), rng.normal(size=300)
    curve = metrics.roc(targets, clutter)
    assert curve.area == pytest.approx(np.mean(targets[:, None] > clutter))
    assert curve.at(0.1) == np.mean(targets > np.sort(clutter)[-31])


def test_the_roc_is_scikit_learns_where_scores_tie(rng):
    scores, is_target = rng.integers(0, 9, 100).astype(float), rng.random(100) < 0.4
    curve = metrics.roc(scores[is_target], scores[~is_target])
    wanted = roc_curve(is_target, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose([curve.false_alarm_rates, curve.detection_rates], wanted)


def test_block_intervals_cover_a_rate_whose_frames_are_correlated(rng):
    covered = []
    for _ in range(100):
        hits = np.repeat(rng.random(200) < 0.3, 10)
        rate = metrics.bootstrap(
            metrics.block_sums(hits, np.ones(2000), np.arange(2000.0), 16), rng
        )
        covered.append(rate.low < 0.3 < rate.high)
    assert np.mean(covered) > 0.88


def test_a_threshold_beyond_the_data_follows_their_tail(rng):
    found = empirical_threshold(rng.exponential(size=5000), 1e-5)
    assert found == pytest.approx(np.log(1e5), rel=0.15)


def test_the_wait_for_a_detection_includes_the_detectors_delay():
    scene = simulate("low", float_at(1, 10, start=20, drift=0.1), duration=40, n_bins=6)
    result = evaluate(scene.recording, scene.truth, split="none").pooled
    assert 1.4 <= result.first_detection < 2
    assert result.detection_rate.low > 0.9


def test_sensitivity_rises_with_the_ratio_and_outside_the_band():
    result = measure_sensitivity(
        sea(duration=60), target=Target(fade_db=0), scrs_db=range(-45, 10, 9)
    )
    inside, outside = result.needed()
    assert result.dopplers[0] == pytest.approx(56, abs=8)
    assert -45 < outside < inside - 10
    assert result.rates[0].max() < 0.2 < 0.95 < result.rates[-1].min()


@pytest.mark.parametrize(
    ("truth", "settings", "message"),
    [
        ([], {}, "says nothing of a.*--truth"),
        ([Sighting("a", 2)], {}, "names bin 2.*count from 0"),
        ([Sighting("a", 0, guard_bins=(1,))], {}, "leaves no clutter"),
        ([Sighting("a", 0)], {"split": "recording"}, "at least two recordings"),
    ],
)
def test_an_impossible_evaluation_is_explained(truth, settings, message):
    with pytest.raises(ValueError, match=message):
        evaluate(scored(np.ones((600, 2))), truth, method=Echo(), **settings)
