"""Recordings as they come: changing noise, another rate, markers, counts and wild samples."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from commands import NOISY, run
from numpy.testing import assert_allclose, assert_array_equal
from oracles import gaussian, snr, with_gaps

from apperceive.signals import Denoiser
from apperceive.support.signal_files import read_signal, write_signal

TIME = np.arange(4000)
LEVELS = {
    "step": np.where(TIME < 2345, 0.1, 0.6),
    "ramp": np.linspace(0.1, 0.8, len(TIME)),
    "spell": np.where(abs(TIME - 1500) < 400, 1.0, 0.15),
}
PULSES = (np.arange(len(NOISY)) % 50 < 3).astype(int)


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(header, *columns):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    Path("in.csv").write_text("\n".join([header, *rows]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gaps", [0, 0.03])
@pytest.mark.parametrize("name", LEVELS)
def test_noise_that_changes_is_followed_and_removed(rng, field, name, gaps):
    clean = np.sin(0.2 * TIME) if field is float else np.exp(-0.9j * TIME)
    x = clean + LEVELS[name] * gaussian(rng, len(TIME), field)
    denoiser = Denoiser(32)
    assert snr(denoiser.fit_transform(with_gaps(rng, x, gaps)), clean) > snr(x, clean) + 8
    met = denoiser.conditions_[0]
    assert met.noise_level == pytest.approx(np.sqrt(np.mean(LEVELS[name] ** 2)), rel=0.15)
    assert met.loudest > 2.5 * met.quietest


@pytest.mark.parametrize("event", ["none", "chirp", "brief burst", "coloured spell"])
def test_a_signal_that_changes_is_not_taken_for_changing_noise(rng, event):
    spell = np.convolve(rng.normal(size=len(TIME)), [2, 6, 6, 2], "same") * (TIME > 3000)
    clean = {
        "none": 0,
        "chirp": 3 * np.sin(3e-4 * TIME**2),
        "brief burst": 5 * rng.normal(size=len(TIME)) * (abs(TIME - 900) < 40),
        "coloured spell": spell,
    }[event]
    assert Denoiser().prepare(clean + gaussian(rng, len(TIME))).loudness is None


@pytest.mark.parametrize("n_atoms", ["auto", 16])
@pytest.mark.parametrize("rate", [400, 3000])
def test_a_model_adapts_to_another_rate(rng, rate, n_atoms):
    def record(name, rate):
        clean = np.sin(2 * np.pi * 11 * TIME / rate) ** 9
        np.savez(name, x=clean + 0.2 * gaussian(rng, len(TIME)), fs=rate)
        return clean

    record("lesson.npz", 1000)
    atoms = () if n_atoms == "auto" else ("--atoms", n_atoms)
    assert run("signal", "learn", "lesson.npz", "model.npz", "--frame-length", 100, *atoms)[0] == 0
    clean = record("in.npz", rate)
    facts = run("signal", "denoise", "in.npz", "out.npy", "--model", "model.npz", "--json")[1]
    assert json.loads(facts)["channels"][0]["frame_length"] == rate // 10
    assert snr(np.load("out.npy"), clean) > snr(np.load("in.npz")["x"], clean) + 5


def test_a_rate_too_far_from_the_model_s_is_refused():
    with pytest.raises(ValueError, match=r"learnt at 10 Hz, .* signal's 48000 Hz"):
        Denoiser(16, sample_rate=10).fit(NOISY).at_rate(48000)


def test_the_summary_counts_wild_samples():
    np.save("in.npy", np.where(np.arange(len(NOISY)) == 7, 1e4, NOISY))
    command = ("signal", "denoise", "in.npy", "out.npy", "--frame-length", 16)
    assert "Wild samples kept" in run(*command)[1]
    assert json.loads(run(*command, "--json")[1])["channels"][0]["n_wild"] == 1


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".mat"])
@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("m", PULSES),
        ("m", 255 * PULSES),
        ("m", np.where(PULSES, 1, np.nan)),
        ("Event 1", PULSES.cumsum() % 4),
    ],
)
def test_a_marker_is_no_channel_and_reaches_the_output_unchanged(name, marker, suffix):
    write_table(f"volts,{name}", NOISY, marker)
    signal = read_signal("in.csv")
    assert signal.channel_names == ("volts",)
    write_signal(f"out{suffix}", signal.samples / 2, signal)
    written = read_signal(f"out{suffix}", columns=[0, 1]).samples
    assert_allclose(written, np.column_stack([NOISY / 2, marker]))


def test_a_lone_column_of_two_values_or_a_dead_one_is_a_channel():
    write_table("spikes,dead", PULSES, 0 * PULSES)
    assert read_signal("in.csv").channel_names == ("spikes", "dead")


@pytest.mark.parametrize(("peak", "subtype", "bits"), [(2e3, "PCM_16", 16), (4e6, "PCM_24", 24)])
def test_counts_stay_counts_in_a_wav_file(peak, subtype, bits):
    counts = np.round(peak * NOISY).astype(int)
    np.savez("in.npz", x=counts, fs=8000)
    write_signal("out.wav", counts + 0.2, read_signal("in.npz"))
    assert soundfile.info("out.wav").subtype == subtype
    assert_array_equal(soundfile.read("out.wav")[0] * 2 ** (bits - 1), counts)


def test_one_column_of_complex_numbers_may_have_decimal_commas():
    Path("in.csv").write_text("z\n(1,5+2,25j)\n(0,5-1,5j)\n")
    assert_array_equal(read_signal("in.csv").samples, [1.5 + 2.25j, 0.5 - 1.5j])


def test_a_title_that_a_spreadsheet_has_padded_names_no_column():
    write_table("Run of Monday,", np.arange(len(NOISY)) / 250, NOISY)
    assert read_signal("in.csv").sample_rate == 250


def test_sigmf_suffixes_may_be_in_upper_case():
    (1j * NOISY).astype("<c8").tofile("A.SIGMF-DATA")
    facts = {"core:datatype": "cf32_le", "core:version": "1.0.0", "core:sample_rate": 1000}
    Path("A.SIGMF-META").write_text(
        json.dumps({"global": facts, "captures": [], "annotations": []})
    )
    for name in ("A.SIGMF-META", "A.SIGMF-DATA"):
        assert json.loads(run("radar", "info", name, "--json")[1])["n_pulses"] == len(NOISY)
