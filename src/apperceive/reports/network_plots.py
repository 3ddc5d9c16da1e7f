"""A Bayesian network drawn with its beliefs. Names are drawn as plain text, never as formulas."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.path import Path

from apperceive.bayesnet import Beliefs, Network
from apperceive.reports.network_layout import Item, Placement, place
from apperceive.reports.network_summary import as_probability
from apperceive.reports.style import BLUE, GREY, ORANGE

MAX_VARIABLES = 300

_PITCH, _WIDTH, _LINE, _GAP = 1.5, 1.36, 0.17, 0.42  # inches
_SHOWN_STATES = 6


def draw_network(
    network: Network, beliefs: Beliefs | None = None, variables: Iterable[str] | None = None
) -> Figure:
    """Return a Matplotlib figure with a box of bars for each variable, and an arrow for each link.

    Parameters
    ----------
    network : Network
    beliefs : Beliefs, optional
        From `infer` or `propagate`. A variable without beliefs is drawn by its name alone.
    variables : iterable of str, optional
        The part to draw, of at most 300 variables; all by default.
    """
    variables = [variables] if isinstance(variables, str) else variables
    nodes = {name: network[name] for name in (network if variables is None else variables)}
    if not 0 < len(nodes) <= MAX_VARIABLES:
        raise ValueError(
            f"A drawing holds 1 to {MAX_VARIABLES} variables; got {len(nodes):,}. "
            "Choose some with `variables`."
        )
    parents = {name: [p for p in node.parents if p in nodes] for name, node in nodes.items()}
    placement = place(parents, per_row=max(7, round(1.1 * len(nodes) ** 0.5)))
    bars = {name: _bars(beliefs[name]) if beliefs and name in beliefs else [] for name in nodes}

    top, bottom, y = {}, {}, 0.0
    for row in placement.rows:
        heights = {item: _LINE * (len(bars[item]) + 1.2) for item in row if isinstance(item, str)}
        for item in row:
            top[item], bottom[item] = y, y + max(heights.values())
        y = bottom[row[0]] + _GAP
    left, right = _PITCH * min(placement.x.values()), _PITCH * max(placement.x.values())
    size = max(10.0, right - left + _PITCH + 0.1), y - _GAP + 0.2
    figure = Figure(size)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set_xlim((left + right - size[0]) / 2, (left + right + size[0]) / 2)
    axes.set_ylim(size[1] - 0.1, -0.1)
    _draw_links(axes, placement, top, bottom)
    for name in nodes:
        colour = ORANGE if beliefs is not None and name in beliefs.evidence else BLUE
        _draw_box(
            axes, _PITCH * placement.x[name] - _WIDTH / 2, top[name], name, bars[name], colour
        )
    return figure


def _bars(belief: Mapping[str, float]) -> list[tuple[str, float]]:
    """Return the states, or the likeliest of many and the sum of the others."""
    if len(belief) <= _SHOWN_STATES:
        return list(belief.items())
    kept = sorted(belief, key=belief.__getitem__, reverse=True)[: _SHOWN_STATES - 1]
    rest = sum(value for state, value in belief.items() if state not in kept)
    bars = [(state, value) for state, value in belief.items() if state in kept]
    return [*bars, (f"({len(belief) - len(kept)} more)", rest)]


def _draw_links(
    axes: Axes, placement: Placement, top: Mapping[Item, float], bottom: Mapping[Item, float]
) -> None:
    x = {item: _PITCH * centre for item, centre in placement.x.items()}
    codes = [Path.MOVETO, Path.LINETO, *[Path.CURVE4] * 3, Path.LINETO]
    for upper, lower in placement.links:
        end, tip = x[lower], 0.1 * isinstance(lower, str)
        if isinstance(lower, str):  # Arrows arrive side by side, in the order of their sources.
            sources = sorted(x[source] for source, target in placement.links if target == lower)
            spacing = min(0.2, _WIDTH / len(sources))
            end += spacing * (sources.index(x[upper]) - (len(sources) - 1) / 2)
        middle = (bottom[upper] + top[lower] - tip) / 2
        xs = [x[upper]] * 3 + [end] * 3
        ys = [top[upper], bottom[upper], middle, middle, top[lower] - tip, top[lower]]
        path = Path(list(zip(xs, ys, strict=True)), codes)
        style = "-|>" if tip else "-"
        axes.add_artist(
            FancyArrowPatch(path=path, arrowstyle=style, mutation_scale=9, color="#66707c", lw=0.8)
        )


def _draw_box(
    axes: Axes, x: float, y: float, name: str, bars: list[tuple[str, float]], colour: str
) -> None:
    def rectangle(top: float, width: float, height: float, **style: Any) -> None:
        axes.add_artist(Rectangle((x, top), width, height, zorder=2, lw=0.6, **style))

    def write(across: float, down: float, text: str, most: int, **style: Any) -> None:
        text = text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - 1) // 2 + 1 :]}"
        axes.text(x + across, down, text, va="center", parse_math=False, usetex=False, **style)

    rectangle(y, _WIDTH, _LINE * (len(bars) + 1.2), facecolor="white", edgecolor=GREY)
    rectangle(y, _WIDTH, _LINE * 1.2, color=colour)
    size = min(8.5, max(6, 130 / len(name)))
    write(_WIDTH / 2, y + 0.65 * _LINE, name, 22, ha="center", color="white", size=size)
    for index, (state, value) in enumerate(bars):
        line = y + _LINE * (index + 1.2)
        rectangle(line + 0.015, _WIDTH * value, _LINE - 0.03, facecolor=colour, alpha=0.25)
        write(0.04, line + 0.55 * _LINE, state, 14, size=7.5)
        write(_WIDTH - 0.04, line + 0.55 * _LINE, as_probability(value, 3), 9, size=7.5, ha="right")
