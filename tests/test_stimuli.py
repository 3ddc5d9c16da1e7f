import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from apperceive.vision import contour_index, stimuli
from apperceive.vision.figure import background


def extent(image):
    rows, columns = np.nonzero(np.asarray(image) < 0.5)
    return columns.min(), rows.min(), columns.max(), rows.max()


def test_there_are_sixty_distinct_shapes_of_the_size_asked_for():
    images, names = stimuli.shapes(90)
    assert len({image.tobytes() for image in images}) == len(set(names)) == 60
    assert {"square", "triangle", "disc"} <= set(names)
    for left, top, right, bottom in map(extent, images):
        assert 88 <= max(right - left, bottom - top) + 1 <= 90


def test_poses_agree_with_array_operations():
    dog = stimuli.shape("dog")
    assert_allclose(stimuli.shape("dog", angle=90), np.rot90(dog), atol=1e-4)
    assert_allclose(stimuli.shape("dog", mirror=True), dog[:, ::-1], atol=1e-4)
    moved = np.roll(dog, (-7, 20), (0, 1))
    assert_allclose(stimuli.shape("dog", centre=(99.5, 72.5)), moved, atol=1e-4)
    assert_allclose(stimuli.translate(dog, 20, -7), moved, atol=1e-6)
    assert abs(stimuli.scale(dog, 1.2) - stimuli.shape("dog", 108)).mean() < 0.01


def test_place_takes_any_polarity_and_background():
    dog = stimuli.shape("dog", 200, frame=(260, 400))
    for image in (dog, 1 - dog, 100 + 20 * dog):
        assert abs(stimuli.place(image) - stimuli.shape("dog")).mean() < 0.005


@pytest.mark.parametrize("name", ["disc", "house", "shirt", "camera", "triangle"])
def test_the_background_of_a_tightly_cropped_figure_is_found(name):
    image = stimuli.shape(name)
    left, top, right, bottom = extent(image)
    assert background(image[top : bottom + 1, left : right + 1]) > 0.9


@pytest.mark.parametrize("fraction", [0, 0.1, 0.3, 0.7])
def test_a_rectangle_erases_the_share_of_ink_asked_for(fraction):
    cow = stimuli.shape("cow")
    for seed in range(5):
        hidden = stimuli.occlude(cow, fraction, random_state=seed)
        assert 1 - (1 - hidden.image).sum() / (1 - cow).sum() == pytest.approx(fraction, abs=0.025)
        assert_array_equal(hidden.mask, np.outer(hidden.mask.any(1), hidden.mask.any(0)))
        assert_allclose(hidden.image[~hidden.mask], cow[~hidden.mask], atol=1e-6)


def test_clutter_is_seeded_and_only_adds_ink():
    dog = stimuli.shape("dog")
    first, again, other = (stimuli.clutter(dog, random_state=seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()
    assert (first <= dog).all()


@pytest.mark.parametrize(("figure", "discs"), [("square", 3), ("triangle", 2.5)])
@pytest.mark.parametrize("rotation", [0, 180])
def test_inducers_have_the_area_of_notched_discs(figure, discs, rotation):
    made = stimuli.kanizsa(figure, 0.6, tilt=12, rotation=rotation)
    ink = 1 - made.image
    assert ink.sum() == pytest.approx(discs * np.pi * 24**2, rel=0.005)
    assert ndimage.label(ink > 0.5)[1] == len(made.corners)
    assert (ink[made.real == 0].sum() == 0) == (rotation == 0)
    assert_allclose(np.linalg.norm(made.gaps[:, 1] - made.gaps[:, 0], axis=1), 32)


def test_the_contour_index_reads_the_gaps_at_their_orientation():
    made = stimuli.kanizsa(centre=(80, 80))
    real = np.zeros((160, 160, 4))
    real[[40, 120], 40:121, 0] = real[40:121, [40, 120], 2] = 1
    assert contour_index(0.3 * real + 0.1, made, real) == pytest.approx(0.3)
    assert contour_index(np.roll(real, 2, axis=2), made, real) == 0
    inducers_only = real.copy()
    inducers_only[:, 64:97] = inducers_only[64:97] = 0
    assert contour_index(inducers_only, made, real) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stimuli.shape("dogg"), "nearest is 'dog'"),
        (lambda: stimuli.kanizsa(support=1.2), "support must be"),
        (lambda: stimuli.kanizsa([(0, 0), (1, 1), (1, 0), (0, 1)]), "convex"),
        (lambda: stimuli.occlude(np.ones((9, 9))), "needs a figure"),
        (lambda: stimuli.blur(255 * stimuli.shape("dog")), "from 0 .black. to 1"),
        (lambda: stimuli.overlay(np.ones((9, 9)), np.ones((8, 9))), "one shape"),
        (lambda: stimuli.place(np.ones((9, 9))), "blank"),
    ],
)
def test_bad_requests_are_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()
