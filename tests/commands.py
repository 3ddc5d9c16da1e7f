"""Running commands in this process, and the small inputs that all of them need."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
from PIL import Image

from apperceive import radar
from apperceive.cli import main
from apperceive.signals import Denoiser
from apperceive.vision import Cortex, stimuli

NOISY = np.sin(np.arange(400) / 5) + np.random.default_rng(0).normal(0, 0.2, 400)
NETWORK = """
variable rain { type discrete [ 2 ] { yes, no }; }
variable wet { type discrete [ 2 ] { yes, no }; }
probability ( rain ) { table 0.2, 0.8; }
probability ( wet | rain ) { (yes) 0.9, 0.1; (no) 0.05, 0.95; }
"""


def run(*arguments):
    """Return a command's status, standard output and standard error."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return stop.code, out.getvalue(), err.getvalue()
    raise AssertionError("A command must exit.")


def save_shape(path, name):
    Image.fromarray(np.uint8(255 * stimuli.shape(name))).save(path)


def write_inputs(folder):
    """Write an input of each kind, and a model for signals and for images."""
    np.save(folder / "in.npy", NOISY)
    Denoiser(16).fit(NOISY).save(folder / "denoiser.npz")
    (folder / "sea").mkdir()
    scene = radar.simulate("moderate", radar.Target(1, 10), duration=6, n_bins=3)
    scene.save(folder / "sea/scene.npz")
    table = scene.recording.samples[:, 1].astype(complex).reshape(-1, 1).view(float)
    np.savetxt(folder / "sea/table.csv", table, "%.5g", ",", header="prf = 1000\nI,Q")
    (folder / "shapes").mkdir()
    for name in ("cat", "fish"):
        save_shape(folder / f"shapes/{name}.png", name)
    Cortex().fit(sorted(folder.glob("shapes/*")), ["cat", "fish"]).save(folder / "cortex.npz")
    (folder / "net.bif").write_text(NETWORK)


def contents():
    """Return every file under the working folder."""
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
