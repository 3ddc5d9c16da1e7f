import csv
import json
from pathlib import Path

import numpy as np
import pytest
from radar_inputs import as_counts, float_at, sea, write_ipix

from apperceive.cli import main
from apperceive.experiments.demo_radar import radar_section
from apperceive.radar import DARTMOUTH


@pytest.fixture
def radar(tmp_path, monkeypatch, capsys):
    """Run a radar command in an empty folder; return what it prints, or its one error."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["radar", *line.split()])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        if status:
            assert (out, err.count("\n")) == ("", 1)
        return err if status else json.loads(out) if "--json" in line else out

    return run


def test_from_a_simulation_to_tracks_and_a_page(radar):
    radar("simulate =<b>.npz --duration 20 --bins 5 --target-bin 3 --doppler -150 --bob 0")
    facts = radar("info =<b>.npz --json")
    assert (facts["n_pulses"], facts["prf"], len(facts["bins"])) == (20_000, 1000, 5)
    assert "20,000 pulses of 5 bins" in radar("info =<b>.npz")

    (result,) = radar("detect =<b>.npz --json --out t.csv --report r.html")
    track = result["tracks"][0]
    assert (track["bin"], round(track["doppler_hz"])) == (3, -150)
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert len(rows) == sum(each["frames"] for each in result["tracks"])
    assert (rows[0]["file"], float(rows[0]["time_s"])) == ("'=<b>.npz", track["start"])
    page = Path("r.html").read_text()
    assert (page.count("<img"), "<b>" in page) == (3, False)


def test_the_headline_names_the_tracks_bin_and_not_one_that_it_spills_into(radar):
    radar("simulate s.npz --duration 40 --bins 5")
    (result,) = radar("detect s.npz --json")
    assert (np.argmax(result["detected_share"]), result["tracks"][0]["bin"]) == (1, 2)
    assert "Bin 2 is flagged in 100%" in radar("detect s.npz")


def test_a_dead_recording_gives_no_tracks_and_still_a_page(radar):
    np.save("dead.npy", np.full((3000, 2), 136, np.uint8))
    assert radar("info dead.npy --json")["bins"][0]["power_db"] is None
    assert "Nothing was detected" in radar(
        "detect dead.npy --prf 1000 --report r.html --out t.json"
    )
    assert json.loads(Path("t.json").read_text())[0]["tracks"] == []


def test_evaluate_finds_the_truth_beside_a_simulation(radar):
    radar("simulate a.mat --duration 30 --bins 8 --target-bin 0 --scr -6")
    bayes, td = radar("evaluate . --method bayes --method td --json --report r.html")
    assert bayes["pooled"]["detection_rate"]["value"] > 0.95
    assert bayes["pooled"]["roc"]["area"] > td["pooled"]["roc"]["area"]
    assert "<img" in Path("r.html").read_text()


def test_evaluate_injects_targets_into_clutter(radar):
    radar("simulate a.npz --duration 30 --bins 1 --no-target")
    assert "for 90% detection" in radar("evaluate a.npz --inject --report r.html")


def test_a_folder_of_dartmouth_files_needs_no_truth(radar):
    for seed, row in enumerate(DARTMOUTH[1:3]):
        counts = as_counts(
            sea("high", float_at(row.bin, 5), duration=20, n_bins=14, random_state=seed).samples
        )
        write_ipix(f"{row.file}.cdf", np.stack([np.tile(counts, 2)] * 2, axis=1))
    (result,) = radar("evaluate . --split recording --json")
    assert [each["detection_rate"]["value"] > 0.9 for each in result["files"]] == [True, True]
    assert DARTMOUTH[1].file in radar("evaluate .")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detect a.npy", "--prf"),
        ("detect a.npy --prf 1000", "too short"),
        ("detect a.npy --prf 1000 --polarization hv", "only IPIX"),
        ("detect a.npy --pol xy", "must be one of 'hh'"),
        ("detect missing.cdf", "does not exist"),
        ("detect a.npy --out a.txt", ".csv, .json"),
        ("evaluate a.npy", "--truth"),
        ("simulate b.npz --target-bin 14", "bins 0 to 13"),
        ("simulate b.npz --duration 1e9", "A scene must have"),
        ("simulate b.npz --sea wet", "sea must be one of"),
    ],
)
def test_bad_input_gets_one_message(radar, line, message):
    np.save("a.npy", np.ones(100, complex))
    assert message in radar(line, status=2)


def test_the_demo_finds_its_float():
    section = radar_section()
    _, detected, flagged = section.table.rows[0]
    assert float(detected.rstrip("%")) > 80
    assert float(flagged.rstrip("%")) < 0.5
    assert len(section.pictures) == 3
