"""Reading and writing BIF."""

import gzip
import random
import re

import numpy as np
import pytest
from network_oracles import random_network
from numpy.testing import assert_allclose, assert_array_equal

from apperceive.bayesnet import Network, NoisyOr, read_network

BIF = """\
network garden {
}
variable rain {
  type discrete [ 2 ] { yes, no };
}
variable hose {
  type discrete [ 3 ] { <5, 5-12/h, >=12 };
}
variable wet {
  type discrete [ 2 ] { yes, no };
}
probability ( rain ) {
  table 0.2, 0.8;
}
probability ( hose ) {
  table 0.5, 0.25, 0.25;
}
probability ( wet | rain, hose ) {
  (yes, <5) 0.9, 0.1;
  (yes, 5-12/h) 0.9, 0.1;
  (yes, >=12) 1.0, 0.0;
  (no, <5) 0.05, 0.95;
  (no, 5-12/h) 0.6, 0.4;
  (no, >=12) 0.9, 0.1;
}
"""
LINES = BIF.splitlines(keepends=True)
WET = [[[0.9, 0.1], [0.9, 0.1], [1, 0]], [[0.05, 0.95], [0.6, 0.4], [0.9, 0.1]]]
SAME = {
    "plain": BIF,
    "rows in another order": "".join([*LINES[:18], *LINES[23:17:-1], "}"]),
    "tables first": "".join(LINES[11:] + LINES[:11]),
    "default last": re.sub(r".*0.9, 0.1;\n", "", BIF)[:-2] + "default 0.9, 0.1; }",
    "default first": re.sub(r".*0.9, 0.1;\n", "", BIF).replace(
        "hose ) {\n  (", "hose){default .9 .1;("
    ),
    "one table": "".join(LINES[:18]) + "table .9 .9 1 .05 .6 .9  .1 .1 0 .95 .4 .1; }",
    "comments": '// a "garden {\n' + BIF.replace(";", "; // so }").replace("(", "/* a\n; */ ("),
    "properties": BIF.replace("{\n", '{ property "a; {b}";\n property url = http://a.b/(c);\n'),
    "upper-case properties": BIF.replace("{\n", '{ PROPERTY "a; {b}";\n Property at = (1, 2);\n'),
    "windows": "\ufeff" + BIF.replace("\n", "\r\n"),
    "old Mac": ("// a garden\n" + BIF).replace("\n", "\r"),
    "upper case": re.sub("network|variable|type|probability|table", lambda m: m[0].upper(), BIF),
    "windows comment": ("// 5 µm\n" + BIF).encode("cp1252"),
    "one line": BIF.replace("\n", ""),
    "no spaces": re.sub(r" *([][(){},|]) *", r"\1", BIF),
    "quotes, no commas": re.sub(r"(rain|hose|wet|yes|<5)", r'"\1"', re.sub("[,|]", "", BIF)),
    "exponents": BIF.replace("0.05", "5E-02"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="net.bif"):
        (tmp_path / name).unlink(missing_ok=True)  # Overwriting can wait for the disk.
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_network(tmp_path / name)

    return read


@pytest.mark.parametrize("form", SAME)
def test_forms_of_one_file(read, form):
    network = read(SAME[form])
    assert (network.name, list(network)) == ("garden", ["rain", "hose", "wet"])
    assert network["hose"].states == ("<5", "5-12/h", ">=12")
    assert network["wet"].parents == ("rain", "hose")
    assert_array_equal(network.table("wet"), WET)


def test_gzip(read):
    assert_array_equal(read(gzip.compress(BIF.encode()), "net.bif.gz").table("wet"), WET)
    with pytest.raises(ValueError, match="Cannot read"):
        read(gzip.compress(BIF.encode())[:-20], "net.bif.gz")


def test_a_gz_name_is_written_gzipped(read, tmp_path):
    read(BIF).write(tmp_path / "copy.bif.gz")
    assert_array_equal(read_network(tmp_path / "copy.bif.gz").table("wet"), WET)


@pytest.mark.parametrize("text", [BIF, SAME["one line"]])
def test_states_with_brackets_need_no_quotes(read, text):
    network = read(text.replace("<5", "low(<5)").replace("5-12/h", "(5_12]"))
    assert network["hose"].states == ("low(<5)", "(5_12]", ">=12")
    assert_array_equal(network.table("wet"), WET)


def test_a_name_may_be_property_in_any_case(read):
    network = read(BIF.replace("rain", "Property").replace("yes", "PROPERTY"))
    assert network["Property"].states == ("PROPERTY", "no")
    assert_array_equal(network.table("wet"), WET)


def test_names_with_spaces_need_no_quotes(read):
    network = read(BIF.replace("rain", "heavy rain").replace("yes", "oh yes"))
    assert network.infer({"heavy rain": "oh yes"})["wet"]["oh yes"] == pytest.approx(0.925)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.6, 0.4", "0.6, 0.3", "line 23: .*'wet' given rain=no, hose=5-12/h must sum to 1"),
        ("0.6, 0.4", "0.6", "line 23: Expected 2 probabilities; got 1"),
        ("0.6, 0.4", "0,6, 0,4", "line 23: .*decimal mark"),
        ("0.6, 0.4", "0.6, nan", "line 23: .*finite and not negative; got nan"),
        ("0.6, 0.4", "0.6, 40%", "line 23: Expected a probability.*got '40%'"),
        ("0.2, 0.8;", "0.2, 0.8; default 0.5, x;", "line 13: .*got 'x'"),
        ("0.2, 0.8;", "0.2, 0.8; default nan, -1;", "line 13: .*default .*got nan"),
        ("0.6, 0.4;", "0.6, 0.4; default 2, -1;", "line 23: .*default .*got -1"),
        ("0.6, 0.4", "1.4, -0.4", "line 23: .*got -0.4"),
        ("0.6, 0.4;", "0.6, 0.4", "line 23: Expected .*;"),
        ("(no, <5)", "(no, <6)", "line 22: 'hose' has no state '<6'"),
        ("(no, <5)", "(no)", r"line 22: .*each parent \(rain, hose\)"),
        ("(no, <5)", "(yes, <5)", "line 22: .*appear twice"),
        ("  (no, <5) 0.05, 0.95;\n", "", "line 18: .*no probabilities given rain=no, hose=<5"),
        ("| rain", "| rian", "line 18: .*Did you mean 'rain'"),
        ("[ 3 ]", "[ 4 ]", "line 7: .*4 states, but lists 3"),
        ("discrete [ 3 ]", "continuous", "line 7: Expected `type discrete"),
        ("variable hose", "variable rain", "line 6: 'rain' is defined twice"),
        ("( hose )", "( rain )", "line 15: .*second `probability` block"),
        ("".join(LINES[11:14]), "", "line 3: 'rain' has no `probability` block"),
        ("( rain ) {\n  table", "( rain | wet ) {\n  default", "line 12: .*rain -> wet -> rain"),
        ("0.1;\n}\n", "0.1;\n", "line 24: .*the end of the file"),
        (BIF, "", "line 1: .*defines no variable"),
        (BIF, '<?xml version="1.0"?>', "line 1: Expected `variable"),
    ],
)
def test_an_error_gives_the_line(read, old, new, message):
    with pytest.raises(ValueError, match=f"net.bif, {message}"):
        read(BIF.replace(old, new))


def test_another_encoding_is_named(read):
    with pytest.raises(ValueError, match="not UTF-8"):
        read(BIF.encode("utf-16"))


def test_a_small_file_cannot_ask_for_a_huge_table(read):
    names = [f"v{i}" for i in range(45)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}\n" for name in names)
    with pytest.raises(ValueError, match=r"line 46: .*too large"):
        read(text + f"probability (v0 | {', '.join(names[1:])}) {{ default 0.5 0.5; }}")


def mutate(data, rng):
    inserts = [b"", b"1e999", b"-", b"/*", b"//", b"property ", b"table", b"default", b"\xff"]
    start = rng.randrange(len(data) + 1)
    other = rng.randrange(len(data) + 1)
    piece = rng.choice([*inserts, *(bytes([c]) for c in b'{}()[];,|"\n 09.\0'), data[other:][:40]])
    return data[:start] + piece + data[start + rng.choice([0, 0, 1, 1, 5, 30, 999]) :]


def test_mutated_files_are_read_or_refused_with_a_line(read):
    rng, forms = random.Random(0), [t.encode() for t in SAME.values() if isinstance(t, str)]
    messages = []
    for _ in range(3000):
        data = rng.choice(forms)
        for _ in range(rng.randint(1, 3)):
            data = mutate(data, rng)
        try:
            network = read(data)
        except ValueError as error:
            messages.append(str(error))
        else:
            assert_allclose([sum(belief.values()) for belief in network.infer().values()], 1)
    assert 1500 < len(messages) < 2950
    assert all(re.search(r"net.bif, line \d+: ['A-Z].*[.?]$", message) for message in messages)


@pytest.mark.parametrize("seed", range(5))
def test_a_written_network_is_read_back(seed, tmp_path):
    network = random_network(np.random.default_rng(seed), zeros=0.3, power=20, size=7)
    odd = ["a, b", "x|y", "(//)", "{;}", "property", " é ", "/*", "table"]
    network.add("odd one", odd, np.full(8, 1 / 8)).add("property", 8, np.eye(8), ["odd one"])
    network.add("a|b", 2, np.full((8, 8, 2), 0.5), ["property", "odd one"])
    network.write(tmp_path / "net.bif")
    copy = read_network(tmp_path / "net.bif")
    assert list(copy) == list(network)
    for name in network:
        assert (copy[name].states, copy[name].parents) == (
            network[name].states,
            network[name].parents,
        )
        assert_array_equal(copy.table(name), network.table(name))


def test_what_bif_cannot_hold_is_refused(tmp_path):
    network = Network()
    for i in range(40):
        network.add(f"u{i}", 2, [0.5, 0.5])
    with pytest.raises(ValueError, match="NoisyOr of 'x' has 40 parents"):
        network.add("x", 2, NoisyOr([0.5] * 40), list(network)).write(tmp_path / "net.bif")
    with pytest.raises(ValueError, match="double quote"):
        Network().add('12"', 1, [1]).write(tmp_path / "net.bif")
    with pytest.raises(ValueError, match="empty"):
        Network().write(tmp_path / "net.bif")
    with pytest.raises(ValueError, match="name must be a string"):
        Network(name=None)
    assert not list(tmp_path.iterdir())


def test_files_pass_to_pyagrum_and_back(read, tmp_path):
    gum = pytest.importorskip("pyagrum")
    read(re.sub(r"<5|5-12/h|>=12", lambda m: f"s{len(m[0])}", BIF)).write(tmp_path / "ours.bif")
    peer = gum.loadBN(str(tmp_path / "ours.bif"))
    assert_allclose(peer.cpt("wet")[{"rain": "no", "hose": "s6"}], WET[1][1], atol=1e-7)
    gum.saveBN(peer, str(tmp_path / "theirs.bif"))
    copy = read_network(tmp_path / "theirs.bif")
    assert copy.infer({"rain": "no", "hose": "s6"})["wet"]["yes"] == pytest.approx(0.6)
