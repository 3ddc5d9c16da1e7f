"""The chain's messages against enumeration, and the search's kernels against plain NumPy."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from apperceive.vision import stimuli
from apperceive.vision.cortex import chain, elastic, outlines, scan
from apperceive.vision.cortex.edges import find_edges
from apperceive.vision.cortex.strokes import find_stroke, middles
from apperceive.vision.figure import crop


def tiny_model(rng, n_tokens=4, n_links=6):
    links = chain.Links(
        rng.integers(n_tokens, size=n_links),
        np.arange(n_links),
        rng.random(n_links) < 0.4,
        *rng.exponential([[0.2], [0.05], [0.5]], (3, n_links)),
    )
    chained, in_frame = rng.random((2, n_tokens)) < 0.8
    chained[0], in_frame[links.token] = False, True
    return links, rng.uniform(1, 20, (3, n_tokens)), chained, in_frame


def enumerate_model(links, gains, chained, in_frame, signed):
    """Add up every joint state of the precision, the tokens, and the element of each token."""
    n = len(chained)
    choices = [
        [(0, None), (1, None), (2, None)]
        + [
            (state, k)
            for k in np.flatnonzero(links.token == i)
            for state in ((1 + int(links.opposite[k]),) if signed else (1, 2))
        ]
        for i in range(n)
    ]
    precision, states, linked = np.zeros(3), np.zeros((n, 3)), np.zeros(len(links.token))
    for j, joint in itertools.product(range(3), itertools.product(*choices)):
        weight = 1 / 3
        for i, (state, k) in enumerate(joint):
            weight *= chain.TRANSITION[joint[i - 1][0], state] if chained[i] else chain.START[state]
            if k is not None:
                misfit = (
                    links.across[k] / chain.ACROSS[j] ** 2 + links.angle[k] / chain.ANGLE[j] ** 2
                )
                weight *= gains[j, i] * links.share[k] * np.exp(-misfit / 2)
            elif in_frame[i]:
                weight *= chain.MISSED if state else chain.HIDDEN
        precision[j] += weight
        states[np.arange(n), [state for state, _ in joint]] += weight
        linked[[k for _, k in joint if k is not None]] += weight
    total = precision.sum()
    return np.log(total), precision / total, states / total, linked / total


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_beliefs_equal_enumeration(seed, signed):
    model = tiny_model(np.random.default_rng(seed))
    beliefs = chain.propagate(*model, signed)
    found = (beliefs.log_ratio, beliefs.precision, beliefs.states, beliefs.linked)
    for actual, expected in zip(found, enumerate_model(*model, signed), strict=True):
        assert_allclose(actual, expected, rtol=1e-10, atol=1e-14)


def test_an_elements_belief_is_the_derivative_of_the_log_evidence(rng):
    links, *rest = tiny_model(rng, n_tokens=200, n_links=500)
    links = links._replace(element=rng.integers(150, size=500))
    beliefs = np.bincount(links.element, chain.propagate(links, *rest, True).linked, 150)
    for element in range(0, 150, 7):
        more, less = (
            chain.propagate(
                links._replace(share=links.share * np.exp(step * (links.element == element))),
                *rest,
                True,
            )
            for step in (1e-5, -1e-5)
        )
        assert (more.log_ratio - less.log_ratio) / 2e-5 == pytest.approx(beliefs[element], abs=1e-7)


def test_a_long_contour_does_not_overflow(rng):
    beliefs = chain.propagate(*tiny_model(rng, n_tokens=20_000, n_links=100_000), True)
    assert 710 < beliefs.log_ratio < np.inf
    assert_allclose(beliefs.states.sum(axis=1), 1)


def test_edges_of_a_disc_lie_on_its_circle():
    edges = find_edges(stimuli.shape("disc", 100, centre=(80.3, 77.6)))
    radial = edges.at - (80.3 + 77.6j)
    assert abs(abs(radial) - 50).max() < 0.25
    assert abs(edges.normal - radial / abs(radial)).max() < 0.1
    assert edges.length.sum() == pytest.approx(100 * np.pi, rel=0.02)
    assert find_stroke(edges) is None


@pytest.mark.parametrize("width", [1, 2, 4])
def test_a_drawn_circle_gives_the_edges_of_a_filled_one(width):
    edges = find_edges(stimuli.line_drawing(stimuli.shape("disc", 100), width))
    found = middles(edges, find_stroke(edges))
    assert abs(abs(found.at - (79.5 + 79.5j)) - 50).max() < 0.4
    assert found.length.sum() == pytest.approx(100 * np.pi, rel=0.15)


def test_the_scan_adds_up_each_probes_reward(rng):
    edges = find_edges(stimuli.clutter(random_state=0))
    bins = np.angle(edges.normal) * np.float32(12 / np.pi) + np.float32(24)
    field = scan.make_field(edges, bins, np.arange(len(bins)), (20 + 30j, 120 + 90j), 64, 16)
    at = rng.uniform(-0.5, 0.5, (5, 32, 2)) @ [1, 1j]
    probes = scan.lay_out(np.stack([at, np.exp(6j * rng.random((5, 32)))], 1), np.array([0.7]), 16)
    reward = field.reward.reshape(-1, *field.element.shape[1:]).astype(int)
    valid = np.flatnonzero(field.chance < 255)
    rows, columns = np.array(np.divmod(valid, reward.shape[2]))[..., None] + field.margin
    totals = np.array([reward[b, rows + y, columns + x].sum(1) for b, y, x in probes.steps])
    totals -= field.chance[valid]
    assert scan.best_scores(field, probes, np.arange(5)).tolist() == totals.max(axis=1).tolist()
    expected = scan.centres_of(field)[valid[totals.argmax(axis=1)]]
    assert_allclose(scan.best_centres(field, probes, np.arange(5)), expected, atol=1e-4)


def test_each_cell_holds_its_best_element_s_reward():
    edges = find_edges(stimuli.shape("bug", 40, frame=50))
    bins = np.angle(edges.normal) * np.float32(12 / np.pi) + np.float32(24)
    field = scan.make_field(edges, bins, np.arange(len(bins)), (20 + 20j, 30 + 30j), 40, 16)
    plane, row, column = np.indices(field.element.shape)[..., None]
    off = (edges.at - field.corner) / field.cell - (column + 1j * row)
    turn = (bins - plane + 6) % 12 - 6
    near = (np.maximum(abs(off.real), abs(off.imag)) < 1.5) & (turn >= -2) & (turn < 2)
    misfit = np.where(near, abs(off / 0.8) ** 2 + (turn * np.pi / 12 / 0.25) ** 2, np.inf)
    reward = field.reward[: field.element.size].reshape(field.element.shape)
    assert_allclose(reward, 7 * np.exp(-0.5 * misfit.min(axis=-1)), atol=0.75)
    chosen = np.take_along_axis(misfit, field.element[..., None], -1)[..., 0]
    assert_allclose(chosen[reward > 0], misfit.min(axis=-1)[reward > 0], atol=1 / 16)


def test_outlines_align_point_for_point_under_a_turn():
    names = ("horse", "hand", "plane")
    library = outlines.stack([outlines.trace(crop(stimuli.shape(n))) for n in names], mirror=False)
    turned = outlines.trace(crop(stimuli.shape("hand", 120, angle=100)))
    best = elastic.match(library, turned, np.pi, np.zeros(3))[0]
    expected = library[-1].centred[1] * np.exp(-1j * np.radians(100))
    assert best.entry == 1
    assert abs(turned[-1].centred[best.partners] - expected).max() < 0.25
    upright = elastic.match(library, turned, 0.1, np.zeros(3))
    assert all(each.score < best.score - 10 for each in upright)
