"""Section 4.6: a cognit on sliding windows of radar returns."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.svm import SVC

from apperceive.experiments.design import PICTURE_ONLY, Setup, Steps, experiment
from apperceive.experiments.seas import Seas
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Bars, Chart, Curves, Maps
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.signals import Cognit
from apperceive.support.checks import Array

WIDTH, N_ATOMS, N_FRAMES, ALPHA = 128, 100, 20, 1.2
KINDS = ("Target and clutter", "Clutter")

_TABLE = {"Radar returns": 83.6, "Sparse coding (I)": 85.9, "Sparse coding (II)": 88.1}
_TABLE |= {"Cognit": 89.4}


def framed(samples: Array, width: int = WIDTH, *, scaled: bool = True) -> Array:
    """Slide a window along each row by one pulse. Frames get zero mean, and rows unit variance."""
    frames = sliding_window_view(samples, width, axis=1)
    frames = frames - frames.mean(axis=2, keepdims=True)
    return frames / np.maximum(frames.std(axis=(1, 2), keepdims=True), 1e-12) if scaled else frames


def spectra(frames: Array) -> Array:
    """Return the power at each Doppler, from the most negative up, along the last axis."""
    tapered = frames * np.hanning(frames.shape[-1])
    return abs(np.fft.fftshift(np.fft.fft(tapered), -1)) ** 2 / frames.shape[-1]


def decibels(power: Array) -> Array:
    """Return power in dB, with a floor in place of minus infinity."""
    return 10 * np.log10(power + 1e-12)


def contrast(frames: Array) -> Array:
    """Return the power in each frame's strongest eighth of the spectrum over the rest, in dB."""
    weak, strong = np.split(np.sort(spectra(frames)), [frames.shape[-1] * 7 // 8], axis=-1)
    return decibels(strong.sum(axis=-1)) - decibels(weak.sum(axis=-1))


def learn(seas: Seas, attention: str, n_batches: int, seed: int, n_jobs: int) -> Cognit:
    """Learn complex atoms from the training part. Both methods see the same examples."""
    rng = np.random.default_rng(seed)
    frames = framed(seas.excerpts(10 * n_batches, WIDTH + N_FRAMES - 1, rng)[0])
    cognit = Cognit(None, N_ATOMS, attention, ALPHA, n_batches=n_batches, random_state=seed)
    return cognit.set_params(n_jobs=n_jobs).fit(frames).set_params(n_jobs=1)


def _learnt(setup: Setup) -> Steps[tuple[Cognit, Cognit, str]]:
    settings = {"seas": setup.seas, "n_batches": setup.size(40, 400), "seed": setup.seed}
    plain, cognit = yield [
        setup.task(f"Learning radar atoms, {kind}", learn, attention=kind, **settings)
        for kind in ("none", "filter")
    ]
    method = (
        f"Each method learns {N_ATOMS} complex atoms from windows of {WIDTH} pulses, in "
        f"{settings['n_batches']} batches by the package's learner (the thesis has 10,000 by its "
        f"gradient rule), with alpha = {ALPHA}. The cognit's Q and R are scalars by maximum "
        "likelihood (full matrices by EM). Tests use the last 31% of the pulses."
    )
    return plain, cognit, method


def watch(seas: Seas, plain: Cognit, cognit: Cognit, count: int, rng: np.random.Generator) -> dict:
    """Code stretches of 128 successive frames, after 20 in which the filter settles."""
    samples, is_target, blocks = seas.excerpts(count, 2 * WIDTH + N_FRAMES - 1, rng, testing=True)
    frames = framed(samples, scaled=False)
    codes = np.array([model.transform(frames)[:, N_FRAMES:] for model in (plain, cognit)])
    frames, clean = frames[:, N_FRAMES:], cognit.inverse_transform(codes[1])
    strongest = [np.argmax(frames.var(axis=(1, 2)) * kind) for kind in (is_target, ~is_target)]
    return {
        "is_target": is_target,
        "blocks": blocks,
        "sharpening": (contrast(clean) - contrast(frames)).mean(axis=1),
        "active": np.count_nonzero(codes[1], axis=2).mean(axis=1),
        "amplitude": abs(codes[1]).sum(axis=2).mean(axis=1),
        "densities": spectra(codes.transpose(1, 0, 3, 2)).sum(axis=2),  # (count, methods, rates)
        "examples": np.array([frames[strongest], clean[strongest]]),
        "codes": abs(codes[1, strongest]),
    }


def _watched(setup: Setup) -> Steps[tuple[dict[str, Array], Cognit, str]]:
    plain, cognit, method = yield from _learnt(setup)
    shared = {"seas": setup.seas, "plain": plain, "cognit": cognit, "count": 56}
    parts = yield [
        setup.task(f"Coding echoes {k}", watch, **shared) for k in range(setup.size(4, 30))
    ]
    found = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return (
        found,
        cognit,
        f"{method} There are {len(found['blocks']):,} stretches of {WIDTH} frames.",
    )


@experiment("amiri", "4.13 4.14 4.15", "Atoms and codes of radar returns")
def radar_atoms(setup: Setup) -> Steps[Outcome]:
    """Show the cognit's atoms, its denoised spectra and its codes."""
    found, cognit, method = yield from _watched(setup)
    atoms, seas, pairs = cognit.dictionary_, setup.seas, found["blocks"][::2]
    given = "" if seas.files else "it depends on the power given to the simulated targets"
    claims = [
        Claim(
            "The atoms resemble wavelets",
            "An atom's strongest eighth of the spectrum over the rest (dB)",
            Estimate.mean(contrast(atoms)),
            obstacle=PICTURE_ONLY,
        ),
        Claim(
            "Denoising sharpens the spectra",
            "A frame's strongest eighth of the spectrum over the rest: denoised minus raw (dB)",
            Estimate.mean(found["sharpening"], found["blocks"]),
            low=0,
        ),
    ] + [
        Claim(
            statement,
            f"{measure}: target minus clutter",
            Estimate.mean(found[key][::2] - found[key][1::2], pairs),
            low=0,
        ).unless(given)
        for statement, measure, key in (
            ("A target's codes use more atoms", "Atoms in use", "active"),
            ("They have greater amplitudes", "Sum of amplitudes", "amplitude"),
        )
    ]
    power = decibels(spectra(found["examples"][:2])).swapaxes(2, 3)
    charts: list[Chart] = [
        Curves(
            "Figure 4.13",
            "Four of the cognit's atoms, spread over its range of Doppler.",
            "Time (pulses)",
            np.arange(WIDTH),
            "Amplitude",
            {
                f"Atom {k}": {"Real part": atoms[k].real, "Imaginary part": atoms[k].imag}
                for k in np.argsort(spectra(atoms).argmax(axis=1))[12::25]
            },
        ),
        Maps(
            "Figure 4.14",
            "The spectra of successive frames in a strong stretch of each kind.",
            "Power (dB)",
            {
                name: dict(zip(KINDS, row, strict=True))
                for name, row in zip(("Raw", "Denoised"), power, strict=True)
            },
            ("Frame", "Doppler (Hz)"),
            (0, WIDTH, -seas.prf / 2, seas.prf / 2),
            limits={"vmin": power.max() - 70, "vmax": power.max()},
        ),
        Maps(
            "Figure 4.15",
            "The cognit's codes of the same frames. An atom in use is a line.",
            "Amplitude",
            {"": dict(zip(KINDS, found["codes"][:2].swapaxes(1, 2), strict=True))},
            ("Frame", "Atom"),
        ),
    ]
    return Outcome(method, seas.description, claims, charts)


@experiment("amiri", "4.16", "Smoothness of radar codes")
def radar_smoothness(setup: Setup) -> Steps[Outcome]:
    """Compare the spectra of the codes over time."""
    found, _, method = yield from _watched(setup)
    rates = np.fft.fftshift(np.fft.fftfreq(WIDTH))
    densities = found["densities"].swapaxes(0, 1)
    plain, steered = densities[..., abs(rates) > 0.25].sum(axis=2)
    kinds = dict(zip(KINDS, (found["is_target"], ~found["is_target"]), strict=True))
    claims = [
        Claim(
            f"{name}: the cognit's codes have less power at high frequencies",
            f"Change in the mean power above {setup.seas.prf / 4:g} Hz, from sparse coding's (%)",
            Estimate.mean(
                100 * (steered - plain)[rows] / plain[rows].mean(), found["blocks"][rows]
            ),
            high=0,
        )
        for name, rows in kinds.items()
    ]
    panels = {
        name: {
            label: decibels(density[rows].mean(axis=0))
            for label, density in zip(("Sparse coding", "Cognit"), densities, strict=True)
        }
        for name, rows in kinds.items()
    }
    caption = "The mean spectral density of the codes over time. Lower skirts mean smoother codes."
    hertz = rates * setup.seas.prf
    chart = Curves("Figure 4.16", caption, "Frequency (Hz)", hertz, "Power (dB)", panels)
    return Outcome(method, setup.seas.description, claims, [chart])


def classify(seas: Seas, coder: Cognit | None, counts: tuple[int, int], seed: int) -> dict:
    """Tell targets from clutter by an SVM on each example's last frame, or on its code."""
    rng, features, labels = np.random.default_rng([seed, 1]), [], []
    for count, testing in zip(counts, (False, True), strict=True):
        samples, is_target, blocks = seas.excerpts(
            count, WIDTH + N_FRAMES - 1, rng, testing=testing
        )
        frames = framed(samples)
        if coder:
            frames = coder.transform(frames[:, -1:] if coder.attention == "none" else frames)
        features.append(np.hstack([frames[:, -1].real, frames[:, -1].imag]))
        labels.append(is_target)
    right = SVC().fit(features[0], labels[0]).predict(features[1]) == labels[1]
    return {"right": right, "blocks": blocks}


@experiment("amiri", "table-4.1", "Telling targets from clutter by their codes")
def radar_classification(setup: Setup) -> Steps[Outcome]:
    """Compare an SVM on raw frames with one on each kind of code."""
    plain, cognit, method = yield from _learnt(setup)
    borrowed = Cognit(cognit.dictionary_, None, "none", ALPHA, 1.0, 1.0, n_jobs=1)
    coders = None, plain, borrowed.fit(cognit.dictionary_), cognit
    counts, seas = setup.size((2000, 1500), (8000, 4000)), setup.seas
    results = yield [
        setup.task(
            f"SVM on {name}", classify, seas=seas, coder=coder, counts=counts, seed=setup.seed
        )
        for name, coder in zip(_TABLE, coders, strict=True)
    ]
    right, blocks = np.array([each["right"] for each in results], int), results[0]["blocks"]
    ours = {name: Estimate.percent(row, blocks) for name, row in zip(_TABLE, right, strict=True)}
    statements = (
        "Sparse codes beat raw returns",
        "The cognit's atoms beat those of sparse coding",
        "Coding with attention gains more still",
    )
    gains = zip(statements, np.diff(right, axis=0), np.diff([*_TABLE.values()]), strict=True)
    claims = [
        Claim(
            text,
            "Gain in accuracy (points)",
            Estimate.mean(100 * gain, blocks),
            round(was, 1),
            low=0,
        )
        for text, gain, was in gains
    ] + [
        Claim(name, "Accuracy (%)", ours[name], thesis, tolerance=2).unless(seas.unlike_thesis)
        for name, thesis in _TABLE.items()
    ]
    method += (
        f" An RBF SVM learns from {counts[0]:,} examples and is tested on {counts[1]:,}; it takes "
        "real and imaginary parts. Sparse coding (II) borrows the cognit's atoms."
    )
    series = {"Ours": ours, "Thesis, on IPIX": {k: Estimate.exact(v) for k, v in _TABLE.items()}}
    caption = "How often the classifier is right, by what it is given. Chance is 50%."
    chart = Bars("Table 4.1", caption, "Accuracy (%)", series)
    return Outcome(method, seas.description, claims, [chart])
