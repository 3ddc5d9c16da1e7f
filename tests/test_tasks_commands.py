"""Commands over many files pass over a bad one, resume, and give the same on a cluster."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from test_tasks import cluster

from apperceive import radar
from apperceive.cli import main
from apperceive.support.tasks import Task
from apperceive.vision import Cortex, stimuli

COMMANDS = {
    "detect": ("radar detect seas --json --report page.html", "seas/b.npz"),
    "evaluate": ("radar evaluate seas --split none --method td --json", "seas/b.npz"),
    "see": ("vision see shapes --model model.npz --json --out seen.npz", "shapes/b.png"),
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("APPERCEIVE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    Path("seas").mkdir()
    Path("shapes").mkdir()
    for seed, (name, shape) in enumerate(zip("abc", ("cat", "key", "star"), strict=True)):
        scene = radar.simulate("swell", radar.Target(0), duration=6, n_bins=4, random_state=seed)
        scene.save(f"seas/{name}.npz")
        Image.fromarray(np.uint8(255 * stimuli.shape(shape))).save(f"shapes/{name}.png")
    Cortex().fit(sorted(Path("shapes").iterdir()), ["cat", "key", "star"]).save("model.npz")

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return json.loads(out), err

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_a_bad_file_loses_nothing_and_only_it_is_redone(run, command, monkeypatch):
    line, bad = COMMANDS[command]
    clean, _ = run(line)
    assert not list(Path("cache").rglob("*.task"))
    whole = Path(bad).read_bytes()
    Path(bad).write_bytes(whole[:200])
    partial, error = run(line, status=2)
    assert error.startswith("Error: One file was left out")
    assert Path(bad).name in error
    if command == "evaluate":
        assert [each["file"] for each in partial[0]["files"]] == ["a.npz", "c.npz"]
    else:
        assert partial[::2] == clean[::2]
        assert (partial[1]["file"], partial[1]["error"] in error) == (bad, True)

    Path(bad).write_bytes(whole)
    redone, call = [], Task.__call__
    monkeypatch.setattr(Task, "__call__", lambda task, n: redone.append(task.name) or call(task, n))
    assert run(line)[0] == clean
    assert redone == [bad]
    assert not list(Path("cache").rglob("*.task"))


def test_evaluate_gives_the_figures_of_the_library(run):
    (found,), _ = run(COMMANDS["evaluate"][0])
    recordings = [radar.read_recording(f"seas/{name}.npz") for name in "abc"]
    truth = [row for name in "abc" for row in radar.read_truth(f"seas/{name}.truth.csv")]
    expected = radar.evaluate(recordings, truth, method="td", split="none").pooled
    assert found["pooled"]["detection_rate"] == vars(expected.detection_rate)


def test_a_worker_in_another_folder_gives_the_local_results(run, tmp_path, monkeypatch):
    lines = [*(line for line, _ in COMMANDS.values()), "reproduce dura-4.13 --json --fresh"]
    local = [run(f"{line} --jobs 1")[0] for line in lines]
    Path("seen-a.npz").unlink()
    monkeypatch.chdir(tmp_path / "cache")
    with cluster(tmp_path, 1) as (scheduler, _):
        monkeypatch.chdir(tmp_path)
        remote = [run(f"{line} --scheduler {scheduler.scheduler_address}")[0] for line in lines]
    assert remote == local
    assert Path("seen-a.npz").exists()
