"""Sections 4.4.2 and 4.5.2: what it costs to use only some of the messages."""

import numpy as np
from scipy.special import log_softmax
from scipy.stats import entropy

from apperceive.bayesnet import Network, WeightedSum
from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Curves, along
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array

_CHILDREN, _SHARES = (20, 50, 100), np.arange(1, 11) / 10
_N_PARENTS, _KEPT_STATES = 6, (1, 2, 4, 8, 12, 16, 19)
_KL, _DATA = "KL divergence (nats)", "random distributions"


def _distributions(rng: np.random.Generator, *shape: int) -> Array:
    weights = abs(rng.normal(size=shape))
    return weights / weights.sum(axis=-1, keepdims=True)


def drop_children(n_trials: int, n_children: int, rng: np.random.Generator) -> Array:
    """Return divergences from the exact λ: (trials, each share kept and then a random guess)."""
    messages = _distributions(rng, n_trials, n_children, 100)
    order = np.argsort(-messages.var(axis=2), axis=1)[..., None]
    products = np.log(np.take_along_axis(messages, order, axis=1)).cumsum(axis=1)
    kept = log_softmax(products[:, np.rint(_SHARES * n_children).astype(int) - 1], axis=2)
    guesses = np.concatenate([kept, np.log(_distributions(rng, n_trials, 1, 100))], axis=1)
    return (np.exp(kept[:, -1:]) * (kept[:, -1:] - guesses)).sum(axis=2)


def _less(statement: str, measure: str, lower: Array, higher: Array) -> Claim:
    return Claim(statement, f"{_KL}: {measure}", Estimate.mean(lower - higher), high=0)


@experiment("dura", "4.13", "Multiplying only some λ messages")
def fewer_children(setup: Setup) -> Steps[Outcome]:
    """Compare the product of the messages of highest variance with that of all."""
    n_trials = 500
    found = yield [
        setup.task(f"Dropping children of {n}", drop_children, n_trials=n_trials, n_children=n)
        for n in _CHILDREN
    ]
    few, _, many = found
    mean = np.mean(found, axis=0)
    claims = [
        _less("More messages fit better", "80% kept minus 20%", mean[:, 7], mean[:, 1]),
        _less("A smaller N fits better", "N = 20 minus N = 100, half kept", few[:, 4], many[:, 4]),
        _less("Past some share it beats chance", "90% kept minus a guess", mean[:, 8], mean[:, -1]),
    ]
    method = (
        f"{n_trials} trials, as in the thesis, of N messages over 100 states. It draws them from "
        "a normal distribution that it does not specify; ours are the magnitudes of standard "
        "normal numbers. The package's models add logarithms, and need no such sampling."
    )
    curves = {f"N = {n}": along(each[:, :-1]) for n, each in zip(_CHILDREN, found, strict=True)}
    curves["A random guess"] = [Estimate.mean(mean[:, -1])] * len(_SHARES)
    caption = "The distance from the exact likelihood; 0 is exact."
    chart = Curves("Figure 4.13", caption, "Share of the messages kept", _SHARES, _KL, {"": curves})
    return Outcome(method, _DATA, claims, [chart])


def _belief(priors: Array, tables: Array, likelihood: Array) -> Array:
    network, parents = Network(), [f"parent {k}" for k in range(len(priors))]
    for name, prior in zip(parents, priors, strict=True):
        network.add(name, len(prior), prior / prior.sum())
    network.add("child", len(likelihood), WeightedSum(list(tables)), parents)
    return network.infer({"child": likelihood}, ["child"]).array("child")


def drop_parents(rng: np.random.Generator) -> tuple[Array, float]:
    """Return divergences from the exact belief, (parents kept, states kept), and a guess's."""
    priors, tables = _distributions(rng, _N_PARENTS, 20), _distributions(rng, _N_PARENTS, 20, 10)
    likelihood, guess = _distributions(rng, 2, 10)
    priors = priors[np.argsort(-priors.var(axis=1))]
    ranks = np.argsort(np.argsort(-priors))
    sampled = [
        [_belief((priors * (ranks < k))[:n], tables[:n], likelihood) for k in _KEPT_STATES]
        for n in range(1, _N_PARENTS + 1)
    ]
    exact = _belief(priors, tables, likelihood)
    return entropy(exact, sampled, axis=-1), entropy(exact, guess)


@experiment("dura", "4.17", "Listening to only some parents")
def fewer_parents(setup: Setup) -> Steps[Outcome]:
    """Compare a belief from the likeliest states of some parents with the exact one."""
    trials = yield [setup.task(f"Dropping parents {k}", drop_parents) for k in range(50)]
    kl, chance = (np.array(each) for each in zip(*trials, strict=True))
    by_parents, by_states = kl.mean(axis=2), kl.mean(axis=1)
    claims = [
        _less("More parents fit better", "six minus one", by_parents[:, -1], by_parents[:, 0]),
        _less("More states fit better", "19 minus one", by_states[:, -1], by_states[:, 0]),
        _less("Few are enough to beat chance", "two of each minus a guess", kl[:, 1, 1], chance),
    ]
    method = (
        f"{len(trials)} trials, as in the thesis, of a node of 10 states under 6 parents of 20, "
        "with a weighted-sum table. The package's models compute such messages exactly, in time "
        "linear in the parents."
    )
    curves = {f"{n + 1} of the parents": kl[:, n].mean(axis=0) for n in range(_N_PARENTS)}
    curves["A random guess"] = np.full(len(_KEPT_STATES), chance.mean())
    caption, x_label = "The distance from the exact belief.", "States kept of each parent"
    chart = Curves("Figure 4.17", caption, x_label, _KEPT_STATES, _KL, {"": curves}, "y")
    return Outcome(method, _DATA, claims, [chart])
