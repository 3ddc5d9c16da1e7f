"""Time and peak memory of the public functions, on a tiny, a usual and a tenfold input."""

import tempfile
import tracemalloc
from collections import defaultdict
from pathlib import Path

from benchmarks.measure import duration, megabytes, race, row, table
from benchmarks.workloads import WORKLOADS


def quickest(call):
    """Return the time of a slow call, or the least of several turns of a quick one."""
    (first,) = race(call, repeats=1)
    return first if first > 0.5 else min(first, *race(call, repeats=min(int(1 / first), 7)))


def peak_memory(call):
    """Kernels do not allocate, so NumPy's account is all but that of the libraries' own code."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main(workloads=WORKLOADS):
    for workload, unit, sizes in workloads:
        cells, baselines = defaultdict(list), {}
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                for baseline, theirs, calls in workload(size, Path(folder)):
                    reference = quickest(theirs)
                    for name, call in calls.items():
                        peak, seconds = peak_memory(call), quickest(call)
                        ratio = float(f"{reference / seconds:.2g}")
                        cells[name].append(f"{duration(seconds)}, {megabytes(peak)}, {ratio:g}x")
                        baselines[name] = baseline
        table(f"By the number of {unit}", "Call", *(f"{size:,}" for size in sizes), "Baseline")
        for name, measured in cells.items():
            row(f"`{name}`", *measured, baselines[name])
