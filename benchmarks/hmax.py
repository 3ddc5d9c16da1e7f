"""The speed of HMAX and of the Bayesian HMAX on one thread, against PyTorch HMAX."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from skimage import data

from apperceive.vision import HMAX, Architecture, BayesianHMAX, Matching, read_image, stimuli
from apperceive.vision.images import resize
from benchmarks.measure import duration, race, row, table
from benchmarks.perception import pytorch_hmax

STEPS = """
import sys, apperceive
from apperceive.vision import stimuli
apperceive.load(sys.argv[1]).propagate(stimuli.kanizsa(), 4, accumulate=True)
print(open("/proc/self/status").read())
"""


def main():
    images, names = stimuli.shapes()
    upward(images[::5], names[::5])
    feedback(images, names)


def upward(images, names):
    """The peer takes only 400 prototypes a size, so both models are given as many."""
    tables, peer = Architecture(s2=Matching(prototypes=400)), pytorch_hmax()
    hmax = HMAX(tables, n_jobs=1).fit(images, names)
    photograph = read_image(data.camera())
    inputs = {"Silhouette": stimuli.shape("horse")} | {
        f"Photograph, {side} px": resize(photograph, (side, side)) for side in (160, 64, 400)
    }
    table("Upward, 1,600 prototypes", "Image", "PyTorch", "HMAX", "Ratio", "Bayesian", "Ratio")
    for name, image in inputs.items():
        bayesian = BayesianHMAX(tables, frame=len(image), n_jobs=1).fit(images[:4], names[:4])
        theirs, *ours = race(
            torch.no_grad()(lambda image=image: peer(torch.from_numpy(image)[None, None])),
            lambda image=image: hmax.transform([image]),
            lambda image=image, model=bayesian: model.feedforward(image),
        )
        cells = [cell for each in ours for cell in (duration(each), f"{theirs / each:.1f}x")]
        row(name, duration(theirs), *cells)


def feedback(images, names):
    header = "Learning 60 shapes", "Upward pass", "Four steps", "With accumulation", "Peak memory"
    table("Full size, 1,000 prototypes", "Model", *header)
    hmax, figure = HMAX(n_jobs=1), np.asarray(stimuli.kanizsa())
    times = race(lambda: hmax.fit(images, names), repeats=1), race(lambda: hmax.transform([figure]))
    row("HMAX", *map(duration, np.concatenate(times)), "", "", "")
    for name in ("three-level", "alternative", "four-level"):
        model = BayesianHMAX(name, n_jobs=1)
        (learning,) = race(lambda model=model: model.fit(images, names), repeats=1)
        times = race(
            lambda model=model: model.feedforward(figure),
            lambda model=model: model.propagate(figure, 4),
            lambda model=model: model.propagate(figure, 4, accumulate=True),
            repeats=2,
        )
        row(f"Bayesian, {name}", *map(duration, (learning, *times)), peak_memory(model))


def peak_memory(model):
    """The most that a new process holds while it loads a model and takes four steps (Linux)."""
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.npz")
        status = subprocess.check_output([sys.executable, "-c", STEPS, path], text=True)
    kilobytes = re.search(r"VmHWM:\s*(\d+)", status)[1]
    return f"{int(kilobytes) * 1024 / 1e9:.2f} GB"
