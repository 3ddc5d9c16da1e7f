"""Feedback in the Bayesian HMAX: Kanizsa squares, imagery, and a prior on animals."""

from itertools import product

import numpy as np

from apperceive.vision import BayesianHMAX, Sampling, contour_index, stimuli
from benchmarks.measure import row, table

POSES = (
    {"size": 90},
    {"size": 81, "centre": (84, 77)},
    {"size": 72, "centre": (71, 90), "support": 0.5},
)
STEPS = (1, 2, 3, 4, 6)
SAMPLED = {"C2": Sampling(n_max=4, k_max=6), "S2": Sampling(n_max=4, k_max=4)}
ANIMALS = "bug cat cow crow dog dove dragon fish frog hippo horse kiwi spider"


def main():
    for variant in ("default", "thesis"):
        model = BayesianHMAX("alternative", variant=variant).fit(*stimuli.shapes())
        completion(model)
        other_inputs(model)
        priming(model)


def sources(model, figure):
    square = model.feedforward(figure.real)
    c1, s2, c2 = ({layer: square[layer].belief} for layer in ("C1", "S2", "C2"))
    as_published = {"sampling": SAMPLED, "schedule": "up-down"}
    return {
        "C1": {"clamp": c1},
        "S2": {"clamp": s2},
        "S2, no accumulation": {"clamp": s2, "accumulate": False},
        "π(S2)": {"clamp_pi": s2},
        "C2": {"clamp": c2},
        "C2, sampled": {"clamp": c2, "sampling": SAMPLED},
        "S3": {"clamp": {"S3": "square"}},
        "Nothing": {},
        "S3, sampled, up-down": {"clamp": {"S3": "square"}, **as_published},
        "S3 at a cat, sampled, up-down": {"clamp": {"S3": "cat"}, **as_published},
        "Nothing, sampled, up-down": as_published,
    }


def indices(model, figure, images, source):
    """The contour index of each image at each step, over the real square's in a like run."""
    options = {"sizes": 4, "accumulate": True} | source
    real, *runs = (
        [step.edges for step in model.propagate(image, max(STEPS), **options)]
        for image in (figure.real, *images)
    )
    return [[contour_index(run[n - 1], figure, real[n - 1]) for n in STEPS] for run in runs]


def completion(model):
    results = {}
    for pose in POSES:
        figure, control = (stimuli.kanizsa(rotation=turn, **pose) for turn in (0, 180))
        for name, source in sources(model, figure).items():
            course, rotated = indices(model, figure, [figure, control], source)
            results.setdefault(name, []).append([*course, rotated[-1]])
    steps = [f"Step {n}" for n in STEPS]
    table(f"Contour index in S1: {model.variant}", "Clamped", *steps, "Rotated control")
    for name, values in results.items():
        row(name, *(f"{mean:z.3f}" for mean in np.mean(values, axis=0)))


def other_inputs(model):
    figure = stimuli.kanizsa(size=90)
    images = {
        "Kanizsa": figure,
        "Blurred": stimuli.kanizsa(size=90, blur=2),
        "Occluded": stimuli.kanizsa(size=90, occluded=True),
        "Blank": None,
    }
    table(f"From π(S2), at the last step: {model.variant}", "Schedule", *images)
    source = sources(model, figure)["π(S2)"]
    for schedule in ("upward", "up-down", "complete"):
        courses = indices(model, figure, images.values(), source | {"schedule": schedule})
        row(schedule, *(f"{course[-1]:.2f}" for course in courses))

    table(f"Rank of the square among 60 classes: {model.variant}", "Image", "Tree", "One step")
    for name, image in (("Square", figure.real), ("Kanizsa", figure)):
        both = (model.feedforward(image).probabilities, model.propagate(image, 1)[0].probabilities)
        row(name, *(sum(p >= each["square"] for p in each.values()) for each in both))


def priming(model):
    prior, dog, outcomes = dict.fromkeys(ANIMALS.split(), 2), stimuli.shape("dog"), []
    for size, x, y in product((70, 90, 110), range(50, 111, 10), (70, 80, 90)):
        scene = stimuli.overlay(dog, stimuli.shape("lamp", size, centre=(x, y)))
        outcomes.append(tuple(model.feedforward(scene, each).label for each in (None, prior)))
    table(f"A lamp over a dog in {len(outcomes)} poses: {model.variant}", "Prior", "Lamp", "Dog")
    for name, labels in zip(("Flat", "Animals doubled"), zip(*outcomes, strict=True), strict=True):
        row(name, labels.count("lamp"), labels.count("dog"))
    print(f"\nThe prior turns the lamp into the dog in {outcomes.count(('lamp', 'dog'))}.")
