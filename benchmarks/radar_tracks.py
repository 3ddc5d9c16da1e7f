"""How well tracks start and end with a target that spills into other bins, on simulated seas."""

from itertools import product

import numpy as np

from apperceive.radar import Target, detect, simulate
from benchmarks.measure import row, table

FIRST_SEED = 3000  # No seed from here on was used in tuning.
SCENES = list(product(("moderate", "choppy", "swell", "high", "low", "calm"), (3, 8), range(5)))


def track_times(found):
    return [track.times for track in found.tracks]


def flagged_times(found):
    """Return the times of each run of frames in which some bin is flagged."""
    frames = np.flatnonzero(found.detected.any(axis=1))
    return np.split(found.times[frames], np.flatnonzero(np.diff(frames) > 1) + 1)


def lateness(runs, target):
    """Return the seconds by which the runs that overlap a target start and end late, or NaN."""
    runs = [run for run in runs if len(run) and run[-1] > target.start and run[0] < target.end]
    times = np.concatenate(runs or [[np.nan]])
    return times.min() - target.start, times.max() - target.end


def spreads(errors):
    cells = np.nanquantile(errors, [0.5, 0.1, 0.9], axis=0).reshape(3, -1).T
    return ["{:z.1f} ({:z.1f} to {:z.1f})".format(*cell) for cell in cells]


def main():
    columns = ("Found", "Start", "End", "Over 1 s long", "Over 1 s short", "Worst overrun")
    title = "Radar: a track's error in s (median, and 10 to 90%), among 3 or 8 bins"
    table(title, "Ratio", "Lasts", *columns, "End of the flags")
    for case, (scr_db, lasts) in enumerate(product((20, 5, -5), (1, 3, 10))):
        target, errors = Target(1, scr_db, start=12, end=12 + lasts), []
        for seed, (sea, n_bins, _) in enumerate(SCENES, FIRST_SEED + case * len(SCENES)):
            scene = simulate(sea, target, duration=32, n_bins=n_bins, random_state=seed)
            found = detect(scene.recording)
            errors.append([lateness(runs(found), target) for runs in (track_times, flagged_times)])
        start, end, _, flags_end = spreads(errors)
        over = np.array([track for track, _ in errors if not np.isnan(track[0])]) * [-1, 1]
        counts = (over > 1).any(axis=1).sum(), (over < -1).any(axis=1).sum()
        cells = len(over), start, end, *counts, f"{over.max():.1f}", flags_end
        row(f"{scr_db} dB", f"{lasts} s", *cells)


if __name__ == "__main__":
    main()
