"""`vision learn` and `vision see` with an HMAX or a Bayesian HMAX, and their report."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.io import loadmat

from apperceive import load
from apperceive.cli import main
from apperceive.vision import Architecture, BayesianHMAX, Matching, Pooling, stimuli

SHAPES = {"cat": "cat", "key": "key", "<b>&star": "star"}


def save(path, image):
    Image.fromarray(np.uint8(255 * image)).save(path)


def vision(command, status=0):
    with pytest.raises(SystemExit) as stop:
        main(["vision", *command.split()])
    assert stop.value.code == status


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("hmax"))
        Path("set").mkdir()
        for label, name in SHAPES.items():
            save(f"set/{label}.png", stimuli.shape(name))
        save("moved.png", stimuli.shape("key", centre=(70, 90)))
        save("blank.png", np.ones((30, 40)))
        vision("learn set h.npz --kind hmax")
        vision("learn set b.npz --kind bayesian-hmax --frame 80")
        vision("learn set c.npz")
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    """Run a command; return its output or, if it is to fail, its message."""
    monkeypatch.chdir(folder)

    def run(command, status=0):
        capsys.readouterr()
        vision(command, status)
        return capsys.readouterr()[bool(status)]

    return run


def test_learn_passes_its_options_on(run):
    options = "--architecture alternative --variant thesis --frame 64 --seed 3"
    facts = json.loads(run(f"learn set t.npz --kind bayesian-hmax {options} --json"))
    assert (facts["kind"], facts["n_images"]) == ("bayesian-hmax", 3)
    assert [each["label"] for each in facts["classes"]] == sorted(SHAPES)
    wanted = BayesianHMAX("alternative", variant="thesis", frame=64, random_state=3)
    assert load("t.npz").get_params() == wanted.get_params()


@pytest.mark.parametrize(
    ("model", "scores"), [("h.npz", "correlations"), ("b.npz", "probabilities")]
)
def test_see_names_each_image_and_no_blank(run, model, scores):
    moved, blank = json.loads(run(f"see moved.png blank.png --model {model} --json"))
    assert (moved["file"], moved["label"], blank["label"]) == ("moved.png", "key", None)
    assert max(moved[scores], key=moved[scores].get) == "key"
    lines = run(f"see moved.png blank.png --model {model}").splitlines()
    assert lines[1].split()[:2] == ["moved.png", "key"]
    assert lines[2].split() == ["blank.png", "no", "object"]


def test_see_runs_the_steps_that_python_runs(run):
    options = "--steps 2 --schedule up-down --accumulate --prior cat=5 --clamp c1=set/cat.png"
    (facts,) = json.loads(run(f"see moved.png --model b.npz {options} --out o.npz --json"))
    model = load("b.npz")
    clamp = {"C1": model.feedforward("set/cat.png")["C1"].belief}
    steps = model.propagate(
        "moved.png", 2, schedule="up-down", accumulate=True, prior={"cat": 5}, clamp=clamp
    )
    assert [each["probabilities"] for each in facts["steps"]] == [s.probabilities for s in steps]
    with np.load("o.npz") as arrays:
        assert_allclose(arrays["edges"], [step.edges for step in steps])
        assert_allclose(arrays["S2_8_1"], steps[-1]["S2"].belief[8, 1])


def test_the_top_layer_is_clamped_to_a_label(run):
    assert run("see moved.png --model b.npz --clamp S3=cat").split()[-1] == "cat"


def test_the_features_of_an_hmax_are_written_for_matlab(run):
    run("see moved.png --model h.npz --out o.mat")
    assert_allclose(loadmat("o.mat")["C2"].T, load("h.npz").transform(["moved.png"]))


def test_the_report_has_a_slider_and_needs_no_other_file(run):
    run("see set/<b>&star.png --model b.npz --steps 3 --report b.html")
    page = Path("b.html").read_text()
    assert '<input type="range" min="1" max="3"' in page
    assert len(set(sources := re.findall(r'(?:src|href)="([^"#][^"]*)"', page))) == 4
    assert all(source.startswith("data:") for source in sources)
    assert "&lt;b&gt;&amp;star" in page
    assert "<b>" not in page


def test_the_report_of_an_hmax_has_no_script(run):
    run("see moved.png blank.png --model h.npz --report h.html")
    page = Path("h.html").read_text()
    assert (page.count("<img"), page.count("<script")) == (2, 0)


def test_an_architecture_of_ones_own_is_drawn(run):
    tables = Architecture(
        (5, 7), 6, Pooling(4, 2), Matching(3, 7), Pooling(4, 2), Matching(2, 5), Pooling()
    )
    BayesianHMAX(tables, frame=(30, 50)).fit(["moved.png"], [7]).save("own.npz")
    assert (
        json.loads(run("see moved.png --model own.npz --steps 1 --report own.html --json"))[0][
            "label"
        ]
        == 7
    )


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("learn set x.npz --kind hmux", "--kind must be one of"),
        ("learn set x.npz --architecture alternative", "--architecture does not apply"),
        ("learn set x.npz --kind hmax --variant thesis", "--variant does not apply"),
        ("learn set x.npz --kind hmax --no-mirror", "--mirror does not apply"),
        ("learn set h.npz --kind hmax --add", "--add does not apply"),
        ("learn set h.npz --add", "only a cortex can be added to"),
        ("imagine cat --model b.npz", "only a cortex can imagine"),
        ("see moved.png --model c.npz --steps 2", "--steps does not apply"),
        ("see moved.png --model h.npz --prior cat=2", "--prior does not apply"),
        ("see moved.png --model b.npz --where 3,4", "--where does not apply"),
        ("see moved.png --model b.npz --clamp S2", "--clamp must be LAYER=IMAGE"),
        ("see moved.png --model b.npz --clamp V1=moved.png", "must be one of 'S1'"),
        ("see moved.png --model b.npz --clamp S2=none.png", "Cannot read none.png"),
        ("see moved.png --model b.npz --clamp S3=cot", "the nearest is 'cat'"),
        ("see moved.png --model b.npz --steps 9999", "must be at most"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(run, command, words):
    assert words in run(command, status=2)
    assert not Path("x.npz").exists()
