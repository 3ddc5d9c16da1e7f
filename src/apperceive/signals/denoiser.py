"""Denoising a sampled signal with a cognit that learns from the signal itself."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from apperceive.signals.atoms import resampled
from apperceive.signals.coder import ATTENTIONS, Channel
from apperceive.signals.cognit import Cognit
from apperceive.signals.framing import SIGNAL_SHAPES, Framer
from apperceive.signals.salvage import salvage
from apperceive.signals.search import Wishes, choose_coder
from apperceive.signals.sliding import SlidingCoder
from apperceive.signals.standard import Standard, channels_of, standardise
from apperceive.sparse.learner import check_n_atoms
from apperceive.support.checks import (
    Array,
    Seed,
    as_generator,
    as_numbers,
    check_choice,
    check_count,
    check_positive,
    is_auto,
    output_type,
)
from apperceive.support.estimator import Model
from apperceive.support.progress import stage
from apperceive.support.threads import serial_blas

MAX_FRAME_LENGTH = 4096
_SHORTEST_FRAME = 2


def denoise(
    x: ArrayLike,
    *,
    attention: str = "adaptive",
    frame_length: int | str = "auto",
    noise_level: float | str = "auto",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Array:
    """Return a real or complex signal with its white noise removed and its gaps filled.

    x is (n_samples,) or (n_samples, n_channels), with NaN for a missing sample, and the result
    has its shape and precision. Each channel gets a `Denoiser` of its own, which describes the
    other parameters.
    """
    denoiser = Denoiser(
        frame_length,
        attention=attention,
        noise_level=noise_level,
        random_state=random_state,
        n_jobs=n_jobs,
    )
    return denoise_channels(x, denoiser)[0]


def denoise_channels(x: ArrayLike, template: "Denoiser") -> tuple[Array, list["Denoiser"]]:
    """Fit a copy of `template` to each channel of x; return the clean signal and the copies."""
    x = _as_signal(x)
    channels = channels_of(x)
    clean, denoisers = np.empty(channels.shape, x.dtype), []
    with stage("Denoising channels", len(channels)) as advance:
        for channel, result in zip(channels, clean, strict=True):
            denoisers.append(Denoiser(**template.get_params()))
            result[:] = denoisers[-1].fit_transform(channel)
            advance()
    return np.ascontiguousarray(clean.T).reshape(x.shape), denoisers


class Denoiser(TransformerMixin, Model):
    """A `Framer` and a `Cognit`, chosen and learnt from a noisy sampled signal.

    Each channel loses its trend and slow drift, is scaled to unit noise, cut into frames and
    coded; the decoded frames are joined and the drift is put back. `fit` tries frame lengths from
    8 to 1,024 with learnt atoms, waves and pulses, and keeps what it estimates to be most
    accurate. The channels share the atoms, so their codes can be compared.

    Parameters
    ----------
    frame_length, hop : int or "auto"
        A hop can be given only with a frame length.
    n_atoms : int or "auto"
        A number also means that the atoms are learnt.
    attention : {"adaptive", "filter", "none"}
        As in `Cognit`. "adaptive" feeds back the atoms' energies alone, because the thesis's
        filter blurs frames that slide.
    noise_level : float or "auto"
        The standard deviation of the noise. "auto" measures it on each channel of every signal
        given, and follows it if it changes, so a model suits recordings of any gain.
    sample_rate : float, optional
        Of the signal that `fit` is given, in Hz, for `at_rate`.
    random_state : int, Generator or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    framer_ : Framer
    cognit_ : Cognit
        Codes frames that are in units of the noise.
    drift_width_ : float
        The standard deviation, in samples, of the Gaussian mean that is taken as drift.
    noise_level_ : (n_channels,)
        Of the signal that `fit` saw; the root mean square of a level that changes.
    conditions_ : list of Conditions
        The range of that level, and the wild samples, on each channel. It is not saved.
    """

    kind = "denoiser"
    fitted = ("drift_width_", "noise_level_")

    def __init__(
        self,
        frame_length: int | str = "auto",
        hop: int | str = "auto",
        n_atoms: int | str = "auto",
        attention: str = "adaptive",
        noise_level: float | str = "auto",
        *,
        sample_rate: float | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.frame_length = frame_length
        self.hop = hop
        self.n_atoms = n_atoms
        self.attention = attention
        self.noise_level = noise_level
        self.sample_rate = sample_rate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, x: ArrayLike, y: object = None) -> Self:
        """Choose the frames, atoms and prices for (n_samples,) or (n_samples, n_channels) x."""
        return self._fit(self.prepare(x))

    def transform(self, x: ArrayLike | Standard) -> Array:
        """Return the clean signal, with the shape of x and no gaps."""
        check_is_fitted(self)
        standard = self.prepare(x)
        x = standard.source
        with serial_blas():
            sliding = self._sliding(standard)
            clean = sliding.clean(standard.signals, self.n_jobs)
            if not sliding.coder.channel.gram.orthogonal:
                clean += salvage(standard.signals - clean, sliding, self.n_jobs)
        clean = standard.restore(clean)
        clean = np.where(standard.wild, channels_of(x), clean if np.iscomplexobj(x) else clean.real)
        return clean.T.astype(x.dtype, order="C").reshape(x.shape)

    def fit_transform(self, x: ArrayLike, y: object = None) -> Array:
        """Return `fit(x).transform(x)`."""
        standard = self.prepare(x)
        return self._fit(standard).transform(standard)

    def encode(self, x: ArrayLike | Standard) -> Array:
        """Return the (n_frames, n_atoms) codes, with a leading axis if x has channels.

        They are in the units of x, and describe it less its trend and drift. Frame t starts at
        sample `framer_.starts(len(x))[t]`.
        """
        check_is_fitted(self)
        standard = self.prepare(x)
        x = standard.source
        with serial_blas():
            codes = self._sliding(standard).encode(standard.signals, self.n_jobs)
        codes *= standard.levels[:, None, None]
        return (codes if x.ndim == 2 else codes[0]).astype(output_type(x, codes), copy=False)

    def at_rate(self, sample_rate: float | None) -> Self:
        """Return this model for signals at another rate in Hz: its frames last as long as before.

        If either rate is unknown, it is returned as it is.
        """
        check_is_fitted(self)
        if sample_rate is None or self.sample_rate is None:
            return self
        ratio = check_positive(sample_rate, "sample_rate") / self.sample_rate
        if (length := round(ratio * self.framer_.frame_length)) == self.framer_.frame_length:
            return self
        if not _SHORTEST_FRAME <= length <= MAX_FRAME_LENGTH:
            raise ValueError(
                f"The model was learnt at {self.sample_rate:g} Hz, which is too far from the "
                f"signal's {sample_rate:g} Hz. Learn a model at that rate."
            )
        coder, model = self.cognit_.coder(), copy.copy(self)
        channel = Channel(resampled(coder.channel.atoms, length), coder.channel.process_noise, 1.0)
        hop = int(np.clip(round(ratio * (self.framer_.hop or 1)), 1, length))
        model.cognit_ = Cognit.from_coder(replace(coder, channel=channel), self.cognit_.attention_)
        model.framer_ = Framer(length, hop)
        model.framer_.n_samples_ = round(ratio * self.framer_.n_samples_)
        model.sample_rate, model.drift_width_ = sample_rate, ratio * self.drift_width_
        return model

    def prepare(self, x: ArrayLike | Standard) -> Standard:
        """Measure x once. `transform` and `encode` take the result in its place."""
        if isinstance(x, Standard):
            return x

        def denoise_apart(channel: Array, level: float | None) -> Array:
            settings = self.get_params() | {"frame_length": "auto", "hop": "auto"}
            return Denoiser(**settings | {"noise_level": level or self.noise_level}).fit_transform(
                channel
            )

        with serial_blas():
            return standardise(_as_signal(x), self._given_level(), denoise_apart)

    def _fit(self, standard: Standard) -> Self:
        n_samples = standard.signals.shape[1]
        wishes = self._wishes(n_samples)
        if self.sample_rate is not None:
            check_positive(self.sample_rate, "sample_rate")
        seed = int(as_generator(self.random_state).integers(2**63))
        with serial_blas():
            sliding = choose_coder(standard.evened(standard.signals), wishes, seed, self.n_jobs)
        self.framer_ = Framer(sliding.frame_length, sliding.hop).fit(standard.signals.T)
        self.cognit_ = Cognit.from_coder(sliding.coder, wishes.attention)
        self.drift_width_ = float(sliding.drift_width)
        self.noise_level_, self.conditions_ = standard.levels, standard.conditions()
        return self

    def _sliding(self, standard: Standard) -> SlidingCoder:
        coder = self.cognit_.coder(complex_frames=np.iscomplexobj(standard.signals))
        return SlidingCoder(coder, self.framer_.hop or 1, self.drift_width_, standard.loudness)

    def _given_level(self) -> float | None:
        return (
            None if is_auto(self.noise_level) else check_positive(self.noise_level, "noise_level")
        )

    def _wishes(self, n_samples: int) -> Wishes:
        length, hop, n_atoms = (
            None if is_auto(value := getattr(self, name)) else check_count(value, name)
            for name in ("frame_length", "hop", "n_atoms")
        )
        check_n_atoms(n_atoms or 1)
        if length is not None and length > (most := min(n_samples, MAX_FRAME_LENGTH)):
            raise ValueError(
                f"frame_length must be at most {most} for this signal of {n_samples} samples; "
                f"got {length}."
            )
        if hop is not None and (length is None or hop > length):
            raise ValueError(f"A hop of {hop} needs a frame_length of at least that; got {length}.")
        return Wishes(check_choice(self.attention, "attention", ATTENTIONS), length, hop, n_atoms)

    def _state(self) -> dict[str, Any]:
        framer = self.framer_.get_params() | {"n_samples": self.framer_.n_samples_}
        return super()._state() | {"framer": framer, "cognit": self.cognit_._state()}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model, framer = super()._from_state(state), state["framer"]
        model.cognit_ = Cognit._from_state(state["cognit"])
        model.framer_ = Framer(framer["frame_length"], framer["hop"])
        model.framer_.n_samples_ = framer["n_samples"]
        return model


def _as_signal(values: ArrayLike) -> Array:
    x = as_numbers(values, "x", shapes=SIGNAL_SHAPES, gaps=True)
    channels = channels_of(x)
    if len(x) < 8 or len(channels) > len(x):
        advice = " Time runs down the first axis: pass x.T." if len(channels) > len(x) else ""
        raise ValueError(
            f"x must have at least 8 samples, and no more channels than samples; "
            f"got shape {x.shape}.{advice}"
        )
    if (empty := np.isnan(channels).all(axis=1)).any():
        raise ValueError(f"Channel {empty.argmax()} of x holds no data: every sample is missing.")
    return x
