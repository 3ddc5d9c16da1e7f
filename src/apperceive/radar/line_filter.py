"""The Bayesian forward filter that follows a spectral line over Doppler and chirp.

In each frame the belief drifts by half a hop at each chirp, the chirp may change, and it drifts
again. A little of it restarts anywhere. It is then multiplied by the likelihood ratio of a line in
each cell, and the normaliser is the frame's evidence for a line against none.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apperceive.radar.spectra import MARGIN, work_space, wrap, wrapped
from apperceive.support.checks import Array, Floats, for_kernel
from apperceive.support.jit import kernel, routine

Pair = tuple[np.float32, np.float32]
HIDDEN, CAP = 0.5, 40.0  # The first lets a line fade; the second bounds what one frame can prove.
_TAPS = _MOST_CHIRPS = 5
_FOCUSED = (0.05, 0.3)  # The share of the belief that places a line: without credit, and with most.
_NEARBY, _ELSEWHERE = 8, 40  # cells
_STREAK, _CREDIT, _MOST_CREDIT = 0.6, 0.97, 4.0  # What each keeps of itself a frame, and nats.


class Likelihood(NamedTuple):
    """The likelihood ratio of a contrast U: (HIDDEN + (1 + U/scale)^power) / level.

    It is about 1 on average in noise. The power is 2 or 4, and the lower favours faint lines that
    last over brief bright ones.
    """

    power: int
    scale: float
    level: float


@dataclass(frozen=True)
class Motion:
    """How a line moves. Doppler is in cells, and a chirp in cells a hop."""

    chirps: tuple[float, ...]
    blur: float  # The standard deviation of the Doppler's jitter in half a hop.
    restart: float
    chirp_jitter: float = 1.0
    chirp_memory: float = 0.72

    def drift(self) -> tuple[Array, Array]:
        """Return half a hop's move at each chirp: whole cells, and taps for what is left."""
        moves = np.array(self.chirps) / 2
        shifts = np.rint(moves).astype(np.int64)
        offsets = np.arange(_TAPS) - _TAPS // 2 - (moves - shifts)[:, None]
        return shifts, _gaussian_rows(offsets / self.blur)

    def turns(self) -> Array:
        """Return the chance that each chirp (row) is followed by each other (column)."""
        chirps = np.array(self.chirps)
        return _gaussian_rows((chirps - self.chirp_memory * chirps[:, None]) / self.chirp_jitter)


class LineFilter:
    """One filter for each of several bins."""

    def __init__(self, motion: Motion, likelihood: Likelihood, n_bins: int, n_cells: int) -> None:
        n_chirps = len(motion.chirps)
        arrivals = np.zeros((n_chirps, _MOST_CHIRPS), np.float32)
        arrivals[:, :n_chirps] = motion.turns().T
        self.model = (*motion.drift(), arrivals, motion.restart, *likelihood)
        self.beliefs = work_space(n_bins * n_chirps, n_cells).reshape(n_bins, n_chirps, -1)
        self.beliefs += 1 / (n_chirps * n_cells)
        self.totals = np.ones(n_bins)  # Of each belief, which is normalised as it is next used.
        self.held = np.zeros((n_bins, 4))  # See `_locate`.

    def __call__(self, contrasts: Array, power: Array, ignored: Array) -> tuple[Floats, Floats]:
        """Return each frame's log evidence, and the line's Doppler in cycles a pulse.

        `contrasts` is (n_bins, n_frames, n_chirps, n_cells) and is overwritten; `power` lacks the
        chirps. Cells that are set in `ignored`, (n_bins, n_cells), give no evidence either way.
        """
        n_bins, n_frames, _, n_cells = contrasts.shape
        evidence, places = np.empty((2, n_bins, n_frames))
        work, masks = work_space(_MOST_CHIRPS + 1, n_cells), for_kernel(ignored, np.float32)
        state = (self.beliefs, self.totals, self.held)
        _follow(
            contrasts,
            for_kernel(power, np.float32),
            masks,
            *self.model,
            *state,
            evidence,
            places,
            work,
        )
        return evidence, wrapped(places / n_cells)


def _gaussian_rows(deviations: Floats) -> Array:
    weights = np.exp(-0.5 * deviations**2)
    weights[weights < 1e-6] = 0  # Their products would be subnormal, which is slow.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@routine
def _mix(a: Array, b: Array, c: Array, d: Array, e: Array, weights: Array, out: Array) -> None:
    wa, wb, wc, wd, we = weights[0], weights[1], weights[2], weights[3], weights[4]
    for f in range(len(out)):
        out[f] = wa * a[f] + wb * b[f] + wc * c[f] + wd * d[f] + we * e[f]


@routine
def _drift(source: Array, shift: int, taps: Array, target: Array) -> None:
    wrap(source)
    x, out = source[MARGIN - shift - 2 :], target[MARGIN : len(target) - MARGIN]
    wa, wb, wc, wd, we = taps[0], taps[1], taps[2], taps[3], taps[4]
    for f in range(len(out)):
        out[f] = wa * x[f + 4] + wb * x[f + 3] + wc * x[f + 2] + wd * x[f + 1] + we * x[f]


@routine
def _dim(ratios: Array, power: Array, mask: Array) -> None:
    """Dim what is far weaker than a line at the cap, such as its image or its harmonics.

    These would reach the cap too, and the filter could follow any of them.
    """
    strongest = np.float32(0)
    for row in ratios:
        n_capped = np.int32(0)
        for f in range(len(row)):
            n_capped = np.int32(n_capped + (row[f] > np.float32(CAP)))
        for f in range(len(row) if n_capped else 0):
            if row[f] > CAP and not mask[f]:
                strongest = max(strongest, power[f])
    if strongest:
        slope = np.float32(2 * CAP) / strongest
        for row in ratios:
            for f in range(len(row)):
                row[f] = row[f] if row[f] < slope * power[f] else slope * power[f]


@routine
def _weigh(
    belief: Array, ratios: Array, mask: Array, restart: Pair, curve: Pair, neutral: np.float32
) -> np.float32:
    """Restart some of the belief, multiply it by the likelihood, and return its sum."""
    (stay, floor), (slope, steep), total = restart, curve, np.float32(0)
    for f in range(len(ratios)):
        u = ratios[f] if ratios[f] < np.float32(CAP) else np.float32(CAP)
        root = np.float32(1) + slope * (u + mask[f] * (neutral - u))
        root *= root if steep else np.float32(1)
        belief[f] = (stay * belief[f] + floor) * (np.float32(HIDDEN) + root * root)
        total += belief[f]
    return total


@routine
def _between(start: float, end: float, n_cells: int) -> float:
    """Return the shorter way round from one cell to another."""
    return (end - start + n_cells / 2) % n_cells - n_cells / 2


@routine
def _peak(belief: Array, total: float, focus: float, marginal: Array) -> tuple[float, float]:
    """Return the likeliest cell, and the share of the belief near it; 0 if under `focus`."""
    n_cells, n_high, least = len(marginal) - 2 * MARGIN, 0, np.float32(focus * total / 5)
    for f in range(len(marginal)):
        marginal[f] = 0
    for chirp in range(len(belief)):
        row = belief[chirp]
        for f in range(len(marginal)):
            marginal[f] += row[f]
    inner = marginal[MARGIN:]
    for f in range(n_cells):
        n_high += inner[f] > least
    if not n_high:
        return 0.0, 0.0
    best, peak = np.float32(0), 0
    for f in range(n_cells):
        if inner[f] > best:
            best, peak = inner[f], f
    wrap(marginal)
    mass = moment = 0.0
    for k in range(-2, 3):
        mass += marginal[MARGIN + peak + k]
        moment += k * marginal[MARGIN + peak + k]
    return peak + moment / mass, mass / total if mass > focus * total else 0.0


@routine
def _locate(peak: float, mass: float, evidence: float, n_cells: int, held: Floats) -> float:
    """Return the line's cell, which falls back to its mean while the line is hidden.

    `held` is that cell, its mean, the streak of recent evidence, and the credit that the line has
    earned. To move elsewhere, the streak must outweigh the credit.
    """
    streak, credit = _STREAK * max(held[2], 0.0) + evidence, _CREDIT * held[3]
    step, offset = _between(held[0], peak, n_cells), _between(held[1], peak, n_cells)
    is_new = abs(step) >= _NEARBY and abs(offset) >= _ELSEWHERE
    bar = credit if is_new else 0.0 if abs(step) < _NEARBY else 0.3 * credit
    if mass and evidence > 0.1 * credit and streak > bar:
        held[0], held[1] = peak, held[1] + offset * (1.0 if is_new else 0.15)
        credit = min(max(credit, streak), _MOST_CREDIT)
    else:
        held[0] += 0.2 * _between(held[0], held[1], n_cells)
    held[2], held[3] = streak, credit
    return held[0]


@kernel
def _follow(
    contrasts: Array,
    powers: Array,
    masks: Array,
    shifts: Array,
    taps: Array,
    arrivals: Array,
    restart: float,
    power: int,
    scale: float,
    level: float,
    beliefs: Array,
    totals: Floats,
    held: Floats,
    evidence: Floats,
    places: Floats,
    work: Array,
) -> None:
    n_bins, n_frames, n_chirps, n_cells = contrasts.shape
    floor, spare = np.float32(restart / (n_chirps * n_cells)), work[_MOST_CHIRPS]
    curve = np.float32(1 / scale), np.float32(power == 4)
    neutral = np.float32(scale * ((level - HIDDEN) ** (1 / power) - 1))
    for index in range(n_bins):
        belief, mask = beliefs[index], masks[index]
        for frame in range(n_frames):
            _dim(contrasts[index, frame], powers[index, frame], mask)
            for c in range(n_chirps):
                _drift(belief[c], shifts[c], taps[c], work[c])
            stay, total = np.float32((1 - restart) / totals[index]), 0.0
            for c in range(n_chirps):
                _mix(work[0], work[1], work[2], work[3], work[4], arrivals[c], spare)
                _drift(spare, shifts[c], taps[c], belief[c])
                row, ratios = belief[c][MARGIN:], contrasts[index, frame, c]
                total += np.float64(_weigh(row, ratios, mask, (stay, floor), curve, neutral))
            totals[index], gain = total, np.log(total / level)
            focus = _FOCUSED[0] + (_FOCUSED[1] - _FOCUSED[0]) * held[index, 3] / _MOST_CREDIT
            peak, mass = _peak(belief, total, focus, spare) if gain > 0 else (0.0, 0.0)
            evidence[index, frame] = gain
            places[index, frame] = _locate(peak, mass, gain, n_cells, held[index])
