"""What both learners are given: the settings, varied windows, and EM for the filters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from apperceive.signals.perceptors.attention import N_FRAMES, identify_memories
from apperceive.signals.perceptors.drawing import Windows
from apperceive.signals.perceptors.examples import Examples
from apperceive.signals.perceptors.hierarchy import frame_length, outputs
from apperceive.signals.perceptors.intake import Intake
from apperceive.signals.perceptors.layers import Layer
from apperceive.support.checks import Array

AnyLayer = TypeVar("AnyLayer", bound=Layer)

_SLOW = 0.2  # A feature is slow if its steps have less than this share of its variance.
_LONGEST_RUN, _RUN_SAMPLES = 2048, 2**15  # What a filter's noise is identified on.
_MOST_MIXED = 2.0  # The amplitude of added background, relative to the window's.
_NOISY_SHARE = 0.3  # Of the windows, which get white noise.
# Its power over a window's, in dB: the least, and the most with a target and without. A window that
# is all noise then speaks against a target, which would have raised it above the noise.
_LEAST_NOISE, _MOST_NOISE = -30, (10, 25)
_DETUNING = 0.005  # The standard deviation of a shift in frequency, in cycles a pulse.
_LAYER_SHARE = 0.05  # A layer's longest memory, as a share of the time that a label lasts.


@dataclass(frozen=True, eq=False)
class Course:
    """A perceptor's checked settings, and what it is to learn from."""

    widths: tuple[int, ...]
    kernel: int
    attends: bool
    gain_invariant: bool
    augment: bool
    n_batches: int
    intake: Intake
    whole: Examples
    training: Examples
    validation: Examples
    seed: int
    n_jobs: int | None

    @property
    def frame(self) -> int:
        """The pulses that one decision sees without attention."""
        return len(self.widths) * (self.kernel - 1) + 1

    def windows(self, examples: Examples, length: int | None = None) -> Windows:
        """Return a source of windows: by default of one frame, or with attention of fifty."""
        length = length or self.frame + (N_FRAMES - 1) * self.attends
        silence = self.kernel if self.gain_invariant else None
        return Windows(examples, self.intake, length, self.frame, silence)

    def lesson(self, windows: Windows, count: int, rng: np.random.Generator) -> Array:
        """Return windows with a target and without in turn, which `augment` varies.

        Background added to half of them teaches weaker targets than the examples hold, and white
        noise teaches that a noisier receiver shows no target. Both would hide a difference in
        level, so they need invariance to gain. Complex windows are also detuned a little.
        """
        drawn = windows.pairs(count, rng)
        if self.augment and self.gain_invariant:
            sizes = _MOST_MIXED * rng.uniform(-1, 1, count)
            _add(drawn, sizes > 0, sizes, lambda n: windows.draw(n, rng, 0))
            sizes = 10 ** (rng.uniform(_LEAST_NOISE, np.resize(_MOST_NOISE, count)) / 20)
            is_noisy, parts = rng.random(count) < _NOISY_SHARE, drawn.view(float)
            _add(parts, is_noisy, sizes, lambda n: rng.standard_normal((n, parts.shape[1])))
        if self.augment and self.intake.is_complex:
            turns = np.exp(2j * np.pi * rng.normal(0, _DETUNING, (count, 1)))
            drawn *= np.cumprod(np.broadcast_to(turns, drawn.shape), axis=1)
        return drawn

    def runs(self, examples: Examples, rng: np.random.Generator) -> Array:
        """Return the long windows, drawn without labels, that filters are identified on."""
        windows = self.windows(examples, max(_LONGEST_RUN, 8 * self.frame))
        return windows.draw(max(_RUN_SAMPLES // windows.length, 8), rng)

    def attending(self, below: Sequence[Layer], layer: AnyLayer, runs: Array) -> AnyLayer:
        """Return a layer that has no filters with some, identified on `runs`.

        Noise is what the next stage cannot use. A layer reads every step of the one below, so EM
        sees every step. The classifier reads one, so EM sees the top layer in frames that share no
        pulse. Beneath the top, a feature that is not slow gets no memory: a random walk would take
        its oscillation for noise.

        No memory outlasts the fifty frames that the classifier learns from, nor a small share of a
        label's stay, since EM takes a target that comes and goes for noise.
        """
        layers: list[Layer] = [*below, layer]
        is_top = len(layers) == len(self.widths)
        measures = outputs(layers, runs, self.n_jobs, lambda means, _: means)
        memories = identify_memories(measures, frame_length(layers) if is_top else 1)
        if not (is_top and below):
            steps = np.mean(abs(np.diff(measures, axis=1)) ** 2, axis=(0, 1))
            memories *= steps < _SLOW * measures.var(axis=(0, 1))
        longest = min(N_FRAMES, _LAYER_SHARE * self.whole.dwell())
        return replace(layer, memories=np.minimum(memories, longest))


def _add(rows: Array, chosen: Array, sizes: Array, draw: Callable[[int], Array]) -> None:
    """Add a fresh draw to each chosen row, with `sizes` times that row's norm."""
    own, more = rows[chosen], draw(int(chosen.sum()))
    ratios = sizes[chosen] * np.sqrt(np.vecdot(own, own).real / np.vecdot(more, more).real)
    rows[chosen] = own + ratios[:, None] * more
