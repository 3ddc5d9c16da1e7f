import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from radar_inputs import as_counts, float_at, sea

from apperceive.radar import (
    METHODS,
    SEAS,
    BayesDetector,
    DetectionStream,
    Detector,
    Scores,
    Sea,
    Target,
    correct,
    detect,
    read_recording,
    simulate,
)
from apperceive.radar.seas import gaussian_line, white_noise

TIMES = np.arange(30_000) / 1000
SCENE = sea("moderate", float_at(1), n_bins=3)
CLUTTER = SCENE.samples[:, 0]
CAUSAL = BayesDetector(causal=True)


def share(iq, prf=None, **settings):
    return detect(iq, prf, 1e-2, **settings).detected.mean(axis=0)


def glassy(width, wander, cnr_db=25):
    return Sea(cnr_db, 12, 15, width, wander, spike_rate=0)


def tone(hertz, amplitude=1.0):
    return amplitude * np.exp(2j * np.pi * hertz * TIMES)


@pytest.fixture(scope="module")
def found():
    return detect(SCENE, pfa=1e-2)


def test_a_float_is_found_in_its_bin(found):
    assert found.scores.shape == found.doppler.shape == (30_000 // 128 - 1, 3)
    assert_allclose(found.times, 0.128 * np.arange(1, len(found.times) + 1))
    assert_array_equal(found.detected, found.scores > found.threshold)
    assert found.detected[:, 1].mean() > 0.95
    assert found.detected[:, [0, 2]].mean() < 0.04
    track = found.tracks[0]
    assert (track.bin, np.median(track.ranges)) == (1, 2515)
    assert_allclose(track.velocities, track.doppler * 0.0319267 / 2, rtol=1e-5)


def test_the_doppler_follows_the_line():
    hertz = -20 + 15 * np.sin(2 * np.pi * 0.4 * TIMES)
    found = detect(CLUTTER + np.exp(2j * np.pi * np.cumsum(hertz) / 1000), 1000)
    assert np.median(abs(found.doppler[:, 0] - np.interp(found.times, TIMES, hertz))) < 1


@pytest.mark.parametrize("kind", SEAS)
def test_false_alarms_come_at_the_rate_asked_for(kind):
    scores = detect(sea(kind, duration=100, n_bins=16, random_state=7)).scores
    assert 0.07 < np.mean(scores > 1) < 0.14
    assert 0.005 < np.mean(scores > 2) < 0.02


@pytest.mark.parametrize(("width", "wander"), [(1, 10), (2, 0), (2, 3), (3, 10)])
def test_a_glassy_sea_is_not_a_target_even_in_one_bin(width, wander):
    x = sea(glassy(width, wander), duration=60, n_bins=8, random_state=3).samples
    assert share(x, 1000).mean() < 0.02
    assert np.mean([share(one, 1000) for one in x.T]) < 0.02


@pytest.mark.parametrize("kind", [glassy(0.2, 3), glassy(0.5, 3), glassy(1, 0, cnr_db=-12)])
def test_a_sea_whose_fading_is_slow_or_unseen_is_known_by_its_being_in_every_bin(kind):
    assert share(sea(kind, duration=60, n_bins=8, random_state=3)).mean() < 0.02


@pytest.mark.parametrize("n_bins", [1, 2, 9])
@pytest.mark.parametrize("target", [float_at(0, 10), float_at(0, -20, doppler=-100, bob=0)])
def test_a_glassy_sea_hides_neither_a_strong_target_nor_a_faint_one_beside_it(n_bins, target):
    found = detect(sea(glassy(1.5, 3), target, n_bins=n_bins), pfa=1e-2)
    assert found.detected[:, 0].mean() > 0.9
    assert found.detected[:, 1:].sum() <= 0.03 * found.detected[:, 1:].size
    assert np.median(found.doppler[:, 0]) == pytest.approx(target.doppler, abs=8)


@pytest.mark.parametrize(("kind", "n_bins"), [("low", 1), ("moderate", 1), ("noise", 2)])
def test_a_target_that_fades_like_a_glassy_sea_is_known_by_what_lies_around_it(rng, kind, n_bins):
    x = sea(kind, n_bins=n_bins).samples.copy()
    x[:, 0] += 30 * gaussian_line(len(x), 1000, 20, 1.5, rng)
    assert share(x, 1000)[0] > 0.95


@pytest.mark.parametrize(("step_db", "step_hz"), [(0, 90), (4, 0)])
def test_targets_in_every_bin_are_not_a_calm_sea(step_db, step_hz):
    targets = [float_at(k, k * step_db, doppler=k * step_hz - 300) for k in range(7)]
    assert share(sea("moderate", *targets, duration=15, n_bins=7)).min() > 0.9


def test_a_target_that_crosses_every_bin_is_not_a_calm_sea():
    scene = simulate("low", Target(0, scr_db=5, drift=0.2), duration=38, n_bins=8)
    assert detect(scene.recording).detected.any(axis=1).mean() > 0.98


def test_an_error_in_the_dc_level_is_not_a_line():
    assert share(CLUTTER + 0.5 * (TIMES > 12), 1000) < 0.04


@pytest.mark.parametrize(
    ("prf", "carrier"), [(200, 9.39e9), (777, 3e9), (2500, 9.39e9), (4000, 35e9)]
)
def test_any_prf_and_carrier(prf, carrier):
    found = detect(sea("swell", float_at(0, 3), n_bins=9, prf=prf, carrier=carrier), pfa=1e-2)
    assert found.detected[found.times > 5, 0].mean() > 0.9
    assert found.detected[:, 1:].mean() < 0.03


@pytest.mark.parametrize(("hertz", "amplitude"), [(-400, 0.03), (60, 0.5), (4, 1), (250, 1e3)])
def test_a_steady_target_is_found_alone(hertz, amplitude):
    found = detect(CLUTTER + tone(hertz, amplitude), 1000, 1e-2)
    assert found.detected.mean() > 0.95
    assert np.median(found.tracks[0].doppler) == pytest.approx(hertz, abs=1)


@pytest.mark.parametrize("rate", [1, 3, 10, 60])
def test_a_strong_target_is_found_at_any_acceleration(rate):
    echo = 10 * np.exp(2j * np.pi * (rate * TIMES / 2 - 400) * TIMES)
    assert share(CLUTTER + echo, 1000) > 0.97


@pytest.mark.parametrize("seed", range(4))
def test_a_strong_target_is_not_taken_for_its_mirror_image(seed):
    target = float_at(0, 20, doppler=-200, bob=0, start=10)
    found = detect(sea("moderate", target, random_state=seed))
    assert np.mean(abs(found.doppler[found.times > 11] + 200) < 5) > 0.98


def test_tracks_follow_targets_across_bins():
    targets = Target(1, 3, drift=0.2), Target(11, 0, -200, bob=0, start=10)
    first, second = detect(sea("moderate", *targets, n_bins=13)).tracks[:2]
    assert first.end - first.start > 28
    assert np.quantile(abs(first.bins - 1 - 0.2 * first.times), 0.9) < 0.6
    assert second.bin == 11
    assert second.start == pytest.approx(10, abs=1)


def test_units_conjugation_order_and_threads_change_nothing(found):
    x = SCENE.samples.astype(complex)
    for changed in (1e-30 * x, 1e30 * x, x.conj(), x + (136 + 99j)):
        assert_allclose(detect(changed, 1000).scores, found.scores, atol=0.01)
    assert_allclose(
        detect(x[:, [2, 0, 1]], 1000, n_jobs=1).scores, found.scores[:, [2, 0, 1]], atol=1e-3
    )


def test_a_doppler_shift_and_raw_counts_change_little(found):
    for changed in (SCENE.samples * tone(-213.7)[:, None], as_counts(SCENE.samples)):
        assert np.mean(detect(changed, 1000, 1e-2).detected != found.detected) < 0.03


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: 0 * x,
        lambda x: 0 * x + 136 + 136j,
        lambda x: as_counts(x, 300),
        lambda x: as_counts(x, 0.2),
        lambda x: np.where((TIMES > 9.01) & (TIMES < 17), 0, x + 136),
        lambda x: np.where(TIMES % 10 < 3, np.nan, x),
        lambda x: x.real + 0j,
        lambda x: x + 3 * tone(60).real,
    ],
    ids=["dead", "stuck", "clipped", "one count", "dropout", "gaps", "no Q", "hum"],
)
def test_a_receivers_faults_are_not_targets(fault):
    seas = [CLUTTER, *sea(n_bins=5, random_state=1).samples.T]
    assert np.mean([share(fault(x), 1000) for x in seas]) < 0.025


def test_a_tone_in_every_bin_or_in_the_reference_is_not_a_target():
    humming = SCENE.samples + tone(-300, 0.2)[:, None]
    assert (share(humming, 1000) > 0.5).tolist() == [False, True, False]
    assert share(humming[:, 0], 1000) > 0.9
    assert share(humming[:, 0], 1000, reference=humming[:, 2]) < 0.04


def test_a_reference_that_scores_high_raises_the_threshold():
    assert detect(CLUTTER, 1000, 1e-2, reference=SCENE.samples[:, 1]).threshold > 10


@pytest.mark.parametrize("memory", [0.5, 2, 4])
@pytest.mark.parametrize("bob", [0, 13])
def test_a_track_starts_and_ends_with_its_target(memory, bob):
    recording = sea("low", float_at(0, 5, doppler=90, bob=bob, start=10, end=20))
    track = detect(recording, memory=memory).tracks[0]
    assert (track.start, track.end) == pytest.approx((10, 20), abs=0.5)
    late = detect(recording, method=BayesDetector(memory, causal=True)).tracks[0]
    assert track.end < late.end < 20.5 + 3 * memory


@pytest.mark.parametrize(
    ("kind", "scr_db", "start", "end"),
    [("moderate", 20, 15, 16), ("moderate", 5, 10, 20), ("low", 5, 10, 20)],
)
def test_the_bins_that_a_target_spills_into_do_not_draw_out_its_track(kind, scr_db, start, end):
    target = Target(1, scr_db, start=start, end=end)
    tracks = [detect(sea(kind, target, n_bins=3, random_state=k)).tracks[0] for k in range(6)]
    errors = np.array([(start - track.start, track.end - end) for track in tracks])
    assert errors.max() < 1.5
    assert np.median(abs(errors), axis=0).max() < 0.6


def test_a_track_follows_a_strong_target_that_turns_faint():
    steady = {"doppler": -200, "bob": 0, "fade_db": 0}
    targets = float_at(0, 10, end=10, **steady), float_at(0, -30, start=10, **steady)
    assert detect(sea("moderate", *targets)).tracks[0].end > 28


def test_frames_found_in_hindsight_have_the_targets_doppler():
    target = Target(3, drift=0.08, start=12, end=45)
    found = detect(sea("calm", target, duration=60, n_bins=10), pfa=1e-4)
    assert abs(found.doppler[found.detected]).max() < 70


def test_a_track_goes_on_through_a_fade_but_not_through_an_absence():
    spans = [(0, 6), (9, 14), (22, 30)]
    found = detect(sea("low", *(float_at(0, 5, start=start, end=end) for start, end in spans)))
    assert_allclose([(t.start, t.end) for t in found.tracks], [(0, 14), (22, 30)], atol=0.6)


@pytest.mark.parametrize("seed", range(3))
def test_a_stream_gives_the_same_frames_whatever_its_chunks(seed):
    found = detect(SCENE, pfa=1e-2, method=CAUSAL)
    cuts = np.sort(np.random.default_rng(seed).integers(1, 30_000, 3 * 5**seed))
    stream = DetectionStream(1000, 1e-2, carrier=SCENE.carrier, ranges=SCENE.ranges)
    parts = [stream.push(SCENE.samples[a:b]) for a, b in pairwise([0, *cuts, 30_000, 30_000])]
    parts.append(stream.finish())
    assert_array_equal(np.concatenate([part.times for part in parts]), found.times)
    assert_allclose(np.concatenate([part.scores for part in parts]), found.scores, atol=1e-3)
    pieces = [t.times for part in parts for t in part.tracks if t.id == found.tracks[0].id]
    assert_array_equal(np.concatenate(pieces), found.tracks[0].times)
    with pytest.raises(ValueError, match="has finished"):
        stream.push(SCENE.samples)


def test_a_stream_cuts_a_calm_sea_as_detect_does():
    x = sea(Sea(30, 20, 12, width=2, wander=4), duration=25, n_bins=6).samples
    stream = DetectionStream(1000)
    parts = [*map(stream.push, np.array_split(x, 37)), stream.finish()]
    wanted = detect(x, 1000, method=CAUSAL).scores
    assert_allclose(np.vstack([part.scores for part in parts]), wanted, atol=0.01)


def test_a_stream_keeps_up_in_constant_memory():
    stream, held = DetectionStream(1000, 1e-2), []
    tracemalloc.start()
    for lap in range(1, 9):
        last = stream.push(SCENE.samples[:16_384]).times[-1]
        assert lap * 16.384 - last < 1.5
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[2] < 20_000


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_strong_target_and_passes_a_dead_bin(method):
    x = sea("high", float_at(2, 15, doppler=-250, fade_db=0), duration=20, n_bins=5).samples.copy()
    x[:, 0] = 7
    found = detect(x, 1000, 1e-2, method=method)
    assert found.detected[:, 2].mean() > 0.9
    assert not found.detected[:, 0].any()
    assert np.median(found.doppler[:, 2]) == pytest.approx(-250, abs=10)
    assert share(x[:, 2], 1000, method=method, reference=x[:, 4]) > 0.9
    assert not share(x[:, 0], 1000, method=method)


def test_a_detector_of_ones_own_gets_a_threshold_and_tracks():
    class Power(Detector):
        def score(self, recording, reference=None):
            power = (abs(recording.samples) ** 2).reshape(-1, 100, recording.n_bins).mean(axis=1)
            return Scores((np.arange(len(power)) + 0.5) / 10, power, 0 * power)

    found = detect(sea("noise", float_at(3, 10, fade_db=0), n_bins=6), pfa=0.02, method=Power())
    assert found.tracks[0].bin == 3
    assert 0.01 < np.delete(found.detected, 3, axis=1).mean() < 0.04


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prf": None}, "--prf"),
        ({"prf": 1e7}, "PRF must be at most"),
        ({"iq": CLUTTER[:1500]}, "too short to learn.*1,500 pulses"),
        ({"iq": CLUTTER[:100], "method": "td"}, "too short"),
        ({"pfa": 1}, "pfa must be"),
        ({"method": "magic"}, "method must be one of 'bayes'"),
        ({"memory": 100}, "memory must be at most"),
        ({"reference": sea(prf=500)}, "must share the recording's PRF"),
    ],
)
def test_bad_input_gets_a_clear_message(settings, message):
    with pytest.raises(ValueError, match=message):
        detect(**{"iq": CLUTTER, "prf": 1000} | settings)


def test_the_ipix_targets_are_found_and_its_clutter_is_not(recordings):
    def read(name):
        return read_recording(recordings / "ipix" / name).samples

    flagged = [share(read(name), 1000)[0] for name in ("hi.zip", "lo.zip")]
    flagged += [share(read(f"{name}.npy"), 1000)[0] for name in ("f17_hh_bin07", "f18_hh_bin14")]
    for number in (30, 40):
        pair = np.hstack([read(f"f{number}_hh_bin{place}.npy") for place in ("07", "14")])
        target, clutter = share(pair, 1000)
        assert min(target, share(pair[:, 0], 1000)[0]) > 0.97
        flagged.append(clutter)
    assert np.mean(flagged) < 0.02
    assert max(flagged) < 0.05


@pytest.mark.parametrize("number", [30, 40])
def test_the_ipix_float_without_its_sea_is_not_taken_for_a_glassy_one(recordings, rng, number):
    x = correct(read_recording(recordings / "ipix" / f"f{number}_hh_bin07.npy"))[:, 0]
    line = np.fft.ifft(np.fft.fft(x) * (abs(np.fft.fftfreq(len(x), 1e-3)) < 35))
    assert share(line / line.std() + 0.1 * white_noise(x.shape, rng), 1000) > 0.97
