"""What the `signal` commands are given: a signal file, and a model."""

from dataclasses import replace
from pathlib import Path

from apperceive.models import load
from apperceive.signals import Denoiser
from apperceive.support.checks import check_positive
from apperceive.support.signal_files import SignalFile, read_signal


def open_signal(
    path: Path,
    variable: str | None,
    columns: str | None,
    iq: bool | None,
    decimal: str | None,
    rate: float | None,
) -> SignalFile:
    """Read a signal as the reader's options say."""
    signal = read_signal(path, variable=variable, columns=columns, iq=iq, decimal=decimal)
    return signal if rate is None else replace(signal, sample_rate=check_positive(rate, "--rate"))


def open_denoiser(path: Path) -> Denoiser:
    """Load a model file that `signal learn` wrote."""
    model = load(path)
    if not isinstance(model, Denoiser):
        raise ValueError(
            f"{path} holds a {model.kind}, which does not take a sampled signal; expected a "
            "denoiser. Make one with `apperceive signal learn`, or open this file in Python with "
            "apperceive.load."
        )
    return model
