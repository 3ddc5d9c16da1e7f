"""Write the default radar detector's table of scores on white noise.

`python -m benchmarks.radar_thresholds [FRAME ...]` takes half a minute for each frame length.
"""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

from apperceive.radar import evidence, significance
from apperceive.radar.engine import PERIOD, Engine
from apperceive.radar.framing import HOPS_PER_STEP, Average
from apperceive.radar.seas import white_noise
from apperceive.radar.significance import FRAMES, LEVELS, MEMORIES

N_PULSES = 200_000_000
USUAL_FRAME = 256  # It gets twice the pulses, and lends its tail to the longer frames.
LEAST_EVENTS = 25


def noise_evidence(frame):
    """Return both filters' evidence, as (n_bins, n) arrays."""
    rng, period = np.random.default_rng(frame), PERIOD * 2 * frame
    n_bins = max(2048 // frame, 1)
    n_periods = N_PULSES * (1 + (frame == USUAL_FRAME)) // (period * n_bins)
    moving, steady = [], []
    # Inside the clutter's band the margin over the receiver's noise counts for nothing.
    with patch.object(evidence, "NOISE_MARGIN", 0.0):
        engine = Engine(white_noise((n_bins, period), rng).T, frame, frame / 0.256, None)
        for _ in range(n_periods):
            for part in engine.run(white_noise((n_bins, period), rng).T):
                moving.append(part.moving)
                steady.append(part.steady)
    return np.concatenate(moving, axis=1), np.concatenate(steady, axis=1)


def quantiles(values, memory, usual):
    """Return the quantiles at LEVELS. Where events are too few, the tail is exponential."""
    scores = Average(memory, np.full(len(values), values.mean()))(values).ravel()
    deepest = max(np.log10(len(scores) / (LEAST_EVENTS * max(memory / 3, 1))), 1.5)
    levels = np.array(LEVELS)
    found = np.quantile(scores, 1 - 10 ** -np.minimum(levels, deepest))
    slope = np.diff(np.quantile(scores, 1 - 10 ** -np.array([deepest - 1, deepest])))[0]
    if usual:
        slope = usual[-1] - usual[-2]
    return [float(f"{q:.6g}") for q in found + slope * np.maximum(levels - deepest, 0)]


def main(frames=FRAMES):
    path = Path(significance.__file__).with_name(significance.TABLE_FILE)
    table = json.loads(path.read_text()) if path.exists() else {}
    for frame in frames:
        entry = table[str(frame)] = {}
        for kind, values in zip(("moving", "steady"), noise_evidence(frame), strict=True):
            stride = HOPS_PER_STEP if kind == "steady" else 1
            usual = table[str(USUAL_FRAME)][kind] if frame > USUAL_FRAME else [None] * len(MEMORIES)
            entry[kind] = [
                quantiles(values, memory / stride, row)
                for memory, row in zip(MEMORIES, usual, strict=True)
            ]
        lines = [f'"{key}": {json.dumps(table[key])}' for key in sorted(table, key=int)]
        path.write_text("{\n" + ",\n".join(lines).replace("], [", "],\n  [") + "\n}\n")


if __name__ == "__main__":
    main([int(frame) for frame in sys.argv[1:]] or FRAMES)
