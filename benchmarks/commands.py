"""Wall time and peak memory of the commands, start-up included, and the time of their first use."""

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
COMMANDS = {
    "signal denoise": "signal.npy out.npy",
    "signal learn": "signal.npy signal.npz",
    "signal encode": "signal.npz signal.npy out.npy",
    "radar simulate": "sea.npz --bins 8 --duration {seconds}",
    "radar info": "sea.npz",
    "radar detect": "sea.npz",
    "radar evaluate": "sea.npz --split none",
    "radar train --perceptor cn-pa --batches 20": "sea.npz --out cn.npz",
    "radar train --perceptor cscn-pa --batches 20": "sea.npz --out cscn.npz",
    "vision learn": "shapes shapes.npz",
    "vision see": "dog.png",
    "vision imagine": "dog --frame {side} --out dream.png",
    "vision learn --kind hmax": "shapes hmax.npz",
    "vision see --model hmax.npz": "dog.png",
    "vision learn --kind bayesian-hmax": "shapes bayesian.npz",
    "vision see --model bayesian.npz --steps 4": "dog.png",
    "network infer": "ladder.bif -e v4=low",
}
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


def run(arguments, folder, **variables):
    """Run Python as users do: with BLAS's threads not limited, and its bytecode kept."""
    environment = {
        name: value
        for name, value in (os.environ | variables).items()
        if not name.endswith(("NUM_THREADS", "DONTWRITEBYTECODE"))
    }
    command, start = (
        [sys.executable, "-c", LAUNCHER, sys.executable, *arguments],
        time.perf_counter(),
    )
    kilobytes = int(subprocess.check_output(command, cwd=folder, env=environment))
    return time.perf_counter() - start, 1024 * kilobytes


def measure(arguments, folder):
    """Return the best of up to three runs, as many as begin within four seconds."""
    runs = []
    while len(runs) < 3 and sum(seconds for seconds, _ in runs) < 4:
        runs.append(run(arguments, folder))
    return f"{duration(min(runs)[0])}, {megabytes(min(runs)[1])}"


def first_use(arguments, folder):
    """Return the time of a run with nothing compiled, and then fill the usual cache."""
    with tempfile.TemporaryDirectory() as empty:
        seconds, _ = run(arguments, folder, NUMBA_CACHE_DIR=empty)
    run(arguments, folder)
    return duration(seconds)


def main():
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(k)) for k in range(3)]
        for k, folder in enumerate(folders):
            write_inputs(folder, k)
        table("Commands", "Command", "First use", "Tiny", "Usual", "Tenfold")
        baseline = measure(["-c", "import numba, sklearn.base"], root)
        row("Baseline: importing Numba and scikit-learn", "", baseline, "", "")
        for command in ("--help", "demo"):
            line = ["-m", "apperceive", command]
            row(f"`{command}`", first_use(line, root), measure(line, root), "", "")
        for command, rest in COMMANDS.items():
            lines = [
                f"-m apperceive {command} {rest}".format(seconds=SECONDS[k], side=SIDES[k]).split()
                for k in range(3)
            ]
            row(f"`{command}`", first_use(lines[0], folders[0]), *map(measure, lines, folders))
