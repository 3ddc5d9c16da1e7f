"""False alarms on simulated seas, over the rate asked for.

`python -m benchmarks.radar_calibration [N_SCENES]`: a scene is 8 bins of 131 s, or 8,184 frames.
At 1e-4 the figures mean little with fewer than 100 scenes, which take several minutes.
"""

import sys

import numpy as np

from apperceive.radar import SEAS, Sea, detect, simulate
from benchmarks.measure import row, table

RATES = (1e-2, 1e-3, 1e-4)
RADARS = ((200, 9.39e9), (500, 3e9), (2500, 35e9))
FIRST_SEED = 2000  # No seed from here on was used in tuning.


def calibration(sea, n_scenes, n_bins=8, **radar):
    """Return the frames, and at each rate the frames flagged and the runs that they form."""
    counts, n_frames = np.zeros((len(RATES), 2)), 0
    for seed in range(FIRST_SEED, FIRST_SEED + n_scenes):
        seeds = np.random.default_rng([seed, *str(sea).encode()])
        scene = simulate(sea, duration=131.072, n_bins=n_bins, random_state=seeds, **radar)
        scores = detect(scene.recording).scores
        n_frames += scores.size
        for count, pfa in zip(counts, RATES, strict=True):
            flagged = scores > -np.log10(pfa)
            count += flagged.sum(), (flagged[1:] & ~flagged[:-1]).sum()
    return n_frames, counts


def report(name, n_frames, counts):
    cells = [
        f"{flagged / (pfa * n_frames):.2f} ({runs:.0f})"
        for (flagged, runs), pfa in zip(counts, RATES, strict=True)
    ]
    row(name, f"{n_frames:,}", *cells)


def main(n_scenes=20):
    table("Radar: false alarms over those asked for (separate alarms)", "Sea", "Frames", *RATES)
    for sea in [*SEAS, "random"]:
        report(sea, *calibration(sea, n_scenes))
    table("Radar: the same on random seas, for other radars", "Radar", "Frames", *RATES)
    for prf, carrier in RADARS:
        counts = calibration("random", n_scenes // 4 + 1, prf=prf, carrier=carrier)
        report(f"{prf} Hz, {carrier / 1e9:g} GHz", *counts)
    glassy_table(n_scenes // 20 + 1)


def glassy_table(n_scenes):
    table("Radar: the same on glassy seas", "Width, wander and bins", "Frames", *RATES)
    for width, wander in ((4, 0), (4, 6), (2, 0), (2, 6)):
        sea = Sea(25, 12, 15, width, wander, spike_rate=0)
        for n_bins in (8, 1):
            counts = calibration(sea, n_scenes * 8 // n_bins, n_bins)
            report(f"{width} Hz, {wander} Hz, {n_bins}", *counts)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
