"""Inference, reading and sampling against pyAgrum on the public networks, and large gates."""

import itertools
import tempfile
from functools import partial

import numpy as np
import pyagrum as gum

from apperceive.bayesnet import Network, NoisyOr, Variable, WeightedSum, read_network
from benchmarks.inputs import DATA
from benchmarks.measure import duration, race, row, table

SMALL = ("cancer", "earthquake", "survey", "asia", "sachs", "child", "insurance", "alarm", "hepar2")
NAMES = (*SMALL, "andes", "munin1", "link", "munin")
ENGINES = (gum.LazyPropagation, gum.ShaferShenoyInference)
REPEATS = 25


def load(name):
    """Return a network and pyAgrum's copy, with states renamed so that pyAgrum can read them."""
    network = read_network(DATA / "networks" / f"{name}.bif")
    nodes = [network[variable] for variable in network]
    network = Network(
        Variable(n.name, [f"s{i}" for i in range(len(n.states))], n.table, n.parents) for n in nodes
    )
    with tempfile.TemporaryDirectory() as folder:
        network.write(f"{folder}/network.bif")
        return network, gum.loadBN(f"{folder}/network.bif")


def queries(network, observed):
    return network.sample(REPEATS + 1, random_state=0)[observed].to_dict("records")


def n_repeats(network):
    return REPEATS if len(network) < 100 else 3


def on_fresh_copies(network, method, *arguments, **options):
    """Return a call that meets a network with nothing compiled each time."""
    copies = [Network(network[name] for name in network) for _ in range(n_repeats(network))]
    unused = iter(copies)
    return lambda: dict(method(next(unused), *arguments, **options))


def ask(engine, names, evidence):
    engine.updateEvidence(evidence)
    engine.makeInference()
    return {name: engine.posterior(name) for name in names}


def ask_anew(kind, peer, names, evidence, max_iterations=None):
    engine = kind(peer)
    if max_iterations:
        engine.setMaxIter(max_iterations)
    return ask(engine, names, evidence), engine


def error(exact, other):
    """Return the largest difference in any probability."""
    return max(abs(exact.array(name) - other(name)).max() for name in exact)


def peer_error(exact, answer):
    return error(exact, lambda name: answer[0][name].toarray())


def main():
    gum.setNumberOfThreads(1)
    gates()
    if DATA is None:
        print("\nSet APPERCEIVE_DATA to compare on the public networks.")
        return
    pairs = {name: load(name) for name in NAMES}
    header = (
        "Network",
        "First query",
        "pyAgrum",
        "Ratio",
        "Later query",
        "pyAgrum",
        "Ratio",
        "Error",
    )
    table("All marginals, every fifth variable observed", *header)
    for name, (network, peer) in pairs.items():
        exact(name, network, peer, list(network)[::5])
    table("All marginals, every leaf observed", *header)
    for name in ("insurance", "alarm", "hepar2", "andes", "munin"):
        network, peer = pairs[name]
        parents = {parent for variable in network for parent in network[variable].parents}
        exact(name, network, peer, [v for v in network if v not in parents])
    header = "apperceive", "pyAgrum", "Ratio"
    table(
        "Loopy propagation", "Network", "Error", "pyAgrum's", *header, "At equal error", *header[1:]
    )
    for name, (network, peer) in pairs.items():
        loopy(name, network, peer)
    table("Files and samples", "Network", "Reading", *header[1:], "1,000 samples", *header[1:])
    for name, (network, peer) in pairs.items():
        files_and_samples(name, network, peer)


def ratio(own, other):
    return duration(own), duration(other), f"{other / own:.1f}x"


def exact(name, network, peer, observed):
    """Time the first query, compilation included, then new states of the same variables."""
    names, (first, *later) = list(network), queries(network, observed)
    repeats = n_repeats(network)
    worst = peer_error(network.infer(first), ask_anew(ENGINES[0], peer, names, first))
    assert worst < 1e-5  # pyAgrum reads its tables in single precision.
    own, *others = race(
        on_fresh_copies(network, Network.infer, first),
        *(partial(ask_anew, kind, peer, names, first) for kind in ENGINES),
        repeats=repeats,
    )
    engines = [ask_anew(kind, peer, names, first)[1] for kind in ENGINES]
    calls = [lambda e: dict(network.infer(e)), *(partial(ask, own, names) for own in engines)]
    again, *others_again = np.median(
        [race(*(partial(call, e) for call in calls), repeats=1) for e in later[:repeats]], axis=0
    )
    row(name, *ratio(own, min(others)), *ratio(again, min(others_again)), f"{worst:.0e}")


def loopy(name, network, peer):
    """Time both as they come, then at the fewest iterations that reach the larger error."""
    evidence = queries(network, list(network)[::5])[0]
    truth = network.infer(evidence)
    theirs = partial(ask_anew, gum.LoopyBeliefPropagation, peer, list(network), evidence)
    measures = (
        lambda n=500: error(truth, network.propagate(evidence, max_iterations=n).array),
        lambda n=None: peer_error(truth, theirs(n)),
    )
    errors = [measure() for measure in measures]
    own, other = (
        next(n for n in itertools.count(1) if measure(n) <= max(errors) + 1e-3)
        for measure in measures
    )
    ours = partial(on_fresh_copies, network, Network.propagate, evidence)
    calls = ours(), theirs, ours(max_iterations=own), partial(theirs, other)
    times = race(*calls, repeats=n_repeats(network))
    name += "" if network.propagate(evidence).converged else " (not converged)"
    row(name, *(f"{e:.2g}" for e in errors), *ratio(*times[:2]), *ratio(*times[2:]))


def files_and_samples(name, network, peer):
    """Time both readers on the public file, unless pyAgrum refuses it, and then both samplers."""
    path, repeats = str(DATA / "networks" / f"{name}.bif"), n_repeats(network)
    try:
        reading = ratio(
            *race(partial(read_network, path), partial(gum.loadBN, path), repeats=repeats)
        )
    except gum.GumException:
        reading = duration(*race(partial(read_network, path))), "refused", ""
    draw = partial(gum.BNDatabaseGenerator(peer).drawSamples, 1000)
    row(name, *reading, *ratio(*race(partial(network.sample, 1000), draw, repeats=repeats)))


def gates():
    table("One observed node with 1,000 parents", "Table", "First `infer`", "First `propagate`")
    rng = np.random.default_rng(0)
    for gate, n_states in [
        (NoisyOr(rng.random(1000)), 2),
        (WeightedSum(rng.dirichlet(np.ones(10), (1000, 10))), 10),
    ]:
        network = Network()
        for i in range(1000):
            network.add(f"u{i}", n_states, rng.dirichlet(np.ones(n_states)))
        network.add("x", n_states, gate, list(network))
        calls = (on_fresh_copies(network, m, {"x": 1}) for m in (Network.infer, Network.propagate))
        row(f"{type(gate).__name__}, {n_states} states", *map(duration, race(*calls, repeats=3)))


if __name__ == "__main__":
    main()
