"""Learning and recognition, on the built-in shapes."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import io, ndimage
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from apperceive import load
from apperceive.vision import Cortex, stimuli


def labels(percept):
    return [each.label for each in percept.objects]


@pytest.mark.parametrize("name", stimuli.SHAPES)
def test_each_shape_is_found_alone_in_a_random_pose_and_occluded(cortex, name):
    rng = np.random.default_rng(stimuli.SHAPES.index(name))
    size, angle, centre = rng.uniform(45, 110), rng.uniform(-28, 28), rng.uniform(72, 88, 2)
    image = stimuli.shape(name, size, centre=centre, angle=angle)
    percept = cortex.perceive(stimuli.occlude(image, 0.25, random_state=rng))
    assert labels(percept) == [name]
    pose = percept.objects[0].pose
    assert_allclose((pose.x, pose.y, pose.size), (*centre, size), atol=1.5)
    assert name == "disc" or pose.angle == pytest.approx(angle, abs=2)


def test_the_box_is_that_of_the_ink(cortex):
    image = stimuli.shape("horse", 70, frame=(120, 200), centre=(140, 60), angle=20)
    rows, columns = np.nonzero(image < 0.5)
    box = cortex.perceive(image).objects[0].box
    assert_allclose(box, (columns.min(), rows.min(), columns.max(), rows.max()), atol=2)


@pytest.mark.parametrize(("size", "frame"), [(40, 48), (42, (700, 1000)), (230, 300), (600, 620)])
def test_any_size_in_any_frame(cortex, size, frame):
    percept = cortex.perceive(0.5 + 0.04 * stimuli.shape("guitar", size, frame=frame, angle=-9))
    assert labels(percept) == ["guitar"]
    assert percept.objects[0].pose.size == pytest.approx(size, rel=0.03)
    assert percept.edges.shape == (*np.broadcast_to(frame, 2), 8)


@pytest.mark.parametrize(
    "change",
    [lambda x: 1 - x, lambda x: 1e-12 * x, lambda x: 1e12 * x - 5e12, np.asfortranarray],
    ids=["inverted", "tiny", "huge", "fortran"],
)
def test_polarity_units_and_layout_do_not_matter(cortex, change):
    image = stimuli.occlude(stimuli.shape("cow", angle=5), random_state=1).image.astype(float)
    expected, percept = cortex.perceive(image), cortex.perceive(change(image))
    assert labels(percept) == labels(expected) == ["cow"]
    assert abs(percept.contours - expected.contours).mean() < 1e-3


def test_a_faint_figure_is_found_beside_a_strong_one_of_the_other_polarity(cortex):
    faint, strong = (
        1 - stimuli.shape(n, 60, centre=(x, 80)) for n, x in (("key", 40), ("bell", 120))
    )
    assert sorted(labels(cortex.perceive(0.5 + 0.1 * faint - 0.5 * strong))) == ["bell", "key"]


def test_any_angle_and_mirroring_are_on_request(cortex):
    image = stimuli.shape("dragon", 80, angle=130, mirror=True)
    assert cortex.perceive(image).label != "dragon"
    free = pickle.loads(pickle.dumps(cortex)).set_params(max_tilt=180, mirror=True)
    for scene in (image, stimuli.clutter(image, random_state=0)):
        found = free.perceive(scene).objects[0]
        assert (found.label, found.pose.mirrored) == ("dragon", True)
        assert found.pose.angle == pytest.approx(130, abs=2)


@pytest.mark.parametrize("width", [1, 3])
def test_silhouettes_and_line_drawings_teach_each_other(cortex, width):
    names = ["dog", "horse", "cow", "tree", "plane", "heart"]
    drawn = Cortex().fit([stimuli.line_drawing(stimuli.shape(n, 120), width) for n in names], names)
    for name in names:
        filled = stimuli.shape(name, 100, angle=15)
        assert labels(drawn.perceive(filled)) == [name]
        assert labels(cortex.perceive(stimuli.line_drawing(filled, width))) == [name]


@pytest.mark.parametrize("name", ["dog", "hand", "plane", "tree", "guitar"])
def test_parts_give(cortex, name):
    rows, columns = np.indices((160, 160))
    bent = [rows + 3 * np.sin(columns / 22), 80 + 0.88 * (columns - 80) + 3 * np.cos(rows / 25)]
    assert (
        cortex.perceive(ndimage.map_coordinates(stimuli.shape(name), bent, order=1, cval=1)).label
        == name
    )


@pytest.mark.parametrize("shape", [(160, 160), (1, 1), (2, 500), (300, 3)])
def test_a_blank_is_no_object(cortex, shape, rng):
    for image in (np.full(shape, 7), rng.normal(size=shape)):
        percept = cortex.perceive(image)
        assert (percept.label, percept.objects) == (None, ())
        assert percept.no_object > 0.9
        assert percept.contours.shape == shape


@pytest.mark.parametrize("side", [160, 512])
def test_an_edge_a_vignette_and_a_grating_are_no_object(cortex, side):
    y, x = np.indices((side, side)) - side / 2
    for image in (x > 0, np.hypot(x, y), np.sin(x / 8)):
        assert cortex.perceive(image).objects == ()


def test_a_frame_around_the_picture_is_ignored(cortex):
    framed = np.pad(np.pad(stimuli.shape("fish", 70), 2), 3, constant_values=1)
    assert labels(cortex.perceive(framed)) == ["fish"]
    assert labels(Cortex().fit([framed], ["fish"]).perceive(stimuli.shape("fish"))) == ["fish"]
    assert labels(cortex.perceive(stimuli.shape("square", 154))) == ["square"]


def test_clutter_is_no_object_and_hides_none(cortex):
    scenes = [stimuli.clutter(count=count, random_state=count) for count in range(4, 164, 8)]
    assert sum(cortex.perceive(scene).label is not None for scene in scenes) <= 1
    for seed, name in enumerate(stimuli.SHAPES[::6]):
        assert (
            cortex.perceive(stimuli.clutter(stimuli.shape(name), random_state=seed)).label == name
        )


def test_every_object_of_a_large_scene_is_found_once(cortex):
    names = [*stimuli.SHAPES[:9], "dog", "dog", "dog"]
    tiles = np.array([stimuli.shape(name, 50 + 4 * i, frame=110) for i, name in enumerate(names)])
    percept = cortex.perceive(np.block([list(row) for row in tiles.reshape(3, 4, 110, 110)]))
    assert sorted(labels(percept)) == sorted(names)
    evidence = [each.evidence for each in percept.objects]
    assert evidence == sorted(evidence, reverse=True)


def test_probabilities_add_up_and_are_shared_by_identical_classes():
    dog, cat = stimuli.shape("dog"), stimuli.shape("cat")
    percept = Cortex().fit([dog, dog, dog, cat], ["dog", "hound", "hound", "cat"]).perceive(dog)
    assert percept.probabilities == pytest.approx({"cat": 0, "dog": 0.5, "hound": 0.5}, abs=1e-3)
    assert sum(percept.probabilities.values()) + percept.no_object == pytest.approx(1)


def test_adding_classes_is_the_same_as_learning_them_at_once():
    names = ["tree", "cat", "tree", "bell"]
    images = [stimuli.shape(name, 60 + 20 * i) for i, name in enumerate(names)]
    whole, grown = Cortex().fit(images, names), Cortex().partial_fit(images[:2], names[:2])
    assert grown.perceive(images[3]).label != "bell"
    grown.partial_fit(images[2:], names[2:])
    assert grown.classes_.tolist() == ["bell", "cat", "tree"]
    assert_array_equal(grown.predict_proba(images), whole.predict_proba(images))


@pytest.mark.parametrize(("paper", "ink"), [(0, 255), (128, 140), (200, 30)])
def test_learning_from_files_on_any_grey(tmp_path, paper, ink):
    names = ["fish", "moon", "house"]
    for name in names:
        image = ink + (paper - ink) * stimuli.shape(name, 300, frame=(330, 500))
        Image.fromarray(np.rint(image).astype(np.uint8)).save(tmp_path / f"{name}.png")
    model = Cortex().fit([tmp_path / f"{name}.png" for name in names], [3, 1, 2])
    assert model.predict([stimuli.shape(name, 50) for name in names]).tolist() == [3, 1, 2]


def test_dust_on_a_training_image_is_not_part_of_the_figure():
    scan = stimuli.shape("dog", 120, frame=400)
    scan[5:7, 390:392] = scan[380, 20] = 0
    (found,) = Cortex().fit([scan], ["dog"]).perceive(stimuli.shape("dog", 60)).objects
    assert found.pose.size == pytest.approx(60, abs=1)


def test_a_small_figure_is_found_in_noise_stronger_than_itself(cortex):
    image = stimuli.add_noise(stimuli.shape("horse", 60), 1.1, random_state=0)
    assert cortex.perceive(image).label == "horse"


def test_it_works_in_scikit_learn():
    names = ["cat", "dog", "star"] * 2
    images = np.array([stimuli.shape(name, 60 + 9 * i) for i, name in enumerate(names)])
    assert cross_val_score(clone(Cortex(max_tilt=10)), images, names, cv=2).tolist() == [1, 1]


def test_threads_give_the_serial_answer(cortex):
    scenes = [stimuli.clutter(stimuli.shape("cat"), 120, random_state=seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        threaded = [percept.probabilities for percept in pool.map(cortex.perceive, scenes)]
    assert threaded == [cortex.perceive(scene).probabilities for scene in scenes]


def test_a_saved_model_gives_the_same_percept(cortex, tmp_path):
    cortex.save(tmp_path / "shapes.npz")
    loaded, image = load(tmp_path / "shapes.npz"), stimuli.kanizsa()
    assert loaded.perceive(image).probabilities == cortex.perceive(image).probabilities
    assert_array_equal(loaded.perceive(image).edges, cortex.perceive(image).edges)


@pytest.mark.parametrize("image", [stimuli.kanizsa(), np.ones((30, 40))], ids=["figure", "blank"])
def test_percepts_export(cortex, tmp_path, image):
    percept = cortex.perceive(image)
    percept.save(tmp_path / "p.npz")
    percept.save(tmp_path / "p.MAT")
    with np.load(tmp_path / "p.npz") as saved:
        assert saved["object_labels"].tolist() == labels(percept)
        assert_array_equal(saved["layer_tokens"], percept.layers["tokens"])
    saved = io.loadmat(tmp_path / "p.MAT", simplify_cells=True)
    assert list(saved["classes"]) == list(stimuli.SHAPES)
    assert_array_equal(saved["edges"], percept.edges)


DOG = stimuli.shape("dog")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: Cortex().fit(DOG, ["dog"]), "single image in a list"),
        (lambda c: Cortex().fit([], []), "empty"),
        (lambda c: Cortex().fit([DOG, DOG], ["dog"]), "one label for each of 2"),
        (lambda c: Cortex().fit([DOG, DOG], ["dog", 1]), "all strings or all numbers"),
        (lambda c: Cortex().fit([DOG, np.ones((9, 9))], [0, 1]), r"images\[1\] is blank"),
        (lambda c: Cortex().fit([stimuli.shape("dog", 4)], [0]), "px across"),
        (lambda c: Cortex(max_tilt=200).fit([DOG], [0]), "from 0 to 180"),
        (lambda c: c.perceive(DOG * np.nan), "finite"),
        (lambda c: c.perceive(DOG, prior={"horses": 1}), "nearest is 'horse'"),
        (lambda c: c.perceive(DOG, prior=[1, 2]), "each of 60 classes"),
        (lambda c: c.perceive(DOG, prior={"dog": -1}), "not negative"),
        (lambda c: c.perceive(DOG, where=np.ones((8, 8))), r"map of shape \(160, 160\)"),
        (lambda c: c.perceive(DOG, where=(500, 3)), "lie in the image"),
        (lambda c: c.imagine("dog", size=1e7), "100 times the frame"),
        (lambda c: c.imagine("dog", example=1), "below 1"),
        (lambda c: c.imagine("dog").save("dog.txt"), r"\.npz, \.mat"),
    ],
)
def test_bad_input_is_refused_by_name(cortex, call, message):
    with pytest.raises(ValueError, match=message):
        call(cortex)


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        Cortex().perceive(DOG)


def test_other_members_of_mpeg7_classes_are_named(recordings):
    names = ["apple", "bell", "bottle", "camel", "cup", "fountain", "key", "teddy", "tree", "watch"]
    files = {
        (name, int(path.stem.split("-")[1])): path
        for name in names
        for path in (recordings / "mpeg7").glob(f"{name}-*.png")
    }
    model = Cortex(max_tilt=180, mirror=True).fit([files[name, 5] for name in names], names)
    others = [files[name, number] for number in (6, 9, 15, 18) for name in names]
    assert model.score(others, 4 * names) >= 0.85


@pytest.mark.parametrize("name", ["disc", "square", "triangle", "heart", "plane"])
def test_a_bold_outline_is_one_figure(cortex, name):
    drawing = stimuli.line_drawing(stimuli.shape(name, 130, frame=180), 12)
    assert labels(cortex.perceive(drawing)) == [name]


def test_the_discs_of_a_kanizsa_figure_are_no_outline_of_it(cortex):
    figure = stimuli.kanizsa("triangle", 0.52, size=80)
    assert labels(cortex.perceive(figure)) == ["triangle", "disc", "disc", "disc"]


@pytest.mark.parametrize("contrast", [0.02, 0.06])
def test_a_faint_figure_is_seen_beside_a_strong_one(cortex, contrast):
    faint, strong = (
        1 - stimuli.shape(name, 80, frame=(160, 260), centre=(x, 80))
        for name, x in (("horse", 70), ("star", 200))
    )
    assert sorted(labels(cortex.perceive(strong + contrast * faint))) == ["horse", "star"]


@pytest.mark.parametrize("name", ["cat", "horse", "anchor", "gear"])
def test_a_figure_that_peeps_from_behind_another_is_found(cortex, name):
    front, back = (
        stimuli.shape("disc", 104, centre=(100, 80)),
        stimuli.shape(name, 80, centre=(62, 80)),
    )
    assert sorted(labels(cortex.perceive(stimuli.overlay(front, back)))) == sorted([name, "disc"])


def test_two_discs_outweigh_a_bicycle_whose_wheels_they_match(cortex):
    figure = stimuli.kanizsa("triangle", 0.52, size=70)
    assert labels(cortex.perceive(figure)) == ["triangle", "disc", "disc", "disc"]


@pytest.mark.parametrize("width", [4, 8, 14, 20])
def test_an_outline_with_sharp_corners_is_one_figure(cortex, width):
    filled = stimuli.shape("triangle", 140, frame=200)
    inside = ndimage.distance_transform_edt(filled < 0.5) > width
    assert labels(cortex.perceive(np.maximum(filled, inside))) == ["triangle"]


@pytest.mark.parametrize("inner", [60, 80, 100])
def test_a_disc_within_a_ring_or_a_surround_is_a_second_one(cortex, inner):
    outer, centre = (stimuli.shape("disc", size, frame=200) for size in (140, inner))
    for image in (stimuli.line_drawing(outer) * centre, outer + 0.5 * (1 - centre)):
        sizes = sorted(each.pose.size for each in cortex.perceive(image).objects)
        assert_allclose(sizes, (inner, 140), atol=3)


@pytest.mark.parametrize("levels", [31, 120])
def test_the_steps_of_grey_in_a_vignette_are_no_object(cortex, levels):
    radius = np.hypot(*np.indices((300, 300)) - 150)
    image = stimuli.shape("star", 150, frame=300) * (1 - 0.35 * radius**2 / 45000)
    assert labels(cortex.perceive(np.rint(levels * image))) == ["star"]
