"""The perceptors' parts, each against another route to its answer."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from oracles import gaussian, unit_atoms
from perceptor_oracles import tones

from apperceive.experiments import perceptor_trials as trials
from apperceive.signals import Cognit, ConvPerceptor
from apperceive.signals.perceptors.attention import (
    Attention,
    fit_noise,
    identify_memories,
    noise_ratio,
)
from apperceive.signals.perceptors.convolution import Convolution
from apperceive.signals.perceptors.decision import Verdict, fit_decision
from apperceive.signals.perceptors.layers import CognitLayer, Conditioner
from apperceive.statespace import LinearGaussian


def test_attention_is_the_kalman_filter_of_a_random_walk_and_skips_gaps(rng, field):
    values, memories = gaussian(rng, (2, 60, 3), field), np.array([0.5, 7.0, np.inf])
    expected = LinearGaussian(np.eye(3), np.eye(3), noise_ratio(memories), 1.0).filter(values).means
    values, expected = (np.insert(each, [0, 9, 9], np.nan, axis=1) for each in (values, expected))
    Attention(memories, 2, values.dtype)(values)
    assert_allclose(values, expected, atol=1e-12)


def test_a_memory_is_the_time_constant_of_the_settled_filter():
    step = np.r_[np.zeros(500), np.ones(20)][None, :, None].copy()
    Attention([20.0], 1, step.dtype)(step)
    assert_allclose(step[0, -1, 0], 1 - np.exp(-1))


def test_em_finds_each_features_memory(rng, field):
    memories = np.array([1.0, 4.0])
    walks = np.cumsum(np.sqrt(noise_ratio(memories)) * gaussian(rng, (64, 64, 2), field), axis=1)
    values = [1e-6, 1e3] * (walks + gaussian(rng, walks.shape, field))
    assert_allclose(identify_memories(values, 1), memories, rtol=0.15)
    assert_allclose(identify_memories(np.repeat(values, 5, axis=1), 5), 5 * memories, rtol=0.15)


def test_em_in_the_sine_basis_takes_the_steps_of_em_with_a_smoother(rng, field):
    runs = np.cumsum(gaussian(rng, (5, 20, 1), field), axis=1) + gaussian(rng, (5, 20, 1), field)
    runs /= np.sqrt(np.mean(abs(np.diff(runs, axis=1)) ** 2))
    start = LinearGaussian(np.eye(1), np.eye(1), 0.25, 0.4)
    model = start.em(runs, 60, learn=["process_noise", "measurement_noise"], tol=0).model
    assert_allclose(
        np.ravel(fit_noise(runs)),
        np.ravel([model.process_noise, model.measurement_noise]),
        rtol=1e-4,
    )


@pytest.mark.parametrize(("kernel", "n_steps"), [(2, 90), (22, 30), (22, 333), (7, 106)])
def test_convolution_is_the_direct_sum_and_silence_spoils_only_its_windows(rng, kernel, n_steps):
    inputs, taps = rng.normal(size=(3, n_steps, 4)), rng.normal(size=(kernel, 4, 5))
    convolution = Convolution(kernel, taps.reshape(-1, 5), np.arange(5))
    for _ in range(2):
        sums = np.einsum("stik,kio->sto", sliding_window_view(inputs, kernel, axis=1), taps)
        assert_allclose(convolution(inputs), sums + np.arange(5), atol=1e-11)
        inputs[1, [0, 27]] = inputs[2, -1] = np.nan


def test_a_settled_sparse_layer_is_a_cognit(rng, field):
    atoms, frames = unit_atoms(rng, 4, 6, field), gaussian(rng, (200, 6), field)
    basis, rotation = CognitLayer.modes(atoms)
    ratios = 0.3 * np.linalg.norm(basis, axis=0) ** 2
    memories = 0.5 / np.arcsinh(np.sqrt(ratios) / 2)
    layer = CognitLayer(
        6, memories, Conditioner(np.eye(6, dtype=field)), atoms, 0.2, basis, rotation, False
    )
    means = layer.measure(frames[:, :, None]).reshape(1, len(frames), -1)
    information = Attention(memories, 1, means.dtype)(means)
    alpha = 0.2 * information[0, -1].mean()
    cognit = Cognit(
        atoms, attention="filter", alpha=alpha, process_noise=0.3, measurement_noise=1.0
    )
    codes = layer.encode(means, information, 0.2)[0, -50:]
    assert 0.2 < np.mean(codes != 0) < 0.9
    assert_allclose(codes, cognit.fit_transform(frames)[-50:], atol=1e-5)


@pytest.mark.parametrize("widths", [(3,), (3, 4, 5)])
def test_jax_trains_the_network_that_numpy_runs(rng, widths, monkeypatch):
    descent = pytest.importorskip("apperceive.signals.perceptors.descent")

    def compare(course, learning_rate, progress):
        trainer, network = descent._Trainer(course, learning_rate), descent.network
        parameters = trainer.first_state().parameters
        parameters = parameters + rng.normal(0.1, 0.1, parameters.shape).astype(np.float32)
        memories = [rng.uniform(0, 30, width) for width in widths]
        hierarchy, batch = trainer.hierarchy(parameters, memories), trainer.held[:64]
        filters = network.attention_matrices(memories, batch.shape[1], 6)
        logits = descent.jax.jit(network.logits, static_argnums=4)
        found = logits(parameters, trainer.whitener, filters, batch, trainer.design)
        evidence = hierarchy.evidence(batch, 1)[:, -1]
        assert_allclose(found, evidence, rtol=1e-4, atol=1e-4)
        return hierarchy, evidence, None

    monkeypatch.setattr(descent, "train", compare)
    net = ConvPerceptor(widths=widths, kernel_size=6).fit(*tones(rng, 40, field=float))
    assert np.ptp(net.loss_curve_) > 0.01


def test_log_odds_are_calibrated_at_every_age(rng):
    labels = np.broadcast_to(np.resize([1, 0], (4000, 1)), (4000, 64))
    evidence = 5 + 3 * (0.2 * labels + rng.normal(size=labels.shape))
    decision = fit_decision(evidence, labels, None, 0.2)
    exact = np.cumsum(0.2 * ((evidence - 5) / 3 - 0.1), axis=1) + np.log(0.2 / 0.8)
    assert decision.memory == 64
    assert np.mean(abs(Verdict(decision, 4000)(evidence) - exact)) < 0.15


def test_scenes_hold_the_target_where_they_say():
    pulses = np.arange(900)[:, None] + 1j * np.arange(9)
    for trial in (
        trials.Trial("nine", pulses, pulses, 4),
        trials.Trial("pair", pulses[:, :2], pulses[:, :2], 0),
    ):
        scenes = trial.scenes(113, 500)
        bins = scenes.X[:, 0].imag
        assert ((bins == trial.target) == (scenes.y[:, None] == np.arange(5))).all()
        assert scenes.error(scenes.windows[:, 0].imag == trial.target) == 0
        assert scenes.error(np.zeros(len(scenes.windows))) == 1


def test_in_a_trial_time_lowers_the_error_and_noise_raises_it():
    whole = trials.Trial.simulated(scr_db=3)
    trial = replace(whole, training=whole.training[:30_000], test=whole.test[:5000])
    nets = trials.train(trial, names=["CSCN-PA"], widths=(6, 6, 6), n_batches=10)
    errors = trials.short_errors(trial, nets)
    assert max(errors.values()) < 0.6
    assert trials.long_errors(trial, nets)["CSCN-PA"] < errors["CSCN-PA"]
    assert trials.noise_errors(trial, nets, [-15])["CSCN-PA"] > errors["CSCN-PA"]
    picks, y = trials.tracks(trial, nets, 20)
    assert picks["CSCN-PA"].shape == picks["TD+PF"].shape == (len(y), 50)
    curve = trials.learning_curve(trial, nets["CSCN-PA"], 50)
    assert curve[-10:].mean() < curve[0] == 0.25
