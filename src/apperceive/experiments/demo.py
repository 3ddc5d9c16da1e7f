"""The demo: one page of results on built-in inputs, with every number measured as it runs."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from apperceive.experiments import gabor
from apperceive.experiments.demo_radar import radar_section
from apperceive.experiments.demo_signals import Example, doppler_line, heartbeat
from apperceive.experiments.demo_vision import vision_section
from apperceive.reports.code_plots import plot_errors, plot_rival_codes
from apperceive.reports.denoising import denoising_pictures
from apperceive.reports.page import Picture, Section, write_page
from apperceive.reports.table import Table
from apperceive.signals import Cognit, Denoiser
from apperceive.support.atomic import check_writable
from apperceive.support.outputs import make_folder
from apperceive.support.progress import stage
from apperceive.support.tasks import Runner, Task

_LEAD = (
    "What is already believed guides what is read next: in a noisy signal, in a radar's view of "
    "the sea, and in a picture with parts missing. The inputs are synthetic, so each result can be "
    "scored against a truth that the method never sees. Every number was measured in the run that "
    "wrote this page."
)
_ATTENTIONS = {
    "none": "each frame is coded alone",
    "filter": "the thesis's Bayesian filter carries evidence forward",
    "adaptive": "atoms used lately are also favoured (the default)",
}


def heartbeat_section() -> Section:
    """Denoise a real signal that drifts and has a gap."""
    text = (
        "Uneven beats on a drifting baseline, in white noise, with a stretch of samples missing. "
        "The signal is cut into overlapping frames, and each is rebuilt from a few short "
        "waveforms, called atoms. The frame length, the atoms and the noise level all come from "
        "the noisy samples."
    )
    return _denoising_section("A heartbeat with a gap", text, heartbeat())


def doppler_section() -> Section:
    """Denoise a complex signal."""
    text = (
        "Complex (I and Q) samples of an echo that fades, and whose frequency wanders above and "
        "below zero as its target comes and goes. The call is the same as for the heartbeat."
    )
    return _denoising_section("A wandering Doppler line", text, doppler_line())


def attention_section() -> Section:
    """Compare the cognit's three kinds of attention on the simulation of section 4.4.1."""
    atoms = gabor.gabor_dictionary()
    simulation = gabor.simulate(atoms, n_sequences=40)
    frames, truth = simulation.frames, simulation.codes
    codes = {kind: Cognit(atoms, attention=kind).fit_transform(frames) for kind in _ATTENTIONS}
    errors = {kind: ((code - truth) ** 2).sum(axis=2) for kind, code in codes.items()}
    n_sequences, n_frames, n_atoms = truth.shape
    in_use = np.count_nonzero(truth, axis=2).mean()
    text = (
        f"The simulation of section 4.4.1 of Amiri's thesis (2014): {n_sequences} sequences of "
        f"{n_frames} noisy frames, each made of {in_use:.1f} of {n_atoms} known atoms on average, "
        "whose amplitudes drift. The task is to recover the code, the amplitude of each atom in "
        "each frame. Attention lets what earlier frames showed steer the coding of the next. The "
        "error is the squared error of a frame's code, averaged over a sequence."
    )
    rows = [
        (
            f"{kind}: {meaning}",
            f"{errors[kind].mean():.2f}",
            f"{np.median(errors[kind].mean(axis=1)):.2f}",
            f"{np.count_nonzero(codes[kind], axis=2).mean():.1f}",
        )
        for kind, meaning in _ATTENTIONS.items()
    ]
    pictures = [
        Picture(
            "The codes of the first sequence",
            "In the true code a few atoms stay in use, each a horizontal line. Every speck off "
            "those lines is noise that was taken for an atom.",
            plot_rival_codes({"Truth": truth[0]} | {kind: z[0] for kind, z in codes.items()}),
        ),
        Picture(
            "Error as the frames arrive",
            "The mean over the sequences; lower is better. With attention the error falls over "
            "the first few frames, as the evidence gathers.",
            plot_errors({kind: error.mean(axis=0) for kind, error in errors.items()}),
        ),
    ]
    table = Table(("Attention", "Mean error", "Median error", "Atoms in use"), rows)
    return Section("What attention adds", text, table, pictures)


SECTIONS: list[Callable[[], Section]] = [
    heartbeat_section,
    doppler_section,
    attention_section,
    radar_section,
    vision_section,
]
_SLOWEST_FIRST = [heartbeat_section, vision_section, doppler_section, radar_section]


def write_demo(folder: str | os.PathLike[str]) -> Path:
    """Write the page as index.html in `folder`, which is made if need be, and return its path."""
    make_folder(folder)
    check_writable(page := Path(folder, "index.html"))
    # On first use each part compiles, which only processes can do side by side.
    tasks = {make: Task(make.__name__, make) for make in [*_SLOWEST_FIRST, *SECTIONS]}
    with Runner() as runner:
        made = dict(zip(tasks, runner.run([*tasks.values()], "Running the demo"), strict=True))
    if runner.failures:
        raise ValueError(f"The demo failed. {runner.failures[0].message}")
    with stage("Drawing the page", 1):
        write_page(page, "apperceive", _LEAD, [made[make] for make in SECTIONS])
    return page


def _denoising_section(title: str, text: str, example: Example) -> Section:
    noisy, denoiser = example.noisy, Denoiser()
    clean = denoiser.fit_transform(noisy)
    facts = {
        "Samples": f"{len(noisy):,}",
        "Missing": f"{np.isnan(noisy).sum()}",
        "Signal-to-noise ratio before": f"{example.snr(noisy):z.1f} dB",
        "After": f"{example.snr(clean):.1f} dB",
        "Noise level found": f"{denoiser.noise_level_[0]:.3g}",
        "True level": f"{np.nanstd(noisy - example.truth):.3g}",
    }
    pictures = denoising_pictures(
        noisy, clean, denoiser, example.sample_rate, truth=example.truth, close_up=example.close_up
    )
    return Section(title, text, Table(list(facts), [list(facts.values())]), pictures)
