"""Cortex's feedback: illusory contours, completion behind occluders, cues and video."""

import numpy as np
from scipy import ndimage

from apperceive.vision import contour_index, stimuli
from benchmarks import shape_trials as trials
from benchmarks.inputs import DATA
from benchmarks.measure import row, table
from benchmarks.shape_trials import repeat, share

TRAPEZIUM = [(-0.3, -0.45), (0.35, -0.45), (0.6, 0.4), (-0.55, 0.4)]


def main(template=1, seeds=(1, 2, 3, 4)):
    if DATA is None:
        return
    library = trials.mpeg7(template)
    cortex = trials.learn(library)
    illusions(cortex, seeds)
    occlusion(cortex, library, seeds)
    cues(cortex, library, seeds)
    video(cortex, library, seeds[:2])


def illusions(cortex, seeds):
    def line(name, figure, count=10, **options):
        def judge(_, rng):
            made = trials.kanizsa(figure, rng, **options)
            percept = cortex.perceive(made)
            index = contour_index(percept.edges, made, cortex.perceive(made.real).edges)
            labels = [each.label for each in percept.objects]
            return percept.label == figure, index, set(labels) <= {"disc"}

        first, index, discs = np.transpose(repeat(judge, range(count), seeds))
        row(name, share(first), f"{index.mean():.2f}", f"{100 * discs.mean():.0f}%")

    table("Kanizsa figures", "Figure", "Ranked first", "Contour index", "Discs or nothing")
    for figure in ("square", "triangle"):
        line(f"{figure.title()}, support 0.5 to 0.7", figure, 30)
        line(f"{figure.title()}, inducers turned outwards", figure, 30, rotation=180)
    for support in (0.2, 0.3, 0.4, 0.5, 0.7, 0.9):
        line(f"Square, support {support}", "square", 5, supports=(support, support))
    for rotation in (2, 5, 10, 20, 45, 90):
        line(f"Square, inducers turned {rotation}°", "square", 5, rotation=rotation)
    line("Square, blurred by 2 px", "square", 5, blur=2)
    line("Square, a disc over one gap", "square", 5, occluded=True)
    line("Four aligned crosses", "square", 5, inducer="cross")
    line("A trapezium, never learnt", TRAPEZIUM, 5)


def occlusion(cortex, library, seeds):
    def counts(label, rng):
        """Count drawn and true boundary pixels inside the occluder, and those within 2 px."""
        whole = trials.posed(library, label, rng, rng.uniform(72, 108), 30).image
        hidden = stimuli.occlude(whole, random_state=rng)
        truth = (whole < 0.5) & ~ndimage.binary_erosion(whole < 0.5)
        drawn = cortex.perceive(hidden).contours > 0.5
        inside = ndimage.binary_erosion(hidden.mask, iterations=2)  # The cut is a real edge.
        near_truth, near_drawn = (
            ndimage.distance_transform_edt(~each) <= 2 for each in (truth, drawn)
        )
        return [
            np.sum(each & inside) for each in (drawn & near_truth, drawn, truth & near_drawn, truth)
        ]

    right, drawn, found, true = np.sum(repeat(counts, library, seeds), axis=0)
    precision, recall = right / drawn, found / true
    table("Contours behind the occluder", "Precision", "Recall", "F-score")
    row(*(f"{value:.3f}" for value in (precision, recall, 2 / (1 / precision + 1 / recall))))


def cues(cortex, library, seeds):
    def errors(label, rng):
        trial = trials.posed(library, label, rng, rng.uniform(72, 108), 30)
        image = trials.cluttered(trial, rng, 160).image
        group = [
            label,
            *rng.choice([other for other in library if other != label], 5, replace=False),
        ]
        priors = (
            {},
            {"prior": {label: 0.5}},
            {"prior": dict.fromkeys(group, 0.15)},
            {"where": (*np.clip(trial.truths[0].centre + rng.normal(0, 5, 2), 0, 159), 5)},
        )
        percepts = [cortex.perceive(image, **given) for given in priors]
        return [(each.label != label, trials.likeliest(each) != label) for each in percepts]

    table("Cues among 160 distractors", "Cue", "Not named first", "Wrong in a forced choice")
    names = ("None", "The class, at 0.5", "Six classes, at 0.9 in all", "The place, within 5 px")
    for name, outcomes in zip(
        names, np.moveaxis(repeat(errors, library, seeds), 0, -1), strict=True
    ):
        row(name, *map(share, outcomes))


def video(cortex, library, seeds, n_frames=16):
    def errors(label, rng, noise, hidden):
        size, angle = (
            rng.uniform(60, 90),
            rng.uniform(-20, 20) + rng.normal(0, 1, n_frames).cumsum(),
        )
        start, stop = rng.uniform(50, 110, (2, 2))
        path = np.linspace(start, stop, n_frames) + rng.normal(0, 0.7, (n_frames, 2)).cumsum(axis=0)
        stream, wrong = cortex.stream(), []
        for frame in range(n_frames):
            image = stimuli.place(library[label], size, centre=path[frame], angle=angle[frame])
            image = stimuli.add_noise(np.maximum(image, frame in hidden), noise, random_state=rng)
            wrong.append([each(image).label != label for each in (cortex.perceive, stream.push)])
        return wrong

    table(f"Frames not named, in videos of {n_frames}", "Video", "Frame by frame", "Stream")
    for noise, hidden in ((1.5, ()), (2.0, ()), (2.5, ()), (0.5, (8, 9, 10))):
        wrong = repeat(lambda *case, n=noise, h=hidden: errors(*case, n, h), [*library][::3], seeds)
        name = f"Noise {noise}" + f", hidden for {len(hidden)} frames" * bool(hidden)
        row(name, *map(share, np.concatenate(wrong).T))
