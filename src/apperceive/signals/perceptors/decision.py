"""Attention at the top: a filter over the frames' evidence, and the log odds that it stands for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from apperceive.signals.perceptors.attention import Attention
from apperceive.support.checks import Array, Floats

_AGE_STEP = 2.0  # Between the numbers of frames at which log odds are fitted.


@dataclass(frozen=True, eq=False)
class Decision:
    """The filter's memory, and the line from its mean to log odds after each of `ages` frames."""

    memory: float  # in pulses; 0 is no filter
    ages: Floats
    slopes: Floats
    offsets: Floats
    prior: float  # The log odds before the first frame.
    blank: float  # The evidence of a silent frame: that of the background.


class Verdict:
    """The state of a decision over a group of streams."""

    def __init__(self, decision: Decision, n_streams: int) -> None:
        self.decision, self.age = decision, 0
        self.filter = Attention([decision.memory], n_streams, np.dtype(float))

    def __call__(self, evidence: Floats) -> Floats:
        """Return the log odds after each of the next (n_streams, n_frames) frames."""
        known, start = self.decision, self.age
        means = np.where(np.isnan(evidence), known.blank, evidence).astype(float, order="C")
        self.filter(means[:, :, None])
        self.age += means.shape[1]
        ages = np.arange(start + 1, self.age + 1)
        slopes, offsets = (np.interp(ages, known.ages, y) for y in (known.slopes, known.offsets))
        return slopes * means + offsets


def fit_decision(
    evidence: Floats, labels: Array, memory: float | None, share: float, longest: float = np.inf
) -> Decision:
    """Fit on held-out (n_streams, n_frames) evidence, labelled 1, 0 or -1 for unknown.

    A `memory` of None is learnt, up to `longest`. Targets are taken to make up `share` of what
    will be seen.
    """
    background = evidence[(labels == 0) & ~np.isnan(evidence)]
    blank = float(background.mean()) if len(background) else 0.0
    evidence, n_frames = np.where(np.isnan(evidence), blank, evidence), evidence.shape[1]
    memory = _best_memory(evidence, labels, longest) if memory is None else memory
    means, ages = _filtered(evidence, memory), _doublings(n_frames, _AGE_STEP)
    lines = []
    for age in ages:
        near = _span(labels, int(age / np.sqrt(_AGE_STEP)), int(age * np.sqrt(_AGE_STEP)))
        lines.append(_line(means[:, near], labels[:, near]))
    slopes, offsets, _ = np.transpose(lines)
    prior = float(logit(share))
    return Decision(memory, ages, slopes, offsets + prior, prior, blank)


def _best_memory(evidence: Floats, labels: Array, longest: float) -> float:
    """Return the longest memory whose late frames' log loss is not clearly above the least."""
    n_streams, n_frames = evidence.shape
    if n_frames == 1:
        return 0.0
    memories = _doublings(int(np.clip(longest, 1, n_frames)), np.sqrt(2))
    late = _span(labels, n_frames // 2, n_frames)
    losses = np.array(
        [_line(_filtered(evidence, m)[:, late], labels[:, late])[2] for m in memories]
    )
    return float(memories[losses <= losses.min() * (1 + 1 / np.sqrt(n_streams))][-1])


def _span(labels: Array, start: int, stop: int) -> slice:
    """Return these frames if they hold both classes, or else all."""
    own = labels[:, start:stop]
    return slice(start, stop) if (own == 0).any() and (own == 1).any() else slice(None)


def _doublings(last: int, factor: float) -> Floats:
    return np.unique(np.geomspace(1, last, round(np.log(last) / np.log(factor)) + 1).round())


def _filtered(evidence: Floats, memory: float) -> Floats:
    means = np.array(evidence, float, order="C")
    Attention([memory], len(means), means.dtype)(means[:, :, None])
    return means


def _line(means: Floats, labels: Array) -> tuple[float, float, float]:
    """Return the slope and offset of the log likelihood ratio, by Platt's scaling, and its loss.

    A stream counts as one example however many frames it has, and a class of n streams is given
    a doubt of 1/(n + 2), so that classes which do not overlap still get finite odds.
    """
    from sklearn.linear_model import LogisticRegression  # Scoring need not wait for it.

    values, targets = [], []
    for label in (0, 1):
        own = means[labels == label]
        values.append(np.quantile(own, (np.arange(256) + 0.5) / 256))
        doubt = 1 / (np.count_nonzero((labels == label).any(axis=1)) + 2)
        targets.append(np.full(256, abs(label - doubt)))
    x, p = np.concatenate(values), np.concatenate(targets)
    centre, spread = x.mean(), x.std() or 1.0
    standard = np.tile((x - centre) / spread, 2)[:, None]
    model = LogisticRegression(C=1e3).fit(standard, np.repeat([1, 0], len(x)), np.r_[p, 1 - p])
    slope = max(model.coef_.item(), 1e-3) / spread  # The ranking is never reversed.
    offset = model.intercept_.item() - slope * centre
    return slope, offset, float(np.logaddexp(0, np.sign(0.5 - p) * (slope * x + offset)).mean())
