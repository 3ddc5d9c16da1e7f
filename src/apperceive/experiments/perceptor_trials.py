"""The experiment of Amiri's chapter 6: telling which of five range bins holds the target.

A `Trial` is a recording split as in the thesis. `train` fits the four perceptors on its first part,
and the other functions return the figures of Tables 6.1 to 6.3 and Figures 6.5 to 6.8 from the
rest. Figures 6.9 to 6.11 are a `SparsePerceptor`'s `activity_curves_` and `alpha_paths_`.
"""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import scale

from apperceive.experiments.perceptor_baselines import (
    FRAME,
    PRF,
    boosted_trees,
    doppler_peaks,
    particle_tracks,
    slow_share,
)
from apperceive.radar import Target, correct, read_recording, simulate
from apperceive.signals import ConvPerceptor, Perceptor, SparsePerceptor
from apperceive.support.checks import Array, Floats, Indices

N_TRAINING, N_TEST = 90_000, 40_000  # pulses
SHORT, LONG = 113, 2048  # pulses: the thesis's 50 frames, and two seconds
PERCEPTORS = {
    "CSCN": (SparsePerceptor, "none"),
    "CSCN-PA": (SparsePerceptor, "filter"),
    "CN": (ConvPerceptor, "none"),
    "CN-PA": (ConvPerceptor, "filter"),
}
THESIS_ERRORS = {
    "CSCN": 0.136,
    "CSCN-PA": 0.114,
    "CN": 0.102,
    "CN-PA": 0.076,
    "TD": 0.859,
    "TD+PF": 0.691,
}
_N_BINS = 5


@dataclass(frozen=True, eq=False)
class Scenes:
    """Five-bin scenes, which share a pool of windows so that each is scored once."""

    windows: Array  # (n_windows, n_pulses)
    members: Indices  # (n_scenes, 5), rows of `windows`
    y: Indices  # (n_scenes,), the target's bin

    @property
    def X(self) -> Array:
        """The (n_scenes, n_pulses, 5) samples."""
        return self.windows[self.members].swapaxes(1, 2)

    def error(self, scores: Floats) -> float:
        """Return how often the target's bin does not score highest, given each window's score."""
        table = scores[self.members]
        return float(np.mean((table >= table[np.arange(len(table)), self.y, None]).sum(axis=1) > 1))

    def error_of(self, perceptor: Perceptor) -> float:
        """Return a perceptor's error."""
        return self.error(perceptor.decision_function(self.windows[:, :, None])[:, 0])

    def noisier(self, snr_db: float, seed: int = 0) -> "Scenes":
        """Return the scenes in circular Gaussian noise, this far below their mean power."""
        noise = np.random.default_rng(seed).normal(size=(*self.windows.shape, 2)) @ [1, 1j]
        level = np.sqrt(np.mean(abs(self.windows) ** 2) / 2 / 10 ** (snr_db / 10))
        return replace(self, windows=self.windows + level * noise)


@dataclass(frozen=True, eq=False)
class Trial:
    """Corrected (n_pulses, n_bins) samples to learn from and to test on, and the target's bin."""

    name: str
    training: Array
    test: Array
    target: int

    @classmethod
    def from_pair(cls, folder: str | os.PathLike[str], number: int) -> "Trial":
        """Read the target bin and a clutter bin of IPIX file 30 or 40 from the folder's `ipix/`."""
        names = (Path(folder, "ipix", f"f{number}_hh_bin{k:02}.npy") for k in (7, 14))
        return cls._split(f"#{number}", np.hstack([correct(read_recording(n)) for n in names]), 0)

    @classmethod
    def simulated(cls, seed: int = 0, sea: str = "moderate", scr_db: float = 0.0) -> "Trial":
        """Simulate nine neighbouring bins. The middle one's target spills into the next."""
        duration, target = (N_TRAINING + N_TEST) / PRF, Target(_N_BINS - 1, scr_db)
        scene = simulate(sea, target, duration=duration, n_bins=2 * _N_BINS - 1, random_state=seed)
        return cls._split("Simulated", scene.recording.samples, _N_BINS - 1)

    @classmethod
    def _split(cls, name: str, samples: Array, target: int) -> "Trial":
        return cls(name, samples[:N_TRAINING], samples[N_TRAINING : N_TRAINING + N_TEST], target)

    def scenes(
        self, n_pulses: int, n_scenes: int = 4000, seed: int = 0, *, training: bool = False
    ) -> Scenes:
        """Draw scenes from the test part, or from the `training` part.

        A pair's scene is a window of the target's bin and four of the clutter's, from any times
        and in any order. With more bins, it is five true neighbours at one time.
        """
        rng, samples = np.random.default_rng(seed), self.training if training else self.test
        n_bins = samples.shape[1]
        hop = n_pulses // 4 if n_bins < _N_BINS else min(n_pulses, LONG // 2)
        pool = sliding_window_view(samples, n_pulses, axis=0)[rng.integers(hop) :: hop]
        y, places = rng.integers(_N_BINS, size=(n_scenes, 1)), np.arange(_N_BINS)
        if n_bins < _N_BINS:
            bins = np.where(places == y, self.target, 1 - self.target)
        else:
            bins = self.target + places - y
        times = rng.integers(len(pool), size=(n_scenes, _N_BINS if n_bins < _N_BINS else 1))
        return Scenes(pool.reshape(-1, n_pulses), times * n_bins + bins, y[:, 0])


def train(
    trial: Trial, seed: int = 0, names: Iterable[str] = PERCEPTORS, **settings: Any
) -> dict[str, Perceptor]:
    """Fit perceptors, by name, with attention at the top too. `settings` go to all of them."""
    return {
        name: PERCEPTORS[name][0](PERCEPTORS[name][1], random_state=seed, **settings).fit(
            trial.training[None], [trial.target]
        )
        for name in names
    }


def with_memory(perceptor: Perceptor, trial: Trial, memory: float | None) -> Perceptor:
    """Return a copy with another memory at the top: None is the thesis, and infinity an average."""
    held_out = trial.training[-N_TRAINING // 5 :]
    examples = sliding_window_view(held_out, SHORT, axis=0)[:: 4 * SHORT].swapaxes(1, 2)
    changed = copy.copy(perceptor).set_params(memory=memory)
    return changed.calibrate(examples, np.full(len(examples), trial.target))


def short_errors(
    trial: Trial, perceptors: Mapping[str, Perceptor], seed: int = 0
) -> dict[str, float]:
    """Return Tables 6.1 to 6.3: the errors after 113 pulses, with no memory at the top.

    A perceptor without attention sees the last frame, and "averaged" the mean of its 50 decisions.
    """
    scenes, errors = trial.scenes(SHORT, seed=seed), {}
    last = replace(scenes, windows=scenes.windows[:, -FRAME:])
    for name, perceptor in perceptors.items():
        is_plain = perceptor.attention == "none"
        errors[name] = (last if is_plain else scenes).error_of(with_memory(perceptor, trial, None))
        if is_plain:
            errors[f"{name}, averaged"] = scenes.error_of(with_memory(perceptor, trial, np.inf))
    errors["TD"] = scenes.error(doppler_peaks(last.windows)[:, 0])
    tracked = particle_tracks(doppler_peaks(scenes.windows)[scenes.members], seed)
    errors["TD+PF"] = float(np.mean(tracked[:, -1] != scenes.y))
    errors["Power within ±20 Hz"] = scenes.error(slow_share(scenes.windows))
    lesson = trial.scenes(SHORT, seed=seed, training=True).windows
    labels = np.arange(len(lesson)) % trial.training.shape[1] == trial.target
    errors["Boosted trees"] = scenes.error(boosted_trees(lesson, labels, scenes.windows, seed))
    return errors


def long_errors(
    trial: Trial, perceptors: Mapping[str, Perceptor], seed: int = 0
) -> dict[str, float]:
    """Return the errors after 2,048 pulses, each perceptor with the memory that it has.

    The perceptors may have learnt from another trial.
    """
    scenes = trial.scenes(LONG, seed=seed)
    errors = {name: scenes.error_of(perceptor) for name, perceptor in perceptors.items()}
    errors["TD"] = scenes.error(np.log(doppler_peaks(scenes.windows, FRAME // 2)).mean(axis=1))
    errors["Power within ±20 Hz"] = scenes.error(slow_share(scenes.windows))
    return errors


def noise_errors(
    trial: Trial, perceptors: Mapping[str, Perceptor], snrs_db: Sequence[float], seed: int = 0
) -> dict[str, Floats]:
    """Return Figures 6.7 and 6.8: the errors after 113 pulses, in added white noise."""
    noisy = [trial.scenes(SHORT, seed=seed).noisier(snr, seed) for snr in snrs_db]
    errors = {}
    for name, perceptor in perceptors.items():
        plain, seen = (
            with_memory(perceptor, trial, None),
            FRAME if perceptor.attention == "none" else SHORT,
        )
        parts = (replace(scenes, windows=scenes.windows[:, -seen:]) for scenes in noisy)
        errors[name] = np.array([scenes.error_of(plain) for scenes in parts])
    return errors


def tracks(
    trial: Trial, perceptors: Mapping[str, Perceptor], n_scenes: int = 200, seed: int = 0
) -> tuple[dict[str, Indices], Indices]:
    """Return Figure 6.6: the (n_scenes, 50) bins that each method picks, and the true bins."""
    scenes = trial.scenes(SHORT, n_scenes, seed)
    peaks = doppler_peaks(scenes.windows)[scenes.members]
    picks = {"TD": peaks.argmax(axis=1), "TD+PF": particle_tracks(peaks, seed)}
    for name, perceptor in perceptors.items():
        scores = with_memory(perceptor, trial, None).running_scores(scenes.X)
        picks[name] = scores[:, FRAME - 1 :].argmax(axis=2)
    return picks, scenes.y


def learning_curve(
    trial: Trial, perceptor: Perceptor, n_batches: int = 200, seed: int = 0
) -> Floats:
    """Return Figure 6.5: the classifier's squared error on each batch, before it learns from it.

    A sparse perceptor fits its classifier in one go, so here another is taught by batches of 64.
    """
    if isinstance(perceptor, ConvPerceptor):
        return perceptor.loss_curve_[:n_batches]
    scenes = trial.scenes(
        FRAME if perceptor.attention == "none" else SHORT, 32 * n_batches, seed, training=True
    )
    features = scale(perceptor.transform(scenes.windows[:, :, None])[:, 0])
    pairs = np.take_along_axis(scenes.members, (scenes.y[:, None] + np.arange(2)) % _N_BINS, axis=1)
    model = SGDClassifier("log_loss", learning_rate="constant", eta0=1e-3, random_state=seed)
    labels = np.resize([1, 0], 64)
    errors: list[float] = []
    for batch in features[pairs.reshape(n_batches, -1)]:
        chances = model.predict_proba(batch)[:, 1] if errors else 0.5
        errors.append(np.mean((chances - labels) ** 2))
        model.partial_fit(batch, labels, classes=[0, 1])
    return np.array(errors)
