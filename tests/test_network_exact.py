"""Exact inference, by junction tree and by propagation without loops."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from network_oracles import (
    BINARY,
    enumerate_beliefs,
    random_evidence,
    random_network,
    random_rows,
    waves,
)
from numpy.testing import assert_allclose

from apperceive.bayesnet import (
    ImpossibleEvidenceError,
    Network,
    NoisyOr,
    TreeTooLargeError,
    Variable,
    WeightedSum,
    read_network,
)

SEEDS = st.integers(0, 2**32)
ZEROS = st.sampled_from([0.0, 0.4])
POWERS = st.sampled_from([1, 1, 300])  # The last gives entries down to 1e-300 and below.
SHARED = "alarm andes asia cancer child earthquake hepar2 insurance link munin munin1 sachs survey"


@pytest.fixture(params=["infer", "propagate"])
def solve(request):
    return getattr(Network, request.param)


def check_against_enumeration(solve, network, evidence):
    expected, log_evidence = enumerate_beliefs(network, evidence)
    if expected is None:
        with pytest.raises(ImpossibleEvidenceError):
            solve(evidence)
        return None
    beliefs = solve(evidence)
    assert beliefs.exact
    for name in beliefs:
        assert_allclose(beliefs.array(name), expected[name], atol=1e-10)
    assert beliefs.log_evidence is None or beliefs.log_evidence == pytest.approx(log_evidence)
    return beliefs


@settings(max_examples=400)
@given(SEEDS, ZEROS, POWERS)
def test_marginals_equal_enumeration(seed, zeros, power):
    rng = np.random.default_rng(seed)
    network = random_network(rng, zeros=zeros, power=power)
    evidence = random_evidence(rng, network, zeros, power)
    check_against_enumeration(network.infer, network, evidence)
    some = list(network)[: rng.integers(3)]
    check_against_enumeration(lambda given: network.infer(given, some), network, evidence)


@settings(max_examples=400)
@given(SEEDS, ZEROS, POWERS)
def test_one_iteration_of_propagation_is_exact_without_loops(seed, zeros, power):
    rng = np.random.default_rng(seed)
    network = random_network(rng, loops=False, zeros=zeros, power=power)
    evidence = random_evidence(rng, network, zeros, power)
    beliefs = check_against_enumeration(network.propagate, network, evidence)
    assert beliefs is None or (beliefs.converged and beliefs.n_iterations == 1)


@pytest.mark.parametrize("name", SHARED.split())
def test_marginals_equal_pyagrum(name, recordings):
    gum = pytest.importorskip("pyagrum")
    network = read_network(recordings / "networks" / f"{name}.bif")
    peer = gum.BayesNet()  # Built here, because its reader refuses one file and rounds the others.
    for variable in network:
        peer.add(gum.RangeVariable(variable, "", 0, len(network[variable].states) - 1))
    for variable in network:
        for parent in reversed(network[variable].parents):
            peer.addArc(parent, variable)
        peer.cpt(variable).fillWith(network.table(variable).ravel().tolist())
    case = network.sample(1, random_state=0).iloc[0]
    queries = [(list(network)[::5], list(network))]
    if name not in ("link", "munin1"):  # Without evidence, pyAgrum takes long over all of munin.
        queries.append(([], list(network)[:: 20 if name == "munin" else 1]))
    for observed, compared in queries:
        engine = gum.LazyPropagation(peer)
        engine.setNumberOfThreads(1)
        engine.setTargets(set(compared))
        engine.setEvidence({v: network[v].states.index(case[v]) for v in observed})
        beliefs = network.infer(case[observed])
        for variable in compared:
            assert_allclose(
                beliefs.array(variable), engine.posterior(variable).toarray(), atol=1e-9
            )


def test_impossible_evidence_on_asia(solve, recordings):
    asia = read_network(recordings / "networks" / "asia.bif")
    with pytest.raises(ImpossibleEvidenceError, match=r"impossible.*either=no, tub=yes"):
        solve(asia, {"either": "no", "tub": "yes"})


def witnesses(network, parent, rows):
    """Give `parent` an observed child for each pair of likelihoods."""
    names = [f"{parent}{i}" for i in range(len(rows))]
    for name, (no, yes) in zip(names, rows, strict=True):
        network.add(name, BINARY, [[1 - no, no], [1 - yes, yes]], [parent])
    return dict.fromkeys(names, "yes")


@pytest.mark.parametrize(
    "rows",
    [[(0.01, 0.02), (0.02, 0.01)] * 200, [(0.001, 0.9)] * 200 + [(0.9, 0.001)] * 200],
    ids=["alternating", "one side first"],
)
def test_400_observed_children_that_cancel_leave_the_prior(solve, rows):
    network = Network().add("root", BINARY, [0.7, 0.3])
    beliefs = solve(network, witnesses(network, "root", rows))
    assert beliefs["root"]["yes"] == pytest.approx(0.3, abs=1e-10)


@pytest.mark.parametrize("link", [np.eye(2), NoisyOr([1.0]), WeightedSum([np.eye(2)])])
def test_odds_beyond_floating_point_cross_a_deterministic_link(solve, link):
    network = Network().add("a", BINARY, [0.7, 0.3]).add("b", BINARY, link, ["a"])
    evidence = witnesses(network, "a", [(1e-5, 0.5)] * 100)
    evidence |= witnesses(network, "b", [(0.5, 1e-5)] * 100)
    beliefs = solve(network, evidence)
    assert [beliefs[name]["yes"] for name in "ab"] == pytest.approx([0.3, 0.3], abs=1e-10)


def test_unconnected_parts_and_exact_zeros(solve):
    network = waves().add("alone", 3, [0.25, 0.0, 0.75]).add("one", 1, [1.0])
    network.add("copy", 3, np.eye(3), ["alone"])
    beliefs = solve(network, {"S": "yes", "copy": [1, 1, 3]})
    assert beliefs["W"]["yes"] == pytest.approx(0.392 / 0.545)
    assert beliefs["alone"] == {"0": pytest.approx(0.1), "1": 0, "2": pytest.approx(0.9)}
    with pytest.raises(ImpossibleEvidenceError):
        solve(network, {"copy": 1})


def test_a_noisy_or_of_1000_parents(solve, rng):
    priors, strengths = rng.random(1000) / 500, rng.random(1000)
    network = Network()
    for i, prior in enumerate(priors):
        network.add(f"u{i}", BINARY, [1 - prior, prior])
    network.add("x", BINARY, NoisyOr(strengths, leak=0.01), list(network))
    absent = 0.99 * np.prod(1 - priors * strengths)
    absent_given = absent * (1 - strengths) / (1 - priors * strengths)
    assert solve(network)["x"]["no"] == pytest.approx(absent)
    for state, ratio in ("no", absent_given / absent), ("yes", (1 - absent_given) / (1 - absent)):
        beliefs = solve(network, {"x": state})
        assert_allclose([beliefs[f"u{i}"]["yes"] for i in range(1000)], priors * ratio)


def test_a_weighted_sum_of_1000_parents(solve, rng):
    priors, tables = random_rows(rng, (1000, 3)), random_rows(rng, (1000, 3, 4))
    weights, network = random_rows(rng, (1000,)), Network()
    for i, prior in enumerate(priors):
        network.add(f"u{i}", 3, prior)
    network.add("x", 4, WeightedSum(tables, weights), list(network))
    shares = np.einsum("i,iu,iux->ix", weights, priors, tables)
    assert_allclose(solve(network).array("x"), shares.sum(axis=0))
    support = weights[:, None] * tables[..., 2] + (shares[:, 2].sum() - shares[:, 2:3])
    beliefs = solve(network, {"x": 2})
    posteriors = [beliefs.array(f"u{i}") for i in range(1000)]
    assert_allclose(posteriors, priors * support / shares[:, 2].sum())


def grid(side):
    network, rng = Network(), np.random.default_rng(0)
    for i, j in np.ndindex(side, side):
        parents = [f"{i - 1},{j}"] * (i > 0) + [f"{i},{j - 1}"] * (j > 0)
        network.add(f"{i},{j}", 2, random_rows(rng, (2,) * (len(parents) + 1)), parents)
    return network


@pytest.mark.parametrize(
    ("side", "limit", "size"), [(8, 1000, r"[\d.]+ kB"), (60, 4e9, "more than 1 TB")]
)
def test_a_tree_past_the_limit_is_refused_with_its_size(side, limit, size):
    network = grid(side)
    with pytest.raises(TreeTooLargeError, match=f"tree of {size}.*loopy belief propagation"):
        network.infer(memory_limit=limit)
    assert list(network.infer({"1,1": 0}, ["0,0"], memory_limit=limit)) == ["0,0"]


def test_the_limit_holds_for_a_tree_that_is_compiled_already():
    network = grid(8)
    network.infer()
    with pytest.raises(TreeTooLargeError):
        network.infer(memory_limit=1000)


def test_absent_effects_of_shared_causes_need_no_large_tree():
    network = Network()
    causes = [f"cause{i}" for i in range(100)]
    for cause in causes:
        network.add(cause, BINARY, [0.5, 0.5])
    for i in range(100):
        network.add(f"effect{i}", BINARY, NoisyOr([0.01] * 100), causes)
    beliefs = network.infer({f"effect{i}": "no" for i in range(100)}, memory_limit=1e6)
    assert beliefs["cause7"]["yes"] == pytest.approx(0.99**100 / (1 + 0.99**100))


@pytest.mark.parametrize("gate", [NoisyOr, WeightedSum])
def test_the_order_of_shared_parents_does_not_enlarge_the_tree(gate, rng):
    causes = [f"cause{i}" for i in range(200)]
    shape = (3, 200) if gate is NoisyOr else (3, 200, 2, 2)
    gates = [gate(dict(zip(causes, own, strict=True))) for own in random_rows(rng, shape)]

    def beliefs(orders):
        network = Network(Variable(cause, BINARY, [0.9, 0.1]) for cause in causes)
        for name, table, parents in zip("xyz", gates, orders, strict=True):
            network.add(name, BINARY, table, parents)
        found = network.infer(dict.fromkeys("xyz", "yes"), memory_limit=1e6)
        return [found[cause]["yes"] for cause in causes]

    assert_allclose(beliefs(rng.permutation(causes) for _ in gates), beliefs([causes] * 3))


def test_twelve_present_effects_of_100_shared_causes(rng):
    priors, strengths = rng.random(100) / 10, rng.random((12, 100))
    causes = [f"cause{i}" for i in range(100)]
    network = Network(Variable(c, BINARY, [1 - p, p]) for c, p in zip(causes, priors, strict=True))
    for i, own in enumerate(strengths):
        network.add(f"effect{i}", BINARY, NoisyOr(own), causes)
    beliefs = network.infer({f"effect{i}": "yes" for i in range(12)}, memory_limit=2e8)
    absent = np.indices([2] * 12).reshape(12, -1).T  # Inclusion and exclusion, over these sets.
    acting = priors * np.exp(absent @ np.log1p(-strengths))
    terms = (-1) ** absent.sum(axis=1) * (1 - priors + acting).prod(axis=1)
    expected = terms @ (acting / (1 - priors + acting)) / terms.sum()
    assert_allclose([beliefs[cause]["yes"] for cause in causes], expected)


def test_queries_share_a_tree_but_no_state():
    network = grid(6)
    queries = [{"5,5": i % 2, f"{i % 5},{i % 4}": [1, i + 1]} for i in range(60)]
    expected = [grid(6).infer(query) for query in queries[:4]]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(network.infer, queries))
    assert answers[:4] == expected
    assert len(network._exact.trees) == 1
    assert pickle.loads(pickle.dumps(network)).infer(queries[0]) == expected[0]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_independent_and_read_only(duplicate):
    network = waves()
    before = network.infer()
    twin = duplicate(network).add("P", BINARY, np.eye(2), ["W"])
    assert (list(network), list(twin.infer())) == (list(before), [*before, "P"])
    assert twin.name == "waves"
    assert not twin.table("G").flags.writeable


def test_a_variable_added_after_a_query_counts(solve):
    network = waves()
    before = solve(network)
    network.add("P", BINARY, [[1, 0], [0, 1]], ["W"])
    assert solve(network, {"P": "yes"})["W"]["yes"] == 1
    assert list(before) == list("GMWFS")
