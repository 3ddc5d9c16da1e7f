"""False alarms on simulated seas, over the rate asked for.

`python -m benchmarks.radar_calibration [N_SCENES [TABLE ...]]`, with the tables seas, radars and
glassy. A scene is 8 bins of 131 s. At 1e-4 the figures mean little with fewer than 100 scenes.
"""

import sys

import numpy as np

from apperceive.radar import SEAS, Sea, detect, simulate
from benchmarks.measure import row, table

RATES = (1e-2, 1e-3, 1e-4)
RADARS = ((200, 9.39e9, 4), (500, 3e9, 4), (2500, 35e9, 1))  # PRF, carrier, scenes in proportion
GLASSY = [(25, width, wander) for width in (4, 3, 2, 1) for wander in (0, 3, 10)]
GLASSY += [(0, 2, 3), (-5, 1, 3), (-12, 1, 3), (25, 0.5, 3), (25, 0.2, 3)]  # CNR, width and wander
FIRST_SEED = 2000  # No seed from here on was used in tuning.


def scenes(sea, n_scenes, **radar):
    for seed in range(FIRST_SEED, FIRST_SEED + n_scenes):
        seeds = np.random.default_rng([seed, *str(sea).encode()])
        yield simulate(sea, duration=131.072, n_bins=8, random_state=seeds, **radar).recording


def ratios(recordings, rates=RATES):
    """Return at each rate the share of frames flagged over that rate, and the runs they form."""
    scores = np.hstack([detect(recording).scores for recording in recordings])
    flags = [scores > -np.log10(pfa) for pfa in rates]
    return [
        f"{flagged.mean() / pfa:.2f} ({(flagged[1:] & ~flagged[:-1]).sum():,})"
        for flagged, pfa in zip(flags, rates, strict=True)
    ]


def seas(n_scenes):
    table("Radar: false alarms over those asked for (separate alarms)", "Sea", *RATES)
    for sea in [*SEAS, "random"]:
        row(sea, *ratios(scenes(sea, n_scenes)))


def radars(n_scenes):
    table("Radar: the same on random seas, for other radars", "Radar", "Scenes", *RATES)
    for prf, carrier, times in RADARS:
        found = ratios(scenes("random", times * n_scenes, prf=prf, carrier=carrier))
        row(f"{prf} Hz, {carrier / 1e9:g} GHz", times * n_scenes, *found)


def glassy(n_scenes):
    columns = [f"{bins}, {pfa}" for bins in ("8 bins", "1 bin") for pfa in RATES[:2]]
    table("Radar: the same on glassy seas", "Width", "Wander", "Clutter to noise", *columns)
    for cnr_db, width, wander in GLASSY:
        sea = Sea(cnr_db, 12, 15, width, wander, spike_rate=0)
        whole = list(scenes(sea, max(n_scenes // 5, 1)))
        alone = (recording.select(bins=[k]) for recording in whole for k in range(8))
        found = ratios(whole, RATES[:2]) + ratios(alone, RATES[:2])
        row(f"{width} Hz", f"{wander} Hz", f"{cnr_db} dB", *found)


def main(n_scenes=20, *names):
    for each in (seas, radars, glassy):
        if each.__name__ in names or not names:
            each(int(n_scenes))


if __name__ == "__main__":
    main(*sys.argv[1:])
