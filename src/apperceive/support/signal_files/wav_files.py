"""WAV files, through libsndfile. Full scale is 1."""

import io
import re
import warnings
from typing import IO

import numpy as np

from .limits import check_size
from .records import Array, Column, Layout, SignalFileError, WavStyle

_BITS = {"PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "ULAW": 16, "ALAW": 16}
_MAX_CHANNELS = 1024
# A program that writes to a pipe cannot know the length, and declares at least this many bytes.
_UNKNOWN_LENGTH = 0x7FFF0000


def read_wav(file: IO[bytes]) -> Layout:
    """Read each channel as a column."""
    import soundfile

    with soundfile.SoundFile(file) as sound:
        check_size((sound.frames, sound.channels))
        # libsndfile reads what is left of a truncated file, and tells of it only in its log.
        short = re.search(r"^data : (\d+) \(should be", sound.extra_info, re.MULTILINE)
        if (short and int(short[1]) < _UNKNOWN_LENGTH) or "'ds64' chunk of" in sound.extra_info:
            raise EOFError("it is shorter than its header says")
        samples = sound.read(sound.frames, always_2d=True)
        style = WavStyle(
            sound.format if sound.format in ("WAVEX", "RF64") else "WAV",
            sound.subtype if sound.subtype in (*_BITS, "DOUBLE") else "FLOAT",
        )
        columns = tuple(Column("", channel) for channel in samples.T)
        return Layout(columns, style, stated_rate=float(sound.samplerate))


def check_wav(rate: float | None, n_channels: int) -> int:
    """Return the rate as the whole number that a WAV file needs."""
    if rate is None:
        raise SignalFileError(
            "a WAV file needs a sample rate, and the input has none. Give --rate."
        )
    if not 1 <= rate < 2**31 or abs(rate - round(rate)) > 1e-6 * rate:
        raise SignalFileError(
            f"a WAV file needs a whole number of hertz, and the rate is {rate:g}. "
            "Give --rate, or choose another format."
        )
    if n_channels > _MAX_CHANNELS:
        raise SignalFileError(
            f"a WAV file holds at most {_MAX_CHANNELS} channels; got {n_channels}."
        )
    return round(rate)


def as_sound(samples: Array, source: Array) -> tuple[Array, WavStyle]:
    """Return samples that came from another format as a WAV file takes them, and its style.

    If the `source` holds counts they stay counts, of the narrowest integer that holds them. As
    floats they would be far past full scale.
    """
    seen, peak = source[~np.isnan(source)], np.abs(samples).max()
    if (np.round(seen) == seen).all() and np.abs(seen).max(initial=0) > 1:
        for bits in (16, 24, 32):
            if peak <= 2 ** (bits - 1):
                full_scale = 2.0 ** (bits - 1)
                return np.minimum(samples / full_scale, 1 - 1 / full_scale), WavStyle(
                    subtype=f"PCM_{bits}"
                )
    return samples, WavStyle()


def write_wav(file: IO[bytes], samples: Array, rate: float | None, style: WavStyle) -> None:
    """Write real `samples` of shape (n_samples, n_channels)."""
    import soundfile

    if style.subtype in _BITS:
        samples = _quantise(samples, _BITS[style.subtype])
    # soundfile's callbacks would swallow the error of a full disk, so it writes to memory.
    buffer = io.BytesIO()
    whole_rate = check_wav(rate, samples.shape[1])
    soundfile.write(buffer, samples, whole_rate, style.subtype, format=style.format)
    file.write(buffer.getbuffer())


def _quantise(samples: Array, bits: int) -> Array:
    """Round to `bits`, and return the high bits of integers, which libsndfile stores unchanged."""
    if np.isnan(samples).any():
        raise SignalFileError(
            "an integer WAV file cannot hold missing samples. Use another format."
        )
    full_scale = 2.0 ** (bits - 1)
    counts = np.rint(samples.astype(float) * full_scale)
    clipped = np.clip(counts, -full_scale, full_scale - 1)
    if n_clipped := np.count_nonzero(clipped != counts):
        warnings.warn(
            f"Clipped {n_clipped:,} of {counts.size:,} samples to the range of a {bits}-bit WAV "
            f"file; the peak is {np.abs(samples).max():.4g} of full scale. "
            "A .npy, .mat or .csv file would keep them.",
            stacklevel=2,
        )
    width = 16 if bits <= 16 else 32
    return clipped.astype(f"int{width}") << (width - bits)
