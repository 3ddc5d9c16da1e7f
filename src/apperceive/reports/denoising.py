"""The report on a denoised signal: before and after, the atoms and the code."""

import os

import numpy as np

from apperceive.reports.code_plots import plot_atoms, plot_code
from apperceive.reports.page import Picture, Section, write_page
from apperceive.reports.signal_plots import plot_close_up, plot_spectrograms, plot_whole
from apperceive.reports.signal_summary import Run
from apperceive.signals import Denoiser
from apperceive.support.checks import Array
from apperceive.support.progress import stage

SHOWN_CHANNELS = 3
_CLOSE_UP = 500  # samples
_SHOWN_FRAMES, _DRAWN_ATOMS, _CODE_ROWS = 600, 12, 64


def write_report(path: str | os.PathLike[str], run: Run) -> None:
    """Write a page with the summary of a run and pictures of its first channels."""
    signal, n_channels = run.signal, len(run.denoisers)
    shown = min(n_channels, SHOWN_CHANNELS)
    text = (
        "Each channel is cut into overlapping frames, and each frame is rebuilt from a few short "
        "waveforms, called atoms. Noise fits none of them well, and is left behind. The noise "
        "level is a standard deviation in the signal's units; lengths are in samples."
    )
    if shown < n_channels:
        text += f" The pictures show the first {shown} of the {n_channels} channels."
    sections = [Section("Summary", text, run.table())]
    with stage("Drawing the report", shown + 1) as advance:
        for index, denoiser in enumerate(run.denoisers[:shown]):
            noisy = _channel(signal.samples, index)
            clean = denoiser.transform(noisy) if run.clean is None else _channel(run.clean, index)
            pictures = denoising_pictures(noisy, clean, denoiser, signal.sample_rate)
            sections.append(Section(f"Channel: {signal.channel_names[index]}", pictures=pictures))
            advance()
        title = signal.path.name if signal.path else "Signal"
        write_page(path, title, f"{run.headline()}.", sections)


def denoising_pictures(
    noisy: Array,
    clean: Array,
    denoiser: Denoiser,
    sample_rate: float | None,
    *,
    truth: Array | None = None,
    close_up: slice | None = None,
) -> list[Picture]:
    """Return the pictures of one channel.

    Parameters
    ----------
    noisy, clean : (n_samples,)
        The channel before and after `denoiser`.
    denoiser : Denoiser
    sample_rate : float or None
        In hertz.
    truth : (n_samples,), optional
        The signal without noise, to draw in the close-up.
    close_up : slice, optional
        The samples to show in detail; by default, those around the clean signal's peak.
    """
    peak = int(np.where(np.isnan(noisy), -1, abs(clean - clean.mean())).argmax())
    close_up = close_up or _around(peak, _CLOSE_UP, len(noisy))
    return [
        Picture(
            "The whole signal",
            "As it came, and with its noise removed and any gaps filled. "
            "The dotted box marks the close-up.",
            plot_whole(noisy, clean, sample_rate, close_up),
        ),
        Picture(
            "Close-up",
            "The result, in blue, should follow the shape of the grey input but not its jitter.",
            plot_close_up(noisy, clean, truth, sample_rate, close_up),
        ),
        Picture(
            "Spectrogram",
            "The power at each time and frequency, on one colour scale. White noise is an even "
            "haze; the signal is what stays bright once the haze is gone.",
            plot_spectrograms(noisy, clean, sample_rate),
        ),
        *_code_pictures(noisy, denoiser, sample_rate, peak),
    ]


def _code_pictures(
    noisy: Array, denoiser: Denoiser, sample_rate: float | None, centre: int
) -> list[Picture]:
    """Draw the atoms and the code, of an excerpt around `centre` if the signal is long."""
    atoms, length = denoiser.cognit_.dictionary_, denoiser.framer_.frame_length
    n_samples = int(denoiser.framer_.starts(len(noisy))[:_SHOWN_FRAMES][-1]) + length
    excerpt = _around(centre, n_samples, len(noisy))
    codes = denoiser.encode(noisy[excerpt])
    order = np.argsort(-np.linalg.norm(codes, axis=0), kind="stable")
    drawn, rows = order[:_DRAWN_ATOMS], order[:_CODE_ROWS]
    margin = (length - 1) // 2 if len(codes) > 1 else 0
    scope = "" if n_samples >= len(noisy) else f", in an excerpt of {len(codes)} frames"
    cut = f" Only the {len(rows)} most used are drawn." if len(rows) < len(atoms) else ""
    return [
        Picture(
            "Atoms",
            f"The waveforms that frames are built from: {len(drawn)} of {len(atoms)}, "
            "most used first, by their energy in the code below.",
            plot_atoms(atoms[drawn], sample_rate),
        ),
        Picture(
            "Code",
            f"How strongly each frame uses each atom{scope}. White is unused; a frame uses "
            f"{np.count_nonzero(codes) / len(codes):.1f} of the {len(atoms)} atoms on average."
            + cut,
            plot_code(
                codes[:, rows], slice(excerpt.start + margin, excerpt.stop - margin), sample_rate
            ),
        ),
    ]


def _around(centre: int, length: int, n_samples: int) -> slice:
    start = max(min(centre - length // 2, n_samples - length), 0)
    return slice(start, min(start + length, n_samples))


def _channel(x: Array, index: int) -> Array:
    return x.reshape(len(x), -1)[:, index]
