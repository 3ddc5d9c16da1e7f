"""Wall time of the commands, start-up included, once their kernels are compiled."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.inputs import add_noise
from benchmarks.measure import duration, race, row, table

COMMANDS = (
    "--help",
    "signal denoise 2000.npy out.npy",
    "signal denoise 100000.npy out.npy",
    "signal denoise 2000000.npy out.npy",
    "signal learn 100000.npy model.npz",
    "signal encode model.npz 100000.npy out.npy",
    "demo",
)


def main():
    table("Commands", "Command (files are named by their samples)", "Time")
    with tempfile.TemporaryDirectory() as folder:
        for n_samples in (2000, 100_000, 2_000_000):
            phase = np.arange(n_samples) / 40 + 3 * np.sin(np.arange(n_samples) / 900)
            np.save(Path(folder) / f"{n_samples}.npy", add_noise(np.cos(phase) ** 9, 3, 1)[0])
        for command in COMMANDS:
            arguments = [sys.executable, "-m", "apperceive", *command.split()]
            run = partial(subprocess.run, arguments, cwd=folder, check=True, capture_output=True)
            row(f"`{command}`", duration(race(run, repeats=2)[0]))
