"""Wall time and peak memory of the commands, start-up included, once their kernels are compiled."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import workloads
from benchmarks.measure import duration, megabytes, row, table

# A tiny, a usual and a tenfold size of each input.
SAMPLES, SECONDS, VARIABLES = (1000, 100_000, 1_000_000), (10, 30, 300), (5, 50, 500)
SIDES, IMAGES = (80, 160, 506), (2, 60, 600)
COMMANDS = (
    "signal denoise signal.npy out.npy",
    "signal learn signal.npy signal.npz",
    "signal encode signal.npz signal.npy out.npy",
    "radar simulate sea.npz --bins 8 --duration {seconds}",
    "radar info sea.npz",
    "radar detect sea.npz",
    "radar evaluate sea.npz --split none",
    "vision learn shapes shapes.npz",
    "vision see dog.png",
    "vision imagine dog --frame {side} --out dream.png",
    "network infer ladder.bif -e v4=low",
)
# A child's peak memory starts from its parent's, so a small process in between does the measuring.
LAUNCHER = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write_inputs(folder, k):
    (folder / "shapes").mkdir(parents=True)
    np.save(folder / "signal.npy", workloads.pulses(SAMPLES[k]))
    workloads.ladder(VARIABLES[k]).write(folder / "ladder.bif")
    images = {f"shapes/{i}": each for i, each in enumerate(workloads.drawings(IMAGES[k])[0])}
    for name, image in (images | {"dog": workloads.picture(SIDES[k])}).items():
        Image.fromarray(np.uint8(255 * image)).save(folder / f"{name}.png")


def measure(arguments, folder):
    """Run Python with some arguments: twice if it is quick. Users' BLAS threads are not limited."""
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command, times = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments], []
    while len(times) < 2 and sum(times) < 2:
        start = time.perf_counter()
        kilobytes = int(subprocess.check_output(command, cwd=folder, env=environment))
        times.append(time.perf_counter() - start)
    return f"{duration(min(times))}, {megabytes(1024 * kilobytes)}"


def main():
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(k)) for k in range(3)]
        for k, folder in enumerate(folders):
            write_inputs(folder, k)
        table("Commands", "Command", "Tiny", "Usual", "Tenfold")
        baseline = measure(["-c", "import numba, sklearn.base"], root)
        row("Baseline: importing Numba and scikit-learn", baseline, "", "")
        for command in ("--help", "demo"):
            row(f"`{command}`", measure(["-m", "apperceive", command], root), "", "")
        for command in COMMANDS:
            lines = [command.format(seconds=SECONDS[k], side=SIDES[k]).split() for k in range(3)]
            cells = map(measure, [["-m", "apperceive", *line] for line in lines], folders)
            row(f"`{' '.join(lines[0][:2])}`", *cells)
