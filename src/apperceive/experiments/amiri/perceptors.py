"""Chapter 6: which of five range bins holds the target, by convolutional perceptors."""

import math
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from apperceive.experiments import perceptor_trials as trials
from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.seas import Seas
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Bars, Curves, along
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.signals import Perceptor
from apperceive.support.checks import Array
from apperceive.support.tasks import Task

_ERROR, _N_BATCHES = "Five-bin error (%)", 200
_POOLED = "the thesis trains one network on all 14 recordings, and we train one on each"


def trial_of(seas: Seas, stretch: int = 0, n_stretches: int = 1) -> trials.Trial:
    """Return a recording's nine bins around its target, or else that and one bin of clutter."""
    (stare,) = seas.stares
    training, at = stare.part(False), stare.target
    test = np.array_split(stare.part(True), n_stretches)[stretch]
    has_neighbours = 4 <= at < training.shape[1] - 4
    bins = list(range(at - 4, at + 5)) if has_neighbours else [at, stare.clutter[-1]]
    return trials.Trial(stare.name, training[:, bins], test[:, bins], bins.index(at))


def learn(seas: Seas, name: str, n_batches: int, seed: int) -> Perceptor:
    """Train one of the four perceptors on a recording's first part."""
    return trials.train(trial_of(seas), seed, [name], n_batches=n_batches, n_jobs=1)[name]


def learning(setup: Setup, name: str, number: int, n_batches: int) -> Task:
    """Return the task of training for one trial."""
    return setup.task(
        f"Training {name}", learn, name=name, n_batches=n_batches, **_own(setup, number)
    )


def layout(setup: Setup) -> tuple[int, int]:
    """Return how many recordings are used, and how many trials each has."""
    count = setup.size(1, len(setup.seas.stares))
    return count, 4 if count <= 6 else 2


def n_trials(setup: Setup) -> int:
    """Return how many times each perceptor is trained."""
    return math.prod(layout(setup))


def data_of(setup: Setup) -> Seas:
    """Return the recordings that are used."""
    return setup.size(setup.seas.only(0), setup.seas)


def _own(setup: Setup, number: int) -> dict[str, Any]:
    return {"seas": setup.seas.only(number // layout(setup)[1]), "seed": setup.seed_of(number)}


def _mean(setup: Setup, values: Array) -> Estimate:
    return Estimate.of_repeats(values.reshape(layout(setup)))


def _batches(setup: Setup, family: str) -> int:
    return setup.size(20, 100) if family == "CSCN" else setup.size(_N_BATCHES, 2500)


def measure(
    function: Callable[..., Any],
    seas: Seas,
    family: str,
    plain: Perceptor,
    attentive: Perceptor,
    stretch: tuple[int, int],
    **arguments: Any,
) -> Any:
    """Call a function of `perceptor_trials` on a perceptor without attention and one with it."""
    return function(
        trial_of(seas, *stretch), {family: plain, f"{family}-PA": attentive}, **arguments
    )


def _measured(
    setup: Setup, families: Sequence[str], function: Any, **more: Any
) -> Steps[list[Any]]:
    """Return a function's result for each family and, within that, each trial."""
    cases = [(family, number) for family in families for number in range(n_trials(setup))]
    nets = yield [
        learning(setup, name, number, _batches(setup, family))
        for family, number in cases
        for name in (family, f"{family}-PA")
    ]
    repeats = layout(setup)[1]
    tasks = [
        setup.task(
            f"Testing {family}",
            measure,
            function=function,
            family=family,
            plain=plain,
            attentive=attentive,
            stretch=(number % repeats, repeats),
            **_own(setup, number),
            **more,
        )
        for (family, number), plain, attentive in zip(cases, nets[::2], nets[1::2], strict=True)
    ]
    return (yield tasks)


def _percent(results: Sequence[dict[str, Any]]) -> dict[str, Array]:
    return {name: 100 * np.array([each[name] for each in results]) for name in results[0]}


def _method(setup: Setup, *families: str) -> str:
    lengths = " and ".join(f"{_batches(setup, each):,} batches for {each}" for each in families)
    return (
        f"Intervals are over {layout(setup)[1]} trials a recording. Each trains anew on its first "
        f"69%, with {lengths}, and tests on its own stretch of the rest; the thesis trains on "
        "all its recordings, until convergence. The filters start with "
        "the first of 50 frames, and there is no memory over the decision. A scene is five "
        "neighbouring bins or, where a recording lacks those, the target's bin and four windows "
        "of one bin of clutter."
    )


def _lacks_jax(family: str) -> Outcome | None:
    if family != "CN" or (find_spec("jax") and find_spec("optax")):
        return None
    nothing, why = Estimate(np.nan, np.nan, np.nan, 0), "training a CN needs the extra jax"
    return Outcome("It was not run.", "none", [Claim("Its claims", "", nothing, obstacle=why)])


def _lower(
    setup: Setup, statement: str, what: str, first: Array, second: Array, was: Any = None
) -> Claim:
    return Claim(statement, what, _mean(setup, first - second), was, high=0)


def _table(
    setup: Setup, title: str, errors: dict[str, Array], names: Sequence[str], statement: str
) -> tuple[list[Claim], Bars]:
    """Return the claim that the second of two methods errs less, each one's error, and a chart."""
    thesis = {name: round(100 * trials.THESIS_ERRORS[name], 1) for name in names}
    ours = {name: _mean(setup, each).within(0, 100) for name, each in errors.items()}
    worse, better = names
    gain, what = round(thesis[better] - thesis[worse], 1), f"{_ERROR}: {better} minus {worse}"
    obstacle = data_of(setup).unlike_thesis or _POOLED * (worse != "TD")
    claims = [_lower(setup, statement, what, errors[better], errors[worse], gain)] + [
        Claim(name, _ERROR, ours[name], was, tolerance=2).unless(obstacle)
        for name, was in thesis.items()
    ]
    series = {"Ours": ours, "Thesis, on IPIX": {n: Estimate.exact(v) for n, v in thesis.items()}}
    caption = (
        "How often each method picks the wrong one of five bins; chance is 80%. Averaged is the "
        "mean of 50 decisions without attention. It and the last two are baselines of our own."
    )
    return claims, Bars(title, caption, _ERROR, series)


def _detection(setup: Setup, family: str, title: str) -> Steps[Outcome]:
    if lacking := _lacks_jax(family):
        return lacking
    errors = _percent((yield from _measured(setup, [family], trials.short_errors)))
    names = family, f"{family}-PA"
    claims, chart = _table(setup, title, errors, names, "Attention lowers the error")
    return Outcome(_method(setup, family), data_of(setup).description, claims, [chart])


@experiment("amiri", "table-6.1", "Attention in a sparse coding network")
def sparse_network(setup: Setup) -> Steps[Outcome]:
    """Compare CSCN with CSCN-PA."""
    return _detection(setup, "CSCN", "Table 6.1")


@experiment("amiri", "table-6.2", "Attention in a convolutional network")
def trained_network(setup: Setup) -> Steps[Outcome]:
    """Compare CN with CN-PA."""
    return _detection(setup, "CN", "Table 6.2")


@experiment("amiri", "table-6.3", "The classic detector and tracker")
def classic_approach(setup: Setup) -> Steps[Outcome]:
    """Compare the Doppler peak with and without a particle filter."""
    errors = _percent((yield from _measured(setup, ["CSCN"], trials.short_errors)))
    claims, chart = _table(setup, "Table 6.3", errors, ("TD", "TD+PF"), "The particle filter helps")
    what = f"{_ERROR}: CSCN minus TD+PF"
    claims.insert(
        1, _lower(setup, "A perceptor is far better", what, errors["CSCN"], errors["TD+PF"], -55.5)
    )
    return Outcome(_method(setup, "CSCN"), data_of(setup).description, claims, [chart])


def learning_curve(trial: trials.Trial, perceptors: dict[str, Perceptor], seed: int) -> Array:
    """Return the squared error, batch by batch, of the perceptor without attention."""
    return trials.learning_curve(trial, next(iter(perceptors.values())), _N_BATCHES, seed)


@experiment("amiri", "6.5", "How fast the perceptors learn")
def learning_rate(setup: Setup) -> Steps[Outcome]:
    """Compare the early errors of CSCN's classifier and of CN."""
    if lacking := _lacks_jax("CN"):
        return lacking
    results = yield from _measured(setup, ["CSCN", "CN"], learning_curve)
    sparse, trained = np.reshape(results, (2, n_trials(setup), -1, 10)).mean(axis=3)
    what = "Mean squared error over the first 50 batches: CSCN minus CN"
    claim = _lower(
        setup, "CSCN learns faster", what, *(e[:, :5].mean(axis=1) for e in (sparse, trained))
    )
    unfair = "our CSCN learns its layers first, where the thesis's learns them with its classifier"
    curves, x = {"CSCN": along(sparse), "CN": along(trained)}, np.arange(10, _N_BATCHES + 1, 10)
    caption = "Each classifier's error on a batch before it learns from it, in means of ten."
    chart = Curves("Figure 6.5", caption, "Batch", x, "Mean squared error", {"": curves})
    return Outcome(
        _method(setup, "CSCN", "CN"), data_of(setup).description, [claim.unless(unfair)], [chart]
    )


@experiment("amiri", "6.6", "Tracks over 50 frames")
def tracking(setup: Setup) -> Steps[Outcome]:
    """Compare how often each method picks the target's bin, frame by frame."""
    families = ["CSCN"] if _lacks_jax("CN") else ["CSCN", "CN"]
    results = yield from _measured(setup, families, trials.tracks, n_scenes=setup.size(60, 400))
    claims, panels, count = [], {}, n_trials(setup)
    for place, family in enumerate(families):
        runs, names = results[place * count : (place + 1) * count], (f"{family}-PA", family)
        wrong = _percent([{n: np.mean(picks[n] != y[:, None]) for n in names} for picks, y in runs])
        what = f"Frames in a wrong bin (%): {names[0]} minus {family}"
        claims.append(
            _lower(setup, f"Attention makes {family}'s tracks more precise", what, *wrong.values())
        )
        picks, y = runs[0]
        scene = int(np.argmax(y == 2))
        for title, pair in (("Classic", ("TD", "TD+PF")), (family, names[::-1])):
            panels[title] = {name: picks[name][scene] + 1 + 0.06 * k for k, name in enumerate(pair)}
    caption = "The bin that each method picks in the first scene whose target is in bin 3."
    chart = Curves(
        "Figure 6.6", caption, "Frame", np.arange(1, 51), "Bin, from 1", panels, y_ticks=range(1, 6)
    )
    return Outcome(_method(setup, *families), data_of(setup).description, claims, [chart])


def _noise(setup: Setup, family: str, title: str) -> Steps[Outcome]:
    if lacking := _lacks_jax(family):
        return lacking
    snrs = setup.size((30, 10, 0), (30, 20, 10, 5, 0, -5))
    errors = _percent((yield from _measured(setup, [family], trials.noise_errors, snrs_db=snrs)))
    plain, attentive = errors.values()
    noisy = [each[:, 1:].mean(axis=1) for each in (attentive, plain)]
    rise = [mean - each[:, 0] for mean, each in zip(noisy, (attentive, plain), strict=True)]
    pair = f"{family}-PA minus {family}"
    claims = [
        _lower(
            setup, "Attention lowers the error in noise", f"{_ERROR} below 30 dB: {pair}", *noisy
        ),
        _lower(
            setup,
            "It lowers the sensitivity to noise",
            f"That error's rise from 30 dB: {pair}",
            *rise,
        ),
    ]
    curves = {
        name: [_mean(setup, at).within(0, 100) for at in each.T] for name, each in errors.items()
    }
    caption = "Circular Gaussian noise is added to the test pulses only. Chance is 80%."
    chart = Curves(title, caption, "Signal-to-noise ratio (dB)", snrs, _ERROR, {"": curves})
    return Outcome(_method(setup, family), data_of(setup).description, claims, [chart])


@experiment("amiri", "6.7", "The sparse coding network in noise")
def sparse_in_noise(setup: Setup) -> Steps[Outcome]:
    """Compare CSCN with CSCN-PA as noise is added."""
    return _noise(setup, "CSCN", "Figure 6.7")


@experiment("amiri", "6.8", "The convolutional network in noise")
def trained_in_noise(setup: Setup) -> Steps[Outcome]:
    """Compare CN with CN-PA as noise is added."""
    return _noise(setup, "CN", "Figure 6.8")
