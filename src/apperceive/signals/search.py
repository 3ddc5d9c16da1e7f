"""Choosing the frame length, the atoms and the prices for a noisy signal, from that signal alone.

Each candidate learns from a noisier copy of the signal and cleans it, and is scored against a
witness whose noise is independent (see `split_noise`).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.ndimage import binary_opening

from apperceive.signals import atoms as dictionaries
from apperceive.signals import noise_levels
from apperceive.signals.budget import too_dense
from apperceive.signals.calibration import Request, price_moves
from apperceive.signals.coder import Channel, Coder
from apperceive.signals.framing import cut, frame_starts
from apperceive.signals.risk import descend, group_means, is_better, split_noise, switch
from apperceive.signals.sampling import excerpts, more_gaps, noise_like
from apperceive.signals.sliding import SlidingCoder, remove_drift
from apperceive.support.checks import Array, Floats, rms
from apperceive.support.progress import stage
from apperceive.support.threads import parallel_map

_EXCERPT, _SEARCHED = 8192, 65536  # The search sees this many samples, in runs of the first size.
_SEARCH_BATCHES, _FINAL_BATCHES = 40, 120
_CLEAN = 100  # This far above its noise, a signal needs nearly every atom; none are learnt.
_HOPELESS = 0.05  # Tuning makes up no larger lag than this, in units of the noise variance.
_MARGIN = 0.25  # Standard errors by which a candidate must win.


@dataclass(frozen=True)
class Wishes:
    """The checked parameters of a denoiser. None leaves a value to the search."""

    attention: str
    frame_length: int | None
    hop: int | None  # only with a frame length
    n_atoms: int | None


@dataclass(frozen=True, eq=False)
class _Candidate:
    sliding: SlidingCoder
    learnt: bool
    risk: Floats


def choose_coder(signals: Array, wishes: Wishes, seed: int, n_jobs: int | None) -> SlidingCoder:
    """Return the best coder for (n_channels, n_samples) signals of zero mean and unit noise."""
    search = _Search(signals, wishes, seed, n_jobs)
    with stage("Choosing the frame length and the atoms", 4) as advance:
        fixed = search.fixed_candidates()
        search.mend(_best(fixed).sliding)
        advance()
        learnt = search.learnt_candidates()
        advance()
        families = [learnt] if wishes.n_atoms else [fixed, learnt]
        finalists = [_best(family) for family in families if family]
        leader = _best(finalists)
        winner = search.tune(leader)
        for rival in finalists:
            if rival is not leader and not is_better(leader.risk + _HOPELESS, rival.risk, _MARGIN):
                # Tuning also fits the witness's noise, so it must overturn the order clearly.
                tuned = search.tune(rival)
                winner = tuned if is_better(tuned.risk, winner.risk, 1.0) else winner
        advance()
        sliding, channel = winner.sliding, winner.sliding.coder.channel
        if winner.learnt:
            length = sliding.frame_length
            rest = remove_drift(_mended(signals, sliding, n_jobs), sliding.drift_width)
            atoms = dictionaries.learn(rest, length, channel.atoms, _FINAL_BATCHES, seed, n_jobs)
            channel = Channel(atoms, channel.process_noise, 1.0)
    # Only learnt real atoms gain from more overlap than the search used.
    overlap = 16 if winner.learnt and not np.iscomplexobj(signals) else 8
    hop = wishes.hop or max(sliding.frame_length // overlap, 1)
    return replace(sliding, coder=replace(sliding.coder, channel=channel), hop=hop)


def _mended(signals: Array, sliding: SlidingCoder, n_jobs: int | None) -> Array:
    """Fill gaps of one or two samples. Atoms would otherwise learn a regular pattern of them."""
    missing = np.isnan(signals)
    brief = missing & ~binary_opening(missing, np.ones((1, 3)))
    return np.where(brief, sliding.clean(signals, n_jobs), signals) if brief.any() else signals


def _best(candidates: list[_Candidate]) -> _Candidate:
    best = candidates[0]
    for candidate in candidates[1:]:
        if is_better(candidate.risk, best.risk, _MARGIN):
            best = candidate
    return best


class _Search:
    """The two noisy copies, and the candidates that are scored on them."""

    def __init__(self, signals: Array, wishes: Wishes, seed: int, n_jobs: int | None) -> None:
        self.wishes, self.seed, self.n_jobs = wishes, seed, n_jobs
        self.is_complex = np.iscomplexobj(signals)
        budget = _SEARCHED // (1 + self.is_complex)
        run = budget if signals.size <= budget else max(_EXCERPT, 8 * (wishes.frame_length or 0))
        runs = excerpts(signals[..., None], run, budget)[..., 0]
        self.noisier, self.witness = split_noise(runs, noise_like(runs, gaussian=True))
        # More gaps like the signal's own, where the witness has samples, score how they are filled.
        self.noisier[more_gaps(signals, runs.shape, np.random.default_rng(seed))] = np.nan
        self.lesson = self.noisier

    def mend(self, sliding: SlidingCoder) -> None:
        """Fill the brief gaps of the copy that atoms are learnt from."""
        self.lesson = _mended(self.noisier, sliding, self.n_jobs)

    def fixed_candidates(self) -> list[_Candidate]:
        """Score the dictionaries that need no learning."""
        lengths = self._lengths(8, 16, 32, 64, 128, 256, 512, 1024)
        jobs = [partial(dictionaries.waves, n, self.is_complex) for n in lengths]
        if not self.is_complex:
            jobs += [
                partial(dictionaries.pulses, n) for n in self._lengths(32, 64) if 8 <= n <= 128
            ]
        return self._all(lambda make: self._score(make(), learnt=False), jobs)

    def learnt_candidates(self) -> list[_Candidate]:
        """Score learnt dictionaries over frame lengths, and then over sizes at the best length."""
        if self.wishes.n_atoms is None and rms(remove_drift(self.noisier, 64), "x") > _CLEAN:
            return []
        found = self._all(self._learn, self._lengths(16, 32, 64, 128, 256) or self._lengths(8))
        if found and not self.wishes.frame_length and _best(found).sliding.frame_length >= 128:
            found += self._all(self._learn, self._lengths(512, 1024))
        if found and self.wishes.n_atoms is None:
            n_atoms, length = _best(found).sliding.coder.channel.atoms.shape
            found += self._all(partial(self._learn, length), [n_atoms // 2, 2 * n_atoms])
        return found

    def tune(self, candidate: _Candidate) -> _Candidate:
        """Return the candidate with its drift and prices moved for as long as the risk falls."""
        start, length = candidate.sliding.coder, candidate.sliding.frame_length
        widths = [switch("drift_width", width * length) for width in (np.inf, 4, 0.5)]
        sliding, risk = descend(candidate.sliding, widths, self._risk, _MARGIN, candidate.risk)
        moves = price_moves(Request(self.wishes.attention, persistence=0), start)
        if start.adaptive:
            moves.insert(0, switch("persistence", 1 - start.persistence))
        coder, risk = descend(
            start, moves, lambda trial: self._risk(replace(sliding, coder=trial)), _MARGIN, risk
        )
        return _Candidate(replace(sliding, coder=coder), candidate.learnt, risk)

    def _lengths(self, *lengths: int) -> list[int]:
        if self.wishes.frame_length:
            return [self.wishes.frame_length]
        longest = max(self.noisier.shape[1] // 4, 8)
        if self.wishes.attention == "filter":  # On longer frames it is slow, and blurs the more.
            longest = min(longest, 128)
        return [n for n in lengths if n <= longest]

    def _all(self, make: Callable[..., _Candidate | None], jobs: Iterable) -> list[_Candidate]:
        return [found for found in parallel_map(make, list(jobs), self.n_jobs) if found]

    def _learn(self, length: int, n_atoms: int | None = None) -> _Candidate | None:
        usual = min(length, 64 if self.is_complex else 128, max(self.noisier.size // 128, 8))
        n_atoms = self.wishes.n_atoms or n_atoms or usual
        rest = remove_drift(self.lesson, length)
        atoms = dictionaries.learn(rest, length, n_atoms, _SEARCH_BATCHES, self.seed, self.n_jobs)
        return self._score(atoms, learnt=True)

    def _score(self, atoms: Array, *, learnt: bool) -> _Candidate | None:
        """Return the candidate at usual prices, or None if its codes are far from sparse."""
        length, attention = atoms.shape[1], self.wishes.attention
        hop = self.wishes.hop or max(length // 8, 1)
        drift_width = length if learnt else 4 * length
        starts = frame_starts(self.noisier.shape[1], length, hop)
        frames = cut(remove_drift(self.noisier, drift_width), starts, length)
        process_noise = np.inf
        if attention == "filter":
            process_noise = noise_levels.process_noise(frames, atoms, 1.0, in_play=False)
        channel = Channel(atoms, process_noise, 1.0)
        if attention == "adaptive":
            # A wave stays in its atom as the frame slides; a pulse moves on to another.
            persistence = float(self.is_complex or channel.gram.orthogonal)
            coder = Coder(channel, 2.2 if self.is_complex else 3.2, True, 0.45, persistence)
        else:
            coder = Coder(channel, 1.3 if self.is_complex else 1.7)
        last_resort = channel.gram.orthogonal and length in (8, self.wishes.frame_length)
        if not (last_resort or (learnt and self.wishes.n_atoms)) and too_dense(coder, frames):
            return None
        sliding = SlidingCoder(coder, hop, drift_width)
        return _Candidate(sliding, learnt, self._risk(sliding))

    def _risk(self, sliding: SlidingCoder) -> Floats:
        return group_means(abs(sliding.clean(self.noisier, self.n_jobs) - self.witness) ** 2)
