"""Section 5.3: the cognit's noise covariances, identified by EM."""

import numpy as np

from apperceive.experiments.amiri.radar_codes import ALPHA, N_FRAMES, contrast, framed
from apperceive.experiments.design import PICTURE_ONLY, Setup, Steps, experiment
from apperceive.experiments.seas import Seas
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Chart, Curves, Maps, along
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.signals import Cognit
from apperceive.sparse import learn_dictionary
from apperceive.statespace import LinearGaussian
from apperceive.support.checks import Array

_ITERATIONS = np.array([0, 1, 2, 4, 8, 12, 20, 30, 50, 75, 100, 150, 200, 250, 300])
_NOISES = {"measurement_noise": "Measurement noise R", "process_noise": "Process noise Q"}


def identify(seas: Seas, width: int, n_atoms: int, rng: np.random.Generator) -> dict[str, Array]:
    """Run EM from large covariances, then code the test part with the result."""
    frames = framed(seas.excerpts(2 * width, width + N_FRAMES - 1, rng)[0], width)
    rows = frames.reshape(-1, width)
    atoms = learn_dictionary(rows, n_atoms, n_batches=30, random_state=rng, n_jobs=1)
    models = [LinearGaussian(np.eye(n_atoms), atoms.T, 10.0, 10.0, initial_cov=width / n_atoms)]
    for count in np.diff(_ITERATIONS).tolist():
        models.append(models[-1].em(frames, count, learn=list(_NOISES), tol=0).model)
    R, Q = ([getattr(model, name) for model in models] for name in _NOISES)
    cognit = Cognit(atoms, None, "filter", ALPHA, Q[-1], R[-1], n_jobs=1).fit(frames)
    raw = framed(seas.excerpts(40, width + N_FRAMES - 1, rng, testing=True)[0], width)
    clean = cognit.inverse_transform(cognit.transform(raw))
    return {
        "traces": np.array([np.trace(each, axis1=1, axis2=2).real for each in (R, Q)]),
        "R": abs(R[-1]),
        "Q": abs(Q[-1]),
        "contrast": np.array([contrast(each).mean(axis=0) for each in (raw, clean)]),
        "example": np.array([raw[0, -1], clean[0, -1]]),
    }


def _identified(setup: Setup) -> Steps[tuple[list[dict[str, Array]], str]]:
    n_runs, width, n_atoms = setup.size((4, 32, 25), (4, 128, 100))
    runs = yield [
        setup.task(f"EM {k}", identify, seas=setup.seas, width=width, n_atoms=n_atoms)
        for k in range(n_runs)
    ]
    return runs, (
        f"In each of {n_runs} runs, EM fits full Q and R to {2 * width} sequences of {N_FRAMES} "
        f"windows of {width} pulses (the thesis has 128), under {n_atoms} learnt atoms (100)."
    )


@experiment("amiri", "5.1 5.2", "Identifying the noise by EM")
def convergence(setup: Setup) -> Steps[Outcome]:
    """Follow the traces of both covariances."""
    runs, method = yield from _identified(setup)
    traces, claims = np.array([run["traces"] for run in runs]).swapaxes(0, 1), []
    for name, trace in zip(_NOISES.values(), traces, strict=True):
        late = 100 * abs(trace[:, -1] / trace[:, -2] - 1) / np.diff(_ITERATIONS)[-1]
        measure = f"Change of its trace in an iteration, after {_ITERATIONS[-2]} (%)"
        claims.append(Claim(f"{name} converges", measure, Estimate.mean(late).within(0), high=0.1))
    share = [100 * np.sum(run["R"].diagonal() ** 2) / np.sum(run["R"] ** 2) for run in runs]
    measure = "Share of R's squared entries on its diagonal (%)"
    claims.append(Claim("The form of R", measure, Estimate.mean(share), obstacle=PICTURE_ONLY))
    panels = {name: {"": along(each)} for name, each in zip(_NOISES.values(), traces, strict=True)}
    caption = "The size of each covariance as EM goes on. Both start large, as in the thesis."
    charts: list[Chart] = [
        Curves("Figure 5.1", caption, "Iteration", _ITERATIONS, "Trace", panels, "y", False),
        Maps(
            "Figure 5.2",
            "The identified covariances of one run, each over its largest entry. R has a row for "
            "each pulse of a window, and Q for each atom.",
            "Magnitude",
            {"": {name: runs[0][name[-1]] / runs[0][name[-1]].max() for name in _NOISES.values()}},
            ("Column", "Row"),
            origin="upper",
        ),
    ]
    return Outcome(method, setup.seas.description, claims, charts)


@experiment("amiri", "5.3", "Filtering with the identified model")
def filtering(setup: Setup) -> Steps[Outcome]:
    """Compare raw frames with those that the cognit rebuilds."""
    runs, method = yield from _identified(setup)
    raw, clean = np.array([run["contrast"] for run in runs]).swapaxes(0, 1)
    gain, measure = clean - raw, "Strongest eighth of the spectrum over the rest"
    claims = [
        Claim(
            "The cognit raises the contrast between what is relevant and what is not",
            f"{measure}: filtered minus raw, in the last frame (dB)",
            Estimate.mean(gain[:, -1]),
            low=0,
        ),
        Claim(
            "It does so gradually",
            "That gain in the last frame minus that in the first (dB)",
            Estimate.mean(gain[:, -1] - gain[:, 0]),
            low=0,
        ),
    ]
    example = dict(zip(("Raw", "Filtered"), runs[0]["example"], strict=True))
    panels = {name: {"I": frame.real, "Q": frame.imag} for name, frame in example.items()}
    pulses, frames = np.arange(len(example["Raw"])), np.arange(1, N_FRAMES + 1)
    curves = {"": {"Raw": along(raw), "Filtered": along(clean)}}
    charts: list[Chart] = [
        Curves(
            "Figure 5.3",
            "A target's frame, as received and as rebuilt.",
            "Time (pulses)",
            pulses,
            "Amplitude",
            panels,
        ),
        Curves(
            "Contrast as frames arrive", f"{measure}.", "Frame", frames, "Contrast (dB)", curves
        ),
    ]
    return Outcome(method, setup.seas.description, claims, charts)
