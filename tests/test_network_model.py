"""Building a network, giving it evidence and sampling from it."""

import numpy as np
import pandas as pd
import pytest
from network_oracles import BINARY, enumerate_beliefs, full_table, random_network, waves
from numpy.testing import assert_allclose

from apperceive.bayesnet import Network, NoisyOr, Variable, WeightedSum

COPY = np.eye(2)
ROWS = {("yes", "no"): [0.2, 0.8], ("no", "no"): [0.9, 0.1], ("no", "yes"): [0.3, 0.7]}
ROWS["yes", "yes"] = [0.1, 0.9]
FRAME = pd.DataFrame(ROWS, index=BINARY).T.rename_axis(["G", "M"])
SQUARE = pd.DataFrame(COPY, BINARY, BINARY)


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        {key: {"yes": yes, "no": no} for key, (no, yes) in ROWS.items()},
        pd.DataFrame(ROWS, index=BINARY).T[["yes", "no"]],
        FRAME.swaplevel(),
        [ROWS[key] for key in sorted(ROWS)],
        np.asfortranarray(waves().table("W")),
    ],
)
def test_forms_of_a_full_table(table):
    network = waves().add("X", BINARY, table, ["G", "M"])
    assert_allclose(network.table("X"), network.table("W"))


def test_labels_decide_over_order():
    network = waves().add("prior", BINARY, pd.Series({"yes": 0.9, "no": 0.1}))
    network.add("or", BINARY, NoisyOr({"M": 0.7, "G": 0.8}), ["G", "M"])
    mixture = WeightedSum({"M": COPY, "G": COPY[::-1]}, {"M": 3, "G": 1})
    network.add("sum", BINARY, mixture, ["G", "M"])
    assert_allclose(network.table("prior"), [0.1, 0.9])
    assert_allclose(network.table("or")[..., 1], [[0, 0.7], [0.8, 0.94]])  # section 3.3.4.1
    assert_allclose(network.table("sum")[..., 1], [[0.25, 1], [0, 0.75]])


def test_a_noisy_or_is_told_or_finds_which_state_is_present():
    network = Network().add("a", ["True", "False"], [0.5, 0.5]).add("b", ["wet", "dry"], [0.5, 0.5])
    with pytest.raises(ValueError, match="which state of 'b' means present"):
        network.add("x", 2, NoisyOr([0.8, 0.7]), ["a", "b"])
    network.add("x", 2, NoisyOr([0.8, 0.7], present={"b": "wet"}), ["a", "b"])
    assert network.infer({"a": True, "b": "dry"})["x"]["1"] == pytest.approx(0.8)


@pytest.mark.parametrize("states", [("1", "2"), ("m", "f"), ("n", "s"), ("x", "y")])
def test_a_lone_letter_or_digit_does_not_mean_present(states):
    network = Network().add("a", states, [0.5, 0.5])
    with pytest.raises(ValueError, match="which state of 'a' means present"):
        network.add("x", BINARY, NoisyOr([0.8]), ["a"])


@pytest.mark.parametrize("states", [("n", "Y"), ("-1", "1"), ("none", "mild"), ("idle", "on")])
def test_names_that_show_which_state_is_present(states):
    network = Network().add("a", states, [0.5, 0.5]).add("x", BINARY, NoisyOr([0.8]), ["a"])
    assert_allclose(network.table("x")[:, 1], [0, 0.8])


def test_a_network_keeps_its_own_gates():
    strengths, tables = np.array([0.8]), [COPY.copy()]
    network = waves().add("or", BINARY, NoisyOr(strengths), ["G"])
    network.add("sum", BINARY, WeightedSum(tables), ["G"])
    strengths[:], tables[0][:] = 0.1, 0.5
    assert Network(network[name] for name in network).infer() == network.infer()
    with pytest.raises(ValueError, match="read-only"):
        network["or"].table.strengths[0] = 0.1


def test_a_network_keeps_its_own_copy():
    prior = np.array([0.25, 0.75])
    network = Network().add("a", 2, prior)
    prior[:] = 0.5
    assert network.infer()["a"]["0"] == 0.25
    with pytest.raises(ValueError, match="read-only"):
        network.table("a")[0] = 1


@pytest.mark.parametrize(
    "row", [np.float32([0.33] * 3), [0.33] * 3, [0.333] * 3, [0.17] * 6, [0.666, 0.333]]
)
def test_rounding_is_forgiven(row):
    assert_allclose(Network().add("a", len(row), row).table("a"), np.divide(row, sum(row)), 1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("X", 2, [0.5, 0.4]), "sum to 0.9"),
        (("X", 2, [0.5, 0.49]), "sum to 0.99"),
        (("X", 2, [0.512, 0.48]), "sum to 0.992"),
        (("X", 2, [[0.5, 0.5], [0.2, 0.7]], ["G"]), "'X' given G=yes must sum to 1"),
        (("X", 2, [1.5, -0.5]), "not negative; got -0.5"),
        (("X", 2, [np.nan, 1]), "finite"),
        (("X", 2, [1j, 1]), "numbers"),
        (("X", 2, [0.5, 0.5], ["G"]), r"shape \(2, 2\).*got \(2,\)"),
        (("X", 2, {"no": [1, 0]}, ["G"]), "no probabilities given G=yes"),
        (("X", 2, {"no": [1, 0], "yse": [1, 0]}, ["G"]), "Did you mean 'yes'"),
        (("X", BINARY, SQUARE.iloc[[0, 1, 0]], ["G"]), "given G=no appear twice"),
        (("X", BINARY, SQUARE.iloc[:, [0, 1, 0]], ["G"]), "one entry for each of no, yes"),
        (("X", BINARY, SQUARE.rename_axis("X"), ["G"]), r"indexed by its parents \(G\)"),
        (("X", 2, NoisyOr([0.5], present=["G"]), ["G"]), "must map variables to states"),
        (("X", 2, COPY, ["g"]), "parent 'g'.*Did you mean 'G'"),
        (("X", 2, COPY, ["X"]), "cycle: X -> X"),
        (("X", 2, COPY, ["G", "G"]), "parent 'G' twice"),
        (("G", 2, [1, 0]), "defined twice"),
        (("X", ["a", "a"], [1, 0]), "state 'a' twice"),
        (("X", "ab", [1, 0]), "list of names"),
        (("X", 0, []), "at least one state"),
        ((3, 2, [1, 0]), "must be a string"),
        (("X", 2, NoisyOr([1.2]), ["G"]), "from 0 to 1"),
        (("X", 2, NoisyOr([0.5]), ["G", "M"]), r"shape \(2,\)"),
        (("X", 3, NoisyOr([0.5]), ["G"]), "two states"),
        (("X", 2, NoisyOr([])), "needs parents"),
        (("X", 2, WeightedSum([COPY], [0]), ["G"]), "all zero"),
        (("X", 2, WeightedSum([COPY]), ["G", "M"]), "a table for each"),
        (("X", 2, WeightedSum([COPY, [[1, 0], [1, 1]]]), ["G", "M"]), "given M=yes must sum"),
    ],
)
def test_a_bad_variable_is_refused_and_leaves_no_trace(arguments, message):
    network = waves()
    with pytest.raises(ValueError, match=message):
        network.add(*arguments)
    assert network.infer() == waves().infer()


def test_a_cycle_is_named():
    with pytest.raises(ValueError, match="cycle: a -> b -> c -> a"):
        Network(Variable(name, 2, COPY, [parent]) for parent, name in ("ca", "ab", "bc"))


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"s": "yes"}, "no variable 's'. Did you mean 'S'"),
        ({"S": "Yes"}, "no state 'Yes'. Did you mean 'yes'"),
        ({"S": 1}, "Choose from 'no', 'yes'"),
        ({"S": [1, 2, 3]}, "each of its 2 states"),
        ({"S": {"yes": 0.8}}, "each of its 2 states"),
        ({"S": [-1, 2]}, "not negative"),
        ({"S": [0, 0]}, "impossible"),
        (["S"], "must map variables to states"),
    ],
)
@pytest.mark.parametrize("method", ["infer", "propagate", "steps"])
def test_bad_evidence(method, evidence, message):
    with pytest.raises(ValueError, match=message):
        getattr(waves(), method)(evidence)


def test_beliefs_are_a_mapping_that_helps_with_names():
    beliefs = waves().infer({"S": {"yes": 9, "no": 1}}, variables=["W", "S"])
    assert (list(beliefs), beliefs.likeliest("W"), beliefs.get("F")) == (["W", "S"], "yes", None)
    assert type(beliefs["W"]["yes"]) is float
    assert beliefs.evidence == {"S": {"no": 1, "yes": 9}}
    with pytest.raises(KeyError, match="Did you mean 'W'"):
        beliefs["w"]
    with pytest.raises(ValueError, match="Did you mean 'yes'"):
        beliefs["W"]["ye"]


@pytest.mark.parametrize("blank", [None, np.nan])
def test_a_blank_finding_is_not_taken_for_a_state(blank):
    network = Network().add("pain", ["None", "Mild"], [0.5, 0.5])
    with pytest.raises(ValueError, match="Leave out a variable that was not observed"):
        network.infer({"pain": blank})


def test_numbered_states_are_read_as_they_are_given():
    beliefs = Network().add("a", 2, [0.25, 0.75]).add("b", 2, COPY, ["a"]).infer({"a": 1})
    assert beliefs["b"][1] == 1


@pytest.mark.parametrize("seed", range(12))
def test_written_out_tables_and_samples_follow_the_definition(seed):
    network = random_network(np.random.default_rng(seed), zeros=0.3, size=7)
    cases, (expected, _) = network.sample(20_000, seed), enumerate_beliefs(network, {})
    assert cases.equals(network.sample(20_000, seed))
    for name in network:
        table, family = full_table(network, name), [*network[name].parents, name]
        assert_allclose(network.table(name), table, atol=1e-15)
        assert (table[tuple(cases[member].cat.codes for member in family)] > 0).all()
        shares = cases[name].value_counts(normalize=True, sort=False)
        assert_allclose(shares, expected[name], atol=0.015)


@pytest.mark.parametrize("n_states", [128, 129, 300])
def test_samples_of_more_states_than_a_byte_holds(n_states):
    network = Network().add("a", n_states, np.eye(n_states)[-1])
    network.add("b", n_states, np.eye(n_states), ["a"]).add("c", 2, [1, 0])
    network.add("d", n_states, np.stack([np.eye(n_states)] * 2, axis=1), ["b", "c"])
    assert (network.sample(5)[["a", "b", "d"]] == str(n_states - 1)).all(axis=None)
