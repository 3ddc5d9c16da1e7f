"""No command harms its inputs or its old outputs, and users' text stays text."""

import csv
import errno
import json
import os
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from commands import NETWORK, NOISY, contents, run, write_inputs

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Needs links and any file name.")

SEE = "vision see shapes/cat.png --model cortex.npz"
IMAGINE = "vision imagine cat --model cortex.npz"
# Each command, with the outputs that it can write and the inputs that it reads.
COMMANDS = {
    "signal denoise in.npy out.csv --model denoiser.npz --report out.html": "in.npy denoiser.npz",
    "signal learn in.npy out.npz --frame-length 16 --report out.html": "in.npy",
    "signal encode denoiser.npz in.npy out.mat --report out.html": "in.npy denoiser.npz",
    "radar simulate out.npz --duration 3 --bins 2 --truth out.csv": "",
    "radar detect sea/scene.npz --reference sea/table.csv --out out.csv --report out.html": (
        "sea/scene.npz sea/table.csv"
    ),
    "radar detect sea --out out.json": "sea/scene.npz sea/table.csv",
    "radar evaluate sea/scene.npz --split none --report out.html": (
        "sea/scene.npz sea/scene.truth.csv"
    ),
    "vision learn shapes out.npz": "shapes/cat.png",
    f"{SEE} --out out.npz --report out.html": "shapes/cat.png cortex.npz",
    f"{IMAGINE} --out out.png --report out.html": "cortex.npz",
    "network infer net.bif --report out.html": "net.bif",
}
TRAIN = {"radar train sea --out out.npz --perceptor cscn": "sea/scene.npz sea/scene.truth.csv"}
HOSTILE = "=1+1 <img src=x onerror=a()> $\\nosuch$ [bold] é"


def outputs(command):
    return [word for word in command.split() if word.startswith("out.")]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)
    return folder


@pytest.fixture(autouse=True)
def _inputs(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "work"))
    monkeypatch.setenv("APPERCEIVE_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "output", "source"),
    [
        (command, output, source)
        for command, sources in (COMMANDS | TRAIN).items()
        for output in outputs(command)
        for source in sources.split()
    ],
)
def test_an_output_that_is_a_link_to_an_input_is_refused(command, output, source, link):
    link(source, output)
    before = contents()
    status, _, err = run(*command.split())
    assert (status, contents()) == (2, before)
    assert "it is the input" in err


@pytest.mark.parametrize(
    "command",
    [
        "radar detect sea --out sea/table.csv",
        "radar detect sea --out sea/scene.truth.csv",
        "radar train sea --perceptor cscn --out sea/scene.npz",
    ],
)
def test_a_file_in_an_input_folder_is_not_overwritten(command):
    before = contents()
    assert (run(*command.split())[0], contents()) == (2, before)


def test_a_command_may_replace_its_own_output_in_an_input_folder():
    first, second = (run("radar", "detect", "sea", "--out", "sea/tracks.csv") for _ in range(2))
    assert first == second
    assert first[0] == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_named_and_leaves_the_old_files(command, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for output in outputs(command):
        shutil.copy("cortex.npz", output)
    before = contents()
    monkeypatch.setattr(os, "fsync", fail)
    status, out, err = run(*command.split())
    assert (status, out, contents()) == (2, "", before)
    assert "Error: Cannot write out." in err
    assert "No space left" in err


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.attributes = "", set()
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def assert_stays_text(*arguments):
    status, out, err = run(*arguments, "--report", "page.html")
    assert (status, err) == (0, "")
    page = Page("page.html")
    assert HOSTILE in page.text
    assert HOSTILE in out
    assert "onerror" not in page.attributes


def assert_no_formula(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert any(HOSTILE in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


def test_the_names_of_a_signal_stay_text():
    Path(f"{HOSTILE}.csv").write_text(
        f"{HOSTILE},note\n" + "".join(f"{x},{HOSTILE}\n" for x in NOISY), encoding="utf-8"
    )
    assert_stays_text("signal", "denoise", f"{HOSTILE}.csv", "out.csv", "--model", "denoiser.npz")
    assert_no_formula("out.csv")


def test_the_name_of_a_recording_stays_text():
    name = f"{HOSTILE}.npz"
    assert run("radar", "simulate", name, "--duration", 6, "--bins", 3, "--scr", 10)[0] == 0
    assert_no_formula(f"{HOSTILE}.truth.csv")
    assert_stays_text("radar", "detect", name, "--out", "out.csv")
    assert_no_formula("out.csv")
    assert_stays_text("radar", "evaluate", name, "--split", "none")


def test_the_label_of_a_class_stays_text():
    Path("shapes/cat.png").rename(f"shapes/{HOSTILE}.png")
    assert run("vision", "learn", "shapes", "new.npz")[0] == 0
    assert_stays_text("vision", "see", "shapes", "--model", "new.npz")
    assert_stays_text("vision", "imagine", HOSTILE, "--model", "new.npz")


def test_the_name_of_a_state_stays_text():
    Path("net.bif").write_text(NETWORK.replace("yes", f'"{HOSTILE}"'), encoding="utf-8")
    assert_stays_text("network", "infer", "net.bif", "-e", f"wet={HOSTILE}")


@pytest.mark.parametrize("scale", [1e-12, 1e12])
@pytest.mark.parametrize("precision", [np.complex64, np.complex128])
def test_radar_tracks_do_not_depend_on_units(scale, precision):
    with np.load("sea/scene.npz") as scene:
        np.savez("scaled.npz", **dict(scene) | {"iq": (scale * scene["iq"]).astype(precision)})
    plain, scaled = (
        json.loads(run("radar", "detect", name, "--json")[1])[0]["tracks"][0]["points"]
        for name in ("sea/scene.npz", "scaled.npz")
    )
    for key in ("bin", "doppler_hz", "score"):
        assert scaled[key] == pytest.approx(plain[key], rel=1e-2, abs=1e-2)


@pytest.mark.parametrize("command", ["signal learn in.npy", "vision learn shapes"])
def test_a_model_does_not_replace_a_recording(command):
    before = contents()
    status, _, err = run(*command.split(), "sea/scene.npz")
    assert (status, contents()) == (2, before)
    assert "is not a model, and would be lost" in err
