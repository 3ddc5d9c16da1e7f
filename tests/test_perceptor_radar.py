"""Perceptors as radar detectors, in Python and by command."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from apperceive import load
from apperceive.cli import main
from apperceive.radar import Sighting, Target, detect, evaluate, simulate, train_detector
from apperceive.signals import SparsePerceptor

MODELS = Path(__file__).parent / "models"
NET = SparsePerceptor(widths=(6, 6), n_batches=20)


def scene(place, seed, duration=20, sea="moderate", **target):
    targets = [] if place is None else Target(place, 3, **target)
    return simulate(sea, targets, duration=duration, n_bins=7, name=f"s{seed}", random_state=seed)


@pytest.fixture(scope="module")
def detector():
    lesson = scene(1, 0, 40, end=25)
    return train_detector(lesson.recording, lesson.truth, NET)


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        main(["radar", *map(str, arguments)])
    return ending.value.code, *capsys.readouterr()


def test_it_finds_a_target_in_another_bin_of_another_recording(detector):
    other = scene(5, 1, doppler=8)
    found = detect(other.recording, pfa=1e-2, method=detector)
    assert found.tracks[0].bin == 5
    assert abs(np.median(found.tracks[0].doppler) - 8) < 6
    result = evaluate(other.recording, other.truth, method=detector, split="none").pooled
    assert result.detection_rate.value > 0.75
    assert result.false_alarm_rate.value < 0.03


@pytest.mark.parametrize("sea", ["moderate", "low"])
def test_false_alarms_stay_near_the_rate_asked_for_even_on_another_sea(detector, sea):
    clutter = scene(None, 2, 60, sea).recording
    assert detect(clutter, pfa=0.05, method=detector).detected.mean() < 0.12


@pytest.mark.parametrize("scr_db", [0, 10])
def test_a_target_that_crosses_every_bin_does_not_hide_itself(detector, scr_db):
    target = Target(0, scr_db, drift=0.2)
    found = detect(simulate("moderate", target, duration=40, n_bins=8).recording, method=detector)
    distances = np.arange(8) - target.position(found.times)[:, None]
    assert found.tracks
    assert found.detected[abs(distances) <= 0.5].mean() > 0.7
    assert found.detected[distances > 3].mean() < 0.01


@pytest.mark.parametrize(("sea", "n_bins"), [("low", 1), ("calm", 3)])
def test_few_bins_of_another_sea_are_refused_without_a_reference(detector, sea, n_bins, tmp_path):
    detector.save(tmp_path / "model.npz")
    stored, clutter = load(tmp_path / "model.npz"), scene(None, 3, sea=sea).recording
    few, reference = clutter.select(bins=list(range(n_bins))), clutter.select(bins=[4, 5, 6])
    with pytest.raises(ValueError, match=r"s3 seems to hold clutter unlike.*--reference"):
        detect(few, method=stored)
    assert detect(few, method=stored, reference=reference).detected.mean() < 0.02


def test_a_flood_with_no_line_behind_it_is_refused_whatever_the_spectrum(detector):
    with pytest.raises(ValueError, match="--reference"):
        detect(
            scene(None, 3, sea="low").recording.select(bins=[0]),
            method=replace(detector, clutter_spectra=None),
        )


@pytest.mark.parametrize("scr_db", [-5, 10, 30])
def test_one_bin_of_the_learnt_sea_needs_no_reference(detector, scr_db):
    one = simulate("moderate", Target(0, scr_db), duration=10, n_bins=1, random_state=9).recording
    assert detect(replace(one, samples=50 * one.samples), method=detector).detected.mean() > 0.8


def test_a_reference_sets_the_threshold(detector):
    sea = scene(None, 3, 60, "low").recording
    found = detect(
        sea.select(bins=[0, 1, 2]), pfa=0.2, method=detector, reference=sea.select(bins=[4, 5, 6])
    )
    assert 0.03 < found.detected.mean() < 0.4


def test_dead_bins_gaps_and_gain_raise_no_alarm(detector):
    sea = scene(None, 4).recording
    samples = 1e4 * sea.samples + 50
    samples[:, 2], samples[5000:9000], samples[:, 6] = 7, np.nan, np.nan
    assert not detect(replace(sea, samples=samples), pfa=1e-3, method=detector).detected.any()


def test_a_saved_detector_gives_the_same_detections(detector, tmp_path):
    detector.save(tmp_path / "model.npz")
    twin, sea = load(tmp_path / "model.npz"), scene(3, 5, 5).recording
    first, second = (detect(sea, method=each) for each in (detector, twin))
    assert_array_equal(first.scores, second.scores)
    assert (first.threshold, detector.learnt_from) == (second.threshold, twin.learnt_from)


def test_a_stored_detector_gives_its_stored_answer():
    with np.load(MODELS / "radar_detector_v1_answer.npz") as answer:
        stored = load(MODELS / "radar_detector_v1.npz")
        found, clutter = detect(answer["x"], 1000, method=stored), stored.clutter_scores
        log_odds = np.r_[found.scores[-1], found.threshold] * clutter.std() + clutter.mean()
        assert_allclose(log_odds, np.r_[answer["y"], answer["threshold"]], atol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"), [({"prf": 2000}, "PRF of 2000"), ({"carrier": 3e9}, "carrier of 3e")]
)
def test_another_radar_is_refused(detector, change, message):
    first = scene(1, 6, 8)
    other = replace(first.recording, **change)
    with pytest.raises(ValueError, match=message):
        detect(other, method=detector)
    with pytest.raises(ValueError, match=message):
        train_detector([first.recording, other], first.truth, NET)


def test_training_needs_truth_and_enough_targets():
    sea = scene(None, 7, 8).recording
    with pytest.raises(ValueError, match="says nothing of s7"):
        train_detector(sea, [], NET)
    with pytest.raises(ValueError, match=r"at least 5.1 s of targets.*marks 2.0 s"):
        train_detector(sea, [Sighting("s7", 1, 0, 2)], NET)


def test_the_commands_train_detect_and_evaluate(capsys, tmp_path):
    file, model = tmp_path / "sea.npz", tmp_path / "model.npz"
    simulate("moderate", Target(1, 5), duration=24, n_bins=5).save(file)
    settings = ("--perceptor", "cscn", "--batches", 5, "--memory", 1, "--split", "time", "--json")
    code, out, _ = run(capsys, "train", tmp_path, "--out", model, *settings)
    assert (code, json.loads(out)["memory"]) == (0, 1)
    assert not list(tmp_path.glob("*.checkpoint"))

    found = json.loads(run(capsys, "detect", tmp_path, "--model", model, "--json")[1])
    assert [(each["method"], each["tracks"][0]["bin"]) for each in found] == [("cscn", 1)]
    _, out, err = run(capsys, "evaluate", file, "--model", model, "--method", "td", "--json")
    assert ([each["method"] for each in json.loads(out)], err) == (["cscn", "td"], "")
    assert "too good" in run(capsys, "evaluate", file, "--model", model, "--split", "none")[2]

    for arguments, message in [
        (("detect", file, "--model", model, "--method", "td"), "takes the place of"),
        (("detect", file, "--model", MODELS / "cognit_v1.npz"), "expected a radar detector"),
        (("train", tmp_path, file, "--out", file), "sea.npz"),
        (("train", tmp_path / "other.npy", "--out", file), "would be lost"),
        (("train", file, "--out", model, "--perceptor", "svm"), "'cn-pa'"),
    ]:
        code, _, err = run(capsys, *arguments)
        assert (code, message in err) == (2, True)
