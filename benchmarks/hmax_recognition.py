"""HMAX and the Bayesian HMAX: the thesis's recognition tests on MPEG-7, and photographs."""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from apperceive.vision import HMAX, BayesianHMAX, read_image, stimuli
from apperceive.vision.images import resize
from benchmarks import shape_trials as trials
from benchmarks.inputs import DATA
from benchmarks.measure import row, table

EXEMPLARS = (1, 2, 3)  # None of them is among `trials.TUNING`.


def main():
    if DATA is not None:
        silhouettes()
        photographs()


def cornered(figure, rng):
    """The figure, 3 to 6 px from two sides of the frame."""
    inked = np.argwhere(stimuli.place(figure) < 0.9)[:, ::-1]
    gaps, low = rng.uniform(3, 6, 2), rng.random(2) < 0.5
    shift = np.where(low, gaps - inked.min(axis=0), 159 - gaps - inked.max(axis=0))
    return stimuli.place(figure, centre=tuple(79.5 + shift))


def conditions(number):
    """The labels of one exemplar of each class, and its images under each condition."""
    library, rng = trials.mpeg7(number), np.random.default_rng(number)
    changes = {
        "Same": stimuli.place,
        "Occluded": lambda figure: stimuli.occlude(stimuli.place(figure), random_state=rng),
        "Translated": lambda figure: cornered(figure, rng),
        "±10%": lambda figure: stimuli.place(figure, rng.choice([81, 99])),
        "±20%": lambda figure: stimuli.place(figure, rng.choice([72, 108])),
    }
    return [*library], {name: [*map(change, library.values())] for name, change in changes.items()}


def silhouettes():
    models = {"HMAX": HMAX(), "HMAX, minimum distance": HMAX(prototypes="minimum-distance")} | {
        f"Bayesian, {variant}, {name}": BayesianHMAX(name, variant=variant)
        for variant in ("default", "thesis")
        for name in ("three-level", "alternative", "four-level")
    }
    sets = [conditions(number) for number in EXEMPLARS]
    table("Named first of 63 classes, %", "Model", "Images", *sets[0][1])
    for name, model in models.items():
        scores = []
        for labels, images in sets[: 1 if "four" in name else None]:
            model.fit(images["Same"], labels)
            scores.append([model.score(each, labels) for each in images.values()])
        row(name, 63 * len(scores), *(f"{100 * mean:.1f}" for mean in np.mean(scores, axis=0)))


def photographs(splits=3, tested=15):
    """Prototypes and the SVM are learnt afresh from each split's training images."""
    classes = {
        folder.name: [shrunk(read_image(file)) for file in sorted(folder.iterdir())]
        for folder in sorted((DATA / "caltech101").iterdir())
        if folder.is_dir() and "BACKGROUND" not in folder.name
    }

    def part(orders, places):
        chosen = [(classes[name][n], name) for name in classes for n in orders[name][places]]
        return map(list, zip(*chosen, strict=True))

    table(f"Caltech 101, {len(classes)} classes", "Training images a class", "Mean %", "Range")
    for shots in (15, 30):
        scores = []
        for rng in map(np.random.default_rng, range(splits)):
            orders = {name: rng.permutation(len(images)) for name, images in classes.items()}
            svm = LinearSVC(max_iter=20_000)
            pipeline = make_pipeline(HMAX(random_state=rng), StandardScaler(), svm)
            pipeline.fit(*part(orders, slice(shots)))
            scores.append(100 * pipeline.score(*part(orders, slice(-tested, None))))
        row(shots, f"{np.mean(scores):.1f}", f"{min(scores):.1f} to {max(scores):.1f}")


def shrunk(image, height=140):
    return resize(image, (height, round(height * image.shape[1] / image.shape[0])))
