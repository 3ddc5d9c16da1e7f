"""Both perceptors, as their users meet them."""

import copy
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from perceptor_oracles import SMALL, frame_by_frame, tones
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from apperceive import load
from apperceive.signals import ConvPerceptor, SparsePerceptor
from apperceive.signals.perceptors.checkpoint import Checkpoint

MODELS = Path(__file__).parent / "models"


def make(family, attention="filter", **settings):
    if family == "sparse":
        return SparsePerceptor(attention, **SMALL | {"n_batches": 20} | settings)
    pytest.importorskip("optax")
    return ConvPerceptor(attention, **SMALL | {"n_batches": 200, "learning_rate": 0.02} | settings)


@cache
def trained(family, attention="filter", field=complex):
    return make(family, attention).fit(*tones(np.random.default_rng(1), 100, field=field))


@pytest.fixture(params=["conv", "sparse"])
def family(request):
    return request.param


@pytest.fixture(params=["none", "filter"])
def net(request, family):
    return trained(family, request.param)


def test_it_finds_the_bin_among_any_number(net, rng):
    X, y = tones(rng, 60, n_bins=11)
    assert net.score(X, y) == np.mean(net.predict(X) == y) > 0.9
    is_target = y[:, None] == np.arange(11)
    assert np.mean((net.predict_proba(X) > 0.5) == is_target) > 0.95


def test_it_learns_real_streams(family, rng):
    assert trained(family, field=float).score(*tones(rng, 60, field=float)) > 0.9


def test_position_gain_and_phase_change_nothing(net, rng):
    X, order = tones(rng, 4, n_bins=9)[0], rng.permutation(9)
    factors = 10 ** rng.uniform(-30, 30, 9) * np.exp(1j * rng.uniform(0, 7, 9))
    changed = net.decision_function((X * factors)[:, :, order])
    assert_allclose(changed, net.decision_function(X)[:, order], atol=2e-3)


def test_a_stream_gives_the_same_scores_whatever_the_chunks_and_threads(net, rng):
    X = tones(rng, 1, 700, n_bins=9)[0]
    X[0, 100:130, 2] = X[0, ::17, 3] = np.nan
    whole, stream = net.running_scores(X)[0], net.stream()
    parts = [stream.push(pulse)[None] for pulse in X[0, :20]]
    parts += [stream.push(chunk) for chunk in np.split(X[0, 20:], [0, 3, 90, 91, 400])]
    assert_allclose(np.concatenate(parts), whole, atol=1e-4)
    assert np.ptp(whole[:15]) == 0 < np.ptp(whole[15])
    assert_array_equal(copy.copy(net).set_params(n_jobs=1).decision_function(X)[0], whole[-1])


def test_the_stream_equals_the_frame_by_frame_form_after_the_transient(net, rng):
    longest = max(1 if each.memories is None else each.memories.max() for each in net.layers_)
    pulses = tones(rng, 1, 100 + int(12 * longest), n_bins=2)[0][0]
    streamed = net.scorer_.hierarchy.evidence(pulses.T, 1).T
    assert_allclose(streamed[-20:], frame_by_frame(net, pulses)[-20:], atol=1e-4)


def test_without_attention_or_memory_only_the_last_frame_counts(family, rng):
    net = copy.copy(trained(family, "none")).set_params(memory=None).calibrate(*tones(rng, 30))
    X = tones(rng, 3, 200)[0]
    assert net.memory_ == 0
    assert_allclose(net.decision_function(X), net.decision_function(X[:, -80:]), atol=1e-4)
    assert_allclose(net.transform(X), net.transform(X[:, -16:]), atol=1e-4)


def test_attention_and_memory_each_find_fainter_targets(family, rng):
    X, y = tones(rng, 300, amplitude=0.9)

    def accuracy(attention, memory):
        net = copy.copy(trained(family, attention)).set_params(memory=memory)
        return net.calibrate(X[:100], y[:100]).score(X[100:], y[100:])

    assert min(accuracy("filter", None), accuracy("none", "auto")) > accuracy("none", None) + 0.1


def test_noise_that_the_examples_lack_is_not_taken_for_a_target(rng):
    pytest.importorskip("optax")
    X, y = tones(rng, 200, 200, amplitude=0.0)
    X = lfilter([1], [1, -1.8, 0.81], X, axis=1)  # A background with next to nothing at the tone.
    X[np.arange(200), :, y] += np.exp(1.5j * np.arange(200))
    net = ConvPerceptor(n_batches=400).fit(X[:100], y[:100])
    noisy = X[100:] + 4 * tones(rng, 100, 200, amplitude=0.0)[0]
    assert net.score(X[100:], y[100:]) > 0.9
    assert np.mean(net.decision_function(noisy) > 0) < 0.1


def test_no_layer_remembers_more_than_the_classifier_has_seen(family, rng):
    net = make(family).fit(*tones(rng, 6, 3000))
    assert max(layer.memories.max() for layer in net.layers_) == 50


def test_labels_that_change_teach_a_shorter_memory(rng):
    net = copy.copy(trained("sparse", "none"))
    assert net.calibrate(*tones(rng, 20, 1200, amplitude=1.0)).memory_ > 500
    X, y = tones(rng, 160, 150, amplitude=1.0)
    hopping = np.repeat(y[:, None] == np.arange(3), 150, axis=0).reshape(20, 1200, 3)
    assert 5 < net.calibrate(X.reshape(20, 1200, 3), hopping).memory_ < 100


def test_a_dead_bin_is_background_and_a_gap_is_survived(net, rng):
    X, y = tones(rng, 20, 300)
    X[:, 40:90] = np.nan
    X[np.arange(20), :, (y + 1) % 3] = 0
    assert net.score(X, y) > 0.9
    assert (net.decision_function(X)[np.arange(20), (y + 1) % 3] < 0).all()


def test_bins_masks_and_masks_over_pulses_say_the_same(rng):
    X, y = tones(rng, 40)
    X[:5], y[:5] = tones(rng, 5, amplitude=0.0)[0], -1
    mask = y[:, None] == np.arange(3)
    first, *others = (
        make("sparse").fit(X, labels).decision_function(X)
        for labels in (y.tolist(), mask, np.repeat(mask[:, None], 80, axis=1))
    )
    for other in others:
        assert_array_equal(other, first)


def test_a_target_that_comes_and_goes_is_followed(family, rng):
    pulses = np.arange(8000)[None, :, None]
    y = pulses // 200 % 2
    X, fresh = rng.normal(size=(2, *y.shape, 2)) @ [1, 1j] + 1.5 * y * np.exp(0.6j * pulses)
    assert np.mean((make(family).fit(X, y).running_scores(fresh) > 0) == y) > 0.7


def test_a_missing_extra_leaves_no_checkpoint(rng, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "apperceive.signals.perceptors.descent", raising=False)
    with pytest.raises(ImportError, match=r"apperceive\[jax\]"):
        ConvPerceptor(**SMALL).fit(*tones(rng, 40), checkpoint=tmp_path / "progress")
    assert not list(tmp_path.iterdir())


def test_sparse_layers_learn_without_labels(rng):
    X, y = tones(rng, 40)
    true, shuffled = (make("sparse").fit(X, each).layers_ for each in (y, rng.permutation(y)))
    for one, other in zip(true, shuffled, strict=True):
        assert_array_equal(one.atoms, other.atoms)


def test_one_long_example_of_raw_counts_with_gaps_is_enough(rng):
    X, y = tones(rng, 1, 6000)
    X[0, 1000:1100], X[0, ::50] = np.nan, np.nan
    net = make("sparse").fit(X + 130 + 140j, y)
    X, y = tones(rng, 30)
    assert net.score(X + 130 + 140j, y) > 0.9


def offsets(rng, *shape):
    return rng.normal(0, 100, (*shape, 2)) @ [1, 1j]


@pytest.mark.parametrize("shape", [(3,), (100, 1, 3)], ids=["by bin", "by example"])
def test_offsets_that_differ_are_learnt_through(family, shape, rng):
    X, y = tones(rng, 100)
    net = make(family).fit(X + offsets(rng, *shape), y)
    X, y = tones(rng, 60, n_bins=7)
    raw = X + offsets(rng, 60, 1, 7)
    assert net.score(raw, y) > 0.9
    assert_allclose(net.decision_function(raw), net.decision_function(X), atol=1e-3)
    assert_allclose(net.transform(raw), net.transform(X), atol=1e-3)
    assert net.calibrate(raw, y).predict_proba(raw)[np.arange(60), y].mean() > 0.8


@pytest.mark.parametrize(("field", "n_bins"), [(complex, 2), (float, 3)])
def test_an_offset_does_not_give_away_the_bin_and_streams_like_the_batch(
    field, n_bins, rng, tmp_path
):
    X, y = tones(rng, 1, 6000, n_bins, field)
    levels = np.array([40, -7, 300])[:n_bins]
    make("sparse").fit(X + levels, y).save(tmp_path / "net.npz")
    net, (X, y) = load(tmp_path / "net.npz"), tones(rng, 40, 200, n_bins, field)
    X += levels
    X[:, 30:50, 0] = X[:, :3, 1] = np.nan
    assert net.score(X, y) > 0.9
    stream = net.stream()
    parts = [stream.push(chunk) for chunk in np.split(X[0], [1, 2, 40, 41, 150])]
    assert_allclose(np.concatenate(parts), net.running_scores(X)[0], atol=1e-4)


def test_a_constant_target_is_not_taken_for_an_offset(rng):
    X, y = tones(rng, 150, amplitude=0.0)
    X[np.arange(150), :, y] += 2
    assert make("sparse").fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


def test_one_layer_can_learn_a_target_that_is_only_louder(family, rng):
    X, y = tones(rng, 150, 16, amplitude=0.0)
    X[np.arange(150), :, y] *= 3
    net = make(family, widths=[5], gain_invariant=False).fit(1e-9 * X[:100], y[:100])
    assert net.score(1e-9 * X[100:], y[100:]) > 0.9


def test_saved_and_pickled_perceptors_give_the_same_scores(net, rng, tmp_path):
    X = tones(rng, 3)[0]
    net.save(tmp_path / "net.npz")
    for twin in (load(tmp_path / "net.npz"), pickle.loads(pickle.dumps(net))):
        assert_array_equal(twin.running_scores(X), net.running_scores(X))
        assert clone(twin).get_params() == net.get_params()


def test_interrupted_training_goes_on_to_the_same_weights(family, rng, tmp_path, monkeypatch):
    X, y = tones(np.random.default_rng(1), 100)
    path, save, saves = tmp_path / "run", Checkpoint.save, []

    def interrupt(checkpoint, **state):
        save(checkpoint, **state)
        saves.append(state)
        if len(saves) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        make(family).fit(X, y, checkpoint=path)
    with pytest.raises(ValueError, match="checkpoint of unfinished training"):
        load(path)
    resumed = make(family).fit(X, y, checkpoint=path)
    assert len(saves) == {"conv": 3, "sparse": 4}[family]
    assert_array_equal(resumed.decision_function(X), trained(family).decision_function(X))


def test_a_checkpoint_of_another_run_is_not_used_and_a_model_is_not_overwritten(rng, tmp_path):
    X, y = tones(rng, 40)
    Checkpoint(tmp_path / "run", "another").save(seed=1)
    with pytest.warns(UserWarning, match="starts afresh"):
        net = make("sparse").fit(X, y, checkpoint=tmp_path / "run")
    net.save(tmp_path / "net.npz")
    with pytest.raises(ValueError, match="not a checkpoint"):
        net.fit(X, y, checkpoint=tmp_path / "net.npz")


def test_training_stops_early_when_it_only_learns_noise(rng):
    net = make("conv", "none", n_batches=2000, augment=False).fit(*tones(rng, 40, 20, amplitude=0))
    assert len(net.loss_curve_) == 100 * len(net.validation_curve_) < 2000


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({"attention": "adaptive"}, None, "'filter', 'none'"),
        ({"memory": -1}, None, "memory must be"),
        ({"widths": 12}, None, "must list"),
        ({"widths": (10**4,) * 2}, None, "at most 10,000,000 weights"),
        ({"n_batches": 0}, None, "n_batches must be"),
        ({}, lambda X, y: (X[0], y), r"\(n_examples, n_pulses, n_bins\)"),
        ({}, lambda X, y: (X.swapaxes(1, 2), y), "at least 16 pulses"),
        ({}, lambda X, y: (X, y[1:]), r"of shape \(20,\)"),
        ({}, lambda X, y: (X, y + 1), "bins from 0 to 2, or -1"),
        ({}, lambda X, y: (X, np.full((20, 3), 2)), "1 for a target"),
        ({}, lambda X, y: (X, 0 * y - 1), "none has a target"),
        ({}, lambda X, y: (X[:1], y[:1]), "Too few examples"),
        ({}, lambda X, y: (0 * X, y), "free of silence"),
        ({}, lambda X, y: (np.nan * X, y), "every entry is missing"),
    ],
)
def test_fit_refuses_bad_input(rng, settings, change, message):
    X, y = tones(rng, 20)
    with pytest.raises(ValueError, match=message):
        make("sparse", **settings).fit(*(change(X, y) if change else (X, y)))


def test_scoring_refuses_bad_input(rng):
    X, net = tones(rng, 2)[0], trained("sparse")
    with pytest.raises(NotFittedError):
        ConvPerceptor().predict(X)
    with pytest.raises(ValueError, match="learnt from complex samples; X is real"):
        net.predict(X.real)
    stream = net.stream()
    stream.push(X[0])
    with pytest.raises(ValueError, match="3 bins, as before"):
        stream.push(X[0, :, :2])


@pytest.mark.parametrize("name", ["conv_perceptor_v1", "sparse_perceptor_v1"])
def test_a_stored_perceptor_gives_its_stored_answer(name):
    with np.load(MODELS / f"{name}_answer.npz") as answer:
        found = load(MODELS / f"{name}.npz").running_scores(answer["x"])
        assert_allclose(found, answer["y"], atol=1e-3)


def test_without_jax_a_network_scores_and_training_says_what_to_install():
    script = f"""
import sys
sys.modules["jax"] = sys.modules["optax"] = None
import numpy as np, pytest
from apperceive import load
from apperceive.sparse import sparse_encode
net = load({str(MODELS / "conv_perceptor_v1.npz")!r})
X = np.random.default_rng(0).normal(size=(9, 80, 2, 2)) @ [1, 1j]
assert np.isfinite(net.decision_function(X)).all()
for call in (lambda: net.fit(X, [0] * 9), lambda: sparse_encode([1], [[1]], 0.1, solver="fista")):
    with pytest.raises(ImportError, match=r"pip install 'apperceive.jax.'"):
        call()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
