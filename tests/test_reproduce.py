"""The list of experiments, their data, and the command."""

import json

import numpy as np
import pytest
from PIL import Image

from apperceive import radar
from apperceive.cli import main
from apperceive.experiments import gabor, reproduction
from apperceive.experiments.amiri import perceptors, simulation
from apperceive.experiments.design import Setup, experiment
from apperceive.experiments.dura_bernal import clamping, sampling
from apperceive.experiments.reproduction import EXPERIMENTS, reproduce, select
from apperceive.experiments.seas import Seas
from apperceive.experiments.shapes import Shapes
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.signals import Cognit
from apperceive.support.tasks import Runner
from apperceive.vision import stimuli


def span(prefix, first, last):
    return [f"{prefix}.{number}" for number in range(first, last + 1)]


PROMISED = [
    *span("amiri-4", 5, 8),
    *span("amiri-4", 13, 16),
    "amiri-table-4.1",
    *span("amiri-5", 1, 3),
    *span("amiri-table-6", 1, 3),
    *span("amiri-6", 5, 11),
    "dura-4.13",
    "dura-4.17",
    *span("dura-5", 1, 7),
    *span("dura-5", 10, 33),
    *(f"ours-{name}" for name in ("attention", "detection", "completion", "controls")),
]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("APPERCEIVE_CACHE", str(tmp_path / "cache"))

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["reproduce", "--jobs", "1", "--out", "out", *line.split()])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return json.loads(out) if "--json" in line else out, err

    return run


def names(*given):
    return [each.names[0] for each in select(given)]


def test_each_promised_figure_and_table_has_one_experiment():
    assert sorted(name for each in EXPERIMENTS for name in each.names) == sorted(PROMISED)


def test_a_name_selects_a_figure_a_chapter_or_a_work():
    assert names("amiri-4.14", "AMIRI-4.13") == ["amiri-4.13"]
    assert names("dura-5.1") == ["dura-5.1"]
    assert names("Durá-Bernal-4") == ["dura-4.13", "dura-4.17"]
    assert "amiri-table-4.1" in names("amiri-4")
    assert names("ours", "dura", "amiri") == names() == [each.names[0] for each in EXPERIMENTS]
    with pytest.raises(ValueError, match=r"Did you mean amiri-4\.13 or dura-4\.13"):
        select(["4.13"])


def test_a_full_run_has_the_ten_thousand_runs_of_the_thesis():
    tasks = next(select(["amiri-4.5"])[0].steps(Setup(full=True)))
    assert len({task.name for task in tasks}) * len(tasks[0]()["code"]) == 10_000


def test_dropping_messages_agrees_with_a_literal_product():
    found = sampling.drop_children(1, 20, np.random.default_rng(0))[0]
    messages = abs(np.random.default_rng(0).normal(size=(20, 100)))
    messages = sorted(messages / messages.sum(axis=1, keepdims=True), key=np.var, reverse=True)
    exact, half = (each / each.sum() for each in (np.prod(messages[:n], axis=0) for n in (20, 10)))
    assert found[[4, 9]] == pytest.approx([exact @ np.log(exact / half), 0])


@pytest.mark.parametrize("attention", simulation.METHODS)
def test_the_simulations_codes_are_those_of_a_fitted_cognit(attention, rng):
    atoms = gabor.thinned_dictionary(rng)
    frames = gabor.simulate(atoms, 3, 8, random_state=rng).frames
    cognit = Cognit(atoms, None, attention, 0.6, gabor.PROCESS_NOISE, gabor.MEASUREMENT_NOISE)
    codes = simulation.encode(frames, atoms, attention, 0.6)
    assert codes == pytest.approx(cognit.fit_transform(frames), abs=1e-9)


def test_a_flood_of_one_orientation_is_no_square():
    real = np.full((160, 160, 4), 0.25)
    real[np.r_[32:38, 122:128], :] = [1, 0, 0, 0]
    real[:, np.r_[32:38, 122:128]] = [0, 0, 1, 0]
    flooded = real.copy()
    flooded[38:122, 38:122] = [1, 0, 0, 0]
    strengths = [clamping.measure(x, real, (79.5, 79.5))[1] for x in (real, real / 2, flooded)]
    assert strengths == pytest.approx([1, 0.5, 0])


@pytest.mark.parametrize("name", ["dura-5.10", "dura-5.18", "dura-5.23", "dura-5.32"])
def test_each_trial_of_a_bayesian_hmax_learns_with_its_own_seed(name):
    tasks = next(select([name])[0].steps(Setup(full=True)))
    assert len({task.arguments["model"].random_state for task in tasks}) >= 5


def test_the_command_writes_a_page_and_its_numbers_and_resumes(command, tmp_path):
    facts, _ = command("dura-4.13 --json")
    assert facts == json.loads((tmp_path / "out" / "results.json").read_text())
    (found,) = facts["experiments"]
    assert all(claim["ours"]["high"] < 0 for claim in found["claims"])
    assert found["verdict"] == "reproduced"
    assert len(found["charts"][0]["curves"][""]["N = 50"]["low"]) == 10
    assert (tmp_path / "out" / "index.html").read_text().count("data:image/png") == 1
    assert "Ran 0 tasks, and reused 3" in command("dura-4.13")[0]
    assert command("dura-4.13 --json --fresh")[0] == facts
    assert command("dura-4.13 --json --seed 1")[0]["experiments"] != facts["experiments"]


def echo(value):
    return float(value)


def trial(name, value):
    @experiment("ours", name, "<b>A title</b>")
    def steps(setup):
        (result,) = yield [setup.task("Echo", echo, value=value)]
        return Outcome("", "<i>", [Claim("<u>", "", Estimate.exact(result), low=0)])

    return steps


def test_verdicts_come_from_results_and_a_failure_spares_the_rest(command, tmp_path, monkeypatch):
    trials = trial("up", "1"), trial("broken", "x"), trial("down", "-1")
    monkeypatch.setattr(reproduction, "EXPERIMENTS", trials)
    facts, error = command("--json", status=2)
    verdicts = [each["verdict"] for each in facts["experiments"]]
    assert verdicts == ["reproduced", "failed to run", "not reproduced"]
    assert "ours-broken: Echo: could not convert" in error
    page = (tmp_path / "out" / "index.html").read_text()
    assert "&lt;b&gt;A title" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))


def test_without_jax_the_trained_network_is_not_comparable(command, monkeypatch):
    monkeypatch.setattr(perceptors, "find_spec", lambda name: None)
    (found,) = command("amiri-table-6.2 --json")[0]["experiments"]
    assert (found["verdict"], "extra jax" in found["reason"]) == ("not comparable", True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("amiri-9", "no experiment"),
        ("--ipix nowhere", "not a folder"),
        ("--ipix .", "no recording with a known target"),
        ("--images nowhere", "no such folder"),
    ],
)
def test_bad_input_is_refused_before_any_work(command, tmp_path, line, message):
    assert message in command(line, status=2)[1]
    assert not (tmp_path / "out").exists()


def test_a_folder_of_recordings_is_used_and_named_and_a_bad_file_is_left_out(command, tmp_path):
    (tmp_path / "mine").mkdir()
    for seed in (0, 1):
        scene = radar.simulate(
            "swell", radar.Target(0, 5), duration=25, n_bins=4, random_state=seed
        )
        scene.save(tmp_path / "mine" / f"sea{seed}.npz")
    (tmp_path / "mine" / "19931107_135603_starea.cdf").write_bytes(b"CDF\x01 cut short")
    facts, warning = command("ours-detection --ipix mine --json")
    (found,) = facts["experiments"]
    assert found["data"] == "your recordings in mine (sea0.npz, sea1.npz)"
    assert found["claims"][0]["ours"]["value"] > 90
    assert "starea.cdf" in warning
    assert "starea.cdf" in facts["skipped"][0]
    assert Seas.in_folder(tmp_path / "mine").unlike_thesis


def test_single_ipix_bins_are_paired_by_the_published_truth(recordings):
    seas = Seas.in_folder(recordings / "ipix")
    assert [(each.name, each.target, each.clutter) for each in seas.stares] == [
        ("f30_hh", 0, (1,)),
        ("f40_hh", 0, (1,)),
    ]


def test_training_and_test_excerpts_come_from_different_pulses(rng):
    seas = Seas.simulated().only(0)
    samples = seas.stares[0].read().samples
    for testing in (False, True):
        runs, is_target, _ = seas.excerpts(4, 2, rng, testing=testing)
        for run, target in zip(runs, is_target, strict=True):
            miss = abs(samples[1:] / samples[:-1] - run[1] / run[0])
            pulse, place = np.unravel_index(miss.argmin(), miss.shape)
            assert (pulse >= 90_000, place == 4) == (testing, target)


def test_a_folder_of_shapes_is_used_and_named_and_a_bad_image_is_left_out(tmp_path):
    for name in ("cat", "key"):
        Image.fromarray(np.uint8(255 * stimuli.shape(name, 50))).save(tmp_path / f"my {name}.png")
    (tmp_path / "torn.png").write_bytes(b"\x89PNG")
    shapes = Shapes.in_folder(tmp_path)
    assert shapes.labels == ["my cat", "my key", "square", "triangle", "disc"]
    found = reproduce(select(["dura-5.1"]), Setup(shapes=shapes), Runner(1))
    assert found.findings[0].outcome.data.startswith(f"2 of your figures in {tmp_path.name}")
    assert found.findings[0].verdict == "reproduced"
    assert found.skipped[0].startswith("torn.png")
