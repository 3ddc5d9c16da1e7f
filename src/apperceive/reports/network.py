"""The report on a Bayesian network: a drawing with its beliefs, and their table."""

import os
import warnings
from collections.abc import Iterable

from apperceive.bayesnet import Network
from apperceive.reports.network_plots import draw_network
from apperceive.reports.network_summary import Answer
from apperceive.reports.page import Picture, Section, write_page

__all__ = ["draw_network", "write_report"]

DRAWN_VARIABLES = 40


def write_report(path: str | os.PathLike[str], answer: Answer) -> None:
    """Write a page with a drawing of the network, or of a large one's part, and all beliefs."""
    network, beliefs = answer.network, answer.beliefs
    asked = answer.names if len(answer.names) < len(network) else []
    drawn = neighbourhood(network, [*asked, *beliefs.evidence], DRAWN_VARIABLES)
    caption = (
        "Arrows run from causes to effects, and a bar is the probability of a state. "
        "Variables with evidence are orange."
    )
    if len(drawn) < len(network):
        which = "nearest to the query and the evidence" if asked or beliefs.evidence else "first"
        caption += f" Of the {len(network):,} variables, the {len(drawn)} {which} are drawn."
    text = f"The probability of each state, given all the evidence. {answer.given()}".rstrip()
    if not beliefs.exact:
        text += " These are approximations, which can be far off even when they have converged."
    picture = Picture("The network", caption, draw_network(network, beliefs, drawn))
    sections = [Section("Drawing", pictures=[picture]), Section("Beliefs", text, answer.table())]
    with warnings.catch_warnings():  # The table shows any name that the drawing's font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        write_page(path, answer.source.name, f"{answer.headline()}.", sections)


def neighbourhood(network: Network, centres: Iterable[str], count: int) -> list[str]:
    """Return the `count` variables that are the fewest links from the first of the centres."""
    neighbours = {name: list(network[name].parents) for name in network}
    for name in network:
        for parent in network[name].parents:
            neighbours[parent].append(name)
    found: dict[str, None] = {}
    for seeds in [list(centres)[: count // 4], *([name] for name in network)]:
        for name in seeds:
            if name not in found and len(found) < count:
                found[name] = None
                seeds += neighbours[name]
    return [name for name in network if name in found]
