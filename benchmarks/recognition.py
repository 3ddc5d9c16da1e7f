"""Cortex on the MPEG-7 silhouettes: recognition, false objects and calibration."""

import numpy as np

from apperceive.support.threads import parallel_map
from apperceive.vision import stimuli
from benchmarks import shape_trials as trials
from benchmarks.inputs import DATA
from benchmarks.measure import row, table
from benchmarks.shape_trials import log_uniform, repeat, share


def main(template=1, others=trials.HELD_OUT, seeds=(1, 2, 3, 4)):
    if DATA is None:
        return
    library = trials.mpeg7(template)
    cortex = trials.learn(library)
    recognition(cortex, library, seeds)
    members(library, others)
    false_objects(cortex, library, seeds)
    calibration(cortex, library, others, seeds)


def is_named(cortex, trial):
    return cortex.perceive(trial.image).label == trial.truths[0].label


def recognition(cortex, library, seeds):
    def at(label, rng, *pose, **options):
        return trials.posed(library, label, rng, *pose, **options)

    def scaled(change):
        return lambda label, rng: at(
            label, rng, 90 * (1 + rng.choice([-change, change])), shift=False
        )

    def cornered(label, rng):
        rows, columns = np.nonzero(stimuli.place(library[label]) < 0.9)
        centre = [
            79.5 + rng.choice([gap - inked.min(), 159 - gap - inked.max()])
            for inked, gap in zip((columns, rows), rng.uniform(3, 6, 2), strict=True)
        ]
        return trials.Trial(
            stimuli.place(library[label], centre=centre), [trials.Truth(label, centre, 90)]
        )

    def hard(label, rng, tilt=30):
        trial = at(label, rng, log_uniform(rng, 40, 156), tilt, mirror=tilt == 180)
        return trials.occluded(trial, rng)

    def spoilt(change):
        def make(label, rng):
            trial = at(label, rng, rng.uniform(72, 108), 30)
            return trial._replace(image=change(trial.image, rng))

        return make

    conditions = {
        "Same": lambda label, rng: at(label, rng, shift=False),
        "Occluded 30%": lambda label, rng: trials.occluded(at(label, rng, shift=False), rng),
        "Moved to 3 to 6 px from a corner": cornered,
        "Scaled by ±10%": scaled(0.1),
        "Scaled by ±20%": scaled(0.2),
        "72 to 108 px, shifted and occluded": lambda label, rng: trials.occluded(
            at(label, rng, rng.uniform(72, 108)), rng
        ),
        "Among 40 distractors, 72 to 108 px": lambda label, rng: trials.cluttered(
            at(label, rng, rng.uniform(72, 108)), rng
        ),
        "Tilted ±30°, 40 to 156 px, shifted and occluded": hard,
        "Among 40 distractors, 40 to 72 px, tilted": lambda label, rng: trials.cluttered(
            at(label, rng, rng.uniform(40, 72), 30), rng
        ),
        "Behind bars of any grey, tilted": lambda label, rng: trials.barred(
            at(label, rng, rng.uniform(72, 108), 30), rng
        ),
        "As a line drawing, tilted": spoilt(lambda image, rng: stimuli.line_drawing(image)),
        "In noise as strong as half the contrast, tilted": spoilt(
            lambda image, rng: stimuli.add_noise(image, random_state=rng)
        ),
    }
    table("Recognition of 63 classes; no object counts as wrong", "Condition", "Named first")
    for name, make in conditions.items():
        row(
            name,
            share(
                repeat(
                    lambda label, rng, make=make: is_named(cortex, make(label, rng)), library, seeds
                )
            ),
        )

    free = trials.learn(library, max_tilt=180, mirror=True)
    right = repeat(lambda label, rng: is_named(free, hard(label, rng, 180)), library, seeds)
    row("Any angle, mirrored, 40 to 156 px, shifted and occluded", share(right))

    def both_named(label, rng):
        pair = [label, rng.choice([other for other in library if other != label])]
        found = cortex.perceive(trials.overlapping(library, pair, rng).image).objects
        return {each.label for each in found[:2]} == set(pair)

    row("Two overlapping objects, both named first", share(repeat(both_named, library, seeds)))


def members(library, others):
    table("Another member of the class, one shot", "Search", "Named first", "Forced choice")
    cases = [
        (label, stimuli.place(figure))
        for number in others
        for label, figure in trials.mpeg7(number).items()
        if label not in trials.GEOMETRIC
    ]
    for name, options in (
        ("Any angle, mirrored", {"max_tilt": 180, "mirror": True}),
        ("Default", {}),
    ):
        cortex = trials.learn(library, **options)

        def judge(case, cortex=cortex):
            percept = cortex.perceive(case[1])
            return percept.label == case[0], trials.likeliest(percept) == case[0]

        row(name, *map(share, np.transpose(parallel_map(judge, cases, None))))


def false_objects(cortex, library, seeds):
    table("False objects", "Scene", "Reported")
    for count in (5, 10, 20, 40, 100, 160):

        def reported(_, rng, count=count):
            return bool(cortex.perceive(stimuli.clutter(count=count, random_state=rng)).objects)

        row(f"{count} distractors alone", share(repeat(reported, library, seeds)))

    for name, hide in (("an erased part", trials.occluded), ("bars", trials.barred)):

        def spurious(label, rng, hide=hide):
            trial = trials.posed(library, label, rng, log_uniform(rng, 40, 156), 30)
            return len(cortex.perceive(hide(trial, rng).image).objects) > 1

        row(f"A second object beside one with {name}", share(repeat(spurious, library, seeds)))


def calibration(cortex, library, others, seeds):
    def at(label, rng, source=library):
        return trials.posed(source, label, rng, log_uniform(rng, 50, 120), 30)

    def noisy(label, rng):
        image = at(label, rng).image
        return stimuli.add_noise(image, rng.uniform(0.8, 1.6), random_state=rng)

    conditions = {
        "100 to 160 distractors": lambda label, rng: (
            trials.cluttered(at(label, rng), rng, rng.integers(100, 161)).image
        ),
        "Occluded 50 to 70%": lambda label, rng: (
            trials.occluded(at(label, rng), rng, rng.uniform(0.5, 0.7)).image
        ),
        "Noise of 0.8 to 1.6 times the contrast": noisy,
        "Another member": lambda label, rng: at(label, rng, trials.mpeg7(rng.choice(others))).image,
    }
    table("Calibration of the likeliest class's probability", "Images", "Stated", "Right", "Error")
    results = {}
    for name, make in conditions.items():

        def judge(label, rng, make=make):
            percept = cortex.perceive(make(label, rng))
            return max(percept.probabilities.values()), trials.likeliest(percept) == label

        results[name] = np.array(repeat(judge, library, seeds))
    results["All four"] = np.concatenate(list(results.values()))
    for name, outcomes in results.items():
        stated, right = outcomes.T
        gaps = np.bincount(np.minimum(stated * 10, 9).astype(int), stated - right)
        row(
            name,
            f"{stated.mean():.3f}",
            f"{right.mean():.3f}",
            f"{abs(gaps).sum() / len(right):.3f}",
        )
