"""Random networks, and answers about them by routes that share nothing with the kernels."""

import itertools

import numpy as np

from apperceive.bayesnet import Network, NoisyOr, Variable, WeightedSum

BINARY = ("no", "yes")


def waves():
    """The toy network of Durá-Bernal's section 3.3.2.1."""
    network = Network(name="waves")
    network.add("G", BINARY, [0.8, 0.2]).add("M", BINARY, [0.5, 0.5])
    network.add("W", BINARY, [[[0.9, 0.1], [0.3, 0.7]], [[0.2, 0.8], [0.1, 0.9]]], ["G", "M"])
    network.add("F", BINARY, [[0.2, 0.8], [0.7, 0.3]], ["W"])
    return network.add("S", BINARY, [[0.7, 0.3], [0.2, 0.8]], ["W"])


def random_rows(rng, shape, zeros=0.0, power=1):
    rows = rng.random(shape) ** power * (rng.random(shape) >= zeros)
    np.put_along_axis(rows, rng.integers(shape[-1], size=(*shape[:-1], 1)), 1.0, -1)
    return rows / rows.sum(axis=-1, keepdims=True)


def random_network(rng, *, loops=True, zeros=0.0, power=1, size=None):
    """Return a network with all kinds of table, in a shuffled order."""
    variables, parts = {}, {}
    for index in range(size or rng.integers(1, 9)):
        name, parents = f"v{index}", []
        states = [BINARY, BINARY[::-1], BINARY, ("a",), tuple("abc"), tuple("abcd")][
            rng.integers(6)
        ]
        for other in rng.permutation(list(variables))[: rng.integers(5)].tolist():
            if loops or parts[other] not in [parts[parent] for parent in parents]:
                parents.append(other)
        joined = {parts[parent] for parent in parents}
        parts = {other: index if part in joined else part for other, part in parts.items()}
        parts[name] = index
        sizes = [len(variables[parent].states) for parent in parents]
        if parents and {len(states), *sizes} == {2} and rng.random() < 0.7:
            chances = rng.random(len(parents) + 1) ** power
            chances = np.where(rng.random(len(chances)) < zeros, chances.round(), chances)
            table = NoisyOr(chances[1:], chances[0])
        elif parents and rng.random() < 0.4:
            tables = [random_rows(rng, (n, len(states)), zeros, power) for n in sizes]
            table = WeightedSum(tables, 3 * random_rows(rng, (len(sizes),), zeros))
        else:
            table = random_rows(rng, (*sizes, len(states)), zeros, power)
        variables[name] = Variable(name, states, table, parents)
    return Network(variables[name] for name in rng.permutation(list(variables)).tolist())


def random_evidence(rng, network, zeros=0.0, power=1):
    evidence = {}
    for name in network:
        states, kind = network[name].states, rng.random()
        if kind < 0.25:
            evidence[name] = states[rng.integers(len(states))]
        elif kind < 0.5:
            evidence[name] = 5 * random_rows(rng, (len(states),), zeros, power)
    return evidence


def full_table(network, name):
    """Equations 3.33 and 3.34, entry by entry."""
    node = network[name]
    family = [network[member].states for member in (*node.parents, name)]
    if isinstance(node.table, np.ndarray):
        return node.table
    table = np.empty([len(states) for states in family])
    for *u, x in np.ndindex(table.shape):
        if isinstance(node.table, NoisyOr):
            acting = [p for i, p in enumerate(node.table.strengths) if family[i][u[i]] == "yes"]
            with np.errstate(divide="ignore"):
                log_absent = np.log1p(-np.array([node.table.leak, *acting])).sum()
            table[*u, x] = -np.expm1(log_absent) if family[-1][x] == "yes" else np.exp(log_absent)
        else:
            terms = [own[state][x] for own, state in zip(node.table.tables, u, strict=True)]
            table[*u, x] = np.average(terms, weights=node.table.weights)
    return table


def likelihood(network, evidence, name):
    states, finding = network[name].states, evidence.get(name, 1.0)
    if isinstance(finding, str):
        return np.array([float(state == finding) for state in states])
    return np.ones(len(states)) * finding


def enumerate_beliefs(network, evidence):
    """Return all marginals and log P(evidence) from the whole joint distribution, in logarithms."""
    names = list(network)
    grid = dict(zip(names, np.indices([len(network[n].states) for n in names]), strict=True))
    with np.errstate(divide="ignore"):
        joint = sum(
            np.log(full_table(network, n))[tuple(grid[m] for m in (*network[n].parents, n))]
            + np.log(likelihood(network, evidence, n))[grid[n]]
            for n in names
        )
    total = np.logaddexp.reduce(joint, axis=None)
    if total == -np.inf:
        return None, total
    weights = np.exp(joint - total).ravel()
    return {name: np.bincount(grid[name].ravel(), weights) for name in names}, total


class Pearl:
    """Equations 3.27 to 3.31 as they are written, on full tables, from flat messages."""

    def __init__(self, network, evidence, damping=0, pi_as_belief=False, lambda_from_belief=False):
        self.network, self.evidence, self.damping = network, evidence, damping
        self.pi_as_belief, self.lambda_from_belief = pi_as_belief, lambda_from_belief
        self.beliefs = {name: unit(np.ones(len(network[name].states))) for name in network}
        self.pi = {(p, name): self.beliefs[p] for name in network for p in network[name].parents}
        self.lam = dict(self.pi)

    def step(self, names):
        pi, lam = dict(self.pi), dict(self.lam)
        for name in names:
            parents, table = self.network[name].parents, full_table(self.network, name)
            down = [link for link in pi if link[0] == name]
            own = likelihood(self.network, self.evidence, name)
            support = own * np.prod([lam[link] for link in down], axis=0)
            configurations = list(itertools.product(*map(range, table.shape[:-1])))
            heard = {u: [pi[p, name][u[i]] for i, p in enumerate(parents)] for u in configurations}
            prediction = sum(table[u] * np.prod(heard[u]) for u in configurations)
            belief = self.beliefs[name] = unit(support * prediction)
            for link in down:
                others = np.prod([lam[other] for other in down if other != link], axis=0)
                self.send(self.pi, link, belief if self.pi_as_belief else own * others * prediction)
            for i, parent in enumerate(parents):
                message = np.zeros(table.shape[i])
                for u in configurations:
                    match = table[u] @ (belief if self.lambda_from_belief else support)
                    message[u[i]] += match * np.prod(np.delete(heard[u], i))
                self.send(self.lam, (parent, name), message)

    def send(self, messages, link, message):
        messages[link] = unit(messages[link] ** self.damping * message ** (1 - self.damping))


def unit(values):
    return values / values.sum()
