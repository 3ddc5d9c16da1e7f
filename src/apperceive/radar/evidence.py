"""From raw pulses to each frame's evidence for a line, in a group of bins.

Two filters search: one for lines that bob and chirp, in whitened frames, and one for steady lines,
in long frames, where they gather four times the energy.
"""

from dataclasses import dataclass

import numpy as np

from apperceive.radar.calm import EchoWatch, SeaCut
from apperceive.radar.chirps import CHIRPS, dechirped_power
from apperceive.radar.correction import Imbalance, screen
from apperceive.radar.framing import Average, Backlog, PeriodMean, hann
from apperceive.radar.interference import CEILING
from apperceive.radar.line_filter import Likelihood, LineFilter, Motion
from apperceive.radar.spectra import contrast, padded_spectra, power_of, smooth
from apperceive.radar.whitening import LOOK_AHEAD, Whitener, flattening_gains, sea_shapes
from apperceive.support.checks import Array, Floats

MOVING = Motion(CHIRPS, blur=0.45, restart=0.005, chirp_jitter=1.9)
STEADY = Motion((0.0,), blur=0.6, restart=0.02)
MOVING_LIKELIHOOD, STEADY_LIKELIHOOD = Likelihood(2, 4.0, 2.29), Likelihood(4, 5.0, 3.6)
MOVING_NEIGHBOURS, STEADY_NEIGHBOURS = (3, 10), (3, 12)
# Receivers have faint, drifting tones. A steady line must also clear this many times the noise.
NOISE_MARGIN, _NOISE_BANDS = 2.2, 16
_RECEIVER_MEMORY, _SHOULDER_MEMORY = 64, 6  # steps
_DC_CONTRAST, _HANN_SPECTRUM = 1.5, np.array([1, 0.5, 0.5], np.float32)
_SHOULDERS = np.array([1, 1, 0, 0, 0, 0, 0, 1, 1]) / 4


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each filter's log evidence and Doppler (cycles a pulse), as (n_bins, n) arrays."""

    moving: Floats  # One for each new frame.
    moving_doppler: Floats
    steady: Floats  # One for each new step.
    steady_doppler: Floats
    corrected: Array  # The new pulses.


@dataclass(frozen=True, eq=False)
class Background:
    """What the comparison of all bins has shown to be no target, for some of them."""

    moving_tones: Array  # The (n_bins, n_cells) cells that each filter passes by.
    steady_tones: Array
    depths: Floats  # By how many nats each bin's strongest line is cut, as a calm sea.
    shared: Array  # The thin lines of the sea's spectrum, for all bins.


class BinGroup:
    """The state of some bins, started on their first (n_bins, n_pulses) raw pulses.

    `scale` brings the pulses' power near 1, so that single precision holds it.
    """

    def __init__(self, first: Array, frame: int, prf: float, scale: float) -> None:
        n_bins, self.frame, self.scale = len(first), frame, scale
        self.long_window, self.window = hann(4 * frame), hann(frame)
        self.raw = Backlog(n_bins, np.complex64, 2 * frame)
        self.white = Backlog(n_bins, np.complex64, LOOK_AHEAD * frame // 2)
        self.moving = LineFilter(MOVING, MOVING_LIKELIHOOD, n_bins, 2 * frame)
        self.steady = LineFilter(STEADY, STEADY_LIKELIHOOD, n_bins, 8 * frame)
        self.tones, self.echoes = PeriodMean(), EchoWatch(frame / prf)
        self.cut = SeaCut(n_bins, 2 * frame)

        screened, moments = self._screen(first[:, : first.shape[1] - first.shape[1] % (2 * frame)])
        self.receiver = Average(_RECEIVER_MEMORY, moments.mean(axis=1))
        imbalance = Imbalance.from_moments(moments.mean(axis=1))
        corrected = imbalance.undo(screened, scale, np.complex64).reshape(n_bins, -1)
        # Where I or Q is dead, the negative Dopplers would count the same evidence again.
        is_real = (np.ptp(corrected.real, axis=1) == 0) != (np.ptp(corrected.imag, axis=1) == 0)
        self.mirrored = [is_real[:, None] & (np.arange(2 * n) > n) for n in (frame, 4 * frame)]
        _, _, ratios, shapes, _ = self._long_frames(corrected)
        self.shoulders = Average(_SHOULDER_MEMORY, smooth(ratios, _SHOULDERS).mean(axis=1))
        self.whitener = Whitener(shapes.mean(axis=1))
        self.echoes.last = None  # The same pulses come again.

    def advance(self, pulses: Array, known: Background) -> Evidence:
        """Take whole steps of raw pulses."""
        screened, moments = self._screen(pulses)
        imbalance = Imbalance.from_moments(self.receiver(moments))
        corrected = imbalance.undo(screened, self.scale, np.complex64).reshape(pulses.shape)
        self.raw.add(corrected)
        raw = self.raw.take(pulses.shape[1], 2 * self.frame)
        spectra, power, ratios, shapes, centres = self._long_frames(raw)
        # An error in the DC level is a thin line. Where one shows, take out the frame's own mean.
        share = np.clip(ratios[..., :1] / _DC_CONTRAST - 1, 0, 1)
        spectra[..., [0, 2, -2]] -= share * spectra[..., :1] * _HANN_SPECTRUM
        white = self.whitener(spectra, shapes, known.shared)
        # In a gap, only the filter's ringing would be left, and it can look like a line.
        white[raw[:, pulses.shape[1] - white.shape[1] : pulses.shape[1]] == 0] = 0
        self.white.add(white)
        contrasts, white_power = self._chirp_contrasts()
        # A narrow sea stands out with its shoulders, where a line has none.
        ratios /= np.maximum(self.shoulders(smooth(ratios, _SHOULDERS)), 1, dtype=np.float32)
        ratios = ratios[:, :, None]  # One chirp.
        self.cut(contrasts, ratios, centres, shapes, known.depths)
        moving = self.moving(contrasts, white_power, known.moving_tones | self.mirrored[0])
        steady = self.steady(ratios, power, known.steady_tones | self.mirrored[1])
        return Evidence(*moving, *steady, corrected)

    def _screen(self, pulses: Array) -> tuple[Array, Floats]:
        """Return the steps and their moments. Quiet steps count most, as they show the DC best."""
        screened, moments = screen(pulses.reshape(len(pulses), -1, 2 * self.frame))
        power = Imbalance.from_moments(moments).power
        usable = (power > 0) & (moments[..., 0] >= self.frame / 4)
        return screened, moments / np.where(usable, power, np.inf)[..., None]

    def _long_frames(self, corrected: Array) -> tuple[Array, Array, Array, Array, Floats]:
        spectra = padded_spectra(corrected, self.long_window)
        power = power_of(spectra)
        noise = power.reshape(*power.shape[:2], _NOISE_BANDS, -1).mean(axis=-1).min(axis=-1)
        ratios = contrast(power, *STEADY_NEIGHBOURS, NOISE_MARGIN * noise)
        self.tones.add(np.minimum(ratios, CEILING), power)
        shapes = sea_shapes(power)
        return spectra, power, ratios, shapes, self.echoes(spectra, power, shapes, noise)

    def _chirp_contrasts(self) -> tuple[Array, Array]:
        hop, ahead = self.frame // 2, 2 * LOOK_AHEAD + 1
        n_frames = len(self.white) // hop - ahead
        spectra = padded_spectra(self.white.take(n_frames * hop, ahead * hop), self.window)
        power = power_of(spectra)
        flat = dechirped_power(spectra, LOOK_AHEAD, flattening_gains(power))
        return contrast(flat, *MOVING_NEIGHBOURS), power[:, LOOK_AHEAD:-LOOK_AHEAD]
