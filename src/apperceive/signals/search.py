"""Choosing the frame length, the atoms and the prices for a noisy signal, from that signal alone.

Each candidate learns from a noisier copy of the signal and cleans it, and is scored against a
witness whose noise is independent (see `split_noise`). Risks are in units of the noise variance.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from apperceive.signals import noise_levels
from apperceive.signals.atoms import pulses, waves
from apperceive.signals.budget import too_dense
from apperceive.signals.calibration import Request, price_moves
from apperceive.signals.coder import Channel, Coder
from apperceive.signals.lesson import Lesson
from apperceive.signals.risk import descend, group_means, is_better, split_noise, switch
from apperceive.signals.sampling import excerpts, more_gaps, noise_like
from apperceive.signals.sliding import SlidingCoder, drift
from apperceive.support.checks import Array, Floats, rms
from apperceive.support.progress import stage
from apperceive.support.threads import parallel_map

_EXCERPT, _SEARCHED = 8192, 65536  # The search sees this many samples, in runs of the first size.
_CLEAN = 100  # This far above its noise, a signal needs nearly every atom; none are learnt.
_MARGIN = 0.25  # Standard errors by which a candidate must win.
_HOPELESS = (0.02, 0.08)  # Tuning makes up no larger lag of fixed atoms, and of learnt ones.
# What further learning will take off a risk, for each doubling of a dictionary: on a long signal,
# and on a short one, whose candidates have learnt more already.
_PROMISE = (0.003, 0.001)
_SLACK = 0.1  # Codes this far from their optimum rank the candidates as exact ones do.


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
    wideband: bool = False  # The atoms were learnt on every frequency.


def choose_coder(signals: Array, wishes: Wishes, seed: int, n_jobs: int | None) -> SlidingCoder:
    """Return the best coder for (n_channels, n_samples) signals of zero mean and unit noise."""
    search = _Search(signals, wishes, seed, n_jobs)
    with stage("Choosing the frame length and the atoms", 4) as advance:
        fixed = search.fixed_candidates()
        advance()
        learnt = search.learnt_candidates(_best(fixed).sliding)
        advance()
        families = [learnt] if wishes.n_atoms else [fixed, learnt]
        winner = search.play_off([_best(family) for family in families if family])
        advance()
        sliding = _refined(winner, signals, seed, n_jobs) if winner.learnt else winner.sliding
    # Only learnt real atoms gain from more overlap than eight frames.
    overlap = 16 if winner.learnt and not np.iscomplexobj(signals) else 8
    hop = wishes.hop or max(sliding.frame_length // overlap, 1)
    return replace(sliding, coder=replace(sliding.coder, slack=0.0), hop=hop)


def _refined(winner: _Candidate, signals: Array, seed: int, n_jobs: int | None) -> SlidingCoder:
    """Go on learning from the signals themselves, in turns with filling them if gaps are many."""
    sliding, gaps = winner.sliding, np.isnan(signals)
    for _ in range(2 if gaps.mean() > 0.05 else 1):
        filled, channel = _filled(signals, sliding, n_jobs), sliding.coder.channel
        rest = filled - drift(filled, sliding.drift_width)
        lesson = Lesson(rest, gaps, sliding.frame_length, seed, n_jobs, wideband=winner.wideband)
        channel = Channel(lesson.refine(channel.atoms), channel.process_noise, 1.0)
        sliding = replace(sliding, coder=replace(sliding.coder, channel=channel))
    return sliding


def _filled(signals: Array, sliding: SlidingCoder, n_jobs: int | None) -> Array:
    missing = np.isnan(signals)
    return np.where(missing, sliding.clean(signals, n_jobs), signals) if missing.any() else signals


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
        self.drift = cache(partial(drift, self.noisier))
        # The scores of a short signal are noisy enough, and care costs little there.
        self.is_short = runs.size <= _EXCERPT

    def fixed_candidates(self) -> list[_Candidate]:
        """Score the dictionaries that need no learning."""
        found = self._climb(
            lambda n: self._score(waves(n, self.is_complex), learnt=False), 8, 16, 32, 64, 128, 256
        )
        lengths = [] if self.is_complex else [n for n in self._lengths(32, 64) if 8 <= n <= 128]
        return found + self._all(lambda n: self._score(pulses(n), learnt=False), lengths)

    def learnt_candidates(self, filler: SlidingCoder) -> list[_Candidate]:
        """Score learnt dictionaries over frame lengths, bands, and sizes at the best length."""
        if self.wishes.n_atoms is None and rms(self.noisier - self.drift(64), "x") > _CLEAN:
            return []
        learn = cache(partial(self._learn, _filled(self.noisier, filler, self.n_jobs)))
        lengths = 16, 32, 64, 128, 256
        if not (found := self._climb(partial(learn, False), *lengths)):
            return []
        # Sharp edges spread too thinly to show in a spectrum, so only a trial can tell of them.
        banded = _best(found)
        trial = learn(True, banded.sliding.frame_length)
        if trial and is_better(trial.risk, banded.risk, _MARGIN):
            found = [trial, *self._climb(partial(learn, True), *lengths)]
        if self.wishes.n_atoms is None:
            usual = _best(found)
            n_atoms, length = usual.sliding.coder.channel.atoms.shape
            for size in (2 * n_atoms, n_atoms // 2):
                if _best(found) is usual:
                    found += self._all(partial(learn, usual.wideband, length), [size])
        return found

    def play_off(self, finalists: list[_Candidate]) -> _Candidate:
        """Tune the finalists that have a chance, and return the best."""
        leader = _best(finalists)
        winner = self._tune(leader)
        for rival in finalists:
            lag = _HOPELESS[rival.learnt]
            if rival is not leader and not is_better(leader.risk + lag, rival.risk, _MARGIN):
                # Tuning also fits the witness's noise, so it must overturn the order clearly.
                tuned = self._tune(rival)
                winner = tuned if is_better(tuned.risk, winner.risk, 1.0) else winner
        return winner

    def _tune(self, candidate: _Candidate) -> _Candidate:
        """Return the candidate with its drift and prices moved for as long as the risk falls."""
        start, length = candidate.sliding.coder, candidate.sliding.frame_length
        risk_of = partial(self._risk, learnt=candidate.learnt)
        widths = [switch("drift_width", width * length) for width in (np.inf, 4, 0.5)]
        # The best prices depend on the overlap, so it is brought near the final one.
        sliding = replace(candidate.sliding, hop=self._hop(length, overlap=8))
        sliding, risk = descend(sliding, widths, risk_of, _MARGIN)
        moves = price_moves(Request(self.wishes.attention, persistence=0), start)
        if start.adaptive:
            moves.insert(0, switch("persistence", 1 - start.persistence))
        coder, risk = descend(
            start, moves, lambda trial: risk_of(replace(sliding, coder=trial)), _MARGIN, risk
        )
        return replace(candidate, sliding=replace(sliding, coder=coder), risk=risk)

    def _lengths(self, *lengths: int) -> list[int]:
        if self.wishes.frame_length:
            return [self.wishes.frame_length]
        longest = max(self.noisier.shape[1] // 4, 8)
        if self.wishes.attention == "filter":  # On longer frames it is slow, and blurs the more.
            longest = min(longest, 128)
        return [n for n in lengths if n <= longest]

    def _climb(self, make: Callable[[int], _Candidate | None], *lengths: int) -> list[_Candidate]:
        """Score these frame lengths, and longer ones until one is worse than the last."""
        found = self._all(make, self._lengths(*lengths) or self._lengths(8))
        for length in [] if self.wishes.frame_length else self._lengths(512, 1024):
            if len(found) > 1 and is_better(found[-2].risk, found[-1].risk, 1.0):
                break
            found += self._all(make, [length])
        return found

    def _all(self, make: Callable[..., _Candidate | None], jobs: Iterable) -> list[_Candidate]:
        return [found for found in parallel_map(make, list(jobs), self.n_jobs) if found]

    def _learn(
        self, filled: Array, wideband: bool, length: int, n_atoms: int | None = None
    ) -> _Candidate | None:
        usual = min(length, 64 if self.is_complex else 128, max(filled.size // 128, 8))
        rest, gaps = filled - self.drift(length), np.isnan(self.noisier)
        lesson = Lesson(rest, gaps, length, self.seed, self.n_jobs, wideband=wideband)
        atoms = lesson.learn(self.wishes.n_atoms or n_atoms or usual, 40 if self.is_short else 20)
        candidate = self._score(atoms, learnt=True)
        return candidate and replace(candidate, wideband=wideband)

    def _hop(self, length: int, overlap: int) -> int:
        if self.wishes.hop:
            return self.wishes.hop
        # The filter's process noise is that of one hop, so it is found at a hop like the final one.
        if self.is_short or self.wishes.attention == "filter":
            return max(length // 8, 1)
        return length // overlap | 1  # An even hop could meet symbols at one phase only.

    def _score(self, atoms: Array, *, learnt: bool) -> _Candidate | None:
        """Return the candidate at usual prices, or None if its codes are far from sparse."""
        length, attention = atoms.shape[1], self.wishes.attention
        hop, drift_width = self._hop(length, overlap=4), length if learnt else 4 * length
        frames = sliding_window_view(self.noisier - self.drift(drift_width), length, 1)[:, ::hop]
        process_noise = np.inf
        if attention == "filter":
            process_noise = noise_levels.process_noise(frames, atoms, 1.0, in_play=False)
        channel = Channel(atoms, process_noise, 1.0)
        if attention == "adaptive":
            # A wave stays in its atom as the frame slides; a pulse moves on to another.
            persistence = float(self.is_complex or channel.gram.orthogonal)
            coder = Coder(channel, 2.2 if self.is_complex else 3.2, True, 0.45, persistence, _SLACK)
        else:
            coder = Coder(channel, 1.3 if self.is_complex else 1.7, slack=_SLACK)
        last_resort = channel.gram.orthogonal and length in (8, self.wishes.frame_length)
        if not (last_resort or (learnt and self.wishes.n_atoms)) and too_dense(coder, frames):
            return None
        sliding = SlidingCoder(coder, hop, drift_width)
        return _Candidate(sliding, learnt, self._risk(sliding, learnt=learnt))

    def _risk(self, sliding: SlidingCoder, *, learnt: bool) -> Floats:
        drifts = self.drift(sliding.drift_width)
        clean = drifts + sliding.rebuild(self.noisier - drifts, self.n_jobs)
        doublings = np.log2(sliding.coder.channel.atoms.size / 256) if learnt else 0
        return group_means(abs(clean - self.witness) ** 2) - _PROMISE[self.is_short] * doublings
