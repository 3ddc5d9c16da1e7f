"""Section 4.4: recovering codes, and learning atoms, from simulated frames."""

import numpy as np

from apperceive.experiments import gabor
from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Chart, Curves, Maps, along
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.signals import Cognit
from apperceive.sparse import conformity, mutual_coherence, sparse_encode
from apperceive.support.checks import Array

METHODS = {"none": "Sparse coding", "filter": "Cognit"}
DATA = "Gabor atoms and codes, simulated as in section 4.4.1"

_NOISES = gabor.PROCESS_NOISE, gabor.MEASUREMENT_NOISE
_RUNS_A_TASK = 100
_LEARNING_ALPHA, _LEARNING_RATE, _N_CHECKS = 0.6, 0.3, 25
_POOL = 80  # The batches' worth of sequences that a run learns from.
_UNSTATED = "the thesis does not give its λ, its learning rate or its atoms' ranges"


def encode(frames: Array, atoms: Array, attention: str, alpha: float) -> Array:
    """Return the codes of sequences of frames by one of `METHODS`, which is told the noise."""
    rows = frames.reshape(-1, atoms.shape[1])
    if attention == "none":
        return sparse_encode(rows, atoms, alpha, n_jobs=1).reshape(*frames.shape[:-1], -1)
    cognit = Cognit(atoms, None, attention, alpha, *_NOISES, n_jobs=1)
    return cognit.fit(rows[:1]).transform(frames)  # Every setting is given, so none is fitted.


def recover_codes(rng: np.random.Generator) -> dict[str, Array]:
    """Code sequences at λ = 1, each under its own atoms. Results are (runs, methods, frames)."""
    runs = []
    for _ in range(_RUNS_A_TASK):
        atoms = gabor.thinned_dictionary(rng)
        run = gabor.simulate(atoms, random_state=rng)
        codes = np.concatenate([encode(run.frames, atoms, kind, _NOISES[1]) for kind in METHODS])
        runs.append(
            {
                "code": ((codes - run.codes) ** 2).sum(axis=2),
                "frame": (((codes - run.codes) @ atoms) ** 2).sum(axis=2),
                "active": np.count_nonzero(codes, axis=2),
                "idle": (abs(codes) * (run.codes == 0)).sum(axis=2),
                "change": (np.diff(codes, axis=1) ** 2).sum(axis=2),
                "coherence": mutual_coherence(atoms),
            }
        )
    example = {"example": np.concatenate([run.codes, codes])[None]}
    return {key: np.array([run[key] for run in runs]) for key in runs[0]} | example


def _recovered(setup: Setup) -> Steps[tuple[dict[str, Array], str]]:
    n_tasks = setup.size(300, 10_000) // _RUNS_A_TASK
    parts = yield [setup.task(f"Recovering codes {k}", recover_codes) for k in range(n_tasks)]
    found = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return found, (
        f"{len(found['code']):,} runs of 50 frames (the thesis has 10,000), each with 50 new atoms "
        f"of mean coherence {found['coherence'].mean():.2f} (0.79). Both methods know the atoms "
        "and the noise, and have λ = 1."
    )


def _gain(statement: str, measure: str, values: Array) -> Claim:
    less = (values[:, 1] - values[:, 0]).mean(axis=1)
    return Claim(statement, f"{measure}: cognit minus sparse coding", Estimate.mean(less), high=0)


@experiment("amiri", "4.5", "Recovering codes with attention")
def code_error(setup: Setup) -> Steps[Outcome]:
    """Compare the errors of sparse coding and of the cognit, frame by frame."""
    found, method = yield from _recovered(setup)
    claims = [
        _gain(
            "The cognit finds the original codes better", "Squared error of the code", found["code"]
        ),
        _gain("It denoises the frames better", "Squared error of the frame", found["frame"]),
    ]
    panels = {
        title: {name: along(found[key][:, k]) for k, name in enumerate(METHODS.values())}
        for key, title in (("code", "Of the code"), ("frame", "Of the denoised frame"))
    }
    caption = "Means over the runs; lower is better. The cognit gathers evidence as frames arrive."
    x = np.arange(1, 51)
    chart = Curves("Figure 4.5", caption, "Frame", x, "Squared error", panels, share_y=False)
    return Outcome(method, DATA, claims, [chart])


@experiment("amiri", "4.6", "Stability and sparseness of codes")
def code_stability(setup: Setup) -> Steps[Outcome]:
    """Compare how much the codes change, and how many atoms they use."""
    found, method = yield from _recovered(setup)
    claims = [
        _gain("The cognit's codes are more stable", "Squared change a frame", found["change"]),
        _gain("They are sparser in amplitude", "Sum over wrong atoms", found["idle"]),
        _gain("They are sparser in number", "Atoms in use", found["active"]),
    ]
    codes = abs(found["example"][0]).swapaxes(1, 2)
    rows = {"": dict(zip(["Original", *METHODS.values()], codes, strict=True))}
    caption = "The codes of one run. An atom in use is a line, and each speck is noise."
    chart = Maps("Figure 4.6", caption, "Amplitude", rows, ("Frame", "Atom"), limits={"vmax": 2})
    return Outcome(method, DATA, claims, [chart])


def learn_atoms(n_epochs: int, batch: int, rng: np.random.Generator) -> dict[str, Array]:
    """Learn by equations 4.20 and 4.21, with both methods, from one start and the same batches."""
    original = gabor.thinned_dictionary(rng)
    pool = gabor.simulate(original, _POOL * batch, 20, random_state=rng).frames
    start = rng.normal(size=original.shape)
    learnt, progress = [start / np.linalg.norm(start, axis=1, keepdims=True)] * 2, []
    for epoch in range(1, n_epochs + 1):
        frames = pool[rng.choice(len(pool), batch)]
        for k, kind in enumerate(METHODS):
            if k and epoch <= n_epochs // 10:
                learnt[k] = learnt[0]
                continue
            codes = encode(frames, learnt[k], kind, _LEARNING_ALPHA).reshape(-1, len(original))
            step = codes.T @ (frames.reshape(len(codes), -1) - codes @ learnt[k]) / len(codes)
            atoms = learnt[k] + _LEARNING_RATE * step
            learnt[k] = atoms / np.linalg.norm(atoms, axis=1, keepdims=True)
        if epoch % (n_epochs // _N_CHECKS) == 0:
            progress.append([conformity(atoms, original) for atoms in learnt])
    overlaps = original @ np.swapaxes(learnt, 1, 2)
    best = abs(overlaps).argmax(axis=2)
    match = np.take_along_axis(overlaps, best[..., None], 2)
    twins = np.take_along_axis(np.array(learnt), best[..., None], 1) * np.sign(match)
    return {
        "conformity": 100 * np.transpose(progress),
        "found": 100 * (abs(match) > 0.99).mean(axis=(1, 2)),
        "atoms": np.array([original, *twins]),
    }


@experiment("amiri", "4.7 4.8", "Discovering the dictionary")
def dictionary_learning(setup: Setup) -> Steps[Outcome]:
    """Compare how nearly each method learns the atoms behind the frames."""
    n_runs, n_epochs, batch = setup.size((5, 250, 16), (16, 10_000, 25))
    runs = yield [
        setup.task(f"Learning Gabor atoms {k}", learn_atoms, n_epochs=n_epochs, batch=batch)
        for k in range(n_runs)
    ]
    progress, found = (np.array([run[key] for run in runs]) for key in ("conformity", "found"))
    final, measure = progress[..., -1], "Mean conformity (%)"
    gain = Estimate.mean(final[:, 1] - final[:, 0])
    near = "Atoms with over 99% conformity (%)"
    claims = [
        Claim(
            "The cognit learns better", f"{measure}: cognit minus sparse coding", gain, 7.5, low=0
        )
    ] + [
        Claim(statement, what, Estimate.mean(values).within(0, 100), thesis, obstacle=_UNSTATED)
        for statement, what, values, thesis in (
            ("The cognit reaches 97.1%", measure, final[:, 1], 97.1),
            ("Sparse coding reaches 89.6%", measure, final[:, 0], 89.6),
            ("The cognit finds over 80% of the atoms", near, found[:, 1], 80),
            ("Sparse coding finds about 35%", near, found[:, 0], 35),
        )
    ]
    method = (
        f"{n_runs} runs (the thesis has 200) of {n_epochs:,} epochs (10,000), each of {batch} "
        f"sequences (100) of 20 frames, drawn from {_POOL * batch:,}. Both methods follow the "
        "thesis's gradient rule, with "
        f"λ = {_LEARNING_ALPHA / _NOISES[1]:g} and a rate of {_LEARNING_RATE}; attention starts "
        "after a tenth of the epochs. It is not the package's own learner, which does better."
    )
    curves = {name: along(progress[:, k]) for k, name in enumerate(METHODS.values())}
    epochs = np.arange(1, _N_CHECKS + 1) * (n_epochs // _N_CHECKS)
    order = np.argsort(abs(runs[0]["atoms"][0]).argmax(axis=1))
    atoms = dict(zip(["Original", *METHODS.values()], runs[0]["atoms"][:, order], strict=True))
    caption = "How closely the learnt atoms match the original ones; 100% is perfectly."
    charts: list[Chart] = [
        Curves("Figure 4.7", caption, "Epoch", epochs, measure, {"": curves}),
        Maps(
            "Figure 4.8",
            "The atoms of one run, one a row, and the learnt atom that is nearest to each.",
            "Amplitude",
            {"": atoms},
            ("Time (samples)", "Atom"),
        ),
    ]
    return Outcome(method, DATA, claims, charts)
