"""The files that commands are given: opening the inputs, and checking the outputs beforehand."""

from dataclasses import replace
from pathlib import Path

from apperceive.models import load
from apperceive.signals import Denoiser
from apperceive.support.checks import check_positive
from apperceive.support.signal_files import SignalFile, read_signal, writing

MODEL_SUFFIXES = (".npz",)
PAGE_SUFFIXES = (".html", ".htm")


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


def check_output(path: Path | None, suffixes: tuple[str, ...], *others: Path | None) -> None:
    """Refuse a path that cannot be written, or that names another of the command's files."""
    if path is None:
        return
    given = [other for other in others if other is not None]
    writing.check_output(path, suffixes, *given)
    if path.resolve() in map(Path.resolve, given):
        raise ValueError(f"Cannot write {path}: it is named twice. Give each output its own name.")
