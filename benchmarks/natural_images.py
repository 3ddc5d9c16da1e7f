"""Where Cortex stops working: varied silhouettes, and photographs."""

import numpy as np
from PIL import Image

from apperceive.support.threads import parallel_map
from apperceive.vision import Cortex, stimuli
from benchmarks import shape_trials as trials
from benchmarks.inputs import DATA
from benchmarks.measure import row, table


def main():
    if DATA is None:
        return
    table(
        "Other members in other collections", "Images", "Shots", "Chance", "Forced choice", "Named"
    )
    for name, folder, read in (
        ("Geirhos silhouettes", "geirhos/filled-silhouettes", stimuli.place),
        ("Caltech 101 photographs", "caltech101", thumbnail),
    ):
        classes = {
            path.name: [read(file) for file in sorted(path.iterdir())]
            for path in sorted((DATA / folder).iterdir())
            if path.is_dir() and "BACKGROUND" not in path.name
        }
        for shots in (1, 5):
            forced, named = np.concatenate([split(classes, shots, seed) for seed in range(3)]).T
            row(
                name, shots, f"{100 / len(classes):.0f}%", trials.share(forced), trials.share(named)
            )


def thumbnail(path):
    with Image.open(path) as image:
        image.thumbnail((160, 160))
        return image.copy()


def split(classes, shots, seed):
    """Learn `shots` random images of each class, and test five others; mirroring is allowed."""
    rng, learnt, tested = np.random.default_rng(seed), [], []
    for label, images in classes.items():
        order = rng.permutation(len(images))
        learnt += [(images[number], label) for number in order[:shots]]
        tested += [(images[number], label) for number in order[-5:]]
    cortex = Cortex(mirror=True).fit(*zip(*learnt, strict=True))

    def judge(case):
        percept = cortex.perceive(case[0])
        return trials.likeliest(percept) == case[1], percept.label == case[1]

    return parallel_map(judge, tested, None)
