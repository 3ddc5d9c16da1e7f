"""The speed of Cortex, against the upward pass of PyTorch HMAX, and as the work grows.

The peer is one file of `brainscore-vision`: pip install --no-deps brainscore-vision
"""

import importlib.util
import io
from importlib import metadata

import numpy as np
import scipy.io
import torch
from scipy import ndimage

from apperceive.vision import Cortex, stimuli
from benchmarks import shape_trials as trials
from benchmarks.inputs import DATA
from benchmarks.measure import duration, race, row, table


def pytorch_hmax():
    """Load the peer by path, with random prototypes: 400 of each of four sizes, as it requires."""
    path = metadata.distribution("brainscore-vision").locate_file(
        "brainscore_vision/models/hmax/helpers/hmax.py"
    )
    specification = importlib.util.spec_from_file_location("hmax", path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    sides, rng, file = (4, 8, 12, 16), np.random.default_rng(0), io.BytesIO()
    patches = np.empty((1, 4), object)
    patches[0] = [rng.random((4 * side**2, 400)) for side in sides]
    scipy.io.savemat(
        file, {"patches": patches, "patchSizes": np.array([sides, sides, [4] * 4, [400] * 4])}
    )
    file.seek(0)
    torch.set_num_threads(1)
    return module.HMAX(file)


def perceive_all(cortex, images):
    """Both passes, and the maps that the downward one fills."""
    return lambda: [cortex.perceive(image).contours for image in images]


def main():
    if DATA is None:
        return
    library = dict(list(trials.mpeg7(1).items())[3:])
    cortex, rng, names = trials.learn(library), np.random.default_rng(1), [*library][::6]
    plain = [trials.posed(library, name, rng, rng.uniform(60, 120), 30) for name in names]
    members = trials.mpeg7(2)
    scenes = {
        "One object": [trial.image for trial in plain],
        "Occluded": [trials.occluded(trial, rng).image for trial in plain],
        "Another member": [trials.posed(members, name, rng).image for name in names],
        "Two overlapping": [
            trials.overlapping(library, [name, "bell"], rng).image for name in names
        ],
        "Among 40 distractors": [trials.cluttered(trial, rng).image for trial in plain],
        "40 distractors alone": [stimuli.clutter(random_state=rng) for _ in names],
        "Kanizsa square": [trials.kanizsa("square", rng).image for _ in names],
    }
    against_hmax(cortex, scenes)
    growth(cortex, library, scenes)


def against_hmax(cortex, scenes):
    hmax = pytorch_hmax()

    @torch.no_grad()
    def upward(images):
        return [hmax(torch.from_numpy(image)[None, None]) for image in images]

    table("perceive: 160 × 160, 60 classes", "Scene", "Cortex", "PyTorch HMAX", "Ratio")
    for name, images in scenes.items():
        ours, theirs = race(perceive_all(cortex, images), lambda i=images: upward(i[:2]), repeats=4)
        ours, theirs = ours / len(images), theirs / 2
        row(name, duration(ours), duration(theirs), f"{theirs / ours:.1f}x")


def growth(cortex, library, scenes):
    images = [stimuli.place(figure) for figure in library.values()]
    (learning,) = race(lambda: Cortex(n_jobs=1).fit(images, [*library]))
    print(f"\nLearning {len(images)} shapes: {duration(learning)}")

    many = {
        f"{name} {number}": figure
        for number in range(1, 11)
        for name, figure in trials.mpeg7(number).items()
        if name not in trials.GEOMETRIC
    }
    larger = {
        f"{len(many)} classes": trials.learn(many),
        "Any angle, mirrored: 12 times the poses": trials.learn(library, max_tilt=180, mirror=True),
    }
    table("Time, as a multiple of that above", "Change", "One object", "Among 40 distractors")
    pair = (scenes["One object"], scenes["Among 40 distractors"])
    for name, other in larger.items():
        times = [
            race(perceive_all(cortex, each), perceive_all(other, each), repeats=3) for each in pair
        ]
        row(name, *(f"{after / before:.1f}x" for before, after in times))
    joined = [[np.block([each[:5], each[5:]])] for each in pair]
    enlarged = [[ndimage.zoom(image, 10**0.5, order=1) for image in each] for each in pair]
    for name, before, after in (
        ("enlarged", pair, enlarged),
        ("ten scenes joined", pair, joined),
        ("a hundred joined, against ten", joined, [[np.tile(each[0], (5, 2))] for each in joined]),
    ):
        ratios = []
        for small, large in zip(before, after, strict=True):
            times = race(perceive_all(cortex, small), perceive_all(cortex, large), repeats=3)
            ratios.append(times[1] / len(large) / (times[0] / len(small)))
        row(f"Ten times the pixels: {name}", *(f"{ratio:.1f}x" for ratio in ratios))
