import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import apperceive
from apperceive.cli import main
from apperceive.signals import Cognit, Denoiser, denoise
from apperceive.support.signal_files import SignalFile, read_signal, write_signal

NOISY = np.sin(np.arange(400) / 5) + np.random.default_rng(0).normal(0, 0.2, 400)
NOISY[100:103] = np.nan
QUICK = ("--frame-length", "16")


@pytest.fixture(scope="module")
def model():
    return Denoiser(16).fit(NOISY)


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds in.npy and model.npz; return (status, out, err)."""
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", NOISY)
    model.save("model.npz")

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return stop.value.code, *capsys.readouterr()

    return run


def fail_with(error):
    def method(*_):
        raise error

    return method


@pytest.mark.parametrize("command", [[], ["signal", "denoise"], ["demo"]])
def test_help_imports_no_heavy_module(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "apperceive", *command, "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "Usage: apperceive" in result.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "scipy", "sklearn", "matplotlib", "jinja2", "rich"}


def test_version_is_the_packages(run):
    assert run("--version") == (0, f"apperceive {apperceive.__version__}\n", "")


def test_denoise_writes_what_the_library_returns(run):
    x = np.stack([NOISY, NOISY[::-1]], axis=1)
    np.save("in.npy", x)
    settings = ("--attention", "none", "--noise-level", "0.2", "--seed", "3", "--jobs", "1")
    assert run("signal", "denoise", "in.npy", "out.npy", *QUICK, *settings)[0] == 0
    expected = denoise(x, frame_length=16, attention="none", noise_level=0.2, random_state=3)
    assert_array_equal(np.load("out.npy"), expected)


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".wav", ".csv"])
def test_a_model_cleans_every_format_and_keeps_the_rate(run, model, suffix):
    x = np.nan_to_num(NOISY)
    write_signal(f"in{suffix}", x, SignalFile(x, 250.0, ("x",)))
    assert run("signal", "denoise", f"in{suffix}", f"out{suffix}", "--model", "model.npz")[0] == 0
    result = read_signal(f"out{suffix}")
    assert result.sample_rate == pytest.approx(250)
    assert_allclose(result.samples, model.transform(x), atol=1e-4)


def test_learn_saves_a_model_with_the_settings_given(run):
    settings = (*QUICK, "--hop", "4", "--atoms", "6")
    assert run("signal", "learn", "in.npy", "new.npz", *settings)[0] == 0
    expected = Denoiser(16, 4, 6).fit(NOISY).encode(NOISY)
    assert_array_equal(apperceive.load("new.npz").encode(NOISY), expected)


def test_encode_writes_the_code_and_what_it_takes_to_read_it(run, model):
    assert run("signal", "encode", "model.npz", "in.npy", "out.npz", "--rate", "50")[0] == 0
    with np.load("out.npz") as saved:
        assert_array_equal(saved["codes"], model.encode(NOISY))
        assert_array_equal(saved["dictionary"], model.cognit_.dictionary_)
        assert_array_equal(saved["frame_starts"], model.framer_.starts(400))
        assert saved["fs"] == 50


@pytest.mark.parametrize(
    "command",
    [
        ("denoise", "in.csv", "out.npz", *QUICK),
        ("learn", "in.csv", "out.npz", *QUICK),
        ("encode", "model.npz", "in.csv", "out.npz"),
    ],
    ids=lambda command: command[0],
)
def test_every_command_takes_reader_options_a_report_and_json(run, command):
    rows = "".join(f"{a:.3f};7;{b:.3f}\n" for a, b in zip(NOISY, np.roll(NOISY, 8), strict=True))
    Path("in.csv").write_text("a;b;c\n" + rows.replace(".", ","))
    reading = ("--columns", "a,c", "--iq", "--decimal", ",", "--rate", "50")
    status, out, err = run("signal", *command, *reading, "--json", "--report", "page.html")
    assert (status, err) == (0, "")
    facts = json.loads(out, parse_constant=pytest.fail)
    assert (facts["complex"], facts["sample_rate"], facts["output"]) == (True, 50, "out.npz")
    assert [(c["frame_length"], c["n_missing"]) for c in facts["channels"]] == [(16, 6)]
    assert Path("page.html").read_text(encoding="utf-8").count("<img") == 5


def test_the_noise_level_shown_is_that_of_the_signal_given(run, model):
    np.savez("loud.npz", x=10 * NOISY, other=NOISY)
    out = run("signal", "encode", "model.npz", "loud.npz", "out.npy", "--variable", "x", "--json")[
        1
    ]
    level = json.loads(out)["channels"][0]["noise_level"]
    assert level == pytest.approx(10 * model.noise_level_[0])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("denoise [red]absent.npy out.npy", "[red]absent.npy: it does not exist"),
        ("denoise in.npy out.xyz", "ends in one of .npy"),
        ("denoise in.npy absent/out.npy", "folder absent does not exist"),
        ("denoise in.npy ./in.npy", "it is the input"),
        ("denoise in.npy out.wav", "--rate"),
        ("denoise in.npy out.npy --report page.npy", "ends in one of .html"),
        ("denoise in.npy model.npz --model model.npz", "it is the input"),
        ("denoise in.npy out.npy --model model.npz --seed 0", "cannot change a --model"),
        ("denoise in.npy out.npy --model in.npy", "not an apperceive model file"),
        ("learn in.npy out.csv", "ends in one of .npz"),
        ("learn model.npz model.npz", "it is the input"),
        ("learn in.npy out.npz --report absent/page.html", "does not exist"),
        ("learn in.npy out.npz --rate inf", "--rate must be a positive, finite number"),
        ("encode model.npz in.npy model.npz", "it is the input"),
        ("encode model.npz in.npy out.wav", "ends in one of .npy"),
    ],
)
def test_bad_input_gets_one_message_before_any_work(run, monkeypatch, command, message):
    for method in ("fit", "transform", "encode"):
        monkeypatch.setattr(Denoiser, method, fail_with(AssertionError("The work began.")))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run("signal", *command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_report_cannot_land_on_the_output(run):
    Path("page.html").symlink_to("out.npy")
    Path("out.npy").symlink_to("target.npy")
    status, _, err = run("signal", "denoise", "in.npy", "out.npy", "--report", "page.html")
    assert status == 2
    assert "named twice" in err


def test_a_bare_cognit_is_refused_by_name(run):
    Cognit(np.eye(4), attention="none").fit(NOISY.reshape(-1, 4)).save("cognit.npz")
    status, _, err = run("signal", "encode", "cognit.npz", "in.npy", "out.npy")
    assert status == 2
    assert "holds a cognit" in err
    assert "signal learn" in err


def test_names_with_markup_print_literally(run):
    out = run("signal", "denoise", "in.npy", "[bold]x [1].npy", "--model", "model.npz")[1]
    assert out.endswith("Wrote [bold]x [1].npy\n")


@pytest.mark.filterwarnings("default::UserWarning")
def test_clipping_is_one_plain_line(run, monkeypatch):
    soundfile.write("in.wav", np.nan_to_num(NOISY) / 2, 8000, "PCM_16")
    monkeypatch.setattr(Denoiser, "transform", lambda _, x: 9 * x.source)
    status, _, err = run("signal", "denoise", "in.wav", "out.wav", "--model", "model.npz")
    assert (status, err.count("\n")) == (0, 1)
    assert err.startswith("Warning: Clipped")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt(), 130, ""), (OSError("Disk full."), 2, "Error: Disk full.")],
)
def test_a_stopped_run_leaves_the_old_output(run, monkeypatch, error, status, message):
    Path("out.npy").write_text("old")
    monkeypatch.setattr(Denoiser, "fit_transform", fail_with(error))
    code, out, err = run("signal", "denoise", "in.npy", "out.npy")
    assert (code, out, err.strip()) == (status, "", message)
    assert Path("out.npy").read_text() == "old"


def test_an_error_caused_by_ctrl_c_counts_as_ctrl_c(run, monkeypatch):
    error = SystemError("raised while unwinding")
    error.__context__ = KeyboardInterrupt()
    monkeypatch.setattr(Denoiser, "fit", fail_with(error))
    assert run("signal", "learn", "in.npy", "out.npz") == (130, "", "")
