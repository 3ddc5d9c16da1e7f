"""Completion, explaining away, priors, imagery and streams."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

from apperceive.vision import contour_index, stimuli


def near_boundary(image, reach=2):
    inside = image < 0.5
    return ndimage.distance_transform_edt(inside == ndimage.binary_erosion(inside)) <= reach


def index(cortex, figure):
    return contour_index(cortex.perceive(figure).edges, figure, cortex.perceive(figure.real).edges)


@pytest.mark.parametrize("name", ["square", "triangle"])
@pytest.mark.parametrize(("support", "tilt"), [(0.5, 0), (0.6, -17), (0.7, 8), (0.85, 3)])
def test_a_kanizsa_figure_is_a_polygon_in_front_of_discs(cortex, name, support, tilt):
    figure = stimuli.kanizsa(name, support, size=76, tilt=tilt, frame=170)
    percept = cortex.perceive(figure)
    expected = [(name, ())] + [("disc", (0,))] * len(figure.corners)
    assert [(each.label, each.behind) for each in percept.objects] == expected
    assert 0.8 < index(cortex, figure) < 1.25
    assert contour_index(percept.seen, figure, cortex.perceive(figure.real).edges) == 0


@pytest.mark.parametrize("name", ["square", "triangle"])
@pytest.mark.parametrize("rotation", [45, 90, 180])
def test_turned_inducers_are_only_discs(cortex, name, rotation):
    control = stimuli.kanizsa(name, rotation=rotation)
    assert {each.label for each in cortex.perceive(control).objects} <= {"disc"}
    assert index(cortex, control) < 0.05


def test_the_contour_behind_an_occluder_is_inferred_and_not_seen(cortex):
    horse = stimuli.shape("horse", 110, angle=10)
    hidden = stimuli.occlude(horse, random_state=3)
    percept, inside = cortex.perceive(hidden), ndimage.binary_erosion(hidden.mask, iterations=3)
    inferred = percept.inferred.max(axis=2) > 0.5
    assert not percept.seen[inside].any()
    assert near_boundary(horse)[inferred].mean() > 0.98
    assert (
        ndimage.binary_dilation(inferred, iterations=2)[near_boundary(horse, 0) & inside].mean()
        > 0.95
    )
    assert_array_equal(percept.edges, np.maximum(percept.seen, percept.inferred))
    assert_array_equal(percept.contours, percept.edges.max(axis=2))


def test_layers_keep_the_object_and_drop_the_clutter(cortex):
    dog = stimuli.shape("dog")
    percept = cortex.perceive(stimuli.clutter(dog, random_state=0))
    layers = percept.layers
    assert near_boundary(dog)[percept.seen.max(axis=2) > 0.5].mean() < 0.5
    for name in ("edges", "tokens"):
        assert near_boundary(dog)[layers[name].max(axis=2) > 0.5].mean() > 0.97
    assert (dog[layers["objects"] > 0.5] < 0.5).mean() > 0.9
    assert all(0 <= layer.min() < 0.5 < layer.max() <= 1 for layer in layers.values())


def test_orientations_count_anticlockwise_from_the_horizontal(cortex):
    edges = cortex.perceive(stimuli.shape("square", angle=22.5)).edges
    assert sorted(np.argsort(edges.sum(axis=(0, 1)))[-2:]) == [1, 5]


LAMP_OVER_DOG = stimuli.overlay(
    stimuli.shape("lamp", 110, centre=(55, 75)), stimuli.shape("dog", 80, centre=(100, 90))
)


def test_overlapping_objects_are_both_named_and_a_prior_picks_the_first(cortex):
    flat = [each.label for each in cortex.perceive(LAMP_OVER_DOG).objects]
    assert sorted(flat) == ["dog", "lamp"]
    for prior in ({flat[1]: 2}, {flat[1]: 0.2}, 1 + (cortex.classes_ == flat[1])):
        assert [each.label for each in cortex.perceive(LAMP_OVER_DOG, prior).objects] == flat[::-1]
    assert "dog" not in [each.label for each in cortex.perceive(LAMP_OVER_DOG, {"dog": 0}).objects]


def test_attention_to_a_place_picks_the_object_there(cortex):
    assert cortex.perceive(LAMP_OVER_DOG, where=(50, 70)).label == "lamp"
    assert cortex.perceive(LAMP_OVER_DOG, where=(105, 90, 10)).label == "dog"
    right = np.tile(np.arange(160) > 80, (160, 1))
    assert [each.label for each in cortex.perceive(LAMP_OVER_DOG, where=right).objects] == ["dog"]


def test_a_valid_cue_halves_the_misses_in_heavy_clutter(cortex):
    misses = np.zeros(3)
    for seed, name in enumerate(stimuli.SHAPES[::4]):
        image = stimuli.clutter(stimuli.shape(name, 70), 190, random_state=seed)
        cues = ({}, {"prior": {name: 0.5}}, {"where": (82, 77, 5)})
        misses += [cortex.perceive(image, **cue).label != name for cue in cues]
    assert misses[0] >= 4
    assert misses[1:].max() <= misses[0] / 2


def test_a_prior_does_not_conjure_its_class(cortex):
    assert cortex.perceive(np.ones((160, 160)), {"dog": 0.99}, (80, 80)).label is None
    assert cortex.perceive(stimuli.shape("cat"), {"dog": 0.99}).label == "cat"


def test_imagery_draws_the_learnt_contour_in_the_pose_asked_for(cortex):
    pose = {"frame": (120, 200), "size": 80, "centre": (130, 55), "angle": 40}
    percept, truth = cortex.imagine("cow", **pose), stimuli.shape("cow", **pose)
    drawn = percept.contours > 0.5
    assert (percept.label, percept.seen.max()) == ("cow", 0)
    assert near_boundary(truth)[drawn].mean() > 0.98
    assert ndimage.binary_dilation(drawn, iterations=2)[near_boundary(truth, 0)].mean() > 0.95


def test_a_stream_follows_an_object_through_total_occlusion_and_then_forgets_it(cortex):
    stream, blank = cortex.stream(), np.ones((160, 160))
    for frame in range(12):
        x, hidden = 45 + 5 * frame, 5 <= frame < 9
        (found,) = stream.push(
            blank if hidden else stimuli.shape("fish", 60, centre=(x, 80))
        ).objects
        assert (found.label, found.evidence == 0) == ("fish", hidden)
        assert found.pose.x == pytest.approx(x, abs=1.5)
    assert [stream.push(blank).label for _ in range(20)][-1] is None
    with pytest.raises(ValueError, match="like those before"):
        stream.push(np.ones((9, 9)))


def test_a_stream_sees_through_noise_that_defeats_single_frames(cortex, rng):
    alone = together = 0
    for name in ("horse", "key", "tree", "plane"):
        stream = cortex.stream()
        for frame in range(10):
            image = stimuli.shape(name, 70, centre=(60 + 3 * frame, 80))
            image = stimuli.add_noise(image, 2.8 if frame else 0.5, random_state=rng)
            alone += cortex.perceive(image).label != name
            together += stream.push(image).label != name
    assert alone >= 6
    assert together <= alone / 2


def test_a_stream_gives_way_to_a_new_object(cortex):
    stream = cortex.stream()
    seen = [stream.push(stimuli.shape(name)).objects for name in ("dog", "dog", "horse", "horse")]
    assert [[each.label for each in found] for found in seen] == [["dog"]] * 2 + [["horse"]] * 2


@pytest.mark.parametrize("path", [range(40, 360, 45), [200, 212, 224, 236, 248, 236, 224, 212]])
def test_an_object_that_jumps_or_bounces_stays_one_object(cortex, path):
    stream = cortex.stream()
    for x in path:
        (found,) = stream.push(stimuli.shape("fish", 50, frame=(100, 400), centre=(x, 50))).objects
        assert found.pose.x == pytest.approx(x, abs=1.5)


def test_a_cut_or_a_prior_of_zero_ends_a_track(cortex):
    cat, truck = (stimuli.shape(n, 60, centre=(x, 80)) for n, x in (("cat", 40), ("truck", 120)))
    stream = cortex.stream()
    seen = [[each.label for each in stream.push(frame).objects] for frame in (cat, cat, truck)]
    assert seen == [["cat"], ["cat"], ["truck"]]
    assert stream.push(np.ones((160, 160)), prior={"truck": 0}).label is None
