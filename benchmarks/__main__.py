"""Run the benchmarks and print their results as Markdown tables."""

import argparse
import importlib
import os

NAMES = (
    *("lasso", "dictionary", "cognit", "simulation", "denoising"),
    *("statespace", "networks", "radar", "radar_accuracy", "radar_calibration", "radar_tracks"),
    *("perceptors", "perceptors_accuracy"),
    *("recognition", "completion", "natural_images", "perception"),
    *("hmax", "hmax_recognition", "hmax_feedback"),
    *("functions", "commands"),
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default all")
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"unknown benchmark {', '.join(unknown)}")

# One thread against one thread, with the best BLAS kernels for this processor. Set before NumPy.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

for name in names:
    importlib.import_module(f"benchmarks.{name}").main()
