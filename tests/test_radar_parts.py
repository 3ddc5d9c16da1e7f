"""The simulator, the correction and the kernels, each against an independent route."""

from itertools import islice, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from radar_inputs import sea
from scipy import ndimage

from apperceive.radar import (
    SEAS,
    AdaptiveMatchedFilter,
    Recording,
    Target,
    correct,
    line_filter,
    measure_imbalance,
    simulate,
    spectra,
)
from apperceive.radar.chirps import CHIRPS, dechirped_power
from apperceive.radar.evidence import MOVING, MOVING_LIKELIHOOD, STEADY_LIKELIHOOD
from apperceive.radar.framing import frames_of, hann
from apperceive.radar.hindsight import likeliest_presence
from apperceive.radar.particles import follow_with_particles, random_moves
from apperceive.radar.seas import white_noise


def test_correction_undoes_appendix_e_and_keeps_each_bins_power(rng):
    clean = white_noise((40_000, 3), rng) * [1, 3, 0.1]
    size, phase = abs(clean), np.angle(clean)
    raw = size * np.cos(phase) + 1j * size * 1.2 * np.sin(phase - 0.1) + (136 + 130j)
    faults, fixed = measure_imbalance(raw), correct(raw)
    assert_allclose(faults.amplitude, 0.2, atol=0.02)
    assert_allclose(faults.phase, -0.1, atol=0.02)
    assert_allclose(fixed.var(axis=0), raw.var(axis=0))
    assert (np.std(fixed / np.sqrt(1.22) - clean, axis=0) < 0.02 * clean.std(axis=0)).all()


def test_gaps_and_stuck_runs_do_not_bias_the_correction(rng):
    raw = white_noise((20_000,), rng).astype(complex) + 136
    raw[100:5000], raw[6000:6100] = 0, np.nan
    assert abs(measure_imbalance(raw).dc[0] - 136) < 0.03
    assert not correct(raw)[np.r_[100:5000, 6000:6100]].any()


@pytest.mark.parametrize("kind", ["moderate", "choppy", "swell", "high", "low", "calm"])
def test_a_simulated_sea_has_its_centre_width_and_noise(kind):
    x, wanted = sea(kind, duration=100, n_bins=3).samples.astype(complex), SEAS[kind]
    first, second = (np.mean(x[lag:] * x[:-lag].conj()) for lag in (1, 2))
    width = 1000 / (2 * np.pi) * np.sqrt(2 / 3 * np.log(abs(first / second)))
    assert abs(np.angle(first) * 1000 / (2 * np.pi) - wanted.doppler) < 0.2 * wanted.width
    assert width == pytest.approx(wanted.width, rel=0.2)
    spectrum = abs(np.fft.fft(x * np.hanning(len(x))[:, None], axis=0)) ** 2
    floor = spectrum[55_000:65_000].mean() / spectrum.mean()
    assert -10 * np.log10(floor) == pytest.approx(wanted.cnr_db, abs=2.5)


def test_a_rough_sea_is_spiky_and_its_neighbouring_bins_alike():
    power = abs(sea(duration=100, n_bins=4).samples) ** 2
    assert np.mean(power**2) / power.mean() ** 2 > 2 * (1 + 0.8 / SEAS["moderate"].shape)
    alike = np.corrcoef(np.log(power.reshape(-1, 250, 4).mean(axis=1)).T)[0]
    assert alike[1] > 0.4 > alike[3]


def test_a_target_has_its_power_spill_and_truth():
    settings = {"duration": 20, "n_bins": 5}
    echo = sea("low", Target(2, 3, 100, bob=0), **settings).samples - sea("low", **settings).samples
    assert_allclose(np.mean(abs(echo[:, 1:4]) ** 2, axis=0), [0.2, 2, 0.2], rtol=0.01)
    assert_allclose(np.angle(echo[1:, 2] / echo[:-1, 2]), 0.2 * np.pi, atol=1e-3)
    truth = simulate("low", Target(3, drift=0.2, start=5, spill=0), **settings).truth
    assert_allclose(
        [(r.bin, r.start, r.end) for r in truth], [(3, 5, 7.5), (4, 7.5, 12.5)], atol=2e-3
    )


def test_the_doppler_kernels_match_scipy(rng):
    rows = rng.exponential(size=(2, 3, 64)).astype(np.float32)
    taps, ring = spectra.gaussian_taps(3, 14), np.r_[np.ones(8), np.zeros(5), np.ones(8)] / 16
    assert_allclose(spectra.smooth(rows, taps), ndimage.convolve1d(rows, taps, mode="wrap"), 1e-5)
    assert_array_equal(
        spectra.without_lines(rows), ndimage.grey_opening(rows, (1, 1, 5), mode="wrap")
    )
    around = ndimage.convolve1d(rows, ring, mode="wrap")
    assert_allclose(spectra.contrast(rows, 3, 10, 0.5), rows / (around + 0.5), 1e-5)


@pytest.mark.parametrize("length", [32, 250])
def test_dechirping_by_convolution_matches_multiplying_by_the_chirp(rng, length):
    x, times = white_noise((2, 2 * length), rng), np.arange(length) / length - 0.5
    frames = frames_of(x, length, length // 2)
    chirps = hann(length) * np.exp(-1j * np.pi * np.array(CHIRPS)[:, None] * times**2)
    wanted = abs(np.fft.fft(frames[:, 1:, None] * chirps, 2 * length)) ** 2
    gains = np.ones((2, 2, 2 * length), np.float32)
    found = dechirped_power(spectra.padded_spectra(x, hann(length)), 1, gains)
    assert np.std(found - wanted) < 0.02 * wanted.mean()


@pytest.mark.parametrize("likelihood", [MOVING_LIKELIHOOD, STEADY_LIKELIHOOD])
def test_the_line_filter_is_the_forward_algorithm(rng, likelihood):
    n_cells, ratios = 64, rng.exponential(3, (1, 12, 5, 64)).astype(np.float32)
    ignored = np.arange(n_cells)[None] < 5
    apart = (np.arange(n_cells) - np.arange(n_cells)[:, None] + 32) % n_cells - 32
    drifts = np.exp(-0.5 * ((apart - np.array(CHIRPS)[:, None, None] / 2) / MOVING.blur) ** 2)
    drifts /= drifts.sum(axis=2, keepdims=True)
    moves = np.einsum("cfg,cd,dgh->cfdh", drifts, MOVING.turns(), drifts).reshape(320, 320)
    moves = (1 - MOVING.restart) * moves + MOVING.restart / 320
    belief, wanted = np.full(320, 1 / 320), []
    for u in np.minimum(ratios[0], line_filter.CAP):
        odds = line_filter.HIDDEN + (1 + u / likelihood.scale) ** likelihood.power
        belief = belief @ moves * np.where(ignored, 1, odds / likelihood.level).ravel()
        wanted.append(np.log(belief.sum()))
        belief /= belief.sum()
    evidence, _ = line_filter.LineFilter(MOVING, likelihood, 1, n_cells)(
        ratios, ratios[:, :, 0] ** 0, ignored
    )
    assert_allclose(evidence[0], wanted, atol=2e-3)


def test_the_likeliest_presence_is_the_best_of_all_paths(rng):
    gains, paths = rng.normal(size=(50, 10)), np.array(list(product([0, 1], repeat=10)))
    costs = 0.8 * abs(np.diff(paths)).sum(axis=1) + 0.3 * (paths[:, 0] + paths[:, -1])
    best = paths[(gains @ paths.T - costs).argmax(axis=1)]
    assert_array_equal(likeliest_presence(gains, 0.8, 0.3), best)


def test_the_particle_filter_moves_weighs_and_resamples(rng):
    power, particles = rng.exponential(size=(40, 32)) ** 3, np.arange(16) * 2.0
    foreseen, places = follow_with_particles(power, 16)
    for t, (move, comb) in enumerate(islice(zip(*random_moves(32, 16), strict=True), 40)):
        cells = np.rint(particles + move).astype(int) % 32
        weights = power[t, cells]
        assert foreseen[t] == pytest.approx(weights.mean())
        assert places[t] == np.bincount(cells, weights).argmax()
        chosen = np.searchsorted(np.cumsum(weights), (comb + np.arange(16)) * weights.mean())
        particles = (particles + move)[chosen]


def test_the_anmf_is_its_formula():
    recording, reference = sea(duration=1), sea(duration=2, random_state=1)
    found = AdaptiveMatchedFilter(0, pulses=8).score(recording, reference).scores[:, 0]
    known = correct(reference).astype(complex).reshape(-1, 8)
    inverse = np.linalg.inv(sum(np.outer(z, z.conj()) / np.vdot(z, z) for z in known))
    x = correct(recording)[40:48, 0]
    steering = np.exp(2j * np.pi * np.outer(np.arange(16) / 16, np.arange(8)))
    best = max(
        abs(s.conj() @ inverse @ x) ** 2 / (s.conj() @ inverse @ s * (x.conj() @ inverse @ x)).real
        for s in steering
    )
    assert found[10] == pytest.approx(np.log(-np.log(1 - best)), abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samples": np.ones(9)}, "must be complex"),
        ({"samples": np.ones((9, 3))}, "must be complex"),
        ({"prf": 0}, "prf must be a positive"),
        ({"carrier": 9.39}, "must be in Hz"),
        ({"ranges": [1, 2]}, "Expected 1 ranges"),
    ],
)
def test_a_bad_recording_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Recording(**{"samples": np.ones(9, complex)} | settings)
