"""Classic HMAX, against its equations written as plain loops, and as an estimator."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from apperceive import load
from apperceive.vision import HMAX, Architecture, Matching, Pooling, gabor_filters, stimuli
from apperceive.vision.hmax.distances import Distances
from apperceive.vision.hmax.gabor import responses
from apperceive.vision.hmax.prototypes import far_apart

MODELS = Path(__file__).parent / "models"
NAMES = ["anchor", "cat", "dog", "horse", "key", "lamp", "plane", "star"]
IMAGES = [stimuli.shape(name) for name in NAMES]
TINY = Architecture((7, 9, 11, 13), c1=Pooling((4, 6), (2, 3)), s2=Matching((2, 4, 5), 3))


@pytest.fixture(scope="module")
def hmax():
    return HMAX().fit(IMAGES, NAMES)


def serre_filter(size, theta):
    """Equation 4.1, tap by tap. Theta is the direction across the contour, with y pointing up."""
    wavelength, taps = 2 * size / (4 - 0.05 * (size - 7) / 2), np.zeros((size, size))
    for row, column in np.ndindex(size, size):
        x, y = column - size // 2, size // 2 - row
        u, v = x * np.cos(theta) + y * np.sin(theta), -x * np.sin(theta) + y * np.cos(theta)
        if np.hypot(x, y) <= size / 2:
            envelope = np.exp(-(u**2 + 0.3**2 * v**2) / (2 * (0.8 * wavelength) ** 2))
            taps[row, column] = envelope * np.cos(2 * np.pi * u / wavelength)
    taps -= taps.mean()
    return taps / np.linalg.norm(taps)


def loop_s1(image, size):
    filters = [serre_filter(size, np.radians(90 + 45 * k)) for k in range(4)]
    padded, out = np.pad(image, size // 2, "symmetric"), np.empty((*image.shape, 4))
    for y, x in np.ndindex(image.shape):
        patch = padded[y : y + size, x : x + size]
        out[y, x] = [abs(np.sum(each * patch)) / np.linalg.norm(patch) for each in filters]
    return out


def loop_c1(pair, size, step):
    rows, columns = (range(0, side - size + 1, step) for side in pair[0].shape[:2])
    both = np.array(pair)
    return np.array(
        [[both[:, y : y + size, x : x + size].max(axis=(0, 1, 2)) for x in columns] for y in rows]
    )


def loop_distances(band, prototypes):
    size = prototypes.shape[1]
    padded = np.pad(band, [(size // 4,) * 2] * 2 + [(0, 0)])
    out = np.empty((len(padded) - size + 1, padded.shape[1] - size + 1, len(prototypes)))
    for y, x, k in np.ndindex(out.shape):
        out[y, x, k] = np.sum((padded[y : y + size, x : x + size] - prototypes[k]) ** 2)
    return out


def test_every_layer_equals_a_plain_loop(rng):
    image = rng.random((23, 47))
    image = (image - image.min()) / np.ptp(image)
    model = HMAX(TINY, beta=200).fit([rng.random((30, 30))])
    activity = model.layers(image)

    s1 = [loop_s1(image, size) for size in TINY.filter_sizes]
    c1 = [loop_c1(s1[:2], 4, 2), loop_c1(s1[2:], 6, 3)]
    s2 = {
        (size, band): np.exp(-200 * loop_distances(c1[band], prototypes) / size**2)
        for (size, prototypes), band in product(model.prototypes_.items(), (0, 1))
    }
    c2 = [max(s2[n, b][..., k].max() for b in (0, 1)) for n in (2, 4, 5) for k in range(3)]
    for got, wanted in ((activity.s1, dict(enumerate(s1))), (activity.c1, dict(enumerate(c1)))):
        assert got.keys() == wanted.keys()
        for band in got:
            assert_allclose(got[band], wanted[band], atol=2e-6)
    assert activity.s2.keys() == s2.keys()
    for key, values in s2.items():
        assert_allclose(activity.s2[key], values, atol=1e-4)
    assert_allclose(model.transform([image])[0], c2, atol=1e-4)
    assert_array_equal(activity.c2, model.transform([image])[0])


@settings(max_examples=25)
@given(st.integers(1, 9), st.integers(0, 45), st.integers(0, 45), st.integers(2, 5))
def test_distances_are_right_for_maps_of_any_shape(size, more_rows, more_columns, features):
    rng = np.random.default_rng(size)
    band = rng.random((size + more_rows, size + more_columns, features), np.float32)
    prototypes = rng.random((2, size, size, features), np.float32)
    distances, wanted = Distances(prototypes), loop_distances(band, prototypes)
    assert_allclose(distances.everywhere(band), wanted, atol=2e-4)
    assert_allclose(distances.least([band, band[:0]]), wanted.min(axis=(0, 1)), atol=2e-4)


@pytest.mark.parametrize("shape", [(5, 9), (160, 160), (330, 41)], ids=["tiny", "usual", "tiled"])
def test_filtering_equals_a_direct_correlation(shape, rng):
    image, sizes = rng.random(shape, np.float32), (21, 7, 9)
    for size, got in zip(sizes, responses(image, sizes, 3), strict=True):
        padded, inner = np.pad(image, size // 2, "symmetric"), slice(size // 2, -(size // 2))
        wanted = [ndimage.correlate(padded, taps)[inner, inner] for taps in gabor_filters(size, 3)]
        assert_allclose(got, np.abs(wanted), atol=2e-5)


def test_the_grids_are_those_of_table_4_1(hmax):
    activity = hmax.layers(IMAGES[0])
    assert [len(band) for band in activity.c1.values()] == [51, 31, 22, 19, 15, 12, 11, 10]
    assert len(activity.s1) == 16
    assert activity.c2.shape == (1000,)


def test_each_prototype_is_a_patch_of_a_training_image(hmax):
    assert_allclose(hmax.features_.max(axis=0), 1, atol=1e-4)


def test_minimum_distance_prototypes_lie_further_apart(hmax):
    apart = HMAX(prototypes="minimum-distance").fit(IMAGES)
    closest = [pdist(each.prototypes_[8].reshape(250, -1)).min() for each in (hmax, apart)]
    assert closest[1] > 3 * closest[0]


def test_the_minimum_distance_takes_one_of_each_cluster_and_copes_with_repeats():
    points = np.repeat(np.eye(3, dtype=np.float32), 4, axis=0)
    taken = far_apart(points, 5)
    assert sorted(place // 4 for place in taken[:3]) == [0, 1, 2]
    assert len(set(taken)) == 5


def test_it_names_moved_scaled_and_occluded_shapes(hmax):
    for change in (
        lambda name: stimuli.shape(name, centre=(48, 111)),
        lambda name: stimuli.shape(name, 72),
        lambda name: stimuli.occlude(stimuli.shape(name), 0.2, random_state=0),
        lambda name: stimuli.shape(name, frame=(120, 350), centre=(290, 60)),
    ):
        assert hmax.predict([change(name) for name in NAMES]).tolist() == NAMES


def test_it_predicts_the_best_correlated_training_image(rng):
    labels, image = [3, 1, 3, 2], rng.random((30, 30))
    model = HMAX(TINY).fit(rng.random((4, 30, 30)), labels)
    features = model.transform([image])
    r = np.corrcoef(features, model.features_)[0, 1:]
    assert_allclose(model.correlate(features)[0], [r[1], r[3], max(r[0], r[2])], atol=1e-6)
    assert model.predict([image])[0] == labels[r.argmax()]


def test_it_feeds_a_pipeline():
    pipeline = clone(make_pipeline(HMAX(), StandardScaler(), LinearSVC())).fit(IMAGES, NAMES)
    assert pipeline.score([stimuli.translate(image, 9, -7) for image in IMAGES], NAMES) == 1


def test_blank_and_tiny_images_give_finite_features(hmax):
    odd = [np.zeros((160, 160)), np.ones((1, 1)), np.eye(5), np.eye(2, 400)]
    assert np.isfinite(hmax.correlate(hmax.transform(images=odd))).all()
    assert np.isfinite(HMAX().fit(odd[:2]).features_).all()


def test_threads_do_not_change_the_features(hmax):
    assert_array_equal(HMAX(n_jobs=1).fit(IMAGES, NAMES).features_, hmax.features_)


def test_a_saved_model_is_the_one_that_was_fitted(tmp_path):
    model = HMAX(TINY, frame=(40, 50), random_state=np.random.default_rng(1)).fit(IMAGES, NAMES)
    model.set_params(beta=1).save(tmp_path / "m.npz")
    loaded = load(tmp_path / "m.npz")
    assert (loaded.architecture, loaded.frame, loaded.beta) == (TINY, (40, 50), 50)
    assert_array_equal(loaded.transform(IMAGES), model.features_)


def test_the_stored_model_gives_its_stored_answer():
    model = load(MODELS / "hmax_v1.npz")
    with np.load(MODELS / "hmax_v1_answer.npz") as answer:
        assert_allclose(model.transform(answer["x"]), answer["y"], atol=1e-4)
        assert_array_equal(model.predict(answer["x"]), answer["labels"])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: HMAX(prototypes="best").fit(IMAGES), "prototypes must be one of"),
        (lambda: HMAX(beta=0).fit(IMAGES), "beta must be a positive"),
        (lambda: HMAX("deep").fit(IMAGES), "architecture must be one of"),
        (lambda: HMAX().fit(IMAGES[0]), "Put a single image in a list"),
        (lambda: HMAX().fit(IMAGES, NAMES[1:]), "one label for each of 8"),
        (lambda: HMAX().fit([np.full((9, 9), np.nan)]), r"images\[0\]"),
        (lambda: HMAX(TINY).fit([np.eye(20)]).layers(np.eye(1100)), "layers takes up to"),
        (lambda: Architecture(filter_sizes=(7, 8)), "must be odd"),
        (lambda: Architecture(filter_sizes=(7, 9, 11)), "cannot share 3 bands"),
        (lambda: Architecture(s3=Matching(3)), "come together"),
        (lambda: Architecture(c1=Pooling(0.5, 0.5)), "whole pixels"),
        (lambda: Pooling((8, 10), 3), "one number a band"),
        (lambda: Pooling(1.5), "shares of a map"),
        (lambda: Matching((4, 4)), "must all differ"),
    ],
)
def test_bad_input_is_refused_by_name(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        HMAX().predict(IMAGES)
