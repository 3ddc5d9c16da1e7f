"""NumPy, MATLAB and WAV files, conversions between formats, and faults."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import h5py
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

from apperceive.support.signal_files import (
    SignalFile,
    check_array_output,
    check_signal_output,
    read_signal,
    write_array,
    write_signal,
)

SUFFIXES = [".npy", ".npz", ".mat", ".wav", ".csv", ".tsv", ".txt"]
PAIR = np.random.default_rng(0).uniform(-0.9, 0.9, size=(50, 2))
X, Z, T = PAIR[:, 0], PAIR @ [1, 1j], np.arange(50) / 200


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_mat73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            array = np.ascontiguousarray(np.atleast_2d(value).T)
            if np.iscomplexobj(array):
                array = array.view([("real", float), ("imag", float)])
            file.create_dataset(name, data=array).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("samples", [X, PAIR, Z], ids=["mono", "stereo", "complex"])
@pytest.mark.parametrize("first", SUFFIXES[:5])
def test_any_format_converts_to_any_other(samples, first):
    iq = np.iscomplexobj(samples) or None
    write_signal(f"in{first.upper()}", samples, SignalFile(samples, 200.0))
    signal = read_signal(f"in{first.upper()}", iq=iq)
    assert signal.sample_rate == (None if first == ".npy" else 200)
    for second in SUFFIXES:
        write_signal(f"out{second}", -signal.samples, replace(signal, sample_rate=200.0))
        result = read_signal(f"out{second}", iq=iq)
        assert_allclose(result.samples, -samples, atol=1e-7)
        assert result.sample_rate == (None if second == ".npy" else 200)


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_names_and_time_survive_a_trip_through_an_array_file(tmp_path, suffix):
    (tmp_path / "in.csv").write_text("time (ms),left,b\n10,1.5,2\n12,0.5,3\n14,2.5,1\n")
    signal = read_signal("in.csv")
    for path in (f"out{suffix}", "out.csv"):
        write_signal(path, signal.samples, signal)
        signal = read_signal(path)
        assert (signal.sample_rate, signal.channel_names) == (500, ("left", "b"))
    assert (tmp_path / "out.csv").read_text().startswith("time_ms,left,b\n10,1.5,2.0\n")


@pytest.mark.parametrize(
    ("stored", "loaded"), [(">i2", "f8"), ("u1", "f8"), (">f4", "f4"), (">c16", "c16")]
)
def test_counts_stay_counts_and_are_no_longer_rounded(stored, loaded):
    np.save("in.npy", np.array([200, 3, 17], stored))
    signal = read_signal("in.npy")
    assert signal.samples.dtype == np.dtype(loaded)
    write_signal("out.npy", signal.samples + 0.25, signal)
    assert_array_equal(np.load("out.npy"), [200.25, 3.25, 17.25])


@pytest.mark.parametrize("save", [lambda path, **v: savemat(path, v), save_mat73], ids=["5", "7.3"])
@pytest.mark.parametrize(
    ("stored", "expected"), [(X[None], X), (Z[:, None], Z), (PAIR, PAIR), (PAIR.T, PAIR)]
)
def test_a_mat_file_keeps_its_name_orientation_and_rate(tmp_path, save, stored, expected):
    save(tmp_path / "in.mat", echo=stored, Fs=200.0, gain=3.0)
    signal = read_signal("in.mat")
    assert_array_equal(signal.samples, expected)
    write_signal("out.mat", signal.samples, signal)
    written = loadmat("out.mat")
    assert_array_equal(written["echo"], stored)
    assert (signal.sample_rate, written["Fs"].item(), written["gain"].item()) == (200, 200, 3)


def test_a_time_vector_or_column_is_not_the_signal():
    np.savez("vector.npz", t=T, x=X, note="hello")
    np.save("column.npy", np.c_[T, X])
    np.save("fields.npy", np.rec.fromarrays([T, X], names="time,x"))
    for path in ("vector.npz", "column.npy", "fields.npy"):
        signal = read_signal(path)
        assert_array_equal(signal.samples, X)
        assert signal.sample_rate == 200
        write_signal(f"out-{path}", -X, signal)
    assert_array_equal(np.load("out-vector.npz")["t"], T)
    assert_array_equal(np.load("out-column.npy"), np.c_[T, -X])
    assert_array_equal(np.load("out-fields.npy")["x"], -X)


def test_parts_in_a_struct_are_joined_and_split_again():
    savemat("in.mat", {"rx": {"Q": Z.imag, "I": Z.real, "dt": 0.005}}, do_compression=True)
    signal = read_signal("in.mat")
    assert_array_equal(signal.samples, Z)
    assert signal.sample_rate == 200
    write_signal("out.mat", -Z, replace(signal, sample_rate=100.0))
    written = loadmat("out.mat", simplify_cells=True)["rx"]
    assert_array_equal(written["Q"], -Z.imag)
    assert written["dt"] == 0.01
    write_signal("out.npy", -Z, signal)
    assert_array_equal(read_signal("out.npy").samples, -Z)


def test_several_arrays_need_a_variable():
    np.savez("in.npz", noisy=X, clean=-X, fs=8)
    for variable in (None, "typo"):
        with pytest.raises(ValueError, match=r"in\.npz.*--variable among noisy \(50,\), clean"):
            read_signal("in.npz", variable=variable)
    assert_array_equal(read_signal("in.npz", variable="clean").samples, -X)
    assert_array_equal(read_signal("in.npz", variable="noisy,clean", iq=True).samples, X - 1j * X)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_a_wav_file_keeps_its_bit_depth_and_every_bit(subtype):
    soundfile.write("in.wav", PAIR, 8000, subtype)
    signal = read_signal("in.wav")
    write_signal("out.wav", signal.samples, signal)
    assert soundfile.info("out.wav").subtype == subtype
    assert_array_equal(soundfile.read("out.wav")[0], soundfile.read("in.wav")[0])


def test_overshoot_in_an_integer_wav_file_is_clipped_with_a_warning():
    soundfile.write("in.wav", np.zeros(3), 8000, "PCM_16")
    with pytest.warns(UserWarning, match="Clipped 2 of 3"):
        write_signal("out.wav", [1.5, -1.5, 0.5], read_signal("in.wav"))
    assert_array_equal(soundfile.read("out.wav", dtype="int16")[0], [32767, -32768, 16384])


@pytest.mark.parametrize("suffix", SUFFIXES[:5])
def test_a_missing_empty_foreign_or_cut_file_gets_one_message(tmp_path, suffix):
    path = tmp_path / f"bad{suffix}"
    with pytest.raises(ValueError, match="does not exist"):
        read_signal(path)
    write_signal(path, X, SignalFile(X, 200.0))
    whole = path.read_bytes()
    cut = [] if suffix == ".csv" else [whole[:n] for n in (3, 20, 130, 200, len(whole) - 5)]
    for content in (b"", b"<html>Not found</html>" * 9, bytes(range(256)), *cut):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"^Cannot read .*bad{suffix}: "):
            read_signal(path)


def test_a_pickle_is_never_loaded(monkeypatch):
    np.save("in.npy", np.array([1.0, {}], dtype=object))
    np.savez("in.npz", x=X, channel_names=np.array(["x"], dtype=object))
    monkeypatch.delattr("pickle.load")
    with pytest.raises(ValueError, match="no array of numbers"):
        read_signal("in.npy")
    assert_array_equal(read_signal("in.npz").samples, X)


def test_a_huge_array_is_refused_from_its_header():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    with zipfile.ZipFile("in.npz", "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(ValueError, match="the limit is 250,000,000"):
        read_signal("in.npz")


@pytest.mark.parametrize(
    ("path", "rate", "message"),
    [
        ("out.mp3", 8.0, "ends in one of"),
        ("nowhere/out.npy", 8.0, "folder nowhere does not exist"),
        ("out.wav", None, "--rate"),
        ("out.wav", 0.4, "whole number"),
        ("out.csv", -1.0, "positive"),
        ("./in.npy", None, "is the input"),
    ],
)
def test_an_impossible_output_is_refused_early(path, rate, message):
    np.save("in.npy", X)
    with pytest.raises(ValueError, match=message):
        check_signal_output(path, replace(read_signal("in.npy"), sample_rate=rate))


def test_a_failed_write_leaves_the_old_output(tmp_path):
    soundfile.write("in.wav", X, 8000, "PCM_16")
    (tmp_path / "out.wav").write_text("old")
    for samples, message in ((X * np.nan, "missing samples"), (PAIR, "shape"), (Z, "complex")):
        with pytest.raises(ValueError, match=message):
            write_signal("out.wav", samples, read_signal("in.wav"))
    assert (tmp_path / "out.wav").read_text() == "old"


def test_a_code_is_written_in_every_format():
    code = Z[:24].reshape(2, 3, 4)
    for suffix in (".npy", ".npz", ".mat", ".csv"):
        write_array(f"code{suffix}", code, "codes", hop=4, fs=None)
    assert_array_equal(np.load("code.npy"), code)
    assert list(np.load("code.npz")) == ["codes", "hop"]
    assert_array_equal(loadmat("code.mat")["codes"], code)
    table = np.loadtxt("code.csv", delimiter=",", skiprows=1)
    assert_array_equal(table[4, :2], [1, 1])
    assert_array_equal(table[:, 2::2] + 1j * table[:, 3::2], code.reshape(6, 4))
    with pytest.raises(ValueError, match="ends in one of"):
        check_array_output("code.wav")
    with pytest.raises(ValueError, match="is the input"):
        check_array_output("code.npy", "code.npy")


def test_reading_a_npy_file_imports_no_heavy_library():
    np.save("in.npy", PAIR)
    script = (
        "import sys; from apperceive.support.signal_files import read_signal; "
        "read_signal('in.npy'); sys.exit(bool({'pandas', 'scipy', 'h5py'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
