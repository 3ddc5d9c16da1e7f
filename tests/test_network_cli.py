"""`apperceive network infer`, its page and its drawing."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from network_oracles import random_network, waves

from apperceive.bayesnet import read_network
from apperceive.cli import main
from apperceive.reports.network import draw_network
from apperceive.reports.network_layout import place

MARKUP = r"<b>$\nope$ 雨"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command on the waves network, with a loop added; return (status, out, err)."""
    monkeypatch.chdir(tmp_path)
    network = waves().add("a=b", [">=7", "1,2"], [[[1, 0]] * 2, [[1, 0], [0, 1]]], ["F", "S"])
    network.add(MARKUP, [MARKUP, "other"], [0.5, 0.5]).write("waves.bif")

    def run(*arguments, source="waves.bif"):
        with pytest.raises(SystemExit) as stop:
            main(["network", "infer", source, *arguments])
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_table(run):
    status, out, err = run("-e", "S=yes", "-q", "W", "-q", "S")
    assert (status, err) == (0, "")
    assert out.splitlines() == [
        "waves.bif: 7 variables; junction tree, exact; P(evidence) = 0.545",
        "Variable  State  Probability  Evidence",
        "W            no       0.2807",
        "            yes       0.7193",
        "S            no       0.0000",
        "            yes       1.0000  observed",
    ]


@pytest.mark.parametrize(
    ("item", "evidence"),
    [
        ("S = yes", {"S": "yes"}),
        ("S=0.1, 0.9", {"S": [0.1, 0.9]}),
        ("a=b=>=7", {"a=b": ">=7"}),
        ("a=b=1,2", {"a=b": "1,2"}),
    ],
)
@pytest.mark.parametrize("method", ["exact", "loopy"])
def test_json_holds_the_librarys_answer(run, item, evidence, method):
    facts = json.loads(run("-e", item, "--method", method, "--json")[1])
    network = read_network("waves.bif")
    expected = (network.infer if method == "exact" else network.propagate)(evidence)
    assert facts["beliefs"] == dict(expected)
    assert (facts["exact"], facts["converged"]) == (method == "exact", True)
    assert facts["log_evidence"] == expected.log_evidence


def test_a_query_still_shows_its_evidence(run, monkeypatch):
    drawings = []
    monkeypatch.setattr(
        "apperceive.reports.network.draw_network",
        lambda *arguments: drawings.append(draw_network(*arguments)) or drawings[0],
    )
    out = run("-e", "S=yes", "-e", "M=0.2,0.8", "-q", "W", "--report", "page.html")[1]
    for text in out, Path("page.html").read_text("utf-8"):
        assert "Evidence: S=yes; M=0.2,0.8." in text
    assert "1.000" in {text.get_text() for text in drawings[0].axes[0].texts}


def test_no_probability_of_the_evidence_is_above_one(run):
    assert "P(evidence)" not in run("-e", "S=20,80")[1]
    assert json.loads(run("--json")[1])["log_evidence"] == 0


def test_a_run_that_does_not_converge_says_so(run):
    status, out, err = run("--method", "loopy", "--max-iterations", "1")
    assert status == 0
    assert "did not converge" in err
    assert "NOT converged after 1 iteration," in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-e", "S"], "NAME=STATE"),
        (["-e", "s=yes"], "Did you mean 'S'"),
        (["-e", "S=ys"], "Did you mean 'yes'"),
        (["-e", "S=yes,G=no"], "its own -e"),
        (["-e", "S=yes", "-e", "S=no"], "given twice"),
        (["-e", "S=no", "-e", "a=b=1,2"], "impossible"),
        (["-q", "w"], "Did you mean 'W'"),
        (["--memory-limit", "1e-8"], "--method loopy"),
        (["--damping", "0.5"], "need --method loopy"),
        (["--method", "loopy", "--memory-limit", "1"], "needs --method exact"),
        (["--method", "gibbs"], "'exact', 'loopy'"),
        (["--report", "waves.bif"], "waves.bif"),
    ],
)
def test_bad_input_gives_one_message(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_missing_file(run):
    assert run(source="none.bif")[::2] == (
        2,
        "Error: Cannot read none.bif: No such file or directory.\n",
    )


def test_the_page_shows_names_as_text(run):
    assert run("-e", "S=yes", "--report", "page.html")[::2] == (0, "")
    page = Path("page.html").read_text("utf-8")
    assert all(text in page for text in ("data:image/png", "0.7193", "&lt;b&gt;$"))
    assert "<b>" not in page


def test_a_drawing_holds_every_name_and_belief():
    network = waves()
    texts = {t.get_text() for t in draw_network(network, network.infer({"S": "yes"})).axes[0].texts}
    assert {*network, "0.719", "0.281"} <= texts
    assert len(draw_network(network, variables=["G", "S"]).axes[0].texts) == 2
    assert len(draw_network(network.add("long", 1, [1]), variables="long").axes[0].texts) == 1


@pytest.mark.parametrize("seed", range(5))
def test_links_run_down_one_row_and_boxes_never_overlap(seed):
    network = random_network(np.random.default_rng(seed), size=30)
    placement = place({name: network[name].parents for name in network}, per_row=4)
    row_of = {item: i for i, row in enumerate(placement.rows) for item in row}
    assert all(row_of[lower] == row_of[upper] + 1 for upper, lower in placement.links)
    for row in placement.rows:
        centres = [placement.x[item] for item in row if isinstance(item, str)]
        assert all(right - left > 0.999 for left, right in itertools.pairwise(centres))
