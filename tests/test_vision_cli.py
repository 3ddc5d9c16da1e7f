"""The `vision` commands, their reports, and the demo's section."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import loadmat

import apperceive
from apperceive.cli import main
from apperceive.experiments.demo_vision import vision_section
from apperceive.reports import percepts
from apperceive.reports.percept_glimpse import Glimpse
from apperceive.reports.percept_summary import pictured
from apperceive.signals import Cognit
from apperceive.vision import Cortex, read_image, stimuli

NAMES = ["anchor", "cat", "horse"]
BLANK = np.ones((160, 160))


def picture(image):
    return Image.fromarray(np.rint(255 * np.asarray(image)).astype(np.uint8))


def save(path, image):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture(image).save(path)


@pytest.fixture(scope="module")
def cortex():
    return Cortex().fit([stimuli.shape(name) for name in NAMES], NAMES)


@pytest.fixture
def run(cortex, tmp_path, monkeypatch, capsys):
    """Run a command beside m.npz, blank.png and a folder `set`; return its output or its error."""
    monkeypatch.chdir(tmp_path)
    cortex.save("m.npz")
    save("blank.png", BLANK)
    for name in NAMES:
        save(f"set/{name}.png", stimuli.shape(name))

    def run(command, *more, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["vision", *command.split(), *more])
        out, run.errors = capsys.readouterr()
        assert stop.value.code == status, run.errors
        if status:
            assert out == ""
            return run.errors
        return json.loads(out) if "--json" in command else out

    return run


def labels(results):
    return [each["label"] for each in results]


def test_help_imports_no_heavy_module():
    arguments = [sys.executable, "-X", "importtime", "-m", "apperceive", "vision", "see", "-h"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "--where X,Y[,SPREAD]" in result.stdout
    assert not re.search(r"\| +(numpy|PIL)$", result.stderr, re.MULTILINE)


def test_what_is_learnt_from_class_folders_is_seen(run):
    save("zoo/Wild cafe\u0301/one.PNG", stimuli.shape("cat"))
    save("zoo/horse/a b.JPG", 1 - stimuli.shape("horse"))
    Path("zoo/notes.txt").touch()
    facts = run("learn zoo zoo.npz --json")
    assert labels(facts["classes"]) == ["Wild café", "horse"]
    assert Path(facts["skipped"][0]["file"]).name == "notes.txt"
    assert re.match(r"Skipped zoo.notes.txt", run.errors)
    seen = run("see set/horse.png set/cat.png blank.png --model zoo.npz --json")
    assert labels(seen) == ["horse", "Wild café", None]
    assert run("imagine --model zoo.npz --json", "Wild cafe\u0301")["label"] == "Wild café"


def test_adding_keeps_the_classes_and_the_limits(run):
    assert "learnt 3 images of 3 classes" in run("learn set m.npz --max-tilt 90 --mirror")
    save("more/key.png", stimuli.shape("key"))
    assert "now holds 4 images of 4 classes" in run("learn more m.npz --add")
    model = apperceive.load("m.npz")
    assert (model.classes_.tolist(), model.max_tilt, model.mirror) == ([*NAMES, "key"], 90, True)


def test_a_model_with_numbers_for_labels(run):
    Cortex().fit(["set/cat.png", "set/horse.png"], [1, 2]).save("n.npz")
    assert "named by numbers" in run("learn set n.npz --add", status=2)
    save("more/7.png", stimuli.shape("anchor"))
    run("learn more n.npz --add")
    assert labels(run("see set --model n.npz --prior 7=2 --json")) == [7, 1, 2]


@pytest.mark.parametrize("command", ["learn set m.npz --add", "see set/dog.png --model m.npz"])
def test_a_broken_image_is_named_and_the_model_is_untouched(run, command):
    before = Path("m.npz").read_bytes()
    Path("set/dog.png").write_bytes(Path("set/cat.png").read_bytes()[:300])
    assert "dog.png" in run(command, status=2)
    assert Path("m.npz").read_bytes() == before


def test_json_is_what_the_library_perceives(run, cortex):
    save("a.png", stimuli.shape("cat", 70, frame=(140, 200), centre=(130, 60), angle=20))
    (result,) = run("see a.png --model m.npz --prior cat=3 --where 120,65,30 --json")
    percept = cortex.perceive("a.png", {"cat": 3}, (120, 65, 30))
    found = result["objects"][0]
    assert (result["file"], result["width"], result["height"]) == ("a.png", 200, 140)
    assert result["probabilities"] == percept.probabilities
    assert tuple(found["box"].values()) == percept.objects[0].box
    assert_allclose(list(found["pose"].values()), [130, 60, 70, 20, False], atol=3)


def test_without_a_model_the_built_in_shapes_are_seen(run):
    save("k.png", stimuli.kanizsa())
    text = run("see k.png blank.png")
    assert re.search(r"^k.png +1. square", text, re.MULTILINE)
    assert re.search(r"^blank.png +no object", text, re.MULTILINE)


def test_the_limits_can_be_widened_when_seeing(run):
    save("a.png", stimuli.shape("horse", angle=120, mirror=True))
    (result,) = run("see a.png --model m.npz --max-tilt 180 --mirror --json")
    pose = result["objects"][0]["pose"]
    assert (result["label"], pose["mirrored"]) == ("horse", True)
    assert pose["angle"] == pytest.approx(120, abs=3)


def test_a_prior_of_zero_rules_a_class_out(run):
    assert labels(run("see set/cat.png --model m.npz --prior cat=0 --json")) != ["cat"]


def test_threads_change_nothing(run):
    assert run("see set --model m.npz --jobs 1") == run("see set --model m.npz --jobs 2")


def test_a_video_is_in_natural_order_and_carries_an_object_through_a_blank(run):
    frames = [*(stimuli.shape("cat", centre=(70 + 3 * t, 80)) for t in range(3)), BLANK]
    names = [f"f{number}.png" for number in range(8, 12)]
    for name, frame in zip(names, frames, strict=True):
        save(name, frame)
    results = run("see --model m.npz --video --json", *sorted(names))
    assert [each["file"] for each in results] == names
    assert labels(results) == ["cat"] * 4

    first, *rest = map(picture, frames)
    first.save("clip.gif", save_all=True, append_images=rest)
    clip = run("see clip.gif --model m.npz --video --json --out p.npz")
    assert [each["objects"] for each in clip] == [each["objects"] for each in results]
    assert (clip[3]["frame"], clip[3]["output"]) == (3, "p-clip-3.npz")

    save("f12.png", BLANK[:100])
    assert "f12.png" in run("see f12.png --model m.npz --video", *names, status=2)


def test_percepts_are_exported_one_a_file(run, cortex):
    run("see set/cat.png --model m.npz --out one.mat")
    assert_array_equal(loadmat("one.mat")["edges"], cortex.perceive("set/cat.png").edges)
    run("see set --model m.npz --out p.npz")
    assert [np.load(f"p-{name}.npz")["object_labels"][0] for name in NAMES] == NAMES
    shutil.copy("blank.png", "cat.png")
    twins = run("see cat.png set/cat.png --model m.npz --out q.npz --json")
    assert [np.load(each["output"])["object_labels"].tolist() for each in twins] == [[], ["cat"]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn set set/cat.png", "it is the input"),
        ("learn set m.pkl", ".npz"),
        ("learn set absent/m.npz", "does not exist"),
        ("learn set new.npz --add", "no new.npz to add to"),
        ("learn . new.npz", "classes are unclear"),
        ("learn set new.npz --max-tilt nan", "--max-tilt"),
        ("see absent.png", "absent.png"),
        ("see set --model blank.png", "not an apperceive model"),
        ("see blank.png --model m.npz --out m.npz", "it is the input"),
        ("see blank.png --out p.csv", ".mat"),
        ("see set --out set", "Cannot write set:"),
        ("see blank.png --out p.npz --report absent/p.html", "does not exist"),
        ("see blank.png --report blank.png", "it is the input"),
        ("see blank.png --model m.npz --prior cat", "LABEL=W"),
        ("see blank.png --model m.npz --prior cat=-1", "LABEL=W"),
        ("see blank.png --model m.npz --prior cat=1,horse=2", "nearest"),
        ("see blank.png --model m.npz --prior hors=2", "nearest is 'horse'"),
        ("see blank.png --model m.npz --prior cat=2 --prior cat=3", "twice"),
        ("see blank.png --where 80", "X,Y or X,Y,SPREAD"),
        ("see blank.png --model m.npz --where 500,5", "blank.png: where must lie in the image"),
        ("imagine cats --model m.npz", "nearest is 'cat'"),
        ("imagine cat --model m.npz --out m.npz", "it is the input"),
        ("imagine cat --model m.npz --example 1", "below 1"),
        ("imagine cat --model m.npz --centre 900,900 --out a.png", "inside the frame"),
        ("imagine cat --model m.npz --frame 90000", "at most 50,000,000"),
        ("imagine cat --frame 0", "--frame"),
        ("imagine cat --size 1e9", "--size"),
        ("imagine cat --angle nan", "--angle"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(run, command, message):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*.*")}

    before = files()
    assert message in run(command, status=2)
    assert files() == before


def test_a_signal_model_is_refused(run):
    Cognit(np.eye(3)).fit(np.random.default_rng(0).normal(size=(20, 3))).save("c.npz")
    assert "holds a cognit" in run("see blank.png --model c.npz", status=2)


def test_imagery_is_written_in_its_pose(run, cortex):
    pose = "--frame 200,120 --size 80 --centre 70,60 --angle -20"
    facts = run(f"imagine horse --model m.npz {pose} --out a.png --json")
    expected = cortex.imagine("horse", frame=(120, 200), size=80, centre=(70, 60), angle=-20)
    assert_allclose(read_image("a.png"), 1 - expected.contours, atol=0.01)
    assert_allclose(list(facts["pose"].values()), [70, 60, 80, -20, False], atol=1e-4)
    run(f"imagine horse --model m.npz {pose} --out a.npz --report a.html")
    assert_array_equal(np.load("a.npz")["inferred"], expected.inferred)
    assert Path("a.html").read_text("utf-8").count("<img") == 2


def test_imagery_with_no_output_is_sketched(run):
    _, top, *sides, bottom, _ = run("imagine square").splitlines()
    assert min(top.count("-"), bottom.count("-")) > 40
    assert all(re.fullmatch(r" ?\|+ {50,}\|+", line) for line in sides[2:-2])


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("label", ["<b>$x^$", "猫"])
def test_a_report_is_self_contained_and_names_stay_text(run, label):
    Cortex().fit(["set/cat.png"], [label]).save("n.npz")
    shutil.copy("set/cat.png", "a&b.png")
    run("see a&b.png --model n.npz --report p.html")
    page = Path("p.html").read_text("utf-8")
    assert "<h1>a&amp;b.png</h1>" in page
    assert f"1. {label.replace('<b>', '&lt;b&gt;')}" in page
    assert "<b>" not in page
    assert re.findall(r'src="([^,]*)', page) == ["data:image/png;base64"] * 2


def test_a_report_on_many_lists_all_and_details_some(run, monkeypatch):
    monkeypatch.setattr(percepts, "DETAILED", 2)
    save("thin.png", BLANK[:1])
    run("see set blank.png thin.png --model m.npz --report p.html")
    page = Path("p.html").read_text("utf-8")
    titles = ["Overview", "1. anchor.png", "5. thin.png", "All images"]
    assert re.findall("<h2>(.*)</h2>", page) == titles
    assert "found in 3 of them" in page
    assert "<td>4. blank.png</td><td>no object</td>" in page


def test_the_pictured_images_are_spread_evenly():
    assert pictured(3, 5) == [0, 1, 2]
    assert pictured(101, 5) == [0, 25, 50, 75, 100]


def test_a_large_percept_is_kept_small_and_its_lines_do_not_fade(cortex):
    percept = cortex.imagine("cat", frame=(900, 1200))
    glimpse = Glimpse.of(percept, np.ones(percept.shape, np.float32))
    assert glimpse.window == glimpse.whole
    assert max(glimpse.inferred.shape) < 400
    assert np.median(glimpse.inferred[glimpse.inferred > 0]) == 255


def test_a_small_object_in_a_large_image_is_shown_close_up(cortex):
    percept = cortex.imagine("cat", frame=(900, 1200), size=50, centre=(1160, 300))
    glimpse = Glimpse.of(percept, np.ones(percept.shape, np.float32))
    assert max(glimpse.inferred.shape) < 100
    assert np.count_nonzero(glimpse.inferred) == np.count_nonzero(percept.contours)


def test_of_tiny_objects_far_apart_the_first_is_shown_close_up(cortex):
    near, far = (cortex.imagine("cat", frame=900, size=50, centre=(x, x)) for x in (100, 800))
    both = replace(far, objects=far.objects + near.objects)
    rows, columns = Glimpse.of(both, np.ones(both.shape, np.float32)).window
    assert 700 < rows.start < 775 < 825 < columns.stop < 900


def test_the_demo_completes_the_square_and_not_its_control():
    section = vision_section()
    firsts = [row[1] for row in section.table.rows if row[0]]
    assert (firsts[0], firsts[2]) == ("1. square", "1. horse")
    assert firsts[1] in ("1. disc", "no object")
    assert {row[1][3:] for row in section.table.rows[-2:]} == {"fish", "umbrella"}
    completed, control = map(float, re.findall(r"is (-?\d\.\d\d)", section.text))
    assert completed > 0.7 > 0.05 >= control
    assert "Font Awesome Free" in section.text
