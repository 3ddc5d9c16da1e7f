"""Seeded scenes of shapes with known answers, for fitting Cortex's weights and for measuring it.

A figure here is an image of any size with one shape in it, and a library maps labels to figures.
"""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from apperceive.support.threads import parallel_map
from apperceive.vision import Cortex, stimuli
from benchmarks.inputs import DATA

TUNING = (5, 6, 9, 15, 18)  # The MPEG-7 exemplars that parameters are chosen on.
HELD_OUT = tuple(number for number in range(2, 21) if number not in TUNING)
GEOMETRIC = ("square", "triangle", "disc")


class Truth(NamedTuple):
    label: str
    centre: tuple[float, float]
    size: float
    same: bool = True  # False for another member of the class.


class Trial(NamedTuple):
    image: np.ndarray
    truths: list[Truth]


@cache
def mpeg7(number):
    """One exemplar of each of the 60 classes not named "device", and the geometric shapes."""
    names = {path: re.fullmatch(r"(.+)-(\d+)", path.stem) for path in DATA.glob("mpeg7/*.png")}
    library = {
        name[1]: stimuli.place(path, 312, frame=320)
        for path, name in sorted(names.items())
        if int(name[2]) == number and "device" not in name[1]
    }
    return library | {name: stimuli.shape(name, 312, frame=320) for name in GEOMETRIC}


@cache
def built_in():
    return {name: stimuli.shape(name, 312, frame=320) for name in stimuli.SHAPES}


def learn(library, **parameters):
    """One image a class, 90 px across in a frame of 160."""
    return Cortex(**parameters).fit([stimuli.place(each) for each in library.values()], [*library])


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def posed(library, label, rng, size=90, tilt=0, *, shift=True, mirror=False, same=True):
    """A figure at a random tilt, anywhere that keeps it in the frame, or centred if too large."""
    pose = {"angle": rng.uniform(-tilt, tilt), "mirror": mirror and rng.random() < 0.5}
    image, centre = stimuli.place(library[label], size, **pose), np.array([79.5, 79.5])
    if shift:
        rows, columns = np.nonzero(image < 0.9)
        for axis, inked in enumerate((columns, rows)):
            centre[axis] += rng.uniform(min(2 - inked.min(), 0), max(157 - inked.max(), 0))
        image = stimuli.place(library[label], size, centre=tuple(centre), **pose)
    return Trial(image, [Truth(label, tuple(centre), size, same)])


def occluded(trial, rng, fraction=0.3):
    return trial._replace(image=stimuli.occlude(trial.image, fraction, random_state=rng).image)


def barred(trial, rng):
    """One broad bar or several thin ones, of any grey, that cover about a fifth of the middle."""
    count, angle = rng.choice([1, 1, 3, 5]), rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    rows, columns = np.indices(trial.image.shape) - 79.5
    z = (columns + 1j * rows) * np.exp(1j * angle) + rng.uniform(-12, 12)
    middles = (np.arange(count) - (count - 1) / 2) * 120 / count
    across = abs(z.real[..., None] - middles).min(axis=-1) - rng.uniform(7, 16) / count
    cover = (0.5 - np.maximum(across, abs(z.imag) - rng.uniform(55, 110))).clip(0, 1)
    grey = rng.choice([0, rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.8), 1])
    return trial._replace(image=(1 - cover) * trial.image + cover * grey)


def cluttered(trial, rng, count=40):
    return trial._replace(image=stimuli.clutter(trial.image, count, random_state=rng))


def overlapping(library, labels, rng, tilt=30, grey=0):
    """Two figures of 72 to 108 px whose centres are 30 to 50 px apart, merged into one patch.

    The second can be a lighter `grey`, and then lies behind the first.
    """
    half = rng.uniform(15, 25) * np.exp(2j * np.pi * rng.random())
    truths = [
        Truth(label, (79.5 + offset.real, 79.5 + offset.imag), rng.uniform(72, 108))
        for label, offset in zip(labels, (half, -half), strict=True)
    ]
    images = [
        stimuli.place(library[label], size, centre=centre, angle=rng.uniform(-tilt, tilt))
        for label, centre, size, _ in truths
    ]
    return Trial(stimuli.overlay(images[0], grey + (1 - grey) * images[1]), truths)


def kanizsa(figure, rng, supports=(0.5, 0.7), sizes=(72, 92), tilt=20, **options):
    """A Kanizsa figure in a random pose, its inducers in the frame as far as they fit."""
    support, size = rng.uniform(*supports), rng.uniform(*sizes)
    options |= {"size": size, "tilt": rng.uniform(-tilt, tilt)}
    corners = stimuli.kanizsa(figure, support, **options).corners
    reach = support * size / 2 + 1
    low, high = reach - corners.min(axis=0), 159 - reach - corners.max(axis=0)
    centre = 79.5 + (low + high) / 2 + rng.uniform(-0.5, 0.5, 2) * np.maximum(high - low, 1)
    return stimuli.kanizsa(figure, support, centre=tuple(centre), **options)


def repeat(measure, labels, seeds):
    """Return `measure(label, rng)` for every label and seed, on all cores."""
    cases = [(label, (seed, number)) for seed in seeds for number, label in enumerate(labels)]
    return parallel_map(lambda case: measure(case[0], np.random.default_rng(case[1])), cases, None)


def likeliest(percept):
    return max(percept.probabilities, key=percept.probabilities.get)


def share(outcomes):
    return f"{100 * np.mean(outcomes):.1f}% of {len(outcomes)}"
