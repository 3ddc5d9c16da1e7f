"""Writing a network in the Bayesian Interchange Format."""

import gzip
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from apperceive.bayesnet.bif_syntax import row_keys, spelt
from apperceive.bayesnet.variables import Node
from apperceive.support.atomic import atomic_write
from apperceive.support.checks import Floats


def write_bif(
    path: str | os.PathLike[str], name: str, nodes: Mapping[str, Node], tables: Mapping[str, Floats]
) -> None:
    """Write the nodes with their full `tables`, to the last digit."""
    data = "".join(f"{line}\n" for line in _lines(name, nodes, tables)).encode()
    with atomic_write(path) as file:
        file.write(gzip.compress(data, mtime=0) if Path(path).suffix.lower() == ".gz" else data)


def _lines(name: str, nodes: Mapping[str, Node], tables: Mapping[str, Floats]) -> Iterator[str]:
    yield f"network {_word(name)} {{\n}}"
    for node in nodes.values():
        yield f"variable {_word(node.name)} {{"
        yield f"  type discrete [ {len(node.states)} ] {{ {_words(node.states)} }};\n}}"
    for node in nodes.values():
        given = f" | {_words(node.parents)}" if node.parents else ""
        yield f"probability ( {_word(node.name)}{given} ) {{"
        keys = row_keys(map(spelt, nodes[parent].states) for parent in node.parents)
        rows = tables[node.name].reshape(-1, len(node.states)).tolist()
        for key, row in zip(keys, rows, strict=True):
            label = f"({key})" if key else "table"
            yield f"  {label} {', '.join(map(repr, row))};"
        yield "}"


def _words(names: Iterable[str]) -> str:
    return ", ".join(map(_word, names))


def _word(name: str) -> str:
    if re.search(r'["\r\n\0]', name):
        raise ValueError(f"BIF cannot hold a name with a double quote or a line break: {name!r}.")
    return spelt(name)
