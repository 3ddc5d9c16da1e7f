"""The bootstrap particle filter with which Amiri (2014, section 6.5.2) follows a Doppler peak."""

import numpy as np

from apperceive.support.checks import Floats, Indices, for_kernel
from apperceive.support.jit import kernel

_JITTER = 0.5  # cells a frame
_N_MOVES = 1021  # The frames after which the random moves are used again.
_TINY = 1e-300


def follow_with_particles(power: Floats, count: int) -> tuple[Floats, Indices]:
    """Return the power that `count` particles foresaw in each spectrum, and their likeliest cell.

    `power` is (n_frames, n_cells), and is the likelihood. Four particles a frame restart anywhere.
    """
    n_frames, n_cells = power.shape
    moves, combs = random_moves(n_cells, count)
    particles = np.linspace(0, n_cells, count, endpoint=False)
    foreseen, places = np.empty(n_frames), np.empty(n_frames, np.int64)
    work = (np.empty(count), np.empty(count), np.empty(count + 1, np.int64), np.empty(n_cells))
    _follow(for_kernel(power, float), moves, combs, particles, foreseen, places, *work)
    return foreseen, places


def random_moves(n_cells: int, count: int) -> tuple[Floats, Floats]:
    """Return each frame's moves of the particles, and the offset of its comb for resampling."""
    rng = np.random.default_rng(0)
    moves = rng.normal(0, _JITTER, (_N_MOVES, count))
    moves[:, :: count // 4] = rng.uniform(0, n_cells, moves[:, :: count // 4].shape)
    return moves, rng.random(_N_MOVES)


@kernel
def _follow(
    power: Floats,
    moves: Floats,
    combs: Floats,
    particles: Floats,
    foreseen: Floats,
    places: Indices,
    moved: Floats,
    sums: Floats,
    parents: Indices,
    masses: Floats,
) -> None:
    count, n_cells = len(particles), power.shape[1]
    for t in range(len(power)):
        move, comb, total = moves[t % len(moves)], combs[t % len(moves)], 0.0
        for k in range(count):
            place = particles[k] + move[k]
            moved[k], parents[k] = place - n_cells * np.floor((place + 0.5) / n_cells), 0
        for cell in range(n_cells):
            masses[cell] = 0
        for k in range(count):
            cell = min(int(moved[k] + 0.5), n_cells - 1)
            masses[cell] += power[t, cell]
            total += power[t, cell] + _TINY
            sums[k] = total
        foreseen[t], best = total / count, 0
        for cell in range(n_cells):
            best = cell if masses[cell] > masses[best] else best
        places[t] = best
        # Systematic resampling without branches: mark where each particle's offspring start.
        for k in range(1, count):
            parents[min(int(sums[k - 1] * (count / total) + 1 - comb), count)] = k
        parent = 0
        for k in range(count):
            parent = max(parent, parents[k])
            particles[k] = moved[parent]
