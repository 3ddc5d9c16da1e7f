"""The radar detector's speed and scaling, beside the baselines."""

import tracemalloc
from functools import partial

import numpy as np

from apperceive.radar import METHODS, DetectionStream, Target, detect, simulate
from benchmarks.measure import duration, race, row, table

PRF, N_PULSES, N_BINS = 1000, 131_072, 14


def stream(samples, laps=1):
    detector = DetectionStream(PRF, 1e-2)
    for _ in range(laps):
        for chunk in np.array_split(samples, len(samples) // PRF):
            detector.push(chunk)


def main():
    scene = simulate("moderate", Target(6), duration=N_PULSES / PRF, n_bins=N_BINS).recording
    x = np.ascontiguousarray(scene.samples)
    run = partial(detect, prf=PRF, pfa=1e-2)
    run(x[:20_000])

    table("Radar: 14 bins of 131,072 pulses", "Detector", "Time", "Times real time")
    calls = {
        "bayes, all cores": partial(run, x),
        "bayes, one thread": partial(run, x, n_jobs=1),
        "bayes, streamed a second at a time": partial(stream, x),
    }
    baselines = {method: partial(run, x, method=method) for method in METHODS[1:]}
    for group, repeats in ((calls, 7), (baselines, 1)):
        for name, seconds in zip(group, race(*group.values(), repeats=repeats), strict=True):
            row(name, duration(seconds), f"{N_PULSES / PRF / seconds:.0f}")

    table("Radar: scaling", "Pulses", "Bins", "Time", "Ratio")
    sizes = [x, np.tile(x, (10, 1)), np.tile(x, (1, 10))]
    times = race(*(partial(run, samples) for samples in sizes), repeats=2)
    for samples, seconds in zip(sizes, times, strict=True):
        row(f"{len(samples):,}", samples.shape[1], duration(seconds), f"{seconds / times[0]:.1f}")

    table("Radar: the stream's peak memory on 14 bins", "Seconds streamed", "Memory")
    for laps in (1, 10):
        tracemalloc.start()
        stream(x[:30_000], laps)
        row(30 * laps, f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    main()
