"""The Bayesian HMAX at full size: recognition, the feedback experiments, and its interface."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from apperceive import load
from apperceive.vision import (
    Architecture,
    BayesianHMAX,
    Matching,
    Pooling,
    Sampling,
    contour_index,
    stimuli,
)
from apperceive.vision.hmax.arrangements import Patches, heaviest_slots

MODELS = Path(__file__).parent / "models"
NAMES = ["cat", "dog", "horse", "key", "lamp", "plane", "square", "star"]
IMAGES = [stimuli.shape(name) for name in NAMES]
FIGURE = stimuli.kanizsa(size=90)
SMALL = Architecture((7, 9), c1=Pooling(8, 3), s2=Matching((3, 5), 20))


@pytest.fixture(scope="module")
def model():
    return BayesianHMAX("alternative").fit(IMAGES, NAMES)


@pytest.fixture(scope="module")
def small():
    return BayesianHMAX(SMALL, frame=48).fit(IMAGES, NAMES)


def indices(model, layer, n_steps, image=FIGURE, how="clamp", **options):
    held = {layer: model.feedforward(FIGURE.real)[layer].belief} if layer else None
    runs = (
        model.propagate(x, n_steps, sizes=4, **{how: held}, **options) for x in (image, FIGURE.real)
    )
    return np.array([contour_index(a.edges, FIGURE, b.edges) for a, b in zip(*runs, strict=True)])


def test_the_layers_are_those_of_table_4_3(model):
    response = model.feedforward(IMAGES[0])
    assert model.layers_ == list(response.layers) == ["S1", "C1", "S2", "C2", "S3"]
    assert [len(response[layer].belief) for layer in ("S1", "C1", "C2", "S3")] == [16, 8, 4, 4]
    assert response["C1"].belief[0].shape == (51, 51, 40)
    assert response["S2"].belief[16, 0].shape == (36, 36, 250)
    assert response["C2"].belief[4, 0].shape == (3, 3, 2500)
    assert response["S3"].belief[4, 0].shape == (2, 2, 4 * len(NAMES))
    assert [model.weights_[f"C2_{n}_0_up"].shape[2] for n in (4, 8, 12, 16)] == [1, 4, 8, 8]
    assert model.weights_["C2_4_0_down"].shape == (250, 10, 23)


def test_the_defaults_name_moved_scaled_and_occluded_shapes():
    model = BayesianHMAX().fit(IMAGES, NAMES)
    for change in (
        lambda name: stimuli.shape(name, centre=(50, 109)),
        lambda name: stimuli.shape(name, 72),
        lambda name: stimuli.occlude(stimuli.shape(name), 0.2, random_state=0),
        lambda name: stimuli.add_noise(stimuli.shape(name), 0.03, random_state=0),
        lambda name: 1 - stimuli.shape(name, 180, frame=(320, 300)),
    ):
        assert model.predict([change(name) for name in NAMES]).tolist() == NAMES


def test_four_levels_learn_and_propagate():
    tables = replace(Architecture.named("four-level"), s2=Matching(3, 100), s3=Matching(3, 100))
    model = BayesianHMAX(tables, frame=100).fit(IMAGES[:3], NAMES[:3])
    assert model.layers_[-3:] == ["S3", "C3", "S4"]
    assert model.predict(IMAGES[:3]).tolist() == NAMES[:3]
    assert model.propagate(IMAGES[1], 2, accumulate=True)[-1].label == "dog"


def test_a_square_in_c1_draws_the_contour_at_once(model):
    assert indices(model, "C1", 1)[0] > 0.6


def test_a_square_in_s2_draws_a_contour_that_grows_only_by_accumulation(model):
    plain, grown = (indices(model, "S2", 4, accumulate=each) for each in (False, True))
    assert abs(plain[0]) < 0.02  # Feedback takes two steps to reach S1.
    assert plain[1] > 0.3
    assert plain[3] == pytest.approx(plain[1], abs=0.03)
    assert grown[3] > grown[1] + 0.05


def test_the_thesis_variant_completes_the_contour_too():
    model = BayesianHMAX("alternative", variant="thesis").fit(IMAGES, NAMES)
    assert indices(model, "C1", 1)[0] > 0.3
    course = indices(model, "S2", 3, accumulate=True)
    assert course[0] + 0.1 < course[1] < course[2] - 0.03


def test_a_square_is_imagined_from_a_blank(model):
    course = indices(model, "S2", 4, None, "clamp_pi", accumulate=True)
    assert abs(course[1]) < 0.05
    assert course[3] > 0.3


def test_accumulation_does_not_flood_blank_regions(model):
    clamp = {"S2": model.feedforward(FIGURE.real)["S2"].belief}
    steps = model.propagate(FIGURE, 12, clamp=clamp, accumulate=True, sizes=4)
    early, late = (steps[n].edges[70:90, 70:90] for n in (3, 11))
    assert_allclose(late, early, atol=0.01)
    assert_allclose(late, 0.25, atol=0.1)


def test_feedback_keeps_the_class(model):
    assert [step.label for step in model.propagate(IMAGES[2], 3, accumulate=True)] == ["horse"] * 3


def test_a_blank_is_flat(model):
    response = model.feedforward(np.ones((160, 160)))
    for name in ("S1", "C1", "S2"):
        for values in response[name].likelihood.values():
            assert_allclose(values, 1 / values.shape[2], rtol=1e-3)


def test_a_prior_on_animals_turns_a_lamp_into_a_dog(model):
    scenes = [
        stimuli.overlay(stimuli.shape("dog"), stimuli.shape("lamp", size))
        for size in range(70, 112, 3)
    ]
    priors = None, {"cat": 2, "dog": 2, "horse": 2}
    outcomes = {tuple(model.feedforward(x, prior).label for prior in priors) for x in scenes}
    assert ("lamp", "dog") in outcomes
    assert ("dog", "lamp") not in outcomes


def test_a_prior_follows_bayes_rule_whatever_the_examples_of_a_class():
    model = BayesianHMAX(SMALL, frame=48).fit(IMAGES[:4], [2, 1, 2, 2])
    flat, biased = (model.feedforward(IMAGES[5], p).probabilities for p in (None, {1: 0.75}))
    assert biased[1] / biased[2] == pytest.approx(3 * flat[1] / flat[2], rel=1e-4)
    assert_allclose(model.predict_proba([IMAGES[5]])[0], [flat[1], flat[2]])
    assert_allclose(model.predict_proba([np.ones((9, 9))])[0], 0.5, atol=0.01)


def test_clamps_hold_their_maps_and_no_others(small):
    corner = np.arange(20.0)
    last = small.propagate(
        IMAGES[0],
        2,
        clamp={"S2": {(3, 0): corner}, "S3": "key"},
        clamp_pi={"S1": {1: [0, 0, 1, 0]}},
    )[-1]
    assert_allclose(last["S2"].belief[3, 0][4, 5], corner / corner.sum(), rtol=1e-6)
    assert last["S2"].belief[5, 0].std(axis=(0, 1)).max() > 0.01
    assert_allclose(last["S1"].belief[1][..., 2], 1, rtol=1e-6)
    assert last.probabilities["key"] == pytest.approx(1)


@pytest.mark.parametrize("variant", ["default", "thesis"])
@pytest.mark.parametrize("floor", [0, 0.1])
def test_extreme_settings_leave_every_node_a_distribution(variant, floor):
    model = BayesianHMAX(SMALL, variant=variant, frame=(40, 56), floor=floor)
    model.fit([IMAGES[0], np.ones((5, 5))], ["cat", "blank"])
    options = {"accumulate": True, "prior": {"cat": 1}, "sampling": Sampling(1, 1, 1)}
    for given in ({"accumulate": True}, options, options | {"schedule": "up-down"}):
        for layer in model.propagate(IMAGES[1], 12, **given)[-1].layers.values():
            for maps in (layer.likelihood, layer.prediction, layer.belief):
                for values in maps.values():
                    assert values.min() >= 0
                    assert_allclose(values.sum(axis=2), 1, atol=1e-4)


def test_one_pathway_can_be_run_alone(small):
    whole, alone = small.feedforward(IMAGES[0]), small.feedforward(IMAGES[0], sizes=5)
    assert list(alone["S3"].belief) == [(5, 0)]
    assert_array_equal(alone["S3"].belief[5, 0], whole["S3"].belief[5, 0])


def test_k_means_finds_the_commonest_arrangements(rng):
    bars = np.kron(np.eye(3, dtype=bool), np.ones(4, bool))
    strong = bars[rng.integers(3, size=300)] ^ (rng.random((300, 12)) < 0.03)
    patches = Patches(np.zeros(300, int), np.packbits(strong, axis=1))
    seen, unseen = heaviest_slots([patches], (2, 8, 12), 4, rng).tolist()
    assert all(len(set(slots)) == 4 for slots in unseen)
    found = {tuple(sorted(slots)) for slots in seen}
    assert found >= {(0, 1, 2, 3), (4, 5, 6, 7), (8, 9, 10, 11)}


def test_learning_depends_on_the_seed_and_not_on_the_threads(small):
    serial = clone(small).set_params(n_jobs=1).fit(IMAGES, NAMES)
    for name, weights in small.weights_.items():
        assert_array_equal(serial.weights_[name], weights)
    other = clone(small).set_params(random_state=1).fit(IMAGES, NAMES)
    assert not np.array_equal(other.weights_["S2_3"], small.weights_["S2_3"])


def test_a_saved_model_answers_alike(small, tmp_path):
    small.save(tmp_path / "m.npz")
    loaded = load(tmp_path / "m.npz")
    assert loaded.get_params() == small.get_params()
    assert_array_equal(*(each.propagate(IMAGES[0])[-1].edges for each in (small, loaded)))


def test_a_file_whose_weights_do_not_fit_is_refused(small, tmp_path):
    broken = clone(small).fit(IMAGES[:2], NAMES[:2])
    for name, change in (("C1_0_up", lambda w: w + 999), ("S2_3", lambda w: w[:, :4])):
        kept = broken.weights_[name]
        broken.weights_[name] = change(kept)
        broken.save(tmp_path / "m.npz")
        broken.weights_[name] = kept
        with pytest.raises(ValueError, match="do not fit the architecture"):
            load(tmp_path / "m.npz")


def test_the_stored_model_gives_its_stored_answer():
    model = load(MODELS / "bayesian_hmax_v1.npz")
    with np.load(MODELS / "bayesian_hmax_v1_answer.npz") as answer:
        assert_allclose(model.predict_proba(answer["x"]), answer["y"], atol=1e-3)
        last = model.propagate(answer["x"][0], 4, accumulate=True)[-1]
        assert_allclose(last.edges, answer["edges"], atol=2e-3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n_steps": 0}, "n_steps must be a whole number"),
        ({"n_steps": 10**6}, "n_steps must be at most"),
        ({"schedule": "down"}, "schedule must be one of"),
        ({"sizes": 4}, r"among the S2 sizes \(3, 5\)"),
        ({"prior": {"dgo": 2}}, "the nearest is 'dog'"),
        ({"sampling": 4}, "must be a Sampling"),
        ({"sampling": {"S1": Sampling()}}, "A layer of sampling"),
        ({"clamp": "S2"}, "must map layers to values"),
        ({"clamp": {"V1": {}}}, "A layer of clamp must be one of"),
        ({"clamp": {"S2": "square"}}, "Only the top layer takes a label"),
        ({"clamp": {"S2": {0: [1]}}}, "S2 has no map 0"),
        ({"clamp_pi": {"S1": {0: [1, 1]}}}, "must have shape"),
        ({"clamp": {"S1": {0: [0, 0, 0, 0]}}}, "some above 0"),
    ],
)
def test_bad_options_are_refused_by_name(small, options, words):
    with pytest.raises(ValueError, match=words):
        small.propagate(IMAGES[0], **options)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"variant": "mine"}, "variant must be one of"),
        ({"floor": 1}, "floor must be from 0"),
        ({"frame": 500}, "at most 160,000 pixels"),
        ({"frame": 30}, "Use a larger frame"),
        ({"architecture": replace(SMALL, top_size=2)}, "S3 has windows of 2 nodes"),
    ],
)
def test_bad_parameters_are_refused_by_name(parameters, words):
    with pytest.raises(ValueError, match=words):
        BayesianHMAX(**parameters).fit(IMAGES[:1], NAMES[:1])


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        BayesianHMAX().propagate(None)
