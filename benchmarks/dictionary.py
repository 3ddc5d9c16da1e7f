"""`learn_dictionary` against SPAMS's `trainDL`, on patches of scikit-image's photographs."""

from functools import partial

import numpy as np
import spams
from skimage import color, data, util
from sklearn.feature_extraction.image import extract_patches_2d

from apperceive.sparse import learn_dictionary, sparse_encode
from benchmarks.inputs import unit
from benchmarks.measure import duration, lasso_objective, race, row, table

ALPHA = 0.15


def patches(side, n_patches):
    photographs = [util.img_as_float(data.camera())]
    photographs += [color.rgb2gray(load()) for load in (data.astronaut, data.coffee, data.chelsea)]
    cut = partial(extract_patches_2d, patch_size=(side, side), max_patches=n_patches // 3)
    rows = np.concatenate([cut(image, random_state=1) for image in photographs])
    rows = rows.reshape(len(rows), -1)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return unit(np.random.default_rng(1).permutation(rows[rows.std(axis=1) > 1e-6])[:n_patches])


def compare(side, n_atoms):
    X, held_out = np.split(patches(side, 110_000), [100_000])

    def objective(D):
        return lasso_objective(held_out, sparse_encode(held_out, D, ALPHA), D, ALPHA)

    def peer():
        settings = {"K": n_atoms, "lambda1": ALPHA, "iter": 400, "batchsize": 512}
        return spams.trainDL(X.T, numThreads=1, verbose=False, **settings).T

    goal, ours = objective(peer()), partial(learn_dictionary, X, n_atoms, ALPHA, n_jobs=1)
    for n_batches in (60, 80, 110, 150, 220, 300, 400, 600, 900):
        if objective(ours(n_batches=n_batches)) <= goal:
            break
    else:
        raise AssertionError("SPAMS's objective was not reached.")
    other, own, default = race(peer, partial(ours, n_batches=n_batches), ours, repeats=2)
    row(
        f"{n_atoms} × {side * side}",
        f"{duration(other)} to {goal:.4f}",
        f"{duration(own)} ({n_batches} batches)",
        f"{other / own:.1f}x",
        f"{duration(default)} to {objective(ours()):.4f}",
    )


def main():
    table("Dictionary learning", "Atoms × length", "SPAMS", "To the same", "Ratio", "Defaults")
    for side, n_atoms in [(8, 256), (6, 64), (12, 512)]:
        compare(side, n_atoms)
