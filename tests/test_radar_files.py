import gzip
import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from radar_inputs import write_ipix
from scipy.io import savemat

from apperceive.radar import DARTMOUTH, Sighting, read_recording, read_truth, write_truth
from apperceive.radar.truth import CLUTTER, TARGET, UNSURE, label_frames, sightings_in

COUNTS = np.random.default_rng(0).integers(0, 256, (300, 2, 3, 4)).astype(np.uint8)
PAIRS = COUNTS[:, 0, :, :2]
IQ = PAIRS @ np.array([1, 1j])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_sigmf(folder, datatype, data, n_channels=1):
    data.tofile(folder / "a.sigmf-data")
    head = {
        "datatype": datatype,
        "sample_rate": 800,
        "version": "1.2.0",
        "num_channels": n_channels,
    }
    meta = {
        "global": {f"core:{key}": value for key, value in head.items()},
        "captures": [{"core:sample_start": 0, "core:frequency": 3e9}],
        "annotations": [],
    }
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))


@pytest.mark.parametrize(
    ("pair", "transmit", "i"), [("hh", 0, 0), ("HV", 0, 2), ("vh", 1, 2), ("vv", 1, 0)]
)
def test_dartmouth_counts_are_unsigned_and_in_their_channels(pair, transmit, i):
    recording = read_recording(write_ipix("a.CDF", COUNTS), polarization=pair)
    assert_array_equal(recording.samples, COUNTS[:, transmit, :, i : i + 2] @ [1, 1j])
    assert (recording.prf, recording.carrier, recording.polarization) == (
        1000,
        9.39e9,
        pair.lower(),
    )
    assert_array_equal(recording.ranges, [2574, 2589, 2604])


@pytest.mark.parametrize("channels", [(2, 3, 0, 1), ()])
def test_grimsby_swaps_like_and_cross_and_keeps_its_signs(channels):
    counts = COUNTS.astype(np.int16) - 200
    path = write_ipix("a.cdf", counts, "Grimsby", channels=channels)
    assert_array_equal(read_recording(path).samples, counts[:, 0, :, 2:] @ [1, 1j])
    assert_array_equal(
        read_recording(path, polarization="vh").samples, counts[:, 1, :, :2] @ [1, 1j]
    )


def test_a_file_of_one_transmit_polarisation_has_only_that():
    path = write_ipix("a.cdf", COUNTS[:, 0], transmit="V")
    assert read_recording(path).polarization == "vv"
    assert_array_equal(read_recording(path).samples, IQ)
    with pytest.raises(ValueError, match=r"holds no HH.*--polarization among vh, vv"):
        read_recording(path, polarization="hh")


def test_unknown_channels_are_not_guessed():
    with pytest.raises(ValueError, match="cannot be told apart"):
        read_recording(write_ipix("a.cdf", COUNTS, "Elsewhere", channels=()))


@pytest.mark.parametrize(
    "variables",
    [
        {"iq": IQ},
        {"iq": IQ.T},
        {"data": PAIRS},
        {"data": np.moveaxis(PAIRS, -1, 0)},
        {"I": PAIRS[..., 0], "Q": PAIRS[..., 1]},
        {"iq": IQ, "azimuth": np.zeros(300), "fs": 1e7},
    ],
    ids=["complex", "bins first", "pairs", "pairs first", "two arrays", "extras"],
)
@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_arrays_come_with_their_prf_carrier_and_ranges(variables, suffix):
    variables = variables | {"PRF": 500, "fc_GHz": 9.39, "ranges": [10.0, 20, 30]}
    np.savez("a.npz", **variables) if suffix == ".npz" else savemat("a.mat", variables)
    recording = read_recording("a" + suffix)
    assert_array_equal(recording.samples, IQ)
    assert_allclose(
        [recording.prf, recording.carrier, *recording.ranges], [500, 9.39e9, 10, 20, 30]
    )


@pytest.mark.parametrize("array", [IQ[:, 0], IQ[:, :1], PAIRS[:, 0], PAIRS[:, 0].T, PAIRS[:, :1]])
def test_one_bin_in_any_shape(array):
    np.save("a.npy", array)
    recording = read_recording("a.npy")
    assert_array_equal(recording.samples, IQ[:, :1])
    with pytest.raises(ValueError, match=r"a\.npy does not state.*--prf"):
        _ = recording.rate
    assert read_recording("a.npy", prf=250).rate == 250


def test_text_columns_pair_by_name_or_when_told():
    flat = PAIRS.reshape(300, 6)
    np.savetxt("a.csv", flat, "%d", ",", header="# prf = 2 kHz\nI0,Q0,I1,Q1,I2,Q2", comments="")
    np.savetxt("b.txt", flat)
    assert_array_equal(read_recording("a.csv").samples, IQ)
    assert read_recording("a.csv").prf == 2000
    assert_array_equal(read_recording("b.txt", iq=True).samples, IQ)
    with pytest.raises(ValueError, match="--iq"):
        read_recording("b.txt")


@pytest.mark.parametrize(
    "settings",
    [
        "# fs = 10 MHz\n# PRF = 2 kHz\n# carrier = 9.39 GHz",
        "PRI (us),500\nRF frequency (MHz),9390",
        "% pri: 0.5 ms\n% fc 9.39e9",
    ],
)
def test_text_states_its_prf_and_carrier_above_the_table(settings):
    np.savetxt("a.csv", PAIRS[:, 0], "%d", ",", header=f"{settings}\nI,Q", comments="")
    recording = read_recording("a.csv")
    assert_allclose([recording.prf, recording.carrier], [2000, 9.39e9])


def test_a_time_column_gives_the_prf_and_other_columns_are_left_out():
    table = np.c_[np.arange(300) / 400, PAIRS[:, 0], COUNTS[:, 1, 0, 0]]
    np.savetxt("a.csv", table, delimiter=",", header="time (s),I,Q,azimuth", comments="")
    assert read_recording("a.csv").prf == 400
    assert_array_equal(read_recording("a.csv").samples, IQ[:, :1])


def test_columns_choose_i_and_q_among_others():
    np.savetxt("a.txt", COUNTS[:, 0, 0, :3])
    with pytest.raises(ValueError, match="--columns"):
        read_recording("a.txt")
    assert_array_equal(read_recording("a.txt", columns="0,1").samples, IQ[:, :1])


def test_half_of_a_pair_is_not_dropped_silently():
    np.savetxt("a.csv", COUNTS[:, 0, 0, :3], delimiter=",", header="Q0,I1,Q1", comments="")
    with pytest.raises(ValueError, match="'Q0' is half of an I/Q pair"):
        read_recording("a.csv")


def test_ranges_in_kilometres_become_metres():
    np.savez("a.npz", iq=IQ, range_km=[1, 1.5, 2])
    assert_array_equal(read_recording("a.npz").ranges, [1000, 1500, 2000])


def test_amplitude_and_phase_are_not_taken_for_i_and_q():
    np.savetxt("a.csv", PAIRS[:, 0], delimiter=",", header="amplitude,phase", comments="")
    with pytest.raises(ValueError, match="expected complex samples"):
        read_recording("a.csv")


@pytest.mark.parametrize(
    ("datatype", "kind"), [("cf32_le", "<f4"), ("ci16_be", ">i2"), ("cu8", "u1")]
)
@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf-data"])
def test_sigmf_channels_are_bins(folder, datatype, kind, name):
    write_sigmf(folder, datatype, PAIRS.astype(kind), 3)
    recording = read_recording(name)
    assert_array_equal(recording.samples, IQ)
    assert (recording.prf, recording.carrier) == (800, 3e9)


def test_packed_files_read_as_unpacked(folder):
    write_ipix("a.cdf", COUNTS)
    write_sigmf(folder, "cu8", PAIRS, 3)
    (folder / "a.cdf.gz").write_bytes(gzip.compress((folder / "a.cdf").read_bytes()))
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name in ("a.cdf", "a.sigmf-meta", "a.sigmf-data"):
            archive.write(name, f"../deep/{name}")
        archive.writestr("README.txt", "A sea.")
        archive.writestr("__MACOSX/._a.cdf", "")
    assert_array_equal(read_recording("a.cdf.gz").samples, IQ)
    for member in ("a.cdf", "a.sigmf-meta"):
        assert_array_equal(read_recording("a.zip", member=member).samples, IQ)
    with pytest.raises(ValueError, match=r"holds 2 recordings.*--member"):
        read_recording("a.zip")


@pytest.mark.parametrize("name", ["a.cdf", "a.npy", "a.npz", "a.mat", "a.zip", "a.sigmf-data"])
@pytest.mark.parametrize("kept", [0.01, 0.6, 0.97])
def test_a_truncated_file_is_named_as_such(folder, name, kept):
    write_ipix("a.cdf", COUNTS)
    write_sigmf(folder, "cf32_le", PAIRS.astype("<f4"), 3)
    np.save("a.npy", IQ)
    np.savez("a.npz", iq=IQ)
    savemat("a.mat", {"iq": IQ})
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.npy")
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[: int(kept * len(whole)) | 1])
    with pytest.raises(ValueError, match=f"Cannot read {name}: it is damaged, cut short"):
        read_recording(name)


def test_the_real_series_read(recordings):
    assert read_recording(recordings / "ipix/hi.zip").samples.shape == (131072, 1)
    path = recordings / "ipix/f30_hh_bin07.npy"
    assert_array_equal(read_recording(path).samples[:, 0], np.load(path) @ [1, 1j])


def test_truth_survives_a_round_trip_and_stays_text(folder):
    truth = (Sighting("=a, b.npz", 3, 1.5, 20.0, (2, 4)), Sighting("c", 0), Sighting("d", None))
    write_truth("t.csv", truth)
    assert read_truth("t.csv") == truth
    assert "'=a" in (folder / "t.csv").read_text()


def test_truth_as_a_spreadsheet_saves_it(folder):
    text = (
        "\ufeffTrial;;;;\r\nFile;Bin;Start (ms);End;Guard bins\r\na.npz;6;500;20,5;5-8\r\n;;;;\r\n"
    )
    (folder / "t.csv").write_text(text, "utf-8")
    assert read_truth("t.csv") == (Sighting("a.npz", 6, 0.5, 20.5, (5, 7, 8)),)


@pytest.mark.parametrize(
    "row", ["a,x,0,1,", "a,1,5,2,", "a,1,0,1,2,3", "a,-1,,,", "a,1,1:30,,", ",1,,,"]
)
def test_a_bad_row_of_truth_is_named(folder, row):
    (folder / "t.csv").write_text(f"file,bin,start,end,guard_bins\n{row}\n")
    with pytest.raises(ValueError, match="on line 2"):
        read_truth("t.csv")


def test_the_dartmouth_truth_counts_from_zero():
    assert len(DARTMOUTH) == 14
    (row,) = sightings_in(DARTMOUTH, "19931110_001635_STAREA.cdf.gz")
    assert (row.bin, row.guard_bins) == (6, (4, 5, 7))


def test_guards_and_a_fading_memory_are_not_clutter():
    labels = label_frames([Sighting("a", 1, 3, 5, (2,))], np.arange(9.0), 3, settling=2)
    assert labels[:, 1].tolist() == [CLUTTER] * 3 + [TARGET] * 2 + [UNSURE] * 2 + [CLUTTER] * 2
    assert (labels[3:7, 2] == UNSURE).all()
    assert (labels[:, 0] == CLUTTER).all()
