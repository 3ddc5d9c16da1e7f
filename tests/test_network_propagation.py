"""Pearl's messages: the thesis's worked examples, and its equations step by step."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from network_oracles import BINARY, Pearl, random_evidence, random_network, unit, waves
from numpy.testing import assert_allclose

from apperceive.bayesnet import Network, read_network

SCHEDULES = ["complete", "upward", "up-down"]


def chances(beliefs, names):
    return [beliefs[name]["yes"] for name in names]


@pytest.fixture(params=["auto", *SCHEDULES])
def schedule(request):
    return request.param


def test_diagnostic_evidence_of_section_3_3_3_7(schedule):
    result = waves().propagate({"S": "yes"}, schedule=schedule)
    assert result.exact
    assert result["W"]["yes"] == pytest.approx(0.392 / 0.545)
    printed = [  # The thesis rounds as it goes.
        (result.lambda_message("F", "W"), [0.5, 0.5]),
        (result.lambda_message("S", "W"), [0.27, 0.73]),
        (result.pi_message("G", "W"), [0.8, 0.2]),
        (result.pi_message("M", "W"), [0.5, 0.5]),
        (result.likelihood("W"), [0.27, 0.73]),
        (result.prediction("W"), [0.51, 0.49]),
        (result.lambda_message("W", "G"), [0.407, 0.593]),
        (result.lambda_message("W", "M"), [0.384, 0.616]),
        (result.pi_message("W", "F"), [0.278, 0.722]),
        (result.pi_message("W", "S"), [0.51, 0.49]),
        (result.prediction("S"), [0.455, 0.545]),
        (chances(result, "GMFS"), [0.267, 0.616, 0.439, 1]),
    ]
    for found, expected in printed:
        assert_allclose(found, expected, atol=0.003)


def test_explaining_away_of_section_3_3_3_8(schedule):
    network, evidence = waves(), {"S": "yes", "G": "yes"}
    for result in network.propagate(evidence, schedule=schedule), network.infer(evidence):
        # The thesis prints 0.87, 0.365 and 0.524, which its own tables do not give.
        assert_allclose(chances(result, "WFM"), [0.938, 0.331, 0.517], atol=5e-4)
        assert 0.5 < result["M"]["yes"] < network.infer({"S": "yes"})["M"]["yes"]


def test_no_evidence_of_section_3_3_3_9(schedule):
    result = waves().propagate(schedule=schedule)
    assert_allclose(chances(result, "GMWFS"), [0.2, 0.5, 0.49, 0.555, 0.545])
    for child, parent in "FW", "SW", "WG", "WM":
        assert_allclose(result.lambda_message(child, parent), 0.5)
    assert waves().propagate({"G": "yes"}, schedule=schedule)["M"]["yes"] == pytest.approx(0.5)


def time_steps(network, schedule):
    def height(name):
        children = [child for child in network if name in network[child].parents]
        return 1 + max(map(height, children), default=-1)

    heights = {name: height(name) for name in network}
    layers = [[n for n in network if heights[n] == h] for h in range(max(heights.values()) + 1)]
    return {"complete": [list(network)], "upward": layers, "up-down": layers + layers[-2::-1]}[
        schedule
    ]


@settings(max_examples=80)
@given(
    st.integers(0, 2**32),
    st.sampled_from(SCHEDULES),
    st.fixed_dictionaries(
        {
            "damping": st.sampled_from([0, 0.3]),
            "pi_as_belief": st.booleans(),
            "lambda_from_belief": st.booleans(),
        }
    ),
)
def test_each_step_follows_the_equations(seed, schedule, options):
    rng = np.random.default_rng(seed)
    network = random_network(rng, size=6)
    evidence = random_evidence(rng, network)
    oracle, steps = Pearl(network, evidence, **options), time_steps(network, schedule) * 2
    results = list(
        itertools.islice(network.steps(evidence, schedule=schedule, **options), len(steps))
    )
    for names, result in zip(steps, results, strict=True):
        oracle.step(names)
        found = [result.array(name) for name in network]
        found += [result.pi_message(*link) for link in oracle.pi]
        found += [result.lambda_message(*link[::-1]) for link in oracle.lam]
        expected = [*oracle.beliefs.values(), *oracle.pi.values(), *oracle.lam.values()]
        assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-12)
    whole = network.propagate(evidence, schedule=schedule, max_iterations=2, tolerance=0, **options)
    assert whole == results[-1]


def frustrated():
    """Four variables, each pair of which is observed to differ."""
    network = Network()
    for i in range(4):
        network.add(f"v{i}", BINARY, unit(np.array([1, 1.2 + 0.1 * i])))
    differ = [[[0.99, 0.01], [0.01, 0.99]], [[0.01, 0.99], [0.99, 0.01]]]
    for pair in itertools.combinations(list(network), 2):
        network.add("".join(pair), BINARY, differ, pair)
    return network, dict.fromkeys(list(network)[4:], "yes")


def test_a_run_that_oscillates_says_so():
    network, evidence = frustrated()
    result = network.propagate(evidence, schedule="complete", max_iterations=200)
    assert (result.converged, result.exact, result.n_iterations) == (False, False, 200)
    assert result.change > 0.5
    assert "NOT converged after 200 iterations" in repr(result)


def test_the_default_damps_a_run_that_would_not_settle(recordings):
    network = read_network(recordings / "networks" / "link.bif")
    parents = {parent for name in network for parent in network[name].parents}
    evidence = network.sample(10, 3).iloc[1].drop(list(parents))
    assert not network.propagate(evidence, damping=0).converged
    assert network.propagate(evidence).converged


def test_messages_that_grow_without_end_stay_finite():
    network, evidence = frustrated()
    result = network.propagate(
        evidence, pi_as_belief=True, lambda_from_belief=True, max_iterations=3000, tolerance=0
    )
    assert_allclose([result.array(name).sum() for name in network], 1)


def test_approximations_never_pass_for_exact():
    assert not waves().propagate({"S": "yes"}, pi_as_belief=True).exact
    assert not waves().propagate({"S": "yes"}, schedule="complete", tolerance=0.9).exact
    looped = waves().add("P", BINARY, np.full((2, 2, 2), 0.5), ["F", "S"]).propagate()
    assert (looped.converged, looped.exact) == (True, False)


@pytest.mark.parametrize("damping", [0, 0.5])
def test_a_run_without_loops_waits_for_small_messages(schedule, damping):
    """Moves too small to change a probability overturn the beliefs where they meet."""
    network = Network().add("a", BINARY, [0.5, 0.5])
    for parent, name in "ab", "bc", "bd":
        network.add(name, BINARY, np.eye(2), [parent])
    evidence = {"a": [1, 1e-50], "b": [1, 1e20], "c": [1, 1e50], "d": [1, 1e60]}
    result = network.propagate(evidence, schedule=schedule, damping=damping)
    assert result.exact
    assert chances(result, network) == pytest.approx([1] * 4)


@pytest.mark.parametrize("name", ["alarm", "hepar2"])
def test_all_schedules_reach_the_fixed_point_of_pyagrum(name, schedule, recordings):
    gum = pytest.importorskip("pyagrum")
    path = recordings / "networks" / f"{name}.bif"
    network = read_network(path)
    engine = gum.LoopyBeliefPropagation(peer := gum.loadBN(str(path)))
    result = network.propagate(schedule=schedule, damping=0.2)
    assert result.converged
    for variable in peer.names():
        assert_allclose(result.array(variable), engine.posterior(variable).toarray(), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schedule": "updown"}, "'up-down'"),
        ({"damping": 1}, "below 1"),
        ({"damping": -0.1}, "damping"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"tolerance": np.nan}, "tolerance"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        waves().propagate(**options)


def test_a_message_needs_a_link():
    with pytest.raises(ValueError, match="'W' is not a parent of 'G'"):
        waves().propagate().pi_message("W", "G")
