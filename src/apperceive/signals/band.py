"""The frequencies in which a signal's frames hold more than noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import dct, fft, idct, ifft
from scipy.ndimage import uniform_filter1d

from apperceive.signals.framing import cut
from apperceive.support.checks import Array, Floats

_MOST_ENTRIES = 2**20  # of the frames that the spectrum is taken from
_RESOLUTION = 32  # Spectra are averaged over about this many parts.
_CLEAR = 2.2  # Standard errors by which a frequency's power must exceed the noise.
_FEWEST = 4  # frequencies in a band
_AGREED = 1.8  # Two fits agree if their sum has this many times the power of their difference.


def on_waves(frames: Array) -> Array:
    """Return the coordinates on orthonormal Fourier waves, or on cosines if the frames are real."""
    return (fft if np.iscomplexobj(frames) else dct)(frames, norm="ortho")


@dataclass(frozen=True, eq=False)
class Band:
    """Some of the waves. Atoms that are learnt on these alone cost less, and take in less noise."""

    kept: Array  # (frame_length,) bool

    @classmethod
    def above_noise(cls, signals: Array, frame_length: int) -> Self:
        """Return the band in which (n_signals, n_samples) signals exceed noise of 1 at most."""
        step = max(frame_length // 2, signals.size * frame_length // _MOST_ENTRIES, 1)
        starts = np.arange(0, signals.size - frame_length + 1, step)
        frames = cut(signals.ravel(), starts, frame_length)
        power = _smoothed(np.mean(abs(on_waves(frames)) ** 2, axis=0))
        n_draws = min(frames.size, signals.size) / frame_length * _width(frame_length)
        error = np.sqrt((1 if np.iscomplexobj(signals) else 2) / n_draws)
        kept = power > min(np.quantile(power, 0.2), 1) * (1 + _CLEAR * error)
        kept[np.argsort(power)[-_FEWEST:]] = True
        return cls(kept)

    def widened(self, frames: list[Array], codes: list[Array]) -> "Band":
        """Add the waves that follow the codes alike in two sets of frames with independent noise.

        Those, such as the sharp edges of a pulse, can be too weak to show in a spectrum.
        """
        first, second = (z.conj().T @ on_waves(x) for x, z in zip(frames, codes, strict=True))
        weights = 1 / (sum(np.linalg.norm(z, axis=0) ** 2 for z in codes) + 1e-9)
        shared, apart = (_smoothed(weights @ abs(first + s * second) ** 2) for s in (1, -1))
        return Band(self.kept | (shared > _AGREED * apart))

    def coordinates(self, frames: Array) -> Array:
        """Return the part of each frame that lies in the band."""
        return np.compress(self.kept, on_waves(frames), axis=1)

    def frames(self, coordinates: Array) -> Array:
        """Undo `coordinates`."""
        spectra = np.zeros((len(coordinates), len(self.kept)), coordinates.dtype)
        spectra[:, self.kept] = coordinates
        return (ifft if np.iscomplexobj(spectra) else idct)(spectra, norm="ortho")


def _width(frame_length: int) -> int:
    return frame_length // _RESOLUTION | 1


def _smoothed(spectrum: Floats) -> Floats:
    return uniform_filter1d(spectrum, _width(len(spectrum)))
