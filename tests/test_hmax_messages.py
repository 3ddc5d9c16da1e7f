"""The layer kernels of the Bayesian HMAX, against the same network written out node by node."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import islice, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage

from apperceive.bayesnet import Network, WeightedSum
from apperceive.vision import Architecture, BayesianHMAX, Matching, Pooling, Sampling, gabor_filters
from apperceive.vision.hmax._kernels import raise_floor
from apperceive.vision.hmax.links import TREE, Selective


def pooling(sizes, steps, sparsity):
    return Pooling(sizes, steps, 2, sparsity, sparsity)


ARCHITECTURES = {
    "two bands and pathways": Architecture(
        (3, 5, 7, 9), 4, pooling((3, 4), (2, 2), 3), Matching((2, 3), 5), pooling(1.0, 1.0, 2)
    ),
    "overlapping tops": Architecture(
        (5,), 4, pooling(3, 1, 4), Matching(3, 4), pooling(3, 1, 2), top_size=2
    ),
    "four levels": Architecture(
        (5,),
        3,
        pooling(2, 1, 2),
        Matching(2, 3),
        pooling(3, 2, 2),
        Matching(2, 3),
        pooling(1.0, 1.0, 2),
    ),
}
IMAGES = np.random.default_rng(0).random((4, 9, 10))
IMAGE = (IMAGES[3] - IMAGES[3].min()) / np.ptp(IMAGES[3])


@cache
def fitted(name, floor=0):
    model = BayesianHMAX(ARCHITECTURES[name], variant="thesis", frame=(9, 10), floor=floor)
    return model.fit(IMAGES[:3], ["a", "b", "c"])


class Unrolled:
    """A fitted model as nodes of (layer, key, row, column), with a table for each link."""

    def __init__(self, model):
        self.weights, tables = model.weights_, model.architecture
        self.groups, self.states = {"S1": tables.orientations}, {"S1": tables.orientations}
        self.links = defaultdict(dict)  # parent -> child -> P(child | parent)
        self.nodes = {}  # With their numbers of states, from the bottom up.
        s1 = dict.fromkeys(range(len(tables.filter_sizes)), (9, 10))
        self.sensed = {}
        for band, size in enumerate(tables.filter_sizes):
            maps = [
                ndimage.correlate(IMAGE, taps) for taps in gabor_filters(size, self.groups["S1"])
            ]
            for place in np.ndindex(9, 10):
                self.nodes["S1", band, *place] = self.groups["S1"]
                self.sensed["S1", band, *place] = [abs(each[place]) + 0.001 for each in maps]
        c1 = self.pool("C1", None, tables.c1, "S1", s1)
        for size in tables.s2.sizes:
            grids = self.pool("C2", size, tables.c2, "S2", self.match("S2", size, size, "C1", c1))
            if tables.s3:
                s3 = self.match("S3", size, tables.s3.sizes[0], "C2", grids)
                self.match("S4", size, 1, "C3", self.pool("C3", size, tables.c3, "S3", s3))
            else:
                self.match("S3", size, tables.top_size, "C2", grids)

    def match(self, layer, size, side, below, grids):
        prototypes, above = self.weights[f"{layer}_{size}"], {}
        self.groups[layer] = self.states[layer] = len(prototypes)
        members = self.states[below] // self.groups[below]
        for band, (key, grid) in enumerate(grids.items()):
            above[size, band] = grid[0] - side + 1, grid[1] - side + 1
            for y, x in np.ndindex(above[size, band]):
                self.nodes[node := (layer, (size, band), y, x)] = len(prototypes)
                for slot, (i, j) in enumerate(np.ndindex(side, side)):
                    table = prototypes[:, slot].repeat(members, axis=1) / members
                    self.links[node][below, key, y + i, x + j] = table.astype(float)
        return above

    def pool(self, layer, size, table, below, grids):
        groups, run, above = self.groups[below], len(grids) // len(table.sizes), {}
        self.groups[layer], self.states[layer] = groups, groups * table.states
        for band, (side, step) in enumerate(zip(table.sizes, table.steps, strict=True)):
            pooled = list(grids)[band * run : (band + 1) * run]
            key, whole = (size, band) if size else band, isinstance(side, float)
            above[key] = (
                (1, 1) if whole else tuple((n - side) // step + 1 for n in grids[pooled[0]])
            )
            watched = self.weights[f"{layer}_{size}_{band}_up".replace("_None", "")]
            for y, x in np.ndindex(above[key]):
                self.nodes[node := (layer, key, y, x)] = self.states[layer]
                children = [
                    (below, each, int(y * step + i), int(x * step + j))
                    for each in pooled
                    for i, j in np.ndindex(grids[each] if whole else (side, side))
                ]
                for slot, child in enumerate(children):
                    self.links[node][child] = np.array(
                        [
                            np.eye(groups)[g] if slot in watched[g, j] else np.ones(groups) / groups
                            for g, j in np.ndindex(watched.shape[:2])
                        ]
                    )
        return above

    def parents(self, child):
        return {node: links[child] for node, links in self.links.items() if child in links}

    def network(self):
        network = Network()
        for node, count in reversed(self.nodes.items()):
            if not (parents := self.parents(node)):
                network.add(str(node), count, np.ones(count) / count)
                continue
            pathways = [key[0] if layer == "S2" else 0 for layer, key, *_ in parents]
            weights = [1 / Counter(pathways)[each] for each in pathways]
            table = WeightedSum([*parents.values()], weights)
            network.add(str(node), count, table, [*map(str, parents)])
        return network


@cache
def unrolled(name, floor=0):
    return Unrolled(fitted(name, floor))


def read(response, field, node):
    layer, key, y, x = node
    return getattr(response[layer], field)[key][y, x]


def unit(values):
    return np.divide(values, np.sum(values))


def floored(values, floor):
    """The second rule of section 4.4.2."""
    values, least = unit(values), floor / len(values)
    low = values < least
    return np.where(low, least, values * (1 - least * low.sum()) / values[~low].sum())


@pytest.mark.parametrize("accumulate", [False, True], ids=["4.11", "4.12"])
@pytest.mark.parametrize("schedule", ["upward", "up-down", "complete"])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_step_gives_the_messages_of_bayesnet(name, schedule, accumulate):
    nodes, n_layers = unrolled(name), len(fitted(name).layers_)
    updates = {"upward": n_layers, "up-down": 2 * n_layers - 1, "complete": 1}[schedule]
    n_steps = 8 if schedule == "complete" else 3
    theirs = nodes.network().steps(
        {str(node): values for node, values in nodes.sensed.items()},
        schedule=schedule,
        pi_as_belief=True,
        lambda_from_belief=accumulate,
    )
    ours = fitted(name).propagate(IMAGE, n_steps, schedule=schedule, accumulate=accumulate)
    for response, step in zip(ours, islice(theirs, updates - 1, None, updates), strict=False):
        readers = {
            "likelihood": step.likelihood,
            "prediction": step.prediction,
            "belief": step.array,
        }
        for field, reader in readers.items():
            got = np.concatenate([read(response, field, node) for node in nodes.nodes])
            wanted = np.concatenate([reader(str(node)) for node in nodes.nodes])
            assert_allclose(got, wanted, atol=2e-4, err_msg=field)


@pytest.mark.parametrize(("floor", "m_max"), [(0, None), (0.1, None), (0.6, None), (0.1, 2)])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_feedforward_pass_is_a_product_of_messages_over_a_tree(name, floor, m_max):
    nodes = unrolled(name, floor)
    response = fitted(name, floor).feedforward(IMAGE, sampling=Sampling(m_max=m_max))
    for node, values in nodes.sensed.items():
        assert_allclose(read(response, "likelihood", node), unit(values), atol=1e-4)
    for node, links in nodes.links.items():
        messages = []
        for child, table in links.items():
            sums = read(response, "likelihood", child).reshape(nodes.groups[child[0]], -1).sum(1)
            messages.append(unit(table @ floored(sums, floor).repeat(table.shape[1] // len(sums))))
        messages.sort(key=np.var, reverse=True)
        spreads = np.var(messages, axis=1)
        if m_max and len(spreads) > m_max and np.isclose(*spreads[m_max - 1 :][:2], 1e-3, 0):
            continue  # A tie, which rounding decides.
        wanted = unit(np.prod(messages[:m_max], axis=0))
        assert_allclose(read(response, "likelihood", node), wanted, atol=1e-4)


@pytest.mark.parametrize(("n_max", "k_max"), [(2, None), (None, 2), (3, 1), (99, 99)])
def test_a_child_hears_the_likeliest_states_of_its_most_varied_parents(n_max, k_max, rng):
    model, nodes = fitted("overlapping tops"), unrolled("overlapping tops")
    beliefs = rng.dirichlet(np.ones(4), (5, 6))
    (step,) = model.propagate(
        IMAGE, 1, clamp={"S2": {(3, 0): beliefs}}, sampling={"S2": Sampling(None, n_max, k_max)}
    )
    sent = beliefs * (beliefs >= np.sort(beliefs)[..., -min(k_max or 4, 4), None])
    sent /= sent.sum(axis=2, keepdims=True)
    for child in product(["C1"], [0], range(7), range(8)):
        parents = nodes.parents(child)
        heard = sorted(parents, key=lambda node: -beliefs[node[2:]].var())[:n_max]
        wanted = np.mean([sent[node[2:]] @ parents[node] for node in heard], axis=0)
        assert_allclose(read(step, "prediction", child), wanted, atol=1e-5)


@settings(max_examples=20)
@given(st.integers(1, 300), st.integers(1, 70), st.booleans())
def test_the_kernel_for_four_orientations_equals_the_general_one(slots, states, tree):
    rng = np.random.default_rng(slots)
    evidence = np.float32([floored(each, 0.01) for each in rng.dirichlet([0.1] * 4, 50)])
    evidence[:20] = 0.25
    table = rng.dirichlet([0.1] * 4, (slots, states)).swapaxes(1, 2).astype(np.float32, "C")
    children = np.sort(rng.integers(50, size=(30, slots), dtype=np.int32))
    offsets = TREE if tree else rng.random(children.shape, np.float32)
    general = Selective(children, table, table)
    wanted = general.log_likelihood(evidence, offsets)
    got = replace(general, bounded=True).log_likelihood(evidence, offsets)
    assert_allclose(got, wanted, rtol=1e-5, atol=1e-3)


@given(st.lists(st.floats(1e-9, 1e3), min_size=1, max_size=12), st.floats(0, 0.9))
def test_the_floor_keeps_a_distribution(values, floor):
    out = np.empty((1, len(values)), np.float32)
    raise_floor(np.float32([values]), floor / len(values), out)
    assert_allclose(out[0], floored(values, floor), atol=1e-5)
    assert out.sum() == pytest.approx(1, abs=1e-5)
